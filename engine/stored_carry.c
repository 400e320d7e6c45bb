#include "engine/stored_carry.h"

#include <inttypes.h>

#include "base/hash.h"
#include "engine/settings.h"

enum { VERSION = 1 };
static const char MAGIC[8] = {'d', 'i', 's', 't', 's', 'c', 'a', 'n'};

typedef struct header {
  char magic[8];
  uint64_t version;
  uint64_t checksum; // of all that follows it
  uint64_t bytes;    // in all
  uint64_t count, whole_count;
  uint64_t meaning[DS_MEANING_SETTINGS];
} header;

_Static_assert(sizeof(header) == 224 && sizeof(ds_carry) == 48 && sizeof(ds_exact_total) == 328,
               "stored carries need a new version");

static size_t size_of(const ds_description *description, uint64_t scans) {
  return sizeof(header) + scans * description->carry.bytes;
}

size_t distscan_carry_size(const distscan_description *description, uint64_t scans) {
  ds_description read = {0};
  if (ds_read_description(description, NULL, &read)) return 0;
  return scans < (SIZE_MAX - sizeof(header)) / read.carry.bytes ? size_of(&read, scans) : 0;
}

static uint64_t checksum_of(const void *stored, size_t bytes) {
  const size_t from = offsetof(header, bytes);
  return ds_hash_words(DS_HASH_START, (const char *)stored + from, bytes - from);
}

const void *ds_stored_openings(const distscan_plan *plan) {
  return (const char *)plan->arguments.given.carry_in + sizeof(header);
}

static distscan_status read_header(const void *stored, size_t bytes, header *found) {
  if (bytes < sizeof *found || memcmp(stored, MAGIC, sizeof MAGIC) != 0)
    return DS_BAD_ARGUMENT("carry_in is not a carry, or carry_bytes is not its size");
  memcpy(found, stored, sizeof *found);
  if (found->version != VERSION)
    return DS_BAD_ARGUMENT("carry_in has version %" PRIu64 ", and distscan %s reads only %d",
                           found->version, distscan_version(), VERSION);
  if (found->bytes > bytes)
    return DS_BAD_ARGUMENT("carry_in is cut short: it has %zu of its %" PRIu64 " bytes", bytes,
                           found->bytes);
  if (found->bytes < sizeof *found || found->bytes % sizeof(uint64_t) != 0 ||
      found->checksum != checksum_of(stored, found->bytes))
    return DS_BAD_ARGUMENT("carry_in is damaged: its checksum does not match");
  return DISTSCAN_SUCCESS;
}

static distscan_status check_carry_in(distscan_plan *plan) {
  const distscan_arguments *a = &plan->arguments.given;
  header found;
  const distscan_status status = read_header(a->carry_in, a->carry_bytes, &found);
  if (status) return status;
  ds_setting settings[DS_MAX_SETTINGS];
  ds_list_settings(plan, settings);
  for (int i = 0; i < DS_MEANING_SETTINGS; i++)
    if (found.meaning[i] != settings[i].value)
      return DS_BAD_ARGUMENT("carry_in is of another scan: %s differs", settings[i].name);
  if (found.bytes != size_of(&plan->description, plan->arguments.scans))
    return DS_BAD_ARGUMENT("carry_in is damaged: it does not have a carry for each scan");
  plan->earlier = (ds_earlier_runs){found.count, found.whole_count, found.checksum};
  if (plan->arguments.many_offsets || plan->description.exact) return DISTSCAN_SUCCESS;
  ds_carry opening;
  memcpy(&opening, ds_stored_openings(plan), sizeof opening);
  plan->opens_empty = !opening.filled;
  return DISTSCAN_SUCCESS;
}

distscan_status ds_check_stored_carry(distscan_plan *plan) {
  const distscan_arguments *a = &plan->arguments.given;
  plan->earlier = (ds_earlier_runs){0};
  plan->opens_empty = !plan->description.carry.init.filled && !a->initials;
  const distscan_status status = a->carry_in ? check_carry_in(plan) : DISTSCAN_SUCCESS;
  const size_t bytes = size_of(&plan->description, plan->arguments.scans);
  if (status || !a->carry_out || a->carry_bytes >= bytes) return status;
  return DS_BAD_ARGUMENT("carry_bytes is %zu, but carry_out needs %zu; see distscan_carry_size",
                         a->carry_bytes, bytes);
}

// The place of a rank that has the finals, whatever the exchange.
static int last_place(const distscan_plan *plan) {
  return ds_is_cyclic(plan) ? plan->shard.last_filled : plan->context->ranks.count - 1;
}

static bool is_last(const distscan_plan *plan) { return plan->shard.place == last_place(plan); }

static size_t bytes_of_finals(const distscan_plan *plan) {
  return plan->arguments.scans * plan->description.carry.bytes;
}

distscan_status ds_reserve_stored_carry(distscan_plan *plan) {
  return ds_reserve(plan->backend, &plan->workspace, DS_ROOM_STORED_CARRY,
                    is_last(plan) ? bytes_of_finals(plan) : 0);
}

distscan_status ds_fetch_stored_carry(const distscan_plan *plan) {
  if (!is_last(plan) || plan->arguments.scans == 0) return DISTSCAN_SUCCESS;
  return plan->backend->copy(ds_room_of(plan, DS_ROOM_STORED_CARRY), plan->carries.finals,
                             bytes_of_finals(plan), plan->worker.stream);
}

static void compose(const distscan_plan *plan, char *stored, size_t bytes) {
  const ds_carry_type *type = &plan->description.carry;
  header made = {.version = VERSION,
                 .bytes = bytes,
                 .count = plan->shard.run_end,
                 .whole_count = ds_whole_count(plan)};
  memcpy(made.magic, MAGIC, sizeof MAGIC);
  ds_setting settings[DS_MAX_SETTINGS];
  ds_list_settings(plan, settings);
  for (int i = 0; i < DS_MEANING_SETTINGS; i++) made.meaning[i] = settings[i].value;
  memcpy(stored, &made, sizeof made);
  for (uint64_t scan = 0; scan < plan->arguments.scans; scan++) {
    void *carry = ds_carry_at(type, ds_room_of(plan, DS_ROOM_STORED_CARRY), (int64_t)scan);
    type->tidy(carry);
    memcpy(stored + sizeof made + scan * type->bytes, carry, type->bytes);
  }
  made.checksum = checksum_of(stored, bytes);
  memcpy(stored, &made, sizeof made);
}

distscan_status ds_write_stored_carry(const distscan_plan *plan) {
  const ds_ranks *ranks = &plan->context->ranks;
  void *stored = plan->arguments.given.carry_out;
  const size_t bytes = size_of(&plan->description, plan->arguments.scans);
  if (is_last(plan)) compose(plan, stored, bytes);
  return ds_broadcast(ranks, ds_place_of(ranks, plan->description.given.reverse, last_place(plan)),
                      stored, bytes);
}
