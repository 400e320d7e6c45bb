// A file is the magic string, two version bytes, the length of the header, and the header: a
// Python literal such as {'descr': '<i8', 'fortran_order': False, 'shape': (3,), }.
#include "app/formats/npy.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "app/formats/foreign.h"
#include "app/formats/packed.h"

#define MAGIC "\x93NUMPY"
#define NATIVE_ORDER (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>')

enum { MAGIC_BYTES = sizeof MAGIC - 1, MAX_HEADER_BYTES = 1 << 20, MAX_WORD_BYTES = 32 };

typedef struct header {
  char descr[MAX_WORD_BYTES];
  bool structured, too_deep, fortran_order, has_order, has_shape;
  array_shape shape;
  uint64_t count;      // saturates
  int long_dimensions; // those above 1: with under two, the order makes no difference
} header;

// ---- The literal. Each take_ function advances `at` past what it finds. ----

static bool take(const char **at, const char *token) {
  while (isspace((unsigned char)**at)) ++*at;
  if (strncmp(*at, token, strlen(token)) != 0) return false;
  *at += strlen(token);
  return true;
}

static bool take_string(const char **at, char text[MAX_WORD_BYTES]) {
  if (!take(at, "'") && !take(at, "\"")) return false;
  const char *end = strchr(*at, (*at)[-1]);
  if (!end || end - *at >= MAX_WORD_BYTES) return false;
  snprintf(text, MAX_WORD_BYTES, "%.*s", (int)(end - *at), *at);
  *at = end + 1;
  return true;
}

static bool take_shape(const char **at, header *h) {
  h->count = 1, h->shape.dimensions = 0, h->long_dimensions = 0;
  if (!take(at, "(")) return false;
  while (!take(at, ")")) {
    h->too_deep = h->shape.dimensions == MAX_DIMENSIONS;
    if (!isdigit((unsigned char)**at) || h->too_deep) return false;
    char *end = NULL;
    const uint64_t length = strtoull(*at, &end, 10);
    *at = end + (*end == 'L'); // Python 2's long
    if (__builtin_mul_overflow(h->count, length, &h->count)) h->count = UINT64_MAX;
    h->shape.extents[h->shape.dimensions++] = length;
    h->long_dimensions += length > 1;
    if (!take(at, ",")) return take(at, ")");
  }
  return true;
}

static bool take_entry(const char **at, header *h) {
  char key[MAX_WORD_BYTES];
  if (!take_string(at, key) || !take(at, ":")) return false;
  if (strcmp(key, "descr") == 0) {
    h->structured = take(at, "[");
    return !h->structured && take_string(at, h->descr);
  }
  if (strcmp(key, "fortran_order") == 0) {
    h->has_order = true;
    h->fortran_order = take(at, "True");
    return h->fortran_order || take(at, "False");
  }
  if (strcmp(key, "shape") != 0) return false;
  h->has_shape = true;
  return take_shape(at, h);
}

static bool parse_header(const char *at, header *h) {
  if (!take(&at, "{")) return false;
  for (bool more = true; !take(&at, "}"); more = take(&at, ","))
    if (!more || !take_entry(&at, h)) return false;
  return *h->descr && h->has_order && h->has_shape;
}

// ---- What it means ----

// NumPy has no bfloat16. The packages that add it save two opaque bytes.
static char kind_letter(distscan_dtype dtype) {
  if (dtype == DISTSCAN_BFLOAT16) return 'V';
  if (dtype == DISTSCAN_BOOL) return 'b';
  if (!ds_is_integer(dtype)) return ds_is_complex(dtype) ? 'c' : 'f';
  return ds_is_signed_integer(dtype) ? 'i' : 'u';
}

static const char *kind_name(char letter) {
  switch (letter) {
  case 'V': return "opaque";
  case 'c': return "complex";
  case 'O': return "object";
  case 'S':
  case 'U': return "string";
  case 'm':
  case 'M': return "time";
  case 'f': return "float";
  case 'i':
  case 'u': return "integer";
  default: return "unknown";
  }
}

static distscan_status read_descr(const char *name, const char *descr, layout *stored) {
  const char *type = descr + (strchr("<>=|", *descr) != NULL);
  stored->byte_swapped = (*descr == '<' || *descr == '>') && *descr != NATIVE_ORDER;
  for (distscan_dtype dtype = DISTSCAN_INT32; distscan_dtype_name(dtype); dtype++) {
    char spelled[MAX_WORD_BYTES];
    snprintf(spelled, sizeof spelled, "%c%zu", kind_letter(dtype), distscan_dtype_size(dtype));
    if (strcmp(type, spelled) != 0) continue;
    stored->dtype = dtype;
    return DISTSCAN_SUCCESS;
  }
  return BAD_INPUT("%s: cannot scan its %s type '%s'; convert it to %s", name, kind_name(*type),
                   descr,
                   *type == 'c' ? "complex128" : "a bool, an integer or a float of up to 64 bits");
}

static distscan_status interpret(const char *name, const char *text, layout *stored) {
  header h = {0};
  const bool well_formed = parse_header(text, &h);
  if (h.structured)
    return BAD_INPUT("%s: cannot scan a structured array; save one field by itself", name);
  if (h.too_deep)
    return BAD_INPUT("%s: the array is over the limit of %d dimensions", name, MAX_DIMENSIONS);
  if (!well_formed)
    return BAD_INPUT(
        "%s: the .npy header is malformed: it must give descr, fortran_order and shape", name);
  stored->fortran_order = h.fortran_order && h.long_dimensions > 1 && h.count > 0;
  stored->count = h.count;
  stored->shape = h.shape;
  return read_descr(name, h.descr, stored);
}

