/* Named symbols, and the way of terms between a project's numbers and a state's. The variables of the job's
 * inputs have the same numbers everywhere. */
#include "client/lib/api/base.h"
#include "client/lib/api/binding.h"
#include "worker/expr/walk.h"

enum { MAX_NAME = 256 };

struct symbol {
    uint32_t first, count;
    char name[];
};

struct symbol_table {
    uint32_t inputs, next; /* numbers of variables */
    GPtrArray *ascending;  /* owns the symbols */
    GHashTable *known;     /* the same, as a set */
    struct expr_memo memo;
    struct expr_walk walk;
};

static guint hash_symbol(gconstpointer symbol) { return g_str_hash(((const struct symbol *)symbol)->name); }

static gboolean same_symbol(gconstpointer left, gconstpointer right) {
    const struct symbol *a = left, *b = right;
    return a->count == b->count && strcmp(a->name, b->name) == 0;
}

struct symbol_table *symbol_table_new(uint32_t input_variables) {
    struct symbol_table *table = g_new0(struct symbol_table, 1);
    table->inputs = table->next = input_variables;
    table->ascending = g_ptr_array_new_with_free_func(g_free);
    table->known = g_hash_table_new(hash_symbol, same_symbol);
    return table;
}

void symbol_table_free(struct symbol_table *table) {
    if (!table) return;
    g_hash_table_unref(table->known);
    g_ptr_array_unref(table->ascending);
    expr_memo_release(&table->memo);
    expr_walk_release(&table->walk);
    g_free(table);
}

static const struct symbol *intern(struct symbol_table *table, const char *name, uint32_t count) {
    size_t size = strlen(name) + 1;
    g_autofree struct symbol *symbol = g_malloc(sizeof *symbol + size);
    *symbol = (struct symbol){table->next, count};
    memcpy(symbol->name, name, size);
    const struct symbol *known = g_hash_table_lookup(table->known, symbol);
    if (known) return known;
    table->next += count;
    g_hash_table_add(table->known, symbol);
    g_ptr_array_add(table->ascending, symbol);
    return g_steal_pointer(&symbol);
}

static const struct symbol *symbol_of(const struct symbol_table *table, uint32_t variable) {
    unsigned low = 0, high = table->ascending->len - 1;
    while (low < high) {
        unsigned middle = (low + high + 1) / 2;
        if (((const struct symbol *)table->ascending->pdata[middle])->first <= variable)
            low = middle;
        else
            high = middle - 1;
    }
    return table->ascending->pdata[low];
}

struct warren_error *warren_expr_bvs(struct warren_expr **result, struct warren_project *project,
                                     const char *name, size_t width) {
    API_NOT_NULL(result);
    API_NOT_NULL(project);
    API_NOT_NULL(name);
    API_REQUIRE(*name && strlen(name) <= MAX_NAME && g_utf8_validate(name, -1, NULL),
                "a name is 1 to %d bytes of UTF-8", MAX_NAME);
    API_REQUIRE(width && width <= (size_t)PATH_MAX_VARIABLES * 8, "a symbol has 1 to %d bits",
                PATH_MAX_VARIABLES * 8);
    API_REQUIRE(project->symbols->next <= INT32_MAX, "the project has too many symbols");
    const struct symbol *symbol = intern(project->symbols, name, (uint32_t)((width + 7) / 8));
    struct warren_expr *expr = expr_allocate(project, width);
    size_t filled = 0;
    for (uint32_t i = symbol->count; i--;) {
        const struct expr *byte = expr_variable(project->pool, symbol->first + i);
        expr_append(expr, &filled, expr_extract(project->pool, byte, 0, (unsigned)MIN(width - filled, 8)));
    }
    *result = expr;
    return NULL;
}

/* NULL if the state has too many variables. */
static const struct note *state_declare(struct state *state, const char *name, uint32_t count) {
    uint32_t first = path_variable_count(state->path);
    if (count > PATH_MAX_VARIABLES - first) return NULL;
    path_declare_zeros(state->path, count); /* as angr's scripts expect */
    state->variable_count = first + count;
    return state->symbols = note_extend(state->symbols, name, first, count);
}

