#include "tests/support/emulator/build.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/text.h"

// A misaligned packet traps, as it does on a GPU. Users' kernels have the same names, so each keeps
// its symbols to itself.
#define COMPILE                                                                                    \
  "c++ -std=c++17 -O1 -w -Wno-psabi -fPIC -shared -fno-strict-aliasing -fsanitize=alignment "      \
  "-fsanitize-undefined-trap-on-error -fvisibility=hidden -I'" SOURCE_FOLDER "' -I'" SOURCE_FOLDER \
  "/include' -x c++ -"

static void compile(const char *program, const char *path) {
  char *own = ds_format("%s.%d", path, getpid()); // ranks may compile the same
  char *command = own ? ds_format(COMPILE " -o '%s'", own) : NULL;
  FILE *compiler = command ? popen(command, "w") : NULL;
  if (!compiler || fputs(program, compiler) < 0 || pclose(compiler) != 0 || rename(own, path) != 0)
    abort();
  free(command);
  free(own);
}

emulated_kernel *emulator_build(const char *source, const char *expression, int architecture) {
  char *program =
      ds_format("#define DS_ARCH %d0\n#include \"tests/support/emulator/platform.cuh\"\n%s\n"
                "extern \"C\" [[gnu::visibility(\"default\")]] void run(const void *argument) {\n"
                "  call_kernel(%s, argument);\n}\n",
                architecture, source, expression);
  if (!program) abort();
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%016" PRIx64 ".so", ds_variable("DISTSCAN_EMULATOR"),
           ds_hash_bytes(program, strlen(program)));
  if (access(path, R_OK) != 0) compile(program, path);
  free(program);
  void *library = dlopen(path, RTLD_NOW), *symbol = library ? dlsym(library, "run") : NULL;
  if (!symbol) {
    fprintf(stderr, "emulator: %s\n", dlerror());
    abort();
  }
  emulated_kernel *kernel = NULL;
  memcpy(&kernel, &symbol, sizeof kernel);
  return kernel;
}
