/* Projects, expressions, states, the solver and hooks, through the public API. */
#include "tests/unit/library/fixture.h"

#include <glib/gstdio.h>
#include <math.h>

static int open_project(void **unused G_GNUC_UNUSED) {
    open_with(OPTIONS(project, .standard_input = LIST("sym:4")));
    return 0;
}

/* Runs every path from `start` for up to 10,000 steps. Returns how many ended; they are the last of
 * `the.states`. */
static unsigned run_all(struct warren_state *start) {
    struct driver *driver = the.project->driver;
    g_autoptr(GPtrArray) ended = g_ptr_array_new();
    g_ptr_array_add(driver->siblings, state_copy(start->state));
    while (driver->siblings->len) {
        struct warren_state *state = state_wrap(the.project, g_ptr_array_steal_index(driver->siblings, 0));
        bool is_possible = admits(state, NULL);
        driver_enter(driver, state_unwrap(state));
        for (unsigned left = 10000; is_possible && left && !state_has_ended(driver->state); left--)
            engine_step(the.project->engine, 8);
        struct state *last = driver_leave(driver);
        if (state_has_ended(last))
            g_ptr_array_add(ended, state_wrap(the.project, last));
        else
            state_free(last);
    }
    g_ptr_array_extend(the.states, ended, NULL, NULL);
    return ended->len;
}

static struct warren_state *last_state(void) { return the.states->pdata[the.states->len - 1]; }

static struct warren_state *path_printing(struct warren_state *start, const char *text) {
    unsigned count = run_all(start);
    for (unsigned i = the.states->len - count; i < the.states->len; i++)
        if (strstr(dumps(the.states->pdata[i], 1), text)) return the.states->pdata[i];
    return NULL;
}

/* ---- Tests ---- */

static void errors_carry_code_message_and_trace(void **unused G_GNUC_UNUSED) {
    g_autoptr(warren_error) error = warren_error_new(WARREN_ERROR_CALLBACK, "no");
    warren_error_set_trace(error, "here");
    struct warren_error *copy = warren_error_copy(error);
    assert_string_equal(warren_error_trace(copy), "here");
    FAILS(CALLBACK, "no", copy);
    assert_string_equal(warren_version(), WARREN_VERSION);
}

static void projects_know_their_program(void **unused G_GNUC_UNUSED) {
    assert_string_equal(warren_project_arch(the.project), "x86-64");
    assert_int_equal(warren_project_bits(the.project), 64);
    assert_false(warren_project_is_big_endian(the.project));
    assert_int_equal(warren_project_libc(the.project), WARREN_LIBC_SUMMARY);
    assert_true(g_str_has_suffix(warren_project_filename(the.project), "guest"));
    assert_int_equal(warren_project_entry(the.project), symbol("_start"));
    char *text = NULL;
    OK(warren_project_describe_addr(&text, the.project, symbol("main+4")));
    assert_non_null(strstr(keep(the.memory, text), "main+0x4"));

    struct warren_block *block = NULL;
    OK(warren_project_block(&block, the.project, symbol("report"), NULL));
    size_t count = warren_block_instructions(block);
    const struct warren_instruction *last = warren_block_instruction(block, count - 1);
    assert_string_equal(warren_block_instruction(block, 0)->text, "push rbp");
    assert_true(g_str_has_prefix(last->text, "call"));
    assert_int_equal(last->address + last->size, warren_block_addr(block) + warren_block_size(block));
    assert_null(warren_block_instruction(block, count));
    warren_block_unref(block);

    struct warren_state *state = entry();
    OK(warren_memory_store_bytes(state, 0x7000, "\x90\x90\x74\x01\x90\xc3", 6));
    OK(warren_project_block(&block, the.project, 0x7000, OPTIONS(block, .backup_state = state)));
    assert_int_equal(warren_block_size(block), 4);
    assert_memory_equal(warren_block_bytes(block), "\x90\x90\x74", 3);
    warren_block_unref(block);
    OK(warren_project_block(&block, the.project, 0x7000,
                            OPTIONS(block, .backup_state = state, .num_inst = 1)));
    assert_int_equal(warren_block_size(block), 1);
    warren_block_unref(warren_block_ref(block));
    warren_block_unref(block);
}

