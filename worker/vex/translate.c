/* The statements and expressions of one instruction's IR. Expressions are trees no deeper than VEX's source
 * nests them, so they are walked by recursion. */
#include "worker/state/access.h"
#include "worker/vex/survey.h"

#include <signal.h>
#include <string.h>

enum { MAX_TEMPORARIES = 1024, ARRAY_LENGTH = 8 };

static unsigned width_of(IRType type) {
    switch (type) {
    case Ity_I1: return 1;
    case Ity_I8: return 8;
    case Ity_I16:
    case Ity_F16: return 16;
    case Ity_I32:
    case Ity_F32:
    case Ity_D32: return 32;
    case Ity_I64:
    case Ity_F64:
    case Ity_D64: return 64;
    case Ity_V256: return 256;
    default: return 128;
    }
}

struct operand operand_zero(struct lifter *lifter, unsigned width) {
    struct word zero = lifter_constant(lifter, 0);
    return (struct operand){width, {zero, zero, zero, zero}};
}

/* Any operand will do after a failure, since nothing runs. */
static struct operand unsupported(struct lifter *lifter) {
    lifter_unsupported(lifter);
    return operand_zero(lifter, 64);
}

static bool has_ended(const struct lifter *lifter) { return lifter->ending.kind != ENDING_NONE; }

static unsigned slot_width(const struct lifter *lifter, unsigned slot) {
    return 8 * lifter->arch->registers[slot].size;
}

static struct register_byte place_of(const struct lifter *lifter, unsigned offset) {
    struct register_byte place = lifter->layout[offset];
    if (lifter->rename_slot && place.slot != DECODER_INSTRUCTION_POINTER)
        place.slot = lifter->rename_slot(place.slot);
    return place;
}

/* A field that has no slot gives an operand of width 0, which is an error only if it is used. */
static struct operand get_register(struct lifter *lifter, unsigned offset, unsigned width) {
    struct operand result = {.width = width};
    if (lifter->processor->get_field && lifter->processor->get_field(lifter, offset, width, &result))
        return result;
    for (unsigned i = 0; i < operand_words(width); i++) {
        struct register_byte place = place_of(lifter, offset + 8 * i);
        if (place.slot == DECODER_INSTRUCTION_POINTER) return lifter->target;
        if (place.slot == ARCH_NO_SLOT) return (struct operand){0};
        result.words[i] = builder_get(lifter->builder, place.slot);
        if (width < slot_width(lifter, place.slot))
            result.words[i] = builder_extract(lifter->builder, result.words[i], 8 * place.position, width);
        if (is_probed(lifter))
            result.words[i] = probe_register(lifter, PROBE_REGISTER_READ, place.slot, 8 * place.position,
                                             width, result.words[i]);
    }
    return result;
}

void lifter_put_bits(struct lifter *lifter, unsigned slot, unsigned lowest, unsigned width,
                     struct word bits) {
    struct builder *builder = lifter->builder;
    unsigned whole = slot_width(lifter, slot), top = lowest + width;
    if (is_probed(lifter)) bits = probe_register(lifter, PROBE_REGISTER_WRITE, slot, lowest, width, bits);
    if (width > whole) bits = builder_extract(builder, bits, 0, whole);
    if (lowest) bits = builder_concat(builder, bits, width, builder_get(builder, slot), lowest);
    if (top < whole) {
        struct word above = builder_extract(builder, builder_get(builder, slot), top, whole - top);
        bits = builder_concat(builder, above, whole - top, bits, top);
    }
    builder_put(builder, slot, bits);
    if (slot < lifter->arch->flag_count) lifter->put_flags = true;
}

/* The fields that have no slot are VEX's bookkeeping. */
static void put_register(struct lifter *lifter, unsigned offset, struct operand data) {
    if (lifter->processor->put_field && lifter->processor->put_field(lifter, offset, data)) return;
    for (unsigned i = 0; i < operand_words(data.width); i++) {
        struct register_byte place = place_of(lifter, offset + 8 * i);
        if (place.slot == DECODER_INSTRUCTION_POINTER)
            lifter->target = data;
        else if (place.slot != ARCH_NO_SLOT)
            lifter_put_bits(lifter, place.slot, 8 * place.position, MIN(data.width, 64), data.words[i]);
    }
}

