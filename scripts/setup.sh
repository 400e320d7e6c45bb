# shellcheck shell=bash
# Shared by the scripts: installs what is missing, and builds. Speaks only on standard error, and
# leaves standard input alone, so that both stay the scan's.

root="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"
missing=()

have() { command -v "$1" >/dev/null; }

# need PACKAGE CHECK...: notes the Debian package as missing unless the check succeeds.
need() {
  local package=$1
  shift
  "$@" >/dev/null 2>&1 </dev/null || missing+=("$package")
}

can_install() {
  have apt-get || return 1
  ((EUID == 0)) && return 0
  have sudo && { sudo -n true 2>/dev/null || sudo -v; }
}

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }
update_package_lists() { as_root apt-get update -qq >&2 </dev/null; }

install_missing() {
  ((${#missing[@]})) || return 0
  if ! can_install; then
    echo "distscan needs these packages, but cannot install them without apt-get and root or sudo:" >&2
    echo "  ${missing[*]}" >&2
    return 1
  fi
  echo "Installing with apt-get: ${missing[*]}" >&2
  update_package_lists
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 </dev/null
  missing=()
}

has_c_headers() { cc -E -include stdio.h -x c /dev/null; }
has_mpi_headers() { mpicc -E -include mpi.h -x c /dev/null; }
has_python_module() { python3 -c "import $1" || /usr/bin/python3 -c "import $1"; }
has_numpy() { has_python_module numpy; }
has_python_headers() { python3-config --includes; }
has_hdf5() { h5cc -E -include hdf5.h -x c /dev/null || h5pcc -E -include hdf5.h -x c /dev/null; }
has_netcdf() { cc -E -include netcdf.h -x c /dev/null; }
has_zlib() { cc -E -include zlib.h -x c /dev/null; }

# The command builds without these, and then lacks those formats.
need_formats() {
  need libhdf5-dev has_hdf5
  need libnetcdf-dev has_netcdf
  need zlib1g-dev has_zlib
}

# CUDA is used if it is there, and never installed.
need_build_tools() {
  if ! have nvcc && [[ -x /usr/local/cuda/bin/nvcc ]]; then PATH+=:/usr/local/cuda/bin; fi
  need gcc have cc
  need libc6-dev has_c_headers
  need make have make
  need cmake have cmake
  need openmpi-bin have mpirun
  need libopenmpi-dev has_mpi_headers
  if have nvcc; then need g++ have c++; fi
}

# build PRESET TARGET [ARGUMENTS for cmake]
build() (
  cd "$root" || exit
  cmake --preset "$1" --log-level=WARNING "${@:3}" >/dev/null &&
    cmake --build --parallel "$(nproc)" --preset "$1" --target "$2" >&2
) </dev/null
