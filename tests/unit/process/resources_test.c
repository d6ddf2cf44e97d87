/* Limits are read from the control groups as systemd, Slurm, Docker and Kubernetes lay them out. */
#include "worker/process/resources.h"

#include <ftw.h>
#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

enum { HOST_CORES = 64, HOST_MEMORY = 1 << 30, FILE_LIMIT = 8 };

struct layout {
    const char *name, *membership;
    unsigned cores;
    size_t memory;
    struct {
        const char *path, *text;
    } files[FILE_LIMIT];
};

// clang-format off
static const struct layout layouts[] = {
    {"no groups", "", HOST_CORES, HOST_MEMORY, {{0}}},
    {"version 2, unlimited", "0::/a\n", HOST_CORES, HOST_MEMORY,
     {{"a/cpu.max", "max 100000\n"}, {"a/memory.max", "max\n"}}},
    {"version 2, in a namespace", "0::/\n", 3, 4096,
     {{"cpu.max", "250000 100000\n"}, {"memory.max", "4096\n"}}},
    {"version 2, limited above", "0::/a/b:c\n", 1, 8192,
     {{"a/cpu.max", "5000 100000\n"}, {"a/b:c/cpu.max", "400000 100000\n"},
      {"a/memory.max", "16384\n"}, {"a/b:c/memory.max", "8192\n"}}},
    {"version 1, unlimited", "2:memory:/\n1:cpu:/\n", HOST_CORES, HOST_MEMORY,
     {{"cpu/cpu.cfs_quota_us", "-1\n"}, {"cpu/cpu.cfs_period_us", "100000\n"},
      {"memory/memory.limit_in_bytes", "9223372036854771712\n"}}},
    {"version 1, in a container", "2:memory:/docker/a\n1:cpu,cpuacct:/docker/a\n0::/docker/a\n", 2, 4096,
     {{"cpu/cpu.cfs_quota_us", "200000\n"}, {"cpu/cpu.cfs_period_us", "100000\n"},
      {"memory/memory.limit_in_bytes", "4096\n"}}},
    {"version 1, on the host", "3:cpuset:/other\n2:memory:/job/step\n1:cpuacct,cpu:/job\n", 4, 8192,
     {{"cpu/job/cpu.cfs_quota_us", "200000\n"}, {"cpu/job/cpu.cfs_period_us", "50000\n"},
      {"cpu/other/cpu.cfs_quota_us", "1000\n"}, {"cpu/other/cpu.cfs_period_us", "50000\n"},
      {"memory/job/memory.limit_in_bytes", "8192\n"},
      {"memory/job/step/memory.limit_in_bytes", "9223372036854771712\n"}}},
};
// clang-format on

static void write_file(const char *root, const char *below, const char *name, const char *text) {
    g_autofree char *path = g_build_filename(root, below, name, NULL), *folder = g_path_get_dirname(path);
    assert_int_equal(g_mkdir_with_parents(folder, 0700), 0);
    assert_true(g_file_set_contents(path, text, -1, NULL));
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED, int kind G_GNUC_UNUSED,
                        struct FTW *place G_GNUC_UNUSED) {
    return remove(path);
}

static void test_layout(void **state) {
    const struct layout *layout = *state;
    g_autofree char *root = g_dir_make_tmp("warren-groups-XXXXXX", NULL);
    write_file(root, "proc/self", "cgroup", layout->membership);
    for (size_t i = 0; layout->files[i].path; i++)
        write_file(root, "sys/fs/cgroup", layout->files[i].path, layout->files[i].text);
    unsigned cores = resources_limit_cores(HOST_CORES, root);
    size_t memory = resources_limit_memory(HOST_MEMORY, root);
    assert_int_equal(nftw(root, remove_entry, FILE_LIMIT, FTW_DEPTH | FTW_PHYS), 0);
    assert_int_equal(cores, layout->cores);
    assert_int_equal(memory, layout->memory);
}

int main(void) {
    struct CMUnitTest tests[G_N_ELEMENTS(layouts)];
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++)
        tests[i] = (struct CMUnitTest){layouts[i].name, test_layout, .initial_state = (void *)&layouts[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
