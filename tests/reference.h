// What a scan must give, by the plainest serial loop. Shares no code with the product.
#ifndef TESTS_REFERENCE_H
#define TESTS_REFERENCE_H

#include "distscan.h"

// Elements as long double, which holds every value of every type exactly.
long double element_at(distscan_dtype dtype, const void *values, uint64_t i);
// An integer out of range wraps.
void set_element(distscan_dtype dtype, void *values, uint64_t i, long double value);
long double lowest_of(distscan_dtype dtype);
long double highest_of(distscan_dtype dtype);

// Writes the count + 1 prefixes of `in`, the empty one first, as out_dtype. Returns the first of
// them that overflows, or DISTSCAN_NO_OVERFLOW.
typedef uint64_t reference_scan(const distscan_options *options, const void *in, uint64_t count,
                                void *prefixes);

// For the operators that options can name. Float sums are carried in a double.
reference_scan serial_prefixes;

#endif
