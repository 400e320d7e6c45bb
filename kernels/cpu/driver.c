#include "kernels/cpu/driver.h"

#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>

#include "kernels/cpu/simd/isa.h"

// So many independent pieces keep a node's threads busy with no chain.
enum { ENOUGH_PIECES = 32 };
// About as long as a thread that has its core takes to total a chunk.
enum { SPINS_BEFORE_YIELDING = 1000 };

typedef struct cut {
  uint64_t outers, width, rows; // of a ticket; only whole scans go several outers at a time
  uint64_t phase;         // the rows that the first chunk lacks, so that others start at heads
  uint64_t strips, depth; // chunks across the columns, and along the rows
  uint64_t skipped;       // of the latter, by a reduce
  ds_band band;
  bool is_chained;
} cut;

typedef struct job { // NOLINT(clang-analyzer-optin.performance.Padding): a line for each counter
  const ds_cpu_kernel *kernel;
  ds_chunk common;
  cut cut;
  uint64_t tickets;
  void *prefixes; // of the chunk whose turn it is
  alignas(DS_CACHE_LINE) _Atomic uint64_t next_ticket;
  alignas(DS_CACHE_LINE) _Atomic uint64_t turn;
} job;

// ---- Cutting ----

static uint64_t pieces_of(uint64_t count, uint64_t each) {
  return count <= each ? 1 : (count - 1) / ds_at_least(each, 1) + 1;
}

static void cut_columns(cut *c, uint64_t inner, uint64_t strips, const ds_cpu_kernel *kernel) {
  const uint64_t units = pieces_of(pieces_of(inner, strips), kernel->min_width);
  c->width = ds_at_most(inner, units * kernel->min_width);
  c->strips = pieces_of(inner, c->width);
}

// Whole periods; and where they are short, enough that every chunk is aligned as the first is.
static uint64_t rows_between_heads(uint64_t rows, uint64_t period) {
  const uint64_t unit = period <= rows / DS_LINE_STEP ? period * DS_LINE_STEP : period;
  return ds_at_least(rows / unit, 1) * unit;
}

static cut cut_for(const ds_params *params, const ds_cpu_kernel *kernel, uint64_t threads) {
  const ds_band band = ds_band_of(&params->batch);
  const uint64_t outer = band.outers, count = params->count, inner = band.columns;
  const uint64_t period = params->keys.values || params->groups ? 0 : params->batch.period;
  cut c = {.outers = 1, .band = band};
  cut_columns(&c, inner, pieces_of(inner, kernel->max_width), kernel);
  c.rows = ds_at_least(kernel->items / ds_at_least(c.width, 1), kernel->min_rows);
  if (count > c.rows && !params->groups && (threads > 1 || kernel->regroups)) {
    const uint64_t pieces =
        outer * pieces_of(inner, kernel->min_width) * (period ? ds_at_least(count / period, 1) : 1);
    c.is_chained = pieces < ENOUGH_PIECES && (!period || period > c.rows);
  }
  if (!c.is_chained) {
    c.rows = period && count > c.rows ? rows_between_heads(c.rows, period) : ds_at_least(count, 1);
    c.phase = c.rows < count ? params->batch.phase : 0;
  }
  c.depth = pieces_of(count + c.phase, c.rows);
  c.skipped = (params->batch.first_needed + c.phase) / c.rows;
  if (c.is_chained) return c;

  // Columns are independent, so these cuts change no result. Every thread should get as many.
  if (threads > 1 && outer * c.depth * c.strips < 4 * threads) {
    const uint64_t each = pieces_of(threads, outer * c.depth);
    cut_columns(&c, inner, pieces_of(c.strips, each) * each, kernel);
  }
  if (outer > 1 && c.depth * c.strips == 1)
    c.outers = ds_at_least(kernel->items / ds_at_least(c.rows * inner, 1), 1);
  return c;
}

// The chunks of a strip have consecutive tickets.
static ds_chunk chunk_at(const job *j, uint64_t ticket) {
  const cut *c = &j->cut;
  const ds_params *params = j->common.params;
  const uint64_t levels = c->depth - c->skipped;
  const uint64_t level = c->skipped + ticket % levels, strip = ticket / levels;
  const uint64_t column = strip % c->strips * c->width;
  ds_chunk chunk = j->common;
  chunk.outer = c->band.outer + strip / c->strips * c->outers;
  chunk.column = c->band.column + column;
  chunk.width = ds_at_most(c->band.columns - column, c->width);
  chunk.first = level ? level * c->rows - c->phase : 0;
  chunk.rows = ds_at_most(params->count - chunk.first, c->rows - (level ? 0 : c->phase));
  return chunk;
}

static bool is_last(const ds_chunk *chunk) {
  return chunk->first + chunk->rows == chunk->params->count;
}

