// What one run works on, checked against its description.
#ifndef DS_ENGINE_ARGUMENTS_H
#define DS_ENGINE_ARGUMENTS_H

#include "engine/description.h"

// The outputs come first.
typedef enum ds_buffer_id {
  DS_OUT,
  DS_FINALS,
  DS_IN,
  DS_KEYS,
  DS_COEFFS,
  DS_INITIALS,
  DS_NEXT_KEYS,
  DS_SHARD_TOTALS,
  DS_BUFFER_COUNT
} ds_buffer_id;

// An array of the caller's. One that is absent or empty has no bytes, and only NULL pointers.
typedef struct ds_buffer {
  void *given;
  size_t bytes;
  ds_layout layout;
  // Its way to the kernels; see buffers.h. Each equals the one before if that step is not needed.
  void *packed, *on_device;
  ds_view view; // for one that they read as it lies
} ds_buffer;

typedef struct ds_arguments {
  distscan_arguments given;     // its shape and strides are not followed again
  uint64_t outer, count, inner; // the extents before the axis, along it and after it
  uint64_t scans;               // lines, times the groups or the segments that have starts
  uint64_t shape_hash, starts_hash;
  bool many_offsets; // segments, groups or a batch
  // NULL, or the number of each row's group. These two are set before the rest is read.
  const uint32_t *groups;
  uint32_t group_count;
  ds_buffer buffers[DS_BUFFER_COUNT];
} ds_arguments;

// Local.
distscan_status ds_read_arguments(const ds_description *description,
                                  const distscan_arguments *given, ds_arguments *arguments);

// Local. Takes an array as a C array.
distscan_status ds_adopt_array(const char *name, const void *given, uint64_t count, size_t size,
                               size_t alignment, ds_buffer *buffer);

static inline uint64_t ds_lines_of(const ds_arguments *arguments) {
  return arguments->outer * arguments->inner;
}

// In the offsets form of a batch, each scan has a row more of output.
static inline bool ds_has_extra_rows(const ds_description *description,
                                     const ds_arguments *arguments) {
  return arguments->many_offsets && description->given.form == DISTSCAN_OFFSETS;
}

// Extra rows would put each output past its input.
static inline bool ds_can_scan_in_place(const ds_description *description,
                                        const ds_arguments *arguments) {
  return description->op.in_size == description->op.out_size &&
         !ds_has_extra_rows(description, arguments);
}

static inline bool ds_wants_finals(const ds_arguments *arguments) {
  return arguments->given.finals || arguments->given.carry_out;
}

#endif
