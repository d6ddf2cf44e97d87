/* `run` at full speed: deciding that it may be, saying what to look for, and waiting for the workers. */
#include "client/lib/input.h"
#include "client/lib/manager/depot.h"

enum {
    WAIT_MICROSECONDS = 20000,
    HOOK_PATIENCE = 100000, /* for which workers go on once a state waits for this process */
    NEARBY_STATES = 1024,   /* more are worth the workers' start */
};

/* ---- Whether it may be ---- */

static bool has_local_state(const struct rope *states) {
    ROPE_EACH_LEAF (leaf, states) {
        for (size_t i = 0; !leaf->shelf && i < leaf->count; i++)
            if (warren_state_is_local(leaf->states[i])) return true;
        const struct shelved *shelved = NULL;
        for (size_t i = leaf->first;
             leaf->shelf && (shelved = shelf_next(leaf->shelf, &i, leaf->first + leaf->count)); i++)
            if (warren_state_is_local(shelved->state)) return true;
    }
    return false;
}

static const struct quest *quest_of(const struct warren_manager *manager) {
    const struct warren_technique *technique = NULL;
    for (size_t i = 0; (technique = warren_manager_technique(manager, i)); i++)
        if (technique->quest) return technique->quest;
    return NULL;
}

static bool is_for_results(const char *stash, const struct quest *quest) {
    for (Pb__Category category = PB__CATEGORY__CATEGORY_FOUND; (int)category < CATEGORY_COUNT; category++)
        if (g_str_equal(stash, stash_for_category(category))) return true;
    return quest &&
           (g_str_equal(stash, quest->options.find_stash) || g_str_equal(stash, quest->options.avoid_stash));
}

bool search_is_possible(const struct warren_manager *manager, const char *stash) {
    const struct quest *quest = quest_of(manager);
    const struct stash *source = manager_find(manager, stash);
    /* Workers keep no unsatisfiable state, and make a record of every error. */
    if (!source || manager->depth || manager->walks || manager->project->callbacks ||
        !manager->project->blobs || manager->settings->options.save_unsat ||
        !(manager->settings->resilient_codes >> WARREN_ERROR_EXECUTION & 1) || is_for_results(stash, quest))
        return false;
    const struct warren_technique *technique = NULL;
    for (size_t i = 0; (technique = warren_manager_technique(manager, i)); i++)
        if (!technique->options.on_workers || (technique->quest && technique->quest != quest)) return false;
    g_autoptr(warren_state) plain = state_wrap(manager->project, state_copy(manager->project->loaded));
    return !warren_state_is_local(plain) && !has_local_state(source->states);
}

bool search_needs_round(const struct warren_manager *manager) {
    const struct warren_technique *technique = NULL;
    for (size_t i = 0; (technique = warren_manager_technique(manager, i)); i++)
        if (technique->options.needs_round && technique->options.needs_round(technique->options.context))
            return true;
    return false;
}

/* ---- What to look for ---- */

static struct warren_error *add_techniques(Pb__JobSpec *spec, const struct warren_manager *manager,
                                           struct arena *arena) {
    Pb__Technique **all =
        ARENA_NEW(arena, Pb__Technique *, spec->n_techniques + manager->techniques->len + 1);
    for (size_t i = 0; i < spec->n_techniques; i++) all[i] = spec->techniques[i];
    spec->techniques = all;
    const struct warren_technique *technique = NULL;
    for (size_t i = 0; (technique = warren_manager_technique(manager, i)); i++) {
        GError *failure = NULL;
        if (*technique->options.on_workers)
            all[spec->n_techniques++] = input_parse_named(technique->options.on_workers, arena, &failure);
        API_TRY(api_error_from(failure));
    }
    return NULL;
}

static struct warren_error *take_aim(struct aim *aim, const struct warren_manager *manager, const char *stash,
                                     struct arena *arena) {
    const struct quest *quest = quest_of(manager);
    const Pb__JobSpec *wheres = quest ? &quest->wheres : &(Pb__JobSpec)PB__JOB_SPEC__INIT;
    *aim = (struct aim){stash, quest ? quest->options.find_stash : "found",
                        quest ? quest->options.avoid_stash : "avoid", .spec = *manager->project->spec};
    const struct stash *found = manager_find(manager, aim->find_stash);
    size_t have = found ? rope_count(found->states) : 0;
    if (quest && quest->goal > have && quest->goal < INT64_MAX) aim->finds = quest->goal - have;

    Pb__JobSpec *spec = &aim->spec;
    spec->find = wheres->find;
    spec->n_find = wheres->n_find;
    spec->avoid = wheres->avoid;
    spec->n_avoid = wheres->n_avoid;
    spec->avoid_priority = wheres->avoid_priority;
    spec->find_limit = aim->finds;
    spec->keeps_records = true;
    spec->starts_late = ledger_starts_late(&manager->ledger);
    g_autoptr(GArray) hooks = hooks_of_client(manager->project);
    spec->n_client_hooks = hooks->len;
    spec->client_hooks = arena_copy(arena, hooks->data, hooks->len * sizeof(uint64_t));
    return add_techniques(spec, manager, arena);
}

