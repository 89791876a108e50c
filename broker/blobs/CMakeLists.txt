tunemq_library(broker_blobs PUBLIC tunemq_io)
