/* Functions that are little more than a system call. */
#include "worker/arch/linux.h"
#include "worker/libc/summary.h"

#include <sys/ioctl.h>

/* X(function, call, arguments) */
// clang-format off
#define PLAIN_CALLS(X)                                                                                \
    X(read, READ, 3) X(readv, READV, 3) X(open, OPEN, 3) X(openat, OPENAT, 4) X(creat, CREAT, 2)      \
    X(lseek, LSEEK, 3) X(dup, DUP, 1) X(pipe, PIPE, 1) X(fcntl, FCNTL, 3) X(ioctl, IOCTL, 3)          \
    X(fsync, FSYNC, 1) X(ftruncate, FTRUNCATE, 2) X(access, ACCESS, 2) X(readlink, READLINK, 3)       \
    X(chdir, CHDIR, 1) X(mkdir, MKDIR, 2) X(rmdir, RMDIR, 1) X(unlink, UNLINK, 1)                     \
    X(rename, RENAME, 2) X(chmod, CHMOD, 2) X(umask, UMASK, 1) X(stat64, STAT, 2)                     \
    X(lstat64, LSTAT, 2) X(fstat64, FSTAT, 2) X(mmap, MMAP, 6) X(munmap, MUNMAP, 2)                   \
    X(mprotect, MPROTECT, 3) X(alarm, ALARM, 1) X(getpid, GETPID, 0) X(getppid, GETPPID, 0)           \
    X(getuid, GETUID, 0) X(getgid, GETGID, 0) X(uname, UNAME, 1) X(getrandom, GETRANDOM, 3)           \
    X(ptrace, PTRACE, 4) X(time, TIME, 1) X(gettimeofday, GETTIMEOFDAY, 2)                            \
    X(clock_gettime, CLOCK_GETTIME, 2) X(nanosleep, NANOSLEEP, 2)
// clang-format on

/* These must come after whatever stdout has flushed. */
#define ORDERED_CALLS(X) X(write, WRITE, 3) X(writev, WRITEV, 3) X(close, CLOSE, 1) X(dup2, DUP2, 2)

/* The kernel's model has none of these, so the real library would get no further. */
#define UNMODELLED(X) X(system) X(popen) X(fork) X(execve) X(execv) X(execvp) X(execl) X(execlp)

static struct value forward(struct machine *machine, enum kernel_call call, unsigned first, unsigned count) {
    struct value arguments[KERNEL_ARGUMENTS] = {0};
    for (unsigned i = 0; i < count; i++) arguments[i] = call_argument(machine, first + i);
    return kernel_call(machine, call, arguments);
}