/* ---- On the workers ---- */

static bool has_hooked_states(const Pb__JobStatus *status) {
    for (size_t i = 0; i < status->n_stashes; i++)
        if (g_str_equal(status->stashes[i]->name, STASH_HOOKED)) return true;
    return false;
}

static struct warren_error *await_workers(bool *needs_round, struct warren_manager *manager) {
    struct depot *depot = manager->depot;
    SCOPED_ARENA(arena);
    /* A callback that reads the stashes halts the job. */
    for (int64_t deadline = G_MAXINT64; depot->is_behind && g_get_monotonic_time() < deadline;
         arena_reset(&arena)) {
        GError *failure = NULL;
        const Pb__JobStatus *status =
            client_wait(depot->client, depot->job, WAIT_MICROSECONDS, -1, &arena, &failure);
        if (!status) return api_error_from(failure);
        if (status->phase == PB__PHASE__PHASE_FINISHED) break;
        if (client_job_settled(status))
            return api_error(WARREN_ERROR_SYSTEM, "job %" G_GUINT64_FORMAT " cannot go on: %s", depot->job,
                             status->note);
        if (has_hooked_states(status)) deadline = MIN(deadline, g_get_monotonic_time() + HOOK_PATIENCE);
        API_TRY(manager_poll(manager));
        if ((*needs_round = search_needs_round(manager))) break;
    }
    return NULL;
}

static void doom_shelves(const struct rope *states) {
    ROPE_EACH_LEAF (leaf, states) leaf->shelf->is_doomed = true;
}

struct hook_round {
    struct warren_manager *manager;
    struct warren_state_list next;
};

static struct warren_error *step_hooked_state(void *context, struct warren_state *state,
                                              size_t index G_GNUC_UNUSED) {
    struct hook_round *round = context;
    return step_alone(&round->next, round->manager, state);
}

/* They are the first of the stash. */
static struct warren_error *step_hooked(struct warren_manager *manager, const char *stash, size_t count) {
    SCOPED_HOLD(hold);
    API_TRY(manager_hold(&hold, manager, stash));
    struct rope *states = hold.states;
    g_autoptr(owned_rope) hooked = rope_slice(states, 0, count);
    struct hook_round round = {.manager = manager};
    manager_begin(manager);
    struct warren_error *error = manager_each(manager, hooked, step_hooked_state, &round);
    if (!error)
        manager_replace(manager, stash, states,
                        rope_join(rope_of_list(&round.next), rope_slice(states, count, SIZE_MAX)));
    state_list_clear(&round.next);
    return manager_end(manager, error, true);
}

static struct warren_error *search_on_workers(bool *needs_round, struct warren_manager *manager,
                                              const struct aim *aim) {
    API_TRY(manager_sync(manager, aim));
    doom_shelves(manager_find(manager, aim->source)->states);
    g_autoptr(warren_error) error = depot_resume(manager->depot, &manager->settings->options);
    if (!error) error = await_workers(needs_round, manager);
    size_t hooked = 0;
    g_autoptr(warren_error) unread = manager_catch_up(&hooked, manager);
    if (error || unread) return error ? g_steal_pointer(&error) : g_steal_pointer(&unread);
    manager->has_met_hooks = hooked > 0;
    return hooked ? step_hooked(manager, aim->source, hooked) : NULL;
}

/* A plugin is set up once in a process, and the project has done that. */
static bool starts_nearby(const struct warren_manager *manager, const char *stash) {
    bool asks_for_workers =
        manager->settings->options.workers || (manager->depot && manager->depot->is_durable);
    return (!asks_for_workers || manager->has_met_hooks) && !manager->project->spec->n_plugins &&
           rope_count(manager_find(manager, stash)->states) <= NEARBY_STATES;
}

struct warren_error *search_stash(bool *needs_round, struct warren_manager *manager, const char *stash) {
    SCOPED_ARENA(arena);
    struct aim aim;
    API_TRY(manager_poll(manager));
    if ((*needs_round = search_needs_round(manager))) return NULL;
    manager->ledger.has_stepped = true;
    if (starts_nearby(manager, stash)) {
        enum nearby_end end = NEARBY_DONE;
        API_TRY(take_aim(&aim, manager, stash, &arena));
        API_TRY(nearby_search(&end, manager, &aim));
        *needs_round = end == NEARBY_NEEDS_ROUND;
        if (end != NEARBY_OUTGROWN) return NULL;
    }
    API_TRY(take_aim(&aim, manager, stash, &arena));
    return search_on_workers(needs_round, manager, &aim);
}
