# The fuzz targets. The preset `fuzz` links them with libFuzzer, and every other with a stand-in.
add_library(tenon_fuzzed OBJECT
  tests/fuzz/target.cpp tests/unit/expression_table.cpp
  storage/formats/parquet/page_header.cpp storage/formats/parquet/snappy.cpp)
target_link_libraries(tenon_fuzzed PUBLIC tenon_storage)
if(TENON_FUZZ)
  target_link_libraries(tenon_fuzzed PUBLIC -fsanitize=fuzzer)
else()
  target_sources(tenon_fuzzed PRIVATE tests/fuzz/blind.cpp)
endif()

add_custom_target(tenon_fuzzers)
foreach(name delimited expressions jsonl pages parquet_header snappy values workbook)
  add_executable(fuzz_${name} tests/fuzz/${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE tenon_fuzzed)
  add_dependencies(tenon_fuzzers fuzz_${name})
  add_test(NAME fuzz_${name}
    COMMAND ${PROJECT_SOURCE_DIR}/tests/fuzz/run $<TARGET_FILE:fuzz_${name}> -seed=1 -runs=20000 -verbosity=0)
endforeach()

# A fuzzer loads no module, so it has the sources of this one.
get_target_property(workbook_sources tenon_xlsx SOURCES)
target_sources(fuzz_workbook PRIVATE ${workbook_sources} tests/support/workbook.cpp)
target_link_libraries(fuzz_workbook PRIVATE PkgConfig::zip pugixml::pugixml)
