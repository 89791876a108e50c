find_package(GTest REQUIRED)
include(GoogleTest)
add_custom_target(tests)

tunemq_test(schemas tunemq_schemas tunemq_search)
tunemq_test(golden tunemq_io)
tunemq_test(search tunemq_search)
tunemq_test(io tunemq_io)
tunemq_test(agent/core tunemq_agent_core)
tunemq_test(agent/host tunemq_agent_host tunemq_io)
tunemq_test(agent tunemq_agent)
tunemq_test(broker/core tunemq_broker_core)
tunemq_test(broker/blobs tunemq_broker_blobs)
tunemq_test(broker tunemq_broker)
tunemq_test(simulation tunemq_agent_core tunemq_broker)
# It runs a thousand seeds, which repays the optimiser.
target_compile_options(simulation_test PRIVATE $<$<CONFIG:Release>:-O2>)
tunemq_test(client tunemq_client)
tunemq_test(cli/scaling tunemq_scaling)

add_library(fake_nvml MODULE EXCLUDE_FROM_ALL support/fake_nvml.cpp)
add_dependencies(agent_host_test fake_nvml)
set_source_files_properties(agent/host/discovery_test.cpp PROPERTIES
                            COMPILE_DEFINITIONS FAKE_NVML="$<TARGET_FILE:fake_nvml>")
add_dependencies(client_test tunemq)

add_subdirectory(fuzz)
