// Errors are collective: do local work, keep its status, agree, and only then return.
#ifndef DS_COMM_AGREE_H
#define DS_COMM_AGREE_H

#include "comm/ranks.h"

distscan_status ds_agree_over_ranks(const ds_ranks *ranks, distscan_status status);

// Collective. Gives every rank the status and message of the lowest rank that failed. The message
// names that rank unless all did.
static inline distscan_status ds_agree(const ds_ranks *ranks, distscan_status status) {
  const distscan_status agreed = ds_agree_over_ranks(ranks, status);
  return agreed ? agreed : status; // the same, but shows static analysis that a failure stays one
}

typedef struct ds_setting {
  const char *name;
  uint64_t value;
} ds_setting;

enum { DS_MAX_SETTINGS = 40 };

// Collective. Fails, naming the setting, unless every rank passes the same values.
distscan_status ds_agree_on_settings(const ds_ranks *ranks, const ds_setting *settings, int count);

// One word that differs if any value does, but for a chance of 2^-64.
uint64_t ds_hash_settings(const ds_setting *settings, int count);

// A value for a setting that is text; NULL has one of its own.
uint64_t ds_text_setting(const char *text);

#endif
