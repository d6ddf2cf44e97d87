/* For the tests of the manager. Three letters of the input make eight paths, of which "abc" wins. An argument
 * adds other ways to end ("rough"), 1,024 paths ("wide"), or a loop that never ends ("endless"). */
#include <stdio.h>
#include <unistd.h>

int ask(void) { return 0; }
void win(void) { puts("granted"); }
void lose(void) { puts("denied"); }

int score(const char *input) {
    int sum = 0;
    if (input[0] == 'a') sum += 1;
    if (input[1] == 'b') sum += 2;
    if (input[2] == 'c') sum += 4;
    __asm__(".globl scored\nscored: nop\n.globl midway\nmidway: nop");
    return sum;
}

static void end_roughly(const char *input) {
    if (input[3] == '!') *(volatile int *)0 = 0;
    if (input[3] == '?') __asm__ volatile("syscall" : : "a"(9999) : "rcx", "r11");
    if (input[3] == 'j') ((void (*)(void))(((long)ask & -4096) + (*(const short *)(input + 4) & 1023)))();
}

static int count_letters(const char *input) {
    int count = 0;
    for (int i = 3; i < 10; i++)
        if (input[i] == 'w') count += 1 + ask();
    return count;
}

int main(int argc, char **argv) {
    char input[10] = "", mode = argc > 1 ? argv[1][0] : 0;
    read(0, input, sizeof input);
    if (mode == 'r') end_roughly(input);
    int count = mode == 'w' ? count_letters(input) : 0;
    for (volatile int spin = mode == 'e' && input[3] == 'e'; spin;) continue;
    if (score(input) + ask() == 7)
        win();
    else
        lose();
    return count + (input[4] & 1);
}
