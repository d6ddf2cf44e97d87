# Each NAME_fuzz.c defines LLVMFuzzerTestOneInput, may call any module, and is the program NAME_fuzz. Files in
# the folder NAME, if there is one, are its first inputs. The test is a short run; tests/fuzz/run is a long one.
get_property(modules GLOBAL PROPERTY WARREN_MODULES)
file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzz.c)
foreach(source ${fuzzers})
  get_filename_component(name ${source} NAME_WE)
  # Without libFuzzer it is only compiled, so that warnings and the linter still reach it.
  if(NOT WARREN_FUZZERS)
    add_library(${name} OBJECT ${source})
  else()
    add_executable(${name} ${source})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    string(REGEX REPLACE "_fuzz.c$" "" seeds ${source})
    file(GLOB seeds CONFIGURE_DEPENDS ${seeds}/*)
    if(name STREQUAL program_fuzz) # most of its first inputs are programs, so they are built
      set(corpus ${PROJECT_BINARY_DIR}/corpus/program)
      set(guest ${PROJECT_SOURCE_DIR}/tests/targets/three_doors.c)
      list(APPEND seeds ${corpus}/three_doors ${corpus}/three_doors.exe ${corpus}/three_doors.dll)
      file(MAKE_DIRECTORY ${corpus})
      add_custom_command(TARGET ${name} POST_BUILD
        COMMAND ${CMAKE_C_COMPILER} -Wl,-z,noseparate-code ${guest} -o ${corpus}/three_doors
        COMMAND x86_64-w64-mingw32-gcc -D__USE_MINGW_ANSI_STDIO=0 -Wl,-S ${guest} -o ${corpus}/three_doors.exe
        COMMAND i686-w64-mingw32-gcc -D__USE_MINGW_ANSI_STDIO=0 -s -shared ${guest} -o ${corpus}/three_doors.dll)
    endif()
    list(JOIN seeds "," seeds)
    list(TRANSFORM seeds PREPEND -seed_inputs=)
    add_test(NAME ${name} COMMAND ${name} -seed=1 -runs=50000 -max_total_time=3 -timeout=20 -verbosity=0 ${seeds})
    set_tests_properties(${name} PROPERTIES LABELS fuzz)
  endif()
  target_compile_options(${name} PRIVATE -Wno-missing-prototypes)
  target_link_libraries(${name} PRIVATE ${modules})
endforeach()
