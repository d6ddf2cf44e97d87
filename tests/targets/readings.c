/* Five lines with a number each, which are tested only once all have been read. */
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    char line[20];
    int values[5];
    for (int i = 0; i < 5; i++) {
        if (!fgets(line, sizeof line, stdin)) return 2;
        values[i] = atoi(line);
    }
    if (values[0] != -4711 || values[1] < 1000 || values[2] < 1000) return 1;
    if (values[1] + 3 * values[2] != 250000 || values[3] != -values[1]) return 1;
    if (values[4] != values[0] + values[2]) return 1;
    puts("granted");
    return 0;
}
