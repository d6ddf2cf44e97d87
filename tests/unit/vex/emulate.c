/* Runs a sample in Warren's interpreter, in blocks that are cut at random places. */
#include "tests/unit/vex/sample.h"
#include "worker/arch/x86_family.h"
#include "worker/expr/print.h"
#include "worker/expr/walk.h"
#include "worker/state/access.h"
#include "worker/state/float_flags.h"
#include "worker/vex/block_cache.h"
#include "worker/vex/x86_instruction.h"

#include <string.h>

enum { RUNS_PER_DRIVER = 100, MAX_BLOCKS = 1000 };

struct emulator {
    const struct arch *arch;
    GRand *random;
    struct driver *driver;
    unsigned runs, built, solved;

    enum operands operands;
    bool mixes;                /* a quarter of the operands stay concrete, and the rounding mode may not */
    uint64_t cuts;             /* a bit for each address, modulo 64 */
    const struct expr *result; /* one of those that the instructions built */
    unsigned result_count;
};

struct emulator *emulator_new(const struct arch *arch, GRand *random) {
    struct emulator *emulator = g_new0(struct emulator, 1);
    *emulator = (struct emulator){.arch = arch, .random = random};
    emulator->driver = driver_new(emulator->arch);
    return emulator;
}

void emulator_free(struct emulator *emulator) {
    driver_free(emulator->driver);
    g_free(emulator);
}

void emulator_counts(const struct emulator *emulator, unsigned *built, unsigned *solved) {
    *built = emulator->built;
    *solved = emulator->solved;
}

static struct value operand(struct emulator *emulator, uint64_t bits, unsigned size) {
    if (emulator->operands == OPERANDS_CONCRETE ||
        (emulator->mixes && g_rand_int_range(emulator->random, 0, 4) == 0))
        return value_of(bits);
    struct machine *machine = &emulator->driver->machine;
    const struct expr *whole = NULL;
    for (unsigned i = 0; i < size; i++) {
        uint8_t byte = bits >> 8 * i, allowed[32] = {0};
        allowed[byte / 8] = 1 << byte % 8;
        const struct expr *variable = expr_variable(machine->pool, path_declare(machine->path, 1, allowed));
        whole = whole ? expr_concat(machine->pool, variable, whole) : variable;
    }
    return (struct value){0, whole};
}

static void set_registers(struct emulator *emulator, const struct sample *sample) {
    struct machine *machine = &emulator->driver->machine;
    const struct arch *arch = emulator->arch;
    struct value *slots = machine->registers;
    for (unsigned slot = 0; slot < arch->register_count; slot++)
        slots[slot] = value_of(arch->registers[slot].initial);
    for (unsigned i = 0; i < sample_register_count(sample); i++) {
        slots[x86_slot(arch, i)] = operand(emulator, sample->registers.general[i], arch->word_size);
        for (unsigned word = 0; word < 4; word++) {
            uint64_t bits = sample->registers.vectors[i][word];
            bool matters = sample->family == FAMILY_VECTOR || sample->family == FAMILY_FLOAT;
            slots[x86_vector_slot(arch, i) + word] = matters ? operand(emulator, bits, 8) : value_of(bits);
        }
    }
    unsigned top = (8 - sample->stack_depth) % 8;
    for (unsigned i = 0; i < 8; i++)
        slots[X86_FAMILY_FPREG0 + (top + i) % 8] = operand(emulator, sample->registers.stack[i], 8);
    slots[X86_FAMILY_FTOP] = value_of(top);
    slots[X86_FAMILY_FPTAG] = value_of(sample->stack_depth ? UINT64_C(0x0101010101010101) << 8 * top : 0);
    slots[X86_FAMILY_FPUCW] = value_of(sample_x87_control(sample));
    slots[X86_FAMILY_CC_DEP1] = operand(emulator, sample->flags, 2);
    slots[X86_FAMILY_SSEROUND] = slots[X86_FAMILY_FPROUND] =
        !emulator->mixes || g_rand_int_range(emulator->random, 0, 8)
            ? value_of(sample->rounding)
            : value_extract(machine->pool, operand(emulator, sample->rounding, 1), 0, 2);
}

static void set_memory(struct emulator *emulator, const uint8_t *code, size_t code_size, const uint8_t *data,
                       size_t data_size) {
    struct machine *machine = &emulator->driver->machine;
    access_map(machine, (struct region){.start = CODE_ADDRESS,
                                        .end = CODE_ADDRESS + PAGE,
                                        .permissions = PERMIT_READ | PERMIT_EXECUTE});
    access_map(machine, (struct region){.start = SCRATCH_ADDRESS,
                                        .end = DATA_ADDRESS + PAGE,
                                        .permissions = PERMIT_READ | PERMIT_WRITE});
    access_write(machine, CODE_ADDRESS, code, code_size);
    for (unsigned at = 0; at < data_size; at += 8) {
        access_write(machine, DATA_ADDRESS + at, data + at, 8);
        access_poke(machine, DATA_ADDRESS + at, 8,
                    operand(emulator, access_peek(machine, DATA_ADDRESS + at, 8).bits, 8));
    }
}

