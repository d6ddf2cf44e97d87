/* Not a guest, but a stand-in for a bug in the engine. Preloaded into a worker, it aborts whenever exactly
 * the text TRIP is copied, which is what one path of a guest prints. With HANG it waits for ever. */
#include <stdlib.h>
#include <unistd.h>

#ifndef HANG
#define HANG 0
#endif

void *memcpy(void *target, const void *source, size_t size) {
    const char *from = source;
    size_t same = 0;
    while (size == sizeof TRIP - 1 && same < size && from[same] == TRIP[same]) same++;
    while (HANG && same == sizeof TRIP - 1) pause();
    if (same == sizeof TRIP - 1) abort();
    void *end = target;
    __asm__ volatile("rep movsb" : "+D"(end), "+S"(from), "+c"(size) : : "memory");
    return target;
}
