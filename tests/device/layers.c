// The warp scan, the block scan and the look-back, each alone in the emulator.
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/element.h"
#include "tests/support/emulator/build.h"
#include "tests/support/harness.h"

enum { LANES = EMULATED_LANES, MAX_TILES = 700, SCRATCH_WORDS = 4 * (MAX_TILES + 100) };

typedef struct layer {
  emulated_kernel *kernel;
  size_t size; // of an element
  uint64_t in[MAX_TILES], out[MAX_TILES];
  _Alignas(128) uint64_t scratch[SCRATCH_WORDS];
} layer;

static void open_layer(layer *l, const char *name, const char *op, size_t size) {
  char expression[64];
  snprintf(expression, sizeof expression, "ds::%s_layer<%s>", name, op);
  now_testing("%s", expression);
  *l = (layer){.kernel = emulator_build("#include \"tests/device/layers.cuh\"", expression, 90),
               .size = size};
}

static void launch(layer *l, unsigned blocks, unsigned warps, uint32_t tiles) {
  memset(l->out, 0xA5, sizeof l->out);
  static const ds_carry empty;
  const ds_cuda_launch argument = {.params = {.in = l->in, .out = l->out, .seed = &empty},
                                   .scratch = l->scratch,
                                   .tiles = tiles};
  emulator_launch(l->kernel, blocks, warps * LANES, 0, &argument);
}

// ---- The maps of maps.h, whose order matters ----

static void open_maps(layer *l, const char *name, size_t size) {
  open_layer(l, name, size == 4 ? "maps32" : "maps64", size);
}

static void draw_maps(layer *l) {
  for (uint64_t i = 0; i < MAX_TILES; i++)
    ds_put_bits(l->size, l->in, i, random_bits() | UINT64_C(1) << 4 * l->size);
}

// That output `index` is inputs [from, to) in order.
static bool expect_maps(const layer *l, uint64_t index, uint64_t from, uint64_t to) {
  const uint64_t half = UINT64_C(1) << 4 * l->size;
  uint64_t scale = 1, shift = 0;
  for (uint64_t i = from; i < to; i++) {
    const uint64_t next = ds_bits_at(l->size, l->in, i);
    scale = scale * (next / half) % half, shift = (shift * (next / half) + next % half) % half;
  }
  const uint64_t got = ds_bits_at(l->size, l->out, index), expected = scale * half + shift;
  return EXPECT(got == expected, "at %" PRIu64 ": expected %" PRIx64 ", got %" PRIx64, index,
                expected, got);
}

static layer own;

void test_warp(const fixture *f) {
  for (size_t size = 4; size <= 8; size += 4) {
    open_maps(&own, "warp", size);
    for (int draw = 0; draw < f->draws; draw++) {
      draw_maps(&own);
      launch(&own, 1, 1, 0);
      for (uint64_t lane = 0; lane < LANES; lane++) {
        expect_maps(&own, lane, 0, lane);
        expect_maps(&own, LANES + lane, 0, LANES);
        expect_maps(&own, LANES + LANES + lane, lane / 8 * 8, lane + 1);
      }
    }
  }
}

void test_block(const fixture *f) {
  for (size_t size = 4; size <= 8; size += 4) {
    open_maps(&own, "block", size);
    for (int draw = 0; draw < f->draws; draw++) {
      const unsigned team = 1 + (unsigned)draw % LANES;
      draw_maps(&own);
      launch(&own, 1, team + (unsigned)random_below(LANES - team + 1), team);
      for (uint64_t warp = 0; warp < team; warp++) {
        expect_maps(&own, warp, 0, warp);
        expect_maps(&own, team + warp, 0, team);
      }
    }
  }
}

// Terms of all sizes and both signs, so that any other grouping would round otherwise.
static void expect_same_bits(int launches) {
  open_layer(&own, "look_back", "sum_f64", sizeof(double));
  for (uint64_t i = 0; i < MAX_TILES; i++) {
    const double term = ldexp((double)(int64_t)random_bits(), -(int)random_below(30));
    memcpy(&own.in[i], &term, sizeof term);
  }
  static uint64_t first[MAX_TILES];
  for (int run = 0; run < launches; run++) {
    launch(&own, 1 + (unsigned)run % 7, 1, MAX_TILES);
    if (run == 0) memcpy(first, own.out, sizeof first);
    for (int i = 0; i < MAX_TILES; i++)
      if (!EXPECT(own.out[i] == first[i], "at %d: expected the bits %" PRIx64 ", got %" PRIx64, i,
                  first[i], own.out[i]))
        break;
  }
}

// Launches of all lengths share the memory, which is never cleared.
void test_look_back(const fixture *f) {
  for (size_t size = 4; size <= 8; size += 4) {
    open_maps(&own, "look_back", size);
    for (int draw = 0; draw < f->draws; draw++) {
      const uint32_t tiles = 1 + (uint32_t)random_below(one_in(3) ? 50 : MAX_TILES);
      draw_maps(&own);
      launch(&own, 1 + (unsigned)random_below(8), 1, tiles);
      for (uint64_t tile = 0; tile < tiles && expect_maps(&own, tile, 0, tile);) tile++;
    }
  }
  expect_same_bits(f->draws);
}
