/* Commands on lines, whose matches are kept in flags. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
    char line[32];
    int is_known = 0, level = 0;
    while (fgets(line, sizeof line, stdin)) {
        if (strncmp(line, "name ", 5) == 0)
            is_known = strcmp(line + 5, "carol\n") == 0;
        else if (strncmp(line, "move ", 5) == 0)
            level += is_known ? (int)strtol(line + 5, NULL, 10) : 0;
        else if (strcmp(line, "open\n") == 0 && level == -320)
            return puts("granted") < 0;
        else
            break;
    }
    return 1;
}
