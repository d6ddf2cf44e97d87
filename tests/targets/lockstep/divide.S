/* A division that may fault. */
#include "frame.inc"
begin
    movzx ecx, byte ptr [rsi]
    mov eax, 100
    xor edx, edx
    div ecx
    quit 0
