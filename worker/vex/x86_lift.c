/* x86 and x86-64: which instructions are left to VEX, and what its helpers stand for.
 *
 * An opcode is written as one number, as x86_instruction.h explains: 0x1a2 is 0f a2, and 0x360 is 0f 3a 60.
 */
#include "worker/vex/x86_lift.h"

#include "worker/arch/x86_family.h"

#include <string.h>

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

static bool is_x87(unsigned opcode) { return opcode >= 0xd8 && opcode <= 0xdf; }

static bool is_vector(unsigned opcode) {
    switch (opcode) {
    case 0x110 ... 0x117:
    case 0x128 ... 0x12f:
    case 0x150 ... 0x17f:
    case 0x1c2 ... 0x1c6:
    case 0x1d0 ... 0x1fe: return true;
    default: return opcode >= X86_0F38;
    }
}

/* VEX checks the alignment of only some of the SSE instructions that need it. */
static bool needs_alignment(const struct x86_instruction *instruction) {
    switch (instruction->opcode) {
    case 0x110:
    case 0x111:
    case 0x1f0:
    case 0x1f7:
    case 0x360 ... 0x363: return false;
    case 0x16f:
    case 0x17f: return instruction->selector != 0xf3;
    default: return instruction->opcode < X86_AVX;
    }
}

static bool may_lock(const struct x86_instruction *instruction) {
    unsigned opcode = instruction->opcode, extension = instruction->extension;
    if (!instruction->in_memory) return false;
    switch (opcode) {
    case 0x00 ... 0x31: return opcode % 8 < 2;
    case 0x80 ... 0x83: return extension != 7;
    case 0xf6 ... 0xf7: return extension == 2 || extension == 3;
    case 0xfe ... 0xff: return extension < 2;
    case 0x1ba: return extension > 4;
    case 0x1c7: return extension == 1;
    case 0x86 ... 0x87:
    case 0x1ab:
    case 0x1b0 ... 0x1b1:
    case 0x1b3:
    case 0x1bb:
    case 0x1c0 ... 0x1c1: return true;
    default: return false;
    }
}

/* One-byte opcodes that only 32-bit code has. */
static bool is_retired(unsigned opcode) {
    static const uint8_t retired[] = {0x06, 0x07, 0x0e, 0x16, 0x17, 0x1e, 0x1f, 0x27, 0x2f, 0x37,
                                      0x3f, 0x60, 0x61, 0x82, 0x9a, 0xce, 0xd4, 0xd5, 0xd6, 0xea};
    return opcode < X86_0F && memchr(retired, (int)opcode, sizeof retired);
}

static struct correction correct_one_byte(const struct x86_instruction *instruction) {
    unsigned opcode = instruction->opcode, extension = instruction->extension;
    bool through_carry = extension == 2 || extension == 3;
    if (instruction->long_mode && is_retired(opcode)) return bare(x86_invalid);
    switch (opcode) {
    case 0x27:
    case 0x2f:
    case 0x37:
    case 0x3f: return bare(x86_adjust_decimal);
    case 0xd4 ... 0xd5: return (struct correction){x86_change_base, false, 1};
    case 0x6c ... 0x6f: /* ins, outs */
    case 0xe4 ... 0xe7: /* in, out */
    case 0xec ... 0xef:
    case 0xf4:                                       /* hlt */
    case 0xfa ... 0xfb: return bare(x86_privileged); /* cli, sti */
    case 0x8c: return with_modrm(instruction->long_mode ? x86_read_segment : NULL);
    case 0x8d:
        if (!instruction->in_memory) return with_modrm(x86_invalid);
        return with_modrm(instruction->width == 16 && !instruction->segment ? x86_move_word : NULL);
    case 0x8e: return with_modrm(instruction->long_mode ? x86_unsupported : NULL);
    case 0x9c: return bare(x86_push_flags);
    case 0x9d: return bare(x86_pop_flags);
    case 0xa4 ... 0xa5:
    case 0xaa ... 0xab: return bare(instruction->repeat == 0xf3 ? x86_repeat : NULL);
    case 0xc0 ... 0xc1: return with_immediate(through_carry ? x86_rotate_through_carry : NULL);
    case 0xd0 ... 0xd3: return with_modrm(through_carry ? x86_rotate_through_carry : NULL);
    case 0xc8: return (struct correction){x86_enter, false, 3};
    case 0xca ... 0xcb: /* far returns */
    case 0xcf: return bare(x86_unsupported);
    case 0xcc:
    case 0xf1: return bare(x86_trap);
    case 0xcd: return (struct correction){x86_interrupt, false, 1};
    case 0xd7: return bare(instruction->short_address ? NULL : x86_look_up);
    case 0xd8 ... 0xdf: return with_modrm(x86_x87);
    case 0xf6 ... 0xf7: return with_modrm(extension >= 6 ? x86_divide : NULL);
    case 0xfe: return with_modrm(extension >= 2 ? x86_invalid : NULL);
    case 0xff:
        if (extension == 3 || extension == 5) /* far calls and jumps */
            return with_modrm(instruction->in_memory ? x86_unsupported : x86_invalid);
        return with_modrm(extension == 7 ? x86_invalid : NULL);
    case 0x9a:
    case 0xea: return bare(x86_unsupported);
    default: return bare(NULL);
    }
}

