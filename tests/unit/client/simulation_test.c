/* Seeded schedules in which messages are lost, late and repeated, processes die, the disk fills and users
 * interfere. Each must end with exactly the toy's leaves. WARREN_ROUNDS=100 runs 100,000 of them. */
#include "tests/unit/client/world.h"
#include "tests/unit/seeded.h"

#include <signal.h>
#include <sys/resource.h>

enum { SCHEDULES = 1000, EVENTS = 400, META_PAGES_SIZE = 8192 };

struct schedule {
    struct world *world;
    struct toy toys[2];
    uint64_t jobs[2];
    size_t job_count;
    GArray *stragglers; /* struct flight */
};

static uint32_t below(struct world *world, size_t limit) {
    return g_rand_int_range(world->random, 0, (gint32)limit);
}

static size_t any_worker(struct world *world) { return below(world, world->worker_count); }

static void step(struct schedule *schedule) { world_step(schedule->world, any_worker(schedule->world)); }

static void pulse(struct schedule *schedule) { world_pulse(schedule->world, any_worker(schedule->world)); }

static void end_round(struct schedule *schedule) {
    schedule->world->now += below(schedule->world, 20000);
    world_round(schedule->world);
}

static void deliver_next(struct schedule *schedule) {
    if (!schedule->world->flights->len) return;
    world_deliver(schedule->world, 0);
    world_lose(schedule->world, 0);
}

static void lose(struct schedule *schedule) {
    struct world *world = schedule->world;
    if (world->flights->len) world_lose(world, below(world, world->flights->len));
}

/* One message overtakes others, and then comes again in its turn. */
static void hasten(struct schedule *schedule) {
    struct world *world = schedule->world;
    if (world->flights->len) world_deliver(world, below(world, world->flights->len));
}

/* Puts messages aside, to come much later: some for the first time, some again. */
static void put_aside(struct schedule *schedule) {
    struct world *world = schedule->world;
    if (!world->flights->len) return;
    if (below(world, 2)) world_deliver(world, 0);
    g_array_append_vals(schedule->stragglers, world->flights->data, 1);
    g_array_remove_index(world->flights, 0);
}

static void bring_back(struct schedule *schedule) {
    if (!schedule->stragglers->len) return;
    guint index = below(schedule->world, schedule->stragglers->len);
    g_array_prepend_val(schedule->world->flights, g_array_index(schedule->stragglers, struct flight, index));
    g_array_remove_index(schedule->stragglers, index);
}

static void expire_leases(struct schedule *schedule) {
    for (int i = 0; i < 5; i++) {
        schedule->world->now += WORLD_LEASE_MICROSECONDS / 4;
        world_round(schedule->world);
    }
}

static void kill_coordinator(struct schedule *schedule) { world_restart(schedule->world); }

static void kill_worker(struct schedule *schedule) {
    struct world *world = schedule->world;
    world_replace_worker(world, any_worker(world), below(world, 2) ? "" : NULL);
}

static void retire_worker(struct schedule *schedule) {
    size_t index = any_worker(schedule->world);
    runner_leave(schedule->world->workers[index].runner);
    world_replace_worker(schedule->world, index, NULL);
}

static void fill_disk(struct schedule *schedule) {
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){META_PAGES_SIZE, before.rlim_max});
    service_finish_round(schedule->world->service, schedule->world->now);
    setrlimit(RLIMIT_FSIZE, &before);
}

static void interfere(struct schedule *schedule) {
    struct world *world = schedule->world;
    uint64_t job = schedule->jobs[below(world, schedule->job_count)];
    switch (below(world, 4)) {
    case 0: world_control(world, job, PB__ACTION__ACTION_PAUSE); /* fall through */
    case 1: world_control(world, job, PB__ACTION__ACTION_RESUME); break;
    case 2: world_move(world, job, "active", "parked", below(world, 3)); /* fall through */
    default: world_move(world, job, "parked", "active", below(world, 3));
    }
}

