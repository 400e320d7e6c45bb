#include "comm/agree.h"

#include <stdio.h>

#include "base/error.h"
#include "base/hash.h"

distscan_status ds_agree_over_ranks(const ds_ranks *ranks, distscan_status status) {
  const int none = ranks->count;
  int lowest[2] = {status ? ranks->rank : none, status ? none : ranks->rank}; // failing, succeeding
  distscan_status sent = ds_minimum(ranks, lowest, 2);
  if (sent || lowest[0] == none) return sent;

  struct {
    distscan_status status;
    char message[DS_MESSAGE_BYTES];
  } failure = {status, ""};
  snprintf(failure.message, sizeof failure.message, "%s", distscan_last_error());
  sent = ds_broadcast(ranks, lowest[0], &failure, sizeof failure);
  if (sent) return sent;
  if (lowest[1] == none) return DS_FAIL(failure.status, "%s", failure.message);
  return DS_FAIL(failure.status, "rank %d: %s", lowest[0], failure.message);
}

distscan_status ds_agree_on_settings(const ds_ranks *ranks, const ds_setting *settings, int count) {
  uint64_t on_rank_0[DS_MAX_SETTINGS];
  for (int i = 0; i < count; i++) on_rank_0[i] = settings[i].value;
  distscan_status status = ds_broadcast(ranks, 0, on_rank_0, (size_t)count * sizeof *on_rank_0);
  for (int i = 0; i < count && !status; i++)
    if (settings[i].value != on_rank_0[i])
      status =
          DS_FAIL(DISTSCAN_ERROR_MISMATCH,
                  "%s differs from rank 0's; it must be the same on every rank", settings[i].name);
  return ds_agree(ranks, status);
}

// A sum, so that no step waits for the one before. Most settings are 0, and add nothing.
uint64_t ds_hash_settings(const ds_setting *settings, int count) {
  uint64_t hash = 0;
  for (int i = 0; i < count; i++)
    if (settings[i].value)
      hash += ds_hash_word(DS_HASH_START * (uint64_t)(i + 1), settings[i].value);
  return hash;
}

uint64_t ds_text_setting(const char *text) {
  if (!text) return 0;
  uint64_t hash = 0xcbf29ce484222325; // FNV-1a
  for (; *text; text++) hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
  return hash;
}
