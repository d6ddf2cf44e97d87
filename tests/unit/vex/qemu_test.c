/* On processors other than the host's, instructions do in Warren what they do under qemu-user, with concrete
 * operands and with symbolic ones. A processor is a row below and two files in qemu/: NAME.S, as qemu/trial.h
 * says, and NAME.txt, as patterns.h says. The arguments may choose a row, and a section of its patterns. */
#include "tests/unit/seeded.h"
#include "tests/unit/vex/patterns.h"
#include "tests/unit/vex/qemu/trial.h"
#include "tests/unit/vex/sample.h"

#include <glib/gstdio.h>
#include <inttypes.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { TRIALS = 1200, LONGEST = 4, SYMBOLIC_EVERY = 4, SOLVED_EVERY = 200, MAX_REPORTS = 60, MAX_WORDS = 3 };

struct processor {
    const char *name, *files;
    const struct arch *arch;
    const char *compiler, *emulator;
    unsigned unit; /* bytes in which instructions are stored */
    bool is_thumb;
};

static const struct processor processors[] = {
    {"mips", "mips", &arch_mips, "mips-linux-gnu-gcc -mfp32", "qemu-mips", 4, false},
    {"mipsel", "mips", &arch_mipsel, "mipsel-linux-gnu-gcc -mfp32", "qemu-mipsel", 4, false},
    {"s390x", "s390x", &arch_s390x, "s390x-linux-gnu-gcc", "qemu-s390x", 2, false},
    {"aarch64", "aarch64", &arch_aarch64, "aarch64-linux-gnu-gcc", "qemu-aarch64 -cpu neoverse-n1", 4, false},
    {"arm", "arm", &arch_arm, "arm-linux-gnueabihf-gcc", "qemu-arm -cpu max", 4, false},
    {"thumb", "thumb", &arch_arm, "arm-linux-gnueabihf-gcc", "qemu-arm -cpu max", 2, true},
    {"ppc64le", "ppc64le", &arch_ppc64le, "powerpc64le-linux-gnu-gcc", "qemu-ppc64le -cpu power9", 4, false},
};

struct choice {
    const struct processor *processor;
    const char *section;
};

#define ONE_OF(random, ...) \
    ((const uint64_t[]){    \
        __VA_ARGS__})[seeded_below(random, sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))]

static uint64_t random_float(GRand *random, unsigned width) {
    unsigned fraction = width == 32 ? 23 : 52;
    uint64_t one = width == 32 ? 127 : 1023, bits = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
    uint64_t exponent = ONE_OF(random, 0, 1, one - 1, one, one + 1, one + seeded_below(random, 8),
                               one - seeded_below(random, 30), one + seeded_below(random, 66), one + 31,
                               one + 32, one + 63, 2 * one, 2 * one + 1);
    bits = ONE_OF(random, 0, bits, bits, bits << 62, bits << 59, UINT64_MAX) >> (64 - fraction);
    return (uint64_t)g_rand_boolean(random) << (width - 1) | exponent << fraction | bits;
}

static uint64_t random_lane(GRand *random, unsigned width) {
    uint64_t sign = UINT64_C(1) << (width - 1), any = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
    if (width >= 32 && seeded_below(random, 5) < 2) return random_float(random, width);
    return ONE_OF(random, 0, 1, UINT64_MAX, sign, sign - 1, any % 70, -(any % 70), any, any,
                  any >> any % 64) &
           (2 * sign - 1);
}

static void fill(GRand *random, const struct arch *arch, uint8_t data[TRIAL_DATA_BYTES]) {
    for (size_t at = 0; at < TRIAL_DATA_BYTES; at += 8) {
        unsigned width = ONE_OF(random, 8, 16, 32, 32, 64, 64, 8U * arch->word_size);
        uint64_t bits = 0;
        for (unsigned low = 0; low < 64; low += width) bits |= random_lane(random, width) << low;
        if (arch->big_endian) bits = GUINT64_SWAP_LE_BE(bits);
        memcpy(data + at, &bits, sizeof bits);
    }
}

