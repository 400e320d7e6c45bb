#include "app/operands.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "app/io/array.h"
#include "app/number.h"
#include "base/element.h"

static distscan_status replace_values(shard *old, shard *fresh, distscan_status status) {
  free(old->values);
  *old = *fresh;
  return agree(status);
}

// ---- One value for each element, or for each place along the axis ----

// Collective. Gives every rank all of a sharded array.
static distscan_status gather_everywhere(shard *part, uint64_t grain) {
  const size_t size = distscan_dtype_size(part->dtype);
  shard whole = {part->dtype, NULL, 0, part->whole_count, part->whole_count};
  const distscan_status status = agree(shard_allocate(&whole));
  if (!status) memcpy((char *)whole.values + part->first * size, part->values, part->count * size);
  for (int rank = 0; rank < world_size() && !status; rank++) {
    const uint64_t end = shard_start(whole.count, grain, rank + 1);
    for (uint64_t at = shard_start(whole.count, grain, rank); at < end; at += PIECE_ITEMS)
      MPI_Bcast((char *)whole.values + at * size, (int)(next_piece(end - at) * size), MPI_BYTE,
                rank, MPI_COMM_WORLD);
  }
  return replace_values(part, &whole, status);
}

static distscan_status fit_to_input(const char *path, const axis_view *view, const shard *in,
                                    shard *array) {
  if (array->whole_count == in->whole_count) return DISTSCAN_SUCCESS;
  if (!has_many_scans(view) || array->whole_count != view->length)
    return BAD_INPUT("%s has %" PRIu64 " elements, but the input has %" PRIu64 "%s", path,
                     array->whole_count, in->whole_count,
                     has_many_scans(view) ? "; one for each place along the axis would do too"
                                          : "");
  distscan_status status = gather_everywhere(array, row_items(view));
  if (status) return status;
  shard spread = {array->dtype, NULL, in->first, in->count, in->whole_count};
  status = shard_allocate(&spread);
  const size_t size = distscan_dtype_size(array->dtype);
  for (uint64_t i = 0; !status && i < in->count; i++)
    ds_put_bits(size, spread.values, i,
                ds_bits_at(size, array->values, (in->first + i) / view->inner % view->length));
  return replace_values(array, &spread, status);
}

// As many elements in another shape would pair up wrongly along an axis.
static distscan_status check_shape(const array_source *source, const axis_view *view) {
  if (source->kind != FORMAT_NPY || !has_many_scans(view)) return DISTSCAN_SUCCESS;
  array_shape shape;
  const distscan_status status = read_shape(source, &shape);
  if (status || shape.dimensions < 2) return status;
  const bool same = shape.dimensions == view->shape.dimensions &&
                    memcmp(shape.extents, view->shape.extents,
                           (size_t)shape.dimensions * sizeof *shape.extents) == 0;
  return same ? DISTSCAN_SUCCESS
              : BAD_INPUT("%s must have the input's shape, or one dimension", source->path);
}

static distscan_status open_source(const char *path, const axis_view *view, array_source *source) {
  *source = (array_source){.path = path, .grain = row_items(view)};
  if (is_standard_stream(path) || format_of_path(path, "", &source->kind))
    return BAD_INPUT("%s: keys, flags and coefficients come from a file whose name ends in .npy, "
                     ".bin, .raw, .txt, .csv or .tsv",
                     path);
  return DISTSCAN_SUCCESS;
}

static distscan_status read_beside(const array_source *source, const axis_view *view,
                                   shard *array) {
  const distscan_status status = check_shape(source, view);
  return status ? status : read_array(source, array, &(ds_span){0});
}

// ---- Keys and flags ----

static distscan_dtype unsigned_of_size(uint64_t size) {
  static const distscan_dtype types[] = {
      [1] = DISTSCAN_UINT8, [2] = DISTSCAN_UINT16, [4] = DISTSCAN_UINT32, [8] = DISTSCAN_UINT64};
  return size < DS_LENGTH(types) ? types[size] : DISTSCAN_DTYPE_DEFAULT;
}

