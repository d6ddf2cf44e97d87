/* An instruction that VEX lacks copies a byte of the input, as often as another says. */
#include "frame.inc"
begin
    movzx ecx, byte ptr [rsi + 1]
    and ecx, 1
    inc ecx
    lea edi, [rsi + 4]
copy:
    .byte 0x67, 0xf3, 0xa4 /* rep movsb, with 32-bit addresses */
win:
    quit 0