static bool is_cut(void *context, uint64_t address) {
    return ((struct emulator *)context)->cuts >> address % 64 & 1;
}

static void run_blocks(struct driver *driver, struct block_cache *cache) {
    if (_setjmp(driver->unwind)) return;
    while (driver->state->phase == PHASE_RUNNING) {
        g_assert(driver->state->block_count < MAX_BLOCKS);
        driver->block_limit = MAX_BLOCKS;
        struct block *block = block_cache_get(cache, driver->machine.address, false);
        g_assert(block);
        block_cache_run(cache, block);
    }
}

static void interpret(struct emulator *emulator) {
    struct block_cache *cache = block_cache_new(emulator->driver, is_cut, emulator);
    run_blocks(emulator->driver, cache);
    block_cache_free(cache);
}

static bool only_moves_bits(const struct expr *term) {
    return term->operation == OP_VARIABLE || (term->operation >= OP_EXTRACT && term->operation <= OP_ZEXT);
}

static bool was_built(const struct expr *term) {
    for (; only_moves_bits(term); term = term->operands[term->operand_count - 1]) {
        if (term->operation == OP_VARIABLE) return false;
        if (!only_moves_bits(term->operands[0])) return !expr_is_constant(term->operands[0]);
    }
    return !expr_is_constant(term);
}

static uint64_t result(struct emulator *emulator, struct value value) {
    if (value.expr && was_built(value.expr)) {
        emulator->built++;
        if (g_rand_int_range(emulator->random, 0, (int)++emulator->result_count) == 0)
            emulator->result = value.expr;
    }
    return machine_evaluate(&emulator->driver->machine, value);
}

static void read_outcome(struct emulator *emulator, struct outcome *outcome) {
    struct machine *machine = &emulator->driver->machine;
    const struct state *state = emulator->driver->state;
    *outcome = (struct outcome){.address = machine->address,
                                .assumes = note_count(state->assumptions) > float_flags_were_read(state)};
    if (state->phase == PHASE_FAULTING) outcome->signal = (uint8_t)state->operand.bits;
    if (state->reason) g_strlcpy(outcome->failure, state->reason, sizeof outcome->failure);
    for (unsigned at = 0; at < PAGE; at += 8) {
        uint64_t bits = result(emulator, access_peek(machine, DATA_ADDRESS + at, 8));
        if (machine->arch->big_endian) bits = GUINT64_SWAP_LE_BE(bits);
        memcpy(outcome->data + at, &bits, sizeof bits);
    }
}

static void read_registers(struct emulator *emulator, const struct sample *sample, struct outcome *outcome) {
    struct machine *machine = &emulator->driver->machine;
    const struct value *slots = machine->registers;
    for (unsigned i = 0; i < sample_register_count(sample); i++) {
        outcome->registers.general[i] = result(emulator, slots[x86_slot(machine->arch, i)]);
        for (unsigned word = 0; word < 4; word++)
            outcome->registers.vectors[i][word] =
                result(emulator, slots[x86_vector_slot(machine->arch, i) + word]);
    }
    uint64_t tags = result(emulator, slots[X86_FAMILY_FPTAG]), top = result(emulator, slots[X86_FAMILY_FTOP]);
    outcome->stack_depth = __builtin_popcountll(tags);
    for (unsigned i = 0; i < 8; i++) {
        unsigned physical = (top + i) % 8;
        if (sample->family != FAMILY_X87 || tags >> 8 * physical & 1)
            outcome->registers.stack[i] = result(emulator, slots[X86_FAMILY_FPREG0 + physical]);
    }
}

/* Holds only where the term's variables have the sample's values. Each is tied to the one before, so that no
 * cheap link of the solver can read them off. */
static const struct expr *pin_variables(struct machine *machine, const struct expr *root) {
    struct expr_pool *pool = machine->pool;
    const struct expr *pins = expr_constant(pool, 1, 1), *previous = expr_constant(pool, 8, 0);
    struct expr_walk walk = {0};
    struct expr_memo seen = {0};
    expr_walk_start(&walk, root);
    for (const struct expr *term; (term = expr_walk_next(&walk, &seen));) {
        expr_memo_add(&seen, term);
        if (term->operation != OP_VARIABLE) continue;
        const struct expr *mixed = expr_binary(pool, OP_XOR, term, previous);
        const struct expr *wanted = expr_constant(pool, 8, path_evaluate(machine->path, mixed));
        pins = expr_binary(pool, OP_AND, pins, expr_binary(pool, OP_EQ, mixed, wanted));
        previous = term;
    }
    expr_walk_release(&walk);
    expr_memo_release(&seen);
    return pins;
}

