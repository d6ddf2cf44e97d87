#include "coordinator/stash/rearrange.h"

#include "coordinator/stash/blobs.h"
#include "coordinator/stash/control.h"
#include "coordinator/stash/states.h"
#include "coordinator/stash/tally.h"

#include <string.h>

struct work {
    struct job *job;
    const Pb__Rearrange *request;
    GHashTable *lists;   /* number -> Pb__StateList *: those of the stashes */
    GPtrArray *pieces;   /* all of them, by list and then by index */
    GHashTable *entries; /* a piece that does not keep its list -> its states' ids */
    GArray *staged;      /* Pb__Category of each staged state, this request's included */
};

static bool refuse(GError **error, const char *what) {
    return error_set(error, ERROR_INPUT, "the plan for the stashes %s", what);
}

static Pb__StateList *list_of(const struct work *work, const Pb__Piece *piece) {
    return piece->list ? g_hash_table_lookup(work->lists, &piece->list) : work->job->record->staged;
}

static Pb__Category category_in(const struct work *work, const Pb__Piece *piece, uint64_t index) {
    return piece->list ? list_of(work, piece)->category
                       : g_array_index(work->staged, Pb__Category, piece->first + index);
}

/* ---- Checking ---- */

static gint by_place(gconstpointer left, gconstpointer right) {
    const Pb__Piece *a = *(Pb__Piece *const *)left, *b = *(Pb__Piece *const *)right;
    return a->list != b->list ? (a->list > b->list) - (a->list < b->list)
                              : (a->first > b->first) - (a->first < b->first);
}

static void survey(struct work *work) {
    const Pb__JobRecord *record = work->job->record;
    const Pb__Rearrange *request = work->request;
    for (size_t i = 0; i < record->n_stashes; i++)
        for (size_t j = 0; j < record->stashes[i]->n_lists; j++)
            g_hash_table_insert(work->lists, &record->stashes[i]->lists[j]->number,
                                record->stashes[i]->lists[j]);
    for (size_t i = 0; i < request->n_stashes; i++)
        for (size_t j = 0; j < request->stashes[i]->n_pieces; j++)
            g_ptr_array_add(work->pieces, request->stashes[i]->pieces[j]);
    g_ptr_array_sort(work->pieces, by_place);

    struct list_reader reader = {.job = work->job, .list = record->staged};
    struct entry entry;
    while (request->continues && record->staged && reader.passed < record->staged->count &&
           stash_list_read(&reader, reader.passed, 1, &entry)) {
        const Pb__StoredState *state = states_load(work->job, entry.state);
        Pb__Category category = state ? state->category : PB__CATEGORY__CATEGORY_ERRORED;
        g_array_append_val(work->staged, category);
    }
    for (size_t i = 0; i < request->additions->n_successors; i++)
        g_array_append_val(work->staged, request->additions->successors[i]->category);
}

static bool check_pieces(const struct work *work, GError **error) {
    uint64_t kept = 0;
    for (guint i = 0; i < work->pieces->len; i++) {
        const Pb__Piece *piece = work->pieces->pdata[i], *before = i ? work->pieces->pdata[i - 1] : NULL;
        const Pb__StateList *list = list_of(work, piece);
        uint64_t size = !piece->list ? work->staged->len : list ? list->count : 0;
        if (!piece->count || piece->first >= size || piece->count > size - piece->first)
            return refuse(error, "names states that are not there");
        if (before && before->list == piece->list && before->first + before->count > piece->first)
            return refuse(error, "names a state twice");
        if (piece->keeps && (!piece->list || piece->list == kept))
            return refuse(error, "keeps a list that it cannot");
        if (piece->keeps) kept = piece->list;
    }
    return true;
}

static bool check_stash(const struct work *work, size_t index, bool is_source, GError **error) {
    const Pb__StashPlan *plan = work->request->stashes[index];
    if (!stash_check_name(plan->name, error)) return false;
    for (size_t i = 0; i < index; i++)
        if (strcmp(work->request->stashes[i]->name, plan->name) == 0)
            return refuse(error, "names a stash twice");
    for (size_t i = 0; is_source && i < plan->n_pieces; i++)
        for (uint64_t k = 0; k < (plan->pieces[i]->list ? 1 : plan->pieces[i]->count); k++)
            if (category_in(work, plan->pieces[i], k) != PB__CATEGORY__CATEGORY_ACTIVE)
                return refuse(error, "would have paths that have ended be active");
    return true;
}

