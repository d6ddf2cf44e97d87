/* Float operations whose rounding mode is known only at run time. The mode in `operation` is ignored. */
#pragma once

#include "worker/vex/algebra.h"
#include "worker/vex/lifter.h"

struct word float_build(struct lifter *lifter, struct float_operation operation, struct word rounding,
                        const struct word *operands);
struct value float_compute(struct expr_pool *pool, struct float_operation operation, struct value rounding,
                           const struct value *operands);

/* Whether the table has the operation, and does more than change a sign: its NaNs are then those of SSE. */
bool float_lowering_computes(IROp operation);

/* OP_FEQ, OP_FLT or OP_FLE. */
term float_test(struct algebra in, enum operation operation, unsigned width, term a, term b);
term float_is_nan(struct algebra in, unsigned width, term a);
term float_are_unordered(struct algebra in, unsigned width, term a, term b);
