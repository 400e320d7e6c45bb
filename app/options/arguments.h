// The first step in reading the command line: which command, and what text for each option.
#ifndef APP_OPTIONS_ARGUMENTS_H
#define APP_OPTIONS_ARGUMENTS_H

#include "app/common/errors.h"
#include "app/common/words.h"
#include "app/options/command.h"
#include "base/names.h"

// Those before MEMORY say what a scan means. A job that is to be resumed stores them in this order.
typedef enum option_id {
  OUTPUT,
  FORMAT,
  OUT_FORMAT,
  GENERATE,
  COUNT,
  SEED,
  DTYPE,
  OUT_DTYPE,
  OP,
  EXCLUSIVE,
  OFFSETS,
  REVERSE,
  SKIP_NAN,
  INIT,
  COEFF,
  COLUMN,
  SEPARATOR,
  DECIMAL,
  KEEP_BLANK,
  NO_COMMENTS,
  APPEND,
  BY,
  GROUP_BY,
  GROUPS,
  KEYS,
  FLAGS,
  SEGMENT,
  AXIS,
  NO_DECODE,
  WRAP,
  EXACT,
  MEMORY,
  RESUME,
  BACKEND,
  EXCHANGE,
  STRATEGY,
  TILE,
  CHAIN,
  BLOCK_SIZE,
  VERIFY,
  LOG,
  TRACE,
  QUIET,
  JSON,
  ONLY,
  SIZES,
  SIZE,
  LANES,
  THREADS,
  REGISTERS,
  SHARED,
  DEVICE,
  SM_THREADS,
  SM_BLOCKS,
  SM_REGISTERS,
  SM_SHARED,
  SWEEP,
  WANT_BLOCKS,
  OPTION_COUNT
} option_id;

typedef const char *given_texts[OPTION_COUNT]; // NULL if absent

// Starts as zeros.
typedef struct command_line {
  command command;
  given_texts given; // the last of each
  word_list columns, keys, axes;
  const char *const *inputs;
  int input_count;
} command_line;

// `argument` ends with NULL. The inputs are moved to its front.
distscan_status sort_arguments(char **argument, command_line *sorted);

// A line for each option that says what the scan means.
void print_meaning(FILE *file, const command_line *sorted);

const char *option_name(option_id id);

#endif
