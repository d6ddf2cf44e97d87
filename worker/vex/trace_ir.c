#include "worker/vex/trace_ir.h"

#include <assert.h>

enum { PLACES = ARCH_MAX_SLOTS + TRACE_MAX_TEMPORARIES, ARGUMENTS_OFFSET = 32 };

/* An atom of type I64, zero-extended as a slot's bits are. */
struct atom {
    IRExpr *expr;
    unsigned fits;
};

struct translation {
    IRSB *ir;
    struct driver *driver;
    struct arena *arena;
    struct atom base;         /* the driver's address */
    struct atom held[PLACES]; /* by place in the frame; NULL until read or written */
    IRExpr *stored[PLACES];   /* what the frame has */
    struct trace_exit resume; /* the last op before which the interpreter could go on */
    struct atom resume_held[TRACE_MAX_TEMPORARIES];
};

static struct atom constant(uint64_t bits) {
    return (struct atom){IRExpr_Const(IRConst_U64(bits)), 64 - (unsigned)__builtin_clzll(bits | 1)};
}

static IRExpr *bind(struct translation *to, IRType type, IRExpr *expr) {
    IRTemp temporary = newIRTemp(to->ir->tyenv, type);
    addStmtToIRSB(to->ir, IRStmt_WrTmp(temporary, expr));
    return IRExpr_RdTmp(temporary);
}

static struct atom word(struct translation *to, IRExpr *expr, unsigned fits) {
    return (struct atom){bind(to, Ity_I64, expr), fits};
}

static struct atom binary(struct translation *to, IROp operation, struct atom a, struct atom b) {
    return word(to, IRExpr_Binop(operation, a.expr, b.expr), 64);
}

static bool is_constant(struct atom a, uint64_t *bits) {
    if (a.expr->tag == Iex_Const) *bits = a.expr->Iex.Const.con->Ico.U64;
    return a.expr->tag == Iex_Const;
}

static struct atom add(struct translation *to, struct atom a, struct atom b) {
    uint64_t bits = 0;
    return is_constant(b, &bits) && !bits ? a : binary(to, Iop_Add64, a, b);
}

static struct atom shift(struct translation *to, IROp operation, struct atom a, unsigned amount) {
    if (!amount) return a;
    unsigned fits = operation == Iop_Shl64   ? a.fits + amount
                    : operation == Iop_Shr64 ? a.fits - MIN(a.fits - 1, amount)
                                             : 64;
    return word(to, IRExpr_Binop(operation, a.expr, IRExpr_Const(IRConst_U8((UChar)amount))), MIN(fits, 64U));
}

/* By the logarithm of a size in bytes. */
static const struct {
    IRType type;
    IROp narrow, widen, widen_signed;
} sizes[] = {{Ity_I8, Iop_64to8, Iop_8Uto64, Iop_8Sto64},
             {Ity_I16, Iop_64to16, Iop_16Uto64, Iop_16Sto64},
             {Ity_I32, Iop_64to32, Iop_32Uto64, Iop_32Sto64},
             {Ity_I64, Iop_INVALID, Iop_INVALID, Iop_INVALID}};

static bool is_whole_bytes(unsigned width) { return width == 8 || width == 16 || width == 32; }
static unsigned size_index(unsigned width) { return (unsigned)__builtin_ctz(width) - 3; }

static IRExpr *narrowed(struct translation *to, struct atom a, unsigned width) {
    return width == 64 ? a.expr
                       : bind(to, sizes[size_index(width)].type,
                              IRExpr_Unop(sizes[size_index(width)].narrow, a.expr));
}

static struct atom widened(struct translation *to, IRExpr *expr, unsigned width) {
    return width == 64 ? (struct atom){expr, 64}
                       : word(to, IRExpr_Unop(sizes[size_index(width)].widen, expr), width);
}

static struct atom cut(struct translation *to, struct atom a, unsigned width) {
    if (a.fits <= width) return a;
    if (is_whole_bytes(width)) return widened(to, narrowed(to, a, width), width);
    return (struct atom){binary(to, Iop_And64, a, constant(bits_mask(width))).expr, width};
}

