/* Every option of every command is a row of one table, from which both the parser and the help come. */
#pragma once

#include "client/lib/job.h"
#include "proto/store.pb-c.h"

#include <stdio.h>

/* A command takes the rows of some of these. */
enum option_group {
    OPTIONS_JOB = 1 << 0,      /* what to explore */
    OPTIONS_SETTINGS = 1 << 1, /* a submitted job's name, share and limits */
    OPTIONS_JOB_FILE = 1 << 2,
    OPTIONS_WORKERS = 1 << 3,
    OPTIONS_LOCAL = 1 << 4, /* a run on one machine */
    OPTIONS_WAIT = 1 << 5,
    OPTIONS_CONNECT = 1 << 6,
    OPTIONS_KEYS = 1 << 7,
    OPTIONS_OFFLINE = 1 << 8, /* a store in place of a coordinator */
    OPTIONS_SERVE = 1 << 9,
    OPTIONS_LIMIT = 1 << 10,
    OPTIONS_INPUTS = 1 << 11,
    OPTIONS_JSON = 1 << 12,
    OPTIONS_HELP = 1 << 13,
    OPTIONS_HTTP = 1 << 14,
    OPTIONS_LOG = 1 << 15,
    OPTIONS_EXPORT = 1 << 16,  /* of the command `export` */
    OPTIONS_EXPORTS = 1 << 17, /* at the end of a job */
    OPTIONS_PLUGINS = 1 << 20,
    OPTIONS_HEALTH = 1 << 21,
};

enum { EXPORT_LIMIT = 16 };

/* The value of a job's limit that is given as "none". */
#define OPTIONS_NO_LIMIT UINT64_MAX

/* What was not given is zero or NULL. */
struct options {
    char *const *words; /* borrowed: all that followed the command's name */
    char **operands;
    size_t operand_count;

    struct job job;
    const char *sysroot, *job_file, *name, *plugins;
    const char *connect, *keys, *store, *listen, *inputs;
    const char *format, *output, *corpus_of;
    const char *exports[EXPORT_LIMIT][2]; /* a format and a path */
    size_t export_count;
    uint64_t state;
    const char *http, *http_token_file, *health_file;
    uint64_t workers, memory, states, disk, limit;
    uint64_t timeout, lease, stall; /* microseconds */
    int64_t priority;
    bool has_priority, json, json_log, help;
};

/* An owned result, or NULL. `words` ends with NULL. */
struct options *options_parse(unsigned groups, char *const *words, GError **error);
void options_free(struct options *options);

void options_print_help(FILE *stream, unsigned groups);
/* Changes the settings for which an option was given. They then borrow from `options`. */
void options_apply_settings(const struct options *options, Pb__JobSettings *settings);
