// The operators that the tests of generic scans draw from, each with a serial reference. Their
// arithmetic is exact, so results are compared bit for bit.
#ifndef TESTS_SUPPORT_SUBJECTS_H
#define TESTS_SUPPORT_SUBJECTS_H

#include "tests/support/harness.h"

typedef struct subject subject;

// What a reference has come to.
typedef struct state {
  bool has_value;
  long double value[2];
  int64_t index;
  ds_value bytes;
} state;

struct subject {
  const char *name;
  distscan_description description;
  size_t size; // of an input
  void (*draw)(const subject *s, void *value);
  void (*begin)(const subject *s, state *sofar, const void *init);
  void (*step)(const subject *s, state *sofar, const void *term, const void *coeff, uint64_t row);
  void (*show)(const subject *s, const state *sofar, void *value);
};

// What the subjects' loads and stores are given. Without operands, both go through the arrays
// backwards. The last three are operands of some: `echo` gets echo_of(other, small, the prefix).
typedef struct user_arrays {
  const void *in;
  void *out;
  uint64_t last;
  const int32_t *other;
  const uint8_t *small;
  uint16_t *echo;
} user_arrays;

uint16_t echo_of(int32_t other, uint8_t small, const void *prefix);

// Those with operands come last. Of them, the first reads `other` a row ahead, and the third has no
// echo.
enum { SUBJECT_COUNT = 16, SUBJECTS_WITH_OPERANDS = 3 };

// With some of its options drawn at random.
subject draw_subject(int number);

void draw_coeff(const subject *s, void *value);

#endif
