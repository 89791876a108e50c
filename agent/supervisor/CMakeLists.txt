# What the agent shares with its supervisors.
add_library(tunemq_supervision STATIC channel.cpp confine.cpp process_tree.cpp)
target_link_libraries(tunemq_supervision PUBLIC tunemq_io)

# It uses only io's descriptors and files, so the linker drops ZeroMQ and the other libraries.
# With the C++ runtime built in, it starts sooner and has fewer mappings to fork.
add_executable(tunemq-supervisor fork_server.cpp main.cpp spawn.cpp stacks.cpp supervisor.cpp)
target_link_libraries(tunemq-supervisor PRIVATE tunemq_supervision)
target_link_options(tunemq-supervisor PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
install(TARGETS tunemq-supervisor COMPONENT program)
