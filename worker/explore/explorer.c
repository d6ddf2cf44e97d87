#include "worker/explore/explorer.h"

#include "worker/explore/describe.h"
#include "worker/explore/rulings.h"
#include "worker/explore/seeding.h"

struct explorer {
    struct search search;
    uint64_t last_ticket;
    uint64_t microseconds; /* spent in runs */
    size_t memory;         /* the last run's limit */
};

struct explorer *explorer_new(const Pb__JobSpec *spec, struct blob_set *blobs, GError **error) {
    struct explorer *explorer = g_new0(struct explorer, 1);
    struct search *search = &explorer->search;
    if (!plan_read(&search->plan, spec, blobs, error)) {
        g_free(explorer);
        return NULL;
    }
    search->engine = engine_new(search->plan.program, search->plan.steering);
    struct driver *driver = search->engine->driver;
    /* A search for a target may never get to most siblings, so it settles each only when its turn comes. */
    driver->effort = search->plan.order == ORDER_FAIR && !search->plan.counts_forks ? SOLVER_EFFORT_CHEAP
                                                                                    : SOLVER_EFFORT_FIRST;
    plan_configure_solver(&search->plan, driver->solver, NULL);
    tracer_set_heat(block_cache_tracer(search->engine->blocks), (int32_t)search->plan.heat);
    targets_add_stops(search->plan.targets, search->engine);
    for (size_t i = 0; i < spec->n_client_hooks; i++) engine_add_stop(search->engine, spec->client_hooks[i]);
    search->codec = state_codec_new(driver, blobs);
    search->frontier = frontier_new(search->plan.order);
    search->startup = startup_new(search->engine);
    if (search->plan.order == ORDER_FAIR && !spec->n_seeds)
        search->tactics = tactics_new(search->frontier, search->engine, &search->dead_ends);
    search->diamonds = diamonds_new(search->engine);
    search->report = report_new(&search->plan, search->engine, search->codec);
    if (spec->n_seeds) search->seeding = seeding_new(search);
    return explorer;
}

struct search *explorer_search(struct explorer *explorer) {
    return &explorer->search;
}

void explorer_free(struct explorer *explorer) {
    if (!explorer) return;
    struct search *search = &explorer->search;
    while (frontier_size(search->frontier)) search_drop(search, frontier_newest(search->frontier)->data);
    seeding_free(g_steal_pointer(&search->seeding));
    if (search->guest.release) search->guest.release(search->guest.context);
    report_free(search->report);
    startup_free(search->startup);
    diamonds_free(search->diamonds);
    if (search->tactics) tactics_free(search->tactics);
    frontier_free(search->frontier);
    state_codec_free(search->codec);
    engine_free(search->engine);
    plan_release(&search->plan);
    g_free(explorer);
}

static struct state *load(struct search *search, const uint8_t *record, size_t size, bool keeps_trail,
                          GArray *citations, GError **error) {
    struct driver *driver = search->engine->driver;
    if (size && keeps_trail) return state_decode_with_trail(search->codec, record, size, citations, error);
    if (size) return state_decode(search->codec, record, size, citations, error);
    return state_new(driver->machine.arch, &driver->memory, driver->solver);
}

uint64_t explorer_adopt(struct explorer *explorer, const uint8_t *record, size_t size, GError **error) {
    struct search *search = &explorer->search;
    g_autoptr(GArray) citations = g_array_new(false, false, sizeof(struct citation));
    g_autoptr(GError) failure = NULL;
    struct state *state = load(search, record, size, search->seeding, citations, &failure);
    if (!state && g_error_matches(failure, WARREN_ERROR, ERROR_SYSTEM)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return 0;
    }
    uint64_t ticket = ++explorer->last_ticket;
    if (state) {
        struct entry *entry = search_add(search, state, (struct placement){0});
        entry->ticket = ticket;
        report_hold(search->report, entry, citations);
    } else {
        g_assert(failure);
        report_consume(search->report, &(struct entry){.ticket = ticket});
        report_stuck(search->report, NULL, (ProtobufCBinaryData){size, (uint8_t *)record}, failure->message);
    }
    return ticket;
}

