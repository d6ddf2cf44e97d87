/* Random mixtures of every way to step and sort. However it is done, each input must end in just one state.
 */
#include "tests/unit/library/managing.h"
#include "tests/unit/seeded.h"

#define PICK(array) (array)[below(mix, G_N_ELEMENTS(array))]

enum { CALLS = 30 };

struct mix {
    GRand *random;
    struct warren_manager *manager;
    int patience; /* how many more times a callback succeeds */
};

static unsigned below(struct mix *mix, unsigned limit) { return seeded_below(mix->random, limit); }

static void may_give_up(struct warren_error *error) {
    enum warren_code code = warren_error_code(error);
    if (code == WARREN_ERROR_CALLBACK || code == WARREN_ERROR_INTERRUPTED)
        warren_error_free(error);
    else
        OK(error);
}

static struct warren_error *tire(struct mix *mix) {
    return mix->patience-- ? NULL : warren_error_new(WARREN_ERROR_CALLBACK, "tired");
}

static struct warren_error *toss(bool *result, void *mix, struct warren_state *state G_GNUC_UNUSED) {
    *result = below(mix, 2);
    return tire(mix);
}

static struct warren_error *answer(void *mix, struct warren_procedure *procedure) {
    OK(warren_procedure_ret(procedure, bvv(0, 32)));
    return tire(mix);
}

static struct warren_error *look(void *mix, struct warren_inspection *event G_GNUC_UNUSED) {
    return tire(mix);
}

static struct warren_error *renew(struct warren_state_list *result, void *mix, struct warren_state *state) {
    OK(warren_state_list_remove(result, 0, 1));
    OK(warren_state_list_append(result, STATE(state_copy, state)));
    return tire(mix);
}

static void step(struct mix *mix) {
    may_give_up(warren_manager_run(
        mix->manager,
        OPTIONS(run, .has_n = true, .n = below(mix, 8),
                .step = OPTIONS(step, .selector_func = below(mix, 3) ? NULL : toss, .context = mix))));
}

static void explore(struct mix *mix) {
    static const char *const places[] = {"score", "midway", "ask", "lose", "stdout:denied", "exit:1"};
    if (!below(mix, 8)) warren_manager_interrupt(mix->manager);
    const char *find = PICK(places), *avoid = PICK(places);
    may_give_up(warren_manager_explore(mix->manager,
                                       OPTIONS(explore, .find = {.where = LIST(find)},
                                               .avoid = {.where = LIST(avoid)}, .num_find = 1 + below(mix, 4),
                                               .run = OPTIONS(run, .has_n = !below(mix, 3), .n = 20))));
    if (warren_manager_errored_count(mix->manager))
        fail_msg("to %s without %s: %s", find, avoid, result_of(mix->manager)->reasons[0]);
}

static void sort(struct mix *mix) {
    static const char *const names[] = {WARREN_ALL, "active", "stashed"};
    struct warren_move_options move = {sizeof move, PICK(names), below(mix, 4) ? "active" : "stashed",
                                       below(mix, 2) ? toss : NULL, mix};
    switch (below(mix, 5)) {
    case 0: may_give_up(warren_manager_merge(mix->manager, NULL)); break;
    case 1:
        may_give_up(warren_manager_split(mix->manager, OPTIONS(split, .has_limit = true, .limit = 2)));
        break;
    case 2: may_give_up(warren_manager_apply(mix->manager, OPTIONS(apply, renew, .context = mix))); break;
    default: may_give_up(warren_manager_move(mix->manager, &move));
    }
}

static void change_techniques(struct mix *mix) {
    static const char *const kinds[][3] = {{"dfs"},
                                           {"veritesting"},
                                           {"unique-search"},
                                           {"manual-mergepoint", "address=scored"},
                                           {"director", "goals=win"},
                                           {"local-loop-seer"}};
    struct warren_technique *technique = warren_manager_technique(mix->manager, 0);
    if (technique) {
        OK(warren_manager_remove_technique(mix->manager, technique));
        return;
    }
    const char *const *kind = PICK(kinds);
    OK(warren_technique_by_name(&technique, the.project, kind[0], kind + 1));
    OK(warren_manager_use_technique(mix->manager, technique));
    warren_technique_unref(technique);
}

