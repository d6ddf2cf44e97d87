/* Summaries: models of the C library's functions, each run as one step (see state/machine.h). */
#pragma once

#include "worker/loader/program.h"

struct summary {
    const char *name;
    /* Reads its arguments and returns by the calling convention, or calls into the guest. */
    void (*run)(struct machine *machine);
};

/* NULL if there is none of that name. */
const struct summary *libc_summary(const char *name);

/* Whether it stands for an import that has no summary, and only fails. */
bool libc_is_stub(const struct summary *summary);

/* The first import that summaries do not cover, or NULL if they cover all. */
const char *libc_missing_import(const struct program *program);
/* What the job asks for, or if it leaves the choice, what suits it. */
bool libc_is_summarised(const struct program *program);
/* Where the calls of an imported function go if the library is summarised, or 0. */
uint64_t libc_import_hook(const struct program *program, const char *name);

/* After process_start, when the job's libc is summaries: links the program with them and sets up their data.
 */
void libc_start(struct machine *machine);

/* For a guest that has died: prints what glibc would by now have flushed. Never forks.
 */
void libc_settle_output(struct machine *machine);

/* How much of standard input matters under the model, given its descriptor's position: what a stream has only
 * read ahead does not. */
uint64_t libc_stdin_reach(struct machine *machine, uint64_t position);

/* The summary that runs in place of the code at `address`, or NULL. With summaries these are the imports and
 * their continuations; with the real library, its pure functions. The answer depends only on the job and on
 * what is mapped there. */
const struct summary *libc_hook_at(struct machine *machine, uint64_t address);
