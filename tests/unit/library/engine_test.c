/* Steps, successors, step parameters, layers, history and options. */
#include "tests/unit/library/stepping.h"

#include <signal.h>

#define EXIT(...) (&(struct warren_exit){sizeof(struct warren_exit), __VA_ARGS__})
#define STOCK(name) warren_layer_stock(WARREN_LAYER_##name)

static const struct warren_artifacts *artifacts_of(struct warren_state *state,
                                                   const struct warren_step_parameters *parameters) {
    return warren_successors_artifacts(stepped(state, parameters));
}

static const struct warren_history_entry *last_step(struct warren_state *state) {
    return warren_history_entry(warren_state_history(state));
}

static struct warren_state *six(void) { return calling("six", NULL, NULL); }
static struct warren_state *choosing(void) { return calling("choose", bvs("x", 32), NULL); }

/* ---- Steps and their successors ---- */

static void lockstep_agrees_with_full_speed(void **unused G_GNUC_UNUSED) {
    for (enum warren_libc libc = WARREN_LIBC_SUMMARY; libc <= WARREN_LIBC_REAL; libc++) {
        open_with(OPTIONS(project, libc, .standard_input = LIST("sym:4")));
        const char *expected = endings_at_full_speed(entry());
        assert_true(strstr(expected, "signal 8") && strstr(expected, "signal 11") &&
                    strstr(expected, "open"));
        assert_string_equal(endings(entry(), NULL, NULL), expected);
        assert_string_equal(endings(entry(), PARAMETERS(.has_opt_level = true), NULL), expected);
        assert_string_equal(endings(entry(), PARAMETERS(.num_inst = 2), NULL), expected);
    }
}

static void a_branch_gives_both_exits_in_order(void **unused G_GNUC_UNUSED) {
    struct warren_state *start = choosing();
    struct warren_successors *both = stepped(start, NULL);
    assert_string_equal(sizes(both), "2 2 0 0 2");
    assert_int_equal(address_of(flat(both, 0)), symbol("choose_low"));
    assert_int_equal(address_of(flat(both, 1)), symbol("choose_high"));
    assert_false(admits(flat(both, 0), with(bvs("x", 32), WARREN_EQ, 10)));
    assert_false(admits(flat(both, 1), with(bvs("x", 32), WARREN_EQ, 9)));
    assert_null(flat(both, 2));

    assert_true(warren_successors_processed(both));
    assert_int_equal(warren_successors_addr(both).number, symbol("choose"));
    assert_ptr_equal(warren_successors_initial_state(both), start);
    assert_ptr_equal(warren_successors_engine(both), warren_project_default_engine(the.project));
    assert_int_equal(address_of(start), symbol("choose"));

    struct warren_state *low = keep(the.states, warren_state_ref(flat(both, 0)));
    OK(warren_successors_remove(both, low));
    assert_string_equal(sizes(both), "1 1 0 0 1");
    assert_true(assumes(flat(both, 0), "removed"));
    FAILS(MISUSE, "no successor", warren_successors_remove(both, low));
}

static void infeasible_exits_are_unsat(void **unused G_GNUC_UNUSED) {
    struct warren_state *narrowed = choosing();
    OK(warren_solver_add(narrowed, with(bvs("x", 32), WARREN_UGT, 50)));
    struct warren_state *starts[] = {narrowed, calling("choose", bvv(51, 32), NULL)};
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        struct warren_successors *one = stepped(starts[i], NULL);
        assert_string_equal(sizes(one), "1 1 1 0 2");
        struct warren_state *unsat = warren_successors_get(one, WARREN_UNSAT_SUCCESSORS, 0);
        assert_ptr_equal(warren_successors_get(one, WARREN_ALL_SUCCESSORS, 0), unsat);
        assert_int_equal(address_of(unsat), symbol("choose_low"));
        assert_false(admits(unsat, NULL));
        FAILS(UNSAT, "", step_error(unsat, NULL));
    }
    struct warren_state *lazy = with_option(
        calling("choose", EXPR(expr_binary, WARREN_OR, bvs("x", 32), bvs("y", 32)), NULL), "lazy_solves");
    OK(warren_solver_add(lazy,
                         with(EXPR(expr_binary, WARREN_MUL, bvs("x", 32), bvs("y", 32)), WARREN_EQ, 1001)));
    assert_string_equal(sizes(stepped(lazy, NULL)), "2 2 0 0 2");
    OK(warren_state_set_option(lazy, "LAZY_SOLVES", false));
    assert_string_equal(sizes(stepped(lazy, NULL)), "1 1 1 0 2");
}

static struct warren_state *jumping(size_t bits) {
    struct warren_expr *offset = EXPR(expr_zero_extend, 64 - bits, bvs("offset", bits));
    return calling("go", with(offset, WARREN_ADD, symbol("six") & ~UINT64_C(0x1ff)), NULL);
}

