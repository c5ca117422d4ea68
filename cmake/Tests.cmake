find_package(Catch2 REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS tests/*.cpp)
add_executable(tenon_tests ${test_sources})
target_link_libraries(tenon_tests PRIVATE tenon_cli Catch2::Catch2)
tenon_module_host(tenon_tests)
add_dependencies(tenon_tests tenon)
# Tests spend their time in the engine, so optimising their own code would only slow the build.
target_compile_options(tenon_tests PRIVATE -O0)

# Only one file sees these paths, so the objects of all the others can be shared between checkouts.
set_source_files_properties(tests/support/paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "TENON_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";TENON_BINARY=\"$<TARGET_FILE:tenon>\"")

list(APPEND CMAKE_MODULE_PATH ${Catch2_DIR})
include(Catch)
catch_discover_tests(tenon_tests)
