# The Python package (docs/reference/python.md). It is built in python/tenon, where it can be imported as it is.
# The component `python` installs it into a prefix, which thereby becomes the package: see bindings/python/wheel/backend.py.

set(TENON_PYTHON "" CACHE FILEPATH "A Python 3.12 or later that has nanobind, to build the Python package with")
if(NOT TENON_PYTHON)
  return()
endif()

set(Python_EXECUTABLE ${TENON_PYTHON})
find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
execute_process(COMMAND ${TENON_PYTHON} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB native_sources CONFIGURE_DEPENDS bindings/python/native/*.cpp)
nanobind_add_module(tenon_python STABLE_ABI NB_DOMAIN tenon NB_SUPPRESS_WARNINGS ${native_sources})
set(package ${PROJECT_BINARY_DIR}/python/tenon)
# Its types are those of libtenon, which it must see as the same.
set_target_properties(tenon_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package} CXX_VISIBILITY_PRESET default)
target_compile_definitions(tenon_python PRIVATE TENON_VERSION="${PROJECT_VERSION}")
# libtenon comes first, so the archives supply only what it lacks, which is the reading of flags.
target_link_libraries(tenon_python PRIVATE tenon_library tenon_cli)
set(python_exports ${PROJECT_BINARY_DIR}/python.map)
file(CONFIGURE OUTPUT ${python_exports} CONTENT "{ global: PyInit__native; local: *; };\n")
target_link_options(tenon_python PRIVATE LINKER:--version-script=${python_exports})
add_dependencies(tenon_python tenon_installables)

file(MAKE_DIRECTORY ${package})
file(GLOB package_files CONFIGURE_DEPENDS bindings/python/tenon/*.py bindings/python/tenon/*.pyi
  bindings/python/tenon/py.typed)
foreach(file IN LISTS package_files ITEMS ${PROJECT_BINARY_DIR}/lib)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()

set(rpath "$ORIGIN/lib:$ORIGIN/lib/tenon:$ORIGIN/lib/tenon/cxx")
set_target_properties(tenon_python PROPERTIES
  INSTALL_RPATH ${rpath} INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
target_link_options(tenon_python PRIVATE LINKER:--disable-new-dtags)
install(TARGETS tenon_python DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
install(FILES ${package_files} DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
install(FILES ${NB_DIR}/../nanobind-${nanobind_VERSION}.dist-info/licenses/LICENSE
  DESTINATION share/doc/tenon/licences/nanobind OPTIONAL COMPONENT python EXCLUDE_FROM_ALL)
if(TENON_CARRY_LIBRARIES)
  install(CODE "file(RPATH_SET FILE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/$<TARGET_FILE_NAME:tenon_python>\"
    NEW_RPATH \"${rpath}\")" COMPONENT python EXCLUDE_FROM_ALL)
endif()

if(TARGET tenon_tests)
  file(GLOB python_tests CONFIGURE_DEPENDS tests/python/test_*.py)
  foreach(file IN LISTS python_tests)
    cmake_path(GET file STEM name)
    add_test(NAME python_${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/python/run ${PROJECT_BINARY_DIR} ${name})
    set_tests_properties(python_${name} PROPERTIES SKIP_RETURN_CODE 4)
  endforeach()
endif()