/* Whether workers would file paths that have ended in the stash that they explore. */
static bool feeds_itself(const char *source, const char *find_stash, const char *avoid_stash) {
    for (Pb__Category category = PB__CATEGORY__CATEGORY_DEADENDED; (int)category < CATEGORY_COUNT; category++)
        if (strcmp(source, stash_for_category(category)) == 0) return true;
    return g_strv_contains((const char *[]){find_stash, avoid_stash, STASH_HOOKED, NULL}, source);
}

static bool check_plan(const struct work *work, GError **error) {
    const Pb__Rearrange *request = work->request;
    const Pb__Aim *aim = request->aim;
    size_t source = aim ? aim->source : 0;
    if (request->n_stashes > STASH_LIMIT || source >= request->n_stashes ||
        request->n_filed > CATEGORY_COUNT || strcmp(request->stashes[0]->name, STASH_ACTIVE) != 0)
        return refuse(error, "must begin with `active`, and keep within the limits");
    if (!check_pieces(work, error)) return false;
    for (size_t i = 0; i < request->n_stashes; i++)
        if (!check_stash(work, i, i == source, error)) return false;
    for (size_t i = 0; i < request->n_stops; i++)
        if ((unsigned)request->stops[i]->category >= CATEGORY_COUNT)
            return refuse(error, "has an unknown category");
    const Pb__JobSpec *spec = aim ? arena_unpack(&work->job->catalog->scratch, &pb__job_spec__descriptor,
                                                 aim->spec.data, aim->spec.len)
                                  : NULL;
    if (aim && !(spec && spec->program)) return refuse(error, "aims at no program");
    return !aim || (stash_check_name(aim->find_stash, error) && stash_check_name(aim->avoid_stash, error) &&
                    (!feeds_itself(request->stashes[source]->name, aim->find_stash, aim->avoid_stash) ||
                     refuse(error, "explores a stash of results")));
}

/* ---- Applying ---- */

static void stage(struct job *job, const Pb__Rearrange *request) {
    Pb__JobRecord *record = job->record;
    if (record->staged && !request->continues) stash_list_discard(job, g_steal_pointer(&record->staged));
    if (!record->staged) record->staged = stash_list_new(job, PB__CATEGORY__CATEGORY_ACTIVE);
    states_begin_report(job, request->additions);
    for (size_t i = 0; i < request->additions->n_successors; i++) {
        uint64_t id = states_add(job, request->additions->successors[i]);
        entries_insert(job, record->staged, (struct entry){0, record->staged->end, id}, 1);
    }
}

static void read_range(struct list_reader *reader, uint64_t first, uint64_t end, GArray *entries) {
    for (struct entry entry; first < end && stash_list_read(reader, first, 1, &entry); first++)
        g_array_append_val(entries, entry);
}

/* Takes out of one list the pieces that leave it. If a piece keeps the list, what is in no piece leaves too.
 * All is read first, since taking entries out changes the indices. */
static void take_apart(struct work *work, Pb__Piece *const *pieces, size_t count) {
    struct job *job = work->job;
    Pb__StateList *list = list_of(work, pieces[0]);
    struct list_reader reader = {.job = job, .list = list};
    g_autoptr(GArray) rest = g_array_new(false, false, sizeof(struct entry));
    bool is_kept = false;
    for (size_t i = 0; i < count; i++) is_kept |= pieces[i]->keeps;
    uint64_t end = 0;
    for (size_t i = 0; i < count; i++) {
        if (is_kept) read_range(&reader, end, pieces[i]->first, rest);
        end = pieces[i]->first + pieces[i]->count;
        if (pieces[i]->keeps) continue;
        GArray *entries = g_array_new(false, false, sizeof(struct entry));
        read_range(&reader, pieces[i]->first, end, entries);
        g_hash_table_insert(work->entries, pieces[i], entries);
    }
    if (is_kept) read_range(&reader, end, list->count, rest);

    for (size_t i = 0; i < count; i++) {
        const GArray *entries = g_hash_table_lookup(work->entries, pieces[i]);
        for (guint k = 0; entries && k < entries->len; k++)
            entries_remove(job, list, g_array_index(entries, struct entry, k));
    }
    if (!rest->len) return;
    Pb__StateList *dropped = stash_list_new(job, list->category);
    for (guint k = 0; k < rest->len; k++) {
        entries_remove(job, list, g_array_index(rest, struct entry, k));
        entries_insert(job, dropped, g_array_index(rest, struct entry, k), 1);
    }
    stash_list_discard(job, dropped);
}

