/* The registers that x86 and x86-64 have in common. They come first, so that their slots are the same.
 *
 * The arithmetic flags are VEX's thunk: the last operation that set them, and its operands. The rounding
 * modes are slots of their own, and `mxcsr` and `fpucw` hold the other bits of those registers. */
#pragma once

// clang-format off
#define X86_FAMILY_REGISTERS(X, word)                                                           \
    X(CC_OP, "cc_op", CC_OP, 0, word, 0)       X(CC_DEP1, "cc_dep1", CC_DEP1, 0, word, 0)       \
    X(CC_DEP2, "cc_dep2", CC_DEP2, 0, word, 0) X(CC_NDEP, "cc_ndep", CC_NDEP, 0, word, 0)       \
    X(DFLAG, "dflag", DFLAG, 0, word, 1)                                                        \
    X(IDFLAG, "idflag", IDFLAG, 0, word, 0)    X(ACFLAG, "acflag", ACFLAG, 0, word, 0)          \
    X(SSEROUND, "sseround", SSEROUND, 0, word, 0)                                               \
    X(FPROUND, "fpround", FPROUND, 0, word, 0) X(FC3210, "fc3210", FC3210, 0, word, 0)          \
    X(MXCSR, "mxcsr", NONE, 0, 2, 0x1f80)      X(FPUCW, "fpucw", NONE, 0, 2, 0x37f)             \
    X(TSC, "tsc", NONE, 0, 8, 0)                                                                \
    X(FTOP, "ftop", FTOP, 0, 4, 0)             X(FPTAG, "fptag", FPTAG, 0, 8, 0)                \
    X(FPREG0, "fpreg0", FPREG, 0, 8, 0)        X(FPREG1, "fpreg1", FPREG, 8, 8, 0)              \
    X(FPREG2, "fpreg2", FPREG, 16, 8, 0)       X(FPREG3, "fpreg3", FPREG, 24, 8, 0)             \
    X(FPREG4, "fpreg4", FPREG, 32, 8, 0)       X(FPREG5, "fpreg5", FPREG, 40, 8, 0)             \
    X(FPREG6, "fpreg6", FPREG, 48, 8, 0)       X(FPREG7, "fpreg7", FPREG, 56, 8, 0)
// clang-format on

enum x86_family_slot {
#define X(slot, ...) X86_FAMILY_##slot,
    X86_FAMILY_REGISTERS(X, 0)
#undef X
};
