add_subdirectory(blobs)
add_subdirectory(core)

pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)
tunemq_library(broker PUBLIC tunemq_broker_core tunemq_io
                      PRIVATE tunemq_broker_blobs PkgConfig::hiredis)
