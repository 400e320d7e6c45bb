#include <netcdf.h>
#include <netcdf_filter.h>
#include <stdlib.h>

#include "app/formats/chunks.h"
#include "app/formats/netcdf/cdf_library.h"
#include "base/hash.h"

typedef struct cdf_input {
  int file;
  cdf_variable variable;
  uint64_t chunk[MAX_DIMENSIONS]; // the whole shape, if it has none
} cdf_input;

static distscan_status find_type(const cdf_variable *v, layout *stored) {
  *stored = (layout){.dtype = cdf_dtype_of(v->type), .count = v->count, .shape = v->shape};
  if (stored->dtype) return DISTSCAN_SUCCESS;
  return BAD_INPUT("%s: cannot scan its %s", v->name,
                   v->type > NC_MAX_ATOMIC_TYPE ? "user-defined type; save it as plain numbers"
                                                : "text");
}

static distscan_status fit_to_storage(cdf_input *in, uint64_t memory, array_file *array) {
  const cdf_variable *v = &in->variable;
  int storage = NC_CONTIGUOUS;
  size_t filters = 0;
  const bool chunked =
      !nc_inq_var_chunking(v->group, v->id, &storage, in->chunk) && storage == NC_CHUNKED;
  for (int i = 0; i < v->shape.dimensions; i++)
    in->chunk[i] = ds_at_least(chunked ? in->chunk[i] : v->shape.extents[i], 1);
  if (!chunked) return DISTSCAN_SUCCESS;
  int shuffles = 0, has_checksums = 0;
  nc_inq_var_deflate(v->group, v->id, &shuffles, NULL, NULL);
  nc_inq_var_fletcher32(v->group, v->id, &has_checksums);
  nc_inq_var_filter_ids(v->group, v->id, &filters, NULL);
  const chunk_cache cache =
      fit_to_chunks(in->chunk, filters || shuffles || has_checksums, memory, array);
  const int error = nc_set_var_chunk_cache(v->group, v->id, cache.is_wanted ? cache.bytes : 0,
                                           ds_at_least(cache.slots, 1), 0);
  return error ? cdf_cannot_read(v->name, error) : DISTSCAN_SUCCESS;
}

// The frame has the units, the names of all the dimensions, and the coordinates of the later ones.
static distscan_status find_labels(const cdf_variable *v, bool is_part, array_file *array) {
  distscan_status status = DISTSCAN_SUCCESS;
  array->frame = cdf_hash_attribute(v, "units");
  for (int i = 0; i < v->shape.dimensions && !status; i++) {
    char name[NC_MAX_NAME + 1] = "";
    cdf_variable coordinate = {.name = v->name};
    nc_inq_dimname(v->group, v->dimensions[i], name);
    const size_t used = strlen(array->dimension_names);
    snprintf(array->dimension_names + used, sizeof array->dimension_names - used, "%s/", name);
    array->frame = ds_hash_word(array->frame, ds_hash_bytes(name, strlen(name)));
    if (!is_part || i == 0 || cdf_find(v->group, name, &coordinate)) continue;
    array->frame = ds_hash_word(array->frame, cdf_hash_attribute(&coordinate, "units"));
    status = cdf_hash_values(&coordinate, &array->frame);
  }
  return status;
}

static distscan_status open_variable(const read_request *request, array_file *array) {
  cdf_input *in = array->handle = calloc(1, sizeof *in);
  if (!in) return DS_OUT_OF_MEMORY();
  distscan_status status = cdf_open(request->path, &in->file, &in->variable);
  if (!status) status = cdf_check_length(array->name, array->where.file, in->file);
  if (!status) status = find_type(&in->variable, &array->stored);
  if (!status) status = fit_to_storage(in, request->memory, array);
  *array->dimension_names = '\0';
  return status ? status : find_labels(&in->variable, request->is_part, array);
}

static distscan_status read_attribute(void *handle, const char *name, attribute *found) {
  const cdf_variable *v = &((cdf_input *)handle)->variable;
  nc_type type = NC_NAT;
  size_t count = 0;
  if (nc_inq_att(v->group, v->id, name, &type, &count)) return DISTSCAN_SUCCESS;
  *found = (attribute){.present = true, .dtype = cdf_dtype_of(type), .count = count};
  snprintf(found->text, sizeof found->text, "%.7s", cdf_text_of(v, name).text);
  if (!found->dtype || count > MAX_ATTRIBUTE_VALUES) return DISTSCAN_SUCCESS;
  distscan_value values[MAX_ATTRIBUTE_VALUES];
  const int error = nc_get_att(v->group, v->id, name, values);
  for (size_t i = 0; i < count && !error; i++)
    found->values[i] = exact_number_at(found->dtype, values, i);
  return error ? cdf_cannot_read(v->name, error) : DISTSCAN_SUCCESS;
}

// HDF5 takes about 6.5 KB for each chunk that a call touches, so a box of many is read in halves.
// NOLINTNEXTLINE(misc-no-recursion): each level halves the box
static distscan_status read_box(void *handle, const box *wanted, void *values) {
  enum { MAX_CHUNKS_IN_A_READ = 512 };
  cdf_input *in = handle;
  uint64_t chunks = 1, items = 1, in_slice = 1;
  int cut = 0;
  for (int i = in->variable.shape.dimensions; i-- > 0;) {
    chunks *= count_parts(wanted->start[i] % in->chunk[i] + wanted->size[i], in->chunk[i]);
    if (wanted->size[i] > 1) cut = i, in_slice = items;
    items *= wanted->size[i];
  }
  if (chunks <= MAX_CHUNKS_IN_A_READ) return cdf_get_box(&in->variable, wanted, values);
  box half = *wanted;
  half.size[cut] /= 2;
  const distscan_status status = read_box(in, &half, values);
  const uint64_t done = in_slice * half.size[cut];
  half.start[cut] += half.size[cut], half.size[cut] = wanted->size[cut] - half.size[cut];
  return status ? status
                : read_box(in, &half,
                           (char *)values + done * ds_size_of(cdf_dtype_of(in->variable.type)));
}

static distscan_status read_part(const array_file *array, const array_part *part) {
  return move_in_boxes(&array->stored.shape, part, read_box, array->handle);
}

// Unpacks each chunk once.
static distscan_status reorder(array_file *array, spool *ordered) {
  cdf_input *in = array->handle;
  return spool_blocks(&array->stored, in->chunk, read_box, in, ordered);
}

static void close_variable(void *handle) {
  cdf_close(&((cdf_input *)handle)->file);
  free(handle);
}

const format netcdf_format = {
    NETCDF_TRAITS,           .open = open_variable, .open_again = open_variable,
    .read = read_part,       .reorder = reorder,    .read_attribute = read_attribute,
    .close = close_variable, .start = cdf_start,    .put = cdf_put,
    .finish = cdf_finish};
