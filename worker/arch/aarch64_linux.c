/* Linux on AArch64. */
#include "worker/arch/aarch64.h"
#include "worker/arch/linux_table.h"

#include <string.h>

// clang-format off
static const struct linux_call calls[] = {
    CALL(17, GETCWD), CALL(23, DUP), CALL(24, DUP3), CALL(25, FCNTL), CALL(29, IOCTL), CALL(34, MKDIRAT),
    CALL(35, UNLINKAT), CALL(38, RENAMEAT), CALL(43, STATFS), CALL(44, FSTATFS), CALL(46, FTRUNCATE),
    CALL(48, FACCESSAT), CALL(49, CHDIR), CALL(50, FCHDIR), CALL(52, FCHMOD), CALL(53, FCHMODAT),
    CALL(56, OPENAT), CALL(57, CLOSE), CALL(59, PIPE2), CALL(61, GETDENTS), CALL(62, LSEEK), CALL(63, READ),
    CALL(64, WRITE), CALL(65, READV), CALL(66, WRITEV), CALL(67, PREAD), CALL(68, PWRITE),
    CALL(71, SENDFILE), CALL(72, PSELECT), CALL(73, PPOLL), CALL(78, READLINKAT), CALL(79, FSTATAT),
    CALL(80, FSTAT), CALL(82, FSYNC), CALL(83, FSYNC), CALL(93, EXIT), CALL(94, EXIT),
    CALL(96, SET_TID_ADDRESS), CALL(98, FUTEX), CALL(99, SET_ROBUST_LIST), CALL(101, NANOSLEEP),
    CALL(103, SETITIMER), CALL(113, CLOCK_GETTIME), CALL(114, CLOCK_GETRES), CALL(115, CLOCK_NANOSLEEP),
    CALL(117, PTRACE), CALL(123, SCHED_GETAFFINITY), CALL(124, SCHED_YIELD), CALL(129, KILL),
    CALL(130, TKILL), CALL(131, TGKILL), CALL(132, SIGALTSTACK), CALL(134, SIGACTION),
    CALL(135, SIGPROCMASK), CALL(136, SIGPENDING), CALL(139, SIGRETURN), CALL(143, SETREID),
    CALL(144, SETID), CALL(145, SETREID), CALL(146, SETID), CALL(147, SETRESID), CALL(149, SETRESID),
    CALL(158, GETGROUPS), CALL(160, UNAME), CALL(163, GETRLIMIT), CALL(166, UMASK), CALL(167, PRCTL),
    CALL(169, GETTIMEOFDAY), CALL(172, GETPID), CALL(173, GETPPID), CALL(174, GETUID), CALL(175, GETUID),
    CALL(176, GETGID), CALL(177, GETGID), CALL(178, GETTID), CALL(179, SYSINFO), CALL(214, BRK),
    CALL(215, MUNMAP), CALL(216, MREMAP), CALL(222, MMAP), CALL(223, FADVISE), CALL(226, MPROTECT),
    CALL(233, MADVISE), CALL(261, PRLIMIT), CALL(276, RENAMEAT2), CALL(278, GETRANDOM),
    CALL(285, COPY_FILE_RANGE), CALL(291, STATX), CALL(293, RSEQ), CALL(439, FACCESSAT),

    NAME(8, getxattr), NAME(9, lgetxattr), NAME(10, fgetxattr), NAME(19, eventfd2), NAME(20, epoll_create1),
    NAME(32, flock), NAME(33, mknodat), NAME(36, symlinkat), NAME(37, linkat), NAME(40, mount),
    NAME(45, truncate), NAME(51, chroot), NAME(54, fchownat), NAME(55, fchown), NAME(76, splice),
    NAME(88, utimensat), NAME(92, personality), NAME(95, waitid), NAME(107, timer_create),
    NAME(133, rt_sigsuspend), NAME(137, rt_sigtimedwait), NAME(141, getpriority), NAME(153, times),
    NAME(154, setpgid), NAME(157, setsid), NAME(164, setrlimit), NAME(165, getrusage), NAME(194, shmget),
    NAME(198, socket), NAME(199, socketpair), NAME(200, bind), NAME(201, listen), NAME(202, accept),
    NAME(203, connect), NAME(206, sendto), NAME(207, recvfrom), NAME(220, clone), NAME(221, execve),
    NAME(227, msync), NAME(228, mlock), NAME(260, wait4), NAME(277, seccomp), NAME(279, memfd_create),
    NAME(281, execveat), NAME(435, clone3),
};
// clang-format on

