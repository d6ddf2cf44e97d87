/* Decrypts its check into fresh executable memory, twice at the same address (x86-64 only). */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* lea eax, [rdi + rdi*2]; xor eax, IMM32; ret. Each byte is stored xor 0x5c. */
static const unsigned char packed[2][9] = {
    {0xd1, 0x58, 0x23, 0x69, 0x4d, 0x7e, 0x6f, 0x18, 0x9f},
    {0xd1, 0x58, 0x23, 0x69, 0xc5, 0xd4, 0x2b, 0x3a, 0x9f},
};

int main(void) {
    unsigned in[2];
    if (read(0, in, sizeof in) != sizeof in) return 2;
    unsigned char *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (code == MAP_FAILED) return 2;
    for (int stage = 0; stage < 2; stage++) {
        for (int i = 0; i < 9; i++) code[i] = packed[stage][i] ^ 0x5c;
        if (((unsigned (*)(unsigned))code)(in[stage]) != 0) return 1;
    }
    puts("granted");
    return 0;
}
