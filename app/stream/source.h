// An array to read any part of, flattened in C order, whatever its format.
//
// Each rank reads a file for itself where it can. Rank 0 spools the rest, and hands out the parts:
// text, a pipe, and an array that is stored in another order.
#ifndef APP_STREAM_SOURCE_H
#define APP_STREAM_SOURCE_H

#include "app/common/generate.h"
#include "app/common/world.h"
#include "app/formats/format.h"

typedef enum source_home { NOWHERE, GENERATED, ON_EACH_RANK, ON_RANK_0 } source_home;

typedef struct source {
  source_home home;
  array_file array;
  decoding decoding;
  pattern pattern;
  uint64_t seed;
  void *piece; // on its way to be decoded, or from the spool to another rank
} source;

// Collective. `s` starts zeroed; close it whether or not this succeeds. If there are `parts`, it
// sets their starts, and they must outlive it.
distscan_status source_open(const read_request *request, const part_list *parts, source *s);
// Collective. Takes over what rank 0 has spooled.
distscan_status source_of_spool(const char *name, const layout *stored, spool *held, source *s);
// Collective. For bare elements in a file that every rank sees.
distscan_status source_of_file(const char *path, const layout *stored, source *s);

// Gives up its elements, and keeps what describes them.
void source_release(source *s);
void source_close(source *s);

// Of the elements that a read gives.
static inline distscan_dtype source_dtype(const source *s) {
  return s->decoding.to ? s->decoding.to : s->array.stored.dtype;
}

// Collective. Has reads give this float type.
distscan_status source_convert(source *s, distscan_dtype dtype);

// Collective. Rank 0 spools it in another order, and from then on hands out the parts.
typedef distscan_status rearranger(void *how, array_file *array, spool *rearranged);
distscan_status source_rearrange(source *s, rearranger *rearrange, void *how);

// Collective. Before an array is read a strip of columns at a time, which would unpack each chunk
// of a dataset again for each strip.
distscan_status source_expect_strips(source *s);

source generated_source(pattern kind, uint64_t seed, distscan_dtype dtype, uint64_t count);

// Local, and for any thread, unless the source is on rank 0. Then every rank must follow its reads
// of this source, even failed ones, with source_serve.
distscan_status source_read(source *s, const array_part *part);
distscan_status source_read_chunk(source *s, const chunk *part, void *values);
distscan_status source_serve(source *s, distscan_status status);

// Local. Has the storage fetch a chunk that is soon to be read.
void source_expect(const source *s, const chunk *part);

#endif
