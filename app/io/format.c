#include "app/io/format.h"

#include <strings.h>

distscan_status format_of_path(const char *path, const char *option, format *found) {
  static const struct {
    const char *extension;
    format kind;
  } known[] = {{".npy", FORMAT_NPY},  {".bin", FORMAT_RAW},  {".raw", FORMAT_RAW},
               {".txt", FORMAT_TEXT}, {".csv", FORMAT_TEXT}, {".tsv", FORMAT_TEXT}};
  const char *extension = strrchr(path, '.');
  *found = is_standard_stream(path) ? FORMAT_TEXT : FORMAT_UNKNOWN;
  for (size_t i = 0; extension && i < DS_LENGTH(known); i++)
    if (strcasecmp(extension, known[i].extension) == 0) *found = known[i].kind;
  if (*found) return DISTSCAN_SUCCESS;
  return BAD_INPUT("%s: cannot tell the format from the name; end it in .npy, .bin, .raw, .txt, "
                   ".csv or .tsv, or pass %s npy, raw or text",
                   path, option);
}
