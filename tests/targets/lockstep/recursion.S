/* A function that calls itself as often as the input says. */
#include "frame.inc"
begin
    movzx edi, byte ptr [rsi]
    and edi, 3
    call descend
    quit 0
descend:
    test edi, edi
    jz 1f
    dec edi
    call descend
1:  ret
