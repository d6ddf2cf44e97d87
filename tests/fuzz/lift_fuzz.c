/* Any bytes can be lifted and compiled, and no more of them are read than were given. The first byte chooses
 * the processor. */
#include "worker/state/driver.h"
#include "worker/vex/emit.h"
#include "worker/vex/lift.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2) return 0;
    size_t processors = 1;
    while (arch_all[processors]) processors++;
    const struct arch *arch = arch_all[(data[0] >> 2) % processors];
    struct lift_request request = {
        .arch = arch,
        .address = 0x400000 + (data[0] & arch->has_thumb),
        .code = data + 1,
        .size = MIN(size - 1, LIFT_MAX_BYTES),
        .max_instructions = LIFT_MAX_INSTRUCTIONS,
        .code_is_writable = data[0] & 2,
    };
    struct builder *builder = builder_new(request.arch);
    struct graph *graph = builder_begin(builder, request.address);
    size_t used = lift_block(builder, &request);
    g_assert(used <= request.size);
    g_assert(used || request.size < 2U * request.arch->longest_instruction);
    if (used) {
        struct value frame[ARCH_MAX_SLOTS + DRIVER_TEMPORARIES];
        struct arena arena = {0};
        g_autoptr(GArray) ops = g_array_new(false, false, sizeof(struct op));
        emit_block(graph, frame, ops, &arena);
        arena_release(&arena);
    }
    builder_free(builder);
    return 0;
}
