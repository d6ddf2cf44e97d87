#include "worker/state/driver.h"

#include <signal.h>

/* The path whose model gives symbols their values. */
static struct path *model_of(struct machine *machine) {
    struct driver *driver = driver_of(machine);
    return driver->replay ? driver->replay : machine->path;
}

uint64_t machine_evaluate(struct machine *machine, struct value value) {
    return value.expr ? path_evaluate(model_of(machine), value.expr) : value.bits;
}

struct value machine_simplify(struct machine *machine, struct value value) {
    if (!value.expr) return value;
    if (driver_of(machine)->replay) return value_of(machine_evaluate(machine, value));
    driver_using_symbol(driver_of(machine));
    return value_of_expr(path_simplify(machine->path, value.expr));
}

/* The first operation below the term that has more than one symbolic operand, or else a leaf. */
static const struct expr *core_of(const struct expr *term) {
    while (term->operand_count == 1 || (term->operand_count == 2 && (expr_is_constant(term->operands[0]) ||
                                                                     expr_is_constant(term->operands[1]))))
        term = term->operands[expr_is_constant(term->operands[0])];
    return term;
}

/* Where a scan of text has stopped is a chain of cases. Forking on their conditions, which mostly test one
 * byte, leaves the solver little to do, where each value ruled out would be one more constraint on all the
 * bytes. */
static void split_cases(struct machine *machine, const struct expr *term) {
    enum { WORK = 1 << 14 }; /* each fork may cost a walk over the whole chain */
    for (unsigned left = WORK / (term->depth + 1); left-- && (term = core_of(term))->operation == OP_ITE;) {
        unsigned rest = expr_is_constant(term->operands[1]) ? 2 : 1;
        struct value condition = value_of_expr(term->operands[0]);
        if (!expr_is_constant(term->operands[3 - rest]) ||
            !machine_prefer(machine, rest == 1 ? condition : value_not(machine->pool, condition)))
            return;
        term = term->operands[rest];
    }
}

uint64_t machine_concretize(struct machine *machine, struct value value) {
    value = machine_simplify(machine, value);
    /* Two cases may have one value, which only a search that settles its siblings lazily can afford. */
    if (value.expr && driver_of(machine)->effort == SOLVER_EFFORT_CHEAP) split_cases(machine, value.expr);
    uint64_t bits = machine_evaluate(machine, value);
    if (value.expr) machine_decide(machine, value_eq(machine->pool, value, value_of(bits)));
    return bits;
}

void machine_burden(struct machine *machine) {
    enum { UNITS = 128 };
    driver_of(machine)->state->expense += UNITS;
}

bool machine_is_disfavoured(struct machine *machine) { return driver_of(machine)->state->is_disfavoured; }

bool machine_admits(struct machine *machine, struct value condition) {
    condition = machine_simplify(machine, condition);
    if (!condition.expr) return condition.bits & 1;
    driver_of(machine)->last_query = machine->address;
    return path_admits(machine->path, value_expr(machine->pool, condition, 1), SOLVER_EFFORT_FIRST) !=
           SOLVER_UNSAT;
}

uint64_t machine_upper_bound(struct machine *machine, struct value value, uint64_t enough) {
    value = machine_simplify(machine, value);
    if (!value.expr) return value.bits;
    uint64_t low = 0, high = 0;
    driver_of(machine)->last_query = machine->address;
    path_bounds(machine->path, value.expr, SOLVER_EFFORT_CHEAP, &low, &high);
    if (high > enough) path_bounds(machine->path, value.expr, SOLVER_EFFORT_FIRST, &low, &high);
    return high;
}

void machine_matched(struct machine *machine, uint64_t bytes) { driver_of(machine)->bytes_matched += bytes; }

void machine_jump(struct machine *machine, struct value target) {
    struct state *state = driver_of(machine)->state;
    state->phase = target.expr ? PHASE_JUMPING : PHASE_RUNNING;
    state->operand = target.expr ? target : value_of(0);
    if (!target.expr) machine->address = target.bits;
}

bool machine_assumes(struct machine *machine, const char *assumption) {
    return note_find(driver_of(machine)->state->assumptions, assumption);
}

