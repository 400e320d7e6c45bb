#include "app/options/options.h"

#include <stdio.h>
#include <string.h>

#include "app/common/number.h"
#include "app/files/gzip.h"
#include "app/formats/foreign.h"
#include "app/formats/formats.h"
#include "app/formats/text/records.h"
#include "base/hash.h"
#include "kernels/method.h"
#include "kernels/textbook/counts.h"

// ---- Words. Each function gives NULL for a value that has none. ----

#define DEFINE_WORDS(function, type, ...)                                                          \
  const char *function(type value) {                                                               \
    static const char *const words[] = {__VA_ARGS__};                                              \
    return (size_t)value < DS_LENGTH(words) ? words[value] : NULL;                                 \
  }

DEFINE_WORDS(backend_name, distscan_backend, "auto", "cpu", "cuda")
DEFINE_WORDS(exchange_name, distscan_exchange, "auto", "mpi", "nccl", "gather", "tree", "peer")
DEFINE_WORDS(strategy_name, distscan_strategy, NULL, "seeded", "fixup", "deferred", "pipelined")
DEFINE_WORDS(form_name, distscan_form, "inclusive", "exclusive", "offsets")

static const char *pattern_name(pattern value);
static const char *decimal_name(unsigned value);
DEFINE_WORDS(decimal_name, unsigned, NULL, "point", "comma")
DEFINE_WORDS(pattern_name, pattern, "random", "ones", "iota")

// ---- The meaning of each option's text ----

static const char *word_for(option_id id, unsigned value) {
  switch (id) {
  case GENERATE: return pattern_name(value);
  case DTYPE:
  case OUT_DTYPE: return distscan_dtype_name(value);
  case DECIMAL: return decimal_name(value);
  case OP: return distscan_op_name(value);
  case BACKEND: return backend_name(value);
  case EXCHANGE: return exchange_name(value);
  case STRATEGY: return strategy_name(value);
  case TILE: return distscan_tile_name(value);
  case CHAIN: return distscan_chain_name(value);
  default: return format_at(value) ? format_at(value)->name : NULL;
  }
}

// These two are only for programs that call the library.
static bool is_offered(option_id id, unsigned value) {
  return !(id == EXCHANGE && value == DISTSCAN_EXCHANGE_GATHER) &&
         !(id == STRATEGY && value == DISTSCAN_STRATEGY_DEFERRED);
}

// The value whose word was given, or 0. A wrong word sets `status`.
static unsigned choose(const given_texts given, option_id id, distscan_status *status) {
  if (!given[id]) return 0;
  char choices[256] = "";
  const char *word = NULL;
  for (unsigned value = word_for(id, 0) ? 0 : 1; (word = word_for(id, value)); value++) {
    if (!is_offered(id, value)) continue;
    if (strcmp(word, given[id]) == 0) return value;
    add_to_list(choices, sizeof choices, word);
  }
  *status =
      BAD_INPUT("%s cannot be '%s'; it takes one of: %s", option_name(id), given[id], choices);
  return 0;
}

// The number that was given, or 0. One out of range sets `status`.
static int whole_number(const given_texts given, option_id id, int least, int most,
                        distscan_status *status) {
  uint64_t number = 0;
  if (!given[id] ||
      (parse_count(given[id], &number) && number >= (uint64_t)least && number <= (uint64_t)most))
    return (int)number;
  *status = BAD_INPUT("%s cannot be '%s'; it takes a whole number from %d to %d", option_name(id),
                      given[id], least, most);
  return 0;
}

static bool asks_for_decimals(const given_texts given) {
  return given[DTYPE] && strcmp(given[DTYPE], "decimal") == 0;
}

static uint64_t default_count(command chosen) {
  if (chosen == COMMAND_SCAN) return 1 << 24;
  return chosen == COMMAND_TILES ? 1 << 26 : 1 << 28;
}

