#include "app/formats/text/notation.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "app/common/number.h"

// ---- What stands around a number. UTF-8 comes first in each list, then Windows-1252. ----

static const char *const wide_spaces[] = {"\u00A0", "\u202F", "\u2009", "\xA0", NULL};
static const char *const apostrophes[] = {"'", "\u2019", NULL};
static const char *const minus_signs[] = {"-", "\u2212", NULL};
static const char *const currencies[] = {"$", "£", "¥", "€", "₹", "₩",    "₽",  "₺",    "₪",
                                         "₫", "₴", "₦", "₱", "฿", "\xA3", "\xA5", "\x80", NULL};

typedef struct span {
  const char *start, *end;
} span;

// Each takes one of the words off an end, and gives it; or NULL.
static const char *take_first(span *s, const char *const words[]) {
  for (; *words; words++) {
    const size_t length = strlen(*words);
    if ((size_t)(s->end - s->start) < length || memcmp(s->start, *words, length) != 0) continue;
    s->start += length;
    break;
  }
  return *words;
}

static const char *take_last(span *s, const char *const words[]) {
  for (; *words; words++) {
    const size_t length = strlen(*words);
    if ((size_t)(s->end - s->start) < length || memcmp(s->end - length, *words, length) != 0)
      continue;
    s->end -= length;
    break;
  }
  return *words;
}

static bool take_byte(span *s, char first) {
  const bool found = s->start < s->end && *s->start == first;
  s->start += found;
  return found;
}

static void trim(span *s) {
  while (take_byte(s, ' ') ||
         (s->start < s->end && *s->start & 0x80 && take_first(s, wide_spaces))) {
  }
  while (s->start < s->end && (s->end[-1] == ' ' || s->end[-1] & 0x80))
    if (s->end[-1] == ' ')
      s->end--;
    else if (!take_last(s, wide_spaces))
      break;
}

typedef struct dress {
  const char *symbol; // of a currency
  int signs, symbols;
  bool negative, is_plain, is_grouped;
} dress;

static bool take_dress(span *s, dress *d) {
  const bool bracketed = s->end - s->start > 2 && *s->start == '(' && s->end[-1] == ')';
  s->start += bracketed, s->end -= bracketed;
  const bool trailing = !bracketed && take_last(s, minus_signs);
  const bool minus = bracketed || trailing || take_first(s, minus_signs);
  const bool has_sign = minus || take_byte(s, '+');
  const char *symbol = has_sign ? NULL : take_first(s, currencies);
  if (!has_sign && !symbol) symbol = take_last(s, currencies);
  if (symbol) d->symbol = symbol, d->symbols++;
  if (symbol || bracketed) trim(s);
  d->signs += has_sign, d->negative |= minus, d->is_plain &= !symbol && !bracketed && !trailing;
  return has_sign || symbol;
}

static size_t digits_in(span s) {
  const char *at = s.start;
  while (at < s.end && isdigit((unsigned char)*at)) at++;
  return (size_t)(at - s.start);
}

// Copies the digits of 1 234 567 or 1'234, up to any decimal mark. False if it is not so grouped.
static bool copy_thousands(span *s, bool spaces_group, char **to) {
  size_t digits = digits_in(*s);
  if (digits < 1 || digits > 3 || *s->start == '0') return false;
  for (bool has_gap = false;; has_gap = true) {
    memcpy(*to, s->start, digits);
    *to += digits, s->start += digits;
    if (s->start == s->end || *s->start == '.' || *s->start == ',') return has_gap;
    if (!(spaces_group && take_byte(s, ' ')) && !take_first(s, wide_spaces) &&
        !take_first(s, apostrophes))
      return false;
    if ((digits = digits_in(*s)) != 3) return false;
  }
}

static void copy_span(span s, char *to) {
  memcpy(to, s.start, (size_t)(s.end - s.start));
  to[s.end - s.start] = '\0';
}

