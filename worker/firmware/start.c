/* A board as it comes out of reset. */
#include "worker/firmware/firmware.h"

#include "worker/loader/files.h"
#include "worker/loader/format.h"

enum { SPARE_STACK_BYTES = 1 << 20, STACK_ALIGNMENT = 16 };
enum { CORTEX_RAM = 0x20000000, CORTEX_RAM_END = 0x40000000 };

bool firmware_is_cortex_m(const struct machine *machine) {
    return board_has_vectors(program_spec(machine->program)->board);
}

static void map_ram(struct machine *machine, uint64_t start, uint64_t end) {
    access_map(machine, (struct region){.start = page_floor(start),
                                        .end = page_ceiling(end),
                                        .permissions = PERMIT_READ | PERMIT_WRITE | PERMIT_EXECUTE,
                                        .traits = REGION_RECYCLED});
}

/* Returns the first stack pointer. */
static uint64_t map_all_ram(struct machine *machine, const Pb__Board *board, uint64_t own_stack) {
    for (size_t i = 0; i < board->n_ram; i++)
        map_ram(machine, board->ram[i]->start, board->ram[i]->start + board->ram[i]->size);
    if (!board->n_ram && own_stack > CORTEX_RAM && own_stack <= CORTEX_RAM_END)
        map_ram(machine, CORTEX_RAM, own_stack);
    if (own_stack) return own_stack;
    uint64_t end = board->n_ram ? board->ram[0]->start + board->ram[0]->size
                                : machine->arch->kernel->addresses.stack_end;
    if (!board->n_ram) map_ram(machine, end - SPARE_STACK_BYTES, end);
    /* A function may use a part of its caller's frame. */
    return (end - 1 - machine->arch->calls.stack_offset) & -(uint64_t)STACK_ALIGNMENT;
}

void firmware_start(struct machine *machine) {
    const struct program_file *file = &machine->program->files[FILE_EXECUTABLE];
    const Pb__Board *board = program_spec(machine->program)->board;
    machine->registers[machine->arch->stack_pointer] =
        value_of(map_all_ram(machine, board, file->image->initial_stack));
    image_map(file->image, file->blob, machine, 0, 0, REGION_PROGRAM);
    machine->address = program_layout(machine->program)->entry;
    if (machine->arch->calls.callee)
        machine->registers[machine->arch->calls.callee] = value_of(machine->address);
}