static void symbolic_targets_are_flattened(void **unused G_GNUC_UNUSED) {
    struct warren_successors *few = stepped(jumping(2), NULL);
    assert_string_equal(sizes(few), "4 1 0 0 1");
    for (size_t i = 0; i < 4; i++) assert_int_equal(only(flat(few, i), bvs("offset", 2), NULL), i);
    assert_true(warren_expr_symbolic(reg(warren_successors_get(few, WARREN_SUCCESSORS, 0), "ip")));
    assert_false(warren_successors_artifacts(few)->irsb_direct_next);
    g_autoptr(warren_expr) target = NULL;
    OK(warren_history_jump(&target, NULL, flat(few, 2), warren_state_history(flat(few, 2))));
    assert_true(warren_expr_symbolic(target) && only(flat(few, 2), target, NULL) == address_of(flat(few, 2)));
}

/* A condition on the address must not see the instruction after a call that does not return. */
static void a_system_call_has_an_address_of_its_own(void **unused G_GNUC_UNUSED) {
    struct warren_state *asking = next(calling("ask_pid", bvv(0, 64), NULL), NULL);
    uint64_t after = symbol("ask_pid") + 7;
    assert_true(address_of(asking) == WARREN_SYSTEM_CALL_ADDRESS && number(reg(asking, "ip")) == after);
    assert_int_equal(warren_successors_addr(stepped(asking, NULL)).number, WARREN_SYSTEM_CALL_ADDRESS);
    assert_int_equal(address_of(next(asking, NULL)), after);
    OK(warren_registers_store_value(asking, "rax", 60));
    struct warren_state *ended = next(asking, NULL);
    assert_true(warren_state_status(ended) == WARREN_EXITED &&
                address_of(ended) == WARREN_SYSTEM_CALL_ADDRESS);
}

static void too_many_targets_are_unconstrained(void **unused G_GNUC_UNUSED) {
    struct warren_successors *many = stepped(jumping(9), NULL);
    assert_string_equal(sizes(many), "0 0 0 1 0");
    FAILS(VALUE, "too many",
          step_error(warren_successors_get(many, WARREN_UNCONSTRAINED_SUCCESSORS, 0), NULL));
    uint64_t stop = symbol("six");
    many = stepped(jumping(9), PARAMETERS(.extra_stop_points = &stop, .extra_stop_point_count = 1));
    assert_string_equal(sizes(many), "1 1 0 1 1");
    assert_int_equal(address_of(flat(many, 0)), stop);
    assert_string_equal(sizes(stepped(with_option(jumping(9), "NO_SYMBOLIC_JUMP_RESOLUTION"), NULL)),
                        "0 0 0 1 0");
    assert_string_equal(sizes(stepped(with_option(jumping(9), "NO_IP_CONCRETIZATION"), NULL)), "0 0 0 1 0");
}

static void paths_end_a_step_after_they_exit(void **unused G_GNUC_UNUSED) {
    struct warren_successors *split = stepped(calling("divide", bvs("x", 32), NULL), NULL);
    assert_string_equal(sizes(split), "2 2 0 0 2");
    assert_int_equal(warren_state_signal(flat(split, 0)), SIGFPE);
    assert_int_equal(warren_history_jumpkind(flat(split, 0)), WARREN_JUMP_SIGNAL);
    assert_int_equal(only(flat(split, 0), bvs("x", 32), NULL), 0);
    struct warren_state *ends[] = {flat(split, 0), finished(flat(split, 1))};
    assert_int_equal(warren_history_jumpkind(ends[1]), WARREN_JUMP_EXIT);
    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
        assert_string_equal(sizes(stepped(ends[i], NULL)), "0 0 0 0 0");
        assert_true(warren_successors_processed(stepped(ends[i], NULL)));
    }

    FAILS(EXECUTION, "unsupported instruction", step_error(calling("unknown", NULL, NULL), NULL));
    struct warren_state *failed = next(calling("unknown_late", NULL, NULL), NULL);
    assert_int_equal(warren_history_jumpkind(failed), WARREN_JUMP_NO_DECODE);
    assert_int_equal(eax(failed), 7);
    FAILS(EXECUTION, "vpaddd", step_error(failed, NULL));
    assert_int_equal(warren_state_signal(next(next(calling("go", bvv(8, 64), NULL), NULL), NULL)), SIGSEGV);
}

static struct warren_error *answer(void *context, struct warren_procedure *procedure) {
    if (!context) return warren_error_new(WARREN_ERROR_CALLBACK, "no answer");
    return warren_procedure_ret(procedure, context);
}

