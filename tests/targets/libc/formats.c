/* The printf and scanf families. */
#include "driver.h"

int __printf_chk(int, const char *, ...);
int __fprintf_chk(FILE *, int, const char *, ...);
int __dprintf_chk(int, int, const char *, ...);
int __sprintf_chk(char *, int, size_t, const char *, ...);
int __snprintf_chk(char *, size_t, int, size_t, const char *, ...);
int __asprintf_chk(char **, int, const char *, ...);
int __vprintf_chk(int, const char *, va_list);
int __vfprintf_chk(FILE *, int, const char *, va_list);
int __vdprintf_chk(int, int, const char *, va_list);
int __vsprintf_chk(char *, int, size_t, const char *, va_list);
int __vsnprintf_chk(char *, size_t, int, size_t, const char *, va_list);
int __vasprintf_chk(char **, int, const char *, va_list);

/* The headers hide the plain names behind the C99 or C23 ones. */
#define DECLARE_FORMS(name)                                        \
    extern __typeof__(name) plain_##name __asm__(#name);           \
    extern __typeof__(name) c99_##name __asm__("__isoc99_" #name); \
    DECLARE_C23(name)
#define FORMS(name) EACH(plain_##name, c99_##name, C23(name))
DECLARE_FORMS(scanf);
DECLARE_FORMS(fscanf);
DECLARE_FORMS(sscanf);
DECLARE_FORMS(vscanf);
DECLARE_FORMS(vfscanf);
DECLARE_FORMS(vsscanf);

#define ONE_OF(...) PICK(const char *, __VA_ARGS__)

static char text[400];

static void random_conversion(char *format, const char *modifier, const char *letter) {
    char *at = stpcpy(format, ONE_OF("%", "<%", "%%%"));
    for (unsigned flags = below(3); flags--;) *at++ = "-+ #0"[below(5)];
    at = stpcpy(at, ONE_OF("", "", "1", "5", "12", "25"));
    at = stpcpy(at, ONE_OF("", "", "", ".", ".0", ".1", ".3", ".12"));
    stpcpy(stpcpy(stpcpy(at, modifier), letter), ONE_OF("", ">"));
    note_bytes("format", format, strlen(format));
}

/* Both to a string that may be too short and to stdout, since text takes different ways to them. */
#define PRINT(...)                                    \
    do {                                              \
        size_t size = below(2) ? 48 : vary_below(16); \
        memset(text, '.', 50);                        \
        NOTE(snprintf(text, size, __VA_ARGS__));      \
        note_bytes("text", text, 50);                 \
        NOTE(printf(__VA_ARGS__));                    \
    } while (0)

CASE(print_integers) {
    char format[32];
    uint64_t bits = PICK(uint64_t, 0, 0, 1, 9, 10, -1, 128, 1U << 31, 1ULL << 63, random_bits(),
                         random_bits() >> below(64));
    bits = vary_bits(bits, 8);
    random_conversion(format, ONE_OF("", "", "h", "hh"), ONE_OF("d", "i", "u", "o", "x", "X"));
    PRINT(format, (int)bits);
    random_conversion(format, ONE_OF("ll", "j"), ONE_OF("d", "u", "o", "x"));
    PRINT(format, bits);
    random_conversion(format, ONE_OF("l", "z", "t"), ONE_OF("d", "u"));
    PRINT(format, (long)bits);
    random_conversion(format, "", "p");
    PRINT(format, (void *)(uintptr_t)bits);
}

CASE(print_strings) {
    char format[32], string[8];
    int count = 0;
    random_string(string, sizeof string, "ab%\n");
    random_conversion(format, "", "s");
    PRINT(format, below(8) ? string : NULL);
    random_conversion(format, "", "c");
    PRINT(format, vary(below(3)));
    PRINT("%*s|%.*s|%n%s", (int)below(16) - 8, string, (int)vary_below(8) - 1, string, &count, string);
    NOTE(count);
    errno = PICK(int, 0, ENOENT, 999);
    PRINT("%m %.3m");
    strcpy(format, "?d!");
    format[0] = vary(PICK(char, 0, '!', '%'));
    PRINT(format, 7);
}

