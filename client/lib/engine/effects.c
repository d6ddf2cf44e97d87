/* What a summary or a system call has done to memory and registers, as events and actions. It cannot be
 * halted midway, so they are gathered as it runs, and raised when it has ended. */
#include "client/lib/engine/step.h"
#include "worker/state/access.h"

enum { PIECE_BYTES = 8 };

struct access {
    uint64_t address;
    const struct expr *data;
    bool is_write;
};

static void free_log(gpointer log) { g_array_unref(log); }

static void gather(struct observer *observer, uint64_t address, uint64_t size, bool is_write) {
    struct effects *effects = (struct effects *)observer;
    struct driver *driver = effects->step->project->driver;
    if (address >= PRIVATE_BASE) return;
    GArray *log = g_hash_table_lookup(effects->logs, driver->state);
    if (!log)
        g_hash_table_insert(effects->logs, driver->state,
                            log = g_array_new(false, false, sizeof(struct access)));
    for (uint64_t end = address + size, piece = 0; address < end; address += piece) {
        piece = MIN(MIN(end - address, (uint64_t)PIECE_BYTES), PAGE_BYTES - address % PAGE_BYTES);
        struct value data = peek_memory(driver, driver->state, address, (unsigned)piece);
        struct access access = {address, value_expr(driver->machine.pool, data, (unsigned)piece * 8),
                                is_write};
        g_array_append_val(log, access);
    }
}

struct observer *effects_init(struct effects *effects, struct warren_successors *step) {
    const struct state *state = step->state->state;
    *effects = (struct effects){{gather}, step, NULL};
    if (!is_inspected(step, state, WARREN_EVENT_MEM_READ) &&
        !is_inspected(step, state, WARREN_EVENT_MEM_WRITE) &&
        !(step_options(step, state) & OPTION_TRACK_MEMORY_ACTIONS))
        return NULL;
    effects->logs = g_hash_table_new_full(NULL, NULL, NULL, free_log);
    return &effects->observer;
}

void effects_clear(struct effects *effects) { g_clear_pointer(&effects->logs, g_hash_table_unref); }

static struct warren_error *raise_both(struct warren_successors *step, struct state *state,
                                       struct warren_inspection event) {
    if (!is_inspected(step, state, event.event)) return NULL;
    API_TRY(inspect_bare(step, state, &event));
    event.when = WARREN_AFTER;
    return inspect_bare(step, state, &event);
}

static void track(GPtrArray **actions, const struct warren_successors *step, struct action_record record) {
    if (!*actions) *actions = actions_new(NULL, 0);
    record.action.ins_addr = step->address.number;
    record.action.stmt_idx = WARREN_NO_STATEMENT;
    record.action.bits = record.values[0]->width;
    actions_add(*actions, &record);
}

static struct warren_error *raise_memory(GPtrArray **actions, struct warren_successors *step,
                                         struct state *state, const struct access *access) {
    const struct expr *place =
        expr_constant(step->project->pool, warren_project_bits(step->project), access->address);
    if (step_options(step, state) & OPTION_TRACK_MEMORY_ACTIONS)
        track(actions, step,
              (struct action_record){
                  {WARREN_ACTION_MEM, .is_write = access->is_write}, 2, {access->data, place}});
    struct warren_inspection event =
        access_event(step, access->is_write ? WARREN_EVENT_MEM_WRITE : WARREN_EVENT_MEM_READ,
                     (struct attribute){.term = place}, access->data->width);
    event.attributes[ACCESS_DATA].term = access->data;
    return raise_both(step, state, event);
}

static struct warren_error *raise_registers(GPtrArray **actions, struct warren_successors *step,
                                            struct state *state) {
    bool tracks = step_options(step, state) & OPTION_TRACK_REGISTER_ACTIONS;
    if (!tracks && !is_inspected(step, state, WARREN_EVENT_REG_WRITE)) return NULL;
    const struct arch *arch = step->project->driver->machine.arch;
    for (unsigned slot = 0; slot < arch->register_count; slot++) {
        const struct arch_register *row = &arch->registers[slot];
        if (!row->vex_offset || value_same(state->registers[slot], step->state->state->registers[slot]))
            continue;
        const struct expr *data = value_expr(step->project->pool, state->registers[slot], row->size * 8U);
        struct warren_action action = {WARREN_ACTION_REG, true, .number = row->vex_offset, .name = row->name};
        if (tracks) track(actions, step, (struct action_record){action, 1, {data}});
        struct warren_inspection event =
            access_event(step, WARREN_EVENT_REG_WRITE, attribute_number(step, row->vex_offset), data->width);
        event.attributes[ACCESS_DATA].term = data;
        event.attributes[ACCESS_NAME].text = row->name;
        API_TRY(raise_both(step, state, event));
    }
    return NULL;
}

struct warren_error *effects_raise(GPtrArray **actions, const struct effects *effects, struct state *state) {
    const GArray *log = effects->logs ? g_hash_table_lookup(effects->logs, state) : NULL;
    for (guint i = 0; log && i < log->len; i++)
        API_TRY(raise_memory(actions, effects->step, state, &g_array_index(log, struct access, i)));
    return raise_registers(actions, effects->step, state);
}
