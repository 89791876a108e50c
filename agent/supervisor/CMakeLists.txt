# What the agent shares with its supervisors.
add_library(tunemq_supervision STATIC channel.cpp confine.cpp process_tree.cpp)
target_link_libraries(tunemq_supervision PUBLIC tunemq_io)

# Each shared library adds to the start and to every fork, so it has the C++ runtime built in, and
# takes our archives without the libraries that they bring along.
add_executable(tunemq-supervisor fork_server.cpp main.cpp spawn.cpp stacks.cpp supervisor.cpp)
target_include_directories(tunemq-supervisor PRIVATE "${PROJECT_SOURCE_DIR}")
foreach(archive tunemq_supervision tunemq_io tunemq_schemas)
  target_link_libraries(tunemq-supervisor PRIVATE "$<TARGET_FILE:${archive}>")
  add_dependencies(tunemq-supervisor ${archive})
endforeach()
target_link_options(tunemq-supervisor PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
install(TARGETS tunemq-supervisor COMPONENT program)
