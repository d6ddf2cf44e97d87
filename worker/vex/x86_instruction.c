#include "worker/vex/x86_instruction.h"

#include "worker/arch/amd64.h"
#include "worker/arch/x86.h"
#include "worker/vex/survey.h"

#include <string.h>

enum { HAS_SIB = 4, NO_INDEX = 4, NO_BASE = 5 };

/* Returns how many there are. */
static unsigned parse_prefixes(struct x86_instruction *instruction) {
    for (unsigned position = 0; position < X86_MAX_LENGTH; position++) {
        uint8_t byte = instruction->code[position];
        switch (byte) {
        case 0xf0: instruction->lock = true; break;
        case 0xf2:
        case 0xf3: instruction->repeat = byte; break;
        case 0x66: instruction->short_operand = true; break;
        case 0x67: instruction->short_address = true; break;
        case 0x64:
        case 0x65: instruction->segment = byte; break;
        case 0x26:
        case 0x2e:
        case 0x36:
        case 0x3e: break;
        default:
            if (!instruction->long_mode || (byte & 0xf0) != X86_REX) return position;
            instruction->rex = byte;
            continue;
        }
        instruction->rex = 0; /* it counts only directly before the opcode */
    }
    return X86_MAX_LENGTH;
}

/* Returns where the opcode's last byte is. */
static const uint8_t *parse_avx_prefix(struct x86_instruction *instruction, const uint8_t *prefix) {
    static const uint8_t selectors[] = {0, 0x66, 0xf3, 0xf2};
    bool is_long = prefix[0] == 0xc4;
    unsigned map = is_long ? prefix[1] & 0x1f : 1, last = prefix[is_long ? 2 : 1];
    unsigned extensions =
        ((prefix[1] ^ 0xffU) >> 5) & (is_long ? X86_REX_R | X86_REX_X | X86_REX_B : X86_REX_R);
    instruction->rex = (instruction->long_mode ? extensions : 0) | (is_long && last & 0x80 ? X86_REX_W : 0);
    instruction->third_register = (~last >> 3) & (instruction->long_mode ? 15 : 7);
    instruction->vector_width = last & 4 ? 256 : 128;
    instruction->selector = selectors[last & 3];
    instruction->opcode = X86_AVX | (map <= 3 ? map << 8 : 0);
    return prefix + (is_long ? 3 : 2);
}

/* movs, stos and lods, to which repne is rep. */
static bool repeats_always(unsigned opcode) {
    return opcode == 0xa4 || opcode == 0xa5 || (opcode >= 0xaa && opcode <= 0xad);
}

struct x86_instruction x86_parse(const uint8_t code[DECODER_WINDOW], bool long_mode) {
    struct x86_instruction instruction = {.code = code, .long_mode = long_mode, .vector_width = 128};
    instruction.prefix_count = parse_prefixes(&instruction);
    const uint8_t *at = code + instruction.prefix_count;
    instruction.selector = instruction.repeat ? instruction.repeat : instruction.short_operand ? 0x66 : 0;
    if (at[0] == 0x0f) {
        instruction.opcode = at[1] == 0x38 ? X86_0F38 : at[1] == 0x3a ? X86_0F3A : X86_0F;
        at += instruction.opcode == X86_0F ? 1 : 2;
    } else if ((at[0] == 0xc4 || at[0] == 0xc5) && (long_mode || at[1] >= 0xc0)) {
        at = parse_avx_prefix(&instruction, at);
    }
    instruction.width = long_mode && instruction.rex & X86_REX_W ? 64 : instruction.short_operand ? 16 : 32;
    instruction.opcode |= at[0];
    if (instruction.repeat && repeats_always(instruction.opcode)) instruction.repeat = 0xf3;
    instruction.modrm_position = at + 1 - code;
    bool is_bare = (instruction.opcode & ~X86_AVX) == (X86_0F | 0x77); /* alone among vector instructions */
    instruction.modrm = is_bare ? 0xc0 : at[1];
    instruction.extension = instruction.modrm >> 3 & 7;
    instruction.in_memory = instruction.modrm < 0xc0;
    return instruction;
}

static bool has_sib(const struct x86_instruction *instruction) {
    return instruction->in_memory && (instruction->modrm & 7) == HAS_SIB;
}

static unsigned base_field(const struct x86_instruction *instruction) {
    return instruction->code[instruction->modrm_position + has_sib(instruction)] & 7;
}

