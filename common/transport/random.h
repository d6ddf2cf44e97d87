#pragma once

#include <stdint.h>

/* From the kernel, and never 0: for ids that no other process may have. */
uint64_t random_id(void);
