/* A key check hidden in a bytecode interpreter: many instructions per symbolic operation. */
#include <stdio.h>
#include <unistd.h>

enum { PUSH, KEY, ADD, XOR, ROL, MUL, DUP, SWAP, DROP, SPIN, EXPECT, HALT };

static int run(const unsigned char *pc, const unsigned char *key) {
    unsigned char stack[16] = {0}, *top = stack, spare;
    unsigned noise = 1;
    for (;;) {
        switch (*pc++) {
        case PUSH: *++top = *pc++; break;
        case KEY: *++top = key[*pc++]; break;
        case ADD: top[-1] += *top, top--; break;
        case XOR: top[-1] ^= *top, top--; break;
        case ROL: *top = (unsigned char)(*top << 3 | *top >> 5); break;
        case MUL: top[-1] *= *top, top--; break;
        case DUP: top[1] = *top, top++; break;
        case SWAP: spare = *top, *top = top[-1], top[-1] = spare; break;
        case DROP: top--; break;
        case SPIN: noise = noise * 69069u + 1, *++top = (unsigned char)(noise >> 24); break;
        case EXPECT:
            if (*top-- != *pc++) return 0;
            break;
        default: return 1;
        }
    }
}

int main(void) {
    static unsigned char code[1 << 16];
    unsigned char key[32], *out = code;
    if (read(0, key, sizeof key) != sizeof key) return 2;
    for (int i = 0; i < 32; i++) {
        *out++ = KEY, *out++ = (unsigned char)i;
        for (int round = 0; round < 4; round++) {
            for (int pad = 0; pad < 60; pad++) *out++ = SPIN, *out++ = SWAP, *out++ = SWAP, *out++ = DROP;
            *out++ = SPIN, *out++ = round & 1 ? ADD : XOR, *out++ = ROL;
            *out++ = PUSH, *out++ = (unsigned char)(2 * (i + round) + 3), *out++ = MUL;
        }
        if (i) *out++ = KEY, *out++ = (unsigned char)(i - 1), *out++ = XOR;
        *out++ = EXPECT, *out++ = (unsigned char)(i * 29 + 11);
    }
    *out = HALT;
    if (!run(code, key)) {
        puts("denied");
        return 1;
    }
    puts("granted");
    return 0;
}
