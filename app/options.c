#include "app/options.h"

#include <stdio.h>
#include <string.h>

#include "app/number.h"

#define DEFAULT_SCAN_COUNT (UINT64_C(1) << 24)
#define DEFAULT_BENCH_COUNT (UINT64_C(1) << 28)

// ---- Words. Each function gives NULL for a value that has none. ----

#define DEFINE_WORDS(function, type, ...)                                                          \
  const char *function(type value) {                                                               \
    static const char *const words[] = {__VA_ARGS__};                                              \
    return (size_t)value < DS_LENGTH(words) ? words[value] : NULL;                                 \
  }

DEFINE_WORDS(backend_name, distscan_backend, "auto", "cpu", "cuda")
DEFINE_WORDS(exchange_name, distscan_exchange, "auto", "mpi", "nccl")
DEFINE_WORDS(strategy_name, distscan_strategy, NULL, "seeded", "fixup")
DEFINE_WORDS(form_name, distscan_form, "inclusive", "exclusive", "offsets")

static const char *pattern_name(pattern value);
static const char *format_name(format value);
DEFINE_WORDS(pattern_name, pattern, "random", "ones", "iota")
DEFINE_WORDS(format_name, format, NULL, "npy", "raw", "text")

// ---- The options that there are ----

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
  INIT,
  WRAP,
  BACKEND,
  EXCHANGE,
  STRATEGY,
  VERIFY,
  LOG,
  TRACE,
  QUIET,
  JSON,
  OPTION_COUNT
} option_id;

enum { SCAN = 1 << COMMAND_SCAN, BENCH = 1 << COMMAND_BENCH, INFO = 1 << COMMAND_INFO };

static const struct {
  const char *name;
  bool takes_value;
  unsigned commands;
} known[OPTION_COUNT] = {
    [OUTPUT] = {"--output", true, SCAN},
    [FORMAT] = {"--format", true, SCAN},
    [OUT_FORMAT] = {"--out-format", true, SCAN},
    [GENERATE] = {"--generate", true, SCAN},
    [COUNT] = {"--count", true, SCAN | BENCH},
    [SEED] = {"--seed", true, SCAN | BENCH},
    [DTYPE] = {"--dtype", true, SCAN | BENCH},
    [OUT_DTYPE] = {"--out-dtype", true, SCAN | BENCH},
    [OP] = {"--op", true, SCAN | BENCH},
    [EXCLUSIVE] = {"--exclusive", false, SCAN},
    [OFFSETS] = {"--offsets", false, SCAN},
    [INIT] = {"--init", true, SCAN},
    [WRAP] = {"--wrap", false, SCAN},
    [BACKEND] = {"--backend", true, SCAN | BENCH | INFO},
    [EXCHANGE] = {"--exchange", true, SCAN | INFO},
    [STRATEGY] = {"--strategy", true, SCAN},
    [VERIFY] = {"--verify", false, SCAN},
    [LOG] = {"--log", true, SCAN},
    [TRACE] = {"--trace", true, SCAN},
    [QUIET] = {"--quiet", false, SCAN},
    [JSON] = {"--json", false, BENCH},
};

// ---- First step: sort the arguments into each option's text ----

typedef const char *given_texts[OPTION_COUNT]; // NULL if absent

static option_id find_option(const char *argument) {
  if (strcmp(argument, "-o") == 0) return OUTPUT;
  const size_t length = strcspn(argument, "=");
  option_id id = 0;
  while (id < OPTION_COUNT &&
         (strlen(known[id].name) != length || strncmp(known[id].name, argument, length) != 0))
    id++;
  return id;
}

// Advances `argument` to the last one that it uses.
static distscan_status take_option(char ***argument, command chosen, given_texts given) {
  const char *spelled = **argument, *equals = strchr(spelled, '=');
  const option_id id = find_option(spelled);
  if (id == OPTION_COUNT) return BAD_INPUT("unknown option '%s'; see distscan --help", spelled);
  const char *name = known[id].name;
  if (!(known[id].commands & 1U << chosen))
    return BAD_INPUT("%s does not apply to this command; see distscan --help", name);
  if (!known[id].takes_value) {
    given[id] = name;
    return equals ? BAD_INPUT("%s takes no value", name) : DISTSCAN_SUCCESS;
  }
  const char *next = (*argument)[1];
  if (equals)
    given[id] = equals + 1;
  else if (next && strncmp(next, "--", 2) != 0)
    given[id] = *++*argument;
  else
    given[id] = "";
  return *given[id] ? DISTSCAN_SUCCESS : BAD_INPUT("%s needs a value", name);
}

static distscan_status take_input(const char *argument, options *o) {
  if (o->command != COMMAND_SCAN) return BAD_INPUT("unexpected argument '%s'", argument);
  if (o->input)
    return BAD_INPUT("two inputs, '%s' and '%s'; name the output with -o", o->input, argument);
  o->input = argument;
  return DISTSCAN_SUCCESS;
}

static distscan_status sort_arguments(char **argument, options *o, given_texts given) {
  if (*argument && strcmp(*argument, "bench") == 0) o->command = COMMAND_BENCH;
  if (*argument && strcmp(*argument, "info") == 0) o->command = COMMAND_INFO;
  if (o->command != COMMAND_SCAN) argument++;

  distscan_status status = DISTSCAN_SUCCESS;
  for (bool options_ended = false; *argument && !status; argument++) {
    const char *text = *argument;
    if (options_ended || text[0] != '-' || !text[1]) {
      status = take_input(text, o);
    } else if (strcmp(text, "--") == 0) {
      options_ended = true;
    } else if (strcmp(text, "--help") == 0 || strcmp(text, "-h") == 0 ||
               strcmp(text, "--version") == 0) {
      o->command = strcmp(text, "--version") == 0 ? COMMAND_VERSION : COMMAND_HELP;
      break;
    } else {
      status = take_option(&argument, o->command, given);
    }
  }
  return status;
}

