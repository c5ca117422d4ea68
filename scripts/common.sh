# shellcheck shell=bash
# Installs dependencies and builds. Sourced by the scripts beside it.
#
# TENON_ROUTE says where dependencies come from: "conda" (conda-forge) or "apt" (Debian or Ubuntu).
# By default it is conda where a conda client is on PATH.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/tenon
cores=$(nproc)

apt_packages=(
  ccache cmake g++ ninja-build pkg-config tzdata
  libabsl-dev libcli11-dev libfast-float-dev libfmt-dev libhwy-dev libisal-dev libpq-dev libpugixml-dev libre2-dev
  librocksdb-dev libsimdjson-dev libtbb-dev libtomlplusplus-dev libutf8proc-dev libxxhash-dev libzip-dev
  libzstd-dev nettle-dev nlohmann-json3-dev unixodbc-dev zlib1g-dev
  catch2 libbenchmark-dev
)

fail() {
  echo "$(basename "$0"): $*" >&2
  exit 3
}

conda_client() {
  type -P micromamba || type -P mamba || type -P conda
}

# locked FILE COMMAND...: runs COMMAND alone, as both ends of a pipeline may start the same script.
locked() {
  local file=$1
  shift
  mkdir -p "$(dirname "$file")"
  (
    flock 9
    "$@"
  ) 9>"$file"
}

# install_conda FILE PREFIX: brings the environment at PREFIX up to date with FILE.
install_conda() {
  local file=$1 prefix=$2 client verb=create
  local installed=$prefix/installed.yml
  cmp -s "$file" "$installed" && return
  client=$(conda_client) || fail "this needs micromamba, mamba or conda on PATH"
  [[ -d $prefix/conda-meta ]] && verb=update
  echo "Installing $(basename "$file") in $prefix"
  CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$client" env "$verb" --quiet --prefix "$prefix" --file "$file"
  cp "$file" "$installed"
}

# install_apt PACKAGE...: installs those that are missing.
install_apt() {
  type -P apt-get >/dev/null ||
    fail "found no conda client and no apt-get. Install micromamba, or bring your libraries: see docs/installing.md."
  local present as_root=()
  present=$(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null |
    sort -u | grep -c '^installed ' || true)
  ((present == $#)) && return
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing packages with apt-get"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

# Sets `route`, installs what it needs, and points this shell at its tools.
use_dependencies() {
  route=${TENON_ROUTE:-$(conda_client >/dev/null && echo conda || echo apt)}
  case $route in
    conda)
      locked "$cache/install.lock" install_conda "$root/environment.yml" "$cache/env"
      export PATH=$cache/env/bin:$PATH CXX=$cache/env/bin/g++ CMAKE_PREFIX_PATH=$cache/env
      [[ -d /usr/share/zoneinfo ]] || export TZDIR=${TZDIR:-$cache/env/share/zoneinfo}
      ;;
    apt) locked "$cache/install.lock" install_apt "${apt_packages[@]}" ;;
    *) fail "TENON_ROUTE is conda or apt, not $route" ;;
  esac
}

# Of these packages only PostgreSQL would start a server, for the cluster that it makes unless it is told not to.
install_apt_servers() {
  local setting=/etc/postgresql-common/createcluster.d/tenon-tests.conf as_root=() status=0
  install_apt libsqliteodbc mariadb-client-core mariadb-server-core odbc-mariadb odbc-postgresql sqlite3
  compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null && return
  ((EUID == 0)) || as_root=(sudo)
  echo 'create_main_cluster = false' | "${as_root[@]}" install -D -m 644 /dev/stdin "$setting"
  install_apt postgresql || status=$?
  "${as_root[@]}" rm "$setting"
  return "$status"
}

# Installs the database servers that the tests start, and their ODBC drivers. Call it after `use_dependencies`.
use_database_servers() {
  if [[ $route == conda ]]; then
    locked "$cache/install.lock" install_conda "$root/scripts/test-environment.yml" "$cache/servers"
    export TENON_TEST_SERVERS=$cache/servers
  else
    locked "$cache/install.lock" install_apt_servers
  fi
}

# Installs the other readers of Parquet that the tests use. Only the conda route builds tenon with Parquet.
use_parquet_readers() {
  [[ $route == conda ]] || return 0
  locked "$cache/install.lock" install_conda "$root/scripts/readers-environment.yml" "$cache/readers"
  export TENON_TEST_READERS=$cache/readers
}

# use_python PRESET FOLDER: installs Python and nanobind, and has that build include the Python package from now on.
use_python() {
  [[ $route == conda ]] || fail "the Python package needs the conda route. For another, see docs/reference/python.md."
  locked "$cache/install.lock" install_conda "$root/bindings/python/environment.yml" "$cache/python"
  locked "$2.lock" configure "$1" "$2"
  grep -qxF "TENON_PYTHON:FILEPATH=$cache/python/bin/python" "$2/CMakeCache.txt" ||
    locked "$2.lock" cmake "$2" -DTENON_PYTHON="$cache/python/bin/python" --log-level=WARNING
}

# configure PRESET FOLDER: does nothing if FOLDER is set up for this route already.
configure() {
  local preset=$1 folder=$2 wanted="$route $cache $root"
  [[ -f $folder/build.ninja && $(cat "$folder/route" 2>/dev/null) == "$wanted" ]] && return
  # CMake would keep the compiler and the libraries that it found before.
  rm -rf "$folder/CMakeCache.txt" "$folder/CMakeFiles"
  cmake -S "$root" -B "$folder" --preset "$preset" --log-level=WARNING
  echo "$wanted" >"$folder/route"
}

build_unlocked() {
  local folder=$root/build/$1
  configure "$1" "$folder"
  cmake --build "$folder" --target "$2" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$cores}" |
    sed -u -e '/Re-checking globbed directories/d' -e '/^ninja: no work to do/d'
}

# build PRESET TARGET: builds in build/PRESET, and prints nothing if that is up to date.
build() {
  locked "$root/build/$1.lock" build_unlocked "$@"
}
