/* A preimage of FNV-1a among N lowercase letters. */
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
    unsigned char in[N];
    uint32_t hash = 2166136261u;
    if (read(0, in, N) != N) return 2;
    for (int i = 0; i < N; i++) {
        if (in[i] < 'a' || in[i] > 'z') return 1;
        hash = (hash ^ in[i]) * 16777619;
    }
    if (hash != 0x5eedf00d) return 1;
    puts("granted");
    return 0;
}
