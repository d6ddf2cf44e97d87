#include "driver.h"

#include <sys/mman.h>
#include <sys/syscall.h>

enum { PAGE = 4096 };

unsigned round_number;
int is_symbolic, is_rescuing;
sigjmp_buf rescue;

static struct {
    const char *name;
    void (*run)(void);
} cases[64];
static unsigned case_count;
static uint64_t random_state;
static int pool;
static unsigned char symbols[PAGE], meant[PAGE];
static unsigned symbol_count;
static char notes[16 * PAGE];
static size_t note_size;

void add_case(const char *name, void (*run)(void)) {
    cases[case_count].name = name;
    cases[case_count++].run = run;
}

uint64_t random_bits(void) {
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (random_state ^ random_state >> 29) * 0xbf58476d1ce4e5b9U;
}

unsigned below(unsigned bound) { return (unsigned)(random_bits() >> 33) % bound; }

/* Some rounds have nothing but symbols, and the others a mixture. */
unsigned char vary(unsigned char byte) {
    unsigned stays = below(3) < round_number % 3;
    if (!is_symbolic || stays) return byte;
    if (syscall(SYS_read, pool, &symbols[symbol_count], 1) != 1) _exit(3);
    meant[symbol_count] = byte;
    return symbols[symbol_count++];
}

void vary_bytes(void *bytes, size_t size) {
    for (unsigned char *at = bytes; size--; at++) *at = vary(*at);
}

uint64_t vary_bits(uint64_t bits, unsigned size) {
    vary_bytes((char *)&bits + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 8 - size : 0), size);
    return bits;
}

unsigned vary_below(unsigned bound) { return vary(below(bound)) & (bound - 1); }

void random_bytes(char *bytes, size_t size, const char *alphabet) {
    size_t letters = 0;
    while (alphabet[letters]) letters++;
    for (size_t i = 0; i < size; i++) bytes[i] = alphabet[below(letters)];
}

void random_string(char *string, size_t size, const char *alphabet) {
    random_bytes(string, size, alphabet);
    string[below(size)] = 0;
    vary_bytes(string, size - 1);
    string[size - 1] = 0;
}

static void append(const void *bytes, size_t size) {
    for (const char *at = bytes; size--; at++) notes[note_size++] = *at;
}

void note_bytes(const char *label, const void *bytes, size_t size) {
    append("\n", 1);
    while (*label) append(label++, 1);
    append(" = ", 3);
    append(bytes, size);
}

void note(const char *label, uint64_t value) { note_bytes(label, &value, sizeof value); }

void note_place(const char *label, const void *pointer, const void *base) {
    note(label, ((uintptr_t)pointer - (uintptr_t)base + 1) & -(uintptr_t)(pointer != NULL));
}

void note_errno(void) {
    NOTE(errno);
    errno = 0;
}

void settle(void) {
    unsigned is_meant = 1;
    for (unsigned i = 0; i < symbol_count; i++) is_meant &= symbols[i] == meant[i];
    if (!is_meant) _exit(1);
    symbol_count = 0;
    if (write(1, notes, note_size) != (ssize_t)note_size) _exit(3);
    note_size = 0;
}

char *before_a_gap(size_t size) {
    static char *pages;
    if (!pages) {
        pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mprotect(pages + PAGE, PAGE, PROT_NONE);
    }
    return pages + PAGE - size;
}

static void on_signal(int number) {
    if (!is_rescuing) _exit(2);
    siglongjmp(rescue, number);
}

int main(int argc, char **argv) {
    random_state = (uint64_t)atoi(argv[2]);
    is_symbolic = argc > 4;
    pool = fcntl(open(is_symbolic ? argv[4] : "/dev/null", O_RDONLY), F_DUPFD, 100);
    close(3);
    signal(SIGSEGV, on_signal);
    signal(SIGABRT, on_signal);
    for (unsigned i = 0; i < case_count; i++) {
        if (strcmp(cases[i].name, argv[1]) != 0) continue;
        for (unsigned rounds = (unsigned)atoi(argv[3]); round_number < rounds; round_number++) {
            errno = 0;
            NOTE(round_number);
            cases[i].run();
            settle();
        }
        return 0;
    }
    return 3;
}
