#include "coordinator/stash/stash.h"

#include <string.h>

enum { NUMBER_SIZE = 8, SINGLE_MOVE_LIMIT = 16384 };

static const char *const category_stashes[CATEGORY_COUNT] = {
    [PB__CATEGORY__CATEGORY_ACTIVE] = STASH_ACTIVE,
    [PB__CATEGORY__CATEGORY_FOUND] = "found",
    [PB__CATEGORY__CATEGORY_AVOIDED] = "avoid",
    [PB__CATEGORY__CATEGORY_DEADENDED] = "deadended",
    [PB__CATEGORY__CATEGORY_CRASHED] = "crashed",
    [PB__CATEGORY__CATEGORY_ERRORED] = "errored",
    [PB__CATEGORY__CATEGORY_UNCONSTRAINED] = "unconstrained",
    [PB__CATEGORY__CATEGORY_CUT] = "cut",
};

const char *stash_for_category(Pb__Category category) { return category_stashes[category]; }

const char *stash_in_job(const Pb__JobRecord *record, Pb__Category category) {
    if (category == PB__CATEGORY__CATEGORY_ACTIVE) return stash_source(record)->name;
    if (category == PB__CATEGORY__CATEGORY_FOUND && *record->find_stash) return record->find_stash;
    if (category == PB__CATEGORY__CATEGORY_AVOIDED && *record->avoid_stash) return record->avoid_stash;
    return category_stashes[category];
}

static Pb__Stash *find_stash(const struct job *job, const char *name) {
    for (size_t i = 0; i < job->record->n_stashes; i++)
        if (strcmp(job->record->stashes[i]->name, name) == 0) return job->record->stashes[i];
    return NULL;
}

static Pb__Stash *ensure_stash(struct job *job, const char *name) {
    Pb__Stash *stash = find_stash(job, name);
    if (stash) return stash;
    stash = message_new(&pb__stash__descriptor);
    stash->name = g_strdup(name);
    MESSAGE_APPEND(job->record, stashes, stash);
    return stash;
}

/* A standard stash exists even before it is filled: then `*stash` is NULL. */
static bool look_up(const struct job *job, const char *name, Pb__Stash **stash, GError **error) {
    *stash = find_stash(job, name);
    if (*stash || strcmp(name, STASH_SURPLUS) == 0) return true;
    for (size_t i = 0; i < CATEGORY_COUNT; i++)
        if (strcmp(name, category_stashes[i]) == 0) return true;
    return error_set(error, ERROR_INPUT, "job %" G_GUINT64_FORMAT " has no stash '%.64s'", job->id, name);
}

bool stash_has_room_for(const struct job *job, const char *name) {
    const Pb__Stash *stash = find_stash(job, name);
    return stash ? stash != stash_source(job->record) : job->record->n_stashes < STASH_LIMIT;
}

uint64_t stash_size(const Pb__Stash *stash) {
    uint64_t size = 0;
    for (size_t i = 0; i < stash->n_lists; i++) size += stash->lists[i]->count;
    return size;
}

static size_t index_of_list(const Pb__Stash *stash, uint64_t number) {
    size_t index = 0;
    while (index < stash->n_lists && stash->lists[index]->number != number) index++;
    return index;
}

Pb__StateList *stash_list_new(struct job *job, Pb__Category category) {
    Pb__StateList *list = message_new(&pb__state_list__descriptor);
    list->number = job_next_serial(job);
    list->category = category;
    return list;
}

static Pb__StateList *tail_list(struct job *job, Pb__Stash *stash, Pb__Category category) {
    size_t count = stash->n_lists;
    if (count && stash->lists[count - 1]->number == job->held_list) count--;
    if (count && stash->lists[count - 1]->category == category) return stash->lists[count - 1];
    Pb__StateList *list = stash_list_new(job, category);
    MESSAGE_APPEND(stash, lists, list);
    return list;
}

static Pb__StateList *held_list(struct job *job) {
    Pb__Stash *active = stash_source(job->record);
    size_t index = index_of_list(active, job->held_list);
    if (index < active->n_lists) return active->lists[index];
    Pb__StateList *list = stash_list_new(job, PB__CATEGORY__CATEGORY_ACTIVE);
    MESSAGE_APPEND(active, lists, list);
    job->held_list = list->number;
    return list;
}

static bool head(struct job *job, const Pb__StateList *list, struct entry *entry) {
    struct key start = entries_start(job, list);
    if (entries_next(job, &start, 1, entry)) return true;
    store_report_damage(job->catalog->store, "a stash has fewer states than it should");
    return false;
}

bool stash_pop(struct job *job, Pb__StateList *list, struct entry *entry) {
    if (!head(job, list, entry)) return false;
    entries_remove(job, list, *entry);
    return true;
}