static void operators_agree_with_c(void **unused G_GNUC_UNUSED) {
    const uint32_t a = 0xfedcba98, b = 5;
    const int32_t signed_a = (int32_t)a;
    const uint32_t results[] = {a + b,
                                a - b,
                                a * b,
                                a / b,
                                a % b,
                                signed_a / 5,
                                signed_a % 5,
                                a & b,
                                a | b,
                                a ^ b,
                                a << b,
                                a >> b,
                                signed_a >> b,
                                a << b | a >> (32 - b),
                                a >> b | a << (32 - b),
                                0,
                                1,
                                0,
                                0,
                                1,
                                1,
                                1,
                                1,
                                0,
                                0};
    struct warren_state *state = entry();
    struct warren_expr *x = bvs("x", 32);
    OK(warren_solver_add(state, with(x, WARREN_EQ, a)));
    for (enum warren_binary operation = 0; operation <= WARREN_SGE; operation++) {
        assert_int_equal(number(with(bvv(a, 32), operation, b)), results[operation]);
        assert_int_equal(only(state, with(x, operation, b), NULL), results[operation]);
    }
    const uint32_t unary[] = {~a, -a, 0x98badcfe, 0, 3, 20};
    for (enum warren_unary operation = 0; operation <= WARREN_POPCOUNT; operation++)
        assert_int_equal(only(state, EXPR(expr_unary, operation, x), NULL), unary[operation]);
    assert_int_equal(only(state, EXPR(expr_sign_extend, 32, x), NULL), (int64_t)signed_a);
    assert_int_equal(only(state, EXPR(expr_zero_extend, 32, x), NULL), a);
    assert_int_equal(only(state, EXPR(expr_extract, 11, 4, x), NULL), 0xa9);
    assert_int_equal(only(state, EXPR(expr_if, with(x, WARREN_SLT, 0), bvv(1, 3), bvv(2, 3)), NULL), 1);
    assert_true(warren_expr_identical(x, bvs("x", 32)) && warren_expr_symbolic(x) &&
                warren_expr_project(x) == the.project);
    char *text = NULL;
    OK(warren_expr_text(&text, bvv(0x41, 8)));
    assert_string_equal(keep(the.memory, text), "0x41");
}

static void long_strings_are_expressions(void **unused G_GNUC_UNUSED) {
    const char *sentence = "a string of bytes that is much longer than the widest term that a pool has";
    struct warren_expr *known = text_of(sentence), *key = bvs("key", strlen(sentence) * 8);
    size_t width = warren_expr_width(key);
    struct warren_expr *parts[] = {EXPR(expr_extract, width - 1, 301, key), EXPR(expr_extract, 300, 0, key)};
    struct warren_expr *twice =
        EXPR(expr_unary, WARREN_REVERSE, EXPR(expr_unary, WARREN_REVERSE, EXPR(expr_concat, parts, 2)));
    struct warren_bytes bytes = {0};
    OK(warren_solver_eval_bytes(&bytes, entry(), key, equal(twice, known)));
    assert_string_equal(keep(the.memory, bytes.data), sentence);
    assert_int_equal(number(EXPR(expr_extract, 599, 590, EXPR(expr_sign_extend, 592, bvv(0x80, 8)))), 0x3ff);
    assert_int_equal(number(EXPR(expr_binary, WARREN_XOR, known, known)), 0);
    FAILS(MISUSE, "at most 256 bits", warren_expr_binary(&the.expr, WARREN_ADD, key, known));
}

static struct warren_expr *real(double value) { return EXPR(expr_fpv, the.project, value, 64); }

static void floats_agree_with_c(void **unused G_GNUC_UNUSED) {
    const double a = 6.25, b = -0.3;
    const double results[] = {a + b, a - b, a * b, a / b, 0, 1, 0, 0, 1, 1, -a, a, 2.5, 6, 0, 0};
    for (enum warren_float operation = 0; operation <= WARREN_FP_IS_INF; operation++) {
        struct warren_expr *result = EXPR(expr_float, operation, WARREN_ROUND_NEAREST, real(a),
                                          operation < WARREN_FP_NEG ? real(b) : NULL);
        assert_int_equal(number(result), warren_expr_width(result) == 1 ? (uint64_t)results[operation]
                                                                        : number(real(results[operation])));
    }
    assert_int_equal(number(EXPR(expr_float, WARREN_FP_IS_NAN, 0, real(NAN), NULL)), 1);
    assert_int_equal(number(EXPR(expr_float, WARREN_FP_IS_INF, 0, real(-INFINITY), NULL)), 1);
    const uint64_t large = 0x8000000000000401;
    assert_int_equal(number(EXPR(expr_convert, WARREN_FP_FROM_UNSIGNED, 0, bvv(large, 64), 64)),
                     number(real((double)large)));
    assert_int_equal(number(EXPR(expr_convert, WARREN_FP_FROM_SIGNED, 0, bvv(0xfe, 8), 64)),
                     number(real(-2)));
    assert_int_equal(number(EXPR(expr_convert, WARREN_FP_TO_UNSIGNED, 0, real(1e19), 64)),
                     10000000000000000000U);
    assert_int_equal(number(EXPR(expr_convert, WARREN_FP_TO_SIGNED, WARREN_ROUND_DOWN, real(b), 8)), 0xff);
    assert_int_equal(number(EXPR(expr_convert, WARREN_FP_TO_FP, 0, real(b), 32)),
                     number(EXPR(expr_fpv, the.project, b, 32)));
}

