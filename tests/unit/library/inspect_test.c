/* Breakpoints, actions, Unicorn, and the calls that hooks make. */
#include "tests/unit/library/stepping.h"

#include <inttypes.h>

#define TESTS(...)                                                \
    .tests = (const struct warren_attribute_test[]){__VA_ARGS__}, \
    .test_count =                                                 \
        sizeof((struct warren_attribute_test[]){__VA_ARGS__}) / sizeof(struct warren_attribute_test)
#define BREAK(state, event, when, ...) \
    add_breakpoint(state, OPTIONS(breakpoint, WARREN_EVENT_##event, WARREN_##when, __VA_ARGS__))

enum { SOURCE = 0x5000, TARGET = 0x5100 };

static GString *journal;

static struct warren_state *add_breakpoint(struct warren_state *state,
                                           const struct warren_breakpoint_options *options) {
    OK(warren_inspect_add_breakpoint(NULL, state, options));
    return state;
}

/* Writes the attributes that the context names, in hex; ? for a symbol and - for none. */
static struct warren_error *note(void *names, struct warren_inspection *event) {
    g_auto(GStrv) attributes = g_strsplit(names, " ", -1);
    g_string_append(journal, warren_inspection_when(event) == WARREN_BEFORE ? "<" : ">");
    for (char **name = attributes; *name; name++) {
        g_autoptr(warren_expr) value = NULL;
        OK(warren_inspection_get(&value, event, *name));
        if (name != attributes) g_string_append_c(journal, ' ');
        if (warren_inspection_text(event, *name))
            g_string_append(journal, warren_inspection_text(event, *name));
        else if (value && !warren_expr_symbolic(value))
            g_string_append_printf(journal, "%" PRIx64, number(value));
        else
            g_string_append(journal, value ? "?" : "-");
    }
    return NULL;
}

/* What a step of the state writes. */
static const char *noted(struct warren_state *state) {
    g_string_truncate(journal, 0);
    stepped(state, NULL);
    return journal->str;
}

#define NOTES(state, event, when, names) noted(BREAK(state, event, when, .action = note, .context = (names)))
#define FORMAT(...) ((const char *)keep(the.memory, g_strdup_printf(__VA_ARGS__)))

/* The context is "ATTRIBUTE BITS VALUE". */
static struct warren_error *overwrite(void *order, struct warren_inspection *event) {
    g_auto(GStrv) words = g_strsplit(order, " ", -1);
    return warren_inspection_set(
        event, words[0], bvv(g_ascii_strtoull(words[2], NULL, 0), g_ascii_strtoull(words[1], NULL, 0)));
}
#define WRITING(state, event, when, order, ...) \
    BREAK(state, event, when, .action = overwrite, .context = (char *)(order), __VA_ARGS__)

/* Returns [source] + 1, and stores it at TARGET. SOURCE holds 0x10 and then 0x20. */
static struct warren_state *fetching_from(struct warren_expr *source) {
    struct warren_state *state = calling("fetch", source, bvv(TARGET, 64));
    OK(warren_memory_store(state, SOURCE, bvv(0x2000000010, 64), WARREN_LITTLE_ENDIAN));
    return state;
}
static struct warren_state *fetching(void) { return fetching_from(bvv(SOURCE, 64)); }
static struct warren_state *choosing(void) { return calling("choose", bvs("x", 32), NULL); }
static struct warren_state *inner(void) { return calling("inner", NULL, NULL); }

static uint64_t stored_at(struct warren_state *state, uint64_t address) {
    return number(EXPR(memory_load, state, address, 4, WARREN_LITTLE_ENDIAN));
}

/* ---- Events ---- */

static void memory_events_see_and_change_accesses(void **unused G_GNUC_UNUSED) {
    assert_string_equal(
        noted(BREAK(fetching(), MEM_READ, BOTH, TESTS({"mem_read_length", .number = 4}), note,
                    .context = "mem_read_address mem_read_expr mem_read_condition mem_read_endness")),
        "<5000 - 1 Iend_LE>5000 10 1 Iend_LE");
    assert_string_equal(
        NOTES(fetching(), MEM_WRITE, BOTH, "mem_write_address mem_write_expr mem_write_length"),
        "<5100 11 4>5100 11 4");
    assert_false(
        assumes(next(BREAK(fetching(), MEM_WRITE, BOTH, .action = note, .context = ""), NULL), "breakpoint"));

    struct warren_state *state = next(WRITING(fetching(), MEM_READ, BEFORE, "mem_read_address 64 0x5004",
                                              TESTS({"mem_read_address", .number = SOURCE})),
                                      NULL);
    assert_true(eax(state) == 0x21 && assumes(state, "a breakpoint"));
    assert_int_equal(eax(next(WRITING(fetching(), MEM_READ, AFTER, "mem_read_expr 32 6",
                                      TESTS({"mem_read_length", .number = 4})),
                              NULL)),
                     7);
    assert_int_equal(
        stored_at(next(WRITING(fetching(), MEM_WRITE, BEFORE, "mem_write_expr 32 9", ), NULL), TARGET), 9);
    assert_int_equal(
        stored_at(next(WRITING(fetching(), MEM_WRITE, BEFORE, "mem_write_condition 1 0", ), NULL), TARGET),
        0);
    assert_int_equal(
        stored_at(next(WRITING(fetching(), MEM_WRITE, BEFORE, "mem_write_address 64 0x5200", ), NULL),
                  0x5200),
        0x11);
    FAILS(MISUSE, "cannot be written",
          step_error(WRITING(fetching(), MEM_WRITE, AFTER, "mem_write_expr 32 9", ), NULL));
    FAILS(MISUSE, "bits", step_error(WRITING(fetching(), MEM_WRITE, BEFORE, "mem_write_expr 8 9", ), NULL));
}

static struct warren_error *note_eax(void *context G_GNUC_UNUSED, struct warren_inspection *event) {
    g_string_append_printf(journal, "%" PRIx64 " ", eax(warren_inspection_state(event)));
    return NULL;
}

static void register_and_temporary_events(void **unused G_GNUC_UNUSED) {
    assert_string_equal(noted(BREAK(fetching(), REG_READ, BOTH, TESTS({"reg_read_name", .text = "rsi"}), note,
                                    .context = "reg_read_offset reg_read_length reg_read_expr")),
                        "<40 8 ->40 8 5100");
    assert_string_equal(noted(BREAK(fetching(), REG_WRITE, AFTER, TESTS({"reg_write_name", .text = "rax"}),
                                    .action = note_eax)),
                        "10 11 ");
    assert_int_equal(eax(next(WRITING(inner(), REG_WRITE, BEFORE, "reg_write_expr 64 5",
                                      TESTS({"reg_write_offset", .number = 16})),
                              NULL)),
                     5);
    assert_int_equal(eax(next(WRITING(calling("divide", bvv(0, 32), NULL), REG_READ, AFTER,
                                      "reg_read_expr 32 4", TESTS({"reg_read_name", .text = "rdi"})),
                              NULL)),
                     25);
    assert_true(g_str_has_prefix(NOTES(fetching(), TMP_WRITE, BOTH, "tmp_write_num tmp_write_expr"),
                                 "<0 5000>0 5000"));
    assert_true(
        g_str_has_prefix(NOTES(fetching(), TMP_READ, BOTH, "tmp_read_num tmp_read_expr"), "<0 ->0 5000"));
    assert_int_equal(eax(next(WRITING(fetching(), TMP_WRITE, BEFORE, "tmp_write_expr 64 0x5004",
                                      TESTS({"tmp_write_expr", .number = SOURCE})),
                              NULL)),
                     0x21);
    assert_int_equal(eax(next(WRITING(fetching(), TMP_READ, AFTER, "tmp_read_expr 64 0x5004",
                                      TESTS({"tmp_read_expr", .number = SOURCE})),
                              NULL)),
                     0x21);
}

static void code_events_follow_the_block(void **unused G_GNUC_UNUSED) {
    uint64_t at = symbol("inner");
    assert_string_equal(NOTES(inner(), VEX_LIFT, BOTH, "vex_lift_addr vex_lift_size vex_lift_buff"),
                        FORMAT("<%" PRIx64 " 190 ->%" PRIx64 " 6 b829000000c3", at, at));
    assert_string_equal(NOTES(inner(), VEX_LIFT, BOTH, ""), "");
    const char *around = FORMAT("<%" PRIx64 ">%" PRIx64, at, at);
    assert_string_equal(NOTES(inner(), IRSB, BOTH, "address"), around);
    assert_string_equal(NOTES(inner(), ENGINE_PROCESS, BOTH, "address"), around);
    assert_string_equal(NOTES(inner(), INSTRUCTION, BOTH, "instruction"),
                        FORMAT("%s<%" PRIx64 ">%" PRIx64, around, at + 5, at + 5));
    assert_true(g_str_has_prefix(NOTES(inner(), STATEMENT, BOTH, "statement"), "<0>0<1>1<2>2<3>3<4>4"));
    assert_non_null(strstr(NOTES(fetching(), EXPR, BOTH, "expr expr_result"),
                           "<LDle:I32(t0) -<t0 ->t0 5000>LDle:I32(t0) 10"));
    assert_int_equal(eax(next(WRITING(fetching(), EXPR, AFTER, "expr_result 32 1",
                                      TESTS({"expr", .text = "LDle:I32(t0)"})),
                              NULL)),
                     2);

    struct warren_state *extended = calling("extended", bvv(SOURCE, 64), bvv(TARGET, 64));
    OK(warren_memory_store_bytes(extended, SOURCE, "\0\0\0\0\0\0\0\xc0\0\x40", 10)); /* 3.0 */
    assert_string_equal(NOTES(STATE(state_copy, extended), DIRTY, BOTH, "dirty_name dirty_result"),
                        "<amd64g_dirtyhelper_loadF80le ->amd64g_dirtyhelper_loadF80le 4008000000000000");
    assert_string_equal(NOTES(STATE(state_copy, extended), DIRTY, BEFORE, "dirty_args"), "<t0");
    assert_int_equal(eax(finished(WRITING(extended, DIRTY, AFTER, "dirty_result 64 0x4014000000000000", ))),
                     5);
}

static void exit_events_see_and_change_successors(void **unused G_GNUC_UNUSED) {
    uint64_t low = symbol("choose_low"), high = symbol("choose_high"), callee = symbol("inner");
    assert_string_equal(NOTES(choosing(), EXIT, BEFORE, "exit_target exit_guard exit_jumpkind"),
                        FORMAT("<%" PRIx64 " ? Ijk_Boring<%" PRIx64 " ? Ijk_Boring", low, high));
    assert_string_equal(NOTES(choosing(), FORK, BOTH, ""), ">");
    assert_string_equal(NOTES(calling("choose", bvv(1, 32), NULL), FORK, BOTH, ""), "");
    assert_string_equal(NOTES(choosing(), CONSTRAINTS, BOTH, "added_constraints"), "<?>?<?>?");
    assert_true(
        admits(flat(stepped(WRITING(choosing(), CONSTRAINTS, BEFORE, "added_constraints 1 1", ), NULL), 0),
               with(bvs("x", 32), WARREN_EQ, 99)));
    assert_int_equal(address_of(next(WRITING(choosing(), EXIT, BEFORE, "exit_guard 1 0",
                                             TESTS({"exit_target", .number = low})),
                                     NULL)),
                     high);
    assert_int_equal(
        address_of(next(WRITING(inner(), EXIT, BEFORE, FORMAT("exit_target 64 %" PRIu64, low), ), NULL)),
        low);
    assert_int_equal(
        warren_state_status(
            next(WRITING(inner(), EXIT, BEFORE, FORMAT("exit_jumpkind 8 %d", WARREN_JUMP_EXIT), ), NULL)),
        WARREN_EXITED);

    const char *around = FORMAT("<%" PRIx64 ">%" PRIx64, callee, callee);
    assert_string_equal(NOTES(calling("outer", NULL, NULL), CALL, BOTH, "function_address"), around);
    assert_string_equal(NOTES(next(calling("outer", NULL, NULL), NULL), RETURN, BOTH, "function_address"),
                        around);
}

static struct warren_error *return_symbol(void *context G_GNUC_UNUSED, struct warren_procedure *procedure) {
    return warren_procedure_ret(procedure, EXPR(solver_bvs, warren_procedure_state(procedure), "fresh", 16));
}

static void procedure_events(void **unused G_GNUC_UNUSED) {
    OK(warren_project_hook_symbol(the.project, "inner", OPTIONS(hook, return_symbol, .name = "mine")));
    uint64_t at = symbol("inner");
    assert_string_equal(
        NOTES(inner(), SIMPROCEDURE, BOTH, "simprocedure_name simprocedure_addr simprocedure_result"),
        FORMAT("<mine %" PRIx64 " ->mine %" PRIx64 " ?", at, at));
    assert_int_equal(eax(next(WRITING(inner(), SIMPROCEDURE, AFTER, "simprocedure_result 64 8", ), NULL)), 8);
    const char *text = NOTES(inner(), SYMBOLIC_VARIABLE, BOTH, "symbolic_name symbolic_size symbolic_expr");
    assert_true(g_str_has_prefix(text, ">fresh") && g_str_has_suffix(text, " 10 ?"));

    assert_string_equal(NOTES(next(calling("ask_pid", NULL, NULL), NULL), SYSCALL, BOTH, "syscall_name"),
                        "<getpid>getpid");
    struct warren_state *mapping = next(calling("map_page", NULL, NULL), NULL);
    uint64_t mapped = number(reg(next(mapping, NULL), "rax"));
    assert_string_equal(NOTES(mapping, MEMORY_PAGE_MAP, BOTH, "mapped_address mapped_size"),
                        FORMAT(">%" PRIx64 " 2000", mapped));
}

#define STORES "mem_write_address mem_write_expr mem_write_length"

static void summaries_and_system_calls_have_accesses(void **unused G_GNUC_UNUSED) {
    struct warren_state *copying = fetching();
    OK(warren_project_hook_symbol(the.project, "fetch", OPTIONS(hook, .summary = "memcpy")));
    OK(warren_memory_store_bytes(copying, TARGET, "0123456789", 10));
    OK(warren_registers_store_value(copying, "rdx", 10));
    assert_string_equal(NOTES(STATE(state_copy, copying), MEM_WRITE, BEFORE, STORES),
                        "<5000 3736353433323130 8<5008 3938 2");
    assert_true(
        g_str_has_prefix(NOTES(STATE(state_copy, copying), MEM_READ, AFTER, "mem_read_address mem_read_expr"),
                         ">5100 3736353433323130>5108 3938"));
    assert_true(
        g_str_has_prefix(NOTES(STATE(state_copy, copying), REG_WRITE, AFTER, "reg_write_name reg_write_expr"),
                         ">rax 5000>rsp "));
    FAILS(MISUSE, "cannot be written",
          step_error(WRITING(STATE(state_copy, copying), MEM_WRITE, BEFORE, "mem_write_expr 64 0", ), NULL));
    const struct warren_history *step =
        warren_state_history(next(with_option(copying, "TRACK_MEMORY_ACTIONS"), NULL));
    assert_true(!warren_history_action(step, 1)->is_write && warren_history_action(step, 2)->is_write);

    struct warren_state *reading = next(calling("ask_pid", bvv(0, 64), bvv(SOURCE, 64)), NULL);
    OK(warren_memory_store_bytes(reading, SOURCE, "", 1));
    OK(warren_registers_store_value(reading, "rax", 0));
    OK(warren_registers_store_value(reading, "rdx", 3));
    assert_string_equal(NOTES(reading, MEM_WRITE, AFTER, STORES), ">5000 ? 3");
}

static void a_repeated_store_has_its_events(void **unused G_GNUC_UNUSED) {
    struct warren_state *state = BREAK(fetching(), MEM_WRITE, AFTER, .action = note, .context = STORES);
    OK(warren_registers_store_value(state, "rax", 7));
    OK(warren_registers_store_value(state, "rcx", 2));
    g_string_truncate(journal, 0);
    stepped(state,
            PARAMETERS(.insn_bytes = (const uint8_t[]){0xf3, 0xaa}, .insn_byte_count = 2)); /* rep stosb */
    assert_string_equal(journal->str, ">5000 7 1");
}

static void a_merge_has_the_breakpoints_of_both(void **unused G_GNUC_UNUSED) {
    struct warren_state *first = BREAK(inner(), IRSB, BEFORE, .action = note, .context = "");
    struct warren_state *second = BREAK(STATE(state_copy, first), IRSB, AFTER, .action = note, .context = "");
    assert_string_equal(noted(STATE(state_merge, ((struct warren_state *[]){first, second}), 2)), "<>");
}

static struct warren_expr *either_word(void) {
    return EXPR(expr_if, bvs("second", 1), bvv(SOURCE + 4, 64), bvv(SOURCE, 64));
}

static void a_breakpoint_may_pin_an_address(void **unused G_GNUC_UNUSED) {
    assert_string_equal(NOTES(fetching_from(either_word()), ADDRESS_CONCRETIZATION, BOTH,
                              "address_concretization_action address_concretization_strategy "
                              "address_concretization_expr address_concretization_result"),
                        "<load exact ? ->load exact ? ?");
    struct warren_successors *pinned = stepped(WRITING(fetching_from(either_word()), ADDRESS_CONCRETIZATION,
                                                       AFTER, "address_concretization_result 64 0x5004", ),
                                               NULL);
    assert_string_equal(sizes(pinned), "1 1 0 0 1");
    assert_true(eax(flat(pinned, 0)) == 0x21 && only(flat(pinned, 0), bvs("second", 1), NULL) == 1);
    assert_true(assumes(flat(pinned, 0), "a breakpoint"));
}

/* ---- Breakpoints ---- */

static void write_released(void *context G_GNUC_UNUSED) { g_string_append(journal, "released"); }

static void breakpoints_belong_to_a_state(void **unused G_GNUC_UNUSED) {
    struct warren_state *state = calling("outer", NULL, NULL);
    uint64_t first = 0, second = 0;
    assert_false(warren_state_is_local(state));
    OK(warren_inspect_add_breakpoint(
        &first, state,
        OPTIONS(breakpoint, WARREN_EVENT_EXIT, .disabled = true, .action = note, .context = "exit_guard")));
    OK(warren_inspect_add_breakpoint(
        &second, state, OPTIONS(breakpoint, WARREN_EVENT_EXIT, .action = note, .context = "exit_jumpkind")));
    assert_true(warren_state_is_local(state));
    struct warren_state *child = next(state, NULL);
    OK(warren_inspect_enable_breakpoint(state, first, true));
    assert_string_equal(noted(state), "<1<Ijk_Call");
    OK(warren_inspect_remove_breakpoint(state, second));
    assert_string_equal(noted(state), "<1");
    assert_string_equal(noted(child), "<Ijk_Ret");
    FAILS(MISUSE, "no breakpoint", warren_inspect_remove_breakpoint(state, second));

    g_string_truncate(journal, 0);
    OK(warren_inspect_add_breakpoint(&second, state,
                                     OPTIONS(breakpoint, .action = note, .release = write_released)));
    OK(warren_inspect_remove_breakpoint(state, second));
    assert_string_equal(journal->str, "released");
    FAILS(MISUSE, "action", warren_inspect_add_breakpoint(NULL, state, NULL));
    FAILS(MISUSE, "mem_read has no attribute \"address\"",
          warren_inspect_add_breakpoint(
              NULL, state, OPTIONS(breakpoint, TESTS({.attribute = "address"}), .action = note)));
}

static void attribute_tests_must_or_may_hold(void **unused G_GNUC_UNUSED) {
#define FIRES(...)                                                                                         \
    *noted(BREAK(fetching_from(either_word()), MEM_READ, BEFORE, TESTS({"mem_read_address", __VA_ARGS__}), \
                 note, .context = ""))
    assert_false(FIRES(.number = SOURCE));
    assert_true(FIRES(.number = SOURCE, .may_equal = true));
    assert_false(FIRES(.number = SOURCE + 1, .may_equal = true));
    assert_true(FIRES(.expr = either_word()));
}

static struct warren_error *meddle(void *what, struct warren_inspection *event) {
    struct warren_state *state = warren_inspection_state(event);
    assert_int_equal(warren_inspection_event(event), WARREN_EVENT_INSTRUCTION);
    assert_ptr_equal(warren_successors_engine(warren_inspection_successors(event)),
                     warren_project_default_engine(the.project));
    switch (*(char *)what) {
    case 'r': return warren_registers_store_value(state, "rax", 100);
    case 'j': return warren_state_set_addr(state, warren_address_of(symbol("inner")));
    case 'c': return warren_solver_add(state, bvv(0, 1));
    case 's': return step_error(state, NULL);
    default: return warren_error_new(WARREN_ERROR_CALLBACK, "enough");
    }
}

static struct warren_state *meddled(char *what) {
    return BREAK(calling("six", NULL, NULL), INSTRUCTION, BEFORE,
                 TESTS({"instruction", .number = symbol("six_third")}), meddle, .context = what);
}

static void breakpoints_change_the_state(void **unused G_GNUC_UNUSED) {
    struct warren_state *state = next(meddled("register"), NULL);
    assert_true(eax(state) == 128 && state->state->is_edited && !state->state->checkpoint);
    state = next(meddled("jump"), NULL);
    assert_true(eax(state) == 3 && address_of(state) == symbol("inner"));
    assert_string_equal(sizes(stepped(meddled("constrain"), NULL)), "0 0 1 0 1");
    FAILS(MISUSE, "within a block", step_error(meddled("step"), NULL));
    FAILS(CALLBACK, "enough", step_error(meddled("fail"), NULL));
}

static struct warren_error *force_word(void *calls, struct warren_inspection *event) {
    ++*(unsigned *)calls;
    return warren_inspection_set(event, "mem_read_expr", bvv(76, 32));
}

static void a_replay_calls_no_breakpoint(void **unused G_GNUC_UNUSED) {
    unsigned calls = 0;
    struct warren_state *start =
        BREAK(fetching(), MEM_READ, AFTER, TESTS({"mem_read_address", .number = SOURCE}), force_word,
              .context = &calls);
    struct warren_manager *manager = NULL;
    OK(warren_manager_new(&manager, the.project,
                          OPTIONS(manager, .active_states = &start, .active_count = 1)));
    OK(warren_manager_explore(manager, OPTIONS(explore, .find = {.where = LIST("exit:77")})));
    assert_true(assumes(STATE(manager_get, manager, "found", 0), "a breakpoint") && calls == 1);
    warren_manager_unref(manager);
}

static struct warren_error *count(void *counts, struct warren_inspection *event) {
    ((size_t *)counts)[warren_inspection_event(event)]++;
    return NULL;
}

/* Unicorn runs the first four. */
static const char *const compilers[] = {"gcc",
                                        "i686-linux-gnu-gcc",
                                        "aarch64-linux-gnu-gcc",
                                        "arm-linux-gnueabihf-gcc",
                                        "mips-linux-gnu-gcc",
                                        "s390x-linux-gnu-gcc",
                                        "powerpc64le-linux-gnu-gcc"};

/* ARM's conditional instructions fork when they are watched, so the same inputs may take more paths. */
static const char *distinct(const char *endings) {
    g_auto(GStrv) parts = g_strsplit(endings, "|", -1);
    GString *text = g_string_new(NULL);
    for (char **part = parts; *part; part++)
        if (g_strcmp0(part[0], part[1]) != 0) g_string_append(text, *part);
    return keep(the.memory, g_string_free(text, false));
}

/* Steps to the function that main calls first, and out of it. Stops at the end of its first block too. */
static void check_first_call(void) {
    uint64_t callee = symbol("warm_up");
    struct warren_state *state = entry(), *start = NULL;
    while (!start) {
        state = next(state, NULL);
        const struct warren_frame *frame = warren_callstack_frame(state, 0);
        if (frame && frame->func_addr - callee <= 8) start = state; /* POWER has a second entry */
    }
    size_t depth = warren_callstack_depth(start);
    uint64_t back = warren_callstack_frame(start, 0)->ret_addr;
    assert_int_equal(warren_history_jumpkind(start), WARREN_JUMP_CALL);
    while (address_of(state) != back) state = next(state, NULL);
    assert_true(warren_callstack_depth(state) == depth - 1 &&
                warren_history_jumpkind(state) == WARREN_JUMP_RET);

    const struct warren_artifacts *first = warren_successors_artifacts(stepped(start, NULL));
    uint64_t last = first->insn_addrs[first->insn_count - 1];
    if (g_str_has_prefix(warren_project_arch(the.project), "MIPS")) last += 4; /* its delay slot */
    state = next(start, PARAMETERS(.extra_stop_points = &last, .extra_stop_point_count = 1));
    assert_int_equal(address_of(state), last);
    assert_int_equal(address_of(next(state, NULL)), address_of(next(start, NULL)));
}

static void every_mode_agrees_on_every_processor(void **unused G_GNUC_UNUSED) {
    size_t counts[WARREN_EVENTS] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
        open_built_by(compilers[i]);
        const char *expected = endings_at_full_speed(entry());
        assert_true(strstr(expected, "open") && !strstr(expected, "status 3"));
        check_first_call();
        size_t plain_steps = 0, unicorn_steps = 0;
        assert_string_equal(endings(entry(), NULL, &plain_steps), expected);
        assert_string_equal(endings(entry(), PARAMETERS(.num_inst = 1), NULL), expected);
        assert_string_equal(endings(with_option(entry(), "UNICORN"), NULL, &unicorn_steps), expected);
        assert_string_equal(endings_at_full_speed(with_option(entry(), "UNICORN")), expected);
        assert_true(i > 3 || unicorn_steps < plain_steps / 2);

        struct warren_state *watched = entry();
        for (size_t option = 0; warren_state_option_name(option); option++)
            if (g_str_has_prefix(warren_state_option_name(option), "TRACK_"))
                with_option(watched, warren_state_option_name(option));
        for (enum warren_event event = 0; warren_event_name(event); event++)
            add_breakpoint(watched,
                           OPTIONS(breakpoint, event, WARREN_BOTH, .action = count, .context = counts));
        counts[WARREN_EVENT_CALL] = counts[WARREN_EVENT_RETURN] = 0;
        assert_string_equal(distinct(endings(watched, NULL, NULL)), distinct(expected));
        assert_true(counts[WARREN_EVENT_CALL] > 10 && counts[WARREN_EVENT_RETURN] > 10);
    }
}

/* ---- Actions ---- */

/* Each as its kind, its first value and its dependencies. */
static const char *actions_of(struct warren_state *state) {
    static const char *const kinds[] = {"mem", "reg", "tmp", "exit", "op", "constraint"};
    const struct warren_action *action = NULL;
    g_string_truncate(journal, 0);
    for (size_t i = 0; (action = warren_history_action(warren_state_history(state), i)); i++) {
        struct warren_expr *value = EXPR(action_value, state, action, 0);
        g_string_append_printf(journal, "%s%s=", action->is_write ? "w" : "",
                               action->name ? action->name : kinds[action->type]);
        g_string_append(journal, warren_expr_symbolic(value) ? "?" : FORMAT("%" PRIx64, number(value)));
        for (size_t j = 0; j < action->dependency_count; j++)
            g_string_append_printf(journal, "^%u", action->dependencies[j]);
        g_string_append_c(journal, ' ');
    }
    return journal->str;
}

static void actions_record_what_a_step_did(void **unused G_GNUC_UNUSED) {
    assert_string_equal(actions_of(next(fetching(), NULL)), "");
    struct warren_state *state = next(with_option(fetching(), "TRACK_MEMORY_ACTIONS"), NULL);
    assert_string_equal(actions_of(state), "mem=10 wmem=11 mem=100 ");
    const struct warren_action *store = warren_history_action(warren_state_history(state), 1);
    assert_true(store->ins_addr == symbol("fetch") + 5 && store->stmt_idx > 0 && store->bits == 32);
    assert_true(number(EXPR(action_value, state, store, 1)) == TARGET &&
                !EXPR(action_value, state, store, 2));

    const struct warren_step_parameters *one = PARAMETERS(.num_inst = 1);
    struct warren_state *start =
        with_option(with_option(fetching(), "TRACK_MEMORY_ACTIONS"), "TRACK_REGISTER_ACTIONS");
    assert_string_equal(actions_of(next(start, one)), "rdi=5000 mem=10^0 wrax=10^1 ");
    state = next(with_option(with_option(start, "TRACK_TMP_ACTIONS"), "TRACK_OP_ACTIONS"), one);
    assert_string_equal(actions_of(state),
                        "rdi=5000 wtmp=5000^0 tmp=5000^1 mem=10^2 32Uto64=10^3 wrax=10^4 ");
    assert_int_equal(warren_expr_width(
                         EXPR(action_value, state, warren_history_action(warren_state_history(state), 4), 1)),
                     32);

    struct warren_successors *both =
        stepped(with_option(with_option(choosing(), "TRACK_JMP_ACTIONS"), "TRACK_CONSTRAINT_ACTIONS"), NULL);
    for (size_t i = 0; i < 2; i++) {
        assert_string_equal(actions_of(flat(both, i)),
                            FORMAT("constraint=? exit=%" PRIx64 " ", address_of(flat(both, i))));
        assert_int_equal(warren_history_action(warren_state_history(flat(both, i)), 1)->is_conditional, !i);
    }
    search_collect(the.project->search);
    assert_false(
        admits(flat(both, 0), EXPR(action_value, flat(both, 1),
                                   warren_history_action(warren_state_history(flat(both, 1)), 0), 0)));
}

/* ---- Unicorn ---- */

static struct warren_state *concrete_call(const char *function, uint64_t argument) {
    struct warren_state *state = calling(function, bvv(argument, 64), NULL);
    const char *const *name =
        LIST("rax", "rbx", "rcx", "rdx", "rsi", "rbp", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15");
    for (; *name; name++) OK(warren_registers_store_value(state, *name, 0));
    return state;
}

static uint64_t unicorn_blocks(struct warren_state *state, const struct warren_step_parameters *parameters) {
    return warren_successors_artifacts(stepped(state, parameters))->unicorn_blocks;
}

static void unicorn_runs_concrete_stretches(void **unused G_GNUC_UNUSED) {
    struct warren_state *start = concrete_call("spin", 1000);
    assert_int_equal(unicorn_blocks(start, NULL), 0);
    assert_null(the.project->engine->unicorn);
    /* The return address is on a page with symbols. */
    assert_int_equal(unicorn_blocks(with_option(start, "UNICORN"), NULL), 1000);
    assert_int_equal(eax(finished(start)), 500500);

    uint64_t middle = symbol("spin_middle");
    assert_int_equal(
        address_of(next(start, PARAMETERS(.extra_stop_points = &middle, .extra_stop_point_count = 1))),
        middle);
    assert_int_equal(unicorn_blocks(start, PARAMETERS(.num_inst = 5)), 0);
    assert_int_equal(
        unicorn_blocks(BREAK(STATE(state_copy, start), INSTRUCTION, BEFORE, .action = note, .context = ""),
                       NULL),
        0);
    OK(warren_registers_store(start, "ebx", bvs("x", 32)));
    assert_int_equal(unicorn_blocks(start, NULL), 0);
    for (int twice = 0; twice < 4; twice++)
        assert_string_equal(endings(with_option(concrete_call("divide", 0), "UNICORN"), NULL, NULL),
                            "status 2, signal 8");
}

static void unicorn_runs_what_vex_cannot_decode(void **unused G_GNUC_UNUSED) {
    struct warren_state *start = concrete_call("rare", SOURCE);
    OK(warren_memory_store(start, SOURCE, bvv(0x01020304, 32), WARREN_LITTLE_ENDIAN));
    assert_string_equal(endings_at_full_speed(start), "exit 5 to 5 ");
    assert_true(eax(finished(start)) == 0x01020305 && assumes(finished(start), "Unicorn's account of"));
    FAILS(EXECUTION, "unsupported", step_error(next(calling("rare", bvs("x", 32), NULL), NULL), NULL));
    FAILS(EXECUTION, "unsupported", step_error(concrete_call("unknown", 0), NULL));
}

/* ---- Hooks that call ---- */

static struct warren_error *call_choose(void *context G_GNUC_UNUSED, struct warren_procedure *procedure) {
    FAILS(MISUSE, "no continuation", warren_procedure_result(&the.expr, procedure));
    return warren_procedure_call(procedure, bvv(symbol("choose"), 64), (struct warren_expr *[]){bvs("x", 32)},
                                 1);
}

static struct warren_error *add_argument(void *context G_GNUC_UNUSED, struct warren_procedure *procedure) {
    return warren_procedure_ret(procedure, EXPR(expr_binary, WARREN_ADD, EXPR(procedure_result, procedure),
                                                EXPR(procedure_arg, procedure, 0)));
}

static struct warren_error *measure(void *context G_GNUC_UNUSED, struct warren_procedure *procedure) {
    struct warren_expr *text = bvv(SOURCE, 64);
    OK(warren_memory_store_bytes(warren_procedure_state(procedure), SOURCE, "seven!!", 8));
    FAILS(INPUT, "no summary", warren_procedure_inline_call(NULL, procedure, "nothing", NULL, 0));
    FAILS(MISUSE, "no continuation", warren_procedure_call(procedure, text, NULL, 0));
    return warren_procedure_ret(procedure, EXPR(procedure_inline_call, procedure, "strlen", &text, 1));
}

static void hooks_call_functions_and_summaries(void **unused G_GNUC_UNUSED) {
    OK(warren_project_hook_symbol(the.project, "inner",
                                  OPTIONS(hook, call_choose, .continuation = add_argument)));
    struct warren_state *start = calling("outer", bvv(20, 64), NULL), *calls = next(next(start, NULL), NULL);
    assert_true(warren_history_jumpkind(calls) == WARREN_JUMP_CALL && warren_callstack_depth(calls) == 2);
    assert_string_equal(endings(start, NULL, NULL), "exit 22 to 22 |exit 23 to 23 ");

    OK(warren_project_hook_symbol(the.project, "inner", OPTIONS(hook, measure, .replace = true)));
    assert_int_equal(eax(finished(start)), 8);
    FAILS(EXECUTION, "has been removed", step_error(next(flat(stepped(calls, NULL), 0), NULL), NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        STEPPING_TEST(memory_events_see_and_change_accesses),
        STEPPING_TEST(register_and_temporary_events),
        STEPPING_TEST(code_events_follow_the_block),
        STEPPING_TEST(exit_events_see_and_change_successors),
        STEPPING_TEST(procedure_events),
        STEPPING_TEST(summaries_and_system_calls_have_accesses),
        STEPPING_TEST(a_repeated_store_has_its_events),
        STEPPING_TEST(a_merge_has_the_breakpoints_of_both),
        STEPPING_TEST(a_breakpoint_may_pin_an_address),
        STEPPING_TEST(breakpoints_belong_to_a_state),
        STEPPING_TEST(attribute_tests_must_or_may_hold),
        STEPPING_TEST(breakpoints_change_the_state),
        STEPPING_TEST(a_replay_calls_no_breakpoint),
        STEPPING_TEST(actions_record_what_a_step_did),
        STEPPING_TEST(unicorn_runs_concrete_stretches),
        STEPPING_TEST(unicorn_runs_what_vex_cannot_decode),
        STEPPING_TEST(hooks_call_functions_and_summaries),
        STEPPING_TEST(every_mode_agrees_on_every_processor),
    };
    the.source = STEPPED_SOURCE;
    journal = g_string_new(NULL);
    int failures = cmocka_run_group_tests(tests, build_guest, remove_guest);
    g_string_free(journal, true);
    return failures;
}
