// Rows that are sorted by a key: finds where each group starts, and any key that has two groups.
#ifndef APP_FORMATS_TEXT_GROUPS_H
#define APP_FORMATS_TEXT_GROUPS_H

#include "app/files/spool.h"
#include "app/formats/text/records.h"

// Starts as zeros, but for the first field.
typedef struct groups {
  spool *heads; // a byte for each row: whether it starts a group
  char *key;    // the latest
  size_t length;
  spool openings; // a fingerprint for each group
} groups;

// All are local. A key that comes back may go unnoticed until groups_check.
distscan_status groups_add(groups *seen, row_key key, const char *name, uint64_t line);
distscan_status groups_check(groups *seen);
void groups_close(groups *seen);

#endif
