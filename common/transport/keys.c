#include "common/transport/keys.h"

#include "common/encoding.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define NO_BREAK_SPACE "\xc2\xa0"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { FILE_LIMIT = 16 << 20, WORD_LIMIT = 3, HEX_SIZE = 2 * KEY_SIZE + 1 };

const char *role_name(enum role role) {
    static const char *const names[ROLE_COUNT] = {"coordinator", "worker", "client"};
    return names[role];
}

/* ---- Text ---- */

struct line {
    size_t count; /* of words, which may be more than are kept */
    const char *words[WORD_LIMIT];
};

/* Splits `text` in place. What follows '#' is a comment. */
static struct line split_words(char *text) {
    struct line line = {0};
    text[strcspn(text, "#")] = 0;
    char *rest = NULL;
    for (const char *word; (word = strtok_r(text, " \t", &rest)); text = NULL, line.count++)
        if (line.count < WORD_LIMIT) line.words[line.count] = word;
    return line;
}

static char **split_lines(const char *text) {
    if (g_str_has_prefix(text, BYTE_ORDER_MARK)) text += strlen(BYTE_ORDER_MARK);
    g_autoptr(GString) plain = g_string_new(NULL);
    for (; *text; text++)
        if (text[0] != '\r' || text[1] != '\n') g_string_append_c(plain, *text);
    g_string_replace(plain, NO_BREAK_SPACE, " ", 0);
    return g_strsplit_set(plain->str, "\r\n", -1);
}

static bool parse_key(uint8_t key[KEY_SIZE], const char *text) {
    size_t size = 0;
    return sodium_hex2bin(key, KEY_SIZE, text, strlen(text), NULL, &size, NULL) == 0 && size == KEY_SIZE;
}

static bool is_key_name(const char *name) {
    size_t length = 0;
    while (g_ascii_isalnum(name[length]) || (name[length] && strchr("_-.@", name[length]))) length++;
    return length && !name[length] && length <= KEY_NAME_LIMIT;
}

bool keys_parse_identity(struct identity *identity, const char *text, const char *path, GError **error) {
    g_auto(GStrv) lines = split_lines(text);
    const char *const names[] = {"secret", "coordinator"};
    uint8_t *const keys[] = {identity->secret_key, identity->coordinator_key};
    bool seen[G_N_ELEMENTS(names)] = {false};
    for (size_t i = 0; lines[i]; i++) {
        struct line line = split_words(lines[i]);
        if (!line.count) continue;
        size_t which = g_ascii_strcasecmp(line.words[0], names[0]) != 0;
        if (line.count != 2 || g_ascii_strcasecmp(line.words[0], names[which]) != 0 || seen[which] ||
            !parse_key(keys[which], line.words[1]))
            return error_set(error, ERROR_INPUT,
                             "%s, line %zu: expected 'secret' or 'coordinator', once each, and 64 hex digits",
                             path, i + 1);
        seen[which] = true;
    }
    if (!seen[0] || !seen[1])
        return error_set(error, ERROR_INPUT, "%s has no line '%s'", path, names[seen[0]]);
    return crypto_scalarmult_base(identity->public_key, identity->secret_key) == 0 ||
           error_set(error, ERROR_INPUT, "%s does not hold a usable key", path);
}

static bool parse_authorization(struct authorized_key *key, struct line line) {
    if (line.count != WORD_LIMIT || !parse_key(key->public_key, line.words[1]) || !is_key_name(line.words[2]))
        return false;
    g_strlcpy(key->name, line.words[2], sizeof key->name);
    key->role = g_ascii_strcasecmp(line.words[0], role_name(ROLE_WORKER)) == 0 ? ROLE_WORKER : ROLE_CLIENT;
    return g_ascii_strcasecmp(line.words[0], role_name(key->role)) == 0;
}

