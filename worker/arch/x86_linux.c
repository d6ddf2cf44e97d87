/* Linux on 32-bit x86, as a 64-bit kernel runs it. */
#include "worker/arch/linux_table.h"
#include "worker/arch/x86.h"

#include <string.h>

// clang-format off
static const struct linux_call calls[] = {
    CALL(1, EXIT), CALL(3, READ), CALL(4, WRITE), CALL(5, OPEN), CALL(6, CLOSE), CALL(8, CREAT),
    CALL(10, UNLINK), CALL(12, CHDIR), CALL(13, TIME), CALL(15, CHMOD), CALL(19, LSEEK), CALL(20, GETPID),
    CALL(24, GETUID), CALL(26, PTRACE), CALL(27, ALARM), CALL(29, PAUSE), CALL(33, ACCESS), CALL(37, KILL),
    CALL(38, RENAME), CALL(39, MKDIR), CALL(40, RMDIR), CALL(41, DUP), CALL(42, PIPE), CALL(45, BRK),
    CALL(47, GETGID), CALL(49, GETUID), CALL(50, GETGID), CALL(54, IOCTL), CALL(55, FCNTL), CALL(60, UMASK),
    CALL(63, DUP2), CALL(64, GETPPID), CALL(65, GETPID), CALL(78, GETTIMEOFDAY), CALL(80, GETGROUPS),
    CALL(85, READLINK), CALL(91, MUNMAP), CALL(93, FTRUNCATE), CALL(94, FCHMOD), CALL(104, SETITIMER),
    CALL(116, SYSINFO), CALL(118, FSYNC), CALL(119, OLD_SIGRETURN), CALL(122, UNAME), CALL(125, MPROTECT),
    CALL(133, FCHDIR), CALL(140, LLSEEK), CALL(142, SELECT), CALL(145, READV), CALL(146, WRITEV),
    CALL(148, FSYNC), CALL(158, SCHED_YIELD), CALL(162, NANOSLEEP), CALL(163, MREMAP), CALL(168, POLL),
    CALL(172, PRCTL), CALL(173, SIGRETURN), CALL(174, SIGACTION), CALL(175, SIGPROCMASK),
    CALL(176, SIGPENDING), CALL(180, PREAD), CALL(181, PWRITE), CALL(183, GETCWD), CALL(186, SIGALTSTACK),
    CALL(191, GETRLIMIT), CALL(192, MMAP2), CALL(194, FTRUNCATE64), CALL(195, STAT), CALL(196, LSTAT),
    CALL(197, FSTAT), CALL(199, GETUID), CALL(200, GETGID), CALL(201, GETUID), CALL(202, GETGID),
    CALL(203, SETREID), CALL(204, SETREID), CALL(205, GETGROUPS), CALL(208, SETRESID), CALL(210, SETRESID),
    CALL(213, SETID), CALL(214, SETID), CALL(219, MADVISE), CALL(220, GETDENTS), CALL(221, FCNTL),
    CALL(224, GETTID), CALL(238, TKILL), CALL(239, SENDFILE), CALL(240, FUTEX), CALL(242, SCHED_GETAFFINITY),
    CALL(243, SET_THREAD_AREA), CALL(250, FADVISE), CALL(252, EXIT), CALL(258, SET_TID_ADDRESS),
    CALL(265, CLOCK_GETTIME), CALL(266, CLOCK_GETRES), CALL(267, CLOCK_NANOSLEEP), CALL(268, STATFS),
    CALL(269, FSTATFS), CALL(270, TGKILL), CALL(272, FADVISE), CALL(295, OPENAT), CALL(296, MKDIRAT),
    CALL(300, FSTATAT), CALL(301, UNLINKAT), CALL(302, RENAMEAT), CALL(305, READLINKAT), CALL(306, FCHMODAT),
    CALL(307, FACCESSAT), CALL(308, PSELECT), CALL(311, SET_ROBUST_LIST), CALL(330, DUP3), CALL(331, PIPE2),
    CALL(340, PRLIMIT), CALL(353, RENAMEAT2), CALL(355, GETRANDOM), CALL(377, COPY_FILE_RANGE),
    CALL(383, STATX), CALL(384, ARCH_PRCTL), CALL(386, RSEQ), CALL(403, CLOCK_GETTIME64),
    CALL(309, PPOLL), CALL(407, CLOCK_NANOSLEEP64), CALL(422, FUTEX), CALL(439, FACCESSAT),

    NAME(2, fork), NAME(9, link), NAME(11, execve), NAME(21, mount), NAME(23, setuid), NAME(43, times),
    NAME(46, setgid), NAME(57, setpgid), NAME(61, chroot), NAME(66, setsid), NAME(75, setrlimit),
    NAME(77, getrusage), NAME(82, select), NAME(83, symlink), NAME(92, truncate), NAME(95, fchown),
    NAME(96, getpriority), NAME(102, socketcall), NAME(114, wait4), NAME(117, ipc), NAME(120, clone),
    NAME(123, modify_ldt), NAME(136, personality), NAME(143, flock), NAME(144, msync), NAME(150, mlock),
    NAME(177, rt_sigtimedwait), NAME(179, rt_sigsuspend), NAME(182, chown), NAME(190, vfork),
    NAME(229, getxattr), NAME(230, lgetxattr), NAME(231, fgetxattr), NAME(259, timer_create),
    NAME(284, waitid), NAME(297, mknodat), NAME(298, fchownat), NAME(303, linkat), NAME(304, symlinkat),
    NAME(313, splice), NAME(320, utimensat), NAME(328, eventfd2), NAME(329, epoll_create1),
    NAME(354, seccomp), NAME(356, memfd_create), NAME(358, execveat), NAME(359, socket),
    NAME(360, socketpair), NAME(361, bind), NAME(362, connect), NAME(363, listen), NAME(369, sendto),
    NAME(371, recvfrom), NAME(395, shmget), NAME(435, clone3),
};
// clang-format on

