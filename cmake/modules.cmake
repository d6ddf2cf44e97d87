# warren_module(NAME FOLDER DEPENDENCY...) makes the static library warren_NAME from the C files in FOLDER.
# Headers are included by their path from the project's root.
function(warren_module name folder)
  file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.c")
  file(GLOB headers CONFIGURE_DEPENDS "${folder}/*.h")
  add_library(warren_${name} STATIC ${sources} ${headers})
  set_target_properties(warren_${name} PROPERTIES LINKER_LANGUAGE C)
  target_include_directories(warren_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(warren_${name} PUBLIC ${ARGN})
  set_property(GLOBAL APPEND PROPERTY WARREN_MODULES warren_${name})
endfunction()
