/* Instructions do in Warren what they do on the real processor, with concrete operands and with symbolic
 * ones. */
#include "tests/unit/seeded.h"
#include "tests/unit/vex/sample.h"

#include <inttypes.h>
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

enum { SYMBOLIC_EVERY = 3, SOLVED_EVERY = 60, FIXED_REPEATS = 12, MAX_REPORTS = 10 };

struct bench {
    GRand *random;
    struct generator *generator;
    struct emulator *emulator;
    unsigned samples, compared, failures;
};

static struct bench open_bench(bool long_mode) {
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") || !__builtin_cpu_supports("fma"))
        skip();
    GRand *random = seeded_random();
    return (struct bench){.random = random,
                          .generator = generator_new(long_mode, random),
                          .emulator = emulator_new(long_mode ? &arch_amd64 : &arch_x86, random)};
}

static void close_bench(struct bench *bench) {
    generator_free(bench->generator);
    emulator_free(bench->emulator);
    g_rand_free(bench->random);
    if (bench->failures)
        fail_msg("%u of %u samples differ, with WARREN_SEED=%u", bench->failures, bench->samples,
                 seeded_setting("WARREN_SEED"));
}

static void compare_word(GString *report, const char *name, unsigned index, uint64_t before,
                         uint64_t expected, uint64_t found) {
    if (expected != found)
        g_string_append_printf(report,
                               "  %s %#x: was %#" PRIx64 ", should be %#" PRIx64 ", is %#" PRIx64 "\n", name,
                               index, before, expected, found);
}

static uint64_t word_at(const uint8_t *bytes) {
    uint64_t bits;
    memcpy(&bits, bytes, sizeof bits);
    return bits;
}

static bool ran_to_the_end(const struct sample *sample, const struct outcome *outcome) {
    return outcome->address == CODE_ADDRESS + sample->code_size - 2;
}

/* An x87 register may be `slack` units in the last place away. */
static void compare(GString *report, const struct sample *sample, const struct outcome *expected,
                    const struct outcome *found, uint64_t slack) {
    if (found->failure[0]) {
        g_string_append_printf(report, "  at %" PRIx64 ": %s\n", found->address - CODE_ADDRESS,
                               found->failure);
        return;
    }
    compare_word(report, "signal", 0, 0, expected->signal, found->signal);
    compare_word(report, "address", 0, CODE_ADDRESS, expected->address, found->address);
    if (report->len) return;
    const struct registers *before = &sample->registers, *good = &expected->registers,
                           *ours = &found->registers;
    for (unsigned i = 0; i < 16; i++) {
        compare_word(report, "register", i, before->general[i], good->general[i], ours->general[i]);
        for (unsigned word = 0; word < 4; word++)
            compare_word(report, "vector and word", i << 4 | word, before->vectors[i][word],
                         good->vectors[i][word], ours->vectors[i][word]);
    }
    if (sample->family == FAMILY_X87)
        compare_word(report, "stack depth", 0, sample->stack_depth, expected->stack_depth,
                     found->stack_depth);
    for (unsigned i = 0; i < 8; i++)
        if (good->stack[i] - ours->stack[i] + slack > 2 * slack)
            compare_word(report, "stack", i, before->stack[i], good->stack[i], ours->stack[i]);
    /* A store that faults may have been done in part. */
    for (unsigned at = 0; at < (ran_to_the_end(sample, expected) ? PAGE : SAVED_STACK); at += 8) {
        uint64_t mask = at == SAVED_FLAGS ? ~(uint64_t)sample->undefined_flags : UINT64_MAX;
        uint64_t old = at < sizeof sample->data ? word_at(sample->data + at)
                       : at == SAVED_FLAGS      ? sample->flags
                                                : 0;
        compare_word(report, at == SAVED_FLAGS ? "flags" : "data", at, old,
                     word_at(expected->data + at) & mask, word_at(found->data + at) & mask);
    }
}

/* Where Warren says that it has rounded, only a single instruction can be compared, and only within the range
 * of doubles. */
static bool is_comparable(const struct sample *sample, const struct outcome *native,
                          const struct outcome *ours) {
    if (native->stack_fault) return false;
    if (!ours->assumes) return true;
    for (unsigned i = 0; i < native->stack_depth; i++) {
        double number;
        memcpy(&number, &native->registers.stack[i], sizeof number);
        if (!isnormal(number)) return false;
    }
    return sample->family == FAMILY_X87 && sample->instruction_count == 1;
}

static bool has_nan(const struct registers *registers) {
    bool found = false;
    for (unsigned i = 0; i < 8; i++) found |= is_nan(registers->stack[i]);
    return found;
}

