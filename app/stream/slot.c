#include "app/stream/slot.h"

#include <stdlib.h>

// A closed form has no input, except to be checked against.
static distscan_dtype type_read(const job *j) {
  return j->scan.affine_base && !j->o->verify ? DISTSCAN_DTYPE_DEFAULT : j->scan.dtype;
}

static bool scans_in_place(const job *j) {
  return !j->o->verify && ds_size_of(type_read(j)) == ds_size_of(j->scan.out_dtype);
}

uint64_t slot_bytes(const job *j) {
  return ds_size_of(j->scan.out_dtype) + (scans_in_place(j) ? 0 : ds_size_of(type_read(j))) +
         ds_size_of(j->beside.keys.dtype) + ds_size_of(j->beside.coeffs.dtype);
}

static distscan_status allocate(const job *j, const slot *s, distscan_dtype dtype, uint64_t rows,
                                void **values) {
  const uint64_t count = ds_at_least(rows * j->rounds.most_width, 1);
  if (!dtype) return DISTSCAN_SUCCESS;
  return s->pinned ? distscan_host_allocate(j->context, count * ds_size_of(dtype), values)
                   : allocate_elements(dtype, count, values);
}

distscan_status slot_allocate(const job *j, slot *s) {
  const uint64_t rows = j->rounds.most_rows;
  // Pinning takes longer than one copy gains by it.
  s->pinned = count_rounds(&j->rounds) > 1 && info_of(j->context).backend == DISTSCAN_BACKEND_CUDA;
  distscan_status status =
      allocate(j, s, j->scan.out_dtype, rows + (j->scan.form == DISTSCAN_OFFSETS), &s->out);
  if (scans_in_place(j)) s->in = s->out;
  if (!status && !s->in) status = allocate(j, s, type_read(j), rows, &s->in);
  if (!status) status = allocate(j, s, j->beside.coeffs.dtype, rows, &s->coeffs);
  if (!status) status = allocate(j, s, j->beside.keys.dtype, rows, &s->keys);
  if (!status && needs_carry(&j->rounds) && j->scan.form == DISTSCAN_EXCLUSIVE)
    status = allocate(j, s, j->beside.keys.dtype, 1, &s->next_keys);
  return status;
}

void slot_release(const job *j, slot *s) {
  void *const buffers[] = {s->in == s->out ? NULL : s->in, s->out, s->coeffs, s->keys,
                           s->next_keys};
  for (size_t i = 0; i < DS_LENGTH(buffers); i++)
    if (s->pinned)
      distscan_host_free(j->context, buffers[i]);
    else
      free(buffers[i]);
}

bool ranks_work_alone(const job *j) {
  return j->in->home != ON_RANK_0 && j->beside.keys.from.home != ON_RANK_0 &&
         j->beside.coeffs.from.home != ON_RANK_0 && !sink_takes_turns(&j->out);
}

static distscan_status read_all_keys(job *j, slot *s) {
  const uint64_t after = rows_after(&j->rounds, s->round);
  chunk next = s->part;
  next.first_row = j->rounds.reverse ? after - 1 : j->rounds.rows - after;
  next.rows = 1;
  s->has_next_keys = s->next_keys && after > 0;
  const distscan_status status = read_keys(&j->beside, &j->view, &s->part, s->keys);
  return status || !s->has_next_keys ? status
                                     : read_keys(&j->beside, &j->view, &next, s->next_keys);
}

distscan_status slot_read(job *j, slot *s, uint64_t round, distscan_status status) {
  s->round = round;
  s->part = chunk_in_round(&j->rounds, round);
  s->log = (round_log){.count = s->part.rows * s->part.width};
  if (!s->in) return status;
  ds_begin_span(&s->log.steps[PHASE_READ], "read");
  if (!status) status = source_read_chunk(j->in, &s->part, s->in);
  status = source_serve(j->in, status);
  if (!status && s->keys) status = read_all_keys(j, s);
  status = source_serve(&j->beside.keys.from, status);
  if (!status && s->coeffs) status = read_coeffs(&j->beside, &j->view, &s->part, s->coeffs);
  status = source_serve(&j->beside.coeffs.from, status);
  if (round + 1 < count_rounds(&j->rounds)) {
    const chunk next = chunk_in_round(&j->rounds, round + 1);
    source_expect(j->in, &next);
  }
  ds_end_span(&s->log.steps[PHASE_READ]);
  return status;
}

// Each scan along an empty axis is its start alone.
static distscan_status write_starts_alone(job *j, const axis_starts *starts) {
  enum { PIECE_ITEMS = 8192 };
  const distscan_dtype dtype = j->out.file.stored.dtype;
  uint64_t piece[PIECE_ITEMS];
  fill_with(dtype, piece, &starts->value, PIECE_ITEMS);
  distscan_status status = DISTSCAN_SUCCESS;
  const uint64_t end = shard_start(j->out.file.stored.count, 1);
  for (uint64_t at = shard_start(j->out.file.stored.count, 0); at < end && !status;
       at += PIECE_ITEMS)
    status =
        sink_write(&j->out, &(array_part){dtype, piece, at, ds_at_most(end - at, PIECE_ITEMS)});
  return status;
}

static distscan_status write_chunk(job *j, const slot *s, const axis_starts *starts) {
  chunk part = s->part;
  const void *values = s->out;
  if (inserts_starts(j) && j->rounds.rows == 0) return write_starts_alone(j, starts);
  if (inserts_starts(j)) {
    part = insert_starts(&j->view, j->rounds.reverse, starts, &s->part, s->out);
    values = starts->room;
  } else if (j->scan.form == DISTSCAN_OFFSETS) {
    // Each chunk holds one extra, but all except the last repeat the next chunk's first.
    part.rows += world_rank() == world_size() - 1 && part.first_row + part.rows == j->rounds.rows;
  }
  distscan_status status = DISTSCAN_SUCCESS;
  for (uint64_t i = 0; i < count_runs(&part) && !status; i++) {
    const array_part run = run_of(&part, i, j->scan.out_dtype, values);
    status = sink_write(&j->out, &run);
  }
  return status;
}

distscan_status slot_write(job *j, slot *s, const axis_starts *starts) {
  if (!j->out.file.kind) return DISTSCAN_SUCCESS;
  ds_begin_span(&s->log.steps[PHASE_WRITE], "write");
  const distscan_status status = sink_serve(&j->out, write_chunk(j, s, starts));
  ds_end_span(&s->log.steps[PHASE_WRITE]);
  return status;
}
