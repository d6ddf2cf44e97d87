/* A manager at full speed: in this process, on private workers, and in a cluster. Lockstep is the plain twin.
 */
#include "tests/unit/library/managing.h"

#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#define SAME assert_string_equal
#define LOCKSTEP OPTIONS(run, .has_n = true, .n = UINT64_MAX)
#define ALL_FINDS .num_find = UINT64_MAX

static struct warren_manager *on_workers(void) { return manager_with(OPTIONS(manager, .workers = 2)); }
static const char *job_of(struct warren_manager *manager) {
    return keep(the.memory, g_strdup_printf("%" G_GUINT64_FORMAT, warren_manager_job(manager)));
}

static const char *joined(const char *const *lines) {
    return keep(the.memory, g_strjoinv("\n", (char **)lines));
}

/* Returns the manager that used workers. */
static struct warren_manager *explore_three_ways(const struct warren_explore_options *options,
                                                 const char *expected) {
    struct warren_manager *managers[] = {manager_with(NULL), manager_with(NULL), on_workers()};
    for (size_t i = 0; i < G_N_ELEMENTS(managers); i++) {
        struct warren_explore_options own = *options;
        own.run = i ? NULL : LOCKSTEP;
        OK(warren_manager_explore(managers[i], &own));
        SAME(census(managers[i]), expected);
        const struct warren_result *result = result_of(managers[i]), *first = result_of(managers[0]);
        assert_true(result->verdict == first->verdict && result->complete == first->complete);
        assert_int_equal(g_strv_length((char **)result->reasons), g_strv_length((char **)first->reasons));
        SAME(joined(result->assumes), joined(first->assumes));
    }
    assert_true(!warren_manager_job(managers[0]) && warren_manager_job(managers[2]));
    return managers[2];
}

static void every_way_gives_the_same_stashes(void **unused G_GNUC_UNUSED) {
    struct warren_manager *manager = explore_three_ways(
        OPTIONS(explore, .find = {AT("win")}, .avoid = {AT("lose")}, ALL_FINDS), "avoid 7, found 1");
    assert_memory_equal(dumps(state_in(manager, "found", 0), 0), "abc", 3);
    assert_int_equal(state_in(manager, "avoid", 6)->state->address, symbol("lose"));
    explore_three_ways(
        OPTIONS(explore, .find = {AT("midway")}, .avoid = {.where = LIST("midway")}, .avoid_priority = true),
        "avoid 8");
    explore_three_ways(
        OPTIONS(explore, .find = {AT("midway")}, .avoid = {.where = LIST("midway")}, ALL_FINDS), "found 8");
    manager = explore_three_ways(OPTIONS(explore, .find = {.where = LIST("exit:1")},
                                         .avoid = {.where = LIST("stdout:denied")}, .find_stash = "odd",
                                         .avoid_stash = "wrong", ALL_FINDS),
                                 "deadended 1, odd 1, wrong 7");
    assert_int_equal(dumps(state_in(manager, "odd", 0), 0)[4] & 1, 1);

    open_in_mode("rough");
    manager =
        explore_three_ways(OPTIONS(explore, ALL_FINDS), "crashed 1, deadended 8, errored 1, unconstrained 1");
    struct warren_error_record *record = NULL;
    OK(warren_manager_errored(&record, manager, 0));
    assert_non_null(strstr(warren_error_trace(warren_error_record_error(record)), "end_roughly"));
    FAILS(EXECUTION, "9999", warren_error_record_reraise(record));
    warren_error_record_unref(record);
    explore_three_ways(OPTIONS(explore, .find = {.where = LIST("crash")}, ALL_FINDS),
                       "deadended 8, errored 1, found 1, unconstrained 1");
}

static void an_avoid_counts_from_the_start_of_its_search(void **unused G_GNUC_UNUSED) {
    for (size_t way = 0; way < 3; way++) {
        struct warren_manager *manager = way == 2 ? on_workers() : manager_with(NULL);
        OK(warren_manager_explore(manager, OPTIONS(explore, .find = {AT("midway")}, ALL_FINDS)));
        OK(warren_manager_move(manager, OPTIONS(move, "found", .to_stash = "active")));
        OK(warren_manager_explore(manager, OPTIONS(explore, .find = {AT("win")},
                                                   .avoid = {.where = LIST("score", "lose")}, ALL_FINDS,
                                                   .run = way ? NULL : LOCKSTEP)));
        SAME(census(manager), "avoid 7, found 1");
    }
}