static const uint8_t relocations[] = {
    [R_386_NONE] = RELOCATION_NONE,
    [R_386_32] = RELOCATION_ABSOLUTE,
    [R_386_PC32] = RELOCATION_FROM_HERE_32,
    [R_386_COPY] = RELOCATION_COPY,
    [R_386_GLOB_DAT] = RELOCATION_ADDRESS_SLOT,
    [R_386_JMP_SLOT] = RELOCATION_FUNCTION_SLOT,
    [R_386_RELATIVE] = RELOCATION_RELATIVE,
};

const uint8_t *linux_x86_stub_jump(const uint8_t *code, int32_t *displacement) {
    if (memcmp(code, "\xf3\x0f\x1e", 3) == 0) code += 4;
    if (*code == 0xf2) code++;
    memcpy(displacement, code + 2, sizeof *displacement);
    return *code == 0xff ? code : NULL;
}

/* A stub names its slot outright, or by its distance from the offset table, which is in ebx. */
static uint64_t stub_slot(const uint8_t *code, uint64_t address, uint64_t offset_table) {
    (void)address;
    int32_t displacement = 0;
    const uint8_t *jump = linux_x86_stub_jump(code, &displacement);
    if (jump && jump[1] == 0x25) return (uint32_t)displacement;
    return jump && jump[1] == 0xa3 ? (uint32_t)(offset_table + displacement) : 0;
}

// clang-format off
const struct arch_linux arch_x86_linux = {
    .machine = "x86_64",
    .platform = "i686",
    .capabilities = 0x078bfbff,
    .reading_implies_execution = true,
    .signs_only = LIBC_STRCMP | LIBC_MEMCMP | LIBC_OTHERS,
    .calls = {X86_EAX, {X86_EBX, X86_ECX, X86_EDX, X86_ESI, X86_EDI, X86_EBP}, X86_EAX,
              .by_number = calls, .count = G_N_ELEMENTS(calls)},
    .addresses = {.movable_program = 0x56555000, .mappings_end = 0xf7ffe000, .stack_end = 0xffffe000},
    .open_flags = LINUX_GENERIC_OPEN_FLAGS,
    .constants = LINUX_GENERIC_CONSTANTS,
    .signals = &linux_generic_signals,
    .action = LINUX_GENERIC_ACTION(4),
    .libc_action = LINUX_GENERIC_LIBC_ACTION(4),
    .narrow_stat = LINUX_GENERIC_NARROW_STAT,
    .stat = {.bytes = 96, .device = {0, 8}, .short_inode = {12, 4}, .mode = {16, 4}, .links = {20, 4},
             .user = {24, 4}, .group = {28, 4}, .special_device = {32, 8}, .size = {44, 8},
             .block_size = {52, 4}, .blocks = {56, 8}, .times = {{64, 4}, {72, 4}, {80, 4}},
             .inode = {88, 8}},
    .statfs = {.bytes = 84, .argument = 2, .type = {0, 4}, .block_size = {4, 4}, .longest_name = {56, 4},
               .fragment_size = {60, 4}},
    .context = {.bytes = 116, .address = 76, .flags = {84, 4}, .mask = 108,
                .register_count = 8,
                .registers = {{X86_EDI, 36}, {X86_ESI, 40}, {X86_EBP, 44}, {X86_ESP, 48},
                              {X86_EBX, 52}, {X86_EDX, 56}, {X86_ECX, 60}, {X86_EAX, 64}}},
    .thread = {.canary = 20},
    .linking = {"i386-linux-gnu", "/lib/ld-linux.so.2", relocations, G_N_ELEMENTS(relocations), .stub_slot = stub_slot,
                .cross_triple = "i686-linux-gnu"},
};
// clang-format on
