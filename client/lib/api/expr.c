#include "client/lib/api/base.h"
#include "worker/expr/print.h"

enum { TEXT_LIMIT = 1000 };

#define API_OPERAND_LIKE(a, b)                                                   \
    API_REQUIRE((b) && (b)->project == (a)->project && (b)->width == (a)->width, \
                "%s must be an expression of the same project and width as %s", #b, #a)
#define API_WIDTH(width) \
    API_REQUIRE((width) && (width) <= WARREN_MAX_BITS, "an expression has 1 to %d bits", WARREN_MAX_BITS)

/* ---- Handles ---- */

struct warren_expr *expr_allocate(struct warren_project *project, size_t width) {
    struct warren_expr *expr = g_malloc0(sizeof *expr + limb_count(width) * sizeof *expr->limbs);
    *expr = (struct warren_expr){1, project, {.data = expr}, width, !project->is_in_plugin};
    if (expr->holds_project) warren_project_ref(project);
    g_queue_push_tail_link(&project->exprs, &expr->link);
    return expr;
}

struct warren_expr *expr_wrap(struct warren_project *project, const struct expr *term) {
    struct warren_expr *expr = expr_allocate(project, term->width);
    expr->limbs[0] = term;
    return expr;
}

struct warren_expr *warren_expr_ref(struct warren_expr *expr) {
    if (expr) expr->references++;
    return expr;
}

void warren_expr_unref(struct warren_expr *expr) {
    if (!expr || --expr->references) return;
    g_queue_unlink(&expr->project->exprs, &expr->link);
    if (expr->holds_project) warren_project_unref(expr->project);
    g_free(expr);
}

/* ---- Limbs ---- */

void expr_append(struct warren_expr *expr, size_t *filled, const struct expr *term) {
    struct expr_pool *pool = expr->project->pool;
    for (unsigned done = 0, part = 0; done < term->width; done += part, *filled += part) {
        const struct expr **limb = &expr->limbs[*filled / EXPR_MAX_WIDTH];
        part = MIN(term->width - done, EXPR_MAX_WIDTH - (unsigned)(*filled % EXPR_MAX_WIDTH));
        const struct expr *piece = expr_extract(pool, term, done, part);
        *limb = *limb ? expr_concat(pool, piece, *limb) : piece;
    }
}

const struct expr *expr_bits(const struct warren_expr *expr, size_t lowest, unsigned width) {
    struct expr_pool *pool = expr->project->pool;
    const struct expr *const *limb = &expr->limbs[lowest / EXPR_MAX_WIDTH];
    unsigned offset = lowest % EXPR_MAX_WIDTH, first = MIN(width, EXPR_MAX_WIDTH - offset);
    const struct expr *low = expr_extract(pool, limb[0], offset, first);
    return first == width ? low : expr_concat(pool, expr_extract(pool, limb[1], 0, width - first), low);
}

struct value expr_byte(const struct warren_expr *expr, size_t index) {
    return value_of_expr(expr_bits(expr, expr->width - 8 * (index + 1), 8));
}

static unsigned next_width(size_t left) { return (unsigned)MIN(left, EXPR_MAX_WIDTH); }

static void append_bits(struct warren_expr *to, size_t *filled, const struct warren_expr *from, size_t lowest,
                        size_t width) {
    for (size_t done = 0; done < width; done += EXPR_MAX_WIDTH)
        expr_append(to, filled, expr_bits(from, lowest + done, next_width(width - done)));
}

/* Fills the rest with copies of one bit. */
static struct warren_expr *extended(struct warren_expr *expr, size_t filled, const struct expr *bit) {
    while (filled < expr->width)
        expr_append(expr, &filled, expr_sext(expr->project->pool, bit, next_width(expr->width - filled)));
    return expr;
}

const struct expr *expr_equality(const struct warren_expr *a, const struct warren_expr *b) {
    struct expr_pool *pool = a->project->pool;
    const struct expr *all = expr_constant(pool, 1, 1);
    for (size_t i = 0; i < limb_count(a->width); i++)
        all = expr_binary(pool, OP_AND, all, expr_binary(pool, OP_EQ, a->limbs[i], b->limbs[i]));
    return all;
}

/* ---- Constructors ---- */

struct warren_error *warren_expr_bvv(struct warren_expr **result, struct warren_project *project,
                                     uint64_t value, size_t width) {
    API_NOT_NULL(result);
    API_NOT_NULL(project);
    API_WIDTH(width);
    struct warren_expr *expr = expr_allocate(project, width);
    size_t filled = 0;
    expr_append(expr, &filled, expr_constant(project->pool, next_width(width), value));
    *result = extended(expr, filled, expr_constant(project->pool, 1, 0));
    return NULL;
}

struct warren_error *warren_expr_bytes(struct warren_expr **result, struct warren_project *project,
                                       const void *data, size_t size) {
    API_NOT_NULL(result);
    API_NOT_NULL(project);
    API_NOT_NULL(data);
    API_REQUIRE(size && size <= WARREN_MAX_BITS / 8, "an expression has 1 to %d bytes", WARREN_MAX_BITS / 8);
    struct warren_expr *expr = expr_allocate(project, size * 8);
    for (size_t limb = 0, left = size; left; limb++) {
        unsigned width = next_width(left * 8);
        struct wide bits = {0};
        for (unsigned at = 0; at < width; at += 8)
            bits.words[at / 64] |= (uint64_t)((const uint8_t *)data)[--left] << at % 64;
        expr->limbs[limb] = expr_wide_constant(project->pool, width, bits);
    }
    *result = expr;
    return NULL;
}

static struct warren_expr *reversed(const struct warren_expr *a) {
    struct warren_expr *expr = expr_allocate(a->project, a->width);
    for (size_t filled = 0; filled < a->width;)
        expr_append(expr, &filled, expr_bits(a, a->width - filled - 8, 8));
    return expr;
}

struct warren_error *warren_expr_unary(struct warren_expr **result, enum warren_unary operation,
                                       struct warren_expr *a) {
    static const enum operation operations[] = {
        [WARREN_NOT] = OP_NOT, [WARREN_CLZ] = OP_CLZ, [WARREN_CTZ] = OP_CTZ, [WARREN_POPCOUNT] = OP_POPCOUNT};
    API_NOT_NULL(result);
    API_NOT_NULL(a);
    API_REQUIRE((unsigned)operation <= WARREN_POPCOUNT, "there is no such operation");
    if (operation == WARREN_REVERSE) {
        API_REQUIRE(a->width % 8 == 0, "%zu bits are not whole bytes", a->width);
        *result = reversed(a);
        return NULL;
    }
    API_REQUIRE(operation == WARREN_NOT || a->width <= EXPR_MAX_WIDTH, "arithmetic takes at most %d bits",
                EXPR_MAX_WIDTH);
    struct expr_pool *pool = a->project->pool;
    struct warren_expr *expr = expr_allocate(a->project, a->width);
    for (size_t i = 0; i < limb_count(a->width); i++)
        expr->limbs[i] =
            operation == WARREN_NEG
                ? expr_binary(pool, OP_SUB, expr_constant(pool, a->limbs[i]->width, 0), a->limbs[i])
                : expr_unary(pool, operations[operation], a->limbs[i]);
    *result = expr;
    return NULL;
}

static const struct expr *rotated(struct expr_pool *pool, bool is_left, const struct expr *a,
                                  const struct expr *by) {
    const struct expr *width = expr_constant(pool, a->width, a->width);
    by = expr_binary(pool, OP_UREM, by, width);
    return expr_binary(
        pool, OP_OR, expr_binary(pool, is_left ? OP_SHL : OP_LSHR, a, by),
        expr_binary(pool, is_left ? OP_LSHR : OP_SHL, a, expr_binary(pool, OP_SUB, width, by)));
}

static const struct expr *combined(struct expr_pool *pool, enum warren_binary operation, const struct expr *a,
                                   const struct expr *b) {
    static const struct {
        enum operation operation;
        bool is_swapped;
    } meanings[] = {
#define SAME(name) [WARREN_##name] = {OP_##name, false}
        SAME(ADD),
        SAME(SUB),
        SAME(MUL),
        SAME(UDIV),
        SAME(UREM),
        SAME(SDIV),
        SAME(SREM),
        SAME(AND),
        SAME(OR),
        SAME(XOR),
        SAME(SHL),
        SAME(LSHR),
        SAME(ASHR),
        SAME(ULT),
        SAME(ULE),
        SAME(SLT),
        SAME(SLE),
#undef SAME
        [WARREN_UGT] = {OP_ULT, true},
        [WARREN_UGE] = {OP_ULE, true},
        [WARREN_SGT] = {OP_SLT, true},
        [WARREN_SGE] = {OP_SLE, true},
    };
    if (operation == WARREN_ROTATE_LEFT || operation == WARREN_ROTATE_RIGHT)
        return rotated(pool, operation == WARREN_ROTATE_LEFT, a, b);
    bool is_swapped = meanings[operation].is_swapped;
    return expr_binary(pool, meanings[operation].operation, is_swapped ? b : a, is_swapped ? a : b);
}

struct warren_error *warren_expr_binary(struct warren_expr **result, enum warren_binary operation,
                                        struct warren_expr *a, struct warren_expr *b) {
    API_NOT_NULL(result);
    API_NOT_NULL(a);
    API_OPERAND_LIKE(a, b);
    API_REQUIRE((unsigned)operation <= WARREN_SGE, "there is no such operation");
    struct expr_pool *pool = a->project->pool;
    if (operation == WARREN_EQ || operation == WARREN_NE) {
        const struct expr *equal = expr_equality(a, b);
        *result = expr_wrap(a->project, operation == WARREN_EQ ? equal : expr_not(pool, equal));
        return NULL;
    }
    bool is_bitwise = operation == WARREN_AND || operation == WARREN_OR || operation == WARREN_XOR;
    API_REQUIRE(is_bitwise || a->width <= EXPR_MAX_WIDTH, "arithmetic takes at most %d bits", EXPR_MAX_WIDTH);
    struct warren_expr *expr = expr_allocate(a->project, operation > WARREN_EQ ? 1 : a->width);
    for (size_t i = 0; i < limb_count(a->width); i++)
        expr->limbs[i] = combined(pool, operation, a->limbs[i], b->limbs[i]);
    *result = expr;
    return NULL;
}

struct warren_error *warren_expr_binary_value(struct warren_expr **result, enum warren_binary operation,
                                              struct warren_expr *a, uint64_t b) {
    API_NOT_NULL(a);
    g_autoptr(warren_expr) constant = NULL;
    API_TRY(warren_expr_bvv(&constant, a->project, b, a->width));
    return warren_expr_binary(result, operation, a, constant);
}

struct warren_error *warren_expr_if(struct warren_expr **result, struct warren_expr *condition,
                                    struct warren_expr *then, struct warren_expr *otherwise) {
    API_NOT_NULL(result);
    API_NOT_NULL(then);
    API_OPERAND_LIKE(then, otherwise);
    API_REQUIRE(condition && condition->project == then->project && condition->width == 1,
                "the condition must be a truth value of the same project");
    struct warren_expr *expr = expr_allocate(then->project, then->width);
    for (size_t i = 0; i < limb_count(then->width); i++)
        expr->limbs[i] =
            expr_ite(then->project->pool, condition->limbs[0], then->limbs[i], otherwise->limbs[i]);
    *result = expr;
    return NULL;
}

struct warren_error *warren_expr_extract(struct warren_expr **result, size_t high, size_t low,
                                         struct warren_expr *a) {
    API_NOT_NULL(result);
    API_NOT_NULL(a);
    API_REQUIRE(low <= high && high < a->width, "there are no bits %zu down to %zu in %zu", high, low,
                a->width);
    struct warren_expr *expr = expr_allocate(a->project, high - low + 1);
    append_bits(expr, &(size_t){0}, a, low, expr->width);
    *result = expr;
    return NULL;
}

struct warren_error *warren_expr_concat(struct warren_expr **result, struct warren_expr *const *parts,
                                        size_t count) {
    API_NOT_NULL(result);
    API_REQUIRE(parts && count, "there must be a part");
    size_t width = 0, filled = 0;
    for (size_t i = 0; i < count; i++) {
        API_REQUIRE(parts[i] && parts[i]->project == parts[0]->project,
                    "part %zu is NULL or of another project", i);
        width += parts[i]->width;
        API_WIDTH(width);
    }
    struct warren_expr *expr = expr_allocate(parts[0]->project, width);
    while (count--) append_bits(expr, &filled, parts[count], 0, parts[count]->width);
    *result = expr;
    return NULL;
}

static struct warren_error *extend(struct warren_expr **result, size_t extra_bits, struct warren_expr *a,
                                   bool is_signed) {
    API_NOT_NULL(result);
    API_NOT_NULL(a);
    API_REQUIRE(extra_bits <= WARREN_MAX_BITS - a->width, "an expression has at most %d bits",
                WARREN_MAX_BITS);
    struct expr_pool *pool = a->project->pool;
    struct warren_expr *expr = expr_allocate(a->project, a->width + extra_bits);
    size_t filled = 0;
    if (expr->width <= EXPR_MAX_WIDTH)
        expr_append(expr, &filled,
                    (is_signed ? expr_sext : expr_zext)(pool, a->limbs[0], (unsigned)expr->width));
    else
        append_bits(expr, &filled, a, 0, a->width);
    *result = extended(expr, filled, is_signed ? expr_bits(a, a->width - 1, 1) : expr_constant(pool, 1, 0));
    return NULL;
}

struct warren_error *warren_expr_zero_extend(struct warren_expr **result, size_t extra_bits,
                                             struct warren_expr *a) {
    return extend(result, extra_bits, a, false);
}

struct warren_error *warren_expr_sign_extend(struct warren_expr **result, size_t extra_bits,
                                             struct warren_expr *a) {
    return extend(result, extra_bits, a, true);
}

/* ---- Looking at one ---- */

struct warren_project *warren_expr_project(const struct warren_expr *expr) {
    return expr ? expr->project : NULL;
}
size_t warren_expr_width(const struct warren_expr *expr) { return expr ? expr->width : 0; }

bool warren_expr_symbolic(const struct warren_expr *expr) {
    for (size_t i = 0; expr && i < limb_count(expr->width); i++)
        if (!expr_is_constant(expr->limbs[i])) return true;
    return false;
}

bool warren_expr_identical(const struct warren_expr *a, const struct warren_expr *b) {
    return a && b && a->width == b->width &&
           memcmp(a->limbs, b->limbs, limb_count(a->width) * sizeof *a->limbs) == 0;
}

struct warren_error *warren_expr_concrete_value(uint64_t *value, struct warren_expr *expr) {
    API_NOT_NULL(value);
    API_NOT_NULL(expr);
    if (warren_expr_symbolic(expr)) return api_error(WARREN_ERROR_VALUE, "the expression is symbolic");
    for (size_t i = 0; i < limb_count(expr->width); i++)
        if (!wide_equal(expr_wide_value(expr->limbs[i]), wide_of(i ? 0 : expr->limbs[0]->parameter)))
            return api_error(WARREN_ERROR_VALUE, "the constant does not fit 64 bits");
    *value = expr->limbs[0]->parameter;
    return NULL;
}

struct warren_error *warren_expr_text(char **text, struct warren_expr *expr) {
    API_NOT_NULL(text);
    API_NOT_NULL(expr);
    GString *all = g_string_new(NULL);
    size_t left = limb_count(expr->width);
    while (left && all->len < TEXT_LIMIT) {
        g_autofree char *limb = expr_print(expr->limbs[--left], TEXT_LIMIT);
        g_string_append_printf(all, "%s%s", limb, left ? " .. " : "");
    }
    if (left) g_string_append(all, "...");
    *text = g_string_free(all, false);
    return NULL;
}
