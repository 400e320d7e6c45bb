#include "app/stream/describe.h"

static bool has_closed_form(const job *j, distscan_dtype dtype) {
  const options *o = j->o;
  return j->in->home == GENERATED && o->pattern != PATTERN_RANDOM && o->op == DISTSCAN_SUM &&
         ds_is_integer(dtype) && !o->method_named && !o->reverse && !o->keys && !o->flags &&
         !o->segment;
}

// Integers are scanned as floats where the results have fractions, unless --out-dtype forbids it.
static distscan_status settle_input_type(job *j) {
  const options *o = j->o;
  const distscan_dtype own = source_dtype(j->in), part = ds_part_of(own);
  const bool is_single = ds_is_float(part) && part != DISTSCAN_FLOAT64;
  if (o->out_dtype == DISTSCAN_COMPLEX128 || (o->out_dtype == DISTSCAN_COMPLEX64 && is_single))
    return source_convert(j->in, o->out_dtype);
  if (!o->out_dtype && has_complex_coeffs(o, &j->beside))
    return source_convert(j->in, is_single ? DISTSCAN_COMPLEX64 : DISTSCAN_COMPLEX128);
  if (ds_is_complex(own) || (o->out_dtype && !ds_is_float(o->out_dtype))) return DISTSCAN_SUCCESS;
  const bool is_float = ds_is_float(source_dtype(j->in));
  bool real = o->op == DISTSCAN_LOGSUMEXP || has_real_coeffs(o, &j->beside);
  if (real) j->in->array.holds_integers = false; // so rounding is no surprise
  distscan_status status = DISTSCAN_SUCCESS;
  if (o->coeff && !is_float && !o->out_dtype) status = find_fractions(o, &j->beside, &real);
  if (status || is_float || !real) return status;
  return source_convert(j->in, o->out_dtype ? o->out_dtype : DISTSCAN_FLOAT64);
}

// As numpy.cumsum, numpy.cumprod and numpy.minimum.accumulate have it.
static distscan_dtype default_out_dtype(distscan_op op, distscan_dtype dtype) {
  if (!ds_is_integer(dtype) || !ds_accumulates(op)) return ds_default_out_dtype(op, dtype);
  if (op == DISTSCAN_LINEAR && dtype != DISTSCAN_BOOL) return dtype;
  return ds_is_signed_integer(dtype) || dtype == DISTSCAN_BOOL ? DISTSCAN_INT64 : DISTSCAN_UINT64;
}

// Fixup, where it loses nothing.
static distscan_strategy default_strategy(const distscan_options *scan) {
  if (ds_has_many_offsets(scan) || scan->op == DISTSCAN_LINEAR || ds_sums_exactly(scan) ||
      ds_locates(scan->op) || ds_is_complex(scan->dtype))
    return DISTSCAN_STRATEGY_SEEDED;
  const bool rounds = ds_is_float(scan->dtype) && ds_accumulates(scan->op);
  return !rounds || (scan->op == DISTSCAN_SUM && scan->out_dtype == DISTSCAN_FLOAT64)
             ? DISTSCAN_STRATEGY_FIXUP
             : DISTSCAN_STRATEGY_SEEDED;
}

static distscan_status read_init(job *j, const track *t) {
  const options *o = j->o;
  if (t->column && t->column->is_decimal) {
    fixed_point init = o->table.init;
    const bool fits = give_places(&init, t->column->places);
    j->init.real.i64 = init.units;
    return fits ? DISTSCAN_SUCCESS
                : BAD_INPUT("--init '%s' is over the limit of 18 digits, with the %d places of %s",
                            o->init, t->column->places, t->column->name);
  }
  const parsed result = parse_number(o->init, j->scan.out_dtype, &j->init);
  return result == PARSED
             ? DISTSCAN_SUCCESS
             : BAD_INPUT("--init '%s' %s %s, the output's type", o->init, parse_complaint(result),
                         distscan_dtype_name(j->scan.out_dtype));
}

static distscan_status describe_scan(job *j, const track *t) {
  const options *o = j->o;
  distscan_options *scan = &j->scan;
  *scan = (distscan_options){
      .size = sizeof *scan,
      .dtype = source_dtype(j->in),
      .out_dtype = o->out_dtype ? o->out_dtype : default_out_dtype(o->op, source_dtype(j->in)),
      .op = o->op,
      .form = inserts_starts(j) ? DISTSCAN_INCLUSIVE : o->form,
      .strategy = o->strategy,
      .check_overflow = !o->wrap,
      .init = o->init ? &j->init : NULL,
      .tile = o->tile,
      .chain = o->chain,
      .block_size = o->block_size,
      .reverse = o->reverse,
      .skip_nan = o->skip_nan,
      .exact = o->exact};
  if (has_closed_form(j, scan->dtype)) describe_as_affine(o->pattern, &j->affine_base, scan);
  const distscan_status status = o->init ? read_init(j, t) : DISTSCAN_SUCCESS;
  if (status) return status;
  // The operands are yet to come, so the rest is checked when the scan is planned.
  return distscan_check_description(&(distscan_description){.size = sizeof(distscan_description),
                                                            .dtype = scan->dtype,
                                                            .out_dtype = scan->out_dtype,
                                                            .op = scan->op,
                                                            .form = o->form});
}

distscan_status describe_pass(job *j, const track *t, const char *axis) {
  const layout *stored = &j->in->array.stored;
  j->view = (axis_view){0};
  distscan_status status = settle_input_type(j);
  if (!status && axis)
    status = view_along(&stored->shape, t->in.array.dimension_names, axis, &j->view);
  if (!status && j->o->groups && has_many_scans(&j->view))
    status = BAD_INPUT("--groups is for one long array, not for several scans along an --axis");
  if (ds_locates(j->o->op) || ds_is_complex(source_dtype(j->in)))
    j->in->array.holds_integers = false;
  if (!status) status = agree(describe_scan(j, t));
  if (!status) status = attach_operands(j->o, &j->view, stored->count, &j->beside, &j->scan);
  if (!j->scan.strategy && !j->scan.affine_base) j->scan.strategy = default_strategy(&j->scan);
  return status;
}

layout output_layout(const job *j) {
  const bool longer = j->o->form == DISTSCAN_OFFSETS;
  layout out = {
      .dtype = j->scan.out_dtype, .count = j->in->array.stored.count, .shape = j->view.shape};
  // Such a file's labels are of use only with the shape that they had.
  if (!out.shape.dimensions && !longer && j->o->output && j->o->in_format == j->o->out_format &&
      j->o->out_format->names_dimensions)
    out.shape = j->in->array.stored.shape;
  if (longer) out.count += inserts_starts(j) ? j->view.outer * j->view.inner : 1;
  out.shape.extents[j->view.axis] += longer;
  if (out.shape.dimensions < 2) out.shape = (array_shape){1, {out.count}};
  return out;
}
