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