static void the_solver_answers(void **unused G_GNUC_UNUSED) {
    struct warren_state *state = entry();
    struct warren_expr *x = EXPR(solver_bvs, state, "x", 13), *values[9] = {0}, **constraints = NULL;
    assert_false(warren_expr_identical(x, EXPR(solver_bvs, state, "x", 13)));
    OK(warren_solver_add(state, with(with(x, WARREN_ADD, 3), WARREN_ULT, 8)));
    size_t count = 0;
    OK(warren_solver_eval_upto(values, &count, state, x, 9, NULL));
    unsigned seen = 0;
    for (size_t i = 0; i < count; i++) seen |= 1U << ((number(keep(the.exprs, values[i])) + 3) & 0x1fff);
    assert_true(count == 8 && seen == 0xff);
    assert_int_equal(number(EXPR(solver_min, state, x, false, NULL)), 0);
    assert_int_equal(number(EXPR(solver_max, state, x, false, NULL)), 0x1fff);
    assert_int_equal(number(EXPR(solver_min, state, x, true, NULL)), 0x1ffd);
    assert_int_equal(number(EXPR(solver_max, state, x, true, with(x, WARREN_NE, 4))), 3);
    uint64_t value = 0;
    FAILS(VALUE, "several", warren_solver_eval_one(&value, state, x, NULL));
    FAILS(UNSAT, "no solution", warren_solver_eval(&value, state, x, with(x, WARREN_EQ, 5)));

    struct warren_state *other = entry();
    OK(warren_solver_constraints(&constraints, &count, state));
    for (size_t i = 0; i < count; i++) OK(warren_solver_add(other, keep(the.exprs, constraints[i])));
    warren_free(constraints);
    assert_true(admits(other, with(x, WARREN_EQ, 4)) && !admits(other, with(x, WARREN_EQ, 5)));
    OK(warren_solver_add(other, bvv(0, 1)));
    assert_false(admits(other, NULL));
    assert_true(admits(state, NULL) && assumes(state, "constraints"));
}

static void symbols_mean_the_same_in_every_state(void **unused G_GNUC_UNUSED) {
    struct warren_state *one = entry(), *two = entry();
    struct warren_expr *x = bvs("x", 64), *y = bvs("y", 64);
    OK(warren_registers_store(one, "rax", x));
    OK(warren_registers_store(one, "rbx", y));
    OK(warren_registers_store(two, "rbx", reg(one, "rbx")));
    OK(warren_registers_store(two, "rax", reg(one, "rax")));
    search_collect(the.project->search);
    assert_true(warren_expr_identical(reg(two, "rax"), x) && warren_expr_identical(reg(two, "rbx"), y));
    FAILS(MISUSE, "another size", warren_registers_store(two, "al", bvs("x", 8)));
}

static void registers_have_parts(void **unused G_GNUC_UNUSED) {
    struct warren_state *state = entry();
    OK(warren_registers_store_value(state, "RAX", 0x1122334455667788));
    OK(warren_registers_store_value(state, "ah", 0xaa));
    assert_int_equal(number(reg(state, "rax")), 0x112233445566aa88);
    assert_int_equal(number(reg(state, "eax")), 0x5566aa88);
    OK(warren_registers_store(state, "xmm3", text_of("0123456789abcdef")));
    assert_int_equal(number(EXPR(expr_extract, 135, 120, reg(state, "ymm3"))), '0');
    assert_true(warren_expr_identical(reg(state, "sp"), reg(state, "rsp")));
    assert_int_equal(number(reg(state, "rip")), warren_project_entry(the.project));

    struct warren_address address, far = {7, 1, {8, 9}};
    OK(warren_registers_store(state, "ip", bvs("target", 64)));
    FAILS(VALUE, "several", warren_state_addr(&address, state));
    OK(warren_state_set_addr(state, far));
    OK(warren_state_addr(&address, state));
    assert_true(warren_address_equal(address, far) && !warren_address_equal(address, warren_address_of(7)));
}

