/* The secret that shows jobs over HTTP. Each token that is returned is owned. */
#pragma once

#include "common/error.h"

char *token_new(void);
char *token_read(const char *path, GError **error);
/* Reads the file, or else makes it with a new token, for its owner alone. */
char *token_keep(const char *path, GError **error);
/* Whether the value of an Authorization header, which may be NULL, has it. */
bool token_is_borne(const char *token, const char *authorization);
