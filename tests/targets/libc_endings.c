/* The summaries that end a path, and what is left of stdout's buffer then. argv[1] chooses what to try. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <unistd.h>

extern __typeof__(strtol) __isoc23_strtol __attribute__((weak));
extern __typeof__(sscanf) __isoc23_sscanf __attribute__((weak));

static unsigned char input[3];
static int exits_again;

static void say_goodbye(void) { puts("goodbye"); }

__attribute__((destructor)) static void destruct(void) {
    if (exits_again) puts("destructor"), exit(5);
}

/* More than a buffer of text, whose length and line ends are symbolic. */
static int end(void) {
    if (input[0] & 1) setlinebuf(stdout);
    atexit(say_goodbye);
    printf("%d\n%c", input[2], input[2] & 1 ? '\n' : '.');
    printf("%*s", input[0] & 1 ? 3 : 4092, "tail");
    switch (input[1] & 7) {
    case 0: exit(input[2]);
    case 1: _exit(1);
    case 2: _Exit(2);
    case 3: abort();
    case 4: return *(volatile int *)NULL;
    case 5: alarm(1), raise(SIGTERM), pause();
    case 6: exits_again = 1; return 0;
    default: return (int)(ptrace(PTRACE_TRACEME, 0, 0, 0) * 10 + ptrace(PTRACE_TRACEME, 0, 0, 0) + 20);
    }
}

static void refuse(void) {
    char *block = malloc(32);
    switch (input[0] & 3) {
    case 0: free(block), free(block); break;
    case 1: free(block + 16); break;
    case 2: strtod("1", NULL); break;
    default: printf("%ls", L"wide");
    }
}

static void read_binary(void) {
    char *rest = NULL;
    int number = 0;
    __isoc23_strtol("0b1", &rest, 10);
    __isoc23_sscanf("0b110", "%i", &number);
    printf("%ld %ld %s %d", __isoc23_strtol("-0b101", NULL, 0), __isoc23_strtol("0B11", NULL, 2), rest - 1,
           number);
}

int main(int argc, char **argv) {
    const char *name = argv[argc - 1];
    if (read(0, input, sizeof input) != sizeof input) return 99;
    if (!strcmp(name, "end")) return end();
    if (!strcmp(name, "refuse")) refuse();
    if (!strcmp(name, "binary")) read_binary();
    if (!strcmp(name, "system")) system("");
    if (!strcmp(name, "popen")) popen("", "r");
    if (!strcmp(name, "fork")) fork();
    if (!strcmp(name, "execve")) execve("", argv, argv);
    if (!strcmp(name, "execv")) execv("", argv);
    if (!strcmp(name, "execvp")) execvp("", argv);
    if (!strcmp(name, "execl")) execl("", "", NULL);
    if (!strcmp(name, "execlp")) execlp("", "", NULL);
    return 0;
}
