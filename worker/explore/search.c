#include "worker/explore/search.h"

#include "worker/explore/outcome.h"
#include "worker/explore/replay.h"
#include "worker/explore/rulings.h"
#include "worker/explore/scout.h"
#include "worker/explore/seeding.h"
#include "worker/explore/waiting.h"
#include "worker/state/float_flags.h"
#include "worker/state/trail.h"

enum {
    STEP_BLOCKS = 1 << 13, /* between looks at the clock */
    TURN_BLOCKS = 1 << 18,
    STEPS_UNTIMED = 8,
    WORK_UNTIMED = 4096, /* instructions, and nanoseconds in the solver */
    /* Expense is counted in units of about one ordinary turn. Going against the model costs more than
     * following it, so that paths with few such choices come first. */
    UNIT_WORK = 100000,
    SIBLING_UNITS = 8,
    TURN_UNITS = 32,
    REPORT_BYTES = 2 << 20,
    POOL_SLACK = 24 << 20,
    PATH_BYTES = 512, /* a guess at what a state's path has of its own */
};

/* Firmware's input never ends, so a path can go on getting deeper, and dearer to store. Deep paths therefore
 * wait apart from the others, by the magnitude of this, and pay it for each turn. */
static uint64_t depth_units(const struct search *search, const struct state *state) {
    enum { FREE_DEPTH = 128, UNITS = 8 };
    return search->plan.spec->board ? lineage_depth(state->lineage) / FREE_DEPTH * UNITS : 0;
}

struct entry *search_add(struct search *search, struct state *state, struct placement placement) {
    struct entry *entry = g_new0(struct entry, 1);
    entry->state = state;
    placement.is_hard |= state->effort >= SOLVER_EFFORT_FIRST && path_is_pending(state->path);
    if (search->plan.order == ORDER_FAIR) {
        struct value stack = state->registers[search->engine->driver->machine.arch->stack_pointer];
        placement.context += (uint64_t)g_bit_storage(depth_units(search, state)) << 48;
        placement.context += stack.expr ? 0 : stack.bits;
        placement.is_disfavoured = state->is_disfavoured;
        placement.is_novel = !block_cache_covers(search->engine->blocks, state->address);
    }
    if (search->tactics) tactics_admit(search->tactics, entry, &placement);
    frontier_push(search->frontier, entry, placement);
    if (search->seeding) seeding_notice(search->seeding, entry, placement);
    return entry;
}

void search_drop(struct search *search, struct entry *entry) {
    if (search->seeding) seeding_forget(search->seeding, entry);
    if (search->tactics) tactics_forget(search->tactics, entry);
    frontier_remove(search->frontier, entry);
    if (entry->parts) g_array_unref(entry->parts);
    state_free(entry->state);
    g_free(entry);
}

struct entry *search_pop(struct search *search) {
    return search->tactics && search->plan.order == ORDER_FAIR ? tactics_pop(search->tactics)
                                                               : frontier_pop(search->frontier);
}

size_t search_bytes(const struct search *search) {
    const struct driver *driver = search->engine->driver;
    size_t each = sizeof(struct entry) + PATH_BYTES;
    return driver->memory.bytes + expr_pool_bytes(driver->machine.pool) +
           frontier_size(search->frontier) * each + (search->seeding ? seeding_bytes(search->seeding) : 0);
}

void search_collect(struct search *search) {
    struct driver *driver = search->engine->driver;
    driver->memory.mark_epoch++;
    solver_forget(driver->solver);
    state_codec_mark(search->codec);
    startup_mark(search->startup);
    if (search->seeding) seeding_mark(search->seeding);
    if (search->guest.mark) search->guest.mark(search->guest.context);
    for (const GList *link = frontier_newest(search->frontier); link; link = link->prev)
        state_mark(((const struct entry *)link->data)->state, driver->machine.pool);
    expr_sweep(driver->machine.pool);
    search->collect_at = expr_pool_bytes(driver->machine.pool) * 2;
}

static bool needs_collecting(const struct search *search) {
    size_t slack = search->budget->memory ? MIN(search->budget->memory / 4, (size_t)POOL_SLACK) : POOL_SLACK;
    return expr_pool_bytes(search->engine->driver->machine.pool) > search->collect_at + slack;
}

