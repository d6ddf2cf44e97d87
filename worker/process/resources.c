#include "worker/process/resources.h"

#include <fcntl.h>
#include <glib.h>
#include <sched.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#define GROUPS "/sys/fs/cgroup"

/* Reads the numbers at the start of a file. Those that are missing, or are a word such as "max", are 0. */
static void read_numbers(const char *folder, const char *name, guint64 *numbers, size_t count) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char text[128] = "";
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file >= 0 && read(file, text, sizeof text - 1) < 0) text[0] = 0;
    if (file >= 0) close(file);
    char *next = text;
    for (size_t i = 0; i < count; i++) numbers[i] = *next == '-' ? 0 : g_ascii_strtoull(next, &next, 10);
}

static guint64 read_number(const char *folder, const char *name) {
    guint64 number = 0;
    read_numbers(folder, name, &number, 1);
    return number;
}

static guint64 tighter(guint64 limit, guint64 other) { return other && other < limit ? other : limit; }

static guint64 cores_of_quota(guint64 quota, guint64 period) {
    return period ? (quota + period - 1) / period : 0;
}

static guint64 group_cores(const char *folder) {
    guint64 quota[2];
    read_numbers(folder, "cpu.max", quota, G_N_ELEMENTS(quota));
    return cores_of_quota(quota[0], quota[1]);
}

static guint64 group_memory(const char *folder) { return read_number(folder, "memory.max"); }

/* The tightest limit of this process's version 2 group and the groups above it. */
static guint64 within_groups(guint64 limit, guint64 (*limit_of)(const char *folder)) {
    g_autofree char *groups = NULL;
    const char *own =
        g_file_get_contents("/proc/self/cgroup", &groups, NULL, NULL) ? strstr(groups, "0::/") : NULL;
    if (!own) return limit;
    own = strchr(own, '/');
    g_autofree char *folder = g_strdup_printf(GROUPS "%.*s", (int)strcspn(own, "\n"), own);
    for (; strlen(folder) >= strlen(GROUPS); *strrchr(folder, '/') = 0)
        limit = tighter(limit, limit_of(folder));
    return limit;
}

unsigned resources_cores(void) {
    cpu_set_t allowed;
    guint64 cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (guint)CPU_COUNT(&allowed)
                                                                        : g_get_num_processors();
    cores = tighter(cores, cores_of_quota(read_number(GROUPS "/cpu", "cpu.cfs_quota_us"),
                                          read_number(GROUPS "/cpu", "cpu.cfs_period_us")));
    return within_groups(cores, group_cores);
}

size_t resources_memory(void) {
    guint64 memory = (guint64)sysconf(_SC_PHYS_PAGES) * (guint64)sysconf(_SC_PAGESIZE);
    return within_groups(tighter(memory, read_number(GROUPS "/memory", "memory.limit_in_bytes")),
                         group_memory);
}

static guint64 kilobytes_named(const char *status, const char *name) {
    const char *line = strstr(status, name);
    return line ? g_ascii_strtoull(line + strlen(name), NULL, 10) : 0;
}

size_t resources_peak(pid_t process) {
    g_autofree char *path = g_strdup_printf("/proc/%d/status", process);
    g_autofree char *status = NULL;
    if (!g_file_get_contents(path, &status, NULL, NULL)) return 0;
    guint64 peak = kilobytes_named(status, "\nVmHWM:");
    return (peak - MIN(peak, kilobytes_named(status, "\nRssFile:"))) << 10;
}
