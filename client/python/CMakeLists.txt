# `cmake --install BUILD --component python --prefix FOLDER` makes the package FOLDER/warren, as a wheel has it.
# Below native/ is an installation in small, so that the same run paths serve.
set(WARREN_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python that has cffi")
if(SKBUILD)
  set(WARREN_PYTHON ${Python_EXECUTABLE})
endif()
set(only_here COMPONENT python EXCLUDE_FROM_ALL)
set(lib native/${CMAKE_INSTALL_LIBDIR})
set(bin native/${CMAKE_INSTALL_BINDIR})

file(GLOB headers CONFIGURE_DEPENDS ../include/warren/*.h ../lib/api/binding.h)
add_custom_command(
  OUTPUT _declarations.py
  COMMAND ${WARREN_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/declare.py _declarations.py
          ${lib}/$<TARGET_FILE_NAME:libwarren> ${bin}/warren
  DEPENDS declare.py ${headers}
  VERBATIM)
add_custom_target(python DEPENDS _declarations.py)
add_dependencies(python warren libwarren)
if(WARREN_TESTS OR SKBUILD)
  set_target_properties(python PROPERTIES EXCLUDE_FROM_ALL OFF)
endif()

install(DIRECTORY warren DESTINATION . ${only_here} PATTERN __pycache__ EXCLUDE)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_declarations.py DESTINATION warren ${only_here})
install(TARGETS libwarren LIBRARY DESTINATION warren/${lib} ${only_here} NAMELINK_SKIP)
install(TARGETS warren RUNTIME DESTINATION warren/${bin} ${only_here})
install(IMPORTED_RUNTIME_ARTIFACTS Vex LIBRARY DESTINATION warren/${lib}/warren ${only_here})
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE ${PROJECT_BINARY_DIR}/deploy/package/copyright DESTINATION warren/native
        ${only_here})
