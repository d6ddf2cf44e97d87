/* A guest: reads trials from stdin, runs each, and writes their results. Its argument is added to the address
 * of the code. */
#include "trial.h"

#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096 };

extern const char before[], after[], end[];

static sigjmp_buf stopped;
static struct trial trial;
static struct trial_result result;

static void stop(int signal) {
    result.signal = (uint8_t)(signal == SIGBUS ? 7 : signal);
    siglongjmp(stopped, 1);
}

static char *map(uintptr_t address, size_t size, int protection) {
    void *found = mmap((void *)address, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    if (found == MAP_FAILED) abort();
    return found;
}

int main(int count, char **arguments) {
    static char stack[1 << 16];
    static const int signals[] = {SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGSEGV};
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        sigaction(signals[i], &(struct sigaction){.sa_handler = stop, .sa_flags = SA_ONSTACK | SA_NODEFER},
                  NULL);
    char *code = map(TRIAL_CODE, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC);
    char *scratch = map(TRIAL_SCRATCH, 2 * PAGE, PROT_READ | PROT_WRITE);
    size_t start = (size_t)(after - before);
    while (count == 2 && fread(&trial, sizeof trial, 1, stdin) == 1) {
        memset(result.code, 0, sizeof result.code);
        memcpy(result.code, before, start);
        memcpy(result.code + start, trial.instructions, trial.size);
        memcpy(result.code + start + trial.size, after, (size_t)(end - after));
        memcpy(code, result.code, sizeof result.code);
        __builtin___clear_cache(code, code + sizeof result.code);
        memset(scratch, 0, 2 * PAGE);
        memcpy(scratch + PAGE, trial.data, sizeof trial.data);
        if (!sigsetjmp(stopped, 0)) ((void (*)(void))(code + strtol(arguments[1], NULL, 10)))();
        memcpy(result.data, scratch + PAGE, sizeof result.data);
        fwrite(&result, sizeof result, 1, stdout);
    }
    return 0;
}