static struct correction correct_escaped(const struct x86_instruction *instruction) {
    enum { XGETBV = 0xd0, RDTSCP = 0xf9 };
    switch (instruction->opcode) {
    case 0x100:
    case 0x102 ... 0x103: /* descriptor tables */
    case 0x134: return bare(x86_unsupported);
    case 0x101:
        if (instruction->modrm == XGETBV) return with_modrm(x86_translate);
        return with_modrm(instruction->modrm == RDTSCP ? x86_read_clock : x86_unsupported);
    case 0x105: return bare(x86_system_call);
    case 0x106 ... 0x109: /* control registers, caches and counters */
    case 0x120 ... 0x123:
    case 0x130:
    case 0x132 ... 0x133: return bare(x86_privileged);
    case 0x104:
    case 0x10a ... 0x10c: /* ud2 is among these */
    case 0x124 ... 0x127:
    case 0x1b9:
    case 0x1ff: return bare(x86_invalid);
    case 0x10d: /* prefetches, and hints such as endbr64 and rdssp */
    case 0x118 ... 0x11f: return with_modrm(x86_nothing);
    case 0x131: return bare(x86_read_clock);
    case 0x1a2: return bare(x86_cpuid);
    case 0x1a3:
    case 0x1ab:
    case 0x1b3:
    case 0x1bb: return with_modrm(x86_test_bit);
    case 0x1ba: return with_immediate(instruction->extension >= 4 ? x86_test_bit : x86_invalid);
    case 0x1ae:
    case X86_AVX | 0x1ae: return with_modrm(x86_manage_state);
    case 0x1c0 ... 0x1c1: return with_modrm(instruction->in_memory ? NULL : x86_exchange_add);
    case 0x1b1: return with_modrm(x86_compare_exchange);
    case 0x1b7:
    case 0x1bf: return with_modrm(instruction->width == 16 ? x86_move_word : NULL);
    case 0x1b8: return with_modrm(instruction->repeat == 0xf3 ? x86_count_bits : x86_invalid);
    case 0x1bc ... 0x1bd: return with_modrm(x86_count_bits);
    default: return bare(NULL);
    }
}

static struct correction correct_vector(const struct x86_instruction *instruction) {
    bool is_avx = instruction->opcode & X86_AVX, has_66 = instruction->selector == 0x66;
    switch (instruction->opcode & ~X86_AVX) {
    case 0x111:
    case 0x129:
    case 0x17f:
    case 0x1d6: return with_modrm(instruction->in_memory ? NULL : x86_move_backwards);
    case 0x12e ... 0x12f: return with_modrm(instruction->selector < 0xf2 ? x86_order_floats : NULL);
    case 0x1c2: return with_immediate(x86_compare_floats);
    case 0x12c ... 0x12d:
    case 0x1d1 ... 0x1d3:
    case 0x1e1 ... 0x1e2:
    case 0x1f1 ... 0x1f3:
        return with_modrm(instruction->in_memory && instruction->selector == 0x66 ? x86_load_whole_vector
                                                                                  : NULL);
    case 0x12a: return with_modrm(instruction->selector == 0xf3 ? x86_float_from_integer : NULL);
    case 0x296 ... 0x29f:
    case 0x2a6 ... 0x2af:
    case 0x2b6 ... 0x2bf: return with_modrm(is_avx && has_66 ? x86_multiply_add : NULL);
    case 0x2db ... 0x2df: return with_modrm(has_66 ? x86_aes : NULL);
    case 0x3df: return with_immediate(has_66 ? x86_aes : NULL);
    case 0x360 ... 0x363: return with_immediate(has_66 ? x86_compare_strings : NULL);
    default: return correct_escaped(instruction);
    }
}

static struct correction find_correction(const struct x86_instruction *instruction) {
    if (instruction->lock && !may_lock(instruction)) return bare(x86_invalid);
    return instruction->opcode < X86_0F ? correct_one_byte(instruction) : correct_vector(instruction);
}

/* VEX's front end for x86 stops at SSSE3. The one for x86-64 goes on to AVX2, and the encodings are the same.
 */
