#include "coordinator/stash/audit.h"

#include "common/endings.h"
#include "coordinator/stash/blobs.h"
#include "coordinator/stash/stash.h"

#include <string.h>
#include <xxhash.h>

/* Two tables that must name the same things are compared as in double-entry bookkeeping: one adds a hash of
 * each thing to an account, the other subtracts it, and the account must end at zero. */
#define ACCOUNTS(X)                                                 \
    X(LISTS, "its stashes do not have the sizes that it records")   \
    X(STATES, "its stashes do not list exactly its states")         \
    X(CITATIONS, "its blobs are not the ones that its states need") \
    X(CONTENT, "a blob is not whole")                               \
    X(TALLIES, "its tallies do not have the sizes that it records")

enum account {
#define X(name, text) ACCOUNT_##name,
    ACCOUNTS(X)
#undef X
        ACCOUNT_COUNT
};

static const char *const imbalances[] = {
#define X(name, text) text,
    ACCOUNTS(X)
#undef X
};

struct books {
    uint64_t job;
    bool is_removed; /* then any part of it may be gone already */
    uint64_t accounts[ACCOUNT_COUNT];
};

struct audit {
    GHashTable *jobs; /* id -> struct books * */
    uint64_t last_job;
    struct key blob; /* the one whose pieces are going into `hash` */
    uint64_t blob_size;
    XXH3_state_t *hash;
    struct audit_totals totals;
    struct arena arena;
};

struct audit *audit_new(void) {
    struct audit *audit = g_new0(struct audit, 1);
    audit->jobs = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    audit->hash = XXH3_createState();
    return audit;
}

void audit_free(struct audit *audit) {
    g_hash_table_unref(audit->jobs);
    XXH3_freeState(audit->hash);
    arena_release(&audit->arena);
    g_free(audit);
}

static void enter(struct books *books, enum account account, const void *thing, size_t size, uint64_t times) {
    books->accounts[account] += (XXH3_64bits(thing, size) | 1) * times;
}

static void enter_number(struct books *books, enum account account, uint64_t number, uint64_t times) {
    enter(books, account, &number, sizeof number, times);
}

static void cite(struct books *books, ProtobufCBinaryData id) {
    if (id.len) enter(books, ACCOUNT_CITATIONS, id.data, id.len, 1);
}

static void enter_lists(struct books *books, Pb__StateList *const *lists, size_t count) {
    for (size_t i = 0; i < count; i++) enter_number(books, ACCOUNT_LISTS, lists[i]->number, lists[i]->count);
}

static void *unpack(struct audit *audit, const ProtobufCMessageDescriptor *type, const struct row *row) {
    return arena_unpack(&audit->arena, type, row->value.data, row->value.len);
}

static bool audit_header(struct audit *audit, const struct row *row) {
    const Pb__StoreHeader *header = unpack(audit, &pb__store_header__descriptor, row);
    if (header) audit->last_job = header->last_job;
    return header != NULL;
}

static bool audit_job(struct audit *audit, uint64_t id, const struct row *row) {
    const Pb__JobRecord *record = unpack(audit, &pb__job_record__descriptor, row);
    if (!record || !job_record_is_sound(record) || id > audit->last_job) return false;
    struct books *books = g_new(struct books, 1);
    *books = (struct books){.job = id, .is_removed = record->hold == PB__HOLD__HOLD_REMOVED};
    g_hash_table_replace(audit->jobs, &books->job, books);
    audit->totals.jobs += !books->is_removed;
    for (size_t i = 0; i < record->n_stashes; i++)
        enter_lists(books, record->stashes[i]->lists, record->stashes[i]->n_lists);
    enter_lists(books, record->dropped, record->n_dropped);
    enter_lists(books, &record->staged, record->staged != NULL);
    cite(books, record->spec);
    for (size_t i = 0; i < record->n_files; i++) cite(books, record->files[i]);
    for (size_t kind = 0; kind < record->n_tally_sizes; kind++)
        enter_number(books, ACCOUNT_TALLIES, kind, record->tally_sizes[kind]);
    return true;
}

static void audit_entries(struct books *books, const struct row *row) {
    struct entry first;
    uint64_t count = entries_of_row(row, &first);
    enter_number(books, ACCOUNT_LISTS, key_number(&row->key, JOB_PREFIX, sizeof(uint64_t)), -count);
    for (uint64_t i = 0; i < count; i++) enter_number(books, ACCOUNT_STATES, first.state + i, 1);
}