static void artifacts_describe_the_step(void **unused G_GNUC_UNUSED) {
    struct warren_successors *step = stepped(choosing(), NULL);
    const struct warren_artifacts *artifacts = warren_successors_artifacts(step);
    assert_int_equal(artifacts->irsb_size, symbol("choose_high") - symbol("choose"));
    assert_true(artifacts->irsb_direct_next && artifacts->irsb_default_jumpkind == WARREN_JUMP_BORING);
    assert_true(artifacts->insn_count == 2 && artifacts->insn_addrs[1] == symbol("choose") + 3 &&
                !artifacts->name);
    struct warren_block *block = NULL;
    OK(warren_successors_irsb(&block, step));
    assert_string_equal(warren_block_instruction(block, 0)->text, "cmp edi, 0xa");
    assert_int_equal(warren_block_size(block), artifacts->irsb_size);
    warren_block_unref(block);
    assert_int_equal(artifacts_of(six(), NULL)->irsb_default_jumpkind, WARREN_JUMP_RET);

    struct warren_state *asking = next(calling("ask_pid", NULL, NULL), NULL);
    assert_int_equal(warren_history_jumpkind(asking), WARREN_JUMP_SYSCALL);
    artifacts = warren_successors_artifacts(step = stepped(asking, NULL));
    assert_string_equal(artifacts->name, "getpid");
    assert_true(artifacts->is_syscall && !artifacts->no_ret && artifacts->adds_exits);
    FAILS(VALUE, "no block", warren_successors_irsb(&block, step));
    artifacts = artifacts_of(six(), PARAMETERS(.procedure = OPTIONS(hook, .summary = "abort")));
    assert_string_equal(artifacts->name, "abort");
    assert_true(!artifacts->is_syscall && artifacts->no_ret);

    size_t size = 0;
    OK(warren_successors_set_artifact(step, "mine", "abc", 4));
    assert_string_equal(warren_successors_get_artifact(&size, step, "mine"), "abc");
    assert_true(size == 4 && !warren_successors_get_artifact(NULL, step, "other"));
}

static void process_takes_inline_and_force_addr(void **unused G_GNUC_UNUSED) {
    struct warren_state *state = choosing();
    struct warren_successors *both = stepped(state, PARAMETERS(.is_inline = true));
    assert_string_equal(sizes(both), "2 2 0 0 2");
    assert_ptr_equal(flat(both, 1), state);
    assert_int_equal(address_of(state), symbol("choose_high"));

    struct warren_successors *forced = NULL;
    OK(warren_engine_process(
        &forced, warren_project_default_engine(the.project), state,
        PARAMETERS(.has_force_addr = true, .force_addr = warren_address_of(symbol("inner")))));
    assert_int_equal(warren_successors_addr(forced).number, symbol("inner"));
    assert_int_equal(eax(flat(forced, 0)), 41);
    assert_true(assumes(flat(forced, 0), "had not come to") && !assumes(state, "had not come to"));
    warren_successors_unref(forced);
}

static struct warren_error *do_nothing(void *context G_GNUC_UNUSED,
                                       struct warren_procedure *procedure G_GNUC_UNUSED) {
    return NULL;
}

static void hooks_are_steps(void **unused G_GNUC_UNUSED) {
    assert_int_equal(eax(next(six(), NULL)), 31);
    OK(warren_project_hook_symbol(the.project, "six_third", OPTIONS(hook, do_nothing, .name = "look")));
    struct warren_state *cut = next(six(), NULL);
    assert_int_equal(address_of(cut), symbol("six_third"));
    struct warren_successors *hooked = stepped(cut, NULL);
    assert_string_equal(warren_successors_artifacts(hooked)->name, "look");
    assert_false(warren_successors_artifacts(hooked)->adds_exits);
    assert_int_equal(warren_history_jumpkind(flat(hooked, 0)), WARREN_JUMP_NO_HOOK);
    assert_int_equal(eax(next(flat(hooked, 0), NULL)), 31);

    struct warren_state *called = next(calling("outer", NULL, NULL), NULL);
    struct warren_state *back =
        next(called, PARAMETERS(.procedure = OPTIONS(hook, answer, .context = bvv(5, 32))));
    assert_true(warren_history_jumpkind(back) == WARREN_JUMP_RET && !warren_callstack_depth(back));
    assert_true(eax(finished(back)) == 6 && assumes(back, "the hook"));
    struct warren_error *error = step_error(called, PARAMETERS(.procedure = OPTIONS(hook, .run = answer)));
    assert_non_null(strstr(warren_error_trace(error), "(outer)"));
    FAILS(CALLBACK, "no answer", error);
}

