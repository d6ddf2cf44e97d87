/* 64-bit PowerPC: the condition register, branches, and which instructions are left to VEX. */
#include "worker/vex/ppc64_lift.h"
#include "worker/vex/survey.h"

#include <libvex_guest_ppc64.h>

enum { FIELDS_START = offsetof(VexGuestPPC64State, guest_CR0_321), FIELD_COUNT = 8, ORDER_BITS = 3 };

/* VEX keeps "less", "greater" and "equal" in bits 3 to 1 of a byte. ARCH_NO_SLOT for any other offset. */
static unsigned order_slot(unsigned offset) {
    offset -= FIELDS_START;
    return offset < 2 * FIELD_COUNT && offset % 2 == 0 ? PPC64_CR0_LT + 2 * offset : ARCH_NO_SLOT;
}

static struct word join_order(struct lifter *lifter, const struct word bits[ORDER_BITS]) {
    struct word joined = lifter_constant(lifter, 0);
    for (unsigned i = 1; i <= ORDER_BITS; i++)
        joined = builder_concat(lifter->builder, bits[ORDER_BITS - i], 1, joined, i);
    return joined;
}

/* The result of the last float operation is not recorded in the status register, and neither is a string's
 * length. */
static bool get_field(struct lifter *lifter, unsigned offset, unsigned width, struct operand *result) {
    if (offset == offsetof(VexGuestPPC64State, guest_C_FPCC) ||
        offset == offsetof(VexGuestPPC64State, guest_DFPROUND) ||
        offset == offsetof(VexGuestPPC64State, guest_XER_BC)) {
        *result = operand_zero(lifter, width);
        return true;
    }
    unsigned slot = order_slot(offset);
    if (slot == ARCH_NO_SLOT) return false;
    struct word bits[ORDER_BITS];
    for (unsigned i = 0; i < ORDER_BITS; i++) bits[i] = builder_get(lifter->builder, slot + i);
    *result = operand_of(join_order(lifter, bits), width);
    return true;
}

static bool put_field(struct lifter *lifter, unsigned offset, struct operand data) {
    unsigned slot = order_slot(offset);
    for (unsigned i = 0; slot != ARCH_NO_SLOT && i < ORDER_BITS; i++)
        builder_put(lifter->builder, slot + i,
                    builder_extract(lifter->builder, data.words[0], ORDER_BITS - i, 1));
    return slot != ARCH_NO_SLOT;
}

static struct word condition_bit(struct lifter *lifter, unsigned number) {
    return builder_extract(lifter->builder, builder_get(lifter->builder, PPC64_CR0_LT + number), 0, 1);
}

/* Also counts down, if the instruction says so. */
static struct word branch_condition(struct lifter *lifter, uint32_t bits) {
    enum { IF_ZERO = 2, KEEPS_COUNT = 4, IF_SET = 8, IGNORES_BIT = 16 };
    struct builder *builder = lifter->builder;
    unsigned options = instruction_field(bits, FIELD_T, 5);
    struct word holds = lifter_constant(lifter, 1);
    if (!(options & IGNORES_BIT))
        holds = lifter_apply(lifter, OP_EQ, 1, condition_bit(lifter, instruction_field(bits, FIELD_A, 5)),
                             !!(options & IF_SET));
    if (options & KEEPS_COUNT) return holds;
    struct word count = lifter_apply(lifter, OP_SUB, 64, builder_get(builder, PPC64_CTR), 1);
    builder_put(builder, PPC64_CTR, count);
    return builder_apply(builder, OP_AND, 1, holds,
                         lifter_apply(lifter, options & IF_ZERO ? OP_EQ : OP_NE, 64, count, 0));
}

static void link_if_asked(struct lifter *lifter, uint32_t bits) {
    if (bits & 1) builder_put(lifter->builder, PPC64_LR, lifter_constant(lifter, lifter->next));
}

