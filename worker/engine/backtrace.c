#include "worker/engine/backtrace.h"

#include "worker/engine/engine.h"
#include "worker/state/access.h"

enum { SCANNED_BYTES = 64 << 10 };

static bool is_call(const struct arch_calls *calls, const char *instruction) {
    g_autofree char *mnemonic = g_strdup_printf(" %.*s ", (int)strcspn(instruction, " "), instruction);
    return strstr(calls->mnemonics, mnemonic);
}

/* The last bytes of a call can read as a shorter one, so the order of the lengths matters. */
static bool find_call_before(struct machine *machine, uint64_t address, uint64_t *call) {
    const struct arch_calls *calls = &machine->arch->calls;
    for (const uint8_t *wanted = calls->lengths; *wanted; wanted++) {
        size_t length = 0;
        *call = address - calls->delay_slot_bytes - *wanted;
        g_autofree char *text = engine_disassemble(machine, *call, &length);
        if (text && length == *wanted && is_call(calls, text)) return true;
    }
    return false;
}

size_t backtrace_calls(struct machine *machine, uint64_t *calls, size_t limit) {
    unsigned word = machine->arch->word_size;
    struct value stack = machine->registers[machine->arch->stack_pointer];
    if (stack.expr) return 0;
    uint64_t top = stack.bits;
    uint64_t size = access_extent(machine, top, SCANNED_BYTES, PERMIT_READ);
    unsigned link = machine->arch->calls.link;
    struct value linked = link == ARCH_NO_SLOT ? value_of(0) : machine->registers[link];
    size_t count = !linked.expr && limit && find_call_before(machine, linked.bits, calls);
    for (uint64_t offset = 0; offset + word <= size && count < limit; offset += word) {
        struct value address = access_peek(machine, top + offset, word);
        /* The innermost function may have saved its link. */
        if (!address.expr && !(count == 1 && value_is(linked, address.bits)))
            count += find_call_before(machine, address.bits, &calls[count]);
    }
    return count;
}
