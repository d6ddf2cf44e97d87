/* Makes a rule from its KEY=VALUE parameters. */
#include "worker/rules/kinds.h"

#include <math.h>

enum { MAX_WORD = 64 };

static bool refuse(const char *value, const char *wanted, GError **error) {
    g_autofree char *printable = g_strescape(value, NULL);
    return error_set(error, ERROR_INPUT, "\"%.60s\" is not %s", printable, wanted);
}

/* Commas are for lists that come from a file, since they end a parameter. */
static char **split_list(const char *value) {
    char **items = g_strsplit_set(value, " \t\r\n;,", -1), **kept = items;
    for (char **item = items; *item; item++) {
        if (**item)
            *kept++ = *item;
        else
            g_free(*item);
    }
    *kept = NULL;
    return items;
}

static bool read_flag(bool *flag, const char *value, GError **error) {
    static const char *const words[] = {"false", "true", "off", "on", "no", "yes", "0", "1"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        *flag = i % 2;
        if (g_ascii_strcasecmp(words[i], value) == 0) return true;
    }
    return refuse(value, "true or false", error);
}

static bool read_number(double *number, const char *value, GError **error) {
    char *end = NULL;
    *number = g_ascii_strtod(value, &end);
    return (*value && !*end && *number >= 0 && isfinite(*number)) ||
           refuse(value, "a number from 0 up", error);
}

static bool read_word(char **word, const char *value, bool is_stash, GError **error) {
    size_t length = strspn(value, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.");
    *word = g_strdup(value);
    if (!length || length > MAX_WORD || value[length])
        return refuse(value, "a name of up to 64 letters, digits, _, - and .", error);
    return !is_stash || stash_may_hold_cuts(value) ||
           refuse(value, "a stash for states that are set aside", error);
}

static bool read_places(GArray **places, char *const *items, const struct steering *steering,
                        GError **error) {
    *places = g_array_new(false, false, sizeof(uint64_t));
    for (uint64_t address = 0; *items; items++) {
        if (!steering_resolve(&address, steering, *items, error)) return false;
        g_array_append_val(*places, address);
    }
    return true;
}

static bool read_value(void *field, enum parameter_type type, const char *value,
                       const struct steering *steering, GError **error) {
    g_auto(GStrv) items = type >= PARAMETER_PLACES ? split_list(value) : NULL;
    switch (type) {
    case PARAMETER_COUNT:
        return g_ascii_string_to_unsigned(value, 10, 0, INT64_MAX, field, NULL) ||
               refuse(value, "a whole number", error);
    case PARAMETER_FLAG: return read_flag(field, value, error);
    case PARAMETER_NUMBER: return read_number(field, value, error);
    case PARAMETER_STASH:
    case PARAMETER_WORD: return read_word(field, value, type == PARAMETER_STASH, error);
    case PARAMETER_PLACES: return read_places(field, items, steering, error);
    case PARAMETER_LIST: *(char ***)field = g_steal_pointer(&items); return true;
    case PARAMETER_GRAPH: return !*items || (*(struct cfg **)field = cfg_parse(items, steering, error));
    }
    return false;
}

/* NULL unless `given` is KEY=VALUE for that parameter. Keys may have - for _. */
static const char *value_for(const struct parameter *parameter, const char *given) {
    const char *name = parameter->name;
    while (*name && (g_ascii_tolower(*given) == *name || (*given == '-' && *name == '_'))) name++, given++;
    return !*name && *given == '=' ? given + 1 : NULL;
}

static bool check_keys(const struct parameter *known, char *const *given, size_t count, GError **error) {
    if (count && !known) return error_set(error, ERROR_INPUT, "it takes no parameters");
    for (size_t i = 0; i < count; i++) {
        g_autoptr(GString) wanted = g_string_new("KEY=VALUE with one of the keys ");
        const struct parameter *parameter = known;
        for (; parameter->name && !value_for(parameter, given[i]); parameter++)
            g_string_append_printf(wanted, "%s%s", parameter == known ? "" : ", ", parameter->name);
        if (!parameter->name) return refuse(given[i], wanted->str, error);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (value_for(parameter, given[earlier]))
                return error_set(error, ERROR_INPUT, "%s is given twice", parameter->name);
    }
    return true;
}

static bool read_parameters(struct rule *rule, char *const *given, size_t count,
                            const struct steering *steering, GError **error) {
    if (!check_keys(rule->kind->parameters, given, count, error)) return false;
    for (const struct parameter *parameter = rule->kind->parameters; parameter && parameter->name;
         parameter++) {
        const char *value = NULL;
        for (size_t i = 0; i < count && !value; i++) value = value_for(parameter, given[i]);
        if (!value) value = parameter->preset;
        if (!value) return error_set(error, ERROR_INPUT, "it needs %s=VALUE", parameter->name);
        if (read_value((char *)rule + parameter->offset, parameter->type, value, steering, error)) continue;
        g_prefix_error(error, "%s: ", parameter->name);
        return false;
    }
    return true;
}

struct rule *rule_new(const struct rule_kind *kind, char *const *parameters, size_t count,
                      const struct rule_setting *setting, GError **error) {
    struct rule *rule = g_malloc0(kind->size);
    unsigned hash = 0;
    for (size_t i = 0; i < count; i++) hash = hash * 31 + g_str_hash(parameters[i]);
    *rule = (struct rule){.kind = kind,
                          .slot = g_strdup_printf("%s:%08x", kind->name, hash),
                          .stops = g_array_new(false, false, sizeof(uint64_t)),
                          .watches_blocks = kind->watches_blocks,
                          .picks = kind->pick,
                          .max_blocks = UINT64_MAX,
                          .max_held = UINT64_MAX};
    if (!kind->is_stateless) rule->mark_slot = g_strconcat(rule->slot, ":seen", NULL);
    if (read_parameters(rule, parameters, count, setting->steering, error) &&
        (!kind->prepare || kind->prepare(rule, setting, error)))
        return rule;
    rule_free(rule);
    return NULL;
}

void rule_free(struct rule *rule) {
    if (!rule) return;
    if (rule->kind->release) rule->kind->release(rule);
    for (const struct parameter *parameter = rule->kind->parameters; parameter && parameter->name;
         parameter++) {
        void *field = (char *)rule + parameter->offset;
        if (parameter->type == PARAMETER_STASH || parameter->type == PARAMETER_WORD) g_free(*(char **)field);
        if (parameter->type == PARAMETER_PLACES && *(GArray **)field) g_array_unref(*(GArray **)field);
        if (parameter->type == PARAMETER_LIST) g_strfreev(*(char ***)field);
    }
    cfg_release(rule->cfg);
    g_array_unref(rule->stops);
    g_free(rule->mark_slot);
    g_free(rule->slot);
    g_free(rule);
}
