// distscan.hpp, beside the standard library's scans of the whole array.
#include <distscan.hpp>

#include <algorithm>
#include <array>
#include <cstdio>
#include <numeric>
#include <string>

namespace {

int rank = 0, ranks = 0, failures = 0;

void expect(int line, bool holds, const char *detail = "") {
  if (!holds) failures++, std::fprintf(stderr, "rank %d: line %d fails %s\n", rank, line, detail);
}
#define EXPECT(...) expect(__LINE__, __VA_ARGS__)

template <class Call>
void expect_error(int line, distscan_status status, const char *part, Call call) {
  try {
    call();
    expect(line, false, "to throw");
  } catch (const distscan::error &error) {
    expect(line, error.status() == status && std::strstr(error.what(), part) != nullptr,
           error.what());
  }
}
#define EXPECT_ERROR(status, part, ...)                                                            \
  expect_error(__LINE__, DISTSCAN_ERROR_##status, part, [&] { __VA_ARGS__; })

// The second of three ranks has nothing.
size_t start_of(int owner, size_t count) {
  if (owner == ranks) return count;
  return owner == 0 ? 0 : count / 3;
}

template <class T> std::vector<T> mine(const std::vector<T> &whole) {
  return {whole.data() + start_of(rank, whole.size()),
          whole.data() + start_of(rank + 1, whole.size())};
}

template <class T> std::vector<T> digits(size_t count) {
  std::vector<T> values(count);
  for (size_t i = 0; i < count; i++) values[i] = static_cast<T>(static_cast<uint8_t>(i * i % 7));
  return values;
}

template <class In, class Out = In> void test_sums(const distscan::context &context) {
  const auto whole = digits<In>(50), own = mine(whole);
  std::vector<Out> sums(whole.begin(), whole.end()), out(own.size());
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  const auto result = distscan::inclusive_scan(context, own, out);
  EXPECT(out == mine(sums) && result.total == sums.back());
  EXPECT(result.first == start_of(rank, 50) && result.count == 50);
  EXPECT(result.offset == (result.first > 0 ? sums[result.first - 1] : Out{}));
}

void test_ranges(const distscan::context &context) {
  const std::array<bool, 3> mask{true, false, true};
  int starts[4];
  distscan::offsets(context, mask, starts);
  EXPECT(starts[0] == 2 * rank && starts[2] == 2 * rank + 1 && starts[3] == 2 * rank + 2);
  distscan::exclusive_scan(context, distscan::span(starts, 2), distscan::span(starts + 2, 2), 3,
                           DISTSCAN_MAX);
  EXPECT(starts[3] == std::max(3, 2 * rank));
  std::vector<double> twos{2, 2};
  EXPECT(distscan::inclusive_scan(context, twos, twos, std::multiplies<>()).total ==
         1 << 2 * ranks);
  const auto [offset, total] = distscan::count_offset(MPI_COMM_WORLD, 5);
  EXPECT(offset == 5 * static_cast<uint64_t>(rank) && total == 5 * static_cast<uint64_t>(ranks));
}

void test_options(const distscan::context &alone) {
  using values = std::vector<float>;
  const values in{1, 2, 3, 4, 5, 6}, halves(6, 0.5);
  const std::vector<short> keys{7, 7, 0, 0, 0, 7};
  auto scanned = [&](distscan_op op, const distscan::options &more) {
    values out(6);
    distscan::inclusive_scan(alone, in, out, op, more);
    return out;
  };
  using distscan::options;
  EXPECT(scanned(DISTSCAN_SUM, options().reverse().exact()) == values{21, 20, 18, 15, 11, 6});
  EXPECT(scanned(DISTSCAN_SUM, options().keys(keys)) == values{1, 3, 3, 7, 12, 6});
  EXPECT(scanned(DISTSCAN_SUM, options().flags(keys)) == values{1, 2, 5, 9, 14, 6});
  EXPECT(scanned(DISTSCAN_SUM, options().segment_length(4)) == values{1, 3, 6, 10, 5, 11});
  EXPECT(scanned(DISTSCAN_SUM, options().along(0, {2, 3})) == values{1, 2, 3, 5, 7, 9});
  EXPECT(scanned(DISTSCAN_LINEAR, options().coeffs(halves))[2] == 4.25);
  EXPECT(scanned(DISTSCAN_LINEAR, options().constant_coeff(2.0))[2] == 11);
  values out(8);
  distscan::offsets(alone, in, out, options().along(-1, {2, 3}));
  EXPECT(out == values{0, 1, 3, 6, 0, 4, 9, 15});
  EXPECT_ERROR(ARGUMENT, "size of the shape", scanned(DISTSCAN_SUM, options().along(0, {2, 2})));
  EXPECT_ERROR(ARGUMENT, "size of the input", scanned(DISTSCAN_LINEAR, options().coeffs(out)));
}

struct alignas(32) line {
  uint64_t slope, offset;
};
bool operator==(const line &one, const line &other) {
  return one.slope == other.slope && one.offset == other.offset;
}

// They capture, do not commute, and are long enough for threads.
void test_lambdas(const distscan::context &context) {
  auto modulo = [](uint64_t prime) {
    return [prime](const line &first, const line &then) {
      return line{first.slope * then.slope % prime,
                  (first.offset * then.slope + then.offset) % prime};
    };
  };
  std::vector<line> whole(400000), expected(whole.size());
  for (size_t i = 0; i < whole.size(); i++) whole[i] = {1 + i % 97, i % 89};
  distscan::plan<line, line, decltype(modulo(0))> first(context, DISTSCAN_INCLUSIVE, modulo(1009));
  auto own = mine(whole);
  distscan::exclusive_scan(context, own, own, {3, 4}, modulo(101));
  std::exclusive_scan(whole.begin(), whole.end(), expected.begin(), line{3, 4}, modulo(101));
  EXPECT(own == mine(expected));

  auto moved = std::move(first);
  const line total = moved.run(mine(whole), own).total;
  std::inclusive_scan(whole.begin(), whole.end(), expected.begin(), modulo(1009));
  EXPECT(own == mine(expected) && total == expected.back());
}

void test_throwing(const distscan::context &context) {
  std::vector<int> values(300000, 0);
  auto picky = [](int left, int right) {
    return right < 0 ? throw std::domain_error("negative") : left + right;
  };
  distscan::plan<int, int, decltype(picky)> plan(context, DISTSCAN_INCLUSIVE, picky);
  if (rank == ranks - 1) values[250000] = -1;
  std::string caught;
  try {
    plan.run(values, values);
  } catch (const std::exception &error) {
    caught = error.what();
  }
  EXPECT(caught.find(rank == ranks - 1 ? "negative" : "the operator threw") != std::string::npos,
         caught.c_str());
  values.assign(3, 1);
  EXPECT(plan.run(values, values).total == 3 * ranks);
}

void test_after_scans(const distscan::context &context) {
  const auto whole = digits<int>(1000);
  auto own = mine(whole);
  std::vector<char> keep(own.size());
  std::transform(own.begin(), own.end(), keep.begin(), [](int digit) { return digit == 4; });
  const distscan_kept kept = distscan::compact(context, own, keep, own);
  EXPECT(kept.count == 286 &&
         kept.own == static_cast<uint64_t>(std::count(keep.begin(), keep.end(), 1)));
  own.resize(kept.own);
  EXPECT(own == std::vector<int>(kept.own, 4));
  const std::vector<float> weights{3, 0, 1, 1, 1, 0};
  EXPECT(distscan::partition(context, mine(weights), 2) == std::vector<uint64_t>{0, 1, 6});
}

// Each is one rank's mistake, and every rank's exception.
void test_errors(const distscan::context &context) {
  std::vector<int8_t> in(3, 100), out(rank == ranks - 1 ? 2 : 3);
  EXPECT_ERROR(ARGUMENT, "differ in size", distscan::inclusive_scan(context, in, out));
  EXPECT_ERROR(ARGUMENT, "one more", distscan::offsets(context, in, in));
  EXPECT_ERROR(ARGUMENT, "one mark", distscan::compact(context, in, out, in));
  EXPECT_ERROR(ARGUMENT, "floats", distscan::inclusive_scan(context, in, in, DISTSCAN_LOGSUMEXP));
  EXPECT_ERROR(OVERFLOW, "int8",
               distscan::inclusive_scan(context, in, in, DISTSCAN_SUM,
                                        distscan::options().check_overflow()));
  EXPECT_ERROR(ARGUMENT, "threads", context.set_threads(-1));
  EXPECT_ERROR(ARGUMENT, "MPI_COMM_NULL", distscan::context(MPI_COMM_NULL).info());
}

} // namespace

int main(int argc, char **argv) { // NOLINT(bugprone-exception-escape): that would fail the test
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  distscan_config config{};
  config.backend = DISTSCAN_BACKEND_CPU, config.threads = 3;
  {
    const distscan::context context(MPI_COMM_WORLD, config);
    EXPECT(context.info().threads == 3);
    test_sums<int>(context), test_sums<long long>(context), test_sums<uint8_t>(context);
    test_sums<int16_t, long>(context), test_sums<float, double>(context);
    test_sums<std::complex<float>>(context);
    test_ranges(context);
    test_options(distscan::context::local(config));
    test_lambdas(context);
    test_throwing(context);
    test_after_scans(context);
    test_errors(context);
  }
  MPI_Finalize();
  return failures > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
