// The arrays that go beside the input: keys or flags, and the coefficients of `linear`.
#ifndef APP_OPERANDS_H
#define APP_OPERANDS_H

#include "app/axis.h"
#include "app/options.h"

typedef struct operands {
  shard marks, coeffs; // with no dtype if there are none
  distscan_value constant_coeff;
} operands;

// Collective. Before the input, whose type they may decide.
distscan_status read_coeffs(const options *o, const axis_view *view, operands *beside);
// Whether --coeff has any value that is not written as an integer.
bool has_real_coeffs(const options *o, const operands *beside);

// Collective. Reads the marks, fits both arrays to the input, and enters them and the axis in
// `scan`, whose types are set.
distscan_status attach_operands(const options *o, const axis_view *view, const shard *in,
                                operands *beside, distscan_options *scan);

#endif
