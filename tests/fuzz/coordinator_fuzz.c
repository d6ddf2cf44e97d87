/* The coordinator's decoders of frames, requests and stored records, and a worker's of replies.
 *
 * An input is a series of steps: a kind (whose lowest bit ends the round), a length, and that many bytes.
 * Most kinds stand for a sound request, which the bytes alter and lengthen, so that the fuzzer starts deep
 * inside a job. No request may damage the store or make it inconsistent. A step that alters a stored record
 * under a good checksum may, but even then nothing may crash. */
#include "common/transport/channel.h"
#include "common/transport/frame.h"
#include "coordinator/service.h"
#include "coordinator/stash/audit.h"
#include "worker/process/lease.h"

#include <assert.h>
#include <string.h>

enum { STEP_FRAME, STEP_REPLY, STEP_RECORD, STEP_RESTART, STEP_REQUEST };
enum { STEP_LIMIT = 16, WORKER = 7 };

/* Made once, since that takes longer than an input does. */
static struct {
    struct store *store;
    GPtrArray *requests; /* GBytes * */
} fixture;

struct run {
    struct service *service;
    struct assembler *assembler;
    struct lease lease;
    GBytes *last_reply;
    int64_t now;
    bool has_tampered;
};

static GBytes *pack(const ProtobufCMessage *message) {
    uint8_t *bytes = g_malloc(protobuf_c_message_get_packed_size(message) + 1);
    return g_bytes_new_take(bytes, protobuf_c_message_pack(message, bytes));
}

