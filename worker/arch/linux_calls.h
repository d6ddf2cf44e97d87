/* The system calls that Warren knows, apart from any processor's numbering. */
#pragma once

/* X(NAME, name). A call takes the arguments of its manual page, each one word, or two for a
 * 32-bit guest's 64-bit offset. Where a processor has an older or narrower form as well, the form here
 * is the newest: STAT fills a 32-bit guest's `struct stat64`. */
// clang-format off
#define KERNEL_FILE_CALLS(X)                                                                                \
    X(READ, read) X(WRITE, write) X(READV, readv) X(WRITEV, writev) X(PREAD, pread) X(PWRITE, pwrite)       \
    X(LSEEK, lseek) X(LLSEEK, llseek) X(SENDFILE, sendfile) X(COPY_FILE_RANGE, copy_file_range)             \
    X(OPEN, open) X(OPENAT, openat) X(CREAT, creat) X(CLOSE, close) X(DUP, dup) X(DUP2, dup2) X(DUP3, dup3) \
    X(PIPE, pipe) X(PIPE2, pipe2) X(FCNTL, fcntl) X(IOCTL, ioctl) X(POLL, poll) X(FADVISE, fadvise)         \
    X(FSYNC, fsync) X(FTRUNCATE, ftruncate) X(STAT, stat) X(LSTAT, lstat) X(FSTAT, fstat)                   \
    X(FSTATAT, fstatat) X(STATX, statx) X(STATFS, statfs) X(ACCESS, access) X(FACCESSAT, faccessat)         \
    X(READLINK, readlink) X(READLINKAT, readlinkat) X(GETDENTS, getdents) X(GETCWD, getcwd) X(CHDIR, chdir) \
    X(FCHDIR, fchdir) X(MKDIR, mkdir) X(MKDIRAT, mkdirat) X(RMDIR, rmdir) X(UNLINK, unlink)                 \
    X(UNLINKAT, unlinkat) X(RENAME, rename) X(RENAMEAT, renameat) X(RENAMEAT2, renameat2) X(CHMOD, chmod)   \
    X(FCHMOD, fchmod) X(FCHMODAT, fchmodat) X(UMASK, umask) X(FTRUNCATE64, ftruncate64)             \
    X(FSTATFS, fstatfs) X(SELECT, select) X(PSELECT, pselect) X(PPOLL, ppoll) X(PIPE_IN_REGISTERS, pipe_in_registers)

#define KERNEL_MEMORY_CALLS(X)                                                                           \
    X(BRK, brk) X(MMAP, mmap) X(MMAP2, mmap2) X(MUNMAP, munmap) X(MPROTECT, mprotect) X(MREMAP, mremap) \
    X(MADVISE, madvise) X(OLD_MMAP, old_mmap) X(CACHEFLUSH, cacheflush)

#define KERNEL_SIGNAL_CALLS(X)                                                                             \
    X(SIGACTION, sigaction) X(SIGPROCMASK, sigprocmask) X(SIGPENDING, sigpending)                          \
    X(SIGALTSTACK, sigaltstack) X(SIGRETURN, sigreturn) X(OLD_SIGRETURN, old_sigreturn) X(KILL, kill)      \
    X(TKILL, tkill) X(TGKILL, tgkill) X(ALARM, alarm) X(PAUSE, pause)

/* The calls that end in 64 take 64-bit times on a 32-bit guest; the others take words. */
#define KERNEL_TIME_CALLS(X)                                                                          \
    X(TIME, time) X(GETTIMEOFDAY, gettimeofday) X(CLOCK_GETTIME, clock_gettime)                       \
    X(CLOCK_GETTIME64, clock_gettime64) X(CLOCK_GETRES, clock_getres) X(NANOSLEEP, nanosleep)         \
    X(CLOCK_NANOSLEEP, clock_nanosleep) X(CLOCK_NANOSLEEP64, clock_nanosleep64) X(SETITIMER, setitimer)

#define KERNEL_TASK_CALLS(X)                                                                               \
    X(EXIT, exit) X(GETPID, getpid) X(GETPPID, getppid) X(GETUID, getuid) X(GETGID, getgid)                \
    X(GETGROUPS, getgroups) X(UNAME, uname) X(SYSINFO, sysinfo) X(GETRANDOM, getrandom)                    \
    X(GETRLIMIT, getrlimit) X(PRLIMIT, prlimit) X(SCHED_GETAFFINITY, sched_getaffinity)                    \
    X(SCHED_YIELD, sched_yield) X(FUTEX, futex) X(SET_TID_ADDRESS, set_tid_address)                        \
    X(SET_ROBUST_LIST, set_robust_list) X(RSEQ, rseq) X(ARCH_PRCTL, arch_prctl)                            \
    X(SET_THREAD_AREA, set_thread_area) X(PTRACE, ptrace) X(GETTID, gettid) X(PRCTL, prctl)                \
    X(SETID, setid) X(SETREID, setreid) X(SETRESID, setresid) X(SET_TLS, set_tls)
// clang-format on

#define KERNEL_CALLS(X)  \
    KERNEL_FILE_CALLS(X) \
    KERNEL_MEMORY_CALLS(X) KERNEL_SIGNAL_CALLS(X) KERNEL_TIME_CALLS(X) KERNEL_TASK_CALLS(X)

enum kernel_call {
    KERNEL_NOT_MODELLED,
#define X(NAME, name) KERNEL_##NAME,
    KERNEL_CALLS(X)
#undef X
};
