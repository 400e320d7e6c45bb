#include "app/formats/text/contents.h"

#include <inttypes.h>
#include <stdlib.h>

#include "app/common/progress.h"
#include "app/files/gzip.h"
#include "app/formats/text/groups.h"
#include "app/formats/text/sample.h"
#include "base/hash.h"

// Lines of one kind that may not have been meant as they were taken.
typedef struct tally {
  uint64_t count, first_line;
} tally;

// What the first file that has a table looks like, for the others to match.
typedef struct model {
  const char *name;
  size_t width;
  char separator;
  bool has_header;
  uint64_t names; // a hash of the header's
} model;

typedef struct reader {
  const table_request *request;
  table_contents *contents;
  bool has_parts;
  value_reader columns[MAX_REPEATS];
  groups sorted_keys;
  model first;
  uint64_t bytes_before; // in the earlier files
  cell cells[MAX_COLUMNS];
  char key[MAX_KEY_BYTES];

  // Of the file that is being read:
  lines text;
  cursor at;
  record row;
  table layout;
  echo copy;
  struct {
    tally blank_lines, empty_rows, commented_rows, short_rows;
    uint64_t total_line; // of the latest row, if it looks like a total
  } seen;
} reader;

// ---- One row ----

static size_t count_filled(const record *row, const size_t columns[], int count) {
  size_t filled = 0;
  for (int i = 0; i < count; i++) filled += cell_at(row, columns[i])->length > 0;
  return filled;
}

// A line such as ----, or a fence of Markdown.
static bool is_rule(const record *row) {
  return row->count == 1 && strspn(row->cells->text, "-=_*~`") >= row->cells->length;
}

// Between runs of spaces, a short row may lack any of its cells.
static bool fits_table(const reader *r) {
  const table *t = &r->layout;
  const record *row = &r->row;
  if (row->count < t->fewest_cells && (t->separator == ' ' || is_rule(row))) return false;
  for (size_t i = t->width; i < row->count; i++)
    if (row->cells[i].length > 0) return false;
  return !t->rest_are_empty ||
         row->filled <=
             count_filled(row, t->columns, 1) + count_filled(row, t->keys, r->request->keys.count);
}

static distscan_status refuse_row(const reader *r) {
  const table *t = &r->layout;
  const record *row = &r->row;
  if (t->rest_are_empty && r->request->keys.count == 0 && row->filled > 1)
    return BAD_INPUT(AT_LINE "'%.*s' is not one number; see --column, --separator and --decimal",
                     r->at.name, row->line, SHOWN(row->text, SIZE_MAX));
  if (row->count >= t->fewest_cells && row->count <= t->width)
    return BAD_INPUT(AT_LINE "another column has values too; choose one with --column", r->at.name,
                     row->line);
  return BAD_INPUT(
      AT_LINE "'%.*s' has %zu cell%s, but line %" PRIu64 " has %zu%s", r->at.name, row->line,
      SHOWN(row->text, SIZE_MAX), row->count, row->count == 1 ? "" : "s", t->model_line, t->width,
      row->count > t->width ? "; quote a cell that holds the separator, and name every column"
                            : "");
}

static void count_line(tally *lines_so_far, const record *row) {
  if (lines_so_far->count++ == 0) lines_so_far->first_line = row->line;
}

// A row may start with a colour, #FF0000, or a number, #1002.
static distscan_status take_comment(reader *r) {
  const table *t = &r->layout;
  const record *row = &r->row;
  if (row->count != t->width) return DISTSCAN_SUCCESS;
  const bool has_value = is_value(&row->cells[*t->columns], true);
  if (has_value && t->starts_with_text && row->text[1] != ' ')
    return BAD_INPUT(
        AT_LINE "'%.*s' may be a comment or a row; put a space after the #, or pass --no-comments",
        r->at.name, row->line, SHOWN(row->text, SIZE_MAX));
  if (has_value || row->cells[*t->columns].length == 0) count_line(&r->seen.commented_rows, row);
  return DISTSCAN_SUCCESS;
}

