/* For the files that fill in a table of linux.h. */
#pragma once

#include "worker/arch/linux.h"

#include <elf.h>
#include <glib.h>

/* A system call that is modelled, and one that is only named. */
#define CALL(number, name) [number] = {KERNEL_##name, NULL}
#define NAME(number, name) [number] = {KERNEL_NOT_MODELLED, #name}