static distscan_status read_values(const given_texts given, options *o) {
  distscan_status status = DISTSCAN_SUCCESS;
  if (given[FORMAT]) o->in_format = format_at(choose(given, FORMAT, &status));
  if (given[OUT_FORMAT]) o->out_format = format_at(choose(given, OUT_FORMAT, &status));
  o->pattern = choose(given, GENERATE, &status);
  if (!asks_for_decimals(given) || o->command != COMMAND_SCAN)
    o->dtype = choose(given, DTYPE, &status);
  o->out_dtype = choose(given, OUT_DTYPE, &status);
  o->op = choose(given, OP, &status);
  o->op_named = given[OP];
  o->occupancy.device = given[DEVICE];
  o->backend = choose(given, BACKEND, &status);
  o->exchange = choose(given, EXCHANGE, &status);
  o->strategy = choose(given, STRATEGY, &status);
  o->tile = choose(given, TILE, &status);
  o->chain = choose(given, CHAIN, &status);
  o->block_size = whole_number(given, BLOCK_SIZE, 1, DS_MAX_THREADS, &status);
  o->method_named = given[STRATEGY] || given[TILE] || given[CHAIN] || given[BLOCK_SIZE];
  if (o->command != COMMAND_OCCUPANCY) // whose threads are a block's
    o->threads = whole_number(given, THREADS, 1, DISTSCAN_MAX_THREADS, &status);
  o->tile_items = whole_number(given, SIZE, 1, DS_MAX_COUNTED_ITEMS, &status);
  if (!given[SIZE]) o->tile_items = DS_DEFAULT_TILE_ITEMS;
  o->lanes = given[LANES] && strcmp(given[LANES], "64") == 0 ? 64 : 32;
  if (given[LANES] && o->lanes == 32 && strcmp(given[LANES], "32") != 0)
    status = BAD_INPUT("--lanes cannot be '%s'; it takes 32 or 64", given[LANES]);
  o->output = given[OUTPUT];
  o->log = given[LOG];
  o->trace = given[TRACE];
  o->only = given[ONLY];
  o->init = given[INIT];
  o->reverse = given[REVERSE];
  o->skip_nan = given[SKIP_NAN];
  o->sizes = given[SIZES];
  o->no_decode = given[NO_DECODE];
  o->wrap = given[WRAP];
  o->exact = given[EXACT];
  o->quiet = given[QUIET];
  o->json = given[JSON];
  o->resume = given[RESUME];
  o->verify = given[VERIFY] || (!o->input && !given[GENERATE] && !o->resume);
  if (given[EXCLUSIVE]) o->form = DISTSCAN_EXCLUSIVE;
  if (given[OFFSETS]) o->form = DISTSCAN_OFFSETS;

  o->count = default_count(o->command);
  if (given[COUNT] && !parse_count(given[COUNT], &o->count))
    return BAD_INPUT("--count cannot be '%s'; it takes a whole number such as 1000000, 1e9 or 2^30",
                     given[COUNT]);
  if (o->count == 0 && o->command != COMMAND_SCAN)
    return BAD_INPUT("there is nothing to time with --count 0");
  if (given[SEED] && parse_number(given[SEED], DISTSCAN_UINT64, &o->seed) != PARSED)
    return BAD_INPUT("--seed cannot be '%s'; it takes a whole number below 2^64", given[SEED]);
  return status;
}

static int count_given(const given_texts given, option_id first, option_id last) {
  int count = 0;
  for (option_id id = first; id <= last; id++) count += given[id] != NULL;
  return count;
}

