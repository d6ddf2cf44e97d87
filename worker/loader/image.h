/* One ELF file, checked as the kernel and the loader would check it. Only what they read must be sound:
 * section headers may be absent or nonsense. Addresses are the file's own.
 *
 * A file of another format (format.h) has just segments, an entry point and symbols, in the same terms. */
#pragma once

#include "worker/arch/linux.h"
#include "worker/loader/program.h"
#include "worker/state/access.h"

#include <gelf.h>

struct image {
    Elf *elf; /* NULL for another format */
    enum system system;
    bool is_library, is_randomised;
    const uint8_t *data;
    size_t size;
    const struct arch *arch;
    GElf_Ehdr header;

    GElf_Phdr *segments; /* those that are loaded */
    size_t segment_count;
    uint64_t low, high;                 /* the pages that they span */
    GElf_Phdr tls, relro, stack, table; /* p_type is PT_NULL if there is none; `table` is the dynamic one */
    const char *loader;                 /* NULL if it names none */

    uint64_t tags[DT_NUM]; /* of the dynamic table; 0 if absent */
    /* MIPS's offset table has `locals` entries, and then one for each symbol from `first` up to `end`. */
    struct {
        uint64_t locals, first, end;
    } global_table;
    GPtrArray *needed;        /* names of libraries, borrowed from the file */
    Elf_Data *linked_symbols; /* the dynamic symbol table, or NULL */

    GArray *symbols;      /* symbols.h; made when first needed */
    GHashTable *recalled; /* for symbols_recall */

    struct pe *pe;          /* pe.h; NULL for another format */
    uint8_t *decoded;       /* owned: `data`, if that is not the file's own bytes */
    bool names_entry;       /* firmware may not */
    uint64_t initial_stack; /* from firmware's vector table, or 0 */
};

/* The processor of a file, from its first bytes. Errors start with `name`. */
const struct arch *image_identify(const uint8_t *data, size_t size, const char *name, GError **error);
/* Borrows `data`, which must outlive it. */
struct image *image_open(const uint8_t *data, size_t size, const char *name, GError **error);
/* The two halves of image_open. */
struct image *image_new(const uint8_t *data, size_t size);
bool image_read_elf(struct image *image, const char *name, GError **error);
void image_free(struct image *image);

static inline bool image_is_movable(const struct image *image) { return image->header.e_type == ET_DYN; }

/* NULL if the address is not loaded. */
const GElf_Phdr *image_segment_at(const struct image *image, uint64_t address);
bool image_has_code_at(const struct image *image, uint64_t address);
/* False if that byte of the file is not loaded. */
bool image_address_of(const struct image *image, uint64_t file_offset, uint64_t *address);
/* The `*size` bytes of the file from `address` to the end of its segment; NULL if there are none. */
const uint8_t *image_bytes_at(const struct image *image, uint64_t address, uint64_t *size);
/* The `size` bytes at `address` as an array of `type`; NULL unless all are in the file. */
Elf_Data *image_table(const struct image *image, uint64_t address, uint64_t size, Elf_Type type);
/* A string of the dynamic table; NULL if it is out of bounds. */
const char *image_string(const struct image *image, uint64_t offset);

/* Maps the file, which is `blob`, with `shift` added to its addresses. `implied` is added to the permissions
 * of what can be read, and `traits` to the traits of every region. */
void image_map(const struct image *image, const struct blob *blob, struct machine *machine, uint64_t shift,
               unsigned implied, uint8_t traits);
