/* A concrete loop within one that the input ends, tested at their bottoms. */
#include "frame.inc"
begin
outer:
    mov ecx, 3
inner:
    dec ecx
    jnz inner
    inc rsi
    cmp byte ptr [rsi - 1], 'x'
    je outer
    quit 0
