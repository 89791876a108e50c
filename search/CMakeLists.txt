find_package(Eigen3 REQUIRED NO_MODULE)
tunemq_library(search PUBLIC tunemq_schemas PRIVATE Eigen3::Eigen)

# Model fitting is tens of times slower unoptimised, too slow even for tests.
if(NOT CMAKE_BUILD_TYPE STREQUAL "Release")
  set_source_files_properties(
    climb.cpp cmaes.cpp gaussian_process.cpp importance.cpp improvement.cpp minimize.cpp tpe.cpp warp.cpp
    PROPERTIES COMPILE_OPTIONS -O2)
endif()
