#include "client/lib/engine/watch.h"

#include "worker/state/access.h"

#define EVENT(name) (1U << WARREN_EVENT_##name)
enum {
    PROBED_EVENTS = EVENT(REG_READ) | EVENT(REG_WRITE) | EVENT(TMP_READ) | EVENT(TMP_WRITE) |
                    EVENT(STATEMENT) | EVENT(EXPR) | EVENT(DIRTY),
    WATCHED_EVENTS = PROBED_EVENTS | EVENT(MEM_READ) | EVENT(MEM_WRITE) | EVENT(ADDRESS_CONCRETIZATION) |
                     EVENT(INSTRUCTION),
    PROBED_OPTIONS = OPTION_TRACK_MEMORY_ACTIONS | OPTION_TRACK_REGISTER_ACTIONS | OPTION_TRACK_TMP_ACTIONS |
                     OPTION_TRACK_OP_ACTIONS,
};

bool watch_needs_probes(const struct warren_successors *step, const struct state *state) {
    return inspected_events(step, state) & PROBED_EVENTS || step_options(step, state) & PROBED_OPTIONS;
}

bool watch_is_needed(const struct warren_successors *step, const struct state *state) {
    return inspected_events(step, state) & WATCHED_EVENTS || step_options(step, state) & PROBED_OPTIONS;
}

static struct driver *driver_of_watch(const struct watch *watch) { return watch->step->project->driver; }
static struct expr_pool *pool_of(const struct watch *watch) { return watch->step->project->pool; }

static bool wants(const struct watch *watch, enum warren_event event) {
    return is_inspected(watch->step, driver_of_watch(watch)->state, event);
}

/* ---- Raising events ---- */

/* Resumes the instruction, or unwinds if it cannot go on. */
static void go_on(struct watch *watch, struct driver_pause *pause, struct state *state, bool has_moved) {
    struct driver *driver = driver_of_watch(watch);
    bool is_possible = true;
    if (!watch->error) watch->error = state_settle(&is_possible, state);
    watch->has_moved = has_moved || !is_possible;
    driver_resume(driver, pause, state);
    if (watch->error || watch->has_moved) _longjmp(driver->unwind, 1);
}

static void watch_raise(struct watch *watch, struct warren_inspection *event) {
    if (!wants(watch, event->event)) return;
    struct driver *driver = driver_of_watch(watch);
    struct watcher *watcher = g_steal_pointer(&driver->watcher);
    struct driver_pause pause;
    struct state *state = driver_pause(driver, &pause);
    struct warren_address place = state_place(state);
    enum phase phase = state->phase;
    watch->error = inspect_bare(watch->step, state, event);
    go_on(watch, &pause, state, state->phase != phase || !warren_address_equal(place, state_place(state)));
    driver->watcher = watcher;
}

static void raise_number(struct watch *watch, enum warren_event event, enum warren_when when,
                         uint64_t number) {
    if (wants(watch, event))
        watch_raise(watch, &(struct warren_inspection){
                               event, when, .attributes = {attribute_number(watch->step, number)}});
}

/* Raises it once more, with only the data writable, if that. Returns the data. */
static const struct expr *raise_after(struct watch *watch, struct warren_inspection *event,
                                      const struct expr *data, bool is_writable) {
    event->when = WARREN_AFTER;
    for (unsigned i = 0; i < MAX_ATTRIBUTES; i++) event->attributes[i].is_writable = false;
    event->attributes[ACCESS_DATA] = (struct attribute){data, .is_writable = is_writable};
    watch_raise(watch, event);
    return event->attributes[ACCESS_DATA].term;
}

/* ---- Actions ---- */

struct open_expression {
    unsigned first_source, first_operand;
};

/* One of the actions that a temporary's value comes from. */
struct temporary_source {
    unsigned temporary;
    uint32_t action;
};

static struct open_expression innermost(const struct watch *watch) {
    return watch->open->len ? g_array_index(watch->open, struct open_expression, watch->open->len - 1)
                            : (struct open_expression){0, 0};
}

/* It depends on the sources of the innermost expression, or of the statement. */
static void track(struct watch *watch, enum option_bit option, struct action_record record) {
    if (!watch->actions || !driver_has_option(driver_of_watch(watch), option)) return;
    unsigned first = innermost(watch).first_source;
    record.action.ins_addr = watch->instruction;
    record.action.stmt_idx = watch->statement;
    record.action.bits = record.values[0]->width;
    record.action.dependency_count = watch->sources->len - first;
    if (record.action.dependency_count)
        record.action.dependencies = &g_array_index(watch->sources, uint32_t, first);
    uint32_t index = watch->actions->len;
    actions_add(watch->actions, &record);
    g_array_append_val(watch->produced, index);
}

