#include "client/lib/engine/step.h"

#include <inttypes.h>

#define ASSUMES_BREAKPOINT "a breakpoint that changed what the program does"

/* ---- Events ---- */

#define ACCESS(event, place)                                                                             \
    {                                                                                                    \
        event, { event "_" place, event "_expr", event "_length", event "_condition", event "_endness" } \
    }
#define REGISTER(event)                                                                            \
    {                                                                                              \
        event, {                                                                                   \
            event "_offset", event "_expr", event "_length", event "_condition", event "_endness", \
                event "_name"                                                                      \
        }                                                                                          \
    }

static const struct {
    const char *name, *attributes[MAX_ATTRIBUTES];
} events[WARREN_EVENTS] = {
    [WARREN_EVENT_MEM_READ] = ACCESS("mem_read", "address"),
    [WARREN_EVENT_MEM_WRITE] = ACCESS("mem_write", "address"),
    [WARREN_EVENT_REG_READ] = REGISTER("reg_read"),
    [WARREN_EVENT_REG_WRITE] = REGISTER("reg_write"),
    [WARREN_EVENT_TMP_READ] = {"tmp_read", {"tmp_read_num", "tmp_read_expr"}},
    [WARREN_EVENT_TMP_WRITE] = {"tmp_write", {"tmp_write_num", "tmp_write_expr"}},
    [WARREN_EVENT_ADDRESS_CONCRETIZATION] = {"address_concretization",
                                             {"address_concretization_expr", "address_concretization_result",
                                              "address_concretization_add_constraints",
                                              "address_concretization_action",
                                              "address_concretization_strategy"}},
    [WARREN_EVENT_IRSB] = {"irsb", {"address"}},
    [WARREN_EVENT_INSTRUCTION] = {"instruction", {"instruction"}},
    [WARREN_EVENT_STATEMENT] = {"statement", {"statement"}},
    [WARREN_EVENT_EXPR] = {"expr", {"expr", "expr_result"}},
    [WARREN_EVENT_EXIT] = {"exit", {"exit_target", "exit_guard", "exit_jumpkind"}},
    [WARREN_EVENT_FORK] = {"fork", {NULL}},
    [WARREN_EVENT_CALL] = {"call", {"function_address"}},
    [WARREN_EVENT_RETURN] = {"return", {"function_address"}},
    [WARREN_EVENT_CONSTRAINTS] = {"constraints", {"added_constraints"}},
    [WARREN_EVENT_SYMBOLIC_VARIABLE] = {"symbolic_variable",
                                        {"symbolic_name", "symbolic_size", "symbolic_expr"}},
    [WARREN_EVENT_SIMPROCEDURE] = {"simprocedure",
                                   {"simprocedure_name", "simprocedure_addr", "simprocedure_result"}},
    [WARREN_EVENT_SYSCALL] = {"syscall", {"syscall_name", "syscall_addr", "syscall_result"}},
    [WARREN_EVENT_DIRTY] = {"dirty", {"dirty_name", "dirty_result", "dirty_args"}},
    [WARREN_EVENT_VEX_LIFT] = {"vex_lift", {"vex_lift_addr", "vex_lift_size", "vex_lift_buff"}},
    [WARREN_EVENT_ENGINE_PROCESS] = {"engine_process", {"address"}},
    [WARREN_EVENT_MEMORY_PAGE_MAP] = {"memory_page_map", {"mapped_address", "mapped_size"}},
};

const char *warren_event_name(enum warren_event event) {
    return (unsigned)event < WARREN_EVENTS ? events[event].name : NULL;
}

const char *warren_event_attribute(enum warren_event event, size_t index) {
    return (unsigned)event < WARREN_EVENTS && index < MAX_ATTRIBUTES ? events[event].attributes[index] : NULL;
}

/* MAX_ATTRIBUTES if there is none. */
static unsigned index_of(enum warren_event event, const char *attribute) {
    unsigned index = 0;
    while (index < MAX_ATTRIBUTES &&
           (!attribute || g_strcmp0(events[event].attributes[index], attribute) != 0))
        index++;
    return index;
}

