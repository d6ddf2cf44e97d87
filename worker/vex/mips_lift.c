/* MIPS32 release 2: branches, and the instructions that VEX gets wrong or says in a way that would burden the
 * solver.
 *
 * A branch and its delay slot are built as one instruction. So a fork or a fault in the slot goes back to the
 * branch, as the processor's own exceptions do. */
#include "worker/vex/mips_lift.h"

#include <libvex_guest_mips32.h>
#include <signal.h>

enum { INSTRUCTION_BYTES = 4, WITH_SLOT = 2 * INSTRUCTION_BYTES, RETURN = 0x03e00008 /* jr $ra */ };

static struct mips_instruction parse(const struct lifter *lifter, const uint8_t *code) {
    uint32_t bits = mips_instruction_at(code, lifter->arch->big_endian);
    return (struct mips_instruction){
        bits,           bits >> 26, bits >> 21 & 31, bits >> 16 & 31, bits >> 11 & 31,
        bits >> 6 & 31, bits & 63,  (int16_t)bits};
}

static void move_if(struct lifter *lifter, struct mips_instruction instruction, struct word condition) {
    struct word moved = mips_get(lifter, instruction.rs);
    mips_put(lifter, instruction.rd,
             builder_ite(lifter->builder, condition, moved, mips_get(lifter, instruction.rd)));
}

/* It never traps: compilers add a teq for that. The result for a divisor of 0 is undefined, and is QEMU's. */
static void divide(struct lifter *lifter, struct mips_instruction instruction, bool is_signed) {
    struct builder *builder = lifter->builder;
    struct word a = mips_get(lifter, instruction.rs), b = mips_get(lifter, instruction.rt);
    b = builder_ite(builder, lifter_apply(lifter, OP_EQ, 32, b, 0), lifter_constant(lifter, 1), b);
    builder_put(builder, MIPS_LO, builder_apply(builder, is_signed ? OP_SDIV : OP_UDIV, 32, a, b));
    builder_put(builder, MIPS_HI, builder_apply(builder, is_signed ? OP_SREM : OP_UREM, 32, a, b));
}

/* VEX's test for an overflow is wrong. */
static void subtract(struct lifter *lifter, struct mips_instruction instruction) {
    struct builder *builder = lifter->builder;
    struct word a = mips_get(lifter, instruction.rs), b = mips_get(lifter, instruction.rt);
    struct word difference = builder_apply(builder, OP_SUB, 32, a, b);
    struct word has_fallen = builder_apply(builder, OP_SLT, 32, difference, a);
    struct word should_fall = builder_apply(builder, OP_SLT, 32, lifter_constant(lifter, 0), b);
    builder_fault_if(builder, builder_apply(builder, OP_XOR, 1, has_fallen, should_fall), SIGFPE);
    mips_put(lifter, instruction.rd, difference);
}

/* Linux takes two codes to mean an overflow and a division by zero. Assemblers put a code in either half. */
static int signal_of_break(struct mips_instruction instruction) {
    uint32_t code = instruction.bits >> 6 & 0xfffff;
    if (code >> 10) code = (code & 0x3ff) << 10 | code >> 10;
    return code == 6 || code == 7 ? SIGFPE : SIGTRAP;
}

static bool build_special(struct lifter *lifter, struct mips_instruction instruction) {
    enum { MOVCI = 0x01, MOVZ = 0x0a, MOVN, BREAK = 0x0d, SYNC = 0x0f, DIV = 0x1a, DIVU, SUB = 0x22 };
    switch (instruction.function) {
    case MOVCI: move_if(lifter, instruction, mips_float_condition(lifter, instruction)); return true;
    case MOVZ:
    case MOVN:
        move_if(lifter, instruction,
                lifter_apply(lifter, instruction.function == MOVZ ? OP_EQ : OP_NE, 32,
                             mips_get(lifter, instruction.rt), 0));
        return true;
    case BREAK: lifter_fault(lifter, signal_of_break(instruction)); return true;
    case DIV:
    case DIVU: divide(lifter, instruction, instruction.function == DIV); return true;
    case SUB: subtract(lifter, instruction); return true;
    case SYNC: return true;
    default: return instruction.bits == 0;
    }
}

/* lwl, lwr, swl and swr, which move the part of a word that lies in one aligned word of memory. */
static void move_part(struct lifter *lifter, struct mips_instruction instruction, bool is_left, bool stores) {
    struct builder *builder = lifter->builder;
    struct word address = mips_address(lifter, instruction),
                aligned = lifter_apply(lifter, OP_AND, 32, address, ~3U);
    struct word skipped = lifter_apply(lifter, OP_XOR, 32, builder_extract(builder, address, 0, 2),
                                       is_left == lifter->arch->big_endian ? 0 : 3);
    struct word amount = builder_concat(builder, skipped, 2, lifter_constant(lifter, 0), 3);
    struct word in_memory = lifter_load(lifter, aligned, 32).words[0],
                in_register = mips_get(lifter, instruction.rt);
    enum operation shift = is_left == stores ? OP_LSHR : OP_SHL;
    struct word moved = builder_apply(builder, shift, 32, stores ? in_register : in_memory, amount);
    struct word covered = builder_apply(builder, shift, 32, lifter_constant(lifter, UINT32_MAX), amount);
    struct word kept = builder_apply(builder, OP_AND, 32, stores ? in_memory : in_register,
                                     builder_apply(builder, OP_NOT, 32, covered, covered));
    struct word result = builder_apply(builder, OP_OR, 32, moved, kept);
    if (stores)
        lifter_store(lifter, aligned, operand_of(result, 32));
    else
        mips_put(lifter, instruction.rt, result);
}

