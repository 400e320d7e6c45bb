#include "kernels/gpu/host/boxes.h"

#include "kernels/gpu/host/ring.h"
#include "kernels/gpu/host/spans.h"

enum { LINE_BYTES = 128, SECTOR_BYTES = 32 };
enum { MOST_OUTPUT_BYTES = 1 << 16, BYTES_IN_FLIGHT = 56 << 10 };
enum { TILES_IN_TWO_WAVES = 256, STAGES_OF_SHALLOW_BOXES = 6 };

static int64_t smaller(int64_t left, int64_t right) { return left < right ? left : right; }
static int64_t larger(int64_t left, int64_t right) { return left > right ? left : right; }
static int64_t parts_of(int64_t count, int64_t each) { return (count + each - 1) / each; }

// Much of a box's cost is the same at any size, so large ones in few stages are fastest. A GPU with
// little shared memory has fewer warps.
void ds_fit_boxes(const ds_worker *worker, ds_kernel *kernel) {
  const bool is_roomy = worker->device->block_shared_bytes >= 128 << 10;
  kernel->ring = (ds_ring){.slices = DS_BOX_SLICES / (is_roomy ? 1 : 2), .stages = 4, .loads = 2};
  kernel->threads = (DS_BOX_HELPER_WARPS + 2 * kernel->ring.slices) * worker->device->sm.lanes;
  kernel->tile_items = 1;
  kernel->dynamic_bytes = worker->device->block_shared_bytes - kernel->shared_bytes;
}

typedef struct cutter {
  const ds_kernel *kernel;
  int lanes, threads; // the latter of one team
  int carry_bytes;
  int64_t extents[DS_AXES]; // of the output
  ds_boxes boxes;
} cutter;

// Whether the output's rows start within sectors. Stores to a part of one are slow, but less so
// from wide boxes that are not deep.
static bool splits_sectors(const cutter *c) {
  return c->extents[DS_COLUMN] > 1 && c->boxes.out.strides[DS_ROW] % SECTOR_BYTES != 0;
}

// Lays the box out on the chip, with as many stages as fit. Only the launch minds the addresses.
static ds_ring ring_for(cutter *c, bool at_launch) {
  ds_boxes *boxes = &c->boxes;
  const int fixed = DS_STAGE_HEADER_BYTES(DS_BOX_NOTE_BYTES + DS_LINE_NOTE_BYTES(c->carry_bytes)) +
                    c->threads * c->carry_bytes;
  int64_t bytes = 0, room = 0;
  for (int i = 0; i < DS_STAGED_ARRAYS; i++) {
    boxes->staged[i].offset = (int)bytes;
    if (boxes->staged[i].size) bytes += ds_lay_out_spans(&boxes->staged[i], boxes, at_launch);
  }
  boxes->stages_output = (int64_t)boxes->extents[DS_COLUMN] * boxes->out.size < SECTOR_BYTES;
  if (boxes->stages_output) room = ds_lay_out_spans(&boxes->out, boxes, at_launch);
  const int64_t stage = DS_ROUND_UP(fixed + bytes, LINE_BYTES);
  const int64_t stages = smaller((c->kernel->dynamic_bytes - room) / stage, DS_MAX_STAGES);
  if (stages < 1) return (ds_ring){0};
  const int64_t loads = parts_of(BYTES_IN_FLIGHT, larger(bytes, 1));
  return (ds_ring){.slices = c->kernel->ring.slices,
                   .stages = (int)stages,
                   .stage_bytes = (int)stage,
                   .loads = (int)larger(smaller(loads, (stages + 1) / 2), 1),
                   .room_bytes = (int)parts_of(room, c->kernel->ring.slices)};
}

static bool fits(cutter *c) {
  const int *box = c->boxes.extents;
  const int64_t items = (int64_t)box[DS_OUTER] * box[DS_ROW] * box[DS_COLUMN];
  if (items > MOST_OUTPUT_BYTES / larger(c->boxes.out.size, 2)) return false;
  const int stages = ring_for(c, false).stages;
  const bool is_shallow = splits_sectors(c) && !c->boxes.stages_output;
  return stages >= (is_shallow ? STAGES_OF_SHALLOW_BOXES : c->kernel->ring.stages);
}

// Gives the box as many `unit`s along an axis as fit, up to the whole axis. It has at least what it
// had. Gives how many.
static int grow(cutter *c, ds_axis axis, int unit) {
  int *extent = &c->boxes.extents[axis];
  int low = (int)parts_of(*extent, unit);
  int high = (int)smaller(parts_of(c->extents[axis], unit), MOST_OUTPUT_BYTES / unit);
  while (low < high) {
    const int tried = (low + high + 1) / 2;
    *extent = (int)smaller((int64_t)tried * unit, c->extents[axis]);
    if (fits(c))
      low = tried;
    else
      high = tried - 1;
  }
  *extent = (int)smaller((int64_t)low * unit, c->extents[axis]);
  return low;
}

// Neighbouring lanes take neighbouring columns. With only one, they take neighbouring scans if
// those lie closer than the rows do, as in a transposed matrix.
static ds_axis lane_axis(const cutter *c) {
  for (int i = 0; i < DS_STAGED_ARRAYS && c->extents[DS_COLUMN] == 1; i++) {
    const int64_t *strides = c->boxes.staged[i].strides;
    if (strides[DS_OUTER] > 0 && strides[DS_OUTER] < strides[DS_ROW]) return DS_OUTER;
  }
  return DS_COLUMN;
}

