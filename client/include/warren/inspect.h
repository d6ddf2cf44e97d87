/* Breakpoints: callbacks at the events of a step. They belong to a state, and its successors inherit them.
 *
 * A state that has any is stepped in this process, by an engine with the inspection layer. They are not
 * stored, and a replay never calls them. What one changes is listed in `assumes`. docs/engines.md lists each
 * event's attributes. */
#pragma once

#include <warren/successors.h>

enum warren_event {
    WARREN_EVENT_MEM_READ,
    WARREN_EVENT_MEM_WRITE,
    WARREN_EVENT_REG_READ,
    WARREN_EVENT_REG_WRITE,
    WARREN_EVENT_TMP_READ,
    WARREN_EVENT_TMP_WRITE,
    WARREN_EVENT_ADDRESS_CONCRETIZATION,
    WARREN_EVENT_IRSB,
    WARREN_EVENT_INSTRUCTION,
    WARREN_EVENT_STATEMENT,
    WARREN_EVENT_EXPR,
    WARREN_EVENT_EXIT,
    WARREN_EVENT_FORK,
    WARREN_EVENT_CALL,
    WARREN_EVENT_RETURN,
    WARREN_EVENT_CONSTRAINTS,
    WARREN_EVENT_SYMBOLIC_VARIABLE,
    WARREN_EVENT_SIMPROCEDURE,
    WARREN_EVENT_SYSCALL,
    WARREN_EVENT_DIRTY,
    WARREN_EVENT_VEX_LIFT,
    WARREN_EVENT_ENGINE_PROCESS,
    WARREN_EVENT_MEMORY_PAGE_MAP,
    WARREN_EVENTS
};

/* Angr's name, such as "mem_read"; NULL past the last. */
const char *warren_event_name(enum warren_event event);

enum warren_when { WARREN_BEFORE, WARREN_AFTER, WARREN_BOTH };

/* One occurrence of an event. It and its state are borrowed for the call. */
struct warren_inspection;

/* Passes if the attribute must equal `text`, or else `expr`, or else `number`. */
struct warren_attribute_test {
    const char *attribute; /* such as "mem_read_address" */
    const char *text;
    struct warren_expr *expr;
    uint64_t number;
    bool may_equal; /* angr's `_unique=False`: that it can is enough */
};

struct warren_breakpoint_options {
    size_t size;
    enum warren_event event;
    enum warren_when when;
    bool disabled;
    const struct warren_attribute_test *tests; /* all must pass */
    size_t test_count;
    /* It may change the state and write attributes. An error fails the step. Within a block it cannot step
     * any state. */
    struct warren_error *(*action)(void *context, struct warren_inspection *inspection);
    void *context;
    warren_release *release; /* when no state has the breakpoint any more */
};

enum { WARREN_MAX_BREAKPOINTS = 4096 };

/* They fire in the order in which they were added. `id` may be NULL. */
struct warren_error *warren_inspect_add_breakpoint(uint64_t *id, struct warren_state *state,
                                                   const struct warren_breakpoint_options *options);
/* Both affect this state alone, and what descends from it. */
struct warren_error *warren_inspect_remove_breakpoint(struct warren_state *state, uint64_t id);
struct warren_error *warren_inspect_enable_breakpoint(struct warren_state *state, uint64_t id, bool enabled);

struct warren_state *warren_inspection_state(const struct warren_inspection *inspection);
enum warren_event warren_inspection_event(const struct warren_inspection *inspection);
enum warren_when warren_inspection_when(const struct warren_inspection *inspection);
/* The step that it is part of. Its engine and itself are angr's `sim_engine` and `sim_successors`. */
struct warren_successors *warren_inspection_successors(const struct warren_inspection *inspection);

/* The names of the event's attributes; NULL past the last. */
const char *warren_event_attribute(enum warren_event event, size_t index);
/* `*value` is NULL if the attribute is text, or has no value at this time. */
struct warren_error *warren_inspection_get(struct warren_expr **value, struct warren_inspection *inspection,
                                           const char *attribute);
/* NULL unless the attribute is text. */
const char *warren_inspection_text(const struct warren_inspection *inspection, const char *attribute);
/* The value has the attribute's width. It is misuse if writing now would change nothing. */
struct warren_error *warren_inspection_set(struct warren_inspection *inspection, const char *attribute,
                                           struct warren_expr *value);
