# Users build these as their comments say. The targets here let the linter and editors see them.
add_executable(anneal annealing/anneal.cpp)
target_include_directories(anneal PRIVATE ../client/include)
add_executable(own_searcher own_searcher/own_searcher.cpp)
target_link_libraries(own_searcher PRIVATE tunemq::client)