static void memory_loads_what_was_stored(void **unused G_GNUC_UNUSED) {
    struct warren_state *state = entry(), *before = STATE(state_copy, state);
    OK(warren_memory_store(state, 0x7ffe, bvv(0x11223344, 32), WARREN_GUEST_ENDIAN));
    assert_int_equal(number(EXPR(memory_load, state, 0x7ffe, 4, WARREN_BIG_ENDIAN)), 0x44332211);
    FAILS(EXECUTION, "nothing is mapped at 0x7ffe",
          warren_memory_load(&the.expr, before, 0x7ffe, 4, WARREN_BIG_ENDIAN));
    assert_true(assumes(state, "changed") && !warren_state_assumes(before, 0));

    struct warren_expr *index = bvs("index", 2),
                       *address = with(EXPR(expr_zero_extend, 62, index), WARREN_ADD, 0x7ffe);
    assert_int_equal(
        only(state, EXPR(memory_load_at, state, address, 1, WARREN_BIG_ENDIAN), with(index, WARREN_EQ, 2)),
        0x22);
    OK(warren_memory_store_at(state, address, bvv(0, 8), WARREN_BIG_ENDIAN));
    assert_int_equal(
        only(state, EXPR(memory_load, state, 0x7ffe, 4, WARREN_LITTLE_ENDIAN), with(index, WARREN_EQ, 1)),
        0x11220044);
    FAILS(VALUE, "more than 256",
          warren_memory_load_at(&the.expr, state, bvs("anywhere", 64), 1, WARREN_BIG_ENDIAN));

    unsigned permissions = 0;
    OK(warren_memory_map_region(state, 0x7fff, 1, WARREN_READ));
    OK(warren_memory_permissions(&permissions, state, 0x7000));
    assert_int_equal(permissions, WARREN_READ);
    assert_int_equal(only(state, EXPR(memory_load, state, 0x7ffe, 2, WARREN_BIG_ENDIAN), NULL), 0);
}

static void slots_fork_with_the_state(void **unused G_GNUC_UNUSED) {
    struct warren_state *state = entry();
    OK(warren_globals_set(state, "a", "1", 2));
    OK(warren_globals_set(state, "b", "2", 2));
    struct warren_state *copy = STATE(state_copy, state);
    OK(warren_globals_set(copy, "a", "33", 3));
    OK(warren_globals_set(copy, "b", NULL, 0));
    size_t size = 0;
    assert_string_equal(warren_globals_get(&size, copy, "a"), "33");
    assert_int_equal(size, 3);
    assert_string_equal(warren_globals_get(NULL, state, "a"), "1");
    assert_string_equal(warren_globals_name(copy, 0), "a");
    assert_true(!warren_globals_name(copy, 1) && !warren_globals_get(NULL, copy, "b") &&
                !warren_state_assumes(copy, 0));
}

static void entry_states_take_inputs(void **unused G_GNUC_UNUSED) {
    open_with(OPTIONS(project, .standard_input = LIST("sym:2"), .arguments = LIST("sym:3"),
                      .environment = LIST("HOME=sym:2:digit"), .files = LIST("old=text:kept")));
    struct warren_expr *key = bvs("key", 32), *content = NULL, *size = NULL;
    struct warren_content input = {.expr = key}, arguments[] = {{.data = "-v", .size = 2}, {.expr = key}};
    struct warren_state *state =
        STATE(project_entry_state, the.project, OPTIONS(state, &input, arguments, .argument_count = 2));
    OK(warren_solver_add(state, equal(key, text_of("n\x14\x16!"))));
    assert_string_equal(dumps(state, 0), "n\x14\x16!");
    struct warren_bytes bytes = {0};
    OK(warren_posix_dump_argument(&bytes, state, 2));
    assert_string_equal(keep(the.memory, bytes.data), "n\x14\x16!");
    uint64_t stack = number(reg(state, "sp"));
    assert_int_equal(number(EXPR(memory_load, state, stack, 8, WARREN_GUEST_ENDIAN)), 3);
    uint64_t home = number(EXPR(memory_load, state, stack + 5 * 8, 8, WARREN_GUEST_ENDIAN));
    assert_int_equal(number(EXPR(solver_max, state, EXPR(memory_load, state, home + 5, 1, WARREN_BIG_ENDIAN),
                                 false, NULL)),
                     '9');
    OK(warren_posix_stdin(&content, &size, state));
    assert_true(warren_expr_identical(keep(the.exprs, content), key) && number(keep(the.exprs, size)) == 4);

    OK(warren_fs_insert(state, &(struct warren_content){"/etc/key", .expr = key}));
    OK(warren_fs_get(&content, NULL, state, "/etc/key"));
    assert_true(warren_expr_identical(keep(the.exprs, content), key));
    OK(warren_posix_dump_file_by_path(&bytes, state, "old"));
    assert_string_equal(keep(the.memory, bytes.data), "kept");

    struct warren_state *end = path_printing(state, "number 42\n");
    assert_true(end && warren_state_status(end) == WARREN_EXITED && number(EXPR(state_exit_code, end)) == 0 &&
                assumes(end, "given"));

    struct warren_content file = {"new", .expr = key}, variable = {"KEY", .expr = key};
    state = STATE(
        project_entry_state, the.project,
        OPTIONS(state, .environment = &variable, .environment_count = 1, .files = &file, .file_count = 1));
    home = number(EXPR(memory_load, state, number(reg(state, "sp")) + 4 * 8, 8, WARREN_GUEST_ENDIAN));
    assert_true(warren_expr_identical(EXPR(memory_load, state, home + 4, 4, WARREN_BIG_ENDIAN), key));
    FAILS(INPUT, "no file old", warren_posix_dump_file_by_path(&bytes, state, "old"));
}