static bool is_stopped(void *context) {
    const struct search *search = context;
    engine_show_progress(search->engine);
    return search->budget && search->budget->stop &&
           atomic_load_explicit(search->budget->stop, memory_order_relaxed);
}

/* Reading the clock costs as much as a small step, so it waits for a few of those, or for one that was not.
 */
static bool is_late(struct search *search) {
    const struct driver *driver = search->engine->driver;
    uint64_t work = driver->instructions + solver_nanoseconds(driver->solver);
    if (work - search->work_at_clock < WORK_UNTIMED && ++search->steps_untimed < STEPS_UNTIMED) return false;
    search->work_at_clock = work;
    search->steps_untimed = 0;
    return g_get_monotonic_time() >= search->deadline;
}

/* A state that alone is too large cannot be helped by giving others up. */
static bool must_stop(struct search *search) {
    size_t memory = search->budget->memory;
    return is_stopped(search) ||
           (memory && frontier_size(search->frontier) > 1 && search_bytes(search) > memory);
}

static bool must_pause(struct search *search) {
    search->is_over = search->is_over || is_late(search);
    return search->is_over || report_size(search->report) > REPORT_BYTES || must_stop(search);
}

/* Needs a running state, in whose memory the address is named. */
static void charge_solver_time(struct search *search, uint64_t address) {
    struct driver *driver = search->engine->driver;
    uint64_t spent = solver_nanoseconds(driver->solver) - search->solver_nanoseconds;
    if (!spent) return;
    search->solver_nanoseconds += spent;
    report_cost(search->report, address, 0, spent);
    uint64_t units = (solver_work(driver->solver) - search->solver_work) / UNIT_WORK;
    search->solver_work = solver_work(driver->solver);
    driver->state->expense += MIN(units, TURN_UNITS + driver->state->expense / 2);
    frontier_charge(search->frontier, units);
}

/* Returns whether the fair order would rather run something else now: new code, or a place with less of a
 * crowd. */
static bool adopt_siblings(struct search *search, uint64_t context) {
    struct driver *driver = search->engine->driver;
    const struct block_cache *blocks = search->engine->blocks;
    charge_solver_time(search, driver->last_query);
    bool yields = false;
    for (unsigned i = 0; i < driver->siblings->len; i++) {
        struct state *sibling = driver->siblings->pdata[i];
        report_cost(search->report, sibling->forked_at, 1, 0);
        sibling->expense = ++driver->state->expense + SIBLING_UNITS;
        const struct entry *entry =
            search_add(search, sibling, (struct placement){.context = context, .is_sibling = true});
        if (search->plan.order != ORDER_FAIR) continue;
        yields |= frontier_is_crowded(search->frontier, entry) ||
                  (sibling->address != sibling->forked_at && !block_cache_covers(blocks, sibling->address) &&
                   block_cache_covers(blocks, driver->machine.address));
    }
    g_ptr_array_set_size(driver->siblings, 0);
    return yields;
}

static void file(struct search *search, Pb__Category category, const char *reason) {
    g_autofree char *own_reason = reason ? NULL : outcome_reason(search->engine);
    report_finished(search->report, category, reason ? reason : own_reason, NULL);
    state_free(driver_leave(search->engine->driver));
}

static void file_find(struct search *search) {
    struct driver *driver = search->engine->driver;
    struct state *state = driver_leave(driver);
    const struct note *assumed = state->assumptions;
    enum replay_result result =
        replay_find(state, &search->plan, search->engine, search->startup, search->budget->stop);
    /* A find that turns out to rest on luck waits once, in case a sound one is near. */
    bool waits = result == REPLAY_WORKS && state->assumptions != assumed && search->plan.order == ORDER_FAIR;
    if (waits) state->effort = SOLVER_EFFORT_FIRST;
    if (waits || result == REPLAY_STOPPED) {
        search_add(search, state, (struct placement){.is_hard = waits});
        return;
    }
    driver_enter(driver, state);
    if (result == REPLAY_WORKS) {
        search->finds++;
        file(search, PB__CATEGORY__CATEGORY_FOUND, NULL);
        return;
    }
    g_autofree char *reason = g_strconcat("the input of a find does not reach it when run again, at ",
                                          engine_place(search->engine, driver->machine.address), NULL);
    file(search, PB__CATEGORY__CATEGORY_ERRORED, reason);
}

