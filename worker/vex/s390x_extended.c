/* Floats of 128 bits, which are `long double`. The host calculates with them, so they must be concrete. */
#include "worker/vex/s390x_extended.h"

#include <fenv.h>
#include <math.h>
#include <string.h>

#if __HAVE_FLOAT128
typedef _Float128 quad;
#else
typedef __float128 quad; /* glibc has the functions, but declares them only for GCC */
quad sqrtf128(quad), nearbyintf128(quad), roundf128(quad);
#endif

typedef unsigned __int128 quad_bits;

#define SIGN ((quad_bits)1 << 127)
#define INFINITE ((quad_bits)0x7fff << 112)
#define QUIET ((quad_bits)1 << 111)

enum action {
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    SQUARE_ROOT,
    ROUND,
    COMPARE,
    FROM_FLOAT,
    FROM_SIGNED,
    FROM_UNSIGNED,
    TO_FLOAT,
    TO_SIGNED,
    TO_UNSIGNED,
};

/* The arguments of `calculate` are a rounding mode and two operands, each with its low word first. */
enum { ARGUMENTS = 5 };

static quad quad_of(quad_bits bits) {
    quad number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static quad_bits bits_of(quad number) {
    quad_bits bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

static bool is_nan(quad_bits a) { return (a & ~SIGN) > INFINITE; }

static quad integral(quad number, uint64_t rounding) {
    return rounding == Irrm_NEAREST_TIE_AWAY_0 ? roundf128(number) : nearbyintf128(number);
}

/* A signalling NaN goes before a quiet one, and otherwise the first operand's. */
static quad_bits arithmetic(enum action action, uint64_t rounding, quad_bits left, quad_bits right) {
    if (is_nan(right) && (!is_nan(left) || (left & QUIET) > (right & QUIET))) return right | QUIET;
    if (is_nan(left)) return left | QUIET;
    quad a = quad_of(left), b = quad_of(right);
    quad_bits result = bits_of(action == ADD        ? a + b
                               : action == SUBTRACT ? a - b
                               : action == MULTIPLY ? a * b
                               : action == DIVIDE   ? a / b
                               : action == ROUND    ? integral(a, rounding)
                               : a < 0              ? (quad)NAN
                                                    : sqrtf128(a));
    return is_nan(result) ? INFINITE | QUIET : result;
}

/* The high word says whether the number is out of range. */
static quad_bits to_integer(quad number, unsigned width, bool is_signed) {
    quad least = is_signed ? -(quad)bits_sign(width) : 0, most = (quad)bits_mask(width - is_signed);
    quad nearest = number > most ? most : number >= least ? number : least;
    uint64_t bits = is_signed ? (uint64_t)(int64_t)nearest : (uint64_t)nearest;
    return (quad_bits)(nearest != number) << 64 | (bits & bits_mask(width));
}

static quad_bits on_host(enum action action, unsigned width, uint64_t rounding, quad_bits left,
                         quad_bits right) {
    union {
        uint64_t bits;
        float single;
        double twice;
    } narrow = {(uint64_t)left};
    quad a = quad_of(left), b = quad_of(right);
    switch (action) {
    case COMPARE: return a == b ? 0 : a < b ? 1 : a > b ? 2 : 3;
    case FROM_FLOAT: return bits_of(width == 32 ? (quad)narrow.single : (quad)narrow.twice);
    case FROM_SIGNED: return bits_of((quad)bits_signed(narrow.bits, width));
    case FROM_UNSIGNED: return bits_of((quad)narrow.bits);
    case TO_FLOAT:
        if (width == 32)
            narrow.single = (float)a;
        else
            narrow.twice = (double)a;
        return narrow.bits & bits_mask(width);
    case TO_SIGNED:
    case TO_UNSIGNED: return to_integer(integral(a, rounding), width, action == TO_SIGNED);
    default: return arithmetic(action, rounding, left, right);
    }
}

/* The parameter is the action, the narrow side's width times 256, and 1 << 16 for the result's high word. */
static struct value calculate(struct machine *machine, const struct value *arguments, uint64_t parameter) {
    static const int modes[] = {FE_TONEAREST, FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO};
    enum action action = parameter & 0xff;
    /* Volatile, so that the compiler keeps the arithmetic between the two changes of mode. */
    volatile uint64_t words[ARGUMENTS];
    for (unsigned i = 0; i < ARGUMENTS; i++) {
        struct value word = machine_simplify(machine, arguments[i]);
        if (word.expr &&
            machine_admits(machine, value_ne(machine->pool, word, value_of(machine_evaluate(machine, word)))))
            machine_fail(machine, "long double arithmetic on symbolic operands is not modelled");
        words[i] = machine_evaluate(machine, word);
    }
    if (words[0] > (action == ROUND || action >= TO_SIGNED ? Irrm_NEAREST_TIE_AWAY_0 : Irrm_ZERO))
        machine_fail(machine, "that rounding mode is not modelled");
    fenv_t saved;
    fegetenv(&saved);
    fesetenv(FE_DFL_ENV);
    fesetround(modes[words[0] & 3]);
    volatile quad_bits result =
        on_host(action, parameter >> 8 & 0xff, words[0], (quad_bits)words[2] << 64 | words[1],
                (quad_bits)words[4] << 64 | words[3]);
    fesetenv(&saved);
    return value_of((uint64_t)(result >> (parameter >> 16) * 64));
}

static struct operand build(struct lifter *lifter, enum action action, unsigned width, struct word rounding,
                            const struct operand *a, const struct operand *b) {
    struct word zero = lifter_constant(lifter, 0);
    struct word arguments[ARGUMENTS] = {rounding, a->words[0], a->width > 64 ? a->words[1] : zero,
                                        b ? b->words[0] : zero, b ? b->words[1] : zero};
    struct operand result = {.width = action >= TO_FLOAT ? width : 128};
    for (unsigned i = 0; i < 2; i++)
        result.words[i] = lifter_effect(lifter, calculate, action | width << 8 | i << 16,
                                        action >= TO_FLOAT ? width : 64, arguments, ARGUMENTS);
    return result;
}

struct word s390x_extended_compare(struct lifter *lifter, struct operand a, struct operand b) {
    return build(lifter, COMPARE, 0, lifter_constant(lifter, 0), &a, &b).words[0];
}

struct word s390x_extended_overflows(struct lifter *lifter, struct operand a, struct word rounding,
                                     unsigned width, bool is_signed) {
    return builder_extract(
        lifter->builder,
        build(lifter, is_signed ? TO_SIGNED : TO_UNSIGNED, width, rounding, &a, NULL).words[1], 0, 1);
}

static bool rearrange(struct lifter *lifter, IROp operation, const struct operand *arguments,
                      struct operand *result) {
    *result = arguments[0];
    switch (operation) {
    case Iop_F64HLtoF128:
        *result = (struct operand){128, {arguments[1].words[0], arguments[0].words[0]}};
        return true;
    case Iop_F128HItoF64: *result = operand_of(arguments->words[1], 64); return true;
    case Iop_F128LOtoF64: result->width = 64; return true;
    case Iop_NegF128:
        result->words[1] = lifter_apply(lifter, OP_XOR, 64, result->words[1], bits_sign(64));
        return true;
    case Iop_AbsF128:
        result->words[1] = builder_extract(lifter->builder, result->words[1], 0, 63);
        return true;
    default: return false;
    }
}

bool s390x_extended_lower(struct lifter *lifter, IROp operation, const struct operand *arguments,
                          struct operand *result) {
    // clang-format off
    static const struct {
        IROp operation;
        uint8_t action, width;
    } rows[] = {
        {Iop_AddF128, ADD, 0}, {Iop_SubF128, SUBTRACT, 0}, {Iop_MulF128, MULTIPLY, 0}, {Iop_DivF128, DIVIDE, 0},
        {Iop_SqrtF128, SQUARE_ROOT, 0},       {Iop_RoundF128toInt, ROUND, 0},
        {Iop_F32toF128, FROM_FLOAT, 32},      {Iop_F64toF128, FROM_FLOAT, 64},
        {Iop_I32StoF128, FROM_SIGNED, 32},    {Iop_I64StoF128, FROM_SIGNED, 64},
        {Iop_I32UtoF128, FROM_UNSIGNED, 32},  {Iop_I64UtoF128, FROM_UNSIGNED, 64},
        {Iop_F128toF32, TO_FLOAT, 32},        {Iop_F128toF64, TO_FLOAT, 64},
        {Iop_F128toI32S, TO_SIGNED, 32},      {Iop_F128toI64S, TO_SIGNED, 64},
        {Iop_F128toI32U, TO_UNSIGNED, 32},    {Iop_F128toI64U, TO_UNSIGNED, 64},
    };
    // clang-format on
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        if (rows[i].operation != operation) continue;
        enum action action = rows[i].action;
        bool is_exact = action >= FROM_FLOAT && action <= FROM_UNSIGNED;
        struct word rounding = is_exact ? lifter_constant(lifter, 0) : arguments++->words[0];
        *result = build(lifter, action, rows[i].width, rounding, arguments,
                        action <= DIVIDE ? arguments + 1 : NULL);
        return true;
    }
    return rearrange(lifter, operation, arguments, result);
}