/* Actions that an expression has produced stand for its sources from then on. */
static void replace_sources(struct watch *watch) {
    if (!watch->produced->len) return;
    g_array_set_size(watch->sources, innermost(watch).first_source);
    g_array_append_vals(watch->sources, watch->produced->data, watch->produced->len);
    g_array_set_size(watch->produced, 0);
}

static void recall_sources(struct watch *watch, unsigned temporary) {
    for (unsigned i = 0; i < watch->temporaries->len; i++) {
        const struct temporary_source *source =
            &g_array_index(watch->temporaries, struct temporary_source, i);
        if (source->temporary == temporary) g_array_append_val(watch->sources, source->action);
    }
}

static void remember_sources(struct watch *watch, unsigned temporary) {
    replace_sources(watch);
    for (unsigned i = 0; i < watch->sources->len; i++) {
        struct temporary_source source = {temporary, g_array_index(watch->sources, uint32_t, i)};
        g_array_append_val(watch->temporaries, source);
    }
}

/* ---- Memory ---- */

/* Warren pins no address, but a breakpoint may. */
static struct value offer_address(struct watch *watch, struct value address, const char *action) {
    struct machine *machine = &driver_of_watch(watch)->machine;
    if (!wants(watch, WARREN_EVENT_ADDRESS_CONCRETIZATION) || !machine_simplify(machine, address).expr)
        return address;
    const struct expr *term = value_expr(machine->pool, address, machine->arch->word_size * 8U);
    struct warren_inspection event = {
        WARREN_EVENT_ADDRESS_CONCRETIZATION, WARREN_BEFORE,
        .attributes = {{term, .is_writable = true},
                       {0},
                       {expr_constant(machine->pool, 1, 1), .is_writable = true},
                       {.text = action},
                       {.text = "exact"}}};
    watch_raise(watch, &event);
    term = event.attributes[0].term;
    event.when = WARREN_AFTER;
    event.attributes[0].is_writable = false;
    event.attributes[1] = (struct attribute){term, .is_writable = true};
    watch_raise(watch, &event);
    struct value chosen = value_of_expr(event.attributes[1].term);
    if (event.attributes[1].term == term || value_is(value_of_expr(event.attributes[2].term), 0))
        return chosen;
    path_require(machine->path, expr_binary(machine->pool, OP_EQ, term, event.attributes[1].term));
    struct driver_pause pause;
    go_on(watch, &pause, driver_pause(driver_of(machine), &pause), false);
    return chosen;
}

/* Leaves the TLB empty, so that the next access comes here too. */
static void resume_watching(struct watch *watch) {
    struct driver *driver = driver_of_watch(watch);
    tlb_flush(&driver->readable);
    tlb_flush(&driver->writable);
    driver->watcher = &watch->watcher;
}

static struct warren_inspection memory_event(const struct watch *watch, enum warren_event kind,
                                             struct value address, unsigned size) {
    const struct expr *place = value_expr(pool_of(watch), address, warren_project_bits(watch->step->project));
    return access_event(watch->step, kind, (struct attribute){place, .is_writable = true}, size * 8);
}

static struct value load(struct watcher *watcher, struct value address, unsigned size) {
    struct watch *watch = (struct watch *)watcher;
    struct driver *driver = driver_of_watch(watch);
    struct warren_inspection event = memory_event(watch, WARREN_EVENT_MEM_READ, address, size);
    watch_raise(watch, &event);
    const struct expr *place = event.attributes[ACCESS_PLACE].term;
    g_assert(place);
    address = offer_address(watch, value_of_expr(place), "load");
    driver->watcher = NULL;
    struct value data = access_load(&driver->machine, address, size);
    resume_watching(watch);
    const struct expr *term = raise_after(watch, &event, value_expr(pool_of(watch), data, size * 8), true);
    track(watch, OPTION_TRACK_MEMORY_ACTIONS,
          (struct action_record){{.type = WARREN_ACTION_MEM}, 2, {term, place}});
    return value_of_expr(term);
}

