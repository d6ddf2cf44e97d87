/* No input is accepted: a square is never 2 or 3 modulo 4. */
#include <stdio.h>
#include <unistd.h>

int main(void) {
    unsigned char in[6];
    volatile unsigned total = 0;
    if (read(0, in, sizeof in) != sizeof in) return 2;
    for (int i = 0; i < 6; i++) {
        if (in[i] & 1)
            total += in[i];
        else
            total ^= in[i];
    }
    unsigned root = total;
    total = root * root;
    if (total % 4 >= 2) {
        puts("granted");
        return 0;
    }
    puts("denied");
    return 1;
}
