# With the preset `fuzz` these are libFuzzer programs. In any other build they are tests that
# replay their seeds, among which are the inputs that once found a fault.
add_custom_target(fuzzers)

function(tunemq_fuzzer name)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  add_dependencies(fuzzers fuzz_${name})
  if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    return()
  endif()
  target_sources(fuzz_${name} PRIVATE replay.cpp)
  target_compile_options(fuzz_${name} PRIVATE -O0)
  add_dependencies(tests fuzz_${name})
  file(GLOB seeds CONFIGURE_DEPENDS seeds/${name}/*)
  add_test(NAME Fuzz.${name} COMMAND fuzz_${name} ${seeds})
endfunction()

find_package(LibArchive REQUIRED)
tunemq_fuzzer(spec tunemq_schemas)
tunemq_fuzzer(wire tunemq_schemas)
tunemq_fuzzer(output tunemq_agent_core)
tunemq_fuzzer(archive tunemq_io LibArchive::LibArchive)
