#include "tests/support/batch_trial.h"

#include <inttypes.h>
#include <stdlib.h>

static void *at(void *values, distscan_dtype dtype, uint64_t i) {
  return (char *)values + i * distscan_dtype_size(dtype);
}

static bool is_head(const batch_trial *b, uint64_t i) { return i % b->length == 0 || b->heads[i]; }

void batch_open(const fixture *f, batch_trial *b) {
  const distscan_options *o = &b->t.options;
  trial_place(f, &b->t);
  b->scans = o->outer * o->inner;
  b->length = b->t.whole_count;
  const uint64_t all = b->scans * b->length;
  b->terms = must_allocate(all * sizeof(uint64_t));
  b->coeffs = must_allocate(all * sizeof(uint64_t));
  b->prefixes = must_allocate(all * sizeof(uint64_t));
  b->exclusives = must_allocate(all * sizeof(uint64_t));
  b->heads = must_allocate(all);
  b->overflows = must_allocate(all);
  for (uint64_t i = 0; o->segment_length && i < all; i++) {
    const uint64_t row = i % b->length;
    b->heads[i] = (o->reverse ? b->length - row : row) % o->segment_length == 0;
  }
}

void batch_close(batch_trial *b) {
  void *const arrays[] = {b->terms, b->coeffs, b->prefixes, b->exclusives, b->heads, b->overflows};
  for (size_t i = 0; i < DS_LENGTH(arrays); i++) free(arrays[i]);
}

void batch_expect(batch_trial *b) {
  distscan_options o = b->t.options;
  const distscan_dtype out = o.out_dtype;
  const size_t size = distscan_dtype_size(out);
  void *prefixes = must_allocate((b->length + 1) * size);
  for (uint64_t first = 0, count = 0; first < b->scans * b->length; first += count) {
    for (count = 1; !is_head(b, first + count);) count++;
    o.coeffs = at(b->coeffs, out, first);
    const uint64_t overflow = serial_prefixes(&o, at(b->terms, o.dtype, first), count, prefixes);
    memcpy(at(b->exclusives, out, first), prefixes, count * size);
    memcpy(at(b->prefixes, out, first), at(prefixes, out, 1), count * size);
    if (overflow != DISTSCAN_NO_OVERFLOW) b->overflows[first + overflow - 1] = true;
  }
  free(prefixes);
}

// This rank's `rows` rows of each scan, of a whole array that has `length`.
static void *own_part(const batch_trial *b, distscan_dtype dtype, void *whole, uint64_t length,
                      uint64_t rows) {
  const distscan_options *o = &b->t.options;
  const size_t size = distscan_dtype_size(dtype);
  char *part = must_allocate(b->scans * rows * size), *to = part;
  for (uint64_t outer = 0; outer < o->outer; outer++)
    for (uint64_t row = b->t.first; row < b->t.first + rows; row++)
      for (uint64_t scan = outer * o->inner; scan < (outer + 1) * o->inner; scan++, to += size)
        memcpy(to, at(whole, dtype, scan * length + (o->reverse ? length - 1 - row : row)), size);
  return part;
}

// A key changes in one bit, and a flag has one set. What the period marks, they may leave out.
static void *make_keys(const batch_trial *b, distscan_dtype dtype) {
  const distscan_options *o = &b->t.options;
  const uint64_t all = b->scans * b->length, bits = 8 * distscan_dtype_size(dtype);
  void *keys = must_allocate(all * sizeof(uint64_t));
  uint64_t key = random_bits();
  for (uint64_t i = 0; i < all; i++) {
    const uint64_t head = o->flag_dtype && o->reverse ? i + 1 : i, row = head % b->length;
    const bool implied =
        row == 0 ||
        (o->segment_length && (o->reverse ? b->length - row : row) % o->segment_length == 0);
    const uint64_t bit =
        (implied ? one_in(2) : b->heads[head]) ? UINT64_C(1) << random_below(bits) : 0;
    key ^= bit;
    set_bits(dtype == DISTSCAN_BOOL ? DISTSCAN_UINT8 : dtype, keys, i, o->key_dtype ? key : bit);
  }
  return keys;
}

static guarded_buffer open_beside(const batch_trial *b, distscan_dtype dtype, void *whole) {
  const guarded_buffer buffer = open_buffer(b->t.f, draw_placing(), dtype, b->scans * b->t.count);
  void *part = own_part(b, dtype, whole, b->length, b->t.count);
  load_buffer(b->t.f, &buffer, part, buffer.bytes);
  free(part);
  return buffer;
}

static void *expected_output(const batch_trial *b) {
  const distscan_options *o = &b->t.options;
  const distscan_dtype out = o->out_dtype;
  if (o->form != DISTSCAN_OFFSETS)
    return own_part(b, out, o->form == DISTSCAN_INCLUSIVE ? b->prefixes : b->exclusives, b->length,
                    b->t.count);
  void *whole = must_allocate(b->scans * (b->length + 1) * sizeof(uint64_t));
  for (uint64_t scan = 0; scan < b->scans; scan++) {
    serial_prefixes(o, NULL, 0, at(whole, out, scan * (b->length + 1)));
    memcpy(at(whole, out, scan * (b->length + 1) + 1), at(b->prefixes, out, scan * b->length),
           b->length * distscan_dtype_size(out));
  }
  void *part = own_part(b, out, whole, b->length + 1, b->t.count + 1);
  free(whole);
  return part;
}

