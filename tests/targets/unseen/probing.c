/* Puts N keys into a hash table with linear probing, and wants a given number of collisions. */
#include <stdio.h>
#include <unistd.h>

enum { SLOTS = 16 };
static unsigned char table[SLOTS];

static int collisions_of(const unsigned char *keys) {
    int collisions = 0;
    for (int i = 0; i < N; i++) {
        if (!keys[i]) return -1;
        unsigned at = keys[i] * 157u >> 4 & (SLOTS - 1);
        for (; table[at]; at = (at + 1) % SLOTS, collisions++)
            if (table[at] == keys[i]) return -1;
        table[at] = keys[i];
    }
    return collisions;
}

int main(void) {
    unsigned char keys[N];
    if (read(0, keys, N) != N) return 2;
    puts(collisions_of(keys) == 2 * N - 1 ? "granted" : "denied");
    return 0;
}
