# The libraries that several folders share, and those that consist of headers alone. Every library
# is looked for while configuring, because a build that cannot configure turns to conda-forge.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)

foreach(header CLI/CLI.hpp msgpack/unpack.hpp nlohmann/json.hpp zmq.hpp)
  string(MAKE_C_IDENTIFIER "FOLDER_OF_${header}" folder)
  find_path(${folder} ${header} REQUIRED)
endforeach()
