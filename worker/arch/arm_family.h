/* The registers that 32-bit ARM and AArch64 have in common. They come first, so that their slots are the
 * same.
 *
 * N, Z, C and V are VEX's thunk: the last operation that set them, and its operands. The floats' rounding
 * mode is a slot of its own, numbered as `enum rounding` is. */
#pragma once

// clang-format off
#define ARM_FAMILY_REGISTERS(X, word)                                                     \
    X(CC_OP, "cc_op", CC_OP, 0, word, 0)       X(CC_DEP1, "cc_dep1", CC_DEP1, 0, word, 0) \
    X(CC_DEP2, "cc_dep2", CC_DEP2, 0, word, 0) X(CC_NDEP, "cc_ndep", CC_NDEP, 0, word, 0) \
    X(ROUNDING, "rounding", NONE, 0, 1, 0)
// clang-format on

enum arm_family_slot {
#define X(slot, ...) ARM_FAMILY_##slot,
    ARM_FAMILY_REGISTERS(X, 0)
#undef X
};
