// A text is refused with a reason, or else gives values that can be printed and read again; and
// written back with them, it has the same rows. The first two bytes choose the options.
#define _GNU_SOURCE // NOLINT: the C library's own name, for memfd_create

#include <sys/mman.h>
#include <unistd.h>

#include "app/formats/text/rows.h"
#include "tests/fuzz/target.h"

static distscan_status read_bytes(const void *data, size_t size, const table_request *request,
                                  distscan_dtype dtype, table_contents *contents) {
  const int descriptor = memfd_create("input", 0);
  REQUIRE(descriptor >= 0 && write_at(descriptor, 0, data, size));
  static char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
  const distscan_status status = read_table(
      &(part_list){(const char *[]){path}, 1, (uint64_t[2]){0}}, request, dtype, contents);
  REQUIRE(!status || strstr(distscan_last_error(), path));
  close(descriptor);
  return status;
}

// Takes the values for their own results. Free it.
static char *print_table(table_contents *contents, bool appends, size_t *size) {
  char *text = NULL;
  target file = {.file = open_memstream(&text, size)};
  output_file out = {.name = "output", .target = &file, .stream = file.file};
  array_file numbers = {.stored = flat_layout(contents->columns->dtype, contents->rows),
                        .is_spooled = true,
                        .spooled = spool_take(&contents->columns->numbers)};
  REQUIRE(file.file && !write_rows(&out, contents, appends, &(result_column){&numbers, NULL},
                                   (row_range){0, 1, 0, contents->rows}));
  contents->columns->numbers = numbers.spooled;
  fclose(file.file);
  return text;
}

static void check_round_trip(table_contents *first) {
  size_t size = 0, size_again = 0;
  char *text = print_table(first, false, &size);
  const table_column *column = first->columns;
  table_contents second = {0};
  REQUIRE(!read_bytes(
      text, size, &(table_request){.decimals = column->is_decimal ? ONLY_DECIMALS : NO_DECIMALS},
      column->is_decimal ? 0 : column->dtype, &second));
  char *again = print_table(&second, false, &size_again);
  REQUIRE(strcmp(text, again) == 0);
  free(text);
  free(again);
  close_table(&second);
}

// Every byte of the input is in the output, in order.
static void check_echo(table_contents *contents, const uint8_t *data, size_t size) {
  size_t written = 0, found = 0;
  char *text = print_table(contents, true, &written);
  for (size_t i = 0; i < written && found < size; i++) found += (uint8_t)text[i] == data[found];
  REQUIRE(found == size);
  free(text);
}

static word_list list_of(const char *word) { return (word_list){word != NULL, {word}}; }

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const char *const columns[] = {NULL, "v", "2", "7"}, *const keys[] = {NULL, "k", "1",
                                                                               NULL};
  static const distscan_dtype dtypes[] = {0, DISTSCAN_INT8, DISTSCAN_FLOAT16, DISTSCAN_UINT64};
  if (size < 2) return 0;
  const distscan_dtype dtype = dtypes[data[1] >> 2 & 3];
  const table_request request = {list_of(columns[data[0] & 3]),
                                 list_of(keys[data[0] >> 2 & 3]),
                                 .unsorted = data[0] >> 6 & 1,
                                 .separator = "\0; ,"[data[0] >> 4 & 3],
                                 .decimal_mark = "\0.,"[data[1] & 3],
                                 .keep_blank = data[1] >> 4 & 1,
                                 .no_comments = data[1] >> 5 & 1,
                                 .decimals =
                                     dtype ? NO_DECIMALS : (decimal_use)((data[1] >> 6) % 3),
                                 .appends = true};
  table_contents contents = {0};
  if (!read_bytes(data + 2, size - 2, &request, dtype, &contents)) {
    const uint64_t keyed =
        spool_size(&contents.heads) + spool_size(&contents.key_numbers) / sizeof(uint32_t);
    REQUIRE(contents.rows <= size && keyed == (request.keys.count ? contents.rows : 0));
    check_round_trip(&contents);
    check_echo(&contents, data + 2, size - 2);
  }
  close_table(&contents);
  return 0;
}
