file(GLOB schemas CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} *.proto)
list(TRANSFORM schemas REPLACE "(.*)\\.proto" "${PROJECT_BINARY_DIR}/generated/\\1.pb-c.c" OUTPUT_VARIABLE sources)
# Named as outputs, so that what includes them is compiled again in the same run.
list(TRANSFORM sources REPLACE "c$" h OUTPUT_VARIABLE headers)
list(TRANSFORM schemas PREPEND "${PROJECT_SOURCE_DIR}/" OUTPUT_VARIABLE inputs)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated)
add_custom_command(
  OUTPUT ${sources} ${headers}
  COMMAND ${PROTOC_C} --c_out=${PROJECT_BINARY_DIR}/generated ${schemas}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  DEPENDS ${inputs})
add_library(warren_proto STATIC ${sources})
target_include_directories(warren_proto SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(warren_proto PUBLIC PkgConfig::PROTOBUF_C)
