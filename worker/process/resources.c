#include "worker/process/resources.h"

#include <fcntl.h>
#include <glib.h>
#include <sched.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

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

/* Each folder has the files of one version only, and a file that is missing sets no limit. */
static guint64 group_cores(guint64 limit, const char *folder) {
    guint64 numbers[2]; /* the quota and its period */
    read_numbers(folder, "cpu.max", numbers, G_N_ELEMENTS(numbers));
    if (!numbers[1] && (numbers[0] = read_number(folder, "cpu.cfs_quota_us")))
        numbers[1] = read_number(folder, "cpu.cfs_period_us");
    return tighter(limit, numbers[1] ? (numbers[0] + numbers[1] - 1) / numbers[1] : 0);
}

static guint64 group_memory(guint64 limit, const char *folder) {
    guint64 own = read_number(folder, "memory.max");
    return tighter(limit, own ? own : read_number(folder, "memory.limit_in_bytes"));
}

/* Folds over a process's group and those above it. A container may have its own group mounted
 * at the top, where the walk ends, under a name that leads nowhere. */
static guint64 within_groups(guint64 result, const char *root, const char *controller,
                             guint64 (*fold)(guint64 result, const char *folder)) {
    g_autofree char *listing = g_strconcat(root, "/proc/self/cgroup", NULL), *text = NULL;
    if (!g_file_get_contents(listing, &text, NULL, NULL)) return result;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3); /* a number, the controllers and the group */
        if (g_strv_length(fields) != 3) continue;
        g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);
        bool is_version_2 = !*controllers;
        if (!is_version_2 && !g_strv_contains((const char *const *)controllers, controller)) continue;
        g_autofree char *top =
            g_strconcat(root, "/sys/fs/cgroup", is_version_2 ? NULL : "/", controller, NULL);
        g_autofree char *folder = g_strconcat(top, g_str_equal(fields[2], "/") ? NULL : fields[2], NULL);
        for (; strlen(folder) >= strlen(top); *strrchr(folder, '/') = 0) result = fold(result, folder);
    }
    return result;
}

unsigned resources_limit_cores(unsigned cores, const char *root) {
    return within_groups(cores, root, "cpu", group_cores);
}

size_t resources_limit_memory(size_t memory, const char *root) {
    return within_groups(memory, root, "memory", group_memory);
}

unsigned resources_cores(void) {
    cpu_set_t allowed;
    bool is_known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    return resources_limit_cores(is_known ? (unsigned)CPU_COUNT(&allowed) : g_get_num_processors(), "");
}

size_t resources_memory(void) {
    return resources_limit_memory((size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE), "");
}

static guint64 number_named(const char *text, const char *name) {
    const char *line = strstr(text, name);
    return line ? g_ascii_strtoull(line + strlen(name), NULL, 10) : 0;
}

/* One more than the innermost group's count. Those above it would add the kills of its neighbours. */
static guint64 group_oom_kills(guint64 inner, const char *folder) {
    if (inner) return inner;
    g_autofree char *path = g_build_filename(folder, "memory.events", NULL), *text = NULL;
    g_autofree char *old_path = g_build_filename(folder, "memory.oom_control", NULL);
    bool has_count =
        g_file_get_contents(path, &text, NULL, NULL) || g_file_get_contents(old_path, &text, NULL, NULL);
    return has_count ? 1 + number_named(text, "\noom_kill ") : 0;
}

size_t resources_oom_kills(const char *root) { return within_groups(0, root, "memory", group_oom_kills); }

static size_t unmapped_bytes(pid_t process, const char *name) {
    g_autofree char *path = g_strdup_printf("/proc/%d/status", process);
    g_autofree char *status = NULL;
    if (!g_file_get_contents(path, &status, NULL, NULL)) return 0;
    guint64 kilobytes = number_named(status, name);
    return (kilobytes - MIN(kilobytes, number_named(status, "\nRssFile:"))) << 10;
}

size_t resources_size(pid_t process) { return unmapped_bytes(process, "\nVmRSS:"); }
size_t resources_peak(pid_t process) { return unmapped_bytes(process, "\nVmHWM:"); }
