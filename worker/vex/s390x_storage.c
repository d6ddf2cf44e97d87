/* Storage-to-storage and string instructions, and EXECUTE. VEX makes loops of them that take a block for each
 * byte, and that could not be started again after a fork. */
#include "worker/state/access.h"
#include "worker/vex/s390x_lift.h"

enum { EX = 0x44, MVCLE = 0xa8, EXRL = 0xc6, MVC = 0xd2, NC = 0xd4, CLC, OC, XC };
enum { MVST = 0xb255, CLST = 0xb25d, SRST };

static uint64_t concrete_register(struct machine *machine, unsigned number) {
    return machine_concretize(machine, machine->registers[S390X_R0 + number]);
}

static void set_register(struct machine *machine, unsigned number, uint64_t bits) {
    machine->registers[S390X_R0 + number] = value_of(bits);
}

static struct value set_code(struct machine *machine, struct value code) {
    machine->registers[S390X_CC_OP] = value_of(S390X_SET);
    machine->registers[S390X_CC_DEP1] = code;
    return code;
}

static uint64_t concrete_address(struct machine *machine, uint64_t instruction, unsigned first) {
    unsigned base = s390x_field(instruction, first, 4);
    return (base ? concrete_register(machine, base) : 0) + s390x_field(instruction, first + 4, 12);
}

/* Faults before anything is changed. */
static void require(struct machine *machine, uint64_t address, uint64_t size, unsigned permission) {
    uint64_t extent = access_extent(machine, address, size, permission);
    if (extent < size) machine_fault_at(machine, value_of(address + extent));
}

/* Bytes move one at a time from the left, so a target that starts within the source repeats its start. */
static void move(struct machine *machine, uint64_t to, uint64_t from, uint64_t size) {
    uint64_t step = to - from - 1 < size ? to - from : size;
    for (uint64_t done = 0; done < size; done += step)
        access_copy(machine, to + done, from + done, MIN(step, size - done));
}

static struct value compare(struct machine *machine, uint64_t left, uint64_t right, unsigned size) {
    struct expr_pool *pool = machine->pool;
    struct value code = value_of(0);
    for (unsigned end = size, part = 0; end; end -= part) {
        part = (end - 1) % 8 + 1;
        struct value a = access_load(machine, value_of(left + end - part), part),
                     b = access_load(machine, value_of(right + end - part), part);
        code = value_ite(pool, value_eq(pool, a, b), code,
                         value_ite(pool, value_ult(pool, a, b), value_of(1), value_of(2)));
    }
    return code;
}

/* Returns whether any bit of the result is set. */
static struct value combine(struct machine *machine, enum operation operation, uint64_t to, uint64_t from,
                            unsigned size) {
    struct value any = value_of(0);
    if (operation == OP_XOR && to == from) {
        access_fill(machine, to, any, size);
        return any;
    }
    for (unsigned i = 0; i < size; i++) { /* a symbol is noticed before the first store */
        access_load(machine, value_of(to + i), 1);
        access_load(machine, value_of(from + i), 1);
    }
    for (unsigned i = 0; i < size; i++) {
        struct value byte = value_combine(machine->pool, operation, access_peek(machine, to + i, 1),
                                          access_peek(machine, from + i, 1));
        access_poke(machine, to + i, 1, byte);
        any = value_or(machine->pool, any, byte);
    }
    return value_ne(machine->pool, any, value_of(0));
}

static bool has_two_operands_in_storage(unsigned opcode) {
    return opcode == MVC || (opcode >= NC && opcode <= XC);
}

/* Forks once for each value of a symbolic address. */
static struct value run_on_storage(struct machine *machine, const struct value *unused,
                                   uint64_t instruction) {
    (void)unused;
    unsigned opcode = s390x_field(instruction, 0, 8), size = s390x_field(instruction, 8, 8) + 1;
    uint64_t first = concrete_address(machine, instruction, 16),
             second = concrete_address(machine, instruction, 32);
    require(machine, second, size, PERMIT_READ);
    require(machine, first, size, opcode == CLC ? PERMIT_READ : PERMIT_WRITE);
    if (opcode == CLC) return set_code(machine, compare(machine, first, second, size));
    if (opcode != MVC)
        return set_code(machine, combine(machine,
                                         opcode == NC   ? OP_AND
                                         : opcode == OC ? OP_OR
                                                        : OP_XOR,
                                         first, second, size));
    move(machine, first, second, size);
    return value_of(0);
}

