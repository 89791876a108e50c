# A program outside tunemq's own build. It needs the installed library:
#
#     cmake -S examples/own_searcher -B build-example && cmake --build build-example

cmake_minimum_required(VERSION 3.20)
project(own_searcher LANGUAGES CXX)

find_package(tunemq REQUIRED)
add_executable(own_searcher own_searcher.cpp)
target_link_libraries(own_searcher PRIVATE tunemq::client)
