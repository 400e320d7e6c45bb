// The functions that a description may bring of its own.
#ifndef DS_ENGINE_USER_CODE_H
#define DS_ENGINE_USER_CODE_H

#include "distscan_core.h"
#include "kernels/operator.h"

// Local. Leaves `user` all zeros if there are none.
distscan_status ds_read_user_code(const distscan_description *given, ds_user_code *user);

// Local. Fails unless a load and a store can go with this operator, as it is without them.
distscan_status ds_check_fusing(const distscan_description *given, const ds_user_code *user,
                                const ds_operator *op);

#endif
