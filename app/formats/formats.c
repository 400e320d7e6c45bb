#include "app/formats/formats.h"

// To add a format, define its table in a file of its own, and name it in these two lines.
extern const format npy_format, text_format, hdf5_format, netcdf_format;
static const format *const formats[] = {&npy_format, &raw_format, &text_format, &hdf5_format,
                                        &netcdf_format};

const format *format_at(unsigned index) {
  return index < DS_LENGTH(formats) ? formats[index] : NULL;
}

// In x.h5:/y.npy the last extension is a dataset's, and in x.h5:y.npy a file's.
const format *format_of_path(const char *path) {
  const format *found = is_standard_stream(path) ? &text_format : NULL;
  for (size_t i = 0; i < DS_LENGTH(formats); i++) {
    const char *dot = find_extension(path, formats[i]), *colon = dot ? strchr(dot, ':') : NULL;
    if (colon && colon[1] == '/') return formats[i];
    if (dot && (!colon || !found)) found = formats[i];
  }
  return found;
}

static void append(format_list *list, bool is_last, const char *word, const char *suffix) {
  const size_t used = strlen(list->text);
  const char *between = is_last ? " or " : ", ";
  snprintf(list->text + used, sizeof list->text - used, "%s%s%s", used ? between : "", word,
           suffix);
}

format_list list_extensions(void) {
  format_list list = {""};
  for (size_t i = 0; i < DS_LENGTH(formats); i++)
    for (const char *const *extension = formats[i]->extensions; *extension; extension++)
      append(&list, i + 1 == DS_LENGTH(formats) && !extension[1], *extension,
             formats[i]->dataset ? formats[i]->dataset : "");
  return list;
}

format_list list_format_names(void) {
  format_list list = {""};
  for (size_t i = 0; i < DS_LENGTH(formats); i++)
    append(&list, i + 1 == DS_LENGTH(formats), formats[i]->name, "");
  return list;
}
