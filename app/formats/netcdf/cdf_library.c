#define _GNU_SOURCE // NOLINT: the C library's own name, for dladdr
#include "app/formats/netcdf/cdf_library.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/element.h"
#include "base/hash.h"

const char *cdf_version(void) {
  static char text[32];
  const char *whole = nc_inq_libvers();
  snprintf(text, sizeof text, "%.*s", (int)strcspn(whole, " "), whole);
  return text;
}

distscan_status cdf_cannot_read(const char *name, int error) {
  return BAD_INPUT("cannot read %s: %s%s", name, nc_strerror(error),
                   error == NC_EHDFERR ? "; the file may be truncated, damaged or in use" : "");
}

distscan_status cdf_cannot_write(const char *name, int error) {
  return RUN_FAILED("cannot write %s: %s%s", name, nc_strerror(error),
                    error == NC_EHDFERR ? "; the disk may be full" : "");
}

// ---- Files and variables ----

// Once one of two openings of a netCDF-4 file has read a string and is closed, the library (4.9)
// fails on that variable. So those who read a file at one time share an opening.
enum { MAX_OPEN_FILES = 8 };
static struct {
  stamp about;
  int file, users;
} openings[MAX_OPEN_FILES];

// By its full path, since the library takes some names for addresses on a network.
int cdf_open_file(const char *path, int mode, int *file) {
  char full[PATH_MAX];
  *file = NO_FILE;
  if (!realpath(path, full)) return errno;
  const stamp about = stamp_of(full);
  if (!about.st_mode) return access(full, R_OK) == 0 ? NC_ENOTNC : errno;
  int place = -1;
  for (int i = 0; mode == NC_NOWRITE && i < MAX_OPEN_FILES; i++) {
    if (openings[i].users == 0) place = i;
    if (openings[i].users == 0 || !same_inode(&openings[i].about, &about)) continue;
    *file = openings[i].file, openings[i].users++;
    return NC_NOERR;
  }
  const int error = nc__open(full, mode, &(size_t){CDF_BUFFER_BYTES}, file);
  if (error) *file = NO_FILE;
  if (!error && place >= 0)
    openings[place].about = about, openings[place].file = *file, openings[place].users = 1;
  return error;
}

void cdf_close(int *file) {
  bool is_shared = false;
  for (int i = 0; i < MAX_OPEN_FILES; i++)
    if (openings[i].users > 0 && openings[i].file == *file) is_shared = --openings[i].users > 0;
  if (*file != NO_FILE && !is_shared) nc_close(*file);
  *file = NO_FILE;
}

int cdf_enter_groups(int *group, const char **path, bool makes) {
  int error = NC_NOERR;
  for (const char *slash; !error && (slash = strchr(*path, '/')); *path = slash + 1) {
    char name[NC_MAX_NAME + 2];
    snprintf(name, sizeof name, "%.*s", (int)(slash - *path), *path);
    const int outer = *group;
    if (*name && (error = nc_inq_grp_ncid(outer, name, group)) && makes)
      error = nc_def_grp(outer, name, group);
  }
  return error;
}

int cdf_describe(int group, int id, cdf_variable *found) {
  *found = (cdf_variable){found->name, group, id, .count = 1};
  array_shape *shape = &found->shape;
  int error = nc_inq_varndims(group, id, &shape->dimensions);
  if (!error && shape->dimensions > MAX_DIMENSIONS) return NC_EMAXDIMS;
  if (!error) error = nc_inq_var(group, id, NULL, &found->type, NULL, found->dimensions, NULL);
  for (int i = 0; i < shape->dimensions && !error; i++) {
    size_t length = 0;
    error = nc_inq_dimlen(group, found->dimensions[i], &length);
    shape->extents[i] = length;
    if (__builtin_mul_overflow(found->count, length, &found->count)) found->count = UINT64_MAX;
  }
  return error;
}

int cdf_find(int group, const char *name, cdf_variable *found) {
  int id = 0;
  while (nc_inq_varid(group, name, &id))
    if (nc_inq_grp_parent(group, &group)) return NC_ENOTVAR;
  return cdf_describe(group, id, found);
}

enum { LIST_BYTES = 400, MAX_LISTED_GROUPS = 64 };

