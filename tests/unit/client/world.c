#include "tests/unit/client/world.h"

#include "common/transport/channel.h"
#include "coordinator/stash/audit.h"

#include <string.h>

enum { OUTSIDER = 255, TICK = 2000, PULSE_INTERVAL = 500000, SETTLING_LIMIT = 100000 };

static GBytes *pack(const ProtobufCMessage *message) {
    uint8_t *bytes = g_malloc(protobuf_c_message_get_packed_size(message) + 1);
    return g_bytes_new_take(bytes, protobuf_c_message_pack(message, bytes));
}

static ProtobufCBinaryData view(GBytes *bytes) {
    return (ProtobufCBinaryData){g_bytes_get_size(bytes), (uint8_t *)g_bytes_get_data(bytes, NULL)};
}

static void launch(struct world *world, size_t worker, bool is_reply, const ProtobufCMessage *message) {
    g_array_append_vals(world->flights, &(struct flight){worker, is_reply, pack(message)}, 1);
}

/* ---- The coordinator ---- */

static bool send_reply(void *context, const struct route *route, const Pb__Reply *reply) {
    struct world *world = context;
    if (route->bytes[0] != OUTSIDER) {
        launch(world, route->bytes[0], true, &reply->base);
        return route->bytes[0] < world->worker_count;
    }
    ProtobufCBinaryData packed = arena_pack(&world->arena, &reply->base);
    world->answer = arena_unpack(&world->arena, &pb__reply__descriptor, packed.data, packed.len);
    return true;
}

static void note_log(void *context, const char *line) {
    ((struct world *)context)->complaints += strstr(line, "is refused") != NULL;
}

void world_restart(struct world *world) {
    service_free(world->service);
    arena_reset(&world->arena);
    struct service_options options = {.store = world->store,
                                      .epoch = (uint64_t)g_rand_int(world->random) << 32 |
                                               g_rand_int(world->random),
                                      .lease_microseconds = WORLD_LEASE_MICROSECONDS,
                                      .outlet = {send_reply, world},
                                      .log = {note_log, world}};
    world->service = service_new(&options, NULL);
    assert_non_null(world->service);
}

void world_round(struct world *world) {
    service_finish_round(world->service, world->now);
    const GError *damage = service_damage(world->service);
    if (damage) fail_msg("%s", damage->message);
}

const Pb__Reply *world_ask(struct world *world, unsigned rights, const Pb__Request *request) {
    g_autoptr(GBytes) bytes = pack(&request->base);
    world->answer = NULL;
    service_receive(world->service, &(struct route){1, {OUTSIDER}}, rights, view(bytes));
    world_round(world);
    return world->answer;
}

/* ---- Workers ---- */

static int64_t read_clock(void *context) { return ((struct world_worker *)context)->host.clock; }

static void do_nothing(void *context) { (void)context; }

static bool send_request(void *context, const Pb__Request *request, GError **error) {
    (void)error;
    struct world_worker *worker = context;
    if (!worker->host.has_crashed)
        launch(worker->world, worker - worker->world->workers, false, &request->base);
    worker->last_pulse = worker->world->now;
    return true;
}

static const Pb__Reply *call(void *context, Pb__Request *request, struct arena *arena, GError **error) {
    (void)arena;
    struct world_worker *worker = context;
    if ((unsigned)g_rand_int_range(worker->world->random, 0, 100) >= worker->world->fetch_failure_percent)
        return world_ask(worker->world, RIGHT_WORKER, request);
    worker->lease.is_void = true;
    error_set(error, ERROR_SYSTEM, "the blob was lost on its way");
    return NULL;
}

static GBytes *fetch(void *context, uint64_t job, const struct blob_id *id, GError **error) {
    return request_blob(call, context, job, id, error);
}

static void start_worker(struct world *world, struct world_worker *worker) {
    *worker = (struct world_worker){.world = world, .host = {.clock = world->now}};
    lease_init(&worker->lease, ++world->last_worker);
    struct runner_port port = {worker, read_clock, send_request, fetch, do_nothing, .step_in = do_nothing};
    worker->runner = runner_new(&worker->lease, port, 0);
}

static void end_worker(struct world_worker *worker) {
    runner_free(worker->runner);
    lease_clear(&worker->lease);
}

void world_resize(struct world *world, size_t workers) {
    while (world->worker_count > workers) end_worker(&world->workers[--world->worker_count]);
    while (world->worker_count < workers) start_worker(world, &world->workers[world->worker_count++]);
}

