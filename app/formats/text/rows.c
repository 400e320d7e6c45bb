#include "app/formats/text/rows.h"

#include <math.h>
#include <stdlib.h>

#include "app/common/progress.h"
#include "base/element.h"

enum {
  PIECE_ROWS = 4096,
  PIECE_BYTES = 256 << 10,
  MAX_ROW_BYTES = MAX_REPEATS * (NUMBER_BYTES + 3) + 2 // of its results
};

typedef struct printer {
  output_file *out;
  table_contents *contents;
  const result_column *results;
  const dialect *style;
  char separator;
  uint64_t row, end_row; // the next to print, and the one after the last
  uint64_t first_held, end_held;

  bool recodes, ends_line;
  iconv_t encoder;
  size_t used;
  char printed[2 * PIECE_BYTES + MAX_ROW_BYTES], recoded[PIECE_BYTES], text[PIECE_BYTES];
  struct {
    any_element values[PIECE_ROWS];
    uint8_t gaps[PIECE_ROWS];
  } held[]; // for each column
} printer;

// A character that is cut short stays for the next call.
static distscan_status flush(printer *p) {
  char *from = p->printed;
  size_t left = p->used;
  p->used = 0;
  if (!p->recodes) return output_bytes(p->out, from, left);
  distscan_status status = DISTSCAN_SUCCESS;
  for (bool is_full = true; is_full && !status;) {
    char *to = p->recoded;
    size_t room = sizeof p->recoded;
    const int error = iconv(p->encoder, &from, &left, &to, &room) == (size_t)-1 ? errno : 0;
    if (error == EILSEQ)
      return BAD_INPUT("cannot write %s as UTF-16, as its first input is: another is not UTF-8",
                       p->out->name);
    is_full = error == E2BIG;
    status = output_bytes(p->out, p->recoded, (size_t)(to - p->recoded));
  }
  memmove(p->printed, from, p->used = left);
  return status;
}

// Of up to PIECE_BYTES. It leaves room for a row's results.
static distscan_status add_text(printer *p, const char *text, size_t size) {
  memcpy(p->printed + p->used, text, size);
  p->used += size;
  return p->used < PIECE_BYTES - MAX_ROW_BYTES ? DISTSCAN_SUCCESS : flush(p);
}

static distscan_status hold_results(printer *p) {
  const uint64_t count = ds_at_most(p->end_row - p->row, PIECE_ROWS);
  p->first_held = p->row, p->end_held = p->row + count;
  progress_show((double)(p->row * sizeof(distscan_value)) * p->contents->column_count);
  distscan_status status = DISTSCAN_SUCCESS;
  for (int i = 0; i < p->contents->column_count && !status; i++) {
    array_file *numbers = p->results[i].values, *gaps = p->results[i].gaps;
    status =
        read_array(numbers, &(array_part){numbers->stored.dtype, p->held[i].values, p->row, count});
    if (!status && gaps)
      status = read_array(gaps, &(array_part){DISTSCAN_BOOL, p->held[i].gaps, p->row, count});
  }
  return status;
}

// Gives NULL for one that is missing.
static char *print_result(const printer *p, int index, char *at) {
  const table_column *column = &p->contents->columns[index];
  const distscan_dtype dtype = p->results[index].values->stored.dtype;
  const void *numbers = p->held[index].values;
  const uint64_t i = p->row - p->first_held;
  if (p->held[index].gaps[i] || (ds_is_float(dtype) && isnan(ds_real_at(dtype, numbers, i))))
    return NULL;
  return column->is_decimal
             ? print_fixed_point(at, (fixed_point){((const int64_t *)numbers)[i], column->places})
             : print_number(at, dtype, numbers, i);
}

// Beside the table's own cells, a result is written as they are.
static char *print_in_dialect(const printer *p, int index, char *at) {
  const dialect *style = p->style;
  const bool quoted = style->quotes_all || style->decimal_mark == p->separator;
  *at++ = p->separator;
  if (quoted) *at++ = '"';
  char *end = print_result(p, index, at);
  if (!end) end = p->separator == ' ' ? stpcpy(at, "nan") : at;
  char *point = style->decimal_mark == ',' ? memchr(at, '.', (size_t)(end - at)) : NULL;
  if (point) *point = ',';
  if (quoted) *end++ = '"';
  return end;
}

static char *print_plainly(const printer *p, int index, char *at) {
  char *end = print_result(p, index, at);
  if (!end) end = stpcpy(at, "nan");
  *end = (char)(index + 1 < p->contents->column_count ? p->separator : '\n');
  return end + 1;
}

static distscan_status add_results(printer *p, bool in_dialect) {
  const distscan_status status = p->row < p->end_held ? DISTSCAN_SUCCESS : hold_results(p);
  if (status) return status;
  char *at = p->printed + p->used;
  for (int i = 0; i < p->contents->column_count; i++)
    at = in_dialect ? print_in_dialect(p, i, at) : print_plainly(p, i, at);
  p->used = (size_t)(at - p->printed);
  p->row++;
  return add_text(p, "", 0);
}

static distscan_status add_piece(printer *p, size_t size) {
  distscan_status status = DISTSCAN_SUCCESS;
  for (const char *at = p->text, *end = at + size; at < end && !status;) {
    const char *slot = memchr(at, '\0', (size_t)(end - at));
    status = add_text(p, at, (size_t)((slot ? slot : end) - at));
    if (slot && !status) status = add_results(p, true);
    at = slot ? slot + 1 : end;
  }
  p->ends_line = p->text[size - 1] == '\n' || p->text[size - 1] == '\r';
  return status;
}

static distscan_status add_file(printer *p, const dialect *style, uint64_t from) {
  distscan_status status = DISTSCAN_SUCCESS;
  if (from == style->end) return status;
  if (!p->ends_line) status = add_text(p, p->style->line_end, strlen(p->style->line_end));
  p->style = style;
  for (size_t some = 0; from < style->end && !status; from += some) {
    some = ds_at_most(style->end - from, PIECE_BYTES);
    status = spool_read(&p->contents->text, from, p->text, some);
    if (!status) status = add_piece(p, some);
  }
  return status;
}

// The header and the encoding are those of the first file that has a table.
static distscan_status add_files(printer *p, const dialect *first, const dialect *end) {
  const dialect *head = p->style;
  if (head->encoding) {
    p->encoder = iconv_open(head->encoding, "UTF-8");
    if ((intptr_t)p->encoder == -1) return cannot_write(p->out->target);
    p->recodes = true;
  }
  distscan_status status = DISTSCAN_SUCCESS;
  for (const dialect *style = first; style < end && !status; style++)
    status = add_file(p, style, style == head ? style->start : style->body);
  return status;
}

distscan_status write_rows(output_file *out, table_contents *table_read, bool appends,
                           const result_column results[], row_range range) {
  printer *p = calloc(1, sizeof *p + (size_t)table_read->column_count * sizeof *p->held);
  if (!p) return DS_OUT_OF_MEMORY();
  const dialect *first = table_read->dialects + range.first_part,
                *end = table_read->dialects + range.end_part;
  p->out = out, p->contents = table_read, p->results = results, p->ends_line = true;
  p->row = range.first, p->end_row = range.end;
  for (p->style = first; !p->style->has_table && p->style + 1 < end;) p->style++;
  p->separator = p->style->separator;
  distscan_status status = appends ? add_files(p, first, end) : DISTSCAN_SUCCESS;
  while (p->row < p->end_row && !status) status = add_results(p, false);
  if (!status) status = flush(p);
  if (p->recodes) iconv_close(p->encoder);
  free(p);
  return status;
}
