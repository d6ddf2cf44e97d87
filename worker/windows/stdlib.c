/* The rest of the C runtime: characters, strings, numbers and the environment. */
#include "worker/libc/byte_set.h"
#include "worker/windows/api.h"

#include <errno.h>

enum { UPPER = 1, LOWER = 2, DIGIT = 4, SPACE = 8, PUNCT = 0x10, CONTROL = 0x20, BLANK = 0x40, HEX = 0x80 };
enum { CASE_BIT = 'a' - 'A' };

static const struct {
    uint8_t flag;
    const char *ranges;
} classes[] = {{UPPER, RANGES_UPPER}, {LOWER, RANGES_LOWER}, {DIGIT, RANGES_DIGIT},
               {SPACE, RANGES_SPACE}, {PUNCT, "!/:@[`{~"},   {CONTROL, "\x01\x1f\x7f\x7f"},
               {BLANK, "  "},         {HEX, "09AFaf"}};

/* The entry of the C locale's table, cut down to `mask`. */
static struct value flags_of(struct machine *machine, struct value byte, unsigned mask) {
    struct value flags = value_of(0);
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++) {
        if (!(classes[i].flag & mask)) continue;
        struct byte_set set = byte_set_of_ranges(classes[i].ranges);
        if (classes[i].flag == CONTROL) byte_set_add(&set, 0);
        flags =
            value_or(machine->pool, flags,
                     choose(machine, byte_set_has(machine, &set, byte), value_of(classes[i].flag), NEVER));
    }
    return flags;
}

void windows_start_classes(struct machine *machine) {
    uint64_t table = windows_data(machine, WINDOWS_CLASSES);
    for (uint64_t byte = 0; byte <= INT8_MAX; byte++)
        access_poke(machine, table + 2 * byte, 2, flags_of(machine, value_of(byte), UINT8_MAX));
    store_word(machine, windows_data(machine, WINDOWS_CLASSES_POINTER), value_of(table));
}

/* The function of libc/ checks the argument. */
static void classify(struct machine *machine, const char *name, unsigned mask) {
    struct value byte = argument_byte(machine, 0);
    windows_forward(machine, name);
    *windows_result(machine) = flags_of(machine, byte, mask);
}

// clang-format off
#define CLASSES(X)                                                                                   \
    X(isupper, UPPER) X(islower, LOWER) X(isalpha, UPPER | LOWER) X(isdigit, DIGIT) X(isxdigit, HEX) \
    X(isspace, SPACE) X(ispunct, PUNCT) X(iscntrl, CONTROL) X(isalnum, UPPER | LOWER | DIGIT)        \
    X(isgraph, UPPER | LOWER | DIGIT | PUNCT) X(isprint, UPPER | LOWER | DIGIT | PUNCT | BLANK)
// clang-format on

#define X(name, mask) \
    static void run_##name(struct machine *machine) { classify(machine, #name, mask); }
CLASSES(X)
#undef X

static void run_pctype(struct machine *machine) {
    call_return(machine, value_of(windows_data(machine, WINDOWS_CLASSES)));
}

/* Unlike glibc's, these leave a negative character as it is. */
static void change_case(struct machine *machine, char first, char last) {
    struct value character = argument_int(machine, 0);
    struct value other = value_combine(machine->pool, OP_XOR, argument_byte(machine, 0), value_of(CASE_BIT));
    call_return(machine,
                choose(machine, value_within(machine->pool, character, first, last), other, character));
}

static void run_toupper(struct machine *machine) { change_case(machine, 'a', 'z'); }
static void run_tolower(struct machine *machine) { change_case(machine, 'A', 'Z'); }

static void return_one(struct machine *machine) { call_return(machine, value_of(1)); }

/* Ten strings, eight numbers that the C locale lacks, and eight wide strings. Only the points are not empty.
 */
static void run_localeconv(struct machine *machine) {
    enum { STRINGS = 10, NUMBERS = 8, WIDE_STRINGS = 8, EMPTY = 2 };
    uint64_t conventions = windows_data(machine, WINDOWS_CONVENTIONS), word = word_bytes(machine);
    uint64_t point = windows_data(machine, WINDOWS_TEXTS), numbers = conventions + STRINGS * word;
    if (!load_pointer(machine, conventions)) {
        access_poke(machine, point, 1, value_of('.'));
        access_fill(machine, numbers, value_of(INT8_MAX), NUMBERS);
        for (uint64_t i = 0; i < STRINGS; i++)
            store_word(machine, conventions + i * word, value_of(i ? point + EMPTY : point));
        for (uint64_t i = 0; i < WIDE_STRINGS; i++)
            store_word(machine, numbers + NUMBERS + i * word, value_of(i ? point + EMPTY : point));
    }
    call_return(machine, value_of(conventions));
}