static bool looks_like_total(const record *row) {
  static const char *const labels[] = {"total", "total:", "totals", "grand total", "sum"};
  const cell *first = row->cells;
  while (first < row->cells + row->count - 1 && first->length == 0) first++;
  for (size_t i = 0; i < DS_LENGTH(labels); i++)
    if (first->length == strlen(labels[i]) && match_name(first, labels[i])) return true;
  return false;
}

static distscan_status take_key(reader *r) {
  row_key key = {r->key, 0};
  for (int i = 0; i < r->request->keys.count; i++) {
    key.length += i > 0;
    key.length += copy_cell(cell_at(&r->row, r->layout.keys[i]), r->key + key.length);
  }
  if (!r->request->unsorted) return groups_add(&r->sorted_keys, key, r->at.name, r->row.line);
  uint32_t number = 0;
  const distscan_status status = dictionary_add(&r->contents->keys, key, &number);
  return status ? status : spool_append(&r->contents->key_numbers, &number, sizeof number);
}

static distscan_status take_cells(reader *r) {
  distscan_status status = echo_row(&r->copy, &r->layout, &r->row, true);
  for (int i = 0; i < r->layout.column_count && !status; i++)
    status = values_add(&r->columns[i], cell_at(&r->row, r->layout.columns[i]), r->row.line);
  r->contents->rows++;
  return status || r->request->keys.count == 0 ? status : take_key(r);
}

// A person leaves a gap this way, and a program such as polars writes missing values this way.
static distscan_status take_blank(reader *r) {
  const bool has_cells = r->row.count > 0;
  if (!has_cells && r->layout.width > 1) return DISTSCAN_SUCCESS;
  if (r->request->keep_blank) return take_cells(r);
  count_line(has_cells ? &r->seen.empty_rows : &r->seen.blank_lines, &r->row);
  return has_cells ? echo_row(&r->copy, &r->layout, &r->row, false) : DISTSCAN_SUCCESS;
}

static distscan_status take_row(reader *r) {
  const record *row = &r->row;
  const table *t = &r->layout;
  if (row->is_comment) return take_comment(r);
  if (row->filled == 0 && row->count != 1) return take_blank(r); // in one column, "" is missing
  if (!fits_table(r)) return refuse_row(r);
  if (row->count < t->fewest_cells) count_line(&r->seen.short_rows, row);
  r->seen.total_line = looks_like_total(row) ? row->line : 0;
  r->contents->has_other_columns |= row->filled > count_filled(row, t->columns, t->column_count);
  return take_cells(r);
}

// ---- One file ----

static distscan_status move_window(reader *r) {
  progress_show((double)(r->bytes_before + r->text.bytes_read));
  distscan_status status = echo_up_to(&r->copy, r->at.next);
  if (!status) status = lines_refill(&r->text, &r->at);
  r->copy.copied = r->at.next;
  return status;
}

// So that the window holds rows to sample, however long the comments before them are.
static distscan_status skip_long_preamble(reader *r) {
  enum { KEPT_BYTES = 64 << 10 }; // the last comment may be the header
  distscan_status status = DISTSCAN_SUCCESS;
  for (cursor ahead = r->at; !status && !ahead.reaches_end_of_file;) {
    if (next_record(&ahead, NO_SEPARATOR, &r->row) ||
        (!r->row.is_comment && (r->row.count > 0 || r->request->keep_blank)))
      break;
    if (ahead.next - r->at.next < KEPT_BYTES) continue;
    r->at = ahead;
    status = move_window(r);
    ahead = r->at;
  }
  return status;
}

// Leaves the header in `r->row`.
static model model_of(reader *r) {
  const table *t = &r->layout;
  model m = {r->at.name, t->width, t->separator, t->header.next, DS_HASH_START};
  cursor header = t->header;
  r->row.count = 0;
  if (header.next) next_record(&header, t->separator, &r->row);
  for (const cell *c = r->row.cells; c < r->row.cells + r->row.count; c++)
    m.names = ds_hash_word(m.names, ds_hash_bytes(c->text, c->length));
  return m;
}

