/* scaling_bench TRACE WORKERS PATHS [SECONDS] simulates a cluster, and prints its efficiency: the time of the
 * job's steps on one core, over WORKERS times the time from submission to verdict.
 *
 * The job is the tree in TRACE, with copies of itself below random leaves until it has about PATHS paths. Its
 * steps take as long as they did. To make that SECONDS in all, each fork takes longer, as with a hard query,
 * by an exponentially distributed time. The workers are the real runner and lease over the toy engine. The
 * coordinator is the real service over a real store, and takes the processor time that it really takes here.
 * The network and the disk add fixed delays. */
#include "common/transport/channel.h"
#include "coordinator/service.h"
#include "tests/bench/trace.h"
#include "tests/unit/client/toy.h"
#include "worker/process/runner.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

/* Microseconds. */
enum { ONE_WAY = 250, COMMIT = 2000, PULSE_INTERVAL = 500000, LEASE = 10000000, WARM_UP = 1000000 };

#define CLIENT UINT32_MAX
#define IN_COPY (UINT64_C(1) << 32) /* a node is this or not, plus one more than its step's index */

struct tree {
    struct trace_header header;
    const struct trace_step *steps;
    uint32_t *ends; /* of each step's subtree */
    size_t count, leaves, forks;
    double seconds, copies;
    double query_seconds; /* the mean that a fork takes longer */
};

enum event_kind { WORKER_STEP, WORKER_PULSE, REQUEST_ARRIVAL, REPLY_ARRIVAL, ROUND };

struct event {
    int64_t time;
    uint64_t serial;
    enum event_kind kind;
    uint32_t worker;
    GBytes *message;
};

struct worker {
    struct toy_host host;
    struct cluster *cluster;
    struct lease lease;
    struct runner *runner;
    double owed; /* the fraction of a microsecond that its clock lacks */
    bool is_awake, is_set_up;
};

struct cluster {
    struct tree tree;
    struct worker *workers;
    GSequence *events;
    GRand *random;
    uint64_t serial;
    int64_t now;
    double work; /* microseconds of all steps so far */

    struct service *service;
    GQueue inbox, outbox; /* struct event * */
    int64_t next_round, free_at, busy;
    uint64_t job, paths;
    int64_t settled; /* when the client heard so, or 0 */
};

/* ---- The job ---- */

static void read_tree(struct tree *tree, const char *path) {
    char *content = NULL;
    size_t size = 0;
    if (!g_file_get_contents(path, &content, &size, NULL) || size <= sizeof tree->header)
        g_error("%s is no trace", path);
    memcpy(&tree->header, content, sizeof tree->header);
    tree->steps = (const void *)(content + sizeof tree->header);
    tree->count = (size - sizeof tree->header) / sizeof *tree->steps;
    tree->ends = g_new(uint32_t, tree->count);
    for (size_t i = tree->count; i-- > 0;) {
        tree->ends[i] = i + 1;
        for (uint32_t child = 0; child < tree->steps[i].children; child++)
            tree->ends[i] = tree->ends[tree->ends[i]];
        tree->leaves += !tree->steps[i].children;
        tree->forks += tree->steps[i].children > 1;
        tree->seconds += tree->steps[i].nanoseconds / 1e9;
    }
}

static void visit(struct toy_host *host, uint64_t node, GArray *children) {
    struct worker *worker = (struct worker *)host;
    const struct tree *tree = &worker->cluster->tree;
    uint32_t index = (uint32_t)node - 1;
    double luck = g_rand_double(worker->cluster->random);
    double microseconds = tree->steps[index].nanoseconds / 1e3;
    if (tree->steps[index].children > 1) microseconds -= log1p(-luck) * tree->query_seconds * 1e6;
    worker->cluster->work += microseconds;
    worker->owed += microseconds + (worker->is_set_up ? 0 : (double)tree->header.setup_nanoseconds / 1e3);
    worker->is_set_up = true;
    host->clock += (int64_t)worker->owed;
    worker->owed -= (double)(int64_t)worker->owed;

    /* The child that ran first goes on top. */
    for (uint32_t child = index + 1; child < tree->ends[index]; child = tree->ends[child])
        g_array_prepend_vals(children, &(uint64_t){(node & IN_COPY) + child + 1}, 1);

    if (!children->len && node < IN_COPY && luck * (double)tree->leaves < tree->copies)
        g_array_append_vals(children, &(uint64_t){IN_COPY + 1}, 1);
}

/* ---- Events ---- */

static gint compare_events(gconstpointer left, gconstpointer right, gpointer unused G_GNUC_UNUSED) {
    const struct event *a = left, *b = right;
    return a->time != b->time ? (a->time > b->time) - (a->time < b->time) : a->serial > b->serial ? 1 : -1;
}

