#include "kernels/cpu/affine.h"

#include "base/element.h"

#define DEFINE_LOOPS(bits)                                                                         \
  static ds_tag tag_##bits(const uint##bits##_t *values, ds_affine *line) {                        \
    const uint##bits##_t stride = values[1] - values[0];                                           \
    if (values[2] - values[1] != stride) return DS_VARYING; /* spares most data the loop */        \
    uint##bits##_t strays = 0;                                                                     \
    for (int i = 1; i < DS_CPU_TAG_ITEMS; i++) strays |= values[i] - values[i - 1] - stride;       \
    if (strays) return DS_VARYING;                                                                 \
    *line = (ds_affine){values[0], stride};                                                        \
    return stride ? DS_AFFINE : DS_UNIFORM;                                                        \
  }                                                                                                \
  static void expand_##bits(ds_affine line, uint##bits##_t *values, size_t count) {                \
    uint##bits##_t term = (uint##bits##_t)line.base;                                               \
    for (size_t i = 0; i < count; i++, term += (uint##bits##_t)line.stride) values[i] = term;      \
  }

DEFINE_LOOPS(32)
DEFINE_LOOPS(64)

static ds_affine from_term(ds_affine line, uint64_t index) {
  return (ds_affine){ds_affine_term(line, index), line.stride};
}

void ds_cpu_tag(const ds_operator *op, const ds_params *params, uint64_t from, uint64_t to) {
  for (uint64_t tag = from / DS_CPU_TAG_ITEMS; tag < to / DS_CPU_TAG_ITEMS; tag++) {
    const void *values = (const char *)params->in + tag * DS_CPU_TAG_ITEMS * op->in_size;
    ds_affine *line = &params->tags.lines[tag];
    params->tags.kinds[tag] =
        (uint8_t)(op->in_size == 4 ? tag_32(values, line) : tag_64(values, line));
  }
}

static bool is_tagged(const ds_params *params, uint64_t index) {
  const uint64_t tag = index / DS_CPU_TAG_ITEMS;
  return tag < params->count / DS_CPU_TAG_ITEMS && params->tags.kinds[tag] != DS_VARYING;
}

static uint64_t next_stretch(uint64_t index) {
  return index - index % DS_CPU_TAG_ITEMS + DS_CPU_TAG_ITEMS;
}

const void *ds_cpu_input(const ds_operator *op, const ds_params *params, uint64_t first,
                         size_t count, void *buffer) {
  const char *in = params->in;
  const uint64_t end = first + count;
  bool any_tagged = false;
  for (uint64_t at = first; at < end; at = next_stretch(at)) any_tagged |= is_tagged(params, at);
  if (!any_tagged) return in + first * op->in_size;

  for (uint64_t at = first; at < end; at = next_stretch(at)) {
    const size_t items = (next_stretch(at) < end ? next_stretch(at) : end) - at;
    void *to = (char *)buffer + (at - first) * op->in_size;
    if (!is_tagged(params, at)) {
      memcpy(to, in + at * op->in_size, items * op->in_size);
      continue;
    }
    const ds_affine line =
        from_term(params->tags.lines[at / DS_CPU_TAG_ITEMS], at % DS_CPU_TAG_ITEMS);
    if (op->in_size == 4)
      expand_32(line, to, items);
    else
      expand_64(line, to, items);
  }
  return buffer;
}

DS_ALWAYS_INLINE void write_sums(size_t size, uint64_t sum, ds_affine line, void *out,
                                 size_t count) {
  for (size_t i = 0; i < count; i++) ds_put_bits(size, out, i, sum + ds_affine_sum(line, i));
}

void ds_cpu_closed_form(const ds_operator *op, const ds_params *params, uint64_t first,
                        size_t count) {
  const uint64_t seed = ds_integer_of(op, params->seed), terms = first + !params->exclusive;
  const uint64_t sum = seed + ds_affine_sum(params->line, terms);
  const ds_affine rest = from_term(params->line, terms);
  void *out = (char *)params->out + first * op->out_size;
  switch (op->out_size) { // as a constant
  case 4: write_sums(4, sum, rest, out, count); break;
  case 8: write_sums(8, sum, rest, out, count); break;
  default: write_sums(op->out_size, sum, rest, out, count);
  }
}
