// The CF conventions' units of time, such as "hours since 2020-01-01 06:00". Programs often give
// each file of a series its own, which must become one when the files are joined.
#ifndef APP_FORMATS_NETCDF_TIMES_H
#define APP_FORMATS_NETCDF_TIMES_H

#include <stdbool.h>
#include <stdint.h>

typedef struct time_units {
  int64_t step;             // in nanoseconds
  int64_t day, nanoseconds; // where it starts
} time_units;

// False for other units, and for a calendar or a date that it does not know.
bool parse_time_units(const char *units, const char *calendar, time_units *found);

// Shortens the step of `common` until the start and the step of `other` are whole numbers of it.
void make_room_for(const time_units *other, time_units *common);

// A time in the units `from`, as one in the units `to`.
long double convert_time(double time, const time_units *from, const time_units *to);

// As in "hours".
const char *name_of_step(const time_units *units);

#endif
