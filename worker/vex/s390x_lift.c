/* s390x: which instructions are left to VEX, and what its helpers stand for. */
#include "worker/vex/s390x_lift.h"

#include "worker/vex/division.h"

#include <signal.h>
#include <string.h>

/* VEX refuses some instructions unless this, which libpyvex exports, says that the host has them. */
extern UInt s390_host_hwcaps;

static struct word plus_register(struct lifter *lifter, struct word address, unsigned number) {
    return number ? builder_apply(lifter->builder, OP_ADD, 64,
                                  builder_get(lifter->builder, S390X_R0 + number), address)
                  : address;
}

struct word s390x_address(struct lifter *lifter, uint64_t instruction, unsigned first) {
    return plus_register(lifter, lifter_constant(lifter, s390x_field(instruction, first + 4, 12)),
                         s390x_field(instruction, first, 4));
}

struct word s390x_indexed_address(struct lifter *lifter, uint64_t instruction) {
    return plus_register(lifter, s390x_address(lifter, instruction, 16), s390x_field(instruction, 12, 4));
}

static void translate(struct lifter *lifter, uint64_t instruction) {
    uint8_t code[DECODER_WINDOW] = {0};
    uint64_t bytes = GUINT64_TO_BE(instruction << 16);
    s390_host_hwcaps = VEX_HWCAPS_S390X_LDISP | VEX_HWCAPS_S390X_GIE | VEX_HWCAPS_S390X_FPEXT;
    translate_code(lifter, memcpy(code, &bytes, sizeof bytes));
}

static uint64_t with_field(uint64_t instruction, unsigned first, unsigned width, uint64_t bits) {
    unsigned shift = 48 - first - width;
    return (instruction & ~(bits_mask(width) << shift)) | bits << shift;
}

/* A load on condition is a choice, where VEX would branch. Its operand in storage is read either way, as the
 * manual allows. */
static bool build_conditional_load(struct lifter *lifter, uint64_t instruction) {
    enum { LOCR = 0xb9f2, LOCGR = 0xb9e2, LOC = 0xebf2, LOCG = 0xebe2, LOCHI = 0xec42, LOCGHI = 0xec46 };
    unsigned opcode = s390x_field(instruction, 0, 8) << 8, always = 15;
    opcode |= s390x_field(instruction, opcode == 0xb900 ? 8 : 40, 8);
    if (opcode != LOCR && opcode != LOCGR && opcode != LOC && opcode != LOCG && opcode != LOCHI &&
        opcode != LOCGHI)
        return false;
    unsigned first = opcode >> 8 == 0xb9 ? 16 : 12;
    struct word condition = s390x_flags_test(lifter, s390x_field(instruction, first, 4));
    builder_begin_trial(lifter->builder);
    translate(lifter, with_field(instruction, first, 4, always));
    if (lifter->ending.kind == ENDING_NONE) builder_predicate(lifter->builder, condition);
    return true;
}

/* VEX takes the wrong register for the operand. */
static void load_negative(struct lifter *lifter, uint64_t instruction) {
    enum { LGFR = 0xb914, LNGR = 0xb901 };
    translate(lifter, with_field(instruction, 0, 16, LGFR));
    translate(lifter,
              with_field(with_field(instruction, 0, 16, LNGR), 28, 4, s390x_field(instruction, 24, 4)));
}

/* SHHHR, SHHLR and their logical forms, for which VEX takes the wrong registers too. */
static void subtract_high(struct lifter *lifter, uint64_t instruction) {
    struct builder *builder = lifter->builder;
    bool takes_low = s390x_field(instruction, 11, 1), is_logical = s390x_field(instruction, 14, 1);
    struct word a =
        builder_extract(builder, builder_get(builder, S390X_R0 + s390x_field(instruction, 28, 4)), 32, 32);
    struct word b = builder_extract(builder, builder_get(builder, S390X_R0 + s390x_field(instruction, 16, 4)),
                                    takes_low ? 0 : 32, 32);
    s390x_flags_put(lifter, is_logical ? S390X_UNSIGNED_SUB_32 : S390X_SIGNED_SUB_32, a, b);
    lifter_put_bits(lifter, S390X_R0 + s390x_field(instruction, 24, 4), 32, 32,
                    builder_apply(builder, OP_SUB, 32, a, b));
}

/* VEX clears the target first, though it may be the source. */
static void lengthen(struct lifter *lifter, uint64_t instruction) {
    struct word source = builder_get(lifter->builder, S390X_F0 + s390x_field(instruction, 28, 4));
    builder_put(lifter->builder, S390X_F0 + s390x_field(instruction, 24, 4),
                lifter_apply(lifter, OP_AND, 64, source, ~(uint64_t)UINT32_MAX));
}

/* EFPC and STFPC. */
static void read_float_control(struct lifter *lifter, uint64_t instruction) {
    enum { FLAGS = 0xf80000 };
    struct word control = builder_get(lifter->builder, S390X_FPC);
    builder_put(lifter->builder, S390X_FPC, lifter_with_float_flags(lifter, control, FLAGS));
    translate(lifter, instruction);
    builder_put(lifter->builder, S390X_FPC, control);
}

