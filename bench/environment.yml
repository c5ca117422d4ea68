name: tenon-peers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - duckdb-cli
  - matplotlib-base
  - polars
  - python-duckdb
  - python>=3.11
