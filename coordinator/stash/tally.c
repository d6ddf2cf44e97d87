#include "coordinator/stash/tally.h"

#include "common/blob.h"

#include <string.h>

enum { TEXT_LIMIT = 1024, COUNTER_LIMIT = 256, STOPS_SHOWN = 20, HOTSPOTS_SHOWN = 10 };

static const uint64_t key_limits[TALLY_KIND_COUNT] = {
    [PB__TALLY_KIND__TALLY_BLOCK] = 1 << 26,       [PB__TALLY_KIND__TALLY_HOTSPOT] = 1 << 15,
    [PB__TALLY_KIND__TALLY_REASON] = 1 << 12,      [PB__TALLY_KIND__TALLY_ASSUME] = 1 << 10,
    [PB__TALLY_KIND__TALLY_FIND_ASSUME] = 1 << 10,
};

/* An assumption is never lost without a word: this stands for those beyond the limit. */
#define FURTHER_ASSUMES "more assumptions than can be listed here; each path lists its own"

char *tally_clean_text(const char *text) {
    return g_utf8_make_valid(text, (gssize)strnlen(text, TEXT_LIMIT));
}

static struct key kind_key(const struct job *job, Pb__TallyKind kind) {
    struct key key = job_key(job);
    key_add(&key, kind, 1);
    return key;
}

static struct key address_key(const struct job *job, Pb__TallyKind kind, uint64_t address) {
    struct key key = kind_key(job, kind);
    key_add(&key, address, sizeof address);
    return key;
}

static struct key text_key(const struct job *job, Pb__TallyKind kind, const char *text) {
    struct key key = kind_key(job, kind);
    struct blob_id hash = blob_id_of(text, strlen(text));
    key_add_bytes(&key, &hash, sizeof hash);
    return key;
}

enum presence { PRESENT, NEW, NO_ROOM };

/* If the key is NEW, it has been counted, and the caller must put it. */
static enum presence claim(struct job *job, const struct key *key, ProtobufCBinaryData *value) {
    if (store_get(job->catalog->store, TABLE_TALLIES, key, value)) return PRESENT;
    Pb__TallyKind kind = key->bytes[JOB_PREFIX];
    if (job->record->tally_sizes[kind] >= key_limits[kind]) return NO_ROOM;
    job->record->tally_sizes[kind]++;
    job_touch(job);
    *value = (ProtobufCBinaryData){0};
    return NEW;
}

/* The message under `key`, empty if it is new; NULL if there is no room for it. */
static void *claim_message(struct job *job, const struct key *key, const ProtobufCMessageDescriptor *type) {
    ProtobufCBinaryData value;
    if (claim(job, key, &value) == NO_ROOM) return NULL;
    return store_unpack(job->catalog->store, type, value, &job->catalog->scratch);
}

static void add_counter(struct job *job, const Pb__Counter *increment) {
    Pb__JobRecord *record = job->record;
    for (size_t i = 0; i < record->n_counters; i++) {
        if (strcmp(record->counters[i]->name, increment->name) == 0) {
            record->counters[i]->value += increment->value;
            return;
        }
    }
    if (record->n_counters == COUNTER_LIMIT) return;
    Pb__Counter *counter = message_new(&pb__counter__descriptor);
    counter->name = tally_clean_text(increment->name);
    counter->value = increment->value;
    MESSAGE_APPEND(record, counters, counter);
}

static void add_block(struct job *job, uint64_t address) {
    struct key key = address_key(job, PB__TALLY_KIND__TALLY_BLOCK, address);
    ProtobufCBinaryData value;
    if (claim(job, &key, &value) == NEW) store_put(job->catalog->store, TABLE_TALLIES, &key, NULL, 0);
}

static void add_hotspot(struct job *job, const Pb__Hotspot *increment) {
    struct key key = address_key(job, PB__TALLY_KIND__TALLY_HOTSPOT, increment->address);
    Pb__Hotspot *hotspot = claim_message(job, &key, &pb__hotspot__descriptor);
    if (!hotspot) return;
    g_autofree char *place = tally_clean_text(increment->place);
    g_autofree char *function = tally_clean_text(increment->function);
    if (*place) hotspot->place = place;
    if (*function) hotspot->function = function;
    hotspot->address = increment->address;
    hotspot->forks += increment->forks;
    hotspot->solver_nanoseconds += increment->solver_nanoseconds;
    store_put_message(job->catalog->store, TABLE_TALLIES, &key, &hotspot->base);
}

static void add_assume(struct job *job, Pb__TallyKind kind, const char *assume) {
    g_autofree char *text = tally_clean_text(assume);
    struct key key = text_key(job, kind, text);
    ProtobufCBinaryData value;
    if (claim(job, &key, &value) == NEW)
        store_put(job->catalog->store, TABLE_TALLIES, &key, text, strlen(text));
}

void tally_report(struct job *job, const Pb__SimSuccessors *report) {
    for (size_t i = 0; i < report->n_counters; i++) add_counter(job, report->counters[i]);
    for (size_t i = 0; i < report->n_new_blocks; i++) add_block(job, report->new_blocks[i]);
    for (size_t i = 0; i < report->n_hotspots; i++) add_hotspot(job, report->hotspots[i]);
    for (size_t i = 0; i < report->n_assumes; i++)
        add_assume(job, PB__TALLY_KIND__TALLY_ASSUME, report->assumes[i]);
    for (size_t i = 0; i < report->n_find_assumes; i++)
        add_assume(job, PB__TALLY_KIND__TALLY_FIND_ASSUME, report->find_assumes[i]);
    job_touch(job);
}

