// The functions that the rows `user_operator` and `fused` give to distscan, to CUB and to a loop.
#ifndef APP_BENCH_FUNCTIONS_H
#define APP_BENCH_FUNCTIONS_H

#include <stdint.h>

// The operator composes maps x -> scale x + shift. The fused scan sums the products of two arrays,
// and stores the page that each sum lies in.
// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the prefix is a specifier
#define BENCH_FUNCTIONS(prefix)                                                                    \
  typedef struct map { uint32_t scale, shift; } map;                                               \
  typedef struct ledger { const uint32_t *counts, *sizes; uint32_t *pages; } ledger;               \
  prefix map compose(map left, map right) {                                                        \
    const map both = {left.scale * right.scale, left.shift * right.scale + right.shift};           \
    return both;                                                                                   \
  }                                                                                                \
  prefix uint32_t weigh(const ledger *given, uint64_t i) {                                         \
    return given->counts[i] * given->sizes[i];                                                     \
  }                                                                                                \
  prefix void note_page(const ledger *given, uint64_t i, uint32_t sum) {                           \
    given->pages[i] = sum / 4096;                                                                  \
  }
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

#endif
