#include "worker/state/access.h"
#include "worker/state/float_flags.h"
#include "worker/vex/survey.h"

#include <elf.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>

static const struct processor *processor_of(const struct arch *arch) {
    switch (arch->elf_machine) {
    case EM_X86_64:
    case EM_386: return &processor_x86;
    case EM_MIPS: return &processor_mips;
    case EM_S390: return &processor_s390x;
    case EM_AARCH64: return &processor_aarch64;
    case EM_ARM: return &processor_arm;
    case EM_PPC64: return &processor_ppc64;
    default: g_assert_not_reached();
    }
}

bool lifter_begin(struct lifter *lifter, unsigned length) {
    if (length > lifter->available) return false;
    lifter->next = lifter->address + length;
    builder_instruction(lifter->builder, lifter->address);
    if (lifter->survey) survey_instruction(lifter);
    return true;
}

static void end_unreachably(struct lifter *lifter) {
    lifter->ending = (struct ending){.kind = ENDING_JUMP, .word = lifter_constant(lifter, lifter->next)};
}

void lifter_fault(struct lifter *lifter, int signal) {
    builder_fault_if(lifter->builder, lifter_constant(lifter, 1), signal);
    end_unreachably(lifter);
}

static struct value fail(struct machine *machine, const struct value *arguments, uint64_t message) {
    (void)arguments;
    machine_fail(machine, "%s", (const char *)(uintptr_t)message);
}

void lifter_fail(struct lifter *lifter, const char *message) {
    lifter_effect(lifter, fail, (uintptr_t)message, 1, NULL, 0);
    end_unreachably(lifter);
}

void lifter_unsupported(struct lifter *lifter) { lifter_fail(lifter, LIFT_UNSUPPORTED); }

static struct value bypass(struct machine *machine, const struct value *width, uint64_t option) {
    char what[64];
    g_snprintf(what, sizeof what, "part of the instruction at 0x%" PRIx64, machine->address);
    if (!machine_bypasses(machine, (unsigned)option, what)) machine_fail(machine, LIFT_UNSUPPORTED);
    return machine_unknown(machine, (unsigned)width->bits);
}

struct operand lifter_bypass(struct lifter *lifter, unsigned option, unsigned width) {
    struct operand result = {.width = width};
    struct word each = lifter_constant(lifter, MIN(width, 64));
    for (unsigned i = 0; i < operand_words(width); i++)
        result.words[i] = lifter_effect(lifter, bypass, option, MIN(width, 64), &each, 1);
    return result;
}

bool lifter_lift_word(struct lifter *lifter, const struct encoding *table, const uint8_t *code) {
    uint32_t bits = 0;
    memcpy(&bits, code, sizeof bits);
    if (!lifter_begin(lifter, sizeof bits)) return false;
    if (lifter->address % sizeof bits)
        lifter_fault(lifter, SIGBUS);
    else if (!lifter_build_encoding(lifter, table, bits))
        translate_code(lifter, code);
    return true;
}

bool lifter_build_encoding(struct lifter *lifter, const struct encoding *table, uint32_t bits) {
    for (; table->mask; table++)
        if ((bits & table->mask) == table->match && table->build(lifter, bits)) return true;
    return false;
}

bool lifter_build_nothing(G_GNUC_UNUSED struct lifter *lifter, G_GNUC_UNUSED uint32_t bits) { return true; }

bool lifter_build_illegal(struct lifter *lifter, G_GNUC_UNUSED uint32_t bits) {
    lifter_fault(lifter, SIGILL);
    return true;
}

bool lifter_build_trap(struct lifter *lifter, G_GNUC_UNUSED uint32_t bits) {
    lifter_fault(lifter, SIGTRAP);
    return true;
}

bool lifter_build_unsupported(struct lifter *lifter, G_GNUC_UNUSED uint32_t bits) {
    lifter_unsupported(lifter);
    return true;
}

