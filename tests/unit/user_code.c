// What the library makes of users' mistakes in their functions, and how often it calls them.
#include <stdio.h>

#include "tests/support/harness.h"

// clang-format off
DISTSCAN_SOURCE(source,
  typedef struct counters { uint32_t *loads, *stores; } counters;
  static int64_t add(int64_t left, int64_t right) { return left + right; }
  static int64_t subtract(int64_t left, int64_t right) { return left - right; }
  static int64_t count_load(const counters *given, uint64_t i) { return ++given->loads[i], 1; }
  static void count_store(const counters *given, uint64_t i, int64_t prefix) {
    given->stores[i] += prefix > 0;
  }
);
// clang-format on
DISTSCAN_JOIN(adding, add, int64_t);
DISTSCAN_JOIN(subtracting, subtract, int64_t);
DISTSCAN_LOAD(counted_load, count_load, int64_t, counters);
DISTSCAN_STORE(counted_store, count_store, int64_t, counters);

static distscan_status run(const fixture *f, distscan_description d) {
  int64_t values[] = {5, 3, 1, 8};
  const distscan_arguments a = {sizeof a, .shape = (uint64_t[]){4}, .in = values, .out = values};
  d.size = sizeof d;
  if (!d.source) d.source = source;
  return distscan_run_once(f->context, &d, &a, NULL);
}

static void expect_refusal(const fixture *f, distscan_description d, distscan_status status,
                           const char *words) {
  now_testing("the refusal '%s'", words);
  if (EXPECT_STATUS(run(f, d), status))
    EXPECT(strstr(distscan_last_error(), words), "got '%s'", distscan_last_error());
}

#define REFUSE(words, ...)                                                                         \
  expect_refusal(f, (distscan_description){__VA_ARGS__}, DISTSCAN_ERROR_ARGUMENT, words)

static int are_equal(const void *one, const void *other) {
  return *(const int64_t *)one == *(const int64_t *)other;
}

static void check_calls(const fixture *f) {
  enum { COUNT = 30001 };
  static uint32_t calls[2][COUNT];
  uint32_t *on_device = NULL;
  now_testing("the calls of a load and a store");
  EXPECT_SUCCESS(ds_device_allocate(f->context, sizeof calls, (void **)&on_device));
  EXPECT_SUCCESS(ds_device_fill(f->context, on_device, 0, sizeof calls));
  const distscan_description d = {.size = sizeof d,
                                  .dtype = DISTSCAN_INT64,
                                  .source = source,
                                  .load = &counted_load,
                                  .store = &counted_store};
  const distscan_arguments a = {sizeof a, .shape = (uint64_t[]){COUNT},
                                .parameters = &(counters){on_device, on_device + COUNT}};
  EXPECT_SUCCESS(distscan_run_once(f->context, &d, &a, NULL));
  EXPECT_SUCCESS(ds_device_copy(f->context, calls, on_device, sizeof calls));
  for (int i = 0; i < COUNT; i++)
    if (!EXPECT(calls[0][i] == (f->ranks > 1 ? 2 : 1) && calls[1][i] == 1,
                "element %d had %u loads and %u stores", i, calls[0][i], calls[1][i]))
      break;
  ds_device_release(f->context, on_device);
}

static void refuse_operands(const fixture *f, const char *words, distscan_description d,
                            counters arrays, const distscan_operand *operands, size_t count) {
  d.size = sizeof d, d.dtype = DISTSCAN_INT64, d.source = source;
  d.load = &counted_load, d.store = &counted_store, d.operands = operands, d.operand_count = count;
  const distscan_arguments a = {sizeof a, .shape = (uint64_t[]){4}, .parameters = &arrays};
  now_testing("the refusal '%s'", words);
  if (EXPECT_STATUS(distscan_run_once(f->context, &d, &a, NULL), DISTSCAN_ERROR_ARGUMENT))
    EXPECT(strstr(distscan_last_error(), words), "got '%s'", distscan_last_error());
}