#define TEXT(text) ((ProtobufCBinaryData){sizeof(text) - 1, (uint8_t *)(text)})
#define MESSAGE(Type, name, ...) \
    (&(Pb__##Type){.base = PROTOBUF_C_MESSAGE_INIT(&pb__##name##__descriptor), __VA_ARGS__})
// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot stand in them
#define ONE(Type, field, value) \
    .n_##field = 1, .field = (Type[]) { value }
// NOLINTEND(bugprone-macro-parentheses)
#define ADD(field, FIELD, body) g_ptr_array_add(fixture.requests, pack(&REQUEST(field, FIELD, body).base))
#define PULSE(count) \
    MESSAGE(Pulse, pulse, .worker = WORKER, .turn = 1, .lease = (count) > 0, .results = (count))

static void add_results(ProtobufCBinaryData blob) {
    Pb__Summary *summary =
        MESSAGE(Summary, summary, .rank = 2, .reason = "why", ONE(ProtobufCBinaryData, blobs, blob));
    Pb__Successor *successors[] = {
        MESSAGE(Successor, successor, .summary = summary, .record = TEXT("kept"), .ticket = 2),
        MESSAGE(Successor, successor, .summary = summary, .record = TEXT("given up")),
        MESSAGE(Successor, successor, .category = PB__CATEGORY__CATEGORY_FOUND, .summary = summary),
        MESSAGE(Successor, successor, .category = PB__CATEGORY__CATEGORY_CUT, .summary = summary),
    };
    Pb__SimSuccessors *first =
        MESSAGE(SimSuccessors, sim_successors, ONE(uint64_t, consumed, 1),
                .n_successors = G_N_ELEMENTS(successors), .successors = successors,
                ONE(Pb__Blob *, blobs, MESSAGE(Blob, blob, .id = blob, .data = TEXT("page"))),
                ONE(Pb__Counter *, counters, MESSAGE(Counter, counter, .name = "forks", .value = 3)),
                ONE(Pb__Hotspot *, hotspots, MESSAGE(Hotspot, hotspot, .address = 9, .forks = 3)),
                ONE(Pb__Endings *, endings,
                    MESSAGE(Endings, endings, .category = PB__CATEGORY__CATEGORY_AVOIDED,
                            ONE(uint64_t, addresses, 9), ONE(uint64_t, block_counts, 5),
                            ONE(uint32_t, depths, 1), ONE(uint32_t, ends, 4), .outcomes = TEXT("over"))),
                ONE(uint64_t, new_blocks, 9), ONE(char *, assumes, "this"));
    Pb__SimSuccessors *second =
        MESSAGE(SimSuccessors, sim_successors, ONE(uint64_t, consumed, 2), ONE(uint64_t, returned, 3));
    ADD(result, RESULT,
        MESSAGE(Result, result, .pulse = PULSE(1), ONE(uint64_t, tickets, 1), .successors = first));
    ADD(result, RESULT,
        MESSAGE(Result, result, .pulse = PULSE(2), ONE(uint64_t, tickets, 3), .successors = second));
    ADD(result, RESULT, MESSAGE(Result, result, .pulse = PULSE(1), .failure = "cannot"));
}

static void set_up(void) {
    g_autofree char *path = g_dir_make_tmp("warren-fuzz-XXXXXX", NULL);
    fixture.store = store_open(path, STORE_SCRATCH, NULL);
    fixture.requests = g_ptr_array_new();
    struct blob_id id = blob_id_of("page", strlen("page"));
    ProtobufCBinaryData blob = {sizeof id, id.bytes};
    Pb__JobSettings *settings = MESSAGE(JobSettings, job_settings, .name = "job", .priority = 1, .states = 9);
    /* A JobSpec with an empty program and a limit of two finds. */
    ADD(submit, SUBMIT,
        MESSAGE(Submit, submit, .spec = TEXT("\x0a\x00\x48\x02"),
                ONE(ProtobufCBinaryData, files, TEXT("program")), .settings = settings));
    ADD(pulse, PULSE, PULSE(0));
    add_results(blob);
    ADD(death, DEATH, MESSAGE(Death, death, .worker = WORKER, .fault = "crash"));
    ADD(hello, HELLO, MESSAGE(Hello, hello, .as_worker = true));
    ADD(read_blob, READ_BLOB, MESSAGE(ReadBlob, read_blob, .job = 1, .id = blob, .offset = 1));
    ADD(get_status, GET_STATUS,
        MESSAGE(GetStatus, get_status, .job = 1, .wait_milliseconds = 1, .detailed = true));
    ADD(list_jobs, LIST_JOBS, MESSAGE(ListJobs, list_jobs, .after = 0));
    ADD(control, CONTROL, MESSAGE(Control, control, .job = 1, .action = 1, .settings = settings));
    ADD(list_states, LIST_STATES, MESSAGE(ListStates, list_states, .job = 1, .stash = "active", .limit = 1));
    ADD(get_state, GET_STATE, MESSAGE(GetState, get_state, .job = 1, .id = 1));
    ADD(move_states, MOVE_STATES,
        MESSAGE(MoveStates, move_states, .job = 1, .source = "active", .target = "cut", .limit = 1));
    ADD(move_states, MOVE_STATES,
        MESSAGE(MoveStates, move_states, .job = 1, .source = "cut", .target = "active"));
    ADD(move_states, MOVE_STATES, MESSAGE(MoveStates, move_states, .job = 1, .source = "cut"));
    ADD(get_vitals, GET_VITALS, (&(Pb__GetVitals)PB__GET_VITALS__INIT));
    ADD(read_snapshot, READ_SNAPSHOT, MESSAGE(ReadSnapshot, read_snapshot, .snapshot = 0));
    g_ptr_array_add(fixture.requests, g_bytes_new(NULL, 0));
}

__attribute__((destructor)) static void tear_down(void) {
    if (fixture.store) store_destroy(fixture.store);
}

/* Flips the bits of `sound` that are set in `change`, which may be the longer. */
static GByteArray *alter(const void *sound, size_t size, ProtobufCBinaryData change) {
    GByteArray *bytes = g_byte_array_new_take(g_malloc0(MAX(size, change.len) + 1), MAX(size, change.len));
    if (size) memcpy(bytes->data, sound, size);
    for (size_t i = 0; i < change.len; i++) bytes->data[i] ^= change.data[i];
    return bytes;
}

static GByteArray *alter_bytes(GBytes *sound, ProtobufCBinaryData change) {
    return alter(g_bytes_get_data(sound, NULL), g_bytes_get_size(sound), change);
}

static bool keep_reply(void *context, const struct route *route, const Pb__Reply *reply) {
    (void)route;
    struct run *run = context;
    if (run->last_reply && reply->body_case == PB__REPLY__BODY_STANDING && run->now % 2) return true;
    g_bytes_unref(run->last_reply);
    run->last_reply = pack(&reply->base);
    return true;
}

static void restart(struct run *run) {
    service_free(run->service);
    struct service_options options = {
        .store = fixture.store, .lease_microseconds = 8000, .outlet = {keep_reply, run}};
    run->service = service_new(&options, NULL);
}

static void end_round(struct run *run) {
    if (!run->service) return;
    service_finish_round(run->service, run->now += 1001);
    assert(run->has_tampered || !service_damage(run->service));
}

static void request(struct run *run, const GByteArray *bytes) {
    service_receive(run->service, &(struct route){1, {1}}, RIGHT_WORKER | RIGHT_CLIENT,
                    (ProtobufCBinaryData){bytes->len, bytes->data});
}

static void take_frame(struct run *run, ProtobufCBinaryData change) {
    uint8_t header[FRAME_HEADER_SIZE];
    frame_write_header(header, 0, 0);
    g_autoptr(GByteArray) bytes = alter(header, MIN(sizeof header, change.len), change);
    struct frame frame;
    if (!frame_parse(&frame, bytes->data, bytes->len, NULL)) return;
    g_autoptr(GByteArray) whole =
        assembler_add(run->assembler, &(struct route){1, {1}}, &frame, run->now, NULL);
    if (whole) request(run, whole);
}

static void take_reply(struct run *run, ProtobufCBinaryData change) {
    g_autoptr(GByteArray) bytes = alter_bytes(run->last_reply, change);
    struct arena arena = {0};
    const Pb__Reply *reply = arena_unpack(&arena, &pb__reply__descriptor, bytes->data, bytes->len);
    if (reply && reply_check(reply, reply->body_case, NULL)) lease_receive(&run->lease, reply);
    arena_release(&arena);
}

static void tamper(struct run *run, ProtobufCBinaryData change) {
    if (change.len < 2) return;
    end_round(run);
    enum table table = change.data[0] % TABLE_COUNT;
    struct row row = {.key = {.size = 1}};
    if (!store_seek(fixture.store, table, &row.key, 0, &row)) return;
    for (unsigned skipped = 0; skipped < change.data[1] % 8U; skipped++)
        if (!store_next(fixture.store, table, 0, &row)) return;
    g_autoptr(GByteArray) value =
        alter(row.value.data, row.value.len, (ProtobufCBinaryData){change.len - 2, change.data + 2});
    store_put(fixture.store, table, &row.key, value->data, value->len);
    store_commit(fixture.store, NULL);
    run->has_tampered = true;
    restart(run);
}

static void take_step(struct run *run, unsigned kind, ProtobufCBinaryData change) {
    switch (kind) {
    case STEP_FRAME: take_frame(run, change); break;
    case STEP_REPLY: take_reply(run, change); break;
    case STEP_RECORD: tamper(run, change); break;
    case STEP_RESTART: restart(run); break;
    default: {
        g_autoptr(GByteArray) bytes = alter_bytes(fixture.requests->pdata[kind - STEP_REQUEST], change);
        request(run, bytes);
    }
    }
}

static bool audit_and_empty(void) {
    struct audit *audit = audit_new();
    struct audit_totals totals;
    bool is_sound = true;
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        for (struct row row; store_seek(fixture.store, table, &(struct key){.size = 1}, 0, &row);) {
            is_sound = is_sound && audit_row(audit, table, &row, NULL);
            store_delete(fixture.store, table, &row.key);
        }
    }
    is_sound = is_sound && audit_finish(audit, &totals, NULL);
    audit_free(audit);
    return store_commit(fixture.store, NULL) && is_sound;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!fixture.store) set_up();
    struct run run = {.assembler = assembler_new()};
    lease_init(&run.lease, WORKER);
    lease_begin_turn(&run.lease);
    restart(&run);
    /* The first two requests submit a job and lease its state. */
    take_step(&run, STEP_REQUEST, (ProtobufCBinaryData){0});
    take_step(&run, STEP_REQUEST + 1, (ProtobufCBinaryData){0});
    end_round(&run);
    for (size_t at = 0, steps = 0; at + 2 <= size && steps < STEP_LIMIT && run.service; steps++) {
        ProtobufCBinaryData change = {MIN(data[at + 1], size - at - 2), (uint8_t *)data + at + 2};
        take_step(&run, data[at] / 2 % (STEP_REQUEST + fixture.requests->len), change);
        if (data[at] % 2) end_round(&run);
        at += 2 + change.len;
    }
    end_round(&run);
    service_free(run.service);
    assembler_free(run.assembler);
    lease_clear(&run.lease);
    g_bytes_unref(run.last_reply);
    bool is_sound = audit_and_empty();
    assert(is_sound || run.has_tampered);
    return 0;
}
