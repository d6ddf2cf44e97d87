/* Sees an instrumented instruction run. Its functions are part of the step: they may fork and unwind. */
#pragma once

#include "worker/expr/value.h"

enum { PROBE_WORDS = 4 };

enum probe_kind {
    PROBE_STATEMENT,  /* `number` begins, and the one before has ended */
    PROBE_EXPRESSION, /* `text` begins; the rest of its tree comes before its PROBE_RESULT */
    PROBE_RESULT,
    PROBE_TEMPORARY_READ,
    PROBE_TEMPORARY_WRITE,
    PROBE_REGISTER_READ, /* `number` is VEX's offset, and `text` the name */
    PROBE_REGISTER_WRITE,
    PROBE_DIRTY, /* `text` is the helper's name */
    PROBE_DIRTY_RESULT,
};

struct probe {
    enum probe_kind kind;
    unsigned number;
    unsigned width; /* of its value; 0 if it has none */
    bool is_fixed;  /* the value is a constant that the compiled code relies on */
    const char *text;
    const char *operation; /* of a PROBE_RESULT, or NULL if its expression is none; a helper's arguments */
};

struct watcher {
    /* In place of access_load and access_store, which call them whenever the TLB misses. */
    struct value (*load)(struct watcher *watcher, struct value address, unsigned size);
    void (*store)(struct watcher *watcher, struct value address, unsigned size, struct value data);
    /* The value is in `words`, lowest first, and may be changed there. */
    void (*probe)(struct watcher *watcher, const struct probe *probe);
    struct value words[PROBE_WORDS];
};

/* Is told of each stretch of memory that has just been read or written, by any of access.h's functions. */
struct observer {
    void (*touch)(struct observer *observer, uint64_t address, uint64_t size, bool is_write);
};