static struct atom extend(struct translation *to, struct atom a, unsigned width) {
    if (a.fits < width || width == 64) return a;
    if (is_whole_bytes(width))
        return word(to, IRExpr_Unop(sizes[size_index(width)].widen_signed, narrowed(to, a, width)), 64);
    return shift(to, Iop_Sar64, shift(to, Iop_Shl64, a, 64 - width), 64 - width);
}

static IRExpr *differ(struct translation *to, struct atom a, struct atom b) {
    return bind(to, Ity_I1, IRExpr_Binop(Iop_CmpNE64, a.expr, b.expr));
}

static IRExpr *compare(struct translation *to, enum operation operation, unsigned width, struct atom a,
                       struct atom b) {
    static const IROp comparisons[][2] = {
        [OP_EQ] = {Iop_CmpEQ32, Iop_CmpEQ64},    [OP_NE] = {Iop_CmpNE32, Iop_CmpNE64},
        [OP_ULT] = {Iop_CmpLT32U, Iop_CmpLT64U}, [OP_ULE] = {Iop_CmpLE32U, Iop_CmpLE64U},
        [OP_SLT] = {Iop_CmpLT32S, Iop_CmpLT64S}, [OP_SLE] = {Iop_CmpLE32S, Iop_CmpLE64S}};
    if (width == 32)
        return bind(to, Ity_I1,
                    IRExpr_Binop(comparisons[operation][0], narrowed(to, a, 32), narrowed(to, b, 32)));
    struct atom (*fit)(struct translation *, struct atom, unsigned) = operation >= OP_SLT ? extend : cut;
    a = fit(to, a, width);
    b = fit(to, b, width);
    return bind(to, Ity_I1, IRExpr_Binop(comparisons[operation][1], a.expr, b.expr));
}

static uint64_t apply_plainly(const struct op *op, uint64_t a, uint64_t b) {
    return operation_apply(op->operation, op->width, a & bits_mask(op->width), b & bits_mask(op->width));
}

static struct atom call_back(struct translation *to, void *function, IRExpr **arguments) {
    IRTemp result = newIRTemp(to->ir->tyenv, Ity_I64);
    addStmtToIRSB(to->ir, IRStmt_Dirty(unsafeIRDirty_1_N(result, 0, "helper", function, arguments)));
    return (struct atom){IRExpr_RdTmp(result), 64};
}

/* NULL unless the amount is certainly less than 64, where the host's shift gives the same bits. */
static struct atom apply_shift(struct translation *to, const struct op *op, struct atom a, struct atom b) {
    IROp operation = op->operation == OP_SHL ? Iop_Shl64 : op->operation == OP_LSHR ? Iop_Shr64 : Iop_Sar64;
    if (b.fits > MIN(6U, op->width)) return (struct atom){0};
    if (operation != Iop_Shl64) a = operation == Iop_Shr64 ? cut(to, a, op->width) : extend(to, a, op->width);
    uint64_t amount = 0;
    if (is_constant(b, &amount)) return shift(to, operation, a, (unsigned)amount);
    return word(to, IRExpr_Binop(operation, a.expr, narrowed(to, b, 8)), 64);
}

