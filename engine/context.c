// Chooses each rank's device, and the exchange between them.
#include "engine/context.h"

#include <stdio.h>
#include <stdlib.h>

#include "comm/agree.h"
#include "comm/callbacks.h"
#include "engine/sized.h"
#include "kernels/cpu/simd/isa.h"
#include "kernels/cpu/team.h"

enum { DEFAULT_TIMEOUT_SECONDS = 600 };

static distscan_status check_threads(int threads) {
  if (threads >= 0 && threads <= DISTSCAN_MAX_THREADS) return DISTSCAN_SUCCESS;
  return DS_BAD_ARGUMENT("threads cannot be %d; it takes 1 to %d, or 0 for the default", threads,
                         DISTSCAN_MAX_THREADS);
}

static distscan_status read_config(const distscan_config *given, distscan_config *config) {
  const distscan_status status = ds_read_sized("distscan_config", given, config, sizeof *config);
  if (status) return status;
  if ((unsigned)config->backend > DISTSCAN_BACKEND_CUDA ||
      (unsigned)config->exchange > DISTSCAN_EXCHANGE_PEER ||
      (unsigned)config->binding > DISTSCAN_BIND_CURRENT || config->timeout_seconds < 0)
    return DS_FAIL(DISTSCAN_ERROR_ARGUMENT,
                   "distscan_config has a backend, exchange, binding or timeout out of range");
  if (config->timeout_seconds == 0) config->timeout_seconds = DEFAULT_TIMEOUT_SECONDS;
  if (config->reserved) return DS_BAD_ARGUMENT("distscan_config.reserved must be zero");
  return check_threads(config->threads);
}

distscan_status ds_read_kernel_choice(bool *portable, const ds_isa **isa) {
  const char *choice = getenv("DISTSCAN_KERNELS");
  if (!choice || !*choice) choice = "auto";
  *portable = strcmp(choice, "portable") == 0;
  if (!ds_find_isa(choice, isa)) return DISTSCAN_SUCCESS;
  return DS_BAD_ARGUMENT("DISTSCAN_KERNELS is '%s'; %s", choice, distscan_last_error());
}

// Goes on without a GPU, and keeps the reason, unless the config demands one.
static distscan_status do_without_gpu(distscan_context *context, const distscan_config *config,
                                      distscan_status status) {
  if (config->backend == DISTSCAN_BACKEND_CUDA)
    return DS_FAIL(status, "the CUDA back end cannot run: %s", distscan_last_error());
  snprintf(context->why_cpu, sizeof context->why_cpu, "%s", distscan_last_error());
  return DISTSCAN_SUCCESS;
}

static void read_tuning(distscan_context *context) {
  char path[PATH_MAX];
  if (!ds_tuning_path(&context->device, path)) return;
  if (ds_read_tuning(path, &context->device, &context->tuning))
    snprintf(context->why_untuned, sizeof context->why_untuned, "%.512s: %.500s", path,
             distscan_last_error());
  if (context->tuning.count > 0) memcpy(context->tuning_path, path, sizeof path);
}

// Collective.
static distscan_status open_device(distscan_context *context, const distscan_config *config) {
  ds_gpu_list visible = {0};
  bool portable = false;
  distscan_status status = ds_read_kernel_choice(&portable, &context->isa);
  if (!status && config->backend != DISTSCAN_BACKEND_CPU && ds_cuda_list(&visible))
    status = do_without_gpu(context, config, DISTSCAN_ERROR_UNAVAILABLE);
  int ordinal = -1;
  status = ds_agree(&context->ranks, status);
  if (!status) status = ds_choose_gpu(&context->ranks, &visible, &ordinal);
  if (status) return status;

  if (visible.count > 0) {
    if (config->binding == DISTSCAN_BIND_CURRENT) ordinal = -1;
    status = ds_cuda_open(ordinal, portable, &context->device);
    if (status)
      status = do_without_gpu(context, config, status);
    else
      read_tuning(context);
  }
  if (!status && !context->device.backend) ds_cpu_open(context->isa, &context->device);
  return ds_agree(&context->ranks, status);
}

// Collective.
static distscan_status open_team(distscan_context *context, const distscan_config *config) {
  ds_cores cores;
  const bool binds = ds_read_cores(&cores);
  int threads = 1;
  distscan_status status = ds_choose_threads(&context->ranks, &cores, &threads);
  if (status) return status;
  status = ds_open_team(threads, &cores, binds, &context->device.team);
  if (!status) ds_set_team_size(context->device.team, config->threads);
  return ds_agree(&context->ranks, status);
}

// A rank that cannot join would leave the others waiting inside NCCL, so all must agree on this.
static distscan_status check_nccl_can_serve(const distscan_context *context, bool asked_for) {
  const ds_gpu_sharing *sharing = &context->sharing;
  if (sharing->ranks_on_gpu == 0)
    return DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE, "NCCL needs a GPU on every rank");
  if ((asked_for ? sharing->same_nccl_host : sharing->ranks_on_gpu) > 1)
    return DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE,
                   "NCCL needs a GPU for each rank, but %d ranks share one", sharing->ranks_on_gpu);
  // Once this one is loaded, a framework that comes later would get it in place of its own.
  if (context->ranks.count == 1 && !asked_for)
    return DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE, "one rank has nothing to exchange");
  int version = 0;
  return ds_nccl_load(&version);
}