static struct element find_element(struct lifter *lifter, const IRRegArray *array, struct word index,
                                   int bias) {
    g_assert(array->nElems == ARRAY_LENGTH);
    return (struct element){place_of(lifter, array->base).slot, width_of(array->elemTy),
                            lifter_apply(lifter, OP_ADD, 32, index, bias)};
}

static struct value select_element(struct machine *machine, const struct value *arguments, uint64_t unused) {
    (void)unused;
    if (!arguments[0].expr) return arguments[1 + arguments[0].bits];
    return value_select(machine->pool, arguments[0], 64, arguments + 1, ARRAY_LENGTH);
}

struct word lifter_get_element(struct lifter *lifter, struct element element) {
    struct builder *builder = lifter->builder;
    struct word index = lifter_apply(lifter, OP_AND, 32, element.index, ARRAY_LENGTH - 1);
    if (element.width == 8) {
        struct word shift = lifter_apply(lifter, OP_SHL, 32, index, 3);
        return builder_extract(
            builder, builder_apply(builder, OP_LSHR, 64, builder_get(builder, element.first_slot), shift), 0,
            8);
    }
    struct word arguments[1 + ARRAY_LENGTH] = {index};
    for (unsigned i = 0; i < ARRAY_LENGTH; i++)
        arguments[1 + i] = builder_get(builder, element.first_slot + i);
    return lifter_pure(lifter, select_element, 0, 64, arguments, 1 + ARRAY_LENGTH);
}

static struct value replace_element(struct machine *machine, const struct value *arguments,
                                    uint64_t first_slot) {
    struct value index = arguments[0], *elements = machine->registers + first_slot;
    for (uint64_t i = value_low(index); i <= value_high(index); i++)
        elements[i] = index.expr ? value_ite(machine->pool, value_eq(machine->pool, index, value_of(i)),
                                             arguments[1], elements[i])
                                 : arguments[1];
    return value_of(0);
}

void lifter_put_element(struct lifter *lifter, struct element element, struct word data) {
    struct builder *builder = lifter->builder;
    struct word index = lifter_apply(lifter, OP_AND, 32, element.index, ARRAY_LENGTH - 1);
    if (element.width == 8) {
        struct word shift = lifter_apply(lifter, OP_SHL, 32, index, 3);
        struct word mask = builder_apply(builder, OP_SHL, 64, lifter_constant(lifter, 0xff), shift);
        struct word kept = builder_apply(builder, OP_AND, 64, builder_get(builder, element.first_slot),
                                         builder_apply(builder, OP_NOT, 64, mask, mask));
        builder_put(builder, element.first_slot,
                    builder_apply(builder, OP_OR, 64, kept, builder_apply(builder, OP_SHL, 64, data, shift)));
        return;
    }
    /* This commits the instruction's writes so far. VEX puts an element only after all that can fault. */
    builder_call(builder, (struct helper_call){replace_element, HELPER_REGISTERS, element.first_slot, 1},
                 (struct word[]){index, data}, 2);
}

/* Where word `index` of a value of `width` bits lies in memory. */
static struct word word_address(struct lifter *lifter, struct word address, unsigned width, unsigned index) {
    unsigned position = lifter->arch->big_endian ? operand_words(width) - 1 - index : index;
    return position ? lifter_apply(lifter, OP_ADD, 8 * lifter->arch->word_size, address, 8 * position)
                    : address;
}

static void check_alignment(struct lifter *lifter, struct word address, unsigned width) {
    if (width <= 64 || !lifter->vector_alignment) return;
    struct word excess = lifter_apply(lifter, OP_AND, 64, address, lifter->vector_alignment - 1);
    builder_fault_if(lifter->builder, lifter_apply(lifter, OP_NE, 64, excess, 0), SIGSEGV);
}

