/* The names in an ELF file: its symbols, and the stubs through which it calls its imports. */
#pragma once

#include "worker/loader/image.h"

/* In order of preference, where several have one name or one address. */
enum symbol_kind { SYMBOL_GLOBAL, SYMBOL_WEAK, SYMBOL_LOCAL, SYMBOL_STUB };

struct symbol {
    const char *name; /* borrowed from the file; may end in @VERSION */
    uint64_t address, size;
    enum symbol_kind kind;
    bool is_resolver;    /* of an ifunc */
    uint8_t local_entry; /* on ppc64, the bytes that callers in the same file pass over */
};

/* In ascending order of address, and borrowed from the image. */
const struct symbol *symbols_of(struct image *image, size_t *count);
/* For the reader of another format, once it has filled in the image's symbols. */
void symbols_sort(struct image *image);
/* The one that covers `address`, or NULL. */
const struct symbol *symbols_at(struct image *image, uint64_t address);
/* NULL if there is none. `*rival` is another of that name and kind, at another address, or NULL. */
const struct symbol *symbols_named(struct image *image, const char *name, const struct symbol **rival);
/* The same, for a name that is asked for at each call of a function: only the first time is a search. */
const struct symbol *symbols_recall(struct image *image, const char *name);
