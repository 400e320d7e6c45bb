// One shard of more than 2^32 elements, in place on the last rank, with every element checked.
#include <inttypes.h>
#include <stdlib.h>

#include "tests/harness.h"

#define COUNT ((UINT64_C(1) << 32) + 5)

enum { FILL_BYTE = 1, FILL = 0x01010101, PIECE = 1 << 24, EARLIER_COUNT = 5 };

// A constant alone would wrap to the same sums 2^32 elements later, and hide a wrapped index.
static const struct {
  uint64_t index;
  uint32_t value;
} marks[] = {{3, 7}, {UINT64_C(1) << 31, 2}, {(UINT64_C(1) << 32) + 1, 5}};

static uint32_t expect_sums(const fixture *f, const uint32_t *values, uint32_t sum) {
  uint32_t *piece = must_allocate(PIECE * sizeof *piece);
  size_t mark = 0;
  bool right = true;
  for (uint64_t i = 0; i < COUNT && right; i++) {
    if (i % PIECE == 0)
      EXPECT_SUCCESS(ds_device_copy(f->context, piece, values + i,
                                    (COUNT - i < PIECE ? COUNT - i : PIECE) * sizeof *piece));
    sum += mark < DS_LENGTH(marks) && marks[mark].index == i ? marks[mark++].value : FILL;
    right = EXPECT(piece[i % PIECE] == sum, "at %" PRIu64 ": expected %u, got %u", i, sum,
                   piece[i % PIECE]);
  }
  free(piece);
  return sum;
}

void test_large(const fixture *f) {
  const bool large = f->rank == f->ranks - 1;
  const uint64_t count = large ? COUNT : EARLIER_COUNT;
  void *memory = NULL;
  if (!EXPECT_SUCCESS(ds_agree(MPI_COMM_WORLD,
                               ds_device_allocate(f->context, count * sizeof(uint32_t), &memory))))
    return;
  uint32_t *values = memory;
  EXPECT_SUCCESS(ds_device_fill(f->context, values, FILL_BYTE, count * sizeof *values));
  for (size_t i = 0; large && i < DS_LENGTH(marks); i++)
    EXPECT_SUCCESS(
        ds_device_copy(f->context, values + marks[i].index, &marks[i].value, sizeof *values));

  const distscan_options options = {.size = sizeof options,
                                    .dtype = DISTSCAN_UINT32,
                                    .strategy = f->strategy,
                                    .tile = f->tile,
                                    .chain = f->chain};
  distscan_result result = {.size = sizeof result};
  EXPECT_SUCCESS(distscan_scan(f->context, values, values, count, &options, &result));
  if (large) {
    const uint32_t total = expect_sums(f, values, (uint32_t)f->rank * EARLIER_COUNT * FILL);
    EXPECT(result.total.u32 == total, "total: expected %u, got %u", total, result.total.u32);
  }
  ds_device_release(f->context, values);
}
