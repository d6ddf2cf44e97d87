#include "coordinator/stash/states.h"

#include "common/endings.h"
#include "common/stashes.h"
#include "coordinator/stash/blobs.h"
#include "coordinator/stash/tally.h"

#include <string.h>

enum {
    INLINE_LIMIT = BLOB_PIECE_SIZE / 2,
    CITATION_LIMIT = 1 << 19,
    REASON_LIMIT = 1 << 20,
    STATE_OVERHEAD = 88, /* its entry, keys and checksums, and LMDB's share */
};

static struct key state_key(const struct job *job, uint64_t id) {
    struct key key = job_key(job);
    key_add(&key, id, sizeof id);
    return key;
}

Pb__StoredState *states_find(struct job *job, uint64_t id, size_t *index, struct arena *arena) {
    struct store *store = job->catalog->store;
    struct key key = state_key(job, id);
    struct row row;
    if (!store_seek(store, TABLE_STATES, &key, JOB_PREFIX, &row)) return NULL;
    Pb__StoredState *state = store_unpack(store, &pb__stored_state__descriptor, row.value, arena);
    size_t count = state ? stored_state_count(state) : 0;
    uint64_t later = key_number(&row.key, JOB_PREFIX, sizeof id) - id;
    *index = count - 1 - later;
    return later < count && !(state->deleted >> *index & 1) ? state : NULL;
}

static Pb__StoredState *missing(struct job *job) {
    store_report_damage(job->catalog->store, "a state is missing");
    return NULL;
}

Pb__StoredState *states_load(struct job *job, uint64_t id) {
    size_t index = 0;
    Pb__StoredState *state = states_find(job, id, &index, &job->catalog->scratch);
    return state && !state->endings ? state : missing(job);
}

static bool check_successor(struct job *job, const Pb__Successor *successor, GHashTable *known_blobs,
                            GError **error) {
    const Pb__Summary *summary = successor->summary;
    bool is_active = successor->category == PB__CATEGORY__CATEGORY_ACTIVE;
    if ((unsigned)successor->category >= CATEGORY_COUNT || !summary || summary->n_blobs > CITATION_LIMIT ||
        strlen(summary->reason) > REASON_LIMIT || summary->base.n_unknown_fields)
        return error_set(error, ERROR_DAMAGED, "a successor has no sound category or summary");
    if ((is_active ? !successor->record.len : successor->ticket || successor->is_hooked) ||
        (successor->ticket && successor->is_hooked))
        return error_set(error, ERROR_DAMAGED, "a successor is neither active nor finished");
    if (*successor->stash &&
        (successor->category != PB__CATEGORY__CATEGORY_CUT || !stash_check_name(successor->stash, NULL) ||
         !stash_may_hold_cuts(successor->stash)))
        return error_set(error, ERROR_DAMAGED, "a successor names a stash that cannot hold it");
    for (size_t i = 0; i < summary->n_blobs; i++) {
        ProtobufCBinaryData id = summary->blobs[i];
        uint64_t size = 0;
        if (id.len != BLOB_ID_SIZE || (g_hash_table_add(known_blobs, id.data) && !blobs_size(job, id, &size)))
            return error_set(error, ERROR_DAMAGED, "a successor needs a blob that the job lacks");
    }
    return true;
}

bool states_check(struct job *job, const Pb__SimSuccessors *report, GError **error) {
    g_autoptr(GHashTable) known_blobs = g_hash_table_new(blob_id_hash, blob_id_equal);
    for (size_t i = 0; i < report->n_blobs; i++) {
        const Pb__Blob *blob = report->blobs[i];
        struct blob_id id = blob_id_of(blob->data.data, blob->data.len);
        if (blob->id.len != BLOB_ID_SIZE || !blob_id_equal(&id, blob->id.data))
            return error_set(error, ERROR_DAMAGED, "a blob's bytes do not match its id");
        g_hash_table_add(known_blobs, blob->id.data);
    }
    for (size_t i = 0; i < report->n_endings; i++)
        if (!endings_are_sound(report->endings[i]))
            return error_set(error, ERROR_DAMAGED, "its endings do not add up");
    for (size_t i = 0; i < report->n_successors; i++)
        if (!check_successor(job, report->successors[i], known_blobs, error)) return false;
    return true;
}

void states_begin_report(struct job *job, const Pb__SimSuccessors *report) {
    for (size_t i = 0; i < report->n_blobs; i++)
        blobs_offer(job, (const struct blob_id *)report->blobs[i]->id.data, report->blobs[i]->data);
    tally_report(job, report);
}

static void cite_blobs(struct job *job, const Pb__StoredState *state, int change) {
    for (size_t i = 0; state->summary && i < state->summary->n_blobs; i++)
        blobs_cite(job, state->summary->blobs[i], change);
    blobs_cite(job, state->record_blob, change);
    blobs_cite(job, state->outcome_blob, change);
}

static uint64_t footprint(const Pb__StoredState *state) {
    return pb__stored_state__get_packed_size(state) + STATE_OVERHEAD;
}

