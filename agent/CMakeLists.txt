add_subdirectory(core)
add_subdirectory(host)
add_subdirectory(supervisor)

foreach(name fork_server sitecustomize)
  file(READ python/${name}.py ${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS python/${name}.py)
endforeach()
configure_file(python/python_sources.cpp.in python_sources.cpp @ONLY)

tunemq_library(agent PUBLIC tunemq_agent_core tunemq_agent_host tunemq_io tunemq_supervision)
target_sources(tunemq_agent PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/python_sources.cpp")
add_dependencies(tunemq_agent tunemq-supervisor)
