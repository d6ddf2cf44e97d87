/* The registers of 32-bit x86. */
#pragma once

#include "worker/arch/arch.h"
#include "worker/arch/x86_family.h"

#define X86_VECTOR(X, n)                        \
    X(YMM##n##_0, "ymm" #n ".0", NONE, 0, 8, 0) \
    X(YMM##n##_1, "ymm" #n ".1", NONE, 0, 8, 0) \
    X(YMM##n##_2, "ymm" #n ".2", NONE, 0, 8, 0) X(YMM##n##_3, "ymm" #n ".3", NONE, 0, 8, 0)

/* As AMD64_REGISTERS. Segments have bases in place of descriptor tables. Vector instructions are lifted as
 * x86-64's, so VEX's own fields for them go unused. */
// clang-format off
#define X86_REGISTERS(X)                                                        \
    X86_FAMILY_REGISTERS(X, 4)                                                  \
    X(EAX, "eax", EAX, 0, 4, 0) X(ECX, "ecx", ECX, 0, 4, 0)                     \
    X(EDX, "edx", EDX, 0, 4, 0) X(EBX, "ebx", EBX, 0, 4, 0)                     \
    X(ESP, "esp", ESP, 0, 4, 0) X(EBP, "ebp", EBP, 0, 4, 0)                     \
    X(ESI, "esi", ESI, 0, 4, 0) X(EDI, "edi", EDI, 0, 4, 0)                     \
    X(CS, "cs", CS, 0, 2, 0x23) X(DS, "ds", DS, 0, 2, 0x2b)                     \
    X(ES, "es", ES, 0, 2, 0x2b) X(SS, "ss", SS, 0, 2, 0x2b)                     \
    X(FS, "fs", FS, 0, 2, 0)    X(GS, "gs", GS, 0, 2, 0)                        \
    X(FS_BASE, "fs_base", NONE, 0, 4, 0) X(GS_BASE, "gs_base", NONE, 0, 4, 0)   \
    X86_VECTOR(X, 0) X86_VECTOR(X, 1) X86_VECTOR(X, 2) X86_VECTOR(X, 3)         \
    X86_VECTOR(X, 4) X86_VECTOR(X, 5) X86_VECTOR(X, 6) X86_VECTOR(X, 7)
// clang-format on

enum x86_slot {
#define X(slot, ...) X86_##slot,
    X86_REGISTERS(X)
#undef X
        X86_SLOT_COUNT
};
