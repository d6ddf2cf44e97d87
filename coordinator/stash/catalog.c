#include "coordinator/stash/catalog.h"

#include "coordinator/stash/blobs.h"
#include "coordinator/stash/stash.h"

#include <string.h>

static const struct key header_key = {1, {0}};

void *message_new(const ProtobufCMessageDescriptor *type) {
    void *message = g_malloc(type->sizeof_message);
    protobuf_c_message_init(type, message);
    return message;
}

static gint compare_ids(gconstpointer left, gconstpointer right, gpointer context) {
    (void)context;
    uint64_t first = *(const uint64_t *)left, second = *(const uint64_t *)right;
    return (first > second) - (first < second);
}

static void job_free(gpointer data) {
    struct job *job = data;
    pb__job_record__free_unpacked(job->record, NULL);
    g_free(job);
}

static struct job *insert_job(struct catalog *catalog, uint64_t id, Pb__JobRecord *record) {
    struct job *job = g_new(struct job, 1);
    *job = (struct job){.id = id, .record = record, .catalog = catalog};
    g_tree_replace(catalog->jobs, &job->id, job);
    return job;
}

bool job_record_is_sound(const Pb__JobRecord *record) {
    return record->settings && record->spec.len == BLOB_ID_SIZE && record->n_filed >= CATEGORY_COUNT &&
           record->n_tally_sizes >= TALLY_KIND_COUNT && record->source < record->n_stashes &&
           strcmp(record->stashes[0]->name, STASH_ACTIVE) == 0;
}

static void load_job(struct catalog *catalog, const struct row *row) {
    Pb__JobRecord *record = pb__job_record__unpack(NULL, row->value.len, row->value.data);
    uint64_t id = key_number(&row->key, 0, JOB_PREFIX);
    if (!record || !job_record_is_sound(record) || id > catalog->last_job) {
        pb__job_record__free_unpacked(record, NULL);
        store_report_damage(catalog->store, "a job's record cannot be decoded");
        return;
    }
    struct job *job = insert_job(catalog, id, record);
    if (record->n_dropped || record->hold == PB__HOLD__HOLD_REMOVED) job_note_garbage(job);
}

struct catalog *catalog_load(struct store *store) {
    struct catalog *catalog = g_new(struct catalog, 1);
    *catalog = (struct catalog){.store = store,
                                .jobs = g_tree_new_full(compare_ids, NULL, NULL, job_free),
                                .dirty = g_ptr_array_new(),
                                .references = g_hash_table_new(blob_id_hash, blob_id_equal)};
    ProtobufCBinaryData value;
    if (store_get(store, TABLE_HEADER, &header_key, &value)) {
        const Pb__StoreHeader *header =
            store_unpack(store, &pb__store_header__descriptor, value, &catalog->scratch);
        catalog->last_job = header && header->last_job < G_MAXINT64 ? header->last_job : 0;
    }
    struct row row = {.key = {.size = JOB_PREFIX}};
    while (store_next(store, TABLE_JOBS, 0, &row)) load_job(catalog, &row);
    return catalog;
}

void catalog_free(struct catalog *catalog) {
    if (!catalog) return;
    g_tree_unref(catalog->jobs);
    g_ptr_array_unref(catalog->dirty);
    g_queue_clear(&catalog->littered);
    g_hash_table_unref(catalog->references);
    arena_release(&catalog->scratch);
    g_free(catalog);
}

void catalog_flush(struct catalog *catalog) {
    for (guint i = 0; i < catalog->dirty->len; i++) {
        struct job *job = catalog->dirty->pdata[i];
        struct key key = job_key(job);
        stash_prune(job);
        store_put_message(catalog->store, TABLE_JOBS, &key, &job->record->base);
        job->is_dirty = false;
    }
    g_ptr_array_set_size(catalog->dirty, 0);
    arena_reset(&catalog->scratch);
}

struct job *catalog_find(const struct catalog *catalog, uint64_t id, GError **error) {
    struct job *job = g_tree_lookup(catalog->jobs, &id);
    if (job && job->record->hold != PB__HOLD__HOLD_REMOVED) return job;
    error_set(error, ERROR_INPUT, "there is no job %" G_GUINT64_FORMAT, id);
    return NULL;
}

struct job *catalog_next(const struct catalog *catalog, uint64_t after) {
    for (GTreeNode *node = g_tree_upper_bound(catalog->jobs, &after); node; node = g_tree_node_next(node)) {
        struct job *job = g_tree_node_value(node);
        if (job->record->hold != PB__HOLD__HOLD_REMOVED) return job;
    }
    return NULL;
}

struct job *catalog_add(struct catalog *catalog) {
    Pb__StoreHeader header = PB__STORE_HEADER__INIT;
    header.last_job = ++catalog->last_job;
    store_put_message(catalog->store, TABLE_HEADER, &header_key, &header.base);

    Pb__JobRecord *record = message_new(&pb__job_record__descriptor);
    record->settings = message_new(&pb__job_settings__descriptor);
    Pb__Stash *active = message_new(&pb__stash__descriptor);
    active->name = g_strdup(STASH_ACTIVE);
    MESSAGE_APPEND(record, stashes, active);
    record->n_filed = CATEGORY_COUNT;
    record->filed = g_new0(uint64_t, CATEGORY_COUNT);
    record->n_tally_sizes = TALLY_KIND_COUNT;
    record->tally_sizes = g_new0(uint64_t, TALLY_KIND_COUNT);
    struct job *job = insert_job(catalog, header.last_job, record);
    job_touch(job);
    return job;
}

void job_touch(struct job *job) {
    if (!job->is_dirty) g_ptr_array_add(job->catalog->dirty, job);
    job->is_dirty = true;
}

void job_note_garbage(struct job *job) {
    if (!job->has_garbage) g_queue_push_tail(&job->catalog->littered, job);
    job->has_garbage = true;
}

uint64_t job_next_serial(struct job *job) {
    job_touch(job);
    return ++job->record->last_serial;
}

struct key job_key(const struct job *job) {
    struct key key = {0};
    key_add(&key, job->id, JOB_PREFIX);
    return key;
}
