#include "worker/solver/path_internal.h"
#include "worker/solver/z3.h"

void path_append_smtlib(GString *text, const struct path *path, const char *const *names) {
    struct solver *solver = path->solver;
    if (!solver->z3) solver->z3 = z3_terms_new();
    struct z3_terms *terms = solver->z3;
    Z3_context context = z3_terms_context(terms);
    z3_terms_clear(terms);

    g_autofree Z3_ast *numbered = g_new(Z3_ast, path->variable_count + 1);
    g_autofree Z3_ast *named = g_new(Z3_ast, path->variable_count + 1);
    for (uint32_t i = 0; i < path->variable_count; i++) {
        g_string_append_printf(text, "(declare-const %s (_ BitVec 8))\n", names[i]);
        numbered[i] = z3_variable(terms, i);
        named[i] = z3_keep(terms, Z3_mk_const(context, Z3_mk_string_symbol(context, names[i]),
                                              Z3_get_sort(context, numbered[i])));
    }

    /* One assertion, so that a term which many constraints share is written once. */
    g_autoptr(GPtrArray) parts = path_constraints(path);
    for (unsigned i = 0; i < parts->len; i++) parts->pdata[i] = z3_holds(terms, parts->pdata[i]);
    if (parts->len) {
        Z3_ast all = parts->len == 1 ? parts->pdata[0]
                                     : z3_keep(terms, Z3_mk_and(context, parts->len, (Z3_ast *)parts->pdata));
        all = z3_keep(terms, Z3_substitute(context, all, path->variable_count, numbered, named));
        g_string_append_printf(text, "(assert\n%s)\n", Z3_ast_to_string(context, all));
    }
    g_string_append(text, "(check-sat)\n");
    z3_terms_clear(terms);
}
