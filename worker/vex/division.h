/* Division of two words by one, on the processors that have it. VEX leaves its faults to the host. */
#pragma once

#include "worker/vex/lifter.h"

struct divided {
    struct word quotient, remainder;
};

/* Each word has `width` bits. Faults with SIGFPE if the divisor is 0 or the quotient does not fit. */
struct divided division_build(struct lifter *lifter, unsigned width, bool is_signed, struct word high,
                              struct word low, struct word divisor);
