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
    uint8_t number, arguments[6], result; /* slots */
    const struct linux_call *by_number;
    size_t count;
};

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

/* The `ucontext_t` that a signal's handler gets. */
struct linux_context {
    uint16_t bytes;
    uint16_t address, mask; /* offsets */
    struct linux_field flags;
    uint8_t register_count;
    struct {
        uint8_t slot;
        uint16_t offset;
    } registers[32];
    uint16_t red_zone; /* bytes below the stack pointer that a signal leaves alone */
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
};

struct arch_linux {
    const char *machine, *platform; /* for uname and AT_PLATFORM */
    uint64_t capabilities;          /* AT_HWCAP */
    bool reading_implies_execution; /* for a program that does not say whether its stack is executable */
    struct linux_calls calls;
    struct linux_addresses addresses;
    struct linux_open_flags open_flags;
    uint32_t map_anonymous;
    struct linux_stat stat;
    struct linux_statfs statfs;
    struct linux_context context;
    struct linux_linking linking;
};

/* Most processors number the flags of open alike. */
#define LINUX_GENERIC_OPEN_FLAGS                                                                      \
    {                                                                                                 \
        .create = 0100, .exclusive = 0200, .truncate = 01000, .append = 02000, .no_block = 04000,     \
        .directory = 0200000, .no_follow = 0400000, .close_on_exec = 02000000, .large_file = 0100000, \
        .path_only = 010000000, .ignored = 0400 | 010000 | 01000000 | 04000000                        \
    }

/* For stub_slot on x86 processors: the `jmp` after any `endbr` and `bnd`, and its 32-bit displacement. */
const uint8_t *linux_x86_stub_jump(const uint8_t *code, int32_t *displacement);
