# What is installed beside the programs, the wheel's launcher, and the two Debian packages that
# scripts/package builds: tunemq and libtunemq-dev.

add_executable(tunemq-launcher EXCLUDE_FROM_ALL launcher.cpp)
target_compile_definitions(tunemq-launcher PRIVATE TUNEMQ_VERSION="${PROJECT_VERSION}")
# With nothing to load but the C library, it adds little to the time that a command takes to start.
target_link_options(tunemq-launcher PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
install(TARGETS tunemq-launcher DESTINATION . COMPONENT launcher EXCLUDE_FROM_ALL)

set(share ${CMAKE_INSTALL_DATADIR})
install(FILES completions/tunemq.bash RENAME tunemq
        DESTINATION ${share}/bash-completion/completions COMPONENT program)
install(FILES completions/tunemq.zsh RENAME _tunemq
        DESTINATION ${share}/zsh/vendor-completions COMPONENT program)
install(FILES completions/tunemq.fish DESTINATION ${share}/fish/vendor_completions.d
        COMPONENT program)
install(FILES systemd/tunemq-agent.service systemd/tunemq-broker.service
        DESTINATION lib/systemd/system COMPONENT program)
install(FILES systemd/sysusers.conf RENAME tunemq.conf DESTINATION lib/sysusers.d COMPONENT program)
# Not under doc/, which slim images leave out.
install(DIRECTORY ../examples DESTINATION ${share}/tunemq COMPONENT program USE_SOURCE_PERMISSIONS
        PATTERN __pycache__ EXCLUDE PATTERN .tunemq EXCLUDE REGEX "examples/CMakeLists.txt" EXCLUDE)
install(DIRECTORY ../docs/ TYPE DOC COMPONENT program)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The tunemq maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_COMPONENTS_ALL program development)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_PROGRAM_PACKAGE_NAME tunemq)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PROGRAM_DESCRIPTION "The command line, the broker and the agent.")
set(CPACK_DEBIAN_PROGRAM_PACKAGE_DEPENDS "redis-server (>= 5:7.0)")
set(CPACK_DEBIAN_PROGRAM_PACKAGE_RECOMMENDS "ca-certificates, libcurl4, libssl3")
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SUGGESTS "gdb, python3-sklearn")
set(CPACK_DEBIAN_PROGRAM_PACKAGE_CONTROL_EXTRA "${CMAKE_CURRENT_SOURCE_DIR}/debian/postinst"
                                               "${CMAKE_CURRENT_SOURCE_DIR}/debian/prerm")

set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_NAME libtunemq-dev)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEVELOPMENT_DESCRIPTION "The C++ client library, its headers and its CMake files.")

include(CPack)
