#include "kernels/gpu/host/source.h"

#include <stdio.h>
#include <stdlib.h>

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

static char *define_operands(const ds_user_code *user) {
  if (!user->reads) return ds_format("using Op = Stored;");
  char list[DS_LENGTH(user->operands) * sizeof ", {distscan_access(3), 1024, 8}"] = "";
  for (int i = 0, length = 0; i < user->reads + user->writes; i++) {
    const distscan_operand *own = &user->operands[i];
    length +=
        snprintf(list + length, sizeof list - (size_t)length, ", {distscan_access(%d), %u, %u}",
                 own->access, own->offset, own->element_size);
  }
  return ds_format("DS_DEFINE_USER_OPERANDS(Op, Stored, %zu, %d, %d%s)", user->parameter_size,
                   user->reads, user->writes, list);
}

// Each line is numbered as a file of its own, which the compiler's messages then name.
static char *define_user_code(const ds_operator *op) {
  const ds_user_code *user = op->user;
  const distscan_function *join = &user->join, *load = &user->load, *store = &user->store;
  char *lines[] = {
      join->size ? ds_format("DS_DEFINE_USER_JOIN(Joined, %s, %zu)", join->name, join->value_size)
                 : ds_format("DS_DEFINE_CUDA_OPERATOR(%s) using Joined = ds::MadeGeneric<%s>;",
                             op->name, op->name),
      load->size ? ds_format("DS_DEFINE_USER_LOAD(Loaded, Joined, %s, %zu)", load->name,
                             load->parameter_size)
                 : ds_format("using Loaded = Joined;"),
      store->size ? ds_format("DS_DEFINE_USER_STORE(Stored, Loaded, %s, %zu)", store->name,
                              store->parameter_size)
                  : ds_format("using Stored = Loaded;"),
      define_operands(user)};
  char *text = lines[0] && lines[1] && lines[2] && lines[3]
                   ? ds_format("namespace user {\n#line 1 \"source\"\n%s\n}\n#line 1 \"join\"\n%s\n"
                               "#line 1 \"load\"\n%s\n#line 1 \"store\"\n%s\n%s",
                               user->source, lines[0], lines[1], lines[2], lines[3])
                   : NULL;
  for (size_t i = 0; i < DS_LENGTH(lines); i++) free(lines[i]);
  return text;
}

static char *define_operator(ds_kind kind, const ds_operator *op) {
  if (!op) return ds_format("using Op = void;");
  if (ds_user_code_in(kind, op)) return define_user_code(op);
  return ds_format("%s\nDS_DEFINE%s_CUDA_OPERATOR(%s)\nusing Op = %s;",
                   op->source ? op->source : "", op->generic ? "_GENERIC" : "", op->name, op->name);
}

char *ds_kernel_source(ds_kind kind, const ds_operator *op) {
  char *definition = define_operator(kind, op);
  char *text = definition ? ds_format("#include \"kernels/gpu/device/operator.cuh\"\n"
                                      "#include \"%s\"\n%s\nusing namespace ds;\n",
                                      ds_kinds[kind].header, definition)
                          : NULL;
  free(definition);
  return text;
}
