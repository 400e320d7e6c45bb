// Users' operators, loads and stores, complex numbers and indexes, in every form, against serial
// references. Every rank draws the whole array, and checks its own part of the result.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/elements.h"
#include "tests/support/subjects.h"

enum { MAX_SEGMENTS = 5 };
typedef enum division { WHOLE, BY_KEYS, BY_FLAGS, BY_LENGTH, BY_STARTS, BY_GROUPS } division;

typedef struct scenario {
  const fixture *f;
  subject s;
  distscan_description *d;
  size_t out_size, coeff_size;
  uint64_t outer, rows, inner, lines, segments, groups;
  division by;
  uint64_t starts[MAX_SEGMENTS + 1];
  ds_value init, coeff;
  char *in, *coeffs, *initials, *expected, *finals; // of the whole
  int32_t *keys;                                    // or, for groups, one for each row
  char *noise;                                      // for the operands beside `in`
  bool on_device, is_skewed;
} scenario;

static bool reads_next(const scenario *c) {
  return c->d->operands && c->d->operands->access == DISTSCAN_READ_NEXT;
}

static uint64_t index_of(const scenario *c, uint64_t line, uint64_t row) {
  return (line / c->inner * c->rows + row) * c->inner + line % c->inner;
}

static char *draw_array(const scenario *c, uint64_t count, size_t size,
                        void (*draw)(const subject *, void *)) {
  char *array = must_allocate(count * size + 1);
  for (uint64_t i = 0; i < count; i++) draw(&c->s, array + i * size);
  return array;
}

static void draw_shape(scenario *c, int draw) {
  static const uint64_t inners[] = {1, 1, 1, 1, 2, 5, 32, 70, 300, 1030};
  const uint64_t most_bytes = c->f->has_many_sms && draw % 3 == 0 ? 30000000 : 600000;
  c->inner = inners[random_below(DS_LENGTH(inners))];
  c->outer = one_in(3) ? 1 + random_below(one_in(2) ? 4 : 100) : 1;
  c->lines = c->outer * c->inner;
  const uint64_t most_rows = most_bytes / (c->s.size < 8 ? 8 : c->s.size) / c->lines;
  c->rows = one_in(4) ? random_below(6) : 1 + random_below(most_rows + 1);
}

static void draw_division(scenario *c) {
  const bool is_fused = c->d->load || c->d->store;
  c->by = one_in(3) || reads_next(c) ? WHOLE
                                     : (division)random_below(is_fused ? BY_GROUPS : BY_GROUPS + 1);
  if (c->by == BY_STARTS && is_fused && c->outer > 1) c->by = BY_LENGTH;
  const uint64_t length = 1 + random_below(one_in(2) ? 20 : c->rows + 1);
  c->groups = c->by == BY_GROUPS ? length : 1;
  c->segments = c->by == BY_STARTS ? 1 + random_below(MAX_SEGMENTS) : 1;
  for (uint64_t i = 1; i < c->segments; i++)
    c->starts[i] =
        c->starts[i - 1] + (one_in(4) ? 0 : random_below(c->rows - c->starts[i - 1] + 1));
  c->starts[c->segments] = c->rows;
  c->d->segment_length = c->by == BY_LENGTH ? length : 0;
  c->d->key_dtype = c->by == BY_KEYS ? DISTSCAN_INT32 : 0;
  c->d->flag_dtype = c->by == BY_FLAGS ? DISTSCAN_INT32 : 0;
  c->keys = must_allocate((c->lines * c->rows + 1) * sizeof *c->keys);
  for (uint64_t i = 0; i < c->lines * c->rows; i++) {
    c->keys[i] = c->by == BY_GROUPS ? -(int32_t)random_below(length) : one_in(length);
    if (c->by == BY_KEYS && i >= c->inner) c->keys[i] ^= c->keys[i - c->inner];
  }
}

