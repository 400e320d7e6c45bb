// Puts a non-commutative operator through every layer: thread, warp, block, look-back, reduce,
// fixup, the CPU's blocks, and both exchanges.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/maps.h"
#include "tests/support/trial.h"

extern const char *const test_header_texts[]; // maps.h

#define DEFINE_TEST_OPERATOR(row)                                                                  \
  DS_DEFINE_CARRY_FUNCTIONS(row)                                                                   \
  DS_DEFINE_ROW_LOOP(row)                                                                          \
  DS_DEFINE_FIXUP_LOOP(row)                                                                        \
  static ds_operator row = {.name = #row,                                                          \
                            .in_size = sizeof(row##_in),                                           \
                            .out_size = sizeof(row##_out),                                         \
                            .term_size = sizeof(row##_in),                                         \
                            .acc_size = sizeof(row##_acc),                                         \
                            .traits = row##_traits,                                                \
                            .carry = &row##_carry_functions,                                       \
                            .row_loop = row##_row_loop,                                            \
                            .fixup = row##_fixup};

DEFINE_TEST_OPERATOR(maps32)
DEFINE_TEST_OPERATOR(maps64)

static int half_bits(distscan_dtype dtype) { return 4 * (int)distscan_dtype_size(dtype); }

static uint64_t composed_maps(const distscan_options *options, const void *in, uint64_t count,
                              void *prefixes) {
  const distscan_dtype dtype = options->dtype;
  const uint64_t half = UINT64_C(1) << half_bits(dtype);
  uint64_t map = options->init ? (uint64_t)element_at(dtype, options->init, 0) : half;
  set_element(dtype, prefixes, 0, map);
  for (uint64_t i = 0; i < count; i++) {
    const uint64_t next = (uint64_t)element_at(dtype, in, i), scale = next / half;
    map = map / half * scale % half * half + (map % half * scale + next % half) % half;
    set_element(dtype, prefixes, i + 1, map);
  }
  return DISTSCAN_NO_OVERFLOW;
}

static void draw_maps(distscan_dtype dtype, void *values, uint64_t count) {
  for (uint64_t i = 0; i < count; i++)
    set_element(dtype, values, i, random_bits() | UINT64_C(1) << half_bits(dtype));
}

void test_operand_order(const fixture *f) {
  if (f->on_gpu && !DS_HAVE_NVRTC) {
    if (f->rank == 0) puts("skipped: the order of operands, for want of NVRTC");
    return;
  }
  maps32.source = maps64.source = test_header_texts[0];
  for (int draw = 0; draw < 2 + f->draws / 4; draw++) {
    const distscan_dtype dtype = draw % 2 ? DISTSCAN_UINT64 : DISTSCAN_UINT32;
    distscan_value init;
    draw_maps(dtype, &init, 1);
    trial t = {.options = {.dtype = dtype, .out_dtype = dtype, .init = one_in(3) ? &init : NULL},
               .custom_op = draw % 2 ? &maps64 : &maps32};
    trial_draw_shape(f, &t);
    // Whatever is drawn, each operator once gives every GPU block several tiles.
    if (draw < 2) t.counts[f->ranks / 2] = f->has_many_sms ? 4000037 : 100003;
    now_testing("maps, draw %d: %s, form %d, %" PRIu64 " elements here", draw,
                distscan_dtype_name(dtype), t.options.form, t.counts[f->rank]);
    trial_open(f, &t);
    void *input = must_allocate(t.whole_count * sizeof(uint64_t));
    for (int run = 0; run < 2; run++) {
      draw_maps(dtype, input, t.whole_count);
      trial_run(&t, input, composed_maps);
    }
    free(input);
    trial_close(&t);
  }
}
