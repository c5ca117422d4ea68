# libtenon: every layer below the command line, for other programs. docs/reference/library.md is its manual.
#
# The program has its own copy of the same objects. It starts sooner that way, since an executable can hold an archive
# of RocksDB that a shared library cannot.

add_library(tenon_library SHARED
  $<TARGET_OBJECTS:tenon_core> $<TARGET_OBJECTS:tenon_storage> $<TARGET_OBJECTS:tenon_parallel>
  $<TARGET_OBJECTS:tenon_tools>)
set_target_properties(tenon_library PROPERTIES
  OUTPUT_NAME tenon EXPORT_NAME tenon LINKER_LANGUAGE CXX LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_link_libraries(tenon_library PRIVATE $<BUILD_INTERFACE:tenon_parallel>)
target_compile_features(tenon_library INTERFACE cxx_std_20)

# Only tenon's own names are exported, so a host may have another RocksDB. Threads of oneTBB and RocksDB outlive a run,
# so the library is never unloaded.
set(exports ${PROJECT_BINARY_DIR}/exports.map)
file(CONFIGURE OUTPUT ${exports} CONTENT "{ global: *5tenon*; local: *; };\n")
target_link_options(tenon_library PRIVATE
  LINKER:--version-script=${exports} LINKER:-Bsymbolic-functions LINKER:--no-undefined LINKER:-z,nodelete)

# Listed for clang-tidy. The tests build them against an installed copy.
file(GLOB example_sources CONFIGURE_DEPENDS examples/embed/*.cpp)
add_library(tenon_examples OBJECT EXCLUDE_FROM_ALL ${example_sources})
target_include_directories(tenon_examples PRIVATE include)