static void name_columns(reader *r) {
  for (int i = 0; i < r->layout.column_count; i++) {
    table_column *column = &r->contents->columns[i];
    const cell *name = name_over(&r->layout, &r->row, r->layout.columns[i]);
    if (name->length > 0)
      snprintf(column->name, sizeof column->name, "'%.*s'", SHOWN(name->text, name->length));
    else
      snprintf(column->name, sizeof column->name, "column %zu", r->layout.columns[i] + 1);
  }
}

// Columns that are asked for by name may lie anywhere, unless the rows are to be written together.
static distscan_status match_first(reader *r) {
  const table_request *request = r->request;
  if (r->layout.model_line == 0) return DISTSCAN_SUCCESS;
  const model own = model_of(r), *first = &r->first;
  if (!first->name) r->first = own, name_columns(r);
  const bool is_merged = request->appends && request->one_output;
  if (!is_merged && request->columns.count > 0 && highest_place(request) == 0)
    return DISTSCAN_SUCCESS;
  if (is_merged && own.separator != first->separator)
    return BAD_INPUT("%s has another separator than %s, so their rows cannot go into one table; "
                     "write one for each, with {} in the output's name",
                     own.name, first->name);
  if (own.width != first->width ||
      (own.width > 1 && own.has_header && first->has_header && own.names != first->names))
    return BAD_INPUT("%s has other columns than %s; the inputs must have the same%s", own.name,
                     first->name, is_merged ? "" : ", unless they are all chosen by name");
  return DISTSCAN_SUCCESS;
}

static distscan_status read_head(reader *r) {
  const table_request *request = r->request;
  const table *t = &r->layout;
  r->at.no_comments = request->no_comments;
  distscan_status status = echo_begin(&r->copy, &r->text, &r->at);
  if (!status) status = skip_long_preamble(r);
  if (!status) status = find_table(&r->at, request, r->has_parts, &r->row, &r->layout);
  for (int i = 0; i < r->contents->column_count; i++)
    r->columns[i].style = (notation){r->at.name, t->separator, t->decimal_marks[i],
                                     request->decimal_mark, .mark_is_certain = t->decimal_marks[i]};
  if (!status) status = match_first(r);
  return status ? status : echo_head(&r->copy, t, request->op, &r->at, &r->row);
}

static distscan_status read_rows(reader *r) {
  distscan_status status = DISTSCAN_SUCCESS;
  while (!status && (holds_a_line(&r->at) || !(status = move_window(r))) && *r->at.next) {
    status = next_record(&r->at, r->layout.separator, &r->row);
    if (!status) status = take_row(r);
  }
  if (!status) status = echo_up_to(&r->copy, r->at.next);
  dialect *style = r->copy.style;
  style->end = spool_size(&r->contents->text);
  style->decimal_mark = usual_mark(style->separator);
  for (int i = r->layout.column_count; i-- > 0 && !status;) {
    status = check_notation(&r->columns[i].style);
    if (r->columns[i].style.decimal_mark) style->decimal_mark = r->columns[i].style.decimal_mark;
  }
  return status;
}

static void note_lines(const reader *r, const tally *counted, const char *what,
                       const char *way_out) {
  if (counted->count > 0)
    say(AT_LINE "%s: %" PRIu64 "; %s", r->at.name, counted->first_line, what, counted->count,
        way_out);
}

