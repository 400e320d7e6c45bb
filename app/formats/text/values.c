#include "app/formats/text/values.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

// While the type is open, the column's `gaps` holds a tag for each row: its places, and these.
enum { PLACES_MASK = 31, NEGATIVE_ZERO = 32, GAP = 64 };

enum { SAFE_DIGITS = 15 }; // an integer of so many is a double

// ---- Settling the type ----

// Rounded just as reading its text would have.
static double as_double(int64_t units, uint8_t tag) {
  const int places = tag & PLACES_MASK;
  if (tag & (GAP | NEGATIVE_ZERO)) return tag & GAP ? NAN : -0.0;
  if (places == 0 || (units > -(INT64_C(1) << 53) && units < INT64_C(1) << 53))
    return (double)units / (double)powers_of_ten[places];
  char text[NUMBER_BYTES];
  *print_fixed_point(text, (fixed_point){units, places}) = '\0';
  return strtod(text, NULL);
}

// Gives false if a decimal does not fit.
static bool convert(const table_column *column, distscan_value *piece, uint8_t *tags,
                    size_t count) {
  bool fits = true;
  for (size_t i = 0; i < count; i++) {
    fixed_point number = {piece[i].i64, tags[i] & PLACES_MASK};
    if (column->is_decimal) {
      fits &= give_places(&number, column->places);
      piece[i].i64 = number.units;
    } else if (column->dtype == DISTSCAN_BOOL) {
      ((uint8_t *)piece)[i] = number.units != 0;
    } else {
      piece[i].f64 = as_double(number.units, tags[i]);
    }
    tags[i] = tags[i] == GAP;
  }
  return fits;
}

static distscan_status settle_as(value_reader *found, distscan_dtype dtype) {
  enum { PIECE_ITEMS = 16384 };
  distscan_value piece[PIECE_ITEMS];
  uint8_t tags[PIECE_ITEMS];
  table_column *column = found->column;
  column->dtype = dtype;
  const size_t size = ds_size_of(dtype);
  const bool keeps_gaps = column->is_decimal && column->has_gaps;
  const uint64_t count = dtype == DISTSCAN_INT64 && !column->is_decimal ? 0 : found->count;
  distscan_status status = DISTSCAN_SUCCESS;
  for (uint64_t done = 0; done < count && !status; done += PIECE_ITEMS) {
    const size_t some = ds_at_most(count - done, PIECE_ITEMS);
    status = spool_read(&column->numbers, done * sizeof *piece, piece, some * sizeof *piece);
    if (!status) status = spool_read(&column->gaps, done, tags, some);
    if (!status && !convert(column, piece, tags, some))
      return BAD_INPUT(AT_LINE "with the column's %d decimal places, this number is over the limit "
                               "of 18 digits; round the others, or pass --dtype float64",
                       found->largest_in, found->largest_line, column->places);
    if (!status) status = spool_write(&column->numbers, done * size, piece, some * size);
    if (!status && keeps_gaps) status = spool_write(&column->gaps, done, tags, some);
  }
  if (!keeps_gaps) spool_close(&column->gaps);
  return status;
}

static double size_of(fixed_point number) {
  return fabs((double)number.units) / (double)powers_of_ten[number.places];
}

static int common_places(const value_reader *found) {
  return found->column->places > found->init.places ? found->column->places : found->init.places;
}

static bool sums_fit_decimals(const value_reader *found) {
  return (found->sum_of_sizes + size_of(found->init)) *
             (double)powers_of_ten[common_places(found)] <
         9e18;
}

static distscan_status give_up_decimals(value_reader *found) {
  if (found->decimals == DECIMALS_IF_PLAIN)
    say("%s: %s is summed as float64, since its sums may need more than the 18 digits of a decimal",
        found->style.name, found->column->name);
  return settle_as(found, DISTSCAN_FLOAT64);
}

static distscan_status settle_type(value_reader *found) {
  table_column *column = found->column;
  if (found->decimals != ONLY_DECIMALS && !found->has_fractions && !column->has_gaps &&
      found->init.places == 0)
    return settle_as(found, found->has_truths ? DISTSCAN_BOOL : DISTSCAN_INT64);
  if (found->decimals != ONLY_DECIMALS && !(found->decimals && sums_fit_decimals(found)))
    return give_up_decimals(found);
  column->is_decimal = true, column->places = common_places(found);
  return settle_as(found, DISTSCAN_INT64);
}

