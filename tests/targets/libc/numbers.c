/* Conversions of text to numbers, random numbers, sorting and the heap. */
#include "driver.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <malloc.h>
#include <stddef.h>

DECLARE_C23(strtol);
DECLARE_C23(strtoul);
DECLARE_C23(strtoll);
DECLARE_C23(strtoull);
DECLARE_C23(strtoimax);
DECLARE_C23(strtoumax);

CASE(strtol) {
    static const char *const starts[] = {"", "", " ", "\t\v -", "+", "-", "0x", "-0X", "0", "+-", "- "};
    static const char *const middles[] = {"",
                                          "",
                                          "",
                                          "214748364",
                                          "429496729",
                                          "922337203685477580",
                                          "1844674407370955161",
                                          "7fffffffffffff",
                                          "ffffffF",
                                          "000000000000000000000"};
    char text[32], *end = text;
    char *tail = stpcpy(stpcpy(text, starts[below(COUNT(starts))]), middles[below(COUNT(middles))]);
    vary_bytes(text, tail - text);
    random_string(tail, 5, "0015678899afFxzZ/:@`g ");
    int base = PICK(int, 0, 0, 10, 10, 16, 16, 8, 2, 11, 36, 1, 37, -1);
    if (round_number % 3 == 0) NOTE(EACH(strtol, C23(strtol))(text, &end, base));
    if (round_number % 3 == 1) NOTE(EACH(strtoul, C23(strtoul))(text, &end, base));
    NOTE_PLACE(end, text);
    note_errno();
    if (round_number / 4 % 2)
        NOTE(EACH(strtoll, strtoimax, C23(strtoll), C23(strtoimax))(text, &end, base));
    else
        NOTE(EACH(strtoull, strtoumax, C23(strtoull), C23(strtoumax))(text, &end, base));
    NOTE_PLACE(end, text);
    note_errno();
    NOTE(atoi(text));
    NOTE(atol(text));
    NOTE(atoll(text));
}

CASE(arithmetic) {
    uint64_t bits = vary_bits(PICK(uint64_t, random_bits(), 0, -1, -5), 8);
    NOTE(abs((int)bits));
    NOTE(labs((long)bits));
    NOTE(llabs((long long)bits));
    NOTE(EACH(htons, ntohs)((uint16_t)bits));
    NOTE(EACH(htonl, ntohl)((uint32_t)bits));
}

CASE(random) {
    static const unsigned edges[] = {0, 1, INT32_MAX, 0x80000000, 0x80000001, UINT32_MAX, UINT32_MAX - 1};
    NOTE(rand());
    unsigned seed = vary_bits(round_number < COUNT(edges) ? edges[round_number] : (unsigned)random_bits(), 4);
    EACH(srand, srandom)(seed);
    for (int i = 0; i < 35; i++) NOTE(i % 2 ? rand() : random());
    NOTE(rand_r(&seed));
    NOTE(seed);
}

struct item {
    unsigned char key, tag, padding;
};

static int by_key(const void *a, const void *b) {
    const struct item *left = a, *right = b;
    NOTE(left->tag << 8 | right->tag);
    return left->key - right->key;
}

static int by_key_times(const void *a, const void *b, void *sign) {
    struct item inner[2] = {{1, 'x', 0}, {0, 'y', 0}};
    qsort(inner, 2, sizeof *inner, by_key);
    return by_key(a, b) * *(int *)sign;
}

CASE(sort) {
    struct item items[20], key = {vary(below(4)), 'k', 0};
    size_t count = below(round_number % 4 ? 5 : 21);
    for (size_t i = 0; i < count; i++) items[i] = (struct item){count < 5 ? vary(below(4)) : below(4), i, 0};
    qsort(items, count, sizeof *items, by_key);
    note_bytes("sorted", items, count * sizeof *items);
    NOTE_PLACE(bsearch(&key, items, count, sizeof *items, by_key), items);
    qsort_r(items, count, sizeof *items, by_key_times, &(int){-1});
    note_bytes("reversed", items, count * sizeof *items);
}

/* Blocks keep their bytes, whatever happens to the others. */
CASE(heap) {
    static struct {
        unsigned char *bytes;
        size_t size;
    } blocks[8];
    for (int step = 0; step < 6; step++) {
        unsigned which = below(COUNT(blocks));
        size_t size = PICK(size_t, 1, 12, 24, 100, 1032, 5000, 200000), asked = size + vary_below(32);
        unsigned char *old = blocks[which].bytes, *block = NULL;
        if (old) NOTE(old[0] << 8 | old[blocks[which].size - 1]);
        unsigned way = below(7);
        if (way > 1) free(old);
        if (way == 0) block = realloc(old, asked);
        if (way == 1) block = reallocarray(old, asked, 1);
        if (way <= 1 && old) NOTE(block[0]);
        if (way == 2) block = malloc(asked);
        if (way == 3) block = calloc(1, asked);
        if (way == 3) NOTE(block[0] | block[size / 2] | block[size - 1]);
        if (way == 4) block = memalign(64, asked);
        if (way == 5) block = aligned_alloc(64, 64 * (asked / 64 + 1));
        if (way == 6) NOTE(posix_memalign((void **)&block, 64, asked));
        NOTE((uintptr_t)block % (way > 3 ? 64 : _Alignof(max_align_t)));
        memset(block, 1 + below(255), size);
        blocks[which].bytes = block;
        blocks[which].size = size;
    }
    volatile size_t huge = SIZE_MAX - vary_below(32);
    void *block = NULL;
    NOTE(malloc(huge) == NULL);
    note_errno();
    NOTE(calloc(huge / 2, 3) == NULL);
    NOTE(posix_memalign(&block, 24, 1));
    NOTE(realloc(malloc(0), 0) == NULL);
}
