# All but main.c is a module, for the tests and the fuzzers.
warren_module(cli . warren_library PkgConfig::JANSSON PkgConfig::DW)
get_target_property(sources warren_cli SOURCES)
list(FILTER sources EXCLUDE REGEX /main.c$)
set_target_properties(warren_cli PROPERTIES SOURCES "${sources}")
file(GLOB export_sources CONFIGURE_DEPENDS export/*.c)
target_sources(warren_cli PRIVATE ${export_sources})
include(http/sources.cmake)

add_executable(warren main.c)
if(WARREN_ARCHIVES AND NOT WARREN_SANITIZE)
  add_subdirectory(start_up)
else()
  target_link_libraries(warren PRIVATE warren_cli)
endif()
set_target_properties(warren PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# A plugin's calls go to the program that loads it, so that has the whole API.
target_sources(warren PRIVATE $<TARGET_OBJECTS:warren_library>)
target_link_options(warren PRIVATE LINKER:--export-dynamic-symbol=warren_*)

file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(warren PROPERTIES INSTALL_RPATH $ORIGIN/${lib_from_bin}/warren)
install(TARGETS warren)
