#include "app/stream/resume.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/common/world.h"
#include "app/files/binary.h"
#include "app/files/path.h"
#include "base/hash.h"

enum { VERSION = 1 };
#define MAGIC "dsresume"
#define WAY_OUT "remove %s to start again"

// The job's text and the carry follow it.
typedef struct header {
  char magic[sizeof MAGIC - 1];
  uint64_t version;
  uint64_t checksum; // of all that follows it
  uint64_t job_bytes, carry_bytes;
  checkpoint reached;
} header;

_Static_assert(sizeof(header) == 96, "the state needs a new version");

static kept_path path_in(const resume *r, const char *name) {
  kept_path path;
  snprintf(path.text, sizeof path.text, "%s/%s", r->folder, name);
  return path;
}

kept_path path_of_output(const resume *r) { return path_in(r, "output"); }

kept_path path_of_pass(const resume *r, uint64_t pass) {
  char name[28];
  snprintf(name, sizeof name, "pass-%" PRIu64, pass);
  return path_in(r, name);
}

static distscan_status cannot_keep(const char *folder) {
  return RUN_FAILED("cannot write %s: %s", folder, strerror(errno));
}

static distscan_status make_folder(const char *output, resume *r) {
  char file[PATH_MAX], folder[PATH_MAX];
  if (!resolve(output, file)) return cannot_keep(output);
  errno = ENAMETOOLONG;
  if (snprintf(folder, sizeof folder, "%s.resume", file) >= PATH_MAX - 32 ||
      !take_turn(folder, &r->turn) || (mkdir(folder, 0777) != 0 && errno != EEXIST))
    return cannot_keep(folder);
  memcpy(r->folder, folder, sizeof folder);
  r->has_state = access(path_in(r, "state").text, F_OK) == 0;
  return DISTSCAN_SUCCESS;
}

distscan_status resume_open(const char *output, resume *r) {
  const distscan_status status =
      agree(world_rank() == 0 ? make_folder(output, r) : DISTSCAN_SUCCESS);
  share_from_rank_0(r->folder, sizeof r->folder);
  return status;
}

static uint64_t checksum_of(const header *h, const char *job, const void *carry) {
  const uint64_t parts[] = {ds_hash_bytes(&h->job_bytes, sizeof *h - offsetof(header, job_bytes)),
                            ds_hash_bytes(job, h->job_bytes),
                            ds_hash_bytes(carry ? carry : "", h->carry_bytes)};
  return ds_hash_bytes(parts, sizeof parts);
}

// ---- Going on ----

// The first line of `text` that `other` lacks.
static const char *first_difference(const char *text, const char *other) {
  const char *line = text;
  for (; *text && *text == *other; text++, other++)
    if (*text == '\n') line = text + 1;
  return line;
}

static distscan_status match_job(const resume *r, const char *stored) {
  if (strcmp(stored, r->job) == 0) return DISTSCAN_SUCCESS;
  const char *then = first_difference(stored, r->job), *now = first_difference(r->job, stored);
  if (*then != '-' && *now != '-') { // an input's line starts with its stamp
    const char *name = strchr(*now ? now : then, ' ');
    return BAD_INPUT("cannot resume: %.*s is not the input that the last run read; " WAY_OUT,
                     (int)strcspn(name + 1, "\n"), name + 1, r->folder);
  }
  const char *options_end = stored;
  while (*options_end == '-') options_end += strcspn(options_end, "\n") + 1;
  char options[400];
  snprintf(options, sizeof options, "%.*s", (int)(options_end - stored - 1), stored);
  for (char *end = options; (end = strchr(end, '\n'));) *end = ' ';
  return BAD_INPUT("cannot resume: the last run had other options, %s; give those, or " WAY_OUT,
                   options, r->folder);
}

static distscan_status read_state(resume *r, FILE *file, char **job) {
  header h;
  struct stat about;
  const bool has_header = fstat(fileno(file), &about) == 0 && fread(&h, sizeof h, 1, file) == 1 &&
                          memcmp(h.magic, MAGIC, sizeof h.magic) == 0;
  if (has_header && h.version != VERSION)
    return BAD_INPUT("cannot resume: the state has version %" PRIu64 ", and distscan %s reads only "
                     "%d; " WAY_OUT,
                     h.version, distscan_version(), VERSION, r->folder);
  const uint64_t rest = (uint64_t)about.st_size - sizeof h;
  if (has_header && h.job_bytes <= rest && h.carry_bytes == rest - h.job_bytes) {
    *job = calloc(h.job_bytes + 1, 1), r->carry = malloc(h.carry_bytes + 1);
    if (!*job || !r->carry) return DS_OUT_OF_MEMORY();
    r->found = h.reached, r->carry_bytes = h.carry_bytes;
    if (fread(*job, 1, h.job_bytes, file) + fread(r->carry, 1, h.carry_bytes, file) == rest &&
        h.checksum == checksum_of(&h, *job, r->carry))
      return match_job(r, *job);
  }
  return BAD_INPUT("cannot resume: the state is damaged; " WAY_OUT, r->folder);
}

