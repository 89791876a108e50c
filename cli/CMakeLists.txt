file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(tunemq ${sources})
target_link_libraries(tunemq PRIVATE
  tunemq_agent
  tunemq_broker
  tunemq_client
  tunemq_gateway
  tunemq_io
  tunemq_search
)
install(TARGETS tunemq COMPONENT program)
