# A toolchain file for the environment of packaging/conda-forge.txt. It must be given to that
# environment's own cmake, and then takes no compiler, header or library from the system.

cmake_path(GET CMAKE_COMMAND PARENT_PATH conda_programs)
cmake_path(GET conda_programs PARENT_PATH conda_prefix)

set(CMAKE_CXX_COMPILER "${conda_programs}/${CMAKE_HOST_SYSTEM_PROCESSOR}-conda-linux-gnu-g++")
set(CMAKE_MAKE_PROGRAM "${conda_programs}/ninja" CACHE FILEPATH "")
set(PKG_CONFIG_EXECUTABLE "${conda_programs}/pkg-config.bin" CACHE FILEPATH "")
set(ENV{PKG_CONFIG_LIBDIR} "${conda_prefix}/lib/pkgconfig:${conda_prefix}/share/pkgconfig")
unset(ENV{PKG_CONFIG_PATH})
set(HAS_MOLD OFF CACHE INTERNAL "")

set(CMAKE_PREFIX_PATH "${conda_prefix}")
set(CMAKE_FIND_ROOT_PATH "${conda_prefix}")
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES "${conda_prefix}/include")

# The linker drops the parts of libarchive that are not called, and so needs only zstd for it.
# But before it drops them, it fails on their calls into the libraries that others load, such as
# zlib, unless it may link those too.
set(archive_options --gc-sections,--exclude-libs,libarchive.a,--copy-dt-needed-entries)
set(LibArchive_LIBRARY "${conda_prefix}/lib/libarchive.a" CACHE FILEPATH "")
foreach(kind EXE MODULE SHARED)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT
      "-Wl,${archive_options} \"-L${conda_prefix}/lib\" \"-Wl,-rpath,${conda_prefix}/lib\"")
endforeach()
# The environment's <iconv.h> is that of libiconv. The other three are part of glibc only from 2.34.
set(CMAKE_CXX_STANDARD_LIBRARIES "-lzstd -liconv -ldl -lpthread -lrt")

set(TUNEMQ_D3 "${conda_prefix}/share/d3/d3.min.js" CACHE FILEPATH "")
set(TUNEMQ_D3_LICENSE "${conda_prefix}/share/d3/copyright" CACHE FILEPATH "")
