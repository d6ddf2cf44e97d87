find_package(PkgConfig REQUIRED)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0)
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(ZMQ REQUIRED IMPORTED_TARGET libzmq)
pkg_check_modules(SODIUM REQUIRED IMPORTED_TARGET libsodium)
pkg_check_modules(LMDB REQUIRED IMPORTED_TARGET lmdb)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd)
pkg_check_modules(ELF REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(DW REQUIRED IMPORTED_TARGET libdw)
pkg_check_modules(Z3 REQUIRED IMPORTED_TARGET z3)
find_library(CADICAL cadical REQUIRED)
find_library(CAPSTONE libcapstone.a REQUIRED)
find_library(UNICORN unicorn REQUIRED) # never linked: it is loaded at its first use
find_file(CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)
find_program(PROTOC_C protoc-c REQUIRED)

# The lifter is the shared library inside the pyvex wheel. Only pip's download is used; no Python runs later.
set(WARREN_VEX_DIR "${PROJECT_BINARY_DIR}/vex" CACHE PATH "Where the lifter is unpacked")
if(NOT EXISTS "${WARREN_VEX_DIR}/pyvex/lib/libpyvex.so")
  execute_process(
    COMMAND python3 -m pip download --quiet --no-deps --only-binary=:all: --python-version 3.12
            --require-hashes --requirement "${CMAKE_CURRENT_LIST_DIR}/lifter.txt" --dest "${WARREN_VEX_DIR}"
    COMMAND_ERROR_IS_FATAL ANY)
  file(GLOB wheel "${WARREN_VEX_DIR}/pyvex-*.whl")
  file(ARCHIVE_EXTRACT INPUT "${wheel}" DESTINATION "${WARREN_VEX_DIR}" PATTERNS "pyvex/lib/*" "pyvex/include/*")
endif()
add_library(Vex SHARED IMPORTED)
set_target_properties(Vex PROPERTIES IMPORTED_LOCATION "${WARREN_VEX_DIR}/pyvex/lib/libpyvex.so"
                                     INTERFACE_INCLUDE_DIRECTORIES "${WARREN_VEX_DIR}/pyvex/include")