void tally_reason(struct job *job, Pb__Category category, const char *text, uint64_t count) {
    g_autofree char *clean = tally_clean_text(text);
    struct key key = text_key(job, PB__TALLY_KIND__TALLY_REASON, clean);
    key_add(&key, category, 1);
    Pb__Reason *reason = claim_message(job, &key, &pb__reason__descriptor);
    if (!reason) return;
    reason->category = category;
    reason->text = clean;
    reason->count += count;
    store_put_message(job->catalog->store, TABLE_TALLIES, &key, &reason->base);
}

/* All the values of a kind, as messages of `type`, or as strings if that is NULL. */
static void **read_all(struct job *job, Pb__TallyKind kind, const ProtobufCMessageDescriptor *type,
                       size_t *count, struct arena *arena) {
    struct store *store = job->catalog->store;
    size_t expected = MIN(job->record->tally_sizes[kind], key_limits[kind]);
    void **values = ARENA_NEW(arena, void *, expected + 1);
    struct row row = {.key = kind_key(job, kind)};
    for (*count = 0; *count < expected && store_next(store, TABLE_TALLIES, JOB_PREFIX + 1, &row); ++*count) {
        values[*count] = type ? store_unpack(store, type, row.value, arena)
                              : arena_copy(arena, row.value.data, row.value.len);
        if (!values[*count]) break;
    }
    if (*count < expected) store_report_damage(store, "a job's tallies are missing");
    return values;
}

static int larger_first(uint64_t left, uint64_t right) { return (left < right) - (left > right); }

static int by_text(const void *left, const void *right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static int by_count(const void *left, const void *right) {
    return larger_first((*(Pb__Reason *const *)left)->count, (*(Pb__Reason *const *)right)->count);
}

static int by_forks(const void *left, const void *right) {
    return larger_first((*(Pb__Hotspot *const *)left)->forks, (*(Pb__Hotspot *const *)right)->forks);
}

static int by_solver_time(const void *left, const void *right) {
    return larger_first((*(Pb__Hotspot *const *)left)->solver_nanoseconds,
                        (*(Pb__Hotspot *const *)right)->solver_nanoseconds);
}

/* Moves the costliest to the front, and returns their number. */
static size_t select_hotspots(Pb__Hotspot **hotspots, size_t count) {
    qsort(hotspots, count, sizeof *hotspots, by_forks);
    if (count > HOTSPOTS_SHOWN)
        qsort(hotspots + HOTSPOTS_SHOWN, count - HOTSPOTS_SHOWN, sizeof *hotspots, by_solver_time);
    return MIN(count, (size_t)2 * HOTSPOTS_SHOWN);
}

static void sum_by_function(Pb__JobStatus *status, size_t count, struct arena *arena) {
    g_autoptr(GHashTable) sums = g_hash_table_new(g_str_hash, g_str_equal);
    status->functions = ARENA_NEW(arena, Pb__Hotspot *, count + 1);
    for (size_t i = 0; i < count; i++) {
        const Pb__Hotspot *hotspot = status->hotspots[i];
        Pb__Hotspot *sum = g_hash_table_lookup(sums, hotspot->function);
        if (!sum) {
            sum = status->functions[status->n_functions++] = arena_message(arena, &pb__hotspot__descriptor);
            sum->place = hotspot->function;
            g_hash_table_insert(sums, sum->place, sum);
        }
        sum->forks += hotspot->forks;
        sum->solver_nanoseconds += hotspot->solver_nanoseconds;
    }
    status->n_functions = select_hotspots(status->functions, status->n_functions);
}

static char **read_assumes(struct job *job, Pb__TallyKind kind, size_t *count, struct arena *arena) {
    char **texts = (char **)read_all(job, kind, NULL, count, arena);
    qsort(texts, *count, sizeof *texts, by_text);
    if (*count == key_limits[kind]) texts[(*count)++] = FURTHER_ASSUMES;
    return texts;
}

void tally_describe(struct job *job, bool has_enough_finds, Pb__JobStatus *status, struct arena *arena) {
    Pb__TallyKind assumed =
        has_enough_finds ? PB__TALLY_KIND__TALLY_FIND_ASSUME : PB__TALLY_KIND__TALLY_ASSUME;
    size_t count = 0;
    status->assumes = read_assumes(job, assumed, &status->n_assumes, arena);
    if (has_enough_finds)
        status->path_assumes =
            read_assumes(job, PB__TALLY_KIND__TALLY_ASSUME, &status->n_path_assumes, arena);

    status->stops =
        (Pb__Reason **)read_all(job, PB__TALLY_KIND__TALLY_REASON, &pb__reason__descriptor, &count, arena);
    qsort(status->stops, count, sizeof *status->stops, by_count);
    status->n_stops = MIN(count, (size_t)STOPS_SHOWN);

    status->hotspots =
        (Pb__Hotspot **)read_all(job, PB__TALLY_KIND__TALLY_HOTSPOT, &pb__hotspot__descriptor, &count, arena);
    sum_by_function(status, count, arena);
    status->n_hotspots = select_hotspots(status->hotspots, count);
}
