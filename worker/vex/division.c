#include "worker/vex/division.h"

#include "worker/vex/algebra.h"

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

struct divided division_build(struct lifter *lifter, unsigned width, bool is_signed, struct word high,
                              struct word low, struct word divisor) {
    struct algebra in = algebra_building(lifter->builder);
    struct word operands[] = {high, low, divisor}, parts[DIVISION_PARTS];
    struct division division = {width, is_signed, term_of_word(high), term_of_word(low),
                                term_of_word(divisor)};
    bool narrow = is_narrow(in, &division);
    for (enum division_part part = 0; part < DIVISION_PARTS; part++)
        parts[part] = narrow
                          ? term_word(divide_narrow(in, &division, part))
                          : lifter_pure(lifter, divide, width << 8 | (unsigned)division.is_signed << 4 | part,
                                        part == FAULTS ? 1 : width, operands, 3);
    builder_fault_if(in.builder, parts[FAULTS], SIGFPE);
    return (struct divided){parts[QUOTIENT], parts[REMAINDER]};
}