/* Those of 64-bit processors, and numbers that are not assigned. A mask has a bit for each number. */
static bool is_reserved(struct mips_instruction instruction) {
    if (instruction.opcode == MIPS_SPECIAL) return UINT64_C(0xffa0f300f0f04020) >> instruction.function & 1;
    return UINT64_C(0x989030800f000000) >> instruction.opcode & 1;
}

/* VEX also decodes extensions, and instructions of 64-bit processors, among these. */
static bool is_extension(struct mips_instruction instruction) {
    enum { SPECIAL2 = 0x1c, SPECIAL3 = 0x1f };
    if (instruction.opcode == SPECIAL2) return !(UINT64_C(0x300000037) >> instruction.function & 1);
    return instruction.opcode == SPECIAL3 && !(UINT64_C(0x800000100000011) >> instruction.function & 1);
}

static void build_plain(struct lifter *lifter, const uint8_t *code) {
    enum { COP0 = 0x10, LB = 0x20, LH, LWL, LW, LHU = 0x25, LWR, SWL = 0x2a, SWR = 0x2e, CACHE, PREF = 0x33 };
    struct mips_instruction instruction = parse(lifter, code);
    switch (instruction.opcode) {
    case MIPS_SPECIAL:
        if (build_special(lifter, instruction)) return;
        break;
    case LWL:
    case LWR:
    case SWL:
    case SWR: move_part(lifter, instruction, !(instruction.opcode & 4), instruction.opcode >= SWL); return;
    case PREF: return;
    case LB ... LH:
    case LW ... LHU: /* VEX leaves out a load into $0, which may fault */
        if (!instruction.rt)
            lifter_load(lifter, mips_address(lifter, instruction), 8 * ((instruction.opcode & 3) + 1));
        break;
    case MIPS_COP1:
    case MIPS_COP1X:
    case MIPS_LWC1:
    case MIPS_LDC1:
    case MIPS_SWC1:
    case MIPS_SDC1: mips_float(lifter, instruction); return;
    default: break;
    }
    uint8_t alone[DECODER_WINDOW] = {0};
    if (is_reserved(instruction))
        lifter_fault(lifter, SIGILL);
    else if (is_extension(instruction) || instruction.opcode == COP0 || instruction.opcode == CACHE)
        lifter_unsupported(lifter);
    else
        translate_code(lifter, memcpy(alone, code, INSTRUCTION_BYTES));
}

enum branch_kind { NO_BRANCH, TO_REGISTER, IN_REGION, ON_REGISTERS, ON_SIGN, ON_FLOATS };

static enum branch_kind branch_kind(struct mips_instruction instruction) {
    switch (instruction.opcode) {
    case MIPS_SPECIAL: return instruction.function >> 1 == 4 ? TO_REGISTER : NO_BRANCH;
    case MIPS_REGIMM: return instruction.rt & 0xc ? NO_BRANCH : ON_SIGN;
    case 0x02 ... 0x03: return IN_REGION;
    case 0x04 ... 0x07:
    case 0x14 ... 0x17: return ON_REGISTERS;
    case MIPS_COP1: return instruction.rs == 8 ? ON_FLOATS : NO_BRANCH;
    default: return NO_BRANCH;
    }
}

struct branch {
    struct word condition, target;
    unsigned link;  /* a register, or 0 */
    bool is_likely; /* the slot runs only if the branch is taken */
};

static struct branch read_branch(struct lifter *lifter, struct mips_instruction instruction) {
    struct builder *builder = lifter->builder;
    uint32_t slot = (uint32_t)lifter->address + INSTRUCTION_BYTES;
    struct branch branch = {lifter_constant(lifter, 1),
                            lifter_constant(lifter, slot + (uint32_t)instruction.immediate * 4), 0, false};
    bool is_negated = false;
    switch (branch_kind(instruction)) {
    case TO_REGISTER:
        branch.target = mips_get(lifter, instruction.rs);
        branch.link = instruction.function & 1 ? instruction.rd : 0;
        break;
    case IN_REGION:
        branch.target = lifter_constant(lifter, (slot & 0xf0000000) | (instruction.bits & 0x3ffffff) << 2);
        branch.link = instruction.opcode & 1 ? MIPS_RA : 0;
        break;
    case ON_REGISTERS: /* beq, bne, blez and bgtz, whose rt is 0 */
        branch.condition = builder_apply(builder, instruction.opcode & 2 ? OP_SLE : OP_EQ, 32,
                                         mips_get(lifter, instruction.rs), mips_get(lifter, instruction.rt));
        is_negated = instruction.opcode & 1;
        branch.is_likely = instruction.opcode & 0x10;
        break;
    case ON_SIGN:
        branch.condition = lifter_apply(lifter, OP_SLT, 32, mips_get(lifter, instruction.rs), 0);
        is_negated = instruction.rt & 1;
        branch.is_likely = instruction.rt & 2;
        branch.link = instruction.rt & 0x10 ? MIPS_RA : 0;
        break;
    default:
        branch.condition = mips_float_condition(lifter, instruction);
        branch.is_likely = instruction.rt & 2;
    }
    if (is_negated) branch.condition = builder_apply(builder, OP_NOT, 1, branch.condition, branch.condition);
    return branch;
}

