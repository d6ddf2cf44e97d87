#include "worker/state/driver.h"

#include "worker/state/trail.h"

struct driver *driver_new(const struct arch *arch) {
    struct driver *driver = g_new0(struct driver, 1);
    driver->machine = (struct machine){.pool = expr_pool_new(), .arch = arch, .registers = driver->frame};
    driver->memory.big_endian = arch->big_endian;
    driver->solver = solver_new(driver->machine.pool);
    driver->siblings = g_ptr_array_new();
    driver->effort = SOLVER_EFFORT_FIRST;
    return driver;
}

void driver_free(struct driver *driver) {
    g_assert(!driver->state && driver->siblings->len == 0 && driver->memory.bytes == 0);
    for (unsigned kind = 0; kind < SPARE_KINDS; kind++) spares_release(&driver->memory.spares[kind]);
    g_ptr_array_unref(driver->siblings);
    arena_release(&driver->machine.scratch);
    solver_free(driver->solver);
    expr_pool_free(driver->machine.pool);
    g_free(driver);
}

uint64_t driver_work(const struct driver *driver) {
    enum { INSTRUCTION = 2, LOOKUP = 8, MISS = 100, CONSTRUCTION = 15, STEP = 200, FORK = 1000 };
    return INSTRUCTION * driver->instructions + LOOKUP * driver->page_lookups + MISS * driver->page_misses +
           CONSTRUCTION * expr_pool_constructions(driver->machine.pool) + STEP * driver->steps +
           FORK * driver->forks + solver_work(driver->solver);
}

void driver_enter(struct driver *driver, struct state *state) {
    g_assert(!driver->state);
    driver->state = state;
    driver->machine.path = g_steal_pointer(&state->path);
    driver->machine.address = state->address;
    memcpy(driver->frame, state->registers, state->register_count * sizeof(struct value));
}

struct state *driver_leave(struct driver *driver) {
    struct state *state = g_steal_pointer(&driver->state);
    driver->trail = NULL;
    if (driver->before_read) state_free(g_steal_pointer(&driver->before_read));
    state->path = g_steal_pointer(&driver->machine.path);
    state->address = driver->machine.address;
    memcpy(state->registers, driver->frame, state->register_count * sizeof(struct value));
    tlb_flush(&driver->readable);
    tlb_flush(&driver->writable);
    return state;
}

struct state *driver_pause(struct driver *driver, struct driver_pause *pause) {
    pause->step_start = g_steal_pointer(&driver->step_start);
    pause->step_constructions = driver->step_constructions;
    pause->block_limit = driver->block_limit;
    pause->observer = g_steal_pointer(&driver->observer);
    pause->siblings = driver->siblings;
    driver->siblings = g_ptr_array_new();
    pause->scratch = driver->machine.scratch;
    driver->machine.scratch = (struct arena){0};
    memcpy(pause->unwind, driver->unwind, sizeof driver->unwind);
    return driver_leave(driver);
}

void driver_resume(struct driver *driver, struct driver_pause *pause, struct state *state) {
    driver_enter(driver, state);
    driver->step_start = pause->step_start;
    driver->step_constructions = pause->step_constructions;
    driver->block_limit = pause->block_limit;
    g_ptr_array_extend_and_steal(pause->siblings, driver->siblings);
    driver->siblings = pause->siblings;
    driver->observer = pause->observer;
    arena_release(&driver->machine.scratch);
    driver->machine.scratch = pause->scratch;
    memcpy(driver->unwind, pause->unwind, sizeof driver->unwind);
}

static struct state *capture(struct driver *driver) {
    struct state *copy = state_capture(driver->state, driver->frame);
    copy->address = driver->machine.address;
    tlb_flush(&driver->writable); /* its pages are now shared */
    return copy;
}

static struct state *capture_step_start(struct driver *driver) {
    const struct state *start = driver->step_start;
    return start ? state_capture(start, start->registers) : capture(driver);
}

void driver_begin_step(struct driver *driver) {
    g_assert(!driver->step_start);
    arena_reset(&driver->machine.scratch);
    driver->steps++;
    driver->step_start = capture(driver);
    driver->step_constructions = expr_pool_constructions(driver->machine.pool);
}

static bool step_used_symbol(const struct driver *driver) {
    for (unsigned slot = 0; slot < driver->state->register_count; slot++)
        if (driver->frame[slot].expr) return true;
    return driver->state->operand.expr ||
           expr_pool_constructions(driver->machine.pool) != driver->step_constructions;
}

void driver_end_step(struct driver *driver) {
    if (!driver->step_start) return;
    if (!driver->state->checkpoint && !driver->replay && step_used_symbol(driver))
        driver_using_symbol(driver);
    state_free(g_steal_pointer(&driver->step_start));
}

void driver_using_symbol(struct driver *driver) {
    if (driver->state->checkpoint || driver->replay) return;
    struct state *start = capture_step_start(driver);
    start->path = path_copy(driver->machine.path);
    driver->state->checkpoint = checkpoint_new(start);
    if (driver->step_start) driver->step_start->checkpoint = checkpoint_share(driver->state->checkpoint);
}

