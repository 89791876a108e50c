cmake_minimum_required(VERSION 3.22)
project(tunemq VERSION 0.3.0 LANGUAGES CXX
        DESCRIPTION "Hyperparameter search and batch jobs for any program")

option(TUNEMQ_TESTS "Define the targets `tests` and `benchmarks`" ON)
option(TUNEMQ_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)

include(GNUInstallDirs)
include(cmake/toolchain.cmake)
include(cmake/libraries.cmake)
include(cmake/targets.cmake)

add_subdirectory(schemas)
add_subdirectory(search)
add_subdirectory(io)
add_subdirectory(broker)
add_subdirectory(agent)
add_subdirectory(client)
add_subdirectory(gateway)
add_subdirectory(cli)
add_subdirectory(packaging)

if(TUNEMQ_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
  add_subdirectory(examples EXCLUDE_FROM_ALL)
endif()
