#include "kernels/cpu/heads.h"

#include "kernels/cpu/simd/isa.h"
#include "kernels/operators/segments.h"

// From the row after `lower` on. Keys that are the same for every column are read once.
static void compare_in_view(const ds_chunk *chunk, uint64_t lower, size_t rows, bool *heads) {
  const ds_params *params = chunk->params;
  const size_t width = chunk->width, same = params->key_view.strides[DS_COLUMN] ? 1 : width;
  for (uint64_t row = lower; row < lower + rows; row++) {
    for (uint64_t column = chunk->column; column < chunk->column + width; column += same) {
      const uint64_t below = params->keys.by_key ? ds_key_of(params, chunk->outer, row, column) : 0;
      memset(heads, ds_key_of(params, chunk->outer, row + 1, column) != below, same);
      heads += same;
    }
  }
}

// Of consecutive rows in memory, none of them the shard's first.
static void compare_rows(const ds_chunk *chunk, uint64_t first, size_t rows, bool *heads) {
  const ds_params *params = chunk->params;
  const ds_keys keys = params->keys;
  const ds_view *view = &params->key_view;
  const uint64_t row_below = params->reverse ? first + rows - 1 : first - 1;
  const uint64_t in_memory = ds_turned(params, row_below, params->count);
  int64_t offset = (int64_t)(ds_index_of(chunk, row_below, params->count) * keys.size);
  int64_t step = (int64_t)(params->batch.inner * keys.size);
  if (view->is_strided) {
    offset = ds_offset_in_view(view, chunk->outer, in_memory, chunk->column);
    step = view->strides[DS_ROW];
    if (chunk->width > 1 || step != keys.size) {
      compare_in_view(chunk, in_memory, rows, heads);
      return;
    }
  }
  const char *lower = (const char *)keys.values + offset;
  chunk->worker->device->isa->compare_keys(keys.size, keys.by_key ? lower : NULL, lower + step,
                                           rows * chunk->width, heads);
}

static void find_key_heads(const ds_chunk *chunk, uint64_t first, size_t rows, bool *heads) {
  const ds_params *params = chunk->params;
  const size_t width = chunk->width, skipped = first == 0;
  const size_t step = width == params->batch.inner ? rows - skipped : 1;
  if (skipped) memset(heads + ds_turned(params, 0, rows) * width, false, width);
  for (size_t row = skipped; row < rows; row += step)
    compare_rows(chunk, first + row, step,
                 heads + (params->reverse ? rows - row - step : row) * width);
}

const bool *ds_find_heads(const ds_chunk *chunk, uint64_t first, size_t rows, bool *heads) {
  const ds_params *params = chunk->params;
  if (!ds_may_have_heads(params)) return NULL;
  const size_t width = chunk->width;
  const uint64_t first_head = ds_rows_to_period(params, first), period = params->batch.period;
  if (params->keys.values) find_key_heads(chunk, first, rows, heads);
  if (first_head >= rows)
    return params->keys.values && memchr(heads, true, rows * width) ? heads : NULL;

  if (!params->keys.values) memset(heads, false, rows * width);
  // The first period, and then copies of all that there is so far: short ones are many.
  const size_t marked = params->keys.values ? rows : ds_at_most(rows, period);
  bool *start = heads + (params->reverse ? rows - marked : 0) * width;
  for (uint64_t row = first_head; row < marked; row += period)
    memset(start + ds_turned(params, row, marked) * width, true, width);
  for (size_t done = marked * width, all = rows * width, more; done < all; done += more) {
    more = ds_at_most(done, all - done);
    if (params->reverse)
      memcpy(heads + all - done - more, heads + all - more, more);
    else
      memcpy(heads + done, heads, more);
  }
  return heads;
}

// One thread searches one line, for no longer than all of them would take over half its keys.
uint64_t ds_find_last_head(const ds_worker *worker, const ds_params *params) {
  enum { ROWS = 2048 };
  const uint64_t known = params->batch.first_needed;
  if (!params->keys.values || ds_scans_of(params) > 1) return known;
  const uint64_t most = params->count / 2 / (uint64_t)ds_team_size(worker->device->team);
  const ds_chunk line = {.worker = worker, .params = params, .width = 1};
  bool heads[ROWS];
  for (uint64_t back = ROWS; back <= most && params->count - back > known; back += ROWS)
    if (ds_find_heads(&line, params->count - back, ROWS, heads)) return params->count - back;
  return known;
}
