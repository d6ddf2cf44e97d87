/* Errors, and the few plain types that all the headers share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum warren_code {
    WARREN_OK,
    WARREN_ERROR_MISUSE,    /* a call that can never be right: NULL, a wrong width, another project's state */
    WARREN_ERROR_INPUT,     /* a file, an option or a name that is not what it must be */
    WARREN_ERROR_DAMAGED,   /* a record, a message or a store that is not what was written */
    WARREN_ERROR_SYSTEM,    /* the host or the cluster refused something */
    WARREN_ERROR_UNSAT,     /* a value was asked of constraints that have no solution */
    WARREN_ERROR_UNDECIDED, /* the solver gave up */
    WARREN_ERROR_VALUE,     /* a symbolic value has more solutions than the call can take */
    WARREN_ERROR_EXECUTION, /* the engine cannot go on, or memory is not mapped */
    WARREN_ERROR_CALLBACK,  /* for callbacks to return; the library passes it on */
    WARREN_ERROR_INTERRUPTED, /* the user has stopped the call */
};

struct warren_error;

/* For a callback to return. The message is copied. */
struct warren_error *warren_error_new(enum warren_code code, const char *message);
struct warren_error *warren_error_copy(const struct warren_error *error);
void warren_error_free(struct warren_error *error);

/* WARREN_OK for NULL. */
enum warren_code warren_error_code(const struct warren_error *error);
/* Both are empty for NULL. The trace is lines of text that say how the failure was reached, if any do. */
const char *warren_error_message(const struct warren_error *error);
const char *warren_error_trace(const struct warren_error *error);
void warren_error_set_trace(struct warren_error *error, const char *trace);

/* As an output, `data` is owned, and is followed by a zero byte that `size` does not count. */
struct warren_bytes {
    uint8_t *data;
    size_t size;
};

/* Frees text, bytes or an array that was an output. */
void warren_free(void *memory);

/* Frees the context of a callback that the library has kept. It may always be NULL. A call that fails has not
 * taken the context. */
typedef void warren_release(void *context);

/* A place in a program. In space 0 it is just `number`. Any other space belongs to a layer of the user's,
 * which gives `number` and `fields` their meaning. */
struct warren_address {
    uint64_t number;
    uint32_t space;
    uint64_t fields[2];
};

static inline struct warren_address warren_address_of(uint64_t number) {
    struct warren_address address = {number, 0, {0, 0}};
    return address;
}

static inline bool warren_address_equal(struct warren_address a, struct warren_address b) {
    return a.number == b.number && a.space == b.space && a.fields[0] == b.fields[0] &&
           a.fields[1] == b.fields[1];
}

/* Such as "0.1.0". */
const char *warren_version(void);
