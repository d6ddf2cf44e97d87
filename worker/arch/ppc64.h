/* The registers of 64-bit PowerPC. */
#pragma once

#include "worker/arch/arch.h"

/* Each bit of the condition register has a slot, in the order of the instructions' numbers for them. */
#define PPC64_CONDITION(X, n)                   \
    X(CR##n##_LT, "cr" #n ".lt", NONE, 0, 1, 0) \
    X(CR##n##_GT, "cr" #n ".gt", NONE, 0, 1, 0) \
    X(CR##n##_EQ, "cr" #n ".eq", NONE, 0, 1, 0) X(CR##n##_SO, "cr" #n ".so", CR##n##_0, 0, 1, 0)
#define PPC64_GENERAL(X, n) X(R##n, "r" #n, GPR##n, 0, 8, 0)
/* A float register is the upper half of a vector. */
#define PPC64_FLOAT(X, n) X(VS##n##_0, "vs" #n ".0", VSR##n, 0, 8, 0) X(F##n, "f" #n, VSR##n, 8, 8, 0)
#define PPC64_VECTOR(X, n) \
    X(V##n##_0, "v" #n ".0", VSR32, 16 * (n), 8, 0) X(V##n##_1, "v" #n ".1", VSR32, 16 * (n) + 8, 8, 0)

/* X(SLOT, stored name, VEX's field, offset in the field, bytes, initial value) */
// clang-format off
#define PPC64_REGISTERS(X)                                                                     \
    PPC64_CONDITION(X, 0) PPC64_CONDITION(X, 1) PPC64_CONDITION(X, 2) PPC64_CONDITION(X, 3)    \
    PPC64_CONDITION(X, 4) PPC64_CONDITION(X, 5) PPC64_CONDITION(X, 6) PPC64_CONDITION(X, 7)    \
    X(CA, "xer.ca", XER_CA, 0, 1, 0)                                                           \
    X(SO, "xer.so", XER_SO, 0, 1, 0) X(OV, "xer.ov", XER_OV, 0, 1, 0)                          \
    ARCH_0_TO_31(PPC64_GENERAL, X)                                                             \
    X(LR, "lr", LR, 0, 8, 0) X(CTR, "ctr", CTR, 0, 8, 0)                                       \
    X(FPROUND, "fpround", FPROUND, 0, 1, 0) X(TB, "tb", NONE, 0, 8, 0)                         \
    X(VRSAVE, "vrsave", VRSAVE, 0, 4, 0) X(VSCR, "vscr", VSCR, 0, 4, 0x10000)                  \
    ARCH_0_TO_31(PPC64_FLOAT, X) ARCH_0_TO_31(PPC64_VECTOR, X)
// clang-format on

enum ppc64_slot {
#define X(slot, ...) PPC64_##slot,
    PPC64_REGISTERS(X)
#undef X
        PPC64_SLOT_COUNT
};
