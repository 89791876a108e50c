add_subdirectory(blobs)
add_subdirectory(core)

pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
# OpenSSL is loaded when `rediss://` is first used, so only its headers are needed here.
find_package(OpenSSL 1.1.1 REQUIRED)

tunemq_library(broker PUBLIC tunemq_broker_core tunemq_io
                      PRIVATE tunemq_broker_blobs PkgConfig::hiredis PkgConfig::zstd
                              ${CMAKE_DL_LIBS})
target_include_directories(tunemq_broker SYSTEM PRIVATE ${OPENSSL_INCLUDE_DIR})
