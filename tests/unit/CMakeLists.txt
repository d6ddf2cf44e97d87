# Each FOLDER/NAME_test.c is the cmocka program FOLDER_NAME_test. It is linked with the module warren_FOLDER
# and with the other C files of its folder.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
list(REMOVE_ITEM folders CMakeLists.txt)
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
