#include "engine/arguments.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/names.h"
#include "engine/layout.h"
#include "engine/operands.h"
#include "engine/sized.h"

// Far more than any memory holds; keeps byte counts and the GPU's 32-bit tile numbers in range.
#define MAX_ELEMENTS 0x1p40
#define MAX_SPAN 0x1p60

static distscan_status read_shape(ds_arguments *arguments) {
  distscan_arguments *a = &arguments->given;
  if (a->dimensions == 0) a->dimensions = 1;
  if (a->dimensions < 0 || a->dimensions > DISTSCAN_MAX_DIMENSIONS)
    return DS_BAD_ARGUMENT("dimensions cannot be %d; the limit is %d", a->dimensions,
                           DISTSCAN_MAX_DIMENSIONS);
  if (a->axis < -a->dimensions || a->axis >= a->dimensions)
    return DS_BAD_ARGUMENT("axis cannot be %d with %d dimensions", a->axis, a->dimensions);
  if (!a->shape) return DS_BAD_ARGUMENT("the shape is NULL");
  if (a->axis < 0) a->axis += a->dimensions;

  arguments->outer = arguments->inner = 1;
  arguments->count = a->shape[a->axis];
  arguments->shape_hash = DS_HASH_START;
  double elements = 1; // as if no extent were 0, so that no product of some can wrap
  for (int i = 0; i < a->dimensions; i++) {
    if (a->shape[i] <= 1 && (a->shape[i] == 1 || i == a->axis)) continue;
    if (a->shape[i] > 0) elements *= (double)a->shape[i];
    if (i == a->axis) continue;
    *(i < a->axis ? &arguments->outer : &arguments->inner) *= a->shape[i];
    arguments->shape_hash = ds_hash_word(arguments->shape_hash, a->shape[i]);
  }
  if (elements > MAX_ELEMENTS)
    return DS_BAD_ARGUMENT("a shard of %.0f elements is over the limit of 2^40", elements);
  arguments->scans = ds_lines_of(arguments);
  if (!arguments->groups) return DISTSCAN_SUCCESS;
  if ((double)arguments->scans * arguments->group_count > MAX_ELEMENTS)
    return DS_BAD_ARGUMENT("the groups of all lines are over the limit of 2^40");
  arguments->scans *= arguments->group_count;
  return DISTSCAN_SUCCESS;
}

static distscan_status read_starts(const ds_description *description, ds_arguments *arguments) {
  const distscan_arguments *a = &arguments->given;
  arguments->starts_hash = 0;
  if (!a->starts)
    return a->segments ? DS_BAD_ARGUMENT("segments is set, but starts is NULL") : DISTSCAN_SUCCESS;
  if (ds_marks_segments(description))
    return DS_BAD_ARGUMENT("starts cannot go with keys, flags or a segment_length");
  if (description->given.form == DISTSCAN_OFFSETS)
    return DS_BAD_ARGUMENT("segments have no offsets form: each would need a value more");
  if ((double)a->segments * fmax(1, (double)arguments->scans) > MAX_ELEMENTS)
    return DS_BAD_ARGUMENT("the segments of all lines are over the limit of 2^40");
  if (a->starts[0] != 0) return DS_BAD_ARGUMENT("starts[0] is %" PRIu64 ", not 0", a->starts[0]);
  for (uint64_t i = 1; i <= a->segments; i++)
    if (a->starts[i] < a->starts[i - 1])
      return DS_BAD_ARGUMENT("starts[%" PRIu64 "] is below the start before it", i);
  arguments->scans *= a->segments;
  arguments->starts_hash =
      ds_hash_words(DS_HASH_START, a->starts, (a->segments + 1) * sizeof *a->starts);
  return DISTSCAN_SUCCESS;
}

static distscan_status check_user_code(const ds_description *description,
                                       const ds_arguments *arguments) {
  const distscan_description *d = &description->given;
  const distscan_arguments *a = &arguments->given;
  if ((d->load && a->in) || (d->store && a->out))
    return DS_BAD_ARGUMENT("a load takes the place of the input, and a store of the output; leave "
                           "those NULL");
  if (!a->parameters != !description->user.parameter_size)
    return DS_BAD_ARGUMENT(a->parameters ? "parameters are set, but no load or store takes them"
                                         : "the parameters of the load or store are NULL");
  if ((d->load || d->store) && a->starts && arguments->outer > 1)
    return DS_BAD_ARGUMENT("with starts, a load or a store needs the axis to be the first");
  if (d->join && d->form == DISTSCAN_EXCLUSIVE && !d->init && !a->initials && !a->carry_in)
    return DS_BAD_ARGUMENT(
        "a join has no identity, so the exclusive form needs an init or initials");
  if (description->user.reads_next &&
      (ds_marks_segments(description) || a->starts || a->cyclic_block))
    return DS_BAD_ARGUMENT("DISTSCAN_READ_NEXT cannot go with segments or a block-cyclic array");
  return ds_check_operands(&description->user, a->parameters,
                           ds_lines_of(arguments) * arguments->count);
}

