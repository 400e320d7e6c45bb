// A float recurrence along rows of whole packets, whose heads a GPU takes in its plain loop.
#include <math.h>
#include <stdlib.h>

#include "tests/support/elements.h"
#include "tests/support/harness.h"

enum { ELEMENTS = 40000, INIT = 1024, HUGE_STEPS = 9 };

// Rows take turns to end in NaN, to overflow at once and be brought back by a 0, and to be plain.
static void draw_step(uint64_t row, uint64_t step, long double *coeff, long double *term) {
  *coeff = one_in(2) ? 1 : -1, *term = (long double)random_below(5);
  if (row % 3 == 0 && step == 3) *term = NAN;
  if (row % 3 == 1 && step <= HUGE_STEPS) *coeff = step < HUGE_STEPS ? 0x1p127L : 0;
}

static void expect_rows(const fixture *f, distscan_description d, uint64_t length) {
  const uint64_t rows = ELEMENTS / length, count = rows * length, size = ds_size_of(d.dtype);
  char *values = must_allocate(count * size), *coeffs = must_allocate(count * size);
  char *wanted = must_allocate(count * size);
  long double state = 0, coeff, term;
  for (uint64_t step = 0; step < count; step++) {
    const uint64_t i = d.reverse ? count - 1 - step : step;
    draw_step(step / length, step % length, &coeff, &term);
    set_element(d.dtype, coeffs, i, coeff), set_element(d.dtype, values, i, term);
    const long double before = step % length ? state : INIT;
    state = coeff * before + term;
    set_element(d.dtype, wanted, i, d.form == DISTSCAN_EXCLUSIVE ? before : state);
  }
  distscan_value init;
  set_element(d.dtype, &init, 0, INIT);
  d.size = sizeof d, d.op = DISTSCAN_LINEAR, d.init = &init;
  const distscan_arguments a = {
      sizeof a,     .dimensions = 2, .axis = 1,       .shape = (uint64_t[]){rows, length},
      .in = values, .out = values,   .coeffs = coeffs};
  EXPECT_SUCCESS(distscan_run_once(f->context, &d, &a, NULL));
  for (uint64_t i = 0; i < count; i++) {
    const long double got = element_at(d.dtype, values, i), right = element_at(d.dtype, wanted, i);
    if (!EXPECT(got == right || (isnan(got) && isnan(right)), "at %d: expected %Lg, got %Lg",
                (int)i, right, got))
      break;
  }
  free(values), free(coeffs), free(wanted);
}

// For one rank.
void test_row_starts(const fixture *f) {
  static const distscan_dtype dtypes[] = {DISTSCAN_BFLOAT16, DISTSCAN_FLOAT32, DISTSCAN_FLOAT64};
  static const uint64_t lengths[] = {16, 200, 4104};
  for (int draw = 0; draw < f->draws; draw++) {
    const distscan_description d = {.dtype = dtypes[draw / 6 % 3],
                                    .reverse = draw % 2,
                                    .form = one_in(2) ? DISTSCAN_EXCLUSIVE : DISTSCAN_INCLUSIVE};
    now_testing("draw %d", draw);
    expect_rows(f, d, lengths[draw % 3]);
  }
}