struct operand lifter_load(struct lifter *lifter, struct word address, unsigned width) {
    check_alignment(lifter, address, width);
    struct operand result = {.width = width};
    for (unsigned i = 0; i < operand_words(width); i++)
        result.words[i] =
            builder_load(lifter->builder, word_address(lifter, address, width, i), MIN(width, 64) / 8);
    return result;
}

void lifter_store(struct lifter *lifter, struct word address, struct operand data) {
    check_alignment(lifter, address, data.width);
    for (unsigned i = 0; i < operand_words(data.width); i++)
        builder_store(lifter->builder, word_address(lifter, address, data.width, i), MIN(data.width, 64) / 8,
                      data.words[i]);
    lifter->stored = true;
}

/* A vector constant has one bit for each byte. */
static struct operand vector_constant(struct lifter *lifter, uint32_t bytes, unsigned width) {
    struct operand result = {.width = width};
    for (unsigned i = 0; i < operand_words(width); i++) {
        uint64_t bits = 0;
        for (unsigned byte = 0; byte < 8; byte++)
            if (bytes >> (8 * i + byte) & 1) bits |= UINT64_C(0xff) << 8 * byte;
        result.words[i] = lifter_constant(lifter, bits);
    }
    return result;
}

static struct operand translate_constant(struct lifter *lifter, const IRConst *constant) {
    switch (constant->tag) {
    case Ico_U1: return operand_of(lifter_constant(lifter, constant->Ico.U1 & 1), 1);
    case Ico_U8: return operand_of(lifter_constant(lifter, constant->Ico.U8), 8);
    case Ico_U16: return operand_of(lifter_constant(lifter, constant->Ico.U16), 16);
    case Ico_U32:
    case Ico_F32:
    case Ico_F32i: return operand_of(lifter_constant(lifter, constant->Ico.U32), 32);
    case Ico_F64i: {
        bool is_nan = constant->Ico.F64i == UINT64_C(0x7ff8000000000000);
        return operand_of(
            lifter_constant(lifter, is_nan ? lifter->processor->default_nan : constant->Ico.F64i), 64);
    }
    case Ico_V128: return vector_constant(lifter, constant->Ico.V128, 128);
    case Ico_V256: return vector_constant(lifter, constant->Ico.V256, 256);
    default: return operand_of(lifter_constant(lifter, constant->Ico.U64), 64);
    }
}

struct operand lifter_lower(struct lifter *lifter, IROp operation, const struct operand *arguments) {
    static const struct lowering *const tables[] = {scalar_lowerings, lane_lowerings, shuffle_lowerings,
                                                    float_lowerings};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        const struct lowering *row = &tables[i][operation - Iop_INVALID];
        if (row->lower) return row->lower(lifter, row, arguments);
    }
    IRType types[5];
    typeOfPrimop(operation, &types[0], &types[1], &types[2], &types[3], &types[4]);
    return lifter_bypass(lifter, OPTION_BYPASS_UNSUPPORTED_IROP, width_of(types[0]));
}

static struct operand translate_call(struct lifter *lifter, const IRCallee *callee, IRExpr *const *arguments,
                                     enum option_bit bypass, IRType type) {
    const char *name = strchr(callee->name, '_');
    for (const struct known_call *call = lifter->processor->calls; name && call->name; call++)
        if (strcmp(call->name, name + 1) == 0) return call->lower(lifter, arguments, call->parameter);
    return lifter_bypass(lifter, bypass, width_of(type));
}

// NOLINTBEGIN(misc-no-recursion)
static struct operand translate_operation(struct lifter *lifter, IROp operation, IRExpr *const *trees,
                                          unsigned count) {
    struct operand arguments[4], result;
    for (unsigned i = 0; i < count; i++) arguments[i] = translate_expression(lifter, trees[i]);
    if (has_ended(lifter)) return operand_zero(lifter, 64);
    const struct processor *processor = lifter->processor;
    if (processor->lower_operation && processor->lower_operation(lifter, operation, arguments, &result))
        return result;
    return lifter_lower(lifter, operation, arguments);
}