// A line of memory wide, since a wider box is shorter and has more totals to publish. More lines
// than that are cut evenly, in whole sectors.
static int width_for(const cutter *c, int64_t lines) {
  const int size = (int)larger(c->boxes.staged[DS_TERMS].size, c->boxes.out.size);
  const int most = (int)smaller(DS_CHAINED_LINES(c->carry_bytes), c->threads);
  const int64_t usual =
      splits_sectors(c) ? most : smaller(larger(LINE_BYTES / size, c->lanes), most);
  if (lines <= usual) return (int)lines;
  const int64_t unit = smaller(SECTOR_BYTES / c->boxes.staged[DS_TERMS].size, usual);
  return (int)(parts_of(parts_of(lines, parts_of(lines, usual)), unit) * unit);
}

// A box that holds whole scans takes more of them, up to whole turns of the threads.
static void widen(cutter *c) {
  int *box = c->boxes.extents;
  const int least = box[DS_COLUMN];
  grow(c, DS_COLUMN, least < c->lanes ? least : c->lanes);
  if (!fits(c)) box[DS_COLUMN] = least;
  if (box[DS_COLUMN] < c->extents[DS_COLUMN]) {
    if (box[DS_COLUMN] > c->threads) box[DS_COLUMN] -= box[DS_COLUMN] % c->threads;
    return;
  }
  const int lines = grow(c, DS_OUTER, 1) * box[DS_COLUMN];
  if (lines > c->threads && box[DS_OUTER] < c->extents[DS_OUTER])
    box[DS_OUTER] = (int)larger((lines - lines % c->threads) / box[DS_COLUMN], 1);
}

// Cuts the rows evenly, into runs of up to `most`. Where a warp has several runs of one line, an
// odd length starts them in different banks.
static void cut_rows(cutter *c, int most) {
  ds_boxes *boxes = &c->boxes;
  const int64_t rows = c->extents[DS_ROW];
  const int odd = boxes->lines < c->lanes / 2 && boxes->runs > 1;
  const int packet = DS_BOX_PACKET_ROWS(boxes->out.size);
  if (rows > (int64_t)most * boxes->runs) {
    if (most > packet && most % packet <= most / 4) most -= most % packet;
    if (odd && most > 1) most -= 1 - most % 2;
  }
  const int64_t depth = parts_of(rows, (int64_t)most * boxes->runs);
  boxes->run_rows = (int)parts_of(rows, depth * boxes->runs);
  if (depth > 1) boxes->run_rows = (int)smaller(parts_of(boxes->run_rows, packet) * packet, most);
  if (odd && (depth == 1 || boxes->run_rows < most)) boxes->run_rows |= 1;
  boxes->extents[DS_ROW] = (int)smaller((int64_t)boxes->runs * boxes->run_rows, rows);
  boxes->runs = (int)parts_of(boxes->extents[DS_ROW], boxes->run_rows);
}

static void choose_box(cutter *c) {
  ds_boxes *boxes = &c->boxes;
  int *box = boxes->extents;
  const ds_axis across = lane_axis(c);
  box[DS_OUTER] = box[DS_ROW] = box[DS_COLUMN] = 1;
  box[across] = width_for(c, c->extents[across]);
  int most = grow(c, DS_ROW, c->threads / box[across]);
  const bool has_whole_scans = box[DS_ROW] == c->extents[DS_ROW];
  if (has_whole_scans) widen(c), most = box[DS_ROW];
  boxes->lines = box[DS_OUTER] * box[DS_COLUMN];
  boxes->runs = (int)larger(c->threads / boxes->lines, 1);
  cut_rows(c, most);
}

ds_cuda_launch ds_cut_into_boxes(const ds_worker *worker, const ds_params *params) {
  const ds_kernel *kernel = &worker->kernels[DS_KERNEL_SCAN];
  const ds_batch *batch = &params->batch;
  const int lanes = worker->device->sm.lanes;
  cutter c = {
      kernel,
      lanes,
      kernel->ring.slices * lanes,
      ds_tile_carry_bytes(worker),
      {(int64_t)batch->outer, (int64_t)(params->count + batch->extra_row), (int64_t)batch->inner},
      {.radix = 1}};
  ds_boxes *boxes = &c.boxes;
  ds_describe_arrays(worker, params, boxes);
  choose_box(&c);
  for (int axis = 0; axis < DS_AXES; axis++)
    boxes->counts[axis] = (uint32_t)parts_of(c.extents[axis], boxes->extents[axis]);
  boxes->abreast = boxes->counts[DS_OUTER] * boxes->counts[DS_COLUMN];
  while (boxes->radix * boxes->radix * boxes->abreast < TILES_IN_TWO_WAVES) boxes->radix *= 2;

  const ds_ring ring = ring_for(&c, true);
  const int direction = params->reverse ? -1 : 1;
  for (int i = 0; i < DS_STAGED_ARRAYS; i++)
    boxes->staged[i].row_step = direction * boxes->staged[i].pitches[DS_ROW];
  boxes->out_step =
      direction * (boxes->stages_output ? boxes->out.pitches[DS_ROW] : boxes->out.strides[DS_ROW]);
  return (ds_cuda_launch){.params = *params,
                          .scratch = worker->look_back,
                          .tiles = boxes->abreast * boxes->counts[DS_ROW],
                          .ring = ring,
                          .boxes = *boxes};
}

uint64_t ds_totals_in_boxes(const ds_worker *worker, const ds_params *params) {
  const ds_boxes boxes = ds_cut_into_boxes(worker, params).boxes;
  return (uint64_t)(boxes.counts[DS_ROW] - 1) * boxes.abreast * (uint64_t)boxes.lines;
}