/* The arguments are the target's address, and what is or-ed into its second byte. */
static struct value execute(struct machine *machine, const struct value *arguments, uint64_t unused) {
    (void)unused;
    uint64_t address = machine_concretize(machine, arguments[0]);
    require(machine, address, 2, PERMIT_EXECUTE);
    uint64_t opcode = machine_concretize(machine, access_peek(machine, address, 1));
    if (!has_two_operands_in_storage((unsigned)opcode))
        machine_fail(machine, "EXECUTE of an instruction with opcode %#x is not modelled", (unsigned)opcode);
    require(machine, address, 6, PERMIT_EXECUTE);
    uint64_t instruction = machine_concretize(machine, access_peek(machine, address, 6));
    return run_on_storage(machine, NULL, instruction | machine_concretize(machine, arguments[1]) << 32);
}

static bool holds(struct machine *machine, uint64_t address, struct value byte) {
    return machine_decide(machine, value_eq(machine->pool, access_load(machine, value_of(address), 1), byte));
}

/* These fork once for each place where they can stop. They never stop early, as a real processor may. */
static struct value run_on_string(struct machine *machine, const struct value *unused, uint64_t instruction) {
    (void)unused;
    struct expr_pool *pool = machine->pool;
    unsigned opcode = s390x_field(instruction, 0, 16), r1 = s390x_field(instruction, 24, 4),
             r2 = s390x_field(instruction, 28, 4);
    struct value wanted = value_extract(pool, machine->registers[S390X_R0], 0, 8);
    uint64_t second = concrete_register(machine, r2), length = 0;
    if (opcode == SRST) {
        for (;; second++) {
            if (machine_decide(machine, value_eq(pool, machine->registers[S390X_R0 + r1], value_of(second))))
                return set_code(machine, value_of(2));
            if (holds(machine, second, wanted)) break;
        }
        set_register(machine, r1, second);
        return set_code(machine, value_of(1));
    }
    uint64_t first = concrete_register(machine, r1);
    if (opcode == MVST) {
        while (!holds(machine, second + length, wanted)) length++;
        require(machine, first, length + 1, PERMIT_WRITE);
        move(machine, first, second, length + 1);
        set_register(machine, r1, first + length);
        return set_code(machine, value_of(1));
    }
    for (; holds(machine, first, access_load(machine, value_of(second), 1)); first++, second++)
        if (holds(machine, first, wanted)) return set_code(machine, value_of(0));
    struct value a = access_peek(machine, first, 1), b = access_peek(machine, second, 1);
    struct value is_less = value_or(pool, value_eq(pool, a, wanted),
                                    value_and(pool, value_ne(pool, b, wanted), value_ult(pool, a, b)));
    set_register(machine, r1, first);
    set_register(machine, r2, second);
    return set_code(machine, value_ite(pool, is_less, value_of(1), value_of(2)));
}

/* Each operand is a pair of registers, with an address and a length. The argument pads the target. */
static struct value move_long(struct machine *machine, const struct value *padding, uint64_t instruction) {
    unsigned r1 = s390x_field(instruction, 8, 4) & ~1U, r3 = s390x_field(instruction, 12, 4) & ~1U;
    uint64_t to = concrete_register(machine, r1), room = concrete_register(machine, r1 + 1);
    uint64_t from = concrete_register(machine, r3), size = concrete_register(machine, r3 + 1),
             moved = MIN(size, room);
    require(machine, from, moved, PERMIT_READ);
    require(machine, to, room, PERMIT_WRITE);
    move(machine, to, from, moved);
    access_fill(machine, to + moved, *padding, room - moved);
    set_register(machine, r1, to + room);
    set_register(machine, r1 + 1, 0);
    set_register(machine, r3, from + moved);
    set_register(machine, r3 + 1, size - moved);
    return set_code(machine, value_of(room == size ? 0 : room < size ? 1 : 2));
}

