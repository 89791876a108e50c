pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
tunemq_library(client PUBLIC tunemq_io PRIVATE PkgConfig::RE2)
target_include_directories(tunemq_client PUBLIC include)
add_library(tunemq::client ALIAS tunemq_client)

# What is installed is one shared library, so that its users need none of our dependencies' headers.
add_library(tunemq_shared SHARED $<TARGET_OBJECTS:tunemq_client> $<TARGET_OBJECTS:tunemq_schemas>)
target_link_libraries(tunemq_shared PRIVATE tunemq_io)
target_link_options(tunemq_shared PRIVATE LINKER:--no-undefined)
target_compile_features(tunemq_shared INTERFACE cxx_std_20)
set_target_properties(tunemq_shared PROPERTIES
  OUTPUT_NAME tunemq
  EXPORT_NAME client
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
)

include(CMakePackageConfigHelpers)
# A program written against a release compiles with every later one.
write_basic_package_version_file(tunemq-config-version.cmake COMPATIBILITY AnyNewerVersion)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tunemq)

install(TARGETS tunemq_shared EXPORT tunemq COMPONENT development
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/tunemq TYPE INCLUDE COMPONENT development)

# Programs include these as <tunemq/schemas/NAME.hpp>, which forwards to the header in its folder.
set(schemas_folder ${CMAKE_INSTALL_INCLUDEDIR}/tunemq/schemas)
foreach(header base/enums base/resources base/result base/text base/units base/value codec/json
               messages/commands messages/experiment_records messages/fleet_records
               messages/queries messages/records messages/requests messages/trial_records
               spec/space spec/spec)
  cmake_path(GET header PARENT_PATH folder)
  cmake_path(GET header FILENAME name)
  file(CONFIGURE OUTPUT forwarding/${name}.hpp CONTENT "#include \"${header}.hpp\"\n")
  install(FILES ${PROJECT_SOURCE_DIR}/schemas/${header}.hpp DESTINATION ${schemas_folder}/${folder}
          COMPONENT development)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/forwarding/${name}.hpp DESTINATION ${schemas_folder}
          COMPONENT development)
endforeach()

install(EXPORT tunemq NAMESPACE tunemq:: FILE tunemq-config.cmake DESTINATION ${package_folder}
        COMPONENT development)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tunemq-config-version.cmake DESTINATION ${package_folder}
        COMPONENT development)
