// NVRTC has no standard headers. It gets this in place of each that the kernels include.
#ifndef DS_KERNELS_GPU_DEVICE_STANDARD_CUH
#define DS_KERNELS_GPU_DEVICE_STANDARD_CUH

using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long;
using uintptr_t = uint64_t;

#define INT8_MAX 0x7F
#define INT16_MAX 0x7FFF
#define INT32_MAX 0x7FFFFFFF
#define INT64_MAX 0x7FFFFFFFFFFFFFFFL
#define INT8_MIN (-INT8_MAX - 1)
#define INT16_MIN (-INT16_MAX - 1)
#define INT32_MIN (-INT32_MAX - 1)
#define INT64_MIN (-INT64_MAX - 1)
#define UINT32_MAX 0xFFFFFFFFU
#define UINT64_MAX 0xFFFFFFFFFFFFFFFFUL
#define INT64_C(number) number##L
#define UINT64_C(number) number##UL

#define DBL_MIN 0x1p-1022
#define INFINITY __int_as_float(0x7F800000)
#define NAN __int_as_float(0x7FC00000)

#endif
