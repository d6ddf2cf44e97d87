/* A return to wherever the input says. */
#include "frame.inc"
begin
    cmp byte ptr [rsi], 0
    je tame
    movzx eax, word ptr [rsi + 1]
    and eax, 0x3ff
    add eax, offset sled
    push rax
    ret
tame:
    quit 0
sled: .fill 1024, 1, 0xf4
