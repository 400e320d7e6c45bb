#include "kernels/gpu/host/source.h"

#include "base/text.h"

#define FACTS(kind, name, operators, use, header, ...)                                             \
  [DS_KIND_##kind] = {name, use, header, #__VA_ARGS__},
const ds_kind_facts ds_kinds[DS_KIND_COUNT] = {DS_CATALOG(FACTS)};

bool ds_kind_serves(ds_kind kind, const ds_operator *op) {
  const int traits = op ? op->traits : 0;
  const size_t size = op ? op->out_size : 0;
#define SERVES(kind, name, operators, ...) [DS_KIND_##kind] = DS_FOR_##operators(traits, size),
  const bool serves[DS_KIND_COUNT] = {DS_CATALOG(SERVES)};
  return serves[kind];
}

char *ds_kernel_source(ds_kind kind, const ds_operator *op) {
  return ds_format("#include \"kernels/gpu/device/operator.cuh\"\n"
                   "#include \"%s\"\n"
                   "%s\n"
                   "%s(%s)\n"
                   "using Op = %s;\n"
                   "using namespace ds;\n",
                   ds_kinds[kind].header, op && op->source ? op->source : "",
                   op ? "DS_DEFINE_CUDA_OPERATOR" : "// no operator", op ? op->name : "",
                   op ? op->name : "void");
}
