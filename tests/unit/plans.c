// Plans apart from their arguments: what they refuse, on every rank alike, and a carry as stored.
#include <inttypes.h>
#include <string.h>

#include "tests/support/harness.h"

static const distscan_description int64_sum = {.size = sizeof int64_sum, .dtype = DISTSCAN_INT64};

#define SHAPE(...)                                                                                 \
  .size = sizeof(distscan_arguments), .shape = (const uint64_t[]){__VA_ARGS__},                    \
  .dimensions = sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t)
#define STRIDES(...) ((const int64_t[]){__VA_ARGS__})
#define STARTS(...)                                                                                \
  .starts = (const uint64_t[]){__VA_ARGS__},                                                       \
  .segments = sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t) - 1

static void expect_message(const char *part) {
  EXPECT(strstr(distscan_last_error(), part), "expected '%s' in '%s'", part, distscan_last_error());
}

static void expect_usable(const fixture *f, distscan_plan *plan) {
  int64_t value = 1;
  EXPECT_SUCCESS(
      distscan_run(plan, &(distscan_arguments){SHAPE(1), .in = &value, .out = &value}, NULL));
  EXPECT(value == f->rank + 1, "the next run gave %" PRId64, value);
}

// Each rank in turn passes the `wrong` arguments, and the others good ones.
static void expect_refusal(const fixture *f, distscan_plan *plan, distscan_status status,
                           const char *message, distscan_arguments wrong) {
  for (int culprit = 0; culprit < f->ranks; culprit++) {
    now_testing("%s, on rank %d", message, culprit);
    int64_t in[2] = {1, 2}, out[2] = {-1, -1};
    const distscan_arguments good = {SHAPE(2), .in = in, .out = out};
    EXPECT_STATUS(distscan_run(plan, f->rank == culprit ? &wrong : &good, NULL), status);
    expect_message(message);
    EXPECT(out[0] == -1 && out[1] == -1, "the output was written");
    EXPECT_STATUS(distscan_start(plan), DISTSCAN_ERROR_ARGUMENT);
    expect_message("no arguments");
    expect_usable(f, plan);
  }
}

#define REFUSES(message, ...)                                                                      \
  expect_refusal(f, plan, DISTSCAN_ERROR_ARGUMENT, message, (distscan_arguments){__VA_ARGS__})
#define DIFFERS(message, ...)                                                                      \
  expect_refusal(f, plan, DISTSCAN_ERROR_MISMATCH, message, (distscan_arguments){__VA_ARGS__})

static void bad_arguments_are_refused(const fixture *f, distscan_plan *plan) {
  int64_t in[16] = {0}, out[16] = {0}, states[4] = {0};
  REFUSES("shape is NULL", .size = sizeof(distscan_arguments));
  REFUSES("axis cannot be 2", SHAPE(2, 2), .axis = 2);
  REFUSES("over the limit", SHAPE(1 << 30, 1 << 30, 1 << 30, 0));
  REFUSES("input has a stride of 12 bytes", SHAPE(2), .in = in, .out = out,
          .in_strides = STRIDES(12));
  REFUSES("span over", SHAPE(3), .in = in, .out = out, .in_strides = STRIDES(INT64_MIN));
  REFUSES("overlap itself", SHAPE(2), .in = in, .out = out, .out_strides = STRIDES(0));
  REFUSES("overlap itself", SHAPE(3, 3), .in = in, .out = out, .out_strides = STRIDES(16, 8));
  REFUSES("input and output overlap", SHAPE(3), .in = in, .out = in, .out_strides = STRIDES(16));
  REFUSES("input and output overlap", SHAPE(3), .in = in, .out = in + 2,
          .out_strides = STRIDES(-8));
  REFUSES("input and output overlap", SHAPE(2, 2), .in = in, .out = in,
          .out_strides = STRIDES(8, 16));
  REFUSES("overlaps the array of finals", SHAPE(2), .in = in, .out = out, .finals = out + 1);
  REFUSES("starts[0] is 1", SHAPE(2), .in = in, .out = out, STARTS(1, 2));
  REFUSES("starts[2] is below", SHAPE(2), .in = in, .out = out, STARTS(0, 2, 1));
  REFUSES("carry_out needs", SHAPE(2), .in = in, .out = out, .carry_out = states,
          .carry_bytes = 32);
  REFUSES("carry_out overlaps the output", SHAPE(2), .in = in, .out = out, .carry_out = out + 1,
          .carry_bytes = 8);
  DIFFERS("inner differs", SHAPE(2, 2), .in = in, .out = out);
  DIFFERS("starts differs", SHAPE(2), .in = in, .out = out, STARTS(0, 2));
  DIFFERS("finals differs", SHAPE(2), .in = in, .out = out, .finals = states);
  DIFFERS("count_after differs", SHAPE(2), .in = in, .out = out, .count_after = 1);

  now_testing("starts that end short");
  const distscan_arguments too_short = {SHAPE(2), .in = in, .out = out, STARTS(0, 1)};
  EXPECT_STATUS(distscan_run(plan, &too_short, NULL), DISTSCAN_ERROR_ARGUMENT);
  expect_message("starts end at 1");
}

