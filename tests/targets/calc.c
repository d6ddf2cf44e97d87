/* A recursive-descent parser over N bytes that prints the tokens it accepted. */
#include <unistd.h>

static char text[N + 1], trail[2 * N + 2];
static int at, used;

static int sum(void);

static int take(char c) {
    if (text[at] != c) return 0;
    trail[used++] = c;
    at++;
    return 1;
}

static int take_range(char low, char high) {
    if (text[at] < low || text[at] > high) return 0;
    trail[used++] = low;
    at++;
    return 1;
}

static int atom(void) {
    while (take(' ')) continue;
    if (take('-')) return atom();
    if (take('(')) return sum() && take(')');
    if (take_range('a', 'z')) {
        while (take_range('a', 'z') || take_range('0', '9')) continue;
        return 1;
    }
    if (!take_range('0', '9')) return 0;
    while (take_range('0', '9')) continue;
    return 1;
}

static int product(void) {
    do {
        if (!atom()) return 0;
    } while (take('*') || take('/'));
    return 1;
}

static int sum(void) {
    do {
        if (!product()) return 0;
    } while (take('+') || take('-'));
    return 1;
}

int main(void) {
    if (read(0, text, N) != N) return 2;
    if (sum() && at == N)
        trail[used++] = '.';
    else
        trail[used++] = '?';
    return write(1, trail, used) != used;
}