static struct value assume_if(struct machine *machine, const struct value *condition, uint64_t assumption) {
    if (machine_admits(machine, *condition)) machine_assume(machine, (const char *)(uintptr_t)assumption);
    return value_of(0);
}

void lifter_assume_if(struct lifter *lifter, struct word condition, const char *assumption) {
    lifter_effect(lifter, assume_if, (uintptr_t)assumption, 1, &condition, 1);
}

static struct value read_float_flags(struct machine *machine, G_GNUC_UNUSED const struct value *arguments,
                                     uint64_t mask) {
    return float_flags_read(machine, (uint32_t)mask);
}

struct word lifter_with_float_flags(struct lifter *lifter, struct word status, uint32_t mask) {
    return builder_apply(lifter->builder, OP_OR, 64, status,
                         lifter_effect(lifter, read_float_flags, mask, 32, NULL, 0));
}

static struct value assume_clock(struct machine *machine, const struct value *arguments, uint64_t unused) {
    (void)arguments, (void)unused;
    if (!(access_region_at(machine, machine->address)->traits & REGION_LOADER))
        machine_assume(machine, "the time-stamp counter moves only when it is read");
    return value_of(0);
}

struct word lifter_read_clock(struct lifter *lifter, unsigned slot) {
    enum { TICKS_PER_READ = 32 };
    lifter_effect(lifter, assume_clock, 0, 1, NULL, 0);
    struct word ticks = lifter_apply(lifter, OP_ADD, 64, builder_get(lifter->builder, slot), TICKS_PER_READ);
    builder_put(lifter->builder, slot, ticks);
    return ticks;
}

/* False, with nothing built, if the instruction may reach past the end of the code. */
static bool lift_instruction(struct lifter *lifter, const struct lift_request *request) {
    size_t position = lifter->next - request->address;
    lifter->address = lifter->next;
    lifter->available = request->size - position;
    lifter->rounding_slot = ARCH_NO_SLOT;
    lifter->vector_alignment = 0;
    lifter->put_flags = false;

    uint8_t padded[DECODER_WINDOW];
    const uint8_t *code = request->code + position;
    if (lifter->available < DECODER_WINDOW) {
        memset(padded, 0, sizeof padded);
        code = memcpy(padded, code, lifter->available);
    }
    lifter->processor->lift_instruction(lifter, code);
    return lifter->next != lifter->address;
}

static bool may_go_on(const struct lifter *lifter, const struct lift_request *request, unsigned count) {
    return lifter->ending.kind == ENDING_NONE && count < request->max_instructions &&
           lifter->next - request->address < request->size &&
           !(lifter->stored && request->code_is_writable) && !lifter_stops_at(lifter, lifter->next);
}

static void end_block(struct lifter *lifter) {
    const struct ending *ending = &lifter->ending;
    switch (ending->kind) {
    case ENDING_NONE: builder_jump(lifter->builder, lifter_constant(lifter, lifter->next)); break;
    case ENDING_JUMP: builder_jump(lifter->builder, ending->word); break;
    case ENDING_BRANCH:
        builder_branch(lifter->builder, ending->word, ending->taken, ending->otherwise);
        break;
    case ENDING_SYSTEM_CALL: builder_system_call(lifter->builder, lifter->next); break;
    }
}

size_t lift_block(struct builder *builder, const struct lift_request *request) {
    struct lifter lifter = {
        .builder = builder,
        .request = request,
        .arch = request->arch,
        .processor = processor_of(request->arch),
        .survey = request->survey,
        .next = request->address,
        .layout = decoder_layout(request->arch),
    };
    if (request->arch->mode_slot) builder_know(builder, request->arch->mode_slot, request->mode);
    if (!lift_instruction(&lifter, request)) return 0;
    for (unsigned count = 1; may_go_on(&lifter, request, count); count++)
        if (!lift_instruction(&lifter, request)) break;
    if (lifter.survey) survey_ending(&lifter);
    end_block(&lifter);
    return lifter.next - request->address;
}
