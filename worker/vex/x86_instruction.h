/* Just enough of x86's encoding to recognise an instruction that VEX cannot be left alone with, and to reach
 * its operands. */
#pragma once

#include "worker/vex/lifter.h"

/* Added to an opcode's last byte. */
enum { X86_0F = 0x100, X86_0F38 = 0x200, X86_0F3A = 0x300, X86_AVX = 0x400 };
enum { X86_MAX_LENGTH = 15 };
enum { X86_REX = 0x40, X86_REX_B = 1, X86_REX_X = 2, X86_REX_R = 4, X86_REX_W = 8 };
enum x86_register { X86_AX, X86_CX, X86_DX, X86_BX, X86_SP, X86_BP, X86_SI, X86_DI };

struct x86_instruction {
    const uint8_t *code;
    bool long_mode;
    bool lock, short_address, short_operand;
    uint8_t repeat;   /* 0, 0xf2 or 0xf3 */
    uint8_t selector; /* the prefix that selects among vector instructions: 0, 0x66, 0xf2 or 0xf3 */
    uint8_t segment;  /* 0, 0x64 or 0x65: the others have base 0 */
    uint8_t rex;      /* also filled in from a VEX prefix */
    uint8_t width;    /* of an operand that is not a byte */
    uint8_t third_register;
    uint16_t vector_width;
    uint16_t opcode;
    uint8_t prefix_count, modrm_position;

    /* The rest is meaningless if the opcode takes no ModRM byte. */
    uint8_t modrm;
    uint8_t extension; /* the three bits of the reg field */
    bool in_memory;
};

struct x86_instruction x86_parse(const uint8_t code[DECODER_WINDOW], bool long_mode);
/* Where the immediate starts, or the instruction ends, if it has a ModRM byte. */
unsigned x86_modrm_end(const struct x86_instruction *instruction);
/* Writes the instruction without the prefixes that processors ignore, and if asked to as x86-64 encodes it.
 * Returns how many bytes longer that is. */
int x86_encode_plainly(const struct x86_instruction *instruction, bool for_long_mode,
                       uint8_t code[DECODER_WINDOW]);

static inline const struct x86_instruction *x86_current(const struct lifter *lifter) {
    return lifter->instruction;
}

/* The register numbers in the two fields of the ModRM byte. */
unsigned x86_reg_field(const struct x86_instruction *instruction);
unsigned x86_rm_field(const struct x86_instruction *instruction);

unsigned x86_slot(const struct arch *arch, unsigned number);
unsigned x86_vector_slot(const struct arch *arch, unsigned number);
/* The slot of x86 that stands for one of x86-64, or ARCH_NO_SLOT. */
unsigned x86_slot_from_long_mode(unsigned slot);

/* The functions below build the current instruction, which must have begun. */
struct word x86_get(struct lifter *lifter, unsigned number, unsigned width);
/* A write of 32 bits clears the upper half. */
void x86_put(struct lifter *lifter, unsigned number, unsigned width, struct word bits);
struct operand x86_get_vector(struct lifter *lifter, unsigned number, unsigned width);
/* An AVX instruction clears the rest of the register. */
void x86_put_vector(struct lifter *lifter, unsigned number, struct operand vector);

struct word x86_segment_base(struct lifter *lifter);
/* Of the operand in memory. */
struct word x86_address(struct lifter *lifter);
/* The operand of the r/m field. */
struct word x86_read(struct lifter *lifter, unsigned width);
void x86_write(struct lifter *lifter, unsigned width, struct word bits);
struct operand x86_read_vector(struct lifter *lifter, unsigned width);
/* The last byte of the instruction. */
uint8_t x86_immediate(const struct lifter *lifter);
