/* Integer instructions that VEX gets wrong, or says in a way that would burden the solver. */
#include "worker/arch/x86_family.h"
#include "worker/state/access.h"
#include "worker/state/driver.h"
#include "worker/vex/algebra.h"
#include "worker/vex/division.h"
#include "worker/vex/x86_lift.h"

void x86_divide(struct lifter *lifter, const struct x86_instruction *instruction) {
    struct algebra in = algebra_building(lifter->builder);
    unsigned width = instruction->opcode == 0xf6 ? 8 : instruction->width;
    struct word high = width == 8 ? builder_extract(in.builder, x86_get(lifter, X86_AX, 16), 8, 8)
                                  : x86_get(lifter, X86_DX, width);
    struct word low = x86_get(lifter, X86_AX, width);
    struct divided result =
        division_build(lifter, width, instruction->extension == 7, high, low, x86_read(lifter, width));
    if (width == 8) {
        x86_put(lifter, X86_AX, 16, builder_concat(in.builder, result.remainder, 8, result.quotient, 8));
    } else {
        x86_put(lifter, X86_AX, width, result.quotient);
        x86_put(lifter, X86_DX, width, result.remainder);
    }
}

/* bt, bts, btr and btc. VEX clears ZF, and takes a register through the stack. */
void x86_test_bit(struct lifter *lifter, const struct x86_instruction *instruction) {
    enum { TEST, SET, RESET, COMPLEMENT };
    struct builder *builder = lifter->builder;
    unsigned width = instruction->width, whole = 8 * lifter->arch->word_size;
    bool immediate = instruction->opcode == (X86_0F | 0xba);
    unsigned action = (immediate ? instruction->extension : instruction->opcode >> 3) & 3;
    struct word number = immediate ? lifter_constant(lifter, x86_immediate(lifter) & (width - 1))
                                   : x86_get(lifter, x86_reg_field(instruction), width);
    struct word address = {0}, bits;
    if (instruction->in_memory) {
        struct word bytes =
            lifter_apply(lifter, OP_ASHR, whole, builder_sext(builder, number, width, whole), 3);
        address = builder_apply(builder, OP_ADD, whole, x86_address(lifter),
                                lifter_apply(lifter, OP_AND, whole, bytes, -(uint64_t)(width / 8)));
        bits = lifter_load(lifter, address, width).words[0];
    } else {
        bits = x86_read(lifter, width);
    }
    number = lifter_apply(lifter, OP_AND, width, number, width - 1);
    x86_flags_set_carry(lifter,
                        builder_extract(builder, builder_apply(builder, OP_LSHR, width, bits, number), 0, 1));
    if (action == TEST) return;

    struct word mask = builder_apply(builder, OP_SHL, width, lifter_constant(lifter, 1), number);
    if (action == RESET) mask = builder_apply(builder, OP_NOT, width, mask, mask);
    bits = builder_apply(builder,
                         action == SET     ? OP_OR
                         : action == RESET ? OP_AND
                                           : OP_XOR,
                         width, bits, mask);
    if (instruction->in_memory)
        lifter_store(lifter, address, operand_of(bits, width));
    else
        x86_write(lifter, width, bits);
}

/* When it succeeds, it does not write the accumulator. VEX clears the upper half. */
void x86_compare_exchange(struct lifter *lifter, const struct x86_instruction *instruction) {
    struct builder *builder = lifter->builder;
    unsigned accumulator = x86_slot(lifter->arch, X86_AX);
    struct word before = builder_get(builder, accumulator);
    x86_translate(lifter, instruction);
    if (instruction->in_memory && instruction->width == 32)
        builder_put(
            builder, accumulator,
            builder_ite(builder, x86_flags_ask(lifter, X86_ZERO), before, builder_get(builder, accumulator)));
}

/* xadd of a register with itself leaves the sum. VEX leaves the old value, on x86. */
void x86_exchange_add(struct lifter *lifter, const struct x86_instruction *instruction) {
    unsigned width = instruction->opcode & 1 ? instruction->width : 8;
    struct word sum = builder_apply(lifter->builder, OP_ADD, width, x86_read(lifter, width),
                                    x86_get(lifter, x86_reg_field(instruction), width));
    x86_translate(lifter, instruction);
    x86_write(lifter, width, sum);
}