struct warren_error *warren_solver_bvs(struct warren_expr **result, struct warren_state *state,
                                       const char *prefix, size_t width) {
    API_NOT_NULL(result);
    API_NOT_NULL(state);
    API_NOT_NULL(prefix);
    g_autofree char *name = NULL;
    for (size_t number = note_count(state->state->symbols); !name || note_find(state->state->symbols, name);
         number++) {
        g_free(name);
        name = g_strdup_printf("%s_%zu", prefix, number);
    }
    g_autoptr(warren_expr) symbol = NULL;
    g_autoptr(warren_expr) bound = NULL;
    API_TRY(warren_expr_bvs(&symbol, state->project, name, width));
    API_TRY(expr_bind(&bound, state, symbol));
    *result = g_steal_pointer(&symbol);
    return NULL;
}

/* ---- Translating ---- */

struct translation {
    struct warren_state *state;
    uint32_t unchanged; /* variables below this stay as they are */
    const struct expr *(*map)(struct translation *translation, uint32_t variable);
    const struct symbol *symbol; /* the last one met, and the state's note of it */
    const struct note *note;
    struct warren_error *error;
};

static bool is_unchanged(void *context, const struct expr *term) {
    return expr_is_constant(term) || term->last_variable < ((const struct translation *)context)->unchanged;
}

static const struct expr *translate_node(struct translation *translation, const struct expr *term) {
    const struct warren_project *project = translation->state->project;
    if (is_unchanged(translation, term)) return term;
    if (term->operation == OP_VARIABLE) return translation->map(translation, (uint32_t)term->parameter);
    const struct expr *operands[3] = {0};
    bool differs = false;
    for (unsigned i = 0; i < term->operand_count; i++) {
        operands[i] = expr_memo_get(&project->symbols->memo, term->operands[i]).term;
        differs |= operands[i] != term->operands[i];
    }
    return differs ? expr_rebuild(project->pool, term, operands) : term;
}

/* `to` may be `from`. */
static void translate(struct translation *translation, struct warren_expr *to,
                      const struct warren_expr *from) {
    struct symbol_table *table = from->project->symbols;
    expr_memo_clear(&table->memo);
    for (size_t i = 0; i < limb_count(from->width); i++) {
        g_assert(from->limbs[i]);
        expr_walk_start(&table->walk, from->limbs[i]);
        for (const struct expr *term;
             (term = expr_walk_next_pruned(&table->walk, &table->memo, is_unchanged, translation));) {
            const struct expr *translated = translate_node(translation, term);
            expr_memo_add(&table->memo, term)->term = translated;
        }
        to->limbs[i] = expr_memo_get(&table->memo, from->limbs[i]).term;
    }
}

static struct warren_error *find_note(struct translation *translation, const struct symbol *symbol) {
    struct state *state = translation->state->state;
    const struct note *note = note_find(state->symbols, symbol->name);
    if (!note && (note = state_declare(state, symbol->name, symbol->count)))
        state_note_change(translation->state, ASSUMES_CHANGED);
    if (!note) return api_error(WARREN_ERROR_EXECUTION, "the path has too many symbolic bytes");
    if (note->count != symbol->count)
        return api_error(WARREN_ERROR_MISUSE, "the state has a symbol %s of another size", symbol->name);
    translation->symbol = symbol;
    translation->note = note;
    return NULL;
}

/* In a replay, every variable is its value. */
static const struct expr *variable_in_state(struct translation *translation, uint32_t variable) {
    const struct warren_project *project = translation->state->project;
    if (variable >= project->symbols->inputs) {
        const struct symbol *symbol = symbol_of(project->symbols, variable);
        if (symbol != translation->symbol && !translation->error)
            translation->error = find_note(translation, symbol);
        if (translation->error) return expr_constant(project->pool, 8, 0);
        variable = translation->note->first + (variable - symbol->first);
    }
    const struct path *replay = project->driver->replay;
    if (!replay) return expr_variable(project->pool, variable);
    return expr_constant(project->pool, 8,
                         variable < path_variable_count(replay) ? path_model_byte(replay, variable) : 0);
}

static bool names(const struct note *note, uint32_t variable) {
    return note && variable - note->first < note->count;
}

static const struct expr *variable_in_project(struct translation *translation, uint32_t variable) {
    const struct warren_project *project = translation->state->project;
    if (!names(translation->note, variable)) {
        const struct note *note = translation->state->state->symbols;
        while (note && !names(note, variable)) note = note->earlier;
        /* A step that forked has declared it, and will name it when it runs again. */
        g_autofree char *unnamed = note ? NULL : g_strdup_printf("unnamed:%u", variable);
        translation->note = note;
        translation->symbol = intern(project->symbols, note ? note->text : unnamed, note ? note->count : 1);
    }
    uint32_t offset = translation->note ? variable - translation->note->first : 0;
    return expr_variable(project->pool, translation->symbol->first + offset);
}

