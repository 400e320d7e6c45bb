#include "app/formats/text/table.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "app/formats/text/notation.h"
#include "app/formats/text/sample.h"

enum { NONE = -1, LIST_BYTES = 400 };

// A table, as far as it is understood. The two numbers are rows of the sample.
typedef struct reading {
  const table_request *request;
  const char *name;
  sample s;
  int header, first_row;
  bool by_names, is_part;
} reading;

// ---- Which row is the header ----

// The last that has them above the numbers: a title may too, but has fewer cells, unless words are.
static int header_with_names(const sample *s) {
  int header = NONE;
  for (int i = 0; i < s->count; i++) {
    const sampled_row *row = &s->rows[i];
    if (header != NONE && row->numbers > 0 && !row->is_comment) break;
    if (row->has_names && (header == NONE || row->filled >= s->rows[header].filled ||
                           (s->separator == ' ' && !row->is_comment)))
      header = i;
  }
  return header;
}

// A title with a number in it is narrower than the table, and has a header or a gap below it.
static bool is_title_with_number(const sample *s, int index) {
  const sampled_row *row = &s->rows[index], *last = &s->rows[s->count - 1];
  if (row == last || row->numbers == row->filled || !row->starts_with_word) return false;
  const bool header_follows = row[1].numbers == 0 && row[1].filled > 1;
  return row->count != last->count ? header_follows || row->may_be_title
                                   : header_follows && s->separator == ' ';
}

// pandas writes an index under no name, and numbers for columns that have none.
static bool is_header_over_index(const sample *s, int index) {
  if (index + 1 == s->count || s->rows[index].count < 2 || cells_of(s, index)->cells->length > 0)
    return false;
  return match_name(&s->room->cells[1], "0") && match_name(cells_of(s, index + 1)->cells, "0");
}

static bool holds_data(const sample *s, int index) {
  const sampled_row *row = &s->rows[index];
  if (row->numbers > 0) return !is_title_with_number(s, index) && !is_header_over_index(s, index);
  // 2024 report, over a header, is a title; 1.5 kg, over numbers, is a mistake.
  return !row->starts_with_word &&
         (index + 1 == s->count || !row->may_be_title || row[1].numbers > 0);
}

// Of the rows above the data, the fullest. One as full that follows it is a bad row of data.
static void guess_header(reading *r) {
  const sample *s = &r->s;
  for (int i = 0; i < s->count - 1 && !holds_data(s, i); i++) {
    const sampled_row *best = r->header == NONE ? NULL : &s->rows[r->header];
    const bool is_title =
        best && (best->numbers > 0 || (best->may_be_title && best->filled <= s->rows[i].filled) ||
                 (s->separator == ' ' && best->count != s->rows[s->count - 1].count));
    if (!best || is_title || s->rows[i].filled > best->filled) r->header = i;
  }
  r->first_row = r->header + 1;
  if (r->header == NONE) return;
  const sampled_row *header = &s->rows[r->header];
  const size_t width = header[1].count;
  if (header->count == width && (header->filled > 1 || width == 1)) return;
  if (header->may_be_title || (header->filled == 1 && header->count + 1 < width)) r->header = NONE;
}

static void list_names(const reading *r, char list[LIST_BYTES]) {
  const record *header = cells_of(&r->s, r->header);
  size_t used = 0;
  for (const cell *c = header->cells; c < header->cells + header->count && used < LIST_BYTES; c++)
    used += (size_t)snprintf(list + used, LIST_BYTES - used, "%s'%.*s'", used ? ", " : "",
                             SHOWN(c->text, c->length));
}

// Says what there is to choose from.
static distscan_status refuse(const reading *r, const char *why) {
  if (r->header == NONE)
    return BAD_INPUT(AT_LINE "%s; there is no header, and the columns are 1 to %zu", r->name,
                     r->s.rows[r->first_row].start.line, why, r->s.rows[r->first_row].count);
  char list[LIST_BYTES] = "";
  list_names(r, list);
  return BAD_INPUT(AT_LINE "%s; the header has %s", r->name, r->s.rows[r->header].start.line, why,
                   list);
}

