/* Linux on little-endian 64-bit PowerPC, with the second ELF ABI. */
#include "worker/arch/linux_table.h"
#include "worker/arch/ppc64.h"

#include <string.h>

// clang-format off
static const struct linux_call calls[] = {
    CALL(1, EXIT), CALL(3, READ), CALL(4, WRITE), CALL(5, OPEN), CALL(6, CLOSE), CALL(8, CREAT),
    CALL(10, UNLINK), CALL(12, CHDIR), CALL(13, TIME), CALL(15, CHMOD), CALL(19, LSEEK), CALL(20, GETPID),
    CALL(23, SETID), CALL(24, GETUID), CALL(26, PTRACE), CALL(27, ALARM), CALL(29, PAUSE), CALL(33, ACCESS),
    CALL(37, KILL), CALL(38, RENAME), CALL(39, MKDIR), CALL(40, RMDIR), CALL(41, DUP), CALL(42, PIPE),
    CALL(45, BRK), CALL(46, SETID), CALL(47, GETGID), CALL(49, GETUID), CALL(50, GETGID), CALL(54, IOCTL),
    CALL(55, FCNTL), CALL(60, UMASK), CALL(63, DUP2), CALL(64, GETPPID), CALL(65, GETPID),
    CALL(70, SETREID), CALL(71, SETREID), CALL(76, GETRLIMIT), CALL(78, GETTIMEOFDAY), CALL(80, GETGROUPS),
    CALL(85, READLINK), CALL(90, MMAP), CALL(91, MUNMAP), CALL(93, FTRUNCATE), CALL(94, FCHMOD),
    CALL(99, STATFS), CALL(100, FSTATFS), CALL(104, SETITIMER), CALL(106, STAT), CALL(107, LSTAT),
    CALL(108, FSTAT), CALL(116, SYSINFO), CALL(118, FSYNC), CALL(122, UNAME), CALL(125, MPROTECT),
    CALL(133, FCHDIR), CALL(140, LLSEEK), CALL(142, SELECT), CALL(145, READV), CALL(146, WRITEV),
    CALL(148, FSYNC), CALL(158, SCHED_YIELD), CALL(162, NANOSLEEP), CALL(163, MREMAP), CALL(164, SETRESID),
    CALL(167, POLL), CALL(169, SETRESID), CALL(171, PRCTL), CALL(172, SIGRETURN), CALL(173, SIGACTION),
    CALL(174, SIGPROCMASK), CALL(175, SIGPENDING), CALL(179, PREAD), CALL(180, PWRITE), CALL(182, GETCWD),
    CALL(185, SIGALTSTACK), CALL(186, SENDFILE), CALL(190, GETRLIMIT), CALL(202, GETDENTS),
    CALL(205, MADVISE), CALL(207, GETTID), CALL(208, TKILL), CALL(221, FUTEX), CALL(223, SCHED_GETAFFINITY),
    CALL(232, SET_TID_ADDRESS), CALL(233, FADVISE), CALL(234, EXIT), CALL(246, CLOCK_GETTIME),
    CALL(247, CLOCK_GETRES), CALL(248, CLOCK_NANOSLEEP), CALL(250, TGKILL), CALL(280, PSELECT),
    CALL(281, PPOLL), CALL(286, OPENAT), CALL(287, MKDIRAT), CALL(291, FSTATAT), CALL(292, UNLINKAT),
    CALL(293, RENAMEAT), CALL(296, READLINKAT), CALL(297, FCHMODAT), CALL(298, FACCESSAT),
    CALL(300, SET_ROBUST_LIST), CALL(316, DUP3), CALL(317, PIPE2), CALL(325, PRLIMIT), CALL(357, RENAMEAT2),
    CALL(359, GETRANDOM), CALL(379, COPY_FILE_RANGE), CALL(383, STATX), CALL(387, RSEQ),
    CALL(439, FACCESSAT),

    NAME(2, fork), NAME(9, link), NAME(11, execve), NAME(21, mount), NAME(43, times), NAME(57, setpgid),
    NAME(61, chroot), NAME(66, setsid), NAME(75, setrlimit), NAME(77, getrusage), NAME(83, symlink),
    NAME(92, truncate), NAME(95, fchown), NAME(96, getpriority), NAME(114, wait4), NAME(120, clone),
    NAME(123, modify_ldt), NAME(136, personality), NAME(143, flock), NAME(144, msync), NAME(150, mlock),
    NAME(176, rt_sigtimedwait), NAME(178, rt_sigsuspend), NAME(181, chown), NAME(189, vfork),
    NAME(212, getxattr), NAME(213, lgetxattr), NAME(214, fgetxattr), NAME(240, timer_create),
    NAME(272, waitid), NAME(283, splice), NAME(288, mknodat), NAME(289, fchownat), NAME(294, linkat),
    NAME(295, symlinkat), NAME(304, utimensat), NAME(314, eventfd2), NAME(315, epoll_create1),
    NAME(326, socket), NAME(327, bind), NAME(328, connect), NAME(329, listen), NAME(330, accept),
    NAME(333, socketpair), NAME(335, sendto), NAME(337, recvfrom), NAME(358, seccomp),
    NAME(360, memfd_create), NAME(362, execveat), NAME(395, shmget), NAME(435, clone3),
};
// clang-format on

