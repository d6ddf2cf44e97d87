#include "worker/arch/linux.h"

const struct linux_signals linux_generic_signals = {
    .count = 64, .wants_info = 0x4, .info_code = 8, .stack_flags_word = 1, .stack_size_word = 2};

struct linux_call linux_call_numbered(const struct linux_calls *calls, uint64_t number) {
    if (number - calls->first < calls->count) return calls->by_number[number - calls->first];
    if (number - calls->first_own < calls->own_count) return calls->own[number - calls->first_own];
    return (struct linux_call){0};
}

int linux_to_guest(struct linux_renumbering numbers, int usual) {
    return (unsigned)usual < numbers.count && numbers.by_usual[usual] ? numbers.by_usual[usual] : usual;
}

int linux_from_guest(struct linux_renumbering numbers, int own) {
    for (unsigned usual = 1; own && usual < numbers.count; usual++)
        if (numbers.by_usual[usual] == own) return (int)usual;
    return linux_to_guest(numbers, own) == own ? own : -1;
}
