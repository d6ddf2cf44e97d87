#include "worker/expr/evaluate.h"

#include "worker/expr/walk.h"

#include <assert.h>
#include <glib.h>

struct expr_evaluator {
    const struct expr_pool *pool;
    uint64_t sweeps;
    expr_model *model;
    const void *context;
    struct expr_memo values; /* for a term wider than 64 bits, a place in `wide_values` */
    GArray *wide_values;
    struct expr_walk walk;
};

uint8_t expr_model_of_array(const void *context, uint32_t variable) {
    return ((const uint8_t *)context)[variable];
}

struct expr_evaluator *expr_evaluator_new(const struct expr_pool *pool) {
    struct expr_evaluator *evaluator = g_new0(struct expr_evaluator, 1);
    evaluator->pool = pool;
    evaluator->wide_values = g_array_new(false, false, sizeof(struct wide));
    return evaluator;
}

void expr_evaluator_free(struct expr_evaluator *evaluator) {
    if (!evaluator) return;
    expr_memo_release(&evaluator->values);
    expr_walk_release(&evaluator->walk);
    g_array_unref(evaluator->wide_values);
    g_free(evaluator);
}

static void forget(struct expr_evaluator *evaluator) {
    expr_memo_clear(&evaluator->values);
    if (evaluator->wide_values->len) g_array_set_size(evaluator->wide_values, 0);
}

void expr_evaluator_set_model(struct expr_evaluator *evaluator, expr_model *model, const void *context) {
    evaluator->model = model;
    evaluator->context = context;
    forget(evaluator);
}

struct wide expr_apply_wide(const struct expr *term, const struct wide operands[3]) {
    struct wide a = operands[0], b = operands[1], c = operands[2];
    if (!expr_is_wide(term)) return wide_of(expr_apply(term, a.words[0], b.words[0], c.words[0]));
    switch (term->operation) {
    case OP_CONSTANT: return expr_wide_value(term);
    case OP_EXTRACT: return wide_extract(a, (unsigned)term->parameter, term->width);
    case OP_CONCAT: return wide_concat(a, b, term->operands[1]->width);
    case OP_ZEXT: return a;
    case OP_SEXT: return wide_sext(a, term->operands[0]->width, term->width);
    case OP_ITE: return a.words[0] ? b : c;
    default: return wide_apply(term->operation, term->operands[0]->width, a, b);
    }
}

/* Gets the note of a term that needs no work, or else puts the term on the stack. */
static inline bool fetch(struct expr_evaluator *evaluator, const struct expr *term, uint64_t *note) {
    const union expr_note *found = expr_memo_find(&evaluator->values, term);
    if (found)
        *note = found->number;
    else if (expr_is_constant(term) && term->width <= 64)
        *note = term->parameter;
    else if (term->operation == OP_VARIABLE)
        *note = evaluator->model(evaluator->context, (uint32_t)term->parameter);
    else
        return expr_walk_push(&evaluator->walk, term), false;
    return true;
}

static struct wide value_of_note(const struct expr_evaluator *evaluator, const struct expr *term,
                                 uint64_t note) {
    return term->width <= 64 ? wide_of(note) : g_array_index(evaluator->wide_values, struct wide, note);
}

static uint64_t note_wide(struct expr_evaluator *evaluator, const struct expr *term,
                          const uint64_t notes[3]) {
    struct wide operands[3] = {0};
    for (unsigned i = 0; i < term->operand_count; i++)
        operands[i] = value_of_note(evaluator, term->operands[i], notes[i]);
    struct wide value = expr_apply_wide(term, operands);
    if (term->width <= 64) return value.words[0];
    g_array_append_val(evaluator->wide_values, value);
    return evaluator->wide_values->len - 1;
}

/* False if an operand must be evaluated first. */
static inline bool try_note(struct expr_evaluator *evaluator, const struct expr *term, uint64_t *note) {
    uint64_t notes[3] = {0};
    if (term->operation == OP_ITE)
        return fetch(evaluator, term->operands[0], notes) &&
               fetch(evaluator, term->operands[notes[0] ? 1 : 2], note);
    for (unsigned i = 0; i < term->operand_count; i++)
        if (!fetch(evaluator, term->operands[i], &notes[i])) return false;
    *note = expr_is_wide(term) ? note_wide(evaluator, term, notes)
                               : expr_apply(term, notes[0], notes[1], notes[2]);
    return true;
}

/* The stack is one path down from the root, so no term is on it twice. */
static uint64_t note_of(struct expr_evaluator *evaluator, const struct expr *root) {
    uint64_t sweeps = expr_pool_sweeps(evaluator->pool), note = 0;
    if (evaluator->sweeps != sweeps) forget(evaluator);
    evaluator->sweeps = sweeps;
    if (fetch(evaluator, root, &note)) return note;
    for (struct expr_walk *walk = &evaluator->walk; walk->count;) {
        const struct expr *term = walk->terms[walk->count - 1];
        if (!try_note(evaluator, term, &note)) continue;
        expr_memo_add(&evaluator->values, term)->number = note;
        walk->count--;
    }
    return note;
}

uint64_t expr_evaluate(struct expr_evaluator *evaluator, const struct expr *term) {
    assert(term->width <= 64);
    return note_of(evaluator, term);
}

struct wide expr_evaluate_wide(struct expr_evaluator *evaluator, const struct expr *term) {
    return value_of_note(evaluator, term, note_of(evaluator, term));
}
