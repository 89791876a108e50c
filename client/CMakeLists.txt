tunemq_library(client PUBLIC tunemq_io)
target_include_directories(tunemq_client PUBLIC include)
add_library(tunemq::client ALIAS tunemq_client)