#define API_ATTRIBUTE(event, name)                                                       \
    API_REQUIRE(index_of(event, name) < MAX_ATTRIBUTES, "%s has no attribute \"%.60s\"", \
                warren_event_name(event), (name) ? (name) : "")

struct attribute attribute_number(const struct warren_successors *step, uint64_t number) {
    return (struct attribute){.term = expr_constant(step->project->pool, 64, number)};
}

struct warren_inspection access_event(const struct warren_successors *step, enum warren_event kind,
                                      struct attribute place, unsigned width) {
    return (struct warren_inspection){
        kind, WARREN_BEFORE,
        .attributes = {[ACCESS_PLACE] = place,
                       [ACCESS_LENGTH] = attribute_number(step, (width + 7) / 8),
                       [ACCESS_CONDITION] = {.term = expr_constant(step->project->pool, 1, 1)},
                       [ACCESS_ENDNESS] = {.text = warren_project_is_big_endian(step->project) ? "Iend_BE"
                                                                                               : "Iend_LE"}}};
}

struct warren_state *warren_inspection_state(const struct warren_inspection *inspection) {
    return inspection ? inspection->state : NULL;
}
enum warren_event warren_inspection_event(const struct warren_inspection *inspection) {
    return inspection ? inspection->event : 0;
}
enum warren_when warren_inspection_when(const struct warren_inspection *inspection) {
    return inspection ? inspection->when : 0;
}
struct warren_successors *warren_inspection_successors(const struct warren_inspection *inspection) {
    return inspection ? inspection->step : NULL;
}

struct warren_error *warren_inspection_get(struct warren_expr **value, struct warren_inspection *inspection,
                                           const char *attribute) {
    API_NOT_NULL(value);
    API_NOT_NULL(inspection);
    API_ATTRIBUTE(inspection->event, attribute);
    const struct expr *term = inspection->attributes[index_of(inspection->event, attribute)].term;
    *value = term ? expr_export(inspection->state, term) : NULL;
    return NULL;
}

const char *warren_inspection_text(const struct warren_inspection *inspection, const char *attribute) {
    unsigned index = inspection ? index_of(inspection->event, attribute) : MAX_ATTRIBUTES;
    return index < MAX_ATTRIBUTES ? inspection->attributes[index].text : NULL;
}

struct warren_error *warren_inspection_set(struct warren_inspection *inspection, const char *attribute,
                                           struct warren_expr *value) {
    API_NOT_NULL(inspection);
    API_ATTRIBUTE(inspection->event, attribute);
    struct attribute *own = &inspection->attributes[index_of(inspection->event, attribute)];
    API_REQUIRE(own->is_writable, "%s cannot be written here", attribute);
    const struct expr *term = NULL;
    API_TRY(expr_import(&term, inspection->state, value, own->term->width));
    if (term == own->term) return NULL;
    own->term = term;
    state_assume(inspection->state->state, ASSUMES_BREAKPOINT);
    state_edit(inspection->state->state);
    inspection->state->changes++;
    return NULL;
}

/* ---- A state's breakpoints ---- */

struct test {
    unsigned attribute;
    char *text;
    struct warren_expr *expr;
    uint64_t number;
    bool may_equal;
};

struct breakpoint {
    uint64_t id;
    struct warren_breakpoint_options options;
    struct test tests[];
};

struct setting {
    struct breakpoint *breakpoint; /* a GRcBox */
    bool is_enabled;
};

/* Never changed once a state has it. */
struct breakpoints {
    struct companion companion;
    uint32_t events;
    size_t count;
    struct setting items[];
};

static void clear_breakpoint(gpointer data) {
    struct breakpoint *breakpoint = data;
    if (breakpoint->options.release) breakpoint->options.release(breakpoint->options.context);
    for (size_t i = 0; i < breakpoint->options.test_count; i++) {
        g_free(breakpoint->tests[i].text);
        warren_expr_unref(breakpoint->tests[i].expr);
    }
}

static void free_breakpoints(struct companion *companion) {
    struct breakpoints *list = (struct breakpoints *)companion;
    for (size_t i = 0; i < list->count; i++)
        g_rc_box_release_full(list->items[i].breakpoint, clear_breakpoint);
    g_free(list);
}

