/* Runs a generated function on two bytes of input. It prints <MARKS>, then its result as 16 letters. */
#include <stdint.h>
#include <unistd.h>

uint64_t generated(uint8_t a, uint8_t b);

void mark(char letter) {
    if (write(1, &letter, 1) != 1) _exit(1);
}

int main(void) {
    uint8_t in[2];
    if (read(0, in, sizeof in) != sizeof in) return 1;
    mark('<');
    uint64_t result = generated(in[0], in[1]);
    mark('>');
    for (int i = 0; i < 64; i += 4) mark((char)('a' + (result >> i & 15)));
    return 0;
}
