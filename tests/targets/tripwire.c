/* Not a guest, but a stand-in for a bug in the engine. Preloaded into a worker, it aborts whenever exactly
 * the text TRIP is copied, which is what one path of a guest prints. */
#include <stdlib.h>

void *memcpy(void *target, const void *source, size_t size) {
    const char *from = source;
    size_t same = 0;
    while (size == sizeof TRIP - 1 && same < size && from[same] == TRIP[same]) same++;
    if (same == sizeof TRIP - 1) abort();
    void *end = target;
    __asm__ volatile("rep movsb" : "+D"(end), "+S"(from), "+c"(size) : : "memory");
    return target;
}