static struct operand translate_choice(struct lifter *lifter, const IRExpr *tree) {
    struct word condition = translate_word(lifter, tree->Iex.ITE.cond);
    struct operand result = translate_expression(lifter, tree->Iex.ITE.iftrue);
    struct operand otherwise = translate_expression(lifter, tree->Iex.ITE.iffalse);
    for (unsigned i = 0; i < operand_words(result.width); i++)
        result.words[i] = builder_ite(lifter->builder, condition, result.words[i], otherwise.words[i]);
    return result;
}

static struct operand translate_node(struct lifter *lifter, const IRExpr *tree) {
    switch (tree->tag) {
    case Iex_RdTmp:
        if (tree->Iex.RdTmp.tmp >= (unsigned)lifter->types->types_used) return (struct operand){0};
        return lifter->temporaries[tree->Iex.RdTmp.tmp];
    case Iex_Const: return translate_constant(lifter, tree->Iex.Const.con);
    case Iex_Get: return get_register(lifter, tree->Iex.Get.offset, width_of(tree->Iex.Get.ty));
    case Iex_GetI: {
        struct word index = translate_word(lifter, tree->Iex.GetI.ix);
        struct element element = find_element(lifter, tree->Iex.GetI.descr, index, tree->Iex.GetI.bias);
        return operand_of(lifter_get_element(lifter, element), element.width);
    }
    case Iex_Load:
        return lifter_load(lifter, translate_word(lifter, tree->Iex.Load.addr), width_of(tree->Iex.Load.ty));
    case Iex_Unop: return translate_operation(lifter, tree->Iex.Unop.op, &tree->Iex.Unop.arg, 1);
    case Iex_Binop:
        return translate_operation(lifter, tree->Iex.Binop.op,
                                   (IRExpr *[]){tree->Iex.Binop.arg1, tree->Iex.Binop.arg2}, 2);
    case Iex_Triop: {
        const IRTriop *three = tree->Iex.Triop.details;
        return translate_operation(lifter, three->op, (IRExpr *[]){three->arg1, three->arg2, three->arg3}, 3);
    }
    case Iex_Qop: {
        const IRQop *four = tree->Iex.Qop.details;
        return translate_operation(lifter, four->op,
                                   (IRExpr *[]){four->arg1, four->arg2, four->arg3, four->arg4}, 4);
    }
    case Iex_ITE: return translate_choice(lifter, tree);
    case Iex_CCall:
        return translate_call(lifter, tree->Iex.CCall.cee, tree->Iex.CCall.args,
                              OPTION_BYPASS_UNSUPPORTED_IRCCALL, tree->Iex.CCall.retty);
    default: return (struct operand){0};
    }
}

static struct operand translate_tree(struct lifter *lifter, const IRExpr *tree) {
    if (!is_probed(lifter)) return translate_node(lifter, tree);
    probe_expression(lifter, tree);
    return probe_result(lifter, tree, translate_node(lifter, tree));
}

struct operand translate_expression(struct lifter *lifter, const IRExpr *expression) {
    struct operand result = translate_tree(lifter, expression);
    return result.width ? result : unsupported(lifter);
}
// NOLINTEND(misc-no-recursion)

static struct value load_if(struct machine *machine, const struct value *arguments, uint64_t size) {
    return machine_decide(machine, arguments[0]) ? access_load(machine, arguments[1], size) : value_of(0);
}

static struct value store_if(struct machine *machine, const struct value *arguments, uint64_t size) {
    if (machine_decide(machine, arguments[0])) access_store(machine, arguments[1], size, arguments[2]);
    return value_of(0);
}

static void translate_guarded_load(struct lifter *lifter, const IRLoadG *load) {
    IRType result_type, loaded_type;
    typeOfIRLoadGOp(load->cvt, &result_type, &loaded_type);
    unsigned width = width_of(result_type), loaded = width_of(loaded_type);
    if (width > 64) {
        lifter_unsupported(lifter);
        return;
    }
    struct word arguments[] = {translate_word(lifter, load->guard), translate_word(lifter, load->addr)};
    uint64_t holds = 0;
    struct word data = builder_is_constant(lifter->builder, arguments[0], &holds) && holds
                           ? lifter_load(lifter, arguments[1], loaded).words[0]
                           : lifter_effect(lifter, load_if, loaded / 8, loaded, arguments, 2);
    if (load->cvt == ILGop_16Sto32 || load->cvt == ILGop_8Sto32)
        data = builder_sext(lifter->builder, data, loaded, width);
    lifter->temporaries[load->dst] = operand_of(
        builder_ite(lifter->builder, arguments[0], data, translate_word(lifter, load->alt)), width);
}