static int compare_addresses(const void *left, const void *right) {
    return (*(const uint64_t *)left > *(const uint64_t *)right) -
           (*(const uint64_t *)left < *(const uint64_t *)right);
}

static bool is_at_client_hook(const struct search *search) {
    const Pb__JobSpec *spec = search->plan.spec;
    const struct driver *driver = search->engine->driver;
    return spec->n_client_hooks && driver->state->phase == PHASE_RUNNING &&
           driver->state->hooked_block != driver->state->block_count + 1 &&
           bsearch(&driver->machine.address, spec->client_hooks, spec->n_client_hooks, sizeof(uint64_t),
                   compare_addresses);
}

static void hand_to_client(struct search *search) {
    struct entry entry = {.state = driver_leave(search->engine->driver)};
    report_active(search->report, &entry, 0)->is_hooked = true;
    state_free(entry.state);
}

/* Files the running state if it has finished. */
static bool finish(struct search *search) {
    static const Pb__Category categories[] = {
        [PHASE_EXITED] = PB__CATEGORY__CATEGORY_DEADENDED,
        [PHASE_KILLED] = PB__CATEGORY__CATEGORY_CRASHED,
        [PHASE_FAILED] = PB__CATEGORY__CATEGORY_ERRORED,
        [PHASE_UNCONSTRAINED] = PB__CATEGORY__CATEGORY_UNCONSTRAINED,
        [PHASE_EXCLUDED] = PB__CATEGORY__CATEGORY_AVOIDED,
    };
    struct driver *driver = search->engine->driver;
    struct ruling ruling = {0};
    if (search->plan.rules) rulings_judge(search, true, &ruling);
    enum match match = ruling.fate ? MATCH_NONE : targets_check(search->plan.targets, search->engine);
    if (search->plan.rules && !match && !ruling.fate) rulings_judge(search, false, &ruling);
    if (driver->siblings->len) adopt_siblings(search, 0);
    if ((match || (state_has_ended(driver->state) && !ruling.fate)) && float_flags_were_read(driver->state)) {
        struct state *state = driver_leave(driver);
        replay_probe_flags(state, &search->plan, search->engine, search->startup, search->budget->stop);
        driver_enter(driver, state);
    }
    if (match == MATCH_FIND)
        file_find(search);
    else if (match == MATCH_AVOID)
        file(search, PB__CATEGORY__CATEGORY_AVOIDED, NULL);
    else if (ruling.fate)
        rulings_obey(search, &ruling);
    else if (state_has_ended(driver->state))
        file(search, categories[driver->state->phase], NULL);
    else if (is_at_client_hook(search))
        hand_to_client(search);
    return !driver->state;
}

/* A find would need those equations solved anyway, so they get more effort. But no scout starts while those
 * that failed have had over a quarter of the work. */
static bool scout(struct search *search, struct state *state, unsigned effort) {
    enum { LEAST_EFFORT = SOLVER_EFFORT_FIRST + 2, SHARE = 4 };
    uint64_t start = driver_work(search->engine->driver);
    if (!search->tactics || search->budget->blocks || search->scouted_in_vain > start / SHARE ||
        is_stopped(search))
        return false;
    if (scout_settle(state, &search->plan, search->engine, MAX(effort, (unsigned)LEAST_EFFORT))) return true;
    search->scouted_in_vain += driver_work(search->engine->driver) - start;
    return false;
}

