#include "coordinator/stash/status.h"

#include "coordinator/stash/stash.h"
#include "coordinator/stash/tally.h"

#include <string.h>

static bool has_enough_finds(const Pb__JobRecord *record) {
    return record->find_limit && record->filed[PB__CATEGORY__CATEGORY_FOUND] >= record->find_limit;
}

const char *status_lack_of_room(const Pb__JobRecord *record, const Pb__JobSettings *settings) {
    if (settings->bytes && record->bytes >= settings->bytes) return "the disk limit was reached";
    if (!settings->states) return NULL;
    uint64_t states = 0;
    for (size_t i = 0; i < record->n_stashes; i++) states += stash_size(record->stashes[i]);
    return states >= settings->states ? "the limit on states was reached" : NULL;
}

/* NULL if no limit has been reached. */
static const char *limit_reached(const Pb__JobRecord *record) {
    const Pb__JobSettings *settings = record->settings;
    uint64_t milliseconds = (record->microseconds - record->resumed_microseconds) / G_TIME_SPAN_MILLISECOND;
    if (settings->milliseconds && milliseconds >= settings->milliseconds) return "the time limit was reached";
    return status_lack_of_room(record, settings);
}

Pb__Phase status_phase(const struct job *job) {
    const Pb__JobRecord *record = job->record;
    if (record->hold == PB__HOLD__HOLD_REMOVED) return PB__PHASE__PHASE_CANCELLED;
    if (has_enough_finds(record) || !stash_size(stash_source(record))) return PB__PHASE__PHASE_FINISHED;
    switch (record->hold) {
    case PB__HOLD__HOLD_NONE:
        return limit_reached(record) ? PB__PHASE__PHASE_LIMITED : PB__PHASE__PHASE_RUNNING;
    case PB__HOLD__HOLD_CANCELLED: return PB__PHASE__PHASE_CANCELLED;
    case PB__HOLD__HOLD_FAILED: return PB__PHASE__PHASE_FAILED;
    default: return PB__PHASE__PHASE_PAUSED;
    }
}

static uint64_t unexplored_in(const Pb__Stash *stash) {
    uint64_t count = 0;
    for (size_t i = 0; i < stash->n_lists; i++)
        if (stash->lists[i]->category == PB__CATEGORY__CATEGORY_ACTIVE) count += stash->lists[i]->count;
    return count;
}

static uint64_t filed_from(const Pb__JobRecord *record, Pb__Category first) {
    uint64_t count = 0;
    for (size_t category = first; category < record->n_filed; category++) count += record->filed[category];
    return count;
}

/* Whether every input is accounted for by a path that ended. It rests on what was ever filed, so that moving
 * or dropping an error record proves nothing. */
static bool is_exhausted(const Pb__JobRecord *record) {
    for (size_t i = 0; i < record->n_stashes; i++)
        if (unexplored_in(record->stashes[i])) return false;
    return !record->abandoned && !filed_from(record, PB__CATEGORY__CATEGORY_ERRORED);
}

/* Adds "COUNT NOUNs REST", unless the count is 0. */
G_GNUC_PRINTF(5, 6)
static void add_reason(Pb__JobStatus *status, struct arena *arena, uint64_t count, const char *noun,
                       const char *format, ...) {
    if (!count) return;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%" G_GUINT64_FORMAT " %s%s ", count, noun, count == 1 ? "" : "s");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(text, format, arguments);
    va_end(arguments);
    status->reasons[status->n_reasons++] = arena_copy(arena, text->str, text->len);
}

static const char *how_stopped(Pb__Category category) {
    switch (category) {
    case PB__CATEGORY__CATEGORY_UNCONSTRAINED: return "left unconstrained";
    case PB__CATEGORY__CATEGORY_CUT: return "cut";
    default: return "errored";
    }
}

void status_give_reasons(const Pb__JobRecord *record, Pb__JobStatus *status, struct arena *arena) {
    status->reasons = ARENA_NEW(arena, char *, record->n_stashes + status->n_stops + 2);
    for (size_t i = 0; i < record->n_stashes; i++) {
        const char *note = i == record->source ? status->note : "";
        add_reason(status, arena, unexplored_in(record->stashes[i]), "state", "left unexplored in '%s'%s%s",
                   record->stashes[i]->name, *note ? ": " : "", note);
    }
    add_reason(status, arena, record->abandoned, "state", "dropped unexplored");
    uint64_t others = filed_from(record, PB__CATEGORY__CATEGORY_ERRORED);
    for (size_t i = 0; i < status->n_stops; i++) {
        const Pb__Reason *stop = status->stops[i];
        add_reason(status, arena, stop->count, "path", "%s: %s", how_stopped(stop->category), stop->text);
        others -= stop->count;
    }
    add_reason(status, arena, others, "path", "stopped short for other causes, which their states name");
}

static const char *note_on(const Pb__JobRecord *record, Pb__Phase phase) {
    switch (phase) {
    case PB__PHASE__PHASE_LIMITED: return limit_reached(record);
    case PB__PHASE__PHASE_FAILED: return record->failure;
    case PB__PHASE__PHASE_CANCELLED: return "the job was cancelled";
    case PB__PHASE__PHASE_PAUSED: return "the job is paused";
    default: return "";
    }
}

static void count_stashes(const Pb__JobRecord *record, Pb__JobStatus *status, struct arena *arena) {
    status->stashes = ARENA_NEW(arena, Pb__Counter *, record->n_stashes);
    for (size_t i = 0; i < record->n_stashes; i++) {
        Pb__Counter *size = arena_message(arena, &pb__counter__descriptor);
        size->name = record->stashes[i]->name;
        size->value = stash_size(record->stashes[i]);
        if (size->value) status->stashes[status->n_stashes++] = size;
    }
}

Pb__JobStatus *status_describe(struct job *job, bool detailed, struct arena *arena) {
    const Pb__JobRecord *record = job->record;
    Pb__JobStatus *status = arena_message(arena, &pb__job_status__descriptor);
    status->id = job->id;
    status->settings = record->settings;
    status->spec = record->spec;
    status->phase = status_phase(job);
    status->note = (char *)note_on(record, status->phase);
    status->n_counters = record->n_counters;
    status->counters = record->counters;
    status->paths = filed_from(record, PB__CATEGORY__CATEGORY_FOUND);
    status->blocks = record->tally_sizes[PB__TALLY_KIND__TALLY_BLOCK];
    status->microseconds = record->microseconds;
    status->submitted = record->submitted;
    status->bytes = record->bytes;
    count_stashes(record, status, arena);

    status->complete = has_enough_finds(record) || is_exhausted(record);
    if (record->filed[PB__CATEGORY__CATEGORY_FOUND])
        status->verdict = PB__VERDICT__VERDICT_FOUND;
    else if (status->complete)
        status->verdict = PB__VERDICT__VERDICT_EXHAUSTED;
    if (detailed) tally_describe(job, has_enough_finds(record), status, arena);
    if (detailed && !status->complete) status_give_reasons(record, status, arena);
    return status;
}