static const struct breakpoints *breakpoints_of(const struct state *state) {
    return (const struct breakpoints *)state->breakpoints;
}

static size_t breakpoint_count(const struct warren_state *state) {
    return state->state->breakpoints ? breakpoints_of(state->state)->count : 0;
}

/* Gives the state a list with this at `index`, which may be its end. No breakpoint removes what is there. */
static void put(struct warren_state *state, size_t index, struct setting setting) {
    static const struct companion_kind kind = {.free = free_breakpoints};
    const struct breakpoints *old = breakpoints_of(state->state);
    size_t count = MAX(breakpoint_count(state), index + 1);
    struct breakpoints *list = g_malloc0(sizeof *list + count * sizeof(struct setting));
    list->companion = (struct companion){&kind, 1};
    for (size_t i = 0; i < count; i++) {
        struct setting item = i == index ? setting : old->items[i];
        if (!item.breakpoint) continue;
        list->items[list->count++] = (struct setting){g_rc_box_acquire(item.breakpoint), item.is_enabled};
        if (item.is_enabled) list->events |= 1U << item.breakpoint->options.event;
    }
    if (!list->count) g_free(g_steal_pointer(&list));
    state->state->breakpoints = (struct companion *)list;
    companion_release((struct companion *)old);
}

struct warren_error *warren_inspect_add_breakpoint(uint64_t *id, struct warren_state *state,
                                                   const struct warren_breakpoint_options *options) {
    enum { MAX_TESTS = 64 };
    struct warren_breakpoint_options settings;
    API_NOT_NULL(state);
    API_OPTIONS(settings, options);
    API_NOT_NULL(settings.action);
    API_REQUIRE(!state->project->is_in_plugin, "a plugin cannot add breakpoints, which are not stored");
    API_REQUIRE((unsigned)settings.event < WARREN_EVENTS && (unsigned)settings.when <= WARREN_BOTH,
                "there is no such event or time");
    API_REQUIRE(breakpoint_count(state) < WARREN_MAX_BREAKPOINTS, "a state has at most %d breakpoints",
                WARREN_MAX_BREAKPOINTS);
    API_REQUIRE((settings.tests || !settings.test_count) && settings.test_count <= MAX_TESTS,
                "a breakpoint has a list of up to %d tests", MAX_TESTS);
    for (size_t i = 0; i < settings.test_count; i++) {
        const struct warren_expr *expr = settings.tests[i].expr;
        API_ATTRIBUTE(settings.event, settings.tests[i].attribute);
        API_REQUIRE(!expr || (expr->project == state->project && expr->width <= EXPR_MAX_WIDTH),
                    "a test's expression is too wide, or of another project");
    }
    struct breakpoint *made = g_rc_box_alloc(sizeof *made + settings.test_count * sizeof(struct test));
    made->id = ++stepping_of(state->project)->last_breakpoint;
    made->options = settings;
    for (size_t i = 0; i < settings.test_count; i++) {
        const struct warren_attribute_test *test = &settings.tests[i];
        made->tests[i] = (struct test){index_of(settings.event, test->attribute), g_strdup(test->text),
                                       warren_expr_ref(test->expr), test->number, test->may_equal};
    }
    put(state, breakpoint_count(state), (struct setting){made, !settings.disabled});
    if (id) *id = made->id;
    g_rc_box_release_full(made, clear_breakpoint);
    return NULL;
}

static struct warren_error *change(struct warren_state *state, uint64_t id, bool stays, bool is_enabled) {
    API_NOT_NULL(state);
    for (size_t i = 0; i < breakpoint_count(state); i++) {
        struct breakpoint *breakpoint = breakpoints_of(state->state)->items[i].breakpoint;
        if (breakpoint->id != id) continue;
        put(state, i, (struct setting){stays ? breakpoint : NULL, is_enabled});
        return NULL;
    }
    return api_error(WARREN_ERROR_MISUSE, "the state has no breakpoint %" PRIu64, id);
}

struct warren_error *warren_inspect_remove_breakpoint(struct warren_state *state, uint64_t id) {
    return change(state, id, false, false);
}
struct warren_error *warren_inspect_enable_breakpoint(struct warren_state *state, uint64_t id, bool enabled) {
    return change(state, id, true, enabled);
}