static void descriptions_must_match(const fixture *f) {
  distscan_description own = int64_sum;
  own.reverse = f->rank == 1;
  distscan_plan *plan = NULL;
  EXPECT_STATUS(distscan_prepare(f->context, &own, &plan), DISTSCAN_ERROR_MISMATCH);
  expect_message("reverse differs");
  EXPECT(!plan, "there is a plan");
  own.op = DISTSCAN_FILL;
  EXPECT_STATUS(distscan_check_description(&own), DISTSCAN_ERROR_ARGUMENT);
  EXPECT(distscan_carry_size(&own, 1) == 0, "it has a carry");
}

static void parts_of_one_array_may_interleave(const fixture *f, distscan_plan *plan) {
  now_testing("from one field into the next");
  struct {
    int64_t count, offset;
  } cells[3] = {{1, 0}, {1, 0}, {1, 0}};
  const distscan_arguments fields = {SHAPE(3), .in = &cells->count, .out = &cells->offset,
                                     .in_strides = STRIDES(16), .out_strides = STRIDES(16)};
  EXPECT_SUCCESS(distscan_run(plan, &fields, NULL));
  EXPECT(cells[2].count == 1 && cells[2].offset == 3 * (int64_t)(f->rank + 1), "got %" PRId64,
         cells[2].offset);

  now_testing("from the left half of a matrix into the right");
  int64_t matrix[2][4] = {{1, 2}, {1, 2}};
  const distscan_arguments halves = {SHAPE(2, 2), .in = matrix[0], .out = matrix[0] + 2,
                                     .in_strides = STRIDES(32, 8), .out_strides = STRIDES(32, 8)};
  EXPECT_SUCCESS(distscan_run(plan, &halves, NULL));
  EXPECT(matrix[1][3] == 4 * (int64_t)(f->rank + 1), "got %" PRId64, matrix[1][3]);
}

// No output of an exclusive scan shows its last step, but a final state or a carry does.
static void a_state_that_overflows_fails(const fixture *f) {
  const distscan_description d = {
      .size = sizeof d, .dtype = DISTSCAN_INT8, .form = DISTSCAN_EXCLUSIVE, .check_overflow = 1};
  const int8_t in[2][2] = {{100, 0}, {100, 0}};
  int8_t out[2][2], finals[2];
  uint64_t carry[64];
  for (int shown = 0; shown < 6; shown++) {
    now_testing("an overflow in the last step, case %d", shown);
    distscan_arguments a = {SHAPE(f->rank == 0 ? 2 : 0, 2), .in = in, .out = out, STARTS(0, 2),
                            .carry_bytes = sizeof carry};
    if (shown < 3) a.starts = NULL, a.segments = 0;
    if (shown % 3 == 1) a.finals = finals;
    if (shown % 3 == 2) a.carry_out = carry;
    EXPECT_STATUS(distscan_run_once(f->context, &d, &a, NULL),
                  shown % 3 ? DISTSCAN_ERROR_OVERFLOW : DISTSCAN_SUCCESS);
  }
}

static void any_byte_but_0_is_a_true_state(const fixture *f) {
  const distscan_description all = {.size = sizeof all, .dtype = DISTSCAN_BOOL, .op = DISTSCAN_AND};
  uint8_t value = 1, state = 2;
  const distscan_arguments a = {SHAPE(1), .in = &value, .out = &value, .initials = &state,
                                .finals = &state};
  EXPECT_SUCCESS(distscan_run_once(f->context, &all, &a, NULL));
  EXPECT(value == 1 && state == 1, "got %d and %d", value, state);
}

// ---- Stored carries ----

// Version 1, after the terms 2^60 and 1. These must open in every later release: never edit them.
static const uint64_t stored_sum[34] = {[0] = 0x6e61637374736964,
                                        [1] = 1,
                                        [2] = 0x4ba5c895c168dd64,
                                        [3] = 272,
                                        [4] = 2,
                                        [5] = 2,
                                        [6] = 2,
                                        [7] = 2,
                                        [24] = 1,
                                        [25] = 1,
                                        [26] = 0x9e3779b97f4a7c15,
                                        [28] = 0x1000000000000001,
                                        [31] = 1};
