#include <stdio.h>
#include <stdlib.h>

#include "app/io/h5_library.h"

struct h5_dataset {
  const char *name;
  hid_t file, id, space, type; // the type is the one in memory
  layout stored;
  uint64_t chunk[MOST_DIMENSIONS];
};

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

static bool holds(hid_t type, distscan_dtype dtype) {
  if (H5Tget_size(type) != ds_size_of(dtype)) return false;
  if (dtype == DISTSCAN_BOOL) return is_bool(type);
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
  case H5T_COMPOUND: return "compound or complex elements; save one field by itself";
  case H5T_STRING: return "strings";
  case H5T_ENUM: return "enumeration; save it as integers";
  default: return "type; convert it to a bool, an integer or a float of up to 64 bits";
  }
}

static distscan_status find_type(h5_dataset *d) {
  const hid_t type = H5Dget_type(d->id);
  if (type < 0) return cannot_read(d);
  for (distscan_dtype dtype = DISTSCAN_INT32; distscan_dtype_name(dtype); dtype++)
    if (holds(type, dtype)) d->stored.dtype = dtype;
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

// Gives the bytes in one chunk, and the number in a band; 0 if there are no chunks.
static uint64_t find_chunks(h5_dataset *d, hid_t creation, uint64_t *in_band) {
  hsize_t extents[H5S_MAX_RANK];
  const array_shape *shape = &d->stored.shape;
  *in_band = H5Pget_layout(creation) == H5D_CHUNKED && d->stored.count <= MOST_ELEMENTS &&
             H5Pget_chunk(creation, H5S_MAX_RANK, extents) == shape->dimensions;
  uint64_t bytes = ds_size_of(d->stored.dtype);
  bool in_step = true; // while a chunk is one deep, no later row needs it
  for (int i = 0; i < shape->dimensions && *in_band; i++) {
    d->chunk[i] = at_least(extents[i], 1);
    bytes *= d->chunk[i];
    if (!in_step) *in_band *= count_parts(shape->extents[i], d->chunk[i]);
    in_step &= at_most(d->chunk[i], shape->extents[i]) == 1;
  }
  return bytes;
}

// Only the first opening of a dataset sets its cache.
static distscan_status reopen_with_cache(h5_dataset *d, const char *path, uint64_t chunks,
                                         uint64_t bytes) {
  const hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
  H5Pset_chunk_cache(access, 8 * at_most(chunks, 1 << 14) + 521, bytes, 1);
  h5_release(d->id);
  d->id = H5Dopen2(d->file, path, access);
  const distscan_status status = d->id < 0 ? cannot_read(d) : DISTSCAN_SUCCESS;
  h5_release(access);
  return status;
}

static distscan_status fit_to_storage(h5_dataset *d, const char *path, uint64_t most_cached,
                                      uint64_t *band_bytes) {
  const hid_t creation = H5Dget_create_plist(d->id);
  uint64_t in_band = 0;
  const uint64_t chunk_bytes = find_chunks(d, creation, &in_band);
  const distscan_status status = check_filters(d, creation);
  h5_release(creation);
  if (__builtin_mul_overflow(in_band, chunk_bytes, band_bytes)) *band_bytes = UINT64_MAX;
  if (status || in_band == 0 || *band_bytes > most_cached) return status;
  return reopen_with_cache(d, path, in_band, *band_bytes);
}

distscan_status h5_open(const char *name, uint64_t most_cached, h5_dataset **dataset,
                        layout *stored, uint64_t *band_bytes) {
  h5_dataset *d = *dataset = calloc(1, sizeof *d);
  if (!d) return DS_OUT_OF_MEMORY();
  const location where = locate(name, FORMAT_HDF5);
  d->name = name;
  h5_start();
  d->file = H5Fopen(where.file, H5F_ACC_RDONLY, H5P_DEFAULT);
  if (d->file < 0) return cannot_read(d);
  d->id = H5Dopen2(d->file, where.dataset, H5P_DEFAULT);
  if (d->id < 0) return no_such_dataset(d, &where);
  distscan_status status = find_type(d);
  if (!status) status = find_shape(d);
  if (!status) status = fit_to_storage(d, where.dataset, most_cached, band_bytes);
  *stored = d->stored;
  return status;
}

static distscan_status read_box(void *dataset, const box *wanted, void *values) {
  const h5_dataset *d = dataset;
  const int dimensions = d->stored.shape.dimensions;
  hsize_t start[H5S_MAX_RANK], size[H5S_MAX_RANK] = {0};
  for (int i = 0; i < dimensions; i++) start[i] = wanted->start[i], size[i] = wanted->size[i];
  // With another shape than the box's, the library would map the elements one by one.
  const hid_t in_memory = H5Screate_simple(dimensions, size, NULL);
  const bool read = (dimensions == 0 ||
                     H5Sselect_hyperslab(d->space, H5S_SELECT_SET, start, NULL, size, NULL) >= 0) &&
                    H5Dread(d->id, d->type, in_memory, d->space, H5P_DEFAULT, values) >= 0;
  const distscan_status status = read ? DISTSCAN_SUCCESS : cannot_read(d);
  h5_release(in_memory);
  return status;
}

distscan_status h5_read(h5_dataset *dataset, const shard *part) {
  distscan_status status = DISTSCAN_SUCCESS;
  box next;
  h5_start(); // its settings may be for one thread only
  for (uint64_t done = 0, held = 0; done < part->count && !status; done += held) {
    held = leading_box(&dataset->stored.shape, part->first + done, part->count - done, &next);
    status = read_box(dataset, &next, (char *)part->values + done * ds_size_of(part->dtype));
  }
  return status;
}

distscan_status h5_spool(h5_dataset *dataset, spool *ordered) {
  return spool_blocks(&dataset->stored, dataset->chunk, read_box, dataset, ordered);
}

void h5_close(h5_dataset *dataset) {
  if (!dataset) return;
  const hid_t objects[] = {dataset->type, dataset->space, dataset->id, dataset->file};
  for (size_t i = 0; i < DS_LENGTH(objects); i++) h5_release(objects[i]);
  free(dataset);
}
