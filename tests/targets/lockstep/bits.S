/* A loop of diamonds. */
#include "frame.inc"
begin
    xor ebx, ebx
    xor ecx, ecx
again:
    test byte ptr [rsi + rcx], 1
    jz even
    inc ebx
even:
    inc ecx
    cmp ecx, 3
    jne again
join:
    cmp ebx, 2
    jne lose
win:
    quit 0
lose:
    quit 1
