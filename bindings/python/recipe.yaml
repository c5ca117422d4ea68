# A conda package of the Python package and the command: rattler-build build -r bindings/python/recipe.yaml
package:
  name: tenon
  version: 0.1.0

source:
  path: ../..

build:
  skip: not linux
  python:
    version_independent: true
    entry_points:
      - tenon = tenon.__main__:main
  script: CMAKE_ARGS="$CMAKE_ARGS -DTENON_CARRY_LIBRARIES=OFF" $PYTHON -m pip install . --no-deps --no-build-isolation

requirements:
  build:
    - cmake
    - cxx-compiler
    - ninja
    - pkg-config
  host:
    - nanobind >=2.12
    - pip
    - python 3.12.*
    - python-abi3 3.12.*
    - wheel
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
    - unixodbc
    - xxhash
    - zlib
    - zstd
  run:
    - python >=3.12
    - tzdata

tests:
  - python:
      imports: [tenon]
  - script: tenon --version

about:
  summary: Joins a main flow of rows to lookups of any size, and accounts for every row
  license: MIT
  license_file: LICENSE
