/* r3 to r8 at 0, CR at 48, XER at 56, CTR at 64, the rounding mode at 72, f1 to f4 at 80, v0 to v4 at 112, the
 * base r9 at 192 and LR at 200. r10 is a small index, and f5 to f7 hold singles. */
#include "trial.h"

    .section .rodata
    .globl before, after, end
before:
    lis 20, TRIAL_DATA >> 16
    ori 20, 20, TRIAL_DATA & 0xffff
    ld 3, 72(20)
    andi. 10, 3, 28
    rlwinm 4, 3, 31, 30, 31
    and 3, 3, 4
    mtvsrd 1, 3
    mtfsf 0xff, 1
    ld 3, 48(20)
    mtcr 3
    ld 3, 56(20)
    rlwinm 3, 3, 0, 0, 2
    mtxer 3
    ld 3, 64(20)
    mtctr 3
    mtlr 3
    .irp n, 3, 4, 5, 6, 7, 8
    ld \n, 8 * (\n - 3)(20)
    .endr
    .irp n, 1, 2, 3, 4
    lfd \n, 72 + 8 * \n(20)
    .endr
    .irp n, 5, 6, 7
    lfs \n, 188 + 4 * \n(20)
    .endr
    .irp n, 0, 1, 2, 3, 4
    li 9, 112 + 16 * \n
    lvx \n, 20, 9
    .endr
    addi 9, 20, TRIAL_BASE - TRIAL_DATA
after:
    .irp n, 3, 4, 5, 6, 7, 8
    std \n, 8 * (\n - 3)(20)
    .endr
    mfcr 3
    std 3, 48(20)
    mfxer 3
    rlwinm 3, 3, 0, 0, 2
    std 3, 56(20)
    mfctr 3
    std 3, 64(20)
    .irp n, 1, 2, 3, 4
    stfd \n, 72 + 8 * \n(20)
    .endr
    mffs 1
    mfvsrd 3, 1
    clrldi 3, 3, 62
    std 3, 72(20)
    .irp n, 0, 1, 2, 3, 4
    li 3, 112 + 16 * \n
    stvx \n, 20, 3
    .endr
    std 9, 192(20)
    mflr 3
    std 3, 200(20)
    stw 3, 0(0)
end:

    .section .note.GNU-stack, "", @progbits
