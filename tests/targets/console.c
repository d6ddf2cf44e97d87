/* A console program that asks for a name and a number. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

int main(void) {
    char name[8];
    long code = 0;
    printf("name and code: ");
    if (scanf("%7s %ld", name, &code) != 2) return 2;
    for (char *letter = name; *letter; letter++) *letter = (char)toupper((unsigned char)*letter);
    if (strcmp(name, "HAZEL") != 0 || code * 3 != 1221) return 1;
    printf("granted to %s, %05ld\n", name, code);
    return 0;
}