/* A kept list is never added to: its ranks could put the newcomers first. */
static Pb__Stash *put_together(struct work *work, const Pb__StashPlan *plan) {
    struct job *job = work->job;
    Pb__Stash *stash = message_new(&pb__stash__descriptor);
    stash->name = g_strdup(plan->name);
    Pb__StateList *tail = NULL;
    for (size_t i = 0; i < plan->n_pieces; i++) {
        const Pb__Piece *piece = plan->pieces[i];
        const GArray *entries = g_hash_table_lookup(work->entries, piece);
        if (piece->keeps) MESSAGE_APPEND(stash, lists, list_of(work, piece));
        if (piece->keeps) tail = NULL;
        for (guint k = 0; entries && k < entries->len; k++) {
            Pb__Category category = category_in(work, piece, k);
            if (!tail || tail->category != category) {
                tail = stash_list_new(job, category);
                MESSAGE_APPEND(stash, lists, tail);
            }
            uint64_t state = g_array_index(entries, struct entry, k).state;
            entries_insert(job, tail, (struct entry){0, job_next_serial(job), state}, 1);
        }
    }
    return stash;
}

static void replace_stashes(struct work *work) {
    struct job *job = work->job;
    Pb__JobRecord *record = job->record;
    Pb__Piece *const *pieces = (Pb__Piece *const *)work->pieces->pdata;
    for (size_t first = 0, end = 0; first < work->pieces->len; first = end) {
        while (end < work->pieces->len && pieces[end]->list == pieces[first]->list) end++;
        take_apart(work, pieces + first, end - first);
    }
    for (size_t i = 0; i < record->n_stashes; i++) {
        record->stashes[i]->n_lists = 0;
        pb__stash__free_unpacked(record->stashes[i], NULL);
    }
    record->n_stashes = record->source = 0;
    for (size_t i = 0; i < work->request->n_stashes; i++) {
        Pb__Stash *stash = put_together(work, work->request->stashes[i]);
        MESSAGE_APPEND(record, stashes, stash);
    }

    for (guint i = 0; i < work->pieces->len; i++)
        if (pieces[i]->keeps) g_hash_table_remove(work->lists, &pieces[i]->list);
    GHashTableIter left;
    g_hash_table_iter_init(&left, work->lists);
    for (gpointer list; g_hash_table_iter_next(&left, NULL, &list);) stash_list_discard(job, list);
    stash_list_discard(job, g_steal_pointer(&record->staged));
}

static void add_to_accounts(struct job *job, const Pb__Rearrange *request) {
    job->record->abandoned += request->abandoned;
    for (size_t i = 0; i < request->n_filed; i++) job->record->filed[i] += request->filed[i];
    for (size_t i = 0; i < request->n_stops; i++)
        tally_reason(job, request->stops[i]->category, request->stops[i]->text, request->stops[i]->count);
}

static void free_entries(gpointer entries) { g_array_unref(entries); }

bool rearrange(struct job *job, const Pb__Rearrange *request, GError **error) {
    if (!request->additions || request->additions->n_endings) return refuse(error, "lacks sound additions");
    if (!states_check(job, request->additions, error)) return false;
    g_autoptr(GHashTable) lists = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GHashTable) entries = g_hash_table_new_full(NULL, NULL, NULL, free_entries);
    g_autoptr(GPtrArray) pieces = g_ptr_array_new();
    g_autoptr(GArray) staged = g_array_new(false, false, sizeof(Pb__Category));
    struct work work = {job, request, lists, pieces, entries, staged};
    if (request->n_stashes) survey(&work);
    if (request->n_stashes && !check_plan(&work, error)) return false;

    stage(job, request);
    if (request->n_stashes) {
        replace_stashes(&work);
        add_to_accounts(job, request);
        if (request->aim) control_aim(job, request->aim);
    }
    blobs_settle(job);
    if (job->record->hold != PB__HOLD__HOLD_CANCELLED) job->record->hold = PB__HOLD__HOLD_PAUSED;
    job->record->revision = request->next_revision;
    return true;
}
