/* Wants twelve digits that pass both Luhn's check and one modulo 97, with no two neighbours alike. */
#include <stdio.h>
#include <unistd.h>

enum { DIGITS = 12 };

static int is_granted(const unsigned char *in) {
    unsigned luhn = 0, rest = 0;
    for (int i = 0; i < DIGITS; i++) {
        unsigned digit = in[i] - '0';
        if (digit > 9 || (i && in[i] == in[i - 1])) return 0;
        unsigned weighted = i % 2 ? digit : 2 * digit;
        luhn += weighted / 10 + weighted % 10;
        rest = (rest * 10 + digit) % 97;
    }
    return luhn % 10 == 0 && rest == 1;
}

int main(void) {
    unsigned char in[DIGITS];
    if (read(0, in, DIGITS) != DIGITS) return 2;
    puts(is_granted(in) ? "granted" : "denied");
    return 0;
}
