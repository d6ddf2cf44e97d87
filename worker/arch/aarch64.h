/* The registers of AArch64. */
#pragma once

#include "worker/arch/arch.h"
#include "worker/arch/arm_family.h"

#define AARCH64_GENERAL(ROW, n) ROW(X##n, "x" #n, X##n, 0, 8, 0)
#define AARCH64_VECTOR(X, n) X(V##n##_0, "v" #n ".0", Q##n, 0, 8, 0) X(V##n##_1, "v" #n ".1", Q##n, 8, 8, 0)

/* X(SLOT, stored name, VEX's field, offset in the field, bytes, initial value) */
// clang-format off
#define AARCH64_REGISTERS(ROW)                                                         \
    ARM_FAMILY_REGISTERS(ROW, 8)                                                       \
    ARCH_0_TO_15(AARCH64_GENERAL, ROW) ARCH_16_TO_30(AARCH64_GENERAL, ROW)             \
    ROW(SP, "sp", XSP, 0, 8, 0)                                                        \
    ROW(TPIDR, "tpidr_el0", TPIDR_EL0, 0, 8, 0) ROW(FPCR, "fpcr", FPCR, 0, 4, 0)       \
    ROW(QC_0, "qc.0", QCFLAG, 0, 8, 0)          ROW(QC_1, "qc.1", QCFLAG, 8, 8, 0)     \
    ROW(CNTVCT, "cntvct_el0", NONE, 0, 8, 0)                                           \
    ARCH_0_TO_31(AARCH64_VECTOR, ROW)
// clang-format on

enum aarch64_slot {
#define X(slot, ...) AARCH64_##slot,
    AARCH64_REGISTERS(X)
#undef X
        AARCH64_SLOT_COUNT
};