CASE(print_doubles) {
    char format[32];
    double number = PICK(double, 0, -0.0, 0.5, 1.5, 2.5, 0.125, 9.9999, 1e-320, 1e18, __builtin_inf(),
                         -__builtin_nan(""), (int)random_bits() / 1024.0, (int)random_bits() / 1e7);
    random_conversion(format, ONE_OF("", "l"), ONE_OF("e", "E", "g", "G", "a", "f"));
    PRINT(format, number * PICK(double, 1, 1, 1e20));
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    bits = vary_bits(bits, number > -1e4 && number < 1e4 ? 7 : 6); /* the exponent stays below 64 */
    memcpy(&number, &bits, sizeof bits);
    random_conversion(format, "", ONE_OF("f", "F"));
    PRINT(format, number);
}

#define MANY "%d %s %lld %.1f %c %u %hx %.0f %ld %f %f %f %f %f %f %f %lld."
#define MANY_ARGUMENTS \
    number, string, -1LL << 40, 2.25, 'c', 5U, 0x12345, 1e3, 8L, 1., 2., 3., 4., 5., 6., 7., 9LL

static int print_list(unsigned way, char **allocated, size_t room, const char *format, ...) {
    va_list list;
    va_start(list, format);
    switch (way) {
    case 0: return vprintf(format, list);
    case 1: return vfprintf(stdout, format, list);
    case 2: return vdprintf(1, format, list);
    case 3: return vsprintf(text, format, list);
    case 4: return vsnprintf(text, room, format, list);
    case 5: return vasprintf(allocated, format, list);
    case 6: return __vprintf_chk(1, format, list);
    case 7: return __vfprintf_chk(stdout, 1, format, list);
    case 8: return __vdprintf_chk(1, 1, format, list);
    case 9: return __vsprintf_chk(text, 1, room, format, list);
    case 10: return __vsnprintf_chk(text, 20, 1, room, format, list);
    default: return __vasprintf_chk(allocated, 1, format, list);
    }
}

static int print_directly(unsigned way, char **allocated, size_t room, int number, const char *string) {
    switch (way) {
    case 0: return printf(MANY, MANY_ARGUMENTS);
    case 1: return fprintf(stdout, MANY, MANY_ARGUMENTS);
    case 2: return dprintf(1, MANY, MANY_ARGUMENTS);
    case 3: return sprintf(text, MANY, MANY_ARGUMENTS);
    case 4: return snprintf(text, room, MANY, MANY_ARGUMENTS);
    case 5: return asprintf(allocated, MANY, MANY_ARGUMENTS);
    case 6: return __printf_chk(1, MANY, MANY_ARGUMENTS);
    case 7: return __fprintf_chk(stdout, 1, MANY, MANY_ARGUMENTS);
    case 8: return __dprintf_chk(1, 1, MANY, MANY_ARGUMENTS);
    case 9: return __sprintf_chk(text, 1, room, MANY, MANY_ARGUMENTS);
    case 10: return __snprintf_chk(text, 20, 1, room, MANY, MANY_ARGUMENTS);
    default: return __asprintf_chk(allocated, 1, MANY, MANY_ARGUMENTS);
    }
}

CASE(print_forms) {
    static char *allocated, string[4], writable[] = "%n";
    random_string(string, sizeof string, "ab");
    int number = (signed char)vary(below(256));
    for (unsigned way = round_number % 6; way < 12; way += 6) {
        size_t room = PICK(size_t, 19, 114, 116, 200);
        for (int is_listed = 0; is_listed < 2; is_listed++) {
            allocated = NULL;
            memset(text, '.', 130);
            SURVIVE({
                NOTE(is_listed ? print_list(way, &allocated, room, MANY, MANY_ARGUMENTS)
                               : print_directly(way, &allocated, room, number, string));
                note_bytes("text", allocated ? allocated : text, allocated ? 100 : 130);
            });
        }
    }
    SURVIVE(__printf_chk(1, writable, &number));
}

static const char *random_directive(void) {
    return ONE_OF("%d", "%d", "%u", "%i", "%x", "%o", "%2d", "%3i", "%2x", "%hhd", "%hu", "%ld", "%lld",
                  "%llx", "%s", "%3s", "%c", " %c", "%2c", "%[a-f]", "%2[^ ,]", "%[]0-]", "%n", "%*d", "%*s",
                  "%*[^,]", ",%d", " ,", "%%", " ", "x%d");
}

