/* float_apply against the processor's own instructions. */
#include "tests/unit/expr/twin.h"

#ifdef __x86_64__
#include <xmmintrin.h>

enum { FLUSH_DENORMALS = 0x8040 };

/* The instructions find a in xmm0 and rax, b in xmm1 and c in xmm2, and leave the result in xmm0. */
#define INSTRUCTIONS(X, bits, s, other)                                      \
    X(FADD, bits, bits, "adds" s " %%xmm1, %%xmm0")                          \
    X(FSUB, bits, bits, "subs" s " %%xmm1, %%xmm0")                          \
    X(FMUL, bits, bits, "muls" s " %%xmm1, %%xmm0")                          \
    X(FDIV, bits, bits, "divs" s " %%xmm1, %%xmm0")                          \
    X(FMA, bits, bits, "vfmadd132s" s " %%xmm1, %%xmm2, %%xmm0")             \
    X(FSQRT, bits, bits, "sqrts" s " %%xmm0, %%xmm0")                        \
    X(FROUND, bits, bits, "rounds" s " $4, %%xmm0, %%xmm0")                  \
    X(FCONVERT, bits, 96 - (bits), "cvts" s "2s" other " %%xmm0, %%xmm0")    \
    X(FROM_SIGNED, 32, bits, "cvtsi2s" s " %%eax, %%xmm0")                   \
    X(FROM_SIGNED, 64, bits, "cvtsi2s" s " %%rax, %%xmm0")                   \
    X(TO_SIGNED, bits, 32, "cvts" s "2si %%xmm0, %%eax; movq %%rax, %%xmm0") \
    X(TO_SIGNED, bits, 64, "cvts" s "2si %%xmm0, %%rax; movq %%rax, %%xmm0") \
    X(FEQ, bits, 1, "cmpeqs" s " %%xmm1, %%xmm0")                            \
    X(FLT, bits, 1, "cmplts" s " %%xmm1, %%xmm0")                            \
    X(FLE, bits, 1, "cmples" s " %%xmm1, %%xmm0")

static uint64_t random_float(GRand *random, unsigned width) {
    unsigned fraction_width = width == 32 ? 23 : 52, exponent_width = width - 1 - fraction_width;
    uint64_t exponent = test_random_bits(random, exponent_width);
    if (g_rand_boolean(random)) exponent = bits_mask(exponent_width - 1) + g_rand_int_range(random, -3, 66);
    uint64_t sign = g_rand_boolean(random) ? bits_sign(width) : 0;
    return sign | exponent << fraction_width | test_random_bits(random, fraction_width);
}

static void draw_operands(GRand *random, struct float_operation operation, uint64_t operands[3]) {
    for (unsigned i = 0; i < 3; i++)
        operands[i] = operation.operation == OP_FROM_SIGNED
                          ? test_random_bits(random, operation.operand_width)
                          : random_float(random, operation.operand_width);
    if (g_rand_int(random) % 8 == 0) operands[1] = operands[0];
}

static void compare(struct float_operation operation, const uint64_t operands[3], uint64_t expected) {
    /* Whatever mode the host is left in is neither used nor changed. */
    unsigned leftover = _MM_MASK_MASK | _MM_ROUND_UP | FLUSH_DENORMALS;
    _mm_setcsr(leftover);
    uint64_t result = float_apply(operation, operands);
    unsigned after = _mm_getcsr() & ~(unsigned)_MM_EXCEPT_MASK;
    _mm_setcsr(_MM_MASK_MASK);
    assert_int_equal(after, leftover);
    if (result != (expected & bits_mask(operation.result_width)))
        fail_msg("%s %u to %u, rounding %d, of %#lx %#lx %#lx is %#lx, not %#lx",
                 operation_name(operation.operation), operation.operand_width, operation.result_width,
                 operation.rounding, operands[0], operands[1], operands[2], expected, result);
}

#define CHECK(name, from, to, code)                                                            \
    {                                                                                          \
        struct float_operation operation = {OP_##name, rounding, from, to};                    \
        draw_operands(random, operation, operands);                                            \
        uint64_t result = operands[0];                                                         \
        __asm__ volatile("ldmxcsr %3; movq %0, %%xmm0; movq %1, %%xmm1; movq %2, %%xmm2;" code \
                         "; movq %%xmm0, %0"                                                   \
                         : "+&a"(result)                                                       \
                         : "r"(operands[1]), "r"(operands[2]), "m"(mode)                       \
                         : "xmm0", "xmm1", "xmm2");                                            \
        compare(operation, operands, result);                                                  \
    }

static void floats_agree_with_the_processor(void **state) {
    (void)state;
    if (!__builtin_cpu_supports("fma")) skip();
    g_autoptr(GRand) random = seeded_random();
    for (unsigned round = seeded_rounds(20000); round--;) {
        enum rounding rounding = round % 4;
        unsigned mode = _MM_MASK_MASK | rounding * _MM_ROUND_DOWN;
        uint64_t operands[3];
        INSTRUCTIONS(CHECK, 32, "s", "d")
        INSTRUCTIONS(CHECK, 64, "d", "s")
    }
}
#else
static void floats_agree_with_the_processor(void **state) {
    (void)state;
    skip();
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(floats_agree_with_the_processor)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