static void add_successor_takes_every_argument(void **unused G_GNUC_UNUSED) {
    struct warren_state *start = six();
    struct warren_successors *made = NULL;
    OK(warren_successors_new(&made, start));
    assert_true(!warren_successors_processed(made) && !warren_successors_engine(made));
    assert_ptr_not_equal(warren_successors_state(made), start);
    struct warren_expr *x = bvs("x", 8), *small = with(x, WARREN_ULT, 5), *large = with(x, WARREN_UGT, 9);
    struct warren_address inner = warren_address_of(symbol("inner"));

    struct warren_state *guarded = STATE(state_copy, start);
    OK(warren_successors_add_successor(made, guarded,
                                       EXIT(.address = inner, .guard = small, .jumpkind = WARREN_JUMP_CALL,
                                            .has_exit_stmt_idx = true, .exit_stmt_idx = 7,
                                            .has_exit_ins_addr = true, .exit_ins_addr = 0x11,
                                            .has_source = true, .source = 0x22)));
    assert_ptr_equal(flat(made, 0), guarded);
    assert_true(!admits(guarded, large) && warren_callstack_frame(guarded, 0)->func_addr == inner.number);
    const struct warren_history_entry *entry = last_step(guarded);
    assert_true(entry->exit_stmt_idx == 7 && entry->exit_ins_addr == 0x11 && entry->jump_source == 0x22);

    struct warren_state *open = STATE(state_copy, start);
    OK(warren_successors_add_successor(made, open,
                                       EXIT(.address = inner, .guard = small, .no_add_guard = true)));
    OK(warren_history_jump(NULL, &the.expr, open, warren_state_history(open)));
    assert_true(admits(open, large) && warren_expr_identical(keep(the.exprs, the.expr), small));
    assert_true(last_step(open)->exit_stmt_idx == WARREN_NO_STATEMENT &&
                last_step(open)->jump_source == symbol("six"));

    OK(warren_successors_add_successor(made, STATE(state_copy, guarded),
                                       EXIT(.address = inner, .guard = large)));
    struct warren_expr *either = EXPR(expr_if, small, bvv(symbol("six"), 64), bvv(inner.number, 64));
    OK(warren_successors_add_successor(made, STATE(state_copy, start), EXIT(.target = either)));
    OK(warren_successors_add_successor(made, STATE(state_copy, start), EXIT(.jumpkind = WARREN_JUMP_EXIT)));
    assert_string_equal(sizes(made), "5 4 1 0 5");
    assert_int_equal(warren_state_status(flat(made, 4)), WARREN_EXITED);
    FAILS(MISUSE, "jumpkind",
          warren_successors_add_successor(made, start, EXIT(.jumpkind = WARREN_JUMPKINDS)));
    FAILS(MISUSE, "bits", warren_successors_add_successor(made, start, EXIT(.guard = x)));
    warren_successors_unref(made);
}

/* ---- The VEX layer's parameters ---- */

static void parameters_shape_the_block(void **unused G_GNUC_UNUSED) {
    uint64_t stops[] = {symbol("six"), symbol("six") + 1, symbol("six_third")};
    assert_int_equal(eax(next(six(), PARAMETERS(.num_inst = 3))), 7);
    assert_int_equal(eax(next(six(), PARAMETERS(.num_inst = 1000, .max_size = 1000, .thumb = true))), 31);
    assert_int_equal(eax(next(six(), PARAMETERS(.max_size = 10))), 3);
    FAILS(EXECUTION, "no whole instruction", step_error(six(), PARAMETERS(.max_size = 4)));
    assert_int_equal(eax(next(six(), PARAMETERS(.extra_stop_points = stops, .extra_stop_point_count = 2))),
                     31);
    assert_int_equal(eax(next(six(), PARAMETERS(.extra_stop_points = stops, .extra_stop_point_count = 3))),
                     3);
    for (unsigned level = 0; level <= 2; level++)
        assert_int_equal(eax(next(six(), PARAMETERS(.has_opt_level = true, .opt_level = level))), 31);
    FAILS(MISUSE, "opt_level", step_error(six(), PARAMETERS(.has_opt_level = true, .opt_level = 3)));
    assert_null(artifacts_of(six(), NULL)->trace);
    assert_non_null(strstr(artifacts_of(six(), PARAMETERS(.traceflags = 1))->trace, "Add32("));
}

static void given_code_replaces_the_block(void **unused G_GNUC_UNUSED) {
    for (uint8_t value = 5; value < 7; value++) {
        const uint8_t code[] = {0xb8, value, 0, 0, 0}; /* mov eax, value */
        struct warren_state *state =
            next(six(), PARAMETERS(.insn_bytes = code, .insn_byte_count = 5, .max_size = 1));
        assert_true(eax(state) == value && address_of(state) == symbol("six") + 5 &&
                    assumes(state, "in place of"));
    }
    struct warren_block *block = NULL;
    OK(warren_project_block(&block, the.project, symbol("inner"), NULL));
    assert_int_equal(eax(next(six(), PARAMETERS(.irsb = block, .num_inst = 1))), 41);
    assert_int_equal(artifacts_of(six(), PARAMETERS(.irsb = block, .num_inst = 1))->insn_count, 2);
    warren_block_unref(block);
    assert_int_equal(eax(next(six(), NULL)), 31);
}

