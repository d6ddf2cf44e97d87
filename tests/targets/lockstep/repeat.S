/* A repeated instruction, and a conditional move, which does not fork. */
#include "frame.inc"
begin
    lea rdi, [rsp - 16]
    mov ecx, 3
    rep movsb
    xor eax, eax
    cmp byte ptr [rsp - 15], 7
    cmove eax, edx
    test eax, eax
    jz done
    nop
done:
    quit 0
