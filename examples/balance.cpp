// Weighted load balancing, in C++: moves items, in order, until every rank has as much work.
#include <distscan.hpp>

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <vector>

static std::vector<int> starts_of(const std::vector<int> &counts) {
  std::vector<int> starts(counts.size());
  std::partial_sum(counts.begin(), counts.end() - 1, starts.begin() + 1);
  return starts;
}

static std::vector<double> migrate(const std::vector<double> &items, const std::vector<int> &sent) {
  std::vector<int> received(sent.size());
  MPI_Alltoall(sent.data(), 1, MPI_INT, received.data(), 1, MPI_INT, MPI_COMM_WORLD);
  std::vector<double> mine(std::accumulate(received.begin(), received.end(), size_t{0}));
  MPI_Alltoallv(items.data(), sent.data(), starts_of(sent).data(), MPI_DOUBLE, mine.data(),
                received.data(), starts_of(received).data(), MPI_DOUBLE, MPI_COMM_WORLD);
  return mine;
}

int main(int argc, char **argv) { // NOLINT(bugprone-exception-escape): that ends the job
  MPI_Init(&argc, &argv);
  int rank = 0, ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  std::vector<double> costs(10000);
  for (size_t i = 0; i < costs.size(); i++) costs[i] = (rank + 1) * static_cast<double>(1 + i % 4);

  std::vector<uint64_t> bounds =
      distscan::partition(distscan::context(MPI_COMM_WORLD), costs, static_cast<size_t>(ranks));

  // Each rank gets those of this one's items that lie between its bounds.
  const uint64_t first = distscan::count_offset(MPI_COMM_WORLD, costs.size()).offset;
  for (uint64_t &bound : bounds) bound = std::min(std::max(bound, first), first + costs.size());
  std::vector<int> sent(bounds.size() - 1);
  for (size_t to = 0; to < sent.size(); to++)
    sent[to] = static_cast<int>(bounds[to + 1] - bounds[to]);
  const std::vector<double> mine = migrate(costs, sent);
  std::printf("rank %d had work %.0f and has %.0f\n", rank,
              std::accumulate(costs.begin(), costs.end(), 0.0),
              std::accumulate(mine.begin(), mine.end(), 0.0));

  MPI_Finalize();
  return 0;
}
