// Numbers to and from text.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/common/number.h"
#include "base/element.h"
#include "tests/support/elements.h"
#include "tests/support/harness.h"

static void texts_parse_and_print(void) {
  static const struct {
    distscan_dtype dtype;
    parsed result;
    const char *text, *printed;
  } rows[] = {
      {DISTSCAN_INT64, PARSED, "9007199254740993", "9007199254740993"},
      {DISTSCAN_INT64, PARSED, "-9223372036854775808", "-9223372036854775808"},
      {DISTSCAN_INT64, OUT_OF_RANGE, "9223372036854775808", NULL},
      {DISTSCAN_UINT64, PARSED, "+18446744073709551615", "18446744073709551615"},
      {DISTSCAN_UINT64, OUT_OF_RANGE, "18446744073709551616", NULL},
      {DISTSCAN_UINT32, OUT_OF_RANGE, "-1", NULL},
      {DISTSCAN_INT32, PARSED, "-2147483648", "-2147483648"},
      {DISTSCAN_INT32, OUT_OF_RANGE, "2147483648", NULL},
      {DISTSCAN_INT32, PARSED, "010", "10"},
      {DISTSCAN_INT32, NOT_AN_INTEGER, "1.5", NULL},
      {DISTSCAN_INT32, NOT_A_NUMBER, "", NULL},
      {DISTSCAN_INT32, NOT_A_NUMBER, "0x10", NULL},
      {DISTSCAN_FLOAT64, NOT_A_NUMBER, "1,5", NULL},
      {DISTSCAN_FLOAT64, PARSED, "0.1", "0.1"},
      {DISTSCAN_FLOAT64, PARSED, "3", "3.0"},
      {DISTSCAN_FLOAT64, PARSED, "-0", "-0.0"},
      {DISTSCAN_FLOAT64, PARSED, "4.9e-324", "5e-324"},
      {DISTSCAN_FLOAT64, PARSED, "-NaN", "nan"},
      {DISTSCAN_FLOAT64, PARSED, "-Infinity", "-inf"},
      {DISTSCAN_FLOAT32, PARSED, "0.1", "0.1"},
      {DISTSCAN_FLOAT32, OUT_OF_RANGE, "1e39", NULL},
      {DISTSCAN_INT8, PARSED, "-128", "-128"},
      {DISTSCAN_INT8, OUT_OF_RANGE, "128", NULL},
      {DISTSCAN_UINT16, OUT_OF_RANGE, "65536", NULL},
      {DISTSCAN_BOOL, PARSED, "TRUE", "1"},
      {DISTSCAN_BOOL, OUT_OF_RANGE, "2", NULL},
      {DISTSCAN_UINT8, NOT_A_NUMBER, "true", NULL},
      {DISTSCAN_FLOAT16, PARSED, "0.1", "0.1"},
      {DISTSCAN_FLOAT16, PARSED, "300", "300.0"},
      {DISTSCAN_FLOAT16, PARSED, "65519", "65500.0"},
      {DISTSCAN_FLOAT16, OUT_OF_RANGE, "65520", NULL},
      {DISTSCAN_BFLOAT16, PARSED, "257", "256.0"},
  };
  for (size_t i = 0; i < DS_LENGTH(rows); i++) {
    now_testing("'%s' as %s", rows[i].text, distscan_dtype_name(rows[i].dtype));
    distscan_value value = {0};
    const parsed result = parse_number(rows[i].text, rows[i].dtype, &value);
    if (!EXPECT(result == rows[i].result, "expected %d, got %d", rows[i].result, result) ||
        result != PARSED)
      continue;
    const number_text printed = format_number(rows[i].dtype, &value);
    EXPECT(strcmp(printed.text, rows[i].printed) == 0, "printed as %s", printed.text);
  }
}

static void random_floats_read_back(distscan_dtype dtype) {
  now_testing("random %s", distscan_dtype_name(dtype));
  for (int draw = 0; draw < 50000; draw++) {
    const distscan_value value = {.u64 = random_bits()};
    distscan_value back = value;
    const number_text printed = format_number(dtype, &value);
    if (strcmp(printed.text, "nan") == 0) continue;
    EXPECT(parse_number(printed.text, dtype, &back) == PARSED && back.u64 == value.u64,
           "%s does not read back", printed.text);
  }
}

