# The coordinator's benchmark, whose workers are the unit tests' toy engine under the real protocol.
add_executable(cluster_bench cluster_bench.c)
target_link_libraries(cluster_bench PRIVATE client_support)

# The simulation of large clusters, and what records its jobs.
add_executable(scaling_bench scaling_bench.c)
target_link_libraries(scaling_bench PRIVATE client_support)
add_executable(trace_job trace_job.c)
target_link_libraries(trace_job PRIVATE warren_cli)

add_executable(manager_bench manager_bench.c)
target_link_libraries(manager_bench PRIVATE warren_library)

# For interfaces.py. It looks for its workers' program beside itself.
add_executable(count_paths ${PROJECT_SOURCE_DIR}/docs/examples/count_paths.c)
target_link_libraries(count_paths PRIVATE warren_library)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/warren ${CMAKE_CURRENT_BINARY_DIR}/warren SYMBOLIC)
