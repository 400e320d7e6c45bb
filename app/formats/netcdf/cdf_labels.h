// What a result keeps from its inputs: their dimensions, the variables that label them, and the
// attributes that still hold.
#ifndef APP_FORMATS_NETCDF_CDF_LABELS_H
#define APP_FORMATS_NETCDF_CDF_LABELS_H

#include "app/formats/netcdf/cdf_library.h"
#include "app/formats/netcdf/times.h"

enum { MAX_LABELS = 128, MAX_COMPARED_ATTRIBUTES = 512, NOT_JOINED = -1 };

// The file, the variable, or one that labels it, as the first input has it.
typedef struct label {
  char name[NC_MAX_NAME + 1];
  cdf_variable v;
  int with_units; // the label whose units it has: itself, or the one whose bounds it is
  int joined;     // which of its dimensions the inputs are joined along
  uint64_t hash;  // of its values: in all the inputs if it is joined
  bool is_left_out;
  bool as_doubles, changes_units; // since the inputs differ in that
  time_units common;
  bool varies[MAX_COMPARED_ATTRIBUTES]; // between the inputs

  cdf_variable copy; // in the output; with no name unless it is to be written
} label;

enum { THE_FILE, THE_VARIABLE, FIRST_LABEL };

typedef struct label_list {
  int file; // NO_FILE if the input is not netCDF
  int count;
  label all[MAX_LABELS];
} label_list;

// For the variable at THE_VARIABLE: adds its coordinates, and all that its attributes name.
void cdf_list_labels(label_list *list);

// Opens the first input, lists its labels, and compares the others with it. Close the list's file
// whether or not this succeeds.
distscan_status cdf_survey(const output_file *out, label_list *list);

// Writes each label that has a `copy`.
distscan_status cdf_copy_labels(const output_file *out, const label_list *list);

// Whether the result has the variable's dimension of that index, as long as the inputs have it.
bool cdf_keeps_dimension(const output_file *out, const label_list *list, int index);

#endif
