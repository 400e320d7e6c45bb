// NVRTC compiles every kind of kernel, for operators drawn at random and GPUs in turn.
#include <stdio.h>
#include <stdlib.h>

#include "engine/description.h"
#include "kernels/gpu/host/compiler.h"
#include "tests/support/subjects.h"

// NULL for a kind that has none.
static const ds_operator *draw_operator(ds_kind kind, ds_operator *op) {
  if (ds_kind_serves(kind, NULL)) return NULL;
  if (ds_kinds[kind].use & DS_STAGING) {
    static ds_description description;
    distscan_description given = draw_subject(SUBJECT_COUNT + (int)random_below(2)).description;
    given.size = sizeof given;
    EXPECT_SUCCESS(ds_read_description(&given, NULL, &description));
    return &description.op;
  }
  for (;;) {
    const distscan_dtype dtype = (distscan_dtype)random_below(32);
    const distscan_dtype out_dtype = one_in(2) ? dtype : (distscan_dtype)random_below(32);
    if (!ds_find_operator((distscan_op)random_below(32), (int)random_below(4), dtype, out_dtype,
                          op) &&
        ds_kind_serves(kind, op))
      return op;
  }
}

static void expect_compiles(ds_kind kind, int architecture) {
  ds_operator drawn;
  const ds_operator *op = draw_operator(kind, &drawn);
  now_testing("%s with %s for sm_%d", ds_kinds[kind].expression, op ? op->name : "no operator",
              architecture);
  ds_blob blob = {0};
  if (!EXPECT_SUCCESS(ds_compile_kernel(kind, op, (ds_target){architecture, architecture}, &blob,
                                        &(ds_origin){0})))
    return;
  const size_t offset = ds_code_offset(blob.bytes);
  const char *code = blob.bytes + offset;
  // An NVRTC that is older than the GPU gives PTX.
  EXPECT(blob.size > offset && (strncmp(code, "\177ELF", 4) == 0 || strstr(code, blob.bytes)),
         "that is no code for %s", blob.bytes);
  free(blob.bytes);
}

static void expect_error_names_its_place(void) {
  now_testing("an operator with a mistake");
  const ds_operator broken = {.name = "broken", .source = "int value = no_such_name;"};
  ds_blob blob = {0};
  EXPECT_STATUS(
      ds_compile_kernel(DS_KIND_FOLD, &broken, (ds_target){90, 90}, &blob, &(ds_origin){0}),
      DISTSCAN_ERROR_DEVICE);
  EXPECT(strstr(distscan_last_error(), "kernel.cu(3)") &&
             strstr(distscan_last_error(), "no_such_name"),
         "got '%s'", distscan_last_error());
}

// Each kind is compiled for one architecture, and a pipeline for two.
void test_compiler(const fixture *f) {
  (void)f;
  static const int architectures[] = {75, 80, 90, 120};
  size_t turn = random_below(DS_LENGTH(architectures));
  for (ds_kind kind = DS_NO_KIND + 1; kind < DS_KIND_COUNT; kind++) {
    if (ds_kinds[kind].use & DS_BULK)
      expect_compiles(kind, 90), expect_compiles(kind, 120);
    else if (ds_kinds[kind].use & DS_PORTABLE)
      expect_compiles(kind, 75), expect_compiles(kind, 80);
    else
      expect_compiles(kind, architectures[turn++ % DS_LENGTH(architectures)]);
  }
  expect_error_names_its_place();
}
