# libcurl is loaded when S3 is first used, and its version is checked then. Any headers will do here.
find_package(CURL REQUIRED)
find_package(pugixml REQUIRED)

tunemq_library(broker_blobs PUBLIC tunemq_io PRIVATE pugixml::pugixml ${CMAKE_DL_LIBS})
target_include_directories(tunemq_broker_blobs SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})
