#include "app/formats/text/text.h"

#include "app/formats/text/contents.h"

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

static distscan_status open_text(const read_request *request, array_file *array) {
  table_contents contents = {0};
  const distscan_status status =
      read_table(&(part_list){&request->path, 1, (uint64_t[2]){0}}, &(table_request){0},
                 request->dtype ? request->dtype : request->text_dtype, &contents);
  array->is_spooled = true;
  array->spooled = spool_take(&contents.columns->numbers);
  array->stored = flat_layout(contents.columns->dtype, contents.rows);
  close_table(&contents);
  return status;
}

const format text_format = {.name = "text",
                            .extensions = {".txt", ".csv", ".tsv"},
                            .summary = "columns of a table; see --append",
                            .is_table = true,
                            .open = open_text,
                            .print = write_text};
