/* For the engine's tests: a program with each kind of fork, and snippets whose instructions are known. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __x86_64__
// clang-format off
__asm__(".intel_syntax noprefix\n"
        ".globl six, six_third, choose, choose_low, choose_high, outer, outer_back, inner, fetch, extended, ask_pid\n"
        ".globl ask_unknown, map_page, go, unknown, unknown_late, rare, divide, spin, spin_middle\n"
        "six: mov eax, 1; add eax, 2; six_third: add eax, 4; add eax, 8; add eax, 16; ret\n"
        "choose: cmp edi, 10; jb choose_low; choose_high: mov eax, 2; ret; choose_low: mov eax, 1; ret\n"
        "outer: call inner; outer_back: add eax, 1; ret\n"
        "inner: mov eax, 41; ret\n"
        "fetch: mov eax, [rdi]; add eax, 1; mov [rsi], eax; ret\n"
        "extended: fld tbyte ptr [rdi]; fistp dword ptr [rsi]; mov eax, [rsi]; ret\n"
        "ask_pid: mov eax, 39; syscall; ret\n"
        "ask_unknown: mov eax, 999; syscall; ret\n"
        "map_page: xor edi, edi; mov esi, 8192; mov edx, 3; mov r10d, 0x22; mov r8, -1; xor r9d, r9d\n"
        "          mov eax, 9; syscall; ret\n"
        "go: jmp rdi\n"
        "unknown_late: mov eax, 7; unknown: vpaddd zmm0, zmm1, zmm2; ret\n"
        /* VEX has no string instructions with short addresses. */
        "rare: mov esi, edi; add edi, 4; mov ecx, 4; cmp ecx, 5; .byte 0x67, 0xf3, 0xa4\n"
        "      mov eax, [rdi - 4]; adc eax, 0; ret\n"
        "divide: mov eax, 100; xor edx, edx; div edi; ret\n"
        "spin: xor eax, eax; 1: add eax, edi; spin_middle: dec edi; jnz 1b; ret\n"
        ".att_syntax\n");
// clang-format on
#endif

static int twice(int x) { return 2 * x; }
static int negate(int x) { return -x; }
static int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

static unsigned warm_up(void) {
    static unsigned table[256];
    unsigned sum = 0;
    for (unsigned i = 0; i < 600; i++) sum = table[i % 256] += sum * 31 + i;
    return sum;
}

int main(void) {
    static int (*const functions[])(int) = {twice, negate};
    unsigned sum = warm_up();
    struct {
        char text[300];
    } blank = {{0}};
    unsigned char in[4];
    if (read(0, in, sizeof in) != sizeof in) return 9;
    int items[] = {3, 1, 2};
    qsort(items, 3, sizeof *items, compare);
    long double scale = 1.5L * items[1];
    switch (in[0]) {
    case 'a': return functions[in[1] & 1](items[2]) & 15;
    case 'b': return 100 / in[1] + 100;
    case 'c': blank.text[0] = (char)in[1]; return (int)strlen(blank.text) + 20;
    case 'd': return in[1] == 7 ? *(volatile int *)0 : 30;
    case 'e': printf("%x\n", sum); return (int)scale + 40;
    case 'f': return in[1] + in[2] == 300 ? puts("open") > 0 : 50;
    default: return 60;
    }
}
