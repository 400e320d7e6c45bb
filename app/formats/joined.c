#include "app/formats/joined.h"

#include <inttypes.h>
#include <stdlib.h>

#include "app/common/progress.h"

enum { PIECE_ITEMS = 1 << 17, NONE = -1 };

typedef struct joined {
  read_request request;
  const part_list *parts;
  int current; // the one that is open
  array_file part;
  decoding how;
  any_element undecoded[PIECE_ITEMS], decoded[PIECE_ITEMS];
} joined;

// ---- One part ----

static distscan_dtype decoded_dtype(const joined *all) {
  return all->how.to ? all->how.to : all->part.stored.dtype;
}

static void close_part(joined *all) {
  if (all->current != NONE) close_array(&all->part);
  free_watch_list(all->part.files);
  all->part.files = NULL;
  all->current = NONE;
}

static distscan_status open_part(joined *all, int index) {
  close_part(all);
  all->current = index;
  all->request.path = all->parts->paths[index];
  all->part = array_named(all->request.path, all->request.kind);
  return open_array(&all->request, &all->part, &all->how);
}

static distscan_status turn_to(joined *all, int index, const layout *whole) {
  if (all->current == index) return DISTSCAN_SUCCESS;
  const distscan_status status = open_part(all, index);
  const uint64_t *starts = all->parts->starts + index;
  if (!status && decoded_dtype(all) == whole->dtype &&
      all->part.stored.count == (starts[1] - starts[0]) * items_in_slice(&whole->shape))
    return status;
  close_part(all);
  return status ? status : RUN_FAILED("%s was changed during the run", all->request.path);
}

// Of up to PIECE_ITEMS.
static distscan_status read_decoded(joined *all, uint64_t first, uint64_t count, void *values) {
  const array_part stored = {all->part.stored.dtype, all->how.to ? all->undecoded : values, first,
                             count};
  const distscan_status status = read_array(&all->part, &stored);
  if (!status && all->how.to) decode(&all->how, all->undecoded, count, values);
  return status;
}

// ---- The whole, as a format ----

int part_holding(const part_list *parts, uint64_t index) {
  int low = 0;
  for (int high = parts->count; high - low > 1;) {
    const int middle = (low + high) / 2;
    *(parts->starts[middle] <= index ? &low : &high) = middle;
  }
  return low;
}

static distscan_status read_joined(const array_file *array, const array_part *wanted) {
  joined *all = array->handle;
  const uint64_t slice = items_in_slice(&array->stored.shape), *starts = all->parts->starts;
  distscan_status status = DISTSCAN_SUCCESS;
  for (uint64_t done = 0, some = 0; done < wanted->count && !status; done += some) {
    const uint64_t at = wanted->first + done;
    const int index = part_holding(all->parts, at / slice);
    some =
        ds_at_most(ds_at_most(wanted->count - done, starts[index + 1] * slice - at), PIECE_ITEMS);
    status = turn_to(all, index, &array->stored);
    if (!status)
      status = read_decoded(all, at - starts[index] * slice, some,
                            (char *)wanted->values + done * ds_size_of(array->stored.dtype));
  }
  return status;
}

// Puts the parts from `first` to before `end` in their places.
static distscan_status spool_parts(array_file *array, int first, int end, spool *to) {
  joined *all = array->handle;
  const distscan_dtype dtype = array->stored.dtype;
  const uint64_t slice = items_in_slice(&array->stored.shape), size = ds_size_of(dtype);
  const uint64_t last = all->parts->starts[end] * slice;
  distscan_status status = DISTSCAN_SUCCESS;
  for (array_part piece = {dtype, all->decoded, all->parts->starts[first] * slice, 0};
       piece.first < last && !status; piece.first += piece.count) {
    piece.count = ds_at_most(last - piece.first, PIECE_ITEMS);
    status = read_joined(array, &piece);
    if (!status) status = spool_write(to, piece.first * size, piece.values, piece.count * size);
    progress_show((double)(piece.first * size));
  }
  return status;
}

static distscan_status spool_all(array_file *array, spool *ordered) {
  const joined *all = array->handle;
  progress_begin("joining", (double)(array->stored.count * ds_size_of(array->stored.dtype)));
  const distscan_status status = spool_parts(array, 0, all->parts->count, ordered);
  progress_end();
  return status;
}

static void close_joined(void *handle) {
  close_part(handle);
  free(handle);
}

static const format joined_format = {
    .name = "joined", .read = read_joined, .reorder = spool_all, .close = close_joined};

