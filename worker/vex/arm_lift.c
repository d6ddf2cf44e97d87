/* 32-bit ARM and Thumb: conditional execution, and which instructions are left to VEX.
 *
 * VEX sees every instruction as if its condition held. One that only computes then writes its registers by
 * if-then-else, and any other is left by an exit if the condition fails. A block knows the IT state in which
 * it starts, so each condition is a constant.
 *
 * A Thumb instruction is written as one number, with its first half above its second, or above zeros. */
#include "worker/arch/arm.h"
#include "worker/vex/arm_family.h"
#include "worker/vex/survey.h"

#include <libvex_guest_arm.h>
#include <signal.h>
#include <string.h>

enum { PROGRAM_COUNTER = 15, IT_ALWAYS = 0xbfe8 };

struct instruction {
    uint32_t bits;
    bool is_thumb;
    uint8_t it, next_it; /* ITSTATE, before and after */
    unsigned condition;
};

static struct word get(struct lifter *lifter, unsigned number) {
    return builder_get(lifter->builder, ARM_R0 + number);
}

static bool change_masks(struct lifter *lifter, uint32_t bits) {
    struct word disables = lifter_constant(lifter, bits >> 20 & 1);
    if (bits >> 17 & 1) builder_put(lifter->builder, ARM_PRIMASK, disables);
    if (bits >> 16 & 1) builder_put(lifter->builder, ARM_FAULTMASK, disables);
    return true;
}

/* A microcontroller's special registers. Below MSP are the views of the program status, which has no
 * exception in it. */
enum { IPSR = 5, MSP = 8, PSP, PRIMASK = 16, BASEPRI, BASEPRI_MAX, FAULTMASK, CONTROL };

static unsigned special_slot(unsigned special) {
    return special == PRIMASK     ? ARM_PRIMASK
           : special == FAULTMASK ? ARM_FAULTMASK
           : special == CONTROL   ? ARM_CONTROL
                                  : ARM_BASEPRI;
}

static struct word is_current_stack(struct lifter *lifter, unsigned special) {
    struct word uses_process_stack =
        builder_extract(lifter->builder, builder_get(lifter->builder, ARM_CONTROL), 1, 1);
    return lifter_apply(lifter, OP_EQ, 1, uses_process_stack, special == PSP);
}

static bool read_special(struct lifter *lifter, uint32_t bits) {
    struct builder *builder = lifter->builder;
    unsigned special = bits & 0xff, number = instruction_field(bits, 8, 4);
    struct word word = lifter_constant(lifter, 0);
    if (number == PROGRAM_COUNTER) return false;
    switch (special) {
    case 1 ... 3: word = arm_flags_ask(lifter, ARM_ALL_FLAGS); break;
    case IPSR ... MSP - 1: break;
    case MSP ... PSP:
        word = builder_ite(builder, is_current_stack(lifter, special), builder_get(builder, ARM_SP),
                           builder_get(builder, ARM_OTHER_SP));
        break;
    case PRIMASK ... CONTROL: word = builder_get(builder, special_slot(special)); break;
    default: return false;
    }
    builder_put(builder, ARM_R0 + number, word);
    return true;
}

static void put_stacks(struct lifter *lifter, struct word condition, struct word current, struct word other) {
    struct builder *builder = lifter->builder;
    builder_put(builder, ARM_SP, builder_ite(builder, condition, current, builder_get(builder, ARM_SP)));
    builder_put(builder, ARM_OTHER_SP, other);
}

static bool write_special(struct lifter *lifter, uint32_t bits) {
    struct builder *builder = lifter->builder;
    unsigned special = bits & 0xff, number = instruction_field(bits, 16, 4);
    if (number == PROGRAM_COUNTER || special < MSP || (special > PSP && special < PRIMASK) ||
        special > CONTROL)
        return false;
    struct word word = get(lifter, number), stack = builder_get(builder, ARM_SP),
                other = builder_get(builder, ARM_OTHER_SP);
    if (special <= PSP) {
        struct word is_current = is_current_stack(lifter, special);
        word = lifter_apply(lifter, OP_AND, 32, word, ~3U);
        put_stacks(lifter, is_current, word, builder_ite(builder, is_current, other, word));
        return true;
    }
    struct word old = builder_get(builder, special_slot(special));
    word = builder_extract(builder, word, 0,
                           special == CONTROL                     ? 3
                           : special_slot(special) == ARM_BASEPRI ? 8
                                                                  : 1);
    if (special == BASEPRI_MAX) {
        struct word raises = builder_apply(builder, OP_ULT, 8, lifter_apply(lifter, OP_SUB, 8, word, 1),
                                           lifter_apply(lifter, OP_SUB, 8, old, 1));
        word = builder_ite(builder, raises, word, old);
    } else if (special == CONTROL) {
        struct word swaps = builder_extract(builder, builder_apply(builder, OP_XOR, 8, word, old), 1, 1);
        put_stacks(lifter, swaps, other, builder_ite(builder, swaps, stack, other));
    }
    builder_put(builder, special_slot(special), word);
    return true;
}