GArray *keys_parse_authorized(const char *text, const char *path, GError **error) {
    g_auto(GStrv) lines = split_lines(text);
    g_autoptr(GArray) keys = g_array_new(false, false, sizeof(struct authorized_key));
    for (size_t i = 0; lines[i]; i++) {
        struct line line = split_words(lines[i]);
        struct authorized_key key = {0};
        if (!line.count) continue;
        if (!parse_authorization(&key, line)) {
            error_set(error, ERROR_INPUT,
                      "%s, line %zu: expected 'worker' or 'client', 64 hex digits and a name", path, i + 1);
            return NULL;
        }
        g_array_append_val(keys, key);
    }
    return g_steal_pointer(&keys);
}

/* ---- Files ---- */

static bool system_error(const char *verb, const char *path, GError **error) {
    return error_set(error, ERROR_SYSTEM, "cannot %s %s: %s", verb, path, g_strerror(errno));
}

static char *read_text(const char *path, bool is_secret, GError **error) {
    struct stat status;
    g_autofree char *bytes = NULL;
    size_t size = 0;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0) {
        system_error("read the key file", path, error);
        return NULL;
    }
    /* An orchestrator mounts a secret as root's file, and lends it to the service through its group. */
    bool is_lent = status.st_uid == 0 && geteuid() != 0;
    mode_t forbidden = is_secret ? S_IRWXO | (is_lent ? S_IWGRP : S_IRWXG) : S_IWOTH;
    if (!S_ISREG(status.st_mode) || status.st_size > FILE_LIMIT)
        error_set(error, ERROR_INPUT, "%s is not a key file", path);
    else if (status.st_mode & forbidden)
        error_set(error, ERROR_INPUT, "other users have access to the key file %s; chmod 600 it", path);
    else if (g_file_get_contents(path, &bytes, &size, error))
        return encoding_decode(bytes, size, path, error);
    return NULL;
}

char *keys_read_secret(const char *path, GError **error) {
    g_autofree char *text = read_text(path, true, error);
    if (!text) return NULL;
    g_auto(GStrv) lines = split_lines(text);
    return g_strstrip(g_strjoinv("\n", lines));
}

static char *identity_path(const char *folder, enum role role) {
    return g_strdup_printf("%s/%s.key", folder, role_name(role));
}

bool keys_load_identity(struct identity *identity, const char *folder, enum role role, GError **error) {
    if (!folder)
        return error_set(error, ERROR_INPUT,
                         "a tcp:// endpoint needs --keys, a folder made by 'warren keygen'");
    g_autofree char *path = identity_path(folder, role);
    g_autofree char *text = read_text(path, true, error);
    return text && keys_parse_identity(identity, text, path, error);
}

GArray *keys_load_authorized(const char *folder, GError **error) {
    g_autofree char *path = g_build_filename(folder, KEYS_AUTHORIZED, NULL);
    g_autofree char *text = read_text(path, false, error);
    return text ? keys_parse_authorized(text, path, error) : NULL;
}

static bool write_text(const char *path, const char *text, GError **error) {
    return g_file_set_contents_full(
        path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0600, error);
}

static bool check_absent(const char *path, GError **error) {
    struct stat status;
    return lstat(path, &status) != 0 ||
           error_set(error, ERROR_INPUT, "%s exists already, and keys are never replaced", path);
}

/* `coordinator_key` is NULL for the coordinator's own. */
static bool create_identity(uint8_t public_key[KEY_SIZE], const char *folder, enum role role,
                            const uint8_t *coordinator_key, GError **error) {
    if (sodium_init() < 0) return error_set(error, ERROR_SYSTEM, "there is no source of randomness");
    if (g_mkdir_with_parents(folder, 0700) != 0) return system_error("make the folder", folder, error);
    uint8_t secret_key[KEY_SIZE];
    char secret[HEX_SIZE], coordinator[HEX_SIZE];
    crypto_box_keypair(public_key, secret_key);
    g_autofree char *path = identity_path(folder, role);
    g_autofree char *text =
        g_strdup_printf("# A Warren %s's key. Keep it private.\nsecret %s\ncoordinator %s\n", role_name(role),
                        sodium_bin2hex(secret, sizeof secret, secret_key, KEY_SIZE),
                        sodium_bin2hex(coordinator, sizeof coordinator,
                                       coordinator_key ? coordinator_key : public_key, KEY_SIZE));
    return check_absent(path, error) && write_text(path, text, error);
}