static void a_search_goes_on_from_the_last_one(void **unused G_GNUC_UNUSED) {
    struct warren_manager *managers[] = {
        manager_with(OPTIONS(manager, .auto_drop = LIST("avoid"))),
        manager_with(OPTIONS(manager, .auto_drop = LIST("avoid"), .workers = 2))};
    for (size_t i = 0; i < G_N_ELEMENTS(managers); i++) {
        struct warren_manager *manager = managers[i];
        OK(warren_manager_explore(manager, OPTIONS(explore, .find = {AT("score")}, .find_stash = "first")));
        struct warren_state *state = state_in(manager, "first", 0);
        OK(warren_memory_store_bytes(state, only(state, reg(state, "rdi"), NULL), "a", 1));
        struct warren_manager *copy = copy_of(manager, false);
        OK(warren_manager_explore(manager, OPTIONS(explore, .find = {AT("win")}, .avoid = {AT("lose")},
                                                   ALL_FINDS, .run = OPTIONS(run, .stash = "first"))));
        SAME(census(manager), "found 1");
        assert_memory_equal(dumps(state_in(manager, "found", 0), 0) + 1, "bc", 2);
        assert_true(result_of(manager)->complete &&
                    mentions(result_of(manager)->assumes, "changed through the library"));
        OK(warren_manager_run(copy, OPTIONS(run, .stash = "first")));
        SAME(census(copy), "deadended 4");
    }
}

static struct warren_error *answer_one(void *calls, struct warren_procedure *procedure) {
    if (++*(int *)calls == 0) return warren_error_new(WARREN_ERROR_CALLBACK, "not yet");
    return warren_procedure_ret(procedure, bvv(1, 32));
}

static void states_come_back_for_the_clients_hooks(void **unused G_GNUC_UNUSED) {
    int calls = 0;
    OK(warren_project_hook_symbol(the.project, "ask",
                                  OPTIONS(hook, .run = answer_one, .context = &calls, .is_function = true)));
    const struct warren_explore_options *all = OPTIONS(explore, .find = {AT("win")}, ALL_FINDS);
    struct warren_manager *manager = explore_three_ways(all, "deadended 7, found 1");
    assert_int_equal(calls, 3 * 8);
    const char *input = dumps(state_in(manager, "found", 0), 0);
    assert_true(input[0] != 'a' && input[1] == 'b' && input[2] == 'c' &&
                mentions(result_of(manager)->assumes, "the hook"));

    struct warren_manager *managers[] = {manager_with(NULL), on_workers()};
    for (size_t i = 0; i < G_N_ELEMENTS(managers); i++) {
        calls = -1;
        FAILS(CALLBACK, "not yet", warren_manager_explore(managers[i], all));
        OK(warren_manager_explore(managers[i], all));
        SAME(census(managers[i]), "deadended 7, found 1");
        assert_true(result_of(managers[i])->complete);
    }
}

static struct warren_manager *alarmed;
// NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): this one call is safe in a handler
static void on_alarm(int number G_GNUC_UNUSED) { warren_manager_interrupt(alarmed); }

static struct warren_error *stop_once_on_workers(void *manager) {
    return warren_manager_job(*(struct warren_manager **)manager)
               ? warren_error_new(WARREN_ERROR_CALLBACK, "enough")
               : NULL;
}

