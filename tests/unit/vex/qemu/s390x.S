/* r0 to r5 at 0, the condition code at 48, the rounding mode at 56, and f0 to f7 at 64. r8 is the base, and r9 a
 * small index. */
#include "trial.h"

    .section .rodata
    .balign 2
    .globl before, after, end
before:
    lgfi %r10, TRIAL_DATA
    llgc %r9, 57(%r10)
    nill %r9, 7
    llgc %r1, 56(%r10)
    nill %r1, 3
    sfpc %r1
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    ld %f\n, 64 + 8 * \n(%r10)
    .endr
    llgc %r1, 55(%r10)
    tmll %r1, 3
    lmg %r0, %r5, 0(%r10)
    la %r8, TRIAL_BASE - TRIAL_DATA(%r10)
after:
    stmg %r0, %r5, 0(%r10)
    lghi %r1, 0
    ipm %r1
    stg %r1, 48(%r10)
    efpc %r1
    nilf %r1, 7
    stg %r1, 56(%r10)
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    std %f\n, 64 + 8 * \n(%r10)
    .endr
    mvi 0, 0
end:

    .section .note.GNU-stack, "", %progbits
