#include "app/common/number.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "app/common/shortest.h"
#include "base/element.h"

static bool is_digits(const char *text) { return *text && !text[strspn(text, "0123456789")]; }

// strtod also takes leading spaces, hexadecimal and "nan(...)", none of which a table means.
static bool might_be_decimal(const char *text) { return *text && !strpbrk(text, "xX( \t\n\v\f\r"); }

// Rounded to the type. A float32 does not pass through a double, which could round it twice.
static double read_real(const char *text, distscan_dtype dtype, char **end) {
  if (dtype == DISTSCAN_FLOAT32) return strtof(text, end);
  distscan_value rounded;
  const double value = strtod(text, end);
  ds_put_real(dtype, &rounded, 0, value);
  const double result = ds_real_at(dtype, &rounded, 0);
  if (isinf(result) && !isinf(value)) errno = ERANGE;
  return result;
}

static parsed parse_float(const char *text, distscan_dtype dtype, distscan_value *value) {
  char *end = NULL;
  errno = 0;
  const double real = read_real(text, dtype, &end);
  if (*end || !might_be_decimal(text)) return NOT_A_NUMBER;
  ds_put_real(dtype, value, 0, real);
  return errno == ERANGE && isinf(real) ? OUT_OF_RANGE : PARSED;
}

static parsed parse_integer(const char *text, distscan_dtype dtype, distscan_value *value) {
  if (dtype == DISTSCAN_BOOL && strcasecmp(text, "true") == 0) text = "1";
  if (dtype == DISTSCAN_BOOL && strcasecmp(text, "false") == 0) text = "0";
  const bool negative = *text == '-';
  const char *digits = text + (negative || *text == '+');
  if (!is_digits(digits))
    return parse_float(text, DISTSCAN_FLOAT64, value) == NOT_A_NUMBER ? NOT_A_NUMBER
                                                                      : NOT_AN_INTEGER;
  errno = 0;
  const uint64_t magnitude = strtoull(digits, NULL, 10);
  if (errno == ERANGE || magnitude > (negative ? ds_sign_bit_of(dtype) : ds_highest_of(dtype)))
    return OUT_OF_RANGE;
  ds_put_bits(ds_size_of(dtype), value, 0, negative ? 0 - magnitude : magnitude);
  return PARSED;
}

static parsed parse_complex(const char *text, distscan_dtype dtype, char *value) {
  char parts[2][128] = {"0", "0"};
  size_t length = strlen(text), split = length;
  if (length >= sizeof *parts) return NOT_A_NUMBER;
  // As Python prints them. Around a real number, parentheses may be an accountant's minus.
  if (length > 3 && *text == '(' && strcmp(text + length - 2, "j)") == 0) text++, length -= 2;
  if (length > 1 && strchr("ij", text[length - 1])) {
    for (split = --length - 1; split > 0; split--)
      if (strchr("+-", text[split]) && !strchr("eE", text[split - 1])) break;
    snprintf(parts[1], sizeof *parts, "%.*s", (int)(length - split), text + split);
  }
  if (split > 0 || length == 0) snprintf(parts[0], sizeof *parts, "%.*s", (int)split, text);
  distscan_value read[2];
  parsed result = parse_float(parts[0], ds_part_of(dtype), &read[0]);
  if (result == PARSED) result = parse_float(parts[1], ds_part_of(dtype), &read[1]);
  const size_t size = ds_size_of(ds_part_of(dtype));
  for (size_t i = 0; result == PARSED && i < 2; i++) memcpy(value + i * size, &read[i], size);
  return result;
}

bool is_written_as_complex(const char *text) {
  any_element number;
  return parse_float(text, DISTSCAN_FLOAT64, &number.real) == NOT_A_NUMBER &&
         parse_complex(text, DISTSCAN_COMPLEX128, (char *)&number) != NOT_A_NUMBER;
}

parsed parse_number(const char *text, distscan_dtype dtype, void *value) {
  if (ds_is_complex(dtype)) return parse_complex(text, dtype, value);
  distscan_value number = {0};
  const parsed result = (ds_is_float(dtype) ? parse_float : parse_integer)(text, dtype, &number);
  if (result == PARSED) memcpy(value, &number, ds_size_of(dtype));
  return result;
}

