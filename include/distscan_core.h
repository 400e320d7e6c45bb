/* distscan: prefix scans of an array that is sharded over ranks. This is all of the API that needs
 * no MPI; a program that uses MPI includes distscan.h, which includes this.
 *
 * The array is the ranks' shards in rank order. A shard may have any size, zero included.
 *
 * A call marked "collective" is made by every rank of the context, in the same order, and gives
 * each the same status and message. The library never prints, exits or aborts. One thread at a
 * time may use a context and its plans. Results do not depend on the caller's rounding mode or
 * flush-to-zero setting, which each call leaves as it found it.
 *
 * Every struct starts with its own size and only ever grows, and zero means "default" in every
 * other field:
 *
 *     distscan_description sum = {.size = sizeof sum, .dtype = DISTSCAN_INT64};
 */
#ifndef DISTSCAN_CORE_H
#define DISTSCAN_CORE_H

#include "distscan_functions.h"
#include "distscan_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Contexts: the ranks, their devices and the way they talk ---- */

typedef struct distscan_context distscan_context;

typedef enum distscan_backend {
  DISTSCAN_BACKEND_AUTO = 0, /* CUDA on each rank that has a usable GPU, else the CPU */
  DISTSCAN_BACKEND_CPU = 1,
  DISTSCAN_BACKEND_CUDA = 2
} distscan_backend;

typedef enum distscan_exchange {
  DISTSCAN_EXCHANGE_AUTO =
      0,                     /* NCCL if it loads and every rank has a GPU of its own; else MPI, or
                                GATHER for a context without MPI. With many ranks or totals, TREE. */
  DISTSCAN_EXCHANGE_MPI = 1, /* MPI_Exscan */
  DISTSCAN_EXCHANGE_NCCL = 2,
  DISTSCAN_EXCHANGE_GATHER = 3, /* a distscan_transport's allgather; each rank folds the totals */
  DISTSCAN_EXCHANGE_TREE = 4,   /* log2(ranks) steps; by NCCL where that can serve */
  DISTSCAN_EXCHANGE_PEER = 5    /* the GPUs write into each other's memory, in a scan that has a
                                   `cyclic_block`; as AUTO in any other, or where they cannot */
} distscan_exchange;

typedef enum distscan_binding {
  DISTSCAN_BIND_LOCAL_RANK = 0, /* deal each node's GPUs to its ranks in turn; make it current */
  DISTSCAN_BIND_CURRENT = 1     /* take the calling thread's current CUDA device */
} distscan_binding;

#define DISTSCAN_MAX_THREADS 1024

typedef struct distscan_config {
  size_t size;
  distscan_backend backend;
  distscan_exchange exchange; /* must match across ranks */
  distscan_binding binding;
  int timeout_seconds; /* the longest wait for NCCL, or for a peer; default 600 */
  /* For a scan on the CPU: at most DISTSCAN_MAX_THREADS, and it may differ between ranks. The
   * default is this rank's share of its cores. No result depends on it. */
  int threads;
  int reserved; /* zero */
} distscan_config;

/* What a context settled on. The strings live as long as the context. */
typedef struct distscan_info {
  size_t size;
  distscan_backend backend;   /* this rank's; never AUTO */
  distscan_exchange exchange; /* never AUTO; a plan may take another */
  int gpu;                    /* CUDA device ordinal, or -1 on the CPU */
  int ranks_on_gpu;           /* ranks that use this rank's GPU, itself included; 0 on the CPU */
  const char *device;         /* the model name of the GPU or CPU */
  const char *why_cpu;        /* why AUTO did not choose CUDA, else "" */
  const char *why_mpi;        /* why AUTO did not choose NCCL, else "" */
  const char *tuning;         /* the tuning file in use, else "" */
  const char *why_untuned;    /* why a tuning file was ignored, else "" */
  int threads;                /* the most that a scan on the CPU uses; never 0 */
  const char *why_not_peer;   /* why PEER was asked for in vain, else "" */
} distscan_info;

/* A context of one rank, for a program that scans on one device. `config` may be NULL for the
 * defaults, here and below. */
DISTSCAN_API distscan_status distscan_context_create_local(const distscan_config *config,
                                                           distscan_context **context);

