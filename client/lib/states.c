/* Reading and moving states, and reading blobs. */
#include "client/lib/internal.h"

#include "common/endings.h"
#include "coordinator/stash/catalog.h"

struct fetcher {
    struct client *client;
    uint64_t job;
};

static const Pb__Reply *ask_for_part(void *context, Pb__Request *request, struct arena *arena,
                                     GError **error) {
    return client_ask(context, request, PB__REPLY__BODY_BLOB_PART, arena, error);
}

GBytes *client_fetch_blob(struct client *client, uint64_t job, const struct blob_id *id, GError **error) {
    return request_blob(ask_for_part, client, job, id, error);
}

static GBytes *fetch(void *context, const struct blob_id *id, GError **error) {
    const struct fetcher *fetcher = context;
    return client_fetch_blob(fetcher->client, fetcher->job, id, error);
}

struct blob_set *client_blobs(struct client *client, uint64_t job) {
    for (guint i = 0; i < client->fetchers->len; i++) {
        struct fetcher *known = client->fetchers->pdata[i];
        if (known->job == job) return blob_set_new(fetch, known);
    }
    struct fetcher *fetcher = g_new(struct fetcher, 1);
    *fetcher = (struct fetcher){client, job};
    g_ptr_array_add(client->fetchers, fetcher);
    return blob_set_new(fetch, fetcher);
}

bool client_read_blob(struct client *client, uint64_t job, ProtobufCBinaryData id,
                      ProtobufCBinaryData *content, struct arena *arena, GError **error) {
    struct fetcher fetcher = {client, job};
    struct blob_set *blobs = blob_set_new(fetch, &fetcher);
    g_autoptr(GBytes) bytes = blob_set_read(blobs, id, error);
    blob_set_free(blobs);
    if (!bytes) return false;
    content->len = g_bytes_get_size(bytes);
    content->data = arena_copy(arena, g_bytes_get_data(bytes, NULL), content->len);
    return true;
}

static void *undecodable(const Pb__StateView *view, GError **error) {
    error_set(error, ERROR_DAMAGED, "state %" G_GUINT64_FORMAT " cannot be decoded", view->id);
    return NULL;
}

static const Pb__StoredState *open_view(struct client *client, uint64_t job, const Pb__StateView *view,
                                        struct arena *arena, GError **error) {
    Pb__StoredState *stored =
        arena_unpack(arena, &pb__stored_state__descriptor, view->state.data, view->state.len);
    if (!stored || !view->count || (size_t)view->first + view->count > stored_state_count(stored))
        return undecodable(view, error);
    if ((stored->record_blob.len &&
         !client_read_blob(client, job, stored->record_blob, &stored->record, arena, error)) ||
        (stored->outcome_blob.len &&
         !client_read_blob(client, job, stored->outcome_blob, &stored->outcome, arena, error)))
        return NULL;
    return stored;
}

static const struct client_state *decode(const Pb__StateView *view, const Pb__StoredState *stored, size_t nth,
                                         struct arena *arena, GError **error) {
    struct client_state *state = ARENA_NEW(arena, struct client_state, 1);
    *state = (struct client_state){view->id + nth, stored->category, stored->summary, NULL, stored->record};
    ProtobufCBinaryData outcome = stored->outcome;
    if (stored->endings) {
        Pb__Summary *summary = ARENA_NEW(arena, Pb__Summary, 1);
        outcome = endings_get(stored->endings, view->first + nth, summary, arena);
        state->category = stored->endings->category;
        state->summary = summary;
    }
    if (!outcome.len) return state;
    state->outcome = arena_unpack(arena, &pb__outcome__descriptor, outcome.data, outcome.len);
    return state->outcome ? state : undecodable(view, error);
}

bool client_state_has_machine(const struct client_state *state) {
    return state->record.len || state->category == PB__CATEGORY__CATEGORY_ACTIVE;
}

const struct client_state *client_get_state(struct client *client, uint64_t job, uint64_t id,
                                            struct arena *arena, GError **error) {
    Pb__GetState get = PB__GET_STATE__INIT;
    get.job = job;
    get.id = id;
    const Pb__Reply *reply =
        client_ask(client, &REQUEST(get_state, GET_STATE, &get), PB__REPLY__BODY_STATE, arena, error);
    const Pb__StoredState *stored = reply ? open_view(client, job, reply->state, arena, error) : NULL;
    return stored ? decode(reply->state, stored, 0, arena, error) : NULL;
}

static uint64_t count_states(const Pb__StatePage *page) {
    uint64_t count = 0;
    for (size_t i = 0; i < page->n_states; i++) count += page->states[i]->count;
    return count;
}

