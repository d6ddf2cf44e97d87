#include "client/cli/command.h"
#include "client/cli/json.h"
#include "client/cli/text.h"
#include "common/transport/keys.h"

bool command_keygen(struct invocation *invocation, GError **error) {
    const char *folder = invocation->options->operands[0];
    if (!keys_generate(folder, error)) return false;
    text_print(stderr, "Made %s for the coordinator. Other hosts need only its worker.key or its client.key.",
               folder);
    return true;
}

static bool has_key_folder(const struct options *options, GError **error) {
    return options->keys ||
           error_set(error, ERROR_INPUT, "name the coordinator's keys with --keys DIR, or set WARREN_KEYS");
}

bool command_key_add(struct invocation *invocation, GError **error) {
    const struct options *options = invocation->options;
    if (!has_key_folder(options, error)) return false;
    for (enum role role = ROLE_WORKER; role <= ROLE_CLIENT; role++) {
        if (g_str_equal(options->operands[0], role_name(role)))
            return keys_add(options->keys, role, options->operands[1], options->operands[2], error);
    }
    return error_set(error, ERROR_INPUT, "a key's role is worker or client, not '%s'", options->operands[0]);
}

bool command_key_revoke(struct invocation *invocation, GError **error) {
    const struct options *options = invocation->options;
    return has_key_folder(options, error) && keys_revoke(options->keys, options->operands[0], error);
}

bool command_key_list(struct invocation *invocation, GError **error) {
    const struct options *options = invocation->options;
    if (!has_key_folder(options, error)) return false;
    g_autoptr(GArray) keys = keys_load_authorized(options->keys, error);
    if (!keys) return false;
    json_auto_t *list = json_array();
    for (size_t i = 0; i < keys->len; i++) {
        const struct authorized_key *key = &g_array_index(keys, struct authorized_key, i);
        if (options->json)
            json_array_append_new(
                list, json_pack("{ss so}", "role", role_name(key->role), "name", to_json_text(key->name)));
        else
            text_print(stdout, "%-7s %s", role_name(key->role), key->name);
    }
    if (options->json) print_json(json_incref(list));
    return true;
}
