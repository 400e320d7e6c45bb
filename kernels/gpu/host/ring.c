#include "kernels/gpu/host/ring.h"

#include "base/error.h"
#include "kernels/gpu/exact.h"

static int or_else(int chosen, int otherwise) { return chosen ? chosen : otherwise; }
static int smaller(int left, int right) { return left < right ? left : right; }

static bool has_heads(const ds_worker *worker) {
  return worker->method.in_columns ? worker->method.has_heads : worker->method.segmented;
}

int ds_tile_carry_bytes(const ds_worker *worker) {
  const int plain = worker->method.exact ? DS_BOUNDED_BYTES : (int)worker->op->carry->size;
  return has_heads(worker) ? DS_SEGMENTED_BYTES(plain) : plain;
}

static int output_bytes_in_slice(const ds_worker *worker) {
  const ds_operator *op = worker->op;
  const int packets =
      has_heads(worker) ? DS_SEGMENT_PACKETS(op->traits, op->out_size) : DS_PLAIN_PACKETS;
  return worker->device->sm.lanes * packets * DS_PACKET_BYTES;
}

int ds_slice_items(const ds_worker *worker) {
  return output_bytes_in_slice(worker) / (int)worker->op->out_size;
}

// Tuned on an H100, for tiles of 26 KiB. Heavy work trades stages for more warps on each.
static ds_shape default_shape(const ds_worker *worker) {
  ds_shape shape = {320, 8, 2};
  const int traits = worker->op->traits;
  const bool is_logsumexp = (traits & (DS_NEEDS_SEED | DS_MULTIPLIES)) == DS_NEEDS_SEED;
  const bool is_short_exact = worker->method.exact && worker->op->out_size < sizeof(double);
  if (traits & DS_HEAVY || worker->method.exact) shape = (ds_shape){448, 5, 2};
  if (has_heads(worker) || is_logsumexp || is_short_exact) shape = (ds_shape){512, 5, 2};
  // A widening scan's loads are smaller, and one more in flight gains it 1.4%.
  if (worker->op->in_size < worker->op->out_size) shape.loads++;
  return shape;
}

// With as many stages as fit, as pipeline.cuh lays them out.
static ds_ring ring_for(const ds_worker *worker, const ds_kernel *kernel) {
  const int lanes = worker->device->sm.lanes, carry = ds_tile_carry_bytes(worker);
  const int mask_words = ds_slice_items(worker) / lanes / 64 + 1;
  const int beside_run = carry + (has_heads(worker) ? mask_words * (int)sizeof(uint64_t) : 0);
  const int arrays = worker->method.reads_coeffs ? 2 : 1;
  const int key_bytes = ds_slice_items(worker) * (int)worker->method.key_size;
  ds_ring ring = {.slices = (kernel->threads / lanes - DS_HELPER_WARPS) / 2,
                  .room_bytes = key_bytes ? key_bytes + 2 * DS_KEY_MARGIN : 0};
  ring.stage_bytes = DS_STAGE_HEADER_BYTES(DS_LOOK_BACK_NOTE_BYTES(carry)) +
                     ring.slices * (arrays * output_bytes_in_slice(worker) + lanes * beside_run);
  const int fixed = kernel->shared_bytes + ring.slices * ring.room_bytes;
  ring.stages = (worker->device->block_shared_bytes - fixed) / ring.stage_bytes;
  return ring;
}

// A block gives up warps until so many stages fit: one would overlap nothing, and up to these,
// stages gain more than warps do.
static int stages_before_warps(const ds_worker *worker) {
  if (worker->method.shape.threads) return 2;
  if (!(worker->op->traits & DS_RECURS) || worker->method.key_size) return 4;
  if (worker->method.many_offsets) return 3; // rows hardly wait for their prefixes
  // A narrow type in a wide carry has twice the arithmetic.
  return worker->op->out_size < 4 && worker->op->carry->size > 16 ? 4 : 5;
}

distscan_status ds_fit_ring(const ds_worker *worker, ds_kernel *kernel) {
  const ds_shape wanted = worker->method.shape, usual = default_shape(worker);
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
  kernel->tile_items = ring.slices * ds_slice_items(worker);
  kernel->dynamic_bytes = ring.stages * ring.stage_bytes + ring.slices * ring.room_bytes;
  return DISTSCAN_SUCCESS;
}
