find_package(Eigen3 REQUIRED NO_MODULE)
tunemq_library(search FOLDERS stopping PUBLIC tunemq_schemas PRIVATE Eigen3::Eigen)