static const struct encoding thumb_encodings[] = {
    {0xef000000, 0xef000000, arm_build_neon},
    {0xef000e00, 0xee000a00, arm_build_float},
    {0xff000000, 0xbf000000, lifter_build_nothing}, /* it, and hints such as wfi */
    {0xffffff00, 0xf3af8000, lifter_build_nothing},
    {0xffffff80, 0xf3bf8f00, lifter_build_nothing}, /* barriers, and clrex */
    {0xff000000, 0xbe000000, lifter_build_trap},
    {0xffff0000, 0xde010000, lifter_build_trap}, /* Linux's breakpoint */
    {0xff000000, 0xde000000, lifter_build_illegal},
    {0xfff0f000, 0xf7f0a000, lifter_build_illegal},
    {0xffe80000, 0xb6600000, change_masks},
    {0xfffff000, 0xf3ef8000, read_special},
    {0xfff0f300, 0xf3808000, write_special},
    {0},
};

static const struct encoding arm_encodings[] = {
    {0xfe000000, 0xf2000000, arm_build_neon},
    {0xef000e00, 0xee000a00, arm_build_float},
    {0xffffff00, 0xe320f000, lifter_build_nothing}, /* hints */
    {0xffffff80, 0xf57ff000, lifter_build_nothing}, /* barriers, and clrex */
    {0xfff000f0, 0xe1200070, lifter_build_trap},
    {0xffffffff, 0xe7f001f0, lifter_build_trap}, /* Linux's breakpoint */
    {0xfff000f0, 0xe7f000f0, lifter_build_illegal},
    {0},
};

static void build(struct lifter *lifter, const struct instruction *instruction) {
    if (lifter_build_encoding(lifter, instruction->is_thumb ? thumb_encodings : arm_encodings,
                              instruction->bits))
        return;
    /* VEX reads ITSTATE only if it sees an IT before the instruction. */
    uint16_t halves[(DECODER_LOOKBACK + DECODER_WINDOW) / 2] = {0}, *code = halves + DECODER_LOOKBACK / 2;
    code[-1] = instruction->it ? IT_ALWAYS : 0;
    code[instruction->is_thumb] = (uint16_t)instruction->bits;
    code[!instruction->is_thumb] = (uint16_t)(instruction->bits >> 16);
    translate_code(lifter, (const uint8_t *)code);
}

static void put_it(struct lifter *lifter, uint8_t it) {
    builder_put(lifter->builder, ARM_IT, lifter_constant(lifter, it));
}

/* False, with nothing built, if the instruction does more than compute, or jump to a constant. */
static bool build_predicated(struct lifter *lifter, const struct instruction *instruction,
                             struct word holds) {
    uint64_t target = 0;
    bool is_watched = is_probed(lifter); /* then its events must come only if the condition holds */
    builder_begin_trial(lifter->builder);
    if (is_watched) lifter->survey->is_muted = true;
    build(lifter, instruction);
    if (is_watched) lifter->survey->is_muted = false;
    bool jumps = lifter->ending.kind == ENDING_JUMP &&
                 builder_is_constant(lifter->builder, lifter->ending.word, &target);
    if (!builder_keep_trial(lifter->builder, jumps || (lifter->ending.kind == ENDING_NONE && !is_watched))) {
        lifter->ending.kind = ENDING_NONE;
        return false;
    }
    if (lifter->put_flags) arm_flags_tidy(lifter, false);
    lifter->put_flags = false;
    builder_predicate(lifter->builder, holds);
    if (jumps) lifter->ending = (struct ending){ENDING_BRANCH, holds, target, lifter->next};
    return true;
}

