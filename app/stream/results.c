#include "app/stream/results.h"

#include "app/common/progress.h"
#include "app/formats/text/rows.h"
#include "app/stream/targets.h"

provenance provenance_of(const job *j, int output) {
  const part_list *all = &j->parts;
  return (provenance){
      j->o->in_format,
      j->o->output_for_each ? (part_list){all->paths + output, 1, all->starts + output} : *all,
      j->o->op};
}

// Gives its first element, and cuts the layout down to it. With --offsets, neighbours overlap.
static uint64_t find_share(const job *j, int output, layout *stored) {
  if (!j->o->output_for_each) return 0;
  const array_shape *read = &j->tracks->in.array.stored.shape;
  const uint64_t *starts = j->parts.starts;
  const uint64_t flattened = stored->shape.dimensions < read->dimensions ? items_in_slice(read) : 1;
  const uint64_t extra = stored->shape.extents[0] - starts[j->parts.count] * flattened;
  stored->shape.extents[0] = (starts[output + 1] - starts[output]) * flattened + extra;
  stored->count = stored->shape.extents[0] * items_in_slice(&stored->shape);
  return starts[output] * flattened * items_in_slice(&stored->shape);
}

static distscan_status write_as_rows(job *j, int output, uint64_t first, output_file *out) {
  result_column results[MAX_REPEATS] = {{0}};
  for (const track *t = j->tracks; t < j->tracks + j->track_count; t++) {
    result_column *column = &results[t->column - j->table->columns];
    *(t->is_gaps ? &column->gaps : &column->values) = &t->result->array;
  }
  const row_range range = {output, output + out->from.parts.count, first,
                           first + out->stored.count};
  const distscan_status status = output_start(out);
  return status ? status : write_rows(out, j->table, j->o->table.appends, results, range);
}

// Several columns make a matrix.
static distscan_status write_as_array(job *j, uint64_t first, output_file *out) {
  array_file *columns[MAX_REPEATS];
  for (int i = 0; i < j->track_count; i++) {
    columns[i] = &j->tracks[i].result->array;
    if (columns[i]->stored.dtype != out->stored.dtype)
      return BAD_INPUT("%s holds one type, but %s gives %s and %s gives %s; pass --dtype float64",
                       out->name, j->tracks->column->name, distscan_dtype_name(out->stored.dtype),
                       j->tracks[i].column->name, distscan_dtype_name(columns[i]->stored.dtype));
  }
  if (j->track_count > 1) {
    out->stored.shape = (array_shape){2, {out->stored.count, (uint64_t)j->track_count}};
    out->stored.count *= (uint64_t)j->track_count;
  }
  const distscan_status status = output_start(out);
  return status ? status : output_copy(out, columns, j->track_count, first);
}

static distscan_status write_one(job *j, int output, const char *name, target *file) {
  output_file out = {name, j->o->out_format, file, j->tracks->result->array.stored,
                     .from = provenance_of(j, output)};
  const uint64_t first = find_share(j, output, &out.stored);
  distscan_status status = target_restart(file);
  if (!status)
    status = j->table && out.kind->is_table ? write_as_rows(j, output, first, &out)
                                            : write_as_array(j, first, &out);
  return output_finish(&out, status);
}

static distscan_status write_one_of_several(job *j, int output) {
  const output_name name = name_output(j->o, output);
  target file = {0};
  distscan_status status = open_output(j->o, name.text, &file);
  if (!status) status = write_one(j, output, name.text, &file);
  if (!status) status = target_flush(&file);
  if (!status) status = target_commit(&file);
  target_close(&file);
  return status;
}

distscan_status write_results(job *j) {
  const options *o = j->o;
  const source *result = j->tracks->result;
  if (!result) return DISTSCAN_SUCCESS;
  const double began = ds_now();
  distscan_status status = DISTSCAN_SUCCESS;
  for (int i = 0; has_groups(o) && i < j->track_count && !status; i++)
    status = source_rearrange(j->tracks[i].result, restore_order, &j->groups);
  if (status) return status;
  const int writers = j->table || result->home == ON_RANK_0 ? 1 : world_size();
  const layout *stored = &result->array.stored;
  progress_begin("writing", (double)stored->count *
                                (j->table ? (double)sizeof(distscan_value) * j->table->column_count
                                          : (double)ds_size_of(stored->dtype)));
  for (int i = world_rank(); world_rank() < writers && i < count_outputs(o) && !status;
       i += writers)
    status = o->output_for_each ? write_one_of_several(j, i)
                                : write_one(j, i, name_output(o, i).text, j->output);
  progress_end();
  add_writing(j, ds_now() - began);
  return agree(status);
}
