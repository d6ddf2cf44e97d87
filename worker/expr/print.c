#include "worker/expr/print.h"

#include <glib.h>
#include <inttypes.h>

enum { MAX_LEVELS = 32 };

static void print_constant(GString *text, struct wide value) {
    unsigned top = WIDE_WORDS - 1;
    while (top && !value.words[top]) top--;
    g_string_append_printf(text, top || value.words[0] > 9 ? "0x%" PRIx64 : "%" PRIu64, value.words[top]);
    while (top--) g_string_append_printf(text, "%016" PRIx64, value.words[top]);
}

static void print_opening(GString *text, const struct expr *term) {
    for (const char *letter = operation_name(term->operation); *letter; letter++)
        g_string_append_c(text, g_ascii_tolower(*letter));
    if (term->width > 1) g_string_append_printf(text, ":%u", term->width);
    if (term->operation == OP_EXTRACT) g_string_append_printf(text, "@%" PRIu64, term->parameter);
    if (term->operation == OP_SELECT) g_string_append_printf(text, "[%zu]", term->table->count);
    g_string_append_c(text, '(');
}

/* Shows `levels` levels of operations, and stops soon after `limit`. Returns whether that was all of them. */
static bool print_levels(GString *text, const struct expr *root, unsigned levels, size_t limit) {
    struct {
        const struct expr *term;
        unsigned shown;
    } open[MAX_LEVELS];
    unsigned count = 0;
    bool whole = true;
    for (const struct expr *term = root; text->len <= limit;
         term = open[count - 1].term->operands[open[count - 1].shown++]) {
        if (expr_is_constant(term)) {
            print_constant(text, expr_wide_value(term));
        } else if (term->operation == OP_VARIABLE) {
            g_string_append_printf(text, "v%" PRIu64, term->parameter);
        } else if (count == levels) {
            g_string_append(text, "...");
            whole = false;
        } else {
            print_opening(text, term);
            open[count].term = term;
            open[count++].shown = 0;
            continue;
        }
        for (; count && open[count - 1].shown == open[count - 1].term->operand_count; count--)
            g_string_append_c(text, ')');
        if (!count) break;
        g_string_append(text, ", ");
    }
    return whole;
}

char *expr_print(const struct expr *term, size_t limit) {
    char *best = g_strdup("...");
    bool whole = false;
    for (unsigned levels = 1; levels <= MAX_LEVELS && !whole; levels++) {
        GString *text = g_string_new(NULL);
        whole = print_levels(text, term, levels, limit);
        if (text->len > limit) {
            g_string_free(text, true);
            break;
        }
        g_free(best);
        best = g_string_free(text, false);
    }
    return best;
}
