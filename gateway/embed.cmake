# Writes OUTPUT, a C++ file that holds each of FILES as an asset under its path in ROOT.
# A file from elsewhere goes under its base name.

set(entries "")
foreach(path IN LISTS FILES)
  file(RELATIVE_PATH name "${ROOT}" "${path}")
  if(name MATCHES "^\\.\\./")
    cmake_path(GET path FILENAME name)
  endif()
  file(SIZE "${path}" size)
  file(READ "${path}" bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND entries "    {\"${name}\", {\"${bytes}\", ${size}}},\n")
endforeach()

file(WRITE "${OUTPUT}" "#include \"gateway/assets.hpp\"
#pragma GCC diagnostic ignored \"-Woverlength-strings\"
namespace tunemq::gateway {
constexpr Asset kAssets[] = {
${entries}};
std::span<const Asset> assets() { return kAssets; }
}
")