static void translate_guarded_store(struct lifter *lifter, const IRStoreG *store) {
    struct word guard = translate_word(lifter, store->guard), address = translate_word(lifter, store->addr);
    struct operand data = translate_expression(lifter, store->data);
    uint64_t holds = 0;
    if (builder_is_constant(lifter->builder, guard, &holds) && holds) {
        lifter_store(lifter, address, data);
        return;
    }
    for (unsigned i = 0; i < operand_words(data.width); i++) {
        struct word arguments[] = {guard, word_address(lifter, address, data.width, i), data.words[i]};
        lifter_effect(lifter, store_if, MIN(data.width, 64) / 8, 1, arguments, 3);
    }
    lifter->stored = true;
}

static void translate_compare_and_swap(struct lifter *lifter, const IRCAS *swap) {
    struct builder *builder = lifter->builder;
    const IRTemp old[] = {swap->oldLo, swap->oldHi};
    const IRExpr *expected[] = {swap->expdLo, swap->expdHi}, *data[] = {swap->dataLo, swap->dataHi};
    unsigned count = swap->expdHi ? 2 : 1;
    unsigned first = swap->expdHi && lifter->arch->big_endian; /* the half at the lower address */
    struct word start = translate_word(lifter, swap->addr), addresses[2], same = lifter_constant(lifter, 1);
    for (unsigned i = 0; i < count; i++) {
        struct operand wanted = translate_expression(lifter, expected[i]);
        addresses[i] =
            i == first ? start
                       : lifter_apply(lifter, OP_ADD, 8 * lifter->arch->word_size, start, wanted.width / 8);
        struct operand found = lifter->temporaries[old[i]] = lifter_load(lifter, addresses[i], wanted.width);
        same = builder_apply(builder, OP_AND, 1, same,
                             builder_apply(builder, OP_EQ, wanted.width, found.words[0], wanted.words[0]));
    }
    for (unsigned i = 0; i < count; i++) {
        struct operand found = lifter->temporaries[old[i]];
        struct word stored = builder_ite(builder, same, translate_word(lifter, data[i]), found.words[0]);
        lifter_store(lifter, addresses[i], operand_of(stored, found.width));
    }
}

/* VEX makes an atomic update a swap that is tried again if another thread came between. There is none. */
static bool is_retry(const IRStmt *statement) {
    if (statement->tag != Ist_Exit) return false;
    const IRExpr *guard = statement->Ist.Exit.guard;
    return guard->tag == Iex_Binop && guard->Iex.Binop.op >= Iop_CasCmpNE8 &&
           guard->Iex.Binop.op <= Iop_CasCmpNE64;
}

static void translate_store(struct lifter *lifter, const IRExpr *address, const IRExpr *data) {
    struct word place = translate_word(lifter, address);
    lifter_store(lifter, place, translate_expression(lifter, data));
}

/* With one thread, nothing comes between a linked load and its conditional store. */
static void translate_linked(struct lifter *lifter, const IRStmt *statement) {
    IRTemp result = statement->Ist.LLSC.result;
    if (statement->Ist.LLSC.storedata) {
        translate_store(lifter, statement->Ist.LLSC.addr, statement->Ist.LLSC.storedata);
        lifter->temporaries[result] = operand_of(lifter_constant(lifter, 1), 1);
    } else {
        lifter->temporaries[result] = lifter_load(lifter, translate_word(lifter, statement->Ist.LLSC.addr),
                                                  width_of(lifter->types->types[result]));
    }
}