// A raw file's marks are as wide as its size says.
static distscan_status find_raw_type(array_source *source, uint64_t count) {
  array_shape bytes;
  source->dtype = DISTSCAN_UINT8;
  const distscan_status status = read_shape(source, &bytes);
  if (status || count == 0) return status;
  source->dtype = bytes.extents[0] % count ? 0 : unsigned_of_size(bytes.extents[0] / count);
  return source->dtype
             ? DISTSCAN_SUCCESS
             : BAD_INPUT("%s: its %" PRIu64
                         " bytes are not 1, 2, 4 or 8 for each of the input's %" PRIu64 " elements",
                         source->path, bytes.extents[0], count);
}

// The library compares bits. Here both zeros are one value, as are all NaNs, and all that is true.
static void settle_bits(shard *marks) {
  const distscan_dtype dtype = marks->dtype;
  const size_t size = distscan_dtype_size(dtype);
  for (uint64_t i = 0; dtype == DISTSCAN_BOOL && i < marks->count; i++)
    ds_put_bits(size, marks->values, i, ds_integer_at(dtype, marks->values, i));
  for (uint64_t i = 0; ds_is_float(dtype) && i < marks->count; i++) {
    const double value = ds_real_at(dtype, marks->values, i);
    if (value == 0 || isnan(value))
      ds_put_bits(size, marks->values, i, value == 0 ? 0 : UINT64_MAX);
  }
  marks->dtype = unsigned_of_size(size);
}

static distscan_status read_marks(const char *path, const axis_view *view, const shard *in,
                                  shard *marks) {
  array_source source;
  distscan_status status = open_source(path, view, &source);
  if (!status && source.kind == FORMAT_RAW) status = find_raw_type(&source, in->whole_count);
  if (!status) status = read_beside(&source, view, marks);
  if (status) return status;
  settle_bits(marks);
  return fit_to_input(path, view, in, marks);
}

// For --segment along an axis that it does not divide, where one period cannot say both.
static distscan_status flag_segments(const axis_view *view, uint64_t period, const shard *in,
                                     shard *flags) {
  *flags = (shard){DISTSCAN_UINT8, NULL, in->first, in->count, in->whole_count};
  const distscan_status status = shard_allocate(flags);
  for (uint64_t i = 0; !status && i < in->count; i++)
    ((uint8_t *)flags->values)[i] = (in->first + i) / view->inner % view->length % period == 0;
  return agree(status);
}

static distscan_status attach_segments(const options *o, const axis_view *view, const shard *in,
                                       shard *marks, distscan_options *scan) {
  const bool many_outer = has_many_scans(view) && view->outer > 1 && in->whole_count > 0;
  const bool one_period = !many_outer || (o->segment && view->length % o->segment == 0);
  scan->inner = row_items(view);
  scan->segment_length = one_period ? o->segment : view->length;
  distscan_status status = DISTSCAN_SUCCESS;
  if (o->keys || o->flags)
    status = read_marks(o->keys ? o->keys : o->flags, view, in, marks);
  else if (o->segment && !one_period)
    status = flag_segments(view, o->segment, in, marks);
  if (o->keys)
    scan->keys = marks->values, scan->key_dtype = marks->dtype;
  else
    scan->flags = marks->values, scan->flag_dtype = marks->dtype;
  return status;
}

// ---- Coefficients ----

static bool is_constant(const char *coeff) {
  return parse_number(coeff, DISTSCAN_FLOAT64, &(double){0}) != NOT_A_NUMBER;
}

