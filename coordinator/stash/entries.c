#include "coordinator/stash/entries.h"

enum {
    RANK_SIZE = 4,
    NUMBER_SIZE = 8,
    POSITION_OFFSET = ENTRY_LIST_PREFIX + RANK_SIZE,
    KEY_SIZE = POSITION_OFFSET + NUMBER_SIZE
};

struct key entries_start(const struct job *job, const Pb__StateList *list) {
    struct key key = job_key(job);
    key_add(&key, list->number, NUMBER_SIZE);
    return key;
}

static void move_to(struct key *place, struct entry entry) {
    place->size = ENTRY_LIST_PREFIX;
    key_add(place, entry.rank, RANK_SIZE);
    key_add(place, entry.position, NUMBER_SIZE);
}

static struct entry entry_at(const struct key *place) {
    return (struct entry){key_number(place, ENTRY_LIST_PREFIX, RANK_SIZE),
                          key_number(place, POSITION_OFFSET, NUMBER_SIZE), 0};
}

struct key entries_key(const struct job *job, const Pb__StateList *list, struct entry entry) {
    struct key key = entries_start(job, list);
    move_to(&key, entry);
    return key;
}

uint64_t entries_of_row(const struct row *row, struct entry *first) {
    struct key value = {0};
    key_parse(&value, row->value);
    uint64_t others = key_number(&value, NUMBER_SIZE, 1);
    *first = entry_at(&row->key);
    first->position -= others;
    first->state = key_number(&value, 0, NUMBER_SIZE);
    return others + 1;
}

static void put_row(struct job *job, const Pb__StateList *list, struct entry first, uint64_t count) {
    struct key key = entries_key(job, list, entry_plus(first, count - 1)), value = {0};
    key_add(&value, first.state, NUMBER_SIZE);
    key_add(&value, count - 1, 1);
    store_put(job->catalog->store, TABLE_ENTRIES, &key, value.bytes, value.size);
}

void entries_insert(struct job *job, Pb__StateList *list, struct entry first, uint64_t count) {
    put_row(job, list, first, count);
    list->count += count;
    list->end = MAX(list->end, first.position + count);
    job_touch(job);
}

void entries_remove(struct job *job, Pb__StateList *list, struct entry entry) {
    struct key key = entries_key(job, list, entry);
    struct row row;
    struct entry first = entry;
    bool is_there = store_seek(job->catalog->store, TABLE_ENTRIES, &key, POSITION_OFFSET, &row);
    uint64_t count = is_there ? entries_of_row(&row, &first) : 0, before = entry.position - first.position;
    if (before >= count) {
        store_report_damage(job->catalog->store, "an entry of a stash is missing");
    } else {
        if (before) put_row(job, list, first, before);
        if (before + 1 < count)
            put_row(job, list, entry_plus(first, before + 1), count - before - 1);
        else
            store_delete(job->catalog->store, TABLE_ENTRIES, &key);
    }
    list->count--;
    job_touch(job);
}

uint64_t entries_next(struct job *job, struct key *place, uint64_t most, struct entry *first) {
    struct row row = {.key = *place};
    if (!store_next(job->catalog->store, TABLE_ENTRIES, ENTRY_LIST_PREFIX, &row)) return 0;
    uint64_t count = entries_of_row(&row, first), passed = 0;
    if (place->size == KEY_SIZE && entry_at(place).rank == first->rank &&
        entry_at(place).position >= first->position)
        passed = entry_at(place).position - first->position + 1;
    *first = entry_plus(*first, passed);
    count = MIN(count - passed, most);
    move_to(place, entry_plus(*first, count - 1));
    return count;
}
