/* Writing a manager's stashes to its job, and reading them back.
 *
 * Each rope becomes pieces: of the job's lists where it still names them, and of newly staged states where it
 * has handles, or states that were changed. Afterwards every rope is made anew from the job's record. */
#include "client/lib/manager/depot.h"
#include "client/lib/manager/parcel.h"
#include "common/transport/random.h"

enum {
    BATCH = 4096,
    /* A piece keeps its list if it has this many states, and this share of its stash. Smaller ones are
     * joined, so a stash has few lists, and a state changes its list only a few times as the stash grows. */
    KEPT_STATES = 1024,
    KEPT_SHARE = 64,
};

/* ---- Reading ---- */

static struct rope *rope_of_stash(struct depot *depot, const Pb__Stash *stash) {
    struct rope *rope = NULL;
    for (size_t i = 0; i < stash->n_lists; i++) {
        const Pb__StateList *list = stash->lists[i];
        rope_append(&rope, rope_on_shelf(depot_shelf(depot, list), 0, list->count, list->category));
    }
    return rope;
}

static size_t load(struct warren_manager *manager, const Pb__JobRecord *record) {
    struct depot *depot = manager->depot;
    depot_drop_doomed(depot);
    for (guint i = 0; i < manager->stashes->len; i++) {
        struct stash *stash = manager->stashes->pdata[i];
        rope_release(g_steal_pointer(&stash->states));
        rope_release(g_steal_pointer(&stash->stored));
    }
    struct rope *hooked = NULL;
    for (size_t i = 0; i < record->n_stashes; i++) {
        const char *name = record->stashes[i]->name;
        struct rope *states = rope_of_stash(depot, record->stashes[i]);
        if (g_str_equal(name, STASH_ERRORED)) {
            rope_release(manager->stored_errors);
            manager->stored_errors = states;
        } else if (g_str_equal(name, STASH_HOOKED)) {
            hooked = states;
        } else if (states || i) { /* a job always has `active`, which the manager may lack */
            struct stash *stash = manager_ensure(manager, name);
            stash->stored = states;
            manager_put(manager, name, rope_share(states));
        }
    }
    size_t hooked_count = rope_count(hooked);
    struct stash *source = hooked ? manager_ensure(manager, stash_source(record)->name) : NULL;
    if (source) source->states = rope_join(hooked, source->states);

    g_ptr_array_set_size(manager->errors, (gint)rope_count(manager->stored_errors));
    manager->ledger.now.errors = manager->errors->len;
    depot->revision = record->revision;
    depot->find_limit = record->find_limit;
    depot->stash_count = manager->stashes->len;
    return hooked_count;
}

static const Pb__JobStatus *halt(struct depot *depot, struct arena *arena, GError **error) {
    const Pb__JobStatus *status = client_status(depot->client, depot->job, arena, error);
    if (!status || (status->phase != PB__PHASE__PHASE_RUNNING && status->phase != PB__PHASE__PHASE_DISK_FULL))
        return status;
    depot->was_running |= !depot->stash_count;
    return client_control(depot->client, depot->job, PB__ACTION__ACTION_PAUSE, NULL, error)
               ? client_status(depot->client, depot->job, arena, error)
               : NULL;
}

struct warren_error *manager_catch_up(size_t *hooked, struct warren_manager *manager) {
    struct depot *depot = manager->depot;
    if (!depot || !depot->is_behind) return NULL;
    SCOPED_ARENA(arena);
    GError *failure = NULL;
    const Pb__JobStatus *status = halt(depot, &arena, &failure);
    const Pb__JobRecord *record = status ? client_record(depot->client, depot->job, &arena, &failure) : NULL;
    if (!record) return api_error_from(failure);

    bool has_changed = !depot->doubt.is_there;
    if (depot->doubt.is_there && record->revision == depot->doubt.revision) {
        depot->revision = record->revision;
        has_changed = depot->doubt.is_final;
    }
    depot->is_behind = depot->doubt.is_there = false;
    if (!has_changed) return NULL;
    ledger_load(&manager->ledger, record, status);
    manager->ledger.stored = manager->ledger.now;
    size_t count = load(manager, record);
    manager->ledger.stored.errors = manager->errors->len;
    if (hooked) *hooked = count;
    return NULL;
}

/* ---- Planning ---- */

/* A handle that must stay the same when its state gets a new place. */
struct carried {
    const struct stash *stash;
    size_t index;
    struct warren_state *state;
};

struct writer {
    struct warren_manager *manager;
    struct depot *depot;
    struct arena arena;
    struct parcel parcel;
    GArray *waiting; /* struct parcel_item: not yet sent */
    size_t staged;   /* those, and the ones sent */
    bool has_sent, has_changes;
    GPtrArray *plans;
    GPtrArray *pieces; /* of the stash that is being planned */
    GArray *carried;
};