static size_t widest_row(const sample *s) {
  size_t widest = 0;
  for (int i = 0; i < s->count; i++)
    if (s->rows[i].count > widest) widest = s->rows[i].count;
  return widest;
}

// A number past the last column may be a name, such as a year.
static void find_header(reading *r, cursor start) {
  const table_request *request = r->request;
  if (highest_place(request) > widest_row(&r->s)) resample_by_names(start, &r->s);
  if (r->s.numbers_are_names || asks_by_name(request)) r->header = header_with_names(&r->s);
  r->by_names = r->header != NONE;
  r->first_row = r->header + 1;
  if (r->by_names) return;
  // Among several files, one may have no rows. By itself, such a file is more likely a mistake.
  if (r->is_part && r->s.count == 1 && r->s.rows->numbers == 0 && r->s.rows->starts_with_word)
    r->header = 0, r->first_row = 1;
  else
    guess_header(r);
}

// R's write.table starts each row with a name, and has nothing over them. Between commas or spaces,
// a value may have been cut in two instead, unless the names are as R writes them.
static bool has_row_names(const reading *r) {
  const sample *s = &r->s;
  bool last_is_filled = false, quoted = true, counted = s->separator == ' ';
  for (int i = r->first_row; r->header != NONE && i < s->count; i++) {
    const record *row = cells_of(s, i);
    if (row->count != s->rows[r->header].count + 1) return false;
    last_is_filled |= row->cells[row->count - 1].length > 0;
    quoted &= row->cells->quoted;
    counted &=
        match_name(row->cells, format_number(DISTSCAN_INT32, &(int32_t){i - r->header}).text) !=
        OTHER_NAME;
  }
  return last_is_filled && (quoted || counted || !strchr(", ", s->separator));
}

// ---- Which columns are meant ----

static distscan_status find_column(const reading *r, const table *t, const char *option,
                                   const char *wanted, size_t *column) {
  *column = place_in(wanted) - 1;
  if (*column < t->width) return DISTSCAN_SUCCESS;
  const record *header = r->header == NONE ? NULL : cells_of(&r->s, r->header);
  int found = 0;
  for (name_match best = SAME_NAME; header && !found && best > OTHER_NAME; best--)
    for (size_t i = 0; i < header->count; i++)
      if (match_name(&header->cells[i], wanted) == best) found++, *column = i + t->has_row_names;
  if (found == 1) return DISTSCAN_SUCCESS;
  char why[160];
  snprintf(why, sizeof why, "%s '%.80s' matches %s", option, wanted,
           found ? "several columns; give its place" : "no column");
  return refuse(r, why);
}

static bool is_among(const size_t columns[], int count, size_t column) {
  while (count > 0 && columns[count - 1] != column) count--;
  return count > 0;
}

static distscan_status find_each(const reading *r, const table *t, const char *option,
                                 const word_list *wanted, size_t columns[]) {
  distscan_status status = DISTSCAN_SUCCESS;
  for (int i = 0; i < wanted->count && !status; i++) {
    status = find_column(r, t, option, wanted->words[i], &columns[i]);
    if (!status && is_among(columns, i, columns[i]))
      return BAD_INPUT("%s: %s '%s' is a column that was given already", r->name, option,
                       wanted->words[i]);
  }
  return status;
}

typedef enum contents { NOTHING, WORDS, AMOUNTS, NUMBERS, CONTENTS_COUNT } contents;

