#include "worker/linux/given.h"

#include "worker/linux/node.h"

#include <string.h>

/* The copy is, for each kind, a word that is 0 or one more than its count; and then the name and the bytes of
 * each of its inputs, both after a word with their size. */
enum { WORD = 8 };

static void place(struct machine *machine, uint64_t address, const struct given_input *input) {
    for (size_t i = 0; i < input->size; i++) access_poke(machine, address + i, 1, input->bytes[i]);
}

static void keep_word(struct machine *machine, uint64_t *at, uint64_t word) {
    access_poke(machine, *at, WORD, value_of(word));
    *at += WORD;
}

static void keep(struct machine *machine, const struct given_list lists[GIVEN_KINDS]) {
    uint64_t at = KERNEL_GIVEN;
    for (const struct given_list *list = lists; list < lists + GIVEN_KINDS; list++) {
        keep_word(machine, &at, list->inputs ? list->count + 1 : 0);
        for (const struct given_input *input = list->inputs; input && input < list->inputs + list->count;
             input++) {
            size_t length = strlen(input->name);
            keep_word(machine, &at, length);
            access_write(machine, at, input->name, length);
            at += length;
            keep_word(machine, &at, input->size);
            place(machine, at, input);
            at += input->size;
        }
    }
}

/* Puts zeros of the same sizes in place of the job's inputs. */
static void stand_in(Pb__Input ***inputs, size_t *count, struct given_list list, struct arena *arena) {
    if (!list.inputs) return;
    *count = list.count;
    *inputs = ARENA_NEW(arena, Pb__Input *, list.count + 1);
    for (size_t i = 0; i < list.count; i++) {
        const struct given_input *given = &list.inputs[i];
        Pb__Input *input = (*inputs)[i] = arena_message(arena, &pb__input__descriptor);
        input->name = (ProtobufCBinaryData){strlen(given->name), (uint8_t *)given->name};
        input->n_pieces = 1;
        input->pieces = ARENA_NEW(arena, Pb__InputPiece *, 1);
        input->pieces[0] = arena_message(arena, &pb__input_piece__descriptor);
        input->pieces[0]->literal =
            (ProtobufCBinaryData){given->size, ARENA_NEW(arena, uint8_t, given->size)};
    }
}

static void place_strings(struct machine *machine, uint64_t table, struct given_list list) {
    unsigned word = machine->arch->word_size;
    for (size_t i = 0; list.inputs && i < list.count; i++) {
        const struct given_input *input = &list.inputs[i];
        uint64_t address = access_peek(machine, table + i * word, word).bits;
        place(machine, address + (*input->name ? strlen(input->name) + 1 : 0), input);
    }
}

void given_install(struct machine *machine, const struct given_input *file) {
    uint32_t node = node_install(machine, file->name, NODE_FILE, 0);
    node_set_size(machine, node, value_of(file->size), file->size);
    place(machine, node_content(machine, node), file);
}

void given_start(struct machine *machine, const struct given_list lists[GIVEN_KINDS]) {
    Pb__JobSpec spec = *program_spec(machine->program);
    Pb__Input **standard_input = &spec.standard_input;
    size_t one = 1;
    struct given_list files = lists[GIVEN_FILES];
    stand_in(&standard_input, &one, lists[GIVEN_STDIN], &machine->scratch);
    spec.standard_input = *standard_input;
    stand_in(&spec.arguments, &spec.n_arguments, lists[GIVEN_ARGUMENTS], &machine->scratch);
    stand_in(&spec.files, &spec.n_files, (struct given_list){files.inputs, 0}, &machine->scratch);
    stand_in(&spec.environment, &spec.n_environment, lists[GIVEN_ENVIRONMENT], &machine->scratch);
    process_start_with(machine, &spec);

    struct kernel_start start = kernel_start(machine);
    if (lists[GIVEN_STDIN].inputs)
        place(machine, node_content(machine, NODE_STDIN), lists[GIVEN_STDIN].inputs);
    place_strings(machine, start.arguments + machine->arch->word_size, lists[GIVEN_ARGUMENTS]);
    place_strings(machine, start.environment, lists[GIVEN_ENVIRONMENT]);
    for (size_t i = 0; files.inputs && i < files.count; i++) given_install(machine, &files.inputs[i]);
    keep(machine, lists);
}

ProtobufCBinaryData given_evaluate(struct machine *machine, uint64_t address, size_t size,
                                   struct arena *arena) {
    uint8_t *data = ARENA_NEW(arena, uint8_t, size + 1);
    for (size_t done = 0; (done += access_read(machine, address + done, data + done, size - done)) < size;
         done++)
        data[done] = (uint8_t)machine_evaluate(machine, access_peek(machine, address + done, 1));
    return (ProtobufCBinaryData){size, data};
}

static uint64_t take_word(struct machine *machine, uint64_t *at, uint64_t limit) {
    uint64_t word = access_peek(machine, *at, WORD).bits;
    *at += WORD;
    return MIN(word, limit);
}

static ProtobufCBinaryData take_bytes(struct machine *machine, uint64_t *at, struct arena *arena) {
    size_t size = take_word(machine, at, GIVEN_MAX_BYTES);
    *at += size;
    return given_evaluate(machine, *at - size, size, arena);
}

void given_report(Pb__Outcome *outcome, struct machine *machine, struct arena *arena) {
    uint64_t at = KERNEL_GIVEN;
    for (enum given_kind kind = 0; kind < GIVEN_KINDS; kind++) {
        size_t count = take_word(machine, &at, GIVEN_MAX_COUNT + 1);
        if (!count--) continue;
        Pb__NamedBytes **named = ARENA_NEW(arena, Pb__NamedBytes *, count);
        ProtobufCBinaryData *values = ARENA_NEW(arena, ProtobufCBinaryData, count + 1);
        for (size_t i = 0; i < count; i++) {
            named[i] = arena_message(arena, &pb__named_bytes__descriptor);
            named[i]->name = take_bytes(machine, &at, arena);
            values[i] = take_bytes(machine, &at, arena);
            if (kind == GIVEN_ARGUMENTS || kind == GIVEN_ENVIRONMENT)
                values[i].len = strlen((char *)values[i].data);
            named[i]->value = values[i];
        }
        if (kind == GIVEN_STDIN) outcome->standard_input = values[0];
        if (kind == GIVEN_ARGUMENTS) outcome->arguments = values, outcome->n_arguments = count;
        if (kind == GIVEN_FILES) outcome->files = named, outcome->n_files = count;
        if (kind == GIVEN_ENVIRONMENT) outcome->environment = named, outcome->n_environment = count;
    }
}
