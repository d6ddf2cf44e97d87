/* Instructions that enter the kernel, ask about the processor, or move the flags through the stack. */
#include "worker/arch/amd64.h"
#include "worker/state/access.h"
#include "worker/vex/algebra.h"
#include "worker/vex/x86_lift.h"

#include <signal.h>

void x86_invalid(struct lifter *lifter, const struct x86_instruction *instruction) {
    (void)instruction;
    lifter_fault(lifter, SIGILL);
}

void x86_privileged(struct lifter *lifter, const struct x86_instruction *instruction) {
    (void)instruction;
    lifter_fault(lifter, SIGSEGV);
}

void x86_unsupported(struct lifter *lifter, const struct x86_instruction *instruction) {
    (void)instruction;
    lifter_unsupported(lifter);
}

void x86_nothing(struct lifter *lifter, const struct x86_instruction *instruction) {
    (void)lifter, (void)instruction;
}

/* A trap comes after its instruction, and that is where a handler returns to. */
void x86_trap(struct lifter *lifter, const struct x86_instruction *instruction) {
    (void)instruction;
    builder_instruction(lifter->builder, lifter->next);
    lifter_fault(lifter, SIGTRAP);
}

void x86_interrupt(struct lifter *lifter, const struct x86_instruction *instruction) {
    enum { BREAKPOINT = 3, LINUX = 0x80 };
    uint8_t vector = x86_immediate(lifter);
    if (vector == BREAKPOINT)
        x86_trap(lifter, instruction);
    else if (vector != LINUX)
        x86_privileged(lifter, instruction);
    else if (instruction->long_mode)
        lifter_fail(lifter, "32-bit system call in a 64-bit program");
    else
        lifter->ending.kind = ENDING_SYSTEM_CALL;
}

/* In EFLAGS. */
enum { ALWAYS_SET = 0x202, SINGLE_STEP = 8, DIRECTION = 10, ALIGNMENT_CHECK = 18, IDENTIFICATION = 21 };

static struct word whole_flags(struct lifter *lifter) {
    struct algebra in = algebra_building(lifter->builder);
    term backwards = term_bit(in, term_of_word(builder_get(in.builder, X86_FAMILY_DFLAG)), 1);
    term flags = term_with(in, OP_OR, 32, term_of_word(x86_flags_ask(lifter, X86_ALL_FLAGS)), ALWAYS_SET);
    flags = term_apply(in, OP_OR, 32, flags, term_with(in, OP_SHL, 32, backwards, DIRECTION));
    flags =
        term_concat(in, term_of_word(builder_get(in.builder, X86_FAMILY_ACFLAG)), 1, flags, ALIGNMENT_CHECK);
    return term_word(
        term_concat(in, term_of_word(builder_get(in.builder, X86_FAMILY_IDFLAG)), 1, flags, IDENTIFICATION));
}

static unsigned pushed_width(const struct lifter *lifter) {
    return x86_current(lifter)->width == 16 ? 16 : 8 * lifter->arch->word_size;
}

static struct word move_stack(struct lifter *lifter, int bytes) {
    unsigned whole = 8 * lifter->arch->word_size;
    struct word top = lifter_apply(lifter, OP_ADD, whole, x86_get(lifter, X86_SP, whole), bytes);
    x86_put(lifter, X86_SP, whole, top);
    return top;
}

void x86_enter(struct lifter *lifter, const struct x86_instruction *instruction) {
    const uint8_t *operands = instruction->code + instruction->modrm_position;
    unsigned whole = 8 * lifter->arch->word_size, nesting = operands[2] % 32;
    if (nesting || instruction->width == 16) {
        lifter_unsupported(lifter);
        return;
    }
    struct word frame = move_stack(lifter, -(int)whole / 8);
    lifter_store(lifter, frame, operand_of(x86_get(lifter, X86_BP, whole), whole));
    x86_put(lifter, X86_BP, whole, frame);
    move_stack(lifter, -(operands[0] | operands[1] << 8));
}

void x86_push_flags(struct lifter *lifter, const struct x86_instruction *instruction) {
    (void)instruction;
    unsigned width = pushed_width(lifter);
    lifter_store(lifter, move_stack(lifter, -(int)width / 8), operand_of(whole_flags(lifter), width));
}

static struct value refuse_single_step(struct machine *machine, const struct value *wanted, uint64_t unused) {
    (void)unused;
    if (machine_decide(machine, *wanted)) machine_fail(machine, "the trap flag is not modelled");
    return value_of(0);
}