distscan_status values_finish(value_reader *found) {
  table_column *column = found->column;
  if (*found->too_long && !found->has_fractions && !column->has_gaps)
    return BAD_INPUT("%s", found->too_long);
  const distscan_status status = column->dtype ? DISTSCAN_SUCCESS : settle_type(found);
  column->has_gaps &= column->is_decimal;
  if (status || !ds_is_float(column->dtype)) return status;
  column->holds_integers = !found->has_fractions && !*found->rounded;
  if (*found->rounded)
    say("warning: %sthis integer is rounded, since %s %s", found->rounded,
        found->dtype_was_given ? "the column is read as"
                               : "other cells are missing or not integers, and make the column",
        distscan_dtype_name(column->dtype));
  return DISTSCAN_SUCCESS;
}

// ---- One cell ----

static distscan_status add_fixed_point(value_reader *found, fixed_point number, int flags,
                                       uint64_t line) {
  table_column *column = found->column;
  const double size = size_of(number);
  found->sum_of_sizes += size;
  if (size > found->largest)
    found->largest = size, found->largest_in = found->style.name, found->largest_line = line;
  if (number.places > column->places) column->places = number.places;
  found->count++;
  const distscan_status status = spool_append(&column->numbers, &number.units, sizeof number.units);
  return status ? status
                : spool_append(&column->gaps, &(uint8_t){(uint8_t)(number.places | flags)}, 1);
}

static distscan_status complain(const value_reader *found, const cell *c, uint64_t line,
                                const char *text, parsed result, const char *type) {
  char place[DS_MESSAGE_BYTES];
  snprintf(place, sizeof place, AT_LINE "'%.*s'", found->style.name, line,
           SHOWN(c->text, c->length));
  if (result != NOT_A_NUMBER)
    return BAD_INPUT("%s %s %s; choose another --dtype", place, parse_complaint(result), type);
  if (is_truth_value(text))
    return BAD_INPUT("%s is not a number; for true and false, pass --dtype bool", place);
  if (is_written_as_complex(text))
    return BAD_INPUT("%s is not a real number; for complex ones, pass --dtype complex128", place);
  if (found->style.separator == NO_SEPARATOR && strpbrk(text, SEPARATORS))
    return BAD_INPUT("%s is not one number; see --separator, --column and --decimal", place);
  return BAD_INPUT("%s is not a number", place);
}

// The digits of an integer of any length.
static bool fits_a_double(const char *digits) {
  uint64_t integer = 0;
  if (parse_number(digits, DISTSCAN_UINT64, &integer) == PARSED)
    return (long double)(double)integer == (long double)integer;
  char kept[DBL_MAX_10_EXP + 2];
  snprintf(kept, sizeof kept, "%.0f", strtod(digits, NULL));
  return strcmp(kept, digits + strspn(digits, "0")) == 0;
}

// Notes what a float would round. Gives whether it is written as an integer.
static bool watch_digits(value_reader *found, uint64_t line, const char *text) {
  const char *digits = text + (*text == '-' || *text == '+');
  const size_t length = strspn(digits, "0123456789");
  const bool is_integer = length > 0 && !digits[length];
  if (is_integer && length > SAFE_DIGITS && !*found->rounded && !fits_a_double(digits))
    snprintf(found->rounded, sizeof found->rounded, AT_LINE, found->style.name, line);
  return is_integer;
}

static distscan_status add_typed(value_reader *found, const cell *c, uint64_t line,
                                 const char *text) {
  table_column *column = found->column;
  any_element number;
  const parsed result = parse_number(text, column->dtype, &number);
  if (result != PARSED)
    return complain(found, c, line, text, result, distscan_dtype_name(column->dtype));
  found->count++;
  return spool_append(&column->numbers, &number, ds_size_of(column->dtype));
}

