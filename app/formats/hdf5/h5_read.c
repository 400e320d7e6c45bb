#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/formats/boxes.h"
#include "app/formats/chunks.h"
#include "app/formats/hdf5/h5_library.h"

typedef struct h5_dataset {
  const char *name;
  hid_t file, id, space, type; // the type is the one in memory
  layout stored;
  uint64_t chunk[MAX_DIMENSIONS];
  uint64_t tile[MAX_DIMENSIONS]; // the most to read in one call
  bool is_virtual;
} h5_dataset;

// The library takes about 6.5 KB for each chunk that a call touches.
enum { MAX_CHUNKS_IN_A_READ = 128 };

static distscan_status cannot_read(const h5_dataset *d) {
  return BAD_INPUT("cannot read %s: %s", d->name, h5_reason().text);
}

enum { LIST_BYTES = 400 };

static herr_t list_if_dataset(hid_t file, const char *path, const H5L_info_t *link, void *list) {
  const hid_t object = link->type == H5L_TYPE_HARD ? H5Dopen2(file, path, H5P_DEFAULT) : -1;
  const size_t used = strlen(list);
  if (object >= 0)
    snprintf((char *)list + used, LIST_BYTES - used, "%s/%s", used ? ", " : "", path);
  h5_release(object);
  return strlen(list) == LIST_BYTES - 1; // stops the visit
}

static distscan_status no_such_dataset(const h5_dataset *d, const location *where) {
  char list[LIST_BYTES] = "";
  const bool cut = H5Lvisit(d->file, H5_INDEX_NAME, H5_ITER_INC, list_if_dataset, list) > 0;
  return BAD_INPUT("%s: %s; the file has %s%s", d->name,
                   *where->dataset ? "there is no such dataset" : "name a dataset after a colon",
                   *list ? list : "none", cut ? "..." : "");
}

static bool is_bool(hid_t type) {
  const hid_t expected = h5_type_of(DISTSCAN_BOOL);
  const bool same = H5Tequal(type, expected) > 0;
  h5_release(expected);
  return same;
}

// HDF5 converts members by their names, whatever their order and byte order.
static bool is_complex(hid_t type) {
  bool fits = H5Tget_class(type) == H5T_COMPOUND && H5Tget_nmembers(type) == 2;
  for (const char *const *name = (const char *const[]){"r", "i", NULL}; fits && *name; name++) {
    const int member = H5Tget_member_index(type, *name);
    const hid_t part = member < 0 ? H5I_INVALID_HID : H5Tget_member_type(type, (unsigned)member);
    fits =
        part > 0 && H5Tget_class(part) == H5T_FLOAT && 2 * H5Tget_size(part) == H5Tget_size(type);
    h5_release(part);
  }
  return fits;
}

static bool holds(hid_t type, distscan_dtype dtype) {
  if (H5Tget_size(type) != ds_size_of(dtype)) return false;
  if (dtype == DISTSCAN_BOOL) return is_bool(type);
  if (ds_is_complex(dtype)) return is_complex(type);
  if (!ds_is_float(dtype))
    return H5Tget_class(type) == H5T_INTEGER &&
           (H5Tget_sign(type) == H5T_SGN_2) == ds_is_signed_integer(dtype);
  size_t fraction_bits = 0;
  return H5Tget_class(type) == H5T_FLOAT &&
         H5Tget_fields(type, NULL, NULL, NULL, NULL, &fraction_bits) >= 0 &&
         (int)fraction_bits + 1 == ds_significand_bits(dtype);
}

static const char *describe(H5T_class_t kind) {
  switch (kind) {
  case H5T_COMPOUND:
    return "compound elements; save one field by itself, or complex numbers as the floats r and i";
  case H5T_STRING: return "strings";
  case H5T_ENUM: return "enumeration; save it as integers";
  default: return "type; convert it to a bool, an integer or a float of up to 64 bits";
  }
}

// 0 if it is none of ours.
static distscan_dtype dtype_of(hid_t type) {
  for (distscan_dtype dtype = DISTSCAN_INT32; distscan_dtype_name(dtype); dtype++)
    if (holds(type, dtype)) return dtype;
  return DISTSCAN_DTYPE_DEFAULT;
}

static distscan_status find_type(h5_dataset *d) {
  const hid_t type = H5Dget_type(d->id);
  if (type < 0) return cannot_read(d);
  d->stored.dtype = dtype_of(type);
  const H5T_class_t kind = H5Tget_class(type);
  h5_release(type);
  if (!d->stored.dtype) return BAD_INPUT("%s: cannot scan its %s", d->name, describe(kind));
  d->type = h5_type_of(d->stored.dtype);
  return DISTSCAN_SUCCESS;
}

