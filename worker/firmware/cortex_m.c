/* The instructions that a Cortex-M has beyond Thumb-2. With no interrupts, the masks merely keep what is
 * written to them, and the processor is always in thread mode. */
#include "worker/firmware/firmware.h"

#include "worker/state/access.h"

#define PRIVATE_SPECIAL (PRIVATE_LIBC + (UINT64_C(9) << 38)) /* a word for each special register */

enum { IPSR = 5, MSP = 8, PSP, PRIMASK = 16, BASEPRI, BASEPRI_MAX, FAULTMASK, CONTROL };
enum { OTHER_STACK = MSP, USES_PSP = 2, IS_UNPRIVILEGED = 1, LAST_OPERAND = 14 };
enum { WAIT_FOR_EVENT = 0xbf20, WAIT_FOR_INTERRUPT = 0xbf30, SEND_EVENT = 0xbf40 };
enum { CPS = 0xb660, CPS_DISABLES = 0x10, CPS_INTERRUPTS = 2, CPS_FAULTS = 1 };
enum { MSR = 0xf380, MSR_SECOND = 0x8800, MRS = 0xf3ef, MRS_SECOND = 0x8000 };

/* 0 where there is no code. */
static unsigned halfword(struct machine *machine, uint64_t address, unsigned index) {
    uint16_t bits = 0;
    address = arch_code_address(machine->arch, address) + index * sizeof bits;
    bool is_there = access_extent(machine, address, sizeof bits, PERMIT_EXECUTE) == sizeof bits &&
                    access_read(machine, address, &bits, sizeof bits) == sizeof bits;
    return is_there ? bits : 0;
}

static struct value get(struct machine *machine, uint64_t special) {
    return access_peek(machine, PRIVATE_SPECIAL + 4 * special, 4);
}

static void set(struct machine *machine, uint64_t special, struct value value, unsigned bits) {
    access_poke(machine, PRIVATE_SPECIAL + 4 * special, 4, value_extract(machine->pool, value, 0, bits));
}

static void finish(struct machine *machine, unsigned length) {
    if (!value_is(machine->registers[machine->arch->mode_slot], 0))
        machine_fail(machine, "a system instruction in an IT block is not modelled");
    machine->address += length;
}

static void run_hint(struct machine *machine) { finish(machine, 2); }

static void run_cps(struct machine *machine) {
    unsigned code = halfword(machine, machine->address, 0);
    if (code & CPS_INTERRUPTS) set(machine, PRIMASK, value_of(!!(code & CPS_DISABLES)), 1);
    if (code & CPS_FAULTS) set(machine, FAULTMASK, value_of(!!(code & CPS_DISABLES)), 1);
    finish(machine, 2);
}

static struct value *operand(struct machine *machine, unsigned number) {
    if (number > LAST_OPERAND) machine_fail(machine, "this instruction is unpredictable");
    return &machine->registers[machine->arch->first_general + number];
}

static bool is_current_stack(struct machine *machine, unsigned special) {
    return special == (get(machine, CONTROL).bits & USES_PSP ? PSP : MSP);
}

static void run_mrs(struct machine *machine) {
    unsigned second = halfword(machine, machine->address, 1), special = second & UINT8_MAX;
    struct value value = get(machine, special == PSP           ? OTHER_STACK
                                      : special == BASEPRI_MAX ? BASEPRI
                                                               : special);
    *operand(machine, second >> 8 & 0xf) =
        is_current_stack(machine, special) ? machine->registers[machine->arch->stack_pointer] : value;
    finish(machine, 4);
}

static void set_control(struct machine *machine, uint64_t control) {
    struct value *stack = &machine->registers[machine->arch->stack_pointer],
                 other = get(machine, OTHER_STACK);
    if (control & IS_UNPRIVILEGED) machine_fail(machine, "running without privilege is not modelled");
    if ((control ^ get(machine, CONTROL).bits) & USES_PSP) {
        set(machine, OTHER_STACK, *stack, 32);
        *stack = other;
    }
    set(machine, CONTROL, value_of(control), 3);
}

static void raise_priority(struct machine *machine, struct value wanted) {
    uint64_t level = machine_concretize(machine, value_extract(machine->pool, wanted, 0, 8));
    uint64_t old = machine_concretize(machine, get(machine, BASEPRI));
    if (level && (!old || level < old)) set(machine, BASEPRI, value_of(level), 8);
}

static void run_msr(struct machine *machine) {
    unsigned special = halfword(machine, machine->address, 1) & UINT8_MAX;
    struct value value = *operand(machine, halfword(machine, machine->address, 0) & 0xf);
    struct value aligned = value_and(machine->pool, value, value_of(~UINT32_C(3)));
    if (is_current_stack(machine, special))
        machine->registers[machine->arch->stack_pointer] = aligned;
    else if (special == MSP || special == PSP)
        set(machine, OTHER_STACK, aligned, 32);
    else if (special == CONTROL)
        set_control(machine, machine_concretize(machine, value_extract(machine->pool, value, 0, 3)));
    else if (special == BASEPRI_MAX)
        raise_priority(machine, value);
    else if (special != IPSR)
        set(machine, special, value, special == BASEPRI ? 8 : 1);
    finish(machine, 4);
}

const struct summary *firmware_hook_at(struct machine *machine, uint64_t address) {
    static const struct summary hint = {"wfi, wfe or sev", run_hint}, cps = {"cps", run_cps},
                                mrs = {"mrs", run_mrs}, msr = {"msr", run_msr};
    if (!firmware_is_cortex_m(machine) || address % 2 == 0) return NULL;
    unsigned first = halfword(machine, address, 0), second = halfword(machine, address, 1);
    unsigned special = second & UINT8_MAX;
    if (first == WAIT_FOR_EVENT || first == WAIT_FOR_INTERRUPT || first == SEND_EVENT) return &hint;
    if ((first & ~(CPS_DISABLES | CPS_INTERRUPTS | CPS_FAULTS)) == CPS) return &cps;
    if (special != IPSR && special != MSP && special != PSP && (special < PRIMASK || special > CONTROL))
        return NULL;
    if (first == MRS && (second & 0xf000) == MRS_SECOND) return &mrs;
    return (first & 0xfff0) == MSR && (second & 0xff00) == MSR_SECOND ? &msr : NULL;
}