static distscan_status add_truth(value_reader *found, const cell *c, uint64_t line,
                                 const char *text) {
  uint8_t truth = 0;
  const parsed result = parse_number(text, DISTSCAN_BOOL, &truth);
  return result == PARSED ? add_fixed_point(found, (fixed_point){truth, 0}, 0, line)
                          : complain(found, c, line, text, result, "bool");
}

static distscan_status add_open(value_reader *found, const cell *c, uint64_t line, const char *text,
                                bool is_integer) {
  fixed_point number;
  const parsed result = parse_fixed_point(text, &number);
  const bool must_fit = found->decimals == ONLY_DECIMALS, is_plain = !strpbrk(text, "eE");
  const bool may_be_decimal = found->decimals && is_plain;
  if (result == PARSED && (is_integer || must_fit || (may_be_decimal && sums_fit_decimals(found))))
    return add_fixed_point(found, number, number.units == 0 && *text == '-' ? NEGATIVE_ZERO : 0,
                           line);
  if (must_fit) return complain(found, c, line, text, result, "decimal, which has 18 digits");
  if (is_integer) {
    complain(found, c, line, text, OUT_OF_RANGE, "int64");
    snprintf(found->too_long, sizeof found->too_long, "%s", distscan_last_error());
  }
  const distscan_status status = may_be_decimal && result != NOT_A_NUMBER && !is_integer
                                     ? give_up_decimals(found)
                                     : settle_as(found, DISTSCAN_FLOAT64);
  return status ? status : add_typed(found, c, line, text);
}

static distscan_status add_any(value_reader *found, const cell *c, uint64_t line) {
  char text[MAX_CELL_BYTES];
  if (ds_is_complex(found->column->dtype) && c->length > 0 && c->length < sizeof text) {
    snprintf(text, sizeof text, "%.*s", (int)c->length, c->text);
    if (is_written_as_complex(text)) return add_typed(found, c, line, text);
  }
  const distscan_status status = spell_plainly(&found->style, &found->unit, c, line, text);
  if (status) return status;
  const bool is_open = !found->column->dtype;
  if (strcmp(text, "nan") == 0) {
    found->column->has_gaps = true;
    return is_open ? add_fixed_point(found, (fixed_point){0}, GAP, line)
                   : add_typed(found, c, line, text);
  }
  found->has_truths |= is_open && !found->has_numbers && is_truth_value(text);
  if (found->has_truths) return add_truth(found, c, line, text);
  const bool is_integer = watch_digits(found, line, text);
  found->has_numbers = true, found->has_fractions |= !is_integer;
  return is_open ? add_open(found, c, line, text, is_integer) : add_typed(found, c, line, text);
}

// Most cells are a few digits, with perhaps a minus sign and the column's decimal mark.
static bool read_short(const notation *style, const cell *c, fixed_point *number, int *flags) {
  const bool negative = c->length > 0 && *c->text == '-';
  const char *at = c->text + negative, *end = c->text + c->length, *mark = NULL;
  if (at == end || end - at > SAFE_DIGITS) return false;
  int64_t units = 0;
  for (; at < end; at++) {
    if (*at >= '0' && *at <= '9')
      units = 10 * units + (*at - '0');
    else if (*at == style->decimal_mark && !mark && at + 1 < end)
      mark = at;
    else
      return false;
  }
  *number = (fixed_point){negative ? -units : units, mark ? (int)(end - mark - 1) : 0};
  *flags = negative && units == 0 ? NEGATIVE_ZERO : 0;
  return !mark || style->mark_is_certain;
}

distscan_status values_add(value_reader *found, const cell *c, uint64_t line) {
  table_column *column = found->column;
  fixed_point number;
  int flags = 0;
  if ((column->dtype && column->dtype != DISTSCAN_FLOAT64) || found->has_truths ||
      !read_short(&found->style, c, &number, &flags) ||
      (!column->dtype && number.places > 0 && !found->decimals))
    return add_any(found, c, line);
  found->has_numbers = true, found->has_fractions |= number.places > 0;
  if (!column->dtype) return add_fixed_point(found, number, flags, line);
  found->count++;
  return spool_append(&column->numbers,
                      &(double){as_double(number.units, (uint8_t)(number.places | flags))},
                      sizeof(double));
}
