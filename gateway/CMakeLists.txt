find_package(Boost 1.74 CONFIG REQUIRED)
find_file(TUNEMQ_D3 d3.min.js PATHS /usr/share/javascript/d3 REQUIRED
          DOC "D3 version 3, which is built into the dashboard (Debian: libjs-d3)")
find_file(TUNEMQ_D3_LICENSE copyright PATHS /usr/share/doc/libjs-d3 NO_DEFAULT_PATH
          DOC "The licence of D3, which goes wherever D3 does")

file(GLOB_RECURSE assets CONFIGURE_DEPENDS web/*)
list(APPEND assets "${TUNEMQ_D3}")
if(TUNEMQ_D3_LICENSE)
  list(APPEND assets "${TUNEMQ_D3_LICENSE}")
endif()
add_custom_command(
  OUTPUT embedded_assets.cpp
  COMMAND "${CMAKE_COMMAND}" "-DFILES=${assets}" -DOUTPUT=embedded_assets.cpp
          "-DROOT=${CMAKE_CURRENT_SOURCE_DIR}/web"
          -P "${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake"
  DEPENDS ${assets} embed.cmake
  COMMENT "Embedding the dashboard"
  VERBATIM
)

tunemq_library(gateway PUBLIC tunemq_client PRIVATE Boost::headers)
target_sources(tunemq_gateway PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/embedded_assets.cpp")