static distscan_status check_combination(const ds_description *description,
                                         const ds_arguments *arguments) {
  const distscan_description *d = &description->given;
  const distscan_arguments *a = &arguments->given;
  if (a->coeffs && d->op != DISTSCAN_LINEAR)
    return DS_BAD_ARGUMENT("only 'linear' has coefficients, not '%s'", ds_operator_name(d));
  if (a->coeffs && d->constant_coeff)
    return DS_BAD_ARGUMENT("set one of coeffs and constant_coeff");
  if ((a->keys || a->next_keys) && !description->key_size && !description->op.units)
    return DS_BAD_ARGUMENT("keys need a key_dtype, and flags a flag_dtype");
  if (a->in && d->affine_base) return DS_BAD_ARGUMENT("with affine_base the input must be NULL");
  if (a->offset_out && arguments->many_offsets)
    return DS_BAD_ARGUMENT("segments and batches have no one offset for offset_out");
  if (a->initials && (ds_marks_segments(description) || d->affine_base))
    return DS_BAD_ARGUMENT("initials cannot go with keys, flags, a segment_length or an affine "
                           "input; give the segments by their starts, or use init");
  if (a->initials && ds_locates(d->op))
    return DS_BAD_ARGUMENT("a scan for indexes takes no initials; hand on a carry");
  if (a->initials && a->carry_in)
    return DS_BAD_ARGUMENT("set one of initials and carry_in: a carry has taken in its initials");
  if (a->count_after > INT64_MAX / 2) return DS_BAD_ARGUMENT("count_after must be below 2^62");
  return arguments->many_offsets ? ds_check_many_offsets(description) : DISTSCAN_SUCCESS;
}

static distscan_status check_cyclic(const ds_description *description,
                                    const ds_arguments *arguments) {
  const distscan_arguments *a = &arguments->given;
  if (!a->cyclic_block) return DISTSCAN_SUCCESS;
  const distscan_status status = ds_check_cyclic(description);
  if (status) return status;
  if (arguments->many_offsets)
    return DS_BAD_ARGUMENT("a block-cyclic array must be one line, without starts or groups");
  if (a->finals || a->offset_out || a->shard_totals)
    return DS_BAD_ARGUMENT("a block-cyclic array has no finals, offset_out or shard_totals");
  return DISTSCAN_SUCCESS;
}

// One value must be all that there is to a total.
static distscan_status check_shard_totals(const ds_description *description,
                                          const ds_arguments *arguments) {
  const distscan_description *d = &description->given;
  const distscan_arguments *a = &arguments->given;
  if (a->reserved) return DS_BAD_ARGUMENT("distscan_arguments.reserved must be zero");
  if (!a->shard_totals) return DISTSCAN_SUCCESS;
  if (ds_marks_segments(description) || a->starts || arguments->groups)
    return DS_BAD_ARGUMENT("shard_totals cannot go with segments or groups");
  if (d->op == DISTSCAN_LINEAR || ds_locates(d->op) || description->exact)
    return DS_BAD_ARGUMENT("shard_totals cannot hold the total of %s'%s'",
                           description->exact ? "an exact " : "", distscan_op_name(d->op));
  if (d->strategy != DISTSCAN_STRATEGY_SEEDED || d->affine_base)
    return DS_BAD_ARGUMENT("shard_totals take the place of the seeded strategy's reduce");
  if (a->check_shard_totals && d->enqueue_only)
    return DS_BAD_ARGUMENT("check_shard_totals waits, so it cannot go with enqueue_only");
  return DISTSCAN_SUCCESS;
}

// ---- The arrays ----

