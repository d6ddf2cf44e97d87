/* Draws random encodings, and keeps those that Capstone knows and whose results the manuals define. */
#include "tests/unit/vex/sample.h"

#include <capstone/capstone.h>
#include <math.h>
#include <string.h>

enum { AX, CX, DX, BX, SP, BP, SI, DI };
enum { MAX_INSTRUCTIONS = 5, ENCODING_ROOM = 32, MIDDLE = DATA_ADDRESS + RANDOM_DATA_SIZE / 2 };

/* What the real processor does with these is not comparable, or is tested by fixed samples. */
static const char excluded[] =
    "^(call|lcall|jmp|ljmp|ret|iret|int|sys|in[sbwdl]*$|out|hlt|cl[it]|sti|ud|rd|"
    "wr|cpuid|enter|bound|arpl|popf|l[defgs]s|"
    "s[gil]dt|l[gil]dt|str|ltr|ver[rw]|lar|lsl|[sl]msw|inv|wbinv|rsm|getsec|vm(?!"
    "ov|ul|in|ax|ask|psad)|x(?!or|chg|add|lat)|"
    "monitor|mwait|bnd|cl(flush|wb|ac|gi)|st(ac|gi)|swapgs|skinit|encl|pcommit|"
    "salc|femms|p[fi]2?[a-z]*$(?<!pinsr.)|"
    "pswapd|pmulhrw|pavgusb|extrq|insertq|movnts|sha[12]|v?dpp|vcvtp[hs]2p[hs]|v?rcp|v?"
    "rsqrt|v?(ld|st)mxcsr|k|vpermil2|"
    "vf.*(add|sub)[ps][sd]$|f(n?save|rstor|n?stenv|ldenv|ldcw|n?stsw|b|x(save|"
    "rstor)|setpm|disi|eni|stpnce|prem|nclex|ninit|free|incstp|decstp)|"
    "mont)";

static const char float_instruction[] = "^v?(cvt|f|(?!p).*[ps][sd]$)";
static const char reads_flags[] = "^(j(?!.?cxz)|set|f?cmov|loopn?e|ad(c|cx|ox)$|sbb|rc[lr]$|cmc)";
static const char transcendental[] = "^f(sin|cos|pa?tan|2xm1|yl2x)";
static const char uses_memory[] =
    "^(push|pop(a|$)|leave|vp?gather|xlat|v?maskmov(q|dqu)|(movs|cmps|stos|lods|scas)[bwdq]$)";

/* The first row that matches holds. A flag that is in neither column may be kept, or may be defined. */
static const struct {
    const char *pattern;
    unsigned defined, undefined;
} flag_effects[] = {
    {"^(add|sub|cmp|adc|sbb|neg|xadd|cmpxchg|popcnt|v?ptest|v?u?comis[sd]|v?pcmp.str.)$", ALL_FLAGS, 0},
    {"^(and|or|xor|test)$", ALL_FLAGS, AF},
    {"^i?mul$", ALL_FLAGS, SF | ZF | AF | PF},
    {"^i?div$", 0, ALL_FLAGS},
    {"^bs[fr]$", ZF, ALL_FLAGS & ~ZF},
    {"^bt[src]?$", CF, OF | SF | AF | PF},
    {"^[lt]zcnt$", CF | ZF, OF | SF | AF | PF},
    {"^(andn|bls(i|r|msk)|bzhi)$", ALL_FLAGS, AF | PF},
    {"^bextr$", ALL_FLAGS, AF | PF | SF},
    {"^s[ah][lr]d?$", 0, AF | OF},
    {"^r[oc][lr]$", 0, OF},
    {"^da[as]$", ALL_FLAGS, OF},
    {"^aa[as]$", ALL_FLAGS, OF | SF | ZF | PF},
    {"^aa[dm]$", ALL_FLAGS, OF | AF | CF},
};

struct generator {
    bool long_mode;
    GRand *random;
    csh capstone;
    cs_insn *decoded, *variant;
    GRegex *excluded, *float_instruction, *reads_flags, *uses_memory, *transcendental,
        *flag_effects[G_N_ELEMENTS(flag_effects)];
    GString *listing;
};

static GRegex *compile(const char *pattern) { return g_regex_new(pattern, G_REGEX_OPTIMIZE, 0, NULL); }

