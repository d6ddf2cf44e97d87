/* Linux on s390x. */
#include "worker/arch/linux_table.h"
#include "worker/arch/s390x.h"

#include <string.h>

// clang-format off
static const struct linux_call calls[] = {
    CALL(1, EXIT), CALL(3, READ), CALL(4, WRITE), CALL(5, OPEN), CALL(6, CLOSE), CALL(8, CREAT),
    CALL(10, UNLINK), CALL(12, CHDIR), CALL(15, CHMOD), CALL(19, LSEEK), CALL(20, GETPID), CALL(26, PTRACE),
    CALL(27, ALARM), CALL(29, PAUSE), CALL(33, ACCESS), CALL(37, KILL), CALL(38, RENAME), CALL(39, MKDIR),
    CALL(40, RMDIR), CALL(41, DUP), CALL(42, PIPE), CALL(45, BRK), CALL(54, IOCTL), CALL(55, FCNTL),
    CALL(60, UMASK), CALL(63, DUP2), CALL(64, GETPPID), CALL(65, GETPID), CALL(78, GETTIMEOFDAY),
    CALL(85, READLINK), CALL(90, OLD_MMAP), CALL(91, MUNMAP), CALL(93, FTRUNCATE), CALL(94, FCHMOD),
    CALL(99, STATFS), CALL(100, FSTATFS), CALL(104, SETITIMER), CALL(106, STAT), CALL(107, LSTAT),
    CALL(108, FSTAT), CALL(116, SYSINFO), CALL(118, FSYNC), CALL(122, UNAME), CALL(125, MPROTECT),
    CALL(133, FCHDIR), CALL(142, SELECT), CALL(145, READV), CALL(146, WRITEV), CALL(148, FSYNC),
    CALL(158, SCHED_YIELD), CALL(162, NANOSLEEP), CALL(163, MREMAP), CALL(168, POLL), CALL(172, PRCTL),
    CALL(173, SIGRETURN), CALL(174, SIGACTION), CALL(175, SIGPROCMASK), CALL(176, SIGPENDING),
    CALL(180, PREAD), CALL(181, PWRITE), CALL(183, GETCWD), CALL(186, SIGALTSTACK), CALL(187, SENDFILE),
    CALL(191, GETRLIMIT), CALL(199, GETUID), CALL(200, GETGID), CALL(201, GETUID), CALL(202, GETGID),
    CALL(203, SETREID), CALL(204, SETREID), CALL(205, GETGROUPS), CALL(208, SETRESID), CALL(210, SETRESID),
    CALL(213, SETID), CALL(214, SETID), CALL(219, MADVISE), CALL(220, GETDENTS), CALL(236, GETTID),
    CALL(237, TKILL), CALL(238, FUTEX), CALL(240, SCHED_GETAFFINITY), CALL(241, TGKILL), CALL(248, EXIT),
    CALL(252, SET_TID_ADDRESS), CALL(253, FADVISE), CALL(260, CLOCK_GETTIME), CALL(261, CLOCK_GETRES),
    CALL(262, CLOCK_NANOSLEEP), CALL(288, OPENAT), CALL(289, MKDIRAT), CALL(293, FSTATAT),
    CALL(294, UNLINKAT), CALL(295, RENAMEAT), CALL(298, READLINKAT), CALL(299, FCHMODAT),
    CALL(300, FACCESSAT), CALL(301, PSELECT), CALL(302, PPOLL), CALL(304, SET_ROBUST_LIST), CALL(325, PIPE2),
    CALL(326, DUP3), CALL(334, PRLIMIT), CALL(347, RENAMEAT2), CALL(349, GETRANDOM),
    CALL(375, COPY_FILE_RANGE), CALL(379, STATX), CALL(383, RSEQ), CALL(439, FACCESSAT),

    NAME(2, fork), NAME(9, link), NAME(11, execve), NAME(21, mount), NAME(43, times), NAME(57, setpgid),
    NAME(61, chroot), NAME(66, setsid), NAME(75, setrlimit), NAME(77, getrusage), NAME(83, symlink),
    NAME(92, truncate), NAME(96, getpriority), NAME(102, socketcall), NAME(114, wait4), NAME(117, ipc),
    NAME(119, sigreturn), NAME(120, clone), NAME(136, personality), NAME(143, flock), NAME(144, msync),
    NAME(150, mlock), NAME(177, rt_sigtimedwait), NAME(179, rt_sigsuspend), NAME(190, vfork),
    NAME(207, fchown), NAME(212, chown), NAME(227, getxattr), NAME(228, lgetxattr), NAME(229, fgetxattr),
    NAME(254, timer_create), NAME(281, waitid), NAME(290, mknodat), NAME(291, fchownat), NAME(296, linkat),
    NAME(297, symlinkat), NAME(306, splice), NAME(315, utimensat), NAME(323, eventfd2),
    NAME(327, epoll_create1), NAME(348, seccomp), NAME(350, memfd_create), NAME(354, execveat),
    NAME(359, socket), NAME(360, socketpair), NAME(361, bind), NAME(362, connect), NAME(363, listen),
    NAME(369, sendto), NAME(371, recvfrom), NAME(395, shmget), NAME(435, clone3),
};
// clang-format on

