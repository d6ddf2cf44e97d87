/* The instructions of x86 and x86-64 that Warren builds itself, in whole or in part. x86_lift.c says which.
 */
#pragma once

#include "worker/vex/x86_flags.h"
#include "worker/vex/x86_instruction.h"

enum { X86_FLOAT_FLAGS = 0x3f }; /* of exceptions, in both the x87's status word and MXCSR */

/* Builds the current instruction, which has begun. */
typedef void x86_handler(struct lifter *lifter, const struct x86_instruction *instruction);

/* As VEX has it. */
x86_handler x86_translate;

/* x86_integer.c */
x86_handler x86_divide, x86_test_bit, x86_compare_exchange, x86_exchange_add, x86_look_up, x86_move_word,
    x86_count_bits, x86_rotate_through_carry, x86_repeat;

/* x86_decimal.c */
x86_handler x86_adjust_decimal, x86_change_base;

/* x86_aes.c */
x86_handler x86_aes;

/* x86_system.c */
x86_handler x86_invalid, x86_privileged, x86_unsupported, x86_nothing, x86_trap, x86_interrupt,
    x86_system_call, x86_enter, x86_push_flags, x86_pop_flags, x86_read_segment, x86_cpuid, x86_read_clock;

/* x86_vector.c */
x86_handler x86_move_backwards, x86_load_whole_vector, x86_compare_floats, x86_order_floats,
    x86_float_from_integer, x86_multiply_add, x86_compare_strings;
struct operand x86_estimate(struct lifter *lifter, IROp operation, const struct operand *vector);

/* x86_helpers.c: VEX's pure helpers. The parameter of x86_crc32 is the width of the data. */
call_lowering x86_crc32, x86_deposit_bits, x86_extract_bits, x86_carryless_product, x86_multiply_add_words,
    x86_sum_differences, x86_slide_differences, x86_least_word;

/* x86_x87.c */
#define X87_DEFAULT_NAN UINT64_C(0xfff8000000000000)
x86_handler x86_x87;
call_lowering x86_x87_load_extended, x86_x87_store_extended, x86_x87_examine, x86_x87_split;
bool x86_x87_lower(struct lifter *lifter, IROp operation, const struct operand *arguments,
                   struct operand *result);

/* x86_float_state.c */
x86_handler x86_manage_state, x86_x87_manage_state;
