/* Sending states to a worker. */
#include "coordinator/schedule/internal.h"

#include "coordinator/stash/blobs.h"
#include "coordinator/stash/states.h"

enum { GRANT_BYTES = 512 << 10, ENCLOSED_BYTES = 256 << 10 };

static void enclose(struct job *job, ProtobufCBinaryData id, Pb__Grant *grant, size_t *room) {
    struct arena *arena = &job->catalog->scratch;
    uint64_t size = 0;
    if (!blobs_size(job, id, &size) || size > *room) return;
    Pb__Blob *blob = arena_message(arena, &pb__blob__descriptor);
    blob->data = blobs_read(job, id, size, 0, size, arena);
    grant->blobs[grant->n_blobs++] = blob;
    *room -= size;
}

/* A small job then needs no further round trip to start. */
static void enclose_files(struct job *job, Pb__Grant *grant) {
    size_t room = ENCLOSED_BYTES;
    grant->blobs = ARENA_NEW(&job->catalog->scratch, Pb__Blob *, job->record->n_files + 1);
    enclose(job, job->record->spec, grant, &room);
    for (size_t i = 0; i < job->record->n_files; i++) enclose(job, job->record->files[i], grant, &room);
}

static Pb__Grant begin(struct scheduler *scheduler, struct session *session, struct share *share,
                       size_t count) {
    const Pb__JobRecord *record = share->job->record;
    if (!session->share) session_assign(scheduler, session, share);
    Pb__Grant grant = PB__GRANT__INIT;
    grant.turn = session->turn;
    grant.lease = session->lease;
    grant.number = ++session->grants;
    grant.job = share->job->id;
    grant.spec = record->spec;
    grant.finds = record->find_limit ? record->find_limit - record->filed[PB__CATEGORY__CATEGORY_FOUND] : 0;
    grant.states = ARENA_NEW(&scheduler->catalog->scratch, Pb__GrantedState *, count);
    if (session->last_job != grant.job) enclose_files(share->job, &grant);
    session->last_job = grant.job;
    return grant;
}

/* Consumes `holding`. Returns the bytes that it adds. */
static size_t add(struct session *session, Pb__Grant *grant, struct holding *holding) {
    struct job *job = session->share->job;
    holding->ends_grant = false;
    g_queue_push_tail(&session->granted, holding);
    const Pb__StoredState *stored = states_load(job, holding->entry.state);
    if (!stored) return 0;
    Pb__GrantedState *state = arena_message(&job->catalog->scratch, &pb__granted_state__descriptor);
    state->record = stored->record;
    state->record_blob = stored->record_blob;
    grant->states[grant->n_states++] = state;
    /* A record so large that it is a blob fills the grant. */
    return stored->record_blob.len ? GRANT_BYTES : stored->record.len;
}

static void send(struct scheduler *scheduler, struct session *session, Pb__Grant *grant) {
    if (store_failed(scheduler->catalog->store)) return;
    ((struct holding *)g_queue_peek_tail(&session->granted))->ends_grant = true;
    session->grants_ahead++;
    Pb__Reply reply = PB__REPLY__INIT;
    reply.body_case = PB__REPLY__BODY_GRANT;
    reply.grant = grant;
    scheduler->outlet.send(scheduler->outlet.context, &session->route, &reply);
}

void grant_states(struct scheduler *scheduler, struct session *session, struct share *share, uint64_t count) {
    Pb__Grant grant = begin(scheduler, session, share, count);
    struct entry entry;
    uint64_t list = 0;
    for (size_t bytes = 0;
         grant.n_states < count && bytes < GRANT_BYTES && stash_peek(share->job, &entry, &list);) {
        stash_lease(share->job, entry, list);
        struct holding *holding = g_new0(struct holding, 1);
        holding->entry = entry;
        bytes += add(session, &grant, holding);
    }
    send(scheduler, session, &grant);
}

void grant_suspect(struct scheduler *scheduler, struct session *session, struct share *share) {
    Pb__Grant grant = begin(scheduler, session, share, 1);
    struct holding *holding = g_queue_pop_head(&share->suspects);
    session->is_alone = true;
    grant.alone = true;
    grant.blocks = suspects_block_budget(holding->caution);
    add(session, &grant, holding);
    send(scheduler, session, &grant);
}