#define X(name, call, count)                                               \
    static void run_##name(struct machine *machine) {                      \
        return_system(machine, forward(machine, KERNEL_##call, 0, count)); \
    }
PLAIN_CALLS(X)
#undef X

#define X(name, call, count)                                               \
    static void run_##name(struct machine *machine) {                      \
        libc_settle_output(machine);                                       \
        return_system(machine, forward(machine, KERNEL_##call, 0, count)); \
        kernel_deliver_signals(machine);                                   \
    }
ORDERED_CALLS(X)
#undef X

#define X(name)                                                                     \
    static void run_##name(struct machine *machine) {                               \
        machine_fail(machine, #name " is not modelled: it starts another process"); \
    }
UNMODELLED(X)
#undef X

static void run_syscall(struct machine *machine) {
    const struct linux_calls *calls = &machine->arch->kernel->calls;
    uint64_t number = machine_concretize(machine, call_argument(machine, 0));
    enum kernel_call call = linux_call_numbered(calls, number).call;
    if (call == KERNEL_NOT_MODELLED)
        machine_fail(machine, "system call %" G_GUINT64_FORMAT " is not modelled", number);
    libc_settle_output(machine);
    return_system(machine, forward(machine, call, 1, KERNEL_ARGUMENTS));
    kernel_deliver_signals(machine);
}

static void run_read_chk(struct machine *machine) {
    if (summary_fortify(machine,
                        value_ult(machine->pool, argument_word(machine, 3), argument_word(machine, 2))))
        run_read(machine);
}

static void run_lseek64(struct machine *machine) {
    struct value result =
        KERNEL_CALL(machine, KERNEL_LSEEK, argument_int(machine, 0), argument_offset(machine, 1),
                    argument_int(machine, argument_after_wide(machine, 1)));
    if (kernel_error(result)) errno_set(machine, kernel_error(result));
    return_wide(machine, kernel_error(result) ? MINUS_ONE : result);
}

static void run_isatty(struct machine *machine) {
    int error = kernel_error(KERNEL_CALL(machine, KERNEL_IOCTL, argument_int(machine, 0), value_of(TCGETS),
                                         value_of(PRIVATE_SPARE)));
    if (error) errno_set(machine, error);
    call_return(machine, value_of(!error));
}

static void run_getpagesize(struct machine *machine) { call_return(machine, value_of(PAGE_BYTES)); }

static void copy_status(struct machine *machine, uint64_t to, const struct linux_stat *narrow,
                        const struct linux_stat *wide) {
#define MEMBER(name) \
    { narrow->name, wide->name }
    const struct linux_field members[][2] = {
        MEMBER(device),   MEMBER(inode),          MEMBER(links),   MEMBER(mode),       MEMBER(user),
        MEMBER(group),    MEMBER(special_device), MEMBER(size),    MEMBER(block_size), MEMBER(blocks),
        MEMBER(times[0]), MEMBER(times[1]),       MEMBER(times[2])};
#undef MEMBER
    summary_check(machine, to, value_of(narrow->bytes), PERMIT_WRITE);
    access_fill(machine, to, value_of(0), narrow->bytes);
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
        access_poke(machine, to + members[i][0].offset, members[i][0].size,
                    access_peek(machine, PRIVATE_SPARE + members[i][1].offset, members[i][1].size));
}

/* The kernel fills a 32-bit guest's `struct stat64`. */
static void narrow_status(struct machine *machine, enum kernel_call call) {
    const struct arch_linux *kernel = machine->arch->kernel;
    if (word_bytes(machine) == 8) {
        return_system(machine, forward(machine, call, 0, 2));
        return;
    }
    struct value result = KERNEL_CALL(machine, call, call_argument(machine, 0), value_of(PRIVATE_SPARE));
    if (!kernel_error(result))
        copy_status(machine, argument_pointer(machine, 1), &kernel->narrow_stat, &kernel->stat);
    return_system(machine, result);
}

static void run_stat(struct machine *machine) { narrow_status(machine, KERNEL_STAT); }
static void run_lstat(struct machine *machine) { narrow_status(machine, KERNEL_LSTAT); }
static void run_fstat(struct machine *machine) { narrow_status(machine, KERNEL_FSTAT); }

static void sleep_for(struct machine *machine, struct value seconds, struct value nanoseconds) {
    unsigned word = word_bytes(machine);
    access_poke(machine, PRIVATE_SPARE, word, seconds);
    access_poke(machine, PRIVATE_SPARE + word, word, nanoseconds);
    return_system(machine, KERNEL_CALL(machine, KERNEL_NANOSLEEP, value_of(PRIVATE_SPARE), value_of(0)));
    kernel_deliver_signals(machine);
}

static void run_sleep(struct machine *machine) { sleep_for(machine, argument_int(machine, 0), value_of(0)); }

static void run_usleep(struct machine *machine) {
    struct expr_pool *pool = machine->pool;
    struct value microseconds = argument_int(machine, 0), second = value_of(G_USEC_PER_SEC);
    sleep_for(
        machine, value_apply(pool, OP_UDIV, 32, microseconds, second),
        value_apply(pool, OP_MUL, 32, value_apply(pool, OP_UREM, 32, microseconds, second), value_of(1000)));
}

static void run_clock(struct machine *machine) {
    unsigned word = word_bytes(machine);
    KERNEL_CALL(machine, KERNEL_CLOCK_GETTIME, value_of(CLOCK_PROCESS_CPUTIME_ID), value_of(PRIVATE_SPARE));
    uint64_t seconds = machine_concretize(machine, access_peek(machine, PRIVATE_SPARE, word));
    uint64_t nanoseconds = machine_concretize(machine, access_peek(machine, PRIVATE_SPARE + word, word));
    call_return(machine, value_of(seconds * G_USEC_PER_SEC + nanoseconds / 1000));
}

const struct summary system_summaries[] = {
    {"open64", run_open},
    {"__open_2", run_open},
    {"__open64_2", run_open},
    {"geteuid", run_getuid},
    {"getegid", run_getgid},
    {"syscall", run_syscall},
    {"__read_chk", run_read_chk},
    {"lseek64", run_lseek64},
    {"isatty", run_isatty},
    {"getpagesize", run_getpagesize},
    {"stat", run_stat},
    {"lstat", run_lstat},
    {"fstat", run_fstat},
    {"sleep", run_sleep},
    {"usleep", run_usleep},
    {"clock", run_clock},
#define X(name, ...) {#name, run_##name},
    PLAIN_CALLS(X) ORDERED_CALLS(X) UNMODELLED(X)
#undef X
        {0},
};