const char *parse_complaint(parsed result) {
  if (result == OUT_OF_RANGE) return "is out of the range of";
  return result == NOT_AN_INTEGER ? "is not written as an integer, so it is no"
                                  : "is not a number, so it is no";
}

bool parse_count(const char *text, uint64_t *count) {
  uint64_t exponent = 0;
  if (strncmp(text, "2^", 2) == 0) {
    if (parse_number(text + 2, DISTSCAN_UINT64, &exponent) != PARSED || exponent > 63) return false;
    *count = UINT64_C(1) << exponent;
    return true;
  }
  if (parse_number(text, DISTSCAN_UINT64, count) == PARSED) return true;
  double value = 0;
  if (parse_number(text, DISTSCAN_FLOAT64, &value) != PARSED) return false;
  if (!(value >= 0 && value <= 0x1p53) || value != floor(value)) return false;
  *count = (uint64_t)value;
  return true;
}

bool parse_size(const char *text, uint64_t *bytes) {
  static const char units[] = "KMGT";
  char *end = NULL;
  double value = strtod(text, &end);
  const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
  if (unit) {
    value = ldexp(value, 10 * (int)(unit - units + 1));
    end += 1 + (strcasecmp(end + 1, "iB") == 0);
  }
  if (!might_be_decimal(text) || (*end && strcasecmp(end, "B") != 0) ||
      !(value >= 0 && value <= 0x1p62))
    return false;
  *bytes = (uint64_t)value;
  return true;
}

static char *put(char *at, const char *text, int length) {
  memcpy(at, text, (size_t)length);
  return at + length;
}

// Writes them so as to finish just before `end`, and gives the first.
static char *digits_before(char *end, uint64_t number) {
  for (; number >= 100; number /= 100) {
    const unsigned pair = (unsigned)(number % 100);
    *--end = (char)('0' + pair % 10);
    *--end = (char)('0' + pair / 10);
  }
  *--end = (char)('0' + number % 10);
  if (number >= 10) *--end = (char)('0' + number / 10);
  return end;
}

static char *put_integer(char *at, uint64_t number) {
  char room[20], *const end = room + sizeof room;
  const char *digits = digits_before(end, number);
  return put(at, digits, (int)(end - digits));
}

// Laid out as by %g, with the digits that the type always keeps as the least precision.
static char *put_decimal(char *at, decimal number, int least_precision) {
  static const char zeros[] = "0.000000000000000";
  char room[20];
  const char *digits = digits_before(room + sizeof room, number.digits);
  const int count = (int)(room + sizeof room - digits), whole = count + number.exponent;
  if (whole < -3 || (whole > count && whole > least_precision)) {
    *at++ = *digits;
    if (count > 1) at = put(put(at, ".", 1), digits + 1, count - 1);
    at = put(at, whole > 0 ? "e+0" : "e-0", abs(whole - 1) < 10 ? 3 : 2);
    return put_integer(at, (uint64_t)abs(whole - 1));
  }
  if (whole <= 0) return put(put(at, zeros, 2 - whole), digits, count);
  if (whole >= count) return put(put(put(at, digits, count), zeros + 2, whole - count), ".0", 2);
  return put(put(put(at, digits, whole), ".", 1), digits + whole, count - whole);
}

static char *put_real(char *at, distscan_dtype dtype, double value) {
  if (isnan(value)) return put(at, "nan", 3);
  if (signbit(value)) *at++ = '-';
  if (value == 0 || isinf(value)) return put(at, value == 0 ? "0.0" : "inf", 3);
  return put_decimal(at, shortest_decimal(dtype, fabs(value)),
                     dtype == DISTSCAN_FLOAT64 ? DBL_DIG : FLT_DIG);
}