static bool has_base(const struct x86_instruction *instruction) {
    return instruction->modrm >= 0x40 || base_field(instruction) != NO_BASE;
}

static unsigned displacement_size(const struct x86_instruction *instruction) {
    static const uint8_t sizes[] = {0, 1, 4, 0};
    return has_base(instruction) ? sizes[instruction->modrm >> 6] : 4;
}

unsigned x86_modrm_end(const struct x86_instruction *instruction) {
    return instruction->modrm_position + 1 + has_sib(instruction) + displacement_size(instruction);
}

/* Whether f2 and f3 mean anything to the instruction. */
static bool heeds_repeat(unsigned opcode) {
    switch (opcode) {
    case 0xa4 ... 0xa7:
    case 0xaa ... 0xaf: return true;
    case 0x140 ... 0x14f:
    case 0x180 ... 0x1c1:
    case 0x1c7 ... 0x1cf: return false;
    default: return opcode >= X86_0F;
    }
}

int x86_encode_plainly(const struct x86_instruction *instruction, bool for_long_mode,
                       uint8_t code[DECODER_WINDOW]) {
    bool widens = for_long_mode && !instruction->long_mode;
    uint8_t *end = memset(code, 0, DECODER_WINDOW);
    if (instruction->segment) *end++ = instruction->segment;
    if (widens ? instruction->in_memory : instruction->short_address) *end++ = 0x67;
    if (instruction->short_operand) *end++ = 0x66;
    if (instruction->lock) *end++ = 0xf0;
    if (instruction->repeat && heeds_repeat(instruction->opcode)) *end++ = instruction->repeat;
    if (instruction->rex && instruction->opcode < X86_AVX) *end++ = instruction->rex;
    end = mempcpy(end, instruction->code + instruction->prefix_count,
                  instruction->modrm_position + 1 - instruction->prefix_count);
    if ((instruction->opcode & ~1U) == 0xf6 && instruction->extension == 1)
        end[-1] &= ~(1U << 3); /* also test */
    /* What was an absolute address would be relative to the instruction pointer. */
    if (widens && !has_base(instruction) && !has_sib(instruction)) {
        end[-1] = (instruction->modrm & ~7U) | HAS_SIB;
        *end++ = NO_INDEX << 3 | NO_BASE;
    }
    memcpy(end, instruction->code + instruction->modrm_position + 1, X86_MAX_LENGTH);
    return (int)(end - code) - instruction->modrm_position - 1;
}

unsigned x86_reg_field(const struct x86_instruction *instruction) {
    return instruction->extension | (instruction->rex & X86_REX_R ? 8 : 0);
}

unsigned x86_rm_field(const struct x86_instruction *instruction) {
    return base_field(instruction) | (instruction->rex & X86_REX_B ? 8 : 0);
}

unsigned x86_slot(const struct arch *arch, unsigned number) {
    return (arch->word_size == 8 ? AMD64_RAX : X86_EAX) + number;
}

unsigned x86_slot_from_long_mode(unsigned slot) {
    if (slot < AMD64_RAX) return slot;
    if (slot <= AMD64_RDI) return slot - AMD64_RAX + X86_EAX;
    if (slot >= AMD64_YMM0_0 && slot < AMD64_YMM8_0) return slot - AMD64_YMM0_0 + X86_YMM0_0;
    return slot == AMD64_FS_BASE ? X86_FS_BASE : slot == AMD64_GS_BASE ? X86_GS_BASE : ARCH_NO_SLOT;
}

unsigned x86_vector_slot(const struct arch *arch, unsigned number) {
    return (arch->word_size == 8 ? AMD64_YMM0_0 : X86_YMM0_0) + number * OPERAND_MAX_WORDS;
}

/* Without a REX prefix, the byte registers 4 to 7 are ah, ch, dh and bh. */
static bool is_high_byte(const struct lifter *lifter, unsigned number, unsigned width) {
    return width == 8 && number >= 4 && !x86_current(lifter)->rex;
}

struct word x86_get(struct lifter *lifter, unsigned number, unsigned width) {
    bool high = is_high_byte(lifter, number, width);
    unsigned slot = x86_slot(lifter->arch, high ? number - 4 : number);
    struct word whole = builder_get(lifter->builder, slot);
    struct word bits = width == 64 ? whole : builder_extract(lifter->builder, whole, high ? 8 : 0, width);
    return is_probed(lifter) ? probe_register(lifter, PROBE_REGISTER_READ, slot, high ? 8 : 0, width, bits)
                             : bits;
}

