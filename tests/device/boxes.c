// Batches of each shape that is cut into boxes in a way of its own, packed or as views. They are
// long enough to reach every level of the look-back, in the small tiles of an older GPU.
#include <inttypes.h>
#include <stdlib.h>

#include "base/element.h"
#include "engine/plan.h"
#include "tests/support/harness.h"

static const struct shape {
  uint64_t extents[DS_AXES];
  int64_t steps[DS_AXES]; // of the inputs, in elements; all 0 if they are packed
} shapes[] = {
    {{1, 170000, 2}, {0}},          // one deep strip, through the room
    {{1, 3000, 61}, {0}},           // one that is wider than a warp
    {{3, 700, 70}, {0}},            // several, the last of them narrow
    {{1, 500, 333}, {0}},           // which overlap, for any size of element
    {{1, 60, 777}, {0}},            // also with whole scans
    {{70, 100, 33}, {0}},           // so many abreast that each waits only for one
    {{1, 3, 9001}, {0}},            // several turns of lines in a box
    {{2001, 2, 5}, {0}},            // and of outers
    {{700, 16, 2}, {0}},            // whole scans, padded against conflicts
    {{301, 37, 3}, {0}},            // and not padded
    {{50, 700, 1}, {1, 53, 0}},     // transposed, along the rows of the output
    {{1, 900, 45}, {0, 1, 903}},    // and down its columns
    {{1, 30001, 1}, {0, 3, 0}},     // every third
    {{1, 5000, 1}, {0, 37, 0}},     // far apart
    {{2, 500, 40}, {50000, 90, 2}}, // gaps along every axis
    {{1, 600, 50}, {0, 0, 1}},      // broadcast along the scan
};

static const distscan_description works[] = {
    {.dtype = DISTSCAN_UINT32, .op = DISTSCAN_LINEAR},
    {.dtype = DISTSCAN_UINT8},
    {.dtype = DISTSCAN_UINT16, .out_dtype = DISTSCAN_UINT64, .key_dtype = DISTSCAN_UINT8},
    {.dtype = DISTSCAN_UINT32}};

// With random bits, from any address that suits its elements.
typedef struct array {
  size_t size, bytes;
  char *host, *allocated, *device;
} array;

static array open_array(const fixture *f, size_t size, uint64_t count) {
  array a = {size, size * count, must_allocate(size * count), NULL, NULL};
  for (uint64_t i = 0; i < count; i++) ds_put_bits(size, a.host, i, random_bits() | 1);
  const size_t lead = one_in(2) ? 0 : size * random_below(16);
  if (!EXPECT_SUCCESS(ds_device_allocate(f->context, lead + a.bytes, (void **)&a.allocated)))
    abort();
  a.device = a.allocated + lead;
  return a;
}

typedef struct batch {
  distscan_description description;
  uint64_t outer, rows, inner;
  int64_t steps[DS_AXES];
  array in, coeffs, keys, out;
  bool is_in_place;
} batch;

static bool expect_line(const batch *b, uint64_t outer, uint64_t column) {
  const distscan_description *d = &b->description;
  const uint64_t extra = d->form == DISTSCAN_OFFSETS, mask = UINT64_MAX >> (64 - 8 * b->out.size);
  uint64_t running = 0, earlier_key = 0;
  for (uint64_t k = 0; k < b->rows + extra; k++) {
    uint64_t expected = running;
    if (k < b->rows) {
      const uint64_t row = d->reverse ? b->rows - 1 - k : k;
      const uint64_t at = outer * (uint64_t)b->steps[DS_OUTER] + row * (uint64_t)b->steps[DS_ROW] +
                          column * (uint64_t)b->steps[DS_COLUMN];
      const uint64_t key = ds_bits_at(1, b->keys.host, (outer * b->rows + row) * b->inner + column);
      if (d->key_dtype && key != earlier_key) expected = running = 0;
      if (d->op == DISTSCAN_LINEAR) running *= ds_bits_at(b->in.size, b->coeffs.host, at);
      running += ds_bits_at(b->in.size, b->in.host, at), earlier_key = key;
      if (d->form == DISTSCAN_INCLUSIVE) expected = running;
    }
    const uint64_t row = d->reverse ? b->rows + extra - 1 - k : k;
    const uint64_t got =
        ds_bits_at(b->out.size, b->out.host, (outer * (b->rows + extra) + row) * b->inner + column);
    if (!EXPECT(got == (expected & mask), "wrong at [%" PRIu64 "][%" PRIu64 "][%" PRIu64 "]", outer,
                row, column))
      return false;
  }
  return true;
}

static void scan(const fixture *f, const batch *b, bool is_view) {
  const distscan_description *d = &b->description;
  int64_t strides[DS_AXES];
  for (int axis = 0; axis < DS_AXES; axis++) strides[axis] = b->steps[axis] * (int64_t)b->in.size;
  const distscan_arguments arguments = {.size = sizeof arguments,
                                        .dimensions = DS_AXES,
                                        .axis = DS_ROW,
                                        .shape = (uint64_t[]){b->outer, b->rows, b->inner},
                                        .in = b->is_in_place ? b->out.device : b->in.device,
                                        .out = b->out.device,
                                        .keys = d->key_dtype ? b->keys.device : NULL,
                                        .coeffs = d->op ? b->coeffs.device : NULL,
                                        .in_strides = strides,
                                        .coeff_strides = strides};
  distscan_plan *plan = NULL;
  if (EXPECT_SUCCESS(distscan_prepare(f->context, d, &plan)) &&
      EXPECT_SUCCESS(distscan_run(plan, &arguments, NULL)))
    EXPECT(plan->arguments.buffers[DS_IN].view.is_strided == is_view, "it was packed first");
  distscan_plan_destroy(plan);
}

