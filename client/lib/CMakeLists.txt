warren_module(client . warren_coordinator warren_process)

# The public API is all the folders here.
warren_module(library * warren_client)
target_include_directories(warren_library PUBLIC ${PROJECT_SOURCE_DIR}/client/include)
