warren_module(client . warren_coordinator warren_process)

# The public API is all the folders here.
warren_module(library * warren_client)
target_include_directories(warren_library PUBLIC ${PROJECT_SOURCE_DIR}/client/include)
file(RELATIVE_PATH bin_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
set_source_files_properties(manager/depot.c PROPERTIES COMPILE_DEFINITIONS WARREN_BIN_FROM_LIB="${bin_from_lib}")

add_library(libwarren SHARED $<TARGET_OBJECTS:warren_library>)
target_link_libraries(libwarren PRIVATE warren_library)
target_link_options(libwarren PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                    $<$<NOT:$<BOOL:${WARREN_SANITIZE}>>:LINKER:--no-undefined>)
set_target_properties(libwarren PROPERTIES OUTPUT_NAME warren EXPORT_NAME warren VERSION ${PROJECT_VERSION} SOVERSION 0
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH $ORIGIN/warren)

file(RELATIVE_PATH prefix_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
configure_file(warren.pc.in warren.pc @ONLY)
install(TARGETS libwarren EXPORT warren INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(IMPORTED_RUNTIME_ARTIFACTS Vex DESTINATION ${CMAKE_INSTALL_LIBDIR}/warren)
install(DIRECTORY ../include/warren TYPE INCLUDE)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/warren.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The tests build the examples against the installed library. This only tells the linter how to read them.
file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/examples/*.c)
add_library(examples OBJECT EXCLUDE_FROM_ALL ${examples})
target_include_directories(examples PRIVATE ../include)
