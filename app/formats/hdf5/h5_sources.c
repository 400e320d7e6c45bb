// Where a dataset's elements really are: behind an external link, in raw files (external storage),
// or in other datasets (a virtual dataset).
#define _GNU_SOURCE // NOLINT: the C library's own name, for asprintf and tdestroy
#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#include "app/formats/hdf5/h5_library.h"

typedef struct survey {
  array_file *array;
  void *visited; // a tree of the virtual datasets, since many mappings may lead to one
} survey;

// A dataset that is being looked into.
typedef struct owner {
  hid_t id, creation;
  char file[PATH_MAX];
} owner;

static distscan_status visit(survey *s, hid_t dataset);

// `name` under the first `length` characters of a prefix, in which ${ORIGIN} is the owner's folder.
static bool under_prefix(const owner *o, const char *prefix, size_t length, const char *name,
                         char path[PATH_MAX]) {
  static const char origin[] = "${ORIGIN}";
  const size_t skipped = strncmp(prefix, origin, strlen(origin)) == 0 ? strlen(origin) : 0;
  char folder[PATH_MAX] = "";
  if (skipped && !name_beside(o->file, ".", folder)) return false;
  return snprintf(path, PATH_MAX, "%s%.*s%s%s", folder, (int)(length - skipped), prefix + skipped,
                  length ? "/" : "", name) < PATH_MAX;
}

// ---- External storage ----

static distscan_status check_raw_files(survey *s, const owner *o) {
  const int count = H5Pget_external_count(o->creation);
  if (count <= 0) return DISTSCAN_SUCCESS; // the size below would walk a whole index of chunks
  const char *prefix = getenv("HDF5_EXTFILE_PREFIX");
  uint64_t left = H5Dget_storage_size(o->id);
  distscan_status status = DISTSCAN_SUCCESS;
  for (int i = 0; i < count && left > 0 && !status; i++) {
    char name[PATH_MAX] = "", path[PATH_MAX] = "";
    off_t offset = 0;
    hsize_t room = 0;
    H5Pget_external(o->creation, (unsigned)i, sizeof name - 1, name, &offset, &room);
    const uint64_t used = ds_at_most(room, left), end = (uint64_t)offset + used;
    left -= used;
    const char *lead = prefix && *name != '/' ? prefix : "";
    under_prefix(o, lead, strlen(lead), name, path);
    if (used > 0 && (uint64_t)stamp_of(path).st_size < end)
      return BAD_INPUT("%s: its raw file %s is missing, or shorter than %" PRIu64 " bytes",
                       s->array->name, path, end);
    status = watch_file(&s->array->files, path);
  }
  return status;
}

// ---- Virtual datasets ----

static hid_t open_to_read(const char *path) { return H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT); }

// The library does not say what it found, so this searches as H5Pset_virtual describes.
static hid_t open_source_file(const owner *o, const char *name) {
  if (strcmp(name, ".") == 0) return H5Iget_file_id(o->id);
  hid_t file = -1;
  if (*name == '/') {
    file = open_to_read(name);
    name = strrchr(name, '/') + 1;
  }
  char candidate[PATH_MAX], real_file[PATH_MAX];
  for (const char *list = getenv("HDF5_VDS_PREFIX"); file < 0 && list && *list;) {
    const size_t length = strcspn(list, ":");
    if (length && under_prefix(o, list, length, name, candidate)) file = open_to_read(candidate);
    list += length + (list[length] == ':');
  }
  if (file < 0 && name_beside(o->file, name, candidate)) file = open_to_read(candidate);
  if (file < 0) file = open_to_read(name);
  if (file < 0 && resolve(o->file, real_file) && name_beside(real_file, name, candidate))
    file = open_to_read(candidate);
  return file;
}

// Replaces %% with % and %b with the block's number. True if there was a %b.
static bool expand(const char *pattern, uint64_t block, char name[PATH_MAX]) {
  enum { ROOM_FOR_A_NUMBER = 21 };
  bool is_numbered = false;
  char *end = name;
  for (const char *c = pattern; *c && end < name + PATH_MAX - ROOM_FOR_A_NUMBER; c++) {
    if (*c == '%' && c[1] && *++c == 'b') {
      end += snprintf(end, ROOM_FOR_A_NUMBER, "%" PRIu64, block);
      is_numbered = true;
    } else {
      *end++ = *c;
    }
  }
  *end = '\0';
  return is_numbered;
}