struct generator *generator_new(bool long_mode, GRand *random) {
    struct generator *generator = g_new0(struct generator, 1);
    *generator = (struct generator){.long_mode = long_mode,
                                    .random = random,
                                    .excluded = compile(excluded),
                                    .float_instruction = compile(float_instruction),
                                    .reads_flags = compile(reads_flags),
                                    .uses_memory = compile(uses_memory),
                                    .transcendental = compile(transcendental),
                                    .listing = g_string_new(NULL)};
    for (size_t i = 0; i < G_N_ELEMENTS(flag_effects); i++)
        generator->flag_effects[i] = compile(flag_effects[i].pattern);
    cs_err status = cs_open(CS_ARCH_X86, long_mode ? CS_MODE_64 : CS_MODE_32, &generator->capstone);
    g_assert(status == CS_ERR_OK);
    cs_option(generator->capstone, CS_OPT_DETAIL, CS_OPT_ON);
    generator->decoded = cs_malloc(generator->capstone);
    generator->variant = cs_malloc(generator->capstone);
    return generator;
}

void generator_free(struct generator *generator) {
    GRegex *patterns[] = {generator->excluded, generator->float_instruction, generator->reads_flags,
                          generator->uses_memory, generator->transcendental};
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) g_regex_unref(patterns[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(flag_effects); i++) g_regex_unref(generator->flag_effects[i]);
    cs_free(generator->decoded, 1);
    cs_free(generator->variant, 1);
    cs_close(&generator->capstone);
    g_string_free(generator->listing, true);
    g_free(generator);
}

static unsigned below(struct generator *generator, unsigned limit) {
    return g_rand_int_range(generator->random, 0, (int)limit);
}
static bool one_in(struct generator *generator, unsigned count) { return below(generator, count) == 0; }

static uint64_t random_bits(struct generator *generator) {
    return (uint64_t)g_rand_int(generator->random) << 32 | g_rand_int(generator->random);
}

static uint64_t random_integer(struct generator *generator, unsigned width) {
    uint64_t bits = random_bits(generator);
    switch (below(generator, 5)) {
    case 0: bits = below(generator, 5) - UINT64_C(2); break;
    case 1:
        bits = (UINT64_C(1) << ((8U << below(generator, 4)) - 1) % width) + below(generator, 3) - 1;
        break;
    case 2: bits = (uint64_t)((int64_t)bits >> below(generator, 64)); break;
    case 3: bits = below(generator, width + 2); break;
    default: break;
    }
    return bits & UINT64_MAX >> (64 - width);
}

static uint64_t random_float(struct generator *generator, unsigned width) {
    static const double special[] = {0,      1,      0.5,      2.5,       INFINITY, NAN,     0x1p31,
                                     0x1p63, 0x1p15, 0x1p-140, 0x1p-1060, 0x1p127,  0x1p1023};
    double number = one_in(generator, 3) ? special[below(generator, G_N_ELEMENTS(special))]
                    : one_in(generator, 2)
                        ? below(generator, 200) / 4.0
                        : ldexp(g_rand_double(generator->random), (int)below(generator, 50) - 10);
    if (one_in(generator, 2)) number = -number;
    float narrow = (float)number;
    uint64_t bits = 0;
    memcpy(&bits, width == 32 ? (void *)&narrow : &number, width / 8);
    return one_in(generator, 10) ? bits ^ below(generator, 4) : bits;
}

static uint64_t random_word(struct generator *generator, enum family family) {
    bool is_float = family >= FAMILY_FLOAT && !one_in(generator, 6);
    unsigned width = is_float ? 32U << below(generator, 2) : 8U << below(generator, 4);
    uint64_t word = 0;
    for (unsigned at = 0; at < 64; at += width)
        word |= (is_float ? random_float : random_integer)(generator, width) << at;
    return word;
}

static void start_sample(struct generator *generator, enum family family, struct sample *sample) {
    *sample = (struct sample){.long_mode = generator->long_mode,
                              .family = family,
                              .listing = g_string_truncate(generator->listing, 0),
                              .flags = below(generator, 0x1000) & ALL_FLAGS,
                              .rounding = one_in(generator, 2) ? below(generator, 4) : 0,
                              .stack_depth = family == FAMILY_X87 ? 4 : 0,
                              .double_precision = one_in(generator, 2)};
    /* Operands come from a small pool, so that they are often equal. */
    uint64_t pool[24];
    for (size_t i = 0; i < G_N_ELEMENTS(pool); i++) pool[i] = random_word(generator, family);
    for (unsigned i = 0; i < sample_register_count(sample); i++) {
        uint64_t bits = one_in(generator, 2) ? random_integer(generator, 64) : pool[below(generator, 4)];
        sample->registers.general[i] = sample->long_mode ? bits : (uint32_t)bits;
        for (unsigned word = 0; word < 4; word++)
            sample->registers.vectors[i][word] = pool[below(generator, G_N_ELEMENTS(pool))];
    }
    for (unsigned i = 0; i < 8; i++) {
        uint64_t bits = family == FAMILY_X87 ? random_float(generator, 64) : pool[i];
        sample->registers.stack[i] = family == FAMILY_X87 && is_nan(bits) ? bits | UINT64_C(1) << 51 : bits;
    }
    for (unsigned at = 0; at < sizeof sample->data; at += 8)
        memcpy(sample->data + at, &pool[below(generator, G_N_ELEMENTS(pool))], 8);
}

