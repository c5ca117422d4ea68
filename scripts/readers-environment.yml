# Other readers of Parquet, which the tests hold tenon's outputs to, and other writers of workbooks.
name: tenon-readers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - fastparquet
  - openpyxl
  - polars
  - pyarrow
  - python=3.12
  - python-duckdb
  - xlsxwriter
