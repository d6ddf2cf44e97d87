#include "worker/arch/windows.h"

#include "worker/arch/amd64.h"

#include <string.h>

/* A variadic function finds its doubles in the integer registers too, and no summary takes any other. */
static void use_win64(struct arch_calls *calls) {
    static const uint8_t arguments[] = {AMD64_RCX, AMD64_RDX, AMD64_R8, AMD64_R9};
    memcpy(calls->arguments, arguments, sizeof arguments);
    calls->argument_count = sizeof arguments;
    calls->float_argument_count = 0;
    calls->stack_offset = sizeof arguments * sizeof(uint64_t);
    calls->va_list = VA_LIST_POINTER;
    calls->saved[calls->saved_count++] = AMD64_RSI;
    calls->saved[calls->saved_count++] = AMD64_RDI;
}

struct arch arch_on_windows(const struct arch *arch) {
    struct arch copy = *arch;
    copy.c_library = C_LIBRARY_MSVCRT;
    if (arch == &arch_amd64) use_win64(&copy.calls);
    return copy;
}