/* Active entries go from list to list, so their positions must be unique in the job. */
void stash_append(struct job *job, const char *name, Pb__Category category, struct entry first,
                  uint64_t count) {
    Pb__StateList *list = tail_list(job, ensure_stash(job, name), category);
    if (category != PB__CATEGORY__CATEGORY_ACTIVE) first.position = list->end;
    entries_insert(job, list, first, count);
    job->record->revision++;
}

Pb__StateList *stash_list_find(const struct job *job, uint64_t number) {
    for (size_t i = 0; i < job->record->n_stashes; i++) {
        const Pb__Stash *stash = job->record->stashes[i];
        size_t index = index_of_list(stash, number);
        if (index < stash->n_lists) return stash->lists[index];
    }
    return NULL;
}

void stash_list_discard(struct job *job, Pb__StateList *list) {
    MESSAGE_APPEND(job->record, dropped, list);
    job_note_garbage(job);
    job_touch(job);
}

/* Whether the list's last entry is `count` - 1 places after its first, in the same rank. */
static bool is_consecutive(struct job *job, const Pb__StateList *list, struct entry first) {
    struct key last = entries_key(job, list, entry_plus(first, list->count - 1));
    return !entries_next(job, &last, 1, &first);
}

uint64_t stash_list_read(struct list_reader *reader, uint64_t index, uint64_t most, struct entry *first) {
    struct job *job = reader->job;
    if (!reader->at.size || index < reader->passed) {
        reader->at = entries_start(job, reader->list);
        reader->passed = 0;
    }
    if (index > reader->passed && head(job, reader->list, first) &&
        is_consecutive(job, reader->list, *first)) {
        reader->at = entries_key(job, reader->list, entry_plus(*first, index - 1));
        reader->passed = index;
    }
    for (uint64_t count; reader->passed < index; reader->passed += count)
        if (!(count = entries_next(job, &reader->at, index - reader->passed, first))) return 0;
    uint64_t count = entries_next(job, &reader->at, most, first);
    reader->passed += count;
    return count;
}

void stash_prune(struct job *job) {
    for (size_t i = 0; i < job->record->n_stashes; i++) {
        Pb__Stash *stash = job->record->stashes[i];
        size_t kept = 0;
        for (size_t j = 0; j < stash->n_lists; j++) {
            if (stash->lists[j]->count)
                stash->lists[kept++] = stash->lists[j];
            else
                pb__state_list__free_unpacked(stash->lists[j], NULL);
        }
        stash->n_lists = kept;
    }
}

/* ---- Leasing ---- */

uint64_t stash_waiting(const struct job *job) {
    const Pb__Stash *active = stash_source(job->record);
    uint64_t count = 0;
    for (size_t i = 0; i < active->n_lists; i++)
        if (active->lists[i]->number != job->held_list) count += active->lists[i]->count;
    return count;
}

bool stash_peek(struct job *job, struct entry *entry, uint64_t *list) {
    const Pb__Stash *active = stash_source(job->record);
    *list = 0;
    for (size_t i = 0; i < active->n_lists; i++) {
        struct entry first;
        if (active->lists[i]->number == job->held_list || !active->lists[i]->count) continue;
        if (!head(job, active->lists[i], &first)) return false;
        if (!*list || first.rank < entry->rank ||
            (first.rank == entry->rank && first.position < entry->position)) {
            *entry = first;
            *list = active->lists[i]->number;
        }
    }
    return *list != 0;
}

void stash_lease(struct job *job, struct entry entry, uint64_t list) {
    const Pb__Stash *active = stash_source(job->record);
    entries_remove(job, active->lists[index_of_list(active, list)], entry);
    stash_add_leased(job, entry);
}

void stash_add_leased(struct job *job, struct entry entry) {
    entries_insert(job, held_list(job), entry, 1);
    job->record->revision++;
}

void stash_remove_leased(struct job *job, struct entry entry) { entries_remove(job, held_list(job), entry); }

void stash_release(struct job *job, struct entry entry) {
    stash_remove_leased(job, entry);
    stash_append(job, stash_source(job->record)->name, PB__CATEGORY__CATEGORY_ACTIVE, entry, 1);
}

void stash_release_all(struct job *job) { job->held_list = 0; }

/* ---- Moving ---- */

bool stash_check_name(const char *name, GError **error) {
    size_t length = 0;
    while (g_ascii_isalnum(name[length]) || (name[length] && strchr("_-.", name[length]))) length++;
    return (length && !name[length] && length <= STASH_NAME_LIMIT) ||
           error_set(error, ERROR_INPUT, "a stash's name is up to %d letters, digits, '_', '-' and '.'",
                     STASH_NAME_LIMIT);
}