static bool branch(struct lifter *lifter, uint32_t bits) {
    uint64_t target = (bits & 2 ? 0 : lifter->address) + (uint64_t)bits_signed(bits & 0xfffc, 16);
    lifter->ending = (struct ending){ENDING_BRANCH, branch_condition(lifter, bits), target, lifter->next};
    link_if_asked(lifter, bits);
    survey_jump(lifter, bits & 1 && target != lifter->next ? Ijk_Call : Ijk_Boring);
    return true;
}

static bool branch_to_register(struct lifter *lifter, uint32_t bits) {
    struct word target = builder_get(lifter->builder, bits >> 10 & 1 ? PPC64_CTR : PPC64_LR);
    struct word holds = branch_condition(lifter, bits);
    link_if_asked(lifter, bits);
    builder_exit_if(lifter->builder, builder_apply(lifter->builder, OP_NOT, 1, holds, holds), lifter->next);
    lifter->ending =
        (struct ending){.kind = ENDING_JUMP, .word = lifter_apply(lifter, OP_AND, 64, target, ~UINT64_C(3))};
    survey_jump(lifter, bits & 1 ? Ijk_Call : bits >> 10 & 1 ? Ijk_Boring : Ijk_Ret);
    return true;
}

/* Bits 6 to 9 are the operation's truth table. */
static bool combine_conditions(struct lifter *lifter, uint32_t bits) {
    struct builder *builder = lifter->builder;
    struct word a = condition_bit(lifter, instruction_field(bits, FIELD_A, 5)),
                b = condition_bit(lifter, instruction_field(bits, FIELD_B, 5));
    unsigned table = instruction_field(bits, 6, 4);
    bool is_negated = __builtin_popcount(table) == 3;
    struct word result = builder_apply(builder, table & 1 ? OP_EQ : OP_NE, 1, a, b);
    if (__builtin_popcount(table) != 2) {
        unsigned row = (unsigned)__builtin_ctz(is_negated ? ~table : table);
        result = builder_apply(builder, OP_AND, 1, lifter_apply(lifter, OP_EQ, 1, a, row >> 1),
                               lifter_apply(lifter, OP_EQ, 1, b, row & 1));
    }
    builder_put(builder, PPC64_CR0_LT + instruction_field(bits, FIELD_T, 5),
                lifter_apply(lifter, OP_XOR, 1, result, is_negated));
    return true;
}

static struct word get(struct lifter *lifter, uint32_t bits, enum ppc64_field field) {
    return builder_get(lifter->builder, PPC64_R0 + instruction_field(bits, field, 5));
}

static bool select_integer(struct lifter *lifter, uint32_t bits) {
    struct word then =
        instruction_field(bits, FIELD_A, 5) ? get(lifter, bits, FIELD_A) : lifter_constant(lifter, 0);
    builder_put(lifter->builder, PPC64_R0 + instruction_field(bits, FIELD_T, 5),
                builder_ite(lifter->builder, condition_bit(lifter, instruction_field(bits, FIELD_C, 5)), then,
                            get(lifter, bits, FIELD_B)));
    return true;
}

/* Of the whole register, of each word or of each byte. */
static bool count_ones(struct lifter *lifter, uint32_t bits) {
    unsigned width = bits >> 8 & 1 ? 64 : bits >> 9 & 1 ? 32 : 8;
    struct operand source = operand_of(get(lifter, bits, FIELD_T), 64);
    struct word counts[8];
    for (unsigned i = 0; i < 64 / width; i++)
        counts[i] = lifter_apply(lifter, OP_POPCOUNT, width, operand_lane(lifter, &source, width, i), 0);
    builder_put(lifter->builder, PPC64_R0 + instruction_field(bits, FIELD_A, 5),
                operand_of_lanes(lifter, counts, width, 64 / width).words[0]);
    return true;
}

static struct word indexed_address(struct lifter *lifter, uint32_t bits) {
    struct word index = get(lifter, bits, FIELD_B);
    return instruction_field(bits, FIELD_A, 5)
               ? builder_apply(lifter->builder, OP_ADD, 64, get(lifter, bits, FIELD_A), index)
               : index;
}

