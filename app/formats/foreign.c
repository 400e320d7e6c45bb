#include "app/formats/foreign.h"

#include <string.h>
#include <strings.h>

#include "base/names.h"

#define AS_CSV "save the sheet as CSV, or run `soffice --headless --convert-to csv FILE`"

static const struct {
  const char *extensions[5]; // up to a NULL
  const char *signature, *advice;
} foreign[] = {
    {{".parquet", ".pq"},
     "PAR1\x15",
     "it is Parquet; convert it with pandas.read_parquet(FILE).to_csv(NEW, index=False)"},
    {{".npz"}, NULL, "it is a .npz archive of several arrays; unzip it, and scan a .npy file"},
    {{".xlsx", ".xlsm", ".xls", ".ods"}, "\xD0\xCF\x11\xE0", "it is a spreadsheet; " AS_CSV},
    {{".zip"},
     "PK\x03\x04",
     "it is a ZIP archive, such as a .npz file or a spreadsheet; unzip it, or " AS_CSV},
    {{NULL},
     "\x1F\x8B",
     "it is compressed with gzip; end its name in .gz, or pipe it through zcat"},
};

distscan_status refuse_foreign_name(const char *name) {
  const char *dot = strrchr(name, '.');
  for (size_t i = 0; dot && i < DS_LENGTH(foreign); i++)
    for (const char *const *extension = foreign[i].extensions; *extension; extension++)
      if (strcasecmp(dot, *extension) == 0)
        return BAD_INPUT("cannot read %s: %s", name, foreign[i].advice);
  return DISTSCAN_SUCCESS;
}

distscan_status refuse_foreign_bytes(const char *name, const void *start, size_t size) {
  for (size_t i = 0; i < DS_LENGTH(foreign); i++) {
    const char *signature = foreign[i].signature;
    if (signature && size >= strlen(signature) && memcmp(start, signature, strlen(signature)) == 0)
      return BAD_INPUT("cannot read %s: %s", name, foreign[i].advice);
  }
  return DISTSCAN_SUCCESS;
}
