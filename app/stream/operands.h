// The arrays that go beside the input: keys or flags, and the coefficients of `linear`.
#ifndef APP_STREAM_OPERANDS_H
#define APP_STREAM_OPERANDS_H

#include "app/options/options.h"
#include "app/stream/axis.h"
#include "app/stream/grouping.h"
#include "app/stream/source.h"

typedef struct operand {
  source from;
  distscan_dtype dtype; // as the scan gets it; 0 if there is no such array
  bool along_axis;      // it has a value for each place along the axis, not for each element
} operand;

typedef struct operands {
  uint64_t memory; // the cap on a rank's buffers; set it first
  operand keys, coeffs;
  uint64_t period; // of flags that stand for --segment
  any_element constant_coeff;
} operands;

// Collective. Before the input, whose type they may decide.
distscan_status open_coeffs(const options *o, operands *beside);
// Whether --coeff has any value that is not written as an integer; and any that is complex.
bool has_real_coeffs(const options *o, const operands *beside);
bool has_complex_coeffs(const options *o, const operands *beside);

// Collective. The same, but for a file of floats that are all whole numbers it gives false.
distscan_status find_fractions(const options *o, operands *beside, bool *found);

// Collective. Opens the keys, checks both arrays against an input of `count` elements, and enters
// them and the axis in `scan`, whose types are set.
distscan_status attach_operands(const options *o, const axis_view *view, uint64_t count,
                                operands *beside, distscan_options *scan);

// Collective. Opens the keys of --groups, and puts flags for the sorted groups in their place.
distscan_status open_groups(const options *o, uint64_t count, operands *beside, grouping *groups);

// As source_read_chunk, with a value for each element of the input's `part`.
distscan_status read_keys(operands *beside, const axis_view *view, const chunk *part, void *values);
distscan_status read_coeffs(operands *beside, const axis_view *view, const chunk *part,
                            void *values);

#endif
