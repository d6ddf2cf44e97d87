/* Rules that merge paths. */
#include "worker/rules/kinds.h"
#include "worker/state/merge.h"

static bool prepare_mergepoint(struct rule *rule, const struct rule_setting *setting, GError **error) {
    (void)setting;
    const GArray *address = ((struct manual_mergepoint *)rule)->address;
    g_array_append_vals(rule->stops, address->data, address->len);
    return address->len == 1 || error_set(error, ERROR_INPUT, "it has one address");
}

static void judge_arrival(struct rule *rule, struct engine *engine, const struct move *move,
                          struct ruling *ruling) {
    (void)move;
    if (engine->driver->machine.address == g_array_index(rule->stops, uint64_t, 0)) ruling->fate = FATE_DEFER;
}

const struct rule_kind rule_manual_mergepoint = {
    "manual-mergepoint",
    sizeof(struct manual_mergepoint),
    (const struct parameter[]){PARAMETER(manual_mergepoint, address, PLACES, NULL),
                               PARAMETER(manual_mergepoint, wait_counter, COUNT, "10"),
                               PARAMETER(manual_mergepoint, prune, FLAG, "true"),
                               {0}},
    .prepare = prepare_mergepoint,
    .judge = judge_arrival,
};

/* Veritesting always runs the member that is furthest behind, so that the others wait for it where the ways
 * meet. */
enum { MAX_MEMBERS = 64, MAX_INSTRUCTIONS = 1 << 14 };

struct member {
    struct state *state;
    const struct cfg_node *node; /* NULL outside the graph */
    uint64_t depth, trips;       /* of calls, and round loops, since the region began */
};

struct region_run {
    struct veritesting *rule;
    struct engine *engine;
    GArray *members;
    GPtrArray *done;
};

static struct member *member_at(const struct region_run *run, unsigned index) {
    return &g_array_index(run->members, struct member, index);
}

/* Consumes the member's state. */
static void admit(struct region_run *run, struct member member) {
    struct state *state = member.state;
    enum solver_answer answer =
        path_is_pending(state->path) ? path_settle(state->path, SOLVER_EFFORT_FIRST) : SOLVER_SAT;
    const struct cfg_node *from = member.node;
    member.node = cfg_node_around(run->rule->rule.cfg, state->address);
    if (from && member.node && member.node->address == state->address) {
        member.depth += (uint64_t)(from->is_call && state->address != from->end) - from->is_return;
        member.trips += member.node->loop && member.node->loop->header == member.node &&
                        cfg_loop_contains(member.node->loop, from);
    }
    if (answer == SOLVER_UNSAT)
        state_free(state);
    else if (answer == SOLVER_SAT && state->phase == PHASE_RUNNING && member.node)
        g_array_append_val(run->members, member);
    else
        g_ptr_array_add(run->done, state);
}

static bool is_behind(const struct member *a, const struct member *b) {
    if (a->depth != b->depth) return a->depth > b->depth;
    return a->node == b->node ? a->state->address < b->state->address
                              : cfg_compare_progress(a->node, b->node) < 0;
}

/* A call that one side has made leaves pointers below the stack. Within a call, they say where it returns. */
static bool merge_member(const struct member *into, const struct member *other,
                         const struct machine *machine) {
    unsigned stack = machine->arch->stack_pointer;
    if (other->depth != into->depth ||
        !value_same(into->state->registers[stack], other->state->registers[stack]))
        return false;
    return (into->depth ? state_merge : state_force_merge)(into->state, other->state, machine->arch,
                                                           machine->pool);
}

/* Takes out the last member, merged with all that it can be. */
static struct member take_hindmost(struct region_run *run) {
    const struct machine *machine = &run->engine->driver->machine;
    unsigned last = 0;
    for (unsigned i = 1; i < run->members->len; i++)
        if (is_behind(member_at(run, i), member_at(run, last))) last = i;
    struct member member = *member_at(run, last);
    g_array_remove_index(run->members, last);
    for (unsigned i = run->members->len; i > 0; i--) {
        const struct member *other = member_at(run, i - 1);
        if (!merge_member(&member, other, machine)) continue;
        member.trips = MAX(member.trips, other->trips);
        run->rule->rule.merges++;
        state_free(other->state);
        g_array_remove_index(run->members, i - 1);
    }
    return member;
}

static bool must_halt(const struct region_run *run, const struct member *member) {
    const struct veritesting *rule = run->rule;
    const struct cfg_node *node = member->node;
    if (member->trips > rule->loop_unrolling_limit || (node->is_call && !rule->enable_function_inlining) ||
        (node->is_return ? !member->depth : node->is_unresolved))
        return true;
    for (unsigned i = 0; i < rule->boundaries->len; i++)
        if (g_array_index(rule->boundaries, uint64_t, i) == member->state->address) return true;
    return rule->halts && rule->halts(rule->context, member->state);
}

static void advance(struct region_run *run, struct member member) {
    struct driver *driver = run->engine->driver;
    driver_enter(driver, member.state);
    if (engine_stops_at(run->engine, driver->machine.address)) {
        g_ptr_array_add(run->done, driver_leave(driver));
        return;
    }
    engine_step_instruction(run->engine);
    member.state = driver_leave(driver);
    admit(run, member);
    while (driver->siblings->len) {
        member.state = g_ptr_array_steal_index(driver->siblings, 0);
        admit(run, member);
    }
}

static void merge_region(struct rule *rule, struct engine *engine, GPtrArray *states) {
    g_autoptr(GArray) members = g_array_new(false, false, sizeof(struct member));
    struct region_run run = {(struct veritesting *)rule, engine, members, states};
    gsize count = 0;
    g_autofree gpointer *sides = g_ptr_array_steal(states, &count);
    for (gsize i = 0; i < count; i++) admit(&run, (struct member){.state = sides[i]});
    for (unsigned steps = 0; members->len; steps++) {
        struct member member = take_hindmost(&run);
        if (!members->len || members->len > MAX_MEMBERS || steps > MAX_INSTRUCTIONS ||
            must_halt(&run, &member))
            g_ptr_array_add(states, member.state);
        else
            advance(&run, member);
    }
}

const struct rule_kind rule_veritesting = {
    "veritesting",
    sizeof(struct veritesting),
    (const struct parameter[]){PARAMETER(veritesting, boundaries, PLACES, ""),
                               PARAMETER(veritesting, loop_unrolling_limit, COUNT, "10"),
                               PARAMETER(veritesting, enable_function_inlining, FLAG, "false"),
                               {0}},
    .needs_graph = true,
    .merge = merge_region,
};
