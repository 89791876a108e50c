add_subdirectory(core)
add_subdirectory(host)
add_subdirectory(supervisor)

# The Python files that trials import are built into the program; see python/python_files.hpp.
file(GLOB_RECURSE python_files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/python"
     python/*.py)
set(embedded "")
foreach(path IN LISTS python_files)
  file(READ python/${path} text)
  string(APPEND embedded "    {\"${path}\", R\"python(${text})python\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS python/${path})
endforeach()
configure_file(python/embedded_files.cpp.in embedded_files.cpp @ONLY)

tunemq_library(agent PUBLIC tunemq_agent_core tunemq_agent_host tunemq_io tunemq_supervision)
target_sources(tunemq_agent PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp")
add_dependencies(tunemq_agent tunemq-supervisor)
