#include "app/formats/boxes.h"

#include <stdlib.h>

#include "app/common/progress.h"
#include "base/element.h"

// An array is reordered a tile at a time. This many make runs of some kilobytes on both sides.
enum { TILE_ITEMS = 1 << 19 };

static uint64_t product(const uint64_t sizes[], int from, int to) {
  uint64_t all = 1;
  for (int i = from; i < to; i++) all *= sizes[i];
  return all;
}

// Finds the largest box that is the beginning of `count` elements from `first` on. Gives the number
// that it holds.
static uint64_t leading_box(const array_shape *shape, uint64_t first, uint64_t count, box *found) {
  uint64_t held = 1;
  bool can_grow = true;
  for (int i = shape->dimensions - 1; i >= 0; first /= shape->extents[i--]) {
    found->start[i] = first % shape->extents[i];
    found->size[i] = can_grow ? ds_at_most(count / held, shape->extents[i] - found->start[i]) : 1;
    can_grow &= found->size[i] == shape->extents[i];
    held *= found->size[i];
  }
  return held;
}

distscan_status move_in_boxes(const array_shape *shape, const array_part *part, box_mover *move,
                              void *file) {
  distscan_status status = DISTSCAN_SUCCESS;
  box next;
  for (uint64_t done = 0, held = 0; done < part->count && !status; done += held) {
    held = leading_box(shape, part->first + done, part->count - done, &next);
    status = move(file, &next, (char *)part->values + done * ds_size_of(part->dtype));
  }
  return status;
}

// ---- The stretches of a box that are consecutive in C order ----

typedef struct runs {
  const array_shape *shape;
  const box *of;
  int split; // a run spans this dimension of the box, and all after it
  uint64_t count, length;
} runs;

static runs runs_in(const array_shape *shape, const box *b) {
  int split = shape->dimensions - 1;
  while (split > 0 && b->size[split] == shape->extents[split]) split--;
  return (runs){shape, b, split, product(b->size, 0, split),
                product(b->size, split, shape->dimensions)};
}

static uint64_t start_of_run(const runs *r, uint64_t index) {
  uint64_t start = 0, stride = 1;
  for (int i = r->shape->dimensions - 1; i >= 0; stride *= r->shape->extents[i--]) {
    start += stride * (r->of->start[i] + (i < r->split ? index % r->of->size[i] : 0));
    if (i < r->split) index /= r->of->size[i];
  }
  return start;
}

// ---- Tiles ----

// Doubles the tile along its first (step 1) or last (step -1) dimension that is not yet whole.
static void grow(const array_shape *shape, int step, uint64_t tile[]) {
  int i = step > 0 ? 0 : shape->dimensions - 1;
  while (tile[i] == shape->extents[i]) i += step;
  tile[i] = ds_at_most(2 * tile[i], shape->extents[i]);
}

static void choose_tile(const layout *stored, const uint64_t grain[], bool at_both_ends,
                        uint64_t tile[]) {
  const array_shape *shape = &stored->shape;
  for (int i = 0; i < MAX_DIMENSIONS; i++)
    tile[i] = ds_at_least(ds_at_most(grain[i], shape->extents[i]), 1);
  for (int step = -1;; step = at_both_ends ? -step : step) {
    const uint64_t items = product(tile, 0, shape->dimensions);
    if (items == stored->count || 2 * items > TILE_ITEMS) return;
    grow(shape, step, tile);
  }
}

void tile_of_blocks(const array_shape *shape, const uint64_t grain[], uint64_t most_blocks,
                    uint64_t tile[]) {
  for (int i = shape->dimensions - 1; i >= 0; i--) {
    const uint64_t blocks =
        ds_at_least(ds_at_most(count_parts(shape->extents[i], grain[i]), most_blocks), 1);
    tile[i] = blocks * grain[i];
    most_blocks /= blocks;
  }
}

static void start_part_at(uint64_t start, int i, const box *whole, const uint64_t tile[],
                          box *part) {
  part->start[i] = start;
  part->size[i] = ds_at_most(tile[i] - start % tile[i], whole->start[i] + whole->size[i] - start);
}

void first_part(int dimensions, const box *whole, const uint64_t tile[], box *part) {
  for (int i = 0; i < dimensions; i++) start_part_at(whole->start[i], i, whole, tile, part);
}