static void draw_scenario(scenario *c, int draw) {
  distscan_description *d = c->d = &c->s.description;
  d->size = sizeof *d, d->reverse = one_in(2);
  d->block_size = one_in(5) ? 128 + 64 * (int)random_below(7) : 0;
  c->out_size = ds_locates(d->op) ? sizeof(int64_t) : c->s.size;
  draw_shape(c, draw);
  draw_division(c);
  c->in = draw_array(c, c->lines * c->rows, c->s.size, c->s.draw);
  if (d->operand_count > 2) c->noise = draw_array(c, c->lines * c->rows, c->s.size, c->s.draw);
  c->s.draw(&c->s, &c->init);
  if (!ds_locates(d->op) && one_in(2)) d->init = &c->init;
  if (!ds_locates(d->op) && (c->by == WHOLE || c->by == BY_STARTS) && one_in(2))
    c->initials = draw_array(c, c->segments * c->lines, c->s.size, c->s.draw);
  if ((!d->join || d->init || c->initials) && one_in(2)) d->form = DISTSCAN_EXCLUSIVE;
  c->coeff_size = ds_size_of(d->coeff_dtype);
  if (c->coeff_size && one_in(3)) draw_coeff(&c->s, &c->coeff), d->constant_coeff = &c->coeff;
  if (c->coeff_size && !d->constant_coeff)
    c->coeffs = draw_array(c, c->lines * c->rows, c->coeff_size, draw_coeff);
  if (c->f->pipelines && c->lines > 1 && (c->by == WHOLE || c->by == BY_LENGTH))
    d->strategy = DISTSCAN_STRATEGY_PIPELINED;
  c->on_device = d->load || d->store || !one_in(4), c->is_skewed = one_in(3);
}

// ---- The reference ----

// Whether a segment begins between this row and the one below it.
static bool is_cut_below(const scenario *c, uint64_t line, uint64_t row) {
  const int32_t *key = &c->keys[index_of(c, line, row)];
  if (c->by == BY_LENGTH) return row % c->d->segment_length == 0;
  return c->by == BY_FLAGS ? *key != 0 : c->by == BY_KEYS && *key != *(key - c->inner);
}

static void scan_segment(const scenario *c, uint64_t line, uint64_t segment, state *states) {
  const subject *s = &c->s;
  const uint64_t scan = segment * c->lines + line, low = c->starts[segment];
  const uint64_t rows = c->starts[segment + 1] - low;
  const void *init = c->initials ? c->initials + scan * c->out_size : c->d->init;
  for (uint64_t group = 0; group < c->groups; group++) s->begin(s, &states[group], init);
  for (uint64_t step = 0; step < rows; step++) {
    const uint64_t row = low + (c->d->reverse ? rows - 1 - step : step), i = index_of(c, line, row);
    state *sofar = &states[c->by == BY_GROUPS ? -c->keys[row] : 0];
    if (step > 0 && is_cut_below(c, line, row + (c->d->reverse != 0))) s->begin(s, sofar, init);
    if (c->d->form == DISTSCAN_EXCLUSIVE) s->show(s, sofar, c->expected + i * c->out_size);
    s->step(s, sofar, c->in + i * s->size,
            c->coeffs ? c->coeffs + i * c->coeff_size : c->d->constant_coeff, row);
    if (c->d->form == DISTSCAN_INCLUSIVE) s->show(s, sofar, c->expected + i * c->out_size);
  }
  s->show(s, states, c->finals + scan * c->out_size);
}

static void scan_serially(scenario *c) {
  state *states = must_allocate(c->groups * sizeof *states);
  c->expected = must_allocate(c->lines * c->rows * c->out_size + 1);
  c->finals = must_allocate(c->segments * c->lines * c->out_size);
  for (uint64_t line = 0; line < c->lines; line++)
    for (uint64_t segment = 0; segment < c->segments; segment++)
      scan_segment(c, line, segment, states);
  free(states);
}

// A complex zero may have either sign.
static bool are_same(const scenario *c, const char *got, const char *wanted) {
  if (!ds_is_complex(c->d->dtype)) return memcmp(got, wanted, c->out_size) == 0;
  const distscan_dtype part = ds_part_of(c->d->dtype);
  return element_at(part, got, 0) == element_at(part, wanted, 0) &&
         element_at(part, got, 1) == element_at(part, wanted, 1);
}

// ---- This rank's part of one run ----

typedef struct shard {
  uint64_t first, rows, count;
} shard;

// An array as the library is given it: every `spread`th element, from the end if it is `turned`.
typedef struct array {
  char *host, *given, *allocated;
  size_t size, bytes;
  uint64_t spread;
  bool turned;
  int64_t strides[3];
} array;

static char *element_of(const array *a, const shard *own, uint64_t i) {
  return a->host + (a->turned ? own->count - 1 - i : i) * a->spread * a->size;
}