static void survey_columns(const reading *r, const table *t, uint8_t *columns) {
  for (int index = r->header == NONE ? r->first_row : r->header; index < r->s.count; index++) {
    const record *row = cells_of(&r->s, index);
    for (size_t i = t->has_row_names; i < t->width; i++) {
      const cell *c = index == r->header ? name_over(t, row, i) : cell_at(row, i);
      if (c->length == 0 || columns[i] == NUMBERS) continue;
      const value_kind kind =
          index == r->header ? NO_VALUE : kind_of_value(c, t->separator != NO_SEPARATOR);
      columns[i] = (uint8_t)ds_at_least(columns[i], WORDS + kind);
    }
  }
}

// The only one beside the keys that is filled, or under a header the only one with plain numbers,
// or failing those with amounts.
static distscan_status guess_column(const reading *r, const uint8_t *columns, table *t) {
  size_t counts[CONTENTS_COUNT] = {0};
  contents best = WORDS;
  for (size_t i = 0; i < t->width; i++) {
    if (is_among(t->keys, r->request->keys.count, i)) continue;
    counts[columns[i]]++;
    if (columns[i] >= best) best = columns[i], *t->columns = i;
  }
  const size_t filled = counts[WORDS] + counts[AMOUNTS] + counts[NUMBERS];
  t->rest_are_empty = filled == 1 && !t->has_row_names;
  if (filled == 1 || (best > WORDS && counts[best] == 1 && r->header != NONE) ||
      (r->is_part && r->first_row == r->s.count))
    return DISTSCAN_SUCCESS;
  return refuse(r, "a row is not one number; choose one with --column, or see --decimal");
}

static distscan_status find_columns(const reading *r, table *t) {
  const table_request *request = r->request;
  uint8_t columns[MAX_COLUMNS] = {NOTHING};
  survey_columns(r, t, columns);
  t->starts_with_text = t->width > 1 && columns[0] == WORDS;
  const distscan_status status =
      find_each(r, t, request->unsorted ? "--group-by" : "--by", &request->keys, t->keys);
  if (status) return status;
  return request->columns.count > 0 ? find_each(r, t, "--column", &request->columns, t->columns)
                                    : guess_column(r, columns, t);
}

// It lies between the header and the numbers, and has none itself.
static bool starts_with_units(const reading *r, const table *t) {
  const sample *s = &r->s;
  if (r->header == NONE || r->first_row + 1 >= s->count || s->rows[r->first_row].numbers > 0 ||
      s->rows[r->first_row + 1].numbers == 0 || s->rows[r->first_row].count > t->width)
    return false;
  const record *row = cells_of(s, r->first_row);
  bool has_unit = false;
  for (int i = 0; i < t->column_count; i++) {
    const cell *c = cell_at(row, t->columns[i]);
    if (c->length > 1 && strchr("0123456789+-.#", *c->text)) return false; // a value gone wrong
    has_unit |= c->length > 0;
  }
  return has_unit;
}

// ---- What a guess may have got wrong ----

static bool has_word_above_number(const reading *r, const table *t) {
  const sample *s = &r->s;
  if (r->first_row + 1 >= s->count) return false;
  const record *row = cells_of(s, r->first_row + 1);
  bool numbers_below[MAX_COLUMNS] = {false};
  for (size_t i = 0; i < row->count; i++)
    numbers_below[i] =
        is_number_in(s, &row->cells[i]) && !isalpha((unsigned char)*row->cells[i].text);
  row = cells_of(s, r->first_row);
  for (size_t i = 0; i < row->count; i++)
    if (numbers_below[i] && is_word(&row->cells[i]) &&
        !is_among(t->keys, r->request->keys.count, i))
      return true;
  return false;
}

static distscan_status check_guess(reading *r, const table *t) {
  if (r->header != NONE) {
    // With nothing over the column, it is a row that lacks its value.
    if (r->first_row < r->s.count && !t->has_row_names &&
        cell_at(cells_of(&r->s, r->header), *t->columns)->length == 0 &&
        r->s.room->filled < r->s.rows[r->first_row].filled)
      r->first_row = r->header, r->header = NONE;
    return DISTSCAN_SUCCESS;
  }
  if (!has_word_above_number(r, t) || !is_number_in(&r->s, cell_at(r->s.room, *t->columns)))
    return DISTSCAN_SUCCESS;
  return BAD_INPUT(AT_LINE
                   "this may be a header or a row; give --column a name from it, or put a # "
                   "before it",
                   r->name, r->s.rows[r->first_row].start.line);
}

