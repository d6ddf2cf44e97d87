/* Linux on MIPS32, with the o32 convention. */
#include "worker/arch/linux_table.h"
#include "worker/arch/mips.h"

#include <errno.h>
#include <signal.h>

// clang-format off
static const struct linux_call calls[] = {
    CALL(1, EXIT), CALL(3, READ), CALL(4, WRITE), CALL(5, OPEN), CALL(6, CLOSE), CALL(8, CREAT),
    CALL(10, UNLINK), CALL(12, CHDIR), CALL(13, TIME), CALL(15, CHMOD), CALL(19, LSEEK), CALL(20, GETPID),
    CALL(23, SETID), CALL(24, GETUID), CALL(26, PTRACE), CALL(27, ALARM), CALL(29, PAUSE), CALL(33, ACCESS),
    CALL(37, KILL), CALL(38, RENAME), CALL(39, MKDIR), CALL(40, RMDIR), CALL(41, DUP),
    CALL(42, PIPE_IN_REGISTERS), CALL(45, BRK), CALL(46, SETID), CALL(47, GETGID), CALL(49, GETUID),
    CALL(50, GETGID), CALL(54, IOCTL), CALL(55, FCNTL), CALL(60, UMASK), CALL(63, DUP2), CALL(64, GETPPID),
    CALL(65, GETPID), CALL(70, SETREID), CALL(71, SETREID), CALL(76, GETRLIMIT), CALL(78, GETTIMEOFDAY),
    CALL(80, GETGROUPS), CALL(85, READLINK), CALL(90, MMAP), CALL(91, MUNMAP), CALL(93, FTRUNCATE),
    CALL(94, FCHMOD), CALL(104, SETITIMER), CALL(116, SYSINFO), CALL(118, FSYNC), CALL(122, UNAME),
    CALL(125, MPROTECT), CALL(133, FCHDIR), CALL(140, LLSEEK), CALL(142, SELECT), CALL(145, READV),
    CALL(146, WRITEV), CALL(147, CACHEFLUSH), CALL(152, FSYNC), CALL(162, SCHED_YIELD), CALL(166, NANOSLEEP),
    CALL(167, MREMAP), CALL(185, SETRESID), CALL(188, POLL), CALL(190, SETRESID), CALL(192, PRCTL),
    CALL(193, SIGRETURN), CALL(194, SIGACTION), CALL(195, SIGPROCMASK), CALL(196, SIGPENDING),
    CALL(200, PREAD), CALL(201, PWRITE), CALL(203, GETCWD), CALL(206, SIGALTSTACK), CALL(210, MMAP2),
    CALL(212, FTRUNCATE64), CALL(213, STAT), CALL(214, LSTAT), CALL(215, FSTAT), CALL(218, MADVISE),
    CALL(219, GETDENTS), CALL(220, FCNTL), CALL(222, GETTID), CALL(236, TKILL), CALL(237, SENDFILE),
    CALL(238, FUTEX), CALL(240, SCHED_GETAFFINITY), CALL(246, EXIT), CALL(252, SET_TID_ADDRESS),
    CALL(254, FADVISE), CALL(255, STATFS), CALL(256, FSTATFS), CALL(263, CLOCK_GETTIME),
    CALL(264, CLOCK_GETRES), CALL(265, CLOCK_NANOSLEEP), CALL(266, TGKILL), CALL(283, SET_TLS),
    CALL(288, OPENAT), CALL(289, MKDIRAT), CALL(293, FSTATAT), CALL(294, UNLINKAT), CALL(295, RENAMEAT),
    CALL(298, READLINKAT), CALL(299, FCHMODAT), CALL(300, FACCESSAT), CALL(301, PSELECT), CALL(302, PPOLL),
    CALL(309, SET_ROBUST_LIST), CALL(327, DUP3), CALL(328, PIPE2), CALL(338, PRLIMIT), CALL(351, RENAMEAT2),
    CALL(353, GETRANDOM), CALL(360, COPY_FILE_RANGE), CALL(366, STATX), CALL(367, RSEQ),
    CALL(403, CLOCK_GETTIME64), CALL(407, CLOCK_NANOSLEEP64), CALL(422, FUTEX), CALL(439, FACCESSAT),

    NAME(2, fork), NAME(9, link), NAME(11, execve), NAME(21, mount), NAME(43, times), NAME(57, setpgid),
    NAME(61, chroot), NAME(66, setsid), NAME(75, setrlimit), NAME(77, getrusage),
    NAME(83, symlink), NAME(92, truncate), NAME(95, fchown), NAME(96, getpriority), NAME(102, socketcall),
    NAME(114, wait4), NAME(117, ipc), NAME(119, sigreturn), NAME(120, clone), NAME(123, modify_ldt),
    NAME(136, personality), NAME(143, flock), NAME(144, msync), NAME(154, mlock), NAME(169, bind),
    NAME(170, connect), NAME(174, listen), NAME(176, recvfrom), NAME(180, sendto), NAME(183, socket),
    NAME(184, socketpair), NAME(197, rt_sigtimedwait), NAME(199, rt_sigsuspend), NAME(202, chown),
    NAME(227, getxattr), NAME(228, lgetxattr), NAME(229, fgetxattr), NAME(257, timer_create),
    NAME(278, waitid), NAME(290, mknodat), NAME(291, fchownat), NAME(296, linkat), NAME(297, symlinkat),
    NAME(304, splice), NAME(316, utimensat), NAME(325, eventfd2), NAME(326, epoll_create1),
    NAME(352, seccomp), NAME(354, memfd_create), NAME(356, execveat), NAME(395, shmget), NAME(435, clone3),
};

