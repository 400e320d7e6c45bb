#include "app/stream/targets.h"

#include <stdlib.h>
#include <unistd.h>

#include "app/files/cleanup.h"
#include "app/formats/formats.h"

// The targets come first.
enum { INPUT_ROLE = TARGET_COUNT, KEYS_ROLE, FLAGS_ROLE, GROUPS_ROLE, COEFFS_ROLE, ROLE_COUNT };
static const char *const roles[ROLE_COUNT] = {"output", "log",   "trace",  "input",
                                              "keys",   "flags", "groups", "coefficients"};

// ---- Names that lead to one file ----

typedef struct use {
  char *file; // with its links followed; the name and the dataset lie after it
  const char *name, *dataset;
  int role;
} use;

typedef struct uses {
  use *all;
  size_t count;
} uses;

static distscan_status add_use(uses *list, const char *name, const format *kind, int role) {
  if (!name || (is_standard_stream(name) && role >= TARGET_COUNT)) return DISTSCAN_SUCCESS;
  const location where = locate(name, kind);
  char resolved[PATH_MAX];
  if (!resolve(where.file, resolved)) return DISTSCAN_SUCCESS; // opening it will say why
  use *added = &list->all[list->count];
  if (!(added->file = malloc(strlen(resolved) + strlen(name) + 2))) return DS_OUT_OF_MEMORY();
  char *copy = stpcpy(added->file, resolved) + 1;
  stpcpy(copy, name);
  added->name = copy, added->role = role;
  added->dataset = copy + (where.dataset - name) + strspn(where.dataset, "/");
  list->count++;
  return DISTSCAN_SUCCESS;
}

static int by_file_and_role(const void *left, const void *right) {
  const use *one = left, *other = right;
  const int order = strcmp(one->file, other->file);
  return order ? order : one->role - other->role;
}

// The datasets of one file do not overwrite each other. The output may replace a lone input.
static distscan_status check_pair(const options *o, const use *written, const use *other) {
  if (other->role == OUTPUT_TARGET)
    return BAD_INPUT("%s: two inputs have one name, and would both be written there", other->name);
  if (other->role < TARGET_COUNT)
    return BAD_INPUT("%s: the %s would overwrite the %s", other->name, roles[other->role],
                     roles[written->role]);
  if ((*written->dataset && *other->dataset && strcmp(written->dataset, other->dataset) != 0) ||
      (written->role == OUTPUT_TARGET && other->role == INPUT_ROLE && o->written.input_count == 1))
    return DISTSCAN_SUCCESS;
  return BAD_INPUT("%s: the %s would overwrite the %s", written->name, roles[written->role],
                   roles[other->role]);
}

static distscan_status list_uses(const options *o, uses *list) {
  const char *const names[ROLE_COUNT] = {
      [LOG_TARGET] = o->log, o->trace, [KEYS_ROLE] = o->keys, o->flags, o->groups, o->coeff};
  distscan_status status = DISTSCAN_SUCCESS;
  for (int role = 0; role < ROLE_COUNT && !status; role++)
    status = add_use(list, names[role],
                     names[role] && role > INPUT_ROLE ? format_of_path(names[role]) : NULL, role);
  for (int i = 0; i < count_outputs(o) && !status; i++)
    status = add_use(list, name_output(o, i).text, o->out_format, OUTPUT_TARGET);
  for (int i = 0; i < o->written.input_count && !status; i++)
    status = add_use(list, o->written.inputs[i], o->in_format, INPUT_ROLE);
  return status;
}

static distscan_status check_names(const options *o) {
  uses list = {calloc(2 * (size_t)o->written.input_count + ROLE_COUNT, sizeof(use)), 0};
  if (!list.all) return DS_OUT_OF_MEMORY();
  distscan_status status = list_uses(o, &list);
  qsort(list.all, list.count, sizeof(use), by_file_and_role);
  for (const use *u = list.all, *end = u + list.count; u < end && !status; u++)
    for (const use *other = u + 1;
         u->role < TARGET_COUNT && other < end && strcmp(u->file, other->file) == 0 && !status;
         other++)
      status = check_pair(o, u, other);
  for (size_t i = 0; i < list.count; i++) free(list.all[i].file);
  free(list.all);
  return status;
}

// ---- Opening ----

void share_target(target *t) {
  share_from_rank_0(t->name, sizeof t->name);
  share_from_rank_0(t->temporary, sizeof t->temporary);
  share_from_rank_0(&t->is_kept, sizeof t->is_kept);
  if (world_rank() != 0 && *t->temporary && !t->is_kept) remove_on_signals(t->temporary);
}

static target_mode mode_for(const options *o) {
  return o->out_format->dataset ? EXTENDS : REPLACES;
}

distscan_status open_output(const options *o, const char *name, target *t) {
  return target_open(locate(name, o->out_format).file, mode_for(o), t);
}

// Whether it would be written beside its name, and not through.
static bool is_replaceable(const char *file) {
  struct stat about;
  return !is_standard_stream(file) && descriptor_named(file) == NO_DESCRIPTOR &&
         (stat(file, &about) != 0 || S_ISREG(about.st_mode));
}