// ---- One ticket. Each function gives the thread's next. ----

static uint64_t take_ticket(job *j) {
  return atomic_fetch_add_explicit(&j->next_ticket, 1, memory_order_relaxed);
}

static void make_neutral(const ds_chunk *chunk) {
  const ds_carry_type *type = chunk->worker->carry;
  for (size_t i = 0; i < chunk->width; i++)
    type->make_neutral(type, ds_carry_at(type, chunk->carries, (int64_t)i));
}

// For a chunk that is the first, or has a head.
static void open_chunk(const job *j, const ds_chunk *chunk) {
  (chunk->first == 0 ? j->kernel->open : make_neutral)(chunk);
}

static uint64_t run_alone(job *j, ds_chunk chunk) {
  const ds_band band = j->cut.band;
  const uint64_t end = ds_at_most(chunk.outer + j->cut.outers, band.outer + band.outers);
  for (; chunk.outer < end; chunk.outer++) {
    open_chunk(j, &chunk);
    j->kernel->run(&chunk);
    if (is_last(&chunk)) j->kernel->close(&chunk);
  }
  return take_ticket(j);
}

// Every earlier ticket is with a thread that is running, so the turn comes.
static void wait_for_turn(job *j, uint64_t ticket) {
  for (int spins = 0; atomic_load_explicit(&j->turn, memory_order_acquire) != ticket;) {
    if (spins == SPINS_BEFORE_YIELDING)
      sched_yield();
    else
      spins++, ds_pause();
  }
}

static int64_t lowest_of(const ds_chunk *chunk) {
  const uint64_t row = chunk->first + (chunk->params->reverse ? chunk->rows - 1 : 0);
  return (int64_t)ds_index_of(chunk, row, chunk->params->count);
}

static uint64_t run_in_chain(job *j, uint64_t ticket, ds_chunk chunk) {
  const ds_carry_type *type = chunk.worker->carry;
  const size_t bytes = chunk.width * type->bytes;
  ds_chunk totalled = chunk;
  totalled.carries = (char *)chunk.carries + DS_CHUNK_CARRY_BYTES, totalled.has_results = false;
  chunk.is_totalled = !is_last(&chunk);
  if (chunk.is_totalled) make_neutral(&totalled), j->kernel->run(&totalled);
  const bool opens = chunk.first == j->cut.skipped * j->cut.rows;
  if (opens) open_chunk(j, &chunk);

  wait_for_turn(j, ticket);
  if (opens)
    memcpy(j->prefixes, chunk.carries, bytes);
  else
    memcpy(chunk.carries, j->prefixes, bytes);
  for (int64_t i = 0; chunk.is_totalled && i < (int64_t)chunk.width; i++)
    type->append(type, ds_carry_at(type, j->prefixes, i), ds_carry_at(type, totalled.carries, i));
  atomic_store_explicit(&j->turn, ticket + 1, memory_order_release);

  const uint64_t next = take_ticket(j);
  if (next < j->tickets) {
    const ds_chunk following = chunk_at(j, next);
    chunk.to_next = lowest_of(&following) - lowest_of(&chunk);
  }
  if (chunk.has_results || !chunk.is_totalled) j->kernel->run(&chunk);
  if (is_last(&chunk)) j->kernel->close(&chunk);
  return next;
}

// ---- The whole shard ----

static void take_chunks(void *shared, void *room) {
  job *j = shared;
  for (uint64_t ticket = take_ticket(j); ticket < j->tickets;) {
    ds_chunk chunk = chunk_at(j, ticket);
    chunk.carries = (char *)room + DS_CHUNK_CARRY_BYTES;
    chunk.room = (char *)room + DS_TEAM_ROOM_BYTES - DS_KERNEL_ROOM_BYTES;
    ticket = chunk.is_chained ? run_in_chain(j, ticket, chunk) : run_alone(j, chunk);
  }
  ds_fence_streams();
}

void ds_drive(const ds_worker *worker, const ds_params *params, const ds_cpu_kernel *kernel,
              bool has_results) {
  ds_team *team = worker->device->team;
  const uint64_t items =
      ds_lines_in(ds_band_of(&params->batch)) * (params->count - params->batch.first_needed);
  const uint64_t threads = (uint64_t)ds_threads_for(team, items / kernel->items_per_thread);
  job j = {.kernel = kernel,
           .common = {.worker = worker, .params = params, .has_results = has_results},
           .cut = cut_for(params, kernel, threads),
           .prefixes = ds_room_of_caller(team)};
  j.common.is_chained = j.cut.is_chained;
  j.tickets =
      pieces_of(j.cut.band.outers, j.cut.outers) * j.cut.strips * (j.cut.depth - j.cut.skipped);
  ds_run_team(team, (int)ds_at_most(threads, j.tickets), take_chunks, &j);
}
