/* What Linux does differently on each processor: one table, which the loader and the kernel follow. */
#pragma once

#include "worker/arch/arch.h"
#include "worker/arch/linux_calls.h"

/* A member of one of the kernel's structures. A size of 0 means that this processor has none. */
struct linux_field {
    uint16_t offset;
    uint8_t size;
};

struct linux_call {
    enum kernel_call call;
    const char *name; /* only for a call that is not modelled */
};

struct linux_calls {
    uint8_t number, arguments[6], result; /* slots; an argument with ARCH_NO_SLOT is that word of the stack */
    const struct linux_call *by_number;   /* counted from `first` */
    size_t count;
    uint32_t first;
    const struct linux_call *own; /* a second range of numbers, or NULL */
    size_t own_count;
    uint32_t first_own;
    /* With no bits, a call that fails returns -errno. Otherwise it returns the errno and makes these bits of
     * the slot 1, and one that succeeds makes them 0. */
    struct {
        uint8_t slot;
        uint64_t bits;
    } failure;
    bool aligns_pairs; /* an argument of two words starts at an even one */
};

/* The call is KERNEL_NOT_MODELLED if the number is unknown. */
struct linux_call linux_call_numbered(const struct linux_calls *calls, uint64_t number);

/* Warren's code uses the usual numbers of errors and signals. This lists those that a processor has
 * otherwise. */
struct linux_renumbering {
    const uint16_t *by_usual; /* 0 where they agree */
    size_t count;
};

int linux_to_guest(struct linux_renumbering numbers, int usual);
/* -1 if the guest's number has no usual one. */
int linux_from_guest(struct linux_renumbering numbers, int own);

/* Where things are when addresses are not randomised. */
struct linux_addresses {
    uint64_t movable_program;
    uint64_t mappings_end; /* mmap works down from here */
    uint64_t stack_end;    /* also the end of the address space */
};

struct linux_open_flags {
    uint32_t create, exclusive, truncate, append, no_block, directory, no_follow, close_on_exec, large_file;
    uint32_t path_only;
    uint32_t ignored; /* those that make no difference to files in memory */
};

struct linux_constants {
    uint32_t map_anonymous, map_no_reserve;
    uint32_t map_ignored;                /* DENYWRITE, EXECUTABLE, POPULATE and STACK */
    uint32_t count_readable, clone_file; /* the ioctls FIONREAD and FICLONE */
    uint16_t poll_writable;              /* POLLOUT and POLLWRNORM */
    uint8_t descriptor_limit;            /* RLIMIT_NOFILE */
    bool limits_are_signed;              /* getrlimit's infinity is the greatest signed word */
};

struct linux_stat {
    uint16_t bytes;
    struct linux_field device, inode, short_inode, links, mode, user, group, special_device, size, block_size,
        blocks, times[3];
};

struct linux_statfs {
    uint16_t bytes;
    uint8_t argument; /* that points to it */
    struct linux_field type, block_size, longest_name, fragment_size;
};

struct linux_signals {
    uint8_t count;
    struct linux_renumbering numbers;
    uint8_t block;                             /* SIG_BLOCK, which SIG_UNBLOCK and SIG_SETMASK follow */
    uint8_t wants_info;                        /* SA_SIGINFO */
    uint8_t info_code;                         /* the offset of si_code */
    uint8_t stack_flags_word, stack_size_word; /* in a `stack_t` */
};

extern const struct linux_signals linux_generic_signals;

/* A `struct sigaction`. */
struct linux_action {
    struct linux_field handler, flags, restorer;
    uint16_t mask; /* an offset */
};

/* The `ucontext_t` that a signal's handler gets. */
struct linux_context {
    uint16_t bytes;
    uint16_t address, mask;   /* offsets */
    struct linux_field flags; /* x86's */
    uint8_t register_count;
    struct {
        uint8_t slot;
        uint16_t offset;
    } registers[40];
    uint16_t hidden_bits; /* of the address that a SIGSEGV is about */
    uint16_t red_zone;    /* bytes below the stack pointer that a signal leaves alone */
    /* Code that calls rt_sigreturn, to which a handler with no restorer returns. With none, the C library
     * gives a restorer. */
    uint8_t trampoline[12], trampoline_bytes;
};

enum relocation_kind {
    RELOCATION_UNKNOWN,
    RELOCATION_NONE,
    RELOCATION_RELATIVE,      /* base + addend */
    RELOCATION_ABSOLUTE,      /* symbol + addend */
    RELOCATION_FROM_HERE_32,  /* symbol + addend - place, in four bytes */
    RELOCATION_ADDRESS_SLOT,  /* symbol */
    RELOCATION_FUNCTION_SLOT, /* symbol, never the executable's own stub for it */
    RELOCATION_COPY,
};

