/* Targets that only text in an unusual layout reaches, or that none does. The argument picks one. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char line[600], next[16];

static int is_reached(char which) {
    char *end;
    int a, b, taken;
    if (which == 's') return scanf("%d%d%n", &a, &b, &taken) == 2 && a == 7 && b == 8 && taken == 3;
    if (!fgets(line, which == 'l' ? 600 : 16, stdin)) return 0;
    switch (which) {
    case 'p': return atoi(line) == 7 && line[0] == '+';
    case 'x': return strtol(line, &end, 16) == 0x1f && line[2] == 'x' && *end == '\n';
    case 'z': return strcmp(line, "key") == 0 && line[4] == '!';
    case 'l': return strlen(line) == 300;
    case 'm': return line[0] == '#' && fgets(next, 16, stdin) && atoi(next) == 5 && strlen(line) == 9;
    default: return atoi(line) == 100 && strlen(line) < 3;
    }
}

int main(int count, char **arguments) {
    if (count < 2 || !is_reached(arguments[1][0])) return 1;
    puts("granted");
    return 0;
}
