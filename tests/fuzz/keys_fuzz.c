#include "common/transport/keys.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(GError) identity_error = NULL;
    g_autoptr(GError) list_error = NULL;
    struct identity identity;
    bool is_identity = keys_parse_identity(&identity, text, "input", &identity_error);
    g_autoptr(GArray) keys = keys_parse_authorized(text, "input", &list_error);
    assert(is_identity == !identity_error && !keys != !list_error && !(is_identity && keys));
    for (guint i = 0; keys && i < keys->len; i++)
        assert(g_array_index(keys, struct authorized_key, i).role != ROLE_COORDINATOR);
    return 0;
}