static bool borrows_front_end(const struct x86_instruction *instruction) {
    unsigned opcode = instruction->opcode;
    return !instruction->long_mode && (is_vector(opcode) || is_x87(opcode) || opcode == 0x101);
}

static bool decode(struct lifter *lifter, const struct x86_instruction *instruction,
                   struct decoded *decoded) {
    bool borrows = borrows_front_end(instruction);
    const struct arch *front_end = borrows ? &arch_amd64 : lifter->arch;
    lifter->layout = decoder_layout(front_end);
    lifter->rename_slot = borrows ? x86_slot_from_long_mode : NULL;
    if (!borrows && !instruction->repeat &&
        decoder_decode(decoded, front_end, lifter->address, instruction->code))
        return true;
    if (borrows && instruction->short_address) return false;

    uint8_t code[DECODER_WINDOW];
    int added = x86_encode_plainly(instruction, borrows, code);
    if (!decoder_decode(decoded, front_end, lifter->address - added, code)) return false;
    decoded->length -= added;
    return decoded->length <= X86_MAX_LENGTH;
}

static void translate(struct lifter *lifter, const struct decoded *decoded) {
    translate_instruction(lifter, decoded);
    if (lifter->rename_slot && lifter->put_flags) x86_flags_renumber(lifter);
}

void x86_translate(struct lifter *lifter, const struct x86_instruction *instruction) {
    struct decoded decoded;
    if (decode(lifter, instruction, &decoded))
        translate(lifter, &decoded);
    else
        lifter_unsupported(lifter);
}

static void lift_instruction(struct lifter *lifter, const uint8_t code[DECODER_WINDOW]) {
    struct x86_instruction instruction = x86_parse(code, lifter->arch->word_size == 8);
    struct correction correction = find_correction(&instruction);
    struct decoded decoded;
    lifter->instruction = &instruction;
    lifter->rounding_slot = is_x87(instruction.opcode) ? X86_FAMILY_FPROUND : X86_FAMILY_SSEROUND;
    lifter->vector_alignment = needs_alignment(&instruction) ? 16 : 0;
    if (correction.handler) {
        unsigned length = correction.has_modrm ? x86_modrm_end(&instruction) : instruction.modrm_position;
        length += correction.immediate_size;
        if (lifter_begin(lifter, length))
            (length > X86_MAX_LENGTH ? x86_privileged : correction.handler)(lifter, &instruction);
    } else if (decode(lifter, &instruction, &decoded)) {
        if (lifter_begin(lifter, decoded.length)) translate(lifter, &decoded);
    } else if (lifter_begin(lifter, X86_MAX_LENGTH)) {
        lifter_unsupported(lifter);
    }
    if (lifter->put_flags) x86_flags_discard_unused(lifter);
    lifter->instruction = NULL;
}

static bool lower_operation(struct lifter *lifter, IROp operation, const struct operand *arguments,
                            struct operand *result) {
    switch (operation) {
    case Iop_RecipEst32F0x4:
    case Iop_RecipEst32Fx4:
    case Iop_RecipEst32Fx8:
    case Iop_RSqrtEst32F0x4:
    case Iop_RSqrtEst32Fx4:
    case Iop_RSqrtEst32Fx8: *result = x86_estimate(lifter, operation, arguments); return true;
    default:
        return is_x87(x86_current(lifter)->opcode) && x86_x87_lower(lifter, operation, arguments, result);
    }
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
    {"calc_crc32b", x86_crc32, 8},
    {"calc_crc32w", x86_crc32, 16},
    {"calc_crc32l", x86_crc32, 32},
    {"calc_crc32q", x86_crc32, 64},
    {"calculate_pdep", x86_deposit_bits, 0},
    {"calculate_pext", x86_extract_bits, 0},
    {"calculate_pclmul", x86_carryless_product, 0},
    {"calculate_mmx_pmaddwd", x86_multiply_add_words, 0},
    {"calculate_mmx_psadbw", x86_sum_differences, 0},
    {"calc_mpsadbw", x86_slide_differences, 0},
    {"calculate_sse_phminposuw", x86_least_word, 0},
    {"calculate_FXAM", x86_x87_examine, 0},
    {"calculate_FXTRACT", x86_x87_split, 0},
    {"dirtyhelper_loadF80le", x86_x87_load_extended, 0},
    {"dirtyhelper_storeF80le", x86_x87_store_extended, 0},
    {NULL, NULL, 0},
};

const struct processor processor_x86 = {.lift_instruction = lift_instruction,
                                        .calls = calls,
                                        .lower_operation = lower_operation,
                                        .default_nan = X87_DEFAULT_NAN};
