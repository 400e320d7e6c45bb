#include "app/formats/netcdf/cdf_labels.h"

#include <math.h>

#include "app/formats/joined.h"

// ---- Finding them ----

static int place_among(const cdf_variable *v, int dimension) {
  int place = v->shape.dimensions - 1;
  while (place >= 0 && v->dimensions[place] != dimension) place--;
  return place;
}

static void add_label(label_list *list, const char *name, int with_units) {
  const cdf_variable *scanned = &list->all[THE_VARIABLE].v;
  for (int i = THE_VARIABLE; i < list->count; i++)
    if (strcmp(list->all[i].name, name) == 0) return;
  label *added = &list->all[list->count];
  added->v.name = scanned->name;
  if (list->count == MAX_LABELS - 1 || cdf_find(scanned->group, name, &added->v)) return;
  snprintf(added->name, sizeof added->name, "%.*s", NC_MAX_NAME, name);
  const bool has_own_units = with_units == 0 || *cdf_text_of(&added->v, "units").text;
  added->with_units = has_own_units ? list->count : with_units;
  added->joined =
      scanned->shape.dimensions > 0 ? place_among(&added->v, *scanned->dimensions) : NOT_JOINED;
  list->count++;
}

void cdf_list_labels(label_list *list) {
  static const char *const naming[] = {"bounds",       "climatology",   "coordinates",
                                       "grid_mapping", "cell_measures", "formula_terms"};
  enum { KINDS_OF_BOUNDS = 2 };
  char name[NC_MAX_NAME + 1], *rest = NULL;
  list->count = FIRST_LABEL;
  for (int i = THE_VARIABLE; i < list->count; i++) {
    const cdf_variable *v = &list->all[i].v;
    for (int d = 0; d < v->shape.dimensions && !nc_inq_dimname(v->group, v->dimensions[d], name);
         d++)
      add_label(list, name, 0);
    for (size_t kind = 0; kind < DS_LENGTH(naming); kind++) {
      cdf_text names = cdf_text_of(v, naming[kind]);
      for (char *word = strtok_r(names.text, " :", &rest); word; word = strtok_r(NULL, " :", &rest))
        add_label(list, word, kind < KINDS_OF_BOUNDS ? i : 0);
    }
  }
}

static uint64_t joined_length(const part_list *parts) {
  return parts->starts[parts->count] - *parts->starts;
}

bool cdf_keeps_dimension(const output_file *out, const label_list *list, int index) {
  const array_shape *read = &list->all[THE_VARIABLE].v.shape, *written = &out->stored.shape;
  return list->file != NO_FILE && read->dimensions == written->dimensions &&
         written->extents[index] ==
             (index == 0 ? joined_length(&out->from.parts) : read->extents[index]);
}

static void leave_out(const output_file *out, label *l, const char *why) {
  if (!l->is_left_out) say("%s: leaving out %s, which %s", out->name, l->name, why);
  l->is_left_out = true;
}

static void leave_out_unfit(const output_file *out, label_list *list) {
  const cdf_variable *scanned = &list->all[THE_VARIABLE].v;
  for (label *l = list->all + FIRST_LABEL; l < list->all + list->count; l++) {
    if (l->v.type > NC_MAX_ATOMIC_TYPE) leave_out(out, l, "has a user-defined type");
    for (int i = 0; i < scanned->shape.dimensions; i++)
      if (place_among(&l->v, scanned->dimensions[i]) >= 0 && !cdf_keeps_dimension(out, list, i))
        leave_out(out, l, "lies along a dimension that --offsets changes");
  }
}

// ---- One input's own ----

typedef struct input {
  int file, index;
  cdf_variable scanned;
} input;

typedef distscan_status input_visitor(const output_file *out, label_list *list, const input *in);

static distscan_status visit_inputs(const output_file *out, label_list *list,
                                    input_visitor *visit) {
  const part_list *parts = &out->from.parts;
  distscan_status status = DISTSCAN_SUCCESS;
  for (input in = {0}; in.index < parts->count && !status; in.index++) {
    const bool is_empty = parts->starts[in.index] == parts->starts[in.index + 1];
    if (is_empty && parts->paths[in.index] != list->all[THE_VARIABLE].v.name) continue;
    status = cdf_open(parts->paths[in.index], &in.file, &in.scanned);
    if (!status) status = visit(out, list, &in);
    cdf_close(&in.file);
  }
  return status;
}

// False if it has none of that name and shape.
static bool find_own(const input *in, const label *l, cdf_variable *own) {
  own->name = in->scanned.name;
  bool fits = !cdf_find(in->scanned.group, l->name, own) && own->type <= NC_MAX_ATOMIC_TYPE &&
              own->shape.dimensions == l->v.shape.dimensions &&
              (own->type == l->v.type || (cdf_dtype_of(own->type) && cdf_dtype_of(l->v.type)));
  for (int i = 0; fits && i < own->shape.dimensions; i++)
    fits = own->shape.extents[i] ==
           (i == l->joined ? *in->scanned.shape.extents : l->v.shape.extents[i]);
  return fits;
}

static bool read_time_units(const cdf_variable *v, time_units *found) {
  return parse_time_units(cdf_text_of(v, "units").text, cdf_text_of(v, "calendar").text, found);
}

// ---- Comparing the inputs ----

static void compare_attributes(label *l, const cdf_variable *own) {
  char name[NC_MAX_NAME + 1];
  for (int i = 0; i < MAX_COMPARED_ATTRIBUTES && !nc_inq_attname(l->v.group, l->v.id, i, name); i++)
    l->varies[i] = l->varies[i] || cdf_hash_attribute(&l->v, name) != cdf_hash_attribute(own, name);
}

