#include "app/io/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "app/number.h"

enum { MOST_CELL_BYTES = 4096 };

#define UTF8_MARK "\xEF\xBB\xBF"

// Walks over the cells of a text: its lines, less comments, blanks and the space around them.
typedef struct reader {
  const char *name, *next; // `next` points into a text that ends in a NUL
  uint64_t line;
  char cell[MOST_CELL_BYTES];
  bool too_long;
} reader;

static distscan_status load_text(const char *name, FILE *file, char **text) {
  size_t used = 0, capacity = 0;
  while (used == capacity) {
    capacity = capacity ? 2 * capacity : 1 << 16;
    char *grown = realloc(*text, capacity + 1);
    if (!grown)
      return DS_FAIL(DISTSCAN_ERROR_MEMORY, "%s: too large to read as text; save it as .npy", name);
    *text = grown;
    used += fread(*text + used, 1, capacity - used, file);
  }
  (*text)[used] = '\0';
  if (ferror(file)) return BAD_INPUT("cannot read %s: %s", name, strerror(errno));
  if (strlen(*text) == used) return DISTSCAN_SUCCESS;
  if (memcmp(*text, "\xFF\xFE", 2) == 0 || memcmp(*text, "\xFE\xFF", 2) == 0)
    return BAD_INPUT("%s: the text is UTF-16; save it as UTF-8", name);
  return BAD_INPUT("%s: not text: it has a zero byte; see --format", name);
}

static void keep_cell(reader *r, const char *start, const char *end) {
  const bool quoted = end - start >= 2 && *start == '"' && end[-1] == '"';
  const size_t length = (size_t)(end - start) - (quoted ? 2 : 0);
  r->too_long = length >= sizeof r->cell;
  const size_t kept = r->too_long ? sizeof r->cell - 1 : length;
  memcpy(r->cell, start + quoted, kept);
  r->cell[kept] = '\0';
  // How pandas and R write a missing value in a file of one column.
  if (!*r->cell || strcasecmp(r->cell, "NA") == 0) memcpy(r->cell, "nan", sizeof "nan");
}

// These start like a comment, but stand where a value should: dropping one would shift the rest.
static bool is_spreadsheet_error(const char *line) {
  static const char *const errors[] = {"#N/A",  "#DIV/0!", "#VALUE!", "#REF!",
                                       "#NUM!", "#NAME?",  "#NULL!"};
  for (size_t i = 0; *line == '#' && i < DS_LENGTH(errors); i++)
    if (strncmp(line, errors[i], strlen(errors[i])) == 0) return true;
  return false;
}

static bool next_cell(reader *r) {
  while (*r->next) {
    const char *start = r->next + strspn(r->next, " \t");
    const char *line_end = start + strcspn(start, "\r\n");
    r->next = line_end + (*line_end != '\0');
    if (*line_end == '\r' && *r->next == '\n') r->next++;
    r->line++;

    const char *end = is_spreadsheet_error(start) ? line_end : start + strcspn(start, "#\r\n");
    while (end > start && (end[-1] == ' ' || end[-1] == '\t')) end--;
    if (end == start) continue;
    keep_cell(r, start, end);
    return true;
  }
  return false;
}

// The first cell may be a header.
static bool starts_with_truth_value(reader r) {
  for (int i = 0; i < 2 && next_cell(&r) && isalpha((unsigned char)*r.cell); i++)
    if (strcasecmp(r.cell, "true") == 0 || strcasecmp(r.cell, "false") == 0) return true;
  return false;
}

// A first cell that is a name, with values below it, is the column's header.
static void skip_header(reader *r, distscan_dtype dtype) {
  reader ahead = *r;
  distscan_value number;
  if (!next_cell(&ahead) || !(isalpha((unsigned char)*ahead.cell) || *ahead.cell == '_') ||
      parse_number(ahead.cell, dtype ? dtype : DISTSCAN_FLOAT64, &number) != NOT_A_NUMBER)
    return;
  const reader at_header = ahead;
  if (!next_cell(&ahead)) return;
  *r = at_header;
  fprintf(stderr, "distscan: %s, line %" PRIu64 ": taking '%.40s' as a header\n", r->name, r->line,
          r->cell);
}

static distscan_status complain(const reader *r, parsed result, distscan_dtype dtype) {
  char place[DS_MESSAGE_BYTES];
  snprintf(place, sizeof place, "%s, line %" PRIu64 ": '%.40s'", r->name, r->line, r->cell);
  if (r->too_long) return BAD_INPUT("%s starts a line too long to be one value", place);
  if (result != NOT_A_NUMBER)
    return BAD_INPUT("%s %s %s; choose another --dtype", place, parse_complaint(result),
                     distscan_dtype_name(dtype));
  if (parse_number(r->cell, DISTSCAN_BOOL, &(distscan_value){0}) == PARSED)
    return BAD_INPUT("%s is not a number; for true and false, pass --dtype bool", place);
  if (strpbrk(r->cell, ",; \t"))
    return BAD_INPUT("%s is not one number; give one column, with a point for decimals", place);
  return BAD_INPUT("%s is not a number", place);
}

// The first pass: counts the values, and settles the type if it is open.
static void survey(reader r, shard *whole) {
  const bool open = !whole->dtype;
  if (open) whole->dtype = DISTSCAN_INT64;
  for (int64_t integer = 0; next_cell(&r); whole->count++)
    if (open && whole->dtype == DISTSCAN_INT64 &&
        parse_number(r.cell, DISTSCAN_INT64, &integer) == NOT_AN_INTEGER)
      whole->dtype = DISTSCAN_FLOAT64;
  whole->whole_count = whole->count;
}

static distscan_status parse_cells(reader r, const shard *whole) {
  const size_t size = distscan_dtype_size(whole->dtype);
  for (char *value = whole->values; next_cell(&r); value += size) {
    const parsed result = parse_number(r.cell, whole->dtype, value);
    if (result != PARSED || r.too_long) return complain(&r, result, whole->dtype);
  }
  return DISTSCAN_SUCCESS;
}

distscan_status read_text(const char *name, FILE *file, distscan_dtype dtype, shard *whole) {
  *whole = (shard){.dtype = dtype};
  char *text = NULL;
  distscan_status status = load_text(name, file, &text);
  if (!status) {
    reader r = {.name = name, .next = text};
    if (strncmp(text, UTF8_MARK, strlen(UTF8_MARK)) == 0) r.next += strlen(UTF8_MARK);
    if (!dtype && starts_with_truth_value(r)) whole->dtype = DISTSCAN_BOOL;
    skip_header(&r, whole->dtype);
    survey(r, whole);
    status = allocate_elements(whole->dtype, whole->count + 1, &whole->values);
    if (!status) status = parse_cells(r, whole);
  }
  free(text);
  return status;
}

bool write_text(FILE *file, distscan_dtype dtype, const void *values, uint64_t count) {
  const size_t size = distscan_dtype_size(dtype);
  for (uint64_t i = 0; i < count; i++)
    if (fputs(format_number(dtype, (const char *)values + i * size).text, file) == EOF ||
        fputc('\n', file) == EOF)
      return false;
  return true;
}
