/* Functions that are hard to get past without a hint. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

unsigned secret;
char phrase[16];

int check(const char *key, int length, unsigned salt) {
    unsigned sum = salt;
    for (int i = 0; i < length; i++) sum = sum * 31 + (unsigned char)key[i];
    return sum == 7 * 31 * 31 + 'o' * 31 + 'k';
}

int never_returns(void) {
    for (;;) continue;
}

int own_compare(const char *a, const char *b) {
    (void)a, (void)b;
    return never_returns();
}

void report(int number) { printf("number %d\n", number); }

void doubled(unsigned number) {
    if (number * 2 == 0x1234) puts("doubled");
}

int main(void) {
    char in[5] = {0};
    if (read(0, in, 4) != 4) return 2;
    if (in[0] == 'r' && never_returns() == 42) puts("returned");
    if (in[0] == 's') {
        __asm__ volatile(".globl trap\ntrap: ud2");
        puts("skipped");
    }
    if (in[0] == 'h' && own_compare(in, "hook") == 0) puts("hooked");
    if (in[0] == 'n') report(in[1] + in[2]);
    if (secret * 3 == 0x369 && strcmp(phrase, "open sesame") == 0) puts("preset");
    return 0;
}
