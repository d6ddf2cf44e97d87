/* Ways to lose a path behind the manager's back. None may leave a proof that assumes nothing. */
#include "tests/unit/library/managing.h"

#define NEVER .find = {.where = LIST("stdout:never")}
#define LOCKSTEP OPTIONS(run, .has_n = true, .n = UINT64_MAX)
#define SAME assert_string_equal

static bool proves(struct warren_manager *manager) {
    const struct warren_result *result = result_of(manager);
    return result->verdict == WARREN_EXHAUSTED && !result->assumes[0];
}

static struct warren_manager *starting_at(struct warren_state *state) {
    return manager_with(OPTIONS(manager, .active_states = &state, .active_count = 1));
}

static bool search_proves(struct warren_manager *manager, const struct warren_step_options *step) {
    OK(warren_manager_explore(
        manager, OPTIONS(explore, NEVER, .run = OPTIONS(run, .has_n = true, .n = 1000, .step = step))));
    return proves(manager);
}

/* ---- Between two rounds ---- */

struct meddler {
    void (*meddle)(struct warren_manager *manager);
    bool has_meddled;
};

static struct warren_error *meddle_at_first_fork(void *context, struct warren_manager *manager) {
    struct meddler *meddler = context;
    if (meddler->has_meddled || size_of(manager, NULL) != 2) return NULL;
    meddler->has_meddled = true;
    meddler->meddle(manager);
    return NULL;
}

/* Within the round's call, or else after it. */
static bool proves_after(void (*meddle)(struct warren_manager *manager), bool is_within) {
    struct meddler meddler = {meddle, false};
    struct warren_manager *manager = manager_with(NULL);
    struct warren_technique *explorer = NULL;
    OK(warren_technique_explorer(&explorer, OPTIONS(explore, NEVER)));
    OK(warren_manager_use_technique(manager, explorer));
    warren_technique_unref(explorer);
    while (!meddler.has_meddled) {
        OK(warren_manager_step(manager, OPTIONS(step, .step_func = is_within ? meddle_at_first_fork : NULL,
                                                .context = &meddler)));
        OK(meddle_at_first_fork(&meddler, manager));
    }
    OK(warren_manager_run(manager, is_within ? LOCKSTEP : NULL));
    return proves(manager);
}

static struct warren_error *reverse(struct warren_state_list *result, void *context G_GNUC_UNUSED,
                                    struct warren_state *const *states, size_t count) {
    while (count) OK(warren_state_list_append(result, states[--count]));
    return NULL;
}

static struct warren_error *repeat_first(struct warren_state_list *result, void *copies,
                                         struct warren_state *const *states, size_t count) {
    for (size_t i = 0; i < count; i++)
        OK(warren_state_list_append(result, copies ? STATE(state_copy, states[0]) : states[0]));
    return NULL;
}

static struct warren_error *put_instead(struct warren_state_list *result, void *other,
                                        struct warren_state *state G_GNUC_UNUSED) {
    OK(warren_state_list_remove(result, 0, 1));
    return warren_state_list_append(result, other);
}

static void reorder(struct warren_manager *manager) {
    OK(warren_manager_split(manager, OPTIONS(split, .stash_ranker = reverse)));
}

static void rank_one_twice(struct warren_manager *manager) {
    OK(warren_manager_split(manager, OPTIONS(split, .stash_ranker = repeat_first)));
}

static void apply_copies_of_one(struct warren_manager *manager) {
    OK(warren_manager_apply(manager, OPTIONS(apply, .stash_func = repeat_first, .context = "copies")));
}

static void apply_one_for_each(struct warren_manager *manager) {
    OK(warren_manager_apply(
        manager, OPTIONS(apply, .state_func = put_instead, .context = state_in(manager, NULL, 0))));
}

static void assign_one_twice(struct warren_manager *manager) {
    struct warren_state *first = state_in(manager, NULL, 0);
    OK(warren_manager_assign(manager, NULL, STATES(first, first), 2));
}

