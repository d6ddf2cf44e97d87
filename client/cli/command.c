#include "client/cli/command.h"

#include "client/lib/quantity.h"

#include <string.h>

enum {
    MANY = 1 << 30,
    REMOTE = OPTIONS_CONNECT | OPTIONS_KEYS,
    MANAGE = REMOTE | OPTIONS_OFFLINE | OPTIONS_JSON,
};

struct row {
    const char *name, *operands;
    size_t least, most;
    unsigned groups;
    command *run;
    const char *help;
};

// clang-format off
static const struct row rows[] = {
    {"explore", "PROGRAM [-- ARG...]", 1, 1, OPTIONS_JOB | OPTIONS_WORKERS | OPTIONS_LOCAL | OPTIONS_HTTP | OPTIONS_INPUTS | OPTIONS_EXPORTS | OPTIONS_JSON,
     command_explore, "Find inputs for a program, on this machine"},

    {"keygen", "DIR", 1, 1, 0, command_keygen, "Make the keys of a new cluster"},
    {"key add", "ROLE NAME DIR", 3, 3, OPTIONS_KEYS, command_key_add, "Make and admit a worker or client key"},
    {"key revoke", "NAME", 1, 1, OPTIONS_KEYS, command_key_revoke, "Stop admitting a key"},
    {"key list", "", 0, 0, OPTIONS_KEYS | OPTIONS_JSON, command_key_list, "List the admitted keys"},
    {"coordinator", "", 0, 0, OPTIONS_SERVE | OPTIONS_KEYS | OPTIONS_HTTP | OPTIONS_LOG, command_coordinator, "Keep jobs and hand out their work"},
    {"worker", "", 0, 0, REMOTE | OPTIONS_WORKERS | OPTIONS_HEALTH | OPTIONS_LOG, command_worker, "Work for a coordinator"},

    {"submit", "PROGRAM [-- ARG...]", 0, 1, OPTIONS_JOB | OPTIONS_JOB_FILE | OPTIONS_SETTINGS | REMOTE | OPTIONS_JSON,
     command_submit, "Give a job to a coordinator, and print its id"},
    {"wait", "JOB", 1, 1, REMOTE | OPTIONS_WAIT | OPTIONS_INPUTS | OPTIONS_JSON, command_wait,
     "Wait for a job, and end as explore does"},
    {"jobs", "", 0, 0, MANAGE, command_jobs, "List the jobs"},
    {"status", "[JOB]", 0, 1, MANAGE, command_status, "Show the cluster, or one job and its finds so far"},
    {"pause", "JOB...", 1, MANY, MANAGE, command_pause, "Stop work on jobs for now"},
    {"resume", "JOB...", 1, MANY, MANAGE | OPTIONS_SETTINGS, command_resume, "Go on with jobs, under new limits if given"},
    {"cancel", "JOB...", 1, MANY, MANAGE, command_cancel, "End jobs for good, and keep their results"},
    {"remove", "JOB...", 1, MANY, MANAGE, command_remove, "Delete jobs and their results"},

    {"stash list", "JOB [STASH]", 1, 2, MANAGE | OPTIONS_LIMIT, command_stash_list, "List a job's stashes, or the states in one"},
    {"stash count", "JOB [STASH]", 1, 2, MANAGE, command_stash_count, "Count the states in each stash, or in one"},
    {"stash move", "JOB FROM TO", 3, 3, MANAGE | OPTIONS_LIMIT, command_stash_move, "Move states to another stash"},
    {"stash drop", "JOB STASH", 2, 2, MANAGE | OPTIONS_LIMIT, command_stash_drop, "Delete states"},
    {"state", "JOB STATE", 2, 2, MANAGE, command_state, "Show one state"},
    {"debug", "JOB STATE", 2, 2, REMOTE | OPTIONS_OFFLINE | OPTIONS_PLUGINS, command_debug, "Inspect and step a copy of one state, at a prompt"},
    {"export", "JOB [STASH...]", 1, MANY, MANAGE | OPTIONS_LIMIT | OPTIONS_INPUTS | OPTIONS_EXPORT | OPTIONS_PLUGINS, command_export,
     "Write inputs, coverage or constraints for other tools"},
    {"check", "", 0, 0, MANAGE, command_check, "Read the whole store, and report any damage"},
    {"backup", "DIR", 1, 1, MANAGE, command_backup, "Copy the store to a new folder, while jobs run"},
};
// clang-format on

static const char job_help[] =
    "\n"
    "INPUT  sym:N is N unknown bytes, and sym:M..N from M to N of them. Either may end in a class, as in\n"
    "       sym:32:printable or sym:8:[a-z_]. Known bytes are text:TEXT, hex:DIGITS or file:PATH.\n"
    "       With no sym: anywhere and no --stdin, standard input is sym:64.\n"
    "ARG    Literal, except that sym:N is an argument of 0 to N bytes.\n"
    "WHERE  A PLACE, stdout:TEXT, stderr:TEXT, exit:CODE or crash.\n"
    "PLACE  An address as a disassembler shows it, SYMBOL or SYMBOL+OFFSET.\n"
    "\n"
    "Examples:\n"
    "  warren explore ./crackme --stdin sym:32 --find stdout:Correct\n"
    "  warren explore ./parser --file in.bin=sym:64 --find crash --num-find all\n"
    "  warren explore /usr/bin/base64 --stdin sym:8 --find stdout:rabbit -- -d\n";

static const char status_help[] = "\n"
                                  "Exit status: 0 found, or exhausted with no --find; 1 exhausted, so no "
                                  "such input; 2 error; 3 incomplete.\n";