static distscan_status settle_operands(const given_texts given, options *o) {
  o->coeff = given[COEFF], o->groups = given[GROUPS], o->keys = given[KEYS],
  o->flags = given[FLAGS];
  if (o->op == DISTSCAN_LINEAR && !o->coeff)
    return BAD_INPUT("--op linear needs --coeff: a number, or a file with one for each element");
  if (o->op != DISTSCAN_LINEAR && o->coeff) return BAD_INPUT("--coeff is only for --op linear");
  if (count_given(given, KEYS, SEGMENT) > 1)
    return BAD_INPUT("choose one of --keys, --flags and --segment");
  if (given[BY] && given[GROUP_BY])
    return BAD_INPUT("choose one of --by and --group-by; repeat it for a key of several columns");
  if (given[GROUPS] && (given[BY] || given[GROUP_BY]))
    return BAD_INPUT("choose one of --groups, --group-by and --by");
  if (count_given(given, BY, SEGMENT) > 1)
    return BAD_INPUT("%s makes the segments, so --keys, --flags and --segment cannot",
                     option_name(given[BY]       ? BY
                                 : given[GROUPS] ? GROUPS
                                                 : GROUP_BY));
  if (ds_locates(o->op) && (count_given(given, GROUP_BY, GROUPS) || o->written.axes.count > 1))
    return BAD_INPUT("--op %s gives indexes along one axis, so it cannot go with groups or several "
                     "axes; for sorted keys, see --by and --keys",
                     given[OP]);
  if (count_given(given, BY, SEGMENT) && given[OFFSETS])
    return BAD_INPUT("segments have no --offsets: each would need a value more; see --exclusive");
  if (given[SEGMENT] && (!parse_count(given[SEGMENT], &o->segment) || o->segment == 0))
    return BAD_INPUT("--segment cannot be '%s'; it takes a whole number from 1 up", given[SEGMENT]);
  return DISTSCAN_SUCCESS;
}

bool has_coeff_file(const options *o) {
  return o->coeff &&
         parse_number(o->coeff, DISTSCAN_COMPLEX128, &(any_element){{0}}) == NOT_A_NUMBER;
}

static distscan_status settle_axes(const given_texts given, const options *o) {
  const word_list *axes = &o->written.axes;
  for (int i = 0; i < axes->count && !(o->in_format && o->in_format->names_dimensions); i++)
    if (parse_number(axes->words[i], DISTSCAN_INT32, &(int32_t){0}) != PARSED)
      return BAD_INPUT("--axis cannot be '%s'; it takes a whole number, from 0 or back from -1, or "
                       "the name of a netCDF dimension",
                       axes->words[i]);
  if (axes->count > 1 && (given[INIT] || count_given(given, BY, SEGMENT) || has_coeff_file(o)))
    return BAD_INPUT("--init, segments and a file of coefficients belong to one axis; with them, "
                     "scan each axis in a run of its own");
  return DISTSCAN_SUCCESS;
}

static distscan_status settle_decimals(const given_texts given, options *o) {
  table_request *t = &o->table;
  const bool is_sum = o->op == DISTSCAN_SUM && !given[OUT_DTYPE] && !given[WRAP];
  const bool init_fits = !o->init || parse_fixed_point(o->init, &t->init) == PARSED;
  if (asks_for_decimals(given))
    t->decimals = ONLY_DECIMALS;
  else if (given[APPEND] && !given[DTYPE] && is_sum && init_fits)
    t->decimals = DECIMALS_IF_PLAIN;
  if (!t->decimals) t->init = (fixed_point){0};
  if (t->decimals != ONLY_DECIMALS) return DISTSCAN_SUCCESS;
  if (!o->in_format || !o->in_format->is_table)
    return BAD_INPUT("--dtype decimal is for an input of text");
  if (!is_sum) return BAD_INPUT("--dtype decimal is for sums, with no --out-dtype or --wrap");
  return init_fits ? DISTSCAN_SUCCESS
                   : BAD_INPUT("--init '%s' is no decimal of up to 18 digits", o->init);
}

