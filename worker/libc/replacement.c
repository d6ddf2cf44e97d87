#include "worker/libc/replacement.h"

const struct summary *replacement_at(struct machine *machine, uint64_t address) {
    (void)machine, (void)address;
    return NULL;
}
