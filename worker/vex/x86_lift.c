/* x86 and x86-64: which instructions are left to VEX, and what its helpers stand for. */
#include "worker/vex/x86_lift.h"

/* How to build an instruction, and how long it is. */
struct correction {
    x86_handler *handler; /* NULL if VEX needs none */
    bool has_modrm;
    uint8_t immediate_size;
};

static struct correction bare(x86_handler *handler) { return (struct correction){handler, false, 0}; }
static struct correction with_modrm(x86_handler *handler) { return (struct correction){handler, true, 0}; }
static struct correction with_immediate(x86_handler *handler) {
    return (struct correction){handler, true, 1};
}

static struct correction find_correction(const struct x86_instruction *instruction) {
    unsigned extension = instruction->extension;
    switch (instruction->opcode) {
    case 0xcc:
    case 0xf1: return bare(x86_trap);
    case 0xcd: return (struct correction){x86_interrupt, false, 1};
    case 0xf4: return bare(x86_privileged);
    case 0xf6:
    case 0xf7: return with_modrm(extension >= 6 ? x86_divide : NULL);
    case X86_0F | 0x05: return bare(x86_system_call);
    case X86_0F | 0x0b: return bare(x86_invalid);
    case X86_0F | 0x0d:
    case (X86_0F | 0x18)...(X86_0F | 0x1f): return with_modrm(x86_nothing);
    case X86_0F | 0x31: return bare(x86_read_clock);
    case X86_0F | 0xa2: return bare(x86_cpuid);
    case X86_0F | 0xa3:
    case X86_0F | 0xab:
    case X86_0F | 0xb3:
    case X86_0F | 0xbb: return with_modrm(x86_test_bit);
    case X86_0F | 0xba: return with_immediate(extension >= 4 ? x86_test_bit : x86_invalid);
    case X86_0F | 0xb1: return with_modrm(x86_compare_exchange);
    default: return bare(NULL);
    }
}

void x86_translate(struct lifter *lifter, const struct x86_instruction *instruction) {
    struct decoded decoded;
    if (decoder_decode(&decoded, lifter->arch, lifter->address, instruction->code))
        translate_instruction(lifter, &decoded);
    else
        lifter_unsupported(lifter);
}

static void lift_instruction(struct lifter *lifter, const uint8_t code[DECODER_WINDOW]) {
    struct x86_instruction instruction = x86_parse(code, lifter->arch->word_size == 8);
    struct correction correction = find_correction(&instruction);
    struct decoded decoded;
    lifter->instruction = &instruction;
    lifter->layout = decoder_layout(lifter->arch);
    if (correction.handler) {
        unsigned length = correction.has_modrm ? x86_modrm_end(&instruction) : instruction.modrm_position;
        if (lifter_begin(lifter, length + correction.immediate_size))
            correction.handler(lifter, &instruction);
    } else if (decoder_decode(&decoded, lifter->arch, lifter->address, code)) {
        if (lifter_begin(lifter, decoded.length)) translate_instruction(lifter, &decoded);
    } else if (lifter_begin(lifter, X86_MAX_LENGTH)) {
        lifter_unsupported(lifter);
    }
    if (lifter->put_flags) x86_flags_discard_unused(lifter);
    lifter->instruction = NULL;
}

/* VEX always passes the thunk as the registers hold it. */
static struct operand ask_flags(struct lifter *lifter, IRExpr *const *arguments, unsigned question) {
    (void)arguments;
    return operand_of(x86_flags_ask(lifter, question), 64);
}

static struct operand ask_flags_32(struct lifter *lifter, IRExpr *const *arguments, unsigned question) {
    return operand_of(ask_flags(lifter, arguments, question).words[0], 32);
}

static struct operand ask_condition(struct lifter *lifter, IRExpr *const *arguments, unsigned unused) {
    (void)unused;
    uint64_t code;
    bool is_constant = builder_is_constant(lifter->builder, translate_word(lifter, arguments[0]), &code);
    g_assert(is_constant);
    return ask_flags(lifter, arguments, code);
}

/* The upper half of the result, which would report a bad selector, is 0. */
static struct operand add_segment_base(struct lifter *lifter, IRExpr *const *arguments, unsigned unused) {
    (void)unused;
    struct word offset = translate_word(lifter, arguments[3]);
    return operand_of(builder_apply(lifter->builder, OP_ADD, 32, offset, x86_segment_base(lifter)), 64);
}

static const struct known_call calls[] = {
    {"calculate_condition", ask_condition, 0},
    {"calculate_rflags_c", ask_flags, X86_BELOW},
    {"calculate_eflags_c", ask_flags_32, X86_BELOW},
    {"use_seg_selector", add_segment_base, 0},
    {"calculate_rflags_all", ask_flags, X86_ALL_FLAGS},
    {"calculate_eflags_all", ask_flags_32, X86_ALL_FLAGS},
    {NULL, NULL, 0},
};

const struct processor processor_x86 = {lift_instruction, calls, NULL};
