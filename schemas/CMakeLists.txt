tunemq_library(schemas)
target_compile_definitions(tunemq_schemas PRIVATE MSGPACK_NO_BOOST)
set_source_files_properties(version.cpp PROPERTIES
                            COMPILE_DEFINITIONS TUNEMQ_VERSION="${PROJECT_VERSION}")
