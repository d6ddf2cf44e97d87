/* manager_bench PROGRAM [STATES]: times lockstep rounds, and each stash operation on a thousand states and on
 * STATES (a million), both in memory and as a job in a local store. PROGRAM is a build of
 * tests/targets/spin.c. angr_step.py times angr's rounds. Reading over 100,000 stored states takes minutes,
 * and needs WARREN_FULL=1. */
#include <glib.h>
#include <math.h>
#include <stdio.h>
#include <time.h>
#include <warren/warren.h>

#define OPTIONS(kind, ...) \
    (&(struct warren_##kind##_options){sizeof(struct warren_##kind##_options), __VA_ARGS__})

enum { FEW = 1000, WARM_ROUNDS = 100, STEPS = 200000, DISTINCT = 50000, WALKED = 100000 };

static void check(struct warren_error *error) {
    if (!error) return;
    fprintf(stderr, "%s\n", warren_error_message(error));
    exit(1);
}

/* Of this process, whose threads include a local coordinator. Waiting for the disk is not counted. */
static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

/* Each is in the program's loop. To bound the memory, a job is written as it grows, and a manager that is
 * none has each of its handles many times. */
static void fill(struct warren_manager *manager, size_t count) {
    struct warren_state *first = NULL;
    bool is_job = warren_manager_job(manager);
    check(warren_manager_run(manager, OPTIONS(run, .has_n = true, .n = WARM_ROUNDS)));
    check(warren_manager_get(&first, manager, NULL, 0));
    for (size_t i = 1; i < count; i++) {
        struct warren_state *next = NULL;
        check(is_job || i < DISTINCT ? warren_state_copy(&next, first)
                                     : warren_manager_get(&next, manager, NULL, i - DISTINCT));
        check(warren_manager_populate(manager, NULL, &next, 1));
        warren_state_unref(next);
        if (is_job && i % DISTINCT == 0) check(warren_manager_sync(manager));
    }
    warren_state_unref(first);
}

static void time_steps(struct warren_project *project, size_t count) {
    struct warren_manager *manager = NULL;
    check(warren_manager_new(&manager, project, NULL));
    fill(manager, count);
    double start = microseconds();
    for (size_t i = 0; i < STEPS / count; i++) check(warren_manager_step(manager, NULL));
    printf("step with %zu: %.2f us for each state\n", count, (microseconds() - start) / STEPS);
    warren_manager_unref(manager);
}

/* ---- Operations ---- */

static struct warren_error *every_hundredth(bool *result, void *seen,
                                            struct warren_state *state G_GNUC_UNUSED) {
    *result = ++*(size_t *)seen % 100 == 0;
    return NULL;
}

static struct warren_error *by_depth(double *key, void *context G_GNUC_UNUSED, struct warren_state *state) {
    *key = (double)warren_history_depth(state);
    return NULL;
}

static struct warren_error *leave(struct warren_state_list *result G_GNUC_UNUSED, void *context G_GNUC_UNUSED,
                                  struct warren_state *state G_GNUC_UNUSED) {
    return NULL;
}

static struct warren_error *apart(uint64_t *key, void *seen, struct warren_state *state G_GNUC_UNUSED) {
    *key = ++*(size_t *)seen;
    return NULL;
}

static void get_last(struct warren_manager *manager) {
    size_t count = 0;
    struct warren_state *state = NULL;
    check(warren_manager_count(&count, manager, NULL));
    check(warren_manager_get(&state, manager, NULL, count - 1));
    warren_state_unref(state);
}

static void populate(struct warren_manager *manager) {
    struct warren_state *state = NULL;
    check(warren_manager_get(&state, manager, NULL, 0));
    check(warren_manager_populate(manager, NULL, &state, 1));
    warren_state_unref(state);
}

static void move(struct warren_manager *manager) { check(warren_manager_stash(manager, NULL)); }

static void split(struct warren_manager *manager) { check(warren_manager_split(manager, NULL)); }

static void copy_and_drop(struct warren_manager *manager) {
    struct warren_manager *copy = NULL;
    check(warren_manager_copy(&copy, manager, false));
    check(warren_manager_drop(copy, NULL));
    warren_manager_unref(copy);
}

static void filter(struct warren_manager *manager) {
    check(warren_manager_stash(manager,
                               OPTIONS(move, .filter_func = every_hundredth, .context = &(size_t){0})));
}

static void rank(struct warren_manager *manager) {
    check(warren_manager_split(manager, OPTIONS(split, .state_ranker = by_depth, .to_stash = "active")));
}

static void prune(struct warren_manager *manager) { check(warren_manager_prune(manager, NULL)); }
static void apply(struct warren_manager *manager) {
    check(warren_manager_apply(manager, OPTIONS(apply, .state_func = leave)));
}
static void merge(struct warren_manager *manager) {
    check(warren_manager_merge(
        manager, OPTIONS(merge, .merge_key = apart, .context = &(size_t){0}, .no_prune = true)));
}

static const struct operation {
    const char *name;
    void (*run)(struct warren_manager *manager);
} operations[] = {
    {"count, get", get_last},
    {"populate one", populate},
    {"stash", move},
    {"split", split},
    {"copy, drop", copy_and_drop},
    {"move by filter", filter},
    {"split by rank", rank},
    {"prune", prune},
    {"apply", apply},
    {"merge", merge},
};
enum { OPERATIONS = G_N_ELEMENTS(operations), FIRST_WALK = 5 /* from which on they read every state */ };

/* For a job, each time includes the write that follows. */
static void time_operations(double *times, struct warren_project *project, size_t count, bool is_job) {
    g_autofree char *store = is_job ? g_dir_make_tmp("warren-XXXXXX", NULL) : NULL;
    struct warren_manager *manager = NULL;
    check(warren_manager_new(&manager, project, OPTIONS(manager, .store = store)));
    fill(manager, count);
    if (is_job) check(warren_manager_sync(manager));
    for (size_t i = 0; i < OPERATIONS; i++) {
        times[i] = NAN;
        if (is_job && i >= FIRST_WALK && count > WALKED && !g_getenv("WARREN_FULL")) continue;
        double start = microseconds();
        operations[i].run(manager);
        if (is_job) check(warren_manager_sync(manager));
        times[i] = microseconds() - start;
        check(warren_manager_unstash(manager, NULL));
        if (is_job) check(warren_manager_sync(manager));
    }
    warren_manager_unref(manager);
    if (store)
        g_spawn_sync(NULL, (char *[]){"rm", "-r", store, NULL}, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL,
                     NULL, NULL, NULL);
}

int main(int argc, char **argv) {
    guint64 many = 1000000;
    if (argc < 2 || (argc > 2 && !g_ascii_string_to_unsigned(argv[2], 10, 1, G_MAXUINT32, &many, NULL))) {
        fputs("usage: manager_bench PROGRAM [STATES]\n", stderr);
        return 2;
    }
    struct warren_project *project = NULL;
    check(warren_project_new(&project, argv[1], NULL));
    time_steps(project, 1);
    time_steps(project, FEW);
    double times[4][OPERATIONS];
    for (size_t column = 0; column < G_N_ELEMENTS(times); column++)
        time_operations(times[column], project, column % 2 ? many : FEW, column >= 2);
    printf("\n%-16s %25s %25s\n%-16s %12d %12zu %12d %12zu\n", "CPU microseconds", "in memory", "in a store",
           "", FEW, (size_t)many, FEW, (size_t)many);
    for (size_t i = 0; i < OPERATIONS; i++)
        printf("%-16s %12.0f %12.0f %12.0f %12.0f\n", operations[i].name, times[0][i], times[1][i],
               times[2][i], times[3][i]);
    warren_project_unref(project);
    return 0;
}