static struct atom apply(struct translation *to, const struct op *op, struct atom a, struct atom b) {
    static const IROp direct[] = {[OP_ADD] = Iop_Add64, [OP_SUB] = Iop_Sub64, [OP_MUL] = Iop_Mul64,
                                  [OP_AND] = Iop_And64, [OP_OR] = Iop_Or64,   [OP_XOR] = Iop_Xor64};
    struct atom result = {0};
    if (operation_compares(op->operation))
        return word(to, IRExpr_Unop(Iop_1Uto64, compare(to, op->operation, op->width, a, b)), 1);
    if (op->operation >= OP_SHL)
        result = apply_shift(to, op, a, b);
    else if (op->operation == OP_NOT)
        result = word(to, IRExpr_Unop(Iop_Not64, a.expr), 64);
    else if (direct[op->operation])
        result = binary(to, direct[op->operation], a, b);
    if (op->operation == OP_AND) result.fits = MIN(a.fits, b.fits);
    if (op->operation == OP_OR || op->operation == OP_XOR) result.fits = MAX(a.fits, b.fits);
    if (result.expr) return cut(to, result, op->width);
    return (struct atom){
        call_back(to, apply_plainly, mkIRExprVec_3(constant((uintptr_t)op).expr, a.expr, b.expr)).expr,
        op->width};
}

/* Constants lie outside the frame. */
static size_t place_of(const struct driver *driver, const struct value *value) {
    size_t place = ((uintptr_t)value - (uintptr_t)driver->frame) / sizeof *value;
    return place < G_N_ELEMENTS(driver->frame) ? place : SIZE_MAX;
}

static int offset_of(size_t place, size_t field) {
    return (int)(offsetof(struct driver, frame) - offsetof(struct driver, workspace) +
                 place * sizeof(struct value) + field);
}

static struct atom get(struct translation *to, const struct value *value) {
    size_t place = place_of(to->driver, value);
    if (place == SIZE_MAX) return constant(value->bits);
    if (!to->held[place].expr) {
        to->held[place] = word(to, IRExpr_Get(offset_of(place, offsetof(struct value, bits)), Ity_I64),
                               to->driver->machine.arch->registers[place].size * 8U);
        to->stored[place] = to->held[place].expr;
    }
    return to->held[place];
}

/* Returns whether that changes a register. */
static bool put(struct translation *to, const struct value *value, struct atom atom) {
    size_t place = place_of(to->driver, value);
    g_assert(place < PLACES);
    to->held[place] = atom;
    return place < ARCH_MAX_SLOTS;
}

static void store_place(struct translation *to, size_t place, IRExpr *expr) {
    if (!expr || (to->stored[place] && eqIRAtom(to->stored[place], expr))) return;
    addStmtToIRSB(to->ir, IRStmt_Put(offset_of(place, offsetof(struct value, bits)), expr));
    to->stored[place] = expr;
}

/* The values that an op reads, and then those that it writes. */
struct operands {
    const struct value *values[BUILDER_MAX_ARGUMENTS + 1];
    size_t reads, count;
};

static struct operands operands_of(const struct op *op) {
    switch (op->code) {
    case CODE_JUMP:
    case CODE_SYSTEM_CALL: return (struct operands){0};
    case CODE_MOVE_2: return (struct operands){{op->a, op->c, op->to, op->b}, 2, 4};
    case CODE_ITE: return (struct operands){{op->a, op->b, op->c, op->to}, 3, 4};
    case CODE_STORE_1 ... CODE_STORE_8: return (struct operands){{op->a, op->b, op->c}, 3, 3};
    case CODE_JUMP_TO: return (struct operands){{op->a}, 1, 1};
    default: break;
    }
    struct operands operands = {{op->a, op->b}, op->b ? 2 : 1, 0};
    if (op->code == CODE_CALL) {
        operands.reads = op->call->count;
        memcpy(operands.values, op->call->arguments, op->call->count * sizeof *operands.values);
    }
    operands.values[operands.reads] = op->to;
    operands.count = operands.reads + (op->to != NULL);
    return operands;
}

bool trace_ir_supports(const struct op *op, const struct driver *driver) {
    struct operands operands = operands_of(op);
    for (size_t i = 0; i < operands.count; i++)
        if (place_of(driver, operands.values[i]) + 1 > PLACES) return false;
    return op->code == CODE_CALL ? op->call->is_pure : op->code != CODE_SYSTEM_CALL;
}