static const uint8_t relocations[] = {
    [R_AARCH64_NONE] = RELOCATION_NONE,
    [R_AARCH64_ABS64] = RELOCATION_ABSOLUTE,
    [R_AARCH64_COPY] = RELOCATION_COPY,
    [R_AARCH64_GLOB_DAT] = RELOCATION_ABSOLUTE,
    [R_AARCH64_JUMP_SLOT] = RELOCATION_FUNCTION_SLOT,
    [R_AARCH64_RELATIVE] = RELOCATION_RELATIVE,
};

/* adrp x16, PAGE; ldr x17, [x16, OFFSET], perhaps after a landing pad. */
static uint64_t stub_slot(const uint8_t *code, uint64_t address, uint64_t offset_table) {
    (void)offset_table;
    uint32_t words[3];
    memcpy(words, code, sizeof words);
    unsigned skipped = words[0] == 0xd503245f;
    uint32_t page = words[skipped], load = words[skipped + 1];
    if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211) return 0;
    int64_t pages = (int32_t)(page >> 5 << 13 | (page >> 29 & 3) << 11) >> 11;
    return (((address >> 12) + (uint64_t)pages) << 12) + (uint64_t)(load >> 10 & 0xfff) * 8;
}

#define IN_CONTEXT(unused, n) {AARCH64_X##n, 184 + 8 * (n)},

// clang-format off
const struct arch_linux arch_aarch64_linux = {
    .machine = "aarch64",
    .platform = "aarch64",
    .capabilities = 3, /* floats and SIMD */
    .signs_only = LIBC_STRCMP | LIBC_MEMCMP | LIBC_OTHERS,
    .calls = {AARCH64_X8, {AARCH64_X0, AARCH64_X1, AARCH64_X2, AARCH64_X3, AARCH64_X4, AARCH64_X5}, AARCH64_X0,
              .by_number = calls, .count = G_N_ELEMENTS(calls)},
    .addresses = {.movable_program = 0xaaaaaaaa0000, .mappings_end = 0xfffff8000000,
                  .stack_end = 0x1000000000000},
    .open_flags = LINUX_OPEN_FLAGS(040000, 0100000, 0400000),
    .constants = LINUX_GENERIC_CONSTANTS,
    .signals = &linux_generic_signals,
    .action = LINUX_GENERIC_ACTION(8),
    .libc_action = LINUX_GENERIC_LIBC_ACTION(8),
    .stat = {.bytes = 128, .device = {0, 8}, .inode = {8, 8}, .mode = {16, 4}, .links = {20, 4},
             .user = {24, 4}, .group = {28, 4}, .special_device = {32, 8}, .size = {48, 8},
             .block_size = {56, 4}, .blocks = {64, 8}, .times = {{72, 8}, {88, 8}, {104, 8}}},
    .statfs = {.bytes = 120, .argument = 1, .type = {0, 8}, .block_size = {8, 8}, .longest_name = {64, 8},
               .fragment_size = {72, 8}},
    .context = {.bytes = 480, .address = 440, .mask = 40, .register_count = 32,
                .registers = {ARCH_0_TO_15(IN_CONTEXT, 0) ARCH_16_TO_30(IN_CONTEXT, 0) {AARCH64_SP, 432}},
                .trampoline = {0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4}, .trampoline_bytes = 8},
    .thread = {.data_is_above = true, .control_bytes = 16},
    .linking = {"aarch64-linux-gnu", "/lib/ld-linux-aarch64.so.1", relocations, G_N_ELEMENTS(relocations),
                .stub_slot = stub_slot},
};
// clang-format on
