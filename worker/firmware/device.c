#include "worker/firmware/firmware.h"

#include "worker/state/access.h"

#include <inttypes.h>

#define PRIVATE_READS (PRIVATE_LIBC + (UINT64_C(7) << 38))

enum { MOST_READS_AT_ONCE = 64 };
/* Firmware answers and then asks again, for ever. Making answers dear has the search try first attempts
 * first. */
enum { WRITE_EXPENSE = 1024 };

/* An instruction that forks after it has read is run again, and must then get the same symbols. So this keeps
 * those of the last instruction that read. */
struct reads {
    uint64_t block_count, instruction;
    uint32_t total, count;
    struct {
        uint64_t address;
        uint32_t size, first_variable;
    } last[MOST_READS_AT_ONCE];
};

bool firmware_counts_reads_in(uint64_t page) { return page == PRIVATE_READS; }

static struct reads *reads_of(struct machine *machine) {
    return access_edit(machine, PRIVATE_READS, sizeof(struct reads));
}

/* The first variable of the read. */
static uint32_t declare_read(struct machine *machine, uint64_t address, unsigned size) {
    struct driver *driver = driver_of(machine);
    driver_using_symbol(driver);
    const struct reads *known = access_view(machine, PRIVATE_READS, sizeof *known);
    bool is_same = known->block_count == driver->state->block_count && known->instruction == machine->address;
    uint32_t count = is_same ? MIN(known->count, MOST_READS_AT_ONCE) : 0;
    for (uint32_t i = 0; i < count; i++)
        if (known->last[i].address == address && known->last[i].size == size)
            return known->last[i].first_variable;
    if (count == MOST_READS_AT_ONCE) machine_fail(machine, "one step reads too much from devices");
    char name[48];
    g_snprintf(name, sizeof name, "read%" PRIu32 "@0x%" PRIx64, known->total + 1, address);
    if (!count) driver_keep_read(driver);
    uint32_t first = driver_declare(driver, name, size);
    struct reads *reads = reads_of(machine);
    reads->block_count = driver->state->block_count;
    reads->instruction = machine->address;
    reads->total++;
    reads->count = count + 1;
    reads->last[count].address = address;
    reads->last[count].size = size;
    reads->last[count].first_variable = first;
    return first;
}

static struct value read_device(struct machine *machine, uint64_t address, unsigned size) {
    uint32_t first = declare_read(machine, address, size);
    struct value value = value_of(0);
    for (unsigned i = 0; i < size; i++) {
        struct value byte =
            driver_variable(driver_of(machine), first + (machine->arch->big_endian ? size - 1 - i : i));
        value = i ? value_concat(machine->pool, byte, 8, value, i * 8) : byte;
    }
    return value;
}

static void print(struct machine *machine, struct value data) {
    output_put(machine, CHANNEL_STDOUT, value_extract(machine->pool, data, 0, 8), value_of(1));
    driver_of(machine)->block_limit = 0; /* targets look at the output between steps */
}

static bool access_device(struct machine *machine, struct value address, unsigned size, struct value *data,
                          bool is_store) {
    const Pb__Board *board = program_spec(machine->program)->board;
    static const Pb__Range cortex_system = {.start = 0xe0000000, .size = 1 << 20};
    for (size_t i = 0; i < board->n_devices + firmware_is_cortex_m(machine); i++) {
        const Pb__Range *device = i < board->n_devices ? board->devices[i] : &cortex_system;
        uint64_t last = device->start + device->size - size;
        if (size > device->size ||
            !machine_decide(machine, value_within(machine->pool, address, device->start, last)))
            continue;
        if (is_store) driver_of(machine)->state->expense += WRITE_EXPENSE;
        if (!is_store)
            *data = read_device(machine, machine_concretize(machine, address), size);
        else if (board->has_console_case &&
                 machine_decide(machine, value_eq(machine->pool, address, value_of(board->console))))
            print(machine, *data);
        return true;
    }
    return false;
}

void firmware_attach(struct driver *driver) { driver->access_device = access_device; }