static const uint16_t errors[] = {
    [EDEADLK] = 45, [ENAMETOOLONG] = 78, [ENOLCK] = 46, [ENOSYS] = 89, [ENOTEMPTY] = 93, [ELOOP] = 90,
    [ENOMSG] = 35, [EIDRM] = 36, [ECHRNG] = 37, [EL2NSYNC] = 38, [EL3HLT] = 39, [EL3RST] = 40, [ELNRNG] = 41,
    [EUNATCH] = 42, [ENOCSI] = 43, [EL2HLT] = 44, [EBADE] = 50, [EBADR] = 51, [EXFULL] = 52, [ENOANO] = 53,
    [EBADRQC] = 54, [EBADSLT] = 55, [EMULTIHOP] = 74, [EBADMSG] = 77, [EOVERFLOW] = 79, [ENOTUNIQ] = 80,
    [EBADFD] = 81, [EREMCHG] = 82, [ELIBACC] = 83, [ELIBBAD] = 84, [ELIBSCN] = 85, [ELIBMAX] = 86,
    [ELIBEXEC] = 87, [EILSEQ] = 88, [ERESTART] = 91, [ESTRPIPE] = 92, [EUSERS] = 94, [ENOTSOCK] = 95,
    [EDESTADDRREQ] = 96, [EMSGSIZE] = 97, [EPROTOTYPE] = 98, [ENOPROTOOPT] = 99, [EPROTONOSUPPORT] = 120,
    [ESOCKTNOSUPPORT] = 121, [EOPNOTSUPP] = 122, [EPFNOSUPPORT] = 123, [EAFNOSUPPORT] = 124,
    [EADDRINUSE] = 125, [EADDRNOTAVAIL] = 126, [ENETDOWN] = 127, [ENETUNREACH] = 128, [ENETRESET] = 129,
    [ECONNABORTED] = 130, [ECONNRESET] = 131, [ENOBUFS] = 132, [EISCONN] = 133, [ENOTCONN] = 134,
    [ESHUTDOWN] = 143, [ETOOMANYREFS] = 144, [ETIMEDOUT] = 145, [ECONNREFUSED] = 146, [EHOSTDOWN] = 147,
    [EHOSTUNREACH] = 148, [EALREADY] = 149, [EINPROGRESS] = 150, [ESTALE] = 151, [EUCLEAN] = 135,
    [ENOTNAM] = 137, [ENAVAIL] = 138, [EISNAM] = 139, [EREMOTEIO] = 140, [EDQUOT] = 1133, [ENOMEDIUM] = 159,
    [EMEDIUMTYPE] = 160, [ECANCELED] = 158, [ENOKEY] = 161, [EKEYEXPIRED] = 162, [EKEYREVOKED] = 163,
    [EKEYREJECTED] = 164, [EOWNERDEAD] = 165, [ENOTRECOVERABLE] = 166, [ERFKILL] = 167, [EHWPOISON] = 168,
};

