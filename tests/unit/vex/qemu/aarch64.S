/* x0 to x5 at 0, the flags at 48, the rounding mode at 56, v0 to v7 at 64, the base x8 at 192 and sp at 200.
 * x9 is a small index. */
#include "trial.h"

    .section .rodata
    .globl before, after, end
before:
    mov x20, TRIAL_DATA & 0xffff0000
    add x20, x20, TRIAL_DATA & 0xffff
    ldp x0, x1, [x20, 48]
    msr nzcv, x0
    and x9, x1, 7
    and x1, x1, x1, lsr 8
    and x1, x1, 0xc00000
    msr fpcr, x1
    ldp x0, x1, [x20]
    ldp x2, x3, [x20, 16]
    ldp x4, x5, [x20, 32]
    ldp q0, q1, [x20, 64]
    ldp q2, q3, [x20, 96]
    ldp q4, q5, [x20, 128]
    ldp q6, q7, [x20, 160]
    add x8, x20, TRIAL_BASE - TRIAL_DATA
    mov sp, x8
after:
    stp x0, x1, [x20]
    stp x2, x3, [x20, 16]
    stp x4, x5, [x20, 32]
    mrs x0, nzcv
    mrs x1, fpcr
    stp x0, x1, [x20, 48]
    stp q0, q1, [x20, 64]
    stp q2, q3, [x20, 96]
    stp q4, q5, [x20, 128]
    stp q6, q7, [x20, 160]
    mov x0, sp
    stp x8, x0, [x20, 192]
    mov x0, 0
    str x0, [x0]
end:

    .section .note.GNU-stack, "", %progbits