/* The caller's own way for ranks to talk, in place of MPI. They may be processes or threads. */
typedef struct distscan_transport {
  size_t size;
  int rank, ranks; /* this rank's number, from 0, and how many there are */
  void *state;     /* for the callback; must live as long as the context */

  /* Collective and blocking: puts each rank's `bytes` at `mine` into `all`, in rank order, on every
   * rank. Both are host memory, and they do not overlap. `bytes` is the same on every rank.
   *
   * It is called only from within a collective call, on the caller's thread, and must not use the
   * context. It returns 0, or a code of its own, which fails this call and all later ones with
   * DISTSCAN_ERROR_COMMUNICATION. The library cannot tell the other ranks of that, so their
   * callbacks must fail too, or time out. */
  int (*allgather)(void *state, const void *mine, void *all, size_t bytes);

  /* NULL, or blocking and otherwise like that: sends `bytes` to rank `to`, and at the same time
   * receives as many from rank `from`. Either may be -1 for none. A send may wait for its receive.
   * The TREE exchange and the PIPELINED strategy need it. All ranks have one, or none has. */
  int (*send_receive)(void *state, int to, const void *sent, int from, void *received,
                      size_t bytes);
} distscan_transport;

/* Collective over the ranks of `transport`, which is copied. If that is not valid in itself, the
 * call fails on this rank alone. */
DISTSCAN_API distscan_status distscan_context_create_with_transport(
    const distscan_transport *transport, const distscan_config *config, distscan_context **context);

/* Local. */
DISTSCAN_API distscan_status distscan_context_info(const distscan_context *context,
                                                   distscan_info *info);

/* Local. Changes the config's `threads` for all later calls, those on existing plans included. */
DISTSCAN_API distscan_status distscan_context_set_threads(distscan_context *context, int threads);

/* Collective, for a caller whose own checks may fail on only some ranks. `problem` is NULL or says
 * what is wrong. If any rank has one, all fail with DISTSCAN_ERROR_ARGUMENT and the lowest's. */
DISTSCAN_API distscan_status distscan_agree(const distscan_context *context, const char *problem);

/* Local. The bytes that are free on this rank's GPU; UINT64_MAX on the CPU. */
DISTSCAN_API distscan_status distscan_available_memory(const distscan_context *context,
                                                       uint64_t *bytes);

/* Local. Host memory that this rank's device copies to and from at full speed: pinned on a GPU.
 * Free it before the context. NULL is ignored. */
DISTSCAN_API distscan_status distscan_host_allocate(const distscan_context *context, size_t bytes,
                                                    void **pointer);
DISTSCAN_API void distscan_host_free(const distscan_context *context, void *pointer);

/* Collective; after MPI_Finalize it frees only what is local. A plan that outlives its context can
 * only be destroyed. NULL is ignored. */
DISTSCAN_API void distscan_context_destroy(distscan_context *context);

/* ---- A description says what a scan means ---- */

/* For the sum of 3, 0, 2: */
typedef enum distscan_form {
  DISTSCAN_INCLUSIVE = 0, /* 3, 3, 5 */
  DISTSCAN_EXCLUSIVE = 1, /* 0, 3, 3 */
  DISTSCAN_OFFSETS = 2    /* 0, 3, 3, 5: every rank writes count + 1 values, and its last equals
                             the next rank's first. Float sums round, so a rank's last value may
                             lie below the one before it even if no term is negative; with `exact`
                             it never does. */
} distscan_form;

typedef enum distscan_strategy {
  DISTSCAN_STRATEGY_DEFAULT = 0,  /* SEEDED, or PIPELINED where that is faster */
  DISTSCAN_STRATEGY_SEEDED = 1,   /* reduce, exchange, scan from the offset: 3 memory passes */
  DISTSCAN_STRATEGY_FIXUP = 2,    /* scan, exchange, add the offset: 4 memory passes. Rounds a sum
                                     into a narrow float twice. This and the next refuse a float
                                     product, logsumexp, linear, segments and a batch. */
  DISTSCAN_STRATEGY_DEFERRED = 3, /* scan, exchange: 2 memory passes. The output is the shard's own
                                    scan, without init; the offset is yours to combine with it, or
                                    distscan_apply_offset's. Cannot check for overflow. */
  DISTSCAN_STRATEGY_PIPELINED = 4 /* for a batch: each rank scans a group of lines, and hands their
                                     ends to the next: 2 memory passes. Not with keys, flags, starts
                                     or an exact sum. */
} distscan_strategy;

