/* What qemu_test.c and runner.c exchange. It is all bytes, so that the guest's byte order does not matter.
 *
 * A processor's NAME.S has three labels. From `before` to `after` it loads registers from the first half of
 * the data, and points a base register into the second. From `after` to `end` it stores them there again, and
 * then stores to address 0. A trial's instructions go between the two. */
#pragma once

#define TRIAL_CODE 0x10000000
#define TRIAL_SCRATCH 0x10002000 /* two pages, of which the second has the data */
#define TRIAL_DATA 0x10003000
#define TRIAL_DATA_BYTES 512
#define TRIAL_BASE (TRIAL_DATA + 384)

#ifndef __ASSEMBLER__
#include <stdint.h>

struct trial {
    uint8_t size, instructions[127];
    uint8_t data[TRIAL_DATA_BYTES];
};

struct trial_result {
    uint8_t signal; /* as x86 numbers them */
    uint8_t code[1024];
    uint8_t data[2 * TRIAL_DATA_BYTES];
};
#endif
