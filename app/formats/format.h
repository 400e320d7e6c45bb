// A file format is one table of functions. They are local, and know nothing of ranks.
#ifndef APP_FORMATS_FORMAT_H
#define APP_FORMATS_FORMAT_H

#include "app/common/number.h"
#include "app/common/words.h"
#include "app/files/binary.h"
#include "app/files/path.h"
#include "app/files/spool.h"
#include "app/files/stamp.h"
#include "app/files/target.h"
#include "app/formats/decode.h"

typedef struct format format;

// FILE.h5:/dataset in its parts. For a format without datasets, all of a name is the file.
typedef struct location {
  char file[PATH_MAX];
  const char *dataset; // from after the colon; "" if there is none
} location;

typedef enum decimal_use { NO_DECIMALS, DECIMALS_IF_PLAIN, ONLY_DECIMALS } decimal_use;

// What the user said of a table. Each may be 0.
typedef struct table_request {
  word_list columns, keys; // names, or places from 1
  bool unsorted;           // rows with one key need not follow each other
  char separator, decimal_mark;
  bool keep_blank, no_comments;
  decimal_use decimals;
  fixed_point init; // what a sum of decimals starts from
  bool appends;     // the table is to be written back, with a column for each result
  distscan_op op;   // which names those
  bool one_output;  // for all the files
} table_request;

static inline int count_columns(const table_request *request) {
  return request->columns.count > 0 ? request->columns.count : 1;
}

typedef struct read_request {
  const char *path;
  const format *kind;
  distscan_dtype dtype;      // the one asked for, or 0
  uint64_t memory;           // the cap on a rank's buffers
  distscan_dtype text_dtype; // for text, if there is none above
  bool as_stored;            // with no decoding
  bool opaque_is_bfloat16;   // in a .npy file, even with no `dtype`
  bool for_others;           // other processes will want to open it too
  bool is_part;              // of an array that is joined from several
} read_request;

// Files that are one array, end to end along its first dimension.
typedef struct part_list {
  const char *const *paths;
  int count;
  uint64_t *starts; // of each along that dimension, and then its length
} part_list;

// An array in a file, as one process has it open. It starts as zeros, but for the first three
// fields.
typedef struct array_file {
  const char *name; // for messages
  const format *kind;
  location where;

  watch_list *files; // that this process reads it from; a format adds any besides `where`
  layout stored;
  uint64_t band_bytes; // reading less than this costs as much; 0 if any part can be read by itself
  bool needs_reordering; // before any part is read
  bool holds_integers;   // as floats, and no warning has said that any is rounded
  bool is_spooled;       // so only this process has it
  spool spooled;
  char dimension_names[1024]; // if the format has any, each followed by a slash
  uint64_t frame;             // of a part: a hash of what labels its other dimensions
  void *handle;               // the format's own
} array_file;

static inline bool keeps_units(distscan_op op) {
  return op != DISTSCAN_PROD && op != DISTSCAN_LOGSUMEXP;
}

// What a result was made from, for a format that keeps labels.
typedef struct provenance {
  const format *kind; // NULL if it was generated
  part_list parts;
  distscan_op op;
} provenance;

// An array on its way into a file. It starts as zeros, but for the first five fields.
typedef struct output_file {
  const char *name;
  const format *kind;
  target *target;
  layout stored;
  provenance from;

  FILE *stream;     // the target's, or one that compresses into it
  uint64_t written; // bytes, by this process
  void *handle;     // the format's own
} output_file;

struct format {
  const char *name;          // for --format
  const char *extensions[4]; // up to a NULL
  const char *summary;       // for --help
  const char *dataset;       // as in ":/dataset", if a file has many arrays, and writing one keeps
                             // the others; else NULL
  bool is_table;             // it takes a table_request
  bool is_untyped;           // reading it needs a dtype
  bool names_dimensions;     // and so keeps them from an input of its own kind
  bool opens_on_main_thread; // on another, its library would print its inner errors

  // Finds the layout. What cannot be read in parts, it spools. `close` follows, even after a
  // failure.
  distscan_status (*open)(const read_request *request, array_file *array);
  // In another process, which has been given the layout of an array that is not spooled.
  distscan_status (*open_again)(const read_request *request, array_file *array);
  // In the order and the byte order of the layout.
  distscan_status (*read)(const array_file *array, const array_part *part);
  // Spools all of it in C order.
  distscan_status (*reorder)(array_file *array, spool *ordered);
  // These three may be NULL. The first gets the handle, and the second is told of a coming read.
  attribute_reader *read_attribute;
  void (*expect)(const array_file *array, uint64_t first, uint64_t count);
  void (*close)(void *handle);

  // Writes all but the elements, and sets the layout's data_offset. NULL if there is nothing else.
  distscan_status (*start)(output_file *out);
  // The elements are packed from data_offset on, unless there is one of these two. The first
  // appends them, or returns false with errno set. The second takes them in any order.
  bool (*print)(FILE *file, distscan_dtype dtype, const void *elements, uint64_t count);
  distscan_status (*put)(output_file *out, const array_part *part);
  // Completes the file, and releases any handle that `start` has made, even after a failure.
  distscan_status (*finish)(output_file *out);
};

static inline const char *noun_for_dataset(const format *kind) {
  return kind->dataset + strspn(kind->dataset, ":/");
}

// The dot of one of the format's extensions that ends the file's name, with any .gz; else NULL.
const char *find_extension(const char *name, const format *kind);
// `kind` may be NULL, for a name that is only a file's.
location locate(const char *name, const format *kind);

// ---- For the formats, and for what reads through them ----

// Fails with the reason in errno.
distscan_status cannot_open(const char *name);
// Sets the first three fields.
array_file array_named(const char *path, const format *kind);
// On the first process to read it. Checks its path, and adds it to a list.
distscan_status watch_input(const array_file *array, watch_list **files);
// Does that, opens it, finds how it is decoded, and reorders it if it has to be.
distscan_status open_array(const read_request *request, array_file *array, decoding *how);
// Says on standard error that it is decoded.
void note_decoding(const array_file *array, const decoding *how);

// Standard input, or the file, unpacked if its name says so. Close it with close_stream.
distscan_status open_stream(const char *path, const char *name, FILE **file);
void close_stream(FILE *file);

// Fails if it is too long, or `asked` is another type than it holds.
distscan_status check_layout(const array_file *array, distscan_dtype asked);

// From its spool or its file, in this machine's byte order.
distscan_status read_array(array_file *array, const array_part *part);
// Leaves it spooled and empty, with the layout of its elements in C order.
void close_array(array_file *array);

#endif