static void check_operands(const fixture *f) {
  uint32_t values[8];
  const counters apart = {values, values + 4};
  const distscan_description plain = {0};
  const distscan_operand read = DISTSCAN_OPERAND(DISTSCAN_READ, counters, loads);
  const distscan_operand next = DISTSCAN_OPERAND(DISTSCAN_READ_NEXT, counters, loads);
  const distscan_operand written = DISTSCAN_OPERAND(DISTSCAN_WRITE, counters, stores);
  const distscan_operand odd[] = {{0, 0, 4}, {DISTSCAN_READ, 0, 3}, {DISTSCAN_READ, 16, 4}};
#define LIST(...) (distscan_operand[]){__VA_ARGS__}, DS_LENGTH(((distscan_operand[]){__VA_ARGS__}))
  refuse_operands(f, "or neither", plain, apart, &read, 0);
  refuse_operands(f, "access of operand 1", plain, apart, LIST(written, odd[0]));
  refuse_operands(f, "elements of 3 bytes", plain, apart, LIST(odd[1], written));
  refuse_operands(f, "of no pointer", plain, apart, LIST(odd[2], written));
  refuse_operands(f, "the same offset", plain, apart, LIST(read, next, written));
  refuse_operands(f, "and 1 to 4 written", plain, apart, LIST(read));
  refuse_operands(f, "and 1 to 4 written", plain, apart, &read, SIZE_MAX);
  refuse_operands(f, "is NULL", plain, (counters){values, NULL}, LIST(read, written));
  refuse_operands(f, "overlap", plain, (counters){values, values + 3}, LIST(read, written));
  refuse_operands(f, "overlap", plain, (counters){values, values}, LIST(next, written));
  refuse_operands(f, "cannot go with segments", (distscan_description){.segment_length = 2}, apart,
                  LIST(next, written));
  REFUSE("need a load and a store", .join = &adding, .operands = &read, .operand_count = 1);
  distscan_function wide = counted_load;
  wide.value_size = 40;
  REFUSE("may have 32 bytes", .join = &adding, .load = &wide, .store = &counted_store,
         .operands = &read, .operand_count = 1);
}

void test_user_code(const fixture *f) {
  distscan_function huge = adding, loopless = adding, wordy = counted_load;
  huge.value_size = f->rank == 0 ? 129 : 8, loopless.loop = NULL, wordy.parameter_size = 1025;
  REFUSE("has 129 bytes; it may have 1 to 128", .join = &huge);
  REFUSE("needs its loop", .join = &loopless);
  REFUSE("the limit is 1024", .join = &adding, .load = &wordy);
  REFUSE("leave them zero", .join = &adding, .dtype = DISTSCAN_INT64);
  REFUSE("needs an init", .join = &adding, .form = DISTSCAN_EXCLUSIVE);
  REFUSE("no offsets form", .join = &adding, .form = DISTSCAN_OFFSETS);
  REFUSE("seeded", .join = &adding, .strategy = DISTSCAN_STRATEGY_FIXUP);
  REFUSE("no join, load or store", .dtype = DISTSCAN_INT64);
  REFUSE("the scan's has 4", .dtype = DISTSCAN_INT32, .load = &counted_load);
  REFUSE("write it as a join", .dtype = DISTSCAN_INT64, .op = DISTSCAN_LINEAR,
         .load = &counted_load);
  REFUSE("leave those NULL", .dtype = DISTSCAN_INT64, .store = &counted_store);
  check_operands(f);
  if (f->on_gpu && !DS_HAVE_NVRTC) {
    if (f->rank == 0) puts("skipped: running users' functions, for want of NVRTC");
    return;
  }
  if (f->ranks > 1)
    expect_refusal(f, (distscan_description){.join = f->rank ? &adding : &subtracting},
                   DISTSCAN_ERROR_MISMATCH, "a function's name");
  REFUSE("not associative", .join = &subtracting, .check_associative = are_equal);
  now_testing("a join that is associative");
  EXPECT_SUCCESS(run(f, (distscan_description){.join = &adding, .check_associative = are_equal}));
  check_calls(f);
}

// For a back end that compiles, on every rank.
void test_user_source(const fixture *f) {
  distscan_function nameless = adding;
  nameless.name = NULL;
  REFUSE("needs the source", .join = &nameless);
  REFUSE("source(3): error: identifier \"rigth\" is undefined", .join = &adding,
         .source = "#include <stdint.h>\nint64_t add(int64_t left, int64_t right) {\n"
                   "  return left + rigth;\n} // no newline");
  REFUSE("has no member \"add\"", .join = &adding, .source = "int sum(int a, int b);");
  REFUSE("is not value_size", .join = &adding, .source = "int add(int a, int b) { return a + b; }");
}
