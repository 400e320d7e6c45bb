#include "kernels/gpu/host/tuning.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/text.h"

enum { TUNING_VERSION = 1, LINE_BYTES = 320 };

#define UNUSABLE(...) DS_FAIL(DISTSCAN_ERROR_FAILED, __VA_ARGS__)

ds_shape ds_find_shape(const ds_tuning *tuning, size_t in_bytes, size_t out_bytes) {
  for (const ds_tuned_shape *at = tuning->entries; at < tuning->entries + tuning->count; at++)
    if (at->in_bytes == (int)in_bytes && at->out_bytes == (int)out_bytes) return at->shape;
  return (ds_shape){0};
}

bool ds_tuning_path(const ds_device *device, char path[PATH_MAX]) {
  const char *named = ds_variable("DISTSCAN_TUNING");
  if (named) return strcmp(named, "none") != 0 && snprintf(path, PATH_MAX, "%s", named) < PATH_MAX;
  const char *config = ds_variable("XDG_CONFIG_HOME"), *home = ds_variable("HOME");
  if (!config && !home) return false;
  char model[sizeof device->name];
  memcpy(model, device->name, sizeof model);
  for (char *at = model; *at; at++)
    if (!isalnum((unsigned char)*at)) *at = '-';
  return snprintf(path, PATH_MAX, "%s%s/distscan/%s.%s.tuning", config ? config : home,
                  config ? "" : "/.config", model, device->path) < PATH_MAX;
}

void ds_print_tuning(FILE *file, const ds_device *device, const ds_tuning *tuning) {
  fprintf(file, "distscan-tuning %d\ndevice %s\nkernels %s\n", TUNING_VERSION, device->name,
          device->path);
  for (const ds_tuned_shape *at = tuning->entries; at < tuning->entries + tuning->count; at++)
    fprintf(file, "scan in %d out %d threads %d stages %d loads %d\n", at->in_bytes, at->out_bytes,
            at->shape.threads, at->shape.stages, at->shape.loads);
  fputs("end\n", file);
}

// Empty at the end of the file.
static const char *next_line(FILE *file, char line[LINE_BYTES]) {
  if (!fgets(line, LINE_BYTES, file)) *line = '\0';
  line[strcspn(line, "\r\n")] = '\0';
  return line;
}

// What follows the word, or NULL if the line starts otherwise.
static const char *after(const char *word, const char *line) {
  return strncmp(line, word, strlen(word)) == 0 ? line + strlen(word) : NULL;
}

static bool parse_shape(const char *line, ds_tuned_shape *entry) {
  ds_shape *shape = &entry->shape;
  int length = 0;
  sscanf(line, "scan in %2d out %2d threads %4d stages %2d loads %2d%n", &entry->in_bytes,
         &entry->out_bytes, &shape->threads, &shape->stages, &shape->loads, &length);
  return length > 0 && !line[length] && ds_ring_takes(shape->threads) && shape->stages >= 2 &&
         shape->stages <= DS_MAX_STAGES && shape->loads >= 0 && shape->loads < shape->stages;
}

static distscan_status parse(FILE *file, const ds_device *device, ds_tuning *tuning) {
  char line[LINE_BYTES], *rest = NULL;
  const char *version = after("distscan-tuning ", next_line(file, line));
  if (!version) return UNUSABLE("it is not a tuning file");
  if (strtol(version, &rest, 10) != TUNING_VERSION || *rest)
    return UNUSABLE("its version is %s, and this distscan reads %d", version, TUNING_VERSION);
  const char *const heading[][2] = {{"device ", device->name}, {"kernels ", device->path}};
  for (int i = 0; i < 2; i++) {
    const char *value = after(heading[i][0], next_line(file, line));
    if (!value) return UNUSABLE("line %d is damaged", 2 + i);
    if (strcmp(value, heading[i][1]) != 0)
      return UNUSABLE("it is for %s, not %s", line, heading[i][1]);
  }
  for (; strcmp(next_line(file, line), "end") != 0; tuning->count++)
    if (tuning->count == DS_MAX_TUNED || !parse_shape(line, &tuning->entries[tuning->count]))
      return UNUSABLE("line %d is damaged", 4 + tuning->count);
  return DISTSCAN_SUCCESS;
}

distscan_status ds_read_tuning(const char *path, const ds_device *device, ds_tuning *tuning) {
  tuning->count = 0;
  struct stat facts;
  if (stat(path, &facts) != 0)
    return errno == ENOENT || errno == ENOTDIR ? DISTSCAN_SUCCESS : UNUSABLE("%s", strerror(errno));
  if (!S_ISREG(facts.st_mode)) return UNUSABLE("it is not a regular file");
  FILE *file = fopen(path, "r");
  if (!file) return UNUSABLE("%s", strerror(errno));
  const distscan_status status = parse(file, device, tuning);
  fclose(file);
  if (status) tuning->count = 0;
  return status;
}
