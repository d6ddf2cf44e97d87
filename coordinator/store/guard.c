#include "coordinator/store/guard.h"

#include <glib.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

static const int fault_signals[] = {SIGSEGV, SIGBUS, SIGFPE};

/* A signal handler has no other way to its context. */
static _Thread_local sigjmp_buf *volatile escape;
static struct sigaction earlier_actions[G_N_ELEMENTS(fault_signals)];
static pthread_once_t installation = PTHREAD_ONCE_INIT;

void guard_escape(void) {
    if (escape) siglongjmp(*escape, 1);
}

static void on_fault(int number, siginfo_t *information, void *context) {
    (void)context;
    bool was_sent = information->si_code <= 0;
    if (!was_sent) guard_escape();
    for (size_t i = 0; i < G_N_ELEMENTS(fault_signals); i++)
        if (fault_signals[i] == number) sigaction(number, &earlier_actions[i], NULL);
    /* A real fault happens again on return. */
    if (was_sent) raise(number);
}

static void install(void) {
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK};
    for (size_t i = 0; i < G_N_ELEMENTS(fault_signals); i++)
        sigaction(fault_signals[i], &action, &earlier_actions[i]);
}

bool guard_run(void (*function)(void *context), void *context) {
    pthread_once(&installation, install);
    sigjmp_buf here;
    if (sigsetjmp(here, 0)) {
        escape = NULL;
        return false;
    }
    escape = &here;
    function(context);
    escape = NULL;
    return true;
}
