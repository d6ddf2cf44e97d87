#include "client/lib/api/binding.h"

#include "client/lib/api/base.h"
#include "worker/libc/libc.h"

struct warren_error *warren_binding_constant(struct warren_bytes *bytes, struct warren_expr *expr) {
    API_NOT_NULL(bytes);
    API_NOT_NULL(expr);
    if (warren_expr_symbolic(expr)) return api_error(WARREN_ERROR_VALUE, "the expression is symbolic");
    size_t size = (expr->width + 7) / 8;
    *bytes = (struct warren_bytes){g_malloc0(size + 1), size};
    for (size_t i = 0; i < size; i++)
        bytes->data[size - 1 - i] =
            (uint8_t)expr_bits(expr, i * 8, (unsigned)MIN(8, expr->width - i * 8))->parameter;
    return NULL;
}

size_t warren_binding_depth(const struct warren_expr *expr) {
    size_t depth = 0;
    for (size_t i = 0; i < limb_count(expr->width); i++) depth = MAX(depth, (size_t)expr->limbs[i]->depth);
    return depth + 1;
}

bool warren_binding_has_summary(const char *name) { return libc_summary(name) != NULL; }

struct warren_error *warren_binding_result(struct warren_expr **value, struct warren_state *state) {
    API_NOT_NULL(value);
    API_NOT_NULL(state);
    struct value result = state->state->registers[state->project->driver->machine.arch->calls.result];
    *value = expr_export_value(state, result, warren_project_bits(state->project));
    return NULL;
}
