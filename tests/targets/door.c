/* A small guest for the Python package's tests and examples. It opens for a name and a code that fit. */
#include <stdio.h>
#include <string.h>

int attempts;

int checksum(const char *text) {
    int sum = 0;
    for (int i = 0; i < 4; i++) sum = sum * 3 + text[i];
    return sum;
}

int twice(int value) { return 2 * value; }

void welcome(void) { puts("granted"); }

int main(void) {
    char line[9] = {0};
    attempts++;
    if (fread(line, 1, 8, stdin) != 8) return 2;
    if (line[0] == '!') *(volatile int *)0 = 0;
    if (memcmp(line, "open", 4) != 0 || checksum(line + 4) != 4000) {
        puts("denied");
        return 1;
    }
    welcome();
    return 0;
}
