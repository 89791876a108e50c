add_custom_target(benchmarks)
add_subdirectory(agent)
add_subdirectory(scale)
add_subdirectory(search)
