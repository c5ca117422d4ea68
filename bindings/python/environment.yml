# What the Python module is built with. It uses the stable ABI, so it also runs on every later Python.
name: tenon-python
channels:
  - conda-forge
  - nodefaults
dependencies:
  - nanobind
  - python=3.12
  - wheel