static void thumb_reaches_the_lifter(void **unused G_GNUC_UNUSED) {
    static const uint8_t code[] = {0x05, 0x20, 0xa0,
                                   0xe3}; /* mov r2, #5; or in Thumb, movs r0, #5 and a branch */
    open_built_by("arm-linux-gnueabihf-gcc");
    struct warren_state *start = entry();
    uint64_t even = symbol("main") & ~UINT64_C(1);
    OK(warren_state_set_addr(start, warren_address_of(even)));
    OK(warren_registers_store_value(start, "r0", 0));
    struct warren_state *arm = next(start, PARAMETERS(.insn_bytes = code, .insn_byte_count = 4));
    assert_true(number(reg(arm, "r2")) == 5 && number(reg(arm, "r0")) == 0 && address_of(arm) == even + 4);
    struct warren_state *thumb =
        next(start, PARAMETERS(.insn_bytes = code, .insn_byte_count = 4, .num_inst = 1, .thumb = true));
    assert_true(number(reg(thumb, "r0")) == 5 && address_of(thumb) == even + 3);
    assert_int_equal(warren_successors_addr(stepped(start, PARAMETERS(.thumb = true))).number, even + 1);
}

/* The number of the statement on the listing's nth line that has the text. */
static size_t statement(struct warren_state *state, const char *text, unsigned nth) {
    g_auto(GStrv) lines = g_strsplit(artifacts_of(state, PARAMETERS(.traceflags = 1))->trace, "\n", -1);
    for (char **line = lines; *line; line++)
        if (strstr(*line, text) && !nth--) return g_ascii_strtoull(*line, NULL, 10);
    fail_msg("no %s", text);
    return 0;
}

static void slices_run_some_statements(void **unused G_GNUC_UNUSED) {
    struct warren_state *start = six();
    OK(warren_registers_store_value(start, "rax", 100));
    size_t third = statement(start, "IMark", 2), fourth = statement(start, "IMark", 3);
    struct warren_state *state = next(start, PARAMETERS(.skip_stmts = third));
    assert_true(eax(state) == 128 && warren_history_jumpkind(state) == WARREN_JUMP_RET);
    assert_true(assumes(state, "only some statements"));
    state = next(start, PARAMETERS(.has_last_stmt = true, .last_stmt = fourth - 1));
    assert_true(eax(state) == 7 && address_of(state) == symbol("six_third"));
    assert_int_equal(warren_history_jumpkind(state), WARREN_JUMP_BORING);

    int64_t list[64] = {WARREN_DEFAULT_STATEMENT};
    size_t count = 1;
    for (size_t index = third; index < fourth; index++) list[count++] = (int64_t)index;
    assert_int_equal(eax(next(start, PARAMETERS(.whitelist = list + 1, .whitelist_count = count - 1))), 104);
    FAILS(EXECUTION, "temporary that was skipped",
          step_error(next(start, PARAMETERS(.whitelist = list, .whitelist_count = count)), NULL));

    size_t exit = statement(choosing(), "if (", 0);
    struct warren_successors *taken =
        stepped(choosing(), PARAMETERS(.has_last_stmt = true, .last_stmt = exit));
    assert_string_equal(sizes(taken), "1 1 0 0 1");
    assert_int_equal(address_of(flat(taken, 0)), symbol("choose_low"));
    assert_int_equal(last_step(flat(taken, 0))->exit_stmt_idx, exit);
    assert_int_equal(address_of(next(choosing(), PARAMETERS(.skip_stmts = exit + 1))), symbol("choose_high"));
}

/* ---- Layers ---- */

static struct warren_engine *engine_of(struct warren_layer *const *layers, size_t count) {
    struct warren_engine *engine = NULL;
    OK(warren_engine_new(&engine, the.project, layers, count));
    return engine;
}

static struct warren_layer *layer_of(const struct warren_layer_options *options) {
    struct warren_layer *layer = NULL;
    OK(warren_layer_new(&layer, options));
    return layer;
}

static GString *journal;

static struct warren_error *log_and_pass(void *letter, struct warren_successors *successors,
                                         const struct warren_step_parameters *parameters) {
    assert_ptr_equal(warren_engine_state(parameters->engine), warren_successors_initial_state(successors));
    struct warren_step_parameters changed = *parameters;
    changed.num_inst = changed.num_inst ? changed.num_inst + 1 : 1;
    g_string_append(journal, letter);
    struct warren_error *error = warren_process_successors(successors, &changed);
    g_string_append_printf(journal, "%zu", warren_successors_count(successors, WARREN_FLAT_SUCCESSORS));
    return error;
}

static void log_release(void *letter) { g_string_append_printf(journal, "~%s", (char *)letter); }