static void an_interrupted_search_loses_nothing(void **unused G_GNUC_UNUSED) {
    open_in_mode("endless");
    struct warren_manager *polled =
        manager_with(OPTIONS(manager, .poll = stop_once_on_workers, .context = &polled));
    FAILS(CALLBACK, "enough", warren_manager_run(polled, NULL));
    struct warren_manager *managers[] = {polled, manager_with(NULL), manager_with(NULL), on_workers()};
    signal(SIGALRM, on_alarm);
    for (size_t i = 0; i < G_N_ELEMENTS(managers); i++) {
        alarmed = managers[i];
        if (i) setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 20000}}, NULL);
        if (i) FAILS(INTERRUPTED, "interrupted", warren_manager_run(alarmed, i == 1 ? LOCKSTEP : NULL));
        struct warren_manager *rest = numbered(0);
        for (size_t k = 0; k < size_of(alarmed, NULL); k++)
            OK(warren_manager_populate(rest, NULL, STATES(state_in(alarmed, NULL, k)), 1));
        OK(warren_manager_run(rest, OPTIONS(run, .has_n = true, .n = 100)));
        assert_int_equal(size_of(alarmed, "deadended") + size_of(rest, "deadended"), 8);
        assert_int_equal(size_of(rest, NULL), 1);
        assert_false(mentions(result_of(alarmed)->reasons, "dropped"));
    }
}

static bool after_three_looks(void *looks) { return ++*(int *)looks > 3; }

static struct warren_error *park(void *context G_GNUC_UNUSED, struct warren_manager *manager,
                                 const struct warren_step_options *options) {
    return warren_manager_stash(manager, OPTIONS(move, .from_stash = options->stash));
}

static void techniques_run_on_the_workers(void **unused G_GNUC_UNUSED) {
    struct warren_manager *limited = on_workers(), *unknown = on_workers();
    use(limited, OPTIONS(technique, .on_workers = "length-limiter:max_length=3"));
    OK(warren_manager_run(limited, NULL));
    SAME(census(limited), "cut 1");
    use(unknown, OPTIONS(technique, .on_workers = "juggle"));
    FAILS(SYSTEM, "unknown technique", warren_manager_run(unknown, NULL));
    SAME(census(unknown), "active 1");
    FAILS(SYSTEM, "/nowhere",
          warren_manager_run(manager_with(OPTIONS(manager, .workers = 1, .executable = "/nowhere")), NULL));

    open_in_mode("endless");
    int looks = 0;
    struct warren_manager *timed = on_workers();
    use(timed, OPTIONS(technique, .step = park, .on_workers = "", .needs_round = after_three_looks,
                       .context = &looks));
    OK(warren_manager_run(timed, NULL));
    assert_true(warren_manager_job(timed) && size_of(timed, "stashed") && !size_of(timed, NULL));
}

static void a_job_outlives_its_manager(void **unused G_GNUC_UNUSED) {
    open_in_mode("wide");
    struct warren_manager *manager =
        manager_with(OPTIONS(manager, .coordinator = start_coordinator(), .name = "mine"));
    start_workers();
    OK(warren_manager_explore(manager,
                              OPTIONS(explore, .find = {AT("win")}, .num_find = 3, .find_stash = "good")));
    assert_true(size_of(manager, "good") >= 3 && result_of(manager)->complete);
    assert_non_null(strstr(command(LIST("jobs")), "mine"));
    OK(warren_manager_step(manager, OPTIONS(step, .stash = "good", .target_stash = "active")));
    uint64_t job = warren_manager_job(manager);
    forget(manager);

    manager = attached_to(job);
    OK(warren_manager_run(manager, NULL));
    SAME(census(manager), "deadended 1024");
    assert_true(result_of(manager)->complete);
    struct warren_manager *copy = copy_of(manager, false);
    const char *last = dumps(state_in(manager, "deadended", 1023), 0);
    OK(warren_manager_split(manager, OPTIONS(split, .from_stash = "deadended", .to_stash = WARREN_DROP)));
    OK(warren_manager_sync(manager));
    SAME(command(LIST("stash", "count", job_of(manager), "deadended")), "8\n");
    assert_non_null(strstr(command(LIST("check")), "sound"));
    assert_memory_equal(dumps(state_in(copy, "deadended", 1023), 0), last, 10);
    assert_int_equal(warren_state_status(state_in(copy, "deadended", 500)), WARREN_EXITED);

    command(LIST("stash", "move", job_of(manager), "deadended", "elsewhere"));
    OK(warren_manager_populate(manager, "more", NULL, 0));
    FAILS(SYSTEM, "someone else", warren_manager_sync(manager));
}

