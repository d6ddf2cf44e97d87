/* The programs here are in assembly, so that their blocks are the same under any compiler. */
.intel_syntax noprefix
.globl _start

/* Reads the 8 bytes of input, and leaves their address in rsi. */
.macro begin
.bss
input: .zero 8
.text
_start:
    xor eax, eax
    xor edi, edi
    mov esi, offset input
    mov edx, 8
    syscall
.endm

.macro quit code
    mov eax, 60
    mov edi, \code
    syscall
.endm
