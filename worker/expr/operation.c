#include "worker/expr/operation.h"

#include <glib.h>

const char *operation_name(unsigned code) {
    static const char *const names[] = {
#define X(name, stored_code, ...) [stored_code] = #name,
        OPERATIONS(X)
#undef X
    };
    return code < G_N_ELEMENTS(names) ? names[code] : NULL;
}

static bool is_float_width(unsigned width) { return width == 32 || width == 64; }

bool float_operation_is_valid(struct float_operation operation) {
    unsigned from = operation.operand_width, to = operation.result_width;
    if ((unsigned)operation.rounding > ROUND_TO_ZERO) return false;
    switch (operation.operation) {
    case OP_FCONVERT: return is_float_width(from) && is_float_width(to) && from != to;
    case OP_FROM_SIGNED: return from >= 1 && from <= 64 && is_float_width(to);
    case OP_TO_SIGNED: return is_float_width(from) && (to == 16 || is_float_width(to));
    case OP_FEQ:
    case OP_FLT:
    case OP_FLE: return is_float_width(from) && to == 1;
    default: return operation_is_float(operation.operation) && is_float_width(from) && to == from;
    }
}
