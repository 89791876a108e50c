pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
find_package(Boost 1.74 CONFIG REQUIRED)
tunemq_library(schemas PUBLIC fmt::fmt
               PRIVATE Boost::headers PkgConfig::RE2 PkgConfig::UTF8PROC PkgConfig::YAML)
target_compile_definitions(tunemq_schemas PRIVATE MSGPACK_NO_BOOST)
set_source_files_properties(base/version.cpp PROPERTIES
                            COMPILE_DEFINITIONS TUNEMQ_VERSION="${PROJECT_VERSION}")
tunemq_light_sources(schemas base/result.cpp base/text.cpp base/value.cpp codec/codec.cpp
                     codec/document.cpp codec/json.cpp codec/packer.cpp codec/tree_builder.cpp)
