#include "client/cli/http/token.h"

#include "common/transport/keys.h"
#include "common/transport/random.h"

#include <inttypes.h>
#include <sodium.h>
#include <string.h>

enum { SHORTEST_TOKEN = 16, LONGEST_TOKEN = 256 };

#define SCHEME "Bearer "
/* Those of RFC 6750, which a header and a URL's fragment both carry as they are. */
#define TOKEN_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-._~+/="

char *token_new(void) { return g_strdup_printf("%016" PRIx64 "%016" PRIx64, random_id(), random_id()); }

char *token_read(const char *path, GError **error) {
    g_autofree char *text = keys_read_secret(path, error);
    if (!text) return NULL;
    size_t length = strlen(text);
    if (length >= SHORTEST_TOKEN && length <= LONGEST_TOKEN && strspn(text, TOKEN_CHARACTERS) == length)
        return g_steal_pointer(&text);
    error_set(error, ERROR_INPUT,
              "%s must hold one token, of %d to %d letters, digits and - . _ ~ + / =", path, SHORTEST_TOKEN,
              LONGEST_TOKEN);
    return NULL;
}

char *token_keep(const char *path, GError **error) {
    if (g_file_test(path, G_FILE_TEST_EXISTS)) return token_read(path, error);
    g_autofree char *token = token_new(), *line = g_strconcat(token, "\n", NULL);
    GFileSetContentsFlags flags = G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE;
    return g_file_set_contents_full(path, line, -1, flags, 0600, error) ? g_steal_pointer(&token) : NULL;
}

bool token_is_borne(const char *token, const char *authorization) {
    if (!authorization || g_ascii_strncasecmp(authorization, SCHEME, strlen(SCHEME)) != 0) return false;
    const char *given = authorization + strlen(SCHEME);
    return strlen(given) == strlen(token) && sodium_memcmp(given, token, strlen(token)) == 0;
}
