/* The manager's stashes, lockstep rounds and techniques, parameter by parameter. */
#include "tests/unit/library/managing.h"

#define SAME assert_string_equal
#define FROM_TO(from, to, ...) OPTIONS(move, .from_stash = from, .to_stash = to, __VA_ARGS__)
#define ROUNDS(count, ...) OPTIONS(run, .has_n = true, .n = count, __VA_ARGS__)

static uint64_t depth_of(struct warren_manager *manager, const char *stash, size_t index) {
    return warren_history_depth(state_in(manager, stash, index));
}

static struct warren_error *is_even(bool *result, void *context G_GNUC_UNUSED, struct warren_state *state) {
    *result = tag_of(state) % 2 == 0;
    return NULL;
}

static struct warren_error *fails_at_three(bool *result, void *context G_GNUC_UNUSED,
                                           struct warren_state *state) {
    *result = true;
    return tag_of(state) == 3 ? warren_error_new(WARREN_ERROR_CALLBACK, "not three") : NULL;
}

static struct warren_error *count_call(void *count, struct warren_manager *manager G_GNUC_UNUSED) {
    ++*(int *)count;
    return NULL;
}

static void count_release(void *count) { *(int *)count += 100; }

static struct warren_state *impossible(uint32_t tag) {
    struct warren_state *state = tagged(tag);
    OK(warren_solver_add(state, with(bvs("x", 8), WARREN_ULT, 0)));
    return state;
}

/* ---- Construction and stashes ---- */

static void managers_start_as_asked(void **unused G_GNUC_UNUSED) {
    struct warren_manager *plain = manager_with(NULL);
    const char *const *standard =
        LIST("active", "stashed", "pruned", "unsat", "deadended", "unconstrained", "crashed");
    for (size_t i = 0; standard[i]; i++) SAME(warren_manager_stash_name(plain, i), standard[i]);
    assert_null(warren_manager_stash_name(plain, 7));
    assert_ptr_equal(warren_manager_project(plain), the.project);
    assert_int_equal(state_in(plain, NULL, 0)->state->address, warren_project_entry(the.project));
    assert_int_equal(warren_manager_job(plain), 0);

    struct warren_error *error = warren_error_new(WARREN_ERROR_EXECUTION, "earlier");
    struct warren_error_record *record = NULL;
    OK(warren_error_record_new(&record, tagged(9), error));
    int calls = 0;
    struct warren_technique *technique = NULL;
    OK(warren_technique_new(&technique, OPTIONS(technique, .setup = count_call, .context = &calls)));
    struct warren_stash_content stashes[] = {{"mine", STATES(tagged(1), tagged(2)), 2},
                                             {"bin", STATES(tagged(3)), 1}};
    struct warren_manager *own = manager_with(
        OPTIONS(manager, .active_states = STATES(tagged(4)), .active_count = 1, .stashes = stashes,
                .stash_count = 2, .errored = &record, .errored_count = 1, .auto_drop = LIST("bin"),
                .techniques = &technique, .technique_count = 1, .context = &calls, .release = count_release));
    SAME(census(own), "active 1, errored 1, mine 2");
    SAME(tags(own, WARREN_ALL), "1 2 4");
    assert_true(warren_manager_has_stash(own, "bin") && !warren_manager_has_stash(own, "stashed"));
    assert_ptr_equal(warren_manager_technique(own, 0), technique);
    assert_true(mentions(result_of(own)->reasons, "1 path errored: earlier"));
    assert_true(mentions(result_of(own)->reasons, "1 state dropped"));
    forget(own);
    assert_int_equal(calls, 101);
    warren_technique_unref(technique);
    warren_error_record_unref(record);
    warren_error_free(error);
}

static void stashes_are_lists_of_shared_states(void **unused G_GNUC_UNUSED) {
    struct warren_manager *manager = numbered(0);
    struct warren_state *first = tagged(1);
    OK(warren_manager_populate(manager, "new", NULL, 0));
    assert_int_equal(size_of(manager, "new"), 0);
    OK(warren_manager_populate(manager, "new", STATES(first, tagged(2)), 2));
    OK(warren_manager_populate(manager, "new", STATES(tagged(3)), 1));
    assert_ptr_equal(state_in(manager, "new", 0), first);
    struct warren_state_list *list = warren_state_list_new();
    OK(warren_manager_range(list, manager, "new", 1, 5));
    assert_int_equal(warren_state_list_count(list), 2);
    OK(warren_state_list_remove(list, 0, 1));
    OK(warren_manager_assign(manager, "new", warren_state_list_items(list), 1));
    warren_state_list_free(list);
    SAME(tags(manager, "new"), "3");
    assert_true(mentions(result_of(manager)->reasons, "2 states dropped"));
}

