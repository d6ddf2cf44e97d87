/* Linux on x86-64. */
#include "worker/arch/amd64.h"
#include "worker/arch/linux_table.h"

// clang-format off
static const struct linux_call calls[] = {
    CALL(0, READ), CALL(1, WRITE), CALL(2, OPEN), CALL(3, CLOSE), CALL(4, STAT), CALL(5, FSTAT),
    CALL(6, LSTAT), CALL(7, POLL), CALL(8, LSEEK), CALL(9, MMAP), CALL(10, MPROTECT), CALL(11, MUNMAP),
    CALL(12, BRK), CALL(13, SIGACTION), CALL(14, SIGPROCMASK), CALL(15, SIGRETURN), CALL(16, IOCTL),
    CALL(17, PREAD), CALL(18, PWRITE), CALL(19, READV), CALL(20, WRITEV), CALL(21, ACCESS), CALL(22, PIPE),
    CALL(23, SELECT), CALL(24, SCHED_YIELD), CALL(25, MREMAP), CALL(28, MADVISE), CALL(32, DUP),
    CALL(33, DUP2), CALL(34, PAUSE), CALL(35, NANOSLEEP), CALL(37, ALARM), CALL(38, SETITIMER),
    CALL(39, GETPID), CALL(40, SENDFILE), CALL(60, EXIT), CALL(62, KILL), CALL(63, UNAME), CALL(72, FCNTL),
    CALL(74, FSYNC), CALL(75, FSYNC), CALL(77, FTRUNCATE), CALL(79, GETCWD), CALL(80, CHDIR),
    CALL(81, FCHDIR), CALL(82, RENAME), CALL(83, MKDIR), CALL(84, RMDIR), CALL(85, CREAT), CALL(87, UNLINK),
    CALL(89, READLINK), CALL(90, CHMOD), CALL(91, FCHMOD), CALL(95, UMASK), CALL(96, GETTIMEOFDAY),
    CALL(97, GETRLIMIT), CALL(99, SYSINFO), CALL(101, PTRACE), CALL(102, GETUID), CALL(104, GETGID),
    CALL(105, SETID), CALL(106, SETID), CALL(107, GETUID), CALL(108, GETGID), CALL(110, GETPPID),
    CALL(111, GETPID), CALL(113, SETREID), CALL(114, SETREID), CALL(115, GETGROUPS), CALL(117, SETRESID),
    CALL(119, SETRESID), CALL(127, SIGPENDING), CALL(131, SIGALTSTACK), CALL(137, STATFS), CALL(138, FSTATFS),
    CALL(157, PRCTL), CALL(158, ARCH_PRCTL), CALL(186, GETTID), CALL(200, TKILL), CALL(201, TIME),
    CALL(202, FUTEX), CALL(204, SCHED_GETAFFINITY), CALL(217, GETDENTS), CALL(218, SET_TID_ADDRESS),
    CALL(221, FADVISE), CALL(228, CLOCK_GETTIME), CALL(229, CLOCK_GETRES), CALL(230, CLOCK_NANOSLEEP),
    CALL(231, EXIT), CALL(234, TGKILL), CALL(257, OPENAT), CALL(258, MKDIRAT), CALL(262, FSTATAT),
    CALL(263, UNLINKAT), CALL(264, RENAMEAT), CALL(267, READLINKAT), CALL(268, FCHMODAT),
    CALL(269, FACCESSAT), CALL(270, PSELECT), CALL(273, SET_ROBUST_LIST), CALL(292, DUP3), CALL(293, PIPE2),
    CALL(302, PRLIMIT), CALL(316, RENAMEAT2), CALL(318, GETRANDOM), CALL(326, COPY_FILE_RANGE),
    CALL(271, PPOLL), CALL(332, STATX), CALL(334, RSEQ), CALL(439, FACCESSAT),

    NAME(26, msync), NAME(29, shmget), NAME(41, socket), NAME(42, connect), NAME(43, accept),
    NAME(44, sendto), NAME(45, recvfrom), NAME(49, bind), NAME(50, listen), NAME(53, socketpair),
    NAME(56, clone), NAME(57, fork), NAME(58, vfork), NAME(59, execve), NAME(61, wait4), NAME(73, flock),
    NAME(76, truncate), NAME(86, link), NAME(88, symlink), NAME(92, chown), NAME(93, fchown),
    NAME(98, getrusage), NAME(100, times), NAME(109, setpgid), NAME(112, setsid), NAME(128, rt_sigtimedwait),
    NAME(130, rt_sigsuspend), NAME(135, personality), NAME(140, getpriority), NAME(149, mlock),
    NAME(154, modify_ldt), NAME(160, setrlimit), NAME(161, chroot), NAME(165, mount), NAME(191, getxattr),
    NAME(192, lgetxattr), NAME(193, fgetxattr), NAME(222, timer_create), NAME(247, waitid),
    NAME(259, mknodat), NAME(260, fchownat), NAME(265, linkat), NAME(266, symlinkat),
    NAME(275, splice), NAME(280, utimensat), NAME(290, eventfd2), NAME(291, epoll_create1),
    NAME(317, seccomp), NAME(319, memfd_create), NAME(322, execveat), NAME(435, clone3),
};
// clang-format on