static struct warren_error *send_request(struct writer *writer, Pb__Rearrange *request) {
    struct depot *depot = writer->depot;
    request->job = depot->job;
    request->revision = depot->revision;
    request->next_revision = random_id();
    request->continues = writer->has_sent;
    writer->has_sent = true;
    GError *failure = NULL;
    if (client_rearrange(depot->client, request, &failure)) {
        depot->revision = request->next_revision;
        g_array_remove_range(writer->waiting, 0, (guint)request->additions->n_successors);
        return NULL;
    }
    depot->is_behind = depot->doubt.is_there = true;
    depot->doubt.is_final = request->n_stashes;
    depot->doubt.revision = request->next_revision;
    return api_error_from(failure);
}

static Pb__SimSuccessors *pack_waiting(struct writer *writer) {
    return parcel_pack(&writer->parcel, (const struct parcel_item *)(void *)writer->waiting->data,
                       writer->waiting->len);
}

static struct warren_error *send_batch(struct writer *writer, Pb__SimSuccessors *batch) {
    Pb__Rearrange request = PB__REARRANGE__INIT;
    request.additions = batch;
    return send_request(writer, &request);
}

static void add_piece(struct writer *writer, uint64_t list, size_t first, size_t count) {
    Pb__Piece *last = writer->pieces->len ? writer->pieces->pdata[writer->pieces->len - 1] : NULL;
    if (!count) return;
    if (!last || last->list != list || last->first + last->count != first) {
        last = arena_message(&writer->arena, &pb__piece__descriptor);
        last->list = list;
        last->first = first;
        g_ptr_array_add(writer->pieces, last);
    }
    last->count += count;
}

static struct warren_error *stage(struct writer *writer, struct parcel_item item) {
    ledger_hand_over(&writer->manager->ledger, item.state);
    warren_state_ref(item.state);
    g_array_append_val(writer->waiting, item);
    add_piece(writer, 0, writer->staged++, 1);
    writer->has_changes = true;
    return writer->waiting->len < BATCH ? NULL : send_batch(writer, pack_waiting(writer));
}

static void carry(struct writer *writer, const struct stash *stash, size_t index,
                  struct warren_state *state) {
    struct carried carried = {stash, index, warren_state_ref(state)};
    g_array_append_val(writer->carried, carried);
}

static struct warren_error *plan_stored(struct writer *writer, const struct stash *stash,
                                        const struct rope *leaf, size_t start) {
    size_t next = leaf->first, end = leaf->first + leaf->count;
    const struct shelved *shelved = NULL;
    for (size_t index = next; (shelved = shelf_next(leaf->shelf, &index, end)); index++) {
        carry(writer, stash, start + index - leaf->first, shelved->state);
        if (shelved->state->changes == shelved->changes) continue;
        add_piece(writer, leaf->shelf->list, next, index - next);
        API_TRY(stage(writer, (struct parcel_item){shelved->state, leaf->category, NULL}));
        next = index + 1;
    }
    add_piece(writer, leaf->shelf->list, next, end - next);
    return NULL;
}

static bool is_in_job(const struct writer *writer, const struct rope *leaf) {
    return leaf->shelf && leaf->shelf->depot == writer->depot && !leaf->shelf->is_gone;
}

/* All that workers might be given must be active, whatever it was filed as before. */
static struct warren_error *plan_states(struct writer *writer, const struct stash *stash, bool is_source) {
    size_t start = 0;
    ROPE_EACH_LEAF (leaf, stash->states) {
        Pb__Category category = is_source ? PB__CATEGORY__CATEGORY_ACTIVE : leaf->category;
        bool stays = is_in_job(writer, leaf) && category == leaf->category;
        if (stays) API_TRY(plan_stored(writer, stash, leaf, start));
        for (size_t i = 0; !stays && i < leaf->count; i++) {
            g_autoptr(warren_state) state = NULL;
            API_TRY(rope_get(&state, leaf, i));
            carry(writer, stash, start + i, state);
            API_TRY(stage(writer, (struct parcel_item){state, category, NULL}));
        }
        start += leaf->count;
    }
    return NULL;
}

static struct warren_error *plan_errors(struct writer *writer) {
    struct warren_manager *manager = writer->manager;
    size_t index = 0;
    ROPE_EACH_LEAF (leaf, manager->stored_errors) {
        if (!is_in_job(writer, leaf)) continue;
        add_piece(writer, leaf->shelf->list, leaf->first, leaf->count);
        index += leaf->count;
    }
    for (; index < manager->errors->len; index++) {
        g_autoptr(warren_error_record) record = NULL;
        API_TRY(warren_manager_errored(&record, manager, index));
        API_TRY(stage(writer,
                      (struct parcel_item){warren_error_record_state(record), PB__CATEGORY__CATEGORY_ERRORED,
                                           warren_error_record_error(record)}));
    }
    return NULL;
}

