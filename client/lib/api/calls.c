/* The calls that a hook makes: of the program's functions, and of summaries. */
#include "client/lib/api/base.h"
#include "worker/state/access.h"
#include "worker/state/call.h"

enum { RED_ZONE = 512, MAX_KEPT = 16 }; /* more than any processor's */

struct call {
    struct value function, result;
    struct value arguments[WARREN_MAX_CALL_ARGUMENTS];
    size_t count;
    uint64_t return_address;
    const struct summary *summary;
    bool has_returned;
};

static struct warren_error *prepare(struct call *call, struct warren_state *state,
                                    struct warren_expr *const *arguments, size_t count) {
    API_REQUIRE((arguments || !count) && count <= WARREN_MAX_CALL_ARGUMENTS,
                "a call has a list of up to %d arguments", WARREN_MAX_CALL_ARGUMENTS);
    for (call->count = 0; call->count < count; call->count++)
        API_TRY(expr_import_word(&call->arguments[call->count], state, arguments[call->count]));
    return state_need_model(state->state);
}

/* The registers that a call keeps in its frame. The first, which the callee preserves, then points at that.
 */
static unsigned kept_slots(const struct arch *arch, uint8_t slots[MAX_KEPT]) {
    unsigned count = 0;
    slots[count++] = arch->calls.saved[0];
    slots[count++] = arch->stack_pointer;
    if (arch->calls.link != ARCH_NO_SLOT) slots[count++] = arch->calls.link;
    for (unsigned i = 0; i < arch->calls.argument_count; i++) slots[count++] = arch->calls.arguments[i];
    return count;
}

static void enter(struct machine *machine, void *context) {
    const struct call *call = context;
    const struct arch *arch = machine->arch;
    uint8_t slots[MAX_KEPT];
    unsigned count = kept_slots(arch, slots);
    uint64_t frame = machine_concretize(machine, machine->registers[arch->stack_pointer]) - RED_ZONE -
                     (uint64_t)count * arch->word_size;
    for (uint64_t i = 0; i < count; i++)
        access_store(machine, value_of(frame + i * arch->word_size), arch->word_size,
                     machine->registers[slots[i]]);
    machine->registers[slots[0]] = machine->registers[arch->stack_pointer] = value_of(frame);
    call_enter(machine, call->function, call->arguments, call->count, call->return_address);
}

static void leave(struct machine *machine, void *result) {
    const struct arch *arch = machine->arch;
    uint8_t slots[MAX_KEPT];
    unsigned count = kept_slots(arch, slots);
    uint64_t frame = machine_concretize(machine, machine->registers[slots[0]]);
    *(struct value *)result = machine->registers[arch->calls.result];
    for (uint64_t i = 0; i < count; i++)
        machine->registers[slots[i]] =
            access_load(machine, value_of(frame + i * arch->word_size), arch->word_size);
}

struct warren_error *guest_call(struct warren_state *state, struct warren_expr *function,
                                struct warren_expr *const *arguments, size_t count, uint64_t return_address) {
    struct call call = {.return_address = return_address};
    API_TRY(expr_import_word(&call.function, state, function));
    API_TRY(prepare(&call, state, arguments, count));
    return state_act(state, enter, &call);
}

struct warren_error *guest_call_finish(struct value *result, struct warren_state *state) {
    return state_act(state, leave, result);
}

static void run_inline(struct machine *machine, void *context) {
    struct call *call = context;
    size_t size = machine->arch->register_count * sizeof(struct value);
    const struct value *registers = arena_copy(&machine->scratch, machine->registers, size);
    call->function = value_of(machine->address);
    enter(machine, call);
    call->summary->run(machine);
    call->has_returned =
        driver_of(machine)->state->phase == PHASE_RUNNING && machine->address == call->return_address;
    call->result = machine->registers[machine->arch->calls.result];
    memcpy(machine->registers, registers, size);
    machine_jump(machine, call->function);
}

struct warren_error *warren_procedure_inline_call(struct warren_expr **result,
                                                  struct warren_procedure *procedure, const char *summary,
                                                  struct warren_expr *const *arguments, size_t count) {
    API_NOT_NULL(procedure);
    API_NOT_NULL(summary);
    struct warren_state *state = warren_procedure_state(procedure);
    struct call call = {.return_address = STEERING_RETURN_ADDRESS, .summary = libc_summary(summary)};
    if (!call.summary) return api_error(WARREN_ERROR_INPUT, "there is no summary of \"%.60s\"", summary);
    g_autoptr(warren_state) copy = state_wrap(state->project, state_copy(state->state));
    API_TRY(prepare(&call, copy, arguments, count));
    API_TRY(state_act(copy, run_inline, &call));
    if (!call.has_returned) return api_error(WARREN_ERROR_VALUE, "%s would call the program", summary);
    state_free(state->state);
    state->state = state_copy(copy->state);
    if (result) *result = expr_export_value(state, call.result, warren_project_bits(state->project));
    return NULL;
}
