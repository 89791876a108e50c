# libcurl is loaded at run time, so only its headers are needed here.
find_package(CURL 7.88 REQUIRED)

tunemq_library(broker_blobs PUBLIC tunemq_io PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(tunemq_broker_blobs SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})
