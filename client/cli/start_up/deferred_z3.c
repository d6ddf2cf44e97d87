/* Stands in for libz3 at link time, and loads it at the first call. Few jobs ever reach Z3, and loading it
 * with the C++ runtime is a third of the program's start.
 *
 * Each function is a jump through a slot. The slot first leads to code that has it filled. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { STATUS_NOT_LOADED = 127 }; /* as from the system's loader */

struct slot {
    void *_Atomic function;
    char name[];
};

void *deferred_z3_fill(struct slot *slot);

void *deferred_z3_fill(struct slot *slot) {
    void *library = dlopen(Z3_LIBRARY, RTLD_LAZY);
    void *function = library ? dlsym(library, slot->name) : NULL;
    if (!function) {
        fprintf(stderr, "warren: %s\n", dlerror());
        _Exit(STATUS_NOT_LOADED);
    }
    slot->function = function;
    return function;
}

/* Takes the slot in r11. It saves the registers that hold arguments: no function of Z3 takes more than two
 * floats. With the return address, the nine words keep the stack aligned. */
__asm__(".pushsection .text\n"
        "fill_and_jump:\n"
        ".irp saved, rdi, rsi, rdx, rcx, r8, r9\n push %\\saved\n .endr\n"
        "sub $24, %rsp\n movq %xmm0, (%rsp)\n movq %xmm1, 8(%rsp)\n"
        "mov %r11, %rdi\n call deferred_z3_fill\n"
        "movq (%rsp), %xmm0\n movq 8(%rsp), %xmm1\n add $24, %rsp\n"
        ".irp saved, r9, r8, rcx, rdx, rsi, rdi\n pop %\\saved\n .endr\n"
        "jmp *%rax\n"
        ".popsection");

#define DEFER(name)                                                             \
    __asm__(".pushsection .text\n .globl " #name "\n" #name ": jmp *2f(%rip)\n" \
            "1: lea 2f(%rip), %r11\n jmp fill_and_jump\n"                       \
            ".data\n .balign 8\n 2: .quad 1b\n .asciz \"" #name "\"\n .popsection");

#include "z3_functions.h"