size_t explorer_backlog(const struct explorer *explorer) { return frontier_size(explorer->search.frontier); }

bool explorer_run(struct explorer *explorer, const struct budget *budget) {
    explorer->memory = budget->memory;
    int64_t start = g_get_monotonic_time();
    bool is_due = search_run(&explorer->search, budget);
    explorer->microseconds += g_get_monotonic_time() - start;
    return is_due;
}

/* For the store, which leases the lowest first. */
static uint32_t stored_rank(const struct search *search, const struct entry *entry, uint32_t rank) {
    return search->seeding && seeding_is_urgent(search->seeding, entry) ? 0 : g_bit_storage(rank);
}

static gint compare_urgency(gconstpointer left, gconstpointer right, gpointer seeding) {
    return seeding_is_urgent(seeding, *(struct entry *const *)left) -
           seeding_is_urgent(seeding, *(struct entry *const *)right);
}

static void give_up(struct search *search, size_t count) {
    g_autoptr(GPtrArray) entries = frontier_giving_order(search->frontier);
    if (search->seeding) g_ptr_array_sort_with_data(entries, compare_urgency, search->seeding);
    for (size_t i = 0; i < count; i++) {
        struct entry *entry = entries->pdata[i];
        if (entry->ticket)
            report_return(search->report, entry);
        else
            report_active(search->report, entry, stored_rank(search, entry, entry->rank));
        search_drop(search, entry);
    }
}

static void report_counter(void *report, const char *name, uint64_t total) {
    report_total(report, name, total);
}

const Pb__SimSuccessors *explorer_report(struct explorer *explorer, size_t keep) {
    struct search *search = &explorer->search;
    bool keeps_all = keep >= frontier_size(search->frontier);
    if (search->seeding) seeding_flush(search->seeding);
    size_t held = frontier_size(search->frontier);
    if (keeps_all) keep = held;
    bool is_short = explorer->memory && held > 1 && search_bytes(search) > explorer->memory;
    if (is_short) keep = MIN(keep, held / 2);
    if (search->plan.rules) keep = MIN(keep, rulings_keep(search, held));
    if (held > keep) give_up(search, held - keep);
    if (is_short) search_collect(search);

    for (const GList *link = frontier_newest(search->frontier); link; link = link->prev) {
        struct entry *entry = link->data;
        if (entry->predates_report) break;
        entry->predates_report = true;
        if (entry->ticket) continue;
        entry->ticket = ++explorer->last_ticket;
        report_active(search->report, entry,
                      stored_rank(search, entry, frontier_rank(search->frontier, entry)));
    }

    const struct driver *driver = search->engine->driver;
    report_total(search->report, "instructions", driver->instructions);
    report_total(search->report, "forks", driver->forks);
    report_total(search->report, "traces", driver->traces);
    report_total(search->report, "unicorn_blocks", search->engine->unicorn_blocks);
    report_total(search->report, "work", driver_work(driver));
    report_total(search->report, "merges", search->merges);
    report_total(search->report, "search_nanoseconds", explorer->microseconds * 1000);
    solver_counters(driver->solver, report_counter, search->report);
    return report_finish(search->report);
}

char *explorer_describe(struct explorer *explorer, const uint8_t *record, size_t size, GError **error) {
    struct search *search = &explorer->search;
    g_autoptr(GArray) citations = g_array_new(false, false, sizeof(struct citation));
    struct state *state = load(search, record, size, false, citations, error);
    if (!state) return NULL;
    driver_enter(search->engine->driver, state);
    if (state->phase == PHASE_UNSTARTED) engine_step(search->engine, 1);
    char *text = describe_state(&search->plan, search->engine);
    state_free(driver_leave(search->engine->driver));
    return text;
}
