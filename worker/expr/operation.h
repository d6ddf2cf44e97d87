/* The operations of expressions, and what each one means.
 *
 * Every value is a bit-vector; a truth value has width 1, and a float is its IEEE 754 bits. No result is
 * undefined: division by zero and over-long shifts follow SMT-LIB, and NaNs follow SSE. The meanings below
 * serve the interpreter, constant folding and model evaluation alike. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Widths are from 1 to 64. */
static inline uint64_t bits_mask(unsigned width) { return UINT64_MAX >> (-width & 63); }
static inline int64_t bits_signed(uint64_t bits, unsigned width) {
    return (int64_t)(bits << (64 - width)) >> (64 - width);
}
static inline uint64_t bits_sign(unsigned width) { return UINT64_C(1) << (width - 1); }
/* The position of the highest set bit plus one, or 0. */
static inline unsigned bits_length(uint64_t bits) { return bits ? 64 - (unsigned)__builtin_clzll(bits) : 0; }

/* Modulo 2^64, by Newton's method: each round doubles the number of right bits. */
static inline uint64_t bits_inverse(uint64_t odd) {
    uint64_t inverse = odd;
    for (unsigned right_bits = 3; right_bits < 64; right_bits *= 2) inverse *= 2 - odd * inverse;
    return inverse;
}

static inline uint64_t bits_signed_quotient(int64_t a, int64_t b) {
    if (b == 0) return a < 0 ? 1 : UINT64_MAX;
    return b == -1 ? 0 - (uint64_t)a : (uint64_t)(a / b);
}

static inline uint64_t bits_signed_remainder(int64_t a, int64_t b) {
    if (b == 0) return (uint64_t)a;
    return b == -1 ? 0 : (uint64_t)(a % b);
}

/* X(NAME, stored code, operands, meaning). The meaning is over zero-extended `a` and `b` of `width` bits,
 * and is cut to that width. Stored codes are part of the store's format and are never reused. */
#define OPERATIONS_ARITHMETIC(X)                                                                  \
    X(NOT, 10, 1, ~a)                                                                             \
    X(CLZ, 11, 1, a ? (unsigned)__builtin_clzll(a) - (64 - width) : width)                        \
    X(CTZ, 12, 1, a ? (unsigned)__builtin_ctzll(a) : width)                                       \
    X(POPCOUNT, 13, 1, (unsigned)__builtin_popcountll(a))                                         \
    X(ADD, 20, 2, a + b)                                                                          \
    X(SUB, 21, 2, a - b)                                                                          \
    X(MUL, 22, 2, (a * b))                                                                        \
    X(UMULH, 23, 2, (uint64_t)((unsigned __int128)a * b >> width))                                \
    X(SMULH, 24, 2, (uint64_t)((__int128)bits_signed(a, width) * bits_signed(b, width) >> width)) \
    X(UDIV, 25, 2, b ? a / b : UINT64_MAX)                                                        \
    X(UREM, 26, 2, b ? a % b : a)                                                                 \
    X(SDIV, 27, 2, bits_signed_quotient(bits_signed(a, width), bits_signed(b, width)))            \
    X(SREM, 28, 2, bits_signed_remainder(bits_signed(a, width), bits_signed(b, width)))           \
    X(AND, 29, 2, (a & b))                                                                        \
    X(OR, 30, 2, a | b)                                                                           \
    X(XOR, 31, 2, a ^ b)                                                                          \
    X(SHL, 32, 2, b < width ? a << b : 0)                                                         \
    X(LSHR, 33, 2, b < width ? a >> b : 0)                                                        \
    X(ASHR, 34, 2, (uint64_t)(bits_signed(a, width) >> (b < width ? b : 63)))

/* As above, but the result has width 1. */
#define OPERATIONS_COMPARISON(X)                                 \
    X(EQ, 40, 2, a == b)                                         \
    X(NE, 41, 2, a != b)                                         \
    X(ULT, 42, 2, a < b)                                         \
    X(ULE, 43, 2, a <= b)                                        \
    X(SLT, 44, 2, bits_signed(a, width) < bits_signed(b, width)) \
    X(SLE, 45, 2, bits_signed(a, width) <= bits_signed(b, width))