/* Lists the commands whose names start with `prefix`. */
static void print_commands(const char *prefix) {
    puts("Warren finds the inputs that drive a compiled program down each of its paths.\n\n"
         "Usage: warren COMMAND [OPTION...]\n");
    for (const struct row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
        g_autofree char *usage = g_strjoin(" ", row->name, row->operands, NULL);
        if (g_str_has_prefix(row->name, prefix)) printf("  %-28s %s\n", usage, row->help);
    }
    puts("\n`warren COMMAND --help` lists a command's options; `warren --version` prints the version.");
}

static void print_help(const struct row *row) {
    printf("Usage: warren %s [OPTION...]%s%s\n\n%s.\n\n", row->name, *row->operands ? " " : "", row->operands,
           row->help);
    options_print_help(stdout, row->groups | OPTIONS_HELP);
    if (row->groups & OPTIONS_JOB) fputs(job_help, stdout);
    if (row->groups & (OPTIONS_LOCAL | OPTIONS_WAIT)) fputs(status_help, stdout);
}

bool command_parse_id(uint64_t *id, const char *what, const char *text, GError **error) {
    return quantity_parse_count(id, text, 1, UINT64_MAX, NULL) ||
           error_set(error, ERROR_INPUT, "'%s' is not the number of a %s", text, what);
}

static const char *or_variable(const char *given, const char *variable) {
    const char *value = g_getenv(variable);
    return given || !value || !*value ? given : value;
}

static bool check_usage(const struct row *row, struct options *options, GError **error) {
    if (options->operand_count < row->least)
        return error_set(error, ERROR_INPUT, "too few arguments; usage: warren %s [OPTION...] %s", row->name,
                         row->operands);
    if (options->operand_count > row->most)
        return error_set(error, ERROR_INPUT, "unexpected argument '%s'; usage: warren %s [OPTION...] %s",
                         options->operands[row->most], row->name, row->operands);
    if (options->connect && options->store)
        return error_set(error, ERROR_INPUT, "give --connect or --store, not both");
    options->keys = or_variable(options->keys, "WARREN_KEYS");
    if (!(row->groups & OPTIONS_CONNECT) || options->store) return true;
    options->connect = or_variable(options->connect, "WARREN_CONNECT");
    return options->connect ||
           error_set(error, ERROR_INPUT, "no coordinator: give --connect ENDPOINT%s, or set WARREN_CONNECT",
                     row->groups & OPTIONS_OFFLINE ? " or --store DIR" : "");
}

static bool open_client(struct invocation *invocation, GError **error) {
    const struct options *options = invocation->options;
    if (options->connect) {
        invocation->client = client_connect(options->connect, options->keys, error);
        return invocation->client != NULL;
    }
    invocation->client = client_start(NULL, error);
    return invocation->client && client_open_store(invocation->client, options->store, STORE_EXISTING, error);
}

static bool invoke(const struct row *row, struct invocation *invocation, GError **error) {
    struct options *options = invocation->options;
    if (options->help) {
        print_help(row);
        return true;
    }
    if (!check_usage(row, options, error)) return false;
    if (strstr(row->operands, "JOB") && options->operand_count &&
        !command_parse_id(&invocation->job, "job", options->operands[0], error))
        return false;
    bool is_client = row->groups & OPTIONS_CONNECT && !(row->groups & OPTIONS_WORKERS);
    return (!is_client || open_client(invocation, error)) && row->run(invocation, error);
}

static bool run(const struct row *row, char *const *words, enum exit_status *status, GError **error) {
    struct invocation invocation = {.options = options_parse(row->groups | OPTIONS_HELP, words, error)};
    if (!invocation.options) {
        if (!g_error_matches(*error, G_OPTION_ERROR, G_OPTION_ERROR_UNKNOWN_OPTION)) return false;
        g_autoptr(GError) unknown = g_steal_pointer(error);
        return error_set(error, ERROR_INPUT, "%s; %ssee `warren %s --help`", unknown->message,
                         row->groups & OPTIONS_JOB ? "the guest's own options go after --; " : "", row->name);
    }
    bool done = invoke(row, &invocation, error);
    *status = invocation.status;
    client_close(invocation.client);
    arena_release(&invocation.arena);
    options_free(invocation.options);
    return done;
}

static bool asks_for_help(const char *word) {
    return word && g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, word);
}

bool command_run(char *const *words, enum exit_status *status, GError **error) {
    if (!words[0]) return error_set(error, ERROR_INPUT, "no command; see `warren --help`");
    if (g_str_equal(words[0], "--version")) {
        puts("warren " WARREN_VERSION);
        return true;
    }

    g_autofree char *family = g_strconcat(words[0], " ", NULL), *pair = g_strconcat(family, words[1], NULL);
    g_autoptr(GString) members = g_string_new(NULL);
    for (const struct row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
        if (g_str_equal(row->name, words[0])) return run(row, words + 1, status, error);
        if (g_str_equal(row->name, pair)) return run(row, words + 2, status, error);
        if (g_str_has_prefix(row->name, family))
            g_string_append_printf(members, ", %s", row->name + strlen(family));
    }
    if (asks_for_help(words[members->len != 0])) {
        print_commands(members->len ? family : "");
        return true;
    }
    if (members->len)
        return error_set(error, ERROR_INPUT, "`warren %s` needs one of: %s", words[0], members->str + 2);
    return error_set(error, ERROR_INPUT, "unknown command '%s'; see `warren --help`", words[0]);
}
