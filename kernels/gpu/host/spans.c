#include "kernels/gpu/host/spans.h"

#include "base/names.h"

enum { BANKS_BYTES = 128, NO_AXIS = -1 };

static ds_spans describe(const void *array, size_t size, const ds_view *view, const ds_batch *batch,
                         uint64_t rows) {
  const int64_t row_bytes = (int64_t)(batch->inner * size);
  const int64_t packed[DS_AXES] = {(int64_t)rows * row_bytes, row_bytes, (int64_t)size};
  const uint64_t extents[DS_AXES] = {batch->outer, rows, batch->inner};
  ds_spans spans = {.begin = (char *)array, .rows = rows, .size = (int)size};
  int64_t bytes = spans.size;
  for (int axis = 0; axis < DS_AXES; axis++) {
    spans.strides[axis] = view && view->is_strided ? view->strides[axis] : packed[axis];
    bytes += (int64_t)(extents[axis] - 1) * spans.strides[axis];
  }
  if (array) spans.end = spans.begin + bytes;
  return spans;
}

static void describe_built_in(const ds_worker *worker, const ds_params *params, ds_boxes *boxes) {
  const ds_batch *batch = &params->batch;
  const uint64_t count = params->count;
  const size_t coeff_size = worker->method.reads_coeffs ? ds_size_of(params->coeff_dtype) : 0;
  ds_spans *staged = boxes->staged;
  boxes->staged_count = DS_BUILT_IN_STAGED, boxes->output_count = 1;
  staged[DS_TERMS] = describe(params->in, worker->op->in_size, &params->in_view, batch, count);
  staged[DS_FACTORS] = describe(params->coeffs, coeff_size, &params->coeff_view, batch, count);
  boxes->has_plain_coeffs = coeff_size && params->coeff_dtype == worker->carry->out_dtype;
  boxes->outputs->spans =
      describe(params->out, worker->op->out_size, NULL, batch, count + batch->extra_row);
}

// One that is read a row ahead is a view without the first row that the scan meets.
static ds_spans describe_operand(const distscan_operand *operand, const ds_params *params) {
  char *array =
      params->generic.parameters ? ds_operand_in(params->generic.parameters, operand) : NULL;
  if (array) array += params->generic.first_index * operand->element_size;
  ds_spans spans = describe(array, operand->element_size, NULL, &params->batch, params->count);
  if (operand->access != DISTSCAN_READ_NEXT) return spans;
  spans.rows--;
  if (array && !params->reverse) spans.begin += spans.strides[DS_ROW];
  return spans;
}

static void describe_operands(const ds_user_code *user, const ds_params *params, ds_boxes *boxes) {
  boxes->staged_count = DS_TERMS + user->reads, boxes->output_count = user->writes;
  for (int i = 0; i < user->reads; i++)
    boxes->staged[DS_TERMS + i] = describe_operand(&user->operands[i], params);
  for (int i = 0; i < user->writes; i++)
    boxes->outputs[i].spans = describe_operand(&user->operands[user->reads + i], params);
}

void ds_describe_arrays(const ds_worker *worker, const ds_params *params, ds_boxes *boxes) {
  boxes->staged[DS_HEAD_KEYS] = describe(params->keys.values, params->keys.size, &params->key_view,
                                         &params->batch, params->count);
  if (ds_has_operands(worker->op))
    describe_operands(worker->op->user, params, boxes);
  else
    describe_built_in(worker, params, boxes);
  for (int i = 0; i < boxes->output_count; i++) boxes->outputs[i].spans.is_output = true;
}

// Whether the lanes of a warp, which step so far along this axis, would crowd into a few banks.
static bool conflicts(const ds_spans *spans, const int *box, int axis) {
  const bool has_lanes =
      axis == DS_COLUMN || (axis == DS_OUTER && box[DS_COLUMN] * spans->size < BANKS_BYTES);
  const int64_t stride = spans->strides[axis];
  return has_lanes && box[axis] > 1 && stride > 0 && stride % (BANKS_BYTES / 2) == 0;
}

