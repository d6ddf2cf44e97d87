/* <string.h> and <ctype.h>. */
#include "driver.h"

#include <ctype.h>
#include <strings.h>

#define LETTERS "aabAB,\x80\xff"

char *__strdup(const char *);
char *__strndup(const char *, size_t);
void *__memcpy_chk(void *, const void *, size_t, size_t);
void *__memmove_chk(void *, const void *, size_t, size_t);
void *__mempcpy_chk(void *, const void *, size_t, size_t);
void *__memset_chk(void *, int, size_t, size_t);
void __explicit_bzero_chk(void *, size_t, size_t);
char *__strcpy_chk(char *, const char *, size_t);
char *__stpcpy_chk(char *, const char *, size_t);
char *__strcat_chk(char *, const char *, size_t);
char *__strncat_chk(char *, const char *, size_t, size_t);
char *__strncpy_chk(char *, const char *, size_t, size_t);
char *__stpncpy_chk(char *, const char *, size_t, size_t);

static int random_letter(void) { return vary(LETTERS[below(sizeof LETTERS)]) + PICK(int, 0, 0, 256, -256); }

/* Of glibc's memcmp, all but the sign depends on the processor and on how near the end of a page the bytes
 * lie. On 32-bit x86 and ARM that goes for strings too. */
static int sign(int result) { return (result > 0) - (result < 0); }
#if defined __i386__ || defined __arm__ || defined __aarch64__
#define order sign
#else
static int order(int result) { return result; }
#endif

CASE(search) {
    char text[16], set[4];
    random_string(text, sizeof text, LETTERS);
    random_string(set, sizeof set, LETTERS);
    int letter = random_letter();
    size_t size = vary_below(16);
    NOTE(strlen(text));
    NOTE(strnlen(text, size));
    NOTE_PLACE(EACH(strchr, index)(text, letter), text);
    NOTE_PLACE(EACH(strrchr, rindex)(text, letter), text);
    NOTE_PLACE(strchrnul(text, letter), text);
    NOTE_PLACE(memchr(text, letter, size), text);
    NOTE_PLACE(memrchr(text, letter, size), text);
    NOTE_PLACE(rawmemchr(text, 0), text);
    NOTE(strspn(text, set));
    NOTE(strcspn(text, set));
    NOTE_PLACE(strpbrk(text, set), text);
    NOTE_PLACE(strstr(text, set), text);
    NOTE_PLACE(strcasestr(text, set), text);
    NOTE_PLACE(memmem(text, size, set, vary_below(4)), text);
}

CASE(compare) {
    char a[8], b[8];
    random_bytes(a, sizeof a, LETTERS);
    a[below(8)] = a[7] = 0;
    for (size_t i = 0; i < sizeof b; i++) b[i] = below(8) ? a[i] : below(2) ? a[i] ^ 32 : (char)below(3);
    b[7] = 0;
    vary_bytes(a, 7);
    vary_bytes(b, below(2) * 7);
    size_t size = vary_below(8);
#ifdef __s390x__ /* where strcoll gives -2 */
    NOTE(sign(EACH(strcmp, strcoll)(a, b)));
#else
    NOTE(order(EACH(strcmp, strcoll)(a, b)));
#endif
    NOTE(order(strcmp(b, a)));
    NOTE(order(strncmp(a, b, size)));
    NOTE(order(strncmp(b, a, SIZE_MAX)));
    NOTE(order(strcasecmp(a, b)));
    NOTE(order(strncasecmp(a, b, size)));
    NOTE(sign(EACH(memcmp, bcmp)(a, b, size)));
}

#define INTO(expression)                                          \
    do {                                                          \
        for (size_t i = 0; i < sizeof to; i++) to[i] = before[i]; \
        expression;                                               \
        note_bytes("to", to, sizeof to);                          \
    } while (0)

CASE(copy) {
    static char from[16], before[32], to[32];
    random_string(from, 9, LETTERS);
    random_bytes(before, sizeof before, "xyz");
    random_string(before, 6, "pq");
    size_t size = vary_below(16);
    INTO(NOTE_PLACE(memcpy(to, from, size), to));
    INTO(NOTE_PLACE(memmove(to + below(4), to + 2, size), to));
    INTO(NOTE_PLACE(mempcpy(to, from, size), to));
    INTO(bcopy(from, to, size));
    INTO(NOTE_PLACE(memccpy(to, from, random_letter(), size), to));
    INTO(NOTE_PLACE(memset(to, random_letter(), size), to));
    INTO(EACH(bzero, explicit_bzero)(to, size));
    INTO(NOTE_PLACE(memfrob(to, size), to));
    INTO(NOTE_PLACE(strcpy(to, from), to));
    INTO(NOTE_PLACE(stpcpy(to, from), to));
    INTO(NOTE_PLACE(strncpy(to, from, size), to));
    INTO(NOTE_PLACE(stpncpy(to, from, size), to));
    INTO(NOTE_PLACE(strcat(to, from), to));
    INTO(NOTE_PLACE(strncat(to, from, size), to));
    char *copy = EACH(strdup, __strdup)(from), *part = EACH(strndup, __strndup)(from, size);
    INTO(strcpy(to, copy));
    INTO(strcpy(to, part));
    free(copy);
    free(part);
}

