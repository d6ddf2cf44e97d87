/* Expands literals and back references into a text that is longer than the input. */
#include <stdio.h>
#include <unistd.h>

enum { SIZE = 7, LONGEST = 14 };

static int is_granted(const unsigned char *in) {
    static const char wanted[] = "abcabcabcxbcxb";
    char out[LONGEST];
    int used = 0;
    for (int at = 0; at < SIZE && used < LONGEST; at++) {
        if (in[at] < 0x80) {
            out[used++] = in[at];
            continue;
        }
        int distance = (in[at] & 7) + 1, length = (in[at] >> 3 & 7) + 2;
        if (distance > used || used + length > LONGEST) return 0;
        for (int i = 0; i < length; i++, used++) out[used] = out[used - distance];
    }
    if (used != LONGEST) return 0;
    for (int i = 0; i < LONGEST; i++)
        if (out[i] != wanted[i]) return 0;
    return 1;
}

int main(void) {
    unsigned char in[SIZE];
    if (read(0, in, SIZE) != SIZE) return 2;
    puts(is_granted(in) ? "granted" : "denied");
    return 0;
}
