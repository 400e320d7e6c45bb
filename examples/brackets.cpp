// In C++, with a lambda as the operator: are the brackets of a text that spans the ranks balanced?
#include <distscan.hpp>

#include <algorithm>
#include <cstdio>
#include <string>

struct stretch {
  int rise, lowest, deepest; // of the depth, from where the stretch begins
};

static void check_brackets(int rank) {
  distscan_config config{};
  config.backend = DISTSCAN_BACKEND_CPU;
  const distscan::context context(MPI_COMM_WORLD, config);

  std::vector<stretch> steps;
  for (const char letter : std::string(rank % 2 == 0 ? "(()(" : ")()"))
    steps.push_back(letter == '(' ? stretch{1, 0, 1} : stretch{-1, -1, 0});
  const auto result = distscan::inclusive_scan(context, steps, steps, [](stretch a, stretch b) {
    return stretch{a.rise + b.rise, std::min(a.lowest, a.rise + b.lowest),
                   std::max(a.deepest, a.rise + b.deepest)};
  });
  std::printf("rank %d ends at depth %d; the text goes from %d to %d, and leaves %d open\n", rank,
              steps.back().rise, result.total.lowest, result.total.deepest, result.total.rise);
}

int main(int argc, char **argv) {
  int rank = 0;
  MPI_Init(&argc, &argv), MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  try {
    check_brackets(rank);
  } catch (const std::exception &error) {
    std::fprintf(stderr, "brackets: %s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  return MPI_Finalize();
}