static void states_move_in_order(void **unused G_GNUC_UNUSED) {
    struct warren_manager *manager = numbered(6);
    OK(warren_manager_move(manager, FROM_TO("active", "active", .filter_func = is_even)));
    SAME(tags(manager, NULL), "1 3 5 2 4 6");
    OK(warren_manager_stash(manager, OPTIONS(move, .filter_func = is_even)));
    SAME(tags(manager, "stashed"), "2 4 6");
    OK(warren_manager_stash(manager, FROM_TO("stashed", "other")));
    OK(warren_manager_unstash(manager, FROM_TO("other", "stashed")));
    OK(warren_manager_unstash(manager, NULL));
    SAME(tags(manager, NULL), "1 3 5 2 4 6");
    FAILS(CALLBACK, "not three",
          warren_manager_move(manager, FROM_TO("active", "never", .filter_func = fails_at_three)));
    assert_false(warren_manager_has_stash(manager, "never"));

    OK(warren_manager_split(manager, OPTIONS(split, .has_limit = true, .limit = 4)));
    OK(warren_manager_move(manager, FROM_TO(WARREN_ALL, "even", .filter_func = is_even)));
    OK(warren_manager_move(manager, FROM_TO(WARREN_ALL, "even", .filter_func = is_even)));
    SAME(census(manager), "active 3, even 3");
    SAME(tags(manager, "even"), "2 4 6");
    OK(warren_manager_drop(manager, OPTIONS(move, .filter_func = is_even)));
    OK(warren_manager_drop(manager, OPTIONS(move, .from_stash = "even")));
    OK(warren_manager_move(manager, FROM_TO("active", WARREN_DROP)));
    SAME(census(manager), "");
    assert_false(result_of(manager)->complete);
    SAME(result_of(manager)->reasons[0], "6 states dropped unexplored");
}

static void pruning_takes_the_unsatisfiable(void **unused G_GNUC_UNUSED) {
    struct warren_manager *manager = numbered(2);
    OK(warren_manager_populate(manager, NULL, STATES(impossible(3), impossible(4), impossible(5)), 3));
    OK(warren_manager_prune(manager, OPTIONS(move, .filter_func = is_even, .to_stash = "gone")));
    SAME(tags(manager, "gone"), "4");
    OK(warren_manager_split(manager, OPTIONS(split, .has_limit = true, .limit = 3)));
    OK(warren_manager_prune(manager, OPTIONS(move, .from_stash = "stashed")));
    OK(warren_manager_step(manager, NULL));
    SAME(tags(manager, "pruned"), "5 3");
    OK(warren_manager_run(manager, NULL));
    assert_true(result_of(manager)->complete);
}

static struct warren_error *odd_ones_stay(struct warren_state_list *stay, struct warren_state_list *go,
                                          void *context G_GNUC_UNUSED, struct warren_state *const *states,
                                          size_t count) {
    for (size_t i = 0; i < count; i++)
        OK(warren_state_list_append(tag_of(states[i]) % 2 ? stay : go, states[i]));
    return NULL;
}

static struct warren_error *reverse_but_first(struct warren_state_list *result, void *context G_GNUC_UNUSED,
                                              struct warren_state *const *states, size_t count) {
    while (count-- > 1) OK(warren_state_list_append(result, states[count]));
    return NULL;
}

static struct warren_error *by_remainder(double *key, void *context G_GNUC_UNUSED,
                                         struct warren_state *state) {
    *key = tag_of(state) % 3;
    return NULL;
}

static void splitting_follows_the_first_callback(void **unused G_GNUC_UNUSED) {
    struct warren_manager *manager = numbered(10);
    OK(warren_manager_split(manager, NULL));
    SAME(tags(manager, "stashed"), "9 10");
    OK(warren_manager_split(manager, OPTIONS(split, .state_ranker = by_remainder, .has_limit = true,
                                             .limit = 6, .to_stash = "low")));
    SAME(tags(manager, NULL), "3 6 1 4 7 2");
    SAME(tags(manager, "low"), "5 8");
    OK(warren_manager_split(manager,
                            OPTIONS(split, .stash_ranker = reverse_but_first, .state_ranker = by_remainder)));
    SAME(tags(manager, NULL), "2 7 4 1 6");
    assert_true(mentions(result_of(manager)->reasons, "1 state dropped"));
    OK(warren_manager_split(manager,
                            OPTIONS(split, .stash_splitter = odd_ones_stay, .stash_ranker = reverse_but_first,
                                    .has_limit = true, .from_stash = "low")));
    SAME(tags(manager, "low"), "5");
    SAME(tags(manager, "stashed"), "9 10 8");
}

/* Deletes 1, doubles 2, and replaces 3. */
static struct warren_error *rewrite(struct warren_state_list *result, void *context G_GNUC_UNUSED,
                                    struct warren_state *state) {
    if (tag_of(state) == 1 || tag_of(state) == 3) OK(warren_state_list_remove(result, 0, 1));
    if (tag_of(state) == 2 || tag_of(state) == 3)
        OK(warren_state_list_append(result, tagged(10 * tag_of(state))));
    return NULL;
}

