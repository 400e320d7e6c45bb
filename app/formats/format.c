#include "app/formats/format.h"

#include <strings.h>

#include "app/files/gzip.h"

const char *find_extension(const char *name, const format *kind) {
  const char *end = name + length_without_gz(name);
  for (const char *dot = strchr(name, '.'); dot && dot < end; dot = strchr(dot + 1, '.')) {
    const size_t length = kind->dataset ? strcspn(dot, ":") : (size_t)(end - dot);
    for (const char *const *extension = kind->extensions; *extension; extension++)
      if (length == strlen(*extension) && strncasecmp(dot, *extension, length) == 0) return dot;
  }
  return NULL;
}

location locate(const char *name, const format *kind) {
  const char *end = NULL;
  if (kind && kind->dataset) {
    const char *dot = find_extension(name, kind);
    end = dot ? dot + strcspn(dot, ":") : strstr(name, ":/");
  }
  if (!end) end = name + strlen(name);
  location found = {.dataset = end + (*end == ':')};
  // A name that is too long stays empty, and so is not found.
  if (end - name < PATH_MAX) memcpy(found.file, name, (size_t)(end - name));
  return found;
}

distscan_status cannot_open(const char *name) {
  return BAD_INPUT("cannot read %s: %s", name, stream_failure());
}

distscan_status open_stream(const char *path, const char *name, FILE **file) {
  FILE *plain = is_standard_stream(path) ? stdin : fopen(path, "r");
  if (!plain) return cannot_open(name);
  struct stat about;
  distscan_status status = DISTSCAN_SUCCESS;
  *file = plain;
  if (fstat(fileno(plain), &about) == 0 && S_ISDIR(about.st_mode))
    status = BAD_INPUT("cannot read %s: it is a folder, not a regular file or a pipe", name);
  else if (has_gzip_name(path))
    status = gzip_open(name, fileno(plain), "r", file);
  if (status || *file != plain) close_stream(plain);
  return status;
}

void close_stream(FILE *file) {
  if (file != stdin) fclose(file);
}

distscan_status check_layout(const array_file *array, distscan_dtype asked) {
  const distscan_dtype held = array->stored.dtype;
  if (asked && asked != held)
    return BAD_INPUT("%s holds %s, not the %s of --dtype; to widen the result use --out-dtype",
                     array->name, distscan_dtype_name(held), distscan_dtype_name(asked));
  if (array->stored.count > MAX_ELEMENTS)
    return BAD_INPUT("%s: the array is over the limit of 2^56 elements", array->name);
  return DISTSCAN_SUCCESS;
}

array_file array_named(const char *path, const format *kind) {
  const bool standard = is_standard_stream(path);
  return (array_file){.name = standard ? "standard input" : path,
                      .kind = kind,
                      .where = locate(standard ? "/dev/stdin" : path, kind)};
}

distscan_status watch_input(const array_file *array, watch_list **files) {
  if (descriptor_named(array->where.file) == NOT_INHERITED)
    return BAD_INPUT("cannot read %s: " NOT_INHERITED_ADVICE, array->name);
  return watch_file(files, array->where.file);
}

static distscan_status reorder_array(array_file *array) {
  spool ordered = {0};
  const distscan_status status = array->kind->reorder(array, &ordered);
  close_array(array);
  array->spooled = ordered;
  return status;
}

distscan_status open_array(const read_request *request, array_file *array, decoding *how) {
  const format *kind = array->kind;
  *how = (decoding){0};
  distscan_status status = watch_input(array, &array->files);
  if (!status) status = kind->open(request, array);
  if (!status && kind->read_attribute && !request->as_stored)
    status =
        find_decoding(array->name, array->stored.dtype, kind->read_attribute, array->handle, how);
  if (how->to)
    array->holds_integers =
        !ds_is_float(how->from) && ds_is_float(how->to) && !how->scales && !how->shifts;
  if (!status) status = check_layout(array, request->dtype == how->to ? 0 : request->dtype);
  return status || !array->needs_reordering ? status : reorder_array(array);
}

void note_decoding(const array_file *array, const decoding *how) {
  say("%s: decoding %s to %s by its attributes%s; --no-decode scans the values as they are stored",
      array->name, distscan_dtype_name(array->stored.dtype), distscan_dtype_name(how->to),
      how->missing_count ? ", with NaN for missing values" : "");
}

distscan_status read_array(array_file *array, const array_part *part) {
  const size_t size = ds_size_of(array->stored.dtype);
  const distscan_status status = array->is_spooled ? spool_read(&array->spooled, part->first * size,
                                                                part->values, part->count * size)
                                                   : array->kind->read(array, part);
  if (!status && array->stored.byte_swapped)
    swap_bytes(array->stored.dtype, part->values, part->count);
  return status;
}

void close_array(array_file *array) {
  if (array->handle) array->kind->close(array->handle);
  spool_close(&array->spooled);
  array->handle = NULL;
  array->is_spooled = true;
  array->band_bytes = 0;
  array->stored = (layout){
      .dtype = array->stored.dtype, .count = array->stored.count, .shape = array->stored.shape};
}