static uint64_t in_whole(const scenario *c, const shard *own, uint64_t i) {
  const uint64_t plane = own->rows * c->inner;
  return (i / plane * c->rows + own->first) * c->inner + i % plane;
}

static array open_array(const scenario *c, const shard *own, const void *whole, size_t size,
                        bool turned, bool may_spread) {
  array a = {.size = size, .turned = turned};
  a.spread = one_in(6) && may_spread && !turned && !c->d->operands && c->by != BY_GROUPS ? 2 : 1;
  a.bytes = own->count * a.spread * size;
  a.strides[2] = (int64_t)(a.spread * size), a.strides[1] = a.strides[2] * (int64_t)c->inner;
  a.strides[0] = a.strides[1] * (int64_t)own->rows;
  a.given = a.host = must_allocate(a.bytes + 1);
  for (uint64_t i = 0; whole && i < own->count; i++)
    memcpy(element_of(&a, own, i), (const char *)whole + in_whole(c, own, i) * size, size);
  if (!c->on_device) return a;
  EXPECT_SUCCESS(ds_device_allocate(c->f->context, a.bytes + size, (void **)&a.allocated));
  a.given = a.allocated + (c->is_skewed ? size : 0);
  EXPECT_SUCCESS(ds_device_copy(c->f->context, a.given, a.host, a.bytes));
  return a;
}

static void close_array(const scenario *c, array *a) {
  ds_device_release(c->f->context, a->allocated);
  free(a->host);
}

static void check_output(const scenario *c, const shard *own, const array *out) {
  if (c->on_device)
    EXPECT_SUCCESS(ds_device_copy(c->f->context, out->host, out->given, out->bytes));
  for (uint64_t i = 0; i < own->count; i++) {
    const char *got = element_of(out, own, i);
    const char *wanted = c->expected + in_whole(c, own, i) * c->out_size;
    if (!EXPECT(are_same(c, got, wanted),
                "element %" PRIu64 " of %" PRIu64 " starts with the byte %d, not %d", i, own->count,
                *got, *wanted))
      return;
  }
}

static void check_echo(const scenario *c, const shard *own, const array *other, const array *small,
                       const array *echo) {
  EXPECT_SUCCESS(ds_device_copy(c->f->context, echo->host, echo->given, echo->bytes));
  const int step = !reads_next(c) ? 0 : c->d->reverse ? -1 : 1;
  for (uint64_t i = 0; i < own->count; i++) {
    const bool exists = i / c->inner % own->rows + (uint64_t)step < own->rows;
    const int32_t seen = exists ? ((int32_t *)other->host)[i + (uint64_t)step * c->inner] : 0;
    const char *prefix = c->expected + in_whole(c, own, i) * c->out_size;
    if (!EXPECT(((uint16_t *)echo->host)[i] == echo_of(seen, (uint8_t)small->host[i], prefix),
                "echo %" PRIu64 " of %" PRIu64 " is wrong", i, own->count))
      return;
  }
}

static shard draw_shard(const fixture *f, uint64_t first, uint64_t rows) {
  shard own = {0};
  for (int rank = 0; rank < f->ranks; rank++) {
    const uint64_t some = rank == f->ranks - 1 ? rows : one_in(4) ? 0 : random_below(rows + 1);
    if (rank == f->rank) own.first = first, own.rows = some;
    first += some, rows -= some;
  }
  return own;
}