static distscan_status settle_table(const given_texts given, options *o) {
  if (count_given(given, COLUMN, GROUP_BY) && !(o->in_format && o->in_format->is_table))
    return BAD_INPUT("--column, --append, --by, --group-by, --separator, --decimal, --keep-blank "
                     "and --no-comments are for an input of text; for an array, see --axis and "
                     "--keys");
  if (given[APPEND] && given[OFFSETS])
    return BAD_INPUT("--offsets has a value more than the table has rows, so --append cannot take "
                     "it; see --exclusive");
  distscan_status status = DISTSCAN_SUCCESS;
  table_request *t = &o->table;
  *t = (table_request){o->written.columns,
                       o->written.keys,
                       given[GROUP_BY],
                       .decimal_mark = "\0.,"[choose(given, DECIMAL, &status)],
                       .keep_blank = given[KEEP_BLANK],
                       .no_comments = given[NO_COMMENTS],
                       .appends = given[APPEND],
                       .op = o->op};
  if (!status) status = settle_decimals(given, o);
  const char *named = given[SEPARATOR];
  if (!named) return status;
  if (strcmp(named, "tab") == 0 || strcmp(named, "\\t") == 0) named = "\t";
  if (strcmp(named, "space") == 0) named = " ";
  t->separator = *named;
  return !named[1] && strchr(SEPARATORS, *named)
             ? status
             : BAD_INPUT("--separator cannot be '%s'; it takes one of: , ; | tab space", named);
}

static distscan_status settle_format(const char *path, const char *option, const format **kind) {
  if (!*kind) *kind = format_of_path(path);
  if (*kind) return DISTSCAN_SUCCESS;
  return BAD_INPUT("%s: cannot tell the format from the name; end it in %s, or pass %s %s", path,
                   list_extensions().text, option, list_format_names().text);
}

static distscan_status settle_inputs(options *o) {
  const bool is_named = o->in_format;
  int standard_streams = 0;
  for (int i = 0; i < o->written.input_count; i++) {
    const char *path = o->written.inputs[i];
    const format *kind = is_named ? o->in_format : format_of_path(path);
    distscan_status status = kind ? DISTSCAN_SUCCESS : refuse_foreign_name(path);
    if (!status) status = settle_format(path, "--format", &kind);
    if (status) return status;
    if (i > 0 && kind != o->in_format)
      return BAD_INPUT("%s is %s, but %s is %s; the inputs must have one format, and the output "
                       "follows -o",
                       path, kind->name, o->input, o->in_format->name);
    if ((standard_streams += is_standard_stream(path)) > 1)
      return BAD_INPUT("standard input can be read only once");
    o->in_format = kind;
  }
  return DISTSCAN_SUCCESS;
}

// The name of an input's file, less its folder and its extension.
static int print_stem(char *to, size_t room, const char *input, const format *kind) {
  const location where = locate(input, kind);
  const char *slash = strrchr(where.file, '/'), *name = slash ? slash + 1 : where.file;
  const size_t length = length_without_gz(name);
  size_t after_dot = length;
  while (after_dot > 1 && name[after_dot - 1] != '.') after_dot--;
  return snprintf(to, room, "%.*s", (int)(after_dot > 1 ? after_dot - 1 : length), name);
}

output_name name_output(const options *o, int index) {
  output_name name = {""};
  size_t used = 0;
  for (const char *at = o->output; *at && used < sizeof name.text; at++)
    if (o->input && strncmp(at, "{}", 2) == 0)
      at++, used += (size_t)print_stem(name.text + used, sizeof name.text - used,
                                       o->written.inputs[index], o->in_format);
    else
      name.text[used++] = *at;
  return used < sizeof name.text ? name : (output_name){""};
}

