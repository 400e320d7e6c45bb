#include "tests/device/same_bits.h"

#include <cuda_runtime_api.h>
#include <math.h>
#include <stdlib.h>

static const double decay = 0.999999;

// Small tiles, so that there are many. With two ranks, the reduce counts too.
static const struct {
  const char *name;
  distscan_description description;
  uint64_t columns; // 0 for one long scan
} kinds[] = {
    {"a sum", {.block_size = 128}, 0},
    {"a sum in segments", {.segment_length = 300007, .reverse = 1, .block_size = 128}, 0},
    {"a recurrence", {.op = DISTSCAN_LINEAR, .constant_coeff = &decay, .block_size = 128}, 0},
    {"a sum in many segments", {.segment_length = 2503, .block_size = 128}, 0},
    {"a sum down columns", {0}, 3},
    {"a textbook sum", {.tile = DISTSCAN_TILE_BLELLOCH, .block_size = 128}, 0},
};

void repeated_move(repeated_scan *s, void *stream) {
  s->stream = stream;
  const distscan_arguments arguments = {.size = sizeof arguments,
                                        .dimensions = 2,
                                        .shape = (uint64_t[]){s->count / s->columns, s->columns},
                                        .in = s->in,
                                        .out = s->out,
                                        .stream = stream};
  EXPECT_SUCCESS(distscan_set_arguments(s->plan, &arguments));
}

bool repeated_open(const fixture *f, size_t number, uint64_t count, void *stream,
                   repeated_scan *s) {
  if (number >= DS_LENGTH(kinds)) return false;
  now_testing("%s", kinds[number].name);
  const uint64_t columns = kinds[number].columns ? kinds[number].columns : 1;
  count -= count % columns;
  const size_t bytes = count * sizeof(double);
  *s = (repeated_scan){f, count, columns, .latest = must_allocate(bytes)};
  for (uint64_t i = 0; i < count; i++)
    s->latest[i] = ldexp((double)(int64_t)random_bits(), -(int)random_below(30));
  distscan_description description = kinds[number].description;
  description.size = sizeof description, description.dtype = DISTSCAN_FLOAT64;
  if (!EXPECT_SUCCESS(ds_device_allocate(f->context, bytes, &s->in)) ||
      !EXPECT_SUCCESS(ds_device_allocate(f->context, bytes, &s->out)) ||
      !EXPECT_SUCCESS(ds_device_copy(f->context, s->in, s->latest, bytes)) ||
      !EXPECT_CUDA(cudaStreamSynchronize(NULL)) ||
      !EXPECT_SUCCESS(distscan_prepare(f->context, &description, &s->plan)))
    abort();
  repeated_move(s, stream);
  return true;
}

void repeated_run(repeated_scan *s) {
  const size_t bytes = s->count * sizeof(double);
  EXPECT_CUDA(cudaMemsetAsync(s->out, 0xFF, bytes, s->stream));
  EXPECT_SUCCESS(distscan_start(s->plan));
  EXPECT_SUCCESS(distscan_wait(s->plan, NULL));
  EXPECT_CUDA(cudaMemcpyAsync(s->latest, s->out, bytes, cudaMemcpyDefault, s->stream));
  EXPECT_CUDA(cudaStreamSynchronize(s->stream));
  if (!s->first) s->first = memcpy(must_allocate(bytes), s->latest, bytes);
  for (uint64_t i = 0; i < s->count; i++) // a NaN, as of an element not written, is unequal too
    if (!EXPECT(s->latest[i] == s->first[i], "at %d: expected %a, got %a", (int)i, s->first[i],
                s->latest[i]))
      break;
}

void repeated_close(const repeated_scan *s) {
  distscan_plan_destroy(s->plan);
  ds_device_release(s->f->context, s->in);
  ds_device_release(s->f->context, s->out);
  free(s->first);
  free(s->latest);
}

// For the emulator, where each launch has another number of blocks at a time, in another order.
void test_same_bits(const fixture *f) {
  repeated_scan s;
  for (size_t number = 0; repeated_open(f, number, 90001, NULL, &s); number++) {
    for (int run = 0; run < f->draws; run++) repeated_run(&s);
    repeated_close(&s);
  }
}
