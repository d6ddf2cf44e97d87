/* Functions that fork, from two callers, and one through a register. */
#include "frame.inc"
begin
    call check
    inc rsi
    mov eax, offset check
    call rax
    test eax, eax
    jz lose
win:
    quit 0
lose:
    quit 1
check:
    xor eax, eax
    cmp byte ptr [rsi], '9'
    ja 1f
    inc eax
1:  ret