static const char *name_of(const ds_description *description, ds_buffer_id id) {
  static const char *const names[DS_BUFFER_COUNT] = {[DS_OUT] = "output",
                                                     [DS_FINALS] = "array of finals",
                                                     [DS_IN] = "input",
                                                     [DS_KEYS] = "array of keys",
                                                     [DS_COEFFS] = "array of coeffs",
                                                     [DS_INITIALS] = "array of initials",
                                                     [DS_NEXT_KEYS] = "array of next_keys",
                                                     [DS_SHARD_TOTALS] = "array of shard_totals"};
  if (id == DS_KEYS && description->op.units) return "array of marks";
  return id == DS_KEYS && description->given.flag_dtype ? "array of flags" : names[id];
}

distscan_status ds_adopt_array(const char *name, const void *given, uint64_t count, size_t size,
                               size_t alignment, ds_buffer *buffer) {
  buffer->bytes = count * size, buffer->view = (ds_view){0};
  buffer->given = buffer->packed = buffer->on_device = buffer->bytes ? (void *)given : NULL;
  if (buffer->bytes == 0) return DISTSCAN_SUCCESS;
  ds_layout *layout = &buffer->layout;
  layout->size = (uint32_t)size, layout->dimensions = 1;
  layout->extents[0] = count, layout->strides[0] = (int64_t)size;
  if (!given) return DS_BAD_ARGUMENT("the %s is NULL", name);
  if ((uintptr_t)given % alignment != 0)
    return DS_BAD_ARGUMENT("the %s is not aligned to its %zu-byte elements", name, size);
  return DISTSCAN_SUCCESS;
}

// With starts, the axis goes first, so that each segment lies in one piece once it is packed.
static distscan_status lay_out(const char *name, const distscan_arguments *a, bool is_longer,
                               const int64_t *strides, ds_layout *layout) {
  int64_t packed_stride = layout->size;
  double span = 0;
  layout->dimensions = a->dimensions;
  for (int i = a->dimensions - 1; i >= 0; i--) {
    const uint64_t extent = a->shape[i] + (is_longer && i == a->axis);
    const int64_t stride = strides ? strides[i] : packed_stride;
    packed_stride *= (int64_t)extent;
    span += fabs((double)stride) * (double)(extent - 1);
    if (extent > 1 && stride % layout->size != 0)
      return DS_BAD_ARGUMENT("the %s has a stride of %" PRId64 " bytes in dimension %d, which is "
                             "no multiple of its %" PRIu32 "-byte elements",
                             name, stride, i, layout->size);
    const int place = !a->starts || i > a->axis ? i : (i + 1) % (a->axis + 1);
    layout->extents[place] = extent, layout->strides[place] = stride;
  }
  if (span > MAX_SPAN) return DS_BAD_ARGUMENT("the strides of the %s span over 2^60 bytes", name);
  ds_simplify(layout);
  return DISTSCAN_SUCCESS;
}

static distscan_status adopt_arrays(const ds_description *description, ds_arguments *arguments) {
  const distscan_description *d = &description->given;
  const distscan_arguments *a = &arguments->given;
  const uint64_t lines = ds_lines_of(arguments), inputs = lines * arguments->count;
  const bool offsets = d->form == DISTSCAN_OFFSETS;
  const size_t out_size = description->op.out_size, key_size = description->key_size;
  const uint32_t units = description->op.units;
  const struct {
    const void *given;
    uint64_t count;
    size_t size;
    const int64_t *strides;
  } arrays[DS_BUFFER_COUNT] = {
      [DS_OUT] = {a->out, d->store ? 0 : inputs + (offsets ? lines : 0), out_size, a->out_strides},
      [DS_FINALS] = {a->finals, a->finals ? arguments->scans : 0, out_size, NULL},
      [DS_IN] = {a->in, d->affine_base || d->load ? 0 : inputs, description->op.in_size,
                 a->in_strides},
      [DS_KEYS] = {a->keys, units ? inputs / units : inputs, units ? 1 : key_size, a->key_strides},
      [DS_COEFFS] = {a->coeffs, ds_reads_coeffs(description) ? inputs : 0,
                     ds_size_of(d->coeff_dtype), a->coeff_strides},
      [DS_INITIALS] = {a->initials, a->initials ? arguments->scans : 0, out_size, NULL},
      [DS_NEXT_KEYS] = {a->next_keys, a->next_keys ? lines : 0, key_size, NULL},
      [DS_SHARD_TOTALS] = {a->shard_totals, a->shard_totals && inputs ? lines : 0, out_size, NULL}};
  distscan_status status = DISTSCAN_SUCCESS;
  for (ds_buffer_id id = 0; id < DS_BUFFER_COUNT && !status; id++) {
    ds_buffer *buffer = &arguments->buffers[id];
    const char *name = name_of(description, id);
    const bool has_shape = id != DS_FINALS && id < DS_INITIALS;
    const size_t size = arrays[id].size;
    const size_t alignment = id == DS_KEYS || id == DS_NEXT_KEYS ? size : ds_alignment_of(d, size);
    status = ds_adopt_array(name, arrays[id].given, arrays[id].count, size, alignment, buffer);
    if (!status && buffer->bytes && has_shape && (arrays[id].strides || a->starts))
      status = lay_out(name, a, id == DS_OUT && offsets, arrays[id].strides, &buffer->layout);
  }
  return status;
}

