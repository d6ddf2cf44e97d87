#include "worker/engine/backtrace.h"

#include "worker/engine/engine.h"
#include "worker/state/access.h"

enum { SCANNED_BYTES = 64 << 10 };

static bool find_call_before(struct machine *machine, uint64_t address, uint64_t *call) {
    /* The usual direct call is tried first, since its last bytes can read as a shorter call. */
    static const uint8_t lengths[] = {5, 6, 2, 3, 4, 7};
    for (size_t i = 0; i < G_N_ELEMENTS(lengths); i++) {
        size_t length = 0;
        *call = address - lengths[i];
        g_autofree char *text = engine_disassemble(machine, *call, &length);
        if (text && length == lengths[i] && g_str_has_prefix(text, "call")) return true;
    }
    return false;
}

size_t backtrace_calls(struct machine *machine, uint64_t *calls, size_t limit) {
    unsigned word = machine->arch->word_size;
    struct value stack = machine->registers[machine->arch->stack_pointer];
    if (stack.expr) return 0;
    uint64_t top = stack.bits;
    uint64_t size = access_extent(machine, top, SCANNED_BYTES, PERMIT_READ);
    size_t count = 0;
    for (uint64_t offset = 0; offset + word <= size && count < limit; offset += word) {
        struct value address = access_peek(machine, top + offset, word);
        if (!address.expr) count += find_call_before(machine, address.bits, &calls[count]);
    }
    return count;
}