static struct event *new_event(enum event_kind kind, uint32_t worker, const ProtobufCMessage *message) {
    struct event *event = g_new(struct event, 1);
    *event = (struct event){.kind = kind, .worker = worker};
    uint8_t *bytes = message ? g_malloc(protobuf_c_message_get_packed_size(message) + 1) : NULL;
    if (bytes) event->message = g_bytes_new_take(bytes, protobuf_c_message_pack(message, bytes));
    return event;
}

static void schedule(struct cluster *cluster, int64_t time, struct event *event) {
    event->time = time;
    event->serial = cluster->serial++;
    g_sequence_insert_sorted(cluster->events, event, compare_events, NULL);
}

static ProtobufCBinaryData bytes_of(const struct event *event) {
    return (ProtobufCBinaryData){g_bytes_get_size(event->message),
                                 (uint8_t *)g_bytes_get_data(event->message, NULL)};
}

static void free_event(struct event *event) {
    g_bytes_unref(event->message);
    g_free(event);
}

/* ---- The coordinator ---- */

static bool send_reply(void *context, const struct route *route, const Pb__Reply *reply) {
    struct cluster *cluster = context;
    uint32_t worker = 0;
    memcpy(&worker, route->bytes, sizeof worker);
    g_queue_push_tail(&cluster->outbox, new_event(REPLY_ARRIVAL, worker, &reply->base));
    return true;
}

static void plan_round(struct cluster *cluster, int64_t time) {
    time = MAX(time, cluster->free_at);
    if (cluster->next_round && cluster->next_round <= time) return;
    cluster->next_round = time;
    schedule(cluster, time, new_event(ROUND, 0, NULL));
}

static void run_round(struct cluster *cluster) {
    clock_t start = clock();
    while (cluster->inbox.length && !service_is_laden(cluster->service)) {
        struct event *request = g_queue_pop_head(&cluster->inbox);
        struct route route = {.size = sizeof request->worker};
        memcpy(route.bytes, &request->worker, route.size);
        service_receive(cluster->service, &route, RIGHT_WORKER | RIGHT_CLIENT, bytes_of(request));
        free_event(request);
    }
    int64_t deadline = service_finish_round(cluster->service, cluster->now);
    int64_t spent = (clock() - start) * G_USEC_PER_SEC / CLOCKS_PER_SEC;
    cluster->busy += spent;
    cluster->free_at = cluster->now + spent + COMMIT;
    while (cluster->outbox.length)
        schedule(cluster, cluster->free_at + ONE_WAY, g_queue_pop_head(&cluster->outbox));
    cluster->next_round = 0;
    plan_round(cluster, cluster->inbox.length ? cluster->now : deadline);
}

/* ---- Workers and the client ---- */

static void ask(struct cluster *cluster, int64_t time, uint32_t sender, const Pb__Request *request) {
    schedule(cluster, time + ONE_WAY, new_event(REQUEST_ARRIVAL, sender, &request->base));
}

static int64_t read_clock(void *context) { return ((struct worker *)context)->host.clock; }
static void do_nothing(void *context G_GNUC_UNUSED) {}

static bool send_request(void *context, const Pb__Request *request, GError **error G_GNUC_UNUSED) {
    struct worker *worker = context;
    ask(worker->cluster, worker->host.clock, worker - worker->cluster->workers, request);
    return true;
}

static void step(struct cluster *cluster, uint32_t index) {
    struct worker *worker = &cluster->workers[index];
    worker->host.clock = MAX(worker->host.clock, cluster->now);
    toy_enter(&worker->host);
    worker->is_awake = runner_step(worker->runner);
    if (worker->is_awake) schedule(cluster, worker->host.clock, new_event(WORKER_STEP, index, NULL));
}

/* A step is taken whole at its start, so a heartbeat within it must not tell of the result at its end. */
static void pulse(struct cluster *cluster, uint32_t index) {
    struct worker *worker = &cluster->workers[index];
    Pb__Pulse told = worker->lease.pulse;
    if (worker->is_awake) told.results = worker->lease.filed, told.busy = true;
    ask(cluster, cluster->now, index, &REQUEST(pulse, PULSE, &told));
    schedule(cluster, cluster->now + PULSE_INTERVAL, new_event(WORKER_PULSE, index, NULL));
}

static void tell_client(struct cluster *cluster, const Pb__Reply *reply) {
    if (reply->body_case == PB__REPLY__BODY_REFUSAL) g_error("%s", reply->refusal->text);
    if (reply->body_case == PB__REPLY__BODY_NUMBER) cluster->job = reply->number;
    if (reply->body_case == PB__REPLY__BODY_STATUS && reply->status->phase >= PB__PHASE__PHASE_FINISHED) {
        if (!reply->status->complete) g_error("the job has failed: %s", reply->status->note);
        cluster->paths = reply->status->paths;
        cluster->settled = cluster->now;
    }
    Pb__GetStatus get = PB__GET_STATUS__INIT;
    get.job = cluster->job;
    get.wait_milliseconds = UINT32_MAX;
    ask(cluster, cluster->now, CLIENT, &REQUEST(get_status, GET_STATUS, &get));
}