static void write_note(const reading *r, table *t) {
  const int titles = r->header == NONE ? r->first_row : r->header;
  const bool is_named = r->request->columns.count > 0;
  t->skips_lines = titles > 0;
  if (titles == 0 && !t->has_row_names && (r->header == NONE || (r->by_names && is_named))) return;
  const record *row = cells_of(&r->s, r->header == NONE ? titles - 1 : r->header);
  char above[48] = "", chosen[80] = "";
  const int more = titles - (r->header == NONE);
  if (more > 0)
    snprintf(above, sizeof above, ", and skipping %d line%s above it", more, more == 1 ? "" : "s");
  const cell *name = name_over(t, row, *t->columns);
  if (!is_named && !t->rest_are_empty)
    snprintf(chosen, sizeof chosen, "; scanning '%.*s'", SHOWN(name->text, name->length));
  const cell whole = row->count == 1 ? *row->cells : (cell){row->text, SIZE_MAX, false};
  snprintf(t->note, sizeof t->note, AT_LINE "taking '%.*s' as a %s%s%s%s", r->name, row->line,
           SHOWN(whole.text, whole.length), r->header == NONE ? "title" : "header",
           t->has_row_names ? " that leaves out a column of row names" : "", above, chosen);
}

static void find_style(const reading *r, table *t) {
  for (int index = r->first_row; index < r->s.count; index++) {
    const record *row = cells_of(&r->s, index);
    for (int i = 0; i < t->column_count; i++)
      if (!t->decimal_marks[i])
        t->decimal_marks[i] = decimal_mark_of(cell_at(row, t->columns[i]), t->separator);
    if (index > r->first_row) continue;
    t->quotes_all = true;
    for (size_t i = 0; i < row->count; i++) t->quotes_all &= row->cells[i].quoted;
  }
}

static void measure_rows(const reading *r, table *t) {
  t->has_row_names = has_row_names(r);
  const record *model = cells_of(&r->s, r->header == NONE ? r->first_row : r->header);
  t->model_line = model->line;
  t->fewest_cells = t->width = model->count + t->has_row_names;
  while (r->header != NONE && t->fewest_cells > 1 &&
         name_over(t, model, t->fewest_cells - 1)->length == 0)
    t->fewest_cells--;
}

static distscan_status understand(reading *r, cursor *at, table *t) {
  find_header(r, *at);
  measure_rows(r, t);
  distscan_status status = find_columns(r, t);
  if (!status && !r->by_names) status = check_guess(r, t);
  if (status) return status;
  write_note(r, t);
  if (r->header != NONE) t->header = r->s.rows[r->header].start;
  if (starts_with_units(r, t)) t->units = r->s.rows[r->first_row++].start;
  find_style(r, t);
  if (r->first_row > 0) *at = r->s.rows[r->first_row - 1].end;
  return DISTSCAN_SUCCESS;
}

distscan_status find_table(cursor *at, const table_request *request, bool is_part, record *row,
                           table *t) {
  reading *r = malloc(sizeof *r);
  if (!r) return DS_OUT_OF_MEMORY();
  *r = (reading){request, at->name, .header = NONE, .is_part = is_part};
  take_sample(at, request, row, &r->s);
  *t = (table){r->s.separator, count_columns(request), .fewest_cells = 1, .width = 1};
  memset(t->decimal_marks, request->decimal_mark, sizeof t->decimal_marks);
  const distscan_status status =
      r->s.status || r->s.count == 0 ? r->s.status : understand(r, at, t);
  free(r);
  return status;
}
