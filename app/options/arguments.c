#include "app/options/arguments.h"

#include <string.h>

enum {
  SCAN = 1 << COMMAND_SCAN,
  BENCH = 1 << COMMAND_BENCH,
  COMPILE = 1 << COMMAND_COMPILE,
  INFO = 1 << COMMAND_INFO,
  OCCUPANCY = 1 << COMMAND_OCCUPANCY,
  TILES = 1 << COMMAND_TILES,
  TUNE = 1 << COMMAND_TUNE
};

static const struct {
  const char *name;
  bool takes_value;
  unsigned commands;
} known[OPTION_COUNT] = {
    [OUTPUT] = {"--output", true, SCAN},
    [FORMAT] = {"--format", true, SCAN},
    [OUT_FORMAT] = {"--out-format", true, SCAN},
    [GENERATE] = {"--generate", true, SCAN},
    [COUNT] = {"--count", true, SCAN | BENCH | TILES | TUNE},
    [SEED] = {"--seed", true, SCAN | BENCH},
    [DTYPE] = {"--dtype", true, SCAN | BENCH | TILES | OCCUPANCY | COMPILE},
    [OUT_DTYPE] = {"--out-dtype", true, SCAN | BENCH | OCCUPANCY | COMPILE},
    [OP] = {"--op", true, SCAN | BENCH | OCCUPANCY | COMPILE},
    [EXCLUSIVE] = {"--exclusive", false, SCAN},
    [OFFSETS] = {"--offsets", false, SCAN},
    [REVERSE] = {"--reverse", false, SCAN},
    [SKIP_NAN] = {"--skip-nan", false, SCAN},
    [INIT] = {"--init", true, SCAN},
    [COEFF] = {"--coeff", true, SCAN},
    [COLUMN] = {"--column", true, SCAN},
    [SEPARATOR] = {"--separator", true, SCAN},
    [DECIMAL] = {"--decimal", true, SCAN},
    [KEEP_BLANK] = {"--keep-blank", false, SCAN},
    [NO_COMMENTS] = {"--no-comments", false, SCAN},
    [APPEND] = {"--append", false, SCAN},
    [BY] = {"--by", true, SCAN},
    [GROUP_BY] = {"--group-by", true, SCAN},
    [GROUPS] = {"--groups", true, SCAN},
    [KEYS] = {"--keys", true, SCAN},
    [FLAGS] = {"--flags", true, SCAN},
    [SEGMENT] = {"--segment", true, SCAN},
    [AXIS] = {"--axis", true, SCAN},
    [NO_DECODE] = {"--no-decode", false, SCAN},
    [WRAP] = {"--wrap", false, SCAN},
    [EXACT] = {"--exact", false, SCAN | BENCH},
    [MEMORY] = {"--memory", true, SCAN},
    [RESUME] = {"--resume", false, SCAN},
    [BACKEND] = {"--backend", true, SCAN | BENCH | INFO | TILES},
    [EXCHANGE] = {"--exchange", true, SCAN | INFO | BENCH | COMPILE},
    [STRATEGY] = {"--strategy", true, SCAN},
    [TILE] = {"--tile", true, SCAN | BENCH | OCCUPANCY | COMPILE},
    [CHAIN] = {"--chain", true, SCAN | BENCH | OCCUPANCY | COMPILE},
    [BLOCK_SIZE] = {"--block-size", true, SCAN | BENCH | OCCUPANCY},
    [VERIFY] = {"--verify", false, SCAN},
    [LOG] = {"--log", true, SCAN},
    [TRACE] = {"--trace", true, SCAN},
    [QUIET] = {"--quiet", false, SCAN},
    [JSON] = {"--json", false, BENCH | OCCUPANCY | TILES | TUNE},
    [ONLY] = {"--only", true, BENCH},
    [SIZES] = {"--sizes", false, BENCH},
    [SIZE] = {"--size", true, TILES},
    [LANES] = {"--lanes", true, TILES | OCCUPANCY},
    [THREADS] = {"--threads", true, SCAN | BENCH | INFO | OCCUPANCY},
    [REGISTERS] = {"--registers", true, OCCUPANCY},
    [SHARED] = {"--shared", true, OCCUPANCY},
    [DEVICE] = {"--device", true, OCCUPANCY | COMPILE},
    [SM_THREADS] = {"--sm-threads", true, OCCUPANCY},
    [SM_BLOCKS] = {"--sm-blocks", true, OCCUPANCY},
    [SM_REGISTERS] = {"--sm-registers", true, OCCUPANCY},
    [SM_SHARED] = {"--sm-shared", true, OCCUPANCY},
    [SWEEP] = {"--sweep", false, OCCUPANCY},
    [WANT_BLOCKS] = {"--want-blocks", true, OCCUPANCY},
};

const char *option_name(option_id id) { return known[id].name; }

