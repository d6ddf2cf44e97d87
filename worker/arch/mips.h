/* The registers of MIPS32, in either byte order.
 *
 * The FPU has 32-bit registers, which pair up as doubles: a slot is a pair, with the even register in its low
 * half. The rounding mode and the eight condition bits are slots of their own, and `fcsr` holds the other
 * bits of that register. A state is between a branch and its delay slot only if it was told to stop there. */
#pragma once

#include "worker/arch/arch.h"

#include <glib.h>
#include <string.h>

#define MIPS_GENERAL(X, n) X(R##n, "r" #n, r##n, 4)
#define MIPS_PAIR(X, n) X(F##n, "f" #n, NONE, 8)
#define MIPS_CONDITION(X, n) X(FCC##n, "fcc" #n, NONE, 1)

/* X(SLOT, stored name, VEX's field, bytes) */
// clang-format off
#define MIPS_REGISTERS(X)                                                                       \
    ARCH_0_TO_31(MIPS_GENERAL, X)                                                               \
    X(HI, "hi", HI, 4) X(LO, "lo", LO, 4) X(ULR, "ulr", ULR, 4)                                 \
    X(IN_DELAY_SLOT, "in_delay_slot", NONE, 1) X(DELAYED_TARGET, "delayed_target", NONE, 4)     \
    X(FCSR, "fcsr", NONE, 4) X(ROUNDING, "fpround", NONE, 1)                                    \
    MIPS_CONDITION(X, 0) MIPS_CONDITION(X, 1) MIPS_CONDITION(X, 2) MIPS_CONDITION(X, 3)         \
    MIPS_CONDITION(X, 4) MIPS_CONDITION(X, 5) MIPS_CONDITION(X, 6) MIPS_CONDITION(X, 7)         \
    MIPS_PAIR(X, 0)  MIPS_PAIR(X, 2)  MIPS_PAIR(X, 4)  MIPS_PAIR(X, 6)                          \
    MIPS_PAIR(X, 8)  MIPS_PAIR(X, 10) MIPS_PAIR(X, 12) MIPS_PAIR(X, 14)                         \
    MIPS_PAIR(X, 16) MIPS_PAIR(X, 18) MIPS_PAIR(X, 20) MIPS_PAIR(X, 22)                         \
    MIPS_PAIR(X, 24) MIPS_PAIR(X, 26) MIPS_PAIR(X, 28) MIPS_PAIR(X, 30)

enum mips_slot {
#define X(slot, ...) MIPS_##slot,
    MIPS_REGISTERS(X)
#undef X
    MIPS_SLOT_COUNT,
    MIPS_V0 = MIPS_R2, MIPS_V1, MIPS_A0, MIPS_A1, MIPS_A2, MIPS_A3,
    MIPS_T9 = MIPS_R25, MIPS_GP = MIPS_R28, MIPS_SP, MIPS_FP, MIPS_RA,
};
// clang-format on

static inline uint32_t mips_instruction_at(const uint8_t *code, bool big_endian) {
    uint32_t bits = 0;
    memcpy(&bits, code, sizeof bits);
    return big_endian ? GUINT32_FROM_BE(bits) : GUINT32_FROM_LE(bits);
}