static void put_vector(struct lifter *lifter, unsigned first_slot, uint32_t bits, struct word high,
                       struct word low) {
    unsigned slot = first_slot + 2 * instruction_field(bits, FIELD_T, 5);
    builder_put(lifter->builder, slot, low);
    builder_put(lifter->builder, slot + 1, high);
}

/* lxvw4x: the first word goes highest. VEX has that only for big-endian guests. */
static bool load_words(struct lifter *lifter, uint32_t bits) {
    struct operand data = lifter_load(lifter, indexed_address(lifter, bits), 128);
    for (unsigned i = 0; i < 2; i++)
        data.words[i] = builder_concat(lifter->builder, data.words[i], 32,
                                       builder_extract(lifter->builder, data.words[i], 32, 32), 32);
    put_vector(lifter, bits & 1 ? PPC64_V0_0 : PPC64_VS0_0, bits, data.words[0], data.words[1]);
    return true;
}

/* lvsl and lvsr: sixteen rising numbers, from the highest byte down. */
static bool load_shift(struct lifter *lifter, uint32_t bits) {
    struct word start = builder_extract(lifter->builder, indexed_address(lifter, bits), 0, 4);
    if (bits >> 6 & 1) start = builder_apply(lifter->builder, OP_SUB, 8, lifter_constant(lifter, 16), start);
    start = lifter_apply(lifter, OP_MUL, 64, start, 0x0101010101010101);
    put_vector(lifter, PPC64_V0_0, bits, lifter_apply(lifter, OP_ADD, 64, start, 0x0001020304050607),
               lifter_apply(lifter, OP_ADD, 64, start, 0x08090a0b0c0d0e0f));
    return true;
}

static struct operand get_vector(struct lifter *lifter, unsigned first_slot, uint32_t bits,
                                 enum ppc64_field field) {
    unsigned slot = first_slot + 2 * instruction_field(bits, field, 5);
    return (struct operand){128,
                            {builder_get(lifter->builder, slot), builder_get(lifter->builder, slot + 1)}};
}

static struct word displaced_address(struct lifter *lifter, uint32_t bits, uint32_t displacement_mask) {
    struct word base =
        instruction_field(bits, FIELD_A, 5) ? get(lifter, bits, FIELD_A) : lifter_constant(lifter, 0);
    return lifter_apply(lifter, OP_ADD, 64, base, (uint64_t)bits_signed(bits & displacement_mask, 16));
}

/* lxv and stxv, and lxvx and stxvx. */
static bool move_vector(struct lifter *lifter, uint32_t bits) {
    bool is_indexed = bits >> 26 == 31;
    unsigned first = bits & (is_indexed ? 1 : 8) ? PPC64_V0_0 : PPC64_VS0_0;
    struct word address =
        is_indexed ? indexed_address(lifter, bits) : displaced_address(lifter, bits, 0xfff0);
    if (bits & (is_indexed ? 0x100 : 4)) {
        lifter_store(lifter, address, get_vector(lifter, first, bits, FIELD_T));
    } else {
        struct operand data = lifter_load(lifter, address, 128);
        put_vector(lifter, first, bits, data.words[1], data.words[0]);
    }
    return true;
}

/* lxsd and stxsd, and lxssp and stxssp. */
static bool move_scalar(struct lifter *lifter, uint32_t bits) {
    struct word address = displaced_address(lifter, bits, 0xfffc);
    bool stores = bits >> 28 & 1, is_single = bits & 1;
    struct operand data = stores ? operand_of(get_vector(lifter, PPC64_V0_0, bits, FIELD_T).words[1], 64)
                                 : lifter_load(lifter, address, is_single ? 32 : 64),
                   result = data;
    if (is_single) ppc64_lower_float(lifter, stores ? Iop_TruncF64asF32 : Iop_F32toF64, &data, &result);
    if (stores)
        lifter_store(lifter, address, result);
    else
        put_vector(lifter, PPC64_V0_0, bits, result.words[0], lifter_constant(lifter, 0));
    return true;
}

