/* Runs a sample in this process. One signal's context carries the registers in, and the signal that ends the
 * sample carries them out. A 32-bit sample runs in Linux's code segment for such programs. */
#include "tests/unit/vex/sample.h"

#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum {
    CODE_SELECTOR_32 = 0x23,
    DATA_SELECTOR = 0x2b,
    XSAVE_PRESENT = 512,
    XSAVE_YMM = 576,
    STACK_FAULT = 0x40
};

static const int general_registers[16] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                          REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                          REG_R12, REG_R13, REG_R14, REG_R15};
static const int endings[] = {SIGILL, SIGSEGV, SIGFPE, SIGTRAP, SIGBUS};

/* A signal handler has no argument of our own. */
static struct {
    const struct sample *sample;
    struct outcome *outcome;
    sigjmp_buf back;
    bool is_ready;
    _Alignas(64) char stack[1 << 16];
} run;

static void enter_floats(const struct sample *sample, struct _libc_fpstate *floats) {
    uint8_t *area = (uint8_t *)floats;
    area[XSAVE_PRESENT] |= 7;
    floats->mxcsr = 0x1f80 | sample->rounding << 13;
    floats->cwd = sample_x87_control(sample) | sample->rounding << 10;
    floats->swd = (8 - sample->stack_depth) % 8 << 11;
    floats->ftw = 0xff00 >> sample->stack_depth & 0xff;
    for (unsigned i = 0; i < 16; i++) {
        memcpy(&floats->_xmm[i], sample->registers.vectors[i], 16);
        memcpy(area + XSAVE_YMM + 16 * i, sample->registers.vectors[i] + 2, 16);
    }
    for (unsigned i = 0; i < 8; i++) {
        double number;
        memcpy(&number, &sample->registers.stack[i], sizeof number);
        long double extended = number;
        memcpy(&floats->_st[i], &extended, 10);
        if (sample->family != FAMILY_X87) memcpy(&floats->_st[i], &number, sizeof number);
    }
}

static void enter(int signal, siginfo_t *details, void *context) {
    (void)signal, (void)details;
    const struct sample *sample = run.sample;
    mcontext_t *cpu = &((ucontext_t *)context)->uc_mcontext;
    for (unsigned i = 0; i < 16; i++) cpu->gregs[general_registers[i]] = (greg_t)sample->registers.general[i];
    cpu->gregs[REG_RIP] = CODE_ADDRESS;
    cpu->gregs[REG_EFL] = 0x202 | sample->flags;
    if (!sample->long_mode) cpu->gregs[REG_CSGSFS] = (greg_t)DATA_SELECTOR << 48 | CODE_SELECTOR_32;
    enter_floats(sample, cpu->fpregs);
}

static void leave_floats(const struct _libc_fpstate *floats, struct outcome *outcome) {
    const uint8_t *area = (const uint8_t *)floats;
    for (unsigned i = 0; i < sample_register_count(run.sample); i++) {
        if (area[XSAVE_PRESENT] & 2) memcpy(outcome->registers.vectors[i], &floats->_xmm[i], 16);
        if (area[XSAVE_PRESENT] & 4) memcpy(outcome->registers.vectors[i] + 2, area + XSAVE_YMM + 16 * i, 16);
    }
    outcome->stack_depth = __builtin_popcount(floats->ftw);
    outcome->stack_fault = floats->swd & STACK_FAULT;
    for (unsigned i = 0; i < 8; i++) {
        long double extended = 0;
        memcpy(&extended, &floats->_st[i], 10);
        double number = (double)extended;
        if (run.sample->family != FAMILY_X87)
            memcpy(&outcome->registers.stack[i], &floats->_st[i], sizeof number);
        else if (floats->ftw >> ((floats->swd >> 11) + i) % 8 & 1)
            memcpy(&outcome->registers.stack[i], &number, sizeof number);
    }
}

static void leave(int signal, siginfo_t *details, void *context) {
    (void)details;
    const mcontext_t *cpu = &((ucontext_t *)context)->uc_mcontext;
    struct outcome *outcome = run.outcome;
    outcome->signal = signal;
    outcome->address = cpu->gregs[REG_RIP];
    for (unsigned i = 0; i < sample_register_count(run.sample); i++)
        outcome->registers.general[i] =
            cpu->gregs[general_registers[i]] & (run.sample->long_mode ? UINT64_MAX : UINT32_MAX);
    leave_floats(cpu->fpregs, outcome);
    siglongjmp(run.back, 1);
}

static void map(uintptr_t address, size_t size, int permissions) {
    void *mapped =
        mmap((void *)address, size, permissions, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    g_assert(mapped == (void *)address);
}

static void prepare(void) {
    map(CODE_ADDRESS, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC);
    map(SCRATCH_ADDRESS, 2 * PAGE, PROT_READ | PROT_WRITE);
    sigaltstack(&(stack_t){.ss_sp = run.stack, .ss_size = sizeof run.stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = enter, .sa_flags = SA_SIGINFO}, NULL);
    __asm__ volatile("mov %0, %%ds; mov %0, %%es" : : "r"(DATA_SELECTOR));
    run.is_ready = true;
}

void native_run(const struct sample *sample, struct outcome *outcome) {
    if (!run.is_ready) prepare();
    memcpy((void *)CODE_ADDRESS, sample->code, sample->code_size);
    memset((void *)SCRATCH_ADDRESS, 0, 2 * PAGE);
    memcpy((void *)DATA_ADDRESS, sample->data, sizeof sample->data);
    *outcome = (struct outcome){0};
    run.sample = sample;
    run.outcome = outcome;

    struct sigaction catcher = {.sa_sigaction = leave, .sa_flags = SA_SIGINFO | SA_ONSTACK},
                     before[G_N_ELEMENTS(endings)];
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) sigaction(endings[i], &catcher, &before[i]);
    if (!sigsetjmp(run.back, true)) raise(SIGUSR1);
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) sigaction(endings[i], &before[i], NULL);
    memcpy(outcome->data, (void *)DATA_ADDRESS, PAGE);
}
