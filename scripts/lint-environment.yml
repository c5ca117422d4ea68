name: tenon-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  - mypy
  - python>=3.11
  - ruff
