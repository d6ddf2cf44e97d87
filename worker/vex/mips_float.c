/* The FPU of MIPS32, with 32-bit registers. VEX's version needs a MIPS host to keep its control register. */
#include "worker/vex/float_formulas.h"
#include "worker/vex/mips_lift.h"

enum format { SINGLE = 0x10, DOUBLE, WORD = 0x14 };
enum { CONDITIONS = 8, EXCEPTION_ENABLES = 0xf80, FLUSH_TO_ZERO = 1 << 24, OTHER_CONTROL_BITS = 0x103fffc };

static struct word get(struct lifter *lifter, unsigned number, unsigned width) {
    struct word pair = builder_get(lifter->builder, MIPS_F0 + number / 2);
    return width == 64 ? pair : builder_extract(lifter->builder, pair, number % 2 * 32, 32);
}

static void put(struct lifter *lifter, unsigned number, unsigned width, struct word bits) {
    lifter_put_bits(lifter, MIPS_F0 + number / 2, width == 64 ? 0 : number % 2 * 32, width, bits);
}

static struct word condition_bit(struct lifter *lifter, unsigned number) {
    return builder_extract(lifter->builder, builder_get(lifter->builder, MIPS_FCC0 + number), 0, 1);
}

struct word mips_float_condition(struct lifter *lifter, struct mips_instruction instruction) {
    return lifter_apply(lifter, OP_EQ, 1, condition_bit(lifter, instruction.rt >> 2), instruction.rt & 1);
}

/* Every NaN that is computed is the default one, which is quiet since its highest fraction bit is clear. */
static struct word compute(struct lifter *lifter, enum operation operation, unsigned from, unsigned to,
                           struct word a, struct word b) {
    struct word result = float_build(lifter, (struct float_operation){operation, ROUND_NEAREST, from, to},
                                     builder_get(lifter->builder, MIPS_ROUNDING), (struct word[]){a, b});
    if (operation == OP_FROM_SIGNED) return result;
    struct word nan = lifter_constant(lifter, to == 32 ? 0x7fbfffff : UINT64_C(0x7ff7ffffffffffff));
    return builder_ite(lifter->builder, float_build_is_nan(lifter, to, result), nan, result);
}

/* What is out of range, either way, gives the greatest integer. */
static struct word to_word(struct lifter *lifter, unsigned width, struct word rounding, struct word a) {
    struct builder *builder = lifter->builder;
    struct word wide =
        float_build(lifter, (struct float_operation){OP_TO_SIGNED, ROUND_NEAREST, width, 64}, rounding, &a);
    struct word fits = builder_apply(builder, OP_EQ, 64, wide, builder_sext(builder, wide, 32, 64));
    return builder_ite(builder, fits, builder_extract(builder, wide, 0, 32),
                       lifter_constant(lifter, INT32_MAX));
}

/* The low bits of the function ask for unordered, equal and less. */
static void compare(struct lifter *lifter, struct mips_instruction instruction, unsigned width) {
    enum { UNORDERED = 1, EQUAL = 2, LESS = 4 };
    struct algebra in = algebra_building(lifter->builder);
    term a = term_of_word(get(lifter, instruction.rd, width)),
         b = term_of_word(get(lifter, instruction.rt, width));
    unsigned asked = instruction.function;
    term holds = term_constant(in, 0);
    if ((asked & (UNORDERED | LESS)) == (UNORDERED | LESS)) {
        holds = term_not(in, float_test(in, asked & EQUAL ? OP_FLT : OP_FLE, width, b, a));
    } else {
        if (asked & (EQUAL | LESS))
            holds = float_test(in, !(asked & LESS) ? OP_FEQ : asked & EQUAL ? OP_FLE : OP_FLT, width, a, b);
        if (asked & UNORDERED) holds = term_or(in, holds, float_are_unordered(in, width, a, b));
    }
    builder_put(lifter->builder, MIPS_FCC0 + (instruction.sa >> 2), term_word(holds));
}

