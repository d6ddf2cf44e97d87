#include "worker/explore/describe.h"

#include "worker/engine/backtrace.h"
#include "worker/engine/platform.h"
#include "worker/explore/outcome.h"
#include "worker/expr/print.h"

enum { INSTRUCTIONS = 6, CALLS = 16, CONSTRAINTS = 200, TERM_CHARACTERS = 160, SHOWN_BYTES = 4096 };

static void add_term(GString *text, const struct expr *term) {
    g_autofree char *printed = expr_print(term, TERM_CHARACTERS);
    g_string_append_printf(text, "%s\n", printed);
}

static void add_registers(GString *text, struct machine *machine) {
    const struct arch *arch = machine->arch;
    g_string_append(text, "\nregisters\n");
    for (unsigned slot = 0; slot < arch->register_count; slot++) {
        struct value value = machine->registers[slot];
        bool is_general = slot - arch->first_general < arch->general_count;
        if (!is_general && value_is(value, arch->registers[slot].initial)) continue;
        g_string_append_printf(text, "  %-9s ", arch->registers[slot].name);
        if (value.expr)
            add_term(text, value.expr);
        else
            g_string_append_printf(text, "0x%lx\n", value.bits);
    }
}

static void add_code(GString *text, struct engine *engine) {
    struct machine *machine = &engine->driver->machine;
    g_string_append(text, "\ndisassembly\n");
    size_t length = 1;
    for (uint64_t shown = 0, address = machine->address; shown < INSTRUCTIONS && length;
         shown++, address += length) {
        g_string_append_printf(text, "  %s\n", engine_place(engine, address));
        length = 0;
        if (!platform_hook_at(machine, address)) g_free(engine_disassemble(machine, address, &length));
    }
    uint64_t calls[CALLS];
    size_t count = backtrace_calls(machine, calls, CALLS);
    g_string_append(text, "\nbacktrace\n");
    for (size_t i = 0; i < count; i++) g_string_append_printf(text, "  %s\n", engine_place(engine, calls[i]));
}

static void add_constraints(GString *text, struct machine *machine) {
    g_autoptr(GPtrArray) terms = path_constraints(machine->path);
    size_t count = terms->len;
    g_string_append(text, "\nconstraints\n");
    size_t first = count - MIN(count, (size_t)CONSTRAINTS);
    if (first) g_string_append_printf(text, "  (%zu earlier ones)\n", first);
    for (size_t i = first; i < count; i++) add_term(g_string_append(text, "  "), terms->pdata[i]);
}

static void add_quoted(GString *text, ProtobufCBinaryData bytes) {
    g_string_append(text, " \"");
    for (size_t i = 0; i < MIN(bytes.len, (size_t)SHOWN_BYTES); i++) {
        uint8_t byte = bytes.data[i];
        bool is_plain = g_ascii_isprint(byte) && byte != '"' && byte != '\\';
        if (byte == '\n')
            g_string_append(text, "\\n");
        else
            g_string_append_printf(text, is_plain ? "%c" : "\\x%02x", byte);
    }
    g_string_append(text, bytes.len > SHOWN_BYTES ? "\"..." : "\"");
}

static void add_bytes(GString *text, const char *label, const ProtobufCBinaryData *name,
                      ProtobufCBinaryData bytes) {
    g_string_append_printf(text, "  %-9s", label);
    if (name) add_quoted(text, *name);
    add_quoted(text, bytes);
    g_string_append_c(text, '\n');
}

static void add_named(GString *text, const char *label, Pb__NamedBytes *const *list, size_t count) {
    for (size_t i = 0; i < count; i++) add_bytes(text, label, &list[i]->name, list[i]->value);
}

static void add_outcome(GString *text, const struct plan *plan, struct machine *machine) {
    Pb__Outcome outcome = PB__OUTCOME__INIT;
    outcome_describe(&outcome, plan, machine, &machine->scratch);
    g_string_append(text, "\ninput\n");
    add_bytes(text, "stdin", NULL, outcome.standard_input);
    for (size_t i = 0; i < outcome.n_arguments; i++) add_bytes(text, "argument", NULL, outcome.arguments[i]);
    add_named(text, "file", outcome.files, outcome.n_files);
    add_named(text, "variable", outcome.environment, outcome.n_environment);
    add_named(text, "symbol", outcome.symbols, outcome.n_symbols);
    g_string_append(text, "\noutput\n");
    add_bytes(text, "stdout", NULL, outcome.standard_output);
    add_bytes(text, "stderr", NULL, outcome.standard_error);
    if (outcome.end_case == PB__OUTCOME__END_EXIT_CODE)
        g_string_append_printf(text, "  exit code %u\n", outcome.exit_code);
    if (outcome.n_assumes) g_string_append(text, "\nassumes\n");
    for (size_t i = 0; i < outcome.n_assumes; i++) g_string_append_printf(text, "  %s\n", outcome.assumes[i]);
}

char *describe_state(const struct plan *plan, struct engine *engine) {
    struct machine *machine = &engine->driver->machine;
    const struct state *state = engine->driver->state;
    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "at %s, after %lu blocks and %u forks\n",
                           engine_name(engine, machine->address), state->block_count,
                           lineage_depth(state->lineage));
    g_autofree char *reason = outcome_reason(engine);
    if (reason) g_string_append_printf(text, "error: %s\n", reason);
    add_registers(text, machine);
    add_code(text, engine);
    add_constraints(text, machine);
    if (path_is_pending(machine->path))
        g_string_append(text, "\nno input yet: its last constraint is not decided\n");
    else
        add_outcome(text, plan, machine);
    return g_string_free(text, false);
}
