/* A puzzle with few positions and very many ways to each: measure 6 with jugs of 7 and 5. */
#include <stdio.h>
#include <unistd.h>

static void pour(int *from, int *to, int size) {
    int amount = *from < size - *to ? *from : size - *to;
    *from -= amount;
    *to += amount;
}

int main(void) {
    char moves[10];
    int large = 0, small = 0;
    if (read(0, moves, sizeof moves) != sizeof moves) return 2;
    for (size_t i = 0; i < sizeof moves; i++) {
        switch (moves[i]) {
        case 'a': large = 7; break;
        case 'b': small = 5; break;
        case 'c': large = 0; break;
        case 'd': small = 0; break;
        case 'e': pour(&large, &small, 5); break;
        case 'f': pour(&small, &large, 7); break;
        default: return 1;
        }
    }
    if (large == 6) puts("granted");
    return 0;
}