/* Between the processor's numbers for the rounding modes and enum rounding, either way. */
static struct word other_rounding(struct lifter *lifter, struct word mode) {
    struct builder *builder = lifter->builder;
    return builder_extract(builder, builder_apply(builder, OP_SUB, 8, lifter_constant(lifter, 0), mode), 0,
                           2);
}

static void operate(struct lifter *lifter, struct mips_instruction instruction, unsigned width) {
    enum {
        ADD,
        SUB,
        MUL,
        DIV,
        SQRT,
        ABS,
        MOV,
        NEG,
        ROUND_W = 0x0c,
        FLOOR_W = 0x0f,
        MOVCF = 0x11,
        MOVZ,
        MOVN
    };
    enum { RECIP = 0x15, RSQRT, CVT_S = 0x20, CVT_D, CVT_W = 0x24, COMPARE = 0x30 };
    struct builder *builder = lifter->builder;
    unsigned function = instruction.function, result_width = width;
    struct word a = get(lifter, instruction.rd, width), b = get(lifter, instruction.rt, width), result = a;
    switch (function) {
    case ADD ... DIV: result = compute(lifter, OP_FADD + function, width, width, a, b); break;
    case SQRT: result = compute(lifter, OP_FSQRT, width, width, a, a); break;
    case ABS: result = builder_extract(builder, a, 0, width - 1); break;
    case MOV: break;
    case NEG: result = float_negated(lifter, width, a); break;
    case ROUND_W ... FLOOR_W:
    case CVT_W:
        result = to_word(lifter, width,
                         function == CVT_W ? builder_get(builder, MIPS_ROUNDING)
                                           : other_rounding(lifter, lifter_constant(lifter, function & 3)),
                         a);
        result_width = 32;
        break;
    case MOVCF ... MOVN:
        b = function == MOVCF ? mips_float_condition(lifter, instruction)
                              : lifter_apply(lifter, function == MOVZ ? OP_EQ : OP_NE, 32,
                                             mips_get(lifter, instruction.rt), 0);
        result = builder_ite(builder, b, a, get(lifter, instruction.sa, width));
        break;
    case RECIP ... RSQRT:
        if (function == RSQRT) a = compute(lifter, OP_FSQRT, width, width, a, a);
        b = float_power_of_two(lifter, width, 0);
        result = compute(lifter, OP_FDIV, width, width, b, a);
        break;
    case COMPARE ... COMPARE + 15: compare(lifter, instruction, width); return;
    default:
        if (function != (width == 32 ? CVT_D : CVT_S)) {
            lifter_unsupported(lifter);
            return;
        }
        result_width = width == 32 ? 64 : 32;
        result = compute(lifter, OP_FCONVERT, width, result_width, a, a);
    }
    put(lifter, instruction.sa, result_width, result);
}

static unsigned condition_position(unsigned number) { return number ? 24 + number : 23; }

static struct word read_control(struct lifter *lifter) {
    enum { FLAGS_AND_CAUSES = 0x3f07c };
    struct builder *builder = lifter->builder;
    struct word bits = builder_apply(builder, OP_OR, 32, builder_get(builder, MIPS_FCSR),
                                     other_rounding(lifter, builder_get(builder, MIPS_ROUNDING)));
    for (unsigned i = 0; i < CONDITIONS; i++)
        bits =
            builder_apply(builder, OP_OR, 32, bits,
                          lifter_apply(lifter, OP_SHL, 32, condition_bit(lifter, i), condition_position(i)));
    return lifter_with_float_flags(lifter, bits, FLAGS_AND_CAUSES);
}

