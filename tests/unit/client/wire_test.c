/* A real coordinator on loopback, and peers with good keys that send it bad and large messages. */
#include "client/lib/client.h"
#include "common/transport/channel.h"
#include "common/transport/frame.h"
#include "common/transport/socket.h"
#include "common/transport/thread.h"
#include "coordinator/coordinator.h"
#include "coordinator/gate.h"
#include "tests/unit/client/world.h"

#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { PATIENCE_MILLISECONDS = 60000, LARGE_PROGRAM = 5 * FRAME_PART_LIMIT / 2 };

struct site {
    char *folder, *endpoint;
    GAsyncQueue *log;
    struct thread coordinator;
    void *context;
    struct client *client;
    struct arena arena;
};

static void keep_line(void *context, const char *line) { g_async_queue_push(context, g_strdup(line)); }

static void serve(void *context, int stop) {
    const struct site *site = context;
    g_autofree char *store = g_build_filename(site->folder, "store", NULL);
    struct coordinator_options options = {store, "tcp://127.0.0.1:0",    site->folder, 0,
                                          stop,  {keep_line, site->log}, NULL};
    g_autoptr(GError) error = NULL;
    if (!coordinator_serve(&options, &error)) g_error("%s", error->message);
}

static int set_up(void **state) {
    struct site *site = *state = g_new0(struct site, 1);
    site->folder = g_dir_make_tmp("warren-test-XXXXXX", NULL);
    site->log = g_async_queue_new_full(g_free);
    site->context = zmq_ctx_new();
    assert_true(keys_generate(site->folder, NULL) &&
                thread_start(&site->coordinator, "serve", serve, site, NULL));
    g_autofree char *line = g_async_queue_pop(site->log);
    site->endpoint = g_strdup(strstr(line, "tcp://"));
    site->client = client_connect(site->endpoint, site->folder, NULL);
    return !site->client;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int tear_down(void **state) {
    struct site *site = *state;
    client_close(site->client);
    socket_end_context(site->context);
    thread_join(&site->coordinator);
    int result = nftw(site->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    g_async_queue_unref(site->log);
    arena_release(&site->arena);
    g_free(site->endpoint);
    g_free(site->folder);
    g_free(site);
    return result;
}

static void *connect_raw(const struct site *site) {
    struct identity identity;
    assert_true(keys_load_identity(&identity, site->folder, ROLE_WORKER, NULL));
    void *socket = socket_open(site->context, ZMQ_DEALER, NULL);
    socket_set(socket, ZMQ_RCVTIMEO, PATIENCE_MILLISECONDS);
    zmq_setsockopt(socket, ZMQ_CURVE_SECRETKEY, identity.secret_key, KEY_SIZE);
    zmq_setsockopt(socket, ZMQ_CURVE_PUBLICKEY, identity.public_key, KEY_SIZE);
    zmq_setsockopt(socket, ZMQ_CURVE_SERVERKEY, identity.coordinator_key, KEY_SIZE);
    assert_int_equal(zmq_connect(socket, site->endpoint), 0);
    return socket;
}

static void expect_refusal(struct site *site, void *socket, const char *words) {
    uint8_t bytes[1024];
    int size = zmq_recv(socket, bytes, sizeof bytes, 0);
    struct frame frame;
    assert_in_range(size, 1, sizeof bytes);
    assert_true(frame_parse(&frame, bytes, size, NULL));
    const Pb__Reply *reply =
        arena_unpack(&site->arena, &pb__reply__descriptor, frame.part.data, frame.part.len);
    assert_int_equal(reply->body_case, PB__REPLY__BODY_REFUSAL);
    if (!strstr(reply->refusal->text, words)) fail_msg("refused with: %s", reply->refusal->text);
}

static void test_each_malformed_message_is_refused_in_words(void **state) {
#define BYTES(text) (text), sizeof(text) - 1
    static const struct {
        const char *bytes;
        size_t size;
        const char *words;
    } cases[] = {
        {BYTES(""), "does not speak"},
        {BYTES("GET / HTTP/1.1\r\n"), "does not speak"},
        {BYTES("WRN\2 whatever the next version says"), "version 1 cannot talk to version 2"},
        {BYTES("WRN\1\0\0"), "cut short"},
        {BYTES("WRN\1\x7f\0\0\0\0\0\0\0x"), "1 GiB"},
        {BYTES("WRN\1\0\0\0\1\xff\xff\xff\xffxx"), "larger than it says"},
        {BYTES("WRN\1\0\0\0\2\0\0\0\0\xff\xff"), "cannot decode"},
        {BYTES("WRN\1\0\0\0\0\0\0\0\0"), "cannot decode"},
        {BYTES("WRN\1\0\0\0\2\0\0\0\0\x3a\0"), "no right"},
    };
    struct site *site = *state;
    void *socket = connect_raw(site);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        /* A message of several frames is passed over whole, whatever its frames look like. */
        for (int frame = 0; frame < 3; frame++) zmq_send(socket, BYTES("WRN\3"), frame < 2 ? ZMQ_SNDMORE : 0);
        zmq_send(socket, cases[i].bytes, cases[i].size, 0);
        expect_refusal(site, socket, cases[i].words);
    }
    static const uint8_t message[9];
    socket_send_part(socket, message, sizeof message, 0, 3);
    socket_send_part(socket, message, sizeof message, 6, 3);
    expect_refusal(site, socket, "do not fit");
    socket_close(socket);
}

static void test_an_oversized_frame_costs_only_its_connection(void **state) {
    struct site *site = *state;
    void *socket = connect_raw(site), *monitor = socket_open(site->context, ZMQ_PAIR, NULL);
    socket_set(monitor, ZMQ_RCVTIMEO, PATIENCE_MILLISECONDS);
    zmq_socket_monitor(socket, "inproc://events", ZMQ_EVENT_DISCONNECTED);
    zmq_connect(monitor, "inproc://events");
    g_autofree uint8_t *zeros = g_malloc0(LARGE_PROGRAM);
    socket_send_part(socket, zeros, LARGE_PROGRAM, 0, LARGE_PROGRAM);
    assert_true(zmq_recv(monitor, zeros, 1, 0) > 0);
    zmq_socket_monitor(socket, NULL, 0);
    socket_close(monitor);
    socket_close(socket);
    assert_non_null(client_overview(site->client, &site->arena, NULL));
}

/* Four megabytes of empty successors would unpack to hundreds. */
static void test_a_message_that_unpacks_to_too_much_is_refused(void **state) {
    struct site *site = *state;
    Pb__Successor empty = PB__SUCCESSOR__INIT;
    Pb__SimSuccessors report = PB__SIM_SUCCESSORS__INIT;
    report.n_successors = 2 << 20;
    report.successors = ARENA_NEW(&site->arena, Pb__Successor *, report.n_successors);
    for (size_t i = 0; i < report.n_successors; i++) report.successors[i] = &empty;
    Pb__Result result = PB__RESULT__INIT;
    result.successors = &report;
    struct channel *channel = channel_open(site->endpoint, site->folder, ROLE_WORKER, NULL);
    assert_true(channel_send(channel, &REQUEST(result, RESULT, &result), NULL));
    int64_t deadline = g_get_monotonic_time() + PATIENCE_MILLISECONDS * G_TIME_SPAN_MILLISECOND;
    const Pb__Reply *reply = channel_receive(channel, deadline, -1, &site->arena, NULL);
    channel_close(channel);
    assert_true(reply && reply->body_case == PB__REPLY__BODY_REFUSAL);
}

static void test_a_large_file_travels_in_parts_both_ways(void **state) {
    struct site *site = *state;
    uint32_t *words = g_malloc(LARGE_PROGRAM);
    for (size_t i = 0; i < LARGE_PROGRAM / sizeof *words; i++) words[i] = i;
    struct blob_set *own = blob_set_new(NULL, NULL);
    const struct blob *sent = blob_set_add(own, g_bytes_new_take(words, LARGE_PROGRAM));
    Pb__JobFile program = PB__JOB_FILE__INIT;
    program.blob = (ProtobufCBinaryData){BLOB_ID_SIZE, (uint8_t *)sent->id.bytes};
    Pb__JobSpec spec = PB__JOB_SPEC__INIT;
    spec.program = &program;
    uint64_t job = client_submit(site->client, &spec, own, NULL, SUBMIT_NEW, NULL);

    struct blob_set *fetched = client_blobs(site->client, job);
    const struct blob *received = blob_set_get(fetched, program.blob, NULL);
    assert_true(received && g_bytes_equal(received->bytes, sent->bytes));
    struct client_census census;
    assert_true(client_check(site->client, &census, NULL));
    assert_int_equal(census.blobs, 2);
    blob_set_free(fetched);
    blob_set_free(own);
}

/* The gate logs each list that it puts in force. */
static void test_a_list_of_keys_that_is_half_saved_revokes_nothing(void **state) {
    const struct site *site = *state;
    g_autofree char *folder = g_build_filename(site->folder, "edited", NULL);
    g_autofree char *path = g_build_filename(folder, KEYS_AUTHORIZED, NULL);
    g_autofree char *text = NULL;
    assert_true(keys_generate(folder, NULL) && g_file_get_contents(path, &text, NULL, NULL));
    g_autoptr(GAsyncQueue) lines = g_async_queue_new_full(g_free);
    struct log log = {keep_line, lines};
    void *context = zmq_ctx_new(), *router = socket_open(context, ZMQ_ROUTER, NULL);
    struct gate *gate = gate_open(context, router, folder, &log, NULL);

    assert_int_equal(truncate(path, 0), 0);
    gate_tend(gate, G_TIME_SPAN_SECOND);
    assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    gate_tend(gate, 2 * G_TIME_SPAN_SECOND);
    gate_tend(gate, 3 * G_TIME_SPAN_SECOND);
    g_autofree char *line = g_async_queue_try_pop(lines);
    assert_true(line && strstr(line, "lists 2 keys"));

    socket_close(router);
    gate_close(gate);
    socket_end_context(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_malformed_message_is_refused_in_words),
        cmocka_unit_test(test_an_oversized_frame_costs_only_its_connection),
        cmocka_unit_test(test_a_message_that_unpacks_to_too_much_is_refused),
        cmocka_unit_test(test_a_large_file_travels_in_parts_both_ways),
        cmocka_unit_test(test_a_list_of_keys_that_is_half_saved_revokes_nothing),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
