/* The vocabulary of distscan: statuses, element types, operators and algorithms. Needs no MPI.
 * Programs include distscan.h, which includes this. Enumerators keep their values forever. */
#ifndef DISTSCAN_TYPES_H
#define DISTSCAN_TYPES_H

#include <stddef.h>
#include <stdint.h>

#define DISTSCAN_VERSION_MAJOR 0
#define DISTSCAN_VERSION_MINOR 2
#define DISTSCAN_VERSION_PATCH 0

#define DISTSCAN_MAX_DIMENSIONS 16

#if defined(__GNUC__)
#define DISTSCAN_API __attribute__((visibility("default")))
#else
#define DISTSCAN_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* distscan_last_error() has the details of any status but success. */
typedef enum distscan_status {
  DISTSCAN_SUCCESS = 0,
  DISTSCAN_ERROR_ARGUMENT = 1,      /* a bad argument, or a combination that cannot be served */
  DISTSCAN_ERROR_MISMATCH = 2,      /* the ranks disagree on something that must match */
  DISTSCAN_ERROR_OVERFLOW = 3,      /* a checked integer scan left the range of its type */
  DISTSCAN_ERROR_MEMORY = 4,        /* an allocation failed */
  DISTSCAN_ERROR_UNAVAILABLE = 5,   /* the back end or exchange asked for cannot run here */
  DISTSCAN_ERROR_DEVICE = 6,        /* CUDA failed */
  DISTSCAN_ERROR_COMMUNICATION = 7, /* MPI or NCCL failed or timed out */
  DISTSCAN_ERROR_FAILED = 8         /* anything else */
} distscan_status;

typedef enum distscan_dtype {
  DISTSCAN_DTYPE_DEFAULT = 0,
  DISTSCAN_INT32 = 1,
  DISTSCAN_INT64 = 2,
  DISTSCAN_UINT32 = 3,
  DISTSCAN_UINT64 = 4,
  DISTSCAN_FLOAT32 = 5,
  DISTSCAN_FLOAT64 = 6,
  DISTSCAN_BOOL = 7, /* one byte; any but 0 is read as true, and true is written as 1 */
  DISTSCAN_INT8 = 8,
  DISTSCAN_INT16 = 9,
  DISTSCAN_UINT8 = 10,
  DISTSCAN_UINT16 = 11,
  DISTSCAN_FLOAT16 = 12,   /* IEEE 754 binary16 */
  DISTSCAN_BFLOAT16 = 13,  /* the upper half of a float32 */
  DISTSCAN_COMPLEX64 = 14, /* two float32, the real part first; for SUM, PROD and LINEAR */
  DISTSCAN_COMPLEX128 = 15
} distscan_dtype;

typedef enum distscan_op {
  DISTSCAN_SUM = 0,
  DISTSCAN_MIN = 1, /* min and max propagate NaN, and keep the earlier of two equal values */
  DISTSCAN_MAX = 2,
  DISTSCAN_AND = 3, /* these three are bitwise, on integers */
  DISTSCAN_OR = 4,
  DISTSCAN_XOR = 5,
  DISTSCAN_FILL = 6, /* the latest float that is not NaN */
  DISTSCAN_PROD = 7,
  DISTSCAN_LOGSUMEXP = 8, /* log(exp(x0) + exp(x1) + ...), of floats */
  DISTSCAN_LINEAR = 9,    /* y[i] = a[i] y[i - 1] + x[i], from init or 0 */
  /* The int64 index, along the whole axis, of the first extreme that the scan has met; -1 if it has
   * met none. A NaN is the extreme, unless it is skipped. They take no init. */
  DISTSCAN_ARGMIN = 10,
  DISTSCAN_ARGMAX = 11
} distscan_op;

/* How a block scans a tile, and how tiles learn what lies before them. The defaults are several
 * times the fastest; the others are there to compare with. */
typedef enum distscan_tile {
  DISTSCAN_TILE_SHUFFLE = 0,
  DISTSCAN_TILE_HILLIS_STEELE = 1,
  DISTSCAN_TILE_HILLIS_STEELE_INPLACE = 2,
  DISTSCAN_TILE_BLELLOCH = 3
} distscan_tile;

typedef enum distscan_chain {
  DISTSCAN_CHAIN_LOOKBACK = 0,
  DISTSCAN_CHAIN_THREE_PHASE = 1
} distscan_chain;

/* One element of any real type: read the member that matches the scan's out_dtype. */
typedef union distscan_value {
  int32_t i32;
  int64_t i64;
  uint32_t u32;
  uint64_t u64;
  float f32;
  double f64;
  int8_t i8;
  int16_t i16;
  uint8_t u8;   /* also bool */
  uint16_t u16; /* also the bits of a float16 or bfloat16 */
} distscan_value;

/* Bytes in one element, or 0 if `dtype` is not a type. */
DISTSCAN_API size_t distscan_dtype_size(distscan_dtype dtype);

/* The name of the type ("int32") or operator ("sum"), or NULL if it is not one. */
DISTSCAN_API const char *distscan_dtype_name(distscan_dtype dtype);
DISTSCAN_API const char *distscan_op_name(distscan_op op);

/* The command's word for it ("blelloch", "lookback"), or NULL if it is not one. */
DISTSCAN_API const char *distscan_tile_name(distscan_tile tile);
DISTSCAN_API const char *distscan_chain_name(distscan_chain chain);

/* The message of this thread's latest failed call; valid until its next call. Never NULL. */
DISTSCAN_API const char *distscan_last_error(void);

/* The version of the library in use, as "MAJOR.MINOR.PATCH". */
DISTSCAN_API const char *distscan_version(void);

#ifdef __cplusplus
}
#endif
#endif
