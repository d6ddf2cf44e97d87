# The HTTP server is part of the module `cli`, whose JSON it shares. The assembler embeds the page's files.
file(GLOB http_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
file(GLOB page CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/page/*)
list(APPEND page ${CHART_JS})
target_sources(warren_cli PRIVATE ${http_sources})
target_link_libraries(warren_cli PUBLIC PkgConfig::MICROHTTPD)

set(list "")
foreach(path ${page})
  get_filename_component(name ${path} NAME)
  string(MAKE_C_IDENTIFIER "page_${name}" symbol)
  # A compiler cache does not see what the assembler includes, so the list changes with the files.
  file(SHA256 ${path} hash)
  string(APPEND list "PAGE_FILE(${symbol}, \"${name}\", \"${path}\", \"${hash}\")\n")
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
file(CONFIGURE OUTPUT page_files.h CONTENT "${list}")
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/page.c PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
