/* What the user has asked to be done differently from a plain run; docs/steering.md describes the options. */
#pragma once

#include "worker/engine/formula.h"
#include "worker/libc/libc.h"

/* Where a function returns to when the user has called it, or started in it. Nothing is ever mapped there. */
enum { STEERING_RETURN_ADDRESS = 0x100 };

enum action_kind {
    ACTION_START,
    ACTION_CALL,
    ACTION_SET,
    ACTION_REQUIRE,
    ACTION_SKIP,
    ACTION_RETURN,
    ACTION_HOOK
};

struct action {
    enum action_kind kind;
    uint64_t address;     /* where it acts */
    uint64_t destination; /* of a start or a call */
    uint64_t length;      /* to skip; 0 is one instruction */
    const struct formula *target, *formula;
    const struct formula **arguments;
    size_t argument_count;
    const struct summary *summary;
};

struct steering {
    struct formula_scope scope;
    GArray *actions;        /* struct action: the start or call, if there is one, then the rest as given */
    GHashTable *addresses;  /* at which they act */
    GPtrArray *assumptions; /* printable text for each option */
};

/* Reads the job's options. Borrows the program. */
struct steering *steering_new(const struct program *program, GError **error);
void steering_free(struct steering *steering);

/* As program_resolve for code, but "return" is where a started or called function returns to. */
bool steering_resolve(uint64_t *address, const struct steering *steering, const char *place, GError **error);

static inline bool steering_acts_at(const struct steering *steering, uint64_t address) {
    return steering->actions->len && g_hash_table_contains(steering->addresses, GSIZE_TO_POINTER(address));
}
/* The summary that the user has bound there, or NULL. */
const struct summary *steering_hook_at(const struct steering *steering, uint64_t address);

/* Where a start or a call takes over from the program. */
uint64_t steering_first_place(const struct steering *steering);
/* Moves the running state to `address`, in a frame of which nothing is known. */
void steering_start_at(struct machine *machine, uint64_t address);