static void end_plan(struct writer *writer, const char *name) {
    Pb__StashPlan *plan = arena_message(&writer->arena, &pb__stash_plan__descriptor);
    plan->name = (char *)name;
    plan->n_pieces = writer->pieces->len;
    plan->pieces = arena_copy(&writer->arena, writer->pieces->pdata, plan->n_pieces * sizeof *plan->pieces);
    g_ptr_array_set_size(writer->pieces, 0);
    g_ptr_array_add(writer->plans, plan);
}

static struct warren_error *plan_all(struct writer *writer, const char *source) {
    struct warren_manager *manager = writer->manager;
    const struct stash *active = manager_find(manager, STASH_ACTIVE);
    if (active) API_TRY(plan_states(writer, active, g_str_equal(source, STASH_ACTIVE)));
    end_plan(writer, STASH_ACTIVE);
    for (guint i = 0; i < manager->stashes->len; i++) {
        const struct stash *stash = manager->stashes->pdata[i];
        writer->has_changes |= stash->states != stash->stored;
        if (stash == active) continue;
        API_TRY(plan_states(writer, stash, g_str_equal(source, stash->name)));
        end_plan(writer, stash->name);
    }
    API_TRY(plan_errors(writer));
    end_plan(writer, STASH_ERRORED);
    return NULL;
}

static void doom(gpointer list G_GNUC_UNUSED, gpointer shelf, gpointer context G_GNUC_UNUSED) {
    ((struct shelf *)shelf)->is_doomed = true;
}

/* Chooses the pieces that keep their lists. A shelf outlives the write if all of it is such a piece. */
static void choose_keepers(struct writer *writer, const char *leased) {
    g_autoptr(GHashTable) largest = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_hash_table_foreach(writer->depot->shelves, doom, NULL);
    for (guint i = 0; i < writer->plans->len; i++) {
        const Pb__StashPlan *plan = writer->plans->pdata[i];
        size_t total = 0;
        for (size_t k = 0; k < plan->n_pieces; k++) total += plan->pieces[k]->count;
        for (size_t k = 0; k < plan->n_pieces; k++) {
            Pb__Piece *piece = plan->pieces[k], *rival = g_hash_table_lookup(largest, &piece->list);
            bool is_large = piece->count >= MAX((size_t)KEPT_STATES, total / KEPT_SHARE);
            if (!piece->list || !is_large || (rival && rival->count >= piece->count)) continue;
            if (rival) rival->keeps = false;
            piece->keeps = true;
            g_hash_table_replace(largest, &piece->list, piece);
            struct shelf *shelf = g_hash_table_lookup(writer->depot->shelves, &piece->list);
            shelf->is_doomed = piece->count < shelf->count || g_strcmp0(plan->name, leased) == 0;
        }
    }
}

/* Fetches what copies of the manager would otherwise lose. */
static struct warren_error *rescue(const struct depot *depot, const struct rope *states) {
    ROPE_EACH_LEAF (leaf, states) {
        bool is_at_risk = leaf->shelf && leaf->shelf->depot == depot && leaf->shelf->is_doomed;
        for (size_t i = 0; is_at_risk && i < leaf->count; i++) {
            g_autoptr(warren_state) state = NULL;
            API_TRY(rope_get(&state, leaf, i));
        }
    }
    return NULL;
}

static struct warren_error *rescue_readers(const struct depot *depot) {
    for (guint i = 0; i < depot->readers->len; i++) {
        struct warren_manager *reader = depot->readers->pdata[i];
        for (guint k = 0; k < reader->stashes->len; k++)
            API_TRY(rescue(depot, ((const struct stash *)reader->stashes->pdata[k])->states));
        size_t index = 0;
        ROPE_EACH_LEAF (leaf, reader->stored_errors) {
            for (size_t k = 0; leaf->shelf->depot == depot && leaf->shelf->is_doomed && k < leaf->count;
                 k++) {
                g_autoptr(warren_error_record) record = NULL;
                API_TRY(warren_manager_errored(&record, reader, index + k));
            }
            index += leaf->count;
        }
    }
    return NULL;
}

/* ---- Writing ---- */

