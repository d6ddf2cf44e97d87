/* The running state's memory.
 *
 * Guest accesses obey permissions, and fault with SIGSEGV. Above PRIVATE_BASE lies memory that the guest
 * cannot reach, where the kernel and the C library keep their records, files and streams. Being ordinary
 * pages, all of that forks, merges and is stored with no code of its own. It is always mapped, and is zero
 * until written. */
#pragma once

#include "worker/state/machine.h"
#include "worker/state/region.h"

#define PRIVATE_BASE UINT64_C(0xffff800000000000)
#define PRIVATE_OUTPUT PRIVATE_BASE                         /* state/output.h */
#define PRIVATE_LIBC (PRIVATE_BASE + (UINT64_C(1) << 44))   /* libc/ */
#define PRIVATE_KERNEL (PRIVATE_BASE + (UINT64_C(2) << 44)) /* linux/, up to the end */

/* 1 to 8 bytes in the guest's byte order. A symbolic address is exact: a tree over its range, or forks. */
struct value access_load(struct machine *machine, struct value address, unsigned size);
void access_store(struct machine *machine, struct value address, unsigned size, struct value data);
/* How many of the `size` bytes from `address` have all the permissions, counted up to the first that has not.
 */
uint64_t access_extent(struct machine *machine, uint64_t address, uint64_t size, unsigned permissions);

/* The functions below take guest and private addresses alike, and ignore permissions: check first, with
 * access_extent, what the guest has named. They fault only where nothing is mapped. */
struct value access_peek(struct machine *machine, uint64_t address, unsigned size);
void access_poke(struct machine *machine, uint64_t address, unsigned size, struct value data);
void access_write(struct machine *machine, uint64_t address, const void *data, size_t size);
/* Copies bytes out up to the first symbolic one, and returns their number. */
size_t access_read(struct machine *machine, uint64_t address, void *data, size_t size);
/* As memmove and memset. */
void access_copy(struct machine *machine, uint64_t to, uint64_t from, uint64_t size);
void access_fill(struct machine *machine, uint64_t address, struct value byte, uint64_t size);

/* A record in private memory, which lies within one page and holds nothing symbolic. The pointer is borrowed
 * until the step ends, forks or maps; one from access_view does not see later changes. */
const void *access_view(struct machine *machine, uint64_t address, size_t size);
void *access_edit(struct machine *machine, uint64_t address, size_t size);

/* Replaces whatever the region overlaps. */
void access_map(struct machine *machine, struct region region);
void access_unmap(struct machine *machine, uint64_t start, uint64_t end);
/* False, and nothing changes, if part of the range is not mapped. */
bool access_protect(struct machine *machine, uint64_t start, uint64_t end, unsigned permissions);
/* The guest's regions in ascending order, borrowed until they change. */
const struct region *access_regions(struct machine *machine, size_t *count);
/* NULL if nothing is mapped there. */
const struct region *access_region_at(struct machine *machine, uint64_t address);

/* For an address that is not mapped. Under SYMBOL_FILL_UNCONSTRAINED_MEMORY, maps its page with new symbols
 * and returns true. The first page is never mapped. */
bool access_invent_page(struct machine *machine, uint64_t address);