static void layers_are_asked_from_the_left(void **unused G_GNUC_UNUSED) {
    journal = g_string_new(NULL);
    uint64_t third = symbol("six_third");
    struct warren_layer *a =
        layer_of(OPTIONS(layer, "a", log_and_pass, .context = "a", .release = log_release));
    struct warren_layer *b = layer_of(OPTIONS(layer, "b", log_and_pass, .context = "b"));
    struct warren_layer *c =
        layer_of(OPTIONS(layer, "c", log_and_pass, "c", .addresses = &third, .address_count = 1));
    struct warren_engine *engine = engine_of((struct warren_layer *[]){a, b, STOCK(VEX), c}, 4);
    struct warren_engine *local = engine_of((struct warren_layer *[]){c, STOCK(VEX)}, 2);
    assert_true(warren_engine_layer(engine, 1) == b && !warren_engine_layer(engine, 4));
    assert_true(warren_engine_project(engine) == the.project && !warren_engine_state(engine));
    assert_string_equal(warren_layer_name(b), "b");
    warren_layer_unref(a);
    warren_layer_unref(b);
    warren_layer_unref(c);

    assert_int_equal(eax(next(next(six(), PARAMETERS(.engine = local)), PARAMETERS(.engine = local))), 7);
    warren_engine_unref(local);
    OK(warren_project_set_default_engine(the.project, engine));
    warren_engine_unref(engine);
    assert_true(warren_project_default_engine(the.project) == engine && warren_state_is_local(six()));
    struct warren_successors *successors = NULL;
    OK(warren_project_successors(&successors, the.project, six(), NULL));
    assert_true(eax(flat(successors, 0)) == 3 && !assumes(flat(successors, 0), "layer"));
    FAILS(MISUSE, "only a layer", warren_process_successors(successors, NULL));
    warren_successors_unref(successors);
    OK(warren_project_set_default_engine(the.project, NULL));
    assert_true(eax(next(six(), NULL)) == 31 && !warren_state_is_local(six()));
    assert_string_equal(journal->str, "c1ab11~a");
    g_string_free(journal, true);
}

static void a_minimal_engine_lacks_the_rest(void **unused G_GNUC_UNUSED) {
    struct warren_engine *engine =
        engine_of((struct warren_layer *[]){STOCK(HOOKS), STOCK(INSPECT), STOCK(VEX)}, 3);
    const struct warren_step_parameters *minimal = PARAMETERS(.engine = engine);
    assert_int_equal(eax(next(with_option(six(), "SUPER_FASTPATH"), minimal)), 31);
    assert_int_equal(last_step(next(with_option(six(), "TRACK_JMP_ACTIONS"), minimal))->action_count, 0);
    FAILS(EXECUTION, "unsupported",
          step_error(with_option(calling("unknown", NULL, NULL), "resilience"), minimal));
    struct warren_successors *none = stepped(next(calling("ask_pid", NULL, NULL), minimal), minimal);
    assert_true(!warren_successors_processed(none) && !flat(none, 0));
    warren_engine_unref(engine);
    FAILS(MISUSE, "layer 0 is NULL",
          warren_engine_new(&engine, the.project, (struct warren_layer *[]){NULL}, 1));
}

/* A language whose places are (routine, line, column): it adds up three lines, and goes to machine code. */
static struct warren_error *interpret(void *context G_GNUC_UNUSED, struct warren_successors *successors,
                                      const struct warren_step_parameters *parameters) {
    struct warren_address place = warren_successors_addr(successors);
    if (place.space != 7) return warren_process_successors(successors, parameters);
    struct warren_state *state = warren_successors_state(successors);
    OK(warren_registers_store(state, "edi", with(reg(state, "edi"), WARREN_ADD, place.fields[0]++)));
    warren_successors_set_processed(successors, true);
    return warren_successors_add_successor(
        successors, state,
        EXIT(.address = place.fields[0] > 3 ? warren_address_of(symbol("choose")) : place));
}

static void an_address_need_not_be_a_number(void **unused G_GNUC_UNUSED) {
    struct warren_state *state = calling("six", bvv(4, 32), NULL);
    struct warren_address place = {symbol("six"), 7, {1, 99}};
    OK(warren_state_set_addr(state, place));
    assert_false(warren_successors_processed(stepped(state, NULL)));
    assert_string_equal(endings_at_full_speed(state), "status 3, signal 0");

    struct warren_layer *layer = layer_of(OPTIONS(layer, "toy", .process_successors = interpret));
    struct warren_engine *engine = engine_of((struct warren_layer *[]){STOCK(HOOKS), STOCK(VEX), layer}, 3);
    OK(warren_project_set_default_engine(the.project, engine));
    warren_layer_unref(layer);
    warren_engine_unref(engine);
    struct warren_state *second = next(state, NULL);
    assert_true(warren_address_equal(last_step(second)->addr, place));
    OK(warren_state_addr(&place, second));
    assert_true(place.space == 7 && place.fields[0] == 2 && place.fields[1] == 99);
    assert_true(eax(finished(second)) == 2 && assumes(second, "the layer \"toy\""));
}

/* ---- Options, history and the call stack ---- */

static void options_have_angr_s_names(void **unused G_GNUC_UNUSED) {
    struct warren_state *state = with_option(six(), "unicorn");
    assert_string_equal(warren_state_option_name(0), "UNICORN");
    assert_true(warren_state_has_option(STATE(state_copy, state), "UNICORN") &&
                !warren_state_is_local(state));
    assert_true(!warren_state_has_option(state, "LAZY_SOLVES") && !warren_state_has_option(state, "nothing"));
    assert_true(warren_state_is_local(with_option(state, "TRACK_HISTORY")));
    FAILS(INPUT, "no state option \"nothing\"", warren_state_set_option(state, "nothing", true));
}