// NOLINTNEXTLINE(misc-no-recursion): it ends where the list does
static void list_variables(int group, const char *prefix, char list[LIST_BYTES]) {
  char name[NC_MAX_NAME + 1], path[LIST_BYTES];
  int count = 0, groups[MAX_LISTED_GROUPS];
  for (int id = 0; strlen(list) < LIST_BYTES - 1 && !nc_inq_varname(group, id, name); id++)
    if (snprintf(path, sizeof path, "%s%s", prefix, name) > 0) add_to_list(list, LIST_BYTES, path);
  if (nc_inq_grps(group, &count, NULL) || count > MAX_LISTED_GROUPS ||
      nc_inq_grps(group, NULL, groups))
    return;
  for (int i = 0; i < count && !nc_inq_grpname(groups[i], name); i++)
    if (snprintf(path, sizeof path, "%s%s/", prefix, name) < LIST_BYTES)
      list_variables(groups[i], path, list);
}

distscan_status cdf_open(const char *name, int *file, cdf_variable *found) {
  const location where = locate(name, &netcdf_format);
  found->name = name;
  int error = cdf_open_file(where.file, NC_NOWRITE, file), group = *file, id = 0;
  if (error) return cdf_cannot_read(name, error);
  const char *rest = where.dataset;
  if (!cdf_enter_groups(&group, &rest, false) && !nc_inq_varid(group, rest, &id))
    return (error = cdf_describe(group, id, found)) ? cdf_cannot_read(name, error)
                                                    : DISTSCAN_SUCCESS;
  char list[LIST_BYTES] = "";
  list_variables(*file, "", list);
  return BAD_INPUT("%s: %s; the file has %s%s", name,
                   *where.dataset ? "there is no such variable" : "name a variable after a colon",
                   *list ? list : "none", strlen(list) == LIST_BYTES - 1 ? "..." : "");
}

// ---- Elements ----

static const nc_type types[] = {
    [DISTSCAN_INT8] = NC_BYTE,     [DISTSCAN_INT16] = NC_SHORT,   [DISTSCAN_INT32] = NC_INT,
    [DISTSCAN_INT64] = NC_INT64,   [DISTSCAN_UINT8] = NC_UBYTE,   [DISTSCAN_UINT16] = NC_USHORT,
    [DISTSCAN_UINT32] = NC_UINT,   [DISTSCAN_UINT64] = NC_UINT64, [DISTSCAN_FLOAT32] = NC_FLOAT,
    [DISTSCAN_FLOAT64] = NC_DOUBLE};

distscan_dtype cdf_dtype_of(nc_type type) {
  distscan_dtype dtype = DS_LENGTH(types) - 1;
  while (dtype && types[dtype] != type) dtype--;
  return dtype;
}

nc_type cdf_type_of(distscan_dtype dtype) {
  if (dtype == DISTSCAN_BOOL) return NC_BYTE;
  return dtype < DS_LENGTH(types) ? types[dtype] : NC_NAT;
}