static bool differ_in(const label *l, const cdf_variable *own, const char *name) {
  return cdf_hash_attribute(&l->v, name) != cdf_hash_attribute(own, name);
}

static distscan_status compare_units(label *l, const cdf_variable *own) {
  const bool same_calendar = !differ_in(l, own, "calendar");
  if (same_calendar && !differ_in(l, own, "units")) return DISTSCAN_SUCCESS;
  time_units other;
  if (!same_calendar || (!l->changes_units && !read_time_units(&l->v, &l->common)) ||
      !read_time_units(own, &other))
    return BAD_INPUT("%s has %s in '%.80s', but %s has it in '%.80s'%s; convert one of them",
                     own->name, l->name, cdf_text_of(own, "units").text, l->v.name,
                     cdf_text_of(&l->v, "units").text, same_calendar ? "" : " of another calendar");
  make_room_for(&other, &l->common);
  l->changes_units = true;
  return DISTSCAN_SUCCESS;
}

static distscan_status compare_label(const output_file *out, const input *in, label *l) {
  cdf_variable own;
  uint64_t hash = 0;
  if (!find_own(in, l, &own) || differ_in(l, &own, "scale_factor") ||
      differ_in(l, &own, "add_offset")) {
    leave_out(out, l, "the inputs do not all have alike");
    return DISTSCAN_SUCCESS;
  }
  compare_attributes(l, &own);
  const distscan_status status = cdf_hash_values(&own, l->joined == NOT_JOINED ? &hash : &l->hash);
  if (status) return status;
  if (l->joined != NOT_JOINED) {
    l->as_doubles |= own.type != l->v.type;
    return compare_units(l, &own);
  }
  if (own.name == l->v.name) l->hash = hash;
  if (hash != l->hash || differ_in(l, &own, "units"))
    leave_out(out, l, "differs between the inputs");
  return DISTSCAN_SUCCESS;
}

static distscan_status compare_input(const output_file *out, label_list *list, const input *in) {
  compare_attributes(&list->all[THE_FILE], &(cdf_variable){.group = in->file, .id = NC_GLOBAL});
  compare_attributes(&list->all[THE_VARIABLE], &in->scanned);
  distscan_status status = DISTSCAN_SUCCESS;
  for (label *l = list->all + FIRST_LABEL; l < list->all + list->count && !status; l++)
    if (!l->is_left_out) status = compare_label(out, in, l);
  return status;
}

distscan_status cdf_survey(const output_file *out, label_list *list) {
  const part_list *parts = &out->from.parts;
  list->file = NO_FILE;
  if (out->from.kind != &netcdf_format) return DISTSCAN_SUCCESS;
  label *scanned = &list->all[THE_VARIABLE];
  distscan_status status =
      cdf_open(parts->paths[part_holding(parts, *parts->starts)], &list->file, &scanned->v);
  if (status) return status;
  nc_inq_varname(scanned->v.group, scanned->v.id, scanned->name);
  list->all[THE_FILE].v = (cdf_variable){.group = list->file, .id = NC_GLOBAL};
  cdf_list_labels(list);
  leave_out_unfit(out, list);
  status = visit_inputs(out, list, compare_input);
  for (label *l = list->all + FIRST_LABEL; l < list->all + list->count; l++)
    l->as_doubles |= l->joined != NOT_JOINED && list->all[l->with_units].changes_units;
  return status;
}

// ---- Copying their values ----

typedef struct label_copy {
  const label *of;
  uint64_t start;           // of the input, along the joined dimension
  const time_units *common; // NULL unless the units change
  time_units own;
} label_copy;

static distscan_status put_in_place(void *state, const box *wanted, void *values) {
  const label_copy *c = state;
  box moved = *wanted;
  if (c->of->joined != NOT_JOINED) moved.start[c->of->joined] += c->start;
  return cdf_put_box((void *)&c->of->copy, &moved, values);
}

static distscan_status put_piece(void *state, const cdf_variable *v, const array_part *piece) {
  const label_copy *c = state;
  for (double *time = piece->values; c->common && time < (double *)piece->values + piece->count;
       time++) {
    const long double converted = convert_time(*time, &c->own, c->common);
    if (fabsl(converted) > 0x1p53L)
      return BAD_INPUT("%s: its %s would be rounded in the units of the first input, which are %s",
                       v->name, c->of->name, name_of_step(c->common));
    *time = (double)converted;
  }
  return move_in_boxes(&v->shape, piece, put_in_place, state);
}

static distscan_status copy_from_input(const output_file *out, label_list *list, const input *in) {
  const uint64_t *starts = out->from.parts.starts;
  distscan_status status = DISTSCAN_SUCCESS;
  for (const label *l = list->all + FIRST_LABEL; l < list->all + list->count && !status; l++) {
    if (!l->copy.name || (l->joined == NOT_JOINED && in->scanned.name != l->v.name)) continue;
    const label *with_units = &list->all[l->with_units];
    label_copy c = {l, starts[in->index] - *starts, NULL, {0}};
    cdf_variable own, own_units;
    if (l->as_doubles && with_units->changes_units) c.common = &with_units->common;
    if (!find_own(in, l, &own) || (c.common && !(find_own(in, with_units, &own_units) &&
                                                 read_time_units(&own_units, &c.own))))
      return RUN_FAILED("%s was changed during the run", in->scanned.name);
    status = cdf_walk(&own, l->as_doubles, put_piece, &c);
  }
  return status;
}

distscan_status cdf_copy_labels(const output_file *out, const label_list *list) {
  return list->file == NO_FILE ? DISTSCAN_SUCCESS
                               : visit_inputs(out, (label_list *)list, copy_from_input);
}
