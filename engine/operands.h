// The arrays that a user has listed as those of a load and a store. Both functions are local.
#ifndef DS_ENGINE_OPERANDS_H
#define DS_ENGINE_OPERANDS_H

#include "distscan_core.h"
#include "kernels/operator.h"

// Adds them to `user`, which has its functions.
distscan_status ds_read_operands(const distscan_description *given, ds_user_code *user);

// Of a run in which each has so many elements.
distscan_status ds_check_operands(const ds_user_code *user, const void *parameters, uint64_t count);

#endif
