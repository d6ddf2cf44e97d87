/* $2 to $7 at 0, hi and lo at 24, the FPU's conditions and rounding mode at 32, $31 at 36, and $f0 to $f7 at
 * 64. $8 is the base, and $9 a small index. */
#include "trial.h"

    .set noreorder
    .section .rodata
    .balign 4
    .globl before, after, end
before:
    li $20, TRIAL_DATA
    lw $2, 24($20)
    mthi $2
    lw $2, 28($20)
    mtlo $2
    lw $2, 32($20)
    li $21, 0xfe800003
    andi $9, $2, 0x18
    and $2, $2, $21
    ctc1 $2, $31
    .irp n, 2, 3, 4, 5, 6, 7
    lw $\n, 4 * \n - 8($20)
    .endr
    .irp n, 0, 2, 4, 6
    ldc1 $f\n, 64 + 4 * \n($20)
    .endr
    addiu $8, $20, TRIAL_BASE - TRIAL_DATA
    move $31, $0
after:
    .irp n, 2, 3, 4, 5, 6, 7
    sw $\n, 4 * \n - 8($20)
    .endr
    .irp n, 0, 2, 4, 6
    sdc1 $f\n, 64 + 4 * \n($20)
    .endr
    mfhi $2
    sw $2, 24($20)
    mflo $2
    sw $2, 28($20)
    cfc1 $2, $31
    and $2, $2, $21
    sw $2, 32($20)
    sw $31, 36($20)
    sw $0, 0($0)
end:

    .section .note.GNU-stack, "", %progbits