/* X(NAME, stored code, operands). These have constructors of their own. */
#define OPERATIONS_STRUCTURE(X) \
    X(CONSTANT, 1, 0)           \
    X(VARIABLE, 2, 0)           \
    X(EXTRACT, 3, 1)            \
    X(CONCAT, 4, 2)             \
    X(ZEXT, 5, 1)               \
    X(SEXT, 6, 1)               \
    X(ITE, 7, 3)                \
    X(SELECT, 8, 1)

/* X(NAME, stored code, operands). Floats are 32 or 64 bits wide; float_apply gives the meanings. */
#define OPERATIONS_FLOAT(X)                                                                        \
    X(FADD, 50, 2)                                                                                 \
    X(FSUB, 51, 2)                                                                                 \
    X(FMUL, 52, 2)                                                                                 \
    X(FDIV, 53, 2)                                                                                 \
    X(FMA, 54, 3) /* a * b + c, rounded once */                                                    \
    X(FSQRT, 55, 1)                                                                                \
    X(FROUND, 56, 1)      /* to an integral float */                                               \
    X(FCONVERT, 57, 1)    /* to the other float width */                                           \
    X(FROM_SIGNED, 58, 1) /* from an integer of any width up to 64 */                              \
    X(TO_SIGNED, 59, 1)   /* to 16, 32 or 64 bits; the least integer if out of range or NaN */     \
    X(FEQ, 60, 2)         /* the comparisons have width 1, and are false if an operand is a NaN */ \
    X(FLT, 61, 2)                                                                                  \
    X(FLE, 62, 2)

#define OPERATIONS(X) \
    OPERATIONS_STRUCTURE(X) OPERATIONS_ARITHMETIC(X) OPERATIONS_COMPARISON(X) OPERATIONS_FLOAT(X)

enum operation {
#define X(name, code, ...) OP_##name = (code),
    OPERATIONS(X)
#undef X
};

/* Numbered as VEX and the x87 number them. */
enum rounding { ROUND_NEAREST, ROUND_DOWN, ROUND_UP, ROUND_TO_ZERO };

static inline bool operation_compares(enum operation operation) {
    return operation >= OP_EQ && operation <= OP_SLE;
}

static inline unsigned operation_operand_count(enum operation operation) {
    static const uint8_t counts[] = {
#define FIRST(operands, ...) operands
#define X(name, code, ...) [code] = FIRST(__VA_ARGS__, 0),
        OPERATIONS(X)
#undef X
#undef FIRST
    };
    return counts[operation];
}

/* In capitals; NULL if no operation has this code. */
const char *operation_name(unsigned code);

static inline bool operation_is_float(enum operation operation) { return operation >= OP_FADD; }

/* With a constant operation, the switch below folds to one case. Sanitizers would instrument every copy
 * first. */
#ifdef WARREN_SANITIZED
#define OPERATION_INLINE __attribute__((noinline, unused))
#else
#define OPERATION_INLINE inline __attribute__((always_inline))
#endif

/* An arithmetic operation or a comparison, on operands that fit `width`, which is at most 64. */
static OPERATION_INLINE uint64_t operation_apply(enum operation operation, unsigned width, uint64_t a,
                                                 uint64_t b) {
    switch (operation) {
#define X(name, code, operands, meaning) \
    case OP_##name: return (uint64_t)(meaning)&bits_mask(width);
        OPERATIONS_ARITHMETIC(X)
        OPERATIONS_COMPARISON(X)
#undef X
    default: __builtin_trap();
    }
}

/* A float operation with all that fixes its meaning. */
struct float_operation {
    enum operation operation;
    enum rounding rounding;
    unsigned operand_width;
    unsigned result_width;
};

/* Whether the widths and the rounding suit the operation. */
bool float_operation_is_valid(struct float_operation operation);
uint64_t float_apply(struct float_operation operation, const uint64_t operands[3]);