// netCDF keeps HDF5 from printing its errors only on the first thread. Its HDF5 need not be the
// one that the command links, so the function is looked up among netCDF's own dependencies.
static void quieten_hdf5(void) {
  static _Thread_local bool is_quiet;
  Dl_info netcdf;
  if (is_quiet || !dladdr(nc_inq_libvers(), &netcdf)) return;
  is_quiet = true;
  void *library = dlopen(netcdf.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  void *symbol = dlsym(library ? library : RTLD_DEFAULT, "H5Eset_auto2");
  int (*set_printer)(int64_t stack, void *printer, void *data) = NULL;
  memcpy(&set_printer, &symbol, sizeof symbol);
  if (set_printer) set_printer(0, NULL, NULL); // 0 is H5E_DEFAULT
  if (library) dlclose(library);
}

_Static_assert(sizeof(size_t) == sizeof(uint64_t), "a box serves the library as it is");

distscan_status cdf_get_box(void *variable, const box *wanted, void *values) {
  const cdf_variable *v = variable;
  quieten_hdf5();
  const int error = nc_get_vara(v->group, v->id, wanted->start, wanted->size, values);
  return error ? cdf_cannot_read(v->name, error) : DISTSCAN_SUCCESS;
}

static distscan_status get_doubles(void *variable, const box *wanted, void *values) {
  const cdf_variable *v = variable;
  const int error = nc_get_vara_double(v->group, v->id, wanted->start, wanted->size, values);
  return error ? cdf_cannot_read(v->name, error) : DISTSCAN_SUCCESS;
}

distscan_status cdf_put_box(void *variable, const box *wanted, void *values) {
  const cdf_variable *v = variable;
  quieten_hdf5();
  const int error = nc_put_vara(v->group, v->id, wanted->start, wanted->size, values);
  return error ? cdf_cannot_write(v->name, error) : DISTSCAN_SUCCESS;
}

// A piece is small, since each of its elements may be a chunk.
distscan_status cdf_walk(const cdf_variable *v, bool as_doubles, cdf_taker *take, void *state) {
  enum { PIECE_ITEMS = 2048 };
  distscan_value values[PIECE_ITEMS];
  as_doubles &= cdf_dtype_of(v->type) != 0;
  array_part piece = {as_doubles ? DISTSCAN_FLOAT64 : cdf_dtype_of(v->type), values, 0, 0};
  if (!piece.dtype)
    piece.dtype = v->type == NC_CHAR ? DISTSCAN_UINT8 : DISTSCAN_UINT64; // a pointer
  distscan_status status = DISTSCAN_SUCCESS;
  for (; piece.first < v->count && !status; piece.first += piece.count) {
    piece.count = ds_at_most(v->count - piece.first, PIECE_ITEMS);
    memset(values, 0, sizeof values);
    status = move_in_boxes(&v->shape, &piece, as_doubles ? get_doubles : cdf_get_box, (void *)v);
    if (!status) status = take(state, v, &piece);
    if (v->type == NC_STRING) nc_free_string(piece.count, (char **)values);
  }
  return status;
}

static uint64_t hash_strings(uint64_t hash, char *const strings[], uint64_t count) {
  for (uint64_t i = 0; i < count; i++)
    hash = ds_hash_word(hash, strings[i] ? ds_hash_bytes(strings[i], strlen(strings[i])) : 0);
  return hash;
}

static distscan_status hash_piece(void *state, const cdf_variable *v, const array_part *piece) {
  uint64_t *hash = state;
  if (v->type == NC_STRING) *hash = hash_strings(*hash, piece->values, piece->count);
  for (uint64_t i = 0; v->type != NC_STRING && i < piece->count; i++)
    *hash = ds_hash_word(*hash, ds_bits_at(ds_size_of(piece->dtype), piece->values, i));
  return DISTSCAN_SUCCESS;
}

distscan_status cdf_hash_values(const cdf_variable *v, uint64_t *hash) {
  return v->type > NC_MAX_ATOMIC_TYPE ? DISTSCAN_SUCCESS : cdf_walk(v, true, hash_piece, hash);
}

// ---- Attributes ----

typedef struct held_attribute {
  nc_type type;
  size_t count, bytes;
  void *values; // with a NUL after them; NULL if there is none of an atomic type
} held_attribute;

static held_attribute hold_attribute(const cdf_variable *v, const char *name) {
  held_attribute a = {0};
  size_t size = 0;
  if (nc_inq_att(v->group, v->id, name, &a.type, &a.count) || a.type > NC_MAX_ATOMIC_TYPE ||
      nc_inq_type(v->group, a.type, NULL, &size))
    return a;
  a.bytes = a.count * size;
  a.values = calloc(a.bytes + 1, 1);
  if (a.values) nc_get_att(v->group, v->id, name, a.values);
  return a;
}

static void release_attribute(const held_attribute *a) {
  if (a->values && a->type == NC_STRING) nc_free_string(a->count, a->values);
  free(a->values);
}

cdf_text cdf_text_of(const cdf_variable *v, const char *name) {
  cdf_text found = {""};
  const held_attribute a = hold_attribute(v, name);
  const char *text = a.type == NC_CHAR ? a.values : NULL;
  if (a.values && a.type == NC_STRING && a.count > 0) text = *(char **)a.values;
  if (text) snprintf(found.text, sizeof found.text, "%s", text);
  release_attribute(&a);
  return found;
}

uint64_t cdf_hash_attribute(const cdf_variable *v, const char *name) {
  const held_attribute a = hold_attribute(v, name);
  uint64_t hash = 0;
  if (a.values && a.type == NC_STRING)
    hash = hash_strings(NC_CHAR, a.values, a.count);
  else if (a.values)
    hash = ds_hash_word((uint64_t)a.type, ds_hash_bytes(a.values, a.bytes));
  release_attribute(&a);
  return hash;
}
