#include "kernels/cpu/simd/isa.h"

#include <stdio.h>

#include "base/error.h"

extern const ds_isa ds_isa_portable, ds_isa_avx2, ds_isa_avx512, ds_isa_neon;

// The widest first.
static int list_usable(const ds_isa **usable) {
  int count = 0;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl"))
    usable[count++] = &ds_isa_avx512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) // and so F16C
    usable[count++] = &ds_isa_avx2;
#elif defined(__aarch64__)
  usable[count++] = &ds_isa_neon;
#endif
  usable[count++] = &ds_isa_portable;
  return count;
}

distscan_status ds_find_isa(const char *name, const ds_isa **isa) {
  const ds_isa *usable[3];
  const int count = list_usable(usable);
  char others[64] = "";
  for (int i = 0; i < count; i++) {
    *isa = usable[i];
    if (strcmp(name, "auto") == 0 || strcmp(name, usable[i]->name) == 0) return DISTSCAN_SUCCESS;
    if (i < count - 1)
      snprintf(others + strlen(others), sizeof others - strlen(others), "%s%s",
               i ? " or " : ", and this CPU also ", usable[i]->name);
  }
  return DS_BAD_ARGUMENT("it takes auto or portable%s", others);
}
