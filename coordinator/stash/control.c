#include "coordinator/stash/control.h"

#include "coordinator/stash/blobs.h"
#include "coordinator/stash/stash.h"
#include "coordinator/stash/states.h"
#include "coordinator/stash/status.h"
#include "coordinator/stash/tally.h"

#include <string.h>

enum { FILE_LIMIT = 4096 };

static void replace_text(char **field, const char *text) {
    if (*field != protobuf_c_empty_string) g_free(*field);
    *field = tally_clean_text(text);
}

static bool check_settings(const Pb__JobSettings *settings, GError **error) {
    if (!settings) return true;
    if (settings->priority < -PRIORITY_LIMIT || settings->priority > PRIORITY_LIMIT)
        return error_set(error, ERROR_INPUT, "the priority %d is not between -%d and %d", settings->priority,
                         PRIORITY_LIMIT, PRIORITY_LIMIT);
    return strlen(settings->name) <= JOB_NAME_LIMIT ||
           error_set(error, ERROR_INPUT, "a job's name may have at most %d bytes", JOB_NAME_LIMIT);
}

static void adopt_settings(struct job *job, const Pb__JobSettings *settings) {
    if (!settings) return;
    Pb__JobSettings *own = job->record->settings;
    replace_text(&own->name, settings->name);
    own->priority = settings->priority;
    own->milliseconds = settings->milliseconds;
    own->states = settings->states;
    own->bytes = settings->bytes;
}

/* A job whose dropped states are still being deleted may soon have room. */
static bool check_room(const struct job *job, const Pb__JobSettings *settings, GError **error) {
    const char *lack = status_lack_of_room(job->record, settings ? settings : job->record->settings);
    if (!lack || job->has_garbage || status_phase(job) == PB__PHASE__PHASE_FINISHED) return true;
    return error_set(error, ERROR_INPUT,
                     "job %" G_GUINT64_FORMAT " cannot go on: %s; raise it, or drop states", job->id, lack);
}

bool control_apply(struct job *job, Pb__Action action, const Pb__JobSettings *settings, GError **error) {
    Pb__JobRecord *record = job->record;
    if (!check_settings(settings, error)) return false;
    if (record->hold == PB__HOLD__HOLD_CANCELLED && action != PB__ACTION__ACTION_CANCEL &&
        action != PB__ACTION__ACTION_REMOVE)
        return error_set(error, ERROR_INPUT, "job %" G_GUINT64_FORMAT " has been cancelled", job->id);
    switch (action) {
    case PB__ACTION__ACTION_PAUSE: record->hold = PB__HOLD__HOLD_PAUSED; break;
    case PB__ACTION__ACTION_RESUME:
        if (!check_room(job, settings, error)) return false;
        record->hold = PB__HOLD__HOLD_NONE;
        record->resumed_microseconds = record->microseconds;
        break;
    case PB__ACTION__ACTION_CANCEL: record->hold = PB__HOLD__HOLD_CANCELLED; break;
    case PB__ACTION__ACTION_REMOVE:
        record->hold = PB__HOLD__HOLD_REMOVED;
        job_note_garbage(job);
        break;
    default: return error_set(error, ERROR_INPUT, "the action %d is unknown", action);
    }
    adopt_settings(job, settings);
    job_touch(job);
    return true;
}

void control_fail(struct job *job, const char *cause) {
    if (status_phase(job) != PB__PHASE__PHASE_RUNNING) return;
    job->record->hold = PB__HOLD__HOLD_FAILED;
    replace_text(&job->record->failure, cause);
    job_touch(job);
}

static ProtobufCBinaryData keep_file(struct job *job, ProtobufCBinaryData content) {
    struct blob_id id = blobs_add(job, content);
    return (ProtobufCBinaryData){sizeof id, g_memdup2(&id, sizeof id)};
}

static struct job *create(struct catalog *catalog, const Pb__Submit *submit, uint64_t date, GError **error) {
    const Pb__JobSpec *spec =
        arena_unpack(&catalog->scratch, &pb__job_spec__descriptor, submit->spec.data, submit->spec.len);
    if (!spec || !spec->program || submit->n_files > FILE_LIMIT) {
        error_set(error, ERROR_INPUT, "a job needs a program, and may have at most %d files", FILE_LIMIT);
        return NULL;
    }
    struct job *job = catalog_add(catalog);
    Pb__JobRecord *record = job->record;
    record->spec = keep_file(job, submit->spec);
    record->find_limit = spec->find_limit;
    record->submitted = date;
    for (size_t i = 0; i < submit->n_files; i++) {
        ProtobufCBinaryData id = keep_file(job, submit->files[i]);
        MESSAGE_APPEND(record, files, id);
    }
    adopt_settings(job, submit->settings);
    if (submit->is_empty)
        record->hold = PB__HOLD__HOLD_PAUSED;
    else
        states_file_first(job);
    blobs_settle(job);
    return job;
}

void control_aim(struct job *job, const Pb__Aim *aim) {
    Pb__JobRecord *record = job->record;
    blobs_cite(job, record->spec, -1);
    g_free(record->spec.data);
    record->spec = keep_file(job, aim->spec);
    uint64_t found = record->filed[PB__CATEGORY__CATEGORY_FOUND];
    record->find_limit = aim->finds && aim->finds < UINT64_MAX - found ? found + aim->finds : 0;
    record->source = aim->source;
    replace_text(&record->find_stash, aim->find_stash);
    replace_text(&record->avoid_stash, aim->avoid_stash);
}

struct job *control_submit(struct catalog *catalog, const Pb__Submit *submit, uint64_t date, GError **error) {
    if (!check_settings(submit->settings, error)) return NULL;
    if (!submit->resume || !catalog_next(catalog, 0)) return create(catalog, submit, date, error);

    struct blob_id spec = blob_id_of(submit->spec.data, submit->spec.len);
    for (struct job *job = catalog_next(catalog, 0); job; job = catalog_next(catalog, job->id))
        if (blob_id_equal(&spec, job->record->spec.data))
            return control_apply(job, PB__ACTION__ACTION_RESUME, submit->settings, error) ? job : NULL;
    error_set(error, ERROR_INPUT,
              "the store holds a different job: its program, inputs or targets are not these");
    return NULL;
}