static uint64_t live_temporaries(const struct driver *driver, const struct block *block,
                                 const struct op *from) {
    uint64_t live = 0;
    for (const struct op *op = block->ops + block->op_count; op-- > from;) {
        struct operands operands = operands_of(op);
        /* The second move of a pair may read what the first writes, so writes come off before reads go on. */
        for (size_t i = operands.count; i-- > 0;) {
            size_t temporary = place_of(driver, operands.values[i]) - ARCH_MAX_SLOTS;
            if (temporary >= TRACE_MAX_TEMPORARIES) continue;
            live = i < operands.reads ? live | UINT64_C(1) << temporary : live & ~(UINT64_C(1) << temporary);
        }
    }
    return live;
}

/* Ops that only compute temporaries can be run again, so an exit goes back before them and stores fewer. */
static void resume_at(struct translation *to, struct op *op) {
    to->resume.op = op;
    memcpy(to->resume_held, to->held + ARCH_MAX_SLOTS, sizeof to->resume_held);
}

/* Brings the frame up to date, and returns the exit's address. */
static IRConst *prepare_exit(struct translation *to, const struct op *hasty) {
    struct trace_exit exit = to->resume;
    exit.hasty = hasty;
    exit.temporaries = exit.op->code == CODE_JUMP ? 0 : live_temporaries(to->driver, exit.block, exit.op);
    for (size_t slot = 0; slot < ARCH_MAX_SLOTS; slot++) store_place(to, slot, to->held[slot].expr);
    for (size_t i = 0; i < TRACE_MAX_TEMPORARIES; i++)
        if (exit.temporaries >> i & 1) store_place(to, ARCH_MAX_SLOTS + i, to->resume_held[i].expr);
    return IRConst_U64((uintptr_t)arena_copy(to->arena, &exit, sizeof exit));
}

static void exit_if(struct translation *to, IRExpr *condition, const struct op *hasty) {
    IRConst *exit = prepare_exit(to, hasty);
    addStmtToIRSB(to->ir, IRStmt_Exit(condition, Ijk_Boring, exit, TRACE_EXIT_OFFSET));
}

static struct atom load_field(struct translation *to, struct atom address, size_t offset) {
    return word(to, IRExpr_Load(Iend_LE, Ity_I64, add(to, address, constant(offset)).expr), 64);
}

static struct atom mask(struct translation *to, struct atom a, uint64_t bits) {
    return binary(to, Iop_And64, a, constant(bits));
}

static struct atom marks_at(struct translation *to, struct atom shadow, struct atom address, unsigned size) {
    static const struct shadow unmarked;
    shadow = word(
        to, IRExpr_ITE(differ(to, shadow, constant(0)), shadow.expr, constant((uintptr_t)&unmarked).expr),
        64);
    struct atom at = add(to, shadow, mask(to, shift(to, Iop_Shr64, address, 3), PAGE_BYTES / 8 - 1));
    struct atom marks = widened(to, bind(to, Ity_I16, IRExpr_Load(Iend_LE, Ity_I16, at.expr)), 16);
    return mask(to, word(to, IRExpr_Binop(Iop_Shr64, marks.expr, narrowed(to, mask(to, address, 7), 8)), 16),
                bits_mask(size));
}

/* As tlb_find and shadow_marked. */
static IRExpr *host_address(struct translation *to, const struct op *op, size_t tlb) {
    static_assert(sizeof(struct tlb_entry) == 1 << 5, "entries are found by a shift");
    struct atom a = get(to, op->a);
    struct atom address = cut(to, add(to, a, get(to, op->b)), to->driver->machine.arch->word_size * 8U);
    struct atom entry =
        add(to, to->base, mask(to, shift(to, Iop_Shr64, address, PAGE_BITS - 5), (TLB_ENTRIES - 1) << 5));
    struct atom wanted =
        binary(to, Iop_Or64, add(to, address, constant(op->width - 1U)), constant(PAGE_BYTES - 1));
    size_t tag = op->meets_shadows ? offsetof(struct tlb_entry, tag) : offsetof(struct tlb_entry, plain_tag);
    exit_if(to, differ(to, wanted, load_field(to, entry, tlb + tag)), op->meets_shadows ? NULL : op);
    if (op->meets_shadows) {
        struct atom shadow = load_field(to, entry, tlb + offsetof(struct tlb_entry, shadow));
        exit_if(to, differ(to, marks_at(to, shadow, address, op->width), constant(0)), NULL);
    }
    return add(to, address, load_field(to, entry, tlb + offsetof(struct tlb_entry, displacement))).expr;
}

