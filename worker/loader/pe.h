/* What a Windows program has beyond an image. Its addresses are those of the base that it prefers, so it
 * needs no relocations.
 *
 * Debian's readers of the format do not suit: LIEF and BFD have licences that GPL-2.0-only code cannot link
 * with, and pev's libpe comes with no headers. */
#pragma once

#include "worker/loader/image.h"

struct pe {
    struct arch arch; /* the processor, with Windows' conventions */
    uint64_t base, stack_size;
    GArray *imports;     /* struct import */
    GStringChunk *names; /* those that the file does not hold as strings */

    uint64_t tls_image, tls_image_size, tls_size;
    uint64_t tls_callbacks; /* an array that ends with NULL; 0 if there is none */
};

void pe_free(struct pe *pe);

enum pe_library { PE_LIBRARY_OTHER, PE_LIBRARY_KERNEL, PE_LIBRARY_MSVCRT, PE_LIBRARY_UCRT };
/* Which part of Windows a DLL of that name is. */
enum pe_library pe_library_of(const char *name);
