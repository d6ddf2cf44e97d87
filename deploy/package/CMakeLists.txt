# What is installed beside the program and the library, and the .deb that `cpack` makes of it all.
include(CMakePackageConfigHelpers)
write_basic_package_version_file(warren-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT warren NAMESPACE warren:: FILE warren-config.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/warren)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/warren-config-version.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/warren)

install(PROGRAMS ../slurm/warren-slurm TYPE BIN)
install(FILES ../slurm/warren-slurm.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ../systemd/warren-coordinator.service ../systemd/warren-worker.service DESTINATION lib/systemd/system)
install(FILES ../systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME warren.conf)

# The lifter's licence must go wherever the lifter does.
file(GLOB wheel "${WARREN_VEX_DIR}/pyvex-*.whl")
file(ARCHIVE_EXTRACT INPUT "${wheel}" DESTINATION ${CMAKE_CURRENT_BINARY_DIR} PATTERNS "*/licenses/LICENSE")
file(GLOB lifter_licence ${CMAKE_CURRENT_BINARY_DIR}/*/licenses/LICENSE)
file(READ ${lifter_licence} lifter_licence)
configure_file(copyright.in copyright @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/copyright ${PROJECT_SOURCE_DIR}/README.md TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)

find_program(PYTHON python3 REQUIRED)
configure_file(install_reference.cmake.in install_reference.cmake @ONLY)
file(GENERATE OUTPUT install_reference_$<CONFIG>.cmake INPUT ${CMAKE_CURRENT_BINARY_DIR}/install_reference.cmake)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/install_reference_$<CONFIG>.cmake)

set(CPACK_PACKAGE_CONTACT "The Warren project" CACHE STRING "The .deb's maintainer, as NAME <ADDRESS>")
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "distributed symbolic execution of compiled programs")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Warren finds the inputs that drive a Linux binary to a target, or down every
one of its paths, on one machine or on a cluster. This package has the program,
and libwarren with its headers.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
# CPack's own list would stumble over the lifter, which is private and has no version.
get_target_property(soversion libwarren SOVERSION)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_BINARY_DIR}/shlibs)
file(WRITE ${CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA} "libwarren ${soversion} warren (>= ${PROJECT_VERSION})\n")
foreach(name postinst postrm prerm triggers)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/debian/${name})
endforeach()
get_cmake_property(settings CACHE_VARIABLES)
foreach(setting ${settings})
  if(${setting} MATCHES "^/.*/lib[^/]+\\.so(\\.[0-9]+)*$")
    list(APPEND CPACK_WARREN_LIBRARIES ${${setting}})
  endif()
endforeach()
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/finish_deb.cmake)
include(CPack)