/* Between the guest's byte order and the host's. The back end has no instruction for it. */
static struct atom reordered(struct translation *to, struct atom a, unsigned width) {
    if (!to->driver->machine.arch->big_endian || width == 8) return a;
    uint64_t bits = 0;
    if (is_constant(a, &bits)) return constant(bits_swapped(bits, width / 8));
    for (unsigned half = 8; half < width; half *= 2) {
        uint64_t low_halves = bits_mask(width) / ((UINT64_C(1) << half) + 1);
        a = binary(to, Iop_Or64, mask(to, shift(to, Iop_Shr64, a, half), low_halves),
                   shift(to, Iop_Shl64, mask(to, a, low_halves), half));
    }
    return (struct atom){a.expr, width};
}

/* The arguments are values in the workspace, whose terms stay NULL. A value's bits are returned as a word is.
 */
static struct atom call(struct translation *to, const struct op_call *helper) {
    static_assert(offsetof(struct driver, machine) == 0 && offsetof(struct value, bits) == 0,
                  "they are passed as such");
    for (size_t i = 0; i < helper->count; i++)
        addStmtToIRSB(to->ir, IRStmt_Put((int)(ARGUMENTS_OFFSET + i * sizeof(struct value)),
                                         get(to, helper->arguments[i]).expr));
    struct atom arguments =
        add(to, to->base, constant(offsetof(struct driver, workspace) + ARGUMENTS_OFFSET));
    return call_back(to, helper->function,
                     mkIRExprVec_3(to->base.expr, arguments.expr, constant(helper->parameter).expr));
}

static struct atom result_of(struct translation *to, const struct op *op) {
    if (op->code == CODE_CALL) return call(to, op->call);
    struct atom a = get(to, op->a), b = op->b ? get(to, op->b) : a;
    switch (op->code) {
    case CODE_MOVE:
    case CODE_DECIDE: return a;
    case CODE_EXTRACT: return cut(to, shift(to, Iop_Shr64, a, op->shift), op->width);
    case CODE_SEXT: return cut(to, extend(to, a, op->shift), op->width);
    case CODE_CONCAT:
        a = shift(to, Iop_Shl64, cut(to, a, op->width), op->shift);
        return (struct atom){binary(to, Iop_Or64, a, cut(to, b, op->shift)).expr,
                             (unsigned)op->width + op->shift};
    case CODE_ITE: {
        struct atom c = get(to, op->c);
        return word(to, IRExpr_ITE(differ(to, a, constant(0)), b.expr, c.expr), MAX(b.fits, c.fits));
    }
    case CODE_LOAD_1 ... CODE_LOAD_8: {
        IRType type = sizes[size_index(op->width * 8U)].type;
        IRExpr *address = host_address(to, op, offsetof(struct driver, readable));
        struct atom data = widened(to, bind(to, type, IRExpr_Load(Iend_LE, type, address)), op->width * 8U);
        return reordered(to, data, op->width * 8U);
    }
    default: return apply(to, op, a, b);
    }
}

/* Returns whether the op has done something that must not be done twice. */
static bool translate_op(struct translation *to, const struct op *op) {
    switch (op->code) {
    case CODE_MOVE_2: {
        bool is_register = put(to, op->to, get(to, op->a));
        return put(to, op->b, get(to, op->c)) || is_register;
    }
    case CODE_STORE_1 ... CODE_STORE_8: {
        IRExpr *address = host_address(to, op, offsetof(struct driver, writable));
        struct atom data = reordered(to, get(to, op->c), op->width * 8U);
        addStmtToIRSB(to->ir, IRStmt_Store(Iend_LE, address, narrowed(to, data, op->width * 8U)));
        return true;
    }
    case CODE_FAULT_IF: exit_if(to, differ(to, get(to, op->a), constant(0)), NULL); return false;
    default: return put(to, op->to, result_of(to, op));
    }
}

