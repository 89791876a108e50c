pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc)
tunemq_library(agent_host PUBLIC tunemq_schemas PRIVATE tunemq_io PkgConfig::HWLOC ${CMAKE_DL_LIBS})
