/* The registers of s390x, without the vector facility.
 *
 * The condition code is VEX's thunk: the last operation that set it, and its operands. The first two access
 * registers are one slot, since together they point to thread-local storage. A float is the high half of its
 * register. */
#pragma once

#include "worker/arch/arch.h"

#define S390X_GENERAL(X, n) X(R##n, "r" #n, r##n, 8)
#define S390X_FLOAT(X, n) X(F##n, "f" #n, v##n, 8)
#define S390X_ACCESS(X, n, next) X(A##n, "a" #n "a" #next, a##n, 8)

/* X(SLOT, stored name, VEX's field, bytes) */
// clang-format off
#define S390X_REGISTERS(X)                                                                           \
    X(CC_OP, "cc_op", CC_OP, 8)       X(CC_DEP1, "cc_dep1", CC_DEP1, 8)                              \
    X(CC_DEP2, "cc_dep2", CC_DEP2, 8) X(CC_NDEP, "cc_ndep", CC_NDEP, 8)                              \
    ARCH_0_TO_15(S390X_GENERAL, X) ARCH_0_TO_15(S390X_FLOAT, X)                                      \
    S390X_ACCESS(X, 0, 1) S390X_ACCESS(X, 2, 3)   S390X_ACCESS(X, 4, 5)   S390X_ACCESS(X, 6, 7)      \
    S390X_ACCESS(X, 8, 9) S390X_ACCESS(X, 10, 11) S390X_ACCESS(X, 12, 13) S390X_ACCESS(X, 14, 15)    \
    X(FPC, "fpc", fpc, 4) X(CALL_NUMBER, "svc_number", SYSNO, 8)
// clang-format on

enum s390x_slot {
#define X(slot, ...) S390X_##slot,
    S390X_REGISTERS(X)
#undef X
        S390X_SLOT_COUNT
};