// Whether every span of every box starts a whole number of packets after the first.
static bool keeps_alignment(const ds_spans *spans, const ds_boxes *boxes, int across) {
  const int to_next[DS_AXES] = {boxes->extents[DS_OUTER], 1, boxes->column_step};
  for (int axis = 0; axis < DS_AXES; axis++) {
    const int64_t step = spans->strides[axis] * (axis == across ? 1 : to_next[axis]);
    if (step % DS_PACKET_BYTES) return false;
  }
  return true;
}

typedef struct arrangement {
  int across;
  int64_t pitch, bytes, cost;
} arrangement;

// A span keeps its place within a packet, so that whole packets can move. It takes in any gaps
// between its elements, which only an input may have.
static arrangement arrange(const ds_spans *spans, const ds_boxes *boxes, const int *box, int across,
                           bool is_aligned) {
  int64_t span = spans->size, payload = spans->size, crowding = 1;
  for (int axis = 0; axis < DS_AXES; axis++) {
    if (axis == across) continue;
    span += (box[axis] - 1) * spans->strides[axis], payload *= box[axis];
    if (conflicts(spans, box, axis)) crowding = 2;
  }
  if (span > INT32_MAX || (spans->is_output && span != payload))
    return (arrangement){across, 0, INT32_MAX, INT64_MAX};

  const int lead = is_aligned && keeps_alignment(spans, boxes, across) ? 0 : DS_PACKET_BYTES - 1;
  int64_t pitch = DS_ROUND_UP(span + lead, DS_PACKET_BYTES);
  if (across == NO_AXIS) return (arrangement){across, 0, pitch, pitch * crowding};
  pitch += spans->strides[across] % DS_PACKET_BYTES;
  if (across != DS_ROW && pitch % (INT64_C(2) * DS_PACKET_BYTES) == 0) pitch += DS_PACKET_BYTES;
  const int64_t bytes = DS_ROUND_UP(box[across] * pitch + lead, DS_PACKET_BYTES);
  return (arrangement){across, pitch, bytes, bytes * crowding};
}

int64_t ds_lay_out_spans(ds_spans *spans, const ds_boxes *boxes, bool minds_address) {
  int box[DS_AXES];
  memcpy(box, boxes->extents, sizeof box);
  if ((uint64_t)box[DS_ROW] > spans->rows) box[DS_ROW] = spans->rows ? (int)spans->rows : 1;
  arrangement best = arrange(spans, boxes, box, NO_AXIS, true);
  for (int axis = 0; axis < DS_AXES; axis++) {
    const arrangement tried = arrange(spans, boxes, box, axis, true);
    if (box[axis] > 1 && tried.cost < best.cost) best = tried;
  }
  const uintptr_t first =
      (uintptr_t)spans->begin + boxes->band.outer * (uint64_t)spans->strides[DS_OUTER];
  if (minds_address && first % DS_PACKET_BYTES)
    best = arrange(spans, boxes, box, best.across, false);
  spans->across = best.across;
  for (int axis = 0; axis < DS_AXES; axis++)
    spans->pitches[axis] =
        box[axis] == 1 ? 0 : (int)(axis == best.across ? best.pitch : spans->strides[axis]);
  return best.bytes;
}

// A box has spans along one axis only, so its others must have few gaps.
bool ds_cuda_reads_in_place(const ds_view *view, size_t size, const uint64_t extents[DS_AXES]) {
  enum { MOST_SPREAD = 4, ITEMS_IN_A_BOX = 4096 };
  const int64_t *strides = view->strides, near = MOST_SPREAD * (int64_t)size;
  const int64_t rows = (int64_t)extents[DS_ROW], columns = (int64_t)extents[DS_COLUMN];
  if (strides[DS_OUTER] < 0 || strides[DS_ROW] < 0 || strides[DS_COLUMN] < 0) return false;
  if (strides[DS_ROW] > near && strides[columns > 1 ? DS_COLUMN : DS_OUTER] > near) return false;
  return extents[DS_OUTER] == 1 || columns == 1 || rows * columns >= ITEMS_IN_A_BOX ||
         (rows - 1) * strides[DS_ROW] + (columns - 1) * strides[DS_COLUMN] < near * rows * columns;
}