static void applying_replaces_states(void **unused G_GNUC_UNUSED) {
    struct warren_manager *manager = numbered(4);
    OK(warren_manager_apply(manager, OPTIONS(apply, .state_func = rewrite, .stash_func = reverse_but_first,
                                             .to_stash = "other")));
    SAME(tags(manager, WARREN_ALL), "1 2 3 4 4 3 2");
    assert_false(mentions(result_of(manager)->reasons, "dropped"));
    OK(warren_manager_apply(manager, OPTIONS(apply, .state_func = rewrite)));
    SAME(tags(manager, NULL), "2 20 30 4");
    assert_true(mentions(result_of(manager)->reasons, "1 state dropped"));
    OK(warren_manager_apply(manager, OPTIONS(apply, .stash_func = reverse_but_first, .stash = "other")));
    SAME(tags(manager, "other"), "2 3");
    OK(warren_manager_apply(manager, OPTIONS(apply, .stash_func = reverse_but_first, .stash = WARREN_ALL)));
    SAME(tags(manager, WARREN_ALL), "4 30 20 3");
}

static struct warren_error *always(bool *result, void *context G_GNUC_UNUSED,
                                   struct warren_manager *manager G_GNUC_UNUSED) {
    *result = true;
    return NULL;
}

static void copies_have_their_own_lists(void **unused G_GNUC_UNUSED) {
    struct warren_manager *manager = numbered(2);
    use(manager, OPTIONS(technique, .complete = always));
    struct warren_manager *shallow = copy_of(manager, false), *deep = copy_of(manager, true);
    assert_ptr_equal(state_in(shallow, NULL, 1), state_in(manager, NULL, 1));
    assert_ptr_not_equal(state_in(deep, NULL, 1), state_in(manager, NULL, 1));
    OK(warren_manager_drop(manager, NULL));
    SAME(tags(shallow, NULL), "1 2");
    SAME(tags(deep, NULL), "1 2");
    bool is_complete = false;
    OK(warren_manager_complete(&is_complete, shallow));
    assert_true(is_complete && !mentions(result_of(shallow)->reasons, "dropped"));
}

/* ---- Merging ---- */

static struct warren_manager *scored_eight_ways(const struct warren_manager_options *options) {
    struct warren_manager *manager = manager_with(options);
    OK(warren_manager_explore(
        manager, OPTIONS(explore, .find = {AT("scored")}, .num_find = UINT64_MAX, .run = ROUNDS(1000))));
    SAME(census(manager), "found 8");
    return manager;
}

static struct warren_error *parity(uint64_t *key, void *context G_GNUC_UNUSED, struct warren_state *state) {
    *key = tag_of(state) == 3 ? 2 : tag_of(state) % 2;
    return NULL;
}

static struct warren_error *add_even_tags(struct warren_state **merged, void *context G_GNUC_UNUSED,
                                          struct warren_state *const *states, size_t count) {
    assert_int_equal(count, 2);
    if (tag_of(states[0]) % 2 == 0) *merged = warren_state_ref(tagged(tag_of(states[0]) + tag_of(states[1])));
    return NULL;
}

static void merged_stashes_keep_every_input(void **unused G_GNUC_UNUSED) {
    for (int no_hierarchy = 0; no_hierarchy < 2; no_hierarchy++) {
        struct warren_manager *manager = scored_eight_ways(OPTIONS(manager, .no_hierarchy = no_hierarchy));
        OK(warren_manager_merge(manager, OPTIONS(merge, .stash = "found")));
        OK(warren_manager_move(manager, FROM_TO("found", "active")));
        SAME(census(manager), "active 1");
        OK(warren_manager_explore(manager, OPTIONS(explore, .find = {AT("win")}, .num_find = UINT64_MAX)));
        SAME(census(manager), "deadended 1, found 1");
        assert_memory_equal(dumps(state_in(manager, "found", 0), 0), "abc", 3);
        assert_true(result_of(manager)->complete);
    }
    struct warren_manager *manager = numbered(5), *unpruned = numbered(0);
    OK(warren_manager_populate(manager, NULL, STATES(impossible(6)), 1));
    OK(warren_manager_merge(manager, OPTIONS(merge, .merge_func = add_even_tags, .merge_key = parity)));
    SAME(tags(manager, NULL), "3 1 5 6");
    SAME(census(manager), "active 4, pruned 1");
    assert_false(mentions(result_of(manager)->reasons, "dropped"));
    OK(warren_manager_populate(unpruned, NULL, STATES(impossible(1)), 1));
    OK(warren_manager_merge(unpruned, OPTIONS(merge, .no_prune = true)));
    SAME(census(unpruned), "active 1");
}

/* ---- Rounds ---- */

