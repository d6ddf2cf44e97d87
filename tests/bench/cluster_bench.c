/* cluster_bench WARREN FOLDER [STATES [WORKERS [SECONDS]]] measures the coordinator of the program WARREN on
 * loopback, with CURVE and a durable store in the new folder FOLDER, which it leaves behind.
 *
 * The workers are simulated in this process. They are the real runner, lease and channel over the toy engine,
 * which takes no processor time for the time that it claims to work; a result is held back until then. */
#include "client/lib/client.h"
#include "common/transport/channel.h"
#include "common/transport/random.h"
#include "common/transport/thread.h"
#include "tests/unit/client/toy.h"
#include "worker/process/runner.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OUTCOME_SIZE = 300, PULSE_INTERVAL = 500000, FLOODING_WORKERS = 4, PATH_MICROSECONDS = 10000 };

struct bench {
    const char *warren;
    char *store, *keys, *log, *endpoint;
    GPid coordinator;
    struct client *client;
    struct arena arena;
    GError *error;
};

#define REQUIRE(bench, condition) \
    if (!(condition)) g_error("%s", (bench)->error ? (bench)->error->message : #condition)

static double seconds_since(int64_t start) { return (double)(g_get_monotonic_time() - start) / 1e6; }

/* ---- The coordinator ---- */

static void die_with_parent(gpointer context) {
    (void)context;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static void start_coordinator(struct bench *bench) {
    const char *command[] = {bench->warren, "coordinator", "--store",           bench->store, "--keys",
                             bench->keys,   "--listen",    "tcp://127.0.0.1:0", NULL};
    int log = open(bench->log, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    REQUIRE(bench,
            g_spawn_async_with_fds(NULL, (char **)command, NULL, G_SPAWN_DO_NOT_REAP_CHILD, die_with_parent,
                                   NULL, &bench->coordinator, -1, -1, log, &bench->error));
    close(log);
    g_autofree char *line = NULL;
    while (!line || !strchr(line, '\n')) {
        g_usleep(G_TIME_SPAN_MILLISECOND);
        g_free(line);
        REQUIRE(bench, g_file_get_contents(bench->log, &line, NULL, &bench->error));
    }
    const char *endpoint = strstr(line, "tcp://");
    if (!endpoint) g_error("%s", line);
    bench->endpoint = g_strndup(endpoint, strcspn(endpoint, "\n"));
    bench->client = client_connect(bench->endpoint, bench->keys, &bench->error);
    REQUIRE(bench, bench->client);
}

static void kill_coordinator(struct bench *bench) {
    client_close(bench->client);
    kill(bench->coordinator, SIGKILL);
    waitpid(bench->coordinator, NULL, 0);
    g_free(bench->endpoint);
}

static double coordinator_seconds(const struct bench *bench) {
    clockid_t clock = 0;
    struct timespec time = {0};
    if (clock_getcpuclockid(bench->coordinator, &clock) == 0) clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double coordinator_megabytes(struct bench *bench) {
    g_autofree char *path = g_strdup_printf("/proc/%d/status", bench->coordinator);
    g_autofree char *status = NULL;
    REQUIRE(bench, g_file_get_contents(path, &status, NULL, &bench->error));
    return g_ascii_strtod(strstr(status, "RssAnon:") + strlen("RssAnon:"), NULL) / 1024;
}

static uint64_t submit(struct bench *bench, int64_t path_microseconds) {
    /* A path is on average two nodes of the tree. */
    struct toy toy = {.depth = 40,
                      .blocks = 1,
                      .is_full = true,
                      .block_microseconds = path_microseconds / 2,
                      .outcome_size = OUTCOME_SIZE};
    ProtobufCBinaryData packed = toy_job(&toy, 0, &bench->arena)->spec;
    struct blob_set *blobs = blob_set_new(NULL, NULL);
    blob_set_add(blobs, g_bytes_new(&toy, sizeof toy));
    const Pb__JobSpec *spec = arena_unpack(&bench->arena, &pb__job_spec__descriptor, packed.data, packed.len);
    uint64_t job = client_submit(bench->client, spec, blobs, NULL, SUBMIT_NEW, &bench->error);
    blob_set_free(blobs);
    REQUIRE(bench, job);
    return job;
}

static uint64_t count_paths(struct bench *bench, uint64_t job) {
    arena_reset(&bench->arena);
    const Pb__JobStatus *status = client_status(bench->client, job, &bench->arena, &bench->error);
    REQUIRE(bench, status);
    return status->paths;
}

/* ---- Simulated workers ---- */

struct actor {
    struct toy_host host;
    struct lease lease;
    struct runner *runner;
    struct channel *channel;
    GQueue outbox; /* Pb__Request * */
    int64_t last_sent;
};

struct troupe {
    struct actor *actors;
    size_t count;
    struct thread thread;
    _Atomic int64_t idle; /* microseconds, of all together */
    _Atomic uint64_t turns, results;
};

static int64_t read_clock(void *context) { return ((struct actor *)context)->host.clock; }

static void do_nothing(void *context) { (void)context; }

static bool hold_back(void *context, const Pb__Request *request, GError **error) {
    (void)error;
    g_autofree uint8_t *bytes = g_malloc(pb__request__get_packed_size(request));
    g_queue_push_tail(&((struct actor *)context)->outbox,
                      pb__request__unpack(NULL, pb__request__pack(request, bytes), bytes));
    return true;
}

static void flush(struct troupe *troupe, struct actor *actor, int64_t now) {
    if (!actor->outbox.length && now - actor->last_sent > PULSE_INTERVAL)
        hold_back(actor, &REQUEST(pulse, PULSE, &actor->lease.pulse), NULL);
    for (Pb__Request *request; (request = g_queue_pop_head(&actor->outbox)); actor->last_sent = now) {
        troupe->results += request->body_case == PB__REQUEST__BODY_RESULT;
        channel_send(actor->channel, request, NULL);
        pb__request__free_unpacked(request, NULL);
    }
}

/* A worker that was still busy when this thread last came by has not been idle since, however late that is.
 */
static void act(struct troupe *troupe, struct actor *actor, struct arena *arena) {
    int64_t now = g_get_monotonic_time();
    if (actor->host.clock > now) return;
    for (const Pb__Reply *reply; (reply = channel_receive(actor->channel, 0, -1, arena, NULL));
         arena_reset(arena))
        lease_receive(&actor->lease, reply);
    toy_enter(&actor->host);
    for (bool has_work = true; has_work && actor->host.clock <= now;) {
        flush(troupe, actor, now);
        troupe->turns += actor->lease.is_void;
        has_work = runner_step(actor->runner);
    }
    if (actor->host.clock > now) return;
    flush(troupe, actor, now);
    troupe->idle += now - actor->host.clock;
    actor->host.clock = now;
}

static void perform(void *context, int stop) {
    struct troupe *troupe = context;
    struct arena arena = {0};
    do {
        for (size_t i = 0; i < troupe->count; i++) act(troupe, &troupe->actors[i], &arena);
    } while (poll(&(struct pollfd){stop, POLLIN, 0}, 1, troupe->count > FLOODING_WORKERS ? 20 : 1) == 0);
    arena_release(&arena);
}

static void hire(struct troupe *troupe, struct bench *bench, size_t count) {
    *troupe = (struct troupe){.actors = g_new0(struct actor, count), .count = count};
    for (struct actor *actor = troupe->actors; actor < troupe->actors + count; actor++) {
        actor->channel = channel_open(bench->endpoint, bench->keys, ROLE_WORKER, &bench->error);
        REQUIRE(bench, actor->channel);
        lease_init(&actor->lease, random_id());
        /* The toy's files all come with its first grant, so nothing is fetched. */
        struct runner_port port = {actor, read_clock, hold_back, NULL, do_nothing, .step_in = do_nothing};
        actor->runner = runner_new(&actor->lease, port, 0);
        actor->host.clock = actor->last_sent = g_get_monotonic_time();
    }
    REQUIRE(bench, thread_start(&troupe->thread, "workers", perform, troupe, &bench->error));
}

static void dismiss(struct troupe *troupe) {
    thread_join(&troupe->thread);
    for (struct actor *actor = troupe->actors; actor < troupe->actors + troupe->count; actor++) {
        while (actor->outbox.length) pb__request__free_unpacked(g_queue_pop_head(&actor->outbox), NULL);
        runner_free(actor->runner);
        lease_clear(&actor->lease);
        channel_close(actor->channel);
    }
    g_free(troupe->actors);
}

/* ---- Measurements ---- */

static gint compare_doubles(gconstpointer left, gconstpointer right) {
    double first = *(const double *)left, second = *(const double *)right;
    return (first > second) - (first < second);
}

/* Watches a job until it has so many paths, or for so long. */
static void measure(struct bench *bench, const struct troupe *troupe, uint64_t job, uint64_t paths,
                    double seconds) {
    g_autoptr(GArray) delays = g_array_new(false, false, sizeof(double));
    uint64_t first_paths = count_paths(bench, job), filed = first_paths, first_results = troupe->results;
    int64_t start = g_get_monotonic_time(), first_idle = troupe->idle;
    double first_processor = coordinator_seconds(bench), megabytes = 0;
    while (filed < paths && seconds_since(start) < seconds) {
        g_usleep(50 * G_TIME_SPAN_MILLISECOND);
        int64_t asked = g_get_monotonic_time();
        filed = count_paths(bench, job);
        g_array_append_vals(delays, &(double){1e3 * seconds_since(asked)}, 1);
        megabytes = MAX(megabytes, coordinator_megabytes(bench));
    }
    double elapsed = seconds_since(start);
    g_array_sort(delays, compare_doubles);
    const double *sorted = &g_array_index(delays, double, 0);
    printf("  %.0f finished states/s in %.0f results/s, over %.1f s\n",
           (double)(filed - first_paths) / elapsed, (double)(troupe->results - first_results) / elapsed,
           elapsed);
    printf("  workers busy %.1f%% of the time; %" G_GUINT64_FORMAT " leases lost\n",
           100 - (double)(troupe->idle - first_idle) / 1e4 / elapsed / (double)troupe->count,
           troupe->turns - troupe->count);
    printf("  status: median %.1f ms, 99th percentile %.1f ms, slowest %.1f ms\n", sorted[delays->len / 2],
           sorted[delays->len * 99 / 100], sorted[delays->len - 1]);
    printf("  coordinator: %.0f%% of a core, at most %.0f MB of its own\n",
           100 * (coordinator_seconds(bench) - first_processor) / elapsed, megabytes);
}

static void measure_many_workers(struct bench *bench, size_t count, double seconds) {
    printf("%zu workers, each ending a path every %d ms\n", count, PATH_MICROSECONDS / 1000);
    struct troupe troupe;
    hire(&troupe, bench, count);
    int64_t start = g_get_monotonic_time();
    uint64_t job = submit(bench, PATH_MICROSECONDS);
    for (const Pb__Overview *overview = NULL; !overview || overview->busy_workers < count * 0.99;) {
        g_usleep(20 * G_TIME_SPAN_MILLISECOND);
        overview = client_overview(bench->client, &bench->arena, &bench->error);
        REQUIRE(bench, overview);
    }
    printf("  99%% have work %.1f s after the job is submitted\n", seconds_since(start));
    measure(bench, &troupe, job, UINT64_MAX, seconds);
    REQUIRE(bench, client_control(bench->client, job, PB__ACTION__ACTION_CANCEL, NULL, &bench->error));
    dismiss(&troupe);
}

static void measure_large_store(struct bench *bench, uint64_t states) {
    printf("%d workers that send as fast as they are let, until %" G_GUINT64_FORMAT " states\n",
           FLOODING_WORKERS, states);
    struct troupe troupe;
    hire(&troupe, bench, FLOODING_WORKERS);
    uint64_t job = submit(bench, 4);
    measure(bench, &troupe, job, states, G_MAXINT);
    kill_coordinator(bench);
    dismiss(&troupe);

    int64_t start = g_get_monotonic_time();
    start_coordinator(bench);
    uint64_t paths = count_paths(bench, job), moved = 0;
    printf("  restart after kill -9, until status answers: %.3f s\n", seconds_since(start));
    start = g_get_monotonic_time();
    REQUIRE(bench, client_move(bench->client, job, "deadended", "moved", 0, &moved, &bench->error) &&
                       moved == paths);
    printf("  moving all %" G_GUINT64_FORMAT " states: %.3f s\n", moved, seconds_since(start));
    REQUIRE(bench, client_control(bench->client, job, PB__ACTION__ACTION_CANCEL, NULL, &bench->error));
    start = g_get_monotonic_time();
    struct client_census census;
    REQUIRE(bench, client_check(bench->client, &census, &bench->error));
    printf("  checking %" G_GUINT64_FORMAT " states: %.1f s\n", census.states, seconds_since(start));
}

static uint64_t argument(int argc, char **argv, int index, uint64_t otherwise) {
    return index < argc ? g_ascii_strtoull(argv[index], NULL, 10) : otherwise;
}

int main(int argc, char **argv) {
    if (argc < 3)
        return fprintf(stderr, "usage: cluster_bench WARREN FOLDER [STATES [WORKERS [SECONDS]]]\n"), 2;
    struct rlimit descriptors;
    getrlimit(RLIMIT_NOFILE, &descriptors);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){descriptors.rlim_max, descriptors.rlim_max});
    setvbuf(stdout, NULL, _IOLBF, 0);
    g_autofree char *store = g_build_filename(argv[2], "store", NULL);
    g_autofree char *keys = g_build_filename(argv[2], "keys", NULL);
    g_autofree char *log = g_build_filename(argv[2], "log", NULL);
    struct bench bench = {.log = log, .warren = argv[1], .store = store, .keys = keys};
    REQUIRE(&bench, keys_generate(keys, &bench.error));
    start_coordinator(&bench);
    uint64_t states = argument(argc, argv, 3, 5000000), workers = argument(argc, argv, 4, 1000);
    if (states) measure_large_store(&bench, states);
    if (workers) measure_many_workers(&bench, workers, (double)argument(argc, argv, 5, 20));
    kill_coordinator(&bench);
    arena_release(&bench.arena);
    return 0;
}