void world_replace_worker(struct world *world, size_t index, const char *fault) {
    struct world_worker *worker = &world->workers[index];
    Pb__Death death = PB__DEATH__INIT;
    death.worker = worker->lease.pulse.worker;
    death.fault = (char *)fault;
    if (fault) launch(world, index, false, &REQUEST(death, DEATH, &death).base);
    end_worker(worker);
    start_worker(world, worker);
}

void world_pulse(struct world *world, size_t index) {
    struct world_worker *worker = &world->workers[index];
    send_request(worker, &REQUEST(pulse, PULSE, &worker->lease.pulse), NULL);
}

bool world_step(struct world *world, size_t index) {
    struct world_worker *worker = &world->workers[index];
    worker->host.clock = MAX(worker->host.clock, world->now);
    toy_enter(&worker->host);
    bool has_worked = runner_step(worker->runner);
    world->crashes += worker->host.has_crashed;
    if (worker->host.has_crashed) world_replace_worker(world, index, "a worker crashed");
    return has_worked;
}

/* ---- The network, and time ---- */

void world_lose(struct world *world, size_t flight) {
    g_bytes_unref(g_array_index(world->flights, struct flight, flight).bytes);
    g_array_remove_index(world->flights, flight);
}

void world_deliver(struct world *world, size_t flight) {
    struct flight message = g_array_index(world->flights, struct flight, flight);
    ProtobufCBinaryData bytes = view(message.bytes);
    if (!message.is_reply) {
        service_receive(world->service, &(struct route){1, {message.worker}}, RIGHT_WORKER, bytes);
    } else if (message.worker < world->worker_count) {
        Pb__Reply *reply = pb__reply__unpack(NULL, bytes.len, bytes.data);
        lease_receive(&world->workers[message.worker].lease, reply);
        pb__reply__free_unpacked(reply, NULL);
    }
}

static void deliver_all(struct world *world) {
    for (size_t i = 0; i < world->flights->len; i++) world_deliver(world, i);
    while (world->flights->len) world_lose(world, world->flights->len - 1);
}

double world_run(struct world *world, int64_t microseconds) {
    uint64_t ticks = 0, busy_ticks = 0;
    for (int64_t end = world->now + microseconds; world->now < end; world->now += TICK) {
        for (size_t i = 0; i < world->worker_count; i++, ticks++) {
            const struct world_worker *worker = &world->workers[i];
            busy_ticks += worker->host.clock >= world->now + TICK || world_step(world, i);
            if (world->now - worker->last_pulse >= PULSE_INTERVAL) world_pulse(world, i);
        }
        deliver_all(world);
        world_round(world);
        deliver_all(world);
    }
    return ticks ? (double)busy_ticks / (double)ticks : 0;
}

const Pb__JobStatus *world_settle(struct world *world, uint64_t job) {
    for (int i = 0; i < SETTLING_LIMIT; i++) {
        /* Waiting for a heartbeat or for a lease to expire need not take a round for each tick. */
        if (world_run(world, 4 * TICK) == 0) world->now += PULSE_INTERVAL / 2;
        arena_reset(&world->arena);
        const Pb__JobStatus *status = world_status(world, job);
        if (status->phase >= PB__PHASE__PHASE_FINISHED) return status;
    }
    fail_msg("job %" G_GUINT64_FORMAT " does not settle", job);
    return NULL;
}

/* ---- A client ---- */

static const Pb__Reply *expect(struct world *world, const Pb__Request *request,
                               Pb__Reply__BodyCase expected) {
    const Pb__Reply *reply = world_ask(world, RIGHT_CLIENT, request);
    g_autoptr(GError) error = NULL;
    if (!reply_check(reply, expected, &error)) fail_msg("%s", error->message);
    return reply;
}

uint64_t world_submit(struct world *world, const Pb__Submit *submit) {
    return expect(world, &REQUEST(submit, SUBMIT, (Pb__Submit *)submit), PB__REPLY__BODY_NUMBER)->number;
}

const Pb__JobStatus *world_status(struct world *world, uint64_t job) {
    Pb__GetStatus get = PB__GET_STATUS__INIT;
    get.job = job;
    get.detailed = true;
    return expect(world, &REQUEST(get_status, GET_STATUS, &get), PB__REPLY__BODY_STATUS)->status;
}

