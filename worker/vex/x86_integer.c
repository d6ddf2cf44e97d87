/* Integer instructions that VEX gets wrong, or says in a way that would burden the solver. */
#include "worker/vex/algebra.h"
#include "worker/vex/x86_lift.h"

#include <signal.h>

enum division_part { QUOTIENT, REMAINDER, FAULTS, DIVISION_PARTS };

struct division {
    unsigned width;
    bool is_signed;
    term high, low, divisor;
};

static enum operation dividing(const struct division *division, enum division_part part) {
    if (part == REMAINDER) return division->is_signed ? OP_SREM : OP_UREM;
    return division->is_signed ? OP_SDIV : OP_UDIV;
}

/* Whether the upper half of the dividend only extends the lower half, as it does in nearly all compiled code.
 */
static bool is_narrow(struct algebra in, const struct division *division) {
    unsigned width = division->width;
    if (!division->is_signed) return value_same(division->high, term_constant(in, 0));
    return value_same(division->high, term_with(in, OP_ASHR, width, division->low, width - 1));
}

static term divide_narrow(struct algebra in, const struct division *division, enum division_part part) {
    unsigned width = division->width;
    if (part != FAULTS)
        return term_apply(in, dividing(division, part), width, division->low, division->divisor);
    term by_zero = term_with(in, OP_EQ, width, division->divisor, 0);
    if (!division->is_signed) return by_zero;
    return term_or(in, by_zero,
                   term_and(in, term_with(in, OP_EQ, width, division->divisor, UINT64_MAX),
                            term_with(in, OP_EQ, width, division->low, UINT64_C(1) << (width - 1))));
}

static term divide_wide(struct expr_pool *pool, const struct division *division, enum division_part part) {
    unsigned width = division->width;
    if (part == FAULTS && !division->is_signed) return value_ule(pool, division->divisor, division->high);
    const struct expr *dividend =
        expr_concat(pool, value_expr(pool, division->high, width), value_expr(pool, division->low, width));
    const struct expr *divisor = value_expr(pool, division->divisor, width);
    divisor = (division->is_signed ? expr_sext : expr_zext)(pool, divisor, 2 * width);
    const struct expr *whole = expr_binary(pool, dividing(division, part), dividend, divisor);
    const struct expr *kept = expr_extract(pool, whole, 0, width);
    if (part != FAULTS) return value_of_expr(kept);
    term overflows = value_of_expr(expr_binary(pool, OP_NE, whole, expr_sext(pool, kept, 2 * width)));
    return value_or(pool, value_eq(pool, division->divisor, value_of(0)), overflows);
}

static uint64_t divide_concretely(const struct division *division, enum division_part part) {
    unsigned width = division->width;
    uint64_t sign = UINT64_C(1) << (width - 1);
    bool dividend_negative = division->is_signed && division->high.bits & sign;
    bool divisor_negative = division->is_signed && division->divisor.bits & sign;
    unsigned __int128 dividend = (unsigned __int128)division->high.bits << width | division->low.bits;
    if (dividend_negative) dividend = -dividend << (128 - 2 * width) >> (128 - 2 * width);
    uint64_t divisor =
        (divisor_negative ? -division->divisor.bits : division->divisor.bits) & bits_mask(width);
    if (!divisor) return part == FAULTS;

    bool negative = part == REMAINDER ? dividend_negative : dividend_negative != divisor_negative;
    unsigned __int128 magnitude = part == REMAINDER ? dividend % divisor : dividend / divisor;
    if (part == FAULTS) return magnitude > (division->is_signed ? sign - !negative : bits_mask(width));
    return (uint64_t)(negative ? -magnitude : magnitude) & bits_mask(width);
}

static struct value divide(struct machine *machine, const struct value *arguments, uint64_t parameter) {
    struct division division = {parameter >> 8, parameter >> 4 & 1, arguments[0], arguments[1], arguments[2]};
    enum division_part part = parameter & 15;
    if (values_are_concrete(arguments, 3)) return value_of(divide_concretely(&division, part));
    struct algebra in = algebra_running(machine);
    return is_narrow(in, &division) ? divide_narrow(in, &division, part)
                                    : divide_wide(in.pool, &division, part);
}