static bool check_target(const struct job *job, const Pb__Stash *source, const Pb__MoveStates *request,
                         GError **error) {
    const Pb__Stash *target = find_stash(job, request->target);
    if (*request->target && !stash_check_name(request->target, error)) return false;
    if (strcmp(request->source, request->target) == 0)
        return error_set(error, ERROR_INPUT, "the states are in '%s' already", request->target);
    if (!source || !*request->target) return true;
    if (!target && job->record->n_stashes >= STASH_LIMIT)
        return error_set(error, ERROR_INPUT, "a job may have at most %d stashes", STASH_LIMIT);
    if (target && target->n_lists + source->n_lists > STASH_LIST_LIMIT)
        return error_set(error, ERROR_INPUT, "a stash may be joined from at most %d parts", STASH_LIST_LIMIT);
    if (target != stash_source(job->record)) return true;

    uint64_t counted = 0;
    for (size_t i = 0; i < source->n_lists && (!request->limit || counted < request->limit); i++) {
        if (source->lists[i]->count && source->lists[i]->category != PB__CATEGORY__CATEGORY_ACTIVE)
            return error_set(error, ERROR_INPUT, "'%s' holds paths that have ended, which cannot be active",
                             source->name);
        counted += source->lists[i]->count;
    }
    return true;
}

/* Detaches up to `limit` states from the front of a stash: its whole first list, or a new one. */
static Pb__StateList *detach(struct job *job, Pb__Stash *source, uint64_t limit) {
    Pb__StateList *first = source->lists[0];
    if (first->count <= limit) {
        memmove(source->lists, source->lists + 1, --source->n_lists * sizeof *source->lists);
        return first;
    }
    Pb__StateList *part = stash_list_new(job, first->category);
    struct entry entry;
    while (part->count < MIN(limit, (uint64_t)SINGLE_MOVE_LIMIT) && stash_pop(job, first, &entry))
        entries_insert(job, part, entry, 1);
    return part;
}

/* Many small moves must not make as many lists. */
static void attach(struct job *job, const char *name, Pb__StateList *list) {
    Pb__Stash *target = ensure_stash(job, name);
    if (list->count >= SINGLE_MOVE_LIMIT) {
        MESSAGE_APPEND(target, lists, list);
        return;
    }
    for (struct entry entry; list->count && stash_pop(job, list, &entry);) {
        entry.position = job_next_serial(job);
        stash_append(job, name, list->category, entry, 1);
    }
    pb__state_list__free_unpacked(list, NULL);
}

static void drop(struct job *job, Pb__StateList *list) {
    if (list->category == PB__CATEGORY__CATEGORY_ACTIVE) job->record->abandoned += list->count;
    stash_list_discard(job, list);
}

bool stash_move(struct job *job, const Pb__MoveStates *request, uint64_t *moved, GError **error) {
    Pb__Stash *source = NULL;
    if (!look_up(job, request->source, &source, error) || !check_target(job, source, request, error))
        return false;
    uint64_t limit = request->limit ? request->limit : UINT64_MAX;
    *moved = 0;
    while (source && source->n_lists && *moved < limit && !store_failed(job->catalog->store)) {
        bool is_last = source->lists[0]->count > limit - *moved;
        Pb__StateList *list = detach(job, source, limit - *moved);
        *moved += list->count;
        job->record->revision++;
        job_touch(job);
        if (*request->target)
            attach(job, request->target, list);
        else
            drop(job, list);
        if (is_last) break;
    }
    return true;
}

/* ---- Walking ---- */

bool stash_walk_begin(struct stash_walk *walk, struct job *job, const char *name, ProtobufCBinaryData cursor,
                      GError **error) {
    Pb__Stash *stash = NULL;
    if (!look_up(job, name, &stash, error)) return false;
    *walk = (struct stash_walk){.job = job, .stash = stash};
    if (!stash || !cursor.len) return true;
    if (!key_parse(&walk->at, cursor) || cursor.len < ENTRY_LIST_PREFIX ||
        key_number(&walk->at, 0, JOB_PREFIX) != job->id)
        return error_set(error, ERROR_INPUT, "the cursor is not one of this job's");
    walk->list = index_of_list(stash, key_number(&walk->at, JOB_PREFIX, NUMBER_SIZE));
    return walk->list < stash->n_lists || stash == stash_source(job->record) ||
           error_set(error, ERROR_INPUT, "the states of '%s' were moved while they were being read", name);
}

uint64_t stash_walk_next(struct stash_walk *walk, uint64_t most, struct entry *first) {
    for (; walk->stash && walk->list < walk->stash->n_lists; walk->list++, walk->at.size = 0) {
        if (!walk->at.size) walk->at = entries_start(walk->job, walk->stash->lists[walk->list]);
        uint64_t count = entries_next(walk->job, &walk->at, most, first);
        if (count || walk->list + 1 == walk->stash->n_lists) return count;
    }
    return 0;
}