static distscan_status find_shape(h5_dataset *d) {
  hsize_t extents[H5S_MAX_RANK];
  layout *stored = &d->stored;
  d->space = H5Dget_space(d->id);
  stored->shape.dimensions = H5Sget_simple_extent_dims(d->space, extents, NULL);
  if (stored->shape.dimensions < 0) return cannot_read(d);
  stored->count = H5Sget_simple_extent_type(d->space) != H5S_NULL;
  for (int i = 0; i < stored->shape.dimensions; i++) {
    stored->shape.extents[i] = extents[i];
    if (__builtin_mul_overflow(stored->count, extents[i], &stored->count))
      stored->count = UINT64_MAX;
  }
  return DISTSCAN_SUCCESS;
}

static distscan_status check_filters(const h5_dataset *d, hid_t creation) {
  for (int i = 0; i < H5Pget_nfilters(creation); i++) {
    char name[64] = "";
    size_t values = 0;
    const H5Z_filter_t filter =
        H5Pget_filter2(creation, (unsigned)i, NULL, &values, NULL, sizeof name, name, NULL);
    if (H5Zfilter_avail(filter) <= 0)
      return BAD_INPUT("%s: this HDF5 library lacks its filter '%s' (%d); set HDF5_PLUGIN_PATH, or "
                       "save it with gzip",
                       d->name, name, (int)filter);
  }
  return DISTSCAN_SUCCESS;
}

// Gives whether there are any. If not, the whole array stands for one.
static bool find_chunks(h5_dataset *d, hid_t creation) {
  hsize_t extents[H5S_MAX_RANK];
  const array_shape *shape = &d->stored.shape;
  const bool chunked = H5Pget_layout(creation) == H5D_CHUNKED &&
                       H5Pget_chunk(creation, H5S_MAX_RANK, extents) == shape->dimensions;
  for (int i = 0; i < shape->dimensions; i++)
    d->chunk[i] = ds_at_least(chunked ? extents[i] : shape->extents[i], 1);
  return chunked;
}

// Only the first opening of a dataset sets its cache.
static distscan_status reopen_with_cache(h5_dataset *d, const char *path, chunk_cache cache) {
  const hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
  H5Pset_chunk_cache(access, cache.slots, cache.bytes, 0);
  h5_release(d->id);
  d->id = H5Dopen2(d->file, path, access);
  const distscan_status status = d->id < 0 ? cannot_read(d) : DISTSCAN_SUCCESS;
  h5_release(access);
  return status;
}

static distscan_status fit_to_storage(h5_dataset *d, uint64_t memory, array_file *array) {
  const hid_t creation = H5Dget_create_plist(d->id);
  d->is_virtual = H5Pget_layout(creation) == H5D_VIRTUAL;
  chunk_cache cache = {0};
  if (find_chunks(d, creation))
    cache = fit_to_chunks(d->chunk, H5Pget_nfilters(creation) > 0, memory, array);
  tile_of_blocks(&d->stored.shape, d->chunk, MAX_CHUNKS_IN_A_READ, d->tile);
  const distscan_status status = check_filters(d, creation);
  h5_release(creation);
  return status || !cache.is_wanted ? status : reopen_with_cache(d, array->where.dataset, cache);
}

// The index of a dataset's chunks would grow the cache of metadata to 32 MiB, which takes several
// times that in memory.
static distscan_status open_file(h5_dataset *d, const char *path) {
  const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
  H5Pget_mdc_config(access, &cache);
  cache.initial_size = cache.min_size = cache.max_size = 256 << 10;
  H5Pset_mdc_config(access, &cache);
  d->file = H5Fopen(path, H5F_ACC_RDONLY, access);
  const distscan_status status = d->file < 0 ? cannot_read(d) : DISTSCAN_SUCCESS;
  h5_release(access);
  return status;
}

// The library would pass over a second file that is joined to the first.
static distscan_status check_end(const h5_dataset *d) {
  static const char signature[8] = {'\x89', 'H', 'D', 'F', '\r', '\n', '\x1A', '\n'};
  char after[sizeof signature];
  haddr_t end = 0;
  void *descriptor = NULL;
  if (H5Fget_eoa(d->file, &end) < 0 || H5Fget_vfd_handle(d->file, H5P_DEFAULT, &descriptor) < 0 ||
      !read_at(*(int *)descriptor, end, after, sizeof after) ||
      memcmp(after, signature, sizeof after) != 0)
    return DISTSCAN_SUCCESS;
  return BAD_INPUT("%s: another HDF5 file follows the first; they cannot be joined end to end",
                   d->name);
}

static distscan_status open_dataset(const read_request *request, array_file *array) {
  h5_dataset *d = array->handle = calloc(1, sizeof *d);
  if (!d) return DS_OUT_OF_MEMORY();
  const location *where = &array->where;
  d->name = array->name;
  h5_start();
  distscan_status status = open_file(d, where->file);
  if (!status) status = check_end(d);
  if (status) return status;
  d->id = H5Dopen2(d->file, where->dataset, H5P_DEFAULT);
  if (d->id < 0) return no_such_dataset(d, where);
  status = find_type(d);
  if (!status) status = find_shape(d);
  if (!status) status = h5_check_sources(d->id, array);
  array->stored = d->stored;
  return status ? status : fit_to_storage(d, request->memory, array);
}

