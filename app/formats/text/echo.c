#include "app/formats/text/echo.h"

#include <inttypes.h>

#include "app/files/gzip.h"

distscan_status echo_begin(echo *e, const lines *file, const cursor *at) {
  const char *end = at->next + strcspn(at->next, "\r\n");
  *e->style = (dialect){.encoding = file->encoding, .line_end = "\n"};
  if (*end == '\r') memcpy(e->style->line_end, end, end[1] == '\n' ? 2 : 1);
  e->copied = file->window; // which has any mark but that of UTF-16
  if (!e->text) return DISTSCAN_SUCCESS;
  e->style->start = spool_size(e->text);
  return spool_append(e->text, BYTE_ORDER_MARK, file->encoding ? strlen(BYTE_ORDER_MARK) : 0);
}

distscan_status echo_up_to(echo *e, const char *end) {
  const char *start = e->copied;
  e->copied = end;
  return e->text ? spool_append(e->text, start, (size_t)(end - start)) : DISTSCAN_SUCCESS;
}

static distscan_status add_separators(const echo *e, size_t count) {
  distscan_status status = DISTSCAN_SUCCESS;
  while (count-- > 0 && !status) status = spool_append(e->text, &e->style->separator, 1);
  return status;
}

// Past the width a row has only empty cells, and the new ones go before those.
static distscan_status echo_cells(echo *e, const table *t, const record *row, size_t width) {
  const size_t held = ds_at_most(row->count, width);
  const distscan_status status =
      echo_up_to(e, held > 0 ? end_of_cell(&row->cells[held - 1], t->separator) : row->text);
  return status ? status : add_separators(e, width - ds_at_least(held, 1));
}

distscan_status echo_row(echo *e, const table *t, const record *row, bool has_results) {
  // Runs of spaces cannot hold an empty cell.
  if (!e->text || (!has_results && t->separator == ' ')) return DISTSCAN_SUCCESS;
  const distscan_status status = echo_cells(e, t, row, t->width);
  if (status) return status;
  return has_results ? spool_append(e->text, "", 1) : add_separators(e, (size_t)t->column_count);
}

static distscan_status check_name(const char *file, const record *header, const cell *name,
                                  const char *suffix) {
  for (const cell *c = header->cells; c < header->cells + header->count; c++)
    if (c->length == name->length + 1 + strlen(suffix) &&
        memcmp(c->text, name->text, name->length) == 0 && c->text[name->length] == '_' &&
        memcmp(c->text + name->length + 1, suffix, strlen(suffix)) == 0)
      return BAD_INPUT(AT_LINE "--append would add '%.*s', but the table has that column already; "
                               "rename or remove it",
                       file, header->line, SHOWN(c->text, c->length));
  return DISTSCAN_SUCCESS;
}

// A column that has no name goes by its place.
static distscan_status add_name(echo *e, const table *t, const record *header, size_t column,
                                const char *suffix) {
  cell name = *name_over(t, header, column);
  const number_text place = format_number(DISTSCAN_UINT64, &(uint64_t){column + 1});
  if (name.length == 0) name = (cell){place.text, strlen(place.text), name.quoted};
  const char *quote = name.quoted ? "\"" : "";
  char tail[32];
  snprintf(tail, sizeof tail, "_%s%s", suffix, quote);
  distscan_status status = check_name(t->header.name, header, &name, suffix);
  if (!status) status = add_separators(e, 1);
  if (!status) status = spool_append(e->text, quote, name.quoted);
  if (!status) status = spool_append(e->text, name.text, name.length);
  return status ? status : spool_append(e->text, tail, strlen(tail));
}

static distscan_status add_units(echo *e, const table *t, const record *units) {
  distscan_status status = echo_cells(e, t, units, t->width);
  for (int i = 0; i < t->column_count && !status; i++) {
    const cell *unit = cell_at(units, t->columns[i]);
    status = add_separators(e, 1);
    if (!status)
      status =
          spool_append(e->text, unit->text - unit->quoted, unit->length + (unit->quoted ? 2 : 0));
  }
  return status;
}

// A table of one column has shown none, so it gets one that its cells cannot hold unquoted.
static char choose_separator(const table *t, const cursor *body) {
  if (t->separator != NO_SEPARATOR) return t->separator;
  const char *header = t->header.next ? t->header.next : "";
  const size_t length = strcspn(header, "\r\n"), name = length_without_gz(body->name);
  if (name > 4 && strncasecmp(body->name + name - 4, ".tsv", 4) == 0) return '\t';
  const char *choice = *t->decimal_marks == ',' || strchr(body->next, ',') ? ";\t" : ",;\t";
  while (choice[1] && memchr(header, *choice, length)) choice++;
  return *choice;
}

distscan_status echo_head(echo *e, const table *t, distscan_op op, const cursor *body,
                          record *room) {
  dialect *style = e->style;
  style->separator = choose_separator(t, body);
  style->quotes_all = t->quotes_all, style->has_table = t->model_line > 0;
  if (!e->text) return DISTSCAN_SUCCESS;
  distscan_status status = DISTSCAN_SUCCESS;
  cursor header = t->header, units = t->units;
  if (header.next) {
    next_record(&header, t->separator, room);
    status = echo_cells(e, t, room, room->count);
    for (int i = 0; i < t->column_count && !status; i++)
      status = add_name(e, t, room, t->columns[i], distscan_op_name(op));
  }
  if (units.next && !status) {
    next_record(&units, t->separator, room);
    status = keeps_units(op) ? add_units(e, t, room) : echo_row(e, t, room, false);
  }
  if (!status) status = echo_up_to(e, body->next);
  style->body = spool_size(e->text);
  return status;
}
