/* Three tests in a row, with each sense of a condition. */
#include "frame.inc"
begin
    cmp byte ptr [rsi], 'a'
    jne lose
    cmp byte ptr [rsi + 1], 'b'
    je second
    jmp lose
second:
    cmp byte ptr [rsi + 2], 'c'
    jb lose
    nop
win:
    quit 0
lose:
    quit 1