static void change_hooks(struct mix *mix) {
    if (warren_project_hooked_by(the.project, symbol("ask")))
        OK(warren_project_unhook(the.project, symbol("ask")));
    else
        OK(warren_project_hook(the.project, symbol("ask"), OPTIONS(hook, answer, .context = mix)));
}

static void touch_a_state(struct mix *mix) {
    size_t count = size_of(mix->manager, WARREN_ALL);
    struct warren_state *state = state_in(mix->manager, WARREN_ALL, below(mix, (unsigned)count));
    if (below(mix, 4))
        OK(warren_registers_store_value(state, "r15", below(mix, 100)));
    else
        OK(warren_inspect_add_breakpoint(
            NULL, state, OPTIONS(breakpoint, WARREN_EVENT_MEM_WRITE, .action = look, .context = mix)));
}

/* One of the two goes on, after the other has run to its end, or has gone. */
static void fork_manager(struct mix *mix) {
    struct warren_manager *other = NULL;
    struct warren_error *error = warren_manager_copy(&other, mix->manager, below(mix, 2));
    may_give_up(error);
    if (error) return;
    if (below(mix, 2)) {
        struct warren_manager *original = mix->manager;
        mix->manager = other;
        other = original;
    }
    if (below(mix, 2)) may_give_up(warren_manager_run(other, NULL));
    warren_manager_unref(other);
}

static void check_inputs(struct mix *mix) {
    mix->patience = -1;
    while (warren_manager_technique(mix->manager, 0)) change_techniques(mix);
    may_give_up(warren_manager_step(mix->manager, NULL));
    may_give_up(warren_manager_prune(mix->manager, OPTIONS(move, .from_stash = WARREN_ALL)));
    OK(warren_manager_move(mix->manager, OPTIONS(move, WARREN_ALL, .to_stash = "active")));
    OK(warren_manager_run(mix->manager, NULL));
    size_t count = size_of(mix->manager, "deadended");
    assert_string_equal(census(mix->manager), keep(the.memory, g_strdup_printf("deadended %zu", count)));
    assert_true(result_of(mix->manager)->complete);
    for (unsigned kind = 0; kind < 16; kind++) {
        char input[] = {kind & 1 ? 'a' : '-',
                        kind & 2 ? 'b' : '-',
                        kind & 4 ? 'c' : '-',
                        '-',
                        kind & 8 ? '1' : '0',
                        '-',
                        '-',
                        '-',
                        '-',
                        '-',
                        0};
        unsigned states = 0;
        for (size_t i = 0; i < count; i++) {
            struct warren_state *state = state_in(mix->manager, "deadended", i);
            g_autoptr(warren_expr) content = NULL;
            OK(warren_posix_stdin(&content, NULL, state));
            g_autoptr(warren_state) narrow = NULL;
            if (!admits(state, equal(content, text_of(input)))) continue;
            states++;
            OK(warren_state_copy(&narrow, state));
            OK(warren_solver_add(narrow, equal(content, text_of(input))));
            assert_string_equal(dumps(narrow, 1), kind % 8 == 7 ? "granted\n" : "denied\n");
            assert_int_equal(only(narrow, EXPR(state_exit_code, narrow), NULL), kind / 8);
        }
        assert_int_equal(states, 1);
    }
}

static void every_input_ends_once(void **unused G_GNUC_UNUSED) {
    void (*const calls[])(struct mix *) = {step,          step,        step, explore,           explore,
                                           sort,          sort,        sort, change_techniques, change_hooks,
                                           touch_a_state, fork_manager};
    const char *endpoint = start_coordinator();
    start_workers();
    g_autoptr(GRand) random = seeded_random();
    for (unsigned round = 0; round < seeded_rounds(24); round++) {

        struct mix *mix = &(struct mix){random, NULL, -1};
        open_in_mode(NULL);
        OK(warren_manager_new(&mix->manager, the.project,
                              OPTIONS(manager, .coordinator = round % 4 == 0 ? endpoint : NULL)));
        for (unsigned call = 0; call < CALLS; call++) {
            mix->patience = (int)below(mix, 30);
            PICK(calls)(mix);
        }
        check_inputs(mix);
        warren_manager_unref(mix->manager);
    }
}

int main(void) {
    the.source = MANAGED_SOURCE;
    const struct CMUnitTest tests[] = {MANAGING_TEST(every_input_ends_once)};
    return cmocka_run_group_tests(tests, build_guest, remove_guest);
}