// Leaves a sign, digits and marks; what is no number stays as it is. False if it is too long.
static bool undress(const cell *c, bool is_delimited, char *text, dress *d) {
  span whole = {c->text, c->text + c->length};
  trim(&whole);
  if (whole.end - whole.start >= MAX_CELL_BYTES) return false;
  span bare = whole;
  *d = (dress){.is_plain = true};
  while (bare.start < bare.end &&
         !(isdigit((unsigned char)*bare.start) && isdigit((unsigned char)bare.end[-1])) &&
         take_dress(&bare, d)) {
  }
  const bool is_numeric =
      bare.start < bare.end && (d->is_plain || strchr("0123456789.,", *bare.start));
  if (d->signs > 1 || d->symbols > 1 || !is_numeric || (d->is_plain && !d->negative))
    bare = whole, *d = (dress){.is_plain = true};
  if (d->negative) *text++ = '-';
  span rest = bare;
  char *after = text;
  d->is_grouped = copy_thousands(&rest, is_delimited || c->quoted, &after);
  copy_span(d->is_grouped ? rest : bare, d->is_grouped ? after : text);
  d->is_plain &= !d->is_grouped;
  return true;
}

static bool is_missing(const char *text) {
  static const char *const words[] = {"", "nan", "NA", "N/A", "#N/A", "<NA>", "null", "none"};
  for (size_t i = 0; !isdigit((unsigned char)*text) && i < DS_LENGTH(words); i++)
    if (strcasecmp(text, words[i]) == 0) return true;
  return false;
}

bool is_truth_value(const char *text) {
  return strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0;
}

// ---- Points and commas ----

static size_t count_digits(const char *text) { return strspn(text, "0123456789"); }

// The end of a start such as -12,345,678; NULL if it has none.
static const char *end_of_thousands(const char *text, char mark) {
  text += *text == '-' || *text == '+';
  const size_t leading = count_digits(text);
  if (leading < 1 || leading > 3 || *text == '0' || text[leading] != mark) return NULL;
  for (text += leading; *text == mark; text += 4)
    if (count_digits(text + 1) != 3) return NULL;
  return text;
}

static char other_mark(char mark) { return mark == ',' ? '.' : ','; }

// As in 1,234: a whole number or a decimal.
static bool is_ambiguous(const char *text, char mark) {
  const char *end = end_of_thousands(text, mark);
  return end && !*end && strchr(text, mark) == end - 4;
}

// With a point for `mark`, and nothing between thousands. False if it cannot have that mark.
static bool make_plain(char *text, char mark) {
  const char grouping = other_mark(mark);
  if (strchr(text, grouping)) {
    const char *end = end_of_thousands(text, grouping);
    if (!end || (*end && *end != mark) || strchr(end, grouping)) return false;
    char *to = text;
    for (const char *from = text; *from; from++)
      if (*from != grouping) *to++ = *from;
    *to = '\0';
  }
  char *comma = mark == ',' ? strchr(text, ',') : NULL;
  if (comma) *comma = '.';
  return true;
}

static bool is_number_with(const char *bare, char mark) {
  char text[MAX_CELL_BYTES];
  memcpy(text, bare, strlen(bare) + 1);
  return make_plain(text, mark) &&
         parse_number(text, DISTSCAN_FLOAT64, &(double){0}) != NOT_A_NUMBER;
}

// With no separator found, 2,3 may be a row of two. Those who write 1 200,5 mean one number.
static bool may_be_two(const cell *c, bool is_delimited, const dress *d) {
  return !is_delimited && !c->quoted && !d->is_grouped && memchr(c->text, ',', c->length);
}

value_kind kind_of_value(const cell *c, bool is_delimited) {
  char text[MAX_CELL_BYTES];
  dress d;
  if (!undress(c, is_delimited, text, &d) || !*text) return NO_VALUE;
  if (is_missing(text) || is_truth_value(text)) return PLAIN_VALUE;
  if (may_be_two(c, is_delimited, &d)) return NO_VALUE;
  if (!is_number_with(text, '.') && !is_number_with(text, ',')) return NO_VALUE;
  return d.is_plain ? PLAIN_VALUE : AMOUNT;
}

