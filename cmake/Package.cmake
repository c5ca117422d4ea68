# What `cmake --install` and CPack put where. docs/installing.md gives the layout.

option(TENON_CARRY_LIBRARIES "Install a private copy of every library that tenon needs, but for the C library" ON)

# tenon_installed(TARGET FOLDER) installs TARGET, which then looks for libraries in lib/tenon, wherever that has moved.
function(tenon_installed target folder)
  file(RELATIVE_PATH private /${folder} /lib/tenon)
  set(rpath "$ORIGIN/${private}:$ORIGIN/${private}/cxx")
  # Left to itself, CMake would pad the built file's path with empty entries, which stand for the working folder.
  set_target_properties(${target} PROPERTIES
    INSTALL_RPATH ${rpath} INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags) # so that the path serves those libraries too
  install(TARGETS ${target} ${ARGN} DESTINATION ${folder})
  add_dependencies(tenon_installables ${target})
  set_property(GLOBAL APPEND PROPERTY tenon_built_files "\"$<TARGET_FILE:${target}>\"")
  if(TENON_CARRY_LIBRARIES)
    install(CODE "file(RPATH_SET
      FILE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${folder}/$<TARGET_FILE_NAME:${target}>\" NEW_RPATH \"${rpath}\")")
  endif()
endfunction()

# The man page and the completions come from the program's own table of commands.
function(tenon_generated kind file)
  set(built ${PROJECT_BINARY_DIR}/generated/${kind})
  add_custom_command(OUTPUT ${built} DEPENDS tenon
    COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/generated COMMAND tenon generate ${kind} > ${built})
  target_sources(tenon_installables PRIVATE ${built})
  cmake_path(GET file PARENT_PATH folder)
  cmake_path(GET file FILENAME name)
  install(FILES ${built} DESTINATION ${folder} RENAME ${name})
endfunction()

add_custom_target(tenon_installables ALL)

tenon_installed(tenon bin)
tenon_installed(tenon_library lib EXPORT tenon INCLUDES DESTINATION include LIBRARY)
get_property(modules GLOBAL PROPERTY tenon_built_modules)
foreach(module IN LISTS modules)
  tenon_installed(${module} lib/tenon)
  tenon_installed(${module}_for_library lib/tenon/library)
endforeach()

tenon_generated(man share/man/man1/tenon.1)
tenon_generated(bash share/bash-completion/completions/tenon)
tenon_generated(zsh share/zsh/site-functions/_tenon)

install(DIRECTORY include/tenon DESTINATION include)
install(FILES bindings/python/tenon/spark.py DESTINATION share/tenon RENAME tenon_spark.py)
install(FILES LICENSE README.md DESTINATION share/doc/tenon)
install(DIRECTORY docs examples DESTINATION share/doc/tenon PATTERN out EXCLUDE PATTERN build EXCLUDE)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(tenonConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT tenon NAMESPACE tenon:: FILE tenonTargets.cmake DESTINATION lib/cmake/tenon)
install(FILES cmake/tenonConfig.cmake ${PROJECT_BINARY_DIR}/tenonConfigVersion.cmake DESTINATION lib/cmake/tenon)

if(TENON_CARRY_LIBRARIES)
  # A header of each library that is compiled in, by which to find its licence.
  set(compiled_in CLI/CLI.hpp fast_float/fast_float.h nlohmann/json.hpp rocksdb/db.h toml++/toml.h xxhash.h)
  foreach(header IN LISTS compiled_in)
    find_file(path ${header} NO_CACHE REQUIRED HINTS ${rocksdb_INCLUDE_DIRS} ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
    set_property(GLOBAL APPEND PROPERTY tenon_built_files "\"${path}\"")
    unset(path)
  endforeach()
  get_property(files GLOBAL PROPERTY tenon_built_files)
  list(JOIN files " " files)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY
    COMMAND \"${PROJECT_SOURCE_DIR}/cmake/carry.sh\" \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\" ${files})")
endif()

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME tenon-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)

# A sanitizer's runtime has to be a program's first library, so such a build is not one to embed.
set(installed_test "an installed tenon and its library need nothing of the build")
if(TARGET tenon_tests AND (TENON_SANITIZE OR NOT TENON_CARRY_LIBRARIES))
  tenon_skipped_test(${installed_test})
elseif(TARGET tenon_tests)
  add_test(NAME ${installed_test}
    COMMAND ${PROJECT_SOURCE_DIR}/tests/package/installed.sh ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR} ${CMAKE_CXX_COMPILER})
endif()
