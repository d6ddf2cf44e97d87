pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_subdirectory(unit)
add_subdirectory(e2e)
add_subdirectory(fuzz)
add_subdirectory(bench)
