/* The start of a search at full speed, in this process. Most searches end here, before workers could have
 * started.
 *
 * It is a worker's explorer, with this file in the coordinator's place: states go in as records, and come
 * back in reports. A search that keeps meeting this process's hooks stays here, where they cost no round
 * trip. */
#include "client/lib/manager/manager.h"
#include "client/lib/manager/parcel.h"

enum {
    SLICE = 5000,     /* microseconds, between looks at the callbacks */
    PATIENCE = 50000, /* of this thread's own, without a hook, before the workers take over */
    BACKLOG_LIMIT = 1 << 14,
    MEMORY_LIMIT = 256 << 20,
};

struct nearby {
    struct warren_manager *manager;
    const struct aim *aim;
    struct blob_set *blobs;
    struct explorer *explorer;
    struct parcel parcel;
    GHashTable *held; /* ticket -> GBytes *: the record of each state that the explorer has */
    struct warren_state_list hooked, left;
    uint64_t finds;
    size_t blob_bytes;
};

static void keep_blobs(struct nearby *nearby, const Pb__SimSuccessors *message) {
    for (size_t i = 0; i < message->n_blobs; i++) {
        blob_set_add(nearby->blobs, g_bytes_new(message->blobs[i]->data.data, message->blobs[i]->data.len));
        nearby->blob_bytes += message->blobs[i]->data.len;
    }
}

static void hold(struct nearby *nearby, uint64_t ticket, ProtobufCBinaryData record) {
    g_hash_table_insert(nearby->held, GSIZE_TO_POINTER(ticket), g_bytes_new(record.data, record.len));
}

/* Empties the list. */
static void hand_over(struct nearby *nearby, struct warren_state_list *states) {
    g_autofree struct parcel_item *items = g_new(struct parcel_item, states->count + 1);
    for (size_t i = 0; i < states->count; i++) {
        items[i] = (struct parcel_item){.state = states->items[i]};
        ledger_hand_over(&nearby->manager->ledger, states->items[i]);
    }
    for (size_t done = 0; done < states->count;) {
        const Pb__SimSuccessors *message = parcel_pack(&nearby->parcel, items + done, states->count - done);
        keep_blobs(nearby, message);
        for (size_t i = 0; i < message->n_successors; i++, done++) {
            ProtobufCBinaryData record = message->successors[i]->record;
            hold(nearby, explorer_adopt(nearby->explorer, record.data, record.len, NULL), record);
        }
    }
    state_list_clear(states);
}

static GBytes *fetch_blob(void *nearby, const struct blob_id *id, GError **error) {
    return blob_set_read(((struct nearby *)nearby)->blobs, (ProtobufCBinaryData){sizeof *id, (uint8_t *)id},
                         error);
}

static struct warren_error *file(struct nearby *nearby, const Pb__Successor *successor) {
    struct warren_manager *manager = nearby->manager;
    Pb__Category category = successor->category;
    if (g_str_equal(successor->stash, STASH_DROP)) {
        ledger_count(&manager->ledger, category, successor->summary->reason);
        return NULL;
    }
    g_autoptr(warren_state) state = NULL;
    API_TRY(parcel_open(&state, manager->project, successor, fetch_blob, nearby));
    if (category == PB__CATEGORY__CATEGORY_ACTIVE)
        return warren_state_list_append(successor->is_hooked ? &nearby->hooked : &nearby->left, state);
    if (category == PB__CATEGORY__CATEGORY_ERRORED) {
        g_autoptr(warren_error) error = parcel_error(successor->summary);
        return manager_record(manager, state, error, NULL);
    }
    nearby->finds += category == PB__CATEGORY__CATEGORY_FOUND;
    ledger_file(&manager->ledger, state, category, successor->summary->reason);
    manager_put(manager,
                *successor->stash                            ? successor->stash
                : category == PB__CATEGORY__CATEGORY_FOUND   ? nearby->aim->find_stash
                : category == PB__CATEGORY__CATEGORY_AVOIDED ? nearby->aim->avoid_stash
                                                             : stash_for_category(category),
                rope_of(&state, 1));
    return NULL;
}

/* A state that cannot be read is lost, but the others are not. */
static void file_or_lose(struct warren_error **first, struct nearby *nearby, const Pb__Successor *successor) {
    struct warren_error *error = file(nearby, successor);
    nearby->manager->ledger.now.abandoned += error != NULL;
    if (*first)
        warren_error_free(error);
    else
        *first = error;
}

static struct warren_error *take_report(struct nearby *nearby, size_t keep) {
    const Pb__SimSuccessors *report = explorer_report(nearby->explorer, keep);
    struct warren_error *error = NULL;
    keep_blobs(nearby, report);
    for (size_t i = 0; i < report->n_assumes; i++)
        ledger_assume(&nearby->manager->ledger, report->assumes[i], false);
    for (size_t i = 0; i < report->n_consumed; i++)
        g_hash_table_remove(nearby->held, GSIZE_TO_POINTER(report->consumed[i]));
    for (size_t i = 0; i < report->n_returned; i++) {
        Pb__Successor unchanged = PB__SUCCESSOR__INIT;
        GBytes *record = g_hash_table_lookup(nearby->held, GSIZE_TO_POINTER(report->returned[i]));
        unchanged.record.data = (uint8_t *)g_bytes_get_data(record, &unchanged.record.len);
        file_or_lose(&error, nearby, &unchanged);
        g_hash_table_remove(nearby->held, GSIZE_TO_POINTER(report->returned[i]));
    }
    for (size_t i = 0; i < report->n_successors; i++) {
        const Pb__Successor *successor = report->successors[i];
        if (successor->ticket)
            hold(nearby, successor->ticket, successor->record);
        else
            file_or_lose(&error, nearby, successor);
    }
    project_collect(nearby->manager->project);
    return error;
}

