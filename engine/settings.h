// What must match between ranks, and between a stored carry and the scan that takes it.
#ifndef DS_ENGINE_SETTINGS_H
#define DS_ENGINE_SETTINGS_H

#include "engine/plan.h"

// So many come first, and say what a carry means. A stored carry holds them, so their order and
// values are part of its format.
enum { DS_MEANING_SETTINGS = 22 };

// Gives how many there are.
int ds_list_settings(const distscan_plan *plan, ds_setting settings[DS_MAX_SETTINGS]);

#endif
