# Each code folder is one target made of the .cpp files in it, so the linker holds the layering.

# tunemq_library(NAME [FOLDERS subfolder...] [PUBLIC target...] [PRIVATE target...])
function(tunemq_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;PUBLIC;PRIVATE")
  list(TRANSFORM arg_FOLDERS APPEND "/*.cpp")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp ${arg_FOLDERS})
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
  file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/tests/${folder}/*.cpp")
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