/* All but `block_size` and `coeff_dtype` must match across ranks; for a pointer, the value there.
 * Each pointer is to one value in host memory, which is read when the scan is planned. */
typedef struct distscan_description {
  size_t size;
  distscan_dtype dtype;     /* required, but for a `join` */
  distscan_dtype out_dtype; /* default `dtype`; or a wider integer or float that holds every value
                               of it. SUM and LINEAR of bool need an integer type here. For
                               ARGMIN and ARGMAX it is int64. */
  distscan_op op;
  distscan_form form;
  const void *init; /* of out_dtype: goes before the whole array, or before each segment and each
                       scan of a batch; NULL for none */

  int reverse;  /* non-zero: scan from the last rank's last element to the first rank's first, so
                   "before" means "at a higher index". For the sum of 3, 0, 2 the forms are 5, 2, 2
                   and 2, 2, 0 and 5, 2, 2, 0. */
  int skip_nan; /* non-zero: SUM and LINEAR take NaN as 0, PROD as 1; the others pass over it */
  int check_overflow; /* non-zero: an integer result that does not fit fails, not wraps */

  /* Non-zero: each output of a float SUM is the true sum, rounded once to the nearest out_dtype,
   * ties to even. The bits are then the same for any ranks, shards and devices. It needs the SEEDED
   * strategy and the default tile and chain. Changes nothing for integers, MIN and MAX; any other
   * float operator refuses it. */
  int exact;

  /* The scan starts again at each change of key, or at each flag that is not zero; and at each
   * multiple of segment_length, counted over all ranks. Segments are marked in forward order, and a
   * reverse scan takes each from its end. They have no OFFSETS form. */
  distscan_dtype key_dtype, flag_dtype; /* integer types; flags may be bool. Set at most one. */
  uint64_t segment_length;

  /* LINEAR's a, if it is the same for every element, and not the arguments' `coeffs`. */
  const void *constant_coeff;
  /* The type of either; default out_dtype. For a float scan it may be any float, and the
   * coefficients are used as they are, never rounded to out_dtype. For a complex one it may be
   * complex128. */
  distscan_dtype coeff_dtype;
  /* Non-zero: LINEAR into float16, bfloat16 or float32 works in float32, not float64, coefficients
   * included. That is faster on a GPU. No product of consecutive coefficients may overflow. */
  int float32_carry;

  /* Non-zero: distscan_start only enqueues on the stream, may be called again with no wait between,
   * and may be captured in a CUDA graph. On a GPU that needs device memory, and NCCL or one rank.
   */
  int enqueue_only;

  distscan_strategy strategy;
  distscan_tile tile;
  distscan_chain chain;
  int block_size; /* threads in a block of the scan, in place of the tuned or built-in number:
                     128 to 512 in steps of 64; with another tile or chain, a power of two from 32
                     to 1024. A GPU that lacks the shared memory for so many gets fewer. */

  /* An integer sum of base, base + stride, base + 2 stride, ... over the whole array, written in
   * closed form: nothing is read, and no totals are exchanged. Every term must fit `dtype`. `in`
   * must be NULL, and strategy, tile, chain, block_size and reverse must be zero. */
  const void *affine_base; /* of dtype; NULL for an ordinary input */
  int64_t affine_stride;

  /* Functions of your own; see distscan_functions.h. Each may be NULL. The structs are copied, but
   * the strings must live as long as the plan. A GPU needs `source`, which defines the functions in
   * C++, or in C that is also C++. */
  const char *source;
  /* The operator, in place of `op`, `dtype` and `out_dtype`. Its values are the elements of every
   * array and of `init`, which the ranks do not compare. The EXCLUSIVE form needs an init or
   * initials. Where a scan has nothing to show, as in an empty one's final state, it has zeros. */
  const distscan_function *join;
  /* These take the place of `in` and `out`, and `i` is the index in this rank's C array. They go
   * with a `join`, or with any real `op` but LINEAR, ARGMIN and ARGMAX, in one type. A load is
   * called once for each element on one rank, and up to twice otherwise; a store exactly once, but
   * see `operands`. The calls come in any order, and at the same time. */
  const distscan_function *load, *store;
  /* For debugging a `join`: NULL, or a function that gives non-zero if two values are the same, but
   * for rounding. Each run then tests associativity on samples of its elements, and waits to. */
  int (*check_associative)(const void *one, const void *other);
  /* NULL, or the arrays of a load and a store that work element by element. A GPU then moves them
   * as it does a built-in scan's. They are C arrays of the arguments' shape. The functions may get
   * other pointers and another `i`, so they must use `i` only to index these, and the store must
   * have no other effect. The list is copied. */
  const distscan_operand *operands;
  size_t operand_count;
} distscan_description;