static distscan_status open_nccl(distscan_context *context) {
  const bool is_wanted = context->asked == DISTSCAN_EXCHANGE_NCCL ||
                         (context->asked == DISTSCAN_EXCHANGE_TREE && context->ranks.count > 1);
  distscan_status status = ds_agree(&context->ranks, check_nccl_can_serve(context, is_wanted));
  if (!status && context->ranks.count > 1)
    status = ds_nccl_open(&context->ranks, context->timeout_seconds, &context->nccl);
  if (!status) context->usual = DISTSCAN_EXCHANGE_NCCL;
  return status;
}

static distscan_status open_peers(distscan_context *context) {
  const char *why = !context->least_ranks_on_gpu ? "peers need a GPU on every rank"
                    : context->ranks.count == 1  ? "one rank has nothing to exchange"
                    : !DS_HAVE_NVRTC             ? "distscan was built without NVRTC"
                                                 : NULL;
  return why ? DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE, "%s", why)
             : ds_open_peers(&context->ranks, &context->peers);
}

static distscan_status open_exchange(distscan_context *context) {
  const distscan_exchange asked = context->asked;
  context->usual = ds_exchange_on_host(&context->ranks);
  if (asked == context->usual) return DISTSCAN_SUCCESS;
  const char *on_host = context->usual == DISTSCAN_EXCHANGE_MPI ? "MPI" : "GATHER";
  if (asked == DISTSCAN_EXCHANGE_MPI || asked == DISTSCAN_EXCHANGE_GATHER)
    return DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE,
                   "this context's transport does not have that exchange; use the %s exchange",
                   on_host);
  const distscan_status status = open_nccl(context);
  if (status && asked == DISTSCAN_EXCHANGE_NCCL)
    return DS_FAIL(status, "%s; use the %s exchange", distscan_last_error(), on_host);
  if (status) snprintf(context->why_mpi, sizeof context->why_mpi, "%s", distscan_last_error());
  if (asked == DISTSCAN_EXCHANGE_TREE && status && !ds_can_shift(&context->ranks))
    return DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE,
                   "the tree needs a transport with send_receive; use the GATHER exchange");
  if (asked == DISTSCAN_EXCHANGE_PEER && open_peers(context))
    snprintf(context->why_not_peer, sizeof context->why_not_peer, "%s", distscan_last_error());
  return DISTSCAN_SUCCESS;
}

// A chain has p - 1 steps of a message and a join, and a tree log2 p of a message and two joins. A
// gather is one call, but brings every rank's totals to each.
ds_choice ds_exchange_for(const distscan_context *context, bool on_host, uint64_t bytes) {
  enum { FEW_RANKS = 5, SHORT_CHAIN = 8, LONG_MESSAGE = 64 << 10 };
  enum { SHORT_GATHER = 64, LARGE_GATHER = 1 << 20 };
  const distscan_exchange usual = on_host ? ds_exchange_on_host(&context->ranks) : context->usual;
  const int ranks = context->ranks.count;
  const bool is_chain = usual == DISTSCAN_EXCHANGE_MPI;
  if (context->asked == usual) return (ds_choice){usual, "it was asked for"};
  if (usual != DISTSCAN_EXCHANGE_NCCL && !ds_can_shift(&context->ranks))
    return (ds_choice){usual, "the transport has no send_receive for a tree"};
  const distscan_exchange tree = DISTSCAN_EXCHANGE_TREE;
  if (context->asked == tree) return (ds_choice){tree, "it was asked for"};
  if (ranks > (is_chain ? SHORT_CHAIN : SHORT_GATHER))
    return (ds_choice){tree, is_chain ? "there are over 8 ranks" : "there are over 64 ranks"};
  if (ranks > FEW_RANKS && bytes > (is_chain ? LONG_MESSAGE : LARGE_GATHER / (uint64_t)ranks))
    return (ds_choice){tree, "there are over 5 ranks, and many totals"};
  return (ds_choice){usual, "there are too few ranks and totals for a tree to gain"};
}

static distscan_status open_context(distscan_context *context, const distscan_config *given) {
  const ds_ranks *ranks = &context->ranks;
  distscan_config config;
  distscan_status status = ds_agree(ranks, read_config(given, &config));
  if (!status) status = open_device(context, &config);
  if (!status) status = open_team(context, &config);
  if (!status) status = ds_agree_on_settings(ranks, &(ds_setting){"exchange", config.exchange}, 1);
  if (status) return status;

  const ds_uuid *uuid = context->device.ordinal >= 0 ? &context->device.uuid : NULL;
  status = ds_find_gpu_sharing(ranks, uuid, &context->sharing);
  context->least_ranks_on_gpu = context->sharing.ranks_on_gpu;
  if (!status) status = ds_minimum(ranks, &context->least_ranks_on_gpu, 1);
  context->asked = config.exchange, context->timeout_seconds = config.timeout_seconds;
  return status ? status : open_exchange(context);
}

