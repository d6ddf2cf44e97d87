# The coordinator's benchmark, whose workers are the unit tests' toy engine under the real protocol.
add_executable(cluster_bench cluster_bench.c)
target_link_libraries(cluster_bench PRIVATE client_support)
