// Instantiates the kernels that are built ahead: the common ones or, with no NVRTC, all of them.
// The build compiles this DS_PARTS times, and each DS_PART takes its share of the operators.
#include <string.h>

#include "kernels/gpu/catalog.h"
#include "kernels/gpu/device/closed_form.cuh"
#include "kernels/gpu/device/exact_carries.cuh"
#include "kernels/gpu/device/fold.cuh"
#include "kernels/gpu/device/generic_scans.cuh"
#include "kernels/gpu/device/last_head.cuh"
#include "kernels/gpu/device/operator.cuh"
#include "kernels/gpu/device/pack.cuh"
#include "kernels/gpu/device/reduce.cuh"
#include "kernels/gpu/device/scans.cuh"
#include "kernels/gpu/device/search.cuh"
#include "kernels/gpu/device/select.cuh"
#include "kernels/textbook/scan_scheduled.cuh"

DS_OPERATORS(DS_DEFINE_CUDA_OPERATOR)

namespace ds {

constexpr bool BUILDS_ALL = !DS_HAVE_NVRTC;

template <class Op, int TRAITS, int SIZE> const void *entry_of(ds_kind kind) {
#define DS_ROW(id, name, operators, use, header, ...)                                              \
  if constexpr (DS_FOR_##operators(TRAITS, SIZE) && !((use)&DS_PEERS) &&                           \
                (BUILDS_ALL || (use)&DS_COMMON))                                                   \
    if (kind == DS_KIND_##id) return reinterpret_cast<const void *>(__VA_ARGS__);
  DS_CATALOG(DS_ROW)
#undef DS_ROW
  return nullptr;
}

#define DS_ROW(name, ...) NUMBER_OF_##name,
enum OperatorNumber { DS_OPERATORS(DS_ROW) };
#undef DS_ROW

template <int PART, class Op, int NUMBER>
const void *entry_in_part(ds_kind kind, const char *wanted, const char *name) {
  if constexpr (NUMBER % DS_PARTS == PART && (BUILDS_ALL || (Op::ADDS && !IS_NARROW<Op>)))
    if (strcmp(wanted, name) == 0) return entry_of<Op, Op::TRAITS, sizeof(Out<Op>)>(kind);
  return nullptr;
}

// Each part passes on to the next what it does not have.
template <int PART> const void *find_from_part(ds_kind kind, const char *op) {
  if constexpr (PART == DS_PARTS - 1)
    if (!op) return entry_of<void, 0, 0>(kind);
#define DS_ROW(name, ...)                                                                          \
  if (const void *entry =                                                                          \
          op ? entry_in_part<PART, name, NUMBER_OF_##name>(kind, op, #name) : nullptr)             \
    return entry;
  DS_OPERATORS(DS_ROW)
#undef DS_ROW
  if constexpr (PART == DS_PARTS - 1)
    return nullptr;
  else
    return find_from_part<PART + 1>(kind, op);
}

extern template const void *find_from_part<DS_PART + 1>(ds_kind, const char *);
template const void *find_from_part<DS_PART>(ds_kind, const char *);

} // namespace ds

#if DS_PART == 0
const void *ds_find_built_kernel(ds_kind kind, const char *op) {
  return ds::find_from_part<0>(kind, op);
}
#endif
