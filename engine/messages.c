#include "engine/messages.h"

#include "base/bounds.h"
#include "comm/tree.h"

void ds_copy_carries(distscan_plan *plan, void *to, const void *from, uint64_t count) {
  if (plan->status || to == from) return;
  ds_keep(plan, plan->backend->copy(to, from, count * plan->description.carry.bytes,
                                    plan->worker.stream));
}

void ds_fetch_carries(distscan_plan *plan, void *to, const void *from, uint64_t count) {
  ds_copy_carries(plan, to, from, count);
  if (!plan->status) ds_keep(plan, plan->backend->finish(plan->worker.stream));
  if (plan->status) memset(to, 0, count * plan->description.carry.bytes);
}

static void join_carries(const void *left, void *right, const void *state) {
  const ds_carry_type *type = state;
  ds_any_carry sofar, next;
  memcpy(&sofar, left, type->bytes);
  memcpy(&next, right, type->bytes);
  type->append(type, &sofar, &next);
  memcpy(right, &sofar, type->bytes);
}

ds_joiner ds_carry_joiner(const distscan_plan *plan) {
  return (ds_joiner){plan->description.carry.bytes, join_carries, &plan->description.carry};
}

distscan_status ds_exscan_for(const distscan_plan *plan, bool reverse, ds_joiner joiner,
                              const void *mine, void *before, uint64_t count) {
  const ds_choice exchange = ds_uses_nccl(plan)
                                 ? ds_exchange_for(plan->context, true, count * joiner.bytes)
                                 : plan->exchange;
  return (exchange.which == DISTSCAN_EXCHANGE_TREE ? ds_tree_exscan : ds_exscan)(
      &plan->context->ranks, reverse, joiner, mine, before, count);
}

// ---- From one device to others ----

typedef enum kind { SHIFT, BROADCAST } kind;

typedef struct message {
  kind kind;
  int to, from; // a broadcast is from its root
  bool sends;
} message;

// A rank that has failed cannot join. The wait finds that out on the host, and frees the others.
static void move_by_nccl(distscan_plan *plan, message m, void *carries, uint64_t count) {
  if (plan->status) return;
  ds_nccl *nccl = plan->context->nccl;
  const size_t bytes = count * plan->description.carry.bytes;
  void *stream = plan->worker.stream;
  ds_keep(plan, m.kind == BROADCAST
                    ? ds_nccl_broadcast(nccl, m.from, carries, bytes, stream)
                    : ds_nccl_shift(nccl, m.to, carries, m.from, carries, bytes, stream));
}

// In pieces that every rank has room for.
static void move_by_host(distscan_plan *plan, message m, void *carries, uint64_t count) {
  const ds_carry_type *type = &plan->description.carry;
  const ds_ranks *ranks = &plan->context->ranks;
  void *room = ds_room_of(plan, ds_messages_room(plan));
  const uint64_t most = DS_SHIFT_BYTES / 2 / type->bytes;
  for (uint64_t done = 0; done < count; done += most) {
    const uint64_t some = ds_at_most(count - done, most);
    void *piece = ds_carry_at(type, carries, (int64_t)done);
    if (m.sends) ds_fetch_carries(plan, room, piece, some);
    ds_keep(plan, m.kind == BROADCAST
                      ? ds_broadcast(ranks, m.from, room, some * type->bytes)
                      : ds_shift(ranks, m.to, room, m.from, room, some * type->bytes));
    if (!m.sends) ds_copy_carries(plan, piece, room, some);
  }
}

static void move(distscan_plan *plan, message m, void *carries, uint64_t count) {
  (ds_uses_nccl(plan) ? move_by_nccl : move_by_host)(plan, m, carries, count);
}

void ds_send_carries(distscan_plan *plan, int to, const void *carries, uint64_t count) {
  move(plan, (message){SHIFT, to, DS_NO_RANK, true}, (void *)carries, count);
}

void ds_receive_carries(distscan_plan *plan, int from, void *carries, uint64_t count) {
  move(plan, (message){SHIFT, DS_NO_RANK, from, false}, carries, count);
}

void ds_broadcast_from_last(distscan_plan *plan, void *carries, uint64_t count) {
  const ds_ranks *ranks = &plan->context->ranks;
  const int last = ds_place_of(ranks, plan->description.given.reverse, ranks->count - 1);
  move(plan, (message){BROADCAST, DS_NO_RANK, last, ranks->rank == last}, carries, count);
}
