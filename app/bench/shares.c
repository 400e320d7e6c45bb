#include "app/bench/shares.h"

#include <inttypes.h>

#include "app/common/errors.h"
#include "app/common/threads.h"
#include "base/element.h"

enum { NEIGHBOUR_ROWS = 64 }; // of the two ranks beside a middle one

static uint64_t inner_of(const bench_case *c) { return c->inner ? c->inner : 1; }
static uint64_t lines_of(const bench_case *c) { return inner_of(c) * (c->outer ? c->outer : 1); }

// The rows of the ranks before this one.
static uint64_t rows_before(const bench_case *c, uint64_t rank, uint64_t ranks, uint64_t block) {
  const uint64_t rows = c->count / lines_of(c), edge = ds_at_most(NEIGHBOUR_ROWS, rows / 3);
  if (block) {
    const uint64_t cycle = block * ranks;
    return rows / cycle * block * rank + ds_at_most(rows % cycle, block * rank);
  }
  if (!c->has_middle || rank == 0 || rank == ranks) return part_start(rows, ranks, rank);
  return rank == 1 ? edge : rows - edge;
}

share share_of(const bench_case *c, uint64_t seed, int rank, int ranks, uint64_t block) {
  const uint64_t first = rows_before(c, (uint64_t)rank, (uint64_t)ranks, block);
  const uint64_t rows = rows_before(c, (uint64_t)rank + 1, (uint64_t)ranks, block) - first;
  return (share){c, seed, rank, ranks, block, first, rows, rows * lines_of(c), first * lines_of(c)};
}

static bool is_head(const share *s, uint64_t place) {
  return s->c->side == SIDE_KEYS && random_at(~s->seed, place) % MEAN_SEGMENT == 0;
}

uint64_t total_of_share(const share *s) {
  if (s->rows == 0) return 0;
  return random_at(s->seed, s->first + s->rows - 1) -
         (s->first ? random_at(s->seed, s->first - 1) : 0);
}

// ---- Element by element, on several threads ----

typedef struct part {
  const share *s;
  uint64_t from, to;
  void *in, *keys;
  const void *out;
  uint64_t wrong; // the first place whose result is, plus 1
} part;

// In the whole array. So many elements from there on follow it.
static uint64_t place_of(const share *s, uint64_t i, uint64_t *following) {
  const uint64_t inner = inner_of(s->c), run = s->block ? s->block : s->rows * inner;
  *following = run - i % run;
  if (s->block) return (i / run * (uint64_t)s->ranks + (uint64_t)s->rank) * run + i % run;
  return i / run * (s->c->count / lines_of(s->c) * inner) + s->first * inner + i % run;
}

// A key is the place of its segment's head.
static void make_terms(const part *p, uint64_t i, uint64_t place, uint64_t count) {
  const share *s = p->s;
  const uint64_t inner = inner_of(s->c), plane = s->c->count / lines_of(s->c) * inner;
  const uint64_t second_row = place - place % plane + inner;
  uint64_t key = place;
  while (p->keys && key > 0 && !is_head(s, key)) key--;
  for (const uint64_t end = i + count; i < end; i++, place++) {
    const bool begins = place < second_row || is_head(s, place);
    ds_put_bits(ds_size_of(s->c->dtype), p->in, i,
                random_at(s->seed, place) - (begins ? 0 : random_at(s->seed, place - inner)));
    if (begins) key = place;
    if (p->keys) ((uint32_t *)p->keys)[i] = (uint32_t)key;
  }
}

static void check_results(part *p, uint64_t i, uint64_t place, uint64_t count) {
  const distscan_dtype dtype = p->s->c->dtype;
  const uint64_t mask = UINT64_MAX >> (64 - 8 * ds_size_of(dtype)) % 64;
  for (uint64_t k = 0; k < count && !p->wrong; k++)
    if ((ds_integer_at(dtype, p->out, i + k) ^ random_at(p->s->seed, place + k)) & mask)
      p->wrong = place + k + 1;
}

static void *do_part(void *argument) {
  part *p = argument;
  for (uint64_t i = p->from, some; i < p->to; i += some) {
    const uint64_t place = place_of(p->s, i, &some);
    some = ds_at_most(some, p->to - i);
    if (p->out)
      check_results(p, i, place, some);
    else
      make_terms(p, i, place, some);
  }
  return NULL;
}

// Gives the first that is wrong.
static uint64_t do_parts(part whole) {
  const uint64_t count = (uint64_t)count_cores();
  part parts[MAX_THREADS];
  for (uint64_t i = 0; i < count; i++) {
    parts[i] = whole;
    parts[i].from = part_start(whole.s->count, count, i);
    parts[i].to = part_start(whole.s->count, count, i + 1);
  }
  run_together(do_part, parts, sizeof *parts, (int)count);
  for (uint64_t i = 0; i < count && !whole.wrong; i++) whole.wrong = parts[i].wrong;
  return whole.wrong;
}

void make_share(const share *s, void *in, void *keys) {
  do_parts((part){.s = s, .in = in, .keys = s->c->side == SIDE_KEYS ? keys : NULL});
}

distscan_status check_share(const share *s, const void *out) {
  const uint64_t wrong = do_parts((part){.s = s, .out = out});
  return wrong ? RUN_FAILED("element %" PRIu64 " is wrong", wrong - 1) : DISTSCAN_SUCCESS;
}