static distscan_status settle_output(const given_texts given, options *o) {
  if (o->in_format && o->in_format->is_table && !o->output) o->output = STANDARD_STREAM;
  if (!o->output && (given[OUT_FORMAT] || o->resume))
    return BAD_INPUT("%s needs an output; name one with -o",
                     option_name(o->resume ? RESUME : OUT_FORMAT));
  if (!o->output) return DISTSCAN_SUCCESS;
  const distscan_status status = settle_format(o->output, "--out-format", &o->out_format);
  if (status) return status;
  const location where = locate(o->output, o->out_format);
  o->output_for_each = o->written.input_count > 1 && strstr(o->output, "{}");
  o->table.one_output = !o->output_for_each;
  if (o->output_for_each && !strstr(where.file, "{}"))
    return BAD_INPUT("%s: each input gets a file of its own, so {} must be in the file's name",
                     o->output);
  if ((o->table.appends || o->table.decimals) && !o->out_format->is_table)
    return BAD_INPUT("%s: %s writes text; end the name in .csv", o->output,
                     o->table.appends ? "--append" : "--dtype decimal");
  if (!o->out_format->dataset || where.dataset[strspn(where.dataset, "/")]) return status;
  return BAD_INPUT("%s: name the %s to write, as in FILE%s%s", o->output,
                   noun_for_dataset(o->out_format), *o->out_format->extensions,
                   o->out_format->dataset);
}

static distscan_status settle_scan(const given_texts given, options *o) {
  if (given[EXCLUSIVE] && given[OFFSETS])
    return BAD_INPUT("choose one of --exclusive and --offsets");
  if (o->input && (given[GENERATE] || given[COUNT] || given[SEED]))
    return BAD_INPUT("--generate, --count and --seed make input, but '%s' is the input", o->input);
  if (!o->input && given[GROUPS]) return BAD_INPUT("--groups needs an input");
  if (!o->input && given[FORMAT]) return BAD_INPUT("--format needs an input; see --out-format");
  if (o->count > MAX_ELEMENTS) return BAD_INPUT("--count is over the limit of 2^56 elements");
  if (given[MEMORY] && (!parse_size(given[MEMORY], &o->memory) || o->memory < 1024))
    return BAD_INPUT("--memory cannot be '%s'; it takes a size from 1K up, such as 64M or 2G",
                     given[MEMORY]);
  if (o->resume && o->verify)
    return BAD_INPUT(
        "--verify follows a scan from its first element, so it cannot go with --resume");

  distscan_status status = settle_operands(given, o);
  if (!status) status = settle_inputs(o);
  if (!status) status = settle_axes(given, o);
  if (!status) status = settle_table(given, o);
  return status ? status : settle_output(given, o);
}

static distscan_status settle_occupancy(const given_texts given, options *o) {
  distscan_status status = DISTSCAN_SUCCESS;
  occupancy_query *query = &o->occupancy;
  *query = (occupancy_query){
      .device = given[DEVICE],
      .plain = {.lanes = o->lanes,
                .threads = whole_number(given, SM_THREADS, o->lanes, 1 << 16, &status),
                .blocks = whole_number(given, SM_BLOCKS, 1, 1 << 16, &status),
                .registers = whole_number(given, SM_REGISTERS, 1, 1 << 24, &status),
                .register_partitions = 1,
                .register_granule = 1,
                .shared_bytes = whole_number(given, SM_SHARED, 0, 1 << 30, &status),
                .shared_granule = 1},
      .block = {whole_number(given, THREADS, 1, 1 << 16, &status),
                whole_number(given, REGISTERS, 0, 1 << 16, &status),
                whole_number(given, SHARED, 0, 1 << 30, &status)},
      .want_blocks = whole_number(given, WANT_BLOCKS, 1, 1 << 16, &status),
      .sweep = given[SWEEP]};
  const int plain = count_given(given, SM_THREADS, SM_SHARED);
  if (status) return status;
  if (given[DEVICE] && (plain || given[LANES]))
    return BAD_INPUT("--device names a GPU, and --lanes and --sm-* describe another; choose one");
  if ((plain || given[LANES]) && plain < 4)
    return BAD_INPUT(
        "a plain device needs --sm-threads, --sm-blocks, --sm-registers and --sm-shared");
  if (!given[THREADS] &&
      (given[WANT_BLOCKS] || (!given[SWEEP] && count_given(given, REGISTERS, SM_SHARED))))
    return BAD_INPUT("give the kernel's --threads; with no options, occupancy lists distscan's own "
                     "kernels on the GPU present");
  if ((given[THREADS] || given[SWEEP]) &&
      count_given(given, DTYPE, OP) + count_given(given, TILE, BLOCK_SIZE))
    return BAD_INPUT(
        "--threads and --sweep describe a kernel, so distscan's own cannot be chosen too");
  return DISTSCAN_SUCCESS;
}

