/* Wants N lower-case letters with a given Adler-32. */
#include <stdio.h>
#include <unistd.h>

static unsigned adler(const unsigned char *bytes) {
    unsigned low = 1, high = 0;
    for (int i = 0; i < N; i++) {
        low = (low + bytes[i]) % 65521;
        high = (high + low) % 65521;
    }
    return high << 16 | low;
}

int main(void) {
    unsigned char in[N];
    if (read(0, in, N) != N) return 2;
    int letters = 0;
    while (letters < N && in[letters] >= 'a' && in[letters] <= 'z') letters++;
    puts(letters == N && adler(in) == adler((const unsigned char *)"thequickbrownfoxjumps") ? "granted"
                                                                                            : "denied");
    return 0;
}
