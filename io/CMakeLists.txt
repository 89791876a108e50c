tunemq_library(io PUBLIC tunemq_schemas Threads::Threads)
