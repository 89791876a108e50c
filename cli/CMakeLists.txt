add_subdirectory(scaling)

tunemq_sources(sources "${PROJECT_SOURCE_DIR}" cli)
add_executable(tunemq ${sources})
target_link_libraries(tunemq PRIVATE
  tunemq_agent
  tunemq_broker
  tunemq_client
  tunemq_gateway
  tunemq_io
  tunemq_scaling
  tunemq_search
)
install(TARGETS tunemq COMPONENT program)

# A busy broker does a third more with it than with glibc's allocator. A sanitizer brings its own.
find_library(JEMALLOC_LIBRARY jemalloc)
if(JEMALLOC_LIBRARY AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_link_libraries(tunemq PRIVATE "${JEMALLOC_LIBRARY}")
endif()
