// The way that a plan scans its arguments: the flow of a run, and its worker's kernels.
#ifndef DS_ENGINE_METHOD_H
#define DS_ENGINE_METHOD_H

#include "engine/plan.h"

// Local. Kernels are fitted again only if the arguments need others: one line, rows and columns
// each have their own.
distscan_status ds_choose_method(distscan_plan *plan);

#endif