static int count_digits(const char *text) {
  int count = 0, zeros = 0;
  for (text += strspn(text, "-0."); *text && *text != 'e'; text++) {
    if (*text == '.') continue;
    count++;
    zeros = *text == '0' ? zeros + 1 : 0;
  }
  return count - zeros;
}

// No fewer digits of printf's read back, and if as many do, they are the same ones.
static void floats_print_shortest(distscan_dtype dtype) {
  now_testing("shortest %s", distscan_dtype_name(dtype));
  for (int draw = 0; draw < 50000; draw++) {
    distscan_value value = {.u64 = random_bits()}, back = value;
    if (one_in(4)) ds_put_real(dtype, &value, 0, ldexp(1, (int)random_below(2100) - 1075));
    const double real = ds_real_at(dtype, &value, 0);
    if (!isfinite(real) || real == 0) continue;
    const number_text printed = format_number(dtype, &value);
    const int digits = count_digits(printed.text);
    for (int tried = digits > 1 ? digits - 1 : 1; tried <= digits; tried++) {
      char text[40];
      snprintf(text, sizeof text, "%.*e", tried - 1, real);
      if (parse_number(text, dtype, &back) == PARSED && ds_real_at(dtype, &back, 0) == real)
        EXPECT(tried == digits && strtod(text, NULL) == strtod(printed.text, NULL),
               "%s is better than %s", text, printed.text);
    }
  }
}

// Every number, and either side of every boundary between two, against the reference's rounding.
static void halves_convert(distscan_dtype dtype) {
  now_testing("every %s", distscan_dtype_name(dtype));
  for (uint32_t i = 0; i < UINT16_MAX; i++) {
    const uint16_t bits[] = {(uint16_t)i, (uint16_t)(i + 1)};
    const double own = decode_half(dtype, bits[0]), decoded = ds_real_at(dtype, bits, 0);
    EXPECT(isnan(own) ? isnan(decoded) : decoded == own, "%#x is read as %a", i, decoded);
    const double middle = (own + decode_half(dtype, bits[1])) / 2;
    const double values[] = {own, middle, nextafter(middle, 0), nextafter(middle, 2 * middle),
                             3 * own};
    for (size_t j = 0; j < DS_LENGTH(values); j++) {
      const uint16_t expected = encode_half(dtype, values[j]);
      uint16_t got = 0;
      ds_put_real(dtype, &got, 0, values[j]);
      EXPECT(isnan(values[j]) ? isnan(element_at(dtype, &got, 0)) : got == expected,
             "%a: expected %#x, got %#x", values[j], expected, got);
    }
  }
}

static void counts_parse(void) {
  now_testing("counts");
  uint64_t count = 0;
  EXPECT(parse_count("1e9", &count) && count == 1000000000, "1e9");
  EXPECT(parse_count("2.5e3", &count) && count == 2500, "2.5e3");
  EXPECT(parse_count("2^33", &count) && count == 8589934592, "2^33");
  const char *const refused[] = {"", "-1", "1.5", "2^64", "2^", "3^2", "1e30", "nan", "10k"};
  for (size_t i = 0; i < DS_LENGTH(refused); i++)
    EXPECT(!parse_count(refused[i], &count), "'%s' passed", refused[i]);
  EXPECT(parse_size("64M", &count) && count == 64 << 20, "64M");
  EXPECT(parse_size("1.5gib", &count) && count == 3 << 29, "1.5gib");
}

void test_numbers(const fixture *f) {
  (void)f;
  texts_parse_and_print();
  const distscan_dtype floats[] = {DISTSCAN_FLOAT16, DISTSCAN_BFLOAT16, DISTSCAN_FLOAT32,
                                   DISTSCAN_FLOAT64};
  for (size_t i = 0; i < DS_LENGTH(floats); i++) {
    random_floats_read_back(floats[i]);
    floats_print_shortest(floats[i]);
  }
  halves_convert(DISTSCAN_FLOAT16);
  halves_convert(DISTSCAN_BFLOAT16);
  counts_parse();
}
