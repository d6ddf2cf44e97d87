/* Concrete work of four kinds, ROUNDS times over, with a symbolic byte nearby. ROUTINE picks one; 0 is all.
 */
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

enum { SIZE = 4096 };
static uint8_t data[SIZE], packed[2 * SIZE];
static uint32_t seed = 1;

static uint32_t next(void) { return (seed = seed * 1664525 + 1013904223) >> 8; }
static uint32_t rotate(uint32_t x, unsigned n) { return x >> n % 32 | x << -n % 32; }

static uint32_t hash(void) {
    uint32_t w[64], a = 1, b = 2, c = 3, d = 4;
    for (int block = 0; block < SIZE; block += 64) {
        for (int i = 0; i < 16; i++) __builtin_memcpy(&w[i], &data[block + 4 * i], 4);
        for (int i = 16; i < 64; i++) w[i] = w[i - 16] + (rotate(w[i - 15], 7) ^ w[i - 15] >> 3) + w[i - 7];
        for (int i = 0; i < 64; i++) {
            uint32_t t = d + (rotate(a, 6) ^ rotate(a, 11)) + ((a & b) ^ (~a & c)) + w[i];
            d = c, c = b, b = a, a = t;
        }
    }
    return a ^ b ^ c ^ d;
}

static uint32_t compress(void) {
    uint16_t last[1024] = {0};
    unsigned used = 0;
    for (unsigned at = 0; at + 3 < SIZE;) {
        unsigned slot = (data[at] * 331u + data[at + 1] * 17u + data[at + 2]) % 1024, from = last[slot],
                 length = 0;
        last[slot] = (uint16_t)at;
        while (from < at && at + length < SIZE && length < 255 && data[from + length] == data[at + length])
            length++;
        packed[used++] = length > 2 ? (uint8_t)length : 0;
        packed[used++] = length > 2 ? (uint8_t)(at - from) : data[at];
        at += length > 2 ? length : 1;
    }
    return used + packed[used / 2];
}

static void quicksort(int16_t *items, int count) {
    while (count > 1) {
        int16_t pivot = items[count / 2];
        int low = 0, high = count - 1;
        while (low <= high) {
            while (items[low] < pivot) low++;
            while (items[high] > pivot) high--;
            if (low > high) break;
            int16_t spare = items[low];
            items[low++] = items[high], items[high--] = spare;
        }
        quicksort(items, high + 1);
        items += low, count -= low;
    }
}

static uint32_t sort(void) {
    int16_t items[1024];
    for (int i = 0; i < 1024; i++) items[i] = (int16_t)next();
    quicksort(items, 1024);
    return (uint32_t)(items[100] * items[900]);
}

static uint32_t interpret(void) {
    int64_t top = 1, below = 3;
    for (int at = 0; at < SIZE; at++) {
        int8_t operand = (int8_t)(data[at] * 37 + at);
        switch ((data[at] + at) % 8) {
        case 0: top = (int64_t)((uint64_t)top + operand); break;
        case 1: top = (int64_t)((uint64_t)top * below); break;
        case 2: top >>= operand & 15; break;
        case 3: below = top % 1009 + operand; break;
        case 4: top = top / (operand & 63 ? operand & 63 : 3) ^ below; break;
        case 5: below = top < below ? operand : __builtin_clzll(top | 1); break;
        case 6: top = (uint16_t)top + rotate((uint32_t)below, operand); break;
        default: top = ~top ^ (uint8_t)below;
        }
    }
    return (uint32_t)(top ^ below);
}

int main(void) {
    static uint32_t (*const routines[])(void) = {hash, compress, sort, interpret};
    volatile uint8_t in;
    uint32_t sum = 0;
    if (read(0, (void *)&in, 1) != 1) return 2;
    for (int i = 0; i < SIZE; i++) data[i] = (uint8_t)('a' + next() % 5);
    for (int round = 0; round < ROUNDS; round++) {
        data[next() % SIZE]++;
        for (int kind = 0; kind < 4; kind++)
            if (ROUTINE == 0 || ROUTINE == kind + 1) sum = sum * 31 + routines[kind]();
    }
    printf("%08x\n", sum);
    return in > 100;
}
