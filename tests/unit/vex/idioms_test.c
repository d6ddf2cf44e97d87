/* What compilers emit becomes a term no larger than the source that it came from, wherever blocks are cut. */
#include "tests/unit/vex/sample.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

/* An equation between words becomes one for each byte, so those here are between bytes. */
static const struct {
    const char *name, *hex;
    unsigned width, most_operations;
} idioms[] = {
    {"cmp; setl", "39d1 0f9cc0", 1, 1},
    {"cmp; setg", "38d1 0f9fc0", 1, 1},
    {"cmp; seta", "6639d1 0f97c0", 1, 1},
    {"sub; setne", "28d1 0f95c0", 1, 1},
    {"test; setle", "85c9 0f9ec0", 1, 1},
    {"test; sets", "84c9 0f98c0", 1, 1},
    {"add; sete", "80c105 0f94c0", 1, 1},
    {"add; setc", "01d1 0f92c0", 1, 2},
    {"inc; sete", "fec1 0f94c0", 1, 1},
    {"dec; setg", "ffc9 0f9fc0", 1, 1},
    {"cmp; cmovb", "39d1 0f42c1", 32, 2},
    {"cmp; sbb", "39d1 19c0", 32, 1},
    {"cmp; adc", "39d1 83d000", 32, 2},
    {"bt; setc", "0fbae105 0f92c0", 1, 0},
    {"shl; sete", "d3e2 0f94c0", 1, 6},
    {"sar", "c1f803", 32, 0},
    {"rol", "c1c005", 32, 0},
    {"bswap", "0fc8", 32, 0},
    {"cdq; idiv", "99 f7f9", 32, 1},
    {"xor; div", "31d2 f7f1", 32, 1},
    {"movzx; div", "0fb6c0 f6f1", 8, 1},
    {"imul", "f7e9", 32, 1},
    {"pcmpeqb; pmovmskb", "660f74c1 660fd7c0", 32, 16},
    {"pcmpeqb; pmovmskb; cmp", "660f74c1 660fd7c0 3dffff0000 0f94c0", 1, 31},
    {"pcmpeqb; pmovmskb; bsf", "660f74c1 660fd7c0 0fbcc0", 32, 33},
    {"pshufd; paddd; movd", "660f70c81b 660ffec1 660f7ec0", 32, 1},
    {"ucomiss; seta", "0f2ec1 0f97c0", 1, 1},
    {"ucomiss; setb", "0f2ec1 0f92c0", 1, 1},
    {"ucomisd; setae", "660f2ec1 0f93c0", 1, 1},
    {"fxsave; fxrstor; movd", "0fae4500 660fefc0 0fae4d00 660f7ec0", 32, 0},
};

static void check(bool long_mode) {
    GRand *random = g_rand_new_with_seed(1);
    struct generator *generator = generator_new(long_mode, random);
    struct emulator *emulator = emulator_new(long_mode ? &arch_amd64 : &arch_x86, random);
    unsigned failures = 0;
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(idioms); i++) {
        struct sample sample;
        g_autofree char *text = NULL;
        generate_fixed(generator, FAMILY_VECTOR, idioms[i / 2].hex, &sample);
        unsigned count = emulator_count_operations(emulator, &sample, i % 2, idioms[i / 2].width, &text);
        if (strchr(text, 'v') && count <= idioms[i / 2].most_operations) continue;
        print_message("%s%s has %u operations: %s\n", idioms[i / 2].name, i % 2 ? ", cut," : "", count, text);
        failures++;
    }
    emulator_free(emulator);
    generator_free(generator);
    g_rand_free(random);
    assert_int_equal(failures, 0);
}

static void idioms_are_small_on_x86_64(void **unused) {
    (void)unused;
    check(true);
}

static void idioms_are_small_on_x86(void **unused) {
    (void)unused;
    check(false);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(idioms_are_small_on_x86_64),
                                       cmocka_unit_test(idioms_are_small_on_x86)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
