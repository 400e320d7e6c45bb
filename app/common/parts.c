#include "app/common/parts.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "base/element.h"

enum { PAGE_BYTES = 4096, HUGE_PAGE_BYTES = 2 << 20 };

array_part run_of(const chunk *c, uint64_t index, distscan_dtype dtype, const void *values) {
  return (array_part){dtype, (char *)values + index * c->width * ds_size_of(dtype),
                      (c->first_row + index) * c->row_items + c->first_column,
                      c->width == c->row_items ? c->rows * c->width : c->width};
}

void fill_with(distscan_dtype dtype, void *values, const void *value, uint64_t count) {
  const size_t size = ds_size_of(dtype);
  for (uint64_t i = count; i-- > 0;) ds_copy_element(size, values, i, value, 0);
}

distscan_status allocate_elements(distscan_dtype dtype, uint64_t count, void **values) {
  const size_t size = distscan_dtype_size(dtype), bytes = count * size;
  const bool huge = bytes >= HUGE_PAGE_BYTES;
  *values = NULL;
  if (count > PTRDIFF_MAX / size ||
      posix_memalign(values, huge ? HUGE_PAGE_BYTES : PAGE_BYTES, bytes))
    return DS_FAIL(DISTSCAN_ERROR_MEMORY, "cannot allocate %.3g GB of memory; set a lower --memory",
                   1e-9 * (double)count * (double)size);
  if (huge) madvise(*values, bytes, MADV_HUGEPAGE); // only advice
  for (size_t at = 0; at < bytes; at += PAGE_BYTES) ((volatile char *)*values)[at] = 0;
  return DISTSCAN_SUCCESS;
}