const Pb__Reply *world_control(struct world *world, uint64_t job, Pb__Action action) {
    Pb__Control control = PB__CONTROL__INIT;
    control.job = job;
    control.action = action;
    return world_ask(world, RIGHT_CLIENT, &REQUEST(control, CONTROL, &control));
}

const Pb__Reply *world_move(struct world *world, uint64_t job, const char *source, const char *target,
                            uint64_t limit) {
    Pb__MoveStates move = PB__MOVE_STATES__INIT;
    move.job = job;
    move.source = (char *)source;
    move.target = (char *)target;
    move.limit = limit;
    return world_ask(world, RIGHT_CLIENT, &REQUEST(move_states, MOVE_STATES, &move));
}

void world_list(struct world *world, uint64_t job, const char *stash, GArray *addresses) {
    Pb__ListStates list = PB__LIST_STATES__INIT;
    list.job = job;
    list.stash = (char *)stash;
    list.limit = 100;
    for (bool has_more = true; has_more;) {
        const Pb__StatePage *page =
            expect(world, &REQUEST(list_states, LIST_STATES, &list), PB__REPLY__BODY_STATE_PAGE)->state_page;
        for (size_t i = 0; i < page->n_states; i++) {
            ProtobufCBinaryData packed = page->states[i]->state;
            const Pb__StoredState *state =
                arena_unpack(&world->arena, &pb__stored_state__descriptor, packed.data, packed.len);
            g_array_append_vals(addresses,
                                state->endings ? state->endings->addresses + page->states[i]->first
                                               : &state->summary->address,
                                page->states[i]->count);
        }
        list.cursor = page->cursor;
        has_more = page->more;
    }
}

uint64_t status_stash(const Pb__JobStatus *status, const char *name) {
    for (size_t i = 0; i < status->n_stashes; i++)
        if (strcmp(status->stashes[i]->name, name) == 0) return status->stashes[i]->value;
    return 0;
}

static gint compare_numbers(gconstpointer left, gconstpointer right) {
    uint64_t first = *(const uint64_t *)left, second = *(const uint64_t *)right;
    return (first > second) - (first < second);
}

void world_check_leaves(struct world *world, uint64_t job, const struct toy *toy) {
    g_autoptr(GArray) expected = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GArray) actual = g_array_new(false, false, sizeof(uint64_t));
    const Pb__JobStatus *status = world_status(world, job);
    toy_leaves(toy, expected);
    for (size_t i = 0; i < status->n_stashes; i++) world_list(world, job, status->stashes[i]->name, actual);
    /* The first state's summary has no address. */
    if (toy->poison == 1 && actual->len == 1) g_array_index(actual, uint64_t, 0) = 1;
    g_array_sort(expected, compare_numbers);
    g_array_sort(actual, compare_numbers);
    assert_int_equal(actual->len, expected->len);
    assert_memory_equal(actual->data, expected->data, expected->len * sizeof(uint64_t));
    assert_int_equal(status->paths, expected->len);
    assert_int_equal(status->n_counters ? status->counters[0]->value : 0,
                     expected->len - status_stash(status, "errored"));
}

uint64_t world_audit(struct world *world) {
    struct snapshot *snapshot = snapshot_open(world->store);
    struct audit *audit = audit_new();
    struct audit_totals totals = {0};
    g_autoptr(GError) error = NULL;
    enum table table = 0;
    for (struct row row;
         snapshot_next(snapshot, &table, &row, &error) && audit_row(audit, table, &row, &error);)
        continue;
    if (error || !audit_finish(audit, &totals, &error)) fail_msg("%s", error->message);
    audit_free(audit);
    snapshot_close(snapshot);
    return totals.blobs;
}

int world_set_up(void **state) {
    struct world *world = *state = g_new0(struct world, 1);
    world->path = g_dir_make_tmp("warren-test-XXXXXX", NULL);
    world->store = store_open(world->path, STORE_SCRATCH, NULL);
    world->random = g_rand_new_with_seed(1);
    world->flights = g_array_new(false, false, sizeof(struct flight));
    world->now = G_TIME_SPAN_SECOND;
    world_restart(world);
    return 0;
}

int world_tear_down(void **state) {
    struct world *world = *state;
    world_resize(world, 0);
    while (world->flights->len) world_lose(world, 0);
    g_array_unref(world->flights);
    service_free(world->service);
    store_destroy(world->store);
    arena_release(&world->arena);
    g_rand_free(world->random);
    g_free(world->path);
    g_free(world);
    return 0;
}