/* The conditions may be symbolic where the rest is not, so the rest is taken apart from them. */
static void write_control(struct lifter *lifter, struct word bits) {
    struct builder *builder = lifter->builder;
    struct word unmodelled = lifter_apply(lifter, OP_AND, 32, bits, EXCEPTION_ENABLES | FLUSH_TO_ZERO);
    lifter_assume_if(lifter, lifter_apply(lifter, OP_NE, 32, unmodelled, 0),
                     "float exceptions stay masked, and small floats are not flushed to zero");
    builder_put(builder, MIPS_FCSR, lifter_apply(lifter, OP_AND, 32, bits, OTHER_CONTROL_BITS));
    builder_put(builder, MIPS_ROUNDING, other_rounding(lifter, bits));
    for (unsigned i = 0; i < CONDITIONS; i++)
        builder_put(builder, MIPS_FCC0 + i, builder_extract(builder, bits, condition_position(i), 1));
}

static void build_cop1(struct lifter *lifter, struct mips_instruction instruction) {
    enum { MFC1, CFC1 = 2, MFHC1, MTC1, CTC1 = 6, MTHC1, CONTROL_REGISTER = 31, CVT_S = 0x20, CVT_D };
    unsigned format = instruction.rs, half = instruction.rd | (format & 1);
    if (format == SINGLE || format == DOUBLE) {
        operate(lifter, instruction, format == SINGLE ? 32 : 64);
    } else if (format == WORD && (instruction.function == CVT_S || instruction.function == CVT_D)) {
        unsigned width = instruction.function == CVT_S ? 32 : 64;
        struct word integer = get(lifter, instruction.rd, 32);
        put(lifter, instruction.sa, width, compute(lifter, OP_FROM_SIGNED, 32, width, integer, integer));
    } else if (format == MFC1 || format == MFHC1) {
        mips_put(lifter, instruction.rt, get(lifter, half, 32));
    } else if (format == MTC1 || format == MTHC1) {
        put(lifter, half, 32, mips_get(lifter, instruction.rt));
    } else if (format == CFC1 && instruction.rd == CONTROL_REGISTER) {
        mips_put(lifter, instruction.rt, read_control(lifter));
    } else if (format == CTC1 && instruction.rd == CONTROL_REGISTER) {
        write_control(lifter, mips_get(lifter, instruction.rt));
    } else {
        lifter_unsupported(lifter);
    }
}

static void transfer(struct lifter *lifter, unsigned number, unsigned width, struct word address,
                     bool stores) {
    if (stores)
        lifter_store(lifter, address, operand_of(get(lifter, number, width), width));
    else
        put(lifter, number, width, lifter_load(lifter, address, width).words[0]);
}

/* Indexed loads and stores, and multiply-adds, which round twice. */
static void build_cop1x(struct lifter *lifter, struct mips_instruction instruction) {
    enum { LOAD, STORE, MADD = 4, PREFX = 0x0f };
    unsigned group = instruction.function >> 3, width = instruction.function & 1 ? 64 : 32;
    if (instruction.function == PREFX) return;
    if (instruction.function & 6 || (group > STORE && group < MADD)) {
        lifter_unsupported(lifter);
    } else if (group <= STORE) {
        struct word address = builder_apply(lifter->builder, OP_ADD, 32, mips_get(lifter, instruction.rs),
                                            mips_get(lifter, instruction.rt));
        transfer(lifter, group == STORE ? instruction.rd : instruction.sa, width, address, group == STORE);
    } else {
        struct word product = compute(lifter, OP_FMUL, width, width, get(lifter, instruction.rd, width),
                                      get(lifter, instruction.rt, width));
        struct word sum = compute(lifter, group & 1 ? OP_FSUB : OP_FADD, width, width, product,
                                  get(lifter, instruction.rs, width));
        put(lifter, instruction.sa, width, group & 2 ? float_negated(lifter, width, sum) : sum);
    }
}

void mips_float(struct lifter *lifter, struct mips_instruction instruction) {
    if (instruction.opcode == MIPS_COP1)
        build_cop1(lifter, instruction);
    else if (instruction.opcode == MIPS_COP1X)
        build_cop1x(lifter, instruction);
    else
        transfer(lifter, instruction.rt, instruction.opcode & 4 ? 64 : 32, mips_address(lifter, instruction),
                 instruction.opcode >= MIPS_SWC1);
}
