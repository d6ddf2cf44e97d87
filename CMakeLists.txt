cmake_minimum_required(VERSION 3.25)
project(warren VERSION 0.1.0 LANGUAGES C)

option(WARREN_WERROR "Treat warnings as errors" OFF)
option(WARREN_SANITIZE "Build with ASan and UBSan" OFF)
option(WARREN_TRACE_COMPARISONS "Let the fuzzers see the operands of comparisons, which slows all else" OFF)
option(WARREN_ARCHIVES "Link libraries statically where possible, for a faster start" ON)
option(WARREN_TESTS "Build the tests" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# Assertions guard invariants that answers rest on, so no build type defines NDEBUG.
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_C_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE WARREN_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    $<$<BOOL:${WARREN_WERROR}>:-Werror>)
if(WARREN_SANITIZE)
  add_compile_options(-O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
  add_compile_definitions(WARREN_SANITIZED)
  # With clang, the sanitized build has the fuzzers too.
  if(CMAKE_C_COMPILER_ID STREQUAL Clang)
    set(WARREN_FUZZERS ON)
    add_compile_options(-fsanitize=fuzzer-no-link)
    if(NOT WARREN_TRACE_COMPARISONS)
      add_compile_options(-fno-sanitize-coverage=trace-cmp,indirect-calls,stack-depth)
    endif()
  endif()
endif()

# The program and the shared library are made of the same objects.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-fno-semantic-interposition)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/modules.cmake)

add_subdirectory(proto)
add_subdirectory(common)
add_subdirectory(coordinator)
add_subdirectory(worker)
add_subdirectory(client/lib)
add_subdirectory(client/cli)
add_subdirectory(deploy/package)
add_subdirectory(client/python)
if(WARREN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
