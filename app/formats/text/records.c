#include "app/formats/text/records.h"

#include <inttypes.h>
#include <string.h>

static bool ends_line(char c) { return c == '\n' || c == '\r' || c == '\0'; }

static bool is_padding(char c, char separator) {
  return c == ' ' || (c == '\t' && separator != '\t');
}

static bool separates(char c, char separator) {
  return c == separator || (separator == ' ' && c == '\t');
}

static const char *skip_padding(const char *at, char separator) {
  while (is_padding(*at, separator)) at++;
  return at;
}

// These start like a comment, but stand where a value should: dropping one would shift the rest.
static bool is_spreadsheet_error(const char *text) {
  static const char *const errors[] = {"#N/A",   "#DIV/0!", "#VALUE!", "#REF!", "#NUM!",
                                       "#NAME?", "#NULL!",  "#SPILL!", "#CALC!"};
  for (size_t i = 0; i < DS_LENGTH(errors); i++)
    if (strncmp(text, errors[i], strlen(errors[i])) == 0) return true;
  return false;
}

static bool is_comment_sign(const cursor *text, const char *at) {
  return *at == '#' && !text->no_comments && !is_spreadsheet_error(at);
}

// A cell of a table may well hold a #, so there only one with spaces around it, after a number,
// starts a comment.
static bool starts_comment(const cursor *from, const char *at, char separator) {
  const char *cell_start = from->next;
  if (!is_comment_sign(from, at)) return false;
  if (separator == NO_SEPARATOR) return true;
  if (separator == ' ') return at == cell_start;
  return at > cell_start && at[-1] == ' ' && at[1] == ' ' &&
         cell_start + strspn(cell_start, "0123456789+-.,eE ") == at;
}

// The quote that closes the one at `at`; NULL if there is none.
static const char *closing_quote(const char *at, bool within_line) {
  for (at++; *at && !(within_line && ends_line(*at)); at++)
    if (*at == '"' && *++at != '"') return at - 1;
  return NULL;
}

// Gives where the cell ends: at a separator, a comment or the line's end. NULL for an open quote.
static const char *take_cell(const cursor *at, char separator, bool in_comment, cell *c) {
  const char *start = at->next;
  const char *quote = *start == '"' ? closing_quote(start, in_comment) : NULL;
  if (*start == '"' && !quote && !in_comment) return NULL;
  if (quote) {
    const char *end = separator == ' ' ? quote + 1 : skip_padding(quote + 1, separator);
    *c = (cell){start + 1, (size_t)(quote - start - 1), true};
    if (ends_line(*end) || separates(*end, separator) || (*end == '#' && !at->no_comments))
      return end;
  }
  const char *end = start;
  for (;; end++) {
    while ((unsigned char)*end > '#' && *end != separator) end++; // all that is special is below
    if (ends_line(*end) || separates(*end, separator) || starts_comment(at, end, separator)) break;
  }
  *c = (cell){start, (size_t)(end - start), false};
  while (c->length > 0 && is_padding(start[c->length - 1], separator)) c->length--;
  return end;
}

static uint64_t count_breaks(const cell *c) {
  uint64_t breaks = 0;
  for (size_t i = 0; c->quoted && i < c->length; i++)
    breaks += c->text[i] == '\n' || (c->text[i] == '\r' && c->text[i + 1] != '\n');
  return breaks;
}

static distscan_status take_cells(cursor *at, char separator, record *row) {
  for (bool more = !ends_line(*at->next); more;) {
    if (row->count == MAX_COLUMNS)
      return row->is_comment ? DISTSCAN_SUCCESS
                             : BAD_INPUT(AT_LINE "the row is over the limit of %d columns",
                                         at->name, row->line, MAX_COLUMNS);
    cell *c = &row->cells[row->count++];
    const char *end = take_cell(at, separator, row->is_comment, c);
    if (!end) return BAD_INPUT(AT_LINE "a quote is opened, and not closed", at->name, at->line);
    row->filled += c->length > 0;
    at->line += count_breaks(c);
    more = !ends_line(*end) && separates(*end, separator);
    at->next = more ? skip_padding(end + 1, separator) : end;
    if (separator == ' ' && (ends_line(*at->next) || starts_comment(at, at->next, ' ')))
      more = false;
  }
  return DISTSCAN_SUCCESS;
}

distscan_status next_record(cursor *at, char separator, record *row) {
  const char *start = at->next;
  at->next = skip_padding(start, separator);
  *row = (record){at->line, at->next, is_comment_sign(at, at->next), .cells = row->cells};
  if (row->is_comment) at->next = skip_padding(at->next + 1, separator);
  const distscan_status status = take_cells(at, separator, row);
  while (!ends_line(*at->next)) at->next++;
  if (at->next - start > MAX_LINE_BYTES)
    return BAD_INPUT(AT_LINE "the line is too long: the limit is 1 MiB", at->name, row->line);
  if (at->next[0] == '\r' && at->next[1] == '\n') at->next++;
  at->next += *at->next != '\0';
  at->line++;
  return status;
}

size_t copy_cell(const cell *c, char *to) {
  size_t length = 0;
  for (size_t i = 0; i < c->length; i++) {
    to[length++] = c->text[i];
    i += c->quoted && c->text[i] == '"';
  }
  to[length] = '\0';
  return length;
}

const char *end_of_cell(const cell *c, char separator) {
  const char *end = c->text + c->length + c->quoted, *padded = skip_padding(end, separator);
  return separator == ' ' || *padded == '#' ? end : padded;
}

int shown_length(const char *text, size_t length) {
  enum { MAX_SHOWN = 40 };
  size_t shown = 0;
  while (shown < length && shown < MAX_SHOWN && !ends_line(text[shown])) shown++;
  while (shown > 0 && shown < length && (text[shown] & 0xC0) == 0x80) shown--; // whole characters
  return (int)shown;
}