static void emit(struct sample *sample, const void *bytes, size_t size) {
    g_assert(sample->code_size + size <= MAX_CODE_SIZE);
    memcpy(sample->code + sample->code_size, bytes, size);
    sample->code_size += size;
}

#define EMIT(sample, ...) emit(sample, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static void emit_move(struct sample *sample, unsigned number, uint32_t bits) {
    EMIT(sample, 0xb8 + number);
    emit(sample, &bits, sizeof bits);
}

static bool disassemble(struct generator *generator, const uint8_t *code, size_t size, cs_insn *instruction) {
    uint64_t address = CODE_ADDRESS;
    return cs_disasm_iter(generator->capstone, &code, &size, &address, instruction);
}

static void finish_sample(struct generator *generator, struct sample *sample) {
    for (size_t at = 0; disassemble(generator, sample->code + at, sample->code_size - at, generator->decoded);
         at += generator->decoded->size) {
        g_string_append_printf(sample->listing, "  %3zx ", at);
        for (unsigned i = 0; i < generator->decoded->size; i++)
            g_string_append_printf(sample->listing, "%02x", sample->code[at + i]);
        g_string_append_printf(sample->listing, "\t%s %s\n", generator->decoded->mnemonic,
                               generator->decoded->op_str);
    }
    if (sample->long_mode) EMIT(sample, 0x48);
    EMIT(sample, 0x89, 0x24, 0x25); /* mov [SAVED_STACK], rsp */
    emit(sample, &(uint32_t){DATA_ADDRESS + SAVED_STACK}, 4);
    emit_move(sample, SP, DATA_ADDRESS + SAVED_FLAGS + (sample->long_mode ? 8 : 4));
    EMIT(sample, 0x9c, 0x0f, 0x0b); /* pushf; ud2 */
}

/* The fields that an instruction may ignore come first. */
enum { SELECTOR, WIDE, LONG_VECTOR, THIRD_REGISTER, SHORT_OPERAND, OPTIONAL_FIELDS };

struct encoding {
    unsigned fields[OPTIONAL_FIELDS];
    bool is_avx, lock;
    unsigned map, opcode, high_registers;
    uint8_t tail[16];
};

static void encode(const struct encoding *encoding, uint8_t code[ENCODING_ROOM]) {
    static const uint8_t selectors[] = {0, 0x66, 0xf3, 0xf2};
    const unsigned *fields = encoding->fields;
    memset(code, 0, ENCODING_ROOM);
    if (encoding->is_avx) {
        *code++ = 0xc4;
        *code++ = (~encoding->high_registers & 7) << 5 | encoding->map;
        *code++ = fields[WIDE] << 7 | (~fields[THIRD_REGISTER] & 15) << 3 | fields[LONG_VECTOR] << 2 |
                  fields[SELECTOR];
    } else {
        if (encoding->lock) *code++ = 0xf0;
        if (fields[SHORT_OPERAND]) *code++ = 0x66;
        if (fields[SELECTOR]) *code++ = selectors[fields[SELECTOR]];
        if (fields[WIDE] || encoding->high_registers)
            *code++ = 0x40 | fields[WIDE] << 3 | encoding->high_registers;
        if (encoding->map) *code++ = 0x0f;
        if (encoding->map > 1) *code++ = encoding->map == 2 ? 0x38 : 0x3a;
    }
    *code++ = encoding->opcode;
    memcpy(code, encoding->tail, sizeof encoding->tail);
}

