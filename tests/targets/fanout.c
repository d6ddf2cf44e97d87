/* Exactly 2^N paths, each with its own output: measures the cost of a fork. */
#include <unistd.h>

int main(void) {
    unsigned char in[N];
    char trail[N];
    if (read(0, in, N) != N) return 2;
    for (int i = 0; i < N; i++) {
        if ((unsigned char)(in[i] * 7 + i) > 90 + i)
            trail[i] = 'H';
        else
            trail[i] = 'L';
    }
    return write(1, trail, N) != N;
}