void x86_pop_flags(struct lifter *lifter, const struct x86_instruction *instruction) {
    (void)instruction;
    struct builder *builder = lifter->builder;
    unsigned width = pushed_width(lifter), whole = 8 * lifter->arch->word_size;
    struct word flags = lifter_load(lifter, x86_get(lifter, X86_SP, whole), width).words[0];
    struct word single_step = builder_extract(builder, flags, SINGLE_STEP, 1);
    lifter_effect(lifter, refuse_single_step, 0, 1, &single_step, 1);
    move_stack(lifter, (int)width / 8);
    x86_flags_set(lifter, builder_extract(builder, flags, 0, X86_OF + 1));
    builder_put(builder, X86_FAMILY_DFLAG,
                builder_ite(builder, builder_extract(builder, flags, DIRECTION, 1),
                            lifter_constant(lifter, bits_mask(whole)), lifter_constant(lifter, 1)));
    if (width == 16) return;
    struct word checks_alignment = builder_extract(builder, flags, ALIGNMENT_CHECK, 1);
    lifter_assume_if(lifter, checks_alignment, "the alignment-check flag has no effect");
    builder_put(builder, X86_FAMILY_ACFLAG, checks_alignment);
    builder_put(builder, X86_FAMILY_IDFLAG, builder_extract(builder, flags, IDENTIFICATION, 1));
}

/* On x86-64, where Linux's selectors never change. */
void x86_read_segment(struct lifter *lifter, const struct x86_instruction *instruction) {
    static const uint8_t selectors[] = {0, 0x33, 0x2b, 0, 0, 0}; /* es, cs, ss, ds, fs, gs */
    if (instruction->extension < sizeof selectors)
        x86_write(lifter, instruction->in_memory ? 16 : instruction->width,
                  lifter_constant(lifter, selectors[instruction->extension]));
    else
        x86_invalid(lifter, instruction);
}

/* VEX forgets r11. */
void x86_system_call(struct lifter *lifter, const struct x86_instruction *instruction) {
    if (!instruction->long_mode) {
        lifter_unsupported(lifter);
        return;
    }
    builder_put(lifter->builder, AMD64_RCX, lifter_constant(lifter, lifter->next));
    builder_put(lifter->builder, AMD64_R11, whole_flags(lifter));
    lifter->ending.kind = ENDING_SYSTEM_CALL;
}

/* The first x86-64, with nothing beyond SSE2, so that libraries choose their plainest code. */
static const struct cpuid_leaf {
    uint32_t number;
    uint32_t registers[4]; /* eax, ecx, edx, ebx */
} cpuid_leaves[] = {
    {0x00000000, {0x00000001, 0x444d4163, 0x69746e65, 0x68747541}}, /* "AuthenticAMD" */
    {0x00000001, {0x00000f5a, 0x00000000, 0x078bfbff, 0x00000800}},
    {0x80000000, {0x80000008, 0x444d4163, 0x69746e65, 0x68747541}},
    {0x80000001, {0x00000f5a, 0x00000001, 0x2193fbff, 0x00000000}},
    {0x80000005, {0xff08ff08, 0x40020140, 0x40020140, 0xff20ff20}}, /* 64 KiB in each first-level cache */
    {0x80000006, {0x00000000, 0x04008140, 0x00000000, 0x42004200}}, /* 1 MiB in the second */
    {0x80000008, {0x00003028, 0x00000000, 0x00000000, 0x00000000}}, /* address widths */
};

static struct value identify(struct machine *machine, const struct value *leaf, uint64_t number) {
    struct value found = value_of(0);
    for (size_t i = 0; i < G_N_ELEMENTS(cpuid_leaves); i++)
        found = value_ite(machine->pool, value_eq(machine->pool, *leaf, value_of(cpuid_leaves[i].number)),
                          value_of(cpuid_leaves[i].registers[number]), found);
    return found;
}

/* Libraries ask only to choose among equal routines, and so does a static C library before it sets up TLS. */
static struct value assume_processor(struct machine *machine, const struct value *arguments,
                                     uint64_t unused) {
    (void)arguments, (void)unused;
    if (access_region_at(machine, machine->address)->traits & REGION_PROGRAM &&
        !value_is(machine->registers[machine->arch->thread_pointer], 0))
        machine_assume(machine, "cpuid shows a processor with nothing beyond SSE2");
    return value_of(0);
}

void x86_cpuid(struct lifter *lifter, const struct x86_instruction *instruction) {
    (void)instruction;
    lifter_effect(lifter, assume_processor, 0, 1, NULL, 0);
    struct word leaf = x86_get(lifter, X86_AX, 32);
    for (unsigned number = X86_AX; number <= X86_BX; number++)
        x86_put(lifter, number, 32, lifter_pure(lifter, identify, number, 32, &leaf, 1));
}

/* glibc's loader times itself in every run, for statistics that nothing depends on. */
void x86_read_clock(struct lifter *lifter, const struct x86_instruction *instruction) {
    struct builder *builder = lifter->builder;
    struct word ticks = lifter_read_clock(lifter, X86_FAMILY_TSC);
    x86_put(lifter, X86_AX, 32, builder_extract(builder, ticks, 0, 32));
    x86_put(lifter, X86_DX, 32, builder_extract(builder, ticks, 32, 32));
    bool gives_processor = instruction->opcode == (X86_0F | 0x01);
    if (gives_processor) x86_put(lifter, X86_CX, 32, lifter_constant(lifter, 0));
}