/* An operand in memory is based on rbx, and may have rsi as its index. */
static void draw_operands(struct generator *generator, struct encoding *encoding) {
    for (unsigned i = 0; i < sizeof encoding->tail; i += 4)
        memcpy(encoding->tail + i, &(uint32_t){random_integer(generator, 32)}, 4);
    uint8_t reg = below(generator, 8) << 3, *tail = encoding->tail;
    if (one_in(generator, 2)) tail[1] = below(generator, 256);
    if (generator->long_mode && one_in(generator, 3)) encoding->high_registers = 4;
    switch (below(generator, 8)) {
    case 0: tail[0] = reg | BX; break;
    case 1: memcpy(tail, (uint8_t[]){0x40 | reg | BX, 16 * below(generator, 8) - 64}, 2); break;
    case 2: memcpy(tail, (uint8_t[]){reg | 4, below(generator, 4) << 6 | SI << 3 | BX}, 2); break;
    default:
        tail[0] = 0xc0 | reg | below(generator, 8);
        if (generator->long_mode && one_in(generator, 3)) encoding->high_registers |= 1;
    }
}

static struct encoding draw_encoding(struct generator *generator, enum family family) {
    struct encoding encoding = {
        .opcode = below(generator, 256), .map = 1 + below(generator, 3), .is_avx = one_in(generator, 2)};
    encoding.fields[SELECTOR] = one_in(generator, 2) ? 1 : below(generator, 4);
    encoding.fields[WIDE] =
        (generator->long_mode || (encoding.is_avx && encoding.map == 2 && encoding.opcode < 0xf0)) &&
        one_in(generator, 2);
    encoding.fields[LONG_VECTOR] = below(generator, 2);
    encoding.fields[THIRD_REGISTER] =
        one_in(generator, 2) ? 0 : below(generator, generator->long_mode ? 16 : 8);
    if (family == FAMILY_X87) {
        encoding = (struct encoding){.opcode = 0xd8 + below(generator, 8)};
    } else if (family == FAMILY_INTEGER && !one_in(generator, 8)) {
        static const uint8_t groups[] = {0x80, 0x81, 0x83, 0xc0, 0xc1, 0xd0, 0xd1,
                                         0xd2, 0xd3, 0xf6, 0xf7, 0xfe, 0xff};
        encoding.is_avx = false;
        encoding.map = below(generator, 2);
        encoding.lock = one_in(generator, 16);
        encoding.fields[SELECTOR] = one_in(generator, 2) ? 0 : 2 + below(generator, 2);
        encoding.fields[SHORT_OPERAND] = one_in(generator, 4);
        if (!encoding.map && one_in(generator, 3)) encoding.opcode = groups[below(generator, sizeof groups)];
    } else if (family == FAMILY_INTEGER) {
        encoding.opcode |= 0xf0;
    }
    draw_operands(generator, &encoding);
    return encoding;
}

static bool is_string(const struct encoding *encoding) {
    return !encoding->map && encoding->opcode >= 0xa4 && encoding->opcode <= 0xaf &&
           (encoding->opcode & ~1U) != 0xa8;
}

/* Clears every field that makes no difference, as an assembler would. Leaves the result in
 * generator->decoded. */
static bool make_canonical(struct generator *generator, struct encoding *encoding) {
    uint8_t code[ENCODING_ROOM];
    encode(encoding, code);
    if (!disassemble(generator, code, sizeof code, generator->decoded)) return false;
    const cs_x86 *detail = &generator->decoded->detail->x86;
    for (unsigned field = 0; field < OPTIONAL_FIELDS; field++) {
        struct encoding plainer = *encoding;
        plainer.fields[field] = 0;
        encode(&plainer, code);
        if (!encoding->fields[field] || !disassemble(generator, code, sizeof code, generator->variant))
            continue;
        bool same_size =
            !detail->op_count || detail->operands[0].size == generator->variant->detail->x86.operands[0].size;
        if (generator->variant->id != generator->decoded->id ||
            strcmp(generator->variant->op_str, generator->decoded->op_str) != 0 || !same_size ||
            (is_string(encoding) && field == SELECTOR))
            continue;
        *encoding = plainer;
        disassemble(generator, code, sizeof code, generator->decoded);
    }
    return true;
}

static const char *name_of(const struct generator *generator) {
    return cs_insn_name(generator->capstone, generator->decoded->id);
}
static bool is(const struct generator *generator, const GRegex *pattern) {
    return g_regex_match(pattern, name_of(generator), 0, NULL);
}
static bool is_named(const struct generator *generator, const char *start) {
    return g_str_has_prefix(name_of(generator), start);
}

