#include "worker/linux/layout.h"

#include "worker/arch/linux.h"
#include "worker/loader/files.h"
#include "worker/state/driver.h"

enum { WITHIN_PAGE = 0x930, HEAP_BYTES = 0x1357000, LIBRARY_BYTES = 256 << 20 };

uint64_t layout_spread(const struct arch *arch) {
    uint64_t room = arch->kernel->addresses.mappings_end - arch->kernel->addresses.movable_program;
    return UINT64_C(0x5555557000) & bits_mask(g_bit_storage(room) - 4);
}

uint64_t layout_stack_distance(struct machine *machine) {
    return driver_of(machine)->moves_layout ? -layout_spread(machine->arch) - WITHIN_PAGE : 0;
}

/* Together with the program's it is an odd number of pages. */
uint64_t layout_heap_distance(struct machine *machine) {
    return driver_of(machine)->moves_layout ? HEAP_BYTES - (machine->program->distance & PAGE_BYTES) : 0;
}

static uint64_t below_libraries(const struct machine *machine) {
    return -layout_spread(machine->arch) - LIBRARY_BYTES;
}

uint64_t layout_library_distance(const struct machine *machine) {
    return machine->program->is_moved ? below_libraries(machine) : 0;
}

/* The libraries are loaded once there is a thread pointer. */
uint64_t layout_mapping_distance(struct machine *machine) {
    if (!driver_of(machine)->moves_layout) return 0;
    bool is_loading = value_is(machine->registers[machine->arch->thread_pointer], 0);
    return is_loading ? layout_library_distance(machine) : below_libraries(machine);
}

uint64_t layout_place(struct machine *machine, uint64_t usual) {
    const struct program *program = machine->program;
    if (!program->is_moved) return usual;
    const struct image *image = program->files[FILE_EXECUTABLE].image;
    if (usual - (program->shift - program->distance) <= image->high) return usual + program->distance;
    bool is_in_library = machine->arch->kernel->addresses.mappings_end - usual <= LIBRARY_BYTES;
    return is_in_library ? usual + below_libraries(machine) : usual;
}
