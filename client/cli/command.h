/* The commands. Results go to stdout; progress, notes and logs go to stderr. */
#pragma once

#include "client/cli/options.h"
#include "client/lib/client.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_NOT_FOUND = 1,
    EXIT_ERROR = 2,
    EXIT_INCOMPLETE = 3,
};

/* One run of a command, whose operands have been counted. */
struct invocation {
    struct options *options;
    struct client *client; /* open already if the command takes --connect as a client; closed for it */
    uint64_t job;          /* if its first operand is JOB */
    struct arena arena;
    enum exit_status status; /* if it succeeds */
};

typedef bool command(struct invocation *invocation, GError **error);

command command_explore, command_wait; /* follow.c */
command command_debug;                 /* debug.c */
command command_submit;                /* submit.c */
command command_jobs, command_status, command_pause, command_resume, command_cancel, command_remove,
    command_check, command_backup; /* manage.c */
command command_stash_list, command_stash_count, command_stash_move, command_stash_drop, command_state,
    command_export;                                                            /* states.c */
command command_coordinator, command_worker;                                   /* serve.c */
command command_keygen, command_key_add, command_key_revoke, command_key_list; /* key.c */

/* Runs the command that `words` name. They end with NULL. */
bool command_run(char *const *words, enum exit_status *status, GError **error);
/* Reads an operand that is the id of a job or a state, as `what` says. */
bool command_parse_id(uint64_t *id, const char *what, const char *text, GError **error);
