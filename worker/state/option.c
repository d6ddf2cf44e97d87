#include "worker/state/option.h"

#include <glib.h>

const char *option_name(unsigned number) {
    static const char *const names[] = {
#define X(name) #name,
        WORKER_OPTIONS(X) LIBRARY_OPTIONS(X)
#undef X
    };
    return number < OPTION_COUNT ? names[number] : NULL;
}

uint32_t option_named(const char *name) {
    for (unsigned number = 0; number < OPTION_COUNT; number++)
        if (g_ascii_strcasecmp(name, option_name(number)) == 0) return 1U << number;
    return g_ascii_strcasecmp(name, "resilience") == 0 ? OPTIONS_RESILIENCE : 0;
}
