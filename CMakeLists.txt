cmake_minimum_required(VERSION 3.22)
project(tenon VERSION 0.1.0 LANGUAGES CXX)

option(TENON_TESTS "Build the tests" ON)
option(TENON_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)

# A layer is a static library of every source file under its folder, linked to what it may include.
function(tenon_layer folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.hpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  if(folder STREQUAL "tools")
    list(FILTER sources EXCLUDE REGEX "/talend/[^/]+$")
  endif()
  cmake_path(GET folder FILENAME name)
  add_library(tenon_${name} STATIC ${sources})
  set_target_properties(tenon_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(tenon_${name} PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(tenon_${name} PUBLIC ${ARGN})
endfunction()

tenon_layer(core
  absl::strings absl::time FastFloat::fast_float fmt::fmt nlohmann_json::nlohmann_json PkgConfig::hwy PkgConfig::re2
  PkgConfig::nettle PkgConfig::utf8proc simdjson::simdjson tomlplusplus::tomlplusplus tenon::xxhash)
tenon_layer(storage
  tenon_core ${CMAKE_DL_LIBS} Iconv::Iconv PkgConfig::isal PkgConfig::zstd tenon::rocksdb Threads::Threads ZLIB::ZLIB)
tenon_layer(parallel tenon_storage TBB::tbb)
tenon_layer(tools tenon_parallel)
# Apart from the other tools, so that libtenon does not need pugixml.
tenon_layer(tools/talend tenon_core pugixml::pugixml)
tenon_layer(cli tenon_tools tenon_talend CLI11::CLI11)
target_compile_definitions(tenon_cli PRIVATE TENON_VERSION="${PROJECT_VERSION}")

include(cmake/Library.cmake)
include(cmake/Modules.cmake)
tenon_module(odbc storage/formats/database/odbc PkgConfig::odbc)
tenon_module(postgres storage/formats/database/postgres PkgConfig::libpq)
tenon_module(parquet storage/formats/parquet PkgConfig::isal PkgConfig::parquet simdjson::simdjson)
tenon_module(xlsx storage/formats/xlsx PkgConfig::zip pugixml::pugixml)

add_executable(tenon cli/main.cpp)
target_link_libraries(tenon PRIVATE tenon_cli)
tenon_module_host(tenon)

if(TENON_TESTS)
  enable_testing()
  include(cmake/Tests.cmake)
  include(cmake/Benchmarks.cmake)
endif()

include(cmake/Package.cmake)
include(cmake/Python.cmake)
include(cmake/Unity.cmake)
