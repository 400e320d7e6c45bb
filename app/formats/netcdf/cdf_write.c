#include <math.h>
#include <stdlib.h>

#include "app/formats/netcdf/cdf_labels.h"

typedef struct cdf_output {
  const output_file *out;
  int file, group;
  bool is_new; // else it is a copy of the old one
  cdf_variable result;
  label_list labels;
} cdf_output;

static distscan_status check(const cdf_output *w, int error) {
  return error ? cdf_cannot_write(w->out->name, error) : DISTSCAN_SUCCESS;
}

// ---- The file ----

// Whether the old file holds nothing but an earlier result of this name, and its labels.
static bool holds_only(int file, const char *name, label_list *list) {
  int groups = 0, variables = 0;
  label *earlier = &list->all[THE_VARIABLE];
  snprintf(earlier->name, sizeof earlier->name, "%s", name);
  if (nc_inq_grps(file, &groups, NULL) || groups > 0 || nc_inq_nvars(file, &variables) ||
      cdf_find(file, name, &earlier->v))
    return false;
  cdf_list_labels(list);
  return variables == list->count - THE_VARIABLE;
}

// The old file's labels stay, so they must be the result's too.
static distscan_status match_labels(const cdf_output *w, int group, const char *name) {
  const label_list *list = &w->labels;
  cdf_enter_groups(&group, &name, false); // as far as they are there
  for (const label *l = list->all + FIRST_LABEL; l < list->all + list->count; l++) {
    cdf_variable old = {.name = w->out->name};
    if (l->is_left_out || cdf_find(group, l->name, &old)) continue;
    uint64_t hash = 0;
    const distscan_status status = cdf_hash_values(&old, &hash);
    if (status) return status;
    if (hash != l->hash || l->changes_units ||
        cdf_hash_attribute(&old, "units") != cdf_hash_attribute(&l->v, "units"))
      return BAD_INPUT(
          "%s: the file has other variables, and another %s than the input; name another file",
          w->out->name, l->name);
  }
  return DISTSCAN_SUCCESS;
}

static distscan_status look_at_old(cdf_output *w, const char *name) {
  const target *output = w->out->target;
  w->is_new = output->as_copied.st_size == 0;
  if (w->is_new) return DISTSCAN_SUCCESS;
  int old = NO_FILE;
  const int error = cdf_open_file(output->final, NC_NOWRITE, &old);
  if (error) return BAD_INPUT("cannot add a variable to %s: %s", output->name, nc_strerror(error));
  label_list *list = calloc(1, sizeof *list);
  distscan_status status = list ? DISTSCAN_SUCCESS : DS_OUT_OF_MEMORY();
  if (list) w->is_new = holds_only(old, name + strspn(name, "/"), list);
  if (!status && !w->is_new) status = cdf_check_length(output->name, output->final, old);
  if (!status && !w->is_new) status = match_labels(w, old, name);
  free(list);
  cdf_close(&old);
  return status;
}

// The input's own, if that can hold the result; else netCDF-4.
static int choose_mode(const cdf_output *w, const char *name) {
  const layout *stored = &w->out->stored;
  int flavor = NC_FORMAT_NETCDF4;
  if (w->labels.file != NO_FILE && !strchr(name + strspn(name, "/"), '/') && stored->count > 0)
    nc_inq_format(w->labels.file, &flavor);
  if (flavor == NC_FORMAT_CDF5) return NC_64BIT_DATA;
  if (w->result.type > NC_DOUBLE || stored->count * ds_size_of(stored->dtype) > INT32_MAX)
    return NC_NETCDF4;
  if (flavor == NC_FORMAT_64BIT_OFFSET) return NC_64BIT_OFFSET;
  return flavor == NC_FORMAT_CLASSIC ? NC_CLOBBER : NC_NETCDF4;
}

