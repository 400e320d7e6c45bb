// The handle is the open FILE.
#include "app/formats/packed.h"

#include <fcntl.h>

#include "app/common/progress.h"
#include "app/formats/boxes.h"

// Reads one byte more than the header promises, to see whether there is one.
static distscan_status spool_pipe(bool has_count, FILE *file, array_file *array) {
  const uint64_t promised = array->stored.count * ds_size_of(array->stored.dtype);
  const uint64_t most = has_count ? promised + 1 : UINT64_MAX;
  spool *held = &array->spooled;
  char piece[256 << 10];
  distscan_status status = DISTSCAN_SUCCESS;
  progress_begin("reading", (double)promised);
  while (!status && spool_size(held) < most && !feof(file)) {
    const size_t got = fread(piece, 1, ds_at_most(most - spool_size(held), sizeof piece), file);
    status = ferror(file) ? cannot_open(array->name) : spool_append(held, piece, got);
    progress_show((double)spool_size(held));
  }
  progress_end();
  return status;
}

distscan_status packed_open(const packed_format *how, const read_request *request,
                            array_file *array) {
  FILE *file = NULL;
  distscan_status status = open_stream(request->path, array->name, &file);
  if (status) return status;
  array->handle = file;
  struct stat about = {0};
  fstat(fileno(file), &about);
  // A descriptor may lead to a file, but other processes cannot open it.
  array->is_spooled = !S_ISREG(about.st_mode) || file == stdin ||
                      (request->for_others && descriptor_named(request->path) != NO_DESCRIPTOR);
  status = how->read_header(request, file, array);
  if (ferror(file)) return cannot_open(array->name);
  if (!status && array->is_spooled) status = check_layout(array, request->dtype); // before the wait
  if (!status && array->is_spooled) status = spool_pipe(how->has_count, file, array);
  if (status) return status;
  const uint64_t header = array->stored.data_offset;
  array->needs_reordering = array->stored.fortran_order;
  return how->measure(array->name,
                      array->is_spooled ? spool_size(&array->spooled)
                                        : ds_at_least((uint64_t)about.st_size, header) - header,
                      &array->stored);
}

distscan_status packed_open_again(const read_request *request, array_file *array) {
  array->handle = fopen(request->path, "r");
  if (array->handle) return DISTSCAN_SUCCESS;
  cannot_open(array->name);
  return BAD_INPUT("%s; every rank must see the file", distscan_last_error());
}

distscan_status packed_read(const array_file *array, const array_part *part) {
  const size_t size = ds_size_of(array->stored.dtype);
  return read_at(fileno(array->handle), array->stored.data_offset + part->first * size,
                 part->values, part->count * size)
             ? DISTSCAN_SUCCESS
             : RUN_FAILED("cannot read %s: %s", array->name, transfer_failure());
}

static distscan_status read_run(void *array, uint64_t first, uint64_t count, void *values) {
  return read_array(array, &(array_part){.values = values, .first = first, .count = count});
}

distscan_status packed_reorder(array_file *array, spool *ordered) {
  return spool_fortran(&array->stored, read_run, array, ordered);
}

// The kernel's own read-ahead sees no pattern in a rank's strides, least of all in reverse.
void packed_expect(const array_file *array, uint64_t first, uint64_t count) {
  const size_t size = ds_size_of(array->stored.dtype);
  posix_fadvise(fileno(array->handle), (off_t)(array->stored.data_offset + first * size),
                (off_t)(count * size), POSIX_FADV_WILLNEED);
}

void packed_close(void *handle) { close_stream(handle); }
