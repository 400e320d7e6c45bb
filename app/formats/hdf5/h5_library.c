#include "app/formats/hdf5/h5_library.h"

#include <stdio.h>

const char *h5_version(void) {
  static char text[64];
  unsigned major = 0, minor = 0, release = 0;
  h5_start();
  H5get_libversion(&major, &minor, &release);
#ifdef H5_HAVE_PARALLEL
  const char *build = "parallel";
#else
  const char *build = "serial";
#endif
  snprintf(text, sizeof text, "%u.%u.%u, %s", major, minor, release, build);
  return text;
}

void h5_start(void) {
  H5dont_atexit(); // its clean-up crashes on a file that could not be flushed
  H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *error, void *words) {
  // A failed system call comes with its time, descriptor, addresses and more.
  static const char lead[] = "error message = '";
  const char *system = strstr(error->desc, lead);
  const char *text = system ? system + strlen(lead) : error->desc;
  if (depth == 0)
    snprintf(words, sizeof(h5_words), "%.*s", (int)strcspn(text, system ? "'" : "\n"), text);
  return 0;
}

h5_words h5_reason(void) {
  h5_words words = {"HDF5 gives no reason"};
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &words);
  return words;
}

static hid_t half_type(size_t exponent_bits) {
  const hid_t type = H5Tcopy(H5T_NATIVE_FLOAT);
  const size_t fraction_bits = 15 - exponent_bits;
  H5Tset_fields(type, 15, fraction_bits, exponent_bits, 0, fraction_bits);
  H5Tset_size(type, 2);
  H5Tset_ebias(type, ((size_t)1 << (exponent_bits - 1)) - 1);
  return type;
}

static hid_t bool_type(void) {
  const hid_t type = H5Tenum_create(H5T_NATIVE_INT8);
  H5Tenum_insert(type, "FALSE", &(int8_t){0});
  H5Tenum_insert(type, "TRUE", &(int8_t){1});
  return type;
}

// As h5py has it.
static hid_t complex_type(hid_t member) {
  const hid_t parent = H5Tcreate(H5T_COMPOUND, 2 * H5Tget_size(member));
  H5Tinsert(parent, "r", 0, member);
  H5Tinsert(parent, "i", H5Tget_size(member), member);
  return parent;
}

hid_t h5_type_of(distscan_dtype dtype) {
  switch (dtype) {
  case DISTSCAN_BOOL: return bool_type();
  case DISTSCAN_FLOAT16: return half_type(5);
  case DISTSCAN_BFLOAT16: return half_type(8);
  case DISTSCAN_FLOAT32: return H5Tcopy(H5T_NATIVE_FLOAT);
  case DISTSCAN_FLOAT64: return H5Tcopy(H5T_NATIVE_DOUBLE);
  case DISTSCAN_COMPLEX64: return complex_type(H5T_NATIVE_FLOAT);
  case DISTSCAN_COMPLEX128: return complex_type(H5T_NATIVE_DOUBLE);
  default: break;
  }
  const hid_t type = H5Tcopy(ds_is_signed_integer(dtype) ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64);
  H5Tset_size(type, ds_size_of(dtype));
  return type;
}

void h5_release(hid_t object) {
  if (object > 0) H5Idec_ref(object);
}