static void store(struct watcher *watcher, struct value address, unsigned size, struct value data) {
    struct watch *watch = (struct watch *)watcher;
    struct driver *driver = driver_of_watch(watch);
    struct warren_inspection event = memory_event(watch, WARREN_EVENT_MEM_WRITE, address, size);
    data = value_extract(pool_of(watch), data, 0, size * 8);
    event.attributes[ACCESS_DATA] =
        (struct attribute){value_expr(pool_of(watch), data, size * 8), .is_writable = true};
    event.attributes[ACCESS_CONDITION].is_writable = true;
    watch_raise(watch, &event);
    const struct expr *place = event.attributes[ACCESS_PLACE].term,
                      *term = event.attributes[ACCESS_DATA].term;
    g_assert(place && term && event.attributes[ACCESS_CONDITION].term);
    address = offer_address(watch, value_of_expr(place), "store");
    if (!machine_decide(&driver->machine, value_of_expr(event.attributes[ACCESS_CONDITION].term))) return;
    driver->watcher = NULL;
    access_store(&driver->machine, address, size, value_of_expr(term));
    resume_watching(watch);
    track(watch, OPTION_TRACK_MEMORY_ACTIONS,
          (struct action_record){{WARREN_ACTION_MEM, .is_write = true}, 2, {term, place}});
    raise_after(watch, &event, term, false);
}

/* ---- Probes ---- */

static const struct expr *join_words(const struct watch *watch, unsigned width) {
    const struct expr *term = NULL;
    for (unsigned done = 0; done < width; done += 64) {
        const struct expr *word =
            value_expr(pool_of(watch), watch->watcher.words[done / 64], MIN(width - done, 64));
        term = term ? expr_concat(pool_of(watch), word, term) : word;
    }
    return term;
}

static void split_into_words(struct watch *watch, const struct expr *term) {
    for (unsigned done = 0; done < term->width; done += 64)
        watch->watcher.words[done / 64] =
            value_of_expr(expr_extract(pool_of(watch), term, done, MIN(term->width - done, 64)));
}

static void end_statement(struct watch *watch) {
    if (watch->statement != WARREN_NO_STATEMENT)
        raise_number(watch, WARREN_EVENT_STATEMENT, WARREN_AFTER, (uint64_t)watch->statement);
    watch->statement = WARREN_NO_STATEMENT;
}

static void forget_statement(struct watch *watch) {
    g_array_set_size(watch->open, 0);
    g_array_set_size(watch->sources, 0);
    g_array_set_size(watch->produced, 0);
    g_array_set_size(watch->operands, 0);
}

/* For an expression or a dirty helper. Returns the result, if it is given one. */
static const struct expr *raise_named(struct watch *watch, enum warren_event kind, const struct probe *probe,
                                      enum warren_when when, const struct expr *result) {
    struct warren_inspection event = {kind, when,
                                      .attributes = {{.text = probe->text},
                                                     {result, .is_writable = result && !probe->is_fixed},
                                                     {.text = probe->operation}}};
    watch_raise(watch, &event);
    return event.attributes[1].term;
}

static const struct expr *end_expression(struct watch *watch, const struct probe *probe,
                                         const struct expr *result) {
    result = raise_named(watch, WARREN_EVENT_EXPR, probe, WARREN_AFTER, result);
    unsigned first = innermost(watch).first_operand;
    if (probe->operation && result) {
        struct action_record record = {{WARREN_ACTION_OPERATION, .name = probe->operation}, 1, {result}};
        for (unsigned i = first; i < watch->operands->len && record.value_count < G_N_ELEMENTS(record.values);
             i++)
            record.values[record.value_count++] = g_array_index(watch->operands, const struct expr *, i);
        track(watch, OPTION_TRACK_OP_ACTIONS, record);
    }
    replace_sources(watch);
    g_array_set_size(watch->operands, first);
    if (result) g_array_append_vals(watch->operands, &result, 1);
    g_array_set_size(watch->open, watch->open->len - 1);
    return result;
}

