/* Does what the user has asked for at an address, before the code there runs. */
#include "worker/engine/engine.h"
#include "worker/state/access.h"
#include "worker/state/call.h"

enum { UNKNOWN_STACK_BYTES = 1024 };

static void assign_symbol(struct machine *machine, const struct formula *target, const char *name,
                          uint32_t size) {
    enum { ROOM = 32 };
    char text[ROOM];
    g_snprintf(text, sizeof text, "start:%s", name);
    formula_assign(machine, target, &(struct formula){FORMULA_SYMBOL, .size = size, .text = text});
}

/* Whatever ran before is unknown: the general registers and the frame are symbols. The frame pointer is in
 * the middle of that frame, below a return address that ends the path. */
void steering_start_at(struct machine *machine, uint64_t address) {
    const struct arch *arch = machine->arch;
    uint64_t top =
        page_floor(machine_concretize(machine, machine->registers[arch->stack_pointer])) - PAGE_BYTES;
    uint64_t frame = top + UNKNOWN_STACK_BYTES / 2;
    for (unsigned slot = arch->first_general; slot < arch->first_general + arch->general_count; slot++)
        if (slot != arch->stack_pointer && slot != arch->frame_pointer && slot != arch->thread_pointer &&
            (!slot || slot != arch->calls.table_pointer))
            assign_symbol(machine,
                          &(struct formula){FORMULA_REGISTER, .number = slot, .size = arch->word_size},
                          arch->registers[slot].name, arch->word_size);
    assign_symbol(machine,
                  &(struct formula){FORMULA_MEMORY, .left = &(struct formula){FORMULA_NUMBER, .number = top}},
                  "stack", UNKNOWN_STACK_BYTES);
    access_poke(machine, frame + arch->word_size, arch->word_size, value_of(STEERING_RETURN_ADDRESS));
    if (arch->calls.link != ARCH_NO_SLOT)
        machine->registers[arch->calls.link] = value_of(STEERING_RETURN_ADDRESS);
    if (arch->calls.callee) machine->registers[arch->calls.callee] = value_of(address);
    machine->registers[arch->frame_pointer] = value_of(frame);
    machine->registers[arch->stack_pointer] = value_of(top);
    machine->address = address;
}

static void call(struct machine *machine, const struct action *action) {
    struct value *arguments = ARENA_NEW(&machine->scratch, struct value, action->argument_count);
    for (size_t i = 0; i < action->argument_count; i++)
        arguments[i] = formula_value(machine, action->arguments[i]);
    call_enter(machine, value_of(action->destination), arguments, action->argument_count,
               STEERING_RETURN_ADDRESS);
}

static void skip(struct machine *machine, const struct action *action) {
    unsigned mode = machine->arch->mode_slot;
    if (mode && !value_is(machine->registers[mode], 0))
        machine_fail(machine, "an instruction in an IT block cannot be skipped: skip from the IT on");
    size_t length = action->length;
    if (!length) g_free(engine_disassemble(machine, machine->address, &length));
    if (!length) machine_fail(machine, "there is no instruction to skip");
    machine->address += length;
}

/* Returns whether the path has gone elsewhere. */
static bool act(struct driver *driver, const struct action *action) {
    struct machine *machine = &driver->machine;
    switch (action->kind) {
    case ACTION_START:
    case ACTION_CALL:
        if (driver->state->has_entered) return false;
        driver->state->has_entered = true;
        if (action->kind == ACTION_START)
            steering_start_at(machine, action->destination);
        else
            call(machine, action);
        return true;
    case ACTION_SET: formula_assign(machine, action->target, action->formula); return false;
    case ACTION_REQUIRE:
        if (!machine_decide(machine, formula_holds(machine, action->formula))) machine_exclude(machine);
        return false;
    case ACTION_SKIP: skip(machine, action); return true;
    case ACTION_RETURN: call_return(machine, formula_value(machine, action->formula)); return true;
    case ACTION_HOOK: break;
    }
    return false;
}

static bool act_all(struct driver *driver, const GArray *actions, enum action_kind first,
                    enum action_kind last) {
    for (unsigned i = 0; i < actions->len; i++) {
        const struct action *action = &g_array_index(actions, struct action, i);
        if (action->address == driver->machine.address && action->kind >= first && action->kind <= last &&
            act(driver, action))
            return true;
    }
    return false;
}

bool steering_is_due(struct engine *engine) {
    const struct driver *driver = engine->driver;
    const struct machine *machine = &driver->machine;
    bool has_returned = machine->address == STEERING_RETURN_ADDRESS && driver->state->has_entered;
    return (has_returned || steering_acts_at(engine->steering, machine->address)) &&
           driver->state->steered_block != driver->state->block_count + 1;
}

static bool process(struct engine *engine) {
    struct driver *driver = engine->driver;
    struct machine *machine = &driver->machine;
    if (!steering_is_due(engine)) return false;
    driver_begin_step(driver);
    const GArray *actions = engine->steering->actions;
    if (act_all(driver, actions, ACTION_START, ACTION_REQUIRE) ||
        act_all(driver, actions, ACTION_SKIP, ACTION_RETURN))
        driver->state->block_count++;
    else if (machine->address == STEERING_RETURN_ADDRESS)
        machine_exit(machine, machine->registers[machine->arch->calls.result]);
    else
        driver->state->steered_block = driver->state->block_count + 1;
    driver_end_step(driver);
    return true;
}

const struct layer steering_layer = {process, NULL};
