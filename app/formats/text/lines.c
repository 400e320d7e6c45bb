#include "app/formats/text/lines.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "app/formats/foreign.h"
#include "app/formats/format.h"

enum { WINDOW_BYTES = 4 * MAX_LINE_BYTES, UNDECODED_BYTES = 64 << 10 };

static size_t read_bytes(lines *text, char *to, size_t most) {
  const size_t got = fread(to, 1, most, text->file);
  text->bytes_read += got;
  return got;
}

// Two bytes of UTF-16 make up to three of UTF-8.
static distscan_status convert_utf16(lines *text, const char *name, char **to, size_t room) {
  while (room >= (size_t)2 * UNDECODED_BYTES && !feof(text->file) && !ferror(text->file)) {
    char *from = text->undecoded;
    size_t left = text->undecoded_bytes;
    left += read_bytes(text, from + left, UNDECODED_BYTES - left);
    // EINVAL is a character that the next read completes.
    if (iconv(text->decoder, &from, &left, to, &room) == (size_t)-1 &&
        (errno != EINVAL || feof(text->file)))
      return BAD_INPUT("%s: the text starts as UTF-16, but is damaged or truncated", name);
    memmove(text->undecoded, from, left);
    text->undecoded_bytes = left;
  }
  return DISTSCAN_SUCCESS;
}

distscan_status lines_refill(lines *text, cursor *at) {
  const size_t kept = (size_t)(at->end - at->next);
  const bool is_start = text->bytes_read <= 2;
  memmove(text->window, at->next, kept);
  char *end = text->window + kept;
  distscan_status status = DISTSCAN_SUCCESS;
  if (text->undecoded)
    status = convert_utf16(text, at->name, &end, WINDOW_BYTES - kept);
  else
    end += read_bytes(text, end, WINDOW_BYTES - kept);
  *end = '\0';
  at->next = text->window, at->end = end, at->reaches_end_of_file = feof(text->file);
  if (ferror(text->file)) return cannot_open(at->name);
  if (!status && is_start)
    status = refuse_foreign_bytes(at->name, at->next, (size_t)(end - at->next));
  if (status || at->next + strlen(at->next) == end) return status;
  return BAD_INPUT("%s: not text: it has a zero byte; see --format", at->name);
}

static distscan_status start_decoding(lines *text, const char *name, const char *encoding) {
  text->encoding = encoding;
  text->decoder = iconv_open("UTF-8", encoding);
  if ((intptr_t)text->decoder == -1)
    return BAD_INPUT("%s: this system cannot decode UTF-16; save it as UTF-8", name);
  if ((text->undecoded = malloc(UNDECODED_BYTES))) return DISTSCAN_SUCCESS;
  iconv_close(text->decoder);
  return DS_OUT_OF_MEMORY();
}

distscan_status lines_open(const char *name, FILE *file, lines *text, cursor *at) {
  *text = (lines){.file = file, .window = malloc(WINDOW_BYTES + 1)};
  if (!text->window) return DS_OUT_OF_MEMORY();
  const size_t got = read_bytes(text, text->window, 2);
  const bool little = got == 2 && memcmp(text->window, "\xFF\xFE", 2) == 0;
  const bool wide = little || (got == 2 && memcmp(text->window, "\xFE\xFF", 2) == 0);
  *at = (cursor){name, text->window, text->window + (wide ? 0 : got), .line = 1};
  distscan_status status =
      wide ? start_decoding(text, name, little ? "UTF-16LE" : "UTF-16BE") : DISTSCAN_SUCCESS;
  if (!status) status = lines_refill(text, at);
  if (!status && strncmp(at->next, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
    at->next += strlen(BYTE_ORDER_MARK);
  return status;
}

void lines_close(lines *text) {
  if (text->undecoded) iconv_close(text->decoder);
  free(text->undecoded);
  free(text->window);
}