static void random_input(char *input) {
    *input = 0;
    for (unsigned words = below(4); words--;) {
        strcat(input, ONE_OF("", "", " ", "\n\t", ","));
        strcat(input, ONE_OF("1", "-17", "+0", "0x1F", "0x", "079", "-", "fa", "x", "%", "]-", "4294967297",
                             "-9999999999999999999"));
    }
}

static int scan_list(FILE *file, const char *string, const char *format, ...) {
    va_list list;
    va_start(list, format);
    if (string) return FORMS(vsscanf)(string, format, list);
    return file == stdin ? FORMS(vscanf)(format, list) : FORMS(vfscanf)(file, format, list);
}

static void scan(FILE *file, const char *string) {
    static char a[80], b[80], c[80];
    char format[40] = "";
    unsigned directives = 1 + below(3);
    for (unsigned i = 0; i < directives; i++) strcat(format, random_directive());
    errno = 0;
    note_bytes("format", format, strlen(format));
    memset(a, '.', sizeof a), memset(b, '.', sizeof b), memset(c, '.', sizeof c);
    if (below(2))
        NOTE(scan_list(file, string, format, a, b, c));
    else if (string)
        NOTE(FORMS(sscanf)(string, format, a, b, c));
    else
        NOTE(file == stdin ? FORMS(scanf)(format, a, b, c) : FORMS(fscanf)(file, format, a, b, c));
    if (directives == 1) note_errno(); /* glibc may undo it when a later directive meets the end */
    note_bytes("a", a, 24), note_bytes("b", b, 24), note_bytes("c", c, 24);
}

CASE(scan_strings) {
    char input[80] = "", *word = NULL;
    random_input(input);
    vary_bytes(input, strlen(input) + 1);
    scan(NULL, input);
    void *pointer = NULL;
    NOTE(sscanf("0x1f word", "%p%ms", &pointer, &word));
    NOTE((uintptr_t)pointer);
    note_bytes("word", word, 5);
}

CASE(scan_streams) {
    char input[80];
    random_input(input);
    size_t size = strlen(input);
    vary_bytes(input, size);
    int descriptor = open("scanned", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    NOTE(write(descriptor, input, size - (size > 1 ? vary_below(2) : 0)));
    close(descriptor);
    FILE *file = below(2) ? fopen("scanned", "r") : freopen("scanned", "r", stdin);
    for (int call = 0; call < 2; call++) {
        scan(file, NULL);
        NOTE(feof(file));
        NOTE(ftell(file));
    }
    NOTE(fgetc(file));
    if (file != stdin) fclose(file);
}

/* Padded numbers in a long text take a path of their own; others that are nearly so must not. */
CASE(scan_slots) {
    char input[80] = "";
    long long wide = 0;
    int first = 0, taken = 0;
    for (int i = 0; i < 3; i++) {
        size_t size = strlen(strcat(input, ONE_OF(" ", " ", "-", "\n", "+", "0")));
        random_bytes(input + size, PICK(size_t, 10, 10, 6, 6, 3, 3, 9, 11, 19), "0000011299");
    }
    vary_bytes(input, strlen(input));
    NOTE(sscanf(input, ONE_OF("%d%n%lld", "%u %n%llx"), &first, &taken, &wide));
    NOTE(first), NOTE(taken), NOTE(wide);
}

CASE(convert_slots) {
    char input[24] = "", *end = NULL;
    strcpy(input, ONE_OF("0", "0", " ", "-", "-", "+", "7"));
    random_bytes(input + 1, PICK(size_t, 1, 3, 3, 6, 6, 10, 19), "000112299f");
    strcat(input, ONE_OF("", "\n", "x1"));
    vary_bytes(input, strlen(input));
    NOTE(EACH(strtol, strtoul)(input, &end, PICK(int, 10, 10, 16)));
    note_place("end", end, input);
    note_errno();
}

CASE(scan_floats) {
    float single = 0;
    double number = 0;
    int taken = 0;
    const char *input =
        ONE_OF("1.5 2", " -1e3x", "1e", ".", "0x1p4 inf", "nan 1e999", "", "3.14159,", "1.25.5");
    NOTE(sscanf(input, ONE_OF("%f%n%lf", "%3g%n%le"), &single, &taken, &number));
    NOTE(taken);
    note_errno();
    note_bytes("single", &single, sizeof single);
    note_bytes("number", &number, sizeof number);
}