/* By the first two bytes. */
static bool build_corrected(struct lifter *lifter, uint64_t instruction) {
    enum { LDER = 0xb324, LNGFR = 0xb911, SHHHR = 0xb9c9, SLHHHR = 0xb9cb, SHHLR = 0xb9d9, SLHHLR = 0xb9db };
    enum {
        MVCL = 0x0e00,
        CLCL = 0x0f00,
        CLCLE = 0xa900,
        CKSM = 0xb241,
        TRE = 0xb2a5,
        TRTT = 0xb990,
        TROO = 0xb993
    };
    enum { STFPC = 0xb29c, EFPC = 0xb38c, VECTOR_DECIMAL = 0xe600, VECTOR = 0xe700 };
    enum { STOCFH = 0xebe1 }; /* by its first and last bytes; VEX stores the wrong half */
    if ((s390x_field(instruction, 0, 8) << 8 | s390x_field(instruction, 40, 8)) == STOCFH)
        return lifter_build_unsupported(lifter, 0);
    switch (s390x_field(instruction, 0, 16)) {
    case 0 ... 0xff: lifter_fault(lifter, SIGILL); return true;
    case STFPC:
    case EFPC: read_float_control(lifter, instruction); return true;
    case LDER: lengthen(lifter, instruction); return true;
    case LNGFR: load_negative(lifter, instruction); return true;
    case SHHHR:
    case SLHHHR:
    case SHHLR:
    case SLHHLR: subtract_high(lifter, instruction); return true;
    case MVCL ... CLCL + 0xff: /* VEX's loops for these could not be started again after a fork */
    case CLCLE ... CLCLE + 0xff:
    case CKSM:
    case TRE:
    case TRTT ... TROO:
    case VECTOR_DECIMAL ... VECTOR + 0xff: lifter_unsupported(lifter); return true;
    default: return false;
    }
}

static void lift_instruction(struct lifter *lifter, const uint8_t code[DECODER_WINDOW]) {
    unsigned length = code[0] < 0x40 ? 2 : code[0] < 0xc0 ? 4 : 6;
    if (!lifter_begin(lifter, length)) return;
    uint64_t instruction = 0;
    for (unsigned i = 0; i < length; i++) instruction |= (uint64_t)code[i] << (40 - 8 * i);
    if (lifter->address % 2)
        lifter_fault(lifter, SIGILL);
    else if (!build_corrected(lifter, instruction) && !s390x_storage(lifter, instruction) &&
             !s390x_float(lifter, instruction) && !build_conditional_load(lifter, instruction))
        translate(lifter, instruction);
    if (lifter->put_flags) s390x_flags_tidy(lifter);
}

/* VEX's register file is big-endian, and starts with a register. Gives the slot, and where the field's lowest
 * bit is. */
static bool find_field(const struct lifter *lifter, unsigned offset, unsigned width, unsigned *slot,
                       unsigned *lowest) {
    struct register_byte place =
        offset < 8 ? (struct register_byte){S390X_A0, offset} : lifter->layout[offset];
    if (place.slot >= S390X_SLOT_COUNT) return false;
    *slot = place.slot;
    *lowest = 8U * (lifter->arch->registers[place.slot].size - place.position) - width;
    return width <= 64;
}

static bool get_field(struct lifter *lifter, unsigned offset, unsigned width, struct operand *result) {
    unsigned slot = 0, lowest = 0;
    if (!find_field(lifter, offset, width, &slot, &lowest)) return false;
    struct word whole = builder_get(lifter->builder, slot);
    *result = operand_of(width == 64 ? whole : builder_extract(lifter->builder, whole, lowest, width), width);
    return true;
}

static bool put_field(struct lifter *lifter, unsigned offset, struct operand data) {
    unsigned slot = 0, lowest = 0;
    if (!find_field(lifter, offset, data.width, &slot, &lowest)) return false;
    lifter_put_bits(lifter, slot, lowest, data.width, data.words[0]);
    if (slot == S390X_FPC) {
        struct word unmodelled =
            lifter_apply(lifter, OP_AND, 32, builder_get(lifter->builder, slot), 0xf8000004);
        lifter_assume_if(lifter, lifter_apply(lifter, OP_NE, 32, unmodelled, 0),
                         "float exceptions stay masked, and rounding is in one of IEEE's four modes");
    }
    return true;
}

/* The remainder is the result's high half. */
static struct operand divide(struct lifter *lifter, bool is_signed, const struct operand *arguments) {
    unsigned width = arguments[1].width;
    struct word low = operand_lane(lifter, arguments, width, 0);
    struct word high = arguments->width == width ? lifter_apply(lifter, OP_ASHR, width, low, width - 1)
                                                 : operand_lane(lifter, arguments, width, 1);
    struct divided result = division_build(lifter, width, is_signed, high, low, arguments[1].words[0]);
    return operand_of_lanes(lifter, (struct word[]){result.quotient, result.remainder}, width, 2);
}

static bool lower_operation(struct lifter *lifter, IROp operation, const struct operand *arguments,
                            struct operand *result) {
    switch (operation) {
    case Iop_DivModS64to32:
    case Iop_DivModS64to64: *result = divide(lifter, true, arguments); return true;
    case Iop_DivModU64to32:
    case Iop_DivModU128to64: *result = divide(lifter, false, arguments); return true;
    default: return s390x_float_lower(lifter, operation, arguments, result);
    }
}

static const struct known_call calls[] = {
    {"calculate_cond", s390x_flags_condition, 0},
    {"calculate_cc", s390x_flags_code, 0},
    {NULL, NULL, 0},
};

const struct processor processor_s390x = {.lift_instruction = lift_instruction,
                                          .calls = calls,
                                          .lower_operation = lower_operation,
                                          .get_field = get_field,
                                          .put_field = put_field};