static void contradict(struct warren_manager *manager) {
    OK(warren_solver_add(state_in(manager, NULL, 0), bvv(0, 1)));
}

static void contradict_and_prune(struct warren_manager *manager) {
    contradict(manager);
    OK(warren_manager_prune(manager, NULL));
}

static struct warren_error *same_key(uint64_t *key G_GNUC_UNUSED, void *context G_GNUC_UNUSED,
                                     struct warren_state *state G_GNUC_UNUSED) {
    return NULL;
}

static void contradict_and_merge(struct warren_manager *manager) {
    contradict(manager);
    OK(warren_manager_merge(manager, OPTIONS(merge, .merge_key = same_key, .no_prune = true)));
}

static void step_in_place(struct warren_manager *manager) {
    struct warren_step_parameters in_place = {sizeof in_place, .is_inline = true};
    for (size_t count = 0; count < 2;) {
        struct warren_successors *step = NULL;
        OK(warren_project_successors(&step, the.project, state_in(manager, NULL, 0), &in_place));
        count = warren_successors_count(step, WARREN_FLAT_SUCCESSORS);
        warren_successors_unref(step);
    }
}

static struct warren_error *always(bool *result, void *context G_GNUC_UNUSED,
                                   struct warren_state *state G_GNUC_UNUSED) {
    *result = true;
    return NULL;
}

/* The copy shares the handles, and files them as avoided. */
static void avoid_in_a_copy_and_drop(struct warren_manager *manager) {
    struct warren_manager *copy = copy_of(manager, false);
    OK(warren_manager_remove_technique(copy, warren_manager_technique(copy, 0)));
    OK(warren_manager_explore(copy, OPTIONS(explore, .avoid = {.test = always})));
    reorder(manager);
    OK(warren_manager_drop(manager, NULL));
}

static void sorting_hides_no_path(void **unused G_GNUC_UNUSED) {
    void (*const ways[])(struct warren_manager *) = {
        rank_one_twice,       apply_copies_of_one,  apply_one_for_each, assign_one_twice,        contradict,
        contradict_and_prune, contradict_and_merge, step_in_place,      avoid_in_a_copy_and_drop};
    for (unsigned is_within = 0; is_within < 2; is_within++) {
        assert_true(proves_after(reorder, is_within));
        for (size_t i = 0; i < G_N_ELEMENTS(ways); i++)
            if (proves_after(ways[i], is_within)) fail_msg("way %zu, within %u", i, is_within);
    }
}

static void a_start_that_is_no_input_proves_nothing(void **unused G_GNUC_UNUSED) {
    for (unsigned workers = 0; workers < 2; workers++) {
        struct warren_state *state = entry();
        OK(warren_solver_add(state, bvv(0, 1)));
        struct warren_manager *manager =
            manager_with(OPTIONS(manager, .active_states = &state, .active_count = 1, .workers = workers));
        OK(warren_manager_explore(manager, OPTIONS(explore, NEVER)));
        assert_false(proves(manager));
    }
    assert_false(search_proves(manager_with(OPTIONS(manager, .active_states = STATES(NULL))), NULL));
}

/* ---- Within a step ---- */

static struct warren_error *close_first_branch(void *has_closed, struct warren_inspection *event) {
    g_autoptr(warren_expr) guard = NULL;
    OK(warren_inspection_get(&guard, event, "exit_guard"));
    if (*(bool *)has_closed || !warren_expr_symbolic(guard)) return NULL;
    *(bool *)has_closed = true;
    return warren_inspection_set(event, "exit_guard", bvv(0, 1));
}

static void a_breakpoint_that_closes_an_exit_is_assumed(void **unused G_GNUC_UNUSED) {
    struct warren_state *state = entry();
    OK(warren_inspect_add_breakpoint(
        NULL, state,
        OPTIONS(breakpoint, WARREN_EVENT_EXIT, .action = close_first_branch, .context = &(bool){false})));
    assert_false(search_proves(starting_at(state), NULL));
}

