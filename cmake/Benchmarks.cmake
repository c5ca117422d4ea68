# The micro-benchmarks, which are built only on request: `scripts/bench --micro`.
find_package(benchmark QUIET)
if(benchmark_FOUND)
  file(GLOB micro_sources CONFIGURE_DEPENDS bench/micro/*.cpp)
  add_executable(tenon_micro EXCLUDE_FROM_ALL ${micro_sources} tests/support/folder.cpp)
  target_link_libraries(tenon_micro PRIVATE tenon_storage benchmark::benchmark_main)
endif()
