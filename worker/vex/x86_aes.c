/* The AES instructions, which VEX leaves to helpers for concrete values. FIPS 197 defines the steps. */
#include "worker/vex/algebra.h"
#include "worker/vex/x86_lift.h"

#include <string.h>

enum { AESIMC = 0x2db, AESENC, AESENCLAST, AESDEC, AESDECLAST, AESKEYGENASSIST = 0x3df };
enum { BYTE_VALUES = 256, UPPER_WORD = 0x1000 };

static const uint8_t substitutions[BYTE_VALUES] = {
    0x63, 0x7c, 0x77, 0x7b, 0xf2, 0x6b, 0x6f, 0xc5, 0x30, 0x01, 0x67, 0x2b, 0xfe, 0xd7, 0xab, 0x76,
    0xca, 0x82, 0xc9, 0x7d, 0xfa, 0x59, 0x47, 0xf0, 0xad, 0xd4, 0xa2, 0xaf, 0x9c, 0xa4, 0x72, 0xc0,
    0xb7, 0xfd, 0x93, 0x26, 0x36, 0x3f, 0xf7, 0xcc, 0x34, 0xa5, 0xe5, 0xf1, 0x71, 0xd8, 0x31, 0x15,
    0x04, 0xc7, 0x23, 0xc3, 0x18, 0x96, 0x05, 0x9a, 0x07, 0x12, 0x80, 0xe2, 0xeb, 0x27, 0xb2, 0x75,
    0x09, 0x83, 0x2c, 0x1a, 0x1b, 0x6e, 0x5a, 0xa0, 0x52, 0x3b, 0xd6, 0xb3, 0x29, 0xe3, 0x2f, 0x84,
    0x53, 0xd1, 0x00, 0xed, 0x20, 0xfc, 0xb1, 0x5b, 0x6a, 0xcb, 0xbe, 0x39, 0x4a, 0x4c, 0x58, 0xcf,
    0xd0, 0xef, 0xaa, 0xfb, 0x43, 0x4d, 0x33, 0x85, 0x45, 0xf9, 0x02, 0x7f, 0x50, 0x3c, 0x9f, 0xa8,
    0x51, 0xa3, 0x40, 0x8f, 0x92, 0x9d, 0x38, 0xf5, 0xbc, 0xb6, 0xda, 0x21, 0x10, 0xff, 0xf3, 0xd2,
    0xcd, 0x0c, 0x13, 0xec, 0x5f, 0x97, 0x44, 0x17, 0xc4, 0xa7, 0x7e, 0x3d, 0x64, 0x5d, 0x19, 0x73,
    0x60, 0x81, 0x4f, 0xdc, 0x22, 0x2a, 0x90, 0x88, 0x46, 0xee, 0xb8, 0x14, 0xde, 0x5e, 0x0b, 0xdb,
    0xe0, 0x32, 0x3a, 0x0a, 0x49, 0x06, 0x24, 0x5c, 0xc2, 0xd3, 0xac, 0x62, 0x91, 0x95, 0xe4, 0x79,
    0xe7, 0xc8, 0x37, 0x6d, 0x8d, 0xd5, 0x4e, 0xa9, 0x6c, 0x56, 0xf4, 0xea, 0x65, 0x7a, 0xae, 0x08,
    0xba, 0x78, 0x25, 0x2e, 0x1c, 0xa6, 0xb4, 0xc6, 0xe8, 0xdd, 0x74, 0x1f, 0x4b, 0xbd, 0x8b, 0x8a,
    0x70, 0x3e, 0xb5, 0x66, 0x48, 0x03, 0xf6, 0x0e, 0x61, 0x35, 0x57, 0xb9, 0x86, 0xc1, 0x1d, 0x9e,
    0xe1, 0xf8, 0x98, 0x11, 0x69, 0xd9, 0x8e, 0x94, 0x9b, 0x1e, 0x87, 0xe9, 0xce, 0x55, 0x28, 0xdf,
    0x8c, 0xa1, 0x89, 0x0d, 0xbf, 0xe6, 0x42, 0x68, 0x41, 0x99, 0x2d, 0x0f, 0xb0, 0x54, 0xbb, 0x16,
};