static bool audit_state(struct audit *audit, struct books *books, const struct row *row) {
    const Pb__StoredState *state = unpack(audit, &pb__stored_state__descriptor, row);
    size_t count = state ? stored_state_count(state) : 0;
    if (!count) return false;
    uint64_t first = key_number(&row->key, JOB_PREFIX, sizeof first) + 1 - count;
    for (size_t i = 0; i < count; i++) {
        if (state->deleted >> i & 1) continue;
        enter_number(books, ACCOUNT_STATES, first + i, -1);
        audit->totals.states++;
    }
    for (size_t i = 0; state->summary && i < state->summary->n_blobs; i++)
        cite(books, state->summary->blobs[i]);
    cite(books, state->record_blob);
    cite(books, state->outcome_blob);
    return true;
}

static bool audit_blob(struct audit *audit, struct books *books, const struct row *row) {
    const Pb__BlobHeader *header = unpack(audit, &pb__blob_header__descriptor, row);
    if (!header || !header->references) return false;
    enter(books, ACCOUNT_CITATIONS, row->key.bytes + JOB_PREFIX, BLOB_ID_SIZE, -header->references);
    enter(books, ACCOUNT_CONTENT, row->key.bytes + JOB_PREFIX, BLOB_ID_SIZE, header->size);
    audit->totals.blobs++;
    return true;
}

/* Pieces are entered under the id that their bytes really have. */
static void close_blob(struct audit *audit) {
    uint64_t job = key_number(&audit->blob, 0, JOB_PREFIX);
    if (!audit->blob.size) return;
    XXH128_canonical_t id;
    XXH128_canonicalFromHash(&id, XXH3_128bits_digest(audit->hash));
    enter(g_hash_table_lookup(audit->jobs, &job), ACCOUNT_CONTENT, &id, sizeof id, -audit->blob_size);
    audit->blob.size = 0;
}

static void audit_piece(struct audit *audit, const struct row *row) {
    if (!audit->blob.size || memcmp(audit->blob.bytes, row->key.bytes, JOB_PREFIX + BLOB_ID_SIZE) != 0) {
        close_blob(audit);
        audit->blob = row->key;
        audit->blob_size = 0;
        XXH3_128bits_reset(audit->hash);
    }
    XXH3_128bits_update(audit->hash, row->value.data, row->value.len);
    audit->blob_size += row->value.len;
}

static bool audit_part(struct audit *audit, struct books *books, enum table table, const struct row *row) {
    switch (table) {
    case TABLE_ENTRIES: audit_entries(books, row); return true;
    case TABLE_STATES: return audit_state(audit, books, row);
    case TABLE_BLOBS: return audit_blob(audit, books, row);
    case TABLE_PIECES: audit_piece(audit, row); return true;
    case TABLE_TALLIES:
        enter_number(books, ACCOUNT_TALLIES, key_number(&row->key, JOB_PREFIX, 1), -1);
        return true;
    default: return false;
    }
}

static bool damage(uint64_t job, const char *what, GError **error) {
    return error_set(error, ERROR_DAMAGED, "the store is damaged in job %" G_GUINT64_FORMAT ": %s", job,
                     what);
}

bool audit_row(struct audit *audit, enum table table, const struct row *row, GError **error) {
    uint64_t job = key_number(&row->key, 0, JOB_PREFIX);
    struct books *books = g_hash_table_lookup(audit->jobs, &job);
    bool is_sound = false;
    if (table == TABLE_HEADER)
        is_sound = audit_header(audit, row);
    else if (table == TABLE_JOBS)
        is_sound = audit_job(audit, job, row);
    else if (!books)
        return damage(job, "its record is missing", error);
    else
        is_sound = books->is_removed || audit_part(audit, books, table, row);
    arena_reset(&audit->arena);
    audit->totals.bytes += row->key.size + row->value.len;
    return is_sound || damage(job, "a record cannot be decoded", error);
}

bool audit_finish(struct audit *audit, struct audit_totals *totals, GError **error) {
    close_blob(audit);
    GHashTableIter jobs;
    g_hash_table_iter_init(&jobs, audit->jobs);
    for (gpointer next; g_hash_table_iter_next(&jobs, NULL, &next);) {
        const struct books *books = next;
        for (size_t i = 0; i < ACCOUNT_COUNT && !books->is_removed; i++)
            if (books->accounts[i]) return damage(books->job, imbalances[i], error);
    }
    *totals = audit->totals;
    return true;
}