/* Local, and needs no context. Fails, with the reason, if the library has no such scan. */
DISTSCAN_API distscan_status distscan_check_description(const distscan_description *description);

/* ---- Arguments say what one run works on ---- */

/* Each array need only be aligned to its element. On the CUDA back end it may be host or device
 * memory; on the CPU, host memory. No output may share a byte with another array, except that `out`
 * may be `in` if their elements have one size, and `finals` may be `initials`.
 *
 * The extents beside the axis, the starts, `carry_in`, `count_after` and `cyclic_block` must match
 * across ranks, and so must which of the states and carries are NULL. */
typedef struct distscan_arguments {
  size_t size;

  /* Each line along `axis` is a scan of its own, and that axis is the one that is sharded. With an
   * extent of 0 the shard is empty, and its pointers may be NULL. */
  int dimensions;        /* default 1; at most DISTSCAN_MAX_DIMENSIONS */
  int axis;              /* counted from the end if it is negative */
  const uint64_t *shape; /* required: of this rank's `in` */

  const void *in;
  void *out;          /* the OFFSETS form has one more along the axis */
  const void *keys;   /* or flags, as the description has it */
  const void *coeffs; /* LINEAR's a */

  /* For each dimension, the bytes from an element to the next: a multiple of its size, which may be
   * negative. 0 broadcasts an input. NULL means a C array. */
  const int64_t *in_strides, *out_strides, *key_strides, *coeff_strides;

  void *stream;     /* the cudaStream_t that orders the work; NULL for the default stream */
  void *offset_out; /* NULL, or room for one out_dtype value in the device's memory: the scan puts
                       this rank's offset there, in stream order */

  /* NULL, or `segments` + 1 indexes into the whole axis, in host memory, from 0 up to its length.
   * Segment s runs from starts[s] to before starts[s + 1], and may be empty. Not with keys, flags
   * or a segment_length. */
  const uint64_t *starts;
  uint64_t segments;

  /* NULL, or C arrays of out_dtype with a state for each line; with `starts`, [segments][lines].
   * Every rank passes all of the initial states, which take the place of `init`, and gets all of
   * the final ones. `initials` cannot go with keys, flags, a segment_length or an affine input. */
  const void *initials;
  void *finals;

  /* To scan an array in several runs: NULL, or host memory of `carry_bytes`. A carry holds all that
   * the runs so far have come to, unrounded. It has a version, and may be stored and passed to any
   * ranks and devices. `carry_in` is read when the arguments are set, and cannot go with
   * `initials`. The wait writes `carry_out`, on every rank. They may be the same. */
  const void *carry_in;
  void *carry_out;
  size_t carry_bytes; /* at least distscan_carry_size */

  /* How much of the axis later runs will scan. Needed with `starts`, and with a segment_length in
   * reverse. Without it, the result's indexes count as if the array ended with this run. */
  uint64_t count_after;
  /* NULL, or for each line the key or flag that the next run meets first. With them, a checked
   * EXCLUSIVE scan can let a segment that ends with this run overflow in its last, unseen step. */
  const void *next_keys;

  /* What a load or a store is given. It is copied, but not what it points to, which must lie where
   * this rank's device can reach it. */
  const void *parameters;

  /* Not 0: the array is dealt out in blocks of so many elements, block b to rank b % ranks, and a
   * shard is its blocks side by side. Only the last block may be short. It is for one line without
   * segments, in the INCLUSIVE or EXCLUSIVE form. See distscan_peer_block. */
  uint64_t cyclic_block;

  /* NULL, or a C array of out_dtype with what each line of this shard comes to by itself, without
   * init. The shard is then read once. Not with segments, LINEAR, ARGMIN, ARGMAX or `exact`. */
  const void *shard_totals;
  /* For debugging: non-zero to compute those too, and to fail if they differ. Floats need agree in
   * only half their digits. A join's values are compared by `check_associative`, or byte by byte.
   */
  int check_shard_totals;
  int reserved; /* zero */
} distscan_arguments;