static const uint8_t relocations[] = {
    [R_PPC64_NONE] = RELOCATION_NONE,
    [R_PPC64_ADDR64] = RELOCATION_ABSOLUTE,
    [R_PPC64_COPY] = RELOCATION_COPY,
    [R_PPC64_GLOB_DAT] = RELOCATION_ABSOLUTE,
    [R_PPC64_JMP_SLOT] = RELOCATION_FUNCTION_SLOT,
    [R_PPC64_RELATIVE] = RELOCATION_RELATIVE,
};

/* std r2, 24(r1); addis r12, r2, HIGH; ld r12, LOW(r12); mtctr r12. A near slot needs no addis. */
static uint64_t stub_slot(const uint8_t *code, uint64_t address, uint64_t offset_table) {
    (void)address;
    uint32_t words[4];
    memcpy(words, code, sizeof words);
    unsigned is_far = words[1] >> 16 == 0x3d82;
    if (words[0] != 0xf8410018 || words[1 + is_far] >> 16 != (is_far ? 0xe98cU : 0xe982U) ||
        words[2 + is_far] != 0x7d8903a6)
        return 0;
    return offset_table +
           (uint64_t)((is_far ? (int64_t)(int16_t)words[1] * 0x10000 : 0) + (int16_t)words[1 + is_far]);
}

/* addis r2, r12, HIGH; addi r2, r2, LOW. A program that cannot move has lis first. */
static uint64_t table_pointer(const uint8_t *code, uint64_t entry) {
    uint32_t words[2];
    memcpy(words, code, sizeof words);
    return (words[0] >> 16 == 0x3c4c ? entry : 0) +
           (uint64_t)((int64_t)(int16_t)words[0] * 0x10000 + (int16_t)words[1]);
}

#define IN_CONTEXT(unused, n) {PPC64_R##n, 232 + 8 * (n)},

// clang-format off
const struct arch_linux arch_ppc64le_linux = {
    .machine = "ppc64le",
    .platform = "power8",
    .capabilities = 0xdc000000, /* floats and AltiVec, and nothing for which glibc has routines of its own */
    .calls = {PPC64_R0, {PPC64_R3, PPC64_R4, PPC64_R5, PPC64_R6, PPC64_R7, PPC64_R8}, PPC64_R3,
              calls, G_N_ELEMENTS(calls), .failure = {PPC64_CR0_SO, 1}},
    .addresses = {.movable_program = 0x100000000, .mappings_end = 0x7ffff8000000, .stack_end = 0x800000000000},
    .open_flags = LINUX_OPEN_FLAGS(040000, 0100000, 0200000),
    .constants = {.map_anonymous = 0x20, .map_no_reserve = 0x40, .map_ignored = 0x29800,
                  .count_readable = 0x4004667f, .clone_file = 0x80049409, .poll_writable = 0x104,
                  .descriptor_limit = 7},
    .signals = &linux_generic_signals,
    .action = LINUX_GENERIC_ACTION(8),
    .libc_action = LINUX_GENERIC_LIBC_ACTION(8),
    .stat = {.bytes = 144, .device = {0, 8}, .inode = {8, 8}, .links = {16, 8}, .mode = {24, 4},
             .user = {28, 4}, .group = {32, 4}, .special_device = {40, 8}, .size = {48, 8},
             .block_size = {56, 8}, .blocks = {64, 8}, .times = {{72, 8}, {88, 8}, {104, 8}}},
    .statfs = {.bytes = 120, .argument = 1, .type = {0, 8}, .block_size = {8, 8}, .longest_name = {64, 8},
               .fragment_size = {72, 8}},
    .context = {.bytes = 616, .address = 488, .mask = 40, .red_zone = 512, .register_count = 34,
                .registers = {ARCH_0_TO_31(IN_CONTEXT, 0) {PPC64_CTR, 512}, {PPC64_LR, 520}},
                .trampoline = {0xac, 0x00, 0x00, 0x38, 0x02, 0x00, 0x00, 0x44}, .trampoline_bytes = 8},
    .thread = {.data_is_above = true, .bias = 0x7000, .canary = -0x7010},
    .linking = {"powerpc64le-linux-gnu", "/lib64/ld64.so.2", relocations, G_N_ELEMENTS(relocations),
                stub_slot, .table_pointer = table_pointer},
    .has_start_record = true,
};
// clang-format on