static const uint8_t relocations[] = {
    [R_390_NONE] = RELOCATION_NONE,
    [R_390_64] = RELOCATION_ABSOLUTE,
    [R_390_COPY] = RELOCATION_COPY,
    [R_390_GLOB_DAT] = RELOCATION_ABSOLUTE,
    [R_390_JMP_SLOT] = RELOCATION_FUNCTION_SLOT,
    [R_390_RELATIVE] = RELOCATION_RELATIVE,
};

/* larl %r1, SLOT; lg %r1, 0(%r1); br %r1 */
static uint64_t stub_slot(const uint8_t *code, uint64_t address, uint64_t offset_table) {
    (void)offset_table;
    int32_t halfwords = 0;
    memcpy(&halfwords, code + 2, sizeof halfwords);
    bool is_stub =
        memcmp(code, "\xc0\x10", 2) == 0 && memcmp(code + 6, "\xe3\x10\x10\0\0\x04\x07\xf1", 8) == 0;
    return is_stub ? address + 2 * (int64_t)GINT32_FROM_BE(halfwords) : 0;
}

#define IN_CONTEXT(unused, n) {S390X_R##n, 56 + 8 * (n)},

// clang-format off
const struct arch_linux arch_s390x_linux = {
    .machine = "s390x",
    .platform = "z196",
    .capabilities = 0x233, /* z/Architecture with long displacements and immediates, and no vectors */
    .signs_only = LIBC_STRCMP | LIBC_MEMCMP,
    .calls = {S390X_CALL_NUMBER, {S390X_R2, S390X_R3, S390X_R4, S390X_R5, S390X_R6, S390X_R7}, S390X_R2,
              .by_number = calls, .count = G_N_ELEMENTS(calls)},
    .addresses = {.movable_program = 0x2aa00000000, .mappings_end = 0x3fff8000000,
                  .stack_end = 0x40000000000},
    .open_flags = LINUX_GENERIC_OPEN_FLAGS,
    .constants = LINUX_GENERIC_CONSTANTS,
    .signals = &linux_generic_signals,
    .action = LINUX_GENERIC_ACTION(8),
    .libc_action = {.handler = {0, 8}, .flags = {12, 4}, .mask = 24},
    .stat = {.bytes = 144, .device = {0, 8}, .inode = {8, 8}, .links = {16, 8}, .mode = {24, 4},
             .user = {28, 4}, .group = {32, 4}, .special_device = {40, 8}, .size = {48, 8},
             .times = {{56, 8}, {72, 8}, {88, 8}}, .block_size = {104, 8}, .blocks = {112, 8}},
    .statfs = {.bytes = 88, .argument = 1, .type = {0, 4}, .block_size = {4, 4}, .longest_name = {56, 4},
               .fragment_size = {60, 4}},
    .context = {.bytes = 512, .address = 48, .mask = 384, .hidden_bits = 0xfff, .register_count = 16,
                .registers = {ARCH_0_TO_15(IN_CONTEXT, 0)},
                .trampoline = {0x0a, 173}, .trampoline_bytes = 2},
    .thread = {.canary = 0x28},
    .linking = {"s390x-linux-gnu", "/lib/ld64.so.1", relocations, G_N_ELEMENTS(relocations), .stub_slot = stub_slot},
};
// clang-format on
