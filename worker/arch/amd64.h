/* The registers of x86-64. */
#pragma once

#include "worker/arch/arch.h"
#include "worker/arch/x86_family.h"

#define AMD64_VECTOR(X, n)                         \
    X(YMM##n##_0, "ymm" #n ".0", YMM##n, 0, 8, 0)  \
    X(YMM##n##_1, "ymm" #n ".1", YMM##n, 8, 8, 0)  \
    X(YMM##n##_2, "ymm" #n ".2", YMM##n, 16, 8, 0) \
    X(YMM##n##_3, "ymm" #n ".3", YMM##n, 24, 8, 0)

/* X(SLOT, stored name, VEX's field, offset in the field, bytes, initial value) */
// clang-format off
#define AMD64_REGISTERS(X)                                                                  \
    X86_FAMILY_REGISTERS(X, 8)                                                              \
    X(RAX, "rax", RAX, 0, 8, 0) X(RCX, "rcx", RCX, 0, 8, 0)                                 \
    X(RDX, "rdx", RDX, 0, 8, 0) X(RBX, "rbx", RBX, 0, 8, 0)                                 \
    X(RSP, "rsp", RSP, 0, 8, 0) X(RBP, "rbp", RBP, 0, 8, 0)                                 \
    X(RSI, "rsi", RSI, 0, 8, 0) X(RDI, "rdi", RDI, 0, 8, 0)                                 \
    X(R8, "r8", R8, 0, 8, 0)    X(R9, "r9", R9, 0, 8, 0)                                    \
    X(R10, "r10", R10, 0, 8, 0) X(R11, "r11", R11, 0, 8, 0)                                 \
    X(R12, "r12", R12, 0, 8, 0) X(R13, "r13", R13, 0, 8, 0)                                 \
    X(R14, "r14", R14, 0, 8, 0) X(R15, "r15", R15, 0, 8, 0)                                 \
    X(FS_BASE, "fs_base", FS_CONST, 0, 8, 0) X(GS_BASE, "gs_base", GS_CONST, 0, 8, 0)       \
    AMD64_VECTOR(X, 0)  AMD64_VECTOR(X, 1)  AMD64_VECTOR(X, 2)  AMD64_VECTOR(X, 3)          \
    AMD64_VECTOR(X, 4)  AMD64_VECTOR(X, 5)  AMD64_VECTOR(X, 6)  AMD64_VECTOR(X, 7)          \
    AMD64_VECTOR(X, 8)  AMD64_VECTOR(X, 9)  AMD64_VECTOR(X, 10) AMD64_VECTOR(X, 11)         \
    AMD64_VECTOR(X, 12) AMD64_VECTOR(X, 13) AMD64_VECTOR(X, 14) AMD64_VECTOR(X, 15)
// clang-format on

enum amd64_slot {
#define X(slot, ...) AMD64_##slot,
    AMD64_REGISTERS(X)
#undef X
        AMD64_SLOT_COUNT
};
