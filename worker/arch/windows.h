/* What Windows does differently on a processor. */
#pragma once

#include "worker/arch/arch.h"

/* A copy of x86 or x86-64 with Windows' calling convention, and msvcrt as its C library. */
struct arch arch_on_windows(const struct arch *arch);
