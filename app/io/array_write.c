#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "app/io/array.h"
#include "app/io/npy.h"
#include "app/io/text.h"

static distscan_status write_piece(const target *output, format kind, distscan_dtype dtype,
                                   const void *values, uint64_t count) {
  const bool written = kind == FORMAT_TEXT ? write_text(output->file, dtype, values, count)
                                           : fwrite(values, distscan_dtype_size(dtype), count,
                                                    output->file) == count;
  return written ? DISTSCAN_SUCCESS
                 : RUN_FAILED("cannot write %s: %s", output->name, strerror(errno));
}

// An empty piece ends a part. Synchronous sends, so that pieces do not pile up on rank 0.
static void send_part(const shard *part) {
  const size_t size = distscan_dtype_size(part->dtype);
  for (uint64_t at = 0; at < part->count; at += PIECE_ITEMS)
    MPI_Ssend((char *)part->values + at * size, (int)(next_piece(part->count - at) * size),
              MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  MPI_Ssend(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
}

// After a failed write it still takes every piece, so that no sender is left waiting.
static distscan_status write_parts_in_turn(const target *output, format kind, const shard *own,
                                           void *piece) {
  const int size = (int)distscan_dtype_size(own->dtype);
  distscan_status status = write_piece(output, kind, own->dtype, own->values, own->count);
  for (int rank = 1, bytes = 0; rank < world_size(); rank += bytes == 0) {
    MPI_Status received;
    MPI_Recv(piece, PIECE_ITEMS * size, MPI_BYTE, rank, 0, MPI_COMM_WORLD, &received);
    MPI_Get_count(&received, MPI_BYTE, &bytes);
    if (!status) status = write_piece(output, kind, own->dtype, piece, (uint64_t)(bytes / size));
  }
  return status;
}

// For text, whose lines have no fixed place, and for pipes and devices, which have no places.
static distscan_status write_through_rank_0(const target *output, format kind, const shard *part) {
  const bool root = world_rank() == 0;
  void *piece = NULL;
  distscan_status status =
      agree(root ? allocate_elements(part->dtype, PIECE_ITEMS, &piece) : DISTSCAN_SUCCESS);
  if (!status && root)
    status = write_parts_in_turn(output, kind, part, piece);
  else if (!status)
    send_part(part);
  free(piece);
  return status;
}

distscan_status write_array(const target *output, format kind, const array_shape *shape,
                            const shard *part, ds_span *span) {
  ds_begin_span(span, "write");
  signal(SIGXFSZ, SIG_IGN); // so that a file size limit is a failed write, not a killed rank
  const char *path = output->temporary;
  char header[NPY_HEADER_ROOM] = {0};
  const size_t header_bytes = kind == FORMAT_NPY ? npy_make_header(part->dtype, shape, header) : 0;
  if (world_rank() == 0)
    fwrite(header, 1, header_bytes, output->file); // target_flush reports failure
  const distscan_status status = kind != FORMAT_TEXT && *path
                                     ? write_binary_part(output->name, path, header_bytes, part)
                                     : write_through_rank_0(output, kind, part);
  ds_end_span(span);
  return agree(status);
}
