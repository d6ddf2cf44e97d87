#include "worker/engine/platform.h"

#include "worker/firmware/firmware.h"
#include "worker/linux/given.h"
#include "worker/windows/windows.h"

void platform_start(struct machine *machine, const struct given_list *given) {
    if (program_system(machine->program) == SYSTEM_NONE) {
        firmware_start(machine);
        return;
    }
    if (given)
        given_start(machine, given);
    else
        process_start(machine);
    if (program_spec(machine->program)->libc == PB__LIBC_MODE__LIBC_SUMMARY) libc_start(machine);
    if (program_system(machine->program) == SYSTEM_WINDOWS) windows_start(machine);
}

const struct summary *platform_hook_at(struct machine *machine, uint64_t address) {
    enum system system = program_system(machine->program);
    if (system == SYSTEM_LINUX) return libc_hook_at(machine, address);
    return system == SYSTEM_WINDOWS ? windows_hook_at(machine, address) : firmware_hook_at(machine, address);
}

void platform_system_call(struct machine *machine) {
    if (program_system(machine->program) != SYSTEM_LINUX)
        machine_fail(machine, "system calls are modelled only for Linux programs");
    process_system_call(machine);
}

bool platform_handle_fault(struct machine *machine, int signal, struct value accessed) {
    enum system system = program_system(machine->program);
    if (system == SYSTEM_LINUX) return process_handle_fault(machine, signal, accessed);
    if (system == SYSTEM_WINDOWS)
        windows_explain_fault(machine, accessed);
    else
        machine_assume(machine, "the board has no memory or device but those declared, and no fault handler");
    return false;
}
