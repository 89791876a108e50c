find_package(Eigen3 REQUIRED NO_MODULE)
tunemq_library(search PUBLIC tunemq_schemas PRIVATE Eigen3::Eigen)

# Model fitting is tens of times slower unoptimised, too slow even for tests.
if(NOT CMAKE_BUILD_TYPE STREQUAL "Release")
  set_source_files_properties(
    analysis/importance.cpp analysis/loss_model.cpp gp/fit.cpp gp/gaussian_process.cpp
    gp/improvement.cpp gp/minimize.cpp gp/pattern_search.cpp gp/relevance.cpp gp/warp.cpp
    samplers/cmaes.cpp samplers/cost_model.cpp samplers/tpe.cpp
    PROPERTIES COMPILE_OPTIONS -O2)
endif()
