/* Each op has a fast path for concrete operands and pages in the TLB. Everything else goes to run_slowly,
 * which is also the plain definition of what the ops mean. */
#include "worker/vex/interpreter.h"

#include "worker/state/access.h"

/* Field by field: one wide load of a value that two stores have just written would stall. */
static inline void move(volatile struct value *to, const volatile struct value *from) {
    to->bits = from->bits;
    to->expr = from->expr;
}

static struct value address_of(struct machine *machine, const struct op *op) {
    return value_add(machine->pool, machine->arch->word_size * 8U, *op->a, *op->b);
}

/* Processors that add only whole registers store the low half of a sum, which is a sum of 32 bits. */
static struct value stored_value(struct machine *machine, const struct op *op) {
    return op->width == 4 ? value_extract(machine->pool, *op->c, 0, 32) : *op->c;
}

static struct value call_helper(struct machine *machine, const struct op_call *call) {
    struct value arguments[BUILDER_MAX_ARGUMENTS];
    for (size_t i = 0; i < call->count; i++) move(&arguments[i], call->arguments[i]);
    return call->function(machine, arguments, call->parameter);
}

static __attribute__((noinline)) void run_slowly(struct machine *machine, const struct op *op) {
    struct expr_pool *pool = machine->pool;
    switch (op->code) {
    case CODE_EXTRACT: *op->to = value_extract(pool, *op->a, op->shift, op->width); break;
    case CODE_CONCAT: *op->to = value_concat(pool, *op->a, op->width, *op->b, op->shift); break;
    case CODE_SEXT: *op->to = value_sext(pool, *op->a, op->shift, op->width); break;
    case CODE_ITE: *op->to = value_ite(pool, *op->a, *op->b, *op->c); break;
    case CODE_LOAD_1 ... CODE_LOAD_8:
        *op->to = access_load(machine, address_of(machine, op), op->width);
        break;
    case CODE_STORE_1 ... CODE_STORE_8:
        access_store(machine, address_of(machine, op), op->width, stored_value(machine, op));
        break;
    case CODE_DECIDE: *op->to = value_of(machine_decide(machine, *op->a)); break;
    case CODE_FAULT_IF:
        if (machine_decide(machine, *op->a)) machine_fault(machine, (int)op->parameter);
        break;
    default: *op->to = value_apply(pool, op->operation, op->width, *op->a, *op->b);
    }
}

/* Returns the JUMP to take. */
static __attribute__((noinline)) struct op *branch_slowly(struct driver *driver, struct op *op) {
    struct value holds = value_apply(driver->machine.pool, op->operation, op->width, *op->a, *op->b);
    if (holds.expr)
        holds =
            value_of(driver_branch(driver, holds.expr, op[1].parameter, op[2].parameter) == op[1].parameter);
    return holds.bits ? op + 1 : op + 2;
}

#define NEXT goto *handlers[(++op)->code] // NOLINT(bugprone-macro-parentheses): a statement

#define RESULT(is_symbolic, concrete)         \
    if (G_UNLIKELY(is_symbolic)) goto slowly; \
    *op->to = value_of(concrete);             \
    NEXT;

#define EITHER_SYMBOLIC ((uintptr_t)op->a->expr | (uintptr_t)op->b->expr)
#define APPLIED(name, width) \
    operation_apply(OP_##name, width, op->a->bits &bits_mask(width), op->b->bits &bits_mask(width))

#define APPLY_HANDLER(name, width) do_##name##_##width : RESULT(EITHER_SYMBOLIC, APPLIED(name, width))

/* Repeated in each branch, so that the processor predicts each one's next op separately. */
#define TAKE_JUMP(jump)                                            \
    op = (jump);                                                   \
    op->taken++;                                                   \
    if (G_UNLIKELY(!op->link || op->link->chain_stamp != stamp ||  \
                   state->block_count + 1 >= driver->block_limit)) \
        goto relink;                                               \
    state->block_count++;                                          \
    driver->instructions += op->instructions;                      \
    block = op->link;                                              \
    ENTER_BLOCK

#define ENTER_BLOCK                                 \
    if (G_UNLIKELY(--block->warmup <= 0)) goto hot; \
    op = block->ops;                                \
    goto *handlers[op->code];

#define BRANCH_HANDLER(name, width)                                                     \
    do_BRANCH_##name##_##width : if (G_UNLIKELY(EITHER_SYMBOLIC)) goto symbolic_branch; \
    if (APPLIED(name, width)) {                                                         \
        TAKE_JUMP(op + 1)                                                               \
    }                                                                                   \
    TAKE_JUMP(op + 2)

#define FIND_ENTRY(tlb, size, is_symbolic)                                         \
    if (G_UNLIKELY(is_symbolic)) goto slowly;                                      \
    address = (op->a->bits + op->b->bits) & address_mask;                          \
    entry = tlb_find(&driver->tlb, address, size);                                 \
    if (G_UNLIKELY(!entry)) goto slowly;                                           \
    if (entry->shadow) {                                                           \
        op->meets_shadows = true;                                                  \
        if (shadow_marked(entry->shadow, address % PAGE_BYTES, size)) goto slowly; \
    }

#define MEMORY_HANDLERS(name, size, type, ordered)                           \
    do_LOAD_##name : {                                                       \
        FIND_ENTRY(readable, size, EITHER_SYMBOLIC)                          \
        type data;                                                           \
        memcpy(&data, tlb_bytes(entry, address), size);                      \
        *op->to = value_of(ordered(data));                                   \
        NEXT;                                                                \
    }                                                                        \
    do_STORE_##name : {                                                      \
        FIND_ENTRY(writable, size, EITHER_SYMBOLIC | (uintptr_t)op->c->expr) \
        type data = ordered((type)op->c->bits);                              \
        memcpy(tlb_bytes(entry, address), &data, size);                      \
        NEXT;                                                                \
    }

