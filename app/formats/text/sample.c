#include "app/formats/text/sample.h"

#include <ctype.h>
#include <string.h>

#include "app/common/number.h"
#include "app/formats/text/notation.h"

size_t place_in(const char *wanted) {
  uint32_t place = 0;
  return wanted && parse_number(wanted, DISTSCAN_UINT32, &place) == PARSED ? place : 0;
}

static const char *wanted_at(const table_request *request, int index) {
  const int columns = request->columns.count;
  if (index < columns) return request->columns.words[index];
  return index - columns < request->keys.count ? request->keys.words[index - columns] : NULL;
}

size_t highest_place(const table_request *request) {
  size_t highest = 0;
  for (int i = 0; wanted_at(request, i); i++)
    highest = ds_at_least(highest, place_in(wanted_at(request, i)));
  return highest;
}

bool asks_by_name(const table_request *request) {
  int i = 0;
  while (place_in(wanted_at(request, i))) i++;
  return wanted_at(request, i);
}

static int folded(char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; }

name_match match_name(const cell *c, const char *name) {
  name_match match = SAME_NAME;
  for (size_t i = 0; i < c->length; i++, name++) {
    if (folded(c->text[i]) != folded(*name)) return OTHER_NAME;
    if (c->text[i] != *name) match = IN_OTHER_CASE;
    i += c->quoted && c->text[i] == '"';
  }
  return *name ? OTHER_NAME : match;
}

// Any character beyond ASCII counts as a letter.
bool is_word(const cell *c) {
  for (size_t i = 0; i < c->length && !isdigit((unsigned char)c->text[i]); i++)
    if (isalpha((unsigned char)c->text[i]) || c->text[i] == '_' || (c->text[i] & 0xC0) == 0xC0)
      return *c->text != '#' && !is_value(c, true);
  return false;
}

bool is_number_in(const sample *s, const cell *c) {
  return is_value(c, s->separator != NO_SEPARATOR);
}

const record *cells_of(const sample *s, int index) {
  cursor at = s->rows[index].start;
  next_record(&at, s->separator, s->room);
  return s->room;
}

static bool has_names(const sample *s, const record *row) {
  bool has_any = false;
  const char *name = NULL;
  for (int i = 0; (name = wanted_at(s->request, i)); i++) {
    if (place_in(name) && !s->numbers_are_names) continue;
    size_t column = 0;
    while (column < row->count && !match_name(&row->cells[column], name)) column++;
    if (column == row->count) return false;
    has_any = true;
  }
  return has_any;
}

static sampled_row sum_up(const sample *s, const record *row) {
  sampled_row summary = {.count = row->count, .filled = row->filled, .is_comment = row->is_comment};
  summary.has_names = has_names(s, row);
  const cell *first = NULL;
  for (const cell *c = row->cells; c < row->cells + row->count; c++) {
    summary.numbers += is_number_in(s, c);
    if (!first && c->length > 0) first = c;
  }
  summary.starts_with_word = first && is_word(first);
  summary.may_be_title = first && row->filled == 1 && memchr(first->text, ' ', first->length);
  return summary;
}

static void sample_with(cursor at, sample *s) {
  const record *row = s->room;
  s->status = DISTSCAN_SUCCESS;
  for (s->count = 0; s->count < MAX_SAMPLED && *at.next && holds_a_line(&at);) {
    const cursor start = at;
    s->status = next_record(&at, s->separator, s->room);
    if (s->status) return;
    sampled_row summary = sum_up(s, row);
    summary.start = start, summary.end = at;
    if (row->is_comment ? summary.has_names : row->filled > 0)
      s->rows[s->count++] = summary;
    else if (!row->is_comment && s->count > 0)
      s->rows[s->count - 1].may_be_title = true;
  }
}

void resample_by_names(cursor at, sample *s) {
  s->numbers_are_names = true;
  sample_with(at, s);
}

// How well a separator does.
typedef struct merit {
  int rows_with_numbers; // of those that it cuts
  bool cuts_all;
  int columns_found; // of the ways to ask for them: by name and by place
} merit;

static merit merit_of(const sample *s) {
  merit m = {.cuts_all = s->count > 0};
  size_t width = 0;
  for (const sampled_row *row = s->rows; row < s->rows + s->count; row++) {
    const bool cut = row->count > 1 || s->separator == NO_SEPARATOR;
    m.rows_with_numbers += cut && row->numbers > 0 && !row->is_comment;
    m.cuts_all &= cut;
    m.columns_found |= row->has_names;
    width = row->count;
  }
  m.columns_found += width >= highest_place(s->request);
  return m;
}

// In order of preference: a comma may be a decimal mark, and a space may be anywhere.
static const char candidates[] = "\n" SEPARATORS;
enum { CANDIDATES = sizeof candidates - 1, AS_ONE_COLUMN = 0, BY_TABS = 1, BY_COMMAS = 3 };

// Of those that find the columns, the first that is over half as good as the best. Titles and gaps
// can favour a wrong one by a few rows.
static char choose(const merit merits[CANDIDATES]) {
  merit best = merits[0];
  for (const merit *m = merits; m < merits + CANDIDATES; m++)
    if (m->columns_found > best.columns_found ||
        (m->columns_found == best.columns_found && m->rows_with_numbers > best.rows_with_numbers))
      best = *m;
  const merit *m = merits;
  while (m->columns_found < best.columns_found ||
         (best.rows_with_numbers > 0 && 2 * m->rows_with_numbers <= best.rows_with_numbers))
    m++;
  return candidates[m - merits];
}

static char find_separator(cursor at, sample *s) {
  const table_request *request = s->request;
  static const merit ruled_out = {.columns_found = -1};
  merit merits[CANDIDATES];
  char cuts_too_many = 0;
  for (int i = 0; i < CANDIDATES; i++) {
    s->separator = candidates[i];
    sample_with(at, s);
    merits[i] = merit_of(s);
    if (s->status && s->room->count == MAX_COLUMNS && !cuts_too_many) cuts_too_many = s->separator;
  }
  // One column may be padded with tabs, but not on every line.
  if (merits[BY_TABS].cuts_all) merits[AS_ONE_COLUMN] = ruled_out;
  if (request->decimal_mark == ',' && !wanted_at(request, 0)) merits[BY_COMMAS] = ruled_out;
  // A table that is over the limit leaves its own separator no rows to show.
  const char best = choose(merits);
  if (best == NO_SEPARATOR && cuts_too_many) return cuts_too_many;
  // A header alone has no numbers to show it by.
  const bool is_lone = best == NO_SEPARATOR && s->count == 1 && !merits->rows_with_numbers;
  for (int i = BY_TABS; is_lone && candidates[i] != ' '; i++)
    if (merits[i].cuts_all && merits[i].columns_found >= merits->columns_found)
      return candidates[i];
  return best;
}

// Excel's way to name it.
static char declared_separator(cursor *at, record *room) {
  const char *line = at->next;
  if (strncmp(line, "sep=", 4) != 0 || !line[4] || !strchr(SEPARATORS, line[4]) ||
      !strchr("\r\n", line[5]))
    return 0;
  next_record(at, NO_SEPARATOR, room);
  return line[4];
}

void take_sample(cursor *at, const table_request *request, record *room, sample *s) {
  s->request = request, s->room = room;
  char separator = declared_separator(at, room);
  if (request->separator) separator = request->separator;
  if (!separator) separator = find_separator(*at, s);
  s->separator = separator;
  sample_with(*at, s);
}
