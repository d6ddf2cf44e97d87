#include "worker/explore/rulings.h"

#include "worker/rules/kinds.h"
#include "worker/state/merge.h"

/* The oldest state has some turns too, so that a favourite which never ends starves none. */
enum { CANDIDATES = 16, OLDEST_EVERY = 256 };

/* Runs the statement that follows for each `rule`. */
#define EACH_RULE(search)                                                                              \
    for (struct rule **each = (struct rule **)(search)->plan.rules->pdata, *rule;                      \
         (gpointer *)each < (search)->plan.rules->pdata + (search)->plan.rules->len && (rule = *each); \
         each++)

static void start(struct search *search, struct rule *rule) {
    if (!rule_start(rule, search->engine) || !rule->stops->len) return;
    for (unsigned i = 0; i < rule->stops->len; i++)
        engine_add_stop(search->engine, g_array_index(rule->stops, uint64_t, i));
    block_cache_invalidate(search->engine->blocks);
}

void rulings_judge(struct search *search, bool before_targets, struct ruling *ruling) {
    enum phase phase = search->engine->driver->state->phase;
    if (phase == PHASE_UNSTARTED) return;
    EACH_RULE (search) {
        if (phase != PHASE_FAILED) start(search, rule);
        if (rule->kind->precedes_targets == before_targets && !rule->kind->reviews)
            rule_judge(rule, search->engine, ruling);
        if (ruling->fate != FATE_PINNED) continue;
        g_autofree char *reason = ruling_reason(ruling, search->engine);
        report_finished(search->report, PB__CATEGORY__CATEGORY_CUT, reason, ruling->stash);
        *ruling = (struct ruling){0};
    }
    EACH_RULE (search)
        if (rule->kind->reviews && before_targets) rule_judge(rule, search->engine, ruling);
}

void rulings_obey(struct search *search, const struct ruling *ruling) {
    struct driver *driver = search->engine->driver;
    if (ruling->fate == FATE_DEFER) {
        search_add(search, driver_leave(driver), (struct placement){.is_deferred = true});
        return;
    }
    g_autofree char *reason = ruling_reason(ruling, search->engine);
    if (ruling->fate == FATE_FAIL) state_fail(driver->state, reason);
    Pb__Category category = ruling->fate == FATE_CUT    ? PB__CATEGORY__CATEGORY_CUT
                            : ruling->fate == FATE_FAIL ? PB__CATEGORY__CATEGORY_ERRORED
                                                        : PB__CATEGORY__CATEGORY_AVOIDED;
    report_finished(search->report, category, reason, ruling->fate == FATE_CUT ? ruling->stash : NULL);
    state_free(driver_leave(driver));
}

uint64_t rulings_horizon(const struct search *search) {
    uint64_t blocks = UINT64_MAX, done = search->engine->driver->state->block_count;
    EACH_RULE (search)
        blocks = MIN(blocks, rule->watches_blocks || rule->max_blocks <= done ? 1 : rule->max_blocks - done);
    return blocks;
}

void rulings_merge_fork(struct search *search) {
    struct driver *driver = search->engine->driver;
    EACH_RULE (search) {
        if (!rule->kind->merge || !driver->siblings->len || driver->state->phase != PHASE_RUNNING) continue;
        g_autoptr(GPtrArray) states = g_ptr_array_new();
        g_ptr_array_add(states, driver_leave(driver));
        while (driver->siblings->len) g_ptr_array_add(states, g_ptr_array_steal_index(driver->siblings, 0));
        rule->kind->merge(rule, search->engine, states);
        search->merges += rule->merges;
        rule->merges = 0;
        unsigned settled = 0;
        while (path_is_pending(((struct state *)states->pdata[settled])->path)) settled++;
        driver_enter(driver, g_ptr_array_steal_index(states, settled));
        g_ptr_array_extend(driver->siblings, states, NULL, NULL);
    }
}

static bool is_mergepoint(const struct search *search, uint64_t address) {
    EACH_RULE (search)
        if (rule->kind == &rule_manual_mergepoint && g_array_index(rule->stops, uint64_t, 0) == address)
            return true;
    return false;
}

void rulings_gather(struct search *search, struct state *state) {
    const struct machine *machine = &search->engine->driver->machine;
    unsigned stack = machine->arch->stack_pointer;
    if (!state->checkpoint || search->budget->blocks || !is_mergepoint(search, state->address)) return;
    for (const GList *link = frontier_newest(search->frontier); link;) {
        struct entry *entry = link->data;
        link = link->prev;
        if (path_is_pending(entry->state->path) ||
            !value_same(state->registers[stack], entry->state->registers[stack]) ||
            !state_force_merge(state, entry->state, machine->arch, machine->pool))
            continue;
        if (entry->ticket) report_consume(search->report, entry);
        search_drop(search, entry);
        search->merges++;
    }
}

struct entry *rulings_pop(struct search *search) {
    struct rule *picker = NULL;
    EACH_RULE (search)
        if (rule->picks) picker = rule;
    if (!picker || frontier_size(search->frontier) == 1 || ++picker->turns % OLDEST_EVERY == 0)
        return search_pop(search);

    struct entry *entries[CANDIDATES];
    struct state *states[CANDIDATES];
    size_t count = 0;
    const GList *link = frontier_newest(search->frontier);
    for (; link && count < CANDIDATES; link = link->prev, count++) {
        entries[count] = link->data;
        states[count] = entries[count]->state;
    }
    size_t chosen = picker->kind->pick(picker, states, count);
    if (chosen >= count) return search_pop(search);
    frontier_remove(search->frontier, entries[chosen]);
    return entries[chosen];
}

size_t rulings_keep(const struct search *search, size_t held) {
    size_t keep = held;
    EACH_RULE (search) {
        keep = MIN(keep, rule->max_held);
        if (rule->min_memory && held > 1 && memory_is_low(rule->min_memory)) keep = MIN(keep, held / 2);
    }
    return keep;
}
