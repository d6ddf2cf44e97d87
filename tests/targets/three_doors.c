/* The first byte picks a way out: two functions, a crash, or a plain exit. */
#include <stdio.h>
#include <unistd.h>

__attribute__((noinline)) int left(void) {
    puts("left door");
    return 10;
}

__attribute__((noinline)) int right(void) {
    fputs("right door\n", stderr);
    return 20;
}

int main(void) {
    char key = 0;
    if (read(0, &key, 1) != 1) return 2;
    if (key == 'L') return left();
    if (key == 'R') return right();
    if (key == 'X') *(volatile int *)0 = 0;
    return 0;
}