CASE(fortified_copy) {
    static char from[16], to[32];
    random_string(from, 9, LETTERS);
    random_string(to, 4, "pq");
    size_t size = vary_below(8), room = below(12);
    is_rescuing = 1;
    int caught = sigsetjmp(rescue, 1);
    switch (caught ? -1 : (int)(round_number % 11)) {
    case 0: NOTE_PLACE(__memcpy_chk(to, from, size, room), to); break;
    case 1: NOTE_PLACE(__memmove_chk(to, from, size, room), to); break;
    case 2: NOTE_PLACE(__mempcpy_chk(to, from, size, room), to); break;
    case 3: NOTE_PLACE(__memset_chk(to, 'm', size, room), to); break;
    case 4: __explicit_bzero_chk(to, size, room); break;
    case 5: NOTE_PLACE(__strcpy_chk(to, from, room), to); break;
    case 6: NOTE_PLACE(__stpcpy_chk(to, from, room), to); break;
    case 7: NOTE_PLACE(__strcat_chk(to, from, room), to); break;
    case 8: NOTE_PLACE(__strncat_chk(to, from, size, room), to); break;
    case 9: NOTE_PLACE(__strncpy_chk(to, from, size, room), to); break;
    case 10: NOTE_PLACE(__stpncpy_chk(to, from, size, room), to); break;
    }
    NOTE(caught);
    if (!caught) note_bytes("to", to, sizeof to);
    memset(to, 0, sizeof to);
}

CASE(tokens) {
    static char text[8], delimiters[3];
    char *rest = text;
    random_string(text, sizeof text, "ab,,;");
    random_string(delimiters, sizeof delimiters, ",;");
    for (int i = 0; i < 3; i++) {
        if (round_number % 3 == 0) NOTE_PLACE(strtok(i ? NULL : text, delimiters), text);
        if (round_number % 3 == 1) NOTE_PLACE(strtok_r(i ? NULL : text, delimiters, &rest), text);
        if (round_number % 3 == 2) NOTE_PLACE(strsep(&rest, delimiters), text);
        NOTE_PLACE(rest, text);
    }
    note_bytes("text", text, sizeof text);
}

/* A string that may have no terminator, right before memory that cannot be read. */
CASE(unterminated) {
    static char other[16];
    char *text = before_a_gap(6);
    random_bytes(text, 6, "12ab");
    if (below(2)) text[below(6)] = 0;
    vary_bytes(text, 6);
    switch (round_number % 9) {
    case 0: SURVIVE(NOTE(strlen(text))); break;
    case 1: SURVIVE(NOTE(strnlen(text, 6))); break;
    case 2: SURVIVE(NOTE_PLACE(strchr(text, 'b'), text)); break;
    case 3: SURVIVE(NOTE_PLACE(memchr(text, 'b', 100), text)); break;
    case 4: SURVIVE(NOTE(order(strcmp(text, "12ab12ab")))); break;
    case 5: SURVIVE(NOTE(strtol(text, NULL, 16))); break;
    case 6: SURVIVE(NOTE(snprintf(other, sizeof other, "%.6s", text))); break;
    case 7: SURVIVE(NOTE_PLACE(strcpy(other, text), other)); break;
    case 8:
        random_string(other, 12, LETTERS);
        SURVIVE(NOTE_PLACE(strcpy(text, other), text));
        break;
    }
}

CASE(long_strings) {
    static char a[9000], b[9000];
    size_t size = PICK(size_t, 255, 256, 257, 4096, 8999);
    memset(a, 'a', size);
    a[size] = 0;
    NOTE_PLACE(stpcpy(b, a), b);
    b[below(size)] = vary('z');
    b[size - 1] = vary(PICK(char, 'a', 0));
    NOTE(strlen(b));
    NOTE(order(strcmp(a, b)));
    NOTE(sign(memcmp(b, a, size)));
    NOTE(strspn(b, "a"));
    NOTE_PLACE(strchr(b, 'z'), b);
    NOTE_PLACE(strrchr(b, 'z'), b);
    NOTE_PLACE(strstr(b, "aaz"), b);
    size_t count = vary_bits(below(8192), 2) & 8191;
    memset(a, 'm', count);
    NOTE(strspn(a, "m") == count);
}

CASE(ctype) {
    int (*const functions[])(int) = {isalnum, isalpha, isblank, iscntrl,  isdigit, isgraph, islower, isprint,
                                     ispunct, isspace, isupper, isxdigit, toupper, tolower, isascii, toascii};
    for (int repeat = 0; repeat < 4; repeat++) {
        unsigned char byte = vary(round_number * 67 + repeat * 17 + below(2));
        int character = below(2) ? byte : (signed char)byte;
        for (size_t i = 0; i < COUNT(functions); i++) NOTE(functions[i](character));
        NOTE((*__ctype_b_loc())[character]);
        NOTE((*__ctype_toupper_loc())[character]);
        NOTE((*__ctype_tolower_loc())[character]);
    }
    NOTE((toupper)((int)vary_bits(PICK(int, 256 + 'a', -129, INT32_MIN), 4)));
    if (round_number) return;
    note_bytes("classes", *__ctype_b_loc() - 128, 384 * sizeof(short));
    note_bytes("upper", *__ctype_toupper_loc() - 128, 384 * sizeof(int));
    note_bytes("lower", *__ctype_tolower_loc() - 128, 384 * sizeof(int));
}