static distscan_status truncated_header(const char *name) {
  return BAD_INPUT("%s: truncated: the file ends inside its .npy header", name);
}

static distscan_status read_header_length(const char *name, FILE *file, size_t *length,
                                          layout *stored) {
  unsigned char start[MAGIC_BYTES + 2] = {0}, bytes[4] = {0};
  const size_t got = fread(start, 1, sizeof start, file);
  const distscan_status foreign = refuse_foreign_bytes(name, start, got);
  if (foreign) return foreign;
  if (memcmp(start, MAGIC, MAGIC_BYTES) != 0)
    return BAD_INPUT("%s: not a .npy file: it does not start as one; see --format", name);
  if (got < sizeof start) return truncated_header(name);
  const int major = start[MAGIC_BYTES];
  if (major < 1 || major > 3)
    return BAD_INPUT("%s: .npy version %d is unknown; 1 to 3 can be read", name, major);
  if (fread(bytes, major == 1 ? 2 : 4, 1, file) != 1) return truncated_header(name);
  *length = bytes[0] | (size_t)bytes[1] << 8 | (size_t)bytes[2] << 16 | (size_t)bytes[3] << 24;
  if (*length > MAX_HEADER_BYTES)
    return BAD_INPUT("%s: a .npy header of %zu bytes is over the limit of 1 MiB", name, *length);
  stored->data_offset = sizeof start + (major == 1 ? 2 : 4) + *length;
  return DISTSCAN_SUCCESS;
}

distscan_status npy_layout(const char *name, FILE *file, layout *stored) {
  size_t length = 0;
  distscan_status status = read_header_length(name, file, &length, stored);
  if (status) return status;
  char *text = calloc(length + 1, 1);
  if (!text) return DS_OUT_OF_MEMORY();
  status = fread(text, 1, length, file) == length ? interpret(name, text, stored)
                                                  : truncated_header(name);
  free(text);
  return status;
}

distscan_status npy_check_length(const char *name, const layout *stored, uint64_t data_bytes) {
  const uint64_t present = data_bytes / distscan_dtype_size(stored->dtype);
  if (present < stored->count)
    return BAD_INPUT("%s: truncated: its header promises %" PRIu64
                     " elements, but it holds %" PRIu64,
                     name, stored->count, present);
  if (data_bytes > stored->count * distscan_dtype_size(stored->dtype))
    return BAD_INPUT("%s: more data follows the array of %" PRIu64
                     " elements that its header describes; .npy files cannot be joined end to end, "
                     "so save them as one array",
                     name, stored->count);
  return DISTSCAN_SUCCESS;
}

size_t npy_make_header(distscan_dtype dtype, const array_shape *shape,
                       char bytes[NPY_HEADER_ROOM]) {
  enum { LITERAL_AT = MAGIC_BYTES + 4, ALIGNMENT = 64 };
  char *at = bytes + LITERAL_AT, *const end = bytes + NPY_HEADER_ROOM;
  at += snprintf(at, (size_t)(end - at), "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                 distscan_dtype_size(dtype) == 1 ? '|' : NATIVE_ORDER, kind_letter(dtype),
                 distscan_dtype_size(dtype));
  for (int i = 0; i < shape->dimensions; i++)
    at += snprintf(at, (size_t)(end - at), "%s%" PRIu64, i ? ", " : "", shape->extents[i]);
  at += snprintf(at, (size_t)(end - at), "%s), }", shape->dimensions == 1 ? "," : "");

  const size_t size = ((size_t)(at - bytes) / ALIGNMENT + 1) * ALIGNMENT,
               literal = size - LITERAL_AT;
  memset(at, ' ', (size_t)(bytes + size - at));
  bytes[size - 1] = '\n';
  const unsigned char version_and_length[] = {1, 0, literal & 0xFF, literal >> 8 & 0xFF};
  memcpy(bytes, MAGIC, MAGIC_BYTES);
  memcpy(bytes + MAGIC_BYTES, version_and_length, sizeof version_and_length);
  return size;
}

// ---- The format ----

static distscan_status read_header(const read_request *request, FILE *file, array_file *array) {
  const distscan_status status = npy_layout(array->name, file, &array->stored);
  if (status || array->stored.dtype != DISTSCAN_BFLOAT16 || request->dtype ||
      request->opaque_is_bfloat16)
    return status;
  return BAD_INPUT(
      "%s: it holds opaque 2-byte elements; if they are bfloat16, pass --dtype bfloat16",
      array->name);
}

static distscan_status measure(const char *name, uint64_t data_bytes, layout *stored) {
  return npy_check_length(name, stored, data_bytes);
}

static distscan_status open_npy(const read_request *request, array_file *array) {
  return packed_open(&(packed_format){read_header, measure, true}, request, array);
}

static distscan_status write_header(output_file *out) {
  char bytes[NPY_HEADER_ROOM];
  out->stored.data_offset = npy_make_header(out->stored.dtype, &out->stored.shape, bytes);
  return fwrite(bytes, out->stored.data_offset, 1, out->stream) == 1 ? DISTSCAN_SUCCESS
                                                                     : cannot_write(out->target);
}

const format npy_format = {.name = "npy",
                           .extensions = {".npy"},
                           .summary = "a NumPy array",
                           .open = open_npy,
                           PACKED_READING,
                           .start = write_header};
