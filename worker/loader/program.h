/* A job's executable and libraries: finding them, checking them, mapping them and naming their parts. */
#pragma once

#include "proto/job.pb-c.h"
#include "worker/state/machine.h"

struct program;

/* What a program runs on. Firmware has no system. */
enum system { SYSTEM_LINUX, SYSTEM_WINDOWS, SYSTEM_NONE };

/* A library has no entry point. In place of one, its initialisers are run from the first of these addresses,
 * and then the path goes to the second, where a call or a start takes over. Nothing is mapped at either. */
enum { PROGRAM_LIBRARY_START = 0x200, PROGRAM_LIBRARY_READY = 0x300 };

/* On the submitting host: checks the executable at `path`, adds it to `blobs` and sets spec->program.
 * What `spec` gains is allocated in `arena`. */
bool program_bundle(Pb__JobSpec *spec, const char *path, struct blob_set *blobs, struct arena *arena,
                    GError **error);
/* Likewise for its loader and all the libraries that it needs, below `sysroot`. With NULL that is the host's
 * root, or else the folder of Debian's cross packages. */
bool program_bundle_libraries(Pb__JobSpec *spec, const char *path, const char *sysroot,
                              struct blob_set *blobs, struct arena *arena, GError **error);

/* Borrows `spec` and `blobs`, which must outlive it. */
struct program *program_open(const Pb__JobSpec *spec, struct blob_set *blobs, GError **error);
void program_free(struct program *program);

const Pb__JobSpec *program_spec(const struct program *program);
const struct arch *program_arch(const struct program *program);
enum system program_system(const struct program *program);
bool program_is_library(const struct program *program);
/* Whether it names a loader or a library, and so takes its C library from outside. */
bool program_is_dynamic(const struct program *program);

/* What the executable takes from libraries, copied data included. Whatever else only its real loader can do
 * for it, such as starting a library other than glibc, is listed as a function that no library has. */
struct import {
    const char *name;
    bool is_function;
    bool is_weak;
    uint64_t copy, copy_size; /* if not 0, the variable lives at this address of the executable */
    const char *library;      /* only a Windows program has these two: the DLL, and where the address goes */
    uint64_t slot;
};
const struct import *program_imports(const struct program *program, size_t *count);

/* Does the loader's work on the mapped executable: applies its relocations, with `addresses[i]` for import i
 * (data is copied from there where the executable asks for that), and then protects what is read-only. */
void program_link(const struct program *program, struct machine *machine, const uint64_t *addresses);

/* Where the executable's start-up code is in memory; 0 for what it lacks. Counts are of pointers. */
struct program_layout {
    uint64_t entry, init, fini;
    uint64_t preinit_array, init_array, fini_array;
    size_t preinit_count, init_count, fini_count;
    uint64_t tls_image, tls_image_size, tls_size, tls_alignment;
};
const struct program_layout *program_layout(const struct program *program);

/* The run-time address of ADDRESS, SYMBOL or SYMBOL+OFFSET in the executable; an import's name gives its
 * stub. With `code`, the place must be executable. */
bool program_resolve(uint64_t *address, const struct program *program, const char *place, bool code,
                     GError **error);
/* The borrowed name of the executable's own symbol that starts at `address`, or NULL. */
const char *program_symbol_starting(const struct program *program, uint64_t address);
/* On ppc64 a function's name gives the address that every call passes. This gives the one from which it sets
 * up its table pointer too, and leaves any other address alone. */
uint64_t program_outer_entry(const struct program *program, uint64_t address);
/* The address as a disassembler shows it for the file that is mapped there; itself if there is none. */
uint64_t program_own_address(const struct program *program, struct machine *machine, uint64_t address);
/* If a disassembly of the executable has `address` inside an instruction, where that starts; else 0. */
uint64_t program_instruction_around(const struct program *program, uint64_t address);
/* Owned, printable text such as "0x1189 (main+0x20)", with the address as a disassembler shows it. */
char *program_describe(const struct program *program, struct machine *machine, uint64_t address);
/* Owned printable text: the symbol that covers `address`, or else words that name its file. */
char *program_function(const struct program *program, struct machine *machine, uint64_t address);

/* The function of the real C library that starts at `address`, in whatever file is mapped there. `names` is a
 * NULL-terminated list that must be the same at every call; the result is an index into it, or -1. For an
 * ifunc, the address is that of its resolver and `*is_resolver` is set. One lookup in a hash table. */
int program_function_at(const struct program *program, struct machine *machine, uint64_t address,
                        const char *const *names, bool *is_resolver);
/* The run-time address of a symbol of the file that is mapped at `address`, or 0. */
uint64_t program_symbol_beside(const struct program *program, struct machine *machine, uint64_t address,
                               const char *name);