static enum family family_of(const struct generator *generator, const struct encoding *encoding) {
    if (!encoding->map && encoding->opcode >= 0xd8 && encoding->opcode <= 0xdf) return FAMILY_X87;
    if (!strstr(generator->decoded->op_str, "mm") && !is_named(generator, "vzero") &&
        !strstr(name_of(generator), "cvt"))
        return FAMILY_INTEGER;
    return is(generator, generator->float_instruction) ? FAMILY_FLOAT : FAMILY_VECTOR;
}

static bool is_prefix(const struct generator *generator, unsigned byte) {
    static const uint8_t prefixes[] = {0x0f, 0x26, 0x2e, 0x36, 0x3e, 0x62, 0x64, 0x65,
                                       0x66, 0x67, 0x9b, 0xc4, 0xc5, 0xf0, 0xf2, 0xf3};
    return memchr(prefixes, (int)byte, sizeof prefixes) || (generator->long_mode && byte >> 4 == 4);
}

static bool has_plain_operands(const struct generator *generator, const struct encoding *encoding) {
    const cs_x86 *detail = &generator->decoded->detail->x86;
    for (unsigned i = 0; i < detail->op_count; i++) {
        const cs_x86_op *operand = &detail->operands[i];
        const char *name = operand->type == X86_OP_REG ? cs_reg_name(generator->capstone, operand->reg) : "";
        if (strlen(name) >= 2 && (name[1] == 'r' || (name[1] == 's' && !name[2])))
            return false; /* cr0, dr0, fs */
        if (!generator->long_mode && strlen(name) > 3 && strtoul(name + 3, NULL, 10) > 7)
            return false; /* xmm8 */
        if (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_INVALID) return false;
    }
    bool is_branch = is_named(generator, "j") || is_named(generator, "loop");
    bool may_be_short = !is_branch && !is_named(generator, "shld") && !is_named(generator, "shrd") &&
                        !is_named(generator, "bswap") && !is_named(generator, "leave") &&
                        !is_named(generator, "pop") && !is_named(generator, "push");
    /* An offset into memory must be small, which only rsi's is. */
    bool tests_far_bit = is_named(generator, "bt") && encoding->opcode != 0xba && encoding->tail[0] < 0xc0 &&
                         ((encoding->tail[0] >> 3 & 7) != SI || encoding->high_registers);
    if (is_named(generator, "movsxd") && !encoding->fields[WIDE]) return false;
    return !tests_far_bit &&
           (may_be_short || !(encoding->fields[SHORT_OPERAND] || encoding->fields[SELECTOR] == 1));
}

/* Encodings that processors take, but that no manual promises and no assembler makes. */
static bool is_undocumented(const struct generator *generator, const struct encoding *encoding) {
    static const uint16_t x87_aliases[] = {0xdcd0, 0xdcd8, 0xddc8, 0xded0, 0xdfc8, 0xdfd0, 0xdfd8};
    for (size_t i = 0; i < G_N_ELEMENTS(x87_aliases); i++)
        if (!encoding->map && (encoding->opcode << 8 | (encoding->tail[0] & ~7U)) == x87_aliases[i])
            return true;
    if (is_named(generator, "loop") || is_named(generator, "jrcxz")) return generator->decoded->size > 2;
    if (strstr(name_of(generator), "round"))
        return generator->decoded->bytes[generator->decoded->size - 1] > 15;
    return !encoding->map && encoding->opcode == 0x8f && encoding->tail[0] >= 0xc0; /* pop to a register */
}

static bool is_suitable(const struct generator *generator, const struct encoding *encoding,
                        const struct sample *sample) {
    if (family_of(generator, encoding) != sample->family || is(generator, generator->excluded)) return false;
    if (encoding->map == 1 ? encoding->opcode == 0x38 || encoding->opcode == 0x3a
                           : !encoding->map && is_prefix(generator, encoding->opcode))
        return false;
    if (is(generator, generator->reads_flags) && sample->undefined_flags & ~AF) return false;
    bool reads_every_flag = is_named(generator, "lahf") || is_named(generator, "pushf") ||
                            is_named(generator, "da") || is_named(generator, "aa");
    if (reads_every_flag && sample->undefined_flags) return false;
    return has_plain_operands(generator, encoding) && !is_undocumented(generator, encoding);
}