static struct warren_error *remove_at_plain_branch(struct warren_successors **step,
                                                   void *context G_GNUC_UNUSED,
                                                   struct warren_manager *manager, struct warren_state *state,
                                                   const struct warren_step_options *options) {
    OK(warren_manager_successors(step, manager, state, options));
    if (!warren_successors_count(*step, WARREN_UNSAT_SUCCESSORS)) return NULL;
    return warren_successors_remove(*step, warren_successors_get(*step, WARREN_FLAT_SUCCESSORS, 0));
}

static struct warren_error *keep_first_successor(struct warren_buckets *buckets, void *context G_GNUC_UNUSED,
                                                 struct warren_manager *manager, struct warren_state *state,
                                                 const struct warren_step_options *options) {
    if (warren_state_status(state)) return warren_manager_step_state(buckets, manager, state, options);
    struct warren_successors *step = NULL;
    OK(warren_project_successors(&step, the.project, state, NULL));
    OK(warren_state_list_append(warren_buckets_get(buckets, NULL),
                                warren_successors_get(step, WARREN_FLAT_SUCCESSORS, 0)));
    warren_successors_unref(step);
    return NULL;
}

static struct warren_error *swap_for_first(struct warren_filing *filing, void *manager,
                                           struct warren_state *state) {
    struct warren_state *first = state_in(manager, NULL, 0);
    return state->state->lineage == first->state->lineage ? NULL : warren_state_copy(&filing->state, first);
}

static void techniques_hide_no_path(void **unused G_GNUC_UNUSED) {
    struct warren_manager *removing = manager_with(NULL), *choosing = manager_with(NULL),
                          *swapping = manager_with(NULL);
    use(removing, OPTIONS(technique, .successors = remove_at_plain_branch));
    use(choosing, OPTIONS(technique, .step_state = keep_first_successor));
    assert_false(search_proves(removing, NULL));
    assert_false(search_proves(choosing, NULL));
    assert_false(search_proves(swapping, OPTIONS(step, .filter_func = swap_for_first, .context = swapping)));
}

static struct warren_error *run_plainly(void *context G_GNUC_UNUSED, struct warren_manager *manager) {
    return warren_manager_run(manager, LOCKSTEP);
}

static void a_nested_step_stops_at_a_find(void **unused G_GNUC_UNUSED) {
    struct warren_manager *manager = manager_with(NULL);
    OK(warren_manager_explore(manager,
                              OPTIONS(explore, .find = {AT("midway")}, .num_find = UINT64_MAX,
                                      .run = OPTIONS(run, .step = OPTIONS(step, .step_func = run_plainly)))));
    SAME(census(manager), "found 8");
}

static struct warren_error *is_at_lose(bool *result, void *context G_GNUC_UNUSED,
                                       struct warren_state *state) {
    *result = state->state->address == symbol("lose");
    return NULL;
}

static void a_condition_that_was_not_asked_is_assumed(void **unused G_GNUC_UNUSED) {
    struct warren_manager *merging = manager_with(NULL);
    struct warren_technique *veritesting = NULL;
    OK(warren_technique_veritesting(&veritesting, the.project, NULL));
    OK(warren_manager_use_technique(merging, veritesting));
    warren_technique_unref(veritesting);
    struct warren_state *start = entry();
    OK(warren_state_set_option(start, "UNICORN", true));
    struct warren_manager *managers[] = {merging, starting_at(start)};
    for (size_t i = 0; i < G_N_ELEMENTS(managers); i++) {
        OK(warren_manager_explore(managers[i],
                                  OPTIONS(explore, .find = {.test = is_at_lose}, .num_find = UINT64_MAX)));
        assert_true(mentions(result_of(managers[i])->assumes, "callback's condition"));
    }
}

/* ---- Callbacks that call the manager, or fail ---- */

static struct warren_error *fail_after_a_fork(bool *selected, void *manager, struct warren_state *state) {
    *selected = true;
    return state == state_in(manager, NULL, 0) ? NULL : warren_error_new(WARREN_ERROR_CALLBACK, "enough");
}