static void check(struct bench *bench, const struct sample *sample, const struct outcome *native,
                  enum operands operands) {
    struct outcome concrete, symbolic;
    g_autoptr(GString) report = g_string_new(NULL);
    bench->samples++;
    emulator_run(bench->emulator, sample, OPERANDS_CONCRETE, &concrete);
    if (is_comparable(sample, native, &concrete)) {
        bench->compared++;
        compare(report, sample, native, &concrete,
                concrete.assumes && (sample->is_inexact || !sample->double_precision) ? 2 : 0);
    }
    bool is_symbolic = !report->len && operands != OPERANDS_CONCRETE && !sample->is_concrete;
    if (is_symbolic) {
        emulator_run(bench->emulator, sample, operands, &symbolic);
        /* Which NaN the x87 keeps is part of what Warren assumes for symbolic operands. */
        if (!symbolic.assumes || !(has_nan(&sample->registers) || has_nan(&concrete.registers)))
            compare(report, sample, &concrete, &symbolic, 0);
    }
    if (report->len && bench->failures++ < seeded_rounds(MAX_REPORTS))
        print_message("With %s operands and rounding mode %u:\n%s%s", is_symbolic ? "symbolic" : "concrete",
                      sample->rounding, sample->listing->str, report->str);
}

static void check_random(bool long_mode, enum family family, unsigned count) {
    struct bench bench = open_bench(long_mode);
    for (unsigned i = 0; i < seeded_rounds(count); i++) {
        struct sample sample;
        struct outcome native;
        generate_random(bench.generator, family, &sample);
        native_run(&sample, &native);
        /* Capstone knows instructions that this processor lacks. */
        if (native.signal == SIGILL && !ran_to_the_end(&sample, &native)) continue;
        check(&bench, &sample, &native,
              i % SOLVED_EVERY == 0     ? OPERANDS_SOLVED
              : i % SYMBOLIC_EVERY == 0 ? OPERANDS_SYMBOLIC
                                        : OPERANDS_CONCRETE);
    }
    unsigned built, solved;
    emulator_counts(bench.emulator, &built, &solved);
    print_message("%u samples compared; %u symbolic results, of which %u were solved\n", bench.compared,
                  built, solved);
    close_bench(&bench);
    assert_true(bench.compared > count / 3 && built > count / 10 && solved > 0);
}

enum { BOTH, ONLY_64, ONLY_32 };

/* What the random samples leave out, or are unlikely to draw. */
static const struct {
    int modes;
    enum family family;
    const char *hex;
} fixed_samples[] = {
    {BOTH, FAMILY_INTEGER, "f4"},           /* hlt */
    {BOTH, FAMILY_INTEGER, "cc 90"},        /* int3 */
    {BOTH, FAMILY_INTEGER, "cd03 90"},      /* int 3 */
    {BOTH, FAMILY_INTEGER, "cd21"},         /* int 0x21 */
    {BOTH, FAMILY_INTEGER, "0f0b"},         /* ud2 */
    {BOTH, FAMILY_INTEGER, "fa"},           /* cli */
    {BOTH, FAMILY_INTEGER, "ec"},           /* in */
    {BOTH, FAMILY_INTEGER, "0f20c0"},       /* mov eax, cr0 */
    {BOTH, FAMILY_INTEGER, "f001c8"},       /* lock add eax, ecx */
    {BOTH, FAMILY_INTEGER, "fff8"},         /* no instruction */
    {ONLY_64, FAMILY_INTEGER, "27"},        /* daa */
    {ONLY_64, FAMILY_INTEGER, "8cc8 8cd1"}, /* mov eax, cs; mov ecx, ss */
    {BOTH, FAMILY_INTEGER,
     "f30f1efa f30f1efb f30f1ec8 0f1f4000 f390 0faef0"},           /* endbr, rdssp, nop, pause, mfence */
    {BOTH, FAMILY_INTEGER, "89dc e802000000 eb01 c3"},             /* call and ret */
    {BOTH, FAMILY_INTEGER, "89dc 25d50c2000 50 9d 9c 59 6a00 9d"}, /* popf */
    {BOTH, FAMILY_INTEGER, "89dc c8100000 c9"},                    /* enter and leave */
    {BOTH, FAMILY_INTEGER, "99 f7f9 39c0"},                        /* cdq; idiv */
    {BOTH, FAMILY_INTEGER, "31d2 f7f1 39c0"},                      /* xor edx, edx; div */
    {BOTH, FAMILY_INTEGER, "b800000080 99 83c9ff f7f9"},           /* the least int by -1 */
    {ONLY_64, FAMILY_INTEGER, "4899 48f7f9 39c0"},                 /* cqo; idiv */
    {BOTH, FAMILY_INTEGER, "8703 8903 f00fb10b"},                  /* a cmpxchg that succeeds */
    {ONLY_64, FAMILY_INTEGER, "8903 0fb10b"},
    {BOTH, FAMILY_INTEGER, "8903 895304 f00fc70b"}, /* and a cmpxchg8b */
    {ONLY_64, FAMILY_INTEGER, "488903 48895308 f0480fc70b"},
    {ONLY_64, FAMILY_INTEGER, "0fba250030000005 0f92c0 39c0"},     /* relative to rip */
    {ONLY_32, FAMILY_VECTOR, "660ffe0520300010 f30fb80524300010"}, /* at absolute addresses */
    {BOTH, FAMILY_VECTOR, "660f74c1 660fd7c0 0fbcc8 39c0"},        /* pcmpeqb; pmovmskb; bsf */
    {BOTH, FAMILY_FLOAT, "0f5bc0 0f5bc9 660f3a40c1e7"},     /* dpps, whose choice among NaNs is not defined */
    {BOTH, FAMILY_FLOAT, "f30fe6c0 f30fe6c9 660f3a41c131"}, /* dppd */
    {BOTH, FAMILY_FLOAT, "0f2ec1 0f97c0 0f96c4 0f9ac1 0f9ec5 0f94c2 11f6"}, /* ucomiss, and its readers */
    {BOTH, FAMILY_FLOAT, "660f2fc1 0f93c0 0f9cc4 0f98c1 0f90c5 0f95c2 d3c6 39c0"}, /* comisd */
    /* Registers survive fxsave and xsave, and the images have them in their places. */
    {BOTH, FAMILY_FLOAT, "0fae4500 660fefc0 660fefff 0fae4d00 8b85b0000000 0fb74d18"},
    {BOTH, FAMILY_FLOAT, "b807000000 31d2 0fae6500 c5fc77 0fae6d00 8b8d54020000 39c0"},
    {BOTH, FAMILY_X87, "0fae4500 dbe3 0fae4d00 8b4500 8b4d24 0fb65504"},
    {BOTH, FAMILY_X87, "dd7500 d9e8 dd6500 8b4500 8b4d20 8b5508"}, /* fnsave and frstor */
    {BOTH, FAMILY_X87, "d97500 dbe3 d96500 0fb74504"},             /* fnstenv and fldenv */
    {BOTH, FAMILY_X87, "d93b 80730104 d92b db5b08"},               /* fnstcw; fldcw; fistp */
    {BOTH, FAMILY_FLOAT, "0fae1b 80730120 0fae13 f30f58c1 39c0"},  /* stmxcsr; ldmxcsr; addss */
    {BOTH, FAMILY_X87, "db3b db2b"},                               /* through 80 bits in memory */
    /* fprem and fprem1, repeated until they are complete. */
    {BOTH, FAMILY_X87, "d9f8 dfe0 f6c404 75f7 6625007f 39c0"},
    {BOTH, FAMILY_X87, "d9f5 dfe0 f6c404 75f7 6625007f 39c0"},
    /* The condition codes of fcom, fucompp, ficomp, ftst and fxam. */
    {BOTH, FAMILY_X87, "d8d1 dfe0 6625007d 39c0"},
    {BOTH, FAMILY_X87, "dae9 dfe0 6625007d 39c0"},
    {BOTH, FAMILY_X87, "da1b dfe0 6625007d 39c0"},
    {BOTH, FAMILY_X87, "d9e4 dfe0 6625007d 39c0"},
    {BOTH, FAMILY_X87, "d9e5 dfe0 6625007f 39c0"},
    {BOTH, FAMILY_X87, "ddc0 d9f7 d9f6 d9e5 dfe0 6625007d 39c0"}, /* ffree; fincstp; fdecstp */
};