/* vextractub to vextractd, which count from the highest byte. */
static bool extract_element(struct lifter *lifter, uint32_t bits) {
    unsigned size = 1U << instruction_field(bits, 6, 2), end = instruction_field(bits, FIELD_A, 5) + size;
    if (end > 16) return lifter_build_unsupported(lifter, bits);
    struct operand vector = get_vector(lifter, PPC64_V0_0, bits, FIELD_B);
    struct word bytes[8];
    for (unsigned i = 0; i < size; i++) bytes[i] = operand_lane(lifter, &vector, 8, 16 - end + i);
    put_vector(lifter, PPC64_V0_0, bits, operand_of_lanes(lifter, bytes, 8, size).words[0],
               lifter_constant(lifter, 0));
    return true;
}

/* modud and its kin. Like a quotient, a remainder by zero is 0. */
static bool take_remainder(struct lifter *lifter, uint32_t bits) {
    struct builder *builder = lifter->builder;
    unsigned width = bits & 4 ? 32 : 64;
    bool is_signed = bits >> 10 & 1;
    struct word divisor = get(lifter, bits, FIELD_B);
    struct word rest =
        builder_apply(builder, is_signed ? OP_SREM : OP_UREM, width, get(lifter, bits, FIELD_A), divisor);
    rest = builder_ite(builder, lifter_apply(lifter, OP_EQ, width, divisor, 0), lifter_constant(lifter, 0),
                       rest);
    builder_put(builder, PPC64_R0 + instruction_field(bits, FIELD_T, 5),
                is_signed ? builder_sext(builder, rest, width, 64) : rest);
    return true;
}

/* mffs and its kin, of which mffscrn and mffscrni also set the rounding mode. Only that mode is kept. */
static bool read_float_status(struct lifter *lifter, uint32_t bits) {
    enum { MFFS, MFFSCE, MFFSCRN = 22, MFFSCRNI, MFFSL };
    struct builder *builder = lifter->builder;
    unsigned opcode = instruction_field(bits, FIELD_A, 5), b = instruction_field(bits, FIELD_B, 5);
    if (opcode > MFFSCE && (opcode < MFFSCRN || opcode > MFFSL))
        return lifter_build_unsupported(lifter, bits);
    struct word status = builder_get(builder, PPC64_FPROUND);
    const uint32_t flags = 0xfffff700;
    if (opcode != MFFSCRN && opcode != MFFSCRNI) status = lifter_with_float_flags(lifter, status, flags);
    struct word mode =
        opcode == MFFSCRN ? builder_get(builder, PPC64_VS0_0 + 2 * b + 1) : lifter_constant(lifter, b);
    if (opcode == MFFSCRN || opcode == MFFSCRNI)
        builder_put(builder, PPC64_FPROUND, builder_extract(builder, mode, 0, 2));
    put_vector(lifter, PPC64_VS0_0, bits, status, lifter_constant(lifter, 0));
    return true;
}

static bool system_call(struct lifter *lifter, G_GNUC_UNUSED uint32_t bits) {
    lifter->ending.kind = ENDING_SYSTEM_CALL;
    return true;
}

static bool read_clock(struct lifter *lifter, uint32_t bits) {
    builder_put(lifter->builder, PPC64_R0 + instruction_field(bits, FIELD_T, 5),
                lifter_read_clock(lifter, PPC64_TB));
    return true;
}