distscan_status read_coeffs(const options *o, const axis_view *view, operands *beside) {
  if (!o->coeff || is_constant(o->coeff)) return DISTSCAN_SUCCESS;
  array_source source;
  const distscan_status status = open_source(o->coeff, view, &source);
  const distscan_dtype named = o->out_dtype ? o->out_dtype : o->dtype;
  if (source.kind == FORMAT_RAW || named == DISTSCAN_UINT64) source.text_dtype = named;
  if (source.kind == FORMAT_RAW || named == DISTSCAN_BFLOAT16) source.dtype = named;
  return status ? status : read_beside(&source, view, &beside->coeffs);
}

bool has_real_coeffs(const options *o, const operands *beside) {
  if (beside->coeffs.dtype) return ds_is_float(beside->coeffs.dtype);
  return o->coeff && parse_number(o->coeff, DISTSCAN_INT64, &(int64_t){0}) == NOT_AN_INTEGER;
}

static long double number_at(const shard *array, uint64_t i) {
  if (ds_is_float(array->dtype)) return ds_real_at(array->dtype, array->values, i);
  const uint64_t bits = ds_integer_at(array->dtype, array->values, i);
  return ds_is_signed_integer(array->dtype) ? (long double)(int64_t)bits : (long double)bits;
}

// Text is rounded to a float type, as it would be if it were read as one. Nothing else may change.
static distscan_status convert_coeffs(const char *path, distscan_dtype dtype, shard *coeffs) {
  if (coeffs->dtype == dtype) return DISTSCAN_SUCCESS;
  format kind = FORMAT_UNKNOWN;
  format_of_path(path, "", &kind);
  shard converted = {dtype, NULL, coeffs->first, coeffs->count, coeffs->whole_count};
  distscan_status status = shard_allocate(&converted);
  for (uint64_t i = 0; !status && i < coeffs->count; i++) {
    const long double given = number_at(coeffs, i);
    if (ds_is_float(dtype))
      ds_put_real(dtype, converted.values, i, (double)given);
    else
      ds_put_bits(ds_size_of(dtype), converted.values, i,
                  fabsl(given) < 0x1p64L ? (given < 0 ? 0 - (uint64_t)-given : (uint64_t)given)
                                         : 0);
    const long double kept = number_at(&converted, i);
    if (kept != given &&
        !(ds_is_float(dtype) && (isnan(given) || (kind == FORMAT_TEXT && isfinite(kept)))))
      status = BAD_INPUT(
          "%s: coefficient %" PRIu64 ", %s, is no %s, the output's type; %s", path,
          coeffs->first + i,
          format_number(coeffs->dtype, (char *)coeffs->values + i * ds_size_of(coeffs->dtype)).text,
          distscan_dtype_name(dtype),
          ds_is_float(dtype) ? "choose a wider --out-dtype" : "scan floats, or a wider type");
  }
  return replace_values(coeffs, &converted, status);
}

static distscan_status attach_coeffs(const options *o, const axis_view *view, const shard *in,
                                     operands *beside, distscan_options *scan) {
  if (!is_constant(o->coeff)) {
    distscan_status status = convert_coeffs(o->coeff, scan->out_dtype, &beside->coeffs);
    if (!status) status = fit_to_input(o->coeff, view, in, &beside->coeffs);
    scan->coeffs = beside->coeffs.values;
    return status;
  }
  scan->constant_coeff = &beside->constant_coeff;
  const parsed result = parse_number(o->coeff, scan->out_dtype, &beside->constant_coeff);
  return agree(result == PARSED
                   ? DISTSCAN_SUCCESS
                   : BAD_INPUT("--coeff '%s' %s %s, the output's type", o->coeff,
                               parse_complaint(result), distscan_dtype_name(scan->out_dtype)));
}

distscan_status attach_operands(const options *o, const axis_view *view, const shard *in,
                                operands *beside, distscan_options *scan) {
  const distscan_status status = attach_segments(o, view, in, &beside->marks, scan);
  return status || !o->coeff ? status : attach_coeffs(o, view, in, beside, scan);
}
