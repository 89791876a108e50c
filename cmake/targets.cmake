# Each folder with a CMakeLists.txt is one target, so the linker holds the layering.

# tunemq_sources(VARIABLE ROOT FOLDER): the .cpp files in and below ROOT/FOLDER, except for those of
# subfolders that are targets themselves. ROOT is the project, or tests/, which mirrors it.
function(tunemq_sources variable root folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${root}/${folder}/*.cpp")
  file(GLOB inner_targets RELATIVE "${PROJECT_SOURCE_DIR}"
       "${PROJECT_SOURCE_DIR}/${folder}/*/CMakeLists.txt")
  foreach(inner IN LISTS inner_targets)
    cmake_path(GET inner PARENT_PATH inner)
    file(GLOB_RECURSE theirs "${root}/${inner}/*.cpp")
    list(REMOVE_ITEM sources ${theirs} "")
  endforeach()
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# tunemq_library(NAME [PUBLIC target...] [PRIVATE target...])
function(tunemq_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PUBLIC;PRIVATE")
  file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  tunemq_sources(sources "${PROJECT_SOURCE_DIR}" "${folder}")
  add_library(tunemq_${name} STATIC ${sources})
  target_include_directories(tunemq_${name} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>")
  target_link_libraries(tunemq_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

# tunemq_light_sources(NAME file...): those of a library that need no third-party one. Each stays
# an object of its own, for the supervisor to take.
function(tunemq_light_sources name)
  set_source_files_properties(${ARGN} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  set_property(TARGET tunemq_${name} PROPERTY LIGHT_SOURCES ${ARGN})
endfunction()

# tunemq_test(FOLDER target...): one GoogleTest program from the .cpp files in tests/FOLDER.
# Test code is not optimised, which halves the time to compile it.
function(tunemq_test folder)
  tunemq_sources(sources "${PROJECT_SOURCE_DIR}/tests" "${folder}")
  if(NOT sources)
    return()
  endif()
  string(REPLACE "/" "_" name "${folder}_test")
  add_executable(${name} EXCLUDE_FROM_ALL ${sources})
  target_compile_options(${name} PRIVATE -O0)
  target_compile_definitions(${name} PRIVATE _GLIBCXX_ASSERTIONS)
  target_link_libraries(${name} PRIVATE ${ARGN} GTest::gmock_main)
  add_dependencies(tests ${name})
  gtest_discover_tests(${name} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
                       DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 600)
endfunction()