/* False if the slot has ended the block. */
static bool build_slot(struct lifter *lifter, const uint8_t *code) {
    if (branch_kind(parse(lifter, code))) {
        lifter_fail(lifter, "a branch in a delay slot, whose effect is undefined");
        return false;
    }
    build_plain(lifter, code);
    if (lifter->ending.kind == ENDING_SYSTEM_CALL)
        lifter_fail(lifter, "a system call in a delay slot is not modelled");
    return lifter->ending.kind == ENDING_NONE;
}

static void build_branch(struct lifter *lifter, const uint8_t *code) {
    struct builder *builder = lifter->builder;
    struct branch branch = read_branch(lifter, parse(lifter, code));
    uint64_t slot = lifter->address + INSTRUCTION_BYTES, taken = 0;
    struct word after = lifter_constant(lifter, lifter->next);
    mips_put(lifter, branch.link, after);
    if (branch.is_likely) {
        /* To write the link again does no harm, should the slot fork. */
        builder_exit_if(builder, builder_apply(builder, OP_NOT, 1, branch.condition, branch.condition),
                        lifter->next);
        branch.condition = lifter_constant(lifter, 1);
    }
    if (lifter_stops_at(lifter, slot)) {
        builder_put(builder, MIPS_IN_DELAY_SLOT, lifter_constant(lifter, 1));
        builder_put(builder, MIPS_DELAYED_TARGET, after);
        builder_exit_if(builder, builder_apply(builder, OP_NOT, 1, branch.condition, branch.condition), slot);
        builder_put(builder, MIPS_DELAYED_TARGET, branch.target);
        lifter->ending = (struct ending){.kind = ENDING_JUMP, .word = lifter_constant(lifter, slot)};
    } else if (build_slot(lifter, code + INSTRUCTION_BYTES)) {
        lifter->ending = builder_is_constant(builder, branch.target, &taken)
                             ? (struct ending){ENDING_BRANCH, branch.condition, taken, lifter->next}
                             : (struct ending){.kind = ENDING_JUMP, .word = branch.target};
        survey_jump(lifter, branch.link                          ? Ijk_Call
                            : parse(lifter, code).bits == RETURN ? Ijk_Ret
                                                                 : Ijk_Boring);
    }
}

/* The state has stopped between a branch and this, its slot. */
static void finish_branch(struct lifter *lifter, const uint8_t *code) {
    if (!build_slot(lifter, code)) return;
    lifter->ending =
        (struct ending){.kind = ENDING_JUMP, .word = builder_get(lifter->builder, MIPS_DELAYED_TARGET)};
    builder_put(lifter->builder, MIPS_DELAYED_TARGET, lifter_constant(lifter, 0));
    builder_put(lifter->builder, MIPS_IN_DELAY_SLOT, lifter_constant(lifter, 0));
}

static void lift_instruction(struct lifter *lifter, const uint8_t code[DECODER_WINDOW]) {
    bool branches = branch_kind(parse(lifter, code));
    if (!lifter_begin(lifter, branches ? WITH_SLOT : INSTRUCTION_BYTES)) return;
    if (lifter->address % 2)
        lifter_fail(lifter, "MIPS16 and microMIPS code is not modelled");
    else if (lifter->address % INSTRUCTION_BYTES)
        lifter_fault(lifter, SIGBUS);
    else if (lifter->request->mode)
        finish_branch(lifter, code);
    else if (branches)
        build_branch(lifter, code);
    else
        build_plain(lifter, code);
}

/* VEX also keeps hi and lo as the first accumulator of the DSP extension. */
static bool get_field(struct lifter *lifter, unsigned offset, unsigned width, struct operand *result) {
    if (offset != offsetof(VexGuestMIPS32State, guest_ac0)) return false;
    struct builder *builder = lifter->builder;
    *result = operand_of(
        builder_concat(builder, builder_get(builder, MIPS_HI), 32, builder_get(builder, MIPS_LO), 32), width);
    return true;
}

static const struct known_call calls[] = {{NULL, NULL, 0}};

const struct processor processor_mips = {
    .lift_instruction = lift_instruction, .calls = calls, .get_field = get_field};