/* lea, movzx and movsx with operands of 16 bits. */
void x86_move_word(struct lifter *lifter, const struct x86_instruction *instruction) {
    x86_put(lifter, x86_reg_field(instruction), 16,
            instruction->opcode == 0x8d ? x86_address(lifter) : x86_read(lifter, 16));
}

/* xlat. */
void x86_look_up(struct lifter *lifter, const struct x86_instruction *instruction) {
    (void)instruction;
    unsigned whole = 8 * lifter->arch->word_size;
    struct word table = builder_apply(lifter->builder, OP_ADD, whole, x86_get(lifter, X86_BX, whole),
                                      x86_segment_base(lifter));
    struct word address = builder_apply(lifter->builder, OP_ADD, whole, table, x86_get(lifter, X86_AX, 8));
    x86_put(lifter, X86_AX, 8, lifter_load(lifter, address, 8).words[0]);
}

/* popcnt, tzcnt, lzcnt, bsf and bsr. The last two do not write at all when there is no bit to find. */
void x86_count_bits(struct lifter *lifter, const struct x86_instruction *instruction) {
    struct builder *builder = lifter->builder;
    unsigned width = instruction->width, target = x86_reg_field(instruction),
             slot = x86_slot(lifter->arch, target);
    enum operation operation = instruction->opcode == 0x1b8   ? OP_POPCOUNT
                               : instruction->opcode == 0x1bc ? OP_CTZ
                                                              : OP_CLZ;
    struct word bits = x86_read(lifter, width), before = builder_get(builder, slot);
    struct word count = builder_apply(builder, operation, width, bits, bits);
    struct word none = lifter_apply(lifter, OP_EQ, width, bits, 0);
    bool scans = instruction->repeat != 0xf3;
    if (scans && operation == OP_CLZ) count = lifter_apply(lifter, OP_XOR, width, count, width - 1);
    x86_put(lifter, target, width, count);
    if (scans) builder_put(builder, slot, builder_ite(builder, none, before, builder_get(builder, slot)));
    if (scans || operation == OP_POPCOUNT)
        x86_flags_set(lifter, builder_concat(builder, none, 1, lifter_constant(lifter, 0), X86_ZF));
    else
        x86_flags_set(lifter,
                      builder_concat(builder, lifter_apply(lifter, OP_EQ, width, count, 0), 1, none, X86_ZF));
}

static term rotation_count(struct lifter *lifter, const struct x86_instruction *instruction, unsigned width) {
    struct word count =
        instruction->opcode >= 0xd2
            ? x86_get(lifter, X86_CX, 8)
            : lifter_constant(lifter, instruction->opcode >= 0xd0 ? 1 : x86_immediate(lifter));
    return term_of_word(lifter_apply(lifter, OP_AND, 8, count, width == 64 ? 63 : 31));
}

/* rcl and rcr, which VEX leaves to a helper for concrete values. */
void x86_rotate_through_carry(struct lifter *lifter, const struct x86_instruction *instruction) {
    struct algebra in = algebra_building(lifter->builder);
    unsigned width = instruction->opcode & 1 ? instruction->width : 8;
    bool left = instruction->extension == 2;
    term bits = term_of_word(x86_read(lifter, width)),
         flags = term_of_word(x86_flags_ask(lifter, X86_ALL_FLAGS));
    term count = rotation_count(lifter, instruction, width),
         carry = term_of_word(x86_flags_ask(lifter, X86_BELOW));

    /* Both are a left rotation, by `up`, of the width + 1 bits that have the carry at the top. */
    term period = term_constant(in, width + 1),
         up = width < 32 ? term_apply(in, OP_UREM, 8, count, period) : count;
    if (!left) up = term_apply(in, OP_SUB, 8, period, up);
    term down = term_apply(in, OP_SUB, 8, period, up);
    term result = term_apply(in, OP_OR, width, term_apply(in, OP_SHL, width, bits, up),
                             term_apply(in, OP_LSHR, width, bits, down));
    result = term_apply(in, OP_OR, width, result,
                        term_apply(in, OP_SHL, width, carry, term_with(in, OP_SUB, 8, up, 1)));
    term moved = term_with(in, OP_ULT, 8, term_with(in, OP_SUB, 8, up, 1), width);
    carry = term_ite(in, moved,
                     term_bit(in, term_apply(in, OP_LSHR, width, bits, term_with(in, OP_SUB, 8, down, 1)), 0),
                     carry);

    term overflow = term_apply(in, OP_XOR, 1, term_bit(in, result, width - 1),
                               left ? carry : term_bit(in, result, width - 2));
    term changed =
        term_concat(in, overflow, 1,
                    term_concat(in, term_extract(in, flags, 1, X86_OF - 1), X86_OF - 1, carry, 1), X86_OF);
    x86_write(lifter, width, term_word(result));
    x86_flags_set(lifter, term_word(term_ite(in, term_with(in, OP_EQ, 8, count, 0), flags, changed)));
}

