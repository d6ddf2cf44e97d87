/* r0 to r5 at 0, the flags at 24, FPSCR at 28, d0 to d7 at 32, d16 to d19 at 96, the base r6 at 128 and sp at 132.
 * r7 is a small index. */
#include "trial.h"

    .syntax unified
    .arch armv7-a
    .fpu neon
    .section .rodata
#ifdef THUMB
    .thumb
#else
    .arm
#endif
    .balign 4
    .globl before, after, end
before:
    movw r10, TRIAL_DATA & 0xffff
    movt r10, TRIAL_DATA >> 16
    ldrd r0, r1, [r10, 24]
    msr apsr_nzcvqg, r0
    and r7, r1, 4
    and r1, r1, r1, lsl 4
    and r1, r1, 0xc00000
    vmsr fpscr, r1
    add r0, r10, 32
    vldm r0!, {d0-d7}
    vldm r0, {d16-d19}
    ldm r10, {r0-r5}
    add r6, r10, TRIAL_BASE - TRIAL_DATA
    mov sp, r6
    mov lr, 0
after:
    stm r10, {r0-r5}
    mrs r0, apsr
    and r1, r0, 0xf8000000
    and r0, r0, 0xf0000
    orr r0, r0, r1
    vmrs r1, fpscr
    bic r1, r1, 0xff
    bic r1, r1, 0x0f000000
    strd r0, r1, [r10, 24]
    add r0, r10, 32
    vstm r0!, {d0-d7}
    vstm r0!, {d16-d19}
    mov r1, sp
    str r6, [r0]
    str r1, [r0, 4]
    str lr, [r0, 8]
    mov r0, 0
    str r0, [r0]
end:

    .section .note.GNU-stack, "", %progbits
