#include "client/lib/api/base.h"
#include "worker/state/access.h"
#include "worker/vex/decoder.h"
#include "worker/vex/lift.h"

#include <inttypes.h>

struct warren_block {
    size_t references;
    uint64_t address;
    size_t size, count;
    uint8_t code[LIFT_MAX_BYTES + DECODER_WINDOW];
    struct warren_instruction instructions[LIFT_MAX_INSTRUCTIONS];
};

struct reading {
    struct warren_block *block;
    size_t max_size, max_count;
};

static void read_block(struct machine *machine, void *context) {
    const struct reading *reading = context;
    struct warren_block *block = reading->block;
    uint64_t extent = access_extent(machine, block->address, reading->max_size, PERMIT_EXECUTE);
    size_t room = access_read(machine, block->address, block->code, extent);
    for (bool goes_on = true; goes_on && block->count < reading->max_count;) {
        uint64_t address = block->address + block->size;
        size_t size = 0;
        g_autofree char *text = engine_disassemble(machine, address, &size);
        if (!text || size > room - block->size) return;
        const uint8_t *code = block->code + block->size;
        block->instructions[block->count++] =
            (struct warren_instruction){address, size, code, g_steal_pointer(&text)};
        block->size += size;
        struct decoded decoded;
        goes_on = decoder_decode(&decoded, machine->arch, address, code) && decoded.jump == Ijk_INVALID;
    }
}

static size_t clamped(size_t wanted, size_t limit) { return wanted ? MIN(wanted, limit) : limit; }

struct warren_error *warren_project_block(struct warren_block **block, struct warren_project *project,
                                          uint64_t address, const struct warren_block_options *options) {
    struct warren_block_options settings;
    API_NOT_NULL(block);
    API_NOT_NULL(project);
    API_OPTIONS(settings, options);
    if (settings.backup_state) API_STATE_OF(project, settings.backup_state);
    g_autoptr(warren_state) state = state_wrap(
        project, state_copy(settings.backup_state ? settings.backup_state->state : project->loaded));
    struct warren_block *made = g_new0(struct warren_block, 1);
    made->references = 1;
    made->address = address;
    struct reading reading = {made, clamped(settings.max_size, LIFT_MAX_BYTES),
                              clamped(settings.num_inst, LIFT_MAX_INSTRUCTIONS)};
    struct warren_error *error = state_act(state, read_block, &reading);
    if (!error && !made->count)
        error = api_error(WARREN_ERROR_EXECUTION, "there is no whole instruction at 0x%" PRIx64, address);
    if (error)
        warren_block_unref(made);
    else
        *block = made;
    return error;
}

struct warren_block *warren_block_ref(struct warren_block *block) {
    if (block) block->references++;
    return block;
}

void warren_block_unref(struct warren_block *block) {
    if (!block || --block->references) return;
    for (size_t i = 0; i < block->count; i++) g_free((char *)block->instructions[i].text);
    g_free(block);
}

uint64_t warren_block_addr(const struct warren_block *block) { return block ? block->address : 0; }
size_t warren_block_size(const struct warren_block *block) { return block ? block->size : 0; }
const uint8_t *warren_block_bytes(const struct warren_block *block) { return block ? block->code : NULL; }
size_t warren_block_instructions(const struct warren_block *block) { return block ? block->count : 0; }

const struct warren_instruction *warren_block_instruction(const struct warren_block *block, size_t index) {
    return block && index < block->count ? &block->instructions[index] : NULL;
}
