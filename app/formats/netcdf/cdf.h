// netCDF variables, named FILE.nc:variable, in the classic formats and netCDF-4. The library has
// the prefix nc_, so these files use cdf_.
#ifndef APP_FORMATS_NETCDF_CDF_H
#define APP_FORMATS_NETCDF_CDF_H

#include "app/formats/format.h"

// As in "4.9.0", or why there is none.
const char *cdf_version(void);

// The start of the format's table.
#define NETCDF_TRAITS                                                                              \
  .name = "netcdf", .extensions = {".nc", ".nc4"},                                                 \
  .summary = "a variable, as in FILE.nc:variable", .dataset = ":variable",                         \
  .names_dimensions = true, .opens_on_main_thread = true

#endif
