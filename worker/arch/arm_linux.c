/* Linux on 32-bit ARM, with the EABI. */
#include "worker/arch/arm.h"
#include "worker/arch/linux_table.h"

#include <string.h>

// clang-format off
static const struct linux_call calls[] = {
    CALL(1, EXIT), CALL(3, READ), CALL(4, WRITE), CALL(5, OPEN), CALL(6, CLOSE), CALL(8, CREAT),
    CALL(10, UNLINK), CALL(12, CHDIR), CALL(15, CHMOD), CALL(19, LSEEK), CALL(20, GETPID), CALL(24, GETUID),
    CALL(26, PTRACE), CALL(29, PAUSE), CALL(33, ACCESS), CALL(37, KILL), CALL(38, RENAME), CALL(39, MKDIR),
    CALL(40, RMDIR), CALL(41, DUP), CALL(42, PIPE), CALL(45, BRK), CALL(47, GETGID), CALL(49, GETUID),
    CALL(50, GETGID), CALL(54, IOCTL), CALL(55, FCNTL), CALL(60, UMASK), CALL(63, DUP2), CALL(64, GETPPID),
    CALL(65, GETPID), CALL(78, GETTIMEOFDAY), CALL(80, GETGROUPS), CALL(85, READLINK), CALL(91, MUNMAP),
    CALL(93, FTRUNCATE), CALL(94, FCHMOD), CALL(104, SETITIMER), CALL(116, SYSINFO), CALL(118, FSYNC),
    CALL(119, SIGRETURN), CALL(122, UNAME), CALL(125, MPROTECT), CALL(133, FCHDIR), CALL(140, LLSEEK),
    CALL(142, SELECT), CALL(145, READV), CALL(146, WRITEV), CALL(148, FSYNC), CALL(158, SCHED_YIELD),
    CALL(162, NANOSLEEP), CALL(163, MREMAP), CALL(168, POLL), CALL(172, PRCTL), CALL(173, SIGRETURN),
    CALL(174, SIGACTION), CALL(175, SIGPROCMASK), CALL(176, SIGPENDING), CALL(180, PREAD),
    CALL(181, PWRITE), CALL(183, GETCWD), CALL(186, SIGALTSTACK), CALL(191, GETRLIMIT), CALL(192, MMAP2),
    CALL(194, FTRUNCATE64), CALL(195, STAT), CALL(196, LSTAT), CALL(197, FSTAT), CALL(199, GETUID),
    CALL(200, GETGID), CALL(201, GETUID), CALL(202, GETGID), CALL(203, SETREID), CALL(204, SETREID),
    CALL(205, GETGROUPS), CALL(208, SETRESID), CALL(210, SETRESID), CALL(213, SETID), CALL(214, SETID),
    CALL(217, GETDENTS), CALL(220, MADVISE), CALL(221, FCNTL), CALL(224, GETTID), CALL(238, TKILL),
    CALL(239, SENDFILE), CALL(240, FUTEX), CALL(242, SCHED_GETAFFINITY), CALL(248, EXIT),
    CALL(256, SET_TID_ADDRESS), CALL(263, CLOCK_GETTIME), CALL(264, CLOCK_GETRES),
    CALL(265, CLOCK_NANOSLEEP), CALL(266, STATFS), CALL(267, FSTATFS), CALL(268, TGKILL), CALL(322, OPENAT),
    CALL(323, MKDIRAT), CALL(327, FSTATAT), CALL(328, UNLINKAT), CALL(329, RENAMEAT), CALL(332, READLINKAT),
    CALL(333, FCHMODAT), CALL(334, FACCESSAT), CALL(335, PSELECT), CALL(336, PPOLL),
    CALL(338, SET_ROBUST_LIST), CALL(358, DUP3), CALL(359, PIPE2), CALL(369, PRLIMIT), CALL(382, RENAMEAT2),
    CALL(384, GETRANDOM), CALL(391, COPY_FILE_RANGE), CALL(397, STATX), CALL(398, RSEQ),
    CALL(403, CLOCK_GETTIME64), CALL(407, CLOCK_NANOSLEEP64), CALL(422, FUTEX), CALL(439, FACCESSAT), CALL(270, FADVISE),

    NAME(2, fork), NAME(9, link), NAME(11, execve), NAME(21, mount), NAME(23, setuid), NAME(43, times),
    NAME(46, setgid), NAME(57, setpgid), NAME(61, chroot), NAME(66, setsid), NAME(75, setrlimit),
    NAME(77, getrusage), NAME(83, symlink), NAME(92, truncate), NAME(95, fchown), NAME(96, getpriority),
    NAME(114, wait4), NAME(120, clone), NAME(136, personality), NAME(143, flock), NAME(144, msync),
    NAME(150, mlock), NAME(177, rt_sigtimedwait), NAME(179, rt_sigsuspend), NAME(182, chown),
    NAME(190, vfork), NAME(229, getxattr), NAME(230, lgetxattr), NAME(231, fgetxattr),
    NAME(257, timer_create), NAME(280, waitid), NAME(281, socket), NAME(282, bind), NAME(283, connect),
    NAME(284, listen), NAME(288, socketpair), NAME(290, sendto), NAME(292, recvfrom), NAME(307, shmget),
    NAME(324, mknodat), NAME(325, fchownat), NAME(330, linkat), NAME(331, symlinkat), NAME(340, splice),
    NAME(348, utimensat), NAME(356, eventfd2), NAME(357, epoll_create1), NAME(383, seccomp),
    NAME(385, memfd_create), NAME(387, execveat), NAME(435, clone3),
};