distscan_status ds_create_context(ds_ranks ranks, const distscan_config *config,
                                  distscan_context **context) {
  distscan_context *created = calloc(1, sizeof *created);
  distscan_status status = created ? DISTSCAN_SUCCESS : DS_OUT_OF_MEMORY();
  if (!context) status = DS_BAD_ARGUMENT("the place for the context is NULL");
  status = ds_agree(&ranks, status);
  if (status) {
    free(created);
    ds_close_link(&ranks);
    return status;
  }

  created->ranks = ranks;
  created->holders = 1;
  status = open_context(created, config);
  if (status)
    distscan_context_destroy(created);
  else
    *context = created;
  return status;
}

distscan_status distscan_context_create_local(const distscan_config *config,
                                              distscan_context **context) {
  if (context) *context = NULL;
  return ds_create_context(DS_ONE_RANK, config, context);
}

distscan_status distscan_context_create_with_transport(const distscan_transport *transport,
                                                       const distscan_config *config,
                                                       distscan_context **context) {
  if (context) *context = NULL;
  if (!transport) return DS_BAD_ARGUMENT("the transport is NULL");
  distscan_transport ours;
  ds_ranks ranks;
  distscan_status status = ds_read_sized("distscan_transport", transport, &ours, sizeof ours);
  if (!status) status = ds_open_callbacks(&ours, &ranks);
  return status ? status : ds_create_context(ranks, config, context);
}

distscan_status distscan_context_info(const distscan_context *context, distscan_info *info) {
  if (!context || !info) return DS_FAIL(DISTSCAN_ERROR_ARGUMENT, "the context or info is NULL");
  const distscan_status status = ds_check_sized("distscan_info", info);
  if (status) return status;
  const distscan_info ours = {.backend = context->device.ordinal >= 0 ? DISTSCAN_BACKEND_CUDA
                                                                      : DISTSCAN_BACKEND_CPU,
                              .exchange = context->peers ? DISTSCAN_EXCHANGE_PEER
                                                         : ds_exchange_for(context, false, 0).which,
                              .gpu = context->device.ordinal,
                              .ranks_on_gpu = context->sharing.ranks_on_gpu,
                              .device = context->device.name,
                              .why_cpu = context->why_cpu,
                              .why_mpi = context->why_mpi,
                              .tuning = context->tuning_path,
                              .why_untuned = context->why_untuned,
                              .threads = ds_team_size(context->device.team),
                              .why_not_peer = context->why_not_peer};
  ds_write_sized(&ours, sizeof ours, info);
  return DISTSCAN_SUCCESS;
}

distscan_status distscan_context_set_threads(distscan_context *context, int threads) {
  if (!context) return DS_BAD_ARGUMENT("the context is NULL");
  const distscan_status status = check_threads(threads);
  if (!status) ds_set_team_size(context->device.team, threads);
  return status;
}

distscan_status ds_check_open(const distscan_context *context) {
  if (!context) return DS_BAD_ARGUMENT("the context is NULL");
  if (context->peers && context->peers->is_abandoned)
    return DS_FAIL(DISTSCAN_ERROR_COMMUNICATION,
                   "an earlier failure ended this context's peer exchange; create a new context");
  return context->destroyed ? DS_BAD_ARGUMENT("the plan's context has been destroyed")
                            : ds_check_link(&context->ranks);
}

distscan_status distscan_agree(const distscan_context *context, const char *problem) {
  const distscan_status status = ds_check_open(context);
  if (status) return status;
  return ds_agree(&context->ranks, problem ? DS_BAD_ARGUMENT("%s", problem) : DISTSCAN_SUCCESS);
}

void ds_enter(const distscan_context *context, ds_caller *caller) {
  ds_use_default_floats(&caller->floats);
  caller->device = context->device.backend->enter(context->device.ordinal);
}

void ds_leave(const distscan_context *context, const ds_caller *caller) {
  context->device.backend->leave(caller->device);
  ds_restore_floats(&caller->floats);
}

void ds_context_drop(distscan_context *context) {
  if (--context->holders > 0) return;
  ds_close_team(context->device.team);
  free(context);
}

void distscan_context_destroy(distscan_context *context) {
  if (!context) return;
  if (context->device.backend) {
    ds_caller caller;
    ds_enter(context, &caller);
    if (context->nccl && context->peers && context->peers->is_abandoned)
      ds_nccl_abort(context->nccl, NULL); // to close it would wait for the others
    ds_nccl_close(context->nccl);
    ds_close_peers(&context->ranks, context->peers);
    ds_workspace_release(context->device.backend, &context->spare, NULL);
    ds_leave(context, &caller);
  }
  ds_close_link(&context->ranks);
  context->nccl = NULL, context->peers = NULL;
  context->destroyed = true;
  ds_context_drop(context);
}