struct warren_error *expr_bind(struct warren_expr **bound, struct warren_state *into,
                               struct warren_expr *expr) {
    struct warren_project *project = into->project;
    API_REQUIRE(expr && expr->project == project, "an expression is NULL or of another project");
    struct translation translation = {into, project->driver->replay ? 0 : project->symbols->inputs,
                                      .map = variable_in_state};
    g_autoptr(warren_expr) result = expr_allocate(project, expr->width);
    translate(&translation, result, expr);
    if (!translation.error) *bound = g_steal_pointer(&result);
    return translation.error;
}

struct warren_expr *expr_unbind(struct warren_state *from, struct warren_expr *bound) {
    translate(&(struct translation){from, from->project->symbols->inputs, .map = variable_in_project}, bound,
              bound);
    return bound;
}

/* NULL for a variable of the project's inputs. */
static const struct expr *transfer_node(struct warren_project *to, const struct symbol_table *from,
                                        const struct expr *term) {
    if (expr_is_constant(term)) return expr_wide_constant(to->pool, term->width, expr_wide_value(term));
    if (term->operation == OP_VARIABLE) {
        uint32_t variable = (uint32_t)term->parameter;
        if (variable < from->inputs) return NULL;
        const struct symbol *symbol = symbol_of(from, variable);
        uint32_t first = intern(to->symbols, symbol->name, symbol->count)->first;
        return expr_variable(to->pool, first + (variable - symbol->first));
    }
    const struct expr *operands[3] = {0};
    for (unsigned i = 0; i < term->operand_count; i++)
        operands[i] = expr_memo_get(&from->memo, term->operands[i]).term;
    return expr_rebuild(to->pool, term, operands);
}

struct warren_error *warren_binding_transfer(struct warren_expr **result, struct warren_project *to,
                                             struct warren_expr *expr) {
    API_REQUIRE(result && to && expr && expr->project != to, "an expression goes to another project");
    struct symbol_table *table = expr->project->symbols;
    g_autoptr(warren_expr) copy = expr_allocate(to, expr->width);
    expr_memo_clear(&table->memo);
    for (size_t i = 0; i < limb_count(expr->width); i++) {
        expr_walk_start(&table->walk, expr->limbs[i]);
        for (const struct expr *term; (term = expr_walk_next(&table->walk, &table->memo));) {
            const struct expr *made = transfer_node(to, table, term);
            if (!made) return api_error(WARREN_ERROR_MISUSE, "the expression uses another project's input");
            expr_memo_add(&table->memo, term)->term = made;
        }
        copy->limbs[i] = expr_memo_get(&table->memo, expr->limbs[i]).term;
    }
    *result = g_steal_pointer(&copy);
    return NULL;
}

struct warren_expr *expr_export(struct warren_state *from, const struct expr *term) {
    return expr_unbind(from, expr_wrap(from->project, term));
}

struct warren_expr *expr_export_value(struct warren_state *from, struct value value, unsigned width) {
    return expr_export(from, value_expr(from->project->pool, value, width));
}

struct warren_error *expr_import(const struct expr **term, struct warren_state *into,
                                 struct warren_expr *expr, unsigned width) {
    API_REQUIRE(!expr || !width || expr->width == width, "an expression has %zu bits where %u are needed",
                expr->width, width);
    API_REQUIRE(!expr || expr->width <= EXPR_MAX_WIDTH, "an expression has more than %d bits",
                EXPR_MAX_WIDTH);
    g_autoptr(warren_expr) bound = NULL;
    API_TRY(expr_bind(&bound, into, expr));
    *term = bound->limbs[0];
    return NULL;
}

struct warren_error *expr_import_word(struct value *value, struct warren_state *into,
                                      struct warren_expr *expr) {
    unsigned bits = warren_project_bits(into->project);
    API_REQUIRE(warren_expr_width(expr) <= bits, "an expression has %zu bits, and a word only %u",
                expr->width, bits);
    const struct expr *term = NULL;
    API_TRY(expr_import(&term, into, expr, 0));
    *value = value_of_narrowest(term);
    return NULL;
}
