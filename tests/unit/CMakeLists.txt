# Each FOLDER/NAME_test.c is the cmocka program FOLDER_NAME_test. It is linked with the module warren_FOLDER
# and with the other C files of its folder.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
list(FILTER folders EXCLUDE REGEX "\\.")
foreach(folder ${folders})
  file(GLOB tests CONFIGURE_DEPENDS ${folder}/*_test.c)
  file(GLOB support CONFIGURE_DEPENDS ${folder}/*.c)
  list(REMOVE_ITEM support ${tests})
  set(libraries warren_${folder} PkgConfig::CMOCKA)
  if(support)
    add_library(${folder}_support STATIC ${support})
    target_link_libraries(${folder}_support PUBLIC ${libraries})
    set(libraries ${folder}_support)
  endif()
  foreach(source ${tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${folder}_${name} ${source})
    target_link_libraries(${folder}_${name} PRIVATE ${libraries})
    add_test(NAME ${folder}_${name} COMMAND ${folder}_${name})
  endforeach()
endforeach()

# Rewriting is checked against Z3.
target_link_libraries(expr_rewrite_test PRIVATE warren_solver)
target_compile_definitions(explore_storage_test PRIVATE GUEST_SOURCES="${PROJECT_SOURCE_DIR}/tests/targets")
target_compile_definitions(vex_qemu_test PRIVATE QEMU_SOURCES="${CMAKE_CURRENT_SOURCE_DIR}/vex/qemu")
# That test builds this for each processor. Here it only tells the linter how to read it.
add_library(qemu_runner OBJECT EXCLUDE_FROM_ALL vex/qemu/runner.c)
target_compile_definitions(libc_table_test PRIVATE SUMMARIES_PAGE="${PROJECT_SOURCE_DIR}/docs/summaries.md")

target_compile_definitions(library_base_test PRIVATE GUEST_SOURCE="${PROJECT_SOURCE_DIR}/tests/targets/steered.c")
target_compile_definitions(library_support PUBLIC STEPPED_SOURCE="${PROJECT_SOURCE_DIR}/tests/targets/stepped.c")
target_compile_definitions(library_support PUBLIC MANAGED_SOURCE="${PROJECT_SOURCE_DIR}/tests/targets/managed.c"
                           WARREN_PROGRAM="${PROJECT_BINARY_DIR}/warren")
target_compile_definitions(library_support PUBLIC GUEST_SOURCES="${PROJECT_SOURCE_DIR}/tests/targets")

# Local managers look for their workers' program beside their own.
file(CREATE_LINK ${PROJECT_BINARY_DIR}/warren ${CMAKE_CURRENT_BINARY_DIR}/warren SYMBOLIC)