/* ---- Changing who is authorized ---- */

struct change {
    const char *folder, *name;
    enum role role;
    const char *destination; /* NULL to revoke */
};

static bool append_new_key(GString *text, const struct change *change, GError **error) {
    struct identity coordinator;
    uint8_t public_key[KEY_SIZE];
    char hex[HEX_SIZE];
    if (!keys_load_identity(&coordinator, change->folder, ROLE_COORDINATOR, error) ||
        !create_identity(public_key, change->destination, change->role, coordinator.public_key, error))
        return false;
    g_string_append_printf(text, "%s %s %s\n", role_name(change->role),
                           sodium_bin2hex(hex, sizeof hex, public_key, KEY_SIZE), change->name);
    return true;
}

/* Other lines stay as they are, with their comments. */
static bool rewrite_authorized(const struct change *change, GError **error) {
    g_autofree char *path = g_build_filename(change->folder, KEYS_AUTHORIZED, NULL);
    g_autofree char *old_text = read_text(path, false, error);
    g_autoptr(GArray) checked = old_text ? keys_parse_authorized(old_text, path, error) : NULL;
    if (!checked) return false;
    g_auto(GStrv) lines = split_lines(old_text);
    g_autoptr(GString) text = g_string_new(NULL);
    bool is_listed = false;
    for (size_t i = 0; lines[i] && (*lines[i] || lines[i + 1]); i++) {
        g_autofree char *copy = g_strdup(lines[i]);
        struct line line = split_words(copy);
        if (line.count == WORD_LIMIT && g_ascii_strcasecmp(line.words[2], change->name) == 0)
            is_listed = true;
        else
            g_string_append_printf(text, "%s\n", lines[i]);
    }
    if (is_listed == (change->destination != NULL))
        return error_set(error, ERROR_INPUT, "%s has %s key named '%s'", path, is_listed ? "already a" : "no",
                         change->name);
    return (!change->destination || append_new_key(text, change, error)) &&
           write_text(path, text->str, error);
}

/* Under a lock, so that an addition cannot undo a revocation made at the same moment. */
static bool apply(struct change change, GError **error) {
    int folder = open(change.folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return system_error("open the key folder", change.folder, error);
    bool is_done = flock(folder, LOCK_EX) == 0 ? rewrite_authorized(&change, error)
                                               : system_error("lock", change.folder, error);
    close(folder);
    return is_done;
}

bool keys_add(const char *folder, enum role role, const char *name, const char *destination, GError **error) {
    if (role == ROLE_COORDINATOR)
        return error_set(error, ERROR_INPUT, "a new key is a worker's or a client's");
    if (!is_key_name(name))
        return error_set(error, ERROR_INPUT,
                         "a key's name is up to %d letters, digits, '_', '-', '.' and '@'", KEY_NAME_LIMIT);
    return apply((struct change){folder, name, role, destination}, error);
}

bool keys_revoke(const char *folder, const char *name, GError **error) {
    return apply((struct change){.folder = folder, .name = name}, error);
}

bool keys_generate(const char *folder, GError **error) {
    g_autofree char *authorized = g_build_filename(folder, KEYS_AUTHORIZED, NULL);
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        g_autofree char *path = identity_path(folder, role);
        if (!check_absent(path, error)) return false;
    }
    uint8_t public_key[KEY_SIZE];
    return check_absent(authorized, error) &&
           create_identity(public_key, folder, ROLE_COORDINATOR, NULL, error) &&
           write_text(authorized, "# The keys that the coordinator admits: role, public key, name.\n",
                      error) &&
           keys_add(folder, ROLE_WORKER, role_name(ROLE_WORKER), folder, error) &&
           keys_add(folder, ROLE_CLIENT, role_name(ROLE_CLIENT), folder, error);
}
