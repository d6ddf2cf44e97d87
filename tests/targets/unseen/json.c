/* Validates N bytes as a JSON value, and prints the kinds of token that it saw. */
#include <unistd.h>

static char text[N + 1], trail[2 * N + 2];
static int at, used;

static int note(char kind) { return trail[used++] = kind, 1; }
static int is_digit(char c) { return c >= '0' && c <= '9'; }
static int accept(char c) { return text[at] == c && note(text[at++]); }

static int string(void) {
    while (text[at] != '"') {
        if ((unsigned char)text[at] < ' ') return 0;
        if (accept('\\')) {
            if (!accept('n') && !accept('"') && !accept('\\')) return 0;
        } else {
            at++, note('c');
        }
    }
    return accept('"');
}

static int digits(void) {
    if (!is_digit(text[at])) return 0;
    while (is_digit(text[at])) at++, note('d');
    return 1;
}

static int value(void) {
    while (accept(' ')) continue;
    if (accept('"')) return string();
    if (accept('[')) {
        if (accept(']')) return 1;
        do {
            if (!value()) return 0;
        } while (accept(','));
        return accept(']');
    }
    if (accept('{')) {
        if (accept('}')) return 1;
        do {
            if (!accept('"') || !string() || !accept(':') || !value()) return 0;
        } while (accept(','));
        return accept('}');
    }
    if (accept('t')) return accept('r') && accept('u') && accept('e');
    accept('-');
    return digits() && (!accept('.') || digits());
}

int main(void) {
    if (read(0, text, N) != N) return 2;
    note(value() && at == N ? '!' : '?');
    return write(1, trail, used) != used;
}