/* Consumes a pending state. Returns it if it now has a model. */
static struct state *settle(struct search *search, struct state *state, bool *is_scouted) {
    struct driver *driver = search->engine->driver;
    unsigned effort = MIN(state->effort + 1, (unsigned)SOLVER_EFFORT_LAST);
    enum solver_answer answer = path_settle(state->path, effort);
    *is_scouted = answer == SOLVER_UNKNOWN && scout(search, state, effort);
    if (*is_scouted) answer = SOLVER_SAT;
    driver_enter(driver, state);
    charge_solver_time(search, state->forked_at);
    g_autofree char *reason = answer == SOLVER_UNKNOWN && effort == SOLVER_EFFORT_LAST && !is_stopped(search)
                                  ? g_strconcat("the solver cannot decide a condition at ",
                                                engine_place(search->engine, state->forked_at), NULL)
                                  : NULL;
    state = driver_leave(driver);
    if (answer == SOLVER_SAT) return state;
    if (reason) report_stuck(search->report, state, (ProtobufCBinaryData){0}, reason);
    if (reason || answer == SOLVER_UNSAT) {
        state_free(state);
        return NULL;
    }
    if (!is_stopped(search)) state->effort = effort;
    search_add(search, state, (struct placement){0});
    return NULL;
}

/* A loop that leaves a sibling behind for each byte of a long input would have them all stored, each at the
 * cost of its depth. So deep siblings that end at once go first, and now and then one is tried for that. */
static bool goes_first(const struct search *search, const struct state *sibling) {
    enum { SHALLOW = 256, TRIED_EVERY = 61 };
    uint32_t depth = lineage_depth(sibling->lineage);
    return depth > SHALLOW &&
           (depth % TRIED_EVERY == 0 || dead_ends_have(&search->dead_ends, sibling->address));
}

/* Returns whether another state should have a turn now. */
static bool advance(struct search *search, uint64_t last_block, uint64_t first_expense) {
    struct driver *driver = search->engine->driver;
    uint64_t blocks = last_block - driver->state->block_count;
    if (search->plan.rules) blocks = MIN(blocks, rulings_horizon(search));
    if (targets_watch_blocks(search->plan.targets)) blocks = 1;
    if (!driver->state->checkpoint) startup_watch(search->startup);
    uint64_t distance = driver->state->block_count + driver->bytes_matched;
    const struct layer *layer = engine_step(search->engine, MIN(blocks, (uint64_t)STEP_BLOCKS));
    if (search->tactics)
        tactics_travel(search->tactics, driver->state->block_count + driver->bytes_matched - distance);
    if (layer == &vex_layer && search->plan.spec->board && !search->budget->blocks)
        waiting_prune(search->engine);
    if (layer == &vex_layer && search->plan.merges && !search->budget->blocks)
        search->merges += diamonds_merge(search->diamonds);
    if (layer == &vex_layer && search->plan.rules && !search->budget->blocks) rulings_merge_fork(search);
    const struct state *sibling =
        driver->siblings->len ? driver->siblings->pdata[driver->siblings->len - 1] : NULL;
    /* A summary forks at its own address, so where it has returned to tells its callers apart. */
    bool yields = adopt_siblings(search, layer == &hook_layer ? driver->machine.address : 0);
    if (!sibling || search->budget->blocks) return false;
    if (search->plan.order == ORDER_DEPTH_FIRST) return goes_first(search, sibling);
    enum next next = search->tactics ? tactics_after_fork(search->tactics, sibling) : NEXT_FAIRLY;
    if (next != NEXT_FAIRLY) return next == NEXT_SIBLING;
    return yields || search->plan.order == ORDER_BREADTH_FIRST ||
           driver->state->expense - first_expense >= TURN_UNITS;
}

/* Summaries and symbols make blocks far slower, so in the fair order a turn is also measured by its work. */
static uint64_t turn_units(const struct search *search, uint64_t start) {
    if (search->plan.order != ORDER_FAIR || search->budget->blocks) return 0;
    return (driver_work(search->engine->driver) - start) / UNIT_WORK;
}

/* A turn in the fair order is short, and what follows would depend on the clock if that could end it. */
static bool must_end_turn(struct search *search) {
    if (search->budget->blocks) return false;
    return needs_collecting(search) ||
           (search->plan.order == ORDER_FAIR ? must_stop(search) : must_pause(search));
}

