tunemq_library(scaling PUBLIC tunemq_schemas)
