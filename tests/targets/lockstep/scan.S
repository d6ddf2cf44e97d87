/* A loop that the input ends, tested at its top. */
#include "frame.inc"
begin
again:
    cmp byte ptr [rsi], 'x'
    jne done
    inc rsi
    jmp again
done:
    quit 0
