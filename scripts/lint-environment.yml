# Pinned, since each version formats and warns a little differently.
name: tenon-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  - mypy=2.3
  - python>=3.11
  - ruff=0.16