static const struct {
    void (*happen)(struct schedule *schedule);
    unsigned weight;
    bool is_fault;
} events[] = {
    {step, 3000, false},          {deliver_next, 4000, false}, {end_round, 1200, false},
    {pulse, 400, false},          {bring_back, 60, false},     {lose, 60, true},
    {hasten, 100, true},          {put_aside, 120, true},      {expire_leases, 15, true},
    {kill_coordinator, 20, true}, {kill_worker, 20, true},     {retire_worker, 15, true},
    {interfere, 30, true},        {fill_disk, 4, true},
};

/* Each schedule has some kinds of fault and not others, so that rare ones are not always drowned by the rest.
 */
static void run_events(struct schedule *schedule) {
    unsigned weights[G_N_ELEMENTS(events)], total = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
        total += weights[i] = events[i].weight * (events[i].is_fault ? below(schedule->world, 4) : 1);
    for (int count = 0; count < EVENTS; count++) {
        size_t i = 0;
        for (unsigned pick = below(schedule->world, total); pick >= weights[i]; i++) pick -= weights[i];
        events[i].happen(schedule);
    }
    while (schedule->stragglers->len) bring_back(schedule);
}

static void submit_jobs(struct schedule *schedule) {
    struct world *world = schedule->world;
    schedule->job_count = 1 + (below(world, 4) == 0);
    for (size_t i = 0; i < schedule->job_count; i++) {
        struct toy *toy = &schedule->toys[i];
        *toy = (struct toy){.seed = g_rand_int(world->random), .find_interval = 5};
        toy->depth = 2 + below(world, 4);
        toy->blocks = 1 + below(world, 3);
        toy->block_microseconds = 1000 << below(world, 7);
        if (below(world, 16) == 0) toy->poison = 1 + below(world, 8);
        schedule->jobs[i] = world_submit(world, toy_job(toy, 0, &world->arena));
    }
}

static void finish_job(struct world *world, uint64_t job, const struct toy *toy) {
    world_control(world, job, PB__ACTION__ACTION_RESUME);
    world_move(world, job, "parked", "active", 0);
    const Pb__JobStatus *status = world_settle(world, job);
    assert_int_equal(status->phase, PB__PHASE__PHASE_FINISHED);
    assert_int_equal(status->complete, !status_stash(status, "errored"));
    world_check_leaves(world, job, toy);
}

static void run_schedule(struct world *world, uint32_t seed) {
    g_autoptr(GArray) stragglers = g_array_new(false, false, sizeof(struct flight));
    struct schedule schedule = {.world = world, .stragglers = stragglers};
    g_rand_set_seed(world->random, seed);
    world_resize(world, 0);
    while (world->flights->len) world_lose(world, 0);
    world_restart(world);
    world_resize(world, 1 + below(world, 4));
    submit_jobs(&schedule);

    world->fetch_failure_percent = 5 * below(world, 3);
    run_events(&schedule);
    world->fetch_failure_percent = 0;
    world_round(world);
    world_audit(world);
    for (size_t i = 0; i < schedule.job_count; i++) finish_job(world, schedule.jobs[i], &schedule.toys[i]);
    assert_int_equal(world->complaints, 0);
    /* A finished job keeps its spec and its program, and an error record its blob or two. */
    uint64_t blobs = world_audit(world);
    bool is_poisoned = schedule.toys[0].poison || schedule.toys[1].poison;
    assert_in_range(blobs, 2 * schedule.job_count, (is_poisoned ? 4 : 2) * schedule.job_count);
    for (size_t i = 0; i < schedule.job_count; i++)
        world_control(world, schedule.jobs[i], PB__ACTION__ACTION_REMOVE);
}

static uint32_t current_seed;

static void test_no_state_is_lost_or_repeated(void **state) {
    struct world *world = *state;
    uint32_t first = seeded_setting("WARREN_SEED");
    uint64_t count = seeded_rounds(SCHEDULES);
    for (current_seed = first; current_seed - first < count; current_seed++)
        run_schedule(world, current_seed);
    print_message("%" G_GUINT64_FORMAT " schedules\n", count);
    /* Removed jobs' space is used again. */
    assert_in_range(store_size(world->store), 0, 16 << 20);
}

int main(void) {
    signal(SIGXFSZ, SIG_IGN);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_no_state_is_lost_or_repeated, world_set_up, world_tear_down),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    if (failures) print_error("replay with WARREN_SEED=%u\n", current_seed);
    return failures;
}
