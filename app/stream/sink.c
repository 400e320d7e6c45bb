#include "app/stream/sink.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/common/generate.h"
#include "app/common/progress.h"
#include "base/element.h"

enum { PIECE_BYTES = 1 << 20 };

// Faulting a page in costs twice what writing it does, so it takes this many ranks to gain.
enum { MIN_TO_MAP = 3 };

static distscan_status start_file(sink *s) {
  const target *output = s->file.target;
  const int descriptor = fileno(output->file);
  struct stat before = {0}, after = {0};
  fstat(descriptor, &before);
  const distscan_status status = output_start(&s->file);
  if (status || !by_each_rank(s)) return status;
  if (s->continues && fstat(descriptor, &after) == 0 && after.st_size != before.st_size)
    return BAD_INPUT("%s is not as the last run left it; remove its folder to start again",
                     output->temporary);
  return world_size() == 1 || sync_and_uncache(descriptor) ? status : cannot_write(output);
}

distscan_status sink_open(bool in_order, sink *s) {
  const target *output = s->file.target;
  s->in_order = output && (in_order || takes_any_order(&s->file));
  s->piece = malloc(PIECE_BYTES);
  distscan_status status = s->piece ? DISTSCAN_SUCCESS : DS_OUT_OF_MEMORY();
  if (!status && output && world_rank() == 0) status = start_file(s);
  status = agree(status);
  if (status || !by_each_rank(s)) return status;

  share_from_rank_0(&s->file.stored.data_offset, sizeof s->file.stored.data_offset);
  s->mapped = world_size() >= MIN_TO_MAP && suits_mapping(output->temporary);
  s->descriptor = open(output->temporary, s->mapped ? O_RDWR : O_WRONLY);
  s->is_open = s->descriptor >= 0;
  if (!s->is_open)
    return agree(RUN_FAILED("cannot write %s: %s; every rank must see its folder", output->name,
                            strerror(errno)));
  return agree(DISTSCAN_SUCCESS);
}

// The first element and the count go ahead of a piece; a count of 0 ends a rank's turn.
// Synchronous, so that pieces do not pile up on rank 0.
static void tell_rank_0(uint64_t first, uint64_t count) {
  MPI_Ssend((uint64_t[]){first, count}, 2, MPI_UINT64_T, 0, 0, MPI_COMM_WORLD);
}

static void send_to_rank_0(const array_part *part) {
  const size_t size = distscan_dtype_size(part->dtype);
  for (uint64_t done = 0, some = 0; done < part->count; done += some) {
    some = ds_at_most(part->count - done, PIECE_BYTES / size);
    tell_rank_0(part->first + done, some);
    MPI_Send((char *)part->values + done * size, (int)(some * size), MPI_BYTE, 0, 0,
             MPI_COMM_WORLD);
  }
}

// A sum of hashes of each element and its place, so any division into parts gives the same.
static uint64_t digest_of(const array_part *part) {
  const size_t size = ds_size_of(ds_part_of(part->dtype)),
               each = ds_is_complex(part->dtype) ? 2 : 1;
  uint64_t digest = 0;
  for (uint64_t i = 0; i < part->count * each; i++)
    digest += random_at(ds_bits_at(size, part->values, i), part->first * each + i);
  return digest;
}

static distscan_status write_in_place(sink *s, const array_part *part) {
  const size_t size = ds_size_of(part->dtype);
  if (s->verified) s->digest += digest_of(part);
  if (!(s->mapped ? write_mapped : write_at)(s->descriptor,
                                             s->file.stored.data_offset + part->first * size,
                                             part->values, part->count * size))
    return cannot_write(s->file.target);
  if (!s->is_scratch) write_back(s->descriptor, part->count * size, &s->file.written);
  return DISTSCAN_SUCCESS;
}

distscan_status sink_write(sink *s, const array_part *part) {
  const size_t size = ds_size_of(part->dtype);
  if (s->is_open) return write_in_place(s, part);
  if (world_rank() != 0) {
    send_to_rank_0(part);
    return DISTSCAN_SUCCESS;
  }
  return s->in_order
             ? output_put(&s->file, part)
             : spool_write(&s->spooled, part->first * size, part->values, part->count * size);
}

// After a failure it still takes every piece, so that no rank is left waiting.
distscan_status sink_serve(sink *s, distscan_status status) {
  if (s->is_open) return status;
  if (world_rank() != 0) tell_rank_0(0, 0);
  for (int rank = 1; world_rank() == 0 && rank < world_size();) {
    uint64_t told[2];
    MPI_Recv(told, 2, MPI_UINT64_T, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (told[1] == 0) {
      rank++;
      continue;
    }
    MPI_Recv(s->piece, PIECE_BYTES, MPI_BYTE, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (!status)
      status = sink_write(s, &(array_part){s->file.stored.dtype, s->piece, told[0], told[1]});
  }
  return status;
}

static distscan_status write_from_spool(sink *s) {
  array_file held = {
      .stored = s->file.stored, .is_spooled = true, .spooled = spool_take(&s->spooled)};
  progress_begin("writing", (double)(held.stored.count * ds_size_of(held.stored.dtype)));
  const distscan_status status = output_copy(&s->file, (array_file *[]){&held}, 1, 0);
  progress_end();
  close_array(&held);
  return status;
}

// Takes this rank's share of the file off its digest.
static distscan_status read_back(sink *s) {
  const layout *stored = &s->file.stored;
  const size_t size = ds_size_of(stored->dtype);
  const uint64_t end = shard_start(stored->count, 1);
  const int descriptor = open(s->file.target->temporary, O_RDONLY);
  bool read = descriptor >= 0;
  for (array_part part = {stored->dtype, s->piece, shard_start(stored->count, 0), 0};
       read && part.first < end; part.first += part.count) {
    part.count = ds_at_most(end - part.first, PIECE_BYTES / sizeof(any_element));
    read = read_at(descriptor, stored->data_offset + part.first * size, part.values,
                   part.count * size);
    if (read) s->digest -= digest_of(&part);
  }
  const distscan_status status =
      read ? DISTSCAN_SUCCESS
           : RUN_FAILED("cannot read %s back: %s", s->file.target->name, transfer_failure());
  if (descriptor >= 0) close(descriptor);
  return status;
}

static distscan_status verify_file(sink *s) {
  const distscan_status status = agree(read_back(s));
  MPI_Allreduce(MPI_IN_PLACE, &s->digest, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
  if (status || s->digest == 0) return status;
  return RUN_FAILED("verification failed: %s does not hold what was written; its file system may "
                    "not let several nodes write one file",
                    s->file.target->name);
}

distscan_status sink_sync(const sink *s, distscan_status status) {
  // A network file system may report a failed write only now.
  if (!status && !s->is_scratch &&
      !(s->verified ? sync_and_uncache(s->descriptor) : fsync(s->descriptor) == 0))
    status = cannot_write(s->file.target);
  return agree(status);
}

distscan_status sink_finish(sink *s) {
  distscan_status status = DISTSCAN_SUCCESS;
  if (s->file.target && world_rank() == 0)
    status = output_finish(&s->file, s->in_order ? status : write_from_spool(s));
  status = s->is_open ? sink_sync(s, status) : agree(status);
  return status || !s->file.target || !s->is_open || !s->verified ? status : verify_file(s);
}

void sink_close(sink *s) {
  output_finish(&s->file, DISTSCAN_ERROR_FAILED); // if a failure has left it open
  if (s->is_open) close(s->descriptor);
  spool_close(&s->spooled);
  free(s->piece);
  *s = (sink){0};
}
