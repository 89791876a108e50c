# A toolchain file for Debian's cross-compiler. CMAKE_SYSROOT must name a folder into which Debian's
# arm64 packages were unpacked, as packaging/builder/debian_arm64.py does.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CMAKE_SYSROOT)
set(HAS_MOLD OFF CACHE INTERNAL "")

foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(ENV{PKG_CONFIG_SYSROOT_DIR} "${CMAKE_SYSROOT}")
set(ENV{PKG_CONFIG_LIBDIR}
    "${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu/pkgconfig:${CMAKE_SYSROOT}/usr/share/pkgconfig")

# As in conda-forge.cmake, only the parts of libarchive that are called are linked.
set(LibArchive_LIBRARY "${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu/libarchive.a" CACHE FILEPATH "")
foreach(kind EXE MODULE SHARED)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT
      "-Wl,--gc-sections,--exclude-libs,libarchive.a,--copy-dt-needed-entries")
endforeach()
set(CMAKE_CXX_STANDARD_LIBRARIES "-lzstd -lacl")
