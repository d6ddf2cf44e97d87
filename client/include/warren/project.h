/* A project is a program with its inputs, and this process's own engine for it.
 *
 * Addresses are those of the running program: a position-independent one is not at 0. */
#pragma once

#include <warren/error.h>

struct warren_project;
struct warren_state;

enum warren_libc { WARREN_LIBC_AUTO, WARREN_LIBC_SUMMARY, WARREN_LIBC_REAL };

/* Each list ends with NULL, and each item is written as for that option of `warren explore`. If no input is
 * symbolic and `standard_input` is empty, it is 64 symbolic bytes. */
struct warren_project_options {
    size_t size;
    enum warren_libc libc;
    const char *sysroot;
    const char *const *standard_input; /* --stdin: "text:key=", "sym:8:digit" */
    const char *const *arguments;      /* what follows `--`: "-v", "sym:16" */
    const char *const *files;          /* --file: "key.txt=sym:16" */
    const char *const *environment;    /* --env: "HOME=text:/root" */
    const char *const *plugins;        /* --plugin: "name:key=value" */
    const char *plugin_folder;         /* --plugins */

    /* Any of these makes the program firmware. */
    const char *arch;           /* --arch: "cortex-m" */
    const char *base, *entry;   /* --base, --entry: "0x8000000" */
    const char *const *ram;     /* --ram: "0x20000000:64K" */
    const char *const *devices; /* --device */
    const char *console;        /* --console */

    const char *const *seeds; /* --seed: files and folders, which a search at full speed follows first */
    const char *seed_for;     /* --seed-for: "arg:1" */
    uint64_t load_address;    /* of a position-independent program; by default, where the kernel puts it */
};

struct warren_error *warren_project_new(struct warren_project **project, const char *path,
                                        const struct warren_project_options *options);

struct warren_attach_options {
    size_t size;
    const char *keys;          /* --keys; not needed for ipc:// */
    const char *plugin_folder; /* where this host has the job's plugins */
};

/* The project of a job in a cluster. Its files come from the coordinator. */
struct warren_error *warren_project_attach(struct warren_project **project, const char *endpoint,
                                           uint64_t job, const struct warren_attach_options *options);

/* States and expressions keep their project alive. */
struct warren_project *warren_project_ref(struct warren_project *project);
void warren_project_unref(struct warren_project *project);

/* The program's path as the guest sees it. */
const char *warren_project_filename(const struct warren_project *project);
/* Such as "x86-64". */
const char *warren_project_arch(const struct warren_project *project);
unsigned warren_project_bits(const struct warren_project *project);
bool warren_project_is_big_endian(const struct warren_project *project);
uint64_t warren_project_entry(const struct warren_project *project);
/* Never WARREN_LIBC_AUTO. */
enum warren_libc warren_project_libc(const struct warren_project *project);

/* The address of SYMBOL, SYMBOL+OFFSET, or a number as a disassembler shows it. An import's is its stub's. */
struct warren_error *warren_project_find_symbol(uint64_t *address, struct warren_project *project,
                                                const char *place);
/* Text such as "0x1189 (main+0x20)". */
struct warren_error *warren_project_describe_addr(char **text, struct warren_project *project,
                                                  uint64_t address);

struct warren_symbol {
    const char *name; /* borrowed from the project; it may end in @VERSION */
    uint64_t address, size;
    bool is_stub; /* through which the program calls the import of that name */
};

/* The executable's symbols, by rising address. False past the last. */
bool warren_project_symbol(struct warren_symbol *symbol, struct warren_project *project, size_t index);

/* The executable's pages. `shift` is what loading has added to the addresses in its file. */
struct warren_extent {
    uint64_t start, end, shift;
};

struct warren_extent warren_project_extent(const struct warren_project *project);

/* ---- Blocks ---- */

struct warren_instruction {
    uint64_t address;
    size_t size;
    const uint8_t *bytes;
    const char *text; /* "mov eax, 1" */
};

/* Instructions up to the first that may go elsewhere. */
struct warren_block;

struct warren_block_options {
    size_t size;
    struct warren_state
        *backup_state; /* whose memory has the code; by default, the program as it is loaded */
    size_t max_size;   /* angr's `size`: at most 400, which is the default */
    size_t num_inst;   /* at most 99, which is the default */
};

struct warren_error *warren_project_block(struct warren_block **block, struct warren_project *project,
                                          uint64_t address, const struct warren_block_options *options);
struct warren_block *warren_block_ref(struct warren_block *block);
void warren_block_unref(struct warren_block *block);

uint64_t warren_block_addr(const struct warren_block *block);
size_t warren_block_size(const struct warren_block *block);
const uint8_t *warren_block_bytes(const struct warren_block *block);
size_t warren_block_instructions(const struct warren_block *block);
/* NULL past the last. */
const struct warren_instruction *warren_block_instruction(const struct warren_block *block, size_t index);