static void print_notes(const reader *r) {
  const char *keep_blank = "--keep-blank reads them as missing values";
  const table *t = &r->layout;
  if (*t->note && (r->first.name == r->at.name || t->skips_lines)) say("%s", t->note);
  if (t->units.next) say(AT_LINE "skipping a row of units", r->at.name, t->units.line);
  note_lines(r, &r->seen.blank_lines, "skipping blank lines", keep_blank);
  note_lines(r, &r->seen.empty_rows, "skipping rows whose every cell is empty", keep_blank);
  note_lines(r, &r->seen.commented_rows, "skipping rows that start with #",
             "--no-comments reads them");
  note_lines(r, &r->seen.short_rows, "rows that end early", "the cells that they lack are empty");
  if (r->seen.total_line)
    say("warning: " AT_LINE "the last row looks like a total, and is scanned like any other",
        r->at.name, r->seen.total_line);
}

static distscan_status read_file(reader *r, const char *path) {
  const char *name = array_named(path, NULL).name;
  FILE *file = NULL;
  distscan_status status = open_stream(path, name, &file);
  if (status) return status;
  memset(&r->seen, 0, sizeof r->seen);
  status = lines_open(name, file, &r->text, &r->at);
  if (!status) status = read_head(r);
  if (!status) status = read_rows(r);
  r->bytes_before += r->text.bytes_read;
  lines_close(&r->text);
  close_stream(file);
  return status;
}

// ---- All the files ----

// 0 if it is not known.
static double bytes_to_read(const part_list *parts) {
  double bytes = 0;
  for (int i = 0; i < parts->count; i++) {
    const stamp about = stamp_of(array_named(parts->paths[i], NULL).where.file);
    if (!about.st_mode || has_gzip_name(parts->paths[i])) return 0;
    bytes += (double)about.st_size;
  }
  return bytes;
}

static distscan_status finish(reader *r) {
  const table_request *request = r->request;
  distscan_status status = request->keys.count > 0 && !request->unsorted
                               ? groups_check(&r->sorted_keys)
                               : DISTSCAN_SUCCESS;
  for (int i = 0; i < r->contents->column_count && !status; i++)
    status = values_finish(&r->columns[i]);
  return status;
}

static distscan_status read_files(reader *r, const part_list *parts) {
  distscan_status status = DISTSCAN_SUCCESS;
  progress_begin("reading", bytes_to_read(parts));
  for (int i = 0; i < parts->count && !status; i++) {
    r->copy.style = &r->contents->dialects[i];
    status = read_file(r, parts->paths[i]);
    parts->starts[i + 1] = r->contents->rows;
    progress_end();
    if (!status && i + 1 == parts->count) status = finish(r);
    if (!status) print_notes(r);
  }
  return status;
}

distscan_status read_table(const part_list *parts, const table_request *request,
                           distscan_dtype dtype, table_contents *contents) {
  enum { ROOM_FOR_COLUMNS = 4 << 20 };
  reader *r = calloc(1, sizeof *r);
  contents->dialects = calloc((size_t)parts->count, sizeof(dialect));
  if (!r || !contents->dialects) {
    free(r);
    return DS_OUT_OF_MEMORY();
  }
  r->request = request, r->contents = contents, r->has_parts = parts->count > 1;
  r->row.cells = r->cells, r->sorted_keys.heads = &contents->heads;
  r->copy.text = request->appends ? &contents->text : NULL;
  contents->column_count = count_columns(request);
  for (int i = 0; i < contents->column_count; i++) {
    const size_t room = ROOM_FOR_COLUMNS / (size_t)contents->column_count;
    contents->columns[i] =
        (table_column){.dtype = dtype, .numbers.room = room, .gaps.room = room / 8};
    r->columns[i] = (value_reader){&contents->columns[i], request->decimals, request->init,
                                   .dtype_was_given = dtype};
  }
  const distscan_status status = read_files(r, parts);
  groups_close(&r->sorted_keys);
  free(r);
  return status;
}

void close_table(table_contents *contents) {
  for (int i = 0; i < contents->column_count; i++) {
    spool_close(&contents->columns[i].numbers);
    spool_close(&contents->columns[i].gaps);
  }
  spool_close(&contents->heads);
  spool_close(&contents->key_numbers);
  spool_close(&contents->text);
  dictionary_close(&contents->keys);
  free(contents->dialects);
}
