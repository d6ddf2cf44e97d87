#include "worker/engine/steering.h"

#include <string.h>

enum { MAX_ARGUMENTS = 64, MAX_SKIP = 1 << 20, MAX_TEXT = 1 << 16 };

static const struct action *entrance(const struct steering *steering) {
    const struct action *first = (const struct action *)steering->actions->data;
    return steering->actions->len && first->kind <= ACTION_CALL ? first : NULL;
}

bool steering_resolve(uint64_t *address, const struct steering *steering, const char *place, GError **error) {
    /* The library's addresses are those of the running program, and may be anywhere. */
    if (*place == '@' && g_ascii_string_to_unsigned(place + 1, 16, 0, UINT64_MAX, address, NULL)) return true;
    /* An import may have no stub, as on MIPS. */
    uint64_t hook = libc_import_hook(steering->scope.program, place);
    if (hook && !program_resolve(address, steering->scope.program, place, true, NULL)) {
        *address = hook;
        return true;
    }
    if (strcmp(place, "return") != 0)
        return program_resolve(address, steering->scope.program, place, true, error);
    *address = STEERING_RETURN_ADDRESS;
    return entrance(steering) ||
           error_set(error, ERROR_INPUT, "the place \"return\" needs --call or --start");
}

/* The C library is ready at main. Without that symbol, the entry point is the last place that is known. */
uint64_t steering_first_place(const struct steering *steering) {
    uint64_t address = 0;
    const struct program *program = steering->scope.program;
    if (program_is_library(program)) return PROGRAM_LIBRARY_READY;
    return program_resolve(&address, program, "main", true, NULL) ? address : program_layout(program)->entry;
}

/* Reads the place that ends at `separator`, and moves past both. With `optional`, it may end the text
 * instead. */
static bool take_place(uint64_t *address, const struct steering *steering, const char **text, char separator,
                       bool optional, GError **error) {
    const char *end = strchrnul(*text, separator);
    if (!*end && !optional) return error_set(error, ERROR_INPUT, "expected %c after the place", separator);
    g_autofree char *place = g_strstrip(g_strndup(*text, (size_t)(end - *text)));
    *text = *end ? end + 1 : end;
    return steering_resolve(address, steering, place, error);
}

static bool parse_start(struct action *action, struct steering *steering, const char *text, GError **error) {
    action->address = steering_first_place(steering);
    if (!steering_resolve(&action->destination, steering, text, error)) return false;
    action->destination = program_outer_entry(steering->scope.program, action->destination);
    return true;
}

static bool parse_call(struct action *action, struct steering *steering, const char *text, GError **error) {
    action->address = steering_first_place(steering);
    if (!take_place(&action->destination, steering, &text, '(', false, error)) return false;
    action->destination = program_outer_entry(steering->scope.program, action->destination);
    action->arguments = ARENA_NEW(&steering->scope.arena, const struct formula *, MAX_ARGUMENTS);
    for (text += strspn(text, " "); *text != ')' || action->argument_count; text++) {
        if (action->argument_count == MAX_ARGUMENTS)
            return error_set(error, ERROR_INPUT, "a call may have at most %d arguments", MAX_ARGUMENTS);
        const struct formula *argument = formula_parse_prefix(&steering->scope, &text, error);
        if (argument && argument->kind == FORMULA_TEXT)
            argument = arena_copy(&steering->scope.arena,
                                  &(struct formula){FORMULA_POINTER, .left = argument}, sizeof *argument);
        if (!argument || !formula_check_value(argument, error)) return false;
        action->arguments[action->argument_count++] = argument;
        if (*text != ',') break;
    }
    return strcmp(text, ")") == 0 || error_set(error, ERROR_INPUT, "expected ) to end the call");
}

static bool parse_set(struct action *action, struct steering *steering, const char *text, GError **error) {
    action->address = entrance(steering) ? entrance(steering)->destination : steering_first_place(steering);
    bool has_place = text[strcspn(text, ":=[$\"")] == ':';
    if (has_place && !take_place(&action->address, steering, &text, ':', false, error)) return false;
    action->target = formula_parse_prefix(&steering->scope, &text, error);
    if (!action->target) return false;
    if (*text++ != '=' ||
        (action->target->kind != FORMULA_REGISTER && action->target->kind != FORMULA_MEMORY))
        return error_set(error, ERROR_INPUT, "expected REGISTER=VALUE or [ADDRESS]=VALUE");
    action->formula = formula_parse_prefix(&steering->scope, &text, error);
    if (!action->formula) return false;
    if (*text) return error_set(error, ERROR_INPUT, "expected an operator after the value");
    return action->target->kind == FORMULA_MEMORY || formula_check_value(action->formula, error);
}

static bool parse_place_and_formula(struct action *action, struct steering *steering, const char *text,
                                    GError **error) {
    if (!take_place(&action->address, steering, &text, action->kind == ACTION_RETURN ? '=' : ':', false,
                    error))
        return false;
    action->formula = formula_parse(&steering->scope, text, error);
    return action->formula;
}

