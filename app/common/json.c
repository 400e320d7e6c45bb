#include "app/common/json.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/escape.h"

static void start_member(json *out, const char *key) {
  if (out->depth > 0)
    fprintf(out->file, "%s\n%*s", out->after_member ? "," : "", 2 * out->depth, "");
  if (key) fprintf(out->file, "\"%s\": ", key);
  out->after_member = true;
}

void json_open(json *out, const char *key, char bracket) {
  start_member(out, key);
  fputc(bracket, out->file);
  out->depth++;
  out->after_member = false;
}

void json_close(json *out, char bracket) {
  out->depth--;
  if (out->after_member) fprintf(out->file, "\n%*s", 2 * out->depth, "");
  fprintf(out->file, "%c%s", bracket, out->depth == 0 ? "\n" : "");
  out->after_member = true;
}

void json_text(json *out, const char *key, const char *text) {
  start_member(out, key);
  fputc('"', out->file);
  while (*text) {
    uint32_t code = 0;
    const int length = ds_decode_utf8(text, &code);
    if (length == 0) // JSON has no way to hold the byte itself
      fprintf(out->file, "\\\\x%02x", (unsigned char)*text++);
    else if (ds_is_control(code) || code == '"' || code == '\\')
      fprintf(out->file, "\\u%04x", code);
    else
      fwrite(text, 1, (size_t)length, out->file);
    text += length;
  }
  fputc('"', out->file);
}

void json_null(json *out, const char *key) {
  start_member(out, key);
  fputs("null", out->file);
}

void json_bool(json *out, const char *key, bool value) {
  start_member(out, key);
  fputs(value ? "true" : "false", out->file);
}

void json_integer(json *out, const char *key, int64_t value) {
  start_member(out, key);
  fprintf(out->file, "%" PRId64, value);
}

void json_real(json *out, const char *key, double value) {
  start_member(out, key);
  if (isfinite(value))
    fprintf(out->file, "%.9g", value);
  else
    fputs("null", out->file);
}

void json_thousandths(json *out, const char *key, int64_t thousandths) {
  start_member(out, key);
  fprintf(out->file, "%.3f", 1e-3 * (double)thousandths);
}

void json_number(json *out, const char *key, const char *number) {
  const char *quote = strpbrk(number, "nj") ? "\"" : "";
  start_member(out, key);
  fprintf(out->file, "%s%s%s", quote, number, quote);
}
