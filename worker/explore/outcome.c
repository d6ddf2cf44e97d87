#include "worker/explore/outcome.h"

#include "worker/libc/libc.h"
#include "worker/linux/given.h"

static void describe_symbols(Pb__Outcome *outcome, struct machine *machine, struct arena *arena) {
    const struct note *symbols = driver_of(machine)->state->symbols;
    size_t left = outcome->n_symbols = note_count(symbols);
    outcome->symbols = ARENA_NEW(arena, Pb__NamedBytes *, left);
    for (const struct note *note = symbols; note; note = note->earlier) {
        Pb__NamedBytes *symbol = outcome->symbols[--left] = ARENA_NEW(arena, Pb__NamedBytes, 1);
        pb__named_bytes__init(symbol);
        symbol->name = (ProtobufCBinaryData){strlen(note->text), (uint8_t *)note->text};
        symbol->value = (ProtobufCBinaryData){note->count, ARENA_NEW(arena, uint8_t, note->count)};
        for (uint32_t i = 0; i < note->count; i++)
            symbol->value.data[i] = path_model_byte(machine->path, note->first + i);
    }
}

static void describe_assumptions(Pb__Outcome *outcome, const GPtrArray *options, const struct note *notes,
                                 struct arena *arena) {
    outcome->assumes = ARENA_NEW(arena, char *, options->len + note_count(notes));
    for (unsigned i = 0; i < options->len; i++) outcome->assumes[outcome->n_assumes++] = options->pdata[i];
    for (; notes; notes = notes->earlier) outcome->assumes[outcome->n_assumes++] = (char *)notes->text;
}

void outcome_describe(Pb__Outcome *outcome, const struct plan *plan, struct machine *machine,
                      struct arena *arena) {
    const struct state *state = driver_of(machine)->state;
    if (state->block_count || state->phase != PHASE_FAILED) /* or else it was never loaded */
        process_report_inputs(outcome, plan->spec, machine->path, arena);
    if (state->is_edited) given_report(outcome, machine, arena);
    describe_symbols(outcome, machine, arena);
    describe_assumptions(outcome, plan->steering->assumptions, state->assumptions, arena);
    /* What a dead process had not flushed is lost. */
    bool is_alive = state->phase != PHASE_EXITED && state->phase != PHASE_KILLED;
    if (!is_alive) libc_settle_output(machine);
    outcome->standard_output = output_evaluate(machine, CHANNEL_STDOUT, is_alive, arena);
    outcome->standard_error = output_evaluate(machine, CHANNEL_STDERR, false, arena);
    if (!is_alive) {
        outcome->end_case =
            state->phase == PHASE_EXITED ? PB__OUTCOME__END_EXIT_CODE : PB__OUTCOME__END_SIGNAL;
        outcome->exit_code = (uint32_t)machine_evaluate(machine, state->operand);
    }
}

char *outcome_reason(struct engine *engine) {
    const struct state *state = engine->driver->state;
    uint64_t address = engine->driver->machine.address;
    switch (state->phase) {
    case PHASE_FAILED: return g_strdup(state->reason);
    case PHASE_UNCONSTRAINED:
        return g_strconcat("a jump has too many targets, at ", engine_place(engine, address), NULL);
    case PHASE_KILLED: {
        const char *name = sigabbrev_np((int)state->operand.bits);
        return g_strdup_printf("SIG%s at %s", name ? name : "RT", engine_place(engine, address));
    }
    default: return NULL;
    }
}
