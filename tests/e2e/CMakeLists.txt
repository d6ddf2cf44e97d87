# Each test_NAME.py is the test e2e_NAME, run against the program of this build.
find_program(PYTEST pytest-3 REQUIRED)
set(compiler ${CMAKE_C_COMPILER})
if(WARREN_SANITIZE)
  string(APPEND compiler " -fsanitize=address,undefined")
endif()
file(GLOB tests CONFIGURE_DEPENDS test_*.py)
foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  string(REGEX REPLACE "^test_" "e2e_" name ${name})
  add_test(NAME ${name} COMMAND ${PYTEST} --quiet ${source})
  set_tests_properties(${name} PROPERTIES LABELS e2e ENVIRONMENT "WARREN=${PROJECT_BINARY_DIR}/warren;WARREN_CC=${compiler}")
endforeach()

# The system's Python has no sanitizer runtime.
set_tests_properties(e2e_python PROPERTIES DISABLED ${WARREN_SANITIZE})
# Nearly all its time is the browser's, and e2e_http covers the server.
set_tests_properties(e2e_dashboard PROPERTIES DISABLED ${WARREN_SANITIZE})