static void super_fastpath_runs_the_last_four(void **unused G_GNUC_UNUSED) {
    struct warren_state *start = with_option(six(), "SUPER_FASTPATH");
    OK(warren_registers_store_value(start, "rax", 0));
    struct warren_successors *step = stepped(start, NULL);
    assert_true(eax(flat(step, 0)) == 28 && assumes(flat(step, 0), "SUPER_FASTPATH"));
    assert_int_equal(warren_successors_artifacts(step)->insn_addrs[0], symbol("six_third"));
}

static void resilience_bypasses_what_is_unsupported(void **unused G_GNUC_UNUSED) {
    struct warren_state *asking = next(calling("ask_unknown", NULL, NULL), NULL);
    FAILS(EXECUTION, "number 999", step_error(asking, NULL));
    struct warren_state *state = next(with_option(asking, "BYPASS_UNSUPPORTED_SYSCALL"), NULL);
    assert_true(warren_expr_symbolic(reg(state, "rax")) && assumes(state, "BYPASS_UNSUPPORTED_SYSCALL"));
    assert_int_equal(eax(next(with_option(asking, "UNSUPPORTED_BYPASS_ZERO_DEFAULT"), NULL)), 0);

    struct warren_state *start = with_option(calling("unknown_late", NULL, NULL), "BYPASS_ERRORED_IRSTMT");
    assert_true(eax(finished(start)) == 7 && assumes(finished(start), "vpaddd"));
    assert_string_equal(endings_at_full_speed(start), "exit 7 to 7 ");
}

/* Each instruction must lack just that kind of part. If Warren gains it, the test fails and needs another. */
static void resilience_bypasses_parts_of_instructions(void **unused G_GNUC_UNUSED) {
    static const struct {
        const char *option, *result;
        uint8_t code[4];
    } cases[] = {
        {"BYPASS_UNSUPPORTED_IROP", "s3", {0x63, 0x7b, 0x4a, 0x5f}},    /* sqdmlsl s3, h27, v10.h[4] */
        {"BYPASS_UNSUPPORTED_IRCCALL", "w2", {0x02, 0x55, 0xd3, 0x1a}}, /* crc32ch w2, w8, w19 */
        {"BYPASS_UNSUPPORTED_IRDIRTY", "s0", {0xe0, 0x21, 0x12, 0x5e}}, /* sha1m q0, s15, v18.4s */
    };
    open_built_by("aarch64-linux-gnu-gcc");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct warren_step_parameters *given =
            PARAMETERS(.insn_bytes = cases[i].code, .insn_byte_count = 4);
        struct warren_state *others =
            with_option(with_option(entry(), cases[(i + 1) % 3].option), cases[(i + 2) % 3].option);
        assert_false(warren_expr_symbolic(reg(others, cases[i].result)));
        FAILS(EXECUTION, "unsupported", step_error(others, given));
        struct warren_state *state = next(with_option(entry(), cases[i].option), given);
        assert_true(warren_expr_symbolic(reg(state, cases[i].result)) && assumes(state, cases[i].option));
    }
}

static struct warren_state *stored_and_read(struct warren_state *state) {
    struct state_codec *codec = the.project->search->codec;
    struct arena arena = {0};
    g_autoptr(GArray) citations = g_array_new(false, false, sizeof(struct citation));
    ProtobufCBinaryData record = state_encode(codec, state->state, citations, &arena);
    struct state *read = state_decode(codec, record.data, record.len, citations, NULL);
    arena_release(&arena);
    assert_non_null(read);
    return keep(the.states, state_wrap(the.project, read));
}

static void history_and_call_stack_follow_the_path(void **unused G_GNUC_UNUSED) {
    struct warren_state *start = with_option(calling("outer", NULL, NULL), "LAZY_SOLVES");
    assert_true(!warren_state_history(start) && !warren_callstack_frame(start, 0));
    struct warren_state *called = stored_and_read(next(start, NULL));
    assert_true(warren_history_jumpkind(called) == WARREN_JUMP_CALL &&
                warren_state_has_option(called, "LAZY_SOLVES"));
    assert_int_equal(last_step(called)->exit_stmt_idx, WARREN_DEFAULT_STATEMENT);
    const struct warren_frame *frame = warren_callstack_frame(called, 0);
    assert_true(frame->call_site_addr == symbol("outer") && frame->func_addr == symbol("inner"));
    assert_true(frame->ret_addr == symbol("outer_back") && frame->stack_ptr == number(reg(called, "sp")));

    struct warren_state *back = next(called, NULL);
    assert_true(warren_callstack_depth(called) == 1 && warren_callstack_depth(back) == 0);
    assert_string_equal(warren_jumpkind_name(warren_history_jumpkind(back)), "Ijk_Ret");
    assert_int_equal(warren_history_depth(back), warren_history_depth(start) + 2);
    assert_ptr_equal(warren_history_parent(warren_state_history(back)), warren_state_history(called));
    OK(warren_history_jump(&the.expr, NULL, back, warren_state_history(back)));
    assert_int_equal(number(keep(the.exprs, the.expr)), symbol("outer_back"));
    uint64_t *addresses = NULL;
    size_t count = 0;
    OK(warren_history_bbl_addrs(&addresses, &count, back));
    assert_true(count == 2 && addresses[0] == symbol("outer") && addresses[1] == symbol("inner"));
    warren_free(addresses);
}