static void check_fixed(bool long_mode) {
    struct bench bench = open_bench(long_mode);
    for (size_t i = 0; i < G_N_ELEMENTS(fixed_samples); i++) {
        if (fixed_samples[i].modes == (long_mode ? ONLY_32 : ONLY_64)) continue;
        unsigned compared = bench.compared;
        for (unsigned repeat = 0; repeat < seeded_rounds(FIXED_REPEATS); repeat++) {
            struct sample sample;
            struct outcome native;
            generate_fixed(bench.generator, fixed_samples[i].family, fixed_samples[i].hex, &sample);
            sample.is_concrete = strstr(sample.listing->str, "fprem");
            native_run(&sample, &native);
            check(&bench, &sample, &native, OPERANDS_SYMBOLIC);
        }
        assert_true(bench.compared > compared);
    }
    close_bench(&bench);
}

#define BOTH_MODES(name, check)                   \
    static void name##_on_x86_64(void **unused) { \
        (void)unused;                             \
        bool long_mode = true;                    \
        check;                                    \
    }                                             \
    static void name##_on_x86(void **unused) {    \
        (void)unused;                             \
        bool long_mode = false;                   \
        check;                                    \
    }

BOTH_MODES(integers, check_random(long_mode, FAMILY_INTEGER, 6000))
BOTH_MODES(vectors, check_random(long_mode, FAMILY_VECTOR, 2500))
BOTH_MODES(floats, check_random(long_mode, FAMILY_FLOAT, 2000))
BOTH_MODES(x87, check_random(long_mode, FAMILY_X87, 1500))
BOTH_MODES(fixed_samples, check_fixed(long_mode))

/* An argument is a pattern for the names of the tests to run. */
int main(int count, char **arguments) {
#define BOTH_TESTS(name) cmocka_unit_test(name##_on_x86_64), cmocka_unit_test(name##_on_x86)
    const struct CMUnitTest tests[] = {BOTH_TESTS(integers), BOTH_TESTS(vectors), BOTH_TESTS(floats),
                                       BOTH_TESTS(x87), BOTH_TESTS(fixed_samples)};
    if (count > 1) cmocka_set_test_filter(arguments[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
