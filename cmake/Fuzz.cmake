# The fuzz targets. The preset `fuzz` links them with libFuzzer, and every other with a stand-in.
add_library(tenon_fuzzed OBJECT
  tests/fuzz/target.cpp tests/unit/expression_table.cpp storage/parquet/page_header.cpp storage/parquet/snappy.cpp)

if(TENON_FUZZ)
  # Only what the targets reach is compiled, which is about a quarter of the engine.
  file(GLOB_RECURSE fuzzed CONFIGURE_DEPENDS
    core/base/*.cpp core/expr/*.cpp core/rows/*.cpp core/value/*.cpp storage/file/*.cpp storage/scratch/*.cpp)
  foreach(name cutter decode header layout split stream text_stream)
    list(APPEND fuzzed storage/source/${name}.cpp)
  endforeach()
  add_library(tenon_reached STATIC ${fuzzed} core/join/answer_pages.cpp storage/store/page.cpp)
  target_include_directories(tenon_reached PUBLIC $<TARGET_PROPERTY:tenon_core,INTERFACE_INCLUDE_DIRECTORIES>)
  foreach(layer core storage)
    get_target_property(libraries tenon_${layer} LINK_LIBRARIES)
    list(REMOVE_ITEM libraries tenon_core)
    target_link_libraries(tenon_reached PUBLIC ${libraries})
  endforeach()
  target_link_libraries(tenon_fuzzed PUBLIC tenon_reached -fsanitize=fuzzer)
else()
  target_sources(tenon_fuzzed PRIVATE tests/fuzz/blind.cpp)
  target_link_libraries(tenon_fuzzed PUBLIC tenon_storage)
endif()

add_custom_target(tenon_fuzzers)
foreach(name delimited expressions pages parquet_header snappy values)
  add_executable(fuzz_${name} tests/fuzz/${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE tenon_fuzzed)
  add_dependencies(tenon_fuzzers fuzz_${name})
  add_test(NAME fuzz_${name}
    COMMAND ${PROJECT_SOURCE_DIR}/tests/fuzz/run $<TARGET_FILE:fuzz_${name}> -seed=1 -runs=20000 -verbosity=0)
endforeach()