// An unlimited selection takes whatever there is. The library itself checks one of all elements.
static bool has_selection(hid_t dataset, hid_t selection) {
  hsize_t extents[H5S_MAX_RANK], first[H5S_MAX_RANK], last[H5S_MAX_RANK] = {0};
  const hid_t space = H5Dget_space(dataset);
  const int dimensions = H5Sget_simple_extent_dims(space, extents, NULL);
  h5_release(space);
  if (H5Sget_select_type(selection) != H5S_SEL_HYPERSLABS ||
      H5Sget_select_bounds(selection, first, last) < 0)
    return true;
  for (int i = 0; i < dimensions; i++)
    if (last[i] != H5S_UNLIMITED && last[i] >= extents[i]) return false;
  return true;
}

// NOLINTBEGIN(misc-no-recursion): a source may be virtual too, and each is visited once

// Numbered sources run up to the first that is absent, and that is where the dataset ends.
static distscan_status check_mapping(survey *s, const owner *o, size_t mapping) {
  char file_pattern[PATH_MAX] = "", dataset_pattern[PATH_MAX] = "";
  H5Pget_virtual_filename(o->creation, mapping, file_pattern, PATH_MAX - 1);
  H5Pget_virtual_dsetname(o->creation, mapping, dataset_pattern, PATH_MAX - 1);
  const hid_t selection = H5Pget_virtual_srcspace(o->creation, mapping);
  distscan_status status = DISTSCAN_SUCCESS;
  bool has_more = true;
  for (uint64_t block = 0; has_more && !status; block++) {
    char path[PATH_MAX], name[PATH_MAX];
    has_more = expand(file_pattern, block, path);
    has_more |= expand(dataset_pattern, block, name);
    const hid_t file = open_source_file(o, path);
    const hid_t dataset = file < 0 ? -1 : H5Dopen2(file, name, H5P_DEFAULT);
    if (dataset < 0 && has_more)
      has_more = false;
    else if (dataset < 0)
      status = BAD_INPUT("%s: cannot read its source %s:%s: %s", s->array->name, path, name,
                         h5_reason().text);
    else if (!has_selection(dataset, selection))
      status = BAD_INPUT("%s: its source %s:%s is smaller than the part that it takes",
                         s->array->name, path, name);
    else
      status = visit(s, dataset);
    h5_release(dataset);
    h5_release(file);
  }
  h5_release(selection);
  return status;
}

static int compare_keys(const void *left, const void *right) { return strcmp(left, right); }

static distscan_status check_mappings(survey *s, const owner *o) {
  char name[PATH_MAX] = "", *key = NULL;
  const stamp file = stamp_of(o->file);
  H5Iget_name(o->id, name, sizeof name);
  if (asprintf(&key, "%ju %ju %s", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino, name) < 0)
    return DS_OUT_OF_MEMORY();
  char *const *kept = tsearch(key, &s->visited, compare_keys);
  if (!kept || *kept != key) {
    free(key);
    return kept ? DISTSCAN_SUCCESS : DS_OUT_OF_MEMORY();
  }
  size_t count = 0;
  H5Pget_virtual_count(o->creation, &count);
  distscan_status status = DISTSCAN_SUCCESS;
  for (size_t i = 0; i < count && !status; i++) status = check_mapping(s, o, i);
  return status;
}

static distscan_status visit(survey *s, hid_t dataset) {
  owner o = {.id = dataset, .creation = H5Dget_create_plist(dataset)};
  H5Fget_name(dataset, o.file, sizeof o.file);
  distscan_status status = watch_file(&s->array->files, o.file);
  if (!status)
    status =
        H5Pget_layout(o.creation) == H5D_VIRTUAL ? check_mappings(s, &o) : check_raw_files(s, &o);
  h5_release(o.creation);
  return status;
}

// NOLINTEND(misc-no-recursion)

distscan_status h5_check_sources(hid_t dataset, array_file *array) {
  survey s = {.array = array};
  const distscan_status status = visit(&s, dataset);
  tdestroy(s.visited, free);
  return status;
}