static const struct linux_call own_calls[] = {CALL(2, CACHEFLUSH), CALL(5, SET_TLS)};
// clang-format on

static const uint8_t relocations[] = {
    [R_ARM_NONE] = RELOCATION_NONE,
    [R_ARM_ABS32] = RELOCATION_ABSOLUTE,
    [R_ARM_REL32] = RELOCATION_FROM_HERE_32,
    [R_ARM_COPY] = RELOCATION_COPY,
    [R_ARM_GLOB_DAT] = RELOCATION_ADDRESS_SLOT,
    [R_ARM_JUMP_SLOT] = RELOCATION_FUNCTION_SLOT,
    [R_ARM_RELATIVE] = RELOCATION_RELATIVE,
};

/* add ip, pc, #A << 20; add ip, ip, #B << 12; ldr pc, [ip, #C]! */
static uint64_t stub_slot(const uint8_t *code, uint64_t address, uint64_t offset_table) {
    (void)offset_table;
    uint32_t words[3];
    memcpy(words, code, sizeof words);
    if (words[0] >> 8 != 0xe28fc6 || words[1] >> 8 != 0xe28cca || words[2] >> 12 != 0xe5bcf) return 0;
    return address + 8 + ((words[0] & 0xff) << 20 | (words[1] & 0xff) << 12 | (words[2] & 0xfff));
}

// clang-format off
const struct arch_linux arch_arm_linux = {
    .machine = "armv7l",
    .platform = "v7l",
    .capabilities = 0xea0d6, /* ARMv7 with division and VFPv3, but not NEON */
    .signs_only = LIBC_STRCMP,
    .calls = {ARM_R7, {ARM_R0, ARM_R1, ARM_R2, ARM_R3, ARM_R4, ARM_R5}, ARM_R0, calls, G_N_ELEMENTS(calls),
              .own = own_calls, .own_count = G_N_ELEMENTS(own_calls), .first_own = 0xf0000,
              .aligns_pairs = true},
    .addresses = {.movable_program = 0x400000, .mappings_end = 0xb7000000, .stack_end = 0xbf000000},
    .open_flags = LINUX_OPEN_FLAGS(040000, 0100000, 0400000),
    .constants = LINUX_GENERIC_CONSTANTS,
    .signals = &linux_generic_signals,
    .action = LINUX_GENERIC_ACTION(4),
    .libc_action = LINUX_GENERIC_LIBC_ACTION(4),
    .narrow_stat = LINUX_GENERIC_NARROW_STAT,
    .stat = {.bytes = 104, .device = {0, 8}, .short_inode = {12, 4}, .mode = {16, 4}, .links = {20, 4},
             .user = {24, 4}, .group = {28, 4}, .special_device = {32, 8}, .size = {48, 8},
             .block_size = {56, 4}, .blocks = {64, 8}, .times = {{72, 4}, {80, 4}, {88, 4}},
             .inode = {96, 8}},
    .statfs = {.bytes = 84, .argument = 2, .type = {0, 4}, .block_size = {4, 4}, .longest_name = {56, 4},
               .fragment_size = {60, 4}},
    .context = {.bytes = 232, .address = 92, .mask = 104, .register_count = 15,
                .registers = {{ARM_R0, 32}, {ARM_R1, 36}, {ARM_R2, 40}, {ARM_R3, 44}, {ARM_R4, 48},
                              {ARM_R5, 52}, {ARM_R6, 56}, {ARM_R7, 60}, {ARM_R8, 64}, {ARM_R9, 68},
                              {ARM_R10, 72}, {ARM_R11, 76}, {ARM_R12, 80}, {ARM_SP, 84}, {ARM_LR, 88}},
                .trampoline = {0xad, 0x70, 0xa0, 0xe3, 0x00, 0x00, 0x00, 0xef}, .trampoline_bytes = 8},
    .thread = {.data_is_above = true, .control_bytes = 8},
    .linking = {"arm-linux-gnueabihf", "/lib/ld-linux-armhf.so.3", relocations, G_N_ELEMENTS(relocations),
                .stub_slot = stub_slot},
};
// clang-format on