static void translate_dirty_call(struct lifter *lifter, const IRDirty *call) {
    uint64_t guard;
    if (!builder_is_constant(lifter->builder, translate_word(lifter, call->guard), &guard) || !guard) {
        lifter_unsupported(lifter);
        return;
    }
    if (is_probed(lifter)) probe_dirty(lifter, call);
    struct operand result =
        translate_call(lifter, call->cee, call->args, OPTION_BYPASS_UNSUPPORTED_IRDIRTY,
                       call->tmp == IRTemp_INVALID ? Ity_I1 : lifter->types->types[call->tmp]);
    if (is_probed(lifter)) result = probe_dirty_result(lifter, call, result);
    if (call->tmp != IRTemp_INVALID) lifter->temporaries[call->tmp] = result;
}

static uint64_t constant_address(const IRConst *constant) {
    return constant->tag == Ico_U32 ? constant->Ico.U32 : constant->Ico.U64;
}

/* 0 if that kind of jump is no fault. */
static int signal_of(IRJumpKind jump) {
    switch (jump) {
    case Ijk_NoDecode:
    case Ijk_SigILL: return SIGILL;
    case Ijk_SigTRAP: return SIGTRAP;
    case Ijk_SigSEGV:
    case Ijk_MapFail:
    case Ijk_Privileged: return SIGSEGV;
    case Ijk_SigBUS: return SIGBUS;
    case Ijk_SigFPE:
    case Ijk_SigFPE_IntDiv:
    case Ijk_SigFPE_IntOvf: return SIGFPE;
    default: return 0;
    }
}

static bool is_plain_jump(IRJumpKind jump) {
    return jump == Ijk_Boring || jump == Ijk_Call || jump == Ijk_Ret || jump == Ijk_Yield ||
           jump == Ijk_InvalICache || jump == Ijk_FlushDCache;
}

static void translate_exit(struct lifter *lifter, const IRStmt *exit) {
    IRJumpKind jump = exit->Ist.Exit.jk;
    if (jump == Ijk_Yield) return; /* after a swap, to the next instruction, for the sake of other threads */
    if (jump == Ijk_SigSEGV) lifter->vector_alignment = 0; /* this is VEX's own check of it */
    struct word condition = translate_word(lifter, exit->Ist.Exit.guard);
    if (signal_of(jump))
        builder_fault_if(lifter->builder, condition, signal_of(jump));
    else if (jump == Ijk_EmWarn)
        lifter_assume_if(lifter, condition, "float exceptions neither trap nor set their flags");
    else if (is_plain_jump(jump))
        builder_exit_if(lifter->builder, condition, constant_address(exit->Ist.Exit.dst));
    else
        lifter_unsupported(lifter);
}

static void write_temporary(struct lifter *lifter, IRTemp temporary, const IRExpr *tree) {
    struct operand data = translate_tree(lifter, tree);
    lifter->temporaries[temporary] = is_probed(lifter) ? probe_temporary(lifter, temporary, data) : data;
}

static void translate_statement(struct lifter *lifter, const IRStmt *statement) {
    switch (statement->tag) {
    case Ist_WrTmp: write_temporary(lifter, statement->Ist.WrTmp.tmp, statement->Ist.WrTmp.data); break;
    case Ist_Put:
        put_register(lifter, statement->Ist.Put.offset,
                     translate_expression(lifter, statement->Ist.Put.data));
        break;
    case Ist_PutI: {
        const IRPutI *put = statement->Ist.PutI.details;
        struct element element = find_element(lifter, put->descr, translate_word(lifter, put->ix), put->bias);
        lifter_put_element(lifter, element, translate_word(lifter, put->data));
        break;
    }
    case Ist_Store: translate_store(lifter, statement->Ist.Store.addr, statement->Ist.Store.data); break;
    case Ist_LoadG: translate_guarded_load(lifter, statement->Ist.LoadG.details); break;
    case Ist_StoreG: translate_guarded_store(lifter, statement->Ist.StoreG.details); break;
    case Ist_CAS: translate_compare_and_swap(lifter, statement->Ist.CAS.details); break;
    case Ist_LLSC: translate_linked(lifter, statement); break;
    case Ist_Dirty: translate_dirty_call(lifter, statement->Ist.Dirty.details); break;
    case Ist_Exit: translate_exit(lifter, statement); break;
    case Ist_NoOp:
    case Ist_IMark:
    case Ist_AbiHint:
    case Ist_MBE: break;
    default: lifter_unsupported(lifter);
    }
}

