#include "app/formats/output.h"

#include <stdlib.h>
#include <unistd.h>

#include "app/common/progress.h"
#include "app/files/gzip.h"
#include "base/element.h"

static bool is_compressed(const output_file *out) {
  return !out->kind->dataset && has_gzip_name(out->name);
}

bool has_places(const output_file *out) {
  return !out->kind->print && !out->kind->put && *out->target->temporary && !is_compressed(out);
}

static uint64_t offset_of(const layout *stored, uint64_t index) {
  return stored->data_offset + index * ds_size_of(stored->dtype);
}

distscan_status output_start(output_file *out) {
  const int descriptor = fileno(out->target->file);
  out->stream = out->target->file;
  distscan_status status =
      is_compressed(out) ? gzip_open(out->name, descriptor, "w", &out->stream) : DISTSCAN_SUCCESS;
  if (!status && out->kind->start) status = out->kind->start(out);
  if (status || !has_places(out)) return status;
  const off_t end = (off_t)offset_of(&out->stored, out->stored.count);
  struct stat about;
  const bool ready = fflush(out->stream) == 0 && fstat(descriptor, &about) == 0 &&
                     (about.st_size >= end || ftruncate(descriptor, end) == 0);
  return ready ? DISTSCAN_SUCCESS : cannot_write(out->target);
}

static distscan_status note_written(output_file *out, bool written, uint64_t bytes) {
  if (!written) return cannot_write(out->target);
  if (*out->target->temporary) write_back(fileno(out->target->file), bytes, &out->written);
  return DISTSCAN_SUCCESS;
}

distscan_status output_bytes(output_file *out, const void *bytes, size_t size) {
  return note_written(out, fwrite(bytes, 1, size, out->stream) == size, size);
}

distscan_status output_put(output_file *out, const array_part *part) {
  const format *kind = out->kind;
  const size_t bytes = part->count * ds_size_of(part->dtype);
  if (kind->put) {
    const distscan_status status = kind->put(out, part);
    return status ? status : note_written(out, true, bytes);
  }
  if (kind->print)
    return note_written(out, kind->print(out->stream, part->dtype, part->values, part->count),
                        bytes);
  if (!has_places(out)) return output_bytes(out, part->values, bytes);
  return note_written(
      out, write_at(fileno(out->stream), offset_of(&out->stored, part->first), part->values, bytes),
      bytes);
}

distscan_status output_copy(output_file *out, array_file *const columns[], int count,
                            uint64_t first) {
  enum { PIECE_BYTES = 1 << 20 };
  const distscan_dtype dtype = out->stored.dtype;
  const size_t size = distscan_dtype_size(dtype), width = (size_t)count;
  char *rows = malloc((size_t)2 * PIECE_BYTES);
  if (!rows) return DS_OUT_OF_MEMORY();
  char *column = count > 1 ? rows + PIECE_BYTES : rows;
  distscan_status status = DISTSCAN_SUCCESS;
  for (uint64_t done = 0, some = 0; done * width < out->stored.count && !status; done += some) {
    some = ds_at_most(out->stored.count / width - done, PIECE_BYTES / size / width);
    for (size_t i = 0; i < width && !status; i++) {
      status = read_array(columns[i], &(array_part){dtype, column, first + done, some});
      for (uint64_t row = 0; count > 1 && row < some && !status; row++)
        ds_copy_element(size, rows, row * width + i, column, row);
    }
    if (!status) status = output_put(out, &(array_part){dtype, rows, done * width, some * width});
    progress_show((double)((first + done) * width * size));
  }
  free(rows);
  return status;
}

distscan_status output_finish(output_file *out, distscan_status status) {
  char failure[DS_MESSAGE_BYTES];
  snprintf(failure, sizeof failure, "%s", distscan_last_error());
  distscan_status finished = out->handle ? out->kind->finish(out) : DISTSCAN_SUCCESS;
  if (out->stream && out->stream != out->target->file && fclose(out->stream) != 0)
    finished = cannot_write(out->target);
  out->handle = out->stream = NULL;
  return status ? DS_FAIL(status, "%s", failure) : finished;
}