static bool has_total(const batch_trial *b) {
  const distscan_options *o = &b->t.options;
  return b->scans == 1 && !o->key_dtype && !o->flag_dtype && !o->segment_length;
}

// Of the outputs that show one, the lowest index; in reverse, the highest.
static uint64_t expected_overflow(const batch_trial *b) {
  const distscan_options *o = &b->t.options;
  const uint64_t rows = b->length + (o->form == DISTSCAN_OFFSETS);
  uint64_t found = DISTSCAN_NO_OVERFLOW;
  for (uint64_t i = 0; o->check_overflow && i < b->scans * b->length; i++) {
    if (!b->overflows[i]) continue;
    if (o->form == DISTSCAN_EXCLUSIVE && is_head(b, i + 1)) {
      if (has_total(b)) return b->length;
      continue;
    }
    const uint64_t scan = i / b->length, shown = i % b->length + (o->form != DISTSCAN_INCLUSIVE);
    const uint64_t row = o->reverse ? rows - 1 - shown : shown;
    const uint64_t index = (scan / o->inner * rows + row) * o->inner + scan % o->inner;
    if (found == DISTSCAN_NO_OVERFLOW || (index > found) == (o->reverse != 0)) found = index;
  }
  return found;
}

static void expect_result(const batch_trial *b, distscan_status status,
                          const distscan_result *result) {
  const trial *t = &b->t;
  const uint64_t overflow = expected_overflow(b);
  EXPECT_STATUS(status,
                overflow == DISTSCAN_NO_OVERFLOW ? DISTSCAN_SUCCESS : DISTSCAN_ERROR_OVERFLOW);
  EXPECT(result->overflow_index == overflow, "overflow index: expected %" PRIu64 ", got %" PRIu64,
         overflow, result->overflow_index);
  EXPECT(result->first == t->first && result->count == b->length, "the shard is misplaced");
  if (!has_total(b))
    EXPECT(result->total.u64 == 0 && result->offset.u64 == 0, "there is no one total or offset");
  else if (b->length > 0)
    expect_element(t, "total", b->length, t->options.out_dtype, &result->total,
                   at(b->prefixes, t->options.out_dtype, b->length - 1));
}

// Twice, so that state left by the first run shows.
static void run_and_compare(batch_trial *b) {
  trial *t = &b->t;
  const distscan_options *o = &t->options;
  void *input = own_part(b, o->dtype, b->terms, b->length, t->count), *output = expected_output(b);
  EXPECT_SUCCESS(
      distscan_plan_create(t->f->context, t->in.values, t->out.values, t->count, o, &t->plan));
  for (uint64_t runs = 1 + one_in(3); runs > 0 && t->plan; runs--) {
    if (!t->in_place) load_buffer(t->f, &t->out, NULL, 0);
    load_buffer(t->f, &t->in, input, b->scans * t->count * distscan_dtype_size(o->dtype));
    distscan_result result = {.size = sizeof result};
    EXPECT_SUCCESS(distscan_start(t->plan));
    expect_result(b, distscan_wait(t->plan, &result), &result);
    expect_buffer(t, "output", &t->out, o->out_dtype, output);
    if (!t->in_place) expect_buffer(t, "input", &t->in, o->dtype, input);
  }
  free(input);
  free(output);
}

void batch_check(batch_trial *b) {
  trial *t = &b->t;
  distscan_options *o = &t->options;
  const distscan_dtype key_dtype = o->key_dtype ? o->key_dtype : o->flag_dtype;
  const bool has_coeffs = o->op == DISTSCAN_LINEAR && !o->constant_coeff;
  guarded_buffer keys = {0}, coeffs = {0};
  if (key_dtype) {
    void *whole = make_keys(b, key_dtype);
    keys = open_beside(b, key_dtype, whole);
    free(whole);
  }
  if (has_coeffs) coeffs = open_beside(b, o->out_dtype, b->coeffs);
  o->size = sizeof *o;
  if (t->f->pipelines && b->scans > 1 && !key_dtype) o->strategy = DISTSCAN_STRATEGY_PIPELINED;
  o->keys = o->key_dtype ? keys.values : NULL;
  o->flags = o->flag_dtype ? keys.values : NULL;
  o->coeffs = coeffs.values;

  t->in_place &= o->form != DISTSCAN_OFFSETS || b->scans == 1;
  t->out = open_buffer(t->f, t->out_placing, o->out_dtype,
                       b->scans * (t->count + (o->form == DISTSCAN_OFFSETS)));
  t->in = t->in_place ? t->out : open_buffer(t->f, t->in_placing, o->dtype, b->scans * t->count);
  run_and_compare(b);
  trial_close(t);
  if (key_dtype) close_buffer(t->f, &keys);
  if (has_coeffs) close_buffer(t->f, &coeffs);
}
