/* For timing single steps: a loop of a few blocks, with a call, that never forks and never ends. */
#include <unistd.h>

static unsigned mix(unsigned hash, unsigned round) {
    return round % 3 ? hash * 31 + round : hash ^ hash >> 7;
}

int main(void) {
    char unused;
    read(0, &unused, 1);
    for (unsigned hash = 1, round = 0;; round++) hash = mix(hash, round);
}
