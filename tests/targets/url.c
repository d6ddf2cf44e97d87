/* Decodes a query string, and only then compares it. */
#include <stdio.h>
#include <unistd.h>

static int digit(unsigned char letter) { return letter >= '0' && letter <= '9' ? letter - '0' : -1; }

int main(void) {
    static const char wanted[] = "to#be $or!not";
    unsigned char in[40], out[40];
    size_t used = 0;
    if (read(0, in, sizeof in) != sizeof in) return 2;
    for (size_t i = 0; i < sizeof in && in[i] != '&'; i++) {
        if (in[i] == '%') {
            if (i + 2 >= sizeof in || digit(in[i + 1]) < 0 || digit(in[i + 2]) < 0) return 1;
            out[used++] = (unsigned char)(digit(in[i + 1]) * 16 + digit(in[i + 2]));
            i += 2;
        } else if (in[i] == '+') {
            out[used++] = ' ';
        } else if (in[i] >= 'A') {
            out[used++] = in[i];
        } else {
            return 1;
        }
    }
    for (size_t i = 0; wanted[i]; i++)
        if (i == used || out[i] != wanted[i]) return 1;
    puts("granted");
    return 0;
}
