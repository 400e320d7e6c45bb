#include "app/stream/operands.h"

#include <inttypes.h>
#include <math.h>

#include "app/common/number.h"
#include "app/formats/formats.h"
#include "app/formats/text/dictionary.h"
#include "base/element.h"

// ---- One value for each element, or for each place along the axis ----

static distscan_status request_for(const options *o, const operands *beside, const char *path,
                                   read_request *request) {
  *request = (read_request){.path = path, .memory = beside->memory, .as_stored = o->no_decode};
  request->kind = format_of_path(path);
  if (is_standard_stream(path) || !request->kind)
    return BAD_INPUT("%s: keys, flags and coefficients come from a file whose name ends in %s",
                     path, list_extensions().text);
  return DISTSCAN_SUCCESS;
}

// As many elements in another shape would pair up wrongly along an axis.
static bool pairs_up(const array_shape *shape, const axis_view *view) {
  return !has_many_scans(view) || shape->dimensions < 2 ||
         (shape->dimensions == view->shape.dimensions &&
          memcmp(shape->extents, view->shape.extents,
                 (size_t)shape->dimensions * sizeof *shape->extents) == 0);
}

static distscan_status fit_to_input(const axis_view *view, uint64_t count, operand *array) {
  const layout *stored = &array->from.array.stored;
  if (!pairs_up(&stored->shape, view))
    return BAD_INPUT("%s must have the input's shape, or one dimension", array->from.array.name);
  array->along_axis = stored->count != count;
  if (!array->along_axis || (has_many_scans(view) && stored->count == view->length))
    return DISTSCAN_SUCCESS;
  return BAD_INPUT("%s has %" PRIu64 " elements, but the input has %" PRIu64 "%s",
                   array->from.array.name, stored->count, count,
                   has_many_scans(view) ? "; one for each place along the axis would do too" : "");
}

// Fills `part` with the source's elements, as the scan takes them.
typedef distscan_status operand_reader(source *from, const array_part *part);

static distscan_status read_along_axis(operand *array, operand_reader *read, uint64_t length,
                                       const chunk *part, char *values) {
  const size_t size = ds_size_of(array->dtype);
  const uint64_t first = part->first_row % length, distinct = ds_at_most(part->rows, length);
  const uint64_t to_end = ds_at_most(distinct, length - first);
  distscan_status status = read(&array->from, &(array_part){array->dtype, values, first, to_end});
  if (!status)
    status = read(&array->from,
                  &(array_part){array->dtype, values + to_end * size, 0, distinct - to_end});
  // From the last, so that no value is overwritten before it is spread.
  for (uint64_t row = part->rows; row-- > 0 && !status;)
    fill_with(array->dtype, values + row * part->width * size, values + row % length * size,
              part->width);
  return status;
}

static distscan_status read_operand(operand *array, operand_reader *read, const axis_view *view,
                                    const chunk *part, void *values) {
  if (array->along_axis && part->rows > 0)
    return read_along_axis(array, read, view->length, part, values);
  distscan_status status = DISTSCAN_SUCCESS;
  for (uint64_t i = 0; i < count_runs(part) && !status; i++) {
    const array_part run = run_of(part, i, array->dtype, values);
    status = read(&array->from, &run);
  }
  return status;
}

// ---- Keys and flags ----

static distscan_dtype unsigned_of_size(uint64_t size) {
  static const distscan_dtype types[] = {
      [1] = DISTSCAN_UINT8, [2] = DISTSCAN_UINT16, [4] = DISTSCAN_UINT32, [8] = DISTSCAN_UINT64};
  return size < DS_LENGTH(types) ? types[size] : DISTSCAN_DTYPE_DEFAULT;
}

