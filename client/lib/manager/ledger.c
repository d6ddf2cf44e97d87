/* What a manager has shown. The reasons are worded by the coordinator's code, as for any job. */
#include "client/lib/manager/manager.h"
#include "worker/state/indexing.h"

enum { STOPS_SHOWN = 20 };

static void clear_stop(gpointer stop) { g_ref_string_release(((struct stop *)stop)->text); }

static GHashTable *text_set(GHashTable *original) {
    GHashTable *set = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GHashTableIter texts;
    if (original) g_hash_table_iter_init(&texts, original);
    for (gpointer text; original && g_hash_table_iter_next(&texts, &text, NULL);)
        g_hash_table_add(set, g_strdup(text));
    return set;
}

static void add_stop(struct ledger *ledger, Pb__Category category, const char *text, uint64_t count) {
    struct stop stop = {category, g_ref_string_new_intern(text), count};
    g_array_append_val(ledger->stops, stop);
    ledger->now.stops = ledger->stops->len;
}

void ledger_init(struct ledger *ledger, const struct ledger *original) {
    *ledger = original ? *original : (struct ledger){0};
    ledger->stored = (struct accounts){0};
    ledger->assumes = text_set(ledger->assumes);
    ledger->find_assumes = text_set(ledger->find_assumes);
    ledger->stops = g_array_new(false, false, sizeof(struct stop));
    g_array_set_clear_func(ledger->stops, clear_stop);
    for (guint i = 0; original && i < original->stops->len; i++) {
        const struct stop *stop = &g_array_index(original->stops, struct stop, i);
        add_stop(ledger, stop->category, stop->text, stop->count);
    }
}

void ledger_release(struct ledger *ledger) {
    g_array_unref(ledger->stops);
    g_hash_table_unref(ledger->assumes);
    g_hash_table_unref(ledger->find_assumes);
}

void ledger_roll_back(struct ledger *ledger, const struct accounts *earlier) {
    ledger->now = *earlier;
    g_array_set_size(ledger->stops, (guint)earlier->stops);
}

void ledger_count(struct ledger *ledger, Pb__Category category, const char *reason) {
    ledger->now.filed[category]++;
    if (category >= PB__CATEGORY__CATEGORY_ERRORED) add_stop(ledger, category, reason, 1);
}

void ledger_assume(struct ledger *ledger, const char *text, bool is_of_find) {
    if (!g_hash_table_contains(ledger->assumes, text)) g_hash_table_add(ledger->assumes, g_strdup(text));
    if (is_of_find) g_hash_table_add(ledger->find_assumes, g_strdup(text));
}

void ledger_assume_as(struct ledger *ledger, const struct warren_state *state, bool is_find) {
    const char *text = NULL;
    /* That some other path went through an absolute address takes nothing from the verdict. */
    for (size_t i = 0; (text = warren_state_assumes(state, i)); i++)
        if (is_find || !g_str_equal(text, ASSUMES_ABSOLUTE_ADDRESS)) ledger_assume(ledger, text, is_find);
}

void ledger_file(struct ledger *ledger, struct warren_state *state, Pb__Category category,
                 const char *reason) {
    state->category = category;
    ledger_count(ledger, category, reason);
    ledger_assume_as(ledger, state, category == PB__CATEGORY__CATEGORY_FOUND);
}

void ledger_file_unsat(struct ledger *ledger, struct warren_state *state) {
    state->category = PB__CATEGORY__CATEGORY_DEADENDED;
    ledger_assume_as(ledger, state, false);
}

static guint hash_progress(gconstpointer handle) {
    const struct state *state = ((const struct warren_state *)handle)->state;
    return g_direct_hash(state->lineage) + (guint)state->block_count;
}

/* A copy stands for its original, since any change to it is among its assumptions. */
static gboolean same_progress(gconstpointer left, gconstpointer right) {
    const struct warren_state *a = left, *b = right;
    return a->state->lineage == b->state->lineage && a->state->block_count == b->state->block_count;
}

void ledger_compare(struct ledger *ledger, struct warren_state *const *given, size_t given_count,
                    const struct warren_state_list *results) {
    g_autoptr(GHashTable) kept = g_hash_table_new(hash_progress, same_progress);
    for (size_t i = 0; i < results->count; i++) g_hash_table_add(kept, results->items[i]);
    size_t missing = 0;
    bool is_unexplored = false;
    for (size_t i = 0; i < given_count; i++) {
        if (g_hash_table_contains(kept, given[i])) continue;
        missing++;
        is_unexplored |= given[i]->category == PB__CATEGORY__CATEGORY_ACTIVE;
    }
    if (is_unexplored && missing + results->count > given_count)
        ledger_assume(ledger, ASSUMES_REPLACED, false);
}

void ledger_load(struct ledger *ledger, const Pb__JobRecord *record, const Pb__JobStatus *status) {
    bool has_new_finds =
        record->filed[PB__CATEGORY__CATEGORY_FOUND] > ledger->now.filed[PB__CATEGORY__CATEGORY_FOUND];
    memcpy(ledger->now.filed, record->filed, sizeof ledger->now.filed);
    ledger->now.abandoned = record->abandoned;
    g_array_set_size(ledger->stops, 0);
    ledger->now.stops = 0;
    for (size_t i = 0; i < status->n_stops; i++)
        add_stop(ledger, status->stops[i]->category, status->stops[i]->text, status->stops[i]->count);
    for (size_t i = 0; i < status->n_assumes; i++) ledger_assume(ledger, status->assumes[i], has_new_finds);
    for (size_t i = 0; i < status->n_path_assumes; i++) ledger_assume(ledger, status->path_assumes[i], false);
}

