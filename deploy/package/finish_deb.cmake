# CPack runs this between staging the files and packing them.
set(usr "${CPACK_TEMPORARY_DIRECTORY}/usr")

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY OUTPUT_VARIABLE output)
  set(output "${output}" PARENT_SCOPE)
endfunction()

string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE "${usr}/share/doc/warren/changelog" "warren (${CPACK_PACKAGE_VERSION}) stable; urgency=medium\n\n"
     "  * See CHANGELOG.md in the source.\n\n -- ${CPACK_PACKAGE_CONTACT}  ${date}\n")
run(gzip -9n "${usr}/share/doc/warren/changelog" "${usr}/share/man/man1/warren.1")
run(strip --strip-unneeded "${usr}/lib/warren/libpyvex.so")
# Debian 12's systemd reads both places, and its policy asks for this one.
file(MAKE_DIRECTORY "${CPACK_TEMPORARY_DIRECTORY}/lib")
file(RENAME "${usr}/lib/systemd" "${CPACK_TEMPORARY_DIRECTORY}/lib/systemd")
run(chmod -R u+w,go=rX "${CPACK_TEMPORARY_DIRECTORY}")