void breakpoints_add_those_of(struct warren_state *state, const struct warren_state *other) {
    for (size_t i = 0; state->state->breakpoints != other->state->breakpoints && i < breakpoint_count(other);
         i++) {
        struct setting setting = breakpoints_of(other->state)->items[i];
        size_t at = 0, count = breakpoint_count(state);
        while (at < count && breakpoints_of(state->state)->items[at].breakpoint != setting.breakpoint) at++;
        if (at == count) put(state, at, setting);
    }
}

/* ---- Firing ---- */

uint32_t inspected_events(const struct warren_successors *step, const struct state *state) {
    bool inspects = !step->engine || step->engine->stock >> WARREN_LAYER_INSPECT & 1;
    return inspects && state->breakpoints ? breakpoints_of(state)->events : 0;
}

static struct warren_error *can_hold(bool *can, const struct state *state, const struct expr *condition) {
    *can = expr_is_constant(condition) && condition->parameter;
    if (expr_is_constant(condition)) return NULL;
    struct state *copy = state_copy(state);
    path_require(copy->path, condition);
    struct warren_error *error = state_settle(can, copy);
    state_free(copy);
    return error;
}

static struct warren_error *run_test(bool *passes, const struct test *test,
                                     const struct warren_inspection *event) {
    const struct attribute *attribute = &event->attributes[test->attribute];
    const struct expr *own = attribute->term;
    *passes = test->text && g_strcmp0(attribute->text, test->text) == 0;
    if (test->text || !own) return NULL;
    struct warren_project *project = event->step->project;
    const struct expr *wanted = expr_constant(project->pool, 64, test->number);
    g_autoptr(warren_state) copy = test->expr ? state_wrap(project, state_copy(event->state->state)) : NULL;
    if (copy) API_TRY(expr_import(&wanted, copy, test->expr, 0));
    const struct state *state = copy ? copy->state : event->state->state;
    unsigned width = MAX(own->width, wanted->width);
    const struct expr *equal = expr_binary(project->pool, OP_EQ, expr_zext(project->pool, own, width),
                                           expr_zext(project->pool, wanted, width));
    bool can_differ = false;
    API_TRY(can_hold(passes, state, equal));
    if (*passes && !test->may_equal) API_TRY(can_hold(&can_differ, state, expr_not(project->pool, equal)));
    *passes &= !can_differ;
    return NULL;
}

static struct warren_error *fire(const struct breakpoints *list, struct warren_inspection *event) {
    for (const struct setting *item = list->items; item < list->items + list->count; item++) {
        const struct warren_breakpoint_options *options = &item->breakpoint->options;
        bool passes = item->is_enabled && options->event == event->event &&
                      (options->when == event->when || options->when == WARREN_BOTH);
        for (size_t i = 0; passes && i < options->test_count; i++)
            API_TRY(run_test(&passes, &item->breakpoint->tests[i], event));
        if (passes) API_TRY(options->action(options->context, event));
    }
    return NULL;
}

struct warren_error *inspect(struct warren_successors *step, struct warren_state *state,
                             struct warren_inspection *event) {
    if (!is_inspected(step, state->state, event->event)) return NULL;
    event->step = step;
    event->state = state;
    struct companion *list = companion_share(state->state->breakpoints);
    const struct warren_layer *layer = g_steal_pointer(&step->user_layer);
    uint64_t changes = state->changes;
    struct warren_error *error = fire((const struct breakpoints *)list, event);
    step->user_layer = layer;
    companion_release(list);
    /* A checkpoint that the rest of the step takes may be from before the change. */
    step->is_edited |= state->changes != changes && state->state->is_edited && !state->state->checkpoint;
    return error;
}

struct warren_error *inspect_bare(struct warren_successors *step, struct state *state,
                                  struct warren_inspection *event) {
    struct warren_state *handle = state_wrap(step->project, state_copy(state));
    struct warren_error *error = inspect(step, handle, event);
    struct state *changed = state_unwrap(handle);
    struct state old = *state;
    memcpy(state, changed, sizeof *state + state->register_count * sizeof(struct value));
    *changed = old;
    state_free(changed);
    return error;
}
