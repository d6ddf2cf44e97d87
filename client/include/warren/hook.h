/* Hooks: the user's code, or one of Warren's summaries, in place of the program's.
 *
 * A hook runs as one step, in the process that installed it, on a state that it may change. It is listed in
 * the `assumes` of each path that meets it. A replay starts after the last callback, and never calls one
 * again; only a plugin's hooks run in replays. An error from a callback is the error of the step.
 *
 * A context that holds a state or an expression keeps the project alive, until the hook is removed. */
#pragma once

#include <warren/state.h>

/* One run of a hook. It and its state are borrowed for the call. */
struct warren_procedure;

typedef struct warren_error *warren_hook(void *context, struct warren_procedure *procedure);

struct warren_hook_options {
    size_t size;
    /* One of these two. */
    warren_hook *run;
    const char *summary; /* the name of a function of the C library that Warren models */

    void *context;
    warren_release *release;
    const char *name; /* for `assumes` and errors */

    /* Where the path goes if `run` does not say: back to the caller, or else `length` bytes on. With a length
     * of 0 the hooked instruction then runs. */
    bool is_function;
    uint64_t length;

    bool replace; /* a hook that is there already is otherwise an error */

    /* Runs when a function that warren_procedure_call has called returns. The stack pointer and the arguments
     * are then as they were, and it ends as a function's `run` does. A project has up to 256 such hooks. */
    warren_hook *continuation;
};

struct warren_error *warren_project_hook(struct warren_project *project, uint64_t address,
                                         const struct warren_hook_options *options);
/* At a place as warren_project_find_symbol reads it. */
struct warren_error *warren_project_hook_symbol(struct warren_project *project, const char *place,
                                                const struct warren_hook_options *options);
struct warren_error *warren_project_unhook(struct warren_project *project, uint64_t address);
struct warren_error *warren_project_unhook_symbol(struct warren_project *project, const char *place);
/* The name of the user's hook there, or NULL. */
const char *warren_project_hooked_by(const struct warren_project *project, uint64_t address);

struct warren_state *warren_procedure_state(const struct warren_procedure *procedure);
/* A word-sized argument by the calling convention, counted from 0. */
struct warren_error *warren_procedure_arg(struct warren_expr **value, struct warren_procedure *procedure,
                                          unsigned index);
struct warren_error *warren_procedure_return_address(struct warren_expr **address,
                                                     struct warren_procedure *procedure);

/* In a continuation: what the function has returned. */
struct warren_error *warren_procedure_result(struct warren_expr **value, struct warren_procedure *procedure);

enum { WARREN_MAX_CALL_ARGUMENTS = 64 };

/* Runs one of Warren's summaries at once, with arguments of up to a word, and leaves the registers as they
 * are. It is a WARREN_ERROR_VALUE if the summary would fork, or call the program. `result` may be NULL. */
struct warren_error *warren_procedure_inline_call(struct warren_expr **result,
                                                  struct warren_procedure *procedure, const char *summary,
                                                  struct warren_expr *const *arguments, size_t count);

/* A run may call one of these four, once. Values have up to a word, and are zero-extended; that of a return
 * may be NULL. */
struct warren_error *warren_procedure_ret(struct warren_procedure *procedure, struct warren_expr *value);
struct warren_error *warren_procedure_jump(struct warren_procedure *procedure, struct warren_expr *target);
struct warren_error *warren_procedure_exit(struct warren_procedure *procedure, struct warren_expr *code);
/* Calls a function of the program's. The hook must have a `continuation`. */
struct warren_error *warren_procedure_call(struct warren_procedure *procedure, struct warren_expr *function,
                                           struct warren_expr *const *arguments, size_t count);

/* Splits the run in two. `other` goes on with a copy of the state on which `condition` holds, and is borrowed
 * for the call; the run itself assumes the opposite. Each of the two then ends in its own way, and is dropped
 * if its constraints cannot hold. With a NULL condition, both go on unconstrained. */
struct warren_error *warren_procedure_fork(struct warren_procedure **other,
                                           struct warren_procedure *procedure, struct warren_expr *condition);
