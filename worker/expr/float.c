/* The host does the rounding, in a mode set for each operation. NaNs, on which hosts differ, are made here.
 */
#include "worker/expr/operation.h"

#include <math.h>
#include <string.h>

#ifdef __x86_64__
#include <xmmintrin.h>

typedef unsigned host_mode;

/* Far cheaper than <fenv.h>, which also saves and loads the x87. */
static host_mode mode_enter(enum rounding rounding) {
    static const unsigned modes[] = {_MM_ROUND_NEAREST, _MM_ROUND_DOWN, _MM_ROUND_UP, _MM_ROUND_TOWARD_ZERO};
    host_mode saved = _mm_getcsr(), wanted = _MM_MASK_MASK | modes[rounding] | (saved & _MM_EXCEPT_MASK);
    if (saved != wanted) _mm_setcsr(wanted);
    return saved;
}

static void mode_leave(host_mode saved) {
    if ((_mm_getcsr() ^ saved) & ~(unsigned)_MM_EXCEPT_MASK) _mm_setcsr(saved);
}
#else
#include <fenv.h>

typedef fenv_t host_mode;

static host_mode mode_enter(enum rounding rounding) {
    static const int modes[] = {FE_TONEAREST, FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO};
    host_mode saved;
    fegetenv(&saved);
    fesetenv(FE_DFL_ENV);
    fesetround(modes[rounding]);
    return saved;
}

static void mode_leave(host_mode saved) { fesetenv(&saved); }
#endif

static unsigned fraction_width(unsigned width) { return width == 32 ? 23 : 52; }
static uint64_t infinity(unsigned width) { return bits_mask(width - 1) & ~bits_mask(fraction_width(width)); }
static uint64_t quiet_nan(unsigned width) { return infinity(width) | bits_sign(fraction_width(width)); }
static bool is_nan(uint64_t bits, unsigned width) { return (bits & bits_mask(width - 1)) > infinity(width); }

static uint64_t propagate_nan(uint64_t nan, unsigned from, unsigned to) {
    uint64_t payload = nan << (64 - fraction_width(from)) >> (64 - fraction_width(to));
    return (nan & bits_sign(from) ? bits_sign(to) : 0) | quiet_nan(to) | payload;
}

/* Exact: every float is a double. */
static double decode(uint64_t bits, unsigned width) {
    union {
        uint32_t bits;
        float number;
    } single = {(uint32_t)bits};
    double number;
    memcpy(&number, &bits, sizeof number);
    return width == 32 ? single.number : number;
}

static uint64_t encode(double number, unsigned width) {
    if (isnan(number)) return bits_sign(width) | quiet_nan(width);
    union {
        float number;
        uint32_t bits;
    } single = {(float)number};
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return width == 32 ? single.bits : bits;
}

static double integral(double number, enum rounding rounding) {
    static double (*const rounders[])(double) = {roundeven, floor, ceil, trunc};
    return rounders[rounding](number);
}

static uint64_t to_signed(double number, unsigned width) {
    double limit = (double)bits_sign(width);
    return number >= -limit && number < limit ? (uint64_t)(int64_t)number & bits_mask(width)
                                              : bits_sign(width);
}

/* A double has more than twice the digits of a float, so rounding the result of one basic operation twice
 * does no harm. That does not hold for FMA and FROM_SIGNED. */
static uint64_t compute(struct float_operation operation, const volatile uint64_t operands[3]) {
    unsigned from = operation.operand_width, to = operation.result_width;
    if (operation.operation == OP_FROM_SIGNED) {
        int64_t integer = bits_signed(operands[0], from);
        return encode(to == 32 ? (double)(float)integer : (double)integer, to);
    }
    double a = decode(operands[0], from), b = decode(operands[1], from), c = decode(operands[2], from);
    switch (operation.operation) {
    case OP_FADD: return encode(a + b, to);
    case OP_FSUB: return encode(a - b, to);
    case OP_FMUL: return encode(a * b, to);
    case OP_FDIV: return encode(a / b, to);
    case OP_FMA: return encode(to == 32 ? fmaf((float)a, (float)b, (float)c) : fma(a, b, c), to);
    case OP_FSQRT: return encode(a < 0 ? NAN : sqrt(a), to);
    case OP_FROUND: return encode(integral(a, operation.rounding), to);
    case OP_FCONVERT: return encode(a, to);
    case OP_TO_SIGNED: return to_signed(integral(a, operation.rounding), to);
    case OP_FEQ: return a == b;
    case OP_FLT: return a < b;
    case OP_FLE: return a <= b;
    default: __builtin_trap();
    }
}

uint64_t float_apply(struct float_operation operation, const uint64_t operands[3]) {
    bool float_to_float = operation.operation <= OP_FCONVERT;
    /* Volatile, so that the compiler keeps the arithmetic between the two changes of mode. */
    volatile uint64_t inputs[3] = {0};
    for (unsigned i = 0; i < operation_operand_count(operation.operation); i++) {
        if (float_to_float && is_nan(operands[i], operation.operand_width))
            return propagate_nan(operands[i], operation.operand_width, operation.result_width);
        inputs[i] = operands[i];
    }
    host_mode saved = mode_enter(operation.rounding);
    volatile uint64_t result = compute(operation, inputs);
    mode_leave(saved);
    return result;
}
