#include "client/lib/api/handles.h"

struct warren_error {
    enum warren_code code;
    char *message, *trace;
};

/* Consumes the message. */
static struct warren_error *error_of(enum warren_code code, char *message) {
    struct warren_error *error = g_new(struct warren_error, 1);
    *error = (struct warren_error){code, message, NULL};
    return error;
}

struct warren_error *warren_error_new(enum warren_code code, const char *message) {
    return error_of(code ? code : WARREN_ERROR_CALLBACK, g_strdup(message ? message : ""));
}

struct warren_error *warren_error_copy(const struct warren_error *error) {
    if (!error) return NULL;
    struct warren_error *copy = warren_error_new(error->code, error->message);
    warren_error_set_trace(copy, error->trace);
    return copy;
}

void warren_error_free(struct warren_error *error) {
    if (!error) return;
    g_free(error->message);
    g_free(error->trace);
    g_free(error);
}

enum warren_code warren_error_code(const struct warren_error *error) {
    return error ? error->code : WARREN_OK;
}
const char *warren_error_message(const struct warren_error *error) { return error ? error->message : ""; }
const char *warren_error_trace(const struct warren_error *error) {
    return error && error->trace ? error->trace : "";
}

void warren_error_set_trace(struct warren_error *error, const char *trace) {
    if (!error) return;
    char *own = g_strdup(trace);
    g_free(error->trace);
    error->trace = own;
}

void warren_free(void *memory) { g_free(memory); }
const char *warren_version(void) { return WARREN_VERSION; }

struct warren_error *api_error(enum warren_code code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return error_of(code, message);
}

struct warren_error *api_misuse(const char *function, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!g_str_has_prefix(function, "warren_")) return warren_error_new(WARREN_ERROR_MISUSE, message);
    return api_error(WARREN_ERROR_MISUSE, "%s: %s", function, message);
}

struct warren_error *api_error_from(GError *failure) {
    if (!failure) return NULL;
    bool is_ours = failure->domain == WARREN_ERROR;
    enum warren_code code = is_ours && failure->code == ERROR_INPUT     ? WARREN_ERROR_INPUT
                            : is_ours && failure->code == ERROR_DAMAGED ? WARREN_ERROR_DAMAGED
                                                                        : WARREN_ERROR_SYSTEM;
    struct warren_error *error = warren_error_new(code, failure->message);
    g_error_free(failure);
    return error;
}

bool api_error_to(GError **error, struct warren_error *failure) {
    if (!failure) return true;
    enum error_code code = failure->code == WARREN_ERROR_SYSTEM    ? ERROR_SYSTEM
                           : failure->code == WARREN_ERROR_DAMAGED ? ERROR_DAMAGED
                                                                   : ERROR_INPUT;
    error_set(error, code, "%s", failure->message);
    warren_error_free(failure);
    return false;
}

struct warren_error *api_read_options(const char *function, void *own, size_t size, const void *given) {
    enum { MAX_OPTIONS_BYTES = 4096 };
    memset(own, 0, size);
    if (!given) return NULL;
    size_t given_size = *(const size_t *)given;
    if (given_size < sizeof given_size || given_size > MAX_OPTIONS_BYTES)
        return api_misuse(function, "the options must start with their size");
    for (size_t i = size; i < given_size; i++)
        if (((const uint8_t *)given)[i]) return api_misuse(function, "an option is of a later release");
    memcpy(own, given, MIN(size, given_size));
    return NULL;
}