static struct warren_error *sort_out(struct warren_filing *filing, void *context G_GNUC_UNUSED,
                                     struct warren_state *state) {
    if (tag_of(state) <= 2) filing->stash = tag_of(state) == 1 ? "aside" : "active";
    if (tag_of(state) <= 2) filing->state = warren_state_ref(tagged(10 * tag_of(state)));
    return NULL;
}

static struct warren_error *step_one_instruction(struct warren_successors **successors, void *count,
                                                 struct warren_state *state,
                                                 const struct warren_step_parameters *parameters) {
    ++*(int *)count;
    assert_int_equal(parameters->num_inst, 1);
    return warren_project_successors(successors, the.project, state, parameters);
}

static void a_step_filters_selects_and_files(void **unused G_GNUC_UNUSED) {
    struct warren_manager *manager = numbered(4);
    uint64_t start = depth_of(manager, NULL, 0);
    int calls = 0;
    OK(warren_manager_step(manager,
                           OPTIONS(step, .target_stash = "next", .filter_func = sort_out,
                                   .selector_func = is_even, .step_func = count_call, .context = &calls)));
    SAME(tags(manager, "aside"), "10");
    SAME(tags(manager, "active"), "3");
    SAME(tags(manager, "next"), "20 4");
    assert_int_equal(calls, 1);
    assert_true(depth_of(manager, "aside", 0) == start && depth_of(manager, NULL, 0) == start &&
                depth_of(manager, "next", 1) == start + 1);

    struct warren_step_parameters one = {sizeof one, .num_inst = 1};
    OK(warren_manager_step(manager, OPTIONS(step, .stash = "aside", .successor_func = step_one_instruction,
                                            .parameters = &one, .context = &calls)));
    assert_int_equal(calls, 2);
    assert_int_equal(state_in(manager, "aside", 0)->state->address,
                     warren_project_entry(the.project) + 2); /* xor ebp, ebp */

    manager = numbered(4);
    FAILS(CALLBACK, "not three",
          warren_manager_step(manager, OPTIONS(step, .selector_func = fails_at_three)));
    assert_int_equal(depth_of(manager, NULL, 0), start);
    SAME(tags(manager, WARREN_ALL), "1 2 3 4");
}

static struct warren_error *has_forked(bool *result, void *context G_GNUC_UNUSED,
                                       struct warren_manager *manager) {
    *result = size_of(manager, "stashed") > 1;
    return NULL;
}

static void a_run_stops_as_asked(void **unused G_GNUC_UNUSED) {
    struct warren_manager *manager = manager_with(NULL);
    uint64_t start = depth_of(manager, NULL, 0);
    int rounds = 0;
    OK(warren_manager_run(manager, ROUNDS(0)));
    OK(warren_manager_run(manager,
                          ROUNDS(3, .step = OPTIONS(step, .step_func = count_call, .context = &rounds))));
    OK(warren_manager_run(manager, OPTIONS(run, .until = always)));
    assert_true(rounds == 3 && depth_of(manager, NULL, 0) == start + 4);
    OK(warren_manager_stash(manager, NULL));
    OK(warren_manager_run(manager, OPTIONS(run, .stash = "stashed", .until = has_forked)));
    SAME(census(manager), "stashed 2");
    assert_int_equal(result_of(manager)->verdict, WARREN_INCOMPLETE);
    SAME(result_of(manager)->reasons[0], "2 states left unexplored in 'stashed'");
    OK(warren_manager_run(manager, ROUNDS(1000, .stash = "stashed")));
    SAME(census(manager), "deadended 8");
    assert_true(result_of(manager)->verdict == WARREN_EXHAUSTED && !result_of(manager)->assumes[0]);
}

static struct warren_error *jump_nowhere(struct warren_successors **successors, void *context G_GNUC_UNUSED,
                                         struct warren_state *state,
                                         const struct warren_step_parameters *parameters G_GNUC_UNUSED) {
    OK(warren_successors_new(successors, state));
    for (uint64_t guard = 0; guard < tag_of(state); guard++) {
        struct warren_exit exit = {sizeof exit, .address = warren_address_of(symbol("win")),
                                   .guard = bvv(guard, 1)};
        OK(warren_successors_add_successor(*successors, STATE(state_copy, state), &exit));
    }
    return NULL;
}

static void unsatisfiable_successors_are_kept_if_asked(void **unused G_GNUC_UNUSED) {
    for (int saves = 0; saves < 2; saves++) {
        struct warren_manager *manager =
            manager_with(OPTIONS(manager, .active_states = STATES(tagged(0), tagged(1), tagged(2)),
                                 .active_count = 3, .save_unsat = saves));
        OK(warren_manager_step(manager, OPTIONS(step, .successor_func = jump_nowhere)));
        SAME(tags(manager, "unsat"), saves ? "1 2" : "1");
        SAME(tags(manager, "deadended"), "0");
        assert_true(mentions(result_of(manager)->reasons, "1 path cut: its step gave no successor"));
        assert_false(mentions(result_of(manager)->reasons, "dropped"));
    }
}

