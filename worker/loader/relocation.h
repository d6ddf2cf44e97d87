/* The dynamic relocations of an ELF file, whichever way it stores them. */
#pragma once

#include "worker/loader/image.h"

struct relocation {
    enum relocation_kind kind;
    uint64_t place;
    bool has_addend; /* if not, it is stored at the place */
    uint64_t addend;
    uint32_t symbol_index; /* 0 for none */
    GElf_Sym symbol;
    const char *name;
};

typedef void relocation_visitor(void *context, const struct relocation *relocation);

/* False if one lies outside the file's tables or memory; those before it have been visited. */
bool relocation_each(const struct image *image, relocation_visitor *visit, void *context);
