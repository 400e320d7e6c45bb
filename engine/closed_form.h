// The sum of an affine input, whose carries follow from where the shard lies.
#ifndef DS_ENGINE_CLOSED_FORM_H
#define DS_ENGINE_CLOSED_FORM_H

#include "engine/plan.h"

// Local, once the shard is placed. Fails unless every term of the array fits its type.
distscan_status ds_open_closed_form(const distscan_plan *plan);

#endif