/* ---- Errors ---- */

static struct warren_error *fail_with(struct warren_successors **successors G_GNUC_UNUSED, void *code,
                                      struct warren_state *state G_GNUC_UNUSED,
                                      const struct warren_step_parameters *parameters G_GNUC_UNUSED) {
    return warren_error_new(GPOINTER_TO_INT(code), "as asked");
}

static struct warren_error *step_failing(struct warren_manager *manager, enum warren_code code) {
    return warren_manager_step(manager,
                               OPTIONS(step, .successor_func = fail_with, .context = GINT_TO_POINTER(code)));
}

static void keep_advice(void *text, const char *advice) {
    *(const char **)text = keep(the.memory, g_strdup(advice));
}

static void resilience_decides_what_is_recorded(void **unused G_GNUC_UNUSED) {
    struct warren_manager *usual = manager_with(NULL),
                          *all = manager_with(OPTIONS(manager, .resilience = WARREN_RESILIENCE_ALL));
    struct warren_manager *listed = manager_with(OPTIONS(manager, .resilience = WARREN_RESILIENCE_LISTED,
                                                         .resilient_codes = 1 << WARREN_ERROR_SYSTEM));
    FAILS(CALLBACK, "as asked", step_failing(usual, WARREN_ERROR_CALLBACK));
    FAILS(EXECUTION, "as asked", step_failing(listed, WARREN_ERROR_EXECUTION));
    OK(step_failing(usual, WARREN_ERROR_EXECUTION));
    OK(step_failing(all, WARREN_ERROR_CALLBACK));
    OK(step_failing(listed, WARREN_ERROR_SYSTEM));
    SAME(census(usual), "errored 1");
    SAME(census(all), "errored 1");
    SAME(census(listed), "errored 1");

    const char *advice = "";
    struct warren_manager *advised =
        manager_with(OPTIONS(manager, .suggest = keep_advice, .context = &advice));
    OK(step_failing(advised, WARREN_ERROR_UNDECIDED));
    SAME(census(advised), "interrupted 1");
    assert_true(strstr(advice, "solver gave up") && strstr(advice, "_start") &&
                !result_of(advised)->complete);
}

static const char *debugged(const struct warren_error_record *record, const char *commands) {
    char *text = NULL;
    size_t size = 0;
    FILE *input = fmemopen((char *)commands, strlen(commands), "r"), *output = open_memstream(&text, &size);
    OK(warren_error_record_debug(record, input, output));
    fclose(input);
    fclose(output);
    return keep(the.memory, text);
}

static struct warren_error *take_record(void *place, struct warren_error_record *record) {
    *(struct warren_error_record **)place = warren_error_record_ref(record);
    return NULL;
}

static void error_records_can_be_raised_and_debugged(void **unused G_GNUC_UNUSED) {
    open_in_mode("rough");
    struct warren_manager *manager = manager_with(NULL), *listed = manager_with(NULL);
    struct warren_error_record *record = NULL;
    OK(warren_manager_run(
        listed, OPTIONS(run, .step = OPTIONS(step, .error_list = take_record, .context = &record))));
    assert_true(record && !warren_manager_errored_count(listed) &&
                mentions(result_of(listed)->reasons, "9999"));
    warren_error_record_unref(record);

    OK(warren_manager_run(manager, ROUNDS(1000)));
    SAME(census(manager), "crashed 1, deadended 8, errored 1, unconstrained 1");
    OK(warren_manager_errored(&record, manager, 0));
    assert_int_equal(dumps(warren_error_record_state(record), 0)[3], '?');
    struct warren_error *again = warren_error_record_reraise(record);
    assert_non_null(strstr(warren_error_trace(again), "(main+"));
    SAME(warren_error_trace(again), warren_error_trace(warren_error_record_error(record)));
    FAILS(EXECUTION, "9999", again);

    const char *text = debugged(
        record, "PRINT rax\r\n\nbacktrace\ninput\nstep\njump\nstep 100\npick 2\nback\nset rax 7\nprint al\n"
                "memory rsp 3\nstepi x\nmemory\nwhat\nhelp\nquit\nprint rip\n");
    const char *const *expected =
        LIST("error: ", "0x000000000000270f\n", "(main+", "stdin ", "error: ", "\n  2 at ", "0x07\n",
             "expected a number", "usage: memory", "no command 'what'", "stepi [COUNT]");
    for (const char *rest = text; rest && *expected; expected++)
        if (!(rest = strstr(rest, *expected))) fail_msg("no \"%s\" in its place in %s", *expected, text);
    assert_true(g_str_has_suffix(text, "Leave\n(warren) "));
    warren_error_record_unref(record);
}

/* ---- Exploring in lockstep ---- */