void x86_put(struct lifter *lifter, unsigned number, unsigned width, struct word bits) {
    bool high = is_high_byte(lifter, number, width);
    unsigned slot = x86_slot(lifter->arch, high ? number - 4 : number);
    if (width >= 32)
        lifter_put_bits(lifter, slot, 0, 8 * lifter->arch->word_size, bits);
    else
        lifter_put_bits(lifter, slot, high ? 8 : 0, width, bits);
}

struct operand x86_get_vector(struct lifter *lifter, unsigned number, unsigned width) {
    struct operand vector = {.width = width};
    for (unsigned i = 0; i < operand_words(width); i++)
        vector.words[i] = builder_get(lifter->builder, x86_vector_slot(lifter->arch, number) + i);
    return vector;
}

void x86_put_vector(struct lifter *lifter, unsigned number, struct operand vector) {
    unsigned given = operand_words(vector.width);
    unsigned count = x86_current(lifter)->opcode & X86_AVX ? OPERAND_MAX_WORDS : given;
    for (unsigned i = 0; i < count; i++)
        builder_put(lifter->builder, x86_vector_slot(lifter->arch, number) + i,
                    i < given ? vector.words[i] : lifter_constant(lifter, 0));
}

struct word x86_segment_base(struct lifter *lifter) {
    const struct x86_instruction *instruction = x86_current(lifter);
    if (!instruction->segment) return lifter_constant(lifter, 0);
    unsigned fs = instruction->long_mode ? AMD64_FS_BASE : X86_FS_BASE;
    unsigned gs = instruction->long_mode ? AMD64_GS_BASE : X86_GS_BASE;
    return builder_get(lifter->builder, instruction->segment == 0x64 ? fs : gs);
}

static uint64_t displacement(const struct x86_instruction *instruction) {
    unsigned size = displacement_size(instruction);
    const uint8_t *bytes = instruction->code + x86_modrm_end(instruction) - size;
    uint64_t bits = 0;
    for (unsigned i = 0; i < size; i++) bits |= (uint64_t)bytes[i] << 8 * i;
    return size ? (uint64_t)bits_signed(bits, 8 * size) : 0;
}

struct word x86_address(struct lifter *lifter) {
    const struct x86_instruction *instruction = x86_current(lifter);
    struct builder *builder = lifter->builder;
    unsigned whole = 8 * lifter->arch->word_size, width = instruction->short_address ? 32 : whole;
    if (instruction->short_address && !instruction->long_mode) lifter_unsupported(lifter);

    struct word sum =
        lifter_constant(lifter, instruction->long_mode && !has_sib(instruction) ? lifter->next : 0);
    if (has_base(instruction)) sum = x86_get(lifter, x86_rm_field(instruction), whole);
    if (has_sib(instruction)) {
        unsigned sib = instruction->code[instruction->modrm_position + 1];
        unsigned index = (sib >> 3 & 7) | (instruction->rex & X86_REX_X ? 8 : 0);
        if (index != NO_INDEX)
            sum = builder_apply(builder, OP_ADD, width, sum,
                                lifter_apply(lifter, OP_SHL, width, x86_get(lifter, index, whole), sib >> 6));
    }
    sum = lifter_apply(lifter, OP_ADD, width, sum, displacement(instruction));
    return builder_apply(builder, OP_ADD, whole, sum, x86_segment_base(lifter));
}

struct word x86_read(struct lifter *lifter, unsigned width) {
    const struct x86_instruction *instruction = x86_current(lifter);
    if (instruction->in_memory) return lifter_load(lifter, x86_address(lifter), width).words[0];
    return x86_get(lifter, x86_rm_field(instruction), width);
}

void x86_write(struct lifter *lifter, unsigned width, struct word bits) {
    const struct x86_instruction *instruction = x86_current(lifter);
    if (instruction->in_memory)
        lifter_store(lifter, x86_address(lifter), operand_of(bits, width));
    else
        x86_put(lifter, x86_rm_field(instruction), width, bits);
}

struct operand x86_read_vector(struct lifter *lifter, unsigned width) {
    const struct x86_instruction *instruction = x86_current(lifter);
    if (instruction->in_memory) return lifter_load(lifter, x86_address(lifter), width);
    return x86_get_vector(lifter, x86_rm_field(instruction), width);
}

uint8_t x86_immediate(const struct lifter *lifter) {
    return x86_current(lifter)->code[lifter->next - lifter->address - 1];
}
