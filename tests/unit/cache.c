// The cache of kernels, with entries that cost nothing to make.
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernels/gpu/host/cache.h"
#include "tests/support/harness.h"

enum { ENTRY_BYTES = 300000, PROCESSES = 200 };

static atomic_int *made; // by any process

// An entry repeats the first letter of its key.
static distscan_status make(const void *key, ds_blob *blob) {
  ++*made;
  *blob =
      (ds_blob){memset(must_allocate(ENTRY_BYTES), *(const char *)key, ENTRY_BYTES), ENTRY_BYTES};
  return DISTSCAN_SUCCESS;
}

static distscan_status make_slowly(const void *key, ds_blob *blob) {
  usleep(300000);
  return make(key, blob);
}

static distscan_status die(const void *key, ds_blob *blob) {
  raise(SIGKILL);
  return make(key, blob);
}

// -1 if the entry is wrong.
static int get(const char *key, ds_maker *maker) {
  ds_blob blob = {0};
  ds_origin origin = DS_MADE_ONLY;
  bool is_right = !ds_cache_get(key, maker, key, &blob, &origin) && blob.size == ENTRY_BYTES;
  for (size_t i = 0; is_right && i < blob.size; i++) is_right = blob.bytes[i] == *key;
  free(blob.bytes);
  return is_right ? (int)origin : -1;
}