static bool visit_page(struct client *client, uint64_t job, const Pb__StatePage *page,
                       client_state_visitor *visit, void *context, GError **error) {
    SCOPED_ARENA(arena);
    for (size_t i = 0; i < page->n_states; i++, arena_reset(&arena)) {
        const Pb__StoredState *stored = open_view(client, job, page->states[i], &arena, error);
        if (!stored) return false;
        for (size_t nth = 0; nth < page->states[i]->count; nth++) {
            const struct client_state *state = decode(page->states[i], stored, nth, &arena, error);
            if (!state || !visit(context, state, error)) return false;
        }
    }
    return true;
}

bool client_each_state(struct client *client, uint64_t job, const char *stash, uint64_t limit, bool outcomes,
                       client_state_visitor *visit, void *context, GError **error) {
    g_autoptr(GByteArray) cursor = g_byte_array_new();
    return client_each_state_after(client, job, stash, cursor, limit, outcomes, visit, context, error);
}

bool client_each_state_after(struct client *client, uint64_t job, const char *stash, GByteArray *cursor,
                             uint64_t limit, bool outcomes, client_state_visitor *visit, void *context,
                             GError **error) {
    SCOPED_ARENA(arena);
    Pb__ListStates list = PB__LIST_STATES__INIT;
    list.job = job;
    list.stash = (char *)stash;
    list.outcomes = outcomes;
    for (uint64_t left = limit ? limit : UINT64_MAX; left; arena_reset(&arena)) {
        list.limit = MIN(left, UINT32_MAX);
        list.cursor = (ProtobufCBinaryData){cursor->len, cursor->data};
        const Pb__Reply *reply = client_ask(client, &REQUEST(list_states, LIST_STATES, &list),
                                            PB__REPLY__BODY_STATE_PAGE, &arena, error);
        if (!reply || !visit_page(client, job, reply->state_page, visit, context, error)) return false;
        const Pb__StatePage *page = reply->state_page;
        left = page->more ? left - MIN(left, count_states(page)) : 0;
        g_byte_array_append(g_byte_array_set_size(cursor, 0), page->cursor.data, page->cursor.len);
    }
    return true;
}

bool client_move(struct client *client, uint64_t job, const char *source, const char *target, uint64_t limit,
                 uint64_t *moved, GError **error) {
    SCOPED_ARENA(arena);
    if (target && !*target) return error_set(error, ERROR_INPUT, "a stash's name cannot be empty");
    Pb__MoveStates move = PB__MOVE_STATES__INIT;
    move.job = job;
    move.source = (char *)source;
    if (target) move.target = (char *)target;
    /* A whole stash moves at once, but part of one in steps. */
    const Pb__Reply *reply = NULL;
    for (*moved = 0; !reply || (reply->number && *moved < limit); *moved += reply->number) {
        move.limit = limit - *moved;
        reply = client_tell(client, &REQUEST(move_states, MOVE_STATES, &move), PB__REPLY__BODY_NUMBER, &arena,
                            error);
        if (!reply) return false;
    }
    return true;
}

const Pb__JobRecord *client_record(struct client *client, uint64_t job, struct arena *arena, GError **error) {
    Pb__GetRecord get = PB__GET_RECORD__INIT;
    get.job = job;
    const Pb__Reply *reply =
        client_ask(client, &REQUEST(get_record, GET_RECORD, &get), PB__REPLY__BODY_RECORD, arena, error);
    if (!reply || job_record_is_sound(reply->record)) return reply ? reply->record : NULL;
    error_set(error, ERROR_DAMAGED, "the job's record lacks a part");
    return NULL;
}

bool client_read_list(struct client *client, Pb__ReadList *read, client_state_visitor *visit, void *context,
                      struct arena *arena, GError **error) {
    const Pb__Reply *reply =
        client_ask(client, &REQUEST(read_list, READ_LIST, read), PB__REPLY__BODY_STATE_PAGE, arena, error);
    if (!reply) return false;
    const Pb__StatePage *page = reply->state_page;
    if (!page->n_states || count_states(page) > read->limit)
        return error_set(error, ERROR_DAMAGED, "a list has other states than its job's record says");
    read->cursor = page->cursor;
    read->passed = read->first + count_states(page);
    return visit_page(client, read->job, page, visit, context, error);
}

bool client_rearrange(struct client *client, Pb__Rearrange *request, GError **error) {
    SCOPED_ARENA(arena);
    return client_ask(client, &REQUEST(rearrange, REARRANGE, request), PB__REPLY__BODY_NUMBER, &arena,
                      error) != NULL;
}