static uint64_t put_state(struct job *job, const Pb__StoredState *state) {
    uint64_t id = job_next_serial(job);
    struct key key = state_key(job, id);
    store_put_message(job->catalog->store, TABLE_STATES, &key, &state->base);
    cite_blobs(job, state, 1);
    job->record->bytes += footprint(state);
    return id;
}

/* Puts it in `stash`, or with NULL in the one for its category. */
static struct entry store_state(struct job *job, const Pb__StoredState *state, bool leased,
                                const char *stash) {
    Pb__JobRecord *record = job->record;
    uint64_t id = put_state(job, state);
    Pb__Category category = state->category;
    uint64_t earlier = record->filed[category]++;
    /* A manager names its stash of finds, and keeps them all there. */
    if (category == PB__CATEGORY__CATEGORY_FOUND && record->find_limit && earlier >= record->find_limit &&
        !*record->find_stash)
        stash = STASH_SURPLUS;
    struct entry entry = {category == PB__CATEGORY__CATEGORY_ACTIVE ? state->summary->rank : 0, id, id};
    if (leased)
        stash_add_leased(job, entry);
    else
        stash_append(job, stash ? stash : stash_in_job(record, category), category, entry, 1);
    if (category >= PB__CATEGORY__CATEGORY_ERRORED) tally_reason(job, category, state->summary->reason, 1);
    return entry;
}

/* Large bytes become a blob, which travels in parts. */
static void place(struct job *job, ProtobufCBinaryData bytes, ProtobufCBinaryData *inline_field,
                  ProtobufCBinaryData *blob_field, struct blob_id *id) {
    if (bytes.len <= INLINE_LIMIT) {
        *inline_field = bytes;
        return;
    }
    *id = blob_id_of(bytes.data, bytes.len);
    blobs_offer(job, id, bytes);
    *blob_field = (ProtobufCBinaryData){sizeof id->bytes, id->bytes};
}

struct placed {
    Pb__StoredState state;
    struct blob_id record_id, outcome_id;
};

static void place_successor(struct job *job, const Pb__Successor *successor, struct placed *placed) {
    Pb__StoredState *state = &placed->state;
    pb__stored_state__init(state);
    state->category = successor->category;
    state->summary = successor->summary;
    place(job, successor->record, &state->record, &state->record_blob, &placed->record_id);
    place(job, successor->outcome, &state->outcome, &state->outcome_blob, &placed->outcome_id);
}

struct entry states_file(struct job *job, const Pb__Successor *successor, bool leased) {
    if (strcmp(successor->stash, STASH_DROP) == 0) {
        job->record->filed[successor->category]++;
        tally_reason(job, successor->category, successor->summary->reason, 1);
        job_touch(job);
        return (struct entry){0};
    }
    struct placed placed;
    place_successor(job, successor, &placed);
    const char *own =
        *successor->stash && stash_has_room_for(job, successor->stash) ? successor->stash : NULL;
    return store_state(job, &placed.state, leased, successor->is_hooked ? STASH_HOOKED : own);
}

void states_file_endings(struct job *job, Pb__Endings *endings) {
    Pb__StoredState state = PB__STORED_STATE__INIT;
    state.endings = endings;
    size_t count = endings_count(endings);
    struct entry first = {.state = job->record->last_serial + 1};
    job->record->last_serial += count - 1;
    put_state(job, &state);
    job->record->filed[endings->category] += count;
    stash_append(job, stash_in_job(job->record, endings->category), endings->category, first, count);
}

uint64_t states_add(struct job *job, const Pb__Successor *successor) {
    struct placed placed;
    place_successor(job, successor, &placed);
    return put_state(job, &placed.state);
}

void states_file_first(struct job *job) {
    Pb__Summary summary = PB__SUMMARY__INIT;
    Pb__StoredState state = PB__STORED_STATE__INIT;
    state.summary = &summary;
    store_state(job, &state, false, NULL);
}

void states_condemn(struct job *job, struct entry entry, const char *reason) {
    Pb__StoredState *state = states_load(job, entry.state);
    if (!state) return;
    g_autofree char *text =
        g_strdup_printf("%s, three times, at 0x%" G_GINT64_MODIFIER "x", reason, state->summary->address);
    state->category = PB__CATEGORY__CATEGORY_ERRORED;
    state->summary->reason = text;
    store_state(job, state, false, NULL);
    stash_remove_leased(job, entry);
    states_delete(job, entry.state);
}

void states_delete(struct job *job, uint64_t id) {
    size_t index = 0;
    Pb__StoredState *state = states_find(job, id, &index, &job->catalog->scratch);
    if (!state) {
        missing(job);
        return;
    }
    size_t count = stored_state_count(state);
    struct key key = state_key(job, id - index + count - 1);
    state->deleted |= UINT64_C(1) << index;
    if ((size_t)__builtin_popcountll(state->deleted) < count) {
        store_put_message(job->catalog->store, TABLE_STATES, &key, &state->base);
        return;
    }
    store_delete(job->catalog->store, TABLE_STATES, &key);
    cite_blobs(job, state, -1);
    state->deleted = 0;
    job->record->bytes -= footprint(state);
    job_touch(job);
}
