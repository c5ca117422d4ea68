# The tests that the preset `races` runs under ThreadSanitizer. Every other only lists their sources, for clang-tidy.
add_executable(planted_race EXCLUDE_FROM_ALL tests/races/planted.cpp tests/support/folder.cpp)
target_link_libraries(planted_race PRIVATE tenon_parallel)
if(NOT TENON_RACES)
  return()
endif()

target_include_directories(tenon_parallel BEFORE PRIVATE tests/races)

file(GLOB property_sources CONFIGURE_DEPENDS tests/property/*.cpp)
add_executable(tenon_races ${property_sources} tests/merge/truth_test.cpp tests/unit/sink_test.cpp
  tests/support/folder.cpp tests/support/in_process.cpp tests/support/main.cpp tests/support/paths.cpp
  tests/support/workbook.cpp)
target_link_libraries(tenon_races PRIVATE tenon_parallel Catch2::Catch2)
tenon_module_host(tenon_races)
target_compile_options(tenon_races PRIVATE -O0)
add_dependencies(tenon_races planted_race)

add_test(NAME races COMMAND tenon_races)
add_test(NAME planted_race COMMAND planted_race)
set_tests_properties(planted_race PROPERTIES PASS_REGULAR_EXPRESSION "SUMMARY: ThreadSanitizer: data race [^ ]*planted.cpp")