static option_id find_option(const char *argument) {
  if (strcmp(argument, "-o") == 0) return OUTPUT;
  const size_t length = strcspn(argument, "=");
  option_id id = 0;
  while (id < OPTION_COUNT &&
         (strlen(known[id].name) != length || strncmp(known[id].name, argument, length) != 0))
    id++;
  return id;
}

// NULL for an option that does not add up.
static const word_list *list_for(const command_line *sorted, option_id id) {
  if (id == COLUMN) return &sorted->columns;
  if (id == BY || id == GROUP_BY) return &sorted->keys;
  return id == AXIS ? &sorted->axes : NULL;
}

// A column counts once, but an axis may be scanned again.
static distscan_status add_repeat(command_line *sorted, option_id id) {
  word_list *list = (word_list *)list_for(sorted, id);
  for (int i = 0; id != AXIS && i < list->count; i++)
    if (strcmp(list->words[i], sorted->given[id]) == 0) return DISTSCAN_SUCCESS;
  if (list->count == MAX_REPEATS)
    return BAD_INPUT("%s is given more than the limit of %d times", known[id].name, MAX_REPEATS);
  list->words[list->count++] = sorted->given[id];
  return DISTSCAN_SUCCESS;
}

// Advances `argument` to the last one that it uses.
static distscan_status take_option(char ***argument, command_line *sorted) {
  const char **given = sorted->given;
  const char *spelled = **argument, *equals = strchr(spelled, '=');
  const option_id id = find_option(spelled);
  if (id == OPTION_COUNT) return BAD_INPUT("unknown option '%s'; see distscan --help", spelled);
  const char *name = known[id].name;
  if (!(known[id].commands & 1U << sorted->command))
    return BAD_INPUT("%s does not apply to this command; see distscan --help", name);
  if (!known[id].takes_value) {
    given[id] = name;
    return equals ? BAD_INPUT("%s takes no value", name) : DISTSCAN_SUCCESS;
  }
  const char *next = (*argument)[1], *earlier = given[id];
  if (equals)
    given[id] = equals + 1;
  else if (next && strncmp(next, "--", 2) != 0)
    given[id] = *++*argument;
  else
    given[id] = "";
  if (!*given[id]) return BAD_INPUT("%s needs a value", name);
  // Otherwise the last counts, unless the user must have meant both.
  if (earlier && (id == GROUPS || id == KEYS || id == FLAGS) && strcmp(earlier, given[id]) != 0)
    return BAD_INPUT("%s is given twice, as '%s' and '%s'; a run takes only one", name, earlier,
                     given[id]);
  return list_for(sorted, id) ? add_repeat(sorted, id) : DISTSCAN_SUCCESS;
}

void print_meaning(FILE *file, const command_line *sorted) {
  for (option_id id = 0; id < MEMORY; id++) {
    if (!sorted->given[id]) continue;
    const word_list last = {known[id].takes_value, {sorted->given[id]}};
    const word_list *values = list_for(sorted, id) ? list_for(sorted, id) : &last;
    fputs(known[id].name, file);
    for (int i = 0; i < values->count; i++) fprintf(file, " '%s'", values->words[i]);
    fputc('\n', file);
  }
}

distscan_status sort_arguments(char **argument, command_line *sorted) {
  command *chosen = &sorted->command;
  char **inputs = argument;
  sorted->inputs = (const char *const *)inputs;
  static const char *const words[] = {
      [COMMAND_BENCH] = "bench",         [COMMAND_COMPILE] = "compile", [COMMAND_INFO] = "info",
      [COMMAND_OCCUPANCY] = "occupancy", [COMMAND_TILES] = "tiles",     [COMMAND_TUNE] = "tune"};
  for (command word = COMMAND_BENCH; *argument && word < DS_LENGTH(words); word++)
    if (strcmp(*argument, words[word]) == 0) *chosen = word;
  // `distscan compile --format text` scans a file of that name.
  for (char **later = argument; *chosen == COMMAND_COMPILE && *later; later++)
    if (find_option(*later) == FORMAT) *chosen = COMMAND_SCAN;
  if (*chosen != COMMAND_SCAN) argument++;

  distscan_status status = DISTSCAN_SUCCESS;
  for (bool options_ended = false; *argument && !status; argument++) {
    const char *text = *argument;
    if (options_ended || text[0] != '-' || !text[1]) {
      if (*chosen != COMMAND_SCAN) return BAD_INPUT("unexpected argument '%s'", text);
      inputs[sorted->input_count++] = *argument;
    } else if (strcmp(text, "--") == 0) {
      options_ended = true;
    } else if (strcmp(text, "--help") == 0 || strcmp(text, "-h") == 0 ||
               strcmp(text, "--version") == 0) {
      *chosen = strcmp(text, "--version") == 0 ? COMMAND_VERSION : COMMAND_HELP;
      break;
    } else {
      status = take_option(&argument, sorted);
    }
  }
  return status;
}