char *print_number(char *at, distscan_dtype dtype, const void *values, uint64_t i) {
  if (ds_is_float(dtype)) return put_real(at, dtype, ds_real_at(dtype, values, i));
  if (ds_is_complex(dtype)) {
    const distscan_dtype part = ds_part_of(dtype);
    const double imag = ds_real_at(part, values, 2 * i + 1);
    at = put(put_real(at, part, ds_real_at(part, values, 2 * i)), "+",
             isnan(imag) || !signbit(imag));
    return put(put_real(at, part, imag), "j", 1);
  }
  const uint64_t bits = ds_integer_at(dtype, values, i);
  const bool negative = ds_is_signed_integer(dtype) && (int64_t)bits < 0;
  return put_integer(put(at, "-", negative), negative ? 0 - bits : bits);
}

long double exact_number_at(distscan_dtype dtype, const void *values, uint64_t i) {
  if (ds_is_float(dtype)) return ds_real_at(dtype, values, i);
  const uint64_t bits = ds_integer_at(dtype, values, i);
  return ds_is_signed_integer(dtype) ? (long double)(int64_t)bits : (long double)bits;
}

const int64_t powers_of_ten[MAX_PLACES + 1] = {
    (int64_t)1e0,  (int64_t)1e1,  (int64_t)1e2,  (int64_t)1e3,  (int64_t)1e4,
    (int64_t)1e5,  (int64_t)1e6,  (int64_t)1e7,  (int64_t)1e8,  (int64_t)1e9,
    (int64_t)1e10, (int64_t)1e11, (int64_t)1e12, (int64_t)1e13, (int64_t)1e14,
    (int64_t)1e15, (int64_t)1e16, (int64_t)1e17, (int64_t)1e18};

bool give_places(fixed_point *value, int places) {
  const int added = places - value->places;
  value->places = places;
  return added >= 0 && added <= MAX_PLACES &&
         !__builtin_mul_overflow(value->units, powers_of_ten[added], &value->units);
}

// Gives where they end.
static const char *take_digits(const char *text, int sign, int64_t *units, bool *overflows) {
  for (; *text >= '0' && *text <= '9'; text++)
    *overflows |= __builtin_mul_overflow(*units, 10, units) ||
                  __builtin_add_overflow(*units, sign * (*text - '0'), units);
  return text;
}

static parsed apply_exponent(const char *text, fixed_point *value) {
  int16_t exponent = 0;
  if (*text != 'e' && *text != 'E') return NOT_A_NUMBER;
  const parsed result = parse_number(text + 1, DISTSCAN_INT16, &exponent);
  if (result != PARSED) return result == OUT_OF_RANGE ? OUT_OF_RANGE : NOT_A_NUMBER;
  value->places -= exponent;
  return value->places >= 0 || give_places(value, 0) ? PARSED : OUT_OF_RANGE;
}

parsed parse_fixed_point(const char *text, fixed_point *value) {
  const int sign = *text == '-' ? -1 : 1;
  bool overflows = false;
  *value = (fixed_point){0};
  const char *start = text + (*text == '-' || *text == '+');
  const char *point = take_digits(start, sign, &value->units, &overflows);
  text = *point == '.' ? take_digits(point + 1, sign, &value->units, &overflows) : point;
  if (text > point) value->places = (int)(text - point - 1);
  if (point == start && value->places == 0) return NOT_A_NUMBER;
  const parsed scaled = *text ? apply_exponent(text, value) : PARSED;
  return scaled == PARSED && (overflows || value->places > MAX_PLACES) ? OUT_OF_RANGE : scaled;
}

char *print_fixed_point(char *at, fixed_point value) {
  char room[20], *const end = room + sizeof room;
  char *digits =
      digits_before(end, value.units < 0 ? 0 - (uint64_t)value.units : (uint64_t)value.units);
  while (end - digits <= value.places) *--digits = '0';
  at = put(put(at, "-", value.units < 0), digits, (int)(end - digits) - value.places);
  return put(put(at, ".", value.places > 0), end - value.places, value.places);
}

number_text format_number(distscan_dtype dtype, const void *value) {
  any_element number = {{0}};
  memcpy(&number, value, ds_size_of(dtype));
  number_text out;
  *print_number(out.text, dtype, &number, 0) = '\0';
  return out;
}