static distscan_status open_file(cdf_output *w, const char **name) {
  target *output = w->out->target;
  distscan_status status = target_hold_old(output);
  if (!status) status = look_at_old(w, *name);
  if (!status && !w->is_new) status = target_copy_old(output);
  if (status) return status;
  int error = w->is_new ? nc__create(output->temporary, choose_mode(w, *name), 0,
                                     &(size_t){CDF_BUFFER_BYTES}, &w->file)
                        : cdf_open_file(output->temporary, NC_WRITE, &w->file);
  if (error) w->file = NO_FILE;
  if (!error && !w->is_new) error = nc_redef(w->file);
  if (!error) error = nc_set_fill(w->file, NC_NOFILL, &(int){0});
  w->group = w->file;
  return check(w, error ? error : cdf_enter_groups(&w->group, name, true));
}

// ---- Dimensions ----

static bool is_unlimited(int group, int dimension) {
  int count = 0, ids[MAX_DIMENSIONS];
  do {
    if (nc_inq_unlimdims(group, &count, NULL) || count > MAX_DIMENSIONS ||
        nc_inq_unlimdims(group, &count, ids))
      return false;
    while (count > 0 && ids[count - 1] != dimension) count--;
  } while (count == 0 && !nc_inq_grp_parent(group, &group));
  return count > 0;
}

// One that has just been made unlimited has no length yet.
static distscan_status need_dimension(const cdf_output *w, const char *name, uint64_t length,
                                      bool unlimited, int *id) {
  size_t found = 0;
  if (nc_inq_dimid(w->group, name, id)) {
    const int error = nc_def_dim(w->group, name, unlimited ? NC_UNLIMITED : length, id);
    return check(w, error == NC_EUNLIMIT && length > 0 ? nc_def_dim(w->group, name, length, id)
                                                       : error);
  }
  const int error = nc_inq_dimlen(w->group, *id, &found);
  if (error || found == length || found == 0) return check(w, error);
  return BAD_INPUT("%s: the file's dimension %s has the length %zu, and the result's has %zu; name "
                   "another file",
                   w->out->name, name, found, (size_t)length);
}

static distscan_status keep_dimension(const cdf_output *w, const cdf_variable *v, int index,
                                      uint64_t length, int *id) {
  char name[NC_MAX_NAME + 1] = "";
  nc_inq_dimname(v->group, v->dimensions[index], name);
  return need_dimension(w, name, length, is_unlimited(v->group, v->dimensions[index]), id);
}

static distscan_status define_dimension(cdf_output *w, int index) {
  const cdf_variable *scanned = &w->labels.all[THE_VARIABLE].v;
  const uint64_t length = w->result.shape.extents[index];
  int *id = &w->result.dimensions[index];
  if (cdf_keeps_dimension(w->out, &w->labels, index))
    return keep_dimension(w, scanned, index, length, id);
  char old[NC_MAX_NAME + 1] = "", name[NC_MAX_NAME + 16];
  if (w->labels.file != NO_FILE && scanned->shape.dimensions == w->result.shape.dimensions &&
      !nc_inq_dimname(scanned->group, scanned->dimensions[index], old))
    snprintf(name, sizeof name, "%s_offsets", old);
  else
    snprintf(name, sizeof name, "dim_%d", index);
  return need_dimension(w, name, length, false, id);
}

// ---- Attributes ----

static bool is_in(const char *name, const char *const list[]) {
  while (*list && strcmp(*list, name) != 0) list++;
  return *list;
}

static bool holds_for_result(const char *name, distscan_op op) {
  static const char *const of_storage[] = {"_FillValue",
                                           "missing_value",
                                           "scale_factor",
                                           "add_offset",
                                           "_Unsigned",
                                           "valid_min",
                                           "valid_max",
                                           "valid_range",
                                           "actual_range",
                                           "least_significant_digit",
                                           "dtype",
                                           "cell_methods",
                                           "ancillary_variables",
                                           NULL};
  static const char *const of_quantity[] = {"standard_name", "flag_values", "flag_masks",
                                            "flag_meanings", NULL};
  return !is_in(name, of_storage) && !(ds_accumulates(op) && is_in(name, of_quantity)) &&
         (keeps_units(op) || strcmp(name, "units") != 0);
}

