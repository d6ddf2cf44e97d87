/* The constructors of the stock techniques, and graphs. Their rounds are in lockstep_test.c. */
#include "tests/unit/library/rounds.h"

#define AT(...) ((const uint64_t[]){__VA_ARGS__})
#define USE(manager, name, ...)                                         \
    do {                                                                \
        struct warren_technique *made = NULL;                           \
        OK(warren_technique_##name(&made, the.project, ##__VA_ARGS__)); \
        install(manager, made);                                         \
    } while (0)

static const char *rounds(struct warren_manager *manager, uint64_t count) {
    OK(warren_manager_run(manager, OPTIONS(run, .has_n = true, .n = count)));
    return sizes_in(manager);
}

static const char *to_the_end(struct warren_manager *manager) { return rounds(manager, 10000); }

static bool has_reason(struct warren_manager *manager, const char *text) {
    struct warren_result *result = NULL;
    OK(warren_manager_result(&result, manager));
    keep(the.memory, result);
    for (const char *const *reason = result->reasons; *reason; reason++)
        if (strstr(*reason, text)) return !result->complete;
    return false;
}

static bool is_complete(struct warren_manager *manager) { return !has_reason(manager, ""); }

static struct warren_state *first_of(struct warren_manager *manager, const char *stash) {
    return STATE(manager_get, manager, stash, 0);
}

static void count_release(void *count) { *(unsigned *)count += 1000; }

/* ---- The same on the workers ---- */

static void both_ways_give_the_same_stashes(void **unused G_GNUC_UNUSED) {
    static const struct {
        const char *program, *name, *parameters[3], *sizes, *reason;
    } cases[] = {
        {"scan",
         "loop-seer",
         {"bound=2"},
         "deadended=3 spinning=1",
         "a loop has gone past its bound, at 0x401"},
        {"nested",
         "loop-seer",
         {"bound=1", "limit_concrete_loops=false"},
         "deadended=2 spinning=1",
         "1 path cut"},
        {"scan", "local-loop-seer", {"bound=3", "discard_stash=long"}, "deadended=4 long=1", "more often"},
        {"scan", "bucketizer", {NULL}, "deadended=3", "1 path cut: the bucketizer"},
        {"senses", "length-limiter", {"max_length=5"}, "cut=4 deadended=1", "4 paths cut"},
        {"senses", "length-limiter", {"max_length=5", "drop=true"}, "deadended=1", "4 paths cut"},
        {"bits", "timeout", {"timeout=0"}, "timeout=1", "time is up"},
        {"rare", "oppologist", {NULL}, "deadended=1", "1 path cut: the other values"},
        {"bits", "dfs", {NULL}, "deadended=8", NULL},
        {"bits", "unique-search", {NULL}, "deadended=8", NULL},
        {"bits", "director", {"goals=win"}, "deadended=8", NULL},
        {"bits", "spiller", {"min=1", "max=2"}, "deadended=8", NULL},
        {"bits", "veritesting", {NULL}, "deadended=2", NULL},
        {"bits", "manual-mergepoint", {"address=join"}, "deadended=2", NULL},
        {"bits", "bfs", {NULL}, "deadended=8", NULL},
    };
    enum { LOCKSTEP, NEARBY, WORKERS, WAYS };
    for (size_t i = 0; i < G_N_ELEMENTS(cases) * WAYS; i++) {
        const __typeof__(*cases) *each = &cases[i / WAYS];
        struct warren_manager *manager =
            open_manager(each->program, OPTIONS(manager, .workers = i % WAYS == WORKERS));
        USE(manager, by_name, each->name, each->parameters);
        OK(warren_manager_run(manager, OPTIONS(run, .has_n = i % WAYS == LOCKSTEP, .n = 10000)));
        if (!g_str_equal(sizes_in(manager), each->sizes) ||
            !(each->reason ? has_reason(manager, each->reason) : is_complete(manager)))
            fail_msg("%s, way %zu: %s", each->name, i % WAYS, sizes_in(manager));
    }
}

static void names_and_parameters_are_checked(void **unused G_GNUC_UNUSED) {
    open_manager("doors", NULL);
    struct warren_technique *none = NULL;
    FAILS(INPUT, "unknown technique", warren_technique_by_name(&none, the.project, "luck", NULL));
    FAILS(INPUT, "no parameters", warren_technique_by_name(&none, the.project, "fair", LIST("x=1")));
    FAILS(INPUT, "it needs max_length", warren_technique_by_name(&none, the.project, "length-limiter", NULL));
    FAILS(INPUT, "set aside", warren_technique_dfs(&none, the.project, "found"));
    FAILS(INPUT, "from 0 up", warren_technique_timeout(&none, the.project, -1));
    FAILS(MISUSE, "project", warren_technique_bucketizer(&none, NULL));
    FAILS(MISUSE, "trace is NULL",
          warren_technique_tracer(&none, the.project, OPTIONS(tracer, .trace_count = 1)));
    FAILS(MISUSE, "graphs",
          warren_technique_local_loop_seer(&none, the.project, OPTIONS(loop_seer, .use_header = true)));
    FAILS(MISUSE, "no tracer", warren_tracer_predecessors(NULL, NULL));
    assert_null(none);
}

static void plain_constructors_make_their_techniques(void **unused G_GNUC_UNUSED) {
    struct warren_manager *manager = open_manager("senses", NULL);
    USE(manager, dfs, "later");
    USE(manager, stub_stasher);
    USE(manager, timeout, 1000);
    USE(manager, threading, 2);
    USE(manager, length_limiter, 3, false);
    assert_string_equal(rounds(manager, 3), "active=1 later=1");
    assert_string_equal(to_the_end(manager), "cut=3");
    manager = open_manager("scan", NULL);
    USE(manager, bucketizer);
    assert_string_equal(to_the_end(manager), "deadended=3");
    manager = open_manager("scan", NULL);
    USE(manager, memory_watcher, UINT32_MAX, "starved");
    assert_string_equal(to_the_end(manager), "starved=1");
    assert_true(has_reason(manager, "left unexplored in 'starved'"));
    manager = open_manager("bits", NULL);
    USE(manager, manual_mergepoint,
        OPTIONS(manual_mergepoint, symbol("even"), .wait_counter = 3, .no_prune = true));
    assert_string_equal(to_the_end(manager), "deadended=2");
}

static void the_oppologist_pins_what_vex_cannot_run(void **unused G_GNUC_UNUSED) {
    assert_string_equal(to_the_end(open_manager("rare", NULL)), "errored=1");
    struct warren_manager *manager = open_manager("rare", NULL);
    USE(manager, oppologist);
    /* The stop makes the instruction the first of its step. */
    OK(warren_manager_explore(manager, OPTIONS(explore, .find = {.where = LIST("win")},
                                               .avoid = {.where = LIST("copy:0")},
                                               .run = OPTIONS(run, .has_n = true, .n = 100))));
    assert_string_equal(sizes_in(manager), "found=1");
    assert_true(assumes(first_of(manager, "found"), "Unicorn's account"));
}

/* ---- Graphs ---- */

static void a_recovered_graph_has_calls_cases_and_loops(void **unused G_GNUC_UNUSED) {
    struct warren_cfg *cfg = NULL;
    struct warren_loop *loops = NULL;
    struct warren_cfg_node *nodes = NULL;
    size_t count = 0;
    open_manager("nested", NULL);
    OK(warren_project_cfg(&cfg, the.project));
    OK(warren_cfg_loops(&loops, &count, cfg));
    keep(the.memory, loops);
    assert_true(count == 2 && loops[0].header == symbol("outer") && loops[0].body_count == 3 &&
                !loops[0].outer);
    assert_true(loops[1].header == symbol("inner") && loops[1].outer == symbol("outer") &&
                loops[1].exit_count == 1);
    assert_true(loops[1].exits[0] == symbol("inner+4") && loops[1].function == symbol("_start"));
    FAILS(MISUSE, "warren_cfg_new", warren_cfg_add_edge(cfg, 1, 2));
    warren_cfg_unref(cfg);

    open_manager("calls", NULL);
    OK(warren_project_cfg(&cfg, the.project));
    OK(warren_cfg_nodes(&nodes, &count, cfg));
    keep(the.memory, nodes);
    assert_true(nodes[1].is_call && nodes[1].callee == symbol("check") &&
                nodes[1].successors[0] == nodes[2].address);
    assert_true(nodes[count - 1].is_return && nodes[count - 1].is_unresolved && nodes[count - 1].size == 1);
    assert_int_equal(nodes[count - 1].function, symbol("check"));
    warren_cfg_unref(cfg);

    open_manager("table", NULL);
    OK(warren_project_cfg(&cfg, the.project));
    OK(warren_cfg_nodes(&nodes, &count, cfg));
    keep(the.memory, nodes);
    assert_true(nodes[2].is_unresolved && nodes[2].successor_count == 3 &&
                nodes[2].successors[2] == symbol("two"));
    warren_cfg_unref(cfg);
}

static const char *explore_with(struct warren_manager *manager, struct warren_cfg *cfg, bool in_lockstep) {
    OK(warren_manager_explore(manager, OPTIONS(explore, .find = {.where = LIST("win")}, .cfg = cfg,
                                               .num_find = UINT64_MAX,
                                               .run = OPTIONS(run, .has_n = in_lockstep, .n = 1000))));
    warren_cfg_unref(cfg);
    return sizes_in(manager);
}

static struct warren_error *go_to_win(void *context G_GNUC_UNUSED, struct warren_procedure *procedure) {
    return warren_procedure_jump(procedure, bvv(symbol("win"), 64));
}

static void explore_avoids_what_a_graph_rules_out(void **unused G_GNUC_UNUSED) {
    for (int in_lockstep = 0; in_lockstep < 2; in_lockstep++) {
        struct warren_cfg *cfg = NULL;
        struct warren_manager *manager = open_manager("doors", NULL);
        OK(warren_project_cfg(&cfg, the.project));
        assert_string_equal(explore_with(manager, cfg, in_lockstep), "avoid=3 found=1");
        assert_true(is_complete(manager));

        manager = open_manager("doors", NULL);
        OK(warren_project_hook_symbol(the.project, "lose+5", OPTIONS(hook, .run = go_to_win)));
        OK(warren_project_cfg(&cfg, the.project));
        assert_string_equal(explore_with(manager, cfg, in_lockstep), "found=4");

        manager = open_manager("doors", NULL);
        OK(warren_cfg_new(&cfg, the.project));
        OK(warren_cfg_add_edge(cfg, symbol("_start"), symbol("win")));
        OK(warren_cfg_add_edge(cfg, symbol("second"), symbol("lose")));
        OK(warren_cfg_add_node(cfg, symbol("lose"), false));
        assert_string_equal(explore_with(manager, warren_cfg_ref(cfg), in_lockstep), "avoid=3");
        assert_true(assumes(first_of(manager, "avoid"), "given graph"));
        OK(warren_manager_populate(manager, NULL, (struct warren_state *[]){entry()}, 1));
        OK(warren_cfg_add_node(cfg, symbol("second"), true));
        assert_string_equal(explore_with(manager, cfg, in_lockstep), "avoid=6 found=1");
    }
}

/* ---- Callbacks ---- */

static struct warren_error *second_time(bool *result, void *count, struct warren_state *state G_GNUC_UNUSED) {
    *result = ++*(unsigned *)count == 2;
    return NULL;
}

static void loop_seers_ask_when_the_bound_is_reached(void **unused G_GNUC_UNUSED) {
    unsigned calls = 0;
    struct warren_manager *manager = open_manager("scan", NULL);
    struct warren_technique *seer = NULL;
    struct warren_cfg *cfg = NULL;
    OK(warren_project_cfg(&cfg, the.project));
    OK(warren_technique_loop_seer(&seer, the.project,
                                  OPTIONS(loop_seer, true, 1, second_time, &calls, count_release, "long", cfg,
                                          .loops = AT(symbol("again")), .loop_count = 1)));
    warren_cfg_unref(cfg);
    install(manager, seer);
    OK(warren_manager_run(manager, NULL));
    assert_string_equal(sizes_in(manager), "deadended=3 long=1");
    uint64_t trips = 0;
    OK(warren_loop_seer_trips(&trips, seer, first_of(manager, "long"), symbol("again")));
    assert_int_equal(trips, 3);

    manager = open_manager("scan", NULL);
    assert_int_equal(calls, 1002);
    calls = 0;
    USE(manager, local_loop_seer, OPTIONS(loop_seer, true, 1, second_time, .context = &calls));
    assert_string_equal(to_the_end(manager), "deadended=3 spinning=1");

    manager = open_manager("nested", NULL);
    OK(warren_cfg_new(&cfg, the.project));
    OK(warren_cfg_add_edge(cfg, symbol("inner"), symbol("inner")));
    USE(manager, loop_seer, OPTIONS(loop_seer, true, 1, .cfg = cfg, .use_header = true));
    warren_cfg_unref(cfg);
    assert_string_equal(to_the_end(manager), "spinning=1");
    manager = open_manager("nested", NULL);
    USE(manager, loop_seer,
        OPTIONS(loop_seer, true, 1, .functions = AT(symbol("inner")), .function_count = 1));
    assert_string_equal(to_the_end(manager), "deadended=9");
}

static struct warren_error *lower_is_alike(double *similarity, void *context G_GNUC_UNUSED,
                                           struct warren_state *a, struct warren_state *b) {
    *similarity = a->state->address < b->state->address;
    return NULL;
}

static void searches_take_callbacks_and_starts(void **unused G_GNUC_UNUSED) {
    struct warren_manager *manager = open_manager("doors", NULL);
    USE(manager, unique_search, OPTIONS(unique_search, lower_is_alike, .deferred_stash = "later"));
    assert_string_equal(rounds(manager, 3), "active=1 later=1");
    assert_int_equal(first_of(manager, NULL)->state->address, symbol("lose"));

    manager = open_manager("doors", NULL);
    USE(manager, stochastic_search, OPTIONS(stochastic_search, entry(), true, true, 0, .seed = 3));
    OK(warren_manager_explore(manager, OPTIONS(explore, .find = {.where = LIST("win")}, .num_find = 2)));
    assert_non_null(strstr(sizes_in(manager), "found=2"));
    OK(warren_manager_explore(manager, OPTIONS(explore, .run = OPTIONS(run, .has_n = true, .n = 1))));
    assert_true(has_reason(manager, "the stochastic search has taken another path"));
}

static struct warren_error *note_goal(void *count, size_t goal, struct warren_state *state G_GNUC_UNUSED,
                                      struct warren_manager *manager G_GNUC_UNUSED) {
    *(unsigned *)count += goal ? 100 : 10;
    return NULL;
}

static void the_director_puts_off_what_leads_nowhere(void **unused G_GNUC_UNUSED) {
    unsigned count = 0;
    struct warren_manager *manager = open_manager("doors", NULL);
    struct warren_goal goals[] = {{symbol("win"), NULL}, {symbol("second"), second_time}};
    USE(manager, director, OPTIONS(director, goals, 2, .num_fallback_states = 1, note_goal, &count));
    assert_string_equal(rounds(manager, 5), "active=2 deprioritized=2");
    assert_string_equal(to_the_end(manager), "deadended=4");
    assert_int_equal(count, 11);

    manager = open_manager("doors", NULL);
    USE(manager, director,
        OPTIONS(director, goals, 1, .peek_blocks = 1, .peek_functions = 1, .num_fallback_states = 1));
    assert_string_equal(rounds(manager, 4), "active=1 deprioritized=1");

    /* A goal that is added is as one that was given. */
    manager = open_manager("doors", NULL);
    count = 0;
    USE(manager, director, OPTIONS(director, goals, 1, .num_fallback_states = 1, note_goal, &count));
    OK(warren_director_add_goal(warren_manager_technique(manager, 0), &goals[1]));
    assert_string_equal(rounds(manager, 5), "active=2 deprioritized=2");
    assert_string_equal(to_the_end(manager), "deadended=4");
    assert_int_equal(count, 11);
    manager = open_manager("doors", NULL);
    USE(manager, director, OPTIONS(director, goals, .goal_count = 1));
    OK(warren_director_add_goal(warren_manager_technique(manager, 0), &goals[1]));
    OK(warren_manager_run(manager, NULL));
    assert_string_equal(sizes_in(manager), "deadended=4");
    FAILS(MISUSE, "no director", warren_director_add_goal(NULL, goals));
}

static struct warren_error *always(bool *result, void *context G_GNUC_UNUSED,
                                   struct warren_state *state G_GNUC_UNUSED) {
    *result = true;
    return NULL;
}

static void veritesting_stops_where_it_is_told(void **unused G_GNUC_UNUSED) {
    struct warren_manager *manager = open_manager("bits", NULL);
    USE(manager, veritesting,
        OPTIONS(veritesting, .has_loop_unrolling_limit = true, .loop_unrolling_limit = 1));
    OK(warren_manager_explore(manager,
                              OPTIONS(explore, .find = {.where = LIST("win")}, .num_find = UINT64_MAX,
                                      .run = OPTIONS(run, .has_n = true, .n = 100))));
    assert_string_equal(sizes_in(manager), "deadended=1 found=1");
    const char *input = dumps(first_of(manager, "found"), 0);
    assert_int_equal((input[0] & 1) + (input[1] & 1) + (input[2] & 1), 2);

    manager = open_manager("bits", NULL);
    USE(manager, veritesting, OPTIONS(veritesting, .terminator = always));
    assert_string_equal(to_the_end(manager), "deadended=8");
    manager = open_manager("bits", NULL);
    USE(manager, veritesting, OPTIONS(veritesting, .deviation_filter = always));
    assert_string_equal(to_the_end(manager), "deadended=8");
    manager = open_manager("bits", NULL);
    USE(manager, veritesting, OPTIONS(veritesting, AT(symbol("again+6")), .boundary_count = 1));
    assert_string_not_equal(to_the_end(manager), "deadended=2");
}

static struct warren_error *highest_first(double *key, void *context G_GNUC_UNUSED,
                                          struct warren_state *state) {
    *key = -(double)state->state->address;
    return NULL;
}

static void the_spiller_bounds_a_stash(void **unused G_GNUC_UNUSED) {
    struct warren_manager *manager = open_manager("bits", NULL);
    USE(manager, spiller, OPTIONS(spiller, "active", "stage", 1, 1, 0, 1, .priority_key = highest_first));
    assert_string_equal(rounds(manager, 5), "active=1 spilled=1 stage=1");
    assert_int_equal(first_of(manager, NULL)->state->address, symbol("even"));
    assert_string_equal(to_the_end(manager), "deadended=8");
    assert_true(is_complete(manager));
}

/* ---- Traces and slices ---- */

static void the_tracer_follows_and_the_driller_diverts(void **unused G_GNUC_UNUSED) {
    struct warren_manager *manager = open_manager("doors", NULL);
    const uint64_t trace[] = {symbol("_start"), symbol("_start+16"), symbol("_start+21"), symbol("second"),
                              symbol("lose")};
    struct warren_technique *tracer = NULL;
    OK(warren_technique_tracer(&tracer, the.project,
                               OPTIONS(tracer, trace, 5, .keep_predecessors = 2, .copy_states = true,
                                       .no_aslr = true, .no_fast_forward_to_entry = true)));
    install(manager, tracer);
    assert_string_equal(to_the_end(manager), "missed=3 traced=1");
    assert_true(g_str_has_prefix(dumps(first_of(manager, "traced"), 0), "ab"));
    struct warren_state_list *before = warren_state_list_new();
    OK(warren_tracer_predecessors(before, tracer));
    assert_true(warren_state_list_count(before) == 2 &&
                warren_state_list_items(before)[1]->state->address == trace[3]);
    warren_state_list_free(before);

    for (size_t bitmap_size = 0; bitmap_size < 2; bitmap_size++) {
        manager = open_manager("doors", NULL);
        USE(manager, tracer, OPTIONS(tracer, trace, 5, .copy_states = true));
        USE(manager, driller_core, trace, 5, (const uint8_t[]){0}, bitmap_size);
        assert_string_equal(to_the_end(manager), bitmap_size ? "missed=3 traced=1" : "diverted=3 traced=1");
    }
    manager = open_manager("doors", NULL);
    USE(manager, tracer, OPTIONS(tracer, AT(trace[0], trace[3]), .trace_count = 2));
    assert_string_equal(to_the_end(manager), "errored=1");
    manager = open_manager("doors", NULL);
    USE(manager, tracer, OPTIONS(tracer, AT(trace[0], trace[3]), 2, .mode = WARREN_TRACE_CATCH_DESYNC));
    assert_string_equal(to_the_end(manager), "desync=1");
}

static void the_slicecutor_runs_only_its_statements(void **unused G_GNUC_UNUSED) {
    for (size_t block_count = 0; block_count < 2; block_count++) {
        struct warren_manager *manager = open_manager("wild", NULL);
        struct warren_cfg *slice = NULL;
        uint64_t test = symbol("_start+16"), leap = symbol("_start+21");
        OK(warren_cfg_new(&slice, the.project));
        OK(warren_cfg_add_edge(slice, symbol("_start"), test));
        OK(warren_cfg_add_edge(slice, test, leap));
        OK(warren_cfg_add_edge(slice, leap, symbol("tame")));
        OK(warren_cfg_add_edge(slice, symbol("tame"), symbol("sled")));
        struct warren_slice_block block = {symbol("tame"), (const int64_t[]){WARREN_DEFAULT_STATEMENT},
                                           .whitelist_count = 1};
        USE(manager, slicecutor, OPTIONS(slicecutor, slice, &block, block_count, .force_taking_exit = true));
        warren_cfg_unref(slice);
        assert_string_equal(rounds(manager, 5), "active=1 cut=1");
        struct warren_state *state = first_of(manager, NULL);
        assert_true(assumes(state, "slice forces"));
        assert_int_equal(admits(state, with(reg(state, "rax"), WARREN_EQ, 60)), !block_count);
    }
}

#define TEST(name) cmocka_unit_test_teardown(name, close_manager)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(both_ways_give_the_same_stashes),
        TEST(names_and_parameters_are_checked),
        TEST(plain_constructors_make_their_techniques),
        TEST(the_oppologist_pins_what_vex_cannot_run),
        TEST(a_recovered_graph_has_calls_cases_and_loops),
        TEST(explore_avoids_what_a_graph_rules_out),
        TEST(loop_seers_ask_when_the_bound_is_reached),
        TEST(searches_take_callbacks_and_starts),
        TEST(the_director_puts_off_what_leads_nowhere),
        TEST(veritesting_stops_where_it_is_told),
        TEST(the_spiller_bounds_a_stash),
        TEST(the_tracer_follows_and_the_driller_diverts),
        TEST(the_slicecutor_runs_only_its_statements),
    };
    return cmocka_run_group_tests(tests, open_folder, remove_guest);
}
