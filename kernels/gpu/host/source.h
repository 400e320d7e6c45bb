// The catalog as the host reads it, and the C++ text of each kernel.
#ifndef DS_KERNELS_GPU_HOST_SOURCE_H
#define DS_KERNELS_GPU_HOST_SOURCE_H

#include "kernels/gpu/catalog.h"
#include "kernels/operator.h"

typedef struct ds_kind_facts {
  const char *name; // in the log
  int use;          // a set of ds_use
  const char *header, *expression;
} ds_kind_facts;

extern const ds_kind_facts ds_kinds[DS_KIND_COUNT];

// Here and below, `op` is NULL for a kind whose code is the same for every operator.
bool ds_kind_serves(ds_kind kind, const ds_operator *op);

// A program in which the kind's expression names the kernel. The caller frees it; NULL if there is
// no memory.
char *ds_kernel_source(ds_kind kind, const ds_operator *op);

static inline bool ds_is_in_boxes(ds_kind kind) { return ds_kinds[kind].use & DS_BOXES; }
static inline bool ds_has_ring(ds_kind kind) {
  return ds_kinds[kind].use & (DS_BULK | DS_PORTABLE | DS_BOXES | DS_ALONG);
}
static inline bool ds_has_slots(ds_kind kind) { return ds_kinds[kind].use & DS_SLOTS; }

// NULL unless the kernel has some in it.
static inline const ds_user_code *ds_user_code_in(ds_kind kind, const ds_operator *op) {
  return op && (ds_kinds[kind].use & (DS_SLOTS | DS_STAGING) || op->generic) ? op->user : NULL;
}

#endif