// For a file that is opened only at the end, so that a bad path costs no waiting.
static distscan_status try_file(const char *file) {
  char resolved[PATH_MAX], folder[PATH_MAX];
  if (!is_replaceable(file) ||
      (resolve(file, resolved) && name_beside(resolved, ".", folder) && access(folder, W_OK) == 0 &&
       (access(resolved, W_OK) == 0 || errno == ENOENT)))
    return DISTSCAN_SUCCESS;
  return RUN_FAILED("cannot write %s: %s", file, strerror(errno));
}

static distscan_status try_outputs(job *j) {
  const options *o = j->o;
  distscan_status status = check_names(o);
  for (int i = 0; i < count_outputs(o) && !status; i++) {
    const output_name name = name_output(o, i);
    const location where = locate(name.text, o->out_format);
    if (o->output_for_each) status = try_file(where.file);
    if (i == 0 && is_replaceable(where.file)) memcpy(j->first_file, where.file, sizeof where.file);
  }
  if (!status && o->resume && !*j->first_file)
    return BAD_INPUT("--resume keeps its rounds beside the output, so that must be a regular file; "
                     "name one with -o");
  return status;
}

// A job that is to be resumed may well be killed outright, so it makes these only at the end.
static distscan_status open_or_try_reports(const options *o, bool waits,
                                           target targets[TARGET_COUNT]) {
  const char *const names[] = {[LOG_TARGET] = o->log, o->trace};
  distscan_status status = DISTSCAN_SUCCESS;
  for (int id = LOG_TARGET; id < TARGET_COUNT && !status; id++)
    if (names[id] && !targets[id].file)
      status = waits ? try_file(names[id]) : target_open(names[id], REPLACES, &targets[id]);
  return status;
}

distscan_status open_reports(const options *o, target targets[TARGET_COUNT]) {
  return open_or_try_reports(o, false, targets);
}

distscan_status open_targets(job *j, target targets[TARGET_COUNT]) {
  const options *o = j->o;
  const bool root = world_rank() == 0;
  j->output = &targets[OUTPUT_TARGET];
  distscan_status status = agree(root ? try_outputs(j) : DISTSCAN_SUCCESS);
  share_from_rank_0(j->first_file, sizeof j->first_file);
  if (!status && o->resume) status = resume_open(j->first_file, &j->kept);
  if (!status && root && count_outputs(o) == 1)
    status = o->resume ? target_open_kept(j->first_file, mode_for(o), path_of_output(&j->kept).text,
                                          j->output)
                       : open_output(o, name_output(o, 0).text, j->output);
  if (!status && root) status = open_or_try_reports(o, o->resume, targets);
  status = agree(status);
  for (int id = 0; id < TARGET_COUNT && !status; id++) share_target(&targets[id]);
  return status;
}

// ---- What only the open inputs can tell ----

// The output may replace the input, but not what else the input's file holds.
static distscan_status check_columns(const job *j) {
  if (j->table && j->table->has_other_columns && !j->o->table.appends &&
      is_watched(input_files(j), j->output->final))
    return BAD_INPUT("%s: the output has only the results, and would replace the input's other "
                     "columns; pass --append, or name another file with -o",
                     j->output->name);
  return DISTSCAN_SUCCESS;
}

// A dataset shares its file with others, and may have its elements in other files.
static distscan_status check_datasets(const job *j, int role, const char *name, const char *file) {
  const options *o = j->o;
  const array_file *const read[] = {&j->tracks->in.array, &j->beside.keys.from.array,
                                    &j->beside.coeffs.from.array};
  const bool reads_dataset = o->in_format && o->in_format->dataset;
  if (role == OUTPUT_TARGET && reads_dataset && o->out_format != o->in_format &&
      is_watched(input_files(j), file))
    return BAD_INPUT("%s: the output would replace the input's whole file; name a %s in it, or "
                     "another file",
                     name, noun_for_dataset(o->in_format));
  for (size_t i = role == OUTPUT_TARGET; i < DS_LENGTH(read); i++)
    if (is_watched(read[i]->files, file) && !same_file(file, read[i]->where.file))
      return BAD_INPUT("%s: the %s would overwrite a file that holds elements of %s", name,
                       roles[role], read[i]->name);
  return DISTSCAN_SUCCESS;
}

distscan_status check_replacements(const job *j, const target targets[TARGET_COUNT]) {
  const options *o = j->o;
  distscan_status status = check_columns(j);
  for (int id = 0; id < TARGET_COUNT && !status; id++)
    status = check_datasets(j, id, targets[id].name, targets[id].final);
  for (int i = 0; o->output_for_each && world_rank() == 0 && i < count_outputs(o) && !status; i++) {
    const output_name name = name_output(o, i);
    status = check_datasets(j, OUTPUT_TARGET, name.text, locate(name.text, o->out_format).file);
  }
  return agree(status);
}
