/* CURVE keys and their text files.
 *
 * A key folder has ROLE.key for each role that its host plays. That file is all that a worker or a client
 * needs. The coordinator's folder also has `authorized`: a line for each key that it admits. */
#pragma once

#include "common/error.h"

#include <stdint.h>

#define KEYS_AUTHORIZED "authorized"

enum { KEY_SIZE = 32 };

enum role { ROLE_COORDINATOR, ROLE_WORKER, ROLE_CLIENT, ROLE_COUNT };

const char *role_name(enum role role);

/* Makes `folder` with a key for each role, the worker's and the client's authorized under their roles' names.
 * Never replaces a key. */
bool keys_generate(const char *folder, GError **error);
/* Makes a new key in the folder `destination`, and authorizes it in the coordinator's `folder`. A running
 * coordinator notices this, and keys_revoke, within a second. */
bool keys_add(const char *folder, enum role role, const char *name, const char *destination, GError **error);
bool keys_revoke(const char *folder, const char *name, GError **error);

struct identity {
    uint8_t public_key[KEY_SIZE], secret_key[KEY_SIZE], coordinator_key[KEY_SIZE];
};

/* Refuses a file that others can read. */
bool keys_load_identity(struct identity *identity, const char *folder, enum role role, GError **error);

enum { KEY_NAME_LIMIT = 64 };

struct authorized_key {
    enum role role;
    uint8_t public_key[KEY_SIZE];
    char name[KEY_NAME_LIMIT + 1];
};

/* An owned array of struct authorized_key. */
GArray *keys_load_authorized(const char *folder, GError **error);

/* The parsers behind the two loaders. `path` is for messages. */
bool keys_parse_identity(struct identity *identity, const char *text, const char *path, GError **error);
GArray *keys_parse_authorized(const char *text, const char *path, GError **error);

/* The owned text, without the space around it, of a file that, like a key, other users must have no access
 * to. */
char *keys_read_secret(const char *path, GError **error);