static const uint64_t stored_exact[69] = {[0] = 0x6e61637374736964,
                                          [1] = 1,
                                          [2] = 0x123235d75c9506ba,
                                          [3] = 552,
                                          [4] = 2,
                                          [5] = 2,
                                          [6] = 6,
                                          [7] = 6,
                                          [18] = 1,
                                          [24] = 1,
                                          [25] = 1,
                                          [26] = 0x9e3779b97f4a7c15,
                                          [28] = 0x60000,
                                          [29] = 0x100000002,
                                          [49] = 0x40000000000000,
                                          [50] = 0x40000000000000};

static void stored_carries_go_on(const fixture *f) {
  now_testing("carries of version 1");
  int64_t integer = -(INT64_C(1) << 60);
  const distscan_arguments integers = {SHAPE(f->rank == 1), .in = &integer, .out = &integer,
                                       .carry_in = stored_sum, .carry_bytes = sizeof stored_sum};
  distscan_result result = {.size = sizeof result};
  EXPECT_SUCCESS(distscan_run_once(f->context, &int64_sum, &integers, &result));
  EXPECT(result.total.i64 == 1 && result.count == 3, "got %" PRId64, result.total.i64);

  double real = -0x1p60;
  const distscan_description exact = {.size = sizeof exact, .dtype = DISTSCAN_FLOAT64, .exact = 1};
  const distscan_arguments reals = {SHAPE(f->rank == 1), .in = &real, .out = &real,
                                    .carry_in = stored_exact, .carry_bytes = sizeof stored_exact};
  EXPECT_SUCCESS(distscan_run_once(f->context, &exact, &reals, &result));
  EXPECT(result.total.f64 == 1, "got %g", result.total.f64);
}

static void wrong_carries_are_refused(const fixture *f, distscan_plan *plan) {
  int64_t in[4] = {0}, out[4] = {0};
  uint64_t carry[DS_LENGTH(stored_sum)];
  memcpy(carry, stored_sum, sizeof carry);
#define WITH_CARRY(stored, bytes) .in = in, .out = out, .carry_in = (stored), .carry_bytes = (bytes)
  REFUSES("of another scan: dtype differs", SHAPE(2),
          WITH_CARRY(stored_exact, sizeof stored_exact));
  REFUSES("of another scan: inner differs", SHAPE(2, 2), WITH_CARRY(carry, sizeof carry));
  REFUSES("cut short", SHAPE(2), WITH_CARRY(carry, sizeof carry - 1));
  REFUSES("not a carry", SHAPE(2), WITH_CARRY(carry + 1, sizeof carry - 8));
  REFUSES("set one of initials and carry_in", SHAPE(2), WITH_CARRY(carry, sizeof carry),
          .initials = in);
  DIFFERS("carry_in differs", SHAPE(2), WITH_CARRY(carry, sizeof carry), .carry_out = carry);
  EXPECT(memcmp(carry, stored_sum, sizeof carry) == 0, "a failed run changed its carry");
  carry[28] ^= 1;
  REFUSES("damaged", SHAPE(2), WITH_CARRY(carry, sizeof carry));
  carry[1] = 2;
  REFUSES("has version 2", SHAPE(2), WITH_CARRY(carry, sizeof carry));
}

// Its segments are counted from the array's start, which it meets last.
static void a_reverse_period_needs_the_whole_length(const fixture *f) {
  distscan_description d = int64_sum;
  d.reverse = 1, d.segment_length = 4;
  int64_t value = 1;
  uint64_t carry[64];
  distscan_arguments a = {SHAPE(1), .in = &value, .out = &value, .carry_out = carry,
                          .carry_bytes = sizeof carry};
  EXPECT_SUCCESS(distscan_run_once(f->context, &d, &a, NULL));
  a.carry_in = carry;
  EXPECT_STATUS(distscan_run_once(f->context, &d, &a, NULL), DISTSCAN_ERROR_ARGUMENT);
  expect_message("needs count_after");
}

// On at least two ranks.
void test_plans(const fixture *f) {
  distscan_plan *plan = NULL;
  if (!EXPECT_SUCCESS(distscan_prepare(f->context, &int64_sum, &plan))) return;
  bad_arguments_are_refused(f, plan);
  descriptions_must_match(f);
  parts_of_one_array_may_interleave(f, plan);
  a_state_that_overflows_fails(f);
  any_byte_but_0_is_a_true_state(f);
  stored_carries_go_on(f);
  wrong_carries_are_refused(f, plan);
  a_reverse_period_needs_the_whole_length(f);
  distscan_plan_destroy(plan);
}