// A raw file's keys or flags are as wide as its size says. It was opened as bytes.
static distscan_status find_raw_type(source *keys, uint64_t count) {
  const uint64_t bytes = keys->array.stored.count;
  if (count == 0) return DISTSCAN_SUCCESS;
  const distscan_dtype dtype = bytes % count ? 0 : unsigned_of_size(bytes / count);
  if (dtype) {
    keys->array.stored = flat_layout(dtype, count);
    return DISTSCAN_SUCCESS;
  }
  return BAD_INPUT("%s: its %" PRIu64 " bytes are not 1, 2, 4 or 8 for each of the input's %" PRIu64
                   " elements",
                   keys->array.name, bytes, count);
}

static distscan_status open_keys(const options *o, const axis_view *view, uint64_t count,
                                 operands *beside) {
  operand *keys = &beside->keys;
  if (keys->from.home) return DISTSCAN_SUCCESS; // from the pass before
  read_request request;
  distscan_status status = request_for(o, beside,
                                       o->keys     ? o->keys
                                       : o->groups ? o->groups
                                                   : o->flags,
                                       &request);
  if (!o->flags) request.as_stored = true; // decoding could only round two of them alike
  if (status) return status;
  if (request.kind->is_untyped) request.dtype = DISTSCAN_UINT8;
  status = source_open(&request, NULL, &keys->from);
  if (!status && request.kind->is_untyped) status = find_raw_type(&keys->from, count);
  if (!status && ds_is_complex(source_dtype(&keys->from)))
    status = BAD_INPUT("%s: keys and flags cannot be complex", keys->from.array.name);
  keys->dtype = unsigned_of_size(ds_size_of(source_dtype(&keys->from)));
  return status ? status : fit_to_input(view, count, keys);
}

// The library compares bits. Here both zeros are one value, as are all NaNs, and all that is true.
static distscan_status read_settled(source *from, const array_part *keys) {
  const distscan_dtype dtype = source_dtype(from);
  const size_t size = ds_size_of(dtype);
  const distscan_status status = source_read(from, keys);
  if (status) return status;
  for (uint64_t i = 0; dtype == DISTSCAN_BOOL && i < keys->count; i++)
    ds_put_bits(size, keys->values, i, ds_integer_at(dtype, keys->values, i));
  for (uint64_t i = 0; ds_is_float(dtype) && i < keys->count; i++) {
    const double value = ds_real_at(dtype, keys->values, i);
    if (value == 0 || isnan(value)) ds_put_bits(size, keys->values, i, value == 0 ? 0 : UINT64_MAX);
  }
  return DISTSCAN_SUCCESS;
}

enum { PIECE_ITEMS = 8192 };

static distscan_status number_groups(operand *keys, dictionary *numbered, spool *numbers) {
  const size_t size = ds_size_of(keys->dtype);
  const uint64_t count = keys->from.array.stored.count;
  uint64_t values[PIECE_ITEMS];
  distscan_status status = DISTSCAN_SUCCESS;
  for (array_part piece = {keys->dtype, values, 0, 0}; !status && piece.first < count;
       piece.first += piece.count) {
    piece.count = ds_at_most(count - piece.first, PIECE_ITEMS);
    status = read_settled(&keys->from, &piece);
    for (uint64_t i = 0; i < piece.count && !status; i++) {
      uint32_t number = 0;
      status = dictionary_add(numbered, (row_key){(const char *)values + i * size, size}, &number);
      if (!status) status = spool_append(numbers, &number, sizeof number);
    }
  }
  return status;
}

typedef struct grouped_keys {
  operand *keys;
  grouping *groups;
} grouped_keys;

static distscan_status replace_by_heads(void *how, array_file *array, spool *heads) {
  const grouped_keys *own = how;
  dictionary numbered = {0};
  spool numbers = {.room = array->spooled.room};
  distscan_status status = number_groups(own->keys, &numbered, &numbers);
  if (!status) status = grouping_open(&numbers, numbered.sizes, numbered.count, own->groups, heads);
  spool_close(&numbers);
  dictionary_close(&numbered);
  return status;
}

distscan_status open_groups(const options *o, uint64_t count, operands *beside, grouping *groups) {
  operand *keys = &beside->keys;
  distscan_status status = open_keys(o, &(axis_view){0}, count, beside);
  if (!status)
    status = source_rearrange(&keys->from, replace_by_heads, &(grouped_keys){keys, groups});
  keys->from.array.stored = flat_layout(DISTSCAN_UINT8, count);
  return status;
}

