# CPack runs this between staging the files and packing them.
set(usr "${CPACK_TEMPORARY_DIRECTORY}/usr")

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
# A changelog's signature must have the brackets, even with no address.
string(REGEX REPLACE "^([^<]+)$" "\\1 <>" signer "${CPACK_PACKAGE_CONTACT}")
file(WRITE "${usr}/share/doc/warren/changelog" "warren (${CPACK_PACKAGE_VERSION}) stable; urgency=medium\n\n"
     "  * See CHANGELOG.md in the source.\n\n -- ${signer}  ${date}\n")
file(GLOB pages "${usr}/share/man/man1/*")
run(gzip -9n "${usr}/share/doc/warren/changelog" ${pages})
file(MAKE_DIRECTORY "${usr}/share/lintian/overrides")
file(COPY_FILE "${CMAKE_CURRENT_LIST_DIR}/debian/lintian-overrides" "${usr}/share/lintian/overrides/warren")
# Debian 12's systemd reads both places, and its policy asks for this one.
file(MAKE_DIRECTORY "${CPACK_TEMPORARY_DIRECTORY}/lib")
file(RENAME "${usr}/lib/systemd" "${CPACK_TEMPORARY_DIRECTORY}/lib/systemd")
run(chmod -R u+w,go=rX "${CPACK_TEMPORARY_DIRECTORY}")

# dpkg-shlibdeps misses a library that is loaded on first use: one that the build found, and the program names.
file(STRINGS "${usr}/bin/warren" names REGEX "lib.+\\.so")
file(GLOB_RECURSE libwarren "${usr}/lib/libwarren.so")
execute_process(COMMAND readelf --dynamic "${usr}/bin/warren" ${libwarren} OUTPUT_VARIABLE linked COMMAND_ERROR_IS_FATAL ANY)
foreach(library ${CPACK_WARREN_LIBRARIES})
  get_filename_component(stem "${library}" NAME_WLE)
  string(FIND "${names}" "${stem}." named_at)
  string(FIND "${linked}" "[${stem}." linked_at)
  if(named_at GREATER_EQUAL 0 AND linked_at LESS 0)
    file(REAL_PATH "${library}" library)
    # Debian may know the file under /lib or under /usr/lib.
    string(REGEX REPLACE "^/usr" "*" library "${library}")
    execute_process(COMMAND dpkg-query --search "${library}" OUTPUT_VARIABLE owner COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX MATCH "^[^:]+" owner "${owner}")
    list(APPEND packages ${owner})
  endif()
endforeach()
list(JOIN packages ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