static uint64_t words_setting(const char *const words[], int count) {
  uint64_t hash = DS_HASH_START;
  for (int i = 0; i < count; i++) hash = ds_hash_word(hash, ds_text_setting(words[i]));
  return hash;
}

// The library checks the rest: init, strategy, tile, chain and exchange.
static distscan_status agree_on_job(const options *o) {
  const command_line *written = &o->written;
  const ds_setting settings[] = {
      {"the command", o->command},
      {"the input", words_setting(written->inputs, written->input_count)},
      {"the output", ds_text_setting(o->output)},
      {"--log", ds_text_setting(o->log)},
      {"--trace", ds_text_setting(o->trace)},
      {"--format", ds_text_setting(o->in_format ? o->in_format->name : NULL)},
      {"--out-format", ds_text_setting(o->out_format ? o->out_format->name : NULL)},
      {"--generate", o->pattern},
      {"--count", o->count},
      {"--seed", o->seed},
      {"--dtype", o->dtype},
      {"--verify", o->verify},
      {"--coeff", ds_text_setting(o->coeff)},
      {"--groups", ds_text_setting(o->groups)},
      {"--keys", ds_text_setting(o->keys)},
      {"--flags", ds_text_setting(o->flags)},
      {"--segment", o->segment},
      {"--axis", words_setting(written->axes.words, written->axes.count)},
      {"--column", words_setting(written->columns.words, written->columns.count)},
      {"--group-by", o->table.unsorted},
      {"--by", words_setting(written->keys.words, written->keys.count)},
      {"--append", o->table.appends},
      {"--dtype", o->table.decimals},
      {"--resume", o->resume},
      {"--separator", (uint64_t)o->table.separator},
      {"--decimal", (uint64_t)o->table.decimal_mark},
      {"--keep-blank", o->table.keep_blank},
      {"--no-comments", o->table.no_comments},
      {"--no-decode", o->no_decode},
      {"--memory", o->memory},
      // The library would check these too, but they steer the command before it is called.
      {"op", o->op},
      {"form", o->form},
      {"reverse", o->reverse},
      {"exact", o->exact},
      {"out_dtype", o->out_dtype},
  };
  return ds_mpi_agree_on_settings(MPI_COMM_WORLD, settings, (int)DS_LENGTH(settings));
}

distscan_status parse_options(int argc, char **argv, options *parsed_options) {
  options *o = parsed_options;
  *o = (options){0};
  distscan_status status = sort_arguments(argv + (argc > 0), &o->written);
  const char *const *given = o->written.given;
  o->command = o->written.command;
  if (o->written.input_count > 0) o->input = *o->written.inputs;
  if (!status && o->command != COMMAND_HELP && o->command != COMMAND_VERSION)
    status = read_values(given, o);
  const bool is_generic =
      ds_locates(o->op) || ds_is_complex(o->dtype) || ds_is_complex(o->out_dtype);
  if (!status && is_generic && o->command != COMMAND_SCAN && o->command != COMMAND_COMPILE)
    status = BAD_INPUT("this command has no argmin, argmax or complex types; see bench/generic.py");
  if (!status && o->command == COMMAND_SCAN) status = settle_scan(given, o);
  if (!status && o->command == COMMAND_OCCUPANCY) status = settle_occupancy(given, o);
  status = agree(status);
  return status ? status : agree_on_job(o);
}