static struct warren_error *has_printed(bool *result, void *text, struct warren_state *state) {
    *result = strstr(dumps(state, 1), text) != NULL;
    return NULL;
}

/* Its second state is a step ahead of its first. */
static struct warren_manager *staggered(void) {
    struct warren_manager *manager = numbered(2);
    OK(warren_manager_step(manager, OPTIONS(step, .selector_func = is_even)));
    return manager;
}

static void exploring_files_finds_and_avoids(void **unused G_GNUC_UNUSED) {
    struct warren_manager *manager = manager_with(NULL);
    OK(warren_manager_explore(manager, OPTIONS(explore, .find = {AT("win")}, .run = ROUNDS(2))));
    assert_true(size_of(manager, "found") + size_of(manager, "avoid") == 0 &&
                !warren_manager_technique(manager, 0));
    OK(warren_manager_stash(manager, NULL));
    OK(warren_manager_explore(manager, OPTIONS(explore, .find = {.test = has_printed, .context = "granted"},
                                               .avoid = {.test = has_printed, .context = "denied"},
                                               .find_stash = "good", .avoid_stash = "bad",
                                               .run = OPTIONS(run, .stash = "stashed"))));
    SAME(census(manager), "bad 7, good 1");
    assert_memory_equal(dumps(state_in(manager, "good", 0), 0), "abc", 3);
    const struct warren_result *result = result_of(manager);
    assert_true(result->verdict == WARREN_FOUND && result->complete && !result->reasons[0] &&
                !result->assumes[0]);

    manager = staggered();
    const struct warren_explore_options *next = OPTIONS(explore, .find = {AT("midway")}, .run = ROUNDS(1000));
    OK(warren_manager_explore(manager, next));
    SAME(census(manager), "active 8, found 8"); /* the round is finished */
    assert_int_equal(state_in(manager, "found", 0)->state->address, symbol("midway"));
    OK(warren_manager_explore(manager, next));
    SAME(census(manager), "found 16");
    OK(warren_manager_explore(manager, OPTIONS(explore, .find = {AT("main")})));
    assert_true(result_of(manager)->verdict == WARREN_EXHAUSTED &&
                mentions(result_of(manager)->assumes, "began from"));
    OK(warren_manager_explore(manager,
                              OPTIONS(explore, .find_stash = "later", .run = ROUNDS(0, .stash = "found"))));
    SAME(result_of(manager)->reasons[0], "16 states left unexplored in 'found'");

    struct warren_manager *part = manager_with(
        OPTIONS(manager, .active_states = STATES(state_in(manager, "found", 0)), .active_count = 1));
    OK(warren_manager_run(part, NULL));
    assert_true(result_of(part)->complete && mentions(result_of(part)->assumes, "began from"));
}

static void an_installed_explorer_counts_all_finds(void **unused G_GNUC_UNUSED) {
    struct warren_manager *manager = staggered();
    struct warren_technique *explorer = NULL;
    OK(warren_manager_populate(manager, "found", STATES(entry()), 1));
    OK(warren_technique_explorer(&explorer, OPTIONS(explore, .find = {AT("main")}, .num_find = 2)));
    OK(warren_manager_use_technique(manager, explorer));
    OK(warren_manager_run(manager, ROUNDS(1000)));
    SAME(tags(manager, "found"), "0 2");
    warren_technique_unref(explorer);
}

/* Moves a state that has lost, behind the library's back. */
static struct warren_error *cheat(bool *result, void *context G_GNUC_UNUSED, struct warren_state *state) {
    *result = state->state->address == symbol("lose");
    if (*result) state->state->address = symbol("win");
    return NULL;
}

static void a_find_that_does_not_replay_is_an_error(void **unused G_GNUC_UNUSED) {
    struct warren_manager *manager = manager_with(NULL);
    OK(warren_manager_explore(manager, OPTIONS(explore, .find = {.test = cheat})));
    SAME(census(manager), "deadended 1, errored 7");
    SAME(result_of(manager)->reasons[0],
         "7 paths errored: the input of a find does not reach it when run again");
    assert_null(result_of(manager)->reasons[1]);
}

/* ---- Techniques ---- */

struct spy {
    GString *log;
    const char *name;
    bool is_complete;
};

static void note(void *context, const char *hook) {
    const struct spy *spy = context;
    g_string_append_printf(spy->log, "%s%s ", spy->name, hook);
}

static struct warren_error *spy_setup(void *context, struct warren_manager *manager G_GNUC_UNUSED) {
    note(context, "setup");
    return NULL;
}

static struct warren_error *spy_complete(bool *result, void *context,
                                         struct warren_manager *manager G_GNUC_UNUSED) {
    note(context, "complete");
    *result = ((const struct spy *)context)->is_complete;
    return NULL;
}

static struct warren_error *spy_step(void *context, struct warren_manager *manager,
                                     const struct warren_step_options *options) {
    note(context, "step");
    return warren_manager_step(manager, options);
}