static void build_conditionally(struct lifter *lifter, const struct instruction *instruction) {
    struct word holds = arm_flags_ask(lifter, instruction->condition);
    if (build_predicated(lifter, instruction, holds)) return;
    put_it(lifter, instruction->next_it);
    builder_exit_if(lifter->builder, builder_apply(lifter->builder, OP_NOT, 1, holds, holds), lifter->next);
    put_it(lifter, instruction->it);
    builder_commit(lifter->builder);
    build(lifter, instruction);
}

/* These take the instruction's own condition out of it, and return its length. */
static unsigned parse_thumb(struct lifter *lifter, struct instruction *instruction) {
    uint64_t it = 0;
    builder_is_constant(lifter->builder, builder_get(lifter->builder, ARM_IT), &it);
    uint32_t bits = instruction->bits << 16 | instruction->bits >> 16;
    unsigned length = bits >= 0xe8000000 ? 4 : 2;
    instruction->bits = length == 4 ? bits : bits & 0xffff0000;
    instruction->it = (uint8_t)it;
    instruction->next_it = it & 7 ? (uint8_t)((it & 0xe0) | (it << 1 & 0x1f)) : 0;
    if (bits >> 24 == 0xbf && bits >> 16 & 15) instruction->next_it = (uint8_t)(bits >> 16);
    if (it) instruction->condition = it >> 4;
    return length;
}

static unsigned parse_arm(struct instruction *instruction) {
    if (instruction->bits >> 28 < ARM_ALWAYS) {
        instruction->condition = instruction->bits >> 28;
        instruction->bits = (instruction->bits & 0x0fffffff) | (uint32_t)ARM_ALWAYS << 28;
    }
    return 4;
}

static void lift_instruction(struct lifter *lifter, const uint8_t code[DECODER_WINDOW]) {
    struct instruction instruction = {.is_thumb = lifter->address & 1, .condition = ARM_ALWAYS};
    memcpy(&instruction.bits, code, sizeof instruction.bits);
    if (!lifter_begin(lifter,
                      instruction.is_thumb ? parse_thumb(lifter, &instruction) : parse_arm(&instruction)))
        return;
    if (lifter->address % 4 == 2)
        lifter_fault(lifter, SIGBUS);
    else if (instruction.condition < ARM_ALWAYS)
        build_conditionally(lifter, &instruction);
    else
        build(lifter, &instruction);
    if (lifter->put_flags) arm_flags_tidy(lifter, true);
    put_it(lifter, lifter->ending.kind == ENDING_JUMP ? 0 : instruction.next_it);
}

/* In VEX's form: inside an IT block, as its last instruction, with a condition that always holds. */
static bool get_field(struct lifter *lifter, unsigned offset, unsigned width, struct operand *result) {
    if (offset != offsetof(VexGuestARMState, guest_ITSTATE)) return false;
    *result = operand_of(lifter_constant(lifter, 1), width);
    return true;
}

/* Whether two vectors differ, each given as two halves. */
static struct operand has_saturated(struct lifter *lifter, IRExpr *const *arguments, unsigned unused) {
    (void)unused;
    struct word differ[2];
    for (unsigned i = 0; i < 2; i++)
        differ[i] = builder_apply(lifter->builder, OP_NE, 32, translate_word(lifter, arguments[i]),
                                  translate_word(lifter, arguments[i + 2]));
    return operand_of(builder_apply(lifter->builder, OP_OR, 1, differ[0], differ[1]), 32);
}

static const struct known_call calls[] = {
    {"calculate_condition", arm_flags_condition, 0},
    {"calculate_flag_c", arm_flags_call, ARM_CARRY},
    {"calculate_flag_v", arm_flags_call, ARM_OVERFLOW},
    {"calculate_flags_nzcv", arm_flags_call, ARM_ALL_FLAGS},
    {"calculate_flag_qc", has_saturated, 0},
    {NULL, NULL, 0},
};

const struct processor processor_arm = {.lift_instruction = lift_instruction,
                                        .calls = calls,
                                        .lower_operation = arm_lower_operation,
                                        .default_nan = UINT64_C(0x7ff8000000000000),
                                        .get_field = get_field};