void machine_assume(struct machine *machine, const char *assumption) {
    state_assume(driver_of(machine)->state, assumption);
}

bool machine_bypasses(struct machine *machine, unsigned option, const char *what) {
    if (!driver_has_option(driver_of(machine), option)) return false;
    g_autofree char *assumption =
        g_strdup_printf("%s was bypassed (%s)", what, option_name(__builtin_ctz(option)));
    machine_assume(machine, assumption);
    return true;
}

struct value machine_unknown(struct machine *machine, unsigned width) {
    struct driver *driver = driver_of(machine);
    struct value value = value_of(0);
    if (driver_has_option(driver, OPTION_UNSUPPORTED_BYPASS_ZERO_DEFAULT)) return value;
    driver_using_symbol(driver);
    char name[32];
    g_snprintf(name, sizeof name, "bypassed_%u", driver->state->variable_count);
    uint32_t size = (width + 7) / 8, first = driver_symbol(driver, name, size);
    for (uint32_t i = size; i-- > 0;)
        value = value_concat(machine->pool, value, 56, driver_variable(driver, first + i), 8);
    return value_extract(machine->pool, value, 0, width);
}

/* Goes back to the start of the step, but keeps what the path has since assumed. */
static void undo_step(struct driver *driver) {
    if (!driver->step_start) return;
    struct trail *trail = driver->trail;
    struct state *start = g_steal_pointer(&driver->step_start), *undone = driver_leave(driver);
    start->path = g_steal_pointer(&undone->path);
    lineage_release(start->lineage);
    start->lineage = lineage_share(undone->lineage);
    note_release(start->assumptions);
    start->assumptions = note_share(undone->assumptions);
    state_free(undone);
    driver_enter(driver, start);
    driver->trail = trail;
}

static noreturn void unwind(struct driver *driver, enum phase phase, struct value operand) {
    driver->state->phase = phase;
    driver->state->operand = operand;
    driver_end_step(driver);
    _longjmp(driver->unwind, 1);
}

noreturn void machine_exit(struct machine *machine, struct value code) {
    unwind(driver_of(machine), PHASE_EXITED, value_extract(machine->pool, code, 0, 8));
}

static noreturn void fault(struct machine *machine, int signal, struct value address) {
    struct driver *driver = driver_of(machine);
    undo_step(driver);
    /* A fault while delivering one is fatal. */
    if (driver->state->phase == PHASE_FAULTING) machine_kill(machine, signal);
    unwind(driver, PHASE_FAULTING, value_concat(machine->pool, address, 56, value_of((uint64_t)signal), 8));
}

noreturn void machine_fault(struct machine *machine, int signal) { fault(machine, signal, value_of(0)); }
/* A real process has its environment there, and a gap of random size. */
static struct value is_just_above_stack(struct machine *machine, struct value address) {
    enum { STACK_SLACK = 64 << 10 };
    struct value top = machine->registers[machine->arch->stack_pointer];
    const struct region *stack =
        top.expr ? NULL : memory_region_at(&driver_of(machine)->state->memory, top.bits);
    if (!stack || !(stack->traits & REGION_RANDOMISED) || stack->end > UINT64_MAX - STACK_SLACK)
        return value_of(0);
    return value_within(machine->pool, address, stack->end - sizeof(uint64_t), stack->end + STACK_SLACK);
}

noreturn void machine_fault_at(struct machine *machine, struct value address) {
    if (!machine_favour(machine, value_not(machine->pool, is_just_above_stack(machine, address))))
        machine_assume(machine, "the stack ends right above the program's arguments");
    fault(machine, SIGSEGV, address);
}

noreturn void machine_kill(struct machine *machine, int signal) {
    unwind(driver_of(machine), PHASE_KILLED, value_of((uint64_t)signal));
}

noreturn void machine_exclude(struct machine *machine) {
    unwind(driver_of(machine), PHASE_EXCLUDED, value_of(0));
}

noreturn void machine_fail(struct machine *machine, const char *format, ...) {
    struct driver *driver = driver_of(machine);
    va_list arguments;
    va_start(arguments, format);
    char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    undo_step(driver);
    state_fail(driver->state, reason);
    g_free(reason);
    unwind(driver, PHASE_FAILED, value_of(0));
}