/* Whether the explorer's job still describes the search, after hooks have had their say. */
static bool can_go_on(const struct nearby *nearby) {
    for (size_t i = 0; i < nearby->left.count; i++)
        if (warren_state_is_local(nearby->left.items[i])) return false;
    g_autoptr(GArray) hooks = hooks_of_client(nearby->manager->project);
    const Pb__JobSpec *spec = &nearby->aim->spec;
    return hooks->len == spec->n_client_hooks &&
           (!hooks->len || memcmp(hooks->data, spec->client_hooks, hooks->len * sizeof(uint64_t)) == 0);
}

static struct warren_error *step_hooked(struct nearby *nearby) {
    while (nearby->hooked.count) {
        API_TRY(step_alone(&nearby->left, nearby->manager, nearby->hooked.items[nearby->hooked.count - 1]));
        warren_state_unref(nearby->hooked.items[--nearby->hooked.count]);
    }
    return NULL;
}

static bool has_enough(const struct nearby *nearby) {
    return nearby->aim->finds && nearby->finds >= nearby->aim->finds;
}

/* Not the wall's time: a machine that is busy has no room for workers either. */
static int64_t time_spent(void) {
    struct timespec spent;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &spent);
    return spent.tv_sec * G_USEC_PER_SEC + spent.tv_nsec / 1000;
}

static struct warren_error *explore(enum nearby_end *end, struct nearby *nearby) {
    struct warren_manager *manager = nearby->manager;
    const struct aim *aim = nearby->aim;
    for (int64_t deadline = time_spent() + PATIENCE;;) {
        hand_over(nearby, &nearby->left);
        struct budget budget = {SLICE, aim->finds ? aim->finds - nearby->finds : 0,
                                .stop = &manager->is_interrupted};
        bool is_due = explorer_run(nearby->explorer, &budget);
        if (is_due || aim->spec.n_client_hooks || !explorer_backlog(nearby->explorer))
            API_TRY(take_report(nearby, SIZE_MAX));
        if (has_enough(nearby)) return NULL;
        if (nearby->hooked.count) {
            API_TRY(step_hooked(nearby));
            if (!can_go_on(nearby)) return NULL;
            deadline = time_spent() + PATIENCE;
        }
        size_t backlog = explorer_backlog(nearby->explorer) + nearby->left.count;
        if (!backlog) return NULL;
        API_TRY(manager_poll(manager));
        size_t bytes = search_bytes(explorer_search(nearby->explorer)) + nearby->blob_bytes +
                       manager->project->driver->memory.bytes;
        if (search_needs_round(manager))
            *end = NEARBY_NEEDS_ROUND;
        else if (time_spent() >= deadline || backlog > BACKLOG_LIMIT || bytes > MEMORY_LIMIT)
            *end = NEARBY_OUTGROWN;
        if (*end != NEARBY_DONE) return NULL;
    }
}

static bool add_file(struct nearby *nearby, const Pb__JobFile *file, GError **error) {
    const struct blob *blob = blob_set_get(nearby->manager->project->blobs, file->blob, error);
    if (blob) blob_set_add(nearby->blobs, g_bytes_ref(blob->bytes));
    return blob != NULL;
}

static struct warren_error *start(struct nearby *nearby) {
    const Pb__JobSpec *spec = &nearby->aim->spec;
    GError *failure = NULL;
    bool has_files = add_file(nearby, spec->program, &failure);
    for (size_t i = 0; has_files && i < spec->n_libraries; i++)
        has_files = add_file(nearby, spec->libraries[i], &failure);
    if (has_files) nearby->explorer = explorer_new(spec, nearby->blobs, &failure);
    API_TRY(api_error_from(failure));
    g_autoptr(owned_rope) states = NULL;
    API_TRY(manager_read(&states, nearby->manager, nearby->aim->source));
    API_TRY(manager_list(&nearby->left, nearby->manager, states));
    manager_replace(nearby->manager, nearby->aim->source, states, NULL);
    return NULL;
}

/* Whatever has ended the search, its states go back to their stash. */
static struct warren_error *search(enum nearby_end *end, struct nearby *nearby) {
    struct warren_manager *manager = nearby->manager;
    manager_begin(manager);
    manager_forget_undo(manager);
    manager->walks++;
    g_autoptr(warren_error) error = explore(end, nearby);
    g_autoptr(warren_error) unread = take_report(nearby, 0);
    manager->walks--;
    manager_put(manager, nearby->aim->source,
                rope_join(rope_of_list(&nearby->hooked), rope_of_list(&nearby->left)));
    manager->expected = 0; /* a search forks and merges as it likes, and drops nothing */
    if (*end == NEARBY_OUTGROWN && (has_enough(nearby) || !(nearby->hooked.count + nearby->left.count)))
        *end = NEARBY_DONE;
    return manager_end(manager, error ? g_steal_pointer(&error) : g_steal_pointer(&unread), true);
}

struct warren_error *nearby_search(enum nearby_end *end, struct warren_manager *manager,
                                   const struct aim *aim) {
    struct nearby nearby = {manager, aim, blob_set_new(NULL, NULL),
                            .held = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref)};
    parcel_init(&nearby.parcel, manager->project);
    *end = NEARBY_DONE;
    struct warren_error *error = start(&nearby);
    if (!error) error = search(end, &nearby);
    state_list_clear(&nearby.hooked);
    state_list_clear(&nearby.left);
    g_hash_table_unref(nearby.held);
    parcel_release(&nearby.parcel);
    explorer_free(nearby.explorer);
    blob_set_free(nearby.blobs);
    return error;
}