static void blank_and_call_states_know_nothing(void **unused G_GNUC_UNUSED) {
    for (enum warren_libc libc = WARREN_LIBC_SUMMARY; libc <= WARREN_LIBC_REAL; libc++) {
        open_with(OPTIONS(project, .libc = libc));
        struct warren_state *blank = STATE(project_blank_state, the.project, symbol("doubled"), NULL);
        uint64_t stack = number(reg(blank, "sp"));
        assert_true(warren_expr_symbolic(EXPR(memory_load, blank, stack - 64, 8, WARREN_GUEST_ENDIAN)));
        assert_true(warren_expr_symbolic(EXPR(memory_load, blank, stack + 64, 8, WARREN_GUEST_ENDIAN)));
        assert_true(warren_expr_symbolic(reg(blank, "rdi")) && assumes(blank, "a blank state at"));

        struct warren_expr *x = bvs("x", 31);
        struct warren_state *end =
            path_printing(STATE(project_call_state, the.project, symbol("doubled"), &x, 1, NULL), "doubled");
        assert_non_null(end);
        assert_int_equal(only(end, x, NULL), 0x1234 / 2);
        assert_int_equal(warren_state_status(end), WARREN_EXITED);
    }
}

static void merged_states_stand_for_both(void **unused G_GNUC_UNUSED) {
    for (int are_disjoint = 0; are_disjoint < 2; are_disjoint++) {
        struct warren_state *states[] = {entry(), entry()};
        struct warren_expr *x = bvs("x", 8);
        for (unsigned i = 0; i < 2; i++) {
            OK(warren_solver_add(states[i], with(x, are_disjoint ? WARREN_EQ : WARREN_ULE, i)));
            OK(warren_registers_store_value(states[i], "rax", symbol("main") + i));
            OK(warren_memory_store(states[i], symbol("secret"), bvv(10 + i, 32), WARREN_GUEST_ENDIAN));
        }
        struct warren_state *merged = STATE(state_merge, states, 2);
        struct warren_expr *secret = EXPR(memory_load, merged, symbol("secret"), 4, WARREN_GUEST_ENDIAN);
        for (unsigned i = 0; i < 2; i++)
            assert_int_equal(only(merged, secret, with(reg(merged, "rax"), WARREN_EQ, symbol("main") + i)),
                             10 + i);
        assert_int_equal(only(merged, secret, with(x, WARREN_EQ, 1)), 11);
        assert_int_equal(
            admits(merged, EXPR(expr_binary, WARREN_AND, with(x, WARREN_EQ, 0), with(secret, WARREN_EQ, 11))),
            !are_disjoint);
        OK(warren_state_set_addr(states[1], warren_address_of(1)));
        FAILS(VALUE, "differ", warren_state_merge(&the.state, states, 2));
    }
}

static struct warren_error *answer(void *context G_GNUC_UNUSED, struct warren_procedure *procedure) {
    struct warren_procedure *other = NULL, *third = NULL;
    assert_true(number(EXPR(procedure_return_address, procedure)) > symbol("main"));
    API_TRY(warren_procedure_fork(
        &other, procedure,
        with(EXPR(solver_bvs, warren_procedure_state(procedure), "coin", 8), WARREN_EQ, 7)));
    API_TRY(warren_procedure_fork(&third, procedure, NULL));
    API_TRY(warren_procedure_ret(other, bvv(42, 32)));
    FAILS(MISUSE, "already ended", warren_procedure_ret(other, NULL));
    API_TRY(warren_procedure_jump(third, bvv(symbol("trap"), 64)));
    return warren_procedure_exit(procedure, bvv(9, 8));
}