// The library's own start with an underscore, and say how the values were stored.
static bool still_holds(const cdf_output *w, const label *l, const char *name) {
  static const char *const of_type[] = {"_FillValue",  "missing_value", "valid_min", "valid_max",
                                        "valid_range", "actual_range",  NULL};
  if (strncmp(name, "_Quantize", 9) == 0) return false;
  if (l == &w->labels.all[THE_VARIABLE]) return holds_for_result(name, w->out->from.op);
  return !(l->as_doubles && is_in(name, of_type));
}

static int copy_attributes(const cdf_output *w, const label *l, int group, int id) {
  char name[NC_MAX_NAME + 1];
  nc_type type = NC_NAT;
  int error = NC_NOERR;
  for (int i = 0; !error && !nc_inq_attname(l->v.group, l->v.id, i, name); i++)
    if (!(i < MAX_COMPARED_ATTRIBUTES && l->varies[i]) && still_holds(w, l, name) &&
        !nc_inq_atttype(l->v.group, l->v.id, name, &type) && type <= NC_MAX_ATOMIC_TYPE)
      error = nc_copy_att(l->v.group, l->v.id, name, group, id);
  if (error || !l->changes_units) return error;
  const cdf_text units = cdf_text_of(&l->v, "units");
  char changed[sizeof units + 16];
  snprintf(changed, sizeof changed, "%s%s", name_of_step(&l->common), strchr(units.text, ' '));
  return nc_put_att_text(group, id, "units", strlen(changed), changed);
}

// ---- Variables ----

// Along an unlimited dimension netCDF-4 needs chunks. These hold the elements in order, so they
// need no cache.
static int define_variable(const cdf_output *w, const char *name, cdf_variable *v) {
  enum { CHUNK_ITEMS = 1 << 19 };
  v->name = w->out->name, v->group = w->group;
  int storage = NC_CONTIGUOUS;
  int error = nc_def_var(v->group, name, v->type, v->shape.dimensions, v->dimensions, &v->id);
  if (error || nc_inq_var_chunking(v->group, v->id, &storage, NULL) || storage != NC_CHUNKED)
    return error;
  size_t grain[MAX_DIMENSIONS], room = CHUNK_ITEMS;
  for (int i = v->shape.dimensions; i-- > 0; room /= ds_at_least(v->shape.extents[i], 1)) {
    const uint64_t length = ds_at_least(v->shape.extents[i], 1);
    grain[i] = count_parts(length, count_parts(length, ds_at_least(room, 1)));
  }
  error = nc_def_var_chunking(v->group, v->id, NC_CHUNKED, grain);
  return error || v->type == NC_STRING ? error : nc_set_var_chunk_cache(v->group, v->id, 1, 1, 0);
}

static distscan_status define_label(cdf_output *w, label *l) {
  cdf_variable copy = {.name = w->out->name};
  if (!cdf_find(w->group, l->name, &copy)) return DISTSCAN_SUCCESS; // the old file has it
  copy = (cdf_variable){.type = l->as_doubles ? NC_DOUBLE : l->v.type, .shape = l->v.shape};
  if (l->joined != NOT_JOINED) copy.shape.extents[l->joined] = *w->result.shape.extents;
  distscan_status status = DISTSCAN_SUCCESS;
  for (int i = 0; i < copy.shape.dimensions && !status; i++)
    status = keep_dimension(w, &l->v, i, copy.shape.extents[i], &copy.dimensions[i]);
  if (!status) status = check(w, define_variable(w, l->name, &copy));
  l->copy = copy;
  return status ? status : check(w, copy_attributes(w, l, copy.group, copy.id));
}