distscan_status joined_open_again(const read_request *request, const part_list *parts,
                                  array_file *array) {
  joined *all = array->handle = calloc(1, sizeof *all);
  if (!all) return DS_OUT_OF_MEMORY();
  array->kind = &joined_format;
  all->request = *request, all->parts = parts, all->current = NONE;
  return DISTSCAN_SUCCESS;
}

// ---- Whether the parts fit ----

typedef struct shape_text {
  char text[200];
} shape_text;

static shape_text spell(const array_shape *shape) {
  shape_text spelled = {""};
  for (int i = 0; i < shape->dimensions; i++)
    add_to_list(spelled.text, sizeof spelled.text,
                format_number(DISTSCAN_UINT64, &shape->extents[i]).text);
  return spelled;
}

static bool has_same_slices(const array_shape *left, const array_shape *right) {
  bool same = left->dimensions == right->dimensions || left->dimensions + right->dimensions == 1;
  for (int i = 1; same && i < left->dimensions; i++) same = left->extents[i] == right->extents[i];
  return same;
}

// `whole` has the name and the layout of the first part that is not empty.
static distscan_status check_fit(const joined *all, const array_file *whole) {
  const array_file *part = &all->part;
  if (decoded_dtype(all) != whole->stored.dtype)
    return BAD_INPUT("%s holds %s, but %s holds %s; the inputs must have one type", part->name,
                     distscan_dtype_name(decoded_dtype(all)), whole->name,
                     distscan_dtype_name(whole->stored.dtype));
  if (!has_same_slices(&part->stored.shape, &whole->stored.shape))
    return BAD_INPUT("%s has the shape (%s), but %s has (%s); inputs are joined along their first "
                     "dimension, and must agree in the others",
                     part->name, spell(&part->stored.shape).text, whole->name,
                     spell(&whole->stored.shape).text);
  if (part->frame != whole->frame)
    return BAD_INPUT(
        "%s has other units, dimensions or coordinates than %s; inputs are joined along their "
        "first dimension, '%.*s', and must agree in the others",
        part->name, whole->name, (int)strcspn(whole->dimension_names, "/"), whole->dimension_names);
  return DISTSCAN_SUCCESS;
}

static void take_as_model(const joined *all, array_file *whole) {
  whole->name = all->part.name;
  whole->stored = (layout){.dtype = decoded_dtype(all), .shape = all->part.stored.shape};
  whole->frame = all->part.frame;
  memcpy(whole->dimension_names, all->part.dimension_names, sizeof whole->dimension_names);
}

static distscan_status take_part(joined *all, int index, array_file *whole) {
  uint64_t *starts = all->parts->starts + index;
  distscan_status status = open_part(all, index);
  for (watch_list *file = NULL; (file = all->part.files);) {
    all->part.files = file->next;
    file->next = whole->files, whole->files = file;
  }
  if (status) return status;
  const uint64_t length = first_extent(&all->part.stored);
  // An empty part has no values whose type could matter.
  if (index == 0 || (*starts == 0 && length > 0))
    take_as_model(all, whole);
  else if (length > 0)
    status = check_fit(all, whole);
  starts[1] = starts[0] + ds_at_most(length, MAX_ELEMENTS + 1);
  whole->stored.count += all->part.stored.count;
  whole->band_bytes = ds_at_least(whole->band_bytes, all->part.band_bytes);
  whole->holds_integers |= all->part.holds_integers;
  if (!status && ds_at_least(starts[1], whole->stored.count) > MAX_ELEMENTS)
    return BAD_INPUT("%s: with it the array is over the limit of 2^56 elements", all->part.name);
  return status;
}

distscan_status joined_open(const read_request *request, const part_list *parts,
                            array_file *array) {
  distscan_status status = joined_open_again(request, parts, array);
  if (status) return status;
  joined *all = array->handle;
  all->request.is_part = true;
  spool held = {0};
  int first_held = NONE;
  bool has_noted = false;
  for (int index = 0; index < parts->count && !status; index++) {
    status = take_part(all, index, array);
    if (!status && all->how.to && !has_noted)
      note_decoding(&all->part, &all->how), has_noted = true;
    if (!status && first_held == NONE && all->part.is_spooled) first_held = index;
    if (!status && first_held != NONE) status = spool_parts(array, index, index + 1, &held);
  }
  all->request.is_part = false;
  if (!status && first_held != NONE) status = spool_parts(array, 0, first_held, &held);
  array_shape *shape = &array->stored.shape;
  shape->dimensions += shape->dimensions == 0;
  shape->extents[0] = parts->starts[parts->count];
  if (first_held != NONE) close_array(array);
  array->spooled = held;
  return status;
}
