/* Exactly 2^N paths, each with its own output, and WORK rounds of concrete work so that a job lasts a while.
 * With HOG, the path that prints only 'H' first fills a gigabyte. */
#include <unistd.h>

#ifdef HOG
static volatile unsigned long hoard[1 << 27];
#endif

int main(void) {
    unsigned char in[N];
    char trail[N];
    int highs = 0;
    if (read(0, in, N) != N) return 2;
    for (int i = 0; i < N; i++) {
        trail[i] = 'L';
        if (in[i] > 'a') {
            trail[i] = 'H';
            highs++;
        }
    }
    for (volatile int round = 0; round < WORK; round++) continue;
#ifdef HOG
    if (highs == N)
        for (unsigned long i = 1; i < sizeof hoard / sizeof *hoard; i += 512) hoard[i] = i;
#endif
    return write(1, trail, N) != N;
}
