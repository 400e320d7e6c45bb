#include "app/stream/source.h"

#include <stdlib.h>

#include "app/formats/formats.h"
#include "app/formats/joined.h"

enum { PIECE_BYTES = 1 << 20 };

// ---- Reading ----

// A request is the first element and the count; a count of 0 ends a rank's turn.
static void ask_rank_0(uint64_t first, uint64_t count) {
  MPI_Send((uint64_t[]){first, count}, 2, MPI_UINT64_T, 0, 0, MPI_COMM_WORLD);
}

static void fetch_from_rank_0(const array_part *part) {
  const size_t size = ds_size_of(part->dtype);
  for (uint64_t done = 0, some = 0; done < part->count; done += some) {
    some = ds_at_most(part->count - done, PIECE_BYTES / sizeof(any_element));
    ask_rank_0(part->first + done, some);
    MPI_Recv((char *)part->values + done * size, (int)(some * size), MPI_BYTE, 0, 0, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
  }
}

// After a failure it still answers, so that no rank is left waiting.
distscan_status source_serve(source *s, distscan_status status) {
  if (s->home != ON_RANK_0) return status;
  if (world_rank() != 0) ask_rank_0(0, 0);
  for (int rank = 1; world_rank() == 0 && rank < world_size();) {
    uint64_t asked[2];
    MPI_Recv(asked, 2, MPI_UINT64_T, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (asked[1] == 0) {
      rank++;
      continue;
    }
    if (!status)
      status =
          read_array(&s->array, &(array_part){s->array.stored.dtype, s->piece, asked[0], asked[1]});
    MPI_Send(s->piece, (int)(asked[1] * ds_size_of(s->array.stored.dtype)), MPI_BYTE, rank, 0,
             MPI_COMM_WORLD);
  }
  return status;
}

static distscan_status read_undecoded(source *s, const array_part *part) {
  if (s->home == GENERATED)
    generate(s->pattern, s->seed, part);
  else if (s->home == ON_RANK_0 && world_rank() != 0)
    fetch_from_rank_0(part);
  else
    return read_array(&s->array, part);
  return DISTSCAN_SUCCESS;
}

distscan_status source_read(source *s, const array_part *part) {
  if (!s->decoding.to) return read_undecoded(s, part);
  distscan_status status = DISTSCAN_SUCCESS;
  for (uint64_t done = 0, some = 0; done < part->count && !status; done += some) {
    some = ds_at_most(part->count - done, PIECE_BYTES / sizeof(any_element));
    status =
        read_undecoded(s, &(array_part){s->array.stored.dtype, s->piece, part->first + done, some});
    if (!status)
      decode(&s->decoding, s->piece, some,
             (char *)part->values + done * ds_size_of(s->decoding.to));
  }
  return status;
}

distscan_status source_read_chunk(source *s, const chunk *part, void *values) {
  distscan_status status = DISTSCAN_SUCCESS;
  for (uint64_t i = 0; i < count_runs(part) && !status; i++) {
    const array_part run = run_of(part, i, source_dtype(s), values);
    status = source_read(s, &run);
  }
  return status;
}

void source_expect(const source *s, const chunk *part) {
  if (s->home == ON_EACH_RANK && s->array.kind->expect && count_runs(part) == 1)
    s->array.kind->expect(&s->array, part->first_row * part->row_items + part->first_column,
                          part->rows * part->width);
}

// ---- Opening, first on rank 0 ----

static distscan_status allocate_piece(source *s) {
  if (!s->piece) s->piece = calloc(PIECE_BYTES, 1);
  return s->piece ? DISTSCAN_SUCCESS : DS_OUT_OF_MEMORY();
}

static distscan_status open_first(source *s, read_request request, const part_list *several) {
  request.for_others = world_size() > 1;
  const distscan_status status = several ? joined_open(&request, several, &s->array)
                                         : open_array(&request, &s->array, &s->decoding);
  if (!status && s->decoding.to) note_decoding(&s->array, &s->decoding);
  s->home = s->array.is_spooled ? ON_RANK_0 : ON_EACH_RANK;
  return status;
}

static distscan_status open_again(source *s, const read_request *request,
                                  const part_list *several) {
  if (several) return joined_open_again(request, several, &s->array);
  const distscan_status status = watch_file(&s->array.files, s->array.where.file);
  return status ? status : request->kind->open_again(request, &s->array);
}

distscan_status source_open(const read_request *request, const part_list *parts, source *s) {
  const bool root = world_rank() == 0;
  const part_list *several = parts && parts->count > 1 ? parts : NULL;
  array_file *array = &s->array;
  *array = array_named(request->path, request->kind);
  distscan_status status = allocate_piece(s);
  status = agree(root && !status ? open_first(s, *request, several) : status);
  if (status) return status;
  share_from_rank_0(&s->home, sizeof s->home);
  share_from_rank_0(&s->decoding, sizeof s->decoding);
  share_from_rank_0(&array->stored, sizeof array->stored);
  share_from_rank_0(&array->holds_integers, sizeof array->holds_integers);
  share_from_rank_0(array->dimension_names, sizeof array->dimension_names);
  if (several)
    share_from_rank_0(parts->starts, (size_t)(parts->count + 1) * sizeof *parts->starts);
  else if (parts)
    parts->starts[1] = first_extent(&array->stored);
  return agree(!root && s->home == ON_EACH_RANK ? open_again(s, request, several) : status);
}

distscan_status source_of_spool(const char *name, const layout *stored, spool *held, source *s) {
  *s = (source){ON_RANK_0, .array = {name, .stored = *stored, .is_spooled = true,
                                     .spooled = spool_take(held)}};
  return agree(allocate_piece(s));
}

distscan_status source_of_file(const char *path, const layout *stored, source *s) {
  const read_request request = {.path = path, .kind = &raw_format};
  *s = (source){ON_EACH_RANK, .array = {path, request.kind, .stored = *stored}};
  return agree(request.kind->open_again(&request, &s->array));
}

distscan_status source_convert(source *s, distscan_dtype dtype) {
  if (dtype == source_dtype(s)) return DISTSCAN_SUCCESS;
  if (!s->decoding.to) s->decoding = (decoding){.from = s->array.stored.dtype};
  s->decoding.to = dtype;
  return agree(allocate_piece(s));
}

distscan_status source_rearrange(source *s, rearranger *rearrange, void *how) {
  spool rearranged = {.room = s->array.spooled.room};
  distscan_status status = allocate_piece(s);
  if (!status && world_rank() == 0) status = rearrange(how, &s->array, &rearranged);
  close_array(&s->array);
  s->array.spooled = rearranged;
  s->home = ON_RANK_0;
  return agree(status);
}

static distscan_status reorder(void *how, array_file *array, spool *ordered) {
  (void)how;
  return array->kind->reorder(array, ordered);
}

distscan_status source_expect_strips(source *s) {
  return on_any_rank(s->array.band_bytes > 0) ? source_rearrange(s, reorder, NULL)
                                              : DISTSCAN_SUCCESS;
}

source generated_source(pattern kind, uint64_t seed, distscan_dtype dtype, uint64_t count) {
  return (source){GENERATED, .array.stored = flat_layout(dtype, count), .pattern = kind,
                  .seed = seed};
}

void source_release(source *s) {
  close_array(&s->array);
  free(s->piece);
  s->piece = NULL;
}

void source_close(source *s) {
  source_release(s);
  free_watch_list(s->array.files);
  s->array.files = NULL;
}
