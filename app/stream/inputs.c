#include "app/stream/inputs.h"

#include <inttypes.h>
#include <stdlib.h>

static distscan_status allocate_tracks(job *j, int count) {
  j->tracks = calloc((size_t)count, sizeof *j->tracks);
  if (j->tracks) j->track_count = count;
  return agree(j->tracks ? DISTSCAN_SUCCESS : DS_OUT_OF_MEMORY());
}

// ---- A table ----

static distscan_status read_on_rank_0(job *j, distscan_dtype dtype) {
  table_contents *t = j->table;
  distscan_status status = DISTSCAN_SUCCESS;
  for (int i = 0; i < j->parts.count && !status; i++) {
    const array_file part = array_named(j->parts.paths[i], NULL);
    status = watch_input(&part, &j->table_files);
  }
  if (!status) status = read_table(&j->parts, &j->o->table, dtype, t);
  if (!status && j->o->table.unsorted)
    status = grouping_open(&t->key_numbers, t->keys.sizes, t->keys.count, &j->groups, &t->heads);
  dictionary_close(&t->keys);
  return status;
}

// Gives the number of tracks that they need.
static int share_columns(job *j) {
  table_contents *t = j->table;
  share_from_rank_0(&t->rows, sizeof t->rows);
  int tracks = t->column_count = count_columns(&j->o->table);
  for (table_column *column = t->columns; column < t->columns + t->column_count; column++) {
    column->has_gaps &= !j->o->skip_nan; // a missing decimal is 0 already
    column->holds_integers &= !j->o->dtype;
    table_column described = *column;
    described.numbers = described.gaps = (spool){0};
    share_from_rank_0(&described, sizeof described);
    if (world_rank() != 0) *column = described;
    tracks += column->has_gaps;
  }
  return tracks;
}

static distscan_status open_track(job *j, table_column *column, bool is_gaps, track *t) {
  const layout stored = flat_layout(is_gaps ? DISTSCAN_BOOL : column->dtype, j->table->rows);
  t->column = column, t->is_gaps = is_gaps;
  const distscan_status status =
      source_of_spool(array_named(j->o->input, NULL).name, &stored,
                      is_gaps ? &column->gaps : &column->numbers, &t->in);
  t->in.array.holds_integers = column->holds_integers;
  return status;
}

// A column's gaps come before it, so that the last pass is one of values.
static distscan_status open_tracks(job *j) {
  table_contents *t = j->table;
  distscan_status status = allocate_tracks(j, share_columns(j));
  for (int i = 0, used = 0; i < t->column_count && !status; i++) {
    if (t->columns[i].has_gaps) status = open_track(j, &t->columns[i], true, &j->tracks[used++]);
    if (!status) status = open_track(j, &t->columns[i], false, &j->tracks[used++]);
  }
  const layout heads = flat_layout(DISTSCAN_UINT8, t->rows);
  return status || j->o->table.keys.count == 0
             ? status
             : source_of_spool("the keys", &heads, &t->heads, &j->beside.keys.from);
}

static distscan_status open_table(job *j, distscan_dtype dtype) {
  j->table = calloc(1, sizeof *j->table);
  distscan_status status = j->table ? DISTSCAN_SUCCESS : DS_OUT_OF_MEMORY();
  status = agree(!status && world_rank() == 0 ? read_on_rank_0(j, dtype) : status);
  if (!status) status = open_tracks(j);
  return status;
}

// ---- Any input ----

static distscan_status open_input(job *j) {
  const options *o = j->o;
  // A column of whole numbers is as good an input to a float operator as any.
  const bool real =
      ds_needs_floats(o->op) || has_real_coeffs(o, &j->beside) || (o->coeff && !o->input);
  distscan_dtype likely = o->out_dtype || !real ? o->out_dtype : DISTSCAN_FLOAT64;
  if (o->dtype) likely = o->dtype;
  if (o->input && o->in_format->is_table) return open_table(j, likely);
  const distscan_status status = allocate_tracks(j, 1);
  if (status) return status;
  const read_request request = {o->input, o->in_format, o->dtype, j->memory,
                                .as_stored = o->no_decode};
  if (o->input) return source_open(&request, &j->parts, &j->tracks->in);
  if (!likely) likely = DISTSCAN_INT64;
  j->tracks->in = generated_source(o->pattern, o->seed, likely, o->count);
  return agree(check_pattern(o->pattern, likely, o->count));
}

