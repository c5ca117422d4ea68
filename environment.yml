name: tenon
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Tools
  - ccache
  - cmake
  - cxx-compiler
  - ninja
  - pkg-config
  # Libraries
  - cli11
  - fast_float
  - fmt
  - isa-l
  - libabseil
  - libarrow
  - libhwy
  - libiconv
  - libparquet
  - libpq
  - libutf8proc
  - libzip
  - nettle <4
  - nlohmann_json
  - pugixml
  - re2
  - rocksdb
  - simdjson
  - tbb-devel
  - tomlplusplus
  - tzdata
  - unixodbc
  - xxhash
  - zlib
  - zstd
  # Tests and benchmarks
  - benchmark
  - catch2
