tunemq_sources(sources "${PROJECT_SOURCE_DIR}" cli)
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

# A busy broker does a third more with it than with glibc's allocator. A sanitizer brings its own.
pkg_check_modules(JEMALLOC IMPORTED_TARGET jemalloc)
if(JEMALLOC_FOUND AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_link_libraries(tunemq PRIVATE PkgConfig::JEMALLOC)
endif()