static void upload(const fixture *f, const array *a) {
  EXPECT_SUCCESS(ds_device_copy(f->context, a->device, a->host, a->bytes));
}

static void close_array(const fixture *f, const array *a) {
  free(a->host), ds_device_release(f->context, a->allocated);
}

static void check(const fixture *f, const struct shape *shape, distscan_description d) {
  const uint64_t *extents = shape->extents;
  d.size = sizeof d, d.reverse = one_in(2);
  d.form = (distscan_form)random_below(d.key_dtype ? DISTSCAN_OFFSETS : DISTSCAN_OFFSETS + 1);
  batch b = {.description = d, extents[DS_OUTER], extents[DS_ROW], extents[DS_COLUMN]};
  now_testing("%s of %s, form %d, reverse %d, [%" PRIu64 "][%" PRIu64 "][%" PRIu64 "]",
              distscan_op_name(d.op), distscan_dtype_name(d.dtype), d.form, d.reverse, b.outer,
              b.rows, b.inner);
  const bool is_view = shape->steps[DS_ROW] || shape->steps[DS_COLUMN];
  const int64_t packed[DS_AXES] = {(int64_t)(b.rows * b.inner), (int64_t)b.inner, 1};
  memcpy(b.steps, is_view ? shape->steps : packed, sizeof b.steps);
  uint64_t span = 1;
  for (int axis = 0; axis < DS_AXES; axis++) span += (extents[axis] - 1) * (uint64_t)b.steps[axis];

  const uint64_t lines = b.outer * b.inner;
  b.in = open_array(f, ds_size_of(d.dtype), span), b.coeffs = open_array(f, b.in.size, span);
  b.keys = open_array(f, 1, lines * b.rows);
  b.out = open_array(f, ds_size_of(d.out_dtype ? d.out_dtype : d.dtype),
                     lines * (b.rows + (d.form == DISTSCAN_OFFSETS)));
  b.is_in_place = !is_view && b.in.bytes == b.out.bytes && one_in(2);
  if (b.is_in_place) memcpy(b.out.host, b.in.host, b.in.bytes);
  for (uint64_t i = 0; i < lines * b.rows; i++) b.keys.host[i] = (char)one_in(900);
  const array *arrays[] = {&b.in, &b.coeffs, &b.keys, &b.out};
  for (size_t i = 0; i < DS_LENGTH(arrays); i++) upload(f, arrays[i]);
  scan(f, &b, is_view);
  EXPECT_SUCCESS(ds_device_copy(f->context, b.out.host, b.out.device, b.out.bytes));
  for (uint64_t line = 0; line < lines && expect_line(&b, line / b.inner, line % b.inner);) line++;
  for (size_t i = 0; i < DS_LENGTH(arrays); i++) close_array(f, arrays[i]);
}

// Two boxes store a column that they share, but in place only one does. So the bits are the same
// only if both round it alike, which they must, as both write its end.
static void expect_shared_columns_alike(const fixture *f, uint64_t columns) {
  now_testing("float64 in %" PRIu64 " columns, in place and not", columns);
  batch b = {
      .description = {.size = sizeof b.description, .dtype = DISTSCAN_FLOAT64}, 1, 400, columns};
  b.steps[DS_ROW] = (int64_t)columns, b.steps[DS_COLUMN] = 1;
  b.in = open_array(f, sizeof(double), b.rows * columns);
  b.out = open_array(f, sizeof(double), b.rows * columns);
  for (uint64_t i = 0; i < b.rows * columns; i++) ((double *)b.in.host)[i] = (double)random_bits();
  memcpy(b.out.host, b.in.host, b.in.bytes);
  upload(f, &b.in);
  scan(f, &b, false);
  EXPECT_SUCCESS(ds_device_copy(f->context, b.in.host, b.out.device, b.out.bytes));
  upload(f, &b.out), b.is_in_place = true;
  scan(f, &b, false);
  EXPECT_SUCCESS(ds_device_copy(f->context, b.out.host, b.out.device, b.out.bytes));
  EXPECT(memcmp(b.in.host, b.out.host, b.out.bytes) == 0, "the bits differ");
  close_array(f, &b.in), close_array(f, &b.out);
}

// On one rank. A real GPU has larger tiles and more of them at once, and so gets longer scans too.
void test_boxes(const fixture *f) {
  for (size_t draw = 0; draw < (size_t)f->draws; draw++) {
    struct shape shape = shapes[draw % DS_LENGTH(shapes)];
    if (f->has_many_sms && !shape.steps[DS_ROW] && !shape.steps[DS_COLUMN] && one_in(2))
      shape.extents[shape.extents[DS_ROW] < 50 ? DS_OUTER : DS_ROW] *= 40;
    check(f, &shape, works[draw / DS_LENGTH(shapes) % DS_LENGTH(works)]);
  }
  for (uint64_t columns = 65; columns < 130; columns += 10) expect_shared_columns_alike(f, columns);
}