#define APPLY_LABEL(name, width) &&do_##name##_##width,
#define BRANCH_LABEL(name, width) &&do_BRANCH_##name##_##width,

// clang-format off
// NOLINTNEXTLINE(readability-function-size): threaded code needs all its handlers in one function
void interpreter_run(struct driver *driver, struct block *block, struct recent_blocks *recent, struct tracer *tracer) {
    static const void *const handlers[] = {
#define X(name) &&do_##name,
        OP_CODES(X)
#undef X
#define X(name, ...) OP_WIDTHS(APPLY_LABEL, name)
        OPERATIONS_ARITHMETIC(X) OPERATIONS_COMPARISON(X)
#undef X
#define X(name, ...) OP_WIDTHS(BRANCH_LABEL, name)
        OPERATIONS_COMPARISON(X)
#undef X
    };
    struct machine *machine = &driver->machine;
    struct state *state = driver->state;
    const uint64_t stamp = state->memory.code_stamp, address_mask = bits_mask(machine->arch->word_size * 8U);
    const struct tlb_entry *entry = NULL;
    uint64_t address = 0;
    struct op *op = block->ops;
    goto *handlers[op->code];

#define X(name, ...) OP_WIDTHS(APPLY_HANDLER, name)
    OPERATIONS_ARITHMETIC(X) OPERATIONS_COMPARISON(X)
#undef X
#define X(name, ...) OP_WIDTHS(BRANCH_HANDLER, name)
    OPERATIONS_COMPARISON(X)
#undef X
    MEMORY_HANDLERS(1, 1, uint8_t, (uint8_t))
    MEMORY_HANDLERS(2, 2, uint16_t, GUINT16_TO_LE)
    MEMORY_HANDLERS(4, 4, uint32_t, GUINT32_TO_LE)
    MEMORY_HANDLERS(8, 8, uint64_t, GUINT64_TO_LE)
    MEMORY_HANDLERS(BIG_2, 2, uint16_t, GUINT16_TO_BE)
    MEMORY_HANDLERS(BIG_4, 4, uint32_t, GUINT32_TO_BE)
    MEMORY_HANDLERS(BIG_8, 8, uint64_t, GUINT64_TO_BE)

do_MOVE:
    move(op->to, op->a);
    NEXT;
do_MOVE_2:
    move(op->to, op->a);
    move(op->b, op->c);
    NEXT;
do_EXTRACT:
    RESULT(op->a->expr, op->a->bits >> op->shift & op->parameter)
do_CONCAT:
    RESULT(EITHER_SYMBOLIC, (op->a->bits & bits_mask(op->width)) << op->shift | (op->b->bits & bits_mask(op->shift)))
do_SEXT:
    RESULT(op->a->expr, (uint64_t)bits_signed(op->a->bits, op->shift) & bits_mask(op->width))
do_ITE:
    if (G_UNLIKELY(op->a->expr)) goto slowly;
    move(op->to, op->a->bits ? op->b : op->c);
    NEXT;
do_CALL:
    machine->address = block->address + op->offset;
    *op->to = call_helper(machine, op->call);
    NEXT;
do_DECIDE:
    RESULT(op->a->expr, op->a->bits)
do_FAULT_IF:
    if (G_UNLIKELY(!value_is(*op->a, 0))) goto slowly;
    NEXT;
do_APPLY:
slowly:
    machine->address = block->address + op->offset;
    run_slowly(machine, op);
    NEXT;

do_EXIT_IF:
    op += !op->a->bits;
    NEXT;
symbolic_branch:
    machine->address = block->address + op->offset;
    op = branch_slowly(driver, op);
do_JUMP:
    TAKE_JUMP(op)
relink:
    address = op->parameter;
    op->link = block = *recent_block(recent, address, block_mode(machine));
    if (block && block->address != address) op->link = NULL;
    goto leave_block;
do_JUMP_TO:
    op->taken++;
    address = op->a->expr ? block->address + op->offset : op->a->bits;
    block = op->a->expr ? NULL : *recent_block(recent, address, 0);
    op->fickleness += (block != op->link) * 15 - (op->fickleness + 15) / 16;
    op->link = block;
    if (G_UNLIKELY(op->a->expr)) machine_jump(machine, *op->a);
    goto leave_block;
hot: {
    struct block *resumed = block;
    op = tracer_run(tracer, &resumed);
    block = resumed;
    goto *handlers[op->code];
}
do_SYSTEM_CALL:
    address = op->parameter;
    block = NULL;
    state->phase = PHASE_SYSTEM_CALL;
leave_block:
    driver->instructions += op->instructions;
    if (++state->block_count < driver->block_limit && block && block->address == address && block->chain_stamp == stamp) {
        ENTER_BLOCK
    }
    machine->address = address;
}
// clang-format on
