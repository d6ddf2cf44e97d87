/* A switch. */
#include "frame.inc"
begin
    movzx eax, byte ptr [rsi]
    cmp eax, 2
    ja other
    jmp [cases + 8 * rax]
zero:
    nop
one:
    quit 1
two:
    quit 2
other:
    quit 3
.section .rodata
cases: .quad zero, one, two
