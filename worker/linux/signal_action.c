#include "worker/linux/signal_action.h"

#include "worker/state/access.h"

static uint64_t load(struct machine *machine, uint64_t address, struct linux_field field) {
    return field.size ? machine_concretize(machine, access_peek(machine, address + field.offset, field.size))
                      : 0;
}

static void store(struct machine *machine, uint64_t address, struct linux_field field, uint64_t bits) {
    if (field.size)
        access_poke(machine, address + field.offset, field.size, value_of(bits & bits_mask(field.size * 8)));
}

/* A set is an array of words. */
signal_set signal_set_load(struct machine *machine, uint64_t address) {
    uint8_t word = machine->arch->word_size;
    signal_set set = 0;
    for (unsigned at = 0; at < signal_set_bytes(machine); at += word)
        set |= (signal_set)load(machine, address, (struct linux_field){at, word}) << 8 * at;
    return set;
}

void signal_set_store(struct machine *machine, uint64_t address, signal_set set) {
    uint8_t word = machine->arch->word_size;
    for (unsigned at = 0; at < signal_set_bytes(machine); at += word)
        store(machine, address, (struct linux_field){at, word}, (uint64_t)(set >> 8 * at));
}

struct signal_action signal_action_load(struct machine *machine, const struct linux_action *layout,
                                        uint64_t address) {
    struct signal_action action = {0};
    action.handler = load(machine, address, layout->handler);
    action.flags = (uint32_t)load(machine, address, layout->flags);
    action.restorer = load(machine, address, layout->restorer);
    action.mask = signal_set_load(machine, address + layout->mask);
    return action;
}

void signal_action_store(struct machine *machine, const struct linux_action *layout, uint64_t address,
                         const struct signal_action *action) {
    store(machine, address, layout->handler, action->handler);
    store(machine, address, layout->flags, action->flags);
    store(machine, address, layout->restorer, action->restorer);
    signal_set_store(machine, address + layout->mask, action->mask);
}

unsigned signal_action_bytes(const struct machine *machine, const struct linux_action *layout) {
    return MAX(layout->mask + signal_set_bytes(machine), (unsigned)layout->flags.offset + layout->flags.size);
}