// ---- Second step: give the texts their meaning ----

static const char *word_for(option_id id, unsigned value) {
  switch (id) {
  case GENERATE: return pattern_name(value);
  case DTYPE:
  case OUT_DTYPE: return distscan_dtype_name(value);
  case OP: return distscan_op_name(value);
  case BACKEND: return backend_name(value);
  case EXCHANGE: return exchange_name(value);
  case STRATEGY: return strategy_name(value);
  default: return format_name(value);
  }
}

// The value whose word was given, or 0. A wrong word sets `status`.
static unsigned choose(const given_texts given, option_id id, distscan_status *status) {
  if (!given[id]) return 0;
  char choices[256] = "";
  const char *word = NULL;
  for (unsigned value = word_for(id, 0) ? 0 : 1; (word = word_for(id, value)); value++) {
    if (strcmp(word, given[id]) == 0) return value;
    const size_t used = strlen(choices);
    snprintf(choices + used, sizeof choices - used, "%s%s", used ? ", " : "", word);
  }
  *status = BAD_INPUT("%s cannot be '%s'; it takes one of: %s", known[id].name, given[id], choices);
  return 0;
}

static distscan_status read_values(const given_texts given, options *o) {
  distscan_status status = DISTSCAN_SUCCESS;
  o->in_format = choose(given, FORMAT, &status);
  o->out_format = choose(given, OUT_FORMAT, &status);
  o->pattern = choose(given, GENERATE, &status);
  o->dtype = choose(given, DTYPE, &status);
  o->out_dtype = choose(given, OUT_DTYPE, &status);
  o->op = choose(given, OP, &status);
  o->backend = choose(given, BACKEND, &status);
  o->exchange = choose(given, EXCHANGE, &status);
  o->strategy = choose(given, STRATEGY, &status);
  o->output = given[OUTPUT];
  o->log = given[LOG];
  o->trace = given[TRACE];
  o->init = given[INIT];
  o->wrap = given[WRAP];
  o->quiet = given[QUIET];
  o->json = given[JSON];
  o->verify = given[VERIFY] || (!o->input && !given[GENERATE]);
  if (given[EXCLUSIVE]) o->form = DISTSCAN_EXCLUSIVE;
  if (given[OFFSETS]) o->form = DISTSCAN_OFFSETS;

  o->count = o->command == COMMAND_BENCH ? DEFAULT_BENCH_COUNT : DEFAULT_SCAN_COUNT;
  if (given[COUNT] && !parse_count(given[COUNT], &o->count))
    return BAD_INPUT("--count cannot be '%s'; it takes a whole number such as 1000000, 1e9 or 2^30",
                     given[COUNT]);
  if (given[SEED] && parse_number(given[SEED], DISTSCAN_UINT64, &o->seed) != PARSED)
    return BAD_INPUT("--seed cannot be '%s'; it takes a whole number below 2^64", given[SEED]);
  return status;
}

static distscan_status settle_scan(const given_texts given, options *o) {
  if (given[EXCLUSIVE] && given[OFFSETS])
    return BAD_INPUT("choose one of --exclusive and --offsets");
  if (o->input && (given[GENERATE] || given[COUNT] || given[SEED]))
    return BAD_INPUT("--generate, --count and --seed make input, but '%s' is the input", o->input);
  if (!o->input && given[FORMAT]) return BAD_INPUT("--format needs an input; see --out-format");

  distscan_status status = DISTSCAN_SUCCESS;
  if (o->input && !o->in_format) status = format_of_path(o->input, "--format", &o->in_format);
  if (o->in_format == FORMAT_TEXT && !o->output) o->output = STANDARD_STREAM;
  if (!status && o->output && !o->out_format)
    status = format_of_path(o->output, "--out-format", &o->out_format);
  if (!status && !o->output && given[OUT_FORMAT])
    return BAD_INPUT("--out-format needs an output; name one with -o");
  return status;
}

// The library checks the rest: types, operator, form, init, strategy and exchange.
static distscan_status agree_on_job(const options *o) {
  const ds_setting settings[] = {
      {"the command", o->command},
      {"the input", ds_text_setting(o->input)},
      {"the output", ds_text_setting(o->output)},
      {"--log", ds_text_setting(o->log)},
      {"--trace", ds_text_setting(o->trace)},
      {"--format", o->in_format},
      {"--out-format", o->out_format},
      {"--generate", o->pattern},
      {"--count", o->count},
      {"--seed", o->seed},
      {"--dtype", o->dtype},
      {"--verify", o->verify},
  };
  return ds_agree_on_settings(MPI_COMM_WORLD, settings, (int)DS_LENGTH(settings));
}

distscan_status parse_options(int argc, char **argv, options *parsed_options) {
  options *o = parsed_options;
  *o = (options){0};
  given_texts given = {0};
  distscan_status status = sort_arguments(argv + (argc > 0), o, given);
  if (!status && o->command != COMMAND_HELP && o->command != COMMAND_VERSION)
    status = read_values(given, o);
  if (!status && o->command == COMMAND_SCAN) status = settle_scan(given, o);
  status = agree(status);
  return status ? status : agree_on_job(o);
}
