#include "kernels/gpu/host/compiler.h"

#include <cuda.h>
#include <dlfcn.h>
#include <fenv.h>
#include <nvrtc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/symbols.h"
#include "base/text.h"
#include "kernels/gpu/host/headers.h"

// ---- NVRTC is loaded at its first use, so that a host without it still runs the rest ----

// clang-format off
#define NVRTC_FUNCTIONS(X)                                                                         \
  X(AddNameExpression) X(CompileProgram) X(CreateProgram) X(DestroyProgram) X(GetCUBIN)            \
  X(GetCUBINSize) X(GetErrorString) X(GetLoweredName) X(GetNumSupportedArchs) X(GetPTX)            \
  X(GetPTXSize) X(GetProgramLog) X(GetProgramLogSize) X(GetSupportedArchs) X(Version)
// clang-format on

enum { BUILT_MAJOR = CUDA_VERSION / 1000, BUILT_MINOR = CUDA_VERSION / 10 % 100 };

#define DECLARE(name) __typeof__(nvrtc##name) *(name);
static struct { NVRTC_FUNCTIONS(DECLARE) } nvrtc;
static int major = BUILT_MAJOR, minor = BUILT_MINOR; // these find a cache that was filled elsewhere
static char why_not_loaded[256];

// NVRTC opens this by name alone, which finds it only on its own path or once it is loaded.
static void load_builtins_beside(const char *library) {
  const char *slash = strrchr(library, '/');
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%.*slibnvrtc-builtins.so.%d.%d",
           slash ? (int)(slash + 1 - library) : 0, library, major, minor);
  dlopen(path, RTLD_LAZY);
}

static void load_library(void) {
  char beside_toolkit[PATH_MAX];
  snprintf(beside_toolkit, sizeof beside_toolkit, DS_NVRTC_DIRECTORY "/libnvrtc.so.%d",
           BUILT_MAJOR);
  const char *named = ds_variable("DISTSCAN_NVRTC");
  const char *path = named ? named : strrchr(beside_toolkit, '/') + 1;
  void *library = dlopen(path, RTLD_LAZY);
  if (!library && !named) library = dlopen(path = beside_toolkit, RTLD_LAZY);
  if (!library) {
    snprintf(why_not_loaded, sizeof why_not_loaded, "%s", dlerror());
    return;
  }
  const char *missing = NULL;
#define FIND(name) ds_find_function(library, "nvrtc" #name, (void *)&nvrtc.name, &missing);
  NVRTC_FUNCTIONS(FIND)
  if (missing) {
    snprintf(why_not_loaded, sizeof why_not_loaded, "it lacks %s", missing);
    return;
  }
  nvrtc.Version(&major, &minor);
  load_builtins_beside(path);
}

static bool is_loaded(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_library);
  return !why_not_loaded[0];
}

static distscan_status need_library(void) {
  if (is_loaded()) return DISTSCAN_SUCCESS;
  return DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE,
                 "NVRTC does not load (%s); install the package cuda-nvrtc-%d-%d, or set "
                 "DISTSCAN_NVRTC to the path of libnvrtc.so.%d",
                 why_not_loaded, BUILT_MAJOR, BUILT_MINOR, BUILT_MAJOR);
}

distscan_status ds_compiler_version(int *version) {
  const distscan_status status = need_library();
  *version = status ? 0 : 100 * major + minor;
  return status;
}

// ---- One kernel ----

#define LANGUAGE "-std=c++17", "-default-device", "--device-int128"

typedef struct request {
  const char *source, *expression;
  ds_target target;
} request;

static distscan_status check(nvrtcResult result) {
  if (result == NVRTC_SUCCESS) return DISTSCAN_SUCCESS;
  return DS_FAIL(DISTSCAN_ERROR_DEVICE, "NVRTC fails: %s", nvrtc.GetErrorString(result));
}

// The latest that NVRTC knows, up to the one wanted; 0 if there is none.
static int nearest_known(int architecture) {
  int known[256], count = 0, nearest = 0;
  if (nvrtc.GetNumSupportedArchs(&count) || count > (int)DS_LENGTH(known) ||
      nvrtc.GetSupportedArchs(known))
    return 0;
  for (int i = 0; i < count; i++)
    if (known[i] <= architecture && known[i] > nearest) nearest = known[i];
  return nearest;
}