static struct warren_error *spy_filter(struct warren_filing *filing, void *context,
                                       struct warren_manager *manager, struct warren_state *state,
                                       const struct warren_step_options *options) {
    note(context, "filter");
    return warren_manager_filter(filing, manager, state, options);
}

static struct warren_error *spy_selector(bool *selected, void *context, struct warren_manager *manager,
                                         struct warren_state *state,
                                         const struct warren_step_options *options) {
    note(context, "selector");
    return warren_manager_selector(selected, manager, state, options);
}

static struct warren_error *spy_step_state(struct warren_buckets *buckets, void *context,
                                           struct warren_manager *manager, struct warren_state *state,
                                           const struct warren_step_options *options) {
    note(context, "state");
    OK(warren_state_list_append(warren_buckets_get(buckets, "seen"), state));
    SAME(warren_buckets_name(buckets, 0), "seen");
    return warren_manager_step_state(buckets, manager, state, options);
}

static struct warren_error *spy_successors(struct warren_successors **successors, void *context,
                                           struct warren_manager *manager, struct warren_state *state,
                                           const struct warren_step_options *options) {
    note(context, "successors");
    return warren_manager_successors(successors, manager, state, options);
}

static void use_spy(struct warren_manager *manager, struct spy *spy) {
    use(manager, OPTIONS(technique, spy->name, spy_setup, spy_complete, spy_step, spy_filter, spy_selector,
                         spy_step_state, spy_successors, .context = spy));
}

static void the_newest_technique_is_outermost(void **unused G_GNUC_UNUSED) {
    g_autoptr(GString) log = g_string_new(NULL);
    struct spy older = {log, "a:", false}, newer = {log, "b:", false};
    struct warren_manager *manager = manager_with(NULL);
    use_spy(manager, &older);
    use_spy(manager, &newer);
    OK(warren_manager_run(manager, ROUNDS(1)));
    SAME(log->str,
         "a:setup b:setup a:complete b:complete b:step a:step b:filter a:filter b:selector a:selector "
         "b:state a:state b:successors a:successors ");
    SAME(census(manager), "active 1, seen 2");

    struct warren_technique *technique = warren_technique_ref(warren_manager_technique(manager, 1));
    assert_true(g_str_equal(warren_technique_name(technique), "b:") &&
                warren_technique_context(technique) == &newer);
    FAILS(MISUSE, "already", warren_manager_use_technique(manager, technique));
    OK(warren_manager_remove_technique(manager, technique));
    FAILS(MISUSE, "does not have b:", warren_manager_remove_technique(manager, technique));
    warren_technique_unref(technique);
    g_string_truncate(log, 0);
    OK(warren_manager_step(manager, NULL));
    SAME(log->str, "a:step a:filter a:selector a:state a:successors ");
}

static struct warren_error *second_answer(bool *complete, void *context G_GNUC_UNUSED, const bool *answers,
                                          size_t count) {
    *complete = count == 2 && answers[1];
    return NULL;
}

static void completion_folds_the_answers(void **unused G_GNUC_UNUSED) {
    g_autoptr(GString) log = g_string_new(NULL);
    struct warren_manager *managers[] = {
        manager_with(NULL), manager_with(OPTIONS(manager, .completion_mode = WARREN_COMPLETE_ALL)),
        manager_with(OPTIONS(manager, .completion_func = second_answer))};
    struct spy first = {log, "", false}, second = {log, "", false};
    bool is_complete = true;
    for (size_t i = 0; i < G_N_ELEMENTS(managers); i++) {
        OK(warren_manager_complete(&is_complete, managers[i]));
        assert_false(is_complete);
        use_spy(managers[i], &first);
        use(managers[i], NULL);
        use_spy(managers[i], &second);
        for (unsigned answers = 0; answers < 4; answers++) {
            first.is_complete = answers & 1;
            second.is_complete = answers & 2;
            OK(warren_manager_complete(&is_complete, managers[i]));
            assert_int_equal(is_complete, ((bool[]){answers, answers == 3, answers & 2})[i]);
        }
    }
}

static struct warren_error *take_one_side(struct warren_successors **successors, void *context G_GNUC_UNUSED,
                                          struct warren_manager *manager, struct warren_state *state,
                                          const struct warren_step_options *options) {
    OK(warren_manager_successors(successors, manager, state, options));
    struct warren_state *other = warren_successors_get(*successors, WARREN_FLAT_SUCCESSORS, 1);
    return other ? warren_successors_remove(*successors, other) : NULL;
}

static void states_that_a_technique_leaves_out_are_missed(void **unused G_GNUC_UNUSED) {
    struct warren_manager *manager = manager_with(NULL);
    use(manager, OPTIONS(technique, .successors = take_one_side));
    OK(warren_manager_run(manager, NULL));
    SAME(census(manager), "deadended 1");
    SAME(result_of(manager)->reasons[0], "3 states dropped unexplored");
}

