// Each is collective, and gives every rank the same status.
#ifndef APP_CLI_COMMANDS_H
#define APP_CLI_COMMANDS_H

#include "app/options/options.h"

distscan_status run_info(const options *o);
distscan_status run_compile(const options *o);
distscan_status run_help(const options *o);
distscan_status run_version(const options *o);

#endif
