/* The registers of 32-bit ARM, for applications and for microcontrollers. */
#pragma once

#include "worker/arch/arch.h"
#include "worker/arch/arm_family.h"

#define ARM_DOUBLE(X, n) X(D##n, "d" #n, D##n, 0, 8, 0)

/* X(SLOT, stored name, VEX's field, offset in the field, bytes, initial value)
 *
 * `it` is Thumb's ITSTATE. `fpscr` lacks its N, Z, C and V, which are the four bits of `fp_flags`. The last
 * five are a microcontroller's, and `other_sp` is the stack pointer that CONTROL does not select. */
// clang-format off
#define ARM_REGISTERS(X)                                                                             \
    ARM_FAMILY_REGISTERS(X, 4)                                                                       \
    X(R0, "r0", R0, 0, 4, 0)    X(R1, "r1", R1, 0, 4, 0)    X(R2, "r2", R2, 0, 4, 0)                 \
    X(R3, "r3", R3, 0, 4, 0)    X(R4, "r4", R4, 0, 4, 0)    X(R5, "r5", R5, 0, 4, 0)                 \
    X(R6, "r6", R6, 0, 4, 0)    X(R7, "r7", R7, 0, 4, 0)    X(R8, "r8", R8, 0, 4, 0)                 \
    X(R9, "r9", R9, 0, 4, 0)    X(R10, "r10", R10, 0, 4, 0) X(R11, "r11", R11, 0, 4, 0)              \
    X(R12, "r12", R12, 0, 4, 0) X(SP, "sp", R13, 0, 4, 0)   X(LR, "lr", R14, 0, 4, 0)                \
    X(IT, "it", NONE, 0, 1, 0)  X(Q, "q", QFLAG32, 0, 4, 0)                                          \
    X(GE0, "ge0", GEFLAG0, 0, 4, 0) X(GE1, "ge1", GEFLAG1, 0, 4, 0)                                  \
    X(GE2, "ge2", GEFLAG2, 0, 4, 0) X(GE3, "ge3", GEFLAG3, 0, 4, 0)                                  \
    X(TPIDRURO, "tpidruro", TPIDRURO, 0, 4, 0)                                                       \
    X(FPSCR, "fpscr", FPSCR, 0, 4, 0) X(FP_FLAGS, "fp_flags", NONE, 0, 1, 0)                         \
    ARCH_0_TO_31(ARM_DOUBLE, X)                                                                      \
    X(PRIMASK, "primask", NONE, 0, 1, 0) X(BASEPRI, "basepri", NONE, 0, 1, 0)                        \
    X(FAULTMASK, "faultmask", NONE, 0, 1, 0) X(CONTROL, "control", NONE, 0, 1, 0)                    \
    X(OTHER_SP, "other_sp", NONE, 0, 4, 0)
// clang-format on

enum arm_slot {
#define X(slot, ...) ARM_##slot,
    ARM_REGISTERS(X)
#undef X
        ARM_SLOT_COUNT
};