static void a_failed_round_in_place_loses_nothing(void **unused G_GNUC_UNUSED) {
    struct warren_manager *manager = numbered(2);
    struct warren_step_parameters in_place = {sizeof in_place, .is_inline = true};
    for (int i = 0; i < 40; i++)
        FAILS(CALLBACK, "enough",
              warren_manager_step(manager, OPTIONS(step, .selector_func = fail_after_a_fork,
                                                   .context = manager, .parameters = &in_place)));
    OK(warren_manager_run(manager, NULL));
    SAME(census(manager), "deadended 16");
}

static struct warren_error *stash_all(bool *result, void *manager, struct warren_state *state G_GNUC_UNUSED) {
    *result = true;
    return warren_manager_stash(manager, NULL);
}

static struct warren_error *step_others(bool *result, void *manager,
                                        struct warren_state *state G_GNUC_UNUSED) {
    *result = true;
    return warren_manager_run(manager, OPTIONS(run, .stash = "stashed"));
}

static void a_callback_cannot_take_the_states_that_it_is_shown(void **unused G_GNUC_UNUSED) {
    struct warren_manager *manager = numbered(3);
    FAILS(MISUSE, "'active'",
          warren_manager_step(manager, OPTIONS(step, .selector_func = stash_all, .context = manager)));
    FAILS(MISUSE, "'active'",
          warren_manager_drop(manager, OPTIONS(move, .filter_func = stash_all, .context = manager)));
    OK(warren_manager_populate(manager, "stashed", STATES(tagged(4)), 1));
    FAILS(MISUSE, "given a state",
          warren_manager_step(manager, OPTIONS(step, .selector_func = step_others, .context = manager)));
    SAME(tags(manager, WARREN_ALL), "1 2 3 4");
}

static struct warren_error *change_another(void *other, struct warren_procedure *procedure G_GNUC_UNUSED) {
    return warren_registers_store_value(other, "rbx", 1);
}

static void a_hook_is_assumed_by_any_state_that_it_changes(void **unused G_GNUC_UNUSED) {
    struct warren_state *other = entry();
    OK(warren_project_hook_symbol(the.project, "ask", OPTIONS(hook, change_another, .context = other)));
    OK(warren_manager_run(manager_with(NULL), NULL));
    assert_non_null(warren_state_assumes(other, 0));
}

static struct warren_error *file_by_tag(struct warren_filing *filing, void *context G_GNUC_UNUSED,
                                        struct warren_state *state) {
    filing->stash = keep(the.memory, g_strdup_printf("s%u", tag_of(state)));
    return NULL;
}

static void one_round_keeps_to_the_limit_of_stashes(void **unused G_GNUC_UNUSED) {
    struct warren_manager *manager = numbered(300);
    FAILS(INPUT, "at most", warren_manager_step(manager, OPTIONS(step, .filter_func = file_by_tag)));
    SAME(census(manager), "active 300");
}

int main(void) {
    the.source = MANAGED_SOURCE;
    const struct CMUnitTest tests[] = {
        MANAGING_TEST(sorting_hides_no_path),
        MANAGING_TEST(a_start_that_is_no_input_proves_nothing),
        MANAGING_TEST(a_breakpoint_that_closes_an_exit_is_assumed),
        MANAGING_TEST(techniques_hide_no_path),
        MANAGING_TEST(a_nested_step_stops_at_a_find),
        MANAGING_TEST(a_condition_that_was_not_asked_is_assumed),
        MANAGING_TEST(a_failed_round_in_place_loses_nothing),
        MANAGING_TEST(a_callback_cannot_take_the_states_that_it_is_shown),
        MANAGING_TEST(a_hook_is_assumed_by_any_state_that_it_changes),
        MANAGING_TEST(one_round_keeps_to_the_limit_of_stashes),
    };
    return cmocka_run_group_tests(tests, build_guest, remove_guest);
}