static struct warren_error *count_call(void *context, struct warren_procedure *procedure G_GNUC_UNUSED) {
    ++*(int *)context;
    return NULL;
}

static void count_release(void *context) { *(int *)context += 100; }

static struct warren_error *refuse(void *context G_GNUC_UNUSED, struct warren_procedure *procedure) {
    assert_int_equal(number(EXPR(procedure_arg, procedure, 0)), 42);
    return warren_error_new(WARREN_ERROR_CALLBACK, "refused");
}

static struct warren_state *entry_reading(const char input[4]) {
    return STATE(project_entry_state, the.project,
                 OPTIONS(state, .standard_input = &(struct warren_content){.data = input, .size = 4}));
}

static void hooks_replace_code(void **unused G_GNUC_UNUSED) {
    OK(warren_project_hook_symbol(the.project, "never_returns",
                                  OPTIONS(hook, .run = answer, .name = "answer", .is_function = true)));
    assert_string_equal(warren_project_hooked_by(the.project, symbol("never_returns")), "answer");
    assert_int_equal(run_all(entry_reading("r...")), 3);
    struct warren_state **ends = (struct warren_state **)the.states->pdata + the.states->len - 3;
    assert_int_equal(number(EXPR(state_exit_code, ends[0])), 9);
    assert_string_equal(dumps(ends[1], 1), "returned\n");
    assert_true(warren_state_signal(ends[2]) == SIGILL && assumes(ends[2], "the hook \"answer\" at"));

    int calls = 0;
    OK(warren_project_hook_symbol(
        the.project, "trap",
        OPTIONS(hook, count_call, .context = &calls, .release = count_release, .length = 2)));
    assert_non_null(path_printing(entry_reading("s..."), "skipped"));
    OK(warren_project_unhook_symbol(the.project, "trap"));
    assert_null(path_printing(entry_reading("s..."), "skipped"));
    assert_int_equal(calls, 101);

    assert_non_null(path_printing(entry_reading("n\x14\x16."), "number 42"));
    OK(warren_project_hook_symbol(the.project, "report+1", OPTIONS(hook, count_call, .context = &calls)));
    assert_non_null(path_printing(entry_reading("n\x14\x16."), "number 42"));
    assert_int_equal(calls, 102);
    OK(warren_project_hook_symbol(the.project, "report",
                                  OPTIONS(hook, count_call, .context = &calls, .is_function = true)));
    assert_null(path_printing(entry_reading("n\x14\x16."), "number"));
    assert_int_equal(warren_state_status(last_state()), WARREN_EXITED);
    FAILS(MISUSE, "already hooked",
          warren_project_hook_symbol(the.project, "report", OPTIONS(hook, .run = refuse)));
    OK(warren_project_hook_symbol(the.project, "report", OPTIONS(hook, refuse, .replace = true)));
    assert_int_equal(run_all(entry_reading("n\x14\x16.")), 1);
    assert_true(warren_state_status(last_state()) == WARREN_FAILED &&
                strstr(last_state()->state->reason, "refused"));

    OK(warren_project_unhook(the.project, symbol("report")));
    OK(warren_project_hook_symbol(the.project, "own_compare", OPTIONS(hook, .summary = "strcmp")));
    assert_string_equal(dumps(path_printing(entry(), "hooked"), 0), "hook");
}

static struct warren_error *add_arguments(void *context G_GNUC_UNUSED, struct warren_procedure *procedure) {
    struct warren_expr *first = EXPR(procedure_arg, procedure, 0), *third = EXPR(procedure_arg, procedure, 2);
    return warren_procedure_ret(procedure, EXPR(expr_binary, WARREN_ADD, first, third));
}

static void calls_follow_the_32_bit_convention(void **unused G_GNUC_UNUSED) {
    g_autofree char *program = g_build_filename(the.folder, "narrow", NULL);
    assert_int_equal(compile(program, "i686-linux-gnu-gcc"), 0);
    close_project(NULL);
    OK(warren_project_new(&the.project, program, NULL));
    assert_int_equal(g_remove(program), 0);
    OK(warren_project_hook_symbol(the.project, "check", OPTIONS(hook, .run = add_arguments)));
    struct warren_expr *arguments[] = {bvs("x", 32), bvv(0, 32), bvv(5, 32)};
    struct warren_state *call = STATE(project_call_state, the.project, symbol("check"), arguments, 3, NULL);
    assert_int_equal(number(reg(call, "eip")), symbol("check"));
    assert_int_equal(warren_expr_width(reg(call, "xmm1")), 128);
    assert_int_equal(run_all(call), 1);
    assert_int_equal(only(last_state(), arguments[0], with(reg(last_state(), "eax"), WARREN_EQ, 1000)), 995);
    FAILS(MISUSE, "a word only 32", warren_memory_load_at(&the.expr, call, bvv(0, 64), 1, WARREN_BIG_ENDIAN));
}

