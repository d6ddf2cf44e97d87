/* Decodes N bytes of UTF-8, and prints the length of each character or the first thing wrong. */
#include <unistd.h>

static unsigned char in[N];
static char trail[N + 1];

static int decode(void) {
    static const unsigned smallest[] = {0, 0x80, 0x800, 0x10000};
    int used = 0;
    for (int at = 0; at < N;) {
        unsigned point = in[at++];
        int more;
        if (point < 0x80)
            more = 0;
        else if ((point & 0xe0) == 0xc0)
            more = 1, point &= 0x1f;
        else if ((point & 0xf0) == 0xe0)
            more = 2, point &= 0x0f;
        else if ((point & 0xf8) == 0xf0)
            more = 3, point &= 0x07;
        else
            return trail[used] = 'x', used + 1;
        for (int i = 0; i < more; i++) {
            if (at == N || (in[at] & 0xc0) != 0x80) return trail[used] = 'a' + 4 * more + i, used + 1;
            point = point << 6 | (in[at++] & 0x3f);
        }
        if (point < smallest[more]) return trail[used] = 'A' + more, used + 1;
        if (point > 0x10ffff) return trail[used] = '>', used + 1;
        if (point >= 0xd800 && point < 0xe000) return trail[used] = 'S', used + 1;
        trail[used++] = '1' + more;
    }
    return used;
}

int main(void) {
    if (read(0, in, N) != N) return 2;
    int used = decode();
    return write(1, trail, used) != used;
}
