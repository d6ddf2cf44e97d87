/* Buffered input, the heap, number parsing and formatting, for any C library. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
    char *line = NULL, label[24];
    size_t room = 0;
    if (getline(&line, &room, stdin) < 0 || strncmp(line, "seat=", 5) != 0) return 2;
    char *end = NULL;
    long seat = strtol(line + 5, &end, 10);
    if (*end != '\n') return 1;
    snprintf(label, sizeof label, "row %lx", seat * 3);
    if (strcmp(label, "row 5dc") == 0) printf("%s: granted\n", label);
    free(line);
    return 0;
}
