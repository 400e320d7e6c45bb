#include "kernels/gpu/host/boxes.h"

#include "kernels/gpu/host/generic.h"
#include "kernels/gpu/host/ring.h"
#include "kernels/gpu/host/source.h"
#include "kernels/gpu/host/spans.h"

enum { MOST_OUTPUT_BYTES = 1 << 16, BYTES_IN_FLIGHT = 56 << 10, FAR_BYTES = 1 << 20 };
enum { TILES_IN_TWO_WAVES = 256, STAGES_FOR_WHOLE_SCANS = 3, FEW_LINES = 1024 };

static int64_t smaller(int64_t left, int64_t right) { return left < right ? left : right; }
static int64_t larger(int64_t left, int64_t right) { return left > right ? left : right; }
static int64_t parts_of(int64_t count, int64_t each) { return (count + each - 1) / each; }

// A GPU with little shared memory has fewer warps. Each launch fits the ring to its boxes.
void ds_fit_boxes(const ds_worker *worker, ds_kernel *kernel) {
  const bool is_roomy = worker->device->block_shared_bytes >= 128 << 10;
  kernel->ring = (ds_ring){.slices = DS_BOX_SLICES / (is_roomy ? 1 : 2), .stages = 4, .loads = 2};
  kernel->threads = (DS_BOX_HELPER_WARPS + 2 * kernel->ring.slices) * worker->device->sm.lanes;
  kernel->tile_items = 1;
  kernel->dynamic_bytes = worker->device->block_shared_bytes - kernel->shared_bytes;
}

typedef struct cutter {
  const ds_kernel *kernel;
  int lanes, threads;       // the latter of one team
  int carry_bytes, stages;  // the latter at least
  int64_t extents[DS_AXES]; // of the output
  ds_boxes boxes;
} cutter;

static int out_size(const cutter *c) { return c->boxes.outputs->spans.size; }
static bool is_light(const cutter *c) { return c->carry_bytes <= DS_LIGHT_CARRY_BYTES; }

// Whether the output's rows start within sectors, to a part of which it is slow to store.
static bool splits_sectors(const cutter *c) {
  return c->extents[DS_COLUMN] * out_size(c) % DS_SECTOR_BYTES != 0;
}

// It is slowest if two blocks each store a part. So a box also scans the columns that may complete
// its last sector. These are the ones that a box of this width has in common with the next. Both
// write such a column's end, and round it alike only if they are at least a warp wide.
static int overlap_of(const cutter *c, int width) {
  const int in_sector = DS_SECTOR_BYTES / out_size(c);
  const bool is_cut = width < c->extents[DS_COLUMN] && width >= 2 * in_sector && width >= c->lanes;
  return splits_sectors(c) && is_cut && width <= 2 * c->threads ? in_sector : 0;
}

// A warp stores to several runs of rows this short, and so to parts of many sectors. Very long rows
// leave faster by the copy engine, but for narrow types, whose boxes the rooms would shrink.
static bool stages_output(const cutter *c) {
  const int width = c->boxes.extents[DS_COLUMN], size = out_size(c);
  if (width >= DS_SHORT_LINES * 2 * c->threads)
    return size >= 4 && (int64_t)c->boxes.band.columns == c->extents[DS_COLUMN];
  const bool has_long_runs = width == c->extents[DS_COLUMN] && c->extents[DS_ROW] >= c->lanes;
  return width * size < (splits_sectors(c) && has_long_runs ? 2 : 1) * DS_SECTOR_BYTES;
}

// Lays the box out on the chip, with as many stages as fit. Only the launch minds the addresses.
static ds_ring ring_for(cutter *c, bool at_launch) {
  ds_boxes *boxes = &c->boxes;
  const int fixed =
      DS_STAGE_HEADER_BYTES(DS_BOX_NOTE_BYTES(boxes->staged_count, boxes->output_count) +
                            DS_LINE_NOTE_BYTES(c->carry_bytes)) +
      c->threads * c->carry_bytes;
  boxes->column_step = boxes->extents[DS_COLUMN] - overlap_of(c, boxes->extents[DS_COLUMN]);
  int64_t bytes = 0, room = 0;
  for (int i = 0; i < boxes->staged_count; i++) {
    boxes->staged[i].offset = (int)bytes;
    if (boxes->staged[i].size) bytes += ds_lay_out_spans(&boxes->staged[i], boxes, at_launch);
  }
  boxes->stages_output = stages_output(c);
  for (int i = 0; boxes->stages_output && i < boxes->output_count; i++) {
    boxes->outputs[i].spans.offset = (int)room;
    room += ds_lay_out_spans(&boxes->outputs[i].spans, boxes, at_launch);
  }
  const int64_t stage = DS_ROUND_UP(fixed + bytes, DS_LINE_BYTES);
  const int64_t stages = smaller((c->kernel->dynamic_bytes - 2 * room) / stage, DS_MAX_STAGES);
  if (stages < 1) return (ds_ring){0};
  const int64_t loads = larger(parts_of(BYTES_IN_FLIGHT, larger(bytes, 1)), DS_BOX_LOADERS);
  const bool needs_totals = boxes->runs > 1 || boxes->extents[DS_ROW] < c->extents[DS_ROW];
  return (ds_ring){.slices = c->kernel->ring.slices,
                   .scanners = c->kernel->ring.slices * (needs_totals ? 1 : 2),
                   .stages = (int)stages,
                   .stage_bytes = (int)stage,
                   .loads = (int)smaller(loads, (stages + 1) / 2),
                   .room_bytes = (int)room};
}