static void translate_statements(struct lifter *lifter, IRStmt *const *statements, int count) {
    for (int i = 0; i < count && !has_ended(lifter); i++) {
        if (is_probed(lifter)) probe_statement(lifter, i);
        if (statements[i]->tag == Ist_CAS && i + 1 < count && is_retry(statements[i + 1])) {
            const IRCAS *swap = statements[i++]->Ist.CAS.details;
            translate_store(lifter, swap->addr, swap->dataLo);
        } else {
            translate_statement(lifter, statements[i]);
        }
    }
}

static void translate_ending(struct lifter *lifter, IRJumpKind jump) {
    if (is_plain_jump(jump) && lifter->target.width)
        lifter->ending = (struct ending){.kind = ENDING_JUMP, .word = lifter->target.words[0]};
    else if (jump == Ijk_Sys_syscall)
        lifter->ending = (struct ending){.kind = ENDING_SYSTEM_CALL};
    else if (signal_of(jump))
        lifter_fault(lifter, signal_of(jump));
    else
        lifter_unsupported(lifter);
}

/* Whether the IR ends with an exit, and then a constant for the instruction pointer. */
static bool ends_with_branch(const struct lifter *lifter, const struct decoded *decoded) {
    int count = decoded->ir->stmts_used;
    if (count < 2 || (decoded->jump != Ijk_Boring && decoded->jump != Ijk_INVALID)) return false;
    const IRStmt *exit = decoded->ir->stmts[count - 2], *put = decoded->ir->stmts[count - 1];
    return exit->tag == Ist_Exit && exit->Ist.Exit.jk == Ijk_Boring && !is_retry(exit) &&
           put->tag == Ist_Put && lifter->layout[put->Ist.Put.offset].slot == DECODER_INSTRUCTION_POINTER &&
           put->Ist.Put.data->tag == Iex_Const;
}

static void translate_branch(struct lifter *lifter, const IRStmt *exit, const IRStmt *put) {
    struct ending ending = {ENDING_BRANCH, translate_word(lifter, exit->Ist.Exit.guard),
                            constant_address(exit->Ist.Exit.dst),
                            constant_address(put->Ist.Put.data->Iex.Const.con)};
    if (!has_ended(lifter)) lifter->ending = ending;
}

void translate_instruction(struct lifter *lifter, const struct decoded *decoded) {
    struct decoded sliced;
    if (lifter->survey) {
        sliced = survey_ir(lifter, *decoded);
        decoded = &sliced;
    }
    const IRSB *ir = decoded->ir;
    if (ir->tyenv->types_used > MAX_TEMPORARIES) {
        lifter_unsupported(lifter);
        return;
    }
    struct operand temporaries[MAX_TEMPORARIES];
    lifter->temporaries = temporaries;
    lifter->types = ir->tyenv;
    lifter->target.width = 0;
    for (int i = 0; i < ir->tyenv->types_used; i++) temporaries[i].width = 0;

    bool branches = ends_with_branch(lifter, decoded);
    int count = ir->stmts_used - (branches ? 2 : 0);
    translate_statements(lifter, ir->stmts, count);
    if (branches && is_probed(lifter)) probe_statement(lifter, count);
    if (!has_ended(lifter) && branches) translate_branch(lifter, ir->stmts[count], ir->stmts[count + 1]);
    if (!has_ended(lifter) && decoded->jump != Ijk_INVALID) translate_ending(lifter, decoded->jump);
    lifter->temporaries = NULL;
}

void translate_code(struct lifter *lifter, const uint8_t code[DECODER_WINDOW]) {
    struct decoded decoded;
    if (decoder_decode(&decoded, lifter->arch, lifter->address, code))
        translate_instruction(lifter, &decoded);
    else
        lifter_unsupported(lifter);
}
