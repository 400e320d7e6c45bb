// What reading and writing netCDF share. A function that gives an int gives the library's error.
#ifndef APP_FORMATS_NETCDF_CDF_LIBRARY_H
#define APP_FORMATS_NETCDF_CDF_LIBRARY_H

#include <netcdf.h>

#include "app/formats/boxes.h"
#include "app/formats/netcdf/cdf.h"

extern const format netcdf_format;

// The format's functions for writing.
distscan_status cdf_start(output_file *out);
distscan_status cdf_put(output_file *out, const array_part *part);
distscan_status cdf_finish(output_file *out);

// Fails if a file in a classic format ends early, for which the library would give zeros.
distscan_status cdf_check_length(const char *name, const char *path, int file);

// The buffer for a classic file, which is otherwise 8 KiB.
enum { CDF_BUFFER_BYTES = 64 << 10 };

typedef struct cdf_variable {
  const char *name; // for messages
  int group, id;    // the id may be NC_GLOBAL
  nc_type type;
  array_shape shape;
  int dimensions[MAX_DIMENSIONS]; // their ids
  uint64_t count;                 // saturates
} cdf_variable;

enum { NO_FILE = -1 };

distscan_status cdf_cannot_read(const char *name, int error);
distscan_status cdf_cannot_write(const char *name, int error);

int cdf_open_file(const char *path, int mode, int *file);
void cdf_close(int *file);

// Opens FILE.nc:variable to read, or says what the file has instead. Close the file in any case.
distscan_status cdf_open(const char *name, int *file, cdf_variable *found);

// Follows the groups in a path, creating them if it `makes`. Gives the name that is left.
int cdf_enter_groups(int *group, const char **path, bool makes);

// Each fills in all but the name. The second looks in the group, and then in those around it.
int cdf_describe(int group, int id, cdf_variable *found);
int cdf_find(int group, const char *name, cdf_variable *found);

// 0 or NC_NAT if there is none.
distscan_dtype cdf_dtype_of(nc_type type);
nc_type cdf_type_of(distscan_dtype dtype);

// Two box_movers, of a cdf_variable, in its own type.
distscan_status cdf_get_box(void *variable, const box *wanted, void *values);
distscan_status cdf_put_box(void *variable, const box *wanted, void *values);

// The start of an attribute that is text; "" if there is none.
typedef struct cdf_text {
  char text[1024];
} cdf_text;
cdf_text cdf_text_of(const cdf_variable *v, const char *name);

// Of an attribute's type and values; 0 if there is none.
uint64_t cdf_hash_attribute(const cdf_variable *v, const char *name);

// Calls `take` on each piece of a variable of an atomic type. Numbers come as doubles if
// `as_doubles`.
typedef distscan_status cdf_taker(void *state, const cdf_variable *v, const array_part *piece);
distscan_status cdf_walk(const cdf_variable *v, bool as_doubles, cdf_taker *take, void *state);

// Goes on from `*hash`, so that the parts of a variable give the same as the whole.
distscan_status cdf_hash_values(const cdf_variable *v, uint64_t *hash);

#endif