struct linux_linking {
    const char *triple;         /* names Debian's library folders */
    const char *loader;         /* glibc's, for a file that names none */
    const uint8_t *relocations; /* enum relocation_kind, by ELF's type */
    size_t relocation_count;
    /* The slot that a stub at `address` jumps through, or 0 if the 16 bytes of `code` are no stub. */
    uint64_t (*stub_slot)(const uint8_t *code, uint64_t address, uint64_t offset_table);
    /* From ELF's flags: the variant that a file is for, if Warren does not run it. May be NULL. */
    const char *(*foreign_variant)(uint32_t flags);
    const char *cross_triple; /* names the cross packages' folder; NULL if that is `triple` */
    /* NULL unless stubs lie among the other code, and count from a table pointer. This reads that from the 16
     * bytes at the entry point. */
    uint64_t (*table_pointer)(const uint8_t *code, uint64_t entry);
};

/* A thread's storage, as the ELF ABI lays it out. The program's own data either ends at the thread pointer,
 * or starts above `control_bytes` that begin at `bias` below the pointer. */
struct linux_thread {
    bool data_is_above;
    uint8_t control_bytes;
    uint16_t bias;
    int32_t canary; /* its offset from the pointer, or 0 if it is the variable __stack_chk_guard */
};

/* glibc's comparisons. OTHERS are strncmp and those that ignore case. */
enum { LIBC_STRCMP = 1, LIBC_MEMCMP = 2, LIBC_OTHERS = 4 };

struct arch_linux {
    const char *machine, *platform; /* for uname and AT_PLATFORM */
    uint64_t capabilities;          /* AT_HWCAP */
    bool reading_implies_execution; /* for a program that does not say whether its stack is executable */
    bool has_legacy_nans;           /* a quiet one has its highest fraction bit clear, and the others set */
    uint8_t signs_only;             /* the comparisons that do not always give the difference of two bytes */
    struct linux_calls calls;
    struct linux_addresses addresses;
    struct linux_open_flags open_flags;
    struct linux_constants constants;
    struct linux_renumbering errors;
    const struct linux_signals *signals;
    struct linux_action action, libc_action; /* the kernel's and glibc's */
    struct linux_stat stat;
    struct linux_stat narrow_stat; /* glibc's `struct stat`, on a 32-bit processor */
    struct linux_statfs statfs;
    struct linux_context context;
    struct linux_thread thread;
    struct linux_linking linking;
    /* __libc_start_main finds `main` and an older program's initialiser through its sixth argument. */
    bool has_start_record;
};

/* Most processors number the flags of open alike, or all but these three. */
#define LINUX_OPEN_FLAGS(is_directory, is_no_link, is_large)                                             \
    {                                                                                                    \
        .create = 0100, .exclusive = 0200, .truncate = 01000, .append = 02000, .no_block = 04000,        \
        .directory = (is_directory), .no_follow = (is_no_link), .close_on_exec = 02000000,               \
        .large_file = (is_large), .path_only = 010000000, .ignored = 0400 | 010000 | 01000000 | 04000000 \
    }
#define LINUX_GENERIC_OPEN_FLAGS LINUX_OPEN_FLAGS(0200000, 0400000, 0100000)

#define LINUX_GENERIC_CONSTANTS                                                                            \
    {                                                                                                      \
        .map_anonymous = 0x20, .map_no_reserve = 0x4000, .map_ignored = 0x29800, .count_readable = 0x541b, \
        .clone_file = 0x40049409, .poll_writable = 0x104, .descriptor_limit = 7                            \
    }

// clang-format off
#define LINUX_GENERIC_ACTION(word) {{0, word}, {word, word}, {2 * (word), word}, 3 * (word)}
#define LINUX_GENERIC_LIBC_ACTION(word) {.handler = {0, word}, .mask = (word), .flags = {(word) + 128, 4}}
#define LINUX_GENERIC_NARROW_STAT                                                                    \
    {.bytes = 88, .device = {0, 8}, .inode = {12, 4}, .mode = {16, 4}, .links = {20, 4},             \
     .user = {24, 4}, .group = {28, 4}, .special_device = {32, 8}, .size = {44, 4},                  \
     .block_size = {48, 4}, .blocks = {52, 4}, .times = {{56, 4}, {64, 4}, {72, 4}}}
// clang-format on

/* For stub_slot on x86 processors: the `jmp` after any `endbr` and `bnd`, and its 32-bit displacement. */
const uint8_t *linux_x86_stub_jump(const uint8_t *code, int32_t *displacement);
