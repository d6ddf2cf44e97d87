/* A program's ELF files, for the loader itself and for the kernel that maps them. */
#pragma once

#include "worker/loader/image.h"
#include "worker/loader/program.h"

/* File 0 is the executable. The job's libraries follow; the first of them is the guest's loader. */
enum { FILE_EXECUTABLE, FILE_LOADER };

struct program_file {
    char *path; /* in the guest */
    const struct blob *blob;
    struct image *image;
    GHashTable *functions; /* for program_function_at; made when first needed */
};

struct program {
    const Pb__JobSpec *spec;
    struct program_file *files;
    size_t file_count;
    uint64_t shift; /* from the executable's own addresses to those in memory */
    bool is_moved;
    uint64_t distance; /* the part of `shift` that program_move has added */
    struct program_layout layout;
    GArray *imports;            /* struct import */
    GHashTable *import_numbers; /* a symbol's index -> 1 + its index among the imports */
};

/* The file that is mapped at `address`, and the file's own address there. NULL if there is none. */
struct program_file *program_file_at(const struct program *program, struct machine *machine, uint64_t address,
                                     uint64_t *own_address);
/* Has later starts put a movable executable about `distance` higher, and the libraries elsewhere; 0 undoes
 * it. No state from before may run meanwhile. */
void program_move(struct program *program, uint64_t distance);
/* Fills in `imports` and `import_numbers`. False if the relocations are malformed. */
bool program_list_imports(struct program *program);