static void a_submitted_job_can_be_attached_to(void **unused G_GNUC_UNUSED) {
    start_coordinator();
    const char *const *submit = LIST("submit", the.program, "--stdin", "sym:10", "--find", "win", "--avoid",
                                     "stdout:denied", "--num-find", "all");
    SAME(command(submit), "1\n");
    struct warren_manager *manager = attached_to(1);
    OK(warren_manager_run(manager, OPTIONS(run, .has_n = true, .n = 12)));
    assert_non_null(strstr(command(LIST("status", "1")), "paused"));
    forget(manager);
    start_workers();
    command(LIST("wait", "1"));

    manager = attached_to(1);
    SAME(census(manager), "avoid 7, found 1");
    assert_true(result_of(manager)->verdict == WARREN_FOUND && result_of(manager)->complete);
    /* Only their inputs were kept. */
    for (size_t i = 0; i < 7; i++) SAME(dumps(state_in(manager, "avoid", i), 1), "denied\n");
    OK(warren_manager_move(manager, OPTIONS(move, .from_stash = WARREN_ALL, .to_stash = "active")));
    OK(warren_manager_run(manager, NULL));
    SAME(census(manager), "deadended 8");
}

static void a_stored_state_can_be_in_two_stashes(void **unused G_GNUC_UNUSED) {
    struct warren_manager *manager =
        manager_with(OPTIONS(manager, .coordinator = start_coordinator(),
                             .active_states = STATES(tagged(1), tagged(2)), .active_count = 2));
    OK(warren_manager_populate(manager, "stashed",
                               STATES(state_in(manager, NULL, 0), state_in(manager, NULL, 1)), 2));
    OK(warren_manager_sync(manager));
    SAME(tags(attached_to(warren_manager_job(manager)), WARREN_ALL), "1 2 1 2");
}

static struct warren_error *restart_once(void *polls) {
    if (++*(int *)polls != 3) return NULL;
    start_coordinator();
    start_workers();
    return NULL;
}

static void a_search_rides_out_a_restart(void **unused G_GNUC_UNUSED) {
    int polls = 0;
    struct warren_manager *manager = manager_with(
        OPTIONS(manager, .coordinator = start_coordinator(), .poll = restart_once, .context = &polls));
    OK(warren_manager_explore(manager,
                              OPTIONS(explore, .find = {AT("win")}, .find_stash = "good", ALL_FINDS)));
    SAME(census(manager), "deadended 7, good 1");
}

static void lockstep_spills_when_memory_is_short(void **unused G_GNUC_UNUSED) {
    const size_t pretended = (size_t)1 << 30;
    struct warren_manager *manager = numbered(3);
    the.project->driver->memory.bytes += pretended;
    OK(warren_manager_run(manager, LOCKSTEP));
    the.project->driver->memory.bytes -= pretended;
    assert_true(warren_manager_job(manager) && result_of(manager)->complete);
    SAME(census(manager), "deadended 24");
}

static void check_refused(struct client *client, Pb__Rearrange request, const char *text) {
    g_autoptr(GError) error = NULL;
    assert_false(client_rearrange(client, &request, &error));
    if (!strstr(error->message, text)) fail_msg("\"%s\" lacks \"%s\"", error->message, text);
}