static const uint16_t signal_numbers[] = {
    [SIGBUS] = 10, [SIGUSR1] = 16, [SIGUSR2] = 17, [SIGCHLD] = 18, [SIGCONT] = 25, [SIGSTOP] = 23,
    [SIGTSTP] = 24, [SIGTTIN] = 26, [SIGTTOU] = 27, [SIGURG] = 21, [SIGXCPU] = 30, [SIGXFSZ] = 31,
    [SIGVTALRM] = 28, [SIGPROF] = 29, [SIGWINCH] = 20, [SIGPOLL] = 22, [SIGPWR] = 19, [SIGSYS] = 12,
};
// clang-format on

static const struct linux_signals signals = {.count = 128,
                                             .numbers = {signal_numbers, G_N_ELEMENTS(signal_numbers)},
                                             .block = 1,
                                             .wants_info = 0x8,
                                             .info_code = 4,
                                             .stack_size_word = 1,
                                             .stack_flags_word = 2};

/* The offset table is relocated with no entries here; see loader/relocation.c. */
static const uint8_t relocations[] = {
    [R_MIPS_NONE] = RELOCATION_NONE,
    [R_MIPS_REL32] = RELOCATION_ABSOLUTE,
    [R_MIPS_COPY] = RELOCATION_COPY,
    [R_MIPS_JUMP_SLOT] = RELOCATION_FUNCTION_SLOT,
};

/* lui $t7, HIGH; lw $t9, LOW($t7). Only code that is not position-independent has stubs. */
static uint64_t stub_slot(const uint8_t *code, bool big_endian) {
    uint32_t high = mips_instruction_at(code, big_endian), load = mips_instruction_at(code + 4, big_endian);
    return high >> 16 == 0x3c0f && load >> 16 == 0x8df9 ? (uint32_t)((high << 16) + (int16_t)load) : 0;
}

static uint64_t stub_slot_big(const uint8_t *code, uint64_t address, uint64_t offset_table) {
    (void)address, (void)offset_table;
    return stub_slot(code, true);
}

static uint64_t stub_slot_little(const uint8_t *code, uint64_t address, uint64_t offset_table) {
    (void)address, (void)offset_table;
    return stub_slot(code, false);
}

static const char *foreign_variant(uint32_t flags) {
    enum { ABI = 0xf000, O32 = 0x1000, MICROMIPS = 0x2000000, RELEASE_6 = 0x9 };
    if (flags & EF_MIPS_ABI2 || (flags & ABI) > O32) return "another calling convention than o32";
    if (flags >> 28 >= RELEASE_6) return "release 6";
    if (flags & MICROMIPS) return "microMIPS";
    return flags & (EF_MIPS_FP64 | EF_MIPS_NAN2008) ? "64-bit float registers or IEEE 754-2008 NaNs" : NULL;
}

/* A context has 64 bits for each register, of which the low half is at `low`. */
#define IN_CONTEXT(low, n) {MIPS_R##n, 40 + 8 * (n) + (low)},