#define EXPECT_ORIGIN(key, wanted)                                                                 \
  EXPECT(get(key, make) == (wanted), "'%s' is wrong, or not " #wanted, key)

// How many files match, and the first of them.
static size_t find(const char *pattern, char path[PATH_MAX]) {
  glob_t found = {0};
  glob(pattern, 0, NULL, &found);
  const size_t count = found.gl_pathc;
  snprintf(path, PATH_MAX, "%s", count ? found.gl_pathv[0] : "");
  globfree(&found);
  return count;
}

static void use_folder(const char *name) {
  now_testing("%s", name);
  setenv("DISTSCAN_CACHE", name, 1);
  *made = 0;
}

static void write_byte(const char *path, off_t place) {
  const int file = open(path, O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
  EXPECT(pwrite(file, "?", 1, place) == 1 && close(file) == 0, "cannot write %s", path);
}

static void expect_damage_mended(void) {
  use_folder("damage");
  char path[PATH_MAX], other[PATH_MAX];
  EXPECT_ORIGIN("a", DS_MADE_AND_KEPT);
  EXPECT_ORIGIN("a", DS_FROM_CACHE);
  find("damage/*.kernel", path);
  // In the format, the two sizes, the checksum, the key, the contents, and past the end.
  static const off_t places[] = {16, 24, 33, 41, 48, 5000, ENTRY_BYTES + 49};
  for (size_t i = 0; i < 2 * DS_LENGTH(places) - 1; i++) {
    if (i % 2)
      EXPECT(truncate(path, places[i / 2] - 16) == 0, "cannot truncate %s", path);
    else
      write_byte(path, places[i / 2]);
    EXPECT_ORIGIN("a", DS_MADE_AND_KEPT);
    EXPECT_ORIGIN("a", DS_FROM_CACHE);
  }
  now_testing("another key's entry under its name");
  rename(path, "damage/aside");
  EXPECT_ORIGIN("b", DS_MADE_AND_KEPT);
  find("damage/*.kernel", other);
  rename(other, path);
  EXPECT_ORIGIN("a", DS_MADE_AND_KEPT);
}

static void expect_private(void) {
  use_folder("private/below");
  const mode_t mask = umask(0);
  EXPECT_ORIGIN("a", DS_MADE_AND_KEPT);
  umask(mask);
  char path[PATH_MAX];
  struct stat folder = {0}, file = {0};
  find("private/below/*.kernel", path);
  stat("private/below", &folder), stat(path, &file);
  EXPECT(!((folder.st_mode | file.st_mode) & 077), "modes %o and %o", folder.st_mode, file.st_mode);
  chmod(path, 0666);
  EXPECT_ORIGIN("a", DS_MADE_AND_KEPT);
  chmod("private/below", 0770);
  EXPECT_ORIGIN("a", DS_MADE_ONLY);
  EXPECT(strstr(distscan_last_error(), "others can write"), "got '%s'", distscan_last_error());
}

static void expect_no_folder_is_no_error(void) {
  use_folder("none");
  EXPECT_ORIGIN("a", DS_MADE_ONLY);
  write_byte("file", 0);
  use_folder("file/below");
  EXPECT_ORIGIN("a", DS_MADE_ONLY);
  use_folder("");
  unsetenv("XDG_CACHE_HOME");
  setenv("HOME", "/proc", 1);
  EXPECT_ORIGIN("a", DS_MADE_ONLY);
  setenv("HOME", "home", 1);
  EXPECT_ORIGIN("a", DS_MADE_AND_KEPT);
  EXPECT(find("home/.cache/distscan/kernels/*.kernel", (char[PATH_MAX]){0}) == 1,
         "it is elsewhere");
}

// Three entries fit.
static void expect_bounded(void) {
  use_folder("bounded");
  setenv("DISTSCAN_CACHE_MIB", "1", 1);
  char path[PATH_MAX];
  EXPECT_ORIGIN("a", DS_MADE_AND_KEPT);
  find("bounded/*.kernel", path);
  write_byte("bounded/0123456789abcdef.kernel.Killed", ENTRY_BYTES);
  write_byte("bounded/notes.txt", 5000000);
  const struct timespec long_ago[2] = {{1, 0}, {1, 0}}, later[2] = {{2, 0}, {2, 0}};
  utimensat(AT_FDCWD, path, long_ago, 0);
  utimensat(AT_FDCWD, "bounded/notes.txt", long_ago, 0);
  utimensat(AT_FDCWD, "bounded/0123456789abcdef.kernel.Killed", later, 0);
  EXPECT_ORIGIN("a", DS_FROM_CACHE); // which makes it the newer of the two
  EXPECT_ORIGIN("b", DS_MADE_AND_KEPT);
  EXPECT_ORIGIN("c", DS_MADE_AND_KEPT);
  EXPECT(find("bounded/*.Killed", path) == 0, "%s is still there", path);
  EXPECT_ORIGIN("a", DS_FROM_CACHE);
  EXPECT_ORIGIN("d", DS_MADE_AND_KEPT);
  EXPECT(find("bounded/*.kernel", path) == 3, "it does not hold three");
  EXPECT(find("bounded/notes.txt", path) == 1, "it removed a file that is not its own");
  setenv("DISTSCAN_CACHE_MIB", "1G", 1);
  EXPECT(get("a", make) < 0 && strstr(distscan_last_error(), "cannot be '1G'"), "it took 1G");
  unsetenv("DISTSCAN_CACHE_MIB");
}

// How many of them got the right entry.
static int start_together(int processes, ds_maker *maker) {
  for (int i = 0; i < processes; i++)
    if (fork() == 0) _exit(get("a", maker) < 0);
  int right = 0;
  for (int status = 0; wait(&status) > 0;) right += status == 0;
  return right;
}

static void expect_one_maker(void) {
  use_folder("together");
  EXPECT(start_together(1, die) == 0, "it survived");
  const int right = start_together(PROCESSES, make_slowly);
  EXPECT(right == PROCESSES && *made == 1, "%d were right, and %d made it", right, *made);
}

void test_cache(const fixture *f) {
  (void)f;
  const char *folder = getenv("TEST_FOLDER");
  made = mmap(NULL, sizeof *made, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (!EXPECT(made != MAP_FAILED && folder && chdir(folder) == 0,
              "TEST_FOLDER must be a new folder"))
    return;
  expect_damage_mended();
  expect_private();
  expect_no_folder_is_no_error();
  expect_bounded();
  expect_one_maker();
}