/* Consumes the state. */
static void run_turn(struct search *search, struct state *state) {
    struct driver *driver = search->engine->driver;
    bool is_scouted = false;
    if (path_is_pending(state->path)) state = settle(search, state, &is_scouted);
    if (!state) return;
    if (search->seeding && !search->budget->blocks)
        state = seeding_begin_turn(search->seeding, state);
    else if (search->plan.rules)
        rulings_gather(search, state);

    uint64_t first_block = state->block_count, first_expense = state->expense;
    uint64_t last_block = first_block + (search->budget->blocks ? search->budget->blocks : TURN_BLOCKS);
    uint64_t depth = depth_units(search, state);
    frontier_charge(search->frontier, depth);
    driver_enter(driver, state);
    bool yields = false, gives_way = false, is_long = false;
    uint64_t reached = first_block, charged_units = 0;
    uint64_t start = driver_work(driver);
    while (!finish(search)) {
        if (yields) {
            bool stays = g_bit_storage(depth_units(search, driver->state)) == g_bit_storage(depth);
            search_add(search, driver_leave(driver),
                       (struct placement){.has_run = stays,
                                          .gives_way = gives_way,
                                          .is_spinning = reached >= last_block || is_long});
            break;
        }
        yields = gives_way = advance(search, last_block, first_expense);
        reached = driver->state->block_count;
        is_long = !yields && turn_units(search, start) >= TURN_UNITS;
        charged_units = driver->state->expense - first_expense;
        /* Its model probably leads to a find, and its siblings are as hard as it was. */
        if (is_scouted && reached - first_block < SCOUT_BLOCKS) yields = gives_way = is_long = false;
        yields |= reached >= last_block || is_long || must_end_turn(search);
    }
    uint64_t units = turn_units(search, start);
    frontier_charge(search->frontier,
                    MAX((reached - first_block) / STEP_BLOCKS, units - MIN(units, charged_units)));
}

static void give_turn(struct search *search, struct entry *entry) {
    if (entry->ticket) report_consume(search->report, entry);
    if (search->tactics) tactics_begin_turn(search->tactics, entry);
    struct state *state = entry->state;
    g_free(entry);
    uint64_t address = state->address, forks = search->engine->driver->forks;
    size_t held = frontier_size(search->frontier);
    run_turn(search, state);
    bool has_forked = search->engine->driver->forks != forks;
    if (has_forked || frontier_size(search->frontier) <= held)
        dead_ends_note(&search->dead_ends, address, !has_forked);
    if (search->tactics) tactics_end_turn(search->tactics);
}

/* Each state that is held now runs for the budget's blocks, and its successors wait. */
static void step_each(struct search *search) {
    if (search->seeding) seeding_flush(search->seeding);
    g_autoptr(GPtrArray) round = g_ptr_array_new();
    for (const GList *link = frontier_newest(search->frontier); link; link = link->prev)
        g_ptr_array_add(round, link->data);
    for (unsigned left = round->len; left > 0 && !is_stopped(search); left--) {
        struct entry *entry = round->pdata[left - 1];
        if (search->seeding) seeding_forget(search->seeding, entry);
        frontier_remove(search->frontier, entry);
        trail_fold(entry->state, search->engine->driver->machine.pool);
        give_turn(search, entry);
        if (needs_collecting(search)) search_collect(search);
    }
}

static void give_seeded_turn(struct search *search) {
    struct entry *entry = seeding_pop(search->seeding);
    if (entry) give_turn(search, entry);
    seeding_end_turn(search->seeding);
}

bool search_run(struct search *search, const struct budget *budget) {
    search->budget = budget;
    search->engine->progress = budget->progress;
    search->is_over = !budget->microseconds;
    search->deadline = g_get_monotonic_time() + MIN(budget->microseconds, G_MAXINT64 / 2);
    solver_set_stop(search->engine->driver->solver, is_stopped, search);
    uint64_t last_find = budget->finds ? search->finds + budget->finds : UINT64_MAX;
    if (budget->blocks) step_each(search);
    while (!budget->blocks && frontier_size(search->frontier)) {
        if (search->seeding)
            give_seeded_turn(search);
        else
            give_turn(search, search->plan.rules ? rulings_pop(search) : search_pop(search));
        if (needs_collecting(search)) search_collect(search);
        if (search->finds >= last_find || must_pause(search)) break;
    }
    search->budget = NULL;
    return search->finds >= last_find || report_size(search->report) > REPORT_BYTES;
}