static const struct encoding encodings[] = {
    {0xffffffff, 0x44000002, system_call},
    {0xfc1fffbf, 0x7c0c42a6, read_clock},
    {0xfc000003, 0xf4000001, move_vector},
    {0xfc0006fe, 0x7c000218, move_vector},
    {0xec000002, 0xe4000002, move_scalar},
    {0xfc00073f, 0x1000020d, extract_element},
    {0xfc0003fb, 0x7c000212, take_remainder},
    {0xfc00043e, 0x7c00041c, lifter_build_unsupported}, /* transactions, which VEX makes fail */
    /* VEX gets these of POWER9 wrong. */
    {0xfc0006be, 0x7c00021a, lifter_build_unsupported}, /* lxvl, lxvll, stxvl, stxvll */
    {0xfc0006bf, 0x10000085, lifter_build_unsupported}, /* vrlwmi, vrlwnm, vrldmi, vrldnm */
    {0xfc0007fc, 0xf000056c, lifter_build_unsupported}, /* xsxexpdp, xsxsigdp */
    {0xfc0007fc, 0xf00004a8, lifter_build_unsupported}, /* xststdcsp */
    {0xfc0007f8, 0xf00001d8, lifter_build_unsupported}, /* xscmpexpdp */
    {0xfc0007ff, 0xfc00048e, read_float_status},
    {0xfc0007bf, 0x1000030a, ppc64_build_float},
    {0xfc0007fe, 0x7c000618, load_words},
    {0xfc0007be, 0x7c00000c, load_shift},
    {0xfc00003f, 0x10000025, lifter_build_unsupported}, /* vmsummbm, whose signs VEX gets wrong */
    {0xfc000000, 0x40000000, branch},
    {0xfc0003fe, 0x4c000020, branch_to_register},
    {0xfc00043f, 0x4c000002, combine_conditions},
    {0xfc00003e, 0x7c00001e, select_integer},
    {0xfc0007fe, 0x7c0000f4, count_ones},
    {0xfc0006fe, 0x7c0002f4, count_ones},
    {0xec000000, 0xec000000, ppc64_build_float},
    {0xfc000000, 0xf0000000, ppc64_build_float},
    {0xfc000000, 0x00000000, lifter_build_illegal},
    {0},
};

static void lift_instruction(struct lifter *lifter, const uint8_t code[DECODER_WINDOW]) {
    lifter_lift_word(lifter, encodings, code);
}

static struct operand order(struct lifter *lifter, enum operation less, unsigned width,
                            const struct operand *arguments) {
    struct builder *builder = lifter->builder;
    struct word a = arguments[0].words[0], b = arguments[1].words[0];
    struct word bits[] = {builder_apply(builder, less, width, a, b),
                          builder_apply(builder, less, width, b, a),
                          builder_apply(builder, OP_EQ, width, a, b)};
    return operand_of(join_order(lifter, bits), width);
}

static bool lower_operation(struct lifter *lifter, IROp operation, const struct operand *arguments,
                            struct operand *result) {
    switch (operation) {
    case Iop_CmpORD32U: *result = order(lifter, OP_ULT, 32, arguments); return true;
    case Iop_CmpORD64U: *result = order(lifter, OP_ULT, 64, arguments); return true;
    case Iop_CmpORD32S: *result = order(lifter, OP_SLT, 32, arguments); return true;
    case Iop_CmpORD64S: *result = order(lifter, OP_SLT, 64, arguments); return true;
    /* vmrgow and vmrgew, which count from the highest lane. */
    case Iop_CatOddLanes32x4:
        *result = lifter_lower(lifter, Iop_InterleaveEvenLanes32x4, arguments);
        return true;
    case Iop_CatEvenLanes32x4:
        *result = lifter_lower(lifter, Iop_InterleaveOddLanes32x4, arguments);
        return true;
    case Iop_Perm8x16: { /* here it counts from the highest byte */
        struct operand pair[] = {arguments[0], lifter_lower(lifter, Iop_NotV128, &arguments[1])};
        *result = lifter_lower(lifter, operation, pair);
        return true;
    }
    default: return ppc64_lower_float(lifter, operation, arguments, result);
    }
}

static const struct known_call calls[] = {{NULL, NULL, 0}};

const struct processor processor_ppc64 = {.lift_instruction = lift_instruction,
                                          .calls = calls,
                                          .lower_operation = lower_operation,
                                          .default_nan = UINT64_C(0x7ff8000000000000),
                                          .get_field = get_field,
                                          .put_field = put_field};