/* VEX leaves the faults to the host. */
void x86_divide(struct lifter *lifter, const struct x86_instruction *instruction) {
    struct algebra in = algebra_building(lifter->builder);
    unsigned width = instruction->opcode == 0xf6 ? 8 : instruction->width;
    struct word high = width == 8 ? builder_extract(in.builder, x86_get(lifter, X86_AX, 16), 8, 8)
                                  : x86_get(lifter, X86_DX, width);
    struct word operands[] = {high, x86_get(lifter, X86_AX, width), x86_read(lifter, width)},
                parts[DIVISION_PARTS];
    struct division division = {width, instruction->extension == 7, term_of_word(operands[0]),
                                term_of_word(operands[1]), term_of_word(operands[2])};
    bool narrow = is_narrow(in, &division);
    for (enum division_part part = 0; part < DIVISION_PARTS; part++)
        parts[part] = narrow
                          ? term_word(divide_narrow(in, &division, part))
                          : lifter_pure(lifter, divide, width << 8 | (unsigned)division.is_signed << 4 | part,
                                        part == FAULTS ? 1 : width, operands, 3);
    builder_fault_if(in.builder, parts[FAULTS], SIGFPE);
    if (width == 8) {
        x86_put(lifter, X86_AX, 16, builder_concat(in.builder, parts[REMAINDER], 8, parts[QUOTIENT], 8));
    } else {
        x86_put(lifter, X86_AX, width, parts[QUOTIENT]);
        x86_put(lifter, X86_DX, width, parts[REMAINDER]);
    }
}

/* bt, bts, btr and btc. VEX clears ZF, and takes a register through the stack. */
void x86_test_bit(struct lifter *lifter, const struct x86_instruction *instruction) {
    enum { TEST, SET, RESET, COMPLEMENT };
    struct builder *builder = lifter->builder;
    unsigned width = instruction->width, whole = 8 * lifter->arch->word_size;
    bool immediate = instruction->opcode == (X86_0F | 0xba);
    unsigned action = (immediate ? instruction->extension : instruction->opcode >> 3) & 3;
    struct word number = immediate ? lifter_constant(lifter, x86_immediate(lifter) & (width - 1))
                                   : x86_get(lifter, x86_reg_field(instruction), width);
    struct word address = {0}, bits;
    if (instruction->in_memory) {
        struct word bytes =
            lifter_apply(lifter, OP_ASHR, whole, builder_sext(builder, number, width, whole), 3);
        address = builder_apply(builder, OP_ADD, whole, x86_address(lifter),
                                lifter_apply(lifter, OP_AND, whole, bytes, -(uint64_t)(width / 8)));
        bits = lifter_load(lifter, address, width).words[0];
    } else {
        bits = x86_read(lifter, width);
    }
    number = lifter_apply(lifter, OP_AND, width, number, width - 1);
    x86_flags_set_carry(lifter,
                        builder_extract(builder, builder_apply(builder, OP_LSHR, width, bits, number), 0, 1));
    if (action == TEST) return;

    struct word mask = builder_apply(builder, OP_SHL, width, lifter_constant(lifter, 1), number);
    if (action == RESET) mask = builder_apply(builder, OP_NOT, width, mask, mask);
    bits = builder_apply(builder,
                         action == SET     ? OP_OR
                         : action == RESET ? OP_AND
                                           : OP_XOR,
                         width, bits, mask);
    if (instruction->in_memory)
        lifter_store(lifter, address, operand_of(bits, width));
    else
        x86_write(lifter, width, bits);
}

/* When it succeeds, it does not write the accumulator. VEX clears the upper half. */
void x86_compare_exchange(struct lifter *lifter, const struct x86_instruction *instruction) {
    struct builder *builder = lifter->builder;
    unsigned accumulator = x86_slot(lifter->arch, X86_AX);
    struct word before = builder_get(builder, accumulator);
    x86_translate(lifter, instruction);
    if (instruction->in_memory && instruction->width == 32)
        builder_put(
            builder, accumulator,
            builder_ite(builder, x86_flags_ask(lifter, X86_ZERO), before, builder_get(builder, accumulator)));
}