static bool fits(cutter *c) {
  const int *box = c->boxes.extents;
  const int64_t items = (int64_t)box[DS_OUTER] * box[DS_ROW] * box[DS_COLUMN];
  if (items > MOST_OUTPUT_BYTES / larger(out_size(c), 2)) return false;
  return ring_for(c, false).stages >= c->stages;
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
  for (int i = 0; i < c->boxes.staged_count && c->extents[DS_COLUMN] == 1; i++) {
    const int64_t *strides = c->boxes.staged[i].strides;
    if (strides[DS_OUTER] > 0 && strides[DS_OUTER] < strides[DS_ROW]) return DS_OUTER;
  }
  return DS_COLUMN;
}

// A line of memory wide, since a wider box is shorter and has more totals to publish. It is twice
// that if its overlap would be large, or if its rows are so far apart that it touches many pages.
// More lines than that are cut evenly, in whole sectors.
static int width_for(const cutter *c, int64_t lines) {
  const ds_spans *out = &c->boxes.outputs->spans;
  const int size = (int)larger(c->boxes.staged[DS_TERMS].size, out->size);
  const int64_t most = smaller(DS_CHAINED_LINES(c->carry_bytes), c->threads);
  const bool splits = splits_sectors(c) && c->extents[DS_COLUMN] > 1;
  const bool is_wide = (splits && size < 8) || (out->strides[DS_ROW] >= FAR_BYTES && is_light(c));
  const int64_t usual = smaller((is_wide ? 2 : 1) * larger(DS_LINE_BYTES / size, c->lanes), most);
  if (lines <= (splits ? most : usual)) return (int)lines;
  const int overlap = overlap_of(c, (int)usual);
  const int64_t unit =
      overlap ? overlap : smaller(DS_SECTOR_BYTES / c->boxes.staged[DS_TERMS].size, usual);
  const int64_t boxes = parts_of(lines - overlap, usual - overlap);
  const int64_t even = parts_of(parts_of(lines - overlap, boxes), unit) * unit + overlap;
  return (int)(overlap ? larger(even, c->lanes) : even);
}

// The most of so many whole scans that leave few threads idle. In a turn, both teams take several
// each, or one; or one team takes one each, or half of one.
static int in_whole_turns(const cutter *c, int lines) {
  const int turns[] = {DS_SHORT_LINES * 2 * c->threads, 2 * c->threads, c->threads, c->threads / 2};
  for (size_t i = 0; i < DS_LENGTH(turns); i++)
    if (lines >= turns[i] * 3 / 4) return lines < turns[i] ? lines : lines - lines % turns[i];
  return lines;
}

// A box that holds whole scans takes more of them, up to whole turns of the threads.
static void widen(cutter *c) {
  int *box = c->boxes.extents;
  const int least = box[DS_COLUMN];
  grow(c, DS_COLUMN, least < c->lanes ? least : c->lanes);
  if (!fits(c)) box[DS_COLUMN] = least;
  if (box[DS_COLUMN] < c->extents[DS_COLUMN]) {
    box[DS_COLUMN] = in_whole_turns(c, box[DS_COLUMN]);
    return;
  }
  const int lines = grow(c, DS_OUTER, 1) * box[DS_COLUMN];
  if (box[DS_OUTER] < c->extents[DS_OUTER])
    box[DS_OUTER] = (int)larger(in_whole_turns(c, lines) / box[DS_COLUMN], 1);
}

// Cuts the rows evenly, into runs of up to `most`. Where a warp has several runs of one line, an
// odd length starts them in different banks.
static void cut_rows(cutter *c, int most) {
  ds_boxes *boxes = &c->boxes;
  const int64_t rows = c->extents[DS_ROW];
  const int odd = boxes->lines < c->lanes / 2 && boxes->runs > 1;
  const int packet = DS_BOX_PACKET_ROWS(out_size(c));
  if (rows > (int64_t)most * boxes->runs) {
    if (!odd && most > packet && most % packet <= most / 4) most -= most % packet;
    if (odd && most > 1) most -= 1 - most % 2;
  }
  const int64_t depth = parts_of(rows, (int64_t)most * boxes->runs);
  boxes->run_rows = (int)parts_of(rows, depth * boxes->runs);
  if (depth > 1) boxes->run_rows = (int)smaller(parts_of(boxes->run_rows, packet) * packet, most);
  if (odd && (depth == 1 || boxes->run_rows < most)) boxes->run_rows |= 1;
  boxes->extents[DS_ROW] = (int)smaller((int64_t)boxes->runs * boxes->run_rows, rows);
  boxes->runs = (int)parts_of(boxes->extents[DS_ROW], boxes->run_rows);
}

