/* Decodes base32 through a table, and compares the bytes after a running exclusive or. */
#include <stdio.h>
#include <unistd.h>

enum { LETTERS = 32, BYTES = LETTERS * 5 / 8 };
static signed char value_of[256];

static int is_granted(const unsigned char *in) {
    static const char wanted[] = "under the old bridge";
    unsigned bits = 0, held = 0, count = 0, wrong = 0, last = 0x5a;
    for (int i = 0; i < LETTERS; i++) {
        int value = value_of[in[i]] - 1;
        if (value < 0) return 0;
        bits = bits << 5 | value;
        held += 5;
        if (held < 8) continue;
        held -= 8;
        last ^= bits >> held & 0xff;
        wrong |= last ^ wanted[count++];
    }
    return !wrong;
}

int main(void) {
    unsigned char in[LETTERS];
    for (int i = 0; i < 32; i++) value_of[i < 26 ? 'A' + i : '2' + i - 26] = i + 1;
    if (read(0, in, LETTERS) != LETTERS) return 2;
    puts(is_granted(in) ? "granted" : "denied");
    return 0;
}