distscan_status read_keys(operands *beside, const axis_view *view, const chunk *part,
                          void *values) {
  if (!beside->period) return read_operand(&beside->keys, read_settled, view, part, values);
  for (uint64_t row = 0; row < part->rows; row++)
    memset((char *)values + row * part->width,
           (part->first_row + row) % view->length % beside->period == 0, part->width);
  return DISTSCAN_SUCCESS;
}

static distscan_status attach_segments(const options *o, const axis_view *view, uint64_t count,
                                       operands *beside, distscan_options *scan) {
  const bool many_outer = has_many_scans(view) && view->outer > 1 && count > 0;
  const bool one_period = !many_outer || (o->segment && view->length % o->segment == 0);
  scan->inner = row_items(view);
  scan->segment_length = one_period ? o->segment : view->length;
  // Along an axis that --segment does not divide, one period cannot say both.
  if (!one_period) beside->period = o->segment;
  if (o->table.keys.count > 0 || o->groups || beside->period) beside->keys.dtype = DISTSCAN_UINT8;
  const distscan_status status =
      o->keys || o->flags ? open_keys(o, view, count, beside) : DISTSCAN_SUCCESS;
  *(o->keys ? &scan->key_dtype : &scan->flag_dtype) = beside->keys.dtype;
  return status;
}

// ---- Coefficients ----

distscan_status open_coeffs(const options *o, operands *beside) {
  if (!has_coeff_file(o)) return DISTSCAN_SUCCESS;
  read_request request;
  const distscan_status status = request_for(o, beside, o->coeff, &request);
  const distscan_dtype named = o->out_dtype ? o->out_dtype : o->dtype;
  if (named == DISTSCAN_UINT64 || ds_is_complex(named)) request.text_dtype = named;
  if (!status && request.kind->is_untyped) request.dtype = named;
  request.opaque_is_bfloat16 = named == DISTSCAN_BFLOAT16;
  return status ? status : source_open(&request, NULL, &beside->coeffs.from);
}

bool has_real_coeffs(const options *o, const operands *beside) {
  if (beside->coeffs.from.home) return ds_is_float(source_dtype(&beside->coeffs.from));
  return o->coeff && parse_number(o->coeff, DISTSCAN_INT64, &(int64_t){0}) == NOT_AN_INTEGER;
}

bool has_complex_coeffs(const options *o, const operands *beside) {
  if (beside->coeffs.from.home) return ds_is_complex(source_dtype(&beside->coeffs.from));
  return o->coeff && is_written_as_complex(o->coeff);
}

distscan_status find_fractions(const options *o, operands *beside, bool *found) {
  source *from = &beside->coeffs.from;
  *found = has_real_coeffs(o, beside);
  if (!*found || !from->home) return DISTSCAN_SUCCESS;
  *found = false;
  uint64_t values[PIECE_ITEMS];
  distscan_status status = DISTSCAN_SUCCESS;
  for (array_part piece = {source_dtype(from), values, 0, 0};
       world_rank() == 0 && !status && !*found && piece.first < from->array.stored.count;
       piece.first += piece.count) {
    piece.count = ds_at_most(from->array.stored.count - piece.first, PIECE_ITEMS);
    status = source_read(from, &piece);
    for (uint64_t i = 0; i < piece.count && !status; i++)
      *found |= fmodl(exact_number_at(piece.dtype, values, i), 1) != 0;
  }
  share_from_rank_0(found, sizeof *found);
  return agree(status);
}