static void libraries_and_firmware_are_projects(void **unused G_GNUC_UNUSED) {
    g_autofree char *file = g_build_filename(the.folder, "other", NULL);
    assert_int_equal(compile(file, "gcc -shared -fPIC"), 0);
    close_project(NULL);
    OK(warren_project_new(&the.project, file, NULL));
    struct warren_expr *x = bvs("x", 31);
    struct warren_state *call = STATE(project_call_state, the.project, symbol("doubled"), &x, 1, NULL);
    assert_int_equal(only(path_printing(call, "doubled"), x, NULL), 0x1234 / 2);

    close_project(NULL);
    assert_true(
        g_file_set_contents(file, "\xa0\x01\x90\x01\x01\xf4", -1, NULL)); /* mov al, [0x1019001]; hlt */
    OK(warren_project_new(
        &the.project, file,
        OPTIONS(project, .arch = "x86", .base = "0x100", .entry = "0x100", .devices = LIST("0x1019000:4"))));
    assert_int_equal(g_remove(file), 0);
    assert_int_equal(run_all(entry()), 1);
    assert_true(warren_expr_symbolic(reg(last_state(), "al")));
}

/* A worker knows nothing of the project, yet replays the find and reports the input that was given. */
static void workers_take_edited_states(void **unused G_GNUC_UNUSED) {
    struct warren_content input = {.expr = bvs("key", 32)};
    struct warren_state *state =
        STATE(project_entry_state, the.project, OPTIONS(state, .standard_input = &input));
    OK(warren_solver_add(state, equal(input.expr, text_of("good"))));
    OK(warren_memory_store(state, symbol("secret"), bvs("secret", 32), WARREN_GUEST_ENDIAN));
    OK(warren_memory_store_bytes(state, symbol("phrase"), "open sesame", 12));
    OK(warren_globals_set(state, "slot", "kept", 5));
    struct arena arena = {0};
    g_autoptr(GArray) citations = g_array_new(false, false, sizeof(struct citation));
    ProtobufCBinaryData record = state_encode(the.project->search->codec, state->state, citations, &arena);
    for (const struct citation *part = (void *)citations->data;
         citations->len && part < (struct citation *)(void *)citations->data + citations->len; part++)
        blob_set_add(the.project->blobs, g_bytes_new(part->data.data, part->data.len));
    state = keep(the.states, state_wrap(the.project, state_decode(the.project->search->codec, record.data,
                                                                  record.len, citations, NULL)));
    assert_string_equal(warren_globals_get(NULL, state, "slot"), "kept");

    Pb__JobSpec spec = *the.project->spec;
    spec.n_find = 1;
    spec.find = &(ProtobufCBinaryData){strlen("stdout:preset"), (uint8_t *)"stdout:preset"};
    struct explorer *worker = explorer_new(&spec, the.project->blobs, NULL);
    assert_true(explorer_adopt(worker, record.data, record.len, NULL));
    assert_true(explorer_run(worker, &(struct budget){.microseconds = INT64_MAX, .finds = 1}));
    const Pb__SimSuccessors *report = explorer_report(worker, 0);
    size_t found = 0;
    while (found < report->n_successors &&
           report->successors[found]->category != PB__CATEGORY__CATEGORY_FOUND)
        found++;
    assert_true(found < report->n_successors);
    ProtobufCBinaryData packed = report->successors[found]->outcome;
    const Pb__Outcome *outcome = arena_unpack(&arena, &pb__outcome__descriptor, packed.data, packed.len);
    assert_memory_equal(outcome->standard_input.data, "good", 4);
    assert_memory_equal(outcome->symbols[1]->value.data, "\0\0\x01\x23", 4);
    explorer_free(worker);
    arena_release(&arena);
}

