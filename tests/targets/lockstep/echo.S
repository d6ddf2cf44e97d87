/* System calls between forks. */
#include "frame.inc"
begin
    cmp byte ptr [rsi], 'q'
    je done
    mov eax, 1
    mov edi, 1
    mov edx, 2
    syscall
    cmp byte ptr [rsi + 1], 'q'
    jne done
    mov eax, 39
    syscall
done:
    quit 0