// clang-format off
#define MIPS_LINUX(low, triple, find_stub_slot, ...) {                                                       \
    .machine = "mips",                                                                                       \
    .platform = "mips",                                                                                      \
    .reading_implies_execution = true,                                                                       \
    .has_legacy_nans = true,                                                                                 \
    .calls = {MIPS_V0, {MIPS_A0, MIPS_A1, MIPS_A2, MIPS_A3, ARCH_NO_SLOT, ARCH_NO_SLOT}, MIPS_V0,            \
              calls, G_N_ELEMENTS(calls), .first = 4000, .failure = {MIPS_A3, UINT32_MAX},                   \
              .aligns_pairs = true},                                                                         \
    .addresses = {.movable_program = 0x55550000, .mappings_end = 0x77ff8000, .stack_end = 0x7fff7000},       \
    .open_flags = {.create = 0x100, .exclusive = 0x400, .truncate = 0x200, .append = 0x8,                    \
                   .no_block = 0x80, .directory = 0x10000, .no_follow = 0x20000,                             \
                   .close_on_exec = 0x80000, .large_file = 0x2000, .path_only = 0x200000,                    \
                   .ignored = 0x800 | 0x4010 | 0x40000},                                                     \
    .constants = {.map_anonymous = 0x800, .map_no_reserve = 0x400, .map_ignored = 0x56000,                   \
                  .count_readable = 0x467f, .clone_file = 0x80049409, .poll_writable = 0x4,                  \
                  .descriptor_limit = 5, .limits_are_signed = true},                                         \
    .errors = {errors, G_N_ELEMENTS(errors)},                                                                \
    .signals = &signals,                                                                                     \
    .action = {.flags = {0, 4}, .handler = {4, 4}, .mask = 8},                                               \
    .libc_action = {.flags = {0, 4}, .handler = {4, 4}, .mask = 8},                                          \
    .stat = {.bytes = 104, .device = {0, 4}, .inode = {16, 8}, .mode = {24, 4}, .links = {28, 4},            \
             .user = {32, 4}, .group = {36, 4}, .special_device = {40, 4}, .size = {56, 8},                  \
             .times = {{64, 4}, {72, 4}, {80, 4}}, .block_size = {88, 4}, .blocks = {96, 8}},                \
    .narrow_stat = {.bytes = 144, .device = {0, 4}, .inode = {16, 4}, .mode = {20, 4}, .links = {24, 4},     \
                    .user = {28, 4}, .group = {32, 4}, .special_device = {36, 4}, .size = {48, 4},           \
                    .times = {{56, 4}, {64, 4}, {72, 4}}, .block_size = {80, 4}, .blocks = {84, 4}},         \
    .statfs = {.bytes = 96, .argument = 2, .type = {0, 4}, .block_size = {4, 4},                             \
               .fragment_size = {8, 4}, .longest_name = {64, 4}},                                            \
    .context = {.bytes = 632, .address = 32 + (low), .mask = 616, .register_count = 32,                      \
                .registers = {ARCH_0_TO_31(IN_CONTEXT, low)},                                                \
                .trampoline = {__VA_ARGS__}, .trampoline_bytes = 8},                                         \
    .thread = {.data_is_above = true, .bias = 0x7000},                                                       \
    .linking = {triple, "/lib/ld.so.1", relocations, G_N_ELEMENTS(relocations), find_stub_slot,              \
                .foreign_variant = foreign_variant},                                                         \
}

const struct arch_linux arch_mips_linux =
    MIPS_LINUX(4, "mips-linux-gnu", stub_slot_big, 0x24, 0x02, 0x10, 0x61, 0, 0, 0, 0x0c);
const struct arch_linux arch_mipsel_linux =
    MIPS_LINUX(0, "mipsel-linux-gnu", stub_slot_little, 0x61, 0x10, 0x02, 0x24, 0x0c, 0, 0, 0);
// clang-format on