static void calls_can_be_skipped(void **unused G_GNUC_UNUSED) {
    struct warren_state *skipped = next(with_option(calling("outer", NULL, NULL), "CALLLESS"), NULL);
    assert_true(address_of(skipped) == symbol("outer_back") && warren_expr_symbolic(reg(skipped, "rax")));
    assert_true(assumes(skipped, "skipped") && warren_state_status(finished(skipped)) == WARREN_EXITED);
    struct warren_state *start = with_option(calling("outer", NULL, NULL), "DO_RET_EMULATION");
    assert_string_equal(sizes(stepped(start, NULL)), "1 1 1 0 2");
    struct warren_state *fake = flat(stepped(with_option(start, "TRUE_RET_EMULATION_GUARD"), NULL), 1);
    assert_true(warren_history_jumpkind(fake) == WARREN_JUMP_FAKE_RET &&
                address_of(fake) == symbol("outer_back"));
}

static struct warren_error *step_again(void *context G_GNUC_UNUSED, struct warren_successors *successors,
                                       const struct warren_step_parameters *parameters) {
    return step_error(warren_successors_state(successors), parameters);
}

static void stepping_misuse_is_an_error(void **unused G_GNUC_UNUSED) {
    struct warren_successors *none = NULL;
    struct warren_layer *layer = NULL;
    FAILS(MISUSE, "successors is NULL", warren_project_successors(NULL, the.project, six(), NULL));
    FAILS(MISUSE, "state is NULL", warren_project_successors(&none, the.project, NULL, NULL));
    FAILS(MISUSE, "engine is NULL", warren_engine_process(&none, NULL, six(), NULL));
    FAILS(MISUSE, "whitelist", step_error(six(), PARAMETERS(.whitelist_count = 1)));
    FAILS(MISUSE, "stop points", step_error(six(), PARAMETERS(.extra_stop_point_count = 1)));
    FAILS(MISUSE, "insn_bytes", step_error(six(), PARAMETERS(.insn_byte_count = 1)));
    FAILS(MISUSE, "size", step_error(six(), &(struct warren_step_parameters){0}));
    FAILS(MISUSE, "process_successors", warren_layer_new(&layer, NULL));
    assert_true(!warren_successors_count(NULL, 0) && !warren_successors_get(stepped(six(), NULL), 99, 0));
    assert_true(!warren_successors_artifacts(NULL) && !warren_layer_stock(WARREN_STOCK_LAYERS));

    layer = layer_of(OPTIONS(layer, .process_successors = step_again));
    struct warren_engine *engine = engine_of(&layer, 1);
    FAILS(MISUSE, "nested", step_error(six(), PARAMETERS(.engine = engine)));
    warren_layer_unref(layer);
    warren_engine_unref(engine);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        STEPPING_TEST(lockstep_agrees_with_full_speed),
        STEPPING_TEST(a_branch_gives_both_exits_in_order),
        STEPPING_TEST(infeasible_exits_are_unsat),
        STEPPING_TEST(symbolic_targets_are_flattened),
        STEPPING_TEST(a_system_call_has_an_address_of_its_own),
        STEPPING_TEST(too_many_targets_are_unconstrained),
        STEPPING_TEST(paths_end_a_step_after_they_exit),
        STEPPING_TEST(artifacts_describe_the_step),
        STEPPING_TEST(process_takes_inline_and_force_addr),
        STEPPING_TEST(hooks_are_steps),
        STEPPING_TEST(add_successor_takes_every_argument),
        STEPPING_TEST(parameters_shape_the_block),
        STEPPING_TEST(given_code_replaces_the_block),
        STEPPING_TEST(thumb_reaches_the_lifter),
        STEPPING_TEST(slices_run_some_statements),
        STEPPING_TEST(layers_are_asked_from_the_left),
        STEPPING_TEST(a_minimal_engine_lacks_the_rest),
        STEPPING_TEST(an_address_need_not_be_a_number),
        STEPPING_TEST(options_have_angr_s_names),
        STEPPING_TEST(super_fastpath_runs_the_last_four),
        STEPPING_TEST(resilience_bypasses_what_is_unsupported),
        STEPPING_TEST(resilience_bypasses_parts_of_instructions),
        STEPPING_TEST(history_and_call_stack_follow_the_path),
        STEPPING_TEST(calls_can_be_skipped),
        STEPPING_TEST(stepping_misuse_is_an_error),
    };
    the.source = STEPPED_SOURCE;
    return cmocka_run_group_tests(tests, build_guest, remove_guest);
}