static void solve_result(struct emulator *emulator, struct outcome *outcome) {
    struct machine *machine = &emulator->driver->machine;
    const struct expr *term = emulator->result;
    const struct expr *evaluated =
        expr_constant(machine->pool, term->width, path_evaluate(machine->path, term));
    const struct expr *differs = expr_binary(machine->pool, OP_NE, term, evaluated);
    struct path *path = path_new(emulator->driver->solver);
    path_declare(path, path_variable_count(machine->path), NULL);
    enum solver_answer answer = path_admits(
        path, expr_binary(machine->pool, OP_AND, pin_variables(machine, term), differs), SOLVER_EFFORT_FIRST);
    path_free(path);
    emulator->solved += answer == SOLVER_UNSAT;
    if (answer == SOLVER_SAT)
        g_strlcpy(outcome->failure, "the solver finds another result", sizeof outcome->failure);
}

static void enter(struct emulator *emulator, uint64_t address) {
    if (++emulator->runs % RUNS_PER_DRIVER == 0) {
        driver_free(emulator->driver);
        emulator->driver = driver_new(emulator->arch);
    }
    struct driver *driver = emulator->driver;
    struct state *state = state_new(emulator->arch, &driver->memory, driver->solver);
    state->phase = PHASE_RUNNING;
    state->address = address;
    driver_enter(driver, state);
}

static void execute(struct emulator *emulator, const struct sample *sample) {
    enter(emulator, CODE_ADDRESS);
    set_registers(emulator, sample);
    set_memory(emulator, sample->code, sample->code_size, sample->data, sizeof sample->data);
    interpret(emulator);
}

/* Returns whether any of them but the running one was possible. */
static bool free_states(struct driver *driver) {
    bool forked = false;
    while (driver->siblings->len) {
        struct state *sibling = g_ptr_array_steal_index(driver->siblings, 0);
        forked |= !path_is_pending(sibling->path);
        state_free(sibling);
    }
    state_free(driver_leave(driver));
    return forked;
}

static void choose_manner(struct emulator *emulator, enum operands operands) {
    emulator->operands = operands;
    emulator->mixes = true;
    emulator->result_count = 0;
    emulator->cuts = g_rand_boolean(emulator->random)
                         ? 0
                         : (uint64_t)g_rand_int(emulator->random) << 32 | g_rand_int(emulator->random);
}

static void finish(struct emulator *emulator, struct outcome *outcome) {
    if (emulator->operands == OPERANDS_SOLVED && emulator->result_count) solve_result(emulator, outcome);
    if (free_states(emulator->driver))
        g_strlcpy(outcome->failure, "fixed operands fork", sizeof outcome->failure);
}

void emulator_run(struct emulator *emulator, const struct sample *sample, enum operands operands,
                  struct outcome *outcome) {
    choose_manner(emulator, operands);
    execute(emulator, sample);
    read_outcome(emulator, outcome);
    read_registers(emulator, sample, outcome);
    finish(emulator, outcome);
}

void emulator_run_image(struct emulator *emulator, const struct image *image, enum operands operands,
                        struct outcome *outcome) {
    choose_manner(emulator, operands);
    enter(emulator, image->entry);
    set_memory(emulator, image->code, image->code_size, image->data, image->data_size);
    interpret(emulator);
    read_outcome(emulator, outcome);
    finish(emulator, outcome);
}

unsigned emulator_count_operations(struct emulator *emulator, const struct sample *sample, bool cuts,
                                   unsigned width, char **text) {
    emulator->operands = OPERANDS_SYMBOLIC;
    emulator->mixes = false;
    emulator->cuts = cuts ? UINT64_MAX : 0;
    execute(emulator, sample);
    struct machine *machine = &emulator->driver->machine;
    const struct expr *root =
        value_expr(machine->pool, machine->registers[x86_slot(machine->arch, X86_AX)], width);
    *text = expr_print(root, 1000);

    unsigned count = 0;
    struct expr_walk walk = {0};
    struct expr_memo seen = {0};
    expr_walk_start(&walk, root);
    for (const struct expr *term; (term = expr_walk_next(&walk, &seen));) {
        expr_memo_add(&seen, term);
        count += term->operation > OP_SEXT && !(term->operation == OP_NOT && term->width == 1);
    }
    expr_walk_release(&walk);
    expr_memo_release(&seen);
    free_states(emulator->driver);
    return count;
}