/* The name "" is the user's own locale, which on Windows is never "C". */
static void run_setlocale(struct machine *machine) {
    uint64_t name = argument_pointer(machine, 1);
    if (name && strcmp(summary_string(machine, name), "C") != 0)
        summary_decline(machine, "locales other than \"C\"");
    windows_forward(machine, "setlocale");
}

static void run_srand(struct machine *machine) {
    access_poke(machine, PRIVATE_WINDOWS_SEED, 4, argument_int(machine, 0));
    return_zero(machine);
}

static void run_rand(struct machine *machine) {
    enum { FACTOR = 214013, INCREMENT = 2531011 };
    struct value seed = access_peek(machine, PRIVATE_WINDOWS_SEED, 4);
    seed = value_add(machine->pool, 32, value_apply(machine->pool, OP_MUL, 32, seed, value_of(FACTOR)),
                     value_of(INCREMENT));
    access_poke(machine, PRIVATE_WINDOWS_SEED, 4, seed);
    call_return(machine, value_extract(machine->pool, seed, 16, 15));
}

static void run_getenv(struct machine *machine) {
    const Pb__JobSpec *spec = program_spec(machine->program);
    windows_respell(machine, 0, spec->environment, spec->n_environment);
    windows_forward(machine, "getenv");
}

static void run_time64(struct machine *machine) {
    struct value seconds = KERNEL_CALL(machine, KERNEL_TIME, value_of(0));
    uint64_t place = argument_pointer(machine, 0);
    if (place) access_store(machine, value_of(place), 8, seconds);
    return_wide(machine, seconds);
}

static void require_same_message(struct machine *machine, struct value error) {
    uint64_t number = machine_concretize(machine, error);
    if (number != ENOENT && number != EBADF && number != EACCES && number != EEXIST && number != EINVAL)
        summary_decline(machine, "Windows' message for this errno");
}

static void run_strerror(struct machine *machine) {
    require_same_message(machine, argument_int(machine, 0));
    windows_forward(machine, "strerror");
}

static void run_perror(struct machine *machine) {
    require_same_message(machine, access_peek(machine, runtime_data(machine, DATA_ERRNO), 4));
    windows_forward(machine, "perror");
}

static void run_qsort(struct machine *machine) {
    machine_assume(machine, "qsort leaves equal items in their order");
    windows_forward(machine, "qsort");
}

/* X(its name here, its name in libc/) */
#define RENAMED(X)              \
    X(_errno, __errno_location) \
    X(_stricmp, strcasecmp)     \
    X(_strcmpi, strcasecmp)     \
    X(_strnicmp, strncasecmp)   \
    X(atol, atoi) X(labs, abs) X(_atoi64, atoll) X(_strtoi64, strtoll) X(_strtoui64, strtoull)

#define X(name, other) \
    static void run_##name(struct machine *machine) { windows_forward(machine, #other); }
RENAMED(X)
#undef X

// clang-format off
const struct summary windows_stdlib_summaries[] = {
#define X(name, ...) {#name, run_##name},
    CLASSES(X) RENAMED(X)
#undef X
    {"__pctype_func", run_pctype}, {"toupper", run_toupper}, {"tolower", run_tolower},
    {"___mb_cur_max_func", return_one}, {"___lc_codepage_func", return_zero},
    {"localeconv", run_localeconv}, {"setlocale", run_setlocale}, {"srand", run_srand}, {"rand", run_rand},
    {"getenv", run_getenv}, {"_time64", run_time64}, {"strerror", run_strerror}, {"perror", run_perror},
    {"qsort", run_qsort},

    {"malloc", NULL}, {"calloc", NULL}, {"realloc", NULL}, {"free", NULL},
    {"memcpy", NULL}, {"memmove", NULL}, {"memset", NULL}, {"memcmp", NULL}, {"memchr", NULL},
    {"strlen", NULL}, {"strnlen", NULL}, {"strcpy", NULL}, {"strncpy", NULL}, {"strcat", NULL},
    {"strncat", NULL}, {"_strdup", NULL}, {"strcmp", NULL}, {"strncmp", NULL}, {"strchr", NULL},
    {"strrchr", NULL}, {"strstr", NULL}, {"strspn", NULL}, {"strcspn", NULL}, {"strpbrk", NULL},
    {"strtok", NULL}, {"atoi", NULL}, {"atoll", NULL}, {"strtol", NULL}, {"strtoul", NULL},
    {"strtoll", NULL}, {"strtoull", NULL}, {"abs", NULL}, {"llabs", NULL}, {"bsearch", NULL}, {"time", NULL},
    {0},
};
// clang-format on