/* The bytes of a carry, for so many lines times segments; 0 if the description is not valid. */
DISTSCAN_API size_t distscan_carry_size(const distscan_description *description, uint64_t scans);

/* With segments or a batch there is no one offset or total, and both are zero; with a
 * `cyclic_block`, the offset is. For a batch, `first`
 * and `count` are along its sharded axis, and `overflow_index` is into the whole output, flattened.
 * The whole array includes the runs before and after this one. */
typedef struct distscan_result {
  size_t size;
  distscan_value offset;   /* init and all that lies before this rank's shard, combined */
  distscan_value total;    /* init and the array up to the end of this run, combined */
  uint64_t first;          /* the index in the whole array of this rank's first element */
  uint64_t count;          /* elements in the whole array */
  uint64_t overflow_index; /* the first output, in the order of the scan, that does not fit (`count`
                              for the total of an exclusive scan), or DISTSCAN_NO_OVERFLOW */
  /* The same two for values of any size, to copy from. Over 8 bytes, only these are set. */
  unsigned char offset_bytes[DISTSCAN_MAX_VALUE_SIZE], total_bytes[DISTSCAN_MAX_VALUE_SIZE];
} distscan_result;

#define DISTSCAN_NO_OVERFLOW UINT64_MAX

/* ---- A plan is a description made ready on a context ---- */

typedef struct distscan_plan distscan_plan;

/* Collective. The plan runs on any arguments. It keeps its memory from one run to the next, and
 * takes more only for arguments that need more than any before. */
DISTSCAN_API distscan_status distscan_prepare(distscan_context *context,
                                              const distscan_description *description,
                                              distscan_plan **plan);

/* Collective and blocking: sets the arguments, starts and waits. `result` may be NULL. After
 * DISTSCAN_ERROR_OVERFLOW, the outputs and `result` hold the wrapped values. */
DISTSCAN_API distscan_status distscan_run(distscan_plan *plan, const distscan_arguments *arguments,
                                          distscan_result *result);

/* The same, with a plan of its own. */
DISTSCAN_API distscan_status distscan_run_once(distscan_context *context,
                                               const distscan_description *description,
                                               const distscan_arguments *arguments,
                                               distscan_result *result);

/* Collective. Checks the arguments of the starts that follow, and makes room for them. It copies
 * the shape, strides and starts, and touches no array. It waits for the stream only to make room,
 * or to take in a carry or an affine input; and for the plan's earlier stream if that is another.
 * The plan must not be started, nor the stream being captured, unless it is `enqueue_only`. After a
 * failure it has no arguments, and can be given others. */
DISTSCAN_API distscan_status distscan_set_arguments(distscan_plan *plan,
                                                    const distscan_arguments *arguments);

/* How a plan scans its present arguments. The string lives until it is given others. */
typedef struct distscan_plan_info {
  size_t size;
  distscan_strategy strategy; /* never DEFAULT */
  distscan_exchange exchange; /* never AUTO */
  const char *why_exchange;
} distscan_plan_info;

/* Local. */
DISTSCAN_API distscan_status distscan_describe_plan(const distscan_plan *plan,
                                                    distscan_plan_info *info);

/* Collective. The `cyclic_block` with which the PEER exchange is fastest; it also serves any
 * multiple. Fails with DISTSCAN_ERROR_UNAVAILABLE, and the reason, if it cannot serve this plan.
 * The plan is left without arguments. */
DISTSCAN_API distscan_status distscan_peer_block(distscan_plan *plan, uint64_t *block);

/* Collective. Starts a scan of what `in` holds when the stream gets there. Over device memory,
 * with NCCL, with peers or on one rank, it only enqueues; any other exchange waits here for the
 * shards' totals. It fails only if `plan` is NULL, already started or without arguments, or its
 * context or MPI has ended: distscan_wait reports the rest. With `enqueue_only` it also returns
 * this rank's own failure to enqueue. */
DISTSCAN_API distscan_status distscan_start(distscan_plan *plan);

