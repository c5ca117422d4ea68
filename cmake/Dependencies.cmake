find_package(absl REQUIRED)
find_package(CLI11 REQUIRED)
find_package(FastFloat REQUIRED)
find_package(fmt REQUIRED)
find_package(Iconv REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
find_package(simdjson REQUIRED)
find_package(TBB REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)

# These have no CMake package that every distribution ships in working order.
find_package(PkgConfig REQUIRED)
pkg_check_modules(hwy REQUIRED IMPORTED_TARGET libhwy)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(nettle REQUIRED IMPORTED_TARGET nettle)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(xxhash REQUIRED libxxhash)
pkg_check_modules(zip REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

# Optional, since Debian has no Arrow.
pkg_check_modules(parquet QUIET IMPORTED_TARGET parquet>=25)

# RE2's flags can name an older C++ standard, which would override ours.
set_property(TARGET PkgConfig::re2 PROPERTY INTERFACE_COMPILE_OPTIONS "")

include(${CMAKE_CURRENT_LIST_DIR}/RocksDB.cmake)

# Inlined, since most keys are so short that a call would cost as much as the hash.
add_library(tenon::xxhash INTERFACE IMPORTED)
target_include_directories(tenon::xxhash INTERFACE ${xxhash_INCLUDE_DIRS})
target_compile_definitions(tenon::xxhash INTERFACE XXH_INLINE_ALL=)

# Without one of these, tenon is built without that kind of database.
pkg_check_modules(libpq IMPORTED_TARGET libpq)
pkg_check_modules(odbc IMPORTED_TARGET odbc)