/* ---- The result ---- */

static int by_cause(const void *left, const void *right) {
    const struct stop *a = left, *b = right;
    return a->category != b->category ? (int)a->category - (int)b->category : strcmp(a->text, b->text);
}

static int by_count(const void *left, const void *right) {
    uint64_t a = (*(Pb__Reason *const *)left)->count, b = (*(Pb__Reason *const *)right)->count;
    return (a < b) - (a > b);
}

Pb__Reason **ledger_stops(const struct ledger *ledger, size_t first, size_t *count, struct arena *arena) {
    size_t given = ledger->stops->len - first;
    struct stop *stops = ARENA_NEW(arena, struct stop, given + 1);
    for (size_t i = 0; i < given; i++) stops[i] = g_array_index(ledger->stops, struct stop, first + i);
    qsort(stops, given, sizeof *stops, by_cause);
    Pb__Reason **reasons = ARENA_NEW(arena, Pb__Reason *, given + 1);
    *count = 0;
    for (size_t i = 0; i < given; i++) {
        if (!i || by_cause(&stops[i - 1], &stops[i]))
            reasons[(*count)++] = arena_message(arena, &pb__reason__descriptor);
        Pb__Reason *reason = reasons[*count - 1];
        reason->category = stops[i].category;
        reason->text = stops[i].text;
        reason->count += stops[i].count;
    }
    qsort(reasons, *count, sizeof *reasons, by_count);
    return reasons;
}

static void give_reasons(Pb__JobStatus *status, const struct warren_manager *manager, struct arena *arena) {
    Pb__JobRecord record = PB__JOB_RECORD__INIT;
    record.stashes = ARENA_NEW(arena, Pb__Stash *, manager->stashes->len);
    for (guint i = 0; i < manager->stashes->len; i++) {
        const struct stash *own = manager->stashes->pdata[i];
        Pb__StateList *list = arena_message(arena, &pb__state_list__descriptor);
        list->count = g_str_equal(own->name, STASH_ACTIVE) || g_str_equal(own->name, manager->last_run)
                          ? rope_count(own->states)
                          : rope_unexplored(own->states);
        Pb__Stash *stash = record.stashes[record.n_stashes++] = arena_message(arena, &pb__stash__descriptor);
        stash->name = own->name;
        stash->n_lists = 1;
        stash->lists = arena_copy(arena, &list, sizeof list);
    }
    record.abandoned = manager->ledger.now.abandoned;
    record.n_filed = CATEGORY_COUNT;
    record.filed = (uint64_t *)manager->ledger.now.filed;
    status->stops = ledger_stops(&manager->ledger, 0, &status->n_stops, arena);
    status->n_stops = MIN(status->n_stops, (size_t)STOPS_SHOWN);
    status_give_reasons(&record, status, arena);
}

static gint by_text(gconstpointer left, gconstpointer right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* `texts` are the reasons and then the assumptions, each list ended by NULL. */
static struct warren_result *pack_result(const GPtrArray *texts, size_t reason_count) {
    size_t size = sizeof(struct warren_result) + texts->len * sizeof(char *), offset = size;
    for (guint i = 0; i < texts->len; i++) size += texts->pdata[i] ? strlen(texts->pdata[i]) + 1 : 0;
    struct warren_result *result = g_malloc0(size);
    const char **pointers = (const char **)(result + 1);
    for (guint i = 0; i < texts->len; i++) {
        if (!texts->pdata[i]) continue;
        pointers[i] = (char *)result + offset;
        offset += g_strlcpy((char *)result + offset, texts->pdata[i], size - offset) + 1;
    }
    result->reasons = pointers;
    result->assumes = pointers + reason_count + 1;
    return result;
}

struct warren_error *warren_manager_result(struct warren_result **result, struct warren_manager *manager) {
    API_NOT_NULL(result);
    API_NOT_NULL(manager);
    API_TRY(manager_catch_up(NULL, manager));
    SCOPED_ARENA(arena);
    const struct ledger *ledger = &manager->ledger;
    uint64_t finds = ledger->now.filed[PB__CATEGORY__CATEGORY_FOUND] - ledger->earlier_finds;
    bool has_enough = ledger->wanted_finds && finds >= ledger->wanted_finds;
    Pb__JobStatus status = PB__JOB_STATUS__INIT;
    if (!has_enough) give_reasons(&status, manager, &arena);

    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    for (size_t i = 0; i < status.n_reasons; i++) g_ptr_array_add(texts, status.reasons[i]);
    g_ptr_array_add(texts, NULL);
    GHashTableIter assumes;
    g_hash_table_iter_init(&assumes, has_enough ? ledger->find_assumes : ledger->assumes);
    for (gpointer text; g_hash_table_iter_next(&assumes, &text, NULL);) g_ptr_array_add(texts, text);
    bool has_ended_none =
        memcmp(ledger->now.filed, (uint64_t[CATEGORY_COUNT]){0}, sizeof ledger->now.filed) == 0;
    if (has_ended_none && texts->len == 1)
        g_ptr_array_add(texts, ASSUMES_LATE_START); /* it was given no state */
    qsort(texts->pdata + status.n_reasons + 1, texts->len - status.n_reasons - 1, sizeof(char *), by_text);
    g_ptr_array_add(texts, NULL);

    *result = pack_result(texts, status.n_reasons);
    (*result)->complete = !status.n_reasons;
    (*result)->verdict = finds ? WARREN_FOUND : status.n_reasons ? WARREN_INCOMPLETE : WARREN_EXHAUSTED;
    return NULL;
}