// For a scan of integers, whose coefficients are of its own type. None may change.
static distscan_status convert_coeffs(const source *from, const array_part *coeffs,
                                      const array_part *converted) {
  const distscan_dtype dtype = converted->dtype;
  for (uint64_t i = 0; i < coeffs->count; i++) {
    const long double given = exact_number_at(coeffs->dtype, coeffs->values, i);
    const uint64_t size = fabsl(given) < 0x1p64L ? (uint64_t)fabsl(given) : 0;
    ds_put_bits(ds_size_of(dtype), converted->values, i, given < 0 ? 0 - size : size);
    if (exact_number_at(dtype, converted->values, i) != given)
      return BAD_INPUT(
          "%s: coefficient %" PRIu64
          ", %s, is no %s, the output's type; scan floats, or a wider type",
          from->array.name, coeffs->first + i,
          format_number(coeffs->dtype, (char *)coeffs->values + i * ds_size_of(coeffs->dtype)).text,
          distscan_dtype_name(dtype));
  }
  return DISTSCAN_SUCCESS;
}

static distscan_status read_converted(source *from, const array_part *part) {
  if (source_dtype(from) == part->dtype) return source_read(from, part);
  uint64_t piece[PIECE_ITEMS];
  distscan_status status = DISTSCAN_SUCCESS;
  for (uint64_t done = 0; done < part->count && !status; done += PIECE_ITEMS) {
    const array_part stored = {source_dtype(from), piece, part->first + done,
                               ds_at_most(part->count - done, PIECE_ITEMS)};
    const array_part converted = {.dtype = part->dtype,
                                  .values = (char *)part->values + done * ds_size_of(part->dtype)};
    status = source_read(from, &stored);
    if (!status) status = convert_coeffs(from, &stored, &converted);
  }
  return status;
}

distscan_status read_coeffs(operands *beside, const axis_view *view, const chunk *part,
                            void *values) {
  return read_operand(&beside->coeffs, read_converted, view, part, values);
}

// The output's, which is fastest, if that holds them all; else floats keep their own.
static distscan_dtype real_coeff_dtype(distscan_dtype given, distscan_dtype out_dtype) {
  if (ds_is_complex(out_dtype))
    return ds_size_of(ds_part_of(given)) < 8 && (!ds_is_integer(given) || ds_size_of(given) < 4)
               ? out_dtype
               : DISTSCAN_COMPLEX128;
  if (ds_is_float(given)) return ds_size_of(given) < ds_size_of(out_dtype) ? out_dtype : given;
  return 8 * (int)ds_size_of(given) <= ds_significand_bits(out_dtype) ? out_dtype
                                                                      : DISTSCAN_FLOAT64;
}

static distscan_status attach_coeffs(const options *o, const axis_view *view, uint64_t count,
                                     operands *beside, distscan_options *scan) {
  const bool real = !ds_is_integer(scan->out_dtype);
  operand *coeffs = &beside->coeffs;
  if (has_complex_coeffs(o, beside) && !ds_is_complex(scan->out_dtype))
    return BAD_INPUT("--coeff is complex, so --out-dtype must be too");
  if (coeffs->from.home) {
    scan->coeff_dtype = coeffs->dtype =
        real ? real_coeff_dtype(source_dtype(&coeffs->from), scan->out_dtype) : scan->out_dtype;
    const distscan_status status =
        real ? source_convert(&coeffs->from, coeffs->dtype) : DISTSCAN_SUCCESS;
    return status ? status : fit_to_input(view, count, coeffs);
  }
  scan->coeff_dtype = real ? real_coeff_dtype(DISTSCAN_FLOAT64, scan->out_dtype) : scan->out_dtype;
  scan->constant_coeff = &beside->constant_coeff;
  const parsed result = parse_number(o->coeff, scan->coeff_dtype, &beside->constant_coeff);
  return agree(result == PARSED
                   ? DISTSCAN_SUCCESS
                   : BAD_INPUT("--coeff '%s' %s %s%s", o->coeff, parse_complaint(result),
                               distscan_dtype_name(scan->coeff_dtype),
                               real ? "" : ", the output's type"));
}

distscan_status attach_operands(const options *o, const axis_view *view, uint64_t count,
                                operands *beside, distscan_options *scan) {
  const distscan_status status = attach_segments(o, view, count, beside, scan);
  return status || !o->coeff ? status : attach_coeffs(o, view, count, beside, scan);
}