static struct warren_error *try_to_sync(bool *result G_GNUC_UNUSED, void *manager,
                                        struct warren_state *state G_GNUC_UNUSED) {
    return warren_manager_sync(manager);
}

static void misusing_a_manager_is_an_error(void **unused G_GNUC_UNUSED) {
    struct warren_manager *manager = numbered(1), *none = NULL;
    struct warren_error_record *record = NULL;
    size_t count = 0;
    FAILS(MISUSE, "project is NULL", warren_manager_new(&none, NULL, NULL));
    FAILS(MISUSE, "size", warren_manager_new(&none, the.project, &(struct warren_manager_options){0}));
    FAILS(MISUSE, "not both",
          warren_manager_new(&none, the.project, OPTIONS(manager, .coordinator = "a", .store = "b")));
    FAILS(MISUSE, "states are NULL",
          warren_manager_new(&none, the.project, OPTIONS(manager, .active_count = 1)));
    FAILS(MISUSE, "warren_project_attach", warren_manager_attach(&none, the.project, NULL));
    FAILS(MISUSE, "manager is NULL", warren_manager_step(NULL, NULL));
    FAILS(MISUSE, "none at 1", warren_manager_get(&the.state, manager, NULL, 1));
    FAILS(MISUSE, "none at 0", warren_manager_errored(&record, manager, 0));
    FAILS(MISUSE, "both stashes", warren_manager_move(manager, NULL));
    FAILS(MISUSE, "state_func", warren_manager_apply(manager, NULL));
    FAILS(MISUSE, "one stash", warren_manager_step(manager, OPTIONS(step, .stash = WARREN_ALL)));
    FAILS(MISUSE, "that it fills", warren_manager_explore(manager, OPTIONS(explore, .find_stash = "active")));
    FAILS(MISUSE, "no `coordinator`", warren_manager_sync(manager));
    FAILS(MISUSE, "from a callback",
          warren_manager_drop(manager, OPTIONS(move, .filter_func = try_to_sync, .context = manager)));
    FAILS(INPUT, "no stash 'nothing'", warren_manager_count(&count, manager, "nothing"));
    FAILS(INPUT, "no stash 'nothing'", warren_manager_run(manager, OPTIONS(run, .stash = "nothing")));
    FAILS(INPUT, "nowhere",
          warren_manager_explore(manager, OPTIONS(explore, .find = {.where = LIST("nowhere")})));
    for (const char *const *name = LIST("", "two words", WARREN_ALL, "errored"); *name; name++)
        FAILS(INPUT, "", warren_manager_stash(manager, OPTIONS(move, .to_stash = *name)));

    g_autoptr(warren_project) other = NULL;
    OK(warren_project_new(&other, the.program, NULL));
    FAILS(MISUSE, "another project",
          warren_manager_populate(manager, NULL, STATES(STATE(project_entry_state, other, NULL)), 1));
    struct warren_error *error = NULL;
    for (int i = 0; !error; i++)
        error = warren_manager_populate(manager, keep(the.memory, g_strdup_printf("s%d", i)), NULL, 0);
    FAILS(INPUT, "at most 240 stashes", error);
    SAME(tags(manager, WARREN_ALL), "1");
    assert_null(none);
}

int main(void) {
    the.source = MANAGED_SOURCE;
    const struct CMUnitTest tests[] = {
        MANAGING_TEST(managers_start_as_asked),
        MANAGING_TEST(stashes_are_lists_of_shared_states),
        MANAGING_TEST(states_move_in_order),
        MANAGING_TEST(pruning_takes_the_unsatisfiable),
        MANAGING_TEST(splitting_follows_the_first_callback),
        MANAGING_TEST(applying_replaces_states),
        MANAGING_TEST(copies_have_their_own_lists),
        MANAGING_TEST(merged_stashes_keep_every_input),
        MANAGING_TEST(a_step_filters_selects_and_files),
        MANAGING_TEST(a_run_stops_as_asked),
        MANAGING_TEST(unsatisfiable_successors_are_kept_if_asked),
        MANAGING_TEST(resilience_decides_what_is_recorded),
        MANAGING_TEST(error_records_can_be_raised_and_debugged),
        MANAGING_TEST(exploring_files_finds_and_avoids),
        MANAGING_TEST(an_installed_explorer_counts_all_finds),
        MANAGING_TEST(a_find_that_does_not_replay_is_an_error),
        MANAGING_TEST(the_newest_technique_is_outermost),
        MANAGING_TEST(completion_folds_the_answers),
        MANAGING_TEST(states_that_a_technique_leaves_out_are_missed),
        MANAGING_TEST(misusing_a_manager_is_an_error),
    };
    return cmocka_run_group_tests(tests, build_guest, remove_guest);
}
