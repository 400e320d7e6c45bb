// The thread's floating-point mode, which a call borrows: rounding, flush-to-zero and traps.
#ifndef DS_BASE_FLOAT_MODE_H
#define DS_BASE_FLOAT_MODE_H

// The library has no x87 arithmetic, and to save and set that unit would cost a call 0.25 us.
#ifdef __x86_64__
#include <xmmintrin.h>

typedef unsigned ds_float_mode;

// To nearest, with subnormals and without traps.
static inline void ds_use_default_floats(ds_float_mode *saved) {
  *saved = _mm_getcsr();
  if ((*saved & ~(unsigned)_MM_EXCEPT_MASK) != _MM_MASK_MASK) _mm_setcsr(_MM_MASK_MASK);
}

static inline void ds_restore_floats(const ds_float_mode *saved) { _mm_setcsr(*saved); }
#else
#include <fenv.h>

typedef fenv_t ds_float_mode;

static inline void ds_use_default_floats(ds_float_mode *saved) {
  fegetenv(saved);
  fesetenv(FE_DFL_ENV);
}

static inline void ds_restore_floats(const ds_float_mode *saved) { fesetenv(saved); }
#endif

#endif
