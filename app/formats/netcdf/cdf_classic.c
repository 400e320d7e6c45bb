// The library does not tell where a classic file's variables lie, so this finds that in the header,
// which the library has checked already. Its lists are each a tag, a count and the entries.
#include <inttypes.h>

#include "app/formats/netcdf/cdf_library.h"

typedef struct header {
  FILE *file;
  int id;
  size_t count_bytes, offset_bytes;
} header;

static uint64_t take(const header *h, size_t bytes) {
  uint64_t number = 0;
  while (bytes-- > 0) number = number << 8 | (uint8_t)getc(h->file);
  return feof(h->file) ? 0 : number;
}

static uint64_t padded(uint64_t bytes) { return count_parts(bytes, 4) * 4; }

static void skip(const header *h, uint64_t bytes) {
  fseeko(h->file, (off_t)padded(bytes), SEEK_CUR);
}

static uint64_t take_list(const header *h) {
  skip(h, 4);
  return take(h, h->count_bytes);
}

static uint64_t take_type_size(const header *h) {
  size_t size = 0;
  nc_inq_type(h->id, (nc_type)take(h, 4), NULL, &size);
  return size;
}

static void skip_attributes(const header *h) {
  for (uint64_t left = take_list(h); left > 0; left--) {
    skip(h, take(h, h->count_bytes));
    const uint64_t size = take_type_size(h);
    skip(h, size * take(h, h->count_bytes));
  }
}

// A record holds a slice of each variable along the unlimited dimension, padded unless it is alone.
static uint64_t find_end(const header *h) {
  int unlimited = -1, record_variables = 0;
  size_t records = 0;
  if (!nc_inq_unlimdim(h->id, &unlimited) && unlimited >= 0)
    nc_inq_dimlen(h->id, unlimited, &records);
  skip(h, 4 + h->count_bytes);
  for (uint64_t left = take_list(h); left > 0; left--)
    skip(h, padded(take(h, h->count_bytes)) + h->count_bytes);
  skip_attributes(h);
  uint64_t ends[2] = {0}, record_bytes = 0; // of the fixed variables, and of the first record
  for (uint64_t id = 0, count = take_list(h); id < count; id++) {
    cdf_variable v = {0};
    cdf_describe(h->id, (int)id, &v);
    const bool in_records = v.shape.dimensions > 0 && *v.dimensions == unlimited;
    skip(h, take(h, h->count_bytes));
    skip(h, take(h, h->count_bytes) * h->count_bytes);
    skip_attributes(h);
    const uint64_t bytes = take_type_size(h) * (in_records ? items_in_slice(&v.shape) : v.count);
    skip(h, h->count_bytes);
    ends[in_records] = ds_at_least(ends[in_records], take(h, h->offset_bytes) + bytes);
    if (in_records)
      record_bytes = record_variables++ ? padded(record_bytes) + padded(bytes) : bytes;
  }
  return ds_at_least(ends[0], records > 0 ? ends[1] + (records - 1) * record_bytes : 0);
}

distscan_status cdf_check_length(const char *name, const char *path, int file) {
  int flavor = 0;
  if (nc_inq_format(file, &flavor) || flavor == NC_FORMAT_NETCDF4 ||
      flavor == NC_FORMAT_NETCDF4_CLASSIC)
    return DISTSCAN_SUCCESS;
  const header h = {fopen(path, "r"), file, flavor == NC_FORMAT_CDF5 ? 8 : 4,
                    flavor == NC_FORMAT_CLASSIC ? 4 : 8};
  if (!h.file) return cannot_open(name);
  const uint64_t end = find_end(&h), size = (uint64_t)stamp_of(path).st_size;
  const bool header_is_whole = (uint64_t)ftello(h.file) <= size && !feof(h.file);
  fclose(h.file);
  if (!header_is_whole) return BAD_INPUT("%s: truncated: the file ends inside its header", name);
  if (end <= size) return DISTSCAN_SUCCESS;
  return BAD_INPUT("%s: truncated: its header promises %" PRIu64 " bytes, but it has %" PRIu64,
                   name, end, size);
}