static void add_accounts(struct writer *writer, Pb__Rearrange *request) {
    const struct ledger *ledger = &writer->manager->ledger;
    request->abandoned = ledger->now.abandoned - ledger->stored.abandoned;
    request->filed = ARENA_NEW(&writer->arena, uint64_t, CATEGORY_COUNT);
    for (; request->n_filed < CATEGORY_COUNT; request->n_filed++)
        request->filed[request->n_filed] =
            ledger->now.filed[request->n_filed] - ledger->stored.filed[request->n_filed];
    request->stops = ledger_stops(ledger, ledger->stored.stops, &request->n_stops, &writer->arena);

    guint count = 0;
    g_autofree gpointer *texts = g_hash_table_get_keys_as_array(ledger->assumes, &count);
    request->additions->n_assumes = count;
    request->additions->assumes = arena_copy(&writer->arena, texts, count * sizeof *texts);
}

static Pb__Aim *make_aim(struct writer *writer, const struct aim *aim) {
    Pb__Aim *message = arena_message(&writer->arena, &pb__aim__descriptor);
    message->spec = arena_pack(&writer->arena, &aim->spec.base);
    message->finds = aim->finds;
    message->find_stash = (char *)aim->find_stash;
    message->avoid_stash = (char *)aim->avoid_stash;
    while (!g_str_equal(((const Pb__StashPlan *)writer->plans->pdata[message->source])->name, aim->source))
        message->source++;
    return message;
}

static void put_back_handles(struct writer *writer) {
    for (guint i = 0; i < writer->carried->len; i++) {
        struct carried carried = g_array_index(writer->carried, struct carried, i);
        if (carried.index >= rope_count(carried.stash->states)) continue;
        const struct rope *leaf = rope_leaf(carried.stash->states, &carried.index);
        shelf_remember(leaf->shelf, leaf->first + carried.index, carried.state);
    }
    g_array_set_size(writer->carried, 0);
    depot_trim(writer->depot);
}

static struct warren_error *write_all(struct writer *writer, const struct aim *aim) {
    struct warren_manager *manager = writer->manager;
    struct depot *depot = writer->depot;
    API_TRY(plan_all(writer, aim ? aim->source : STASH_ACTIVE));
    if (!aim && !writer->has_changes && depot->stash_count == manager->stashes->len &&
        memcmp(&manager->ledger.now, &manager->ledger.stored, sizeof(struct accounts)) == 0)
        return NULL;
    choose_keepers(writer, aim ? aim->source : NULL);
    API_TRY(rescue_readers(depot));

    Pb__Rearrange request = PB__REARRANGE__INIT;
    while ((request.additions = pack_waiting(writer))->n_successors < writer->waiting->len)
        API_TRY(send_batch(writer, request.additions));
    request.n_stashes = writer->plans->len;
    request.stashes = (Pb__StashPlan **)writer->plans->pdata;
    request.aim = aim ? make_aim(writer, aim) : NULL;
    add_accounts(writer, &request);
    API_TRY(send_request(writer, &request));
    depot->is_behind = true;
    API_TRY(manager_catch_up(NULL, manager));
    put_back_handles(writer);
    return NULL;
}

static void clear_item(gpointer item) { warren_state_unref(((struct parcel_item *)item)->state); }
static void clear_carried(gpointer carried) { warren_state_unref(((struct carried *)carried)->state); }

struct warren_error *manager_sync(struct warren_manager *manager, const struct aim *aim) {
    API_TRY(manager_catch_up(NULL, manager));
    if (!manager->depot) {
        struct warren_manager_options options = manager->settings->options;
        options.coordinator = options.store = NULL; /* a copy has those of its original */
        API_TRY(depot_open(&manager->depot, manager->project, &options));
    }
    manager_forget_undo(manager);
    struct writer writer = {manager,
                            manager->depot,
                            .waiting = g_array_new(false, false, sizeof(struct parcel_item)),

                            .plans = g_ptr_array_new(),
                            .pieces = g_ptr_array_new(),
                            .carried = g_array_new(false, false, sizeof(struct carried))};
    g_array_set_clear_func(writer.waiting, clear_item);
    g_array_set_clear_func(writer.carried, clear_carried);
    parcel_init(&writer.parcel, manager->project);
    struct warren_error *error = write_all(&writer, aim);
    parcel_release(&writer.parcel);
    g_array_unref(writer.waiting);
    g_array_unref(writer.carried);

    g_ptr_array_unref(writer.plans);
    g_ptr_array_unref(writer.pieces);
    arena_release(&writer.arena);
    return error;
}

struct warren_error *warren_manager_sync(struct warren_manager *manager) {
    API_NOT_NULL(manager);
    API_REQUIRE(!manager->walks && !manager->project->callbacks,
                "it cannot be called from a callback that is given a state");
    API_REQUIRE(manager->depot && manager->depot->is_durable, "the manager has no `coordinator` or `store`");
    return manager_sync(manager, NULL);
}