/* Collective. Waits for the stream and gives the outcome; the plan can then be started again.
 * `result` may be NULL. With `enqueue_only` it may be called at any time after the first start with
 * these arguments, and gives the outcome of the latest scan on the stream, a graph's included. */
DISTSCAN_API distscan_status distscan_wait(distscan_plan *plan, distscan_result *result);

/* Local. Finishes the output of a DEFERRED plan's latest scan, once, before or after its wait. Over
 * device memory it only enqueues on the stream. */
DISTSCAN_API distscan_status distscan_apply_offset(distscan_plan *plan);

/* Local, unless the plan is started: then it first waits, which is collective while the context and
 * MPI last. NULL is ignored. */
DISTSCAN_API void distscan_plan_destroy(distscan_plan *plan);

/* ---- What follows a scan. These are collective and blocking, and take host or device memory. ----
 */

typedef struct distscan_kept {
  size_t size;
  uint64_t own;   /* the elements that this rank has kept */
  uint64_t first; /* the index of the first of them among all that are kept */
  uint64_t count; /* on all ranks */
} distscan_kept;

/* Copies those of the `count` elements of `in` whose byte in `keep` is not zero to the start of
 * `out`, in order and in one pass. `out` may be `in`. It needs room for all `count`, and what it
 * has after the kept ones means nothing. */
DISTSCAN_API distscan_status distscan_compact(distscan_context *context, const void *in,
                                              const void *keep, void *out, uint64_t count,
                                              size_t element_size, void *stream,
                                              distscan_kept *kept);

/* Cuts the whole array into `parts` of equal weight, and gives every rank the parts + 1 `bounds`,
 * in host memory. Element i lies in part min(parts - 1, floor(parts * the weight before i /
 * total)). Weights are of any real type, finite and not negative; if all are 0 they count as equal.
 * The bounds do not depend on the ranks' shards. */
DISTSCAN_API distscan_status distscan_partition(distscan_context *context, const void *weights,
                                                distscan_dtype dtype, uint64_t count,
                                                uint64_t parts, void *stream, uint64_t *bounds);

/* distscan_run_once, with a scan for each distinct key wherever its elements lie. `groups` has an
 * integer key for each index along this rank's axis. It cannot go with segments, states, carries,
 * a load or a store, and fails on any step that overflows. It runs on the CPU, and copies arrays
 * that lie on a GPU, which must be C arrays. */
DISTSCAN_API distscan_status distscan_scan_groups(distscan_context *context,
                                                  const distscan_description *description,
                                                  const distscan_arguments *arguments,
                                                  const void *groups, distscan_dtype group_dtype,
                                                  distscan_result *result);

/* ---- The short form, for C arrays: a description and its arguments in one struct ---- */

/* Each field means what the one of its name does above. */
typedef struct distscan_options {
  size_t size;
  distscan_dtype dtype;
  distscan_dtype out_dtype;
  distscan_op op;
  distscan_form form;
  distscan_strategy strategy;
  int check_overflow;
  const void *init;
  void *stream;
  const void *affine_base;
  int64_t affine_stride;
  distscan_tile tile;
  distscan_chain chain;
  int block_size;
  int reverse;
  int skip_nan;
  int enqueue_only;
  void *offset_out;
  const void *coeffs;
  const void *constant_coeff;
  const void *keys, *flags;
  distscan_dtype key_dtype, flag_dtype;
  uint64_t segment_length;
  uint64_t outer,
      inner; /* the shape is [outer][count][inner], and the axis the middle; default 1 */
  int exact;
  int padding; /* ignored: a program built for 0.1 may leave these bytes unset */
  distscan_dtype coeff_dtype;
  int reserved; /* zero */
} distscan_options;

/* distscan_run_once, of this rank's `count` elements from `in` to `out`. */
DISTSCAN_API distscan_status distscan_scan(distscan_context *context, const void *in, void *out,
                                           uint64_t count, const distscan_options *options,
                                           distscan_result *result);

/* distscan_prepare and distscan_set_arguments. */
DISTSCAN_API distscan_status distscan_plan_create(distscan_context *context, const void *in,
                                                  void *out, uint64_t count,
                                                  const distscan_options *options,
                                                  distscan_plan **plan);

#ifdef __cplusplus
}
#endif
#endif