// Much of a box's cost is the same at any size, so large ones in few stages are fastest. But one
// that has part of a scan waits for its prefix, and longer if there are few abreast.
static int stages_for_parts(const cutter *c) {
  const bool are_few = c->extents[DS_OUTER] * c->extents[DS_COLUMN] <= FEW_LINES;
  return are_few && is_light(c) && !overlap_of(c, c->boxes.extents[DS_COLUMN]) ? 5 : 4;
}

static void choose_box(cutter *c) {
  ds_boxes *boxes = &c->boxes;
  int *box = boxes->extents;
  const ds_axis across = lane_axis(c);
  box[DS_OUTER] = box[DS_COLUMN] = 1;
  box[across] = width_for(c, c->extents[across]);
  int most = box[DS_ROW] = (int)smaller(c->extents[DS_ROW], INT32_MAX);
  c->stages = STAGES_FOR_WHOLE_SCANS;
  if (fits(c)) {
    widen(c);
  } else {
    c->stages = stages_for_parts(c), box[DS_ROW] = 1;
    most = grow(c, DS_ROW, c->threads / box[across]);
  }
  boxes->lines = box[DS_OUTER] * box[DS_COLUMN];
  boxes->runs = (int)larger(c->threads / boxes->lines, 1);
  cut_rows(c, most);
}

static bool overwrites_input(const ds_boxes *boxes) {
  for (int written = 0; written < boxes->output_count; written++) {
    const ds_spans *out = &boxes->outputs[written].spans;
    for (int i = 0; i < boxes->staged_count; i++)
      if ((uintptr_t)boxes->staged[i].begin < (uintptr_t)out->end &&
          (uintptr_t)out->begin < (uintptr_t)boxes->staged[i].end)
        return true;
  }
  return false;
}

static void set_steps(const ds_boxes *boxes, int direction, ds_output *out) {
  for (int axis = 0; axis < DS_AXES; axis++) {
    const int64_t step = boxes->stages_output ? out->spans.pitches[axis] : out->spans.strides[axis];
    if (axis == DS_ROW)
      out->step = direction * step;
    else if (boxes->extents[axis] > 1) // a box has several outers only where they are small
      out->pitches[axis] = (int)step;
  }
}

static ds_boxes staged_boxes(const ds_worker *worker, const ds_params *params, ds_ring *ring) {
  const ds_kernel *kernel = &worker->kernels[DS_KERNEL_SCAN];
  const ds_batch *batch = &params->batch;
  const int lanes = worker->device->sm.lanes;
  cutter c = {
      kernel,
      lanes,
      kernel->ring.slices * lanes,
      ds_tile_carry_bytes(worker),
      0,
      {(int64_t)batch->outer, (int64_t)(params->count + batch->extra_row), (int64_t)batch->inner},
      {.band = ds_band_of(batch)}};
  ds_boxes *boxes = &c.boxes;
  ds_describe_arrays(worker, params, boxes);
  choose_box(&c);
  *ring = ring_for(&c, true);
  boxes->shares_columns =
      boxes->column_step < boxes->extents[DS_COLUMN] && !overwrites_input(boxes);

  const int direction = params->reverse ? -1 : 1;
  for (int i = 0; i < boxes->staged_count; i++)
    boxes->staged[i].row_step = direction * boxes->staged[i].pitches[DS_ROW];
  for (int i = 0; i < boxes->output_count; i++) set_steps(boxes, direction, &boxes->outputs[i]);
  return *boxes;
}

// A band has the boxes of the whole batch, only fewer, so the same scratch memory serves it.
ds_boxes ds_cut_into_boxes(const ds_worker *worker, const ds_params *params, ds_ring *ring) {
  ds_boxes boxes = ds_has_slots(worker->kernels[DS_KERNEL_SCAN].kind)
                       ? ds_generic_boxes(worker, params)
                       : staged_boxes(worker, params, ring);
  const int64_t rows = (int64_t)(params->count + params->batch.extra_row);
  const int overlap = boxes.extents[DS_COLUMN] - boxes.column_step;
  const ds_band band = boxes.band = ds_band_of(&params->batch);
  boxes.counts[DS_OUTER] = (uint32_t)parts_of((int64_t)band.outers, boxes.extents[DS_OUTER]);
  boxes.counts[DS_ROW] = (uint32_t)parts_of(rows, boxes.extents[DS_ROW]);
  boxes.counts[DS_COLUMN] = (uint32_t)parts_of((int64_t)band.columns - overlap, boxes.column_step);
  boxes.abreast = boxes.counts[DS_OUTER] * boxes.counts[DS_COLUMN], boxes.radix = 1;
  while (boxes.radix * boxes.radix * boxes.abreast < TILES_IN_TWO_WAVES) boxes.radix *= 2;
  return boxes;
}