// What cannot be read again cannot be known again either.
static distscan_status check_resumable(const options *o) {
  for (int i = 0; o->resume && world_rank() == 0 && i < o->written.input_count; i++) {
    const array_file part = array_named(o->written.inputs[i], o->in_format);
    struct stat about;
    if (descriptor_named(part.where.file) != NO_DESCRIPTOR ||
        (stat(part.where.file, &about) == 0 && !S_ISREG(about.st_mode)))
      return BAD_INPUT("%s: --resume needs inputs that are regular files", part.name);
  }
  return DISTSCAN_SUCCESS;
}

distscan_status open_inputs(job *j) {
  const options *o = j->o;
  j->parts = (part_list){o->written.inputs, o->written.input_count,
                         calloc((size_t)o->written.input_count + 1, sizeof(uint64_t))};
  distscan_status status = agree(j->parts.starts ? check_resumable(o) : DS_OUT_OF_MEMORY());
  if (!status) status = open_coeffs(o, &j->beside);
  if (status) return status;
  if (!o->input) return open_input(j); // generated, so there is no reading to time
  ds_span opening;
  ds_begin_span(&opening, "open");
  status = open_input(j);
  ds_end_span(&opening);
  if (!status && j->tracks->in.home == ON_RANK_0) j->times.spool = opening;
  j->log.seconds[PHASE_READ] = j->times.spool.seconds;
  return status;
}

distscan_status sort_inputs(job *j) {
  distscan_status status = DISTSCAN_SUCCESS;
  for (track *t = j->tracks; t < j->tracks + j->track_count && !status; t++)
    status = source_rearrange(&t->in, sort_by_group, &j->groups);
  source *coeffs = &j->beside.coeffs.from;
  return status || !coeffs->home ? status : source_rearrange(coeffs, sort_by_group, &j->groups);
}

void close_inputs(job *j) {
  for (track *t = j->tracks; t < j->tracks + j->track_count; t++) {
    source_close(&t->in);
    for (stage *s = t->stages; s < t->stages + DS_LENGTH(t->stages); s++) close_stage(s);
  }
  source_close(&j->beside.keys.from);
  source_close(&j->beside.coeffs.from);
  grouping_close(&j->groups);
  if (j->table) close_table(j->table);
  free_watch_list(j->table_files);
  free(j->table);
  free(j->tracks);
  free(j->parts.starts);
}

enum { LIST_COUNT = 3 };

static const watch_list *files_at(const job *j, int index) {
  const watch_list *const lists[LIST_COUNT] = {input_files(j), j->beside.keys.from.array.files,
                                               j->beside.coeffs.from.array.files};
  return lists[index];
}

distscan_status check_inputs(const job *j, distscan_status status) {
  const char *path = NULL;
  for (int i = 0; i < LIST_COUNT && !path; i++) path = find_changed(files_at(j, i));
  const distscan_status changed =
      agree(!path ? DISTSCAN_SUCCESS
                  : RUN_FAILED("%s was changed or replaced during the run; run again once nothing "
                               "is writing to it",
                               path));
  return changed ? changed : status;
}

// A device's number differs from one node to the next, so a stamp here has none.
distscan_status identify_job(job *j) {
  if (world_rank() != 0) return agree(DISTSCAN_SUCCESS);
  size_t bytes = 0;
  FILE *text = open_memstream(&j->kept.job, &bytes);
  if (!text) return agree(DS_OUT_OF_MEMORY());
  print_meaning(text, &j->o->written);
  for (int i = 0; i < LIST_COUNT; i++)
    for (const watch_list *file = files_at(j, i); file; file = file->next)
      fprintf(text, "%ju,%jd,%jd.%09ld,%jd.%09ld %s\n", (uintmax_t)file->then.st_ino,
              (intmax_t)file->then.st_size, (intmax_t)file->then.st_mtim.tv_sec,
              file->then.st_mtim.tv_nsec, (intmax_t)file->then.st_ctim.tv_sec,
              file->then.st_ctim.tv_nsec, file->path);
  return agree(fclose(text) == 0 ? DISTSCAN_SUCCESS : DS_OUT_OF_MEMORY());
}