static distscan_status report_log(nvrtcProgram program, nvrtcResult result) {
  size_t size = 0;
  char *log = nvrtc.GetProgramLogSize(program, &size) || size < 2 ? NULL : malloc(size);
  if (!log || nvrtc.GetProgramLog(program, log)) {
    free(log);
    return check(result);
  }
  const char *line = strstr(log, "error:");
  if (!line) line = log;
  while (line > log && line[-1] != '\n') line--;
  ds_set_error("NVRTC fails: %.*s", (int)strcspn(line, "\n"), line);
  free(log);
  return DISTSCAN_ERROR_DEVICE;
}

static distscan_status take_code(nvrtcProgram program, const char *expression, bool is_native,
                                 ds_blob *blob) {
  const char *symbol = NULL;
  size_t size = 0;
  distscan_status status = check(nvrtc.GetLoweredName(program, expression, &symbol));
  if (!status) status = check((is_native ? nvrtc.GetCUBINSize : nvrtc.GetPTXSize)(program, &size));
  if (status) return status;
  const size_t offset = ds_code_offset(symbol);
  *blob = (ds_blob){calloc(offset + size, 1), offset + size};
  if (!blob->bytes) return DS_OUT_OF_MEMORY();
  memcpy(blob->bytes, symbol, strlen(symbol) + 1);
  status = check((is_native ? nvrtc.GetCUBIN : nvrtc.GetPTX)(program, blob->bytes + offset));
  if (status) free(blob->bytes), blob->bytes = NULL;
  return status;
}

// A GPU that is newer than its code gets PTX, which its driver compiles.
static distscan_status compile(const void *argument, ds_blob *blob) {
  const request *r = argument;
  if (!is_loaded()) return need_library();
  const int known = nearest_known(r->target.code);
  if (!known)
    return DS_FAIL(DISTSCAN_ERROR_UNAVAILABLE, "NVRTC %d.%d cannot compile for sm_%d", major, minor,
                   r->target.code);
  char target[32];
  snprintf(target, sizeof target, "-arch=%s_%d", known == r->target.gpu ? "sm" : "compute", known);
  const char *const options[] = {LANGUAGE, target};
  nvrtcProgram program = NULL;
  distscan_status status = check(nvrtc.CreateProgram(
      &program, r->source, "kernel.cu", ds_header_count, ds_header_texts, ds_header_names));
  if (status) return status;
  status = check(nvrtc.AddNameExpression(program, r->expression));
  fenv_t callers; // the compiler folds constants with the host's arithmetic, x87's too
  fegetenv(&callers);
  fesetenv(FE_DFL_ENV);
  const nvrtcResult result =
      status ? NVRTC_SUCCESS : nvrtc.CompileProgram(program, DS_LENGTH(options), options);
  fesetenv(&callers);
  if (result) status = report_log(program, result);
  if (!status) status = take_code(program, r->expression, known == r->target.gpu, blob);
  nvrtc.DestroyProgram(&program);
  return status;
}

distscan_status ds_compile_kernel(ds_kind kind, const ds_operator *op, ds_target target,
                                  ds_blob *blob, ds_origin *origin) {
  is_loaded(); // for its version
  char *source = ds_kernel_source(kind, op);
  const request r = {source, ds_kinds[kind].expression, target};
  char *key =
      source ? ds_format("NVRTC %d.%d\nsm_%d as %d\n%s %s %s\nheaders %s\n%s\n%s", major, minor,
                         target.gpu, target.code, LANGUAGE, ds_header_digest, r.expression, source)
             : NULL;
  const distscan_status status =
      key ? ds_cache_get(key, compile, &r, blob, origin) : DS_OUT_OF_MEMORY();
  free(key);
  free(source);
  if (!status) return status;
  if (status == DISTSCAN_ERROR_DEVICE && ds_user_code_in(kind, op))
    return DS_BAD_ARGUMENT("your functions do not compile: %s", distscan_last_error());
  return DS_FAIL(status, "cannot compile the kernel %s%s%s: %s", ds_kinds[kind].name,
                 op ? " for " : "", op ? op->name : "", distscan_last_error());
}