// netCDF cannot remove a variable, so an old one is written over if it is just as the result is.
static distscan_status take_over(cdf_output *w, int id) {
  cdf_variable *result = &w->result, old = {.name = w->out->name};
  int error = cdf_describe(w->group, id, &old);
  if (!error && (old.type != result->type || old.shape.dimensions != result->shape.dimensions ||
                 memcmp(old.dimensions, result->dimensions,
                        (size_t)old.shape.dimensions * sizeof *old.dimensions) != 0))
    return BAD_INPUT(
        "%s is there already, with another type or other dimensions, and netCDF cannot "
        "remove a variable; name another one, or another file",
        w->out->name);
  result->name = old.name, result->group = w->group, result->id = id;
  for (char name[NC_MAX_NAME + 1]; !error && !nc_inq_attname(w->group, id, 0, name);)
    error = nc_del_att(w->group, id, name);
  return check(w, error);
}

// As xarray writes a float's missing values, and a bool.
static distscan_status define_result(cdf_output *w, const char *name) {
  cdf_variable *result = &w->result;
  int id = 0, error = NC_NOERR;
  const bool is_there = !nc_inq_varid(w->group, name, &id);
  const distscan_status status =
      is_there ? take_over(w, id) : check(w, define_variable(w, name, result));
  if (status) return status;
  if (!is_there && ds_is_float(w->out->stored.dtype))
    error = nc_put_att_double(w->group, result->id, "_FillValue", result->type, 1, &(double){NAN});
  if (w->out->stored.dtype == DISTSCAN_BOOL)
    error = nc_put_att_text(w->group, result->id, "dtype", strlen("bool"), "bool");
  if (!error && w->labels.file != NO_FILE)
    error = copy_attributes(w, &w->labels.all[THE_VARIABLE], w->group, result->id);
  return check(w, error);
}

static distscan_status define_all(cdf_output *w, const char *name) {
  label_list *list = &w->labels;
  distscan_status status = DISTSCAN_SUCCESS;
  for (int i = 0; i < w->result.shape.dimensions && !status; i++) status = define_dimension(w, i);
  for (label *l = list->all + FIRST_LABEL; l < list->all + list->count && !status; l++) {
    if (l->is_left_out) continue;
    status = strcmp(l->name, name) == 0
                 ? BAD_INPUT("%s: that is the name of one of its coordinates; choose another",
                             w->out->name)
                 : define_label(w, l);
  }
  if (!status) status = define_result(w, name);
  if (!status && w->is_new && list->file != NO_FILE)
    status = check(w, copy_attributes(w, &list->all[THE_FILE], w->file, NC_GLOBAL));
  return status ? status : check(w, nc_enddef(w->file));
}

// ---- The format's functions ----

distscan_status cdf_start(output_file *out) {
  const layout *stored = &out->stored;
  if (!cdf_type_of(stored->dtype))
    return BAD_INPUT("%s: netCDF has no %s; %s", out->name, distscan_dtype_name(stored->dtype),
                     ds_is_complex(stored->dtype) ? "write .h5 or .npy"
                                                  : "pass --out-dtype float32");
  cdf_output *w = out->handle = calloc(1, sizeof *w);
  if (!w) return DS_OUT_OF_MEMORY();
  w->out = out, w->file = NO_FILE;
  w->result = (cdf_variable){.type = cdf_type_of(stored->dtype), .shape = stored->shape};
  const char *name = locate(out->name, &netcdf_format).dataset;
  distscan_status status = cdf_survey(out, &w->labels);
  if (!status) status = open_file(w, &name);
  if (!status) status = define_all(w, name);
  if (!status) status = cdf_copy_labels(out, &w->labels);
  cdf_close(&w->labels.file);
  return status;
}

distscan_status cdf_put(output_file *out, const array_part *part) {
  cdf_output *w = out->handle;
  return move_in_boxes(&out->stored.shape, part, cdf_put_box, &w->result);
}

distscan_status cdf_finish(output_file *out) {
  cdf_output *w = out->handle;
  const distscan_status status = check(w, w->file == NO_FILE ? NC_NOERR : nc_close(w->file));
  free(w);
  return status;
}