static distscan_status load_on_rank_0(resume *r) {
  const kept_path path = path_in(r, "state");
  FILE *file = fopen(path.text, "r");
  if (!file) return RUN_FAILED("cannot read %s: %s", path.text, strerror(errno));
  char *job = NULL;
  const distscan_status status = read_state(r, file, &job);
  free(job);
  fclose(file);
  // The last run was killed just after the output had taken its name.
  if (!status && r->found.writes_output && stamp_of(path_of_output(r).text).st_size == 0) {
    r->found = (checkpoint){0}, r->carry_bytes = 0;
    r->has_state = unlink(path.text) != 0;
    if (r->has_state) return cannot_keep(r->folder);
  }
  return status;
}

distscan_status resume_load(resume *r) {
  distscan_status status =
      agree(world_rank() == 0 && r->has_state ? load_on_rank_0(r) : DISTSCAN_SUCCESS);
  if (status) return status;
  share_from_rank_0(&r->found, sizeof r->found);
  share_from_rank_0(&r->carry_bytes, sizeof r->carry_bytes);
  if (!r->carry) r->carry = malloc(r->carry_bytes + 1);
  status = agree(r->carry ? DISTSCAN_SUCCESS : DS_OUT_OF_MEMORY());
  if (!status) share_from_rank_0(r->carry, r->carry_bytes);
  return status;
}

// ---- Keeping it ----

// A file's name is safe from a power cut only once its folder is synced.
static bool sync_folder(const resume *r) {
  const int descriptor = open(r->folder, O_RDONLY);
  const bool synced = descriptor >= 0 && (fsync(descriptor) == 0 || errno == EINVAL);
  if (descriptor >= 0) close(descriptor);
  return synced;
}

static bool write_state(const resume *r, header *h, const void *carry) {
  const kept_path next = path_in(r, "state.new");
  memcpy(h->magic, MAGIC, sizeof h->magic);
  h->checksum = checksum_of(h, r->job, carry);
  const int descriptor = open(next.text, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, 0666);
  if (descriptor < 0) return false;
  const bool written = write_at(descriptor, 0, h, sizeof *h) &&
                       write_at(descriptor, sizeof *h, r->job, h->job_bytes) &&
                       write_at(descriptor, sizeof *h + h->job_bytes, carry, h->carry_bytes) &&
                       fsync(descriptor) == 0;
  close(descriptor);
  return written && rename(next.text, path_in(r, "state").text) == 0 && sync_folder(r);
}

distscan_status resume_save(resume *r, const checkpoint *reached, const void *carry,
                            uint64_t carry_bytes) {
  if (world_rank() != 0) return agree(DISTSCAN_SUCCESS);
  header h = {.version = VERSION, .job_bytes = strlen(r->job), carry_bytes, *reached};
  const bool saved = write_state(r, &h, carry);
  r->has_state |= saved;
  return agree(saved ? DISTSCAN_SUCCESS : cannot_keep(r->folder));
}

// The state goes first, so that it never outlives what it describes.
static void remove_folder(const resume *r) {
  static const char *const names[] = {"state", "state.new", "output"};
  for (size_t i = 0; i < DS_LENGTH(names); i++) unlink(path_in(r, names[i]).text);
  DIR *folder = opendir(r->folder);
  if (!folder) return;
  for (const struct dirent *entry; (entry = readdir(folder));)
    if (strncmp(entry->d_name, "pass-", 5) == 0) unlinkat(dirfd(folder), entry->d_name, 0);
  closedir(folder);
  rmdir(r->folder);
}

void resume_close(resume *r, bool may_go_on) {
  if (*r->folder) MPI_Barrier(MPI_COMM_WORLD); // NFS keeps a file that any rank has open
  if (*r->folder && world_rank() == 0 && !(r->has_state && may_go_on)) remove_folder(r);
  end_turn(&r->turn);
  free(r->job);
  free(r->carry);
}
