/* Blocks that are cut at 99 instructions and at 400 bytes. */
#include "frame.inc"
begin
.rept 120
    inc ebx
.endr
    cmp byte ptr [rsi], 0
    je done
.rept 50
    movabs rax, 0x1122334455667788
.endr
done:
    quit 0