static void a_bad_plan_changes_nothing(void **unused G_GNUC_UNUSED) {
    const char *endpoint = start_coordinator();
    struct warren_manager *manager = manager_with(OPTIONS(manager, .coordinator = endpoint));
    OK(warren_manager_run(manager, LOCKSTEP));
    OK(warren_manager_sync(manager));
    SCOPED_ARENA(arena);
    struct client *client = client_connect(endpoint, NULL, NULL);
    const Pb__JobRecord *record = client_record(client, 1, &arena, NULL);
    Pb__Piece piece = PB__PIECE__INIT;
    for (size_t i = 0; i < record->n_stashes; i++)
        if (record->stashes[i]->n_lists) piece.list = record->stashes[i]->lists[0]->number;
    Pb__StashPlan plan = PB__STASH_PLAN__INIT;
    plan.name = "active";
    plan.pieces = (Pb__Piece *[]){&piece, &piece};
    Pb__Rearrange request = PB__REARRANGE__INIT;
    request.job = request.next_revision = request.n_stashes = 1;
    request.stashes = (Pb__StashPlan *[]){&plan, &plan};
    check_refused(client, request, "someone else");
    request.revision = record->revision;
    check_refused(client, request, "additions");
    request.additions = &(Pb__SimSuccessors)PB__SIM_SUCCESSORS__INIT;
    plan.n_pieces = 1;
    piece.count = 9;
    check_refused(client, request, "not there");
    piece.count = 8;
    check_refused(client, request, "have ended");
    plan.n_pieces = 2;
    check_refused(client, request, "a state twice");
    plan.n_pieces = 0;
    request.aim = &(Pb__Aim)PB__AIM__INIT;
    check_refused(client, request, "no program");
    request.n_stashes = 2;
    check_refused(client, request, "a stash twice");
    plan.name = "other";
    check_refused(client, request, "must begin with");
    client_close(client);
    SAME(census(attached_to(1)), "deadended 8");
}

static void a_local_store_keeps_the_job(void **unused G_GNUC_UNUSED) {
    const char *endpoint = start_coordinator(); /* for its folder */
    g_autofree char *store = g_strconcat(endpoint + strlen("ipc://"), ".store", NULL);
    struct warren_manager *manager = manager_with(OPTIONS(manager, .store = store));
    OK(warren_manager_explore(manager, OPTIONS(explore, .find = {AT("win")}, .run = LOCKSTEP)));
    forget(manager);
    g_autofree char *output = NULL;
    assert_true(g_spawn_sync(NULL, (char **)LIST(WARREN_PROGRAM, "export", "1", "found", "--store", store),
                             NULL, 0, NULL, NULL, &output, NULL, NULL, NULL));
    assert_non_null(strstr(output, "\"616263"));
}

static void a_seed_is_followed_first(void **unused G_GNUC_UNUSED) {
    g_autofree char *path = g_build_filename(the.folder, "seed", NULL);
    assert_true(g_file_set_contents(path, "abc-rabbit", -1, NULL));
    open_with(OPTIONS(project, .seeds = LIST(path)));
    unlink(path);
    struct warren_manager *managers[] = {manager_with(NULL), on_workers()};
    for (size_t i = 0; i < G_N_ELEMENTS(managers); i++) {
        OK(warren_manager_explore(managers[i], OPTIONS(explore, .find = {AT("win")})));
        SAME(dumps(state_in(managers[i], "found", 0), 0), "abc-rabbit");
        /* In lockstep, what is left along its trail is one state with the other seven paths. */
        OK(warren_manager_run(managers[i], LOCKSTEP));
        SAME(census(managers[i]), "deadended 7, found 1");
    }
    char *script = NULL;
    OK(warren_solver_smtlib(&script, state_in(managers[0], "found", 0)));
    assert_true(strstr(script, "(declare-const stdin_9 ") && strstr(script, "stdin_2 #x63"));
    warren_free(script);
}

int main(void) {
    the.source = MANAGED_SOURCE;
    const struct CMUnitTest tests[] = {
        MANAGING_TEST(every_way_gives_the_same_stashes),
        MANAGING_TEST(an_avoid_counts_from_the_start_of_its_search),
        MANAGING_TEST(a_search_goes_on_from_the_last_one),
        MANAGING_TEST(states_come_back_for_the_clients_hooks),
        MANAGING_TEST(an_interrupted_search_loses_nothing),
        MANAGING_TEST(techniques_run_on_the_workers),
        MANAGING_TEST(a_job_outlives_its_manager),
        MANAGING_TEST(a_submitted_job_can_be_attached_to),
        MANAGING_TEST(a_stored_state_can_be_in_two_stashes),
        MANAGING_TEST(a_search_rides_out_a_restart),
        MANAGING_TEST(lockstep_spills_when_memory_is_short),
        MANAGING_TEST(a_bad_plan_changes_nothing),
        MANAGING_TEST(a_seed_is_followed_first),
        MANAGING_TEST(a_local_store_keeps_the_job),
    };
    return cmocka_run_group_tests(tests, build_guest, remove_guest);
}
