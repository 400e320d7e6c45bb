// In place of the other cdf files, in a build without netCDF.
#include "app/formats/absent.h"
#include "app/formats/netcdf/cdf.h"

const char *cdf_version(void) { return "none: built without it"; }

DEFINE_ABSENT_FORMAT(netcdf_format, "netCDF", NETCDF_TRAITS);