// Element for element, though one line of offsets goes on for one more.
static bool coincide(const ds_buffer *out, const ds_buffer *in) {
  const ds_layout *one = &out->layout, *other = &in->layout;
  if (out->given != in->given) return false;
  if (in->bytes == other->size) return true;
  bool same = one->dimensions == other->dimensions;
  for (int i = 0; same && i < one->dimensions; i++)
    same = one->strides[i] == other->strides[i] && (i == 0 || one->extents[i] == other->extents[i]);
  return same;
}

static distscan_status check_apart(const ds_description *description, const ds_arguments *arguments,
                                   ds_buffer_id written, ds_buffer_id id) {
  const ds_buffer *output = &arguments->buffers[written], *other = &arguments->buffers[id];
  if (!output->bytes || !other->bytes ||
      !ds_may_overlap(output->given, &output->layout, other->given, &other->layout) ||
      (written == DS_FINALS && id == DS_INITIALS && coincide(output, other)))
    return DISTSCAN_SUCCESS;
  if (written != DS_OUT || id != DS_IN)
    return DS_BAD_ARGUMENT("the %s overlaps the %s", name_of(description, written),
                           name_of(description, id));
  if (coincide(output, other) && ds_can_scan_in_place(description, arguments))
    return DISTSCAN_SUCCESS;
  return DS_BAD_ARGUMENT("the input and output overlap; they may only be the very same buffer, "
                         "with elements of the same size, and not for the offsets of a batch");
}

static distscan_status check_carry_out(const ds_description *description,
                                       const ds_arguments *arguments) {
  const distscan_arguments *a = &arguments->given;
  if (!a->carry_out || !a->carry_bytes) return DISTSCAN_SUCCESS;
  const ds_layout bytes = {.size = 1, .dimensions = 1, .extents = {a->carry_bytes}, .strides = {1}};
  for (ds_buffer_id id = 0; id < DS_BUFFER_COUNT; id++) {
    const ds_buffer *other = &arguments->buffers[id];
    if (other->bytes && ds_may_overlap(a->carry_out, &bytes, other->given, &other->layout))
      return DS_BAD_ARGUMENT("carry_out overlaps the %s", name_of(description, id));
  }
  return DISTSCAN_SUCCESS;
}

static distscan_status check_overlaps(const ds_description *description,
                                      const ds_arguments *arguments) {
  const ds_buffer *out = &arguments->buffers[DS_OUT];
  if (out->bytes && ds_may_overlap_itself(&out->layout))
    return DS_BAD_ARGUMENT("the strides of the output make it overlap itself; each must step over "
                           "all that the shorter ones reach");
  distscan_status status = check_carry_out(description, arguments);
  for (ds_buffer_id written = 0; written < DS_IN; written++)
    for (ds_buffer_id id = written + 1; id < DS_BUFFER_COUNT && !status; id++)
      status = check_apart(description, arguments, written, id);
  return status;
}

distscan_status ds_read_arguments(const ds_description *description,
                                  const distscan_arguments *given, ds_arguments *arguments) {
  distscan_arguments *a = &arguments->given;
  distscan_status status = ds_read_sized("distscan_arguments", given, a, sizeof *a);
  if (!status) status = read_shape(arguments);
  if (!status) status = read_starts(description, arguments);
  if (status) return status;
  arguments->many_offsets = ds_marks_segments(description) || a->starts || arguments->groups ||
                            ds_lines_of(arguments) != 1;
  status = check_combination(description, arguments);
  if (!status) status = check_cyclic(description, arguments);
  if (!status) status = check_shard_totals(description, arguments);
  if (!status) status = check_user_code(description, arguments);
  if (!status) status = adopt_arrays(description, arguments);
  return status ? status : check_overlaps(description, arguments);
}
