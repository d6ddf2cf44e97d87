#include "tests/unit/library/fixture.h"

#include <glib/gstdio.h>

struct fixture the;

void check_error(struct warren_error *error, enum warren_code code, const char *text, int line) {
    if (warren_error_code(error) != code || !strstr(warren_error_message(error), text))
        fail_msg("line %d: code %d, \"%s\"", line, warren_error_code(error), warren_error_message(error));
    warren_error_free(error);
}

void *keep(GPtrArray *list, void *item) {
    g_ptr_array_add(list, item);
    return item;
}

struct warren_expr *keep_expr(struct warren_error *error, int line) {
    check_error(error, WARREN_OK, "", line);
    return keep(the.exprs, the.expr);
}

struct warren_state *keep_state(struct warren_error *error, int line) {
    check_error(error, WARREN_OK, "", line);
    return keep(the.states, the.state);
}

struct warren_expr *bvv(uint64_t value, size_t width) {
    return EXPR(expr_bvv, the.project, value, width);
}
struct warren_expr *bvs(const char *name, size_t width) {
    return EXPR(expr_bvs, the.project, name, width);
}
struct warren_expr *text_of(const char *text) {
    return EXPR(expr_bytes, the.project, text, strlen(text));
}
struct warren_expr *with(struct warren_expr *a, enum warren_binary operation, uint64_t b) {
    return EXPR(expr_binary_value, operation, a, b);
}
struct warren_expr *equal(struct warren_expr *a, struct warren_expr *b) {
    return EXPR(expr_binary, WARREN_EQ, a, b);
}
struct warren_state *entry(void) {
    return STATE(project_entry_state, the.project, NULL);
}
struct warren_expr *reg(struct warren_state *state, const char *name) {
    return EXPR(registers_load, state, name);
}

uint64_t number(struct warren_expr *constant) {
    uint64_t value = 0;
    OK(warren_expr_concrete_value(&value, constant));
    return value;
}

uint64_t only(struct warren_state *state, struct warren_expr *expr, struct warren_expr *extra) {
    uint64_t value = 0;
    OK(warren_solver_eval_one(&value, state, expr, extra));
    return value;
}

bool admits(struct warren_state *state, struct warren_expr *extra) {
    bool satisfiable = false;
    OK(warren_solver_satisfiable(&satisfiable, state, extra));
    return satisfiable;
}

uint64_t symbol(const char *name) {
    uint64_t address = 0;
    OK(warren_project_find_symbol(&address, the.project, name));
    return address;
}

const char *dumps(struct warren_state *state, int descriptor) {
    struct warren_bytes bytes = {0};
    OK(warren_posix_dumps(&bytes, state, descriptor));
    return keep(the.memory, bytes.data);
}

static void unref_expr(gpointer expr) { warren_expr_unref(expr); }
static void unref_state(gpointer state) { warren_state_unref(state); }

int close_project(void **unused G_GNUC_UNUSED) {
    g_ptr_array_set_size(the.exprs, 0);
    g_ptr_array_set_size(the.states, 0);
    g_ptr_array_set_size(the.memory, 0);
    if (the.project) assert_int_equal(the.project->references, 1);
    warren_project_unref(g_steal_pointer(&the.project));
    return 0;
}

int compile(const char *program, const char *compiler) {
    const char *command[] = {"sh",    "-c", "$0 -fcf-protection=none \"$1\" -o \"$2\"", compiler, the.source,
                             program, NULL};
    int status = 1;
    g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, &status, NULL);
    return status;
}

void open_with(const struct warren_project_options *options) {
    close_project(NULL);
    OK(warren_project_new(&the.project, the.program, options));
}

bool assumes(struct warren_state *state, const char *text) {
    for (size_t i = 0; warren_state_assumes(state, i); i++)
        if (strstr(warren_state_assumes(state, i), text)) return true;
    return false;
}

int build_guest(void **unused G_GNUC_UNUSED) {
    the.exprs = g_ptr_array_new_with_free_func(unref_expr);
    the.states = g_ptr_array_new_with_free_func(unref_state);
    the.memory = g_ptr_array_new_with_free_func(warren_free);
    the.folder = g_dir_make_tmp("warren-XXXXXX", NULL);
    the.program = g_build_filename(the.folder, "guest", NULL);
    return compile(the.program, "gcc");
}

int remove_guest(void **unused G_GNUC_UNUSED) { return g_remove(the.program) | g_rmdir(the.folder); }