struct state *driver_fork(struct driver *driver, struct path *path, bool holds, size_t constraints) {
    struct state *state = driver->state, *sibling = capture_step_start(driver);
    uint32_t choice = (uint32_t)constraints * 2;
    lineage_release(sibling->lineage);
    sibling->lineage = lineage_extend(lineage_share(state->lineage), choice + !holds);
    state->lineage = lineage_extend(state->lineage, choice + holds);
    sibling->path = path;
    sibling->forked_at = sibling->address;
    sibling->effort = driver->effort;
    g_ptr_array_add(driver->siblings, sibling);
    driver->forks++;
    driver->block_limit = 0;
    return sibling;
}

/* Returns the model's choice, and leaves the other one on the trail. */
static bool follow(struct driver *driver, const struct expr *condition, uint64_t taken, uint64_t otherwise) {
    struct state *state = driver->state;
    struct path *path = driver->machine.path;
    driver_using_symbol(driver);
    if (!*driver->trail_start) {
        *driver->trail_start = state_copy(state->checkpoint->state);
        (*driver->trail_start)->checkpoint = checkpoint_share(state->checkpoint);
    }
    uint32_t choice = (uint32_t)path_constraint_count(path) * 2;
    bool holds = false;
    if (!path_follow(path, condition, &holds)) return holds;
    struct trail_step step = {condition, holds ? otherwise : taken, path_variable_count(path), holds, true};
    g_array_append_val(driver->trail->steps, step);
    trail_extend_model(driver->trail, path);
    state->lineage = lineage_extend(state->lineage, choice + holds);
    driver->forks++;
    return holds;
}

enum leaning { LEANING_NONE, LEANING_PREFERS, LEANING_FAVOURS };

/* Returns the model's choice, and sets `*sibling` if the other one may be possible too. */
static bool split(struct driver *driver, const struct expr *condition, enum leaning leaning,
                  struct state **sibling) {
    if (driver->replay) return path_evaluate(driver->replay, condition);
    uint64_t here = driver->machine.address | TRAIL_WITHIN;
    if (driver->trail) return follow(driver, condition, here, here);
    driver_using_symbol(driver);
    struct path *path = driver->machine.path, *other = NULL;
    condition = path_simplify(path, condition);
    if (expr_is_constant(condition)) return condition->parameter;
    size_t constraints = path_constraint_count(path);
    driver->last_query = driver->machine.address;
    bool holds = path_split(path, condition, driver->effort, &other);
    if (leaning != LEANING_NONE && !holds && other && !path_is_pending(other)) {
        driver->machine.path = driver->state->path = other;
        other = path;
        holds = true;
    }
    if (other) *sibling = driver_fork(driver, other, holds, constraints);
    if (other && leaning == LEANING_FAVOURS) (holds ? *sibling : driver->state)->is_disfavoured = true;
    return holds;
}

static bool decide(struct machine *machine, struct value condition, enum leaning leaning) {
    if (!condition.expr) return condition.bits & 1;
    struct state *sibling = NULL;
    return split(driver_of(machine), value_expr(machine->pool, condition, 1), leaning, &sibling);
}

bool machine_decide(struct machine *machine, struct value condition) {
    return decide(machine, condition, LEANING_NONE);
}
bool machine_prefer(struct machine *machine, struct value condition) {
    return decide(machine, condition, LEANING_PREFERS);
}
bool machine_favour(struct machine *machine, struct value condition) {
    return decide(machine, condition, LEANING_FAVOURS);
}

uint64_t driver_branch(struct driver *driver, const struct expr *condition, uint64_t taken,
                       uint64_t otherwise) {
    if (driver->equations) {
        const struct expr *test = condition->operation == OP_NOT ? condition->operands[0] : condition;
        if (test->operation == OP_EQ && !expr_has_one_variable(test)) {
            g_ptr_array_add(driver->equations, (void *)test);
            return test == condition ? taken : otherwise;
        }
    }
    if (driver->trail && !driver->replay)
        return follow(driver, condition, taken, otherwise) ? taken : otherwise;
    struct state *sibling = NULL;
    bool holds = split(driver, condition, LEANING_NONE, &sibling);
    if (sibling) {
        sibling->address = holds ? otherwise : taken;
        sibling->block_count++;
    }
    return holds ? taken : otherwise;
}

uint32_t driver_symbol(struct driver *driver, const char *name, uint32_t count) {
    const struct note *known = note_find(driver->state->symbols, name);
    return known ? known->first : driver_declare(driver, name, count);
}

void driver_keep_read(struct driver *driver) {
    state_free(driver->before_read);
    driver->before_read = driver->step_start || driver->replay ? NULL : capture(driver);
}

uint32_t driver_declare(struct driver *driver, const char *name, uint32_t count) {
    struct state *state = driver->state;
    uint32_t first = state->variable_count;
    if (count > PATH_MAX_VARIABLES - first)
        machine_fail(&driver->machine, "the path has too many symbolic bytes");
    uint32_t declared = path_variable_count(driver->machine.path);
    if (declared < first + count) path_declare(driver->machine.path, first + count - declared, NULL);
    state->variable_count += count;
    state->symbols = note_extend(state->symbols, name, first, count);
    return first;
}

struct value driver_variable(struct driver *driver, uint32_t number) {
    if (!driver->replay) return value_of_expr(expr_variable(driver->machine.pool, number));
    if (number >= path_variable_count(driver->replay))
        machine_fail(&driver->machine, "the replay left its path");
    return value_of(path_model_byte(driver->replay, number));
}