/* Owned. */
static struct trial_result *run_in_qemu(const struct processor *processor, const struct trial *trials,
                                        size_t count) {
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL), *input = g_build_filename(folder, "trials", NULL);
    g_autofree char *output = g_build_filename(folder, "results", NULL),
                    *runner = g_build_filename(folder, "runner", NULL);
    assert_true(g_file_set_contents_full(input, (const char *)trials, (gssize)(count * sizeof *trials),
                                         G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    g_autofree char *script =
        g_strdup_printf("%s -O1 -static -Wl,-Ttext-segment=0x20000000 -o \"$1\" \"$0\"/runner.c \"$0\"/%s.S "
                        "&& %s \"$1\" %d <\"$2\" >\"$3\"",
                        processor->compiler, processor->files, processor->emulator, processor->is_thumb);
    char *command[] = {"/bin/sh", "-c", script, QEMU_SOURCES, runner, input, output, NULL}, *results = NULL;
    int status = -1;
    size_t size = 0;
    g_spawn_sync(NULL, command, NULL, G_SPAWN_DEFAULT, NULL, NULL, NULL, NULL, &status, NULL);
    g_file_get_contents(output, &results, &size, NULL);
    g_remove(input), g_remove(output), g_remove(runner), g_rmdir(folder);
    assert_int_equal(status, 0);
    assert_int_equal(size, count * sizeof(struct trial_result));
    return (struct trial_result *)results;
}

static uint64_t word_at(const struct arch *arch, const uint8_t *bytes) {
    uint64_t bits = 0;
    for (unsigned i = 0; i < arch->word_size; i++)
        bits = bits << 8 | bytes[arch->big_endian ? i : arch->word_size - 1 - i];
    return bits;
}

static void compare(GString *report, const struct arch *arch, const struct trial *trial,
                    const struct trial_result *expected, const struct outcome *found) {
    if (found->failure[0] || found->signal != expected->signal) {
        g_string_append_printf(report, "  signal %d, not %d: %s\n", found->signal, expected->signal,
                               found->failure);
        return;
    }
    for (size_t at = 0, shown = 0; at < sizeof expected->data && shown < MAX_WORDS; at += arch->word_size) {
        uint64_t good = word_at(arch, expected->data + at), ours = word_at(arch, found->data + at);
        if (good == ours) continue;
        g_string_append_printf(report, "  data %zu: was %" PRIx64 ", should be %" PRIx64 ", is %" PRIx64 "\n",
                               at, at < sizeof trial->data ? word_at(arch, trial->data + at) : 0, good, ours);
        shown++;
    }
}

/* Prints one report for each sequence of mnemonics. */
static void print_new(GHashTable *seen, const struct processor *processor, const struct trial *trial,
                      const char *report) {
    g_autoptr(GString) listing = g_string_new(NULL);
    GString *mnemonics = g_string_new(NULL);
    for (size_t at = 0, length = 0; at < trial->size; at += length) {
        g_autofree char *text = arch_disassemble(processor->arch, TRIAL_CODE + processor->is_thumb + at,
                                                 trial->instructions + at, trial->size - at, &length);
        g_string_append_len(mnemonics, text, (gssize)strcspn(text, " "));
        g_string_append_printf(listing, "%s; ", text);
    }
    if (g_hash_table_add(seen, g_string_free(mnemonics, false)) && g_hash_table_size(seen) <= MAX_REPORTS)
        print_message("%s\n%s", listing->str, report);
}

static void check(GString *report, struct emulator *emulator, const struct processor *processor,
                  const struct trial *trial, const struct trial_result *expected, bool is_required,
                  enum operands operands) {
    struct image image = {TRIAL_CODE + processor->is_thumb, expected->code, trial->data,
                          sizeof expected->code, sizeof trial->data};
    struct outcome found;
    emulator_run_image(emulator, &image, OPERANDS_CONCRETE, &found);
    if (!is_required && g_str_has_prefix(found.failure, "unsupported")) return;
    compare(report, processor->arch, trial, expected, &found);
    if (report->len || operands == OPERANDS_CONCRETE) return;
    emulator_run_image(emulator, &image, operands, &found);
    compare(report, processor->arch, trial, expected, &found);
    if (report->len) g_string_append(report, "  with symbolic operands\n");
}

static void agrees_with_qemu(void **state) {
    const struct choice *choice = *state;
    const struct processor *processor = choice->processor;
    g_autoptr(GRand) random = seeded_random();
    g_autofree char *path = g_strdup_printf("%s/%s.txt", QEMU_SOURCES, processor->files);
    struct patterns *patterns = patterns_read(path, processor->unit, processor->arch->big_endian);
    unsigned count = seeded_rounds(TRIALS), compared = 0, failures = 0, built = 0, solved = 0;
    g_autofree struct trial *trials = g_new0(struct trial, count);
    g_autofree bool *is_required = g_new(bool, count);
    for (unsigned i = 0; i < count; i++) {
        g_autoptr(GByteArray) code = g_byte_array_new();
        is_required[i] = true;
        /* Single lines come first, since their reports are the easiest to read. */
        for (unsigned left = i < count / 2 ? 1 : 2 + seeded_below(random, LONGEST - 1); left--;)
            is_required[i] &= patterns_generate(patterns, choice->section, random, code);
        assert_in_range(code->len, 1, sizeof trials->instructions);
        memcpy(trials[i].instructions, code->data, trials[i].size = (uint8_t)code->len);
        fill(random, processor->arch, trials[i].data);
    }
    patterns_free(patterns);

    g_autofree struct trial_result *results = run_in_qemu(processor, trials, count);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct emulator *emulator = emulator_new(processor->arch, random);
    for (unsigned i = 0; i < count && !(failures && i == count / 2); i++) {
        if (results[i].signal == SIGILL) continue; /* the pattern has made no instruction */
        g_autoptr(GString) report = g_string_new(NULL);
        check(report, emulator, processor, &trials[i], &results[i], is_required[i],
              i % SOLVED_EVERY == 0 ? OPERANDS_SOLVED
              : i % SYMBOLIC_EVERY  ? OPERANDS_CONCRETE
                                    : OPERANDS_SYMBOLIC);
        compared++;
        failures += report->len > 0;
        if (report->len) print_new(seen, processor, &trials[i], report->str);
    }
    emulator_counts(emulator, &built, &solved);
    emulator_free(emulator);
    if (failures) fail_msg("%u of %u trials differ", failures, compared);
    assert_true(compared > count / 8 && built > 0);
}

int main(int count, char **arguments) {
    int failures = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(processors); i++) {
        if (count > 1 && strcmp(arguments[1], processors[i].name) != 0) continue;
        struct choice choice = {&processors[i], count > 2 ? arguments[2] : NULL};
        const struct CMUnitTest tests[] = {{processors[i].name, agrees_with_qemu, .initial_state = &choice}};
        failures += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failures;
}