static term substitute(struct algebra in, term byte, bool inverse) {
    if (!byte.expr)
        return value_of(inverse ? (const uint8_t *)memchr(substitutions, (int)byte.bits, BYTE_VALUES) -
                                      substitutions
                                : substitutions[byte.bits]);
    uint64_t table[BYTE_VALUES];
    for (unsigned i = 0; i < BYTE_VALUES; i++)
        table[inverse ? substitutions[i] : i] = inverse ? i : substitutions[i];
    return value_of_expr(expr_select(in.pool, byte.expr, 8, table, BYTE_VALUES));
}

/* In AES's field. */
static term multiply(struct algebra in, term byte, unsigned factor) {
    term product = value_of(0);
    for (; factor; factor >>= 1) {
        if (factor & 1) product = term_apply(in, OP_XOR, 8, product, byte);
        term reduction = term_with(in, OP_AND, 8, term_sext(in, term_bit(in, byte, 7), 1, 8), 0x1b);
        byte = term_apply(in, OP_XOR, 8, term_with(in, OP_SHL, 8, byte, 1), reduction);
    }
    return product;
}

static term mix(struct algebra in, const term column[4], unsigned row, bool inverse) {
    static const uint8_t factors[2][4] = {{2, 3, 1, 1}, {14, 11, 13, 9}};
    term sum = value_of(0);
    for (unsigned i = 0; i < 4; i++)
        sum = term_apply(in, OP_XOR, 8, sum, multiply(in, column[(row + i) % 4], factors[inverse][i]));
    return sum;
}

/* Which byte of the state a row of a column starts from. */
static unsigned source_byte(unsigned opcode, unsigned column, unsigned row) {
    switch (opcode) {
    case AESIMC: return 4 * column + row;
    case AESKEYGENASSIST: return 4 * (column | 1) + (row + column % 2) % 4;
    case AESENC:
    case AESENCLAST: return 4 * ((column + row) % 4) + row;
    default: return 4 * ((column - row) % 4) + row;
    }
}

/* One word of the result, before the key is added. The parameter is the opcode, perhaps plus UPPER_WORD. */
static term transform_in(struct algebra in, const term *state, uint64_t parameter) {
    unsigned opcode = parameter % UPPER_WORD, first = parameter & UPPER_WORD ? 2 : 0;
    bool inverse = opcode == AESIMC || opcode == AESDEC || opcode == AESDECLAST;
    bool mixes = opcode == AESIMC || opcode == AESENC || opcode == AESDEC;
    term result = value_of(0);
    for (unsigned i = 0; i < 2; i++) {
        term column[4];
        for (unsigned row = 0; row < 4; row++) {
            column[row] = term_lane(in, state, 8, source_byte(opcode, first + i, row));
            if (opcode != AESIMC) column[row] = substitute(in, column[row], inverse);
        }
        for (unsigned row = 0; row < 4; row++)
            result = term_concat(in, mixes ? mix(in, column, row, inverse) : column[row], 8, result,
                                 32 * i + 8 * row);
    }
    return result;
}
ALGEBRA_HELPER(transform, transform_in, 2)

void x86_aes(struct lifter *lifter, const struct x86_instruction *instruction) {
    if (instruction->vector_width != 128) {
        lifter_unsupported(lifter);
        return;
    }
    unsigned opcode = instruction->opcode & ~X86_AVX, target = x86_reg_field(instruction);
    struct operand state = x86_read_vector(lifter, 128), key = state, result = {.width = 128};
    if (opcode == AESIMC || opcode == AESKEYGENASSIST)
        key.words[0] = key.words[1] =
            lifter_constant(lifter, opcode == AESIMC ? 0 : (uint64_t)x86_immediate(lifter) << 32);
    else
        state =
            x86_get_vector(lifter, instruction->opcode & X86_AVX ? instruction->third_register : target, 128);
    for (unsigned i = 0; i < 2; i++)
        result.words[i] = builder_apply(
            lifter->builder, OP_XOR, 64,
            lifter_pure(lifter, transform, opcode + i * UPPER_WORD, 64, state.words, 2), key.words[i]);
    x86_put_vector(lifter, target, result);
}