static const uint8_t relocations[] = {
    [R_X86_64_NONE] = RELOCATION_NONE,
    [R_X86_64_64] = RELOCATION_ABSOLUTE,
    [R_X86_64_PC32] = RELOCATION_FROM_HERE_32,
    [R_X86_64_COPY] = RELOCATION_COPY,
    [R_X86_64_GLOB_DAT] = RELOCATION_ADDRESS_SLOT,
    [R_X86_64_JUMP_SLOT] = RELOCATION_FUNCTION_SLOT,
    [R_X86_64_RELATIVE] = RELOCATION_RELATIVE,
};

static uint64_t stub_slot(const uint8_t *code, uint64_t address, uint64_t offset_table) {
    (void)offset_table;
    int32_t displacement = 0;
    const uint8_t *jump = linux_x86_stub_jump(code, &displacement);
    return jump && jump[1] == 0x25 ? address + (jump + 6 - code) + displacement : 0;
}

// clang-format off
const struct arch_linux arch_amd64_linux = {
    .machine = "x86_64",
    .platform = "x86_64",
    .capabilities = 0x078bfbff,
    .calls = {AMD64_RAX, {AMD64_RDI, AMD64_RSI, AMD64_RDX, AMD64_R10, AMD64_R8, AMD64_R9}, AMD64_RAX,
              .by_number = calls, .count = G_N_ELEMENTS(calls)},
    .addresses = {.movable_program = 0x555555554000, .mappings_end = 0x7ffff7fff000,
                  .stack_end = 0x7ffffffff000},
    .open_flags = LINUX_GENERIC_OPEN_FLAGS,
    .constants = LINUX_GENERIC_CONSTANTS,
    .signals = &linux_generic_signals,
    .action = LINUX_GENERIC_ACTION(8),
    .libc_action = LINUX_GENERIC_LIBC_ACTION(8),
    .stat = {.bytes = 144, .device = {0, 8}, .inode = {8, 8}, .links = {16, 8}, .mode = {24, 4},
             .user = {28, 4}, .group = {32, 4}, .special_device = {40, 8}, .size = {48, 8},
             .block_size = {56, 8}, .blocks = {64, 8}, .times = {{72, 8}, {88, 8}, {104, 8}}},
    .statfs = {.bytes = 120, .argument = 1, .type = {0, 8}, .block_size = {8, 8}, .longest_name = {64, 8},
               .fragment_size = {72, 8}},
    .context = {.bytes = 304, .address = 168, .flags = {176, 8}, .mask = 296, .red_zone = 128,
                .register_count = 16,
                .registers = {{AMD64_R8, 40}, {AMD64_R9, 48}, {AMD64_R10, 56}, {AMD64_R11, 64},
                              {AMD64_R12, 72}, {AMD64_R13, 80}, {AMD64_R14, 88}, {AMD64_R15, 96},
                              {AMD64_RDI, 104}, {AMD64_RSI, 112}, {AMD64_RBP, 120}, {AMD64_RBX, 128},
                              {AMD64_RDX, 136}, {AMD64_RAX, 144}, {AMD64_RCX, 152}, {AMD64_RSP, 160}}},
    .thread = {.canary = 40},
    .linking = {"x86_64-linux-gnu", "/lib64/ld-linux-x86-64.so.2", relocations, G_N_ELEMENTS(relocations),
                .stub_slot = stub_slot},
};
// clang-format on