static bool parse_skip(struct action *action, struct steering *steering, const char *text, GError **error) {
    bool has_length = strchr(text, ':');
    if (!take_place(&action->address, steering, &text, ':', true, error)) return false;
    if (!has_length) return true;
    const struct formula *length = formula_parse(&steering->scope, text, error);
    if (!length) return false;
    action->length = length->kind == FORMULA_NUMBER ? length->number : 0;
    return (action->length && action->length <= MAX_SKIP) ||
           error_set(error, ERROR_INPUT, "the length must be a number from 1 to %d", MAX_SKIP);
}

static bool parse_hook(struct action *action, struct steering *steering, const char *text, GError **error) {
    if (!take_place(&action->address, steering, &text, '=', false, error)) return false;
    action->summary = libc_summary(text);
    return action->summary || error_set(error, ERROR_INPUT, "there is no summary of that name");
}

static const struct {
    const char *name;
    bool (*parse)(struct action *action, struct steering *steering, const char *text, GError **error);
} options[] = {
    [ACTION_START] = {"start", parse_start}, [ACTION_CALL] = {"call", parse_call},
    [ACTION_SET] = {"set", parse_set},       [ACTION_REQUIRE] = {"require", parse_place_and_formula},
    [ACTION_SKIP] = {"skip", parse_skip},    [ACTION_RETURN] = {"return", parse_place_and_formula},
    [ACTION_HOOK] = {"hook", parse_hook},
};

static bool check_conflicts(const struct steering *steering, const struct action *action, GError **error) {
    if (action->kind <= ACTION_CALL && entrance(steering))
        return error_set(error, ERROR_INPUT, "a job has only one --start or --call");
    for (unsigned i = 0; action->kind >= ACTION_SKIP && i < steering->actions->len; i++) {
        const struct action *other = &g_array_index(steering->actions, struct action, i);
        if (other->address == action->address && other->kind >= ACTION_SKIP)
            return error_set(error, ERROR_INPUT, "--%s already replaces the code there",
                             options[other->kind].name);
    }
    return true;
}

static bool add_option(struct steering *steering, const Pb__Steering *option, GError **error) {
    struct action action = {0};
    while (action.kind < G_N_ELEMENTS(options) && strcmp(options[action.kind].name, option->option) != 0)
        action.kind++;
    if (action.kind == G_N_ELEMENTS(options))
        return error_set(error, ERROR_INPUT, "the job has an unknown steering option");
    if (option->text.len > MAX_TEXT)
        return error_set(error, ERROR_INPUT, "--%s may have at most %d bytes", option->option, MAX_TEXT);
    const char *text = arena_copy(&steering->scope.arena, option->text.data, option->text.len);
    g_autofree char *printable = g_strescape(text, "\"\\");
    if (!options[action.kind].parse(&action, steering, text, error) ||
        !check_conflicts(steering, &action, error)) {
        g_prefix_error(error, "--%s %.80s: ", option->option, printable);
        return false;
    }
    g_array_append_val(steering->actions, action);
    g_hash_table_add(steering->addresses, GSIZE_TO_POINTER(action.address));
    g_ptr_array_add(steering->assumptions, g_strdup_printf("--%s %s", option->option, printable));
    return true;
}

static bool is_entrance(const Pb__Steering *option) {
    return strcmp(option->option, options[ACTION_START].name) == 0 ||
           strcmp(option->option, options[ACTION_CALL].name) == 0;
}

struct steering *steering_new(const struct program *program, GError **error) {
    struct steering *steering = g_new(struct steering, 1);
    *steering = (struct steering){{.program = program},
                                  g_array_new(false, false, sizeof(struct action)),
                                  g_hash_table_new(NULL, NULL),
                                  g_ptr_array_new_with_free_func(g_free)};
    const Pb__JobSpec *spec = program_spec(program);
    bool is_valid = true;
    for (int entrances = 1; entrances >= 0; entrances--)
        for (size_t i = 0; is_valid && i < spec->n_steering; i++)
            if (is_entrance(spec->steering[i]) == entrances)
                is_valid = add_option(steering, spec->steering[i], error);
    if (entrance(steering)) g_hash_table_add(steering->addresses, GSIZE_TO_POINTER(STEERING_RETURN_ADDRESS));
    if (!is_valid) steering_free(g_steal_pointer(&steering));
    return steering;
}

void steering_free(struct steering *steering) {
    if (!steering) return;
    arena_release(&steering->scope.arena);
    g_array_unref(steering->actions);
    g_hash_table_unref(steering->addresses);
    g_ptr_array_unref(steering->assumptions);
    g_free(steering);
}

const struct summary *steering_hook_at(const struct steering *steering, uint64_t address) {
    for (unsigned i = 0; i < steering->actions->len; i++) {
        const struct action *action = &g_array_index(steering->actions, struct action, i);
        if (action->kind == ACTION_HOOK && action->address == address) return action->summary;
    }
    return NULL;
}
