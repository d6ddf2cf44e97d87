/* Parses an HTTP request's first line and one header, ignoring the case of the header's name. */
#include <stdio.h>
#include <unistd.h>

enum { SIZE = 44 };
static char text[SIZE + 1];
static int at;

static int word(const char *wanted, int folds_case) {
    int length = 0;
    for (; wanted[length]; length++) {
        char c = text[at + length];
        if (folds_case && c >= 'A' && c <= 'Z') c += 'a' - 'A';
        if (c != wanted[length]) return 0;
    }
    at += length;
    return 1;
}

static int is_granted(void) {
    int method = word("GET ", 0) ? 1 : word("HEAD ", 0) ? 2 : word("PUT ", 0) ? 3 : 0, depth = 0, size = 0;
    if (!method) return 0;
    while (at < 12 && text[at] > ' ') depth += text[at++] == '/';
    if (!word(" HTTP/1.", 0) || !(word("0", 0) || word("1", 0)) || !word("\r\n", 0)) return 0;
    if (!word("length:", 1)) return 0;
    while (at < SIZE - 8 && text[at] == ' ') at++;
    for (int i = 0; i < 5 && text[at] >= '0' && text[at] <= '9'; i++) size = size * 10 + text[at++] - '0';
    return word("\r\n", 0) && method == 3 && depth == 3 && size == 4711;
}

int main(void) {
    if (read(0, text, SIZE) != SIZE) return 2;
    puts(is_granted() ? "granted" : "denied");
    return 0;
}
