#include "app/stream/rounds.h"
#include "app/common/world.h"

#include <math.h>

enum {
  // A CPU's chunk should stay in its cache from reading to writing. A GPU's must outlast the calls.
  CPU_SLOT_BYTES = 2 << 20,
  GPU_SLOT_BYTES = 16 << 20,
  // It takes rows to repay the exchange of a carry for each column.
  MIN_ROWS = 64,
  AMPLE_ROWS = 256,
  // So that no strip is one column, which the library would take for a scan with a total.
  NARROWEST_STRIP = 4
};

static uint64_t whole_share(const demand *need) {
  return count_parts(need->rows, (uint64_t)world_size());
}

static double element_bytes(const demand *need, int slots) {
  return (double)(need->slot_bytes * (uint64_t)slots + need->other_bytes);
}

// The offsets form and the keys of the next row take a row more.
static double column_bytes(const demand *need, int slots, uint64_t rows) {
  return (double)(need->row_items > 1 ? need->carry_bytes : 0) +
         (double)(rows + 1) * element_bytes(need, slots);
}

bool fits_one_round(const demand *need) {
  if (need->done.strips > 0) return false;
  return need->rows == 0 ||
         (double)need->row_items * column_bytes(need, 1, whole_share(need)) <= (double)need->memory;
}

static double bytes_to_use(const demand *need, int slots, bool on_gpu) {
  if (need->fill_memory) return (double)need->memory;
  const uint64_t rows = ds_at_least(AMPLE_ROWS, need->least_items / need->row_items);
  const double fastest = fmax((double)slots * (on_gpu ? GPU_SLOT_BYTES : CPU_SLOT_BYTES),
                              (double)need->row_items * column_bytes(need, slots, rows));
  return fmin(fastest, (double)need->memory);
}

schedule plan_rounds(const demand *need, bool overlapped, bool on_gpu) {
  const uint64_t share = whole_share(need);
  schedule s = {
      need->rows, need->row_items, need->reverse, 1, share, need->row_items, 1, 1, need->done, 0};
  if (fits_one_round(need)) return s;

  s.slots = overlapped ? OVERLAPPED_SLOTS : 1;
  const double bytes = bytes_to_use(need, s.slots, on_gpu);
  const double widest = bytes / column_bytes(need, s.slots, ds_at_most(share, MIN_ROWS));
  // A stored carry is of a strip as wide as they were then.
  s.strips = s.done.strips
                 ? s.done.strips
                 : count_parts(s.row_items, ds_at_least((uint64_t)widest, NARROWEST_STRIP));
  s.most_width = count_parts(s.row_items, s.strips);
  const double for_rows = bytes / (double)s.most_width - column_bytes(need, s.slots, 0);
  s.most_rows = ds_at_most(share, (uint64_t)fmax(1, for_rows / element_bytes(need, s.slots)));
  s.rounds_in_strip = count_parts(share, s.most_rows);
  return s;
}

// The GPUs work side by side only while a block is small enough to wait on the chip. One that is
// longer than a rank's chunk leaves some ranks with none.
void deal_in_blocks(schedule *s, uint64_t peer_block) {
  enum { MOST_WAVES = 4 };
  s->peer_block = peer_block;
  s->most_rows = ds_at_least(ds_at_most(s->most_rows / peer_block, MOST_WAVES), 1) * peer_block;
  s->rounds_in_strip = count_parts(s->rows, s->most_rows * (uint64_t)world_size());
}

static uint64_t rows_in_round(const schedule *s) {
  return ds_at_least(s->most_rows * (uint64_t)world_size(), 1);
}

static uint64_t rounds_in_first_strip(const schedule *s) {
  return ds_at_least(count_parts(s->rows - s->done.rows, rows_in_round(s)), 1);
}

uint64_t count_rounds(const schedule *s) {
  return rounds_in_first_strip(s) + (s->strips - s->done.strip - 1) * s->rounds_in_strip;
}

uint64_t count_items(const schedule *s) {
  const uint64_t first = part_start(s->row_items, s->strips, s->done.strip);
  const uint64_t width = part_start(s->row_items, s->strips, s->done.strip + 1) - first;
  return (s->row_items - first) * s->rows - width * s->done.rows;
}

headway headway_before(const schedule *s, uint64_t round) {
  if (round < rounds_in_first_strip(s))
    return (headway){s->strips, s->done.strip, s->done.rows + round * rows_in_round(s)};
  round -= rounds_in_first_strip(s);
  return (headway){s->strips, s->done.strip + 1 + round / s->rounds_in_strip,
                   round % s->rounds_in_strip * rows_in_round(s)};
}

uint64_t rows_after(const schedule *s, uint64_t round) {
  return s->rows - ds_at_most(s->rows, headway_before(s, round).rows + rows_in_round(s));
}

uint64_t block_in_round(const schedule *s, uint64_t round) {
  if (!s->peer_block) return 0;
  const uint64_t rows = s->rows - headway_before(s, round).rows - rows_after(s, round);
  return ds_at_least(count_parts(rows, s->peer_block * (uint64_t)world_size()), 1) * s->peer_block;
}

static uint64_t chunk_start(uint64_t rows, uint64_t block, int ahead) {
  return block ? ds_at_most(rows, block * (uint64_t)(world_rank() + ahead))
               : shard_start(rows, ahead);
}

chunk chunk_in_round(const schedule *s, uint64_t round) {
  const headway before = headway_before(s, round);
  const uint64_t strip = before.strip, after = rows_after(s, round);
  const uint64_t left = s->rows - before.rows, rows = left - after;
  const uint64_t first_row = s->reverse ? after : s->rows - left;
  const uint64_t first_column = part_start(s->row_items, s->strips, strip);
  const uint64_t block = block_in_round(s, round);
  return (chunk){.first_row = first_row + chunk_start(rows, block, 0),
                 .rows = chunk_start(rows, block, 1) - chunk_start(rows, block, 0),
                 .first_column = first_column,
                 .width = part_start(s->row_items, s->strips, strip + 1) - first_column,
                 .row_items = s->row_items};
}
