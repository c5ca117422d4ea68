name: tenon-peers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - duckdb-cli
  - matplotlib-base
  - polars
  - pyarrow
  - python-calamine
  - python-duckdb
  - python>=3.12
  - xlsxwriter
