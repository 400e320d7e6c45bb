#include "engine/sized.h"

#include <string.h>

#include "base/error.h"

// No struct of ours will grow this large, so such a size was never set.
enum { IMPLAUSIBLE_SIZE = 4096 };

static size_t size_of(const void *sized) { return *(const size_t *)sized; }

static size_t smaller(size_t left, size_t right) { return left < right ? left : right; }

distscan_status ds_check_sized(const char *type, const void *theirs) {
  if (!theirs || (size_of(theirs) > sizeof(size_t) && size_of(theirs) < IMPLAUSIBLE_SIZE))
    return DISTSCAN_SUCCESS;
  return DS_FAIL(DISTSCAN_ERROR_ARGUMENT, "%s.size is %zu; set it to sizeof(%s)", type,
                 size_of(theirs), type);
}

distscan_status ds_read_sized(const char *type, const void *theirs, void *ours, size_t our_size) {
  memset(ours, 0, our_size);
  const distscan_status status = ds_check_sized(type, theirs);
  if (status || !theirs) return status;
  for (size_t at = our_size; at < size_of(theirs); at++)
    if (((const char *)theirs)[at] != 0)
      return DS_FAIL(DISTSCAN_ERROR_ARGUMENT, "%s sets a field that distscan %s does not have",
                     type, distscan_version());
  memcpy(ours, theirs, smaller(size_of(theirs), our_size));
  return DISTSCAN_SUCCESS;
}

void ds_write_sized(const void *ours, size_t our_size, void *theirs) {
  if (!theirs) return;
  memcpy((size_t *)theirs + 1, (const size_t *)ours + 1,
         smaller(size_of(theirs), our_size) - sizeof(size_t));
}
