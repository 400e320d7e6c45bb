#include "app/io/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "app/io/groups.h"
#include "app/io/sample.h"
#include "app/io/values.h"
#include "app/number.h"
#include "app/progress.h"

typedef struct reader {
  lines text;
  cursor at;
  record row;
  table layout;
  values column;
  groups keys; // with no heads if there is no key column
  uint64_t empty_rows, first_empty_line;
  uint64_t total_line; // of the latest row, if it looks like a total
} reader;

static bool fits_table(const table *t, const record *row) {
  if (row->count < t->fewest_cells || row->count <= t->column || row->count <= t->key) return false;
  for (size_t i = t->rest_are_empty ? 0 : t->width; i < row->count; i++)
    if (row->cells[i].length > 0 && i != t->column && i != t->key) return false;
  return true;
}

static distscan_status refuse_row(const reader *r) {
  const table *t = &r->layout;
  const record *row = &r->row;
  if (t->rest_are_empty && t->key == t->column && row->filled > 1)
    return BAD_INPUT(AT_LINE "'%.*s' is not one number; see --column, --separator and --decimal",
                     r->at.name, row->line, SHOWN(row->text, SIZE_MAX));
  if (row->count == t->width)
    return BAD_INPUT(AT_LINE "another column has values too; choose one with --column", r->at.name,
                     row->line);
  return BAD_INPUT(
      AT_LINE "'%.*s' has %zu cell%s, but line %" PRIu64 " has %zu%s", r->at.name, row->line,
      SHOWN(row->text, SIZE_MAX), row->count, row->count == 1 ? "" : "s", t->model_line, t->width,
      row->count > t->width ? "; quote a cell that holds the separator, and name every column"
                            : "");
}

// As a colour, #FF0000, or a rank, #1, would be.
static distscan_status check_comment(const reader *r) {
  const table *t = &r->layout;
  const record *row = &r->row;
  if (!t->starts_with_text || row->text[1] == ' ' || row->count != t->width ||
      !is_value(&row->cells[t->column], true))
    return DISTSCAN_SUCCESS;
  return BAD_INPUT(AT_LINE
                   "'%.*s' may be a comment or a row; put a space after the #, or quote the "
                   "cell",
                   r->at.name, row->line, SHOWN(row->text, SIZE_MAX));
}

static bool looks_like_total(const record *row) {
  static const char *const labels[] = {"total", "total:", "totals", "grand total", "sum"};
  const cell *first = row->cells;
  while (first < row->cells + row->count - 1 && first->length == 0) first++;
  for (size_t i = 0; i < DS_LENGTH(labels); i++)
    if (first->length == strlen(labels[i]) && match_name(first, labels[i])) return true;
  return false;
}

static distscan_status take_row(reader *r) {
  const record *row = &r->row;
  if (row->is_comment) return check_comment(r);
  if (row->count == 0) return DISTSCAN_SUCCESS;
  // What a spreadsheet makes of a blank row. In one column, "" is a missing value.
  if (row->filled == 0 && row->count > 1) {
    if (r->empty_rows++ == 0) r->first_empty_line = row->line;
    return DISTSCAN_SUCCESS;
  }
  if (!fits_table(&r->layout, row)) return refuse_row(r);
  r->total_line = looks_like_total(row) ? row->line : 0;
  const distscan_status status = values_add(&r->column, &row->cells[r->layout.column], row->line);
  if (status || !r->keys.heads) return status;
  return groups_add(&r->keys, &row->cells[r->layout.key], row->line);
}

static distscan_status move_on(reader *r) {
  if (holds_a_line(&r->at)) return DISTSCAN_SUCCESS;
  progress_show((double)r->text.bytes_read);
  return lines_refill(&r->text, &r->at);
}

// So that the window holds rows to sample, however long the comments before them are.
static distscan_status skip_long_preamble(reader *r) {
  enum { KEPT_BYTES = 64 << 10 }; // the last comment may be the header
  distscan_status status = DISTSCAN_SUCCESS;
  for (cursor ahead = r->at; !status && !ahead.reaches_end_of_file;) {
    if (next_record(&ahead, NO_SEPARATOR, &r->row) || (r->row.count > 0 && !r->row.is_comment))
      break;
    if (ahead.next - r->at.next < KEPT_BYTES) continue;
    status = lines_refill(&r->text, &ahead);
    r->at = ahead;
  }
  return status;
}

static distscan_status read_rows(reader *r, const table_request *request) {
  distscan_status status = skip_long_preamble(r);
  if (!status) status = find_table(&r->at, request, &r->row, &r->layout);
  r->column.separator = r->layout.separator, r->column.decimal_mark = r->layout.decimal_mark;
  while (!status && !(status = move_on(r)) && *r->at.next) {
    status = next_record(&r->at, r->layout.separator, &r->row);
    if (!status) status = take_row(r);
  }
  return status || !r->keys.heads ? status : groups_check(&r->keys);
}

static void print_notes(const reader *r) {
  if (*r->layout.note) fprintf(stderr, "distscan: %s\n", r->layout.note);
  if (r->empty_rows > 0)
    fprintf(stderr, "distscan: " AT_LINE "skipping rows whose every cell is empty: %" PRIu64 "\n",
            r->at.name, r->first_empty_line, r->empty_rows);
  if (r->total_line)
    fprintf(stderr,
            "distscan: warning: " AT_LINE
            "the last row looks like a total, and is scanned like any other\n",
            r->at.name, r->total_line);
}

distscan_status read_text(const char *name, FILE *file, const table_request *request,
                          distscan_dtype *dtype, spool *numbers, spool *heads) {
  reader r = {.row.cells = malloc(MOST_COLUMNS * sizeof(cell)),
              .column = {name, .mark_was_given = request->decimal_mark, .dtype = *dtype,
                         .numbers = numbers},
              .keys = {.name = name, .heads = heads}};
  struct stat about = {0};
  fstat(fileno(file), &about);
  progress_begin("reading", (double)about.st_size);
  distscan_status status =
      r.row.cells ? lines_open(name, file, &r.text, &r.at) : DS_OUT_OF_MEMORY();
  if (!status) status = read_rows(&r, request);
  progress_end();
  if (!status) status = values_finish(&r.column);
  if (!status) print_notes(&r);
  *dtype = r.column.dtype;
  groups_close(&r.keys);
  values_close(&r.column);
  lines_close(&r.text);
  free(r.row.cells);
  return status;
}

bool write_text(FILE *file, distscan_dtype dtype, const void *elements, uint64_t count) {
  char piece[64 << 10], *end = piece;
  for (uint64_t i = 0; i < count; i++) {
    end = print_number(end, dtype, elements, i);
    *end++ = '\n';
    if (end < piece + sizeof piece - NUMBER_BYTES && i + 1 < count) continue;
    if (fwrite(piece, (size_t)(end - piece), 1, file) != 1) return false;
    end = piece;
  }
  return true;
}