static void note_effects(const struct generator *generator, const struct encoding *encoding,
                         struct sample *sample) {
    for (size_t i = 0; i < G_N_ELEMENTS(flag_effects); i++) {
        if (!is(generator, generator->flag_effects[i])) continue;
        unsigned undefined = flag_effects[i].undefined;
        bool shifts = is_named(generator, "sh") || is_named(generator, "sa");
        if (!encoding->map && (encoding->opcode == 0xd0 || encoding->opcode == 0xd1)) /* by one */
            undefined &= ~OF;
        else if (shifts &&
                 generator->decoded->detail->x86.operands[0].size < 4) /* perhaps by more than its width */
            undefined |= CF;
        sample->undefined_flags = (sample->undefined_flags & ~flag_effects[i].defined) | undefined;
        break;
    }
    if (sample->family != FAMILY_X87) return;
    bool is_transcendental = is(generator, generator->transcendental);
    /* In this range every one of them is defined, and is as good as the C library. */
    if (is_transcendental)
        memcpy(sample->registers.stack, &(double){g_rand_double_range(generator->random, -0.25, 0.25)}, 8);
    sample->is_concrete |=
        is_transcendental || is_named(generator, "fscale") || is_named(generator, "fxtract");
    sample->is_inexact |= sample->is_concrete || is_named(generator, "fld") || is_named(generator, "fild");
}

/* rsi, as an index or as the offset of a bit. */
static void emit_index(struct generator *generator, struct sample *sample) {
    if (!is_named(generator, "bt") && !one_in(generator, 3)) {
        emit_move(sample, SI, 16 * below(generator, 2));
        return;
    }
    if (sample->long_mode) EMIT(sample, 0x48);
    EMIT(sample, 0x0f, 0xbe, 0xf1); /* movsx rsi, cl */
}

/* Points every register that the instruction may use as an address into the data, or to where it faults. */
static void emit_addresses(struct generator *generator, const struct encoding *encoding,
                           struct sample *sample) {
    const char *operands = generator->decoded->op_str;
    bool is_implicit = is(generator, generator->uses_memory);
    if (!is_implicit && (!strchr(operands, '[') || is_named(generator, "lea"))) return;
    bool gathers = strstr(name_of(generator), "gather"); /* one that faults has been done in part */
    uint32_t base = !gathers && one_in(generator, 30)
                        ? DATA_ADDRESS + PAGE - below(generator, 16)
                        : MIDDLE - 64 + (one_in(generator, 8) ? below(generator, 32) : 0);
    emit_move(sample, BX, base);
    if (gathers) {
        bool has_long_indices = strstr(name_of(generator), "gatherq");
        EMIT(sample, 0xc5, 0xcd, has_long_indices ? 0x73 : 0x72, 0xd6,
             has_long_indices ? 60 : 28); /* shifts ymm6 */
    }
    if (is_string(encoding))
        emit_move(sample, SI, MIDDLE + below(generator, 16));
    else
        emit_index(generator, sample);
    if (!is_implicit) return;
    emit_move(sample, CX, below(generator, 6));
    emit_move(sample, DI, one_in(generator, 8) ? base : MIDDLE + below(generator, 32));
    emit_move(sample, SP, MIDDLE);
    emit_move(sample, BP, MIDDLE + 24);
}

static void emit_random_instruction(struct generator *generator, struct sample *sample) {
    struct encoding encoding;
    do encoding = draw_encoding(generator, sample->family);
    while (!make_canonical(generator, &encoding) || !is_suitable(generator, &encoding, sample));
    note_effects(generator, &encoding, sample);
    emit_addresses(generator, &encoding, sample);
    emit(sample, generator->decoded->bytes, generator->decoded->size);
    if (is_named(generator, "j") || is_named(generator, "loop")) {
        unsigned size = encoding.map ? 4 : 1;
        memcpy(sample->code + sample->code_size - size, &(uint32_t){2}, size);
        EMIT(sample, 0xf6, 0xd0); /* not al */
    }
}

void generate_random(struct generator *generator, enum family family, struct sample *sample) {
    start_sample(generator, family, sample);
    sample->instruction_count = one_in(generator, 2) ? 1 : 2 + below(generator, MAX_INSTRUCTIONS - 1);
    for (unsigned i = 0; i < sample->instruction_count; i++) emit_random_instruction(generator, sample);
    finish_sample(generator, sample);
}

void generate_fixed(struct generator *generator, enum family family, const char *hex, struct sample *sample) {
    start_sample(generator, family, sample);
    emit_move(sample, BX, MIDDLE);
    emit_move(sample, BP, SCRATCH_ADDRESS);
    for (; *hex; hex += *hex == ' ' ? 1 : 2)
        if (*hex != ' ') EMIT(sample, g_ascii_xdigit_value(hex[0]) << 4 | g_ascii_xdigit_value(hex[1]));
    finish_sample(generator, sample);
}
