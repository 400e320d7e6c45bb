#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "app/io/array.h"
#include "app/io/npy.h"
#include "app/io/text.h"

static distscan_status cannot_read(const char *path) {
  return BAD_INPUT("cannot read %s: %s", path, strerror(errno));
}

static distscan_status find_layout(const char *path, format kind, distscan_dtype dtype,
                                   layout *stored) {
  struct stat status_of_file = {0};
  if (!is_standard_stream(path) && stat(path, &status_of_file) != 0) return cannot_read(path);
  if (!S_ISREG(status_of_file.st_mode))
    return BAD_INPUT("%s: binary input must be a regular file, so that each rank can read its part",
                     path);
  const uint64_t bytes = (uint64_t)status_of_file.st_size;
  FILE *file = fopen(path, "r");
  if (!file) return cannot_read(path);
  const distscan_status status = kind == FORMAT_RAW ? raw_layout(path, bytes, dtype, stored)
                                                    : npy_layout(path, file, bytes, stored);
  fclose(file);
  if (!status && !dtype && stored->dtype == DISTSCAN_BFLOAT16)
    return BAD_INPUT(
        "%s: it holds opaque 2-byte elements; if they are bfloat16, pass --dtype bfloat16", path);
  if (!status && dtype && dtype != stored->dtype)
    return BAD_INPUT("%s holds %s, not the %s of --dtype; to widen the result use --out-dtype",
                     path, distscan_dtype_name(stored->dtype), distscan_dtype_name(dtype));
  return status;
}

static distscan_status share_layout(const array_source *source, layout *stored) {
  const distscan_status status =
      agree(world_rank() == 0 ? find_layout(source->path, source->kind, source->dtype, stored)
                              : DISTSCAN_SUCCESS);
  if (!status) share_from_rank_0(stored, sizeof *stored);
  return status;
}

distscan_status read_shape(const array_source *source, array_shape *shape) {
  layout stored = {0};
  const distscan_status status = share_layout(source, &stored);
  *shape = stored.shape;
  return status;
}

static distscan_status read_binary(const array_source *source, shard *part, ds_span *span) {
  layout stored = {0};
  distscan_status status = share_layout(source, &stored);
  if (status) return status;
  ds_begin_span(span, "read");
  *part = shard_of(stored.dtype, stored.count, source->grain);
  status = shard_allocate(part);
  if (!status) status = read_binary_part(source->path, &stored, part);
  ds_end_span(span);
  return agree(status);
}

static distscan_status read_whole_text(const char *path, distscan_dtype dtype, shard *whole) {
  if (is_standard_stream(path)) return read_text("standard input", stdin, dtype, whole);
  FILE *file = fopen(path, "r");
  if (!file) return cannot_read(path);
  const distscan_status status = read_text(path, file, dtype, whole);
  fclose(file);
  return status;
}

static void deal_out(const shard *whole, uint64_t grain, const shard *part) {
  const size_t size = distscan_dtype_size(part->dtype);
  if (world_rank() != 0) {
    for (uint64_t at = 0; at < part->count; at += PIECE_ITEMS)
      MPI_Recv((char *)part->values + at * size, (int)(next_piece(part->count - at) * size),
               MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return;
  }
  memcpy(part->values, whole->values, part->count * size);
  for (int rank = 1; rank < world_size(); rank++) {
    const uint64_t end = shard_start(part->whole_count, grain, rank + 1);
    for (uint64_t at = shard_start(part->whole_count, grain, rank); at < end; at += PIECE_ITEMS)
      MPI_Send((char *)whole->values + at * size, (int)(next_piece(end - at) * size), MPI_BYTE,
               rank, 0, MPI_COMM_WORLD);
  }
}

// Standard input reaches only rank 0, and no rank knows where its lines start: rank 0 reads it all.
static distscan_status read_and_deal_text(const array_source *source, shard *part, ds_span *span) {
  const distscan_dtype dtype = source->dtype ? source->dtype : source->text_dtype;
  ds_begin_span(span, "read");
  shard whole = {0};
  distscan_status status =
      agree(world_rank() == 0 ? read_whole_text(source->path, dtype, &whole) : DISTSCAN_SUCCESS);
  if (!status) {
    share_from_rank_0(&whole.dtype, sizeof whole.dtype);
    share_from_rank_0(&whole.count, sizeof whole.count);
    *part = shard_of(whole.dtype, whole.count, source->grain);
    status = agree(shard_allocate(part));
  }
  if (!status) deal_out(&whole, source->grain, part);
  free(whole.values);
  ds_end_span(span);
  return status;
}

distscan_status read_array(const array_source *source, shard *part, ds_span *span) {
  return (source->kind == FORMAT_TEXT ? read_and_deal_text : read_binary)(source, part, span);
}