static void misuse_is_an_error(void **unused G_GNUC_UNUSED) {
    struct warren_project *other = NULL;
    struct warren_state *state = entry();
    struct warren_block *block = NULL;
    struct warren_bytes bytes;
    uint64_t value = 0;
    FAILS(MISUSE, "warren_project_new: path is NULL", warren_project_new(&other, NULL, NULL));
    FAILS(MISUSE, "their size", warren_project_new(&other, the.program, &(struct warren_project_options){0}));
    FAILS(INPUT, "", warren_project_new(&other, GUEST_SOURCE, NULL));
    FAILS(INPUT, "standard_input 'sym'",
          warren_project_new(&other, the.program, OPTIONS(project, .standard_input = LIST("sym"))));
    FAILS(INPUT, "a plugin's name",
          warren_project_new(&other, the.program, OPTIONS(project, .plugins = LIST("../x"))));
    FAILS(INPUT, "the plugin x",
          warren_project_new(&other, the.program,
                             OPTIONS(project, .plugins = LIST("x"), .plugin_folder = the.folder)));
    FAILS(INPUT, "nowhere", warren_project_find_symbol(&value, the.project, "nowhere"));
    FAILS(EXECUTION, "no whole instruction", warren_project_block(&block, the.project, 8, NULL));
    FAILS(MISUSE, "bits", warren_expr_bvv(&the.expr, the.project, 0, 0));
    FAILS(MISUSE, "same project and width", warren_expr_binary(&the.expr, WARREN_ADD, bvv(0, 8), bvv(0, 9)));
    FAILS(MISUSE, "no such operation", warren_expr_binary(&the.expr, 99, bvv(0, 8), bvv(0, 8)));
    FAILS(MISUSE, "no bits 8", warren_expr_extract(&the.expr, 8, 0, bvv(0, 8)));
    FAILS(MISUSE, "truth value", warren_expr_if(&the.expr, bvv(0, 8), bvv(0, 8), bvv(0, 8)));
    FAILS(MISUSE, "32 or 64", warren_expr_float(&the.expr, WARREN_FP_ABS, 0, bvv(0, 8), NULL));
    FAILS(VALUE, "symbolic", warren_expr_concrete_value(&value, bvs("x", 8)));
    FAILS(INPUT, "no register", warren_registers_load(&the.expr, state, ""));
    FAILS(MISUSE, "8 bits where 64", warren_registers_store(state, "rax", bvv(0, 8)));
    FAILS(MISUSE, "whole bytes", warren_memory_store(state, 0, bvv(0, 7), WARREN_BIG_ENDIAN));
    FAILS(EXECUTION, "outside", warren_memory_store_bytes(state, UINT64_MAX, "ab", 2));
    FAILS(INPUT, "no file open as 7", warren_posix_dumps(&bytes, state, 7));
    FAILS(INPUT, "no argument 0", warren_posix_dump_argument(&bytes, state, 0));
    FAILS(EXECUTION, "cannot have a file", warren_fs_insert(state, &(struct warren_content){.name = "/tmp"}));
    FAILS(MISUSE, "has not exited", warren_state_exit_code(&the.expr, state));
    FAILS(MISUSE, "NULL", warren_solver_add(state, NULL));
    FAILS(MISUSE, "NULL", warren_solver_eval(&value, NULL, bvv(0, 8), NULL));
    FAILS(MISUSE, "either", warren_project_hook(the.project, 0, NULL));
    FAILS(INPUT, "no summary", warren_project_hook(the.project, 0, OPTIONS(hook, .summary = "nothing")));
    FAILS(MISUSE, "not hooked", warren_project_unhook(the.project, 0));
    assert_null(warren_state_assumes(state, 0));

    OK(warren_project_new(&other, the.program, NULL));
    struct warren_expr *foreign = EXPR(expr_bvv, other, 1, 1);
    struct warren_state *both[] = {state, STATE(project_entry_state, other, NULL)};
    warren_project_unref(other);
    assert_ptr_equal(warren_state_project(both[1]), other);
    FAILS(MISUSE, "another project", warren_solver_add(state, foreign));
    FAILS(MISUSE, "another project", warren_state_merge(&the.state, both, 2));
}

int main(void) {
#define TEST(name) cmocka_unit_test_setup_teardown(name, open_project, close_project)
    const struct CMUnitTest tests[] = {
        TEST(errors_carry_code_message_and_trace),
        TEST(projects_know_their_program),
        TEST(operators_agree_with_c),
        TEST(long_strings_are_expressions),
        TEST(floats_agree_with_c),
        TEST(the_solver_answers),
        TEST(symbols_mean_the_same_in_every_state),
        TEST(registers_have_parts),
        TEST(memory_loads_what_was_stored),
        TEST(slots_fork_with_the_state),
        TEST(entry_states_take_inputs),
        TEST(blank_and_call_states_know_nothing),
        TEST(merged_states_stand_for_both),
        TEST(hooks_replace_code),
        TEST(calls_follow_the_32_bit_convention),
        TEST(libraries_and_firmware_are_projects),
        TEST(workers_take_edited_states),
        TEST(misuse_is_an_error),
    };
    the.source = GUEST_SOURCE;
    return cmocka_run_group_tests(tests, build_guest, remove_guest);
}