/* Leaves unless control goes on as the trace does. `op` is a branch, an EXIT_IF or a JUMP_TO. */
static void guard(struct translation *to, struct op *op, const struct op *jump) {
    struct atom a = get(to, op->a);
    if (op->code == CODE_JUMP_TO) {
        resume_at(to, op);
        exit_if(to, differ(to, a, constant(op->link->address)), NULL);
        return;
    }
    bool is_taken = jump == op + 1;
    IRExpr *holds = op->code == CODE_EXIT_IF ? differ(to, a, constant(0))
                                             : compare(to, op->operation, op->width, a, get(to, op->b));
    struct op *resume = to->resume.op;
    if (op->code != CODE_EXIT_IF || !is_taken) to->resume.op = is_taken ? op + 2 : op + 1;
    exit_if(to, is_taken ? bind(to, Ity_I1, IRExpr_Unop(Iop_Not1, holds)) : holds, NULL);
    to->resume.op = resume;
}

static void translate_block(struct translation *to, struct trace_step step, bool is_last) {
    to->resume.block = step.block;
    resume_at(to, step.block->ops);
    for (struct op *op = step.block->ops; op != step.jump || (op->code == CODE_JUMP_TO && !is_last); op++) {
        bool leaves = op->code == CODE_JUMP_TO || op->code >= CODE_BRANCH_EQ_1;
        if (leaves || op->code == CODE_EXIT_IF)
            guard(to, op, step.jump);
        else if (translate_op(to, op))
            resume_at(to, op + 1);
        if (leaves) break;
        if (op->code == CODE_EXIT_IF && step.jump != op + 1) op++;
    }
}

/* Compiled code keeps only the bits of a value, so every register that it touches must be concrete. */
static void check_registers(struct translation *to, const struct trace_step *steps, size_t count) {
    bool is_checked[ARCH_MAX_SLOTS] = {false};
    struct atom terms = constant(0);
    for (const struct trace_step *step = steps; step < steps + count; step++) {
        for (size_t i = 0; i < step->block->op_count; i++) {
            struct operands operands = operands_of(&step->block->ops[i]);
            for (size_t k = 0; k < operands.count; k++) {
                size_t slot = place_of(to->driver, operands.values[k]);
                if (slot >= ARCH_MAX_SLOTS || is_checked[slot]) continue;
                is_checked[slot] = true;
                terms =
                    binary(to, Iop_Or64, terms,
                           word(to, IRExpr_Get(offset_of(slot, offsetof(struct value, expr)), Ity_I64), 64));
            }
        }
    }
    exit_if(to, differ(to, terms, constant(0)), NULL);
}

IRSB *trace_ir_build(const struct trace_step *steps, size_t count, struct driver *driver, struct trace *trace,
                     struct arena *arena) {
    struct translation to = {emptyIRSB(), driver, arena,
                             .resume = {.trace = trace, .block = steps->block, .op = steps->block->ops}};
    to.base = word(&to, IRExpr_Get(TRACE_DRIVER_OFFSET, Ity_I64), 64);
    check_registers(&to, steps, count);
    for (size_t i = 0; i < count; i++) {
        to.resume.blocks = (uint32_t)i;
        to.resume.instructions += i ? steps[i - 1].jump->instructions : 0;
        translate_block(&to, steps[i], i + 1 == count);
    }
    resume_at(&to, steps[count - 1].jump);
    to.ir->next = IRExpr_Const(prepare_exit(&to, NULL));
    to.ir->jumpkind = Ijk_Boring;
    to.ir->offsIP = TRACE_EXIT_OFFSET;
    return to.ir;
}
