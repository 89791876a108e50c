# What the agent and `tunemq try` share with supervisors.
add_library(tunemq_supervision STATIC channel.cpp process_tree.cpp spawn.cpp strict_sandbox.cpp)
target_link_libraries(tunemq_supervision PUBLIC tunemq_io)

# Each shared library adds to the start and to every fork, so it has the C++ runtime built in, and
# takes only those of our objects that need no library.
add_executable(tunemq-supervisor fork_server.cpp main.cpp stacks.cpp supervisor.cpp)
target_include_directories(tunemq-supervisor PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(tunemq-supervisor PRIVATE "$<TARGET_FILE:tunemq_supervision>")
add_dependencies(tunemq-supervisor tunemq_supervision)
foreach(folder io schemas)
  get_target_property(light tunemq_${folder} LIGHT_SOURCES)
  list(JOIN light "|" pattern)
  target_sources(tunemq-supervisor PRIVATE
                 "$<FILTER:$<TARGET_OBJECTS:tunemq_${folder}>,INCLUDE,/(${pattern})>")
endforeach()
target_link_options(tunemq-supervisor PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
install(TARGETS tunemq-supervisor COMPONENT program)
