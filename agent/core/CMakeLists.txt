pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
tunemq_library(agent_core PUBLIC tunemq_schemas PRIVATE tunemq_search PkgConfig::RE2)