static void take_reply(struct cluster *cluster, const struct event *event) {
    Pb__Reply *reply = pb__reply__unpack(NULL, bytes_of(event).len, bytes_of(event).data);
    if (event->worker == CLIENT) {
        tell_client(cluster, reply);
    } else {
        lease_receive(&cluster->workers[event->worker].lease, reply);
        if (!cluster->workers[event->worker].is_awake) step(cluster, event->worker);
    }
    pb__reply__free_unpacked(reply, NULL);
}

static void take_event(struct cluster *cluster) {
    GSequenceIter *first = g_sequence_get_begin_iter(cluster->events);
    struct event *event = g_sequence_get(first);
    g_sequence_remove(first);
    cluster->now = event->time;
    switch (event->kind) {
    case WORKER_STEP: step(cluster, event->worker); break;
    case WORKER_PULSE: pulse(cluster, event->worker); break;
    case REPLY_ARRIVAL: take_reply(cluster, event); break;
    case ROUND:
        if (event->time == cluster->next_round) run_round(cluster);
        break;
    case REQUEST_ARRIVAL:
        g_queue_push_tail(&cluster->inbox, event);
        plan_round(cluster, cluster->now);
        return;
    }
    free_event(event);
}

static void start_workers(struct cluster *cluster, uint32_t count) {
    cluster->workers = g_new0(struct worker, count);
    for (uint32_t i = 0; i < count; i++) {
        struct worker *worker = &cluster->workers[i];
        worker->cluster = cluster;
        worker->host.visit = visit;
        worker->host.state_microseconds = (int64_t)cluster->tree.header.state_nanoseconds / 1000 + 1;
        lease_init(&worker->lease, i + 1);
        struct runner_port port = {worker, read_clock, send_request, .step_out = do_nothing, do_nothing};
        worker->runner = runner_new(&worker->lease, port, 0);
        int64_t start = 1 + (int64_t)i * PULSE_INTERVAL / count;
        schedule(cluster, start, new_event(WORKER_STEP, i, NULL));
        schedule(cluster, start + PULSE_INTERVAL, new_event(WORKER_PULSE, i, NULL));
    }
}

static void print_log(void *context G_GNUC_UNUSED, const char *line) { fprintf(stderr, "%s\n", line); }

int main(int argc, char **argv) {
    uint32_t workers = argc > 3 ? g_ascii_strtoull(argv[2], NULL, 10) : 0;
    if (!workers) g_error("usage: scaling_bench TRACE WORKERS PATHS [SECONDS]");
    struct cluster cluster = {.events = g_sequence_new(NULL), .random = g_rand_new_with_seed(1)};
    struct tree *tree = &cluster.tree;
    read_tree(tree, argv[1]);
    tree->copies = CLAMP(g_ascii_strtod(argv[3], NULL) / (double)tree->leaves - 1, 0, (double)tree->leaves);
    double seconds_each = argc > 4 ? g_ascii_strtod(argv[4], NULL) / (tree->copies + 1) : 0;
    tree->query_seconds = MAX(seconds_each - tree->seconds, 0) / (double)MAX(tree->forks, 1);

    g_autofree char *folder = g_dir_make_tmp("warren-bench-XXXXXX", NULL);
    struct store *store = store_open(folder, STORE_SCRATCH, NULL);
    struct service_options options = {
        store, 1, LEASE, .outlet = {send_reply, &cluster}, {.write = print_log}};
    cluster.service = service_new(&options, NULL);
    start_workers(&cluster, workers);
    struct arena arena = {0};
    struct toy toy = {.blocks = 1,
                      .is_full = true,
                      .outcome_size = tree->header.outcome_size,
                      .record_size = tree->header.record_size};
    ask(&cluster, WARM_UP, CLIENT, &REQUEST(submit, SUBMIT, toy_job(&toy, 0, &arena)));
    while (!cluster.settled) take_event(&cluster);

    double lasted = (double)(cluster.settled - WARM_UP);
    printf("%u workers, %" G_GUINT64_FORMAT " paths, %.0f s on one core: %.2f s, efficiency %.1f%%, "
           "coordinator %.0f%% of a core\n",
           workers, cluster.paths, cluster.work / 1e6, lasted / 1e6, 100 * cluster.work / lasted / workers,
           100 * (double)cluster.busy / lasted);
    service_free(cluster.service);
    store_destroy(store);
    return 0;
}
