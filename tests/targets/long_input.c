/* A loop that forks on each of N bytes. With -DSTOP the path goes on for all values but one; else for only
 * one. */
#include <stdio.h>
#include <unistd.h>

static unsigned char input[N];

int main(void) {
    if (read(0, input, N) != N) return 2;
    for (unsigned i = 0; i < N; i++) {
        unsigned char special = (unsigned char)(i * 7 % 31);
#ifdef STOP
        if (input[i] == special) return printf("stopped at %u\n", i) < 0;
#else
        if (input[i] != special) return printf("wrong at %u\n", i) < 0;
#endif
    }
    puts("granted");
    return 0;
}
