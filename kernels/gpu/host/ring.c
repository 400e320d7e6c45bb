#include "kernels/gpu/host/ring.h"

#include "base/error.h"
#include "kernels/gpu/exact.h"

static int or_else(int chosen, int otherwise) { return chosen ? chosen : otherwise; }
static int smaller(int left, int right) { return left < right ? left : right; }

static bool is_generic(const ds_worker *worker) { return ds_runs_generically(worker->op); }
static bool selects(const ds_worker *worker) { return worker->op->traits & DS_SELECTS; }

// Whether its load keeps a mask of them.
static bool has_heads(const ds_worker *worker) {
  const ds_method *method = &worker->method;
  if (is_generic(worker)) return method->many_offsets || method->in_columns;
  return method->in_columns ? method->has_heads : method->segmented;
}

int ds_tile_carry_bytes(const ds_worker *worker) {
  const int plain = worker->method.exact ? DS_BOUNDED_BYTES : (int)worker->op->acc_size;
  return has_heads(worker) || is_generic(worker) ? DS_SEGMENTED_BYTES(plain) : plain;
}

// What an element takes in a stage.
static int slot_bytes(const ds_operator *op) {
  return (int)(op->term_size > op->out_size ? op->term_size : op->out_size);
}

static int generic_run_items(int slot) {
  return DS_GENERIC_PACKETS(slot) * DS_SLOTS_IN_PACKET(slot);
}

int ds_slice_items(const ds_worker *worker) {
  const int lanes = worker->device->sm.lanes, slot = slot_bytes(worker->op);
  if (is_generic(worker)) return lanes * generic_run_items(slot);
  int packets = has_heads(worker) ? DS_SEGMENT_PACKETS(worker->op->traits, slot) : DS_PLAIN_PACKETS;
  if (selects(worker)) packets = DS_SELECT_PACKETS(slot);
  return lanes * packets * DS_PACKET_BYTES / slot;
}

// For each slice.
static int fillers(const ds_worker *worker) {
  const ds_operator *op = worker->op;
  const bool is_copy =
      !worker->method.in_columns && !ds_user_loads(op) && op->in_size == (size_t)slot_bytes(op);
  return is_generic(worker) && !is_copy ? DS_GENERIC_FILLERS(op->acc_size) : 0;
}

// Tuned on an H100, for tiles of 26 KiB. Heavy work trades stages for more warps on each.
static ds_shape default_shape(const ds_worker *worker) {
  if (is_generic(worker)) return (ds_shape){has_heads(worker) ? 512 : 384, 6, 2};
  ds_shape shape = {320, 8, 2};
  const int traits = worker->op->traits;
  const bool is_logsumexp = (traits & (DS_NEEDS_SEED | DS_MULTIPLIES)) == DS_NEEDS_SEED;
  const bool is_narrow_exact = worker->method.exact && worker->op->out_size < sizeof(float);
  if (traits & DS_HEAVY) shape = (ds_shape){448, 5, 2};
  if (worker->method.exact) shape = (ds_shape){384, 6, 2};
  if (has_heads(worker) || is_logsumexp || is_narrow_exact) shape = (ds_shape){512, 5, 2};
  // A widening scan's loads are smaller, and one more in flight gains it 1.4%.
  if (worker->op->in_size < worker->op->out_size) shape.loads++;
  return shape;
}

// The load's and the chain's parts of a stage, and what lies beside them.
static int bytes_for_slice(const ds_worker *worker) {
  const int lanes = worker->device->sm.lanes, items = ds_slice_items(worker);
  const int arrays = worker->method.reads_coeffs && !is_generic(worker) ? 2 : 1;
  const int mask_bytes = has_heads(worker) ? (items / lanes / 64 + 1) * (int)sizeof(uint64_t) : 0;
  return arrays * DS_ROUND_UP(items * slot_bytes(worker->op), DS_LINE_BYTES) +
         lanes * (ds_tile_carry_bytes(worker) + mask_bytes) +
         (selects(worker) ? DS_KEPT_BYTES + items : 0);
}

static int helper_warps(const ds_worker *worker) {
  return worker->method.in_columns ? DS_GENERIC_BOX_HELPER_WARPS
                                   : DS_HELPER_WARPS + worker->method.with_peers;
}

// With as many stages as fit, as pipeline.cuh lays them out.
static ds_ring ring_for(const ds_worker *worker, const ds_kernel *kernel) {
  const int carry = ds_tile_carry_bytes(worker), warps = kernel->threads / worker->device->sm.lanes;
  const bool in_boxes = worker->method.in_columns;
  const int key_bytes = in_boxes ? 0 : ds_slice_items(worker) * (int)worker->method.key_size;
  const int note_bytes = in_boxes
                             ? DS_LINE_NOTE_BYTES(carry)
                             : DS_LOOK_BACK_NOTE_BYTES(carry) + worker->method.with_peers * carry;
  ds_ring ring = {.slices = (warps - DS_HELPER_WARPS) / 2,
                  .room_bytes = key_bytes ? key_bytes + 2 * DS_KEY_MARGIN : 0};
  if (is_generic(worker))
    ring.slices = smaller(ring.slices, DS_GENERIC_SLICES(worker->op->acc_size, fillers(worker)));
  ring.stage_bytes = DS_STAGE_HEADER_BYTES(note_bytes) +
                     DS_ROUND_UP(ring.slices * bytes_for_slice(worker), DS_LINE_BYTES);
  const int fixed = kernel->shared_bytes + ring.slices * ring.room_bytes;
  ring.stages = (worker->device->block_shared_bytes - fixed) / ring.stage_bytes;
  return ring;
}

// A block gives up warps until so many stages fit: one would overlap nothing, and up to these,
// stages gain more than warps do.
static int stages_before_warps(const ds_worker *worker) {
  if (worker->method.shape.threads) return 2;
  if (is_generic(worker)) return 3;
  if (!(worker->op->traits & DS_RECURS) || worker->method.key_size) return 4;
  if (worker->method.many_offsets) return 3; // rows hardly wait for their prefixes
  // A narrow type in a wide carry has twice the arithmetic.
  return worker->op->out_size < 4 && worker->op->acc_size > 16 ? 4 : 5;
}

distscan_status ds_fit_ring(const ds_worker *worker, ds_kernel *kernel) {
  ds_shape wanted = worker->method.shape, usual = default_shape(worker);
  kernel->threads = or_else(wanted.threads, usual.threads);
  while (kernel->threads > DS_MIN_RING_THREADS &&
         ring_for(worker, kernel).stages < stages_before_warps(worker))
    kernel->threads -= DS_RING_THREAD_STEP;
  ds_ring ring = ring_for(worker, kernel);
  if (ring.stages < 2)
    return DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE,
                   "%s has too little shared memory for %s in blocks of %d threads",
                   worker->device->name, kernel->name, kernel->threads);
  ring.stages = smaller(ring.stages, or_else(wanted.stages, usual.stages));
  ring.scanners = ring.slices;
  ring.loads = smaller(or_else(wanted.loads, usual.loads), ring.stages - 1);
  kernel->ring = ring;
  kernel->threads =
      (helper_warps(worker) + (2 + fillers(worker)) * ring.slices) * worker->device->sm.lanes;
  kernel->tile_items = ring.slices * ds_slice_items(worker);
  kernel->dynamic_bytes = ring.stages * ring.stage_bytes + ring.slices * ring.room_bytes;
  return DISTSCAN_SUCCESS;
}
