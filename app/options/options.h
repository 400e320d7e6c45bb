// The command line.
#ifndef APP_OPTIONS_OPTIONS_H
#define APP_OPTIONS_OPTIONS_H

#include "app/common/generate.h"
#include "app/common/world.h"
#include "app/formats/format.h"
#include "app/options/arguments.h"
#include "kernels/gpu/host/occupancy.h"

typedef struct occupancy_query {
  const char *device; // a preset, or NULL
  ds_sm plain;        // with no threads unless the user describes one
  ds_block_needs block;
  int want_blocks;
  bool sweep;
} occupancy_query;

typedef struct options {
  command_line written;
  const char *input, *output, *log, *trace; // NULL if there is none; the input is the first
  const format *in_format, *out_format;     // NULL if there is no such file
  table_request table;
  command command;
  pattern pattern; // with no input
  uint64_t count, seed;
  distscan_dtype dtype, out_dtype; // 0 if not given
  distscan_op op;
  distscan_form form;
  const char *init; // read once the output's type is known
  const char *coeff, *groups, *keys, *flags;
  uint64_t segment; // 0 for none
  uint64_t memory;  // 0 if not given
  distscan_backend backend;
  distscan_exchange exchange;
  distscan_strategy strategy;
  distscan_tile tile;
  distscan_chain chain;
  int block_size;
  bool method_named; // any of the four above, even as its default
  int threads;       // on the CPU; 0 for the default
  const char *only;  // names of bench rows, between commas
  int tile_items, lanes;
  occupancy_query occupancy;
  bool output_for_each; // of several inputs: the output's name has {} in it
  bool op_named, no_decode, reverse, skip_nan, wrap, exact, sizes, verify, resume, quiet, json;
} options;

// Collective: also checks that the ranks were given the same job.
distscan_status parse_options(int argc, char **argv, options *parsed_options);

static inline bool has_groups(const options *o) { return o->groups || o->table.unsorted; }

// As opposed to one number.
bool has_coeff_file(const options *o);

static inline int count_outputs(const options *o) {
  return o->output_for_each ? o->written.input_count : o->output != NULL;
}

// With any {} filled in from the input of that index. One that is too long is empty.
typedef struct output_name {
  char text[PATH_MAX];
} output_name;
output_name name_output(const options *o, int index);

// The words that the command line and the logs use.
const char *backend_name(distscan_backend value);
const char *exchange_name(distscan_exchange value);
const char *strategy_name(distscan_strategy value);
const char *form_name(distscan_form value);

#endif