static bool read_string(hid_t id, hid_t type, attribute *found) {
  if (H5Tis_variable_str(type) > 0) {
    char *text = NULL;
    if (H5Aread(id, type, (void *)&text) < 0) return false;
    snprintf(found->text, sizeof found->text, "%s", text ? text : "");
    H5free_memory(text);
    return true;
  }
  return H5Tget_size(type) >= sizeof found->text || H5Aread(id, type, found->text) >= 0;
}

static distscan_status read_attribute(void *dataset, const char *name, attribute *found) {
  const h5_dataset *d = dataset;
  if (H5Aexists(d->id, name) == 0) return DISTSCAN_SUCCESS;
  const hid_t id = H5Aopen(d->id, name, H5P_DEFAULT);
  if (id < 0) return cannot_read(d);
  const hid_t type = H5Aget_type(id), space = H5Aget_space(id);
  *found = (attribute){.present = true,
                       .dtype = dtype_of(type),
                       .count = (uint64_t)H5Sget_simple_extent_npoints(space)};
  bool read = true;
  if (found->dtype && found->count <= MAX_ATTRIBUTE_VALUES)
    read = H5Aread(id, H5T_NATIVE_LDOUBLE, found->values) >= 0;
  else if (H5Tget_class(type) == H5T_STRING && found->count == 1)
    read = read_string(id, type, found);
  const distscan_status status = read ? DISTSCAN_SUCCESS : cannot_read(d);
  const hid_t objects[] = {space, type, id};
  for (size_t i = 0; i < DS_LENGTH(objects); i++) h5_release(objects[i]);
  return status;
}

// Selects `part` in a space that starts at `origin`.
static bool select_part(hid_t space, int dimensions, const box *part, const uint64_t origin[]) {
  hsize_t start[H5S_MAX_RANK], size[H5S_MAX_RANK];
  for (int i = 0; i < dimensions; i++)
    start[i] = part->start[i] - origin[i], size[i] = part->size[i];
  return dimensions == 0 ||
         H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, size, NULL) >= 0;
}

// The library keeps each source of a virtual dataset open, and gives the fill value for those that
// it has no descriptor left for.
static distscan_status check_descriptors(const h5_dataset *d) {
  if (!d->is_virtual) return DISTSCAN_SUCCESS;
  const int spare = open("/dev/null", O_RDONLY);
  if (spare < 0)
    return RUN_FAILED("cannot read %s: too many files are open; raise `ulimit -n`", d->name);
  close(spare);
  return DISTSCAN_SUCCESS;
}

static distscan_status read_box(void *dataset, const box *wanted, void *values) {
  static const uint64_t corner[H5S_MAX_RANK];
  const h5_dataset *d = dataset;
  const int dimensions = d->stored.shape.dimensions;
  hsize_t size[H5S_MAX_RANK] = {0};
  for (int i = 0; i < dimensions; i++) size[i] = wanted->size[i];
  // With another shape than the box's, the library would map the elements one by one.
  const hid_t in_memory = H5Screate_simple(dimensions, size, NULL);
  box part;
  bool read = true;
  first_part(dimensions, wanted, d->tile, &part);
  do
    read = select_part(d->space, dimensions, &part, corner) &&
           select_part(in_memory, dimensions, &part, wanted->start) &&
           H5Dread(d->id, d->type, in_memory, d->space, H5P_DEFAULT, values) >= 0;
  while (read && next_part(dimensions, wanted, d->tile, &part));
  const distscan_status status = read ? check_descriptors(d) : cannot_read(d);
  h5_release(in_memory);
  return status;
}

static distscan_status read_part(const array_file *array, const array_part *part) {
  h5_start(); // its settings may be for one thread only
  return move_in_boxes(&array->stored.shape, part, read_box, array->handle);
}

// Unpacks each chunk once.
static distscan_status reorder(array_file *array, spool *ordered) {
  h5_dataset *dataset = array->handle;
  return spool_blocks(&dataset->stored, dataset->chunk, read_box, dataset, ordered);
}

static void close_dataset(void *handle) {
  h5_dataset *dataset = handle;
  const hid_t objects[] = {dataset->type, dataset->space, dataset->id, dataset->file};
  for (size_t i = 0; i < DS_LENGTH(objects); i++) h5_release(objects[i]);
  free(dataset);
}

const format hdf5_format = {HDF5_TRAITS,
                            .open = open_dataset,
                            .open_again = open_dataset,
                            .read = read_part,
                            .reorder = reorder,
                            .read_attribute = read_attribute,
                            .close = close_dataset,
                            .start = h5_make_room};
