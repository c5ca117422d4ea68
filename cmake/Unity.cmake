# A target's sources are compiled a folder at a time. Most of a compiler's time goes to library headers and their
# templates, so this is several times quicker. In return, private names must differ between the files of a folder.
# It is included last, to see every target. -DCMAKE_UNITY_BUILD=OFF compiles each file by itself.

get_directory_property(targets BUILDSYSTEM_TARGETS)
foreach(target IN LISTS targets)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  list(FILTER sources EXCLUDE REGEX "/nanobind/")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    # A macro that configures a library's header must come before its first inclusion, and a program has one main.
    file(STRINGS ${source} must_be_alone REGEX "^(#define|int main)")
    if(NOT must_be_alone)
      cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE folder)
      cmake_path(GET folder PARENT_PATH folder)
      string(MAKE_C_IDENTIFIER ${folder} group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endforeach()