static char mark_shown(const char *bare) {
  if (!strpbrk(bare, ",.")) return 0;
  const bool with_point = is_number_with(bare, '.'), with_comma = is_number_with(bare, ',');
  if (with_point == with_comma) return 0;
  return with_point ? '.' : ',';
}

char decimal_mark_of(const cell *c, char separator) {
  char text[MAX_CELL_BYTES];
  dress d;
  const bool is_delimited = separator != NO_SEPARATOR;
  if (!undress(c, is_delimited, text, &d) || may_be_two(c, is_delimited, &d)) return 0;
  return mark_shown(text);
}

// Until a cell shows the mark, those that could have either are read by the usual one.
static void assume_mark(notation *style, uint64_t line, const char *text) {
  style->decimal_mark = usual_mark(style->separator);
  const bool is_grave = !strchr(text, style->decimal_mark);
  if (*style->doubt && (style->doubt_is_grave || !is_grave)) return;
  style->doubt_is_grave = is_grave;
  snprintf(style->doubt, sizeof style->doubt,
           AT_LINE "'%.16s' is ambiguous: it may have decimals or thousands; pass --decimal point "
                   "or --decimal comma",
           style->name, line, text);
}

static distscan_status find_mark(notation *style, uint64_t line, const char *text) {
  if (is_ambiguous(text, '.') || is_ambiguous(text, ',')) {
    assume_mark(style, line, text);
    return DISTSCAN_SUCCESS;
  }
  const char shown = mark_shown(text);
  if (!shown) return DISTSCAN_SUCCESS;
  if (*style->doubt && shown != style->decimal_mark) return BAD_INPUT("%s", style->doubt);
  style->decimal_mark = shown, style->mark_is_certain = true;
  return DISTSCAN_SUCCESS;
}

static distscan_status settle_marks(notation *style, const cell *c, const dress *d, uint64_t line,
                                    char *text) {
  if (!strpbrk(text, style->mark_is_certain && style->decimal_mark == '.' ? "," : ",."))
    return DISTSCAN_SUCCESS;
  const bool trusted = style->mark_was_given;
  if (!trusted && !(style->mark_is_certain && style->decimal_mark == ',') &&
      may_be_two(c, style->separator != NO_SEPARATOR, d))
    return DISTSCAN_SUCCESS; // it will not parse
  const distscan_status status =
      style->mark_is_certain ? DISTSCAN_SUCCESS : find_mark(style, line, text);
  if (status) return status;
  const char mark = style->decimal_mark;
  if (!mark || make_plain(text, mark) || !is_number_with(text, other_mark(mark)))
    return DISTSCAN_SUCCESS;
  return BAD_INPUT(AT_LINE "'%.*s' does not go with the decimal %s of %s", style->name, line,
                   SHOWN(c->text, c->length), mark == ',' ? "comma" : "point",
                   trusted ? "--decimal" : "the other rows");
}

distscan_status spell_plainly(notation *style, currency *unit, const cell *c, uint64_t line,
                              char text[MAX_CELL_BYTES]) {
  dress d;
  if (!undress(c, style->separator != NO_SEPARATOR, text, &d))
    return BAD_INPUT(AT_LINE "'%.*s' starts a cell too long to be one value", style->name, line,
                     SHOWN(c->text, c->length));
  if (d.symbol && !*unit->symbol) memcpy(unit->symbol, d.symbol, strlen(d.symbol));
  if (d.symbol && strcmp(unit->symbol, d.symbol) != 0)
    return BAD_INPUT(AT_LINE "'%.*s' is in another currency than the %s of earlier rows; convert "
                             "them to one",
                     style->name, line, SHOWN(c->text, c->length), unit->symbol);
  if (is_missing(text)) memcpy(text, "nan", sizeof "nan");
  return settle_marks(style, c, &d, line, text);
}

distscan_status check_notation(const notation *style) {
  return style->doubt_is_grave && !style->mark_is_certain ? BAD_INPUT("%s", style->doubt)
                                                          : DISTSCAN_SUCCESS;
}
