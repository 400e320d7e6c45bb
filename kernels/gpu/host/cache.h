// Compiled kernels on disk, in a folder that is private to its user and bounded in size.
//
// An entry is one file, named by a hash of its key. It holds the whole key and a checksum, and is
// renamed into place, so a damaged or foreign one is only a miss. Of the processes that miss
// together, one makes the entry and the others wait for it.
#ifndef DS_KERNELS_GPU_HOST_CACHE_H
#define DS_KERNELS_GPU_HOST_CACHE_H

#include <limits.h>
#include <stddef.h>

#include "distscan_types.h"

typedef struct ds_blob {
  char *bytes; // from malloc
  size_t size;
} ds_blob;

typedef enum ds_origin {
  DS_FROM_CACHE,
  DS_MADE_AND_KEPT,
  DS_MADE_ONLY // distscan_last_error() says why it was not kept
} ds_origin;

typedef distscan_status ds_maker(const void *request, ds_blob *made);

// Fails, with the reason, if the cache is turned off or has no folder that is safe to use. Creates
// nothing.
distscan_status ds_cache_folder(char path[PATH_MAX]);

// Gives the entry for `key`, which it makes if need be. A cache that cannot be used is no error.
distscan_status ds_cache_get(const char *key, ds_maker *make, const void *request, ds_blob *blob,
                             ds_origin *origin);

#endif
