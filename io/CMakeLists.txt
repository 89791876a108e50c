find_package(LibArchive REQUIRED)
find_package(spdlog REQUIRED)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET GLOBAL libsodium)
pkg_check_modules(zmq REQUIRED libzmq)
# libzmq's pkg-config flags name every optional transport's headers, which nothing here needs.
find_library(ZMQ_LIBRARY zmq HINTS ${zmq_LIBRARY_DIRS} REQUIRED)

tunemq_library(io PUBLIC tunemq_schemas Threads::Threads
                  PRIVATE "${ZMQ_LIBRARY}" LibArchive::LibArchive PkgConfig::sodium spdlog::spdlog)
tunemq_light_sources(io files/fd.cpp files/files.cpp process/process.cpp process/start_process.cpp)