enum { REPEAT_COUNT, REPEAT_TARGET, REPEAT_DIRECTION, REPEAT_SOURCE, REPEAT_ARGUMENTS };

/* How many bytes the whole repetition writes, or 0 unless it is sure to go forward without a fault. A
 * watcher must see each access. */
static uint64_t repeated_bytes(struct machine *machine, const struct value *arguments, unsigned size) {
    uint64_t bytes;
    if (driver_of(machine)->watcher || !values_are_concrete(arguments, REPEAT_SOURCE) ||
        arguments[REPEAT_DIRECTION].bits != 1 ||
        __builtin_mul_overflow(arguments[REPEAT_COUNT].bits, size, &bytes))
        return 0;
    return access_extent(machine, arguments[REPEAT_TARGET].bits, bytes, PERMIT_WRITE) == bytes ? bytes : 0;
}

static struct value fill_at_once(struct machine *machine, const struct value *arguments, uint64_t size) {
    uint64_t bytes = repeated_bytes(machine, arguments, size), target = arguments[REPEAT_TARGET].bits;
    struct value data = arguments[REPEAT_SOURCE];
    if (size == 1 || value_is(data, 0))
        access_fill(machine, target, data, bytes);
    else
        for (uint64_t done = 0; done < bytes; done += size) access_poke(machine, target + done, size, data);
    return value_of(bytes);
}

static struct value copy_at_once(struct machine *machine, const struct value *arguments, uint64_t size) {
    uint64_t bytes = repeated_bytes(machine, arguments, size), target = arguments[REPEAT_TARGET].bits;
    struct value source = arguments[REPEAT_SOURCE];
    if (source.expr || target - source.bits < bytes ||
        access_extent(machine, source.bits, bytes, PERMIT_READ) < bytes)
        return value_of(0);
    access_copy(machine, target, source.bits, bytes);
    return value_of(bytes);
}

/* rep movs and rep stos are done at once if that is safe. Otherwise the writes here change nothing, and VEX's
 * loop takes one element at a time. */
void x86_repeat(struct lifter *lifter, const struct x86_instruction *instruction) {
    struct builder *builder = lifter->builder;
    if (instruction->short_address || instruction->segment) {
        lifter_unsupported(lifter);
        return;
    }
    if (lifter->survey) { /* a step of its own for each element, with its accesses in sight */
        x86_translate(lifter, instruction);
        return;
    }
    unsigned width = instruction->opcode & 1 ? instruction->width : 8, whole = 8 * lifter->arch->word_size;
    bool copies = instruction->opcode < 0xaa;
    struct word arguments[REPEAT_ARGUMENTS] = {x86_get(lifter, X86_CX, whole), x86_get(lifter, X86_DI, whole),
                                               builder_get(builder, X86_FAMILY_DFLAG),
                                               copies ? x86_get(lifter, X86_SI, whole)
                                                      : x86_get(lifter, X86_AX, width)};
    struct word bytes = lifter_effect(lifter, copies ? copy_at_once : fill_at_once, width / 8, whole,
                                      arguments, REPEAT_ARGUMENTS);
    x86_put(lifter, X86_CX, whole,
            builder_ite(builder, lifter_apply(lifter, OP_EQ, whole, bytes, 0), arguments[REPEAT_COUNT],
                        lifter_constant(lifter, 0)));
    x86_put(lifter, X86_DI, whole, builder_apply(builder, OP_ADD, whole, arguments[REPEAT_TARGET], bytes));
    if (copies)
        x86_put(lifter, X86_SI, whole,
                builder_apply(builder, OP_ADD, whole, arguments[REPEAT_SOURCE], bytes));
    x86_translate(lifter, instruction);
}