bool next_part(int dimensions, const box *whole, const uint64_t tile[], box *part) {
  for (int i = dimensions - 1; i >= 0; i--) {
    const uint64_t next = part->start[i] + part->size[i];
    const bool wraps = next == whole->start[i] + whole->size[i];
    start_part_at(wraps ? whole->start[i] : next, i, whole, tile, part);
    if (!wraps) return true;
  }
  return false;
}

static distscan_status spool_tiles(const layout *stored, const uint64_t grain[], bool at_both_ends,
                                   box_mover *read, void *file, spool *ordered) {
  const array_shape *shape = &stored->shape;
  uint64_t tile[MAX_DIMENSIONS];
  choose_tile(stored, grain, at_both_ends, tile);
  const size_t size = ds_size_of(stored->dtype);
  void *values = NULL;
  distscan_status status =
      allocate_elements(stored->dtype, product(tile, 0, shape->dimensions), &values);
  box whole = {0};
  memcpy(whole.size, shape->extents, sizeof whole.size);
  box b = whole;
  first_part(shape->dimensions, &whole, tile, &b);
  progress_begin("reordering", (double)(stored->count * size));
  uint64_t done = 0;
  for (bool more = true; more && !status; more = next_part(shape->dimensions, &whole, tile, &b)) {
    status = read(file, &b, values);
    const runs r = runs_in(shape, &b);
    for (uint64_t i = 0; i < r.count && !status; i++)
      status = spool_write(ordered, start_of_run(&r, i) * size,
                           (char *)values + i * r.length * size, r.length * size);
    done += r.count * r.length * size;
    progress_show((double)done);
  }
  progress_end();
  free(values);
  return status;
}

distscan_status spool_blocks(const layout *stored, const uint64_t grain[MAX_DIMENSIONS],
                             box_mover *read, void *file, spool *ordered) {
  return spool_tiles(stored, grain, false, read, file, ordered);
}

// ---- Fortran order, which is C order with the dimensions turned round ----

typedef struct fortran_file {
  array_shape turned;
  size_t size;
  run_reader *read;
  void *file, *as_stored; // a tile
} fortran_file;

static void transpose(const fortran_file *f, const box *b, void *values) {
  const int last = f->turned.dimensions - 1;
  const uint64_t lines = product(b->size, 0, last), length = b->size[last];
  for (uint64_t line = 0; line < lines; line++) {
    uint64_t from = 0, rest = line;
    for (int i = last - 1; i >= 0; rest /= b->size[i--])
      from = from * b->size[i] + rest % b->size[i];
    for (uint64_t i = 0; i < length; i++)
      ds_copy_element(f->size, values, line * length + i, f->as_stored, from + i * lines);
  }
}

static distscan_status read_fortran_box(void *file, const box *wanted, void *values) {
  const fortran_file *f = file;
  box turned = {0};
  for (int i = 0, from = f->turned.dimensions - 1; from >= 0; i++, from--)
    turned.start[i] = wanted->start[from], turned.size[i] = wanted->size[from];
  const runs r = runs_in(&f->turned, &turned);
  distscan_status status = DISTSCAN_SUCCESS;
  for (uint64_t i = 0; i < r.count && !status; i++)
    status = f->read(f->file, start_of_run(&r, i), r.length,
                     (char *)f->as_stored + i * r.length * f->size);
  if (!status) transpose(f, wanted, values);
  return status;
}

distscan_status spool_fortran(const layout *stored, run_reader *read, void *file, spool *ordered) {
  const int dimensions = stored->shape.dimensions;
  fortran_file f = {{.dimensions = dimensions}, ds_size_of(stored->dtype), read, file, NULL};
  const uint64_t grain[MAX_DIMENSIONS] = {0}; // none
  for (int i = 0; i < dimensions; i++)
    f.turned.extents[i] = stored->shape.extents[dimensions - 1 - i];
  distscan_status status =
      allocate_elements(stored->dtype, ds_at_most(stored->count, TILE_ITEMS), &f.as_stored);
  if (!status) status = spool_tiles(stored, grain, true, read_fortran_box, &f, ordered);
  free(f.as_stored);
  return status;
}
