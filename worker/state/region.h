/* A mapped range of the guest's address space. */
#pragma once

#include "common/blob.h"

enum { PAGE_BITS = 12, PAGE_BYTES = 1 << PAGE_BITS };

/* Numbered as Linux numbers PROT_READ, PROT_WRITE and PROT_EXEC. */
enum { PERMIT_READ = 1, PERMIT_WRITE = 2, PERMIT_EXECUTE = 4 };

enum {
    REGION_RANDOMISED = 1, /* a real run has it at another address each time */
    REGION_RECYCLED = 2,   /* a real run may find leftovers, not zeros, in what it has not written */
    REGION_LOADER = 4,     /* part of the dynamic loader */
    REGION_PROGRAM = 8,    /* part of the executable */
};

struct region {
    uint64_t start, end; /* page-aligned; `end` is outside */
    uint8_t permissions;
    uint8_t traits;
    const struct blob *file; /* borrowed; NULL for zeros, which also follow the file's end */
    uint64_t file_offset;    /* of `start` */
};

static inline uint64_t page_floor(uint64_t address) { return address & ~(uint64_t)(PAGE_BYTES - 1); }
static inline uint64_t page_ceiling(uint64_t address) { return page_floor(address + PAGE_BYTES - 1); }