/* What MVC stores, from the source's bytes and the distance to the target. */
static struct value moved_bytes(struct machine *machine, const struct value *arguments, uint64_t size) {
    struct algebra in = algebra_running(machine);
    term result = arguments[0];
    if (value_low(arguments[1]) >= size) return result;
    for (unsigned distance = 1; distance < size; distance++) {
        term repeated = term_constant(in, 0);
        for (unsigned i = 0; i < size; i++)
            repeated =
                term_concat(in,
                            term_extract(in, arguments[0],
                                         8 * ((unsigned)size - 1 - ((unsigned)size - 1 - i) % distance), 8),
                            8, repeated, 8 * i);
        result = term_ite(in, term_with(in, OP_EQ, 64, arguments[1], distance), repeated, result);
    }
    return result;
}

/* Short operands are one load or store each. */
static bool build_short(struct lifter *lifter, uint64_t instruction) {
    unsigned opcode = s390x_field(instruction, 0, 8), size = s390x_field(instruction, 8, 8) + 1;
    bool clears = opcode == XC && s390x_field(instruction, 16, 16) == s390x_field(instruction, 32, 16);
    if (size > 8 || size & (size - 1) || !(opcode == MVC || opcode == CLC || clears)) return false;
    struct word first = s390x_address(lifter, instruction, 16),
                second = s390x_address(lifter, instruction, 32);
    struct operand data = clears ? operand_zero(lifter, 8 * size) : lifter_load(lifter, second, 8 * size);
    if (opcode == CLC) {
        s390x_flags_put(lifter, S390X_UNSIGNED_COMPARE, lifter_load(lifter, first, 8 * size).words[0],
                        data.words[0]);
        return true;
    }
    if (clears) {
        s390x_flags_set(lifter, data.words[0]);
    } else if (size > 1) {
        struct word arguments[] = {data.words[0], builder_apply(lifter->builder, OP_SUB, 64, first, second)};
        data.words[0] = lifter_pure(lifter, moved_bytes, size, 8 * size, arguments, 2);
    }
    lifter_store(lifter, first, data);
    return true;
}

static bool call(struct lifter *lifter, helper_function *function, uint64_t instruction,
                 const struct word *arguments, size_t count) {
    builder_call(lifter->builder, (struct helper_call){function, HELPER_REGISTERS, instruction, 2}, arguments,
                 count);
    lifter->stored = true;
    return true;
}

static bool build_execute(struct lifter *lifter, uint64_t instruction, struct word target) {
    unsigned r1 = s390x_field(instruction, 8, 4);
    struct word modifier =
        r1 ? builder_extract(lifter->builder, builder_get(lifter->builder, S390X_R0 + r1), 0, 8)
           : lifter_constant(lifter, 0);
    return call(lifter, execute, 0, (struct word[]){target, modifier}, 2);
}

bool s390x_storage(struct lifter *lifter, uint64_t instruction) {
    unsigned opcode = s390x_field(instruction, 0, 8), long_opcode = s390x_field(instruction, 0, 16);
    if (has_two_operands_in_storage(opcode))
        return build_short(lifter, instruction) || call(lifter, run_on_storage, instruction, NULL, 0);
    if (long_opcode == MVST || long_opcode == CLST || long_opcode == SRST)
        return call(lifter, run_on_string, instruction, NULL, 0);
    if (opcode == EX) return build_execute(lifter, instruction, s390x_indexed_address(lifter, instruction));
    if (opcode == EXRL && !s390x_field(instruction, 12, 4))
        return build_execute(lifter, instruction,
                             lifter_constant(lifter, lifter->address + 2 * (int64_t)(int32_t)instruction));
    if (opcode != MVCLE) return false;
    struct word padding = builder_extract(lifter->builder, s390x_address(lifter, instruction, 16), 0, 8);
    return call(lifter, move_long, instruction, &padding, 1);
}