/* Of a register or a temporary. */
static const struct expr *access_variable(struct watch *watch, const struct probe *probe,
                                          const struct expr *data) {
    static const enum warren_event kinds[] = {[PROBE_TEMPORARY_READ] = WARREN_EVENT_TMP_READ,
                                              [PROBE_TEMPORARY_WRITE] = WARREN_EVENT_TMP_WRITE,
                                              [PROBE_REGISTER_READ] = WARREN_EVENT_REG_READ,
                                              [PROBE_REGISTER_WRITE] = WARREN_EVENT_REG_WRITE};
    bool is_write = probe->kind == PROBE_TEMPORARY_WRITE || probe->kind == PROBE_REGISTER_WRITE;
    bool is_register = probe->kind == PROBE_REGISTER_READ || probe->kind == PROBE_REGISTER_WRITE;
    struct warren_inspection event = access_event(watch->step, kinds[probe->kind],
                                                  attribute_number(watch->step, probe->number), probe->width);
    event.attributes[ACCESS_NAME].text = probe->text;
    if (is_write) event.attributes[ACCESS_DATA] = (struct attribute){data, .is_writable = !probe->is_fixed};
    watch_raise(watch, &event);
    if (is_write) data = event.attributes[ACCESS_DATA].term;
    if (probe->kind == PROBE_REGISTER_WRITE)
        g_array_append_val(watch->writes, event);
    else
        data = raise_after(watch, &event, data, !is_write && !probe->is_fixed);

    if (probe->kind == PROBE_TEMPORARY_READ) recall_sources(watch, probe->number);
    struct warren_action action = {is_register ? WARREN_ACTION_REG : WARREN_ACTION_TMP, is_write,
                                   .number = probe->number, .name = probe->text};
    track(watch, is_register ? OPTION_TRACK_REGISTER_ACTIONS : OPTION_TRACK_TMP_ACTIONS,
          (struct action_record){action, 1, {data}});
    if (probe->kind == PROBE_TEMPORARY_WRITE) remember_sources(watch, probe->number);
    return data;
}

static void run_probe(struct watcher *watcher, const struct probe *probe) {
    struct watch *watch = (struct watch *)watcher;
    const struct expr *before = join_words(watch, probe->width), *after = before;
    struct open_expression open = {watch->sources->len, watch->operands->len};
    switch (probe->kind) {
    case PROBE_STATEMENT:
        end_statement(watch);
        forget_statement(watch);
        watch->statement = probe->number;
        raise_number(watch, WARREN_EVENT_STATEMENT, WARREN_BEFORE, probe->number);
        break;
    case PROBE_EXPRESSION:
        g_array_append_val(watch->open, open);
        raise_named(watch, WARREN_EVENT_EXPR, probe, WARREN_BEFORE, NULL);
        break;
    case PROBE_RESULT: after = end_expression(watch, probe, before); break;
    case PROBE_DIRTY: raise_named(watch, WARREN_EVENT_DIRTY, probe, WARREN_BEFORE, NULL); break;
    case PROBE_DIRTY_RESULT:
        after = raise_named(watch, WARREN_EVENT_DIRTY, probe, WARREN_AFTER, before);
        break;
    default: after = access_variable(watch, probe, before);
    }
    if (after && after != before) split_into_words(watch, after);
}

/* ---- Instructions ---- */

void watch_begin_instruction(struct watch *watch, uint64_t address) {
    watch->instruction = address;
    watch->statement = WARREN_NO_STATEMENT;
    forget_statement(watch);
    g_array_set_size(watch->temporaries, 0);
    g_array_set_size(watch->writes, 0);
    raise_number(watch, WARREN_EVENT_INSTRUCTION, WARREN_BEFORE, address);
    resume_watching(watch);
}

void watch_end_instruction(struct watch *watch) {
    driver_of_watch(watch)->watcher = NULL;
    for (unsigned i = 0; i < watch->writes->len; i++) {
        struct warren_inspection *event = &g_array_index(watch->writes, struct warren_inspection, i);
        raise_after(watch, event, event->attributes[ACCESS_DATA].term, false);
    }
    end_statement(watch);
    raise_number(watch, WARREN_EVENT_INSTRUCTION, WARREN_AFTER, watch->instruction);
}

static GArray *array_of(size_t size) { return g_array_new(false, false, (unsigned)size); }

void watch_init(struct watch *watch, struct warren_successors *step) {
    *watch = (struct watch){{.load = load, .store = store, .probe = run_probe},
                            step,
                            .open = array_of(sizeof(struct open_expression)),
                            .sources = array_of(sizeof(uint32_t)),
                            .produced = array_of(sizeof(uint32_t)),
                            .operands = array_of(sizeof(const struct expr *)),
                            .temporaries = array_of(sizeof(struct temporary_source)),
                            .writes = array_of(sizeof(struct warren_inspection))};
}

void watch_clear(struct watch *watch) {
    GArray *arrays[] = {watch->open,     watch->sources,     watch->produced,
                        watch->operands, watch->temporaries, watch->writes};
    for (size_t i = 0; watch->step && i < G_N_ELEMENTS(arrays); i++) g_array_unref(arrays[i]);
}
