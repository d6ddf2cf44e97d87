/* Z3 prints one operation at a time here: on a whole term that is deep, its printer takes minutes. */
#include "worker/solver/path_internal.h"
#include "worker/solver/z3.h"

struct printer {
    GString *text;
    struct z3_terms *terms;
    Z3_context context;
    GHashTable *names; /* an AST -> the constant that stands for it */
    GPtrArray *stack, *operands;
    size_t definitions;
};

static void give_name(struct printer *printer, Z3_ast ast, const char *name) {
    Z3_context context = printer->context;
    Z3_ast constant = Z3_mk_const(context, Z3_mk_string_symbol(context, name), Z3_get_sort(context, ast));
    g_hash_table_insert(printer->names, ast, z3_keep(printer->terms, constant));
}

/* Defines the AST, or else pushes the operands that must come first. */
static void try_defining(struct printer *printer, Z3_ast ast) {
    Z3_context context = printer->context;
    Z3_app application = Z3_to_app(context, ast);
    unsigned count = Z3_get_app_num_args(context, application), waiting = printer->stack->len;
    g_ptr_array_set_size(printer->operands, 0);
    for (unsigned i = 0; i < count; i++) {
        Z3_ast operand = Z3_get_app_arg(context, application, i);
        g_ptr_array_add(printer->operands, g_hash_table_lookup(printer->names, operand));
        if (!printer->operands->pdata[i]) g_ptr_array_add(printer->stack, operand);
    }
    if (!count) g_hash_table_insert(printer->names, ast, ast);
    if (!count || printer->stack->len > waiting) return;
    char name[24];
    g_snprintf(name, sizeof name, "t%zu", ++printer->definitions);
    Z3_ast shallow =
        z3_keep(printer->terms, Z3_update_term(context, ast, count, (Z3_ast *)printer->operands->pdata));
    g_string_append_printf(printer->text, "(let ((%s %s))\n", name, Z3_ast_to_string(context, shallow));
    give_name(printer, ast, name);
}

/* Returns its name, which is borrowed until the next call. */
static const char *define(struct printer *printer, Z3_ast formula) {
    for (g_ptr_array_add(printer->stack, formula); printer->stack->len;) {
        Z3_ast next = printer->stack->pdata[printer->stack->len - 1];
        if (g_hash_table_contains(printer->names, next))
            g_ptr_array_remove_index_fast(printer->stack, printer->stack->len - 1);
        else
            try_defining(printer, next);
    }
    return Z3_ast_to_string(printer->context, g_hash_table_lookup(printer->names, formula));
}

void path_append_smtlib(GString *text, const struct path *path, const char *const *names) {
    struct solver *solver = path->solver;
    if (!solver->z3) solver->z3 = z3_terms_new();
    z3_terms_clear(solver->z3);
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    struct printer printer = {text, solver->z3, z3_terms_context(solver->z3), named, stack, operands, 0};
    for (uint32_t i = 0; i < path->variable_count; i++) {
        g_string_append_printf(text, "(declare-const %s (_ BitVec 8))\n", names[i]);
        give_name(&printer, z3_variable(solver->z3, i), names[i]);
    }
    g_autoptr(GPtrArray) constraints = path_constraints(path);
    /* One assertion of nested lets: Z3 reads a chain of define-fun in the square of its length. */
    g_autoptr(GString) conjunction = g_string_new("(and true true");
    g_string_append(text, "(assert\n");
    for (unsigned i = 0; i < constraints->len; i++)
        g_string_append_printf(conjunction, "\n  %s",
                               define(&printer, z3_holds(solver->z3, constraints->pdata[i])));
    g_string_append(text, conjunction->str);
    for (size_t i = 0; i < printer.definitions; i++) g_string_append_c(text, ')');
    g_string_append(text, "))\n(check-sat)\n");
    z3_terms_clear(solver->z3);
}