static void run_rows(const scenario *c, uint64_t first, uint64_t rows, distscan_arguments a) {
  const distscan_description *d = c->d;
  shard own = draw_shard(c->f, first, rows);
  own.count = own.rows * c->lines;
  array in = open_array(c, &own, c->in, c->s.size, d->load && !d->operands, true);
  array out = open_array(c, &own, NULL, c->out_size, d->store && !d->operands, true);
  array keys = open_array(c, &own, c->keys, sizeof *c->keys, false, false);
  array coeffs = open_array(c, &own, c->coeffs, c->coeffs ? c->coeff_size : 1, false, true);
  const bool in_place = one_in(3) && in.size == out.size && in.turned == out.turned;
  const array *written = in_place ? &in : &out;
  array other = {0}, small = {0}, echo = {0};
  if (c->noise) {
    other = open_array(c, &own, c->noise, sizeof(int32_t), false, false);
    small = open_array(c, &own, c->noise, sizeof(uint8_t), false, false);
    echo = open_array(c, &own, NULL, sizeof(uint16_t), false, false);
  }
  const user_arrays parameters = {in.given,
                                  written->given,
                                  own.count - 1,
                                  (int32_t *)other.given,
                                  (uint8_t *)small.given,
                                  (uint16_t *)echo.given};
  a.size = sizeof a, a.dimensions = 3, a.axis = 1;
  a.shape = (uint64_t[]){c->outer, own.rows, c->inner};
  if (!d->load) a.in = in.given, a.in_strides = in.strides;
  if (!d->store) a.out = written->given, a.out_strides = written->strides;
  if (d->load || d->store) a.parameters = &parameters;
  if (d->key_dtype || d->flag_dtype) a.keys = keys.given;
  if (c->coeffs) a.coeffs = coeffs.given, a.coeff_strides = coeffs.strides;
  if (c->by == BY_STARTS) a.starts = c->starts, a.segments = c->segments;
  distscan_result result = {.size = sizeof result};
  if (EXPECT_SUCCESS(c->by == BY_GROUPS
                         ? distscan_scan_groups(c->f->context, d, &a, c->keys + own.first,
                                                DISTSCAN_INT32, &result)
                         : distscan_run_once(c->f->context, d, &a, &result)))
    check_output(c, &own, written);
  if (c->noise) check_echo(c, &own, &other, &small, &echo);
  if (c->by == WHOLE && c->lines == 1 && !a.carry_out)
    EXPECT(are_same(c, (const char *)result.total_bytes, c->finals), "the total is wrong");
  close_array(c, &in), close_array(c, &out), close_array(c, &keys), close_array(c, &coeffs);
  close_array(c, &other), close_array(c, &small), close_array(c, &echo);
}

// In one run, or in two that hand on a carry.
static void run_scenario(const scenario *c) {
  const uint64_t scans = c->segments * c->lines;
  const bool has_states = c->by != BY_GROUPS;
  const size_t carry_bytes = has_states && one_in(3) ? distscan_carry_size(c->d, scans) : 0;
  const uint64_t early = carry_bytes ? random_below(c->rows + 1) : 0, late = c->rows - early;
  char *carry = carry_bytes ? must_allocate(carry_bytes) : NULL;
  char *finals = has_states && one_in(2) ? must_allocate(scans * c->out_size) : NULL;
  if (carry)
    run_rows(c, c->d->reverse ? late : 0, early,
             (distscan_arguments){.initials = c->initials,
                                  .carry_out = carry,
                                  .carry_bytes = carry_bytes,
                                  .count_after = late});
  run_rows(c, c->d->reverse ? 0 : early, late,
           (distscan_arguments){.initials = carry ? NULL : c->initials,
                                .finals = finals,
                                .carry_in = carry,
                                .carry_bytes = carry_bytes});
  for (uint64_t scan = 0; finals && scan < scans; scan++)
    if (!EXPECT(are_same(c, finals + scan * c->out_size, c->finals + scan * c->out_size),
                "final state %" PRIu64 " is wrong", scan))
      break;
  free(carry), free(finals);
}

// Each subject is drawn several times in a row, so that few draws compile few kernels.
static void try_subjects(const fixture *f, int first, int count) {
  enum { IN_A_ROW = 8 };
  if (f->on_gpu && !DS_HAVE_NVRTC) {
    if (f->rank == 0) puts("skipped: generic operators, for want of NVRTC");
    return;
  }
  for (int draw = 0; draw < f->draws; draw++) {
    scenario c = {.f = f, .s = draw_subject(first + draw / IN_A_ROW % count)};
    draw_scenario(&c, draw);
    now_testing("draw %d: %s of type %d, %" PRIu64 " x %" PRIu64 " x %" PRIu64
                ", division %d, form %d, reverse %d",
                draw, c.s.name, c.d->dtype, c.outer, c.rows, c.inner, c.by, c.d->form,
                c.d->reverse);
    scan_serially(&c);
    run_scenario(&c);
    free(c.in), free(c.coeffs), free(c.initials), free(c.expected), free(c.finals), free(c.keys);
    free(c.noise);
  }
}

void test_generic(const fixture *f) { try_subjects(f, 0, SUBJECT_COUNT); }
void test_operands(const fixture *f) { try_subjects(f, SUBJECT_COUNT, SUBJECTS_WITH_OPERANDS); }
