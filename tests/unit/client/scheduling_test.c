/* What the scheduler and the stashes promise when nothing goes wrong, on the simulated cluster. */
#include "tests/unit/client/world.h"

#include "common/transport/channel.h"

#include <string.h>

#define SECONDS(count) ((int64_t)((count)*G_TIME_SPAN_SECOND))

static const struct toy endless = {.depth = 40, .blocks = 1, .is_full = true, .block_microseconds = 1000};
static const struct toy small = {
    .seed = 3, .depth = 7, .blocks = 1, .find_interval = 4, .block_microseconds = 500};

static uint64_t submit(struct world *world, const struct toy *toy) {
    return world_submit(world, toy_job(toy, 0, &world->arena));
}

static void assert_refused(const Pb__Reply *reply, const char *words) {
    assert_int_equal(reply->body_case, PB__REPLY__BODY_REFUSAL);
    if (!strstr(reply->refusal->text, words)) fail_msg("refused with: %s", reply->refusal->text);
}

static void assert_reason(const Pb__JobStatus *status, const char *words) {
    assert_false(status->complete);
    for (size_t i = 0; i < status->n_reasons; i++)
        if (strstr(status->reasons[i], words)) return;
    fail_msg("no reason has: %s", words);
}

static void test_one_job_soon_occupies_every_worker(void **state) {
    struct world *world = *state;
    world_resize(world, WORLD_WORKER_LIMIT);
    uint64_t job = submit(world, &endless);
    world_run(world, SECONDS(0.2));
    assert_true(world_run(world, SECONDS(1)) > 0.95);
    /* Depth first: what waits on disk is small beside what has been done. */
    assert_in_range(status_stash(world_status(world, job), "active"), 1, 200 * WORLD_WORKER_LIMIT);
}

static void test_jobs_share_workers_by_priority(void **state) {
    struct world *world = *state;
    for (size_t workers = 1; workers <= 8; workers *= 8) {
        world_resize(world, workers);
        Pb__Submit *urgent = toy_job(&endless, 0, &world->arena);
        urgent->settings->priority = 2;
        uint64_t jobs[] = {submit(world, &endless), submit(world, &endless), world_submit(world, urgent)};
        assert_true(world_run(world, SECONDS(workers == 1 ? 40 : 12)) > 0.95);
        double paths[G_N_ELEMENTS(jobs)];
        for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++) {
            paths[i] = (double)world_status(world, jobs[i])->paths;
            world_control(world, jobs[i], PB__ACTION__ACTION_CANCEL);
        }
        assert_in_range(100 * paths[1] / paths[0], 80, 125);
        assert_in_range(100 * paths[2] / paths[0], 320, 500);
    }
}

static void test_a_small_job_is_not_stuck_behind_a_large_one(void **state) {
    struct world *world = *state;
    world_resize(world, 2);
    Pb__Submit *large = toy_job(&endless, 0, &world->arena);
    large->settings->priority = 3;
    world_submit(world, large);
    world_run(world, SECONDS(5));
    uint64_t job = submit(world, &small);
    world_run(world, SECONDS(1));
    assert_int_equal(world_status(world, job)->verdict, PB__VERDICT__VERDICT_FOUND);
    world_check_leaves(world, job, &small);
}

static void test_the_found_stash_ends_with_exactly_the_limit(void **state) {
    struct world *world = *state;
    const struct toy rich = {
        .depth = 12, .blocks = 1, .is_full = true, .find_interval = 9, .block_microseconds = 100};
    uint64_t surplus = 0;
    world_resize(world, 8);
    for (uint64_t limit = 1; limit < 200; limit += 13) {
        const Pb__JobStatus *status =
            world_settle(world, world_submit(world, toy_job(&rich, limit, &world->arena)));
        assert_int_equal(status_stash(status, "found"), limit);
        assert_true(status->complete && status->verdict == PB__VERDICT__VERDICT_FOUND && !status->n_reasons);
        surplus += status_stash(status, "surplus");
    }
    assert_true(surplus > 0);
    world_audit(world);
}

static void test_only_the_state_that_kills_workers_is_given_up(void **state) {
    struct world *world = *state;
    const struct toy toy = {
        .depth = 10, .blocks = 300000, .is_full = true, .poison = 0x2a5, .block_microseconds = 0};
    world_resize(world, 3);
    uint64_t job = submit(world, &toy);
    const Pb__JobStatus *status = world_settle(world, job);
    assert_int_equal(status_stash(status, "errored"), 1);
    assert_int_equal(status->verdict, PB__VERDICT__VERDICT_INCOMPLETE);
    assert_reason(status, "1 path errored: a worker crashed, three times, at 0x2a5");
    assert_in_range(world->crashes, 3, 100);
    world_check_leaves(world, job, &toy);

    /* Hiding the error record proves nothing. */
    assert_refused(world_move(world, job, "errored", "active", 0), "have ended");
    assert_int_equal(world_move(world, job, "errored", "", 0)->number, 1);
    assert_reason(world_status(world, job), "errored");
}

static void test_kills_and_silence_never_count_against_a_state(void **state) {
    struct world *world = *state;
    const struct toy slow = {.depth = 1, .blocks = 1, .is_full = true, .block_microseconds = 1};
    world_resize(world, 1);
    uint64_t job = submit(world, &slow);
    for (int i = 0; i < 40; i++) {
        do world_run(world, 1);
        while (!world->workers[0].lease.pending.length);
        world_replace_worker(world, 0, i % 2 ? "" : NULL);
    }
    assert_int_equal(world_settle(world, job)->verdict, PB__VERDICT__VERDICT_EXHAUSTED);
}

static void test_a_closed_connection_frees_states_before_the_lease_ends(void **state) {
    struct world *world = *state;
    world_resize(world, 2);
    uint64_t job = submit(world, &endless);
    world_run(world, SECONDS(0.1));
    world_resize(world, 1);
    world_run(world, WORLD_LEASE_MICROSECONDS * 2 / 3);
    assert_int_equal(world_status(world, job)->workers, 1);
}

static void test_states_that_users_set_aside_leave_the_job_incomplete(void **state) {
    struct world *world = *state;
    const struct toy toy = {.depth = 8, .blocks = 1, .is_full = true, .block_microseconds = 1000};
    world_resize(world, 2);
    uint64_t job = submit(world, &toy);
    world_run(world, SECONDS(0.1));
    assert_int_equal(world_move(world, job, "active", "later", 2)->number, 2);
    const Pb__JobStatus *status = world_settle(world, job);
    assert_int_equal(status->verdict, PB__VERDICT__VERDICT_INCOMPLETE);
    assert_reason(status, "2 states left unexplored in 'later'");

    world_move(world, job, "later", "active", 0);
    assert_int_equal(world_settle(world, job)->verdict, PB__VERDICT__VERDICT_EXHAUSTED);
    world_check_leaves(world, job, &toy);

    job = submit(world, &toy);
    world_move(world, job, "active", "", 0);
    assert_reason(world_settle(world, job), "1 state dropped unexplored");
}

static void test_moves_keep_order(void **state) {
    struct world *world = *state;
    const struct toy toy = {.depth = 15, .blocks = 1, .is_full = true};
    g_autoptr(GArray) before = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GArray) after = g_array_new(false, false, sizeof(uint64_t));
    world_resize(world, 1);
    uint64_t job = submit(world, &toy);
    world_settle(world, job);
    world_list(world, job, "deadended", before);
    /* One at a time, a part too large for one step, a few, and all the rest. */
    assert_int_equal(world_move(world, job, "deadended", "mine", 1)->number, 1);
    assert_in_range(world_move(world, job, "deadended", "mine", 30000)->number, 1, 29999);
    assert_int_equal(world_move(world, job, "deadended", "mine", 7)->number, 7);
    world_move(world, job, "deadended", "mine", 0);
    world_list(world, job, "mine", after);
    assert_int_equal(after->len, 1 << toy.depth);
    assert_memory_equal(before->data, after->data, before->len * sizeof(uint64_t));
    assert_refused(world_move(world, job, "mien", "other", 0), "no stash 'mien'");
    assert_refused(world_move(world, job, "mine", "a b", 0), "name");
    world_audit(world);
}

static void test_each_limit_stops_a_job(void **state) {
    struct world *world = *state;
    const char *const words[] = {"time limit", "limit on states", "disk limit"};
    world_resize(world, 2);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        Pb__Submit *job = toy_job(&endless, 0, &world->arena);
        uint64_t *const limits[] = {&job->settings->milliseconds, &job->settings->states,
                                    &job->settings->bytes};
        *limits[i] = 2000;
        uint64_t id = world_submit(world, job);
        world_settle(world, id);
        world_restart(world);
        const Pb__JobStatus *status = world_status(world, id);
        assert_int_equal(status->phase, PB__PHASE__PHASE_LIMITED);
        assert_reason(status, words[i]);
        assert_in_range(status->paths, 0, 2500);
    }
}

static void test_a_job_at_its_disk_limit_goes_on_only_with_room(void **state) {
    struct world *world = *state;
    world_resize(world, 1);
    Pb__Submit *request = toy_job(&endless, 0, &world->arena);
    request->settings->bytes = 50000;
    uint64_t job = world_submit(world, request);
    uint64_t paths = world_settle(world, job)->paths;
    assert_refused(world_control(world, job, PB__ACTION__ACTION_RESUME), "disk limit");
    world_move(world, job, "deadended", "", 0);
    world_run(world, SECONDS(1));
    assert_true(world_status(world, job)->paths > paths);
}

static void test_a_raised_priority_counts_at_once(void **state) {
    struct world *world = *state;
    world_resize(world, 1);
    Pb__Submit *request = toy_job(&endless, 0, &world->arena);
    request->settings->priority = -10;
    Pb__Control raise = PB__CONTROL__INIT;
    raise.job = world_submit(world, request);
    submit(world, &endless);
    world_run(world, SECONDS(3));
    uint64_t paths = world_status(world, raise.job)->paths;
    raise.action = PB__ACTION__ACTION_RESUME;
    raise.settings = arena_message(&world->arena, &pb__job_settings__descriptor);
    raise.settings->priority = 10;
    world_ask(world, RIGHT_CLIENT, &REQUEST(control, CONTROL, &raise));
    world_run(world, SECONDS(1));
    assert_true(world_status(world, raise.job)->paths > paths);
}

static void test_a_job_that_workers_cannot_run_is_held(void **state) {
    struct world *world = *state;
    world_resize(world, 2);
    Pb__Submit *broken = toy_job(&small, 0, &world->arena);
    broken->n_files = 0;
    uint64_t first = world_submit(world, broken), second = submit(world, &small);
    const Pb__JobStatus *status = world_settle(world, first);
    assert_int_equal(status->phase, PB__PHASE__PHASE_FAILED);
    assert_reason(status, "no such blob");
    world_settle(world, second);
    world_check_leaves(world, second, &small);
}

static void test_a_job_with_an_option_of_a_later_release_is_held(void **state) {
    struct world *world = *state;
    /* Field 2047 in the spec itself, in its standard input, and in its first argument. */
    const char *const additions[] = {"\xf8\x7f\x01", "\x1a\x03\xf8\x7f\x01", "\x22\x03\xf8\x7f\x01"};
    world_resize(world, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(additions); i++) {
        Pb__Submit *job = toy_job(&small, 0, &world->arena);
        g_autoptr(GString) spec = g_string_new_len((const char *)job->spec.data, (gssize)job->spec.len);
        g_string_append(spec, additions[i]);
        job->spec = (ProtobufCBinaryData){spec->len, (uint8_t *)spec->str};
        assert_reason(world_settle(world, world_submit(world, job)), "release does not know");
    }
}

static void test_each_key_has_only_its_own_rights(void **state) {
    struct world *world = *state;
    uint64_t job = submit(world, &small);
    for (unsigned i = 1; i < pb__request__descriptor.n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &pb__request__descriptor.fields[i];
        Pb__Request request = PB__REQUEST__INIT;
        request.body_case = field->id;
        request.hello = arena_message(&world->arena, field->descriptor); /* any member of the union */
        bool is_workers = strstr("pulse result death", field->name);
        assert_refused(world_ask(world, 0, &request), "refuses this key");
        if (strcmp(field->name, "read_blob") != 0)
            assert_refused(world_ask(world, is_workers ? RIGHT_CLIENT : RIGHT_WORKER, &request),
                           "refuses this key");
    }
    assert_int_equal(world_status(world, job)->phase, PB__PHASE__PHASE_RUNNING);
}

/* Each is wrong in one way, and comes under a live lease. */
static void test_a_malformed_result_is_refused_whole(void **state) {
    struct world *world = *state;
    enum {
        NO_TICKET,
        STRANGE_TICKET,
        CONSUMED_TWICE,
        NO_PARENT,
        NO_SUMMARY,
        NO_RECORD,
        NO_CATEGORY,
        NO_BLOB,
        FALSE_BLOB,
        WAYS
    };
    uint8_t bytes[BLOB_ID_SIZE] = {1};
    ProtobufCBinaryData data = {sizeof bytes, bytes};
    world_resize(world, 1);
    uint64_t job = submit(world, &small);
    for (unsigned way = 0; way < WAYS; way++) {
        struct lease *lease = &world->workers[0].lease;
        while (!lease->pending.length) world_run(world, 1);
        Pb__Blob blob = PB__BLOB__INIT;
        blob.id = blob.data = data;
        Pb__Summary summary = PB__SUMMARY__INIT;
        summary.blobs = &data;
        summary.n_blobs = way == NO_BLOB;
        Pb__Successor successor = PB__SUCCESSOR__INIT;
        successor.summary = way == NO_SUMMARY ? NULL : &summary;
        successor.category = way == NO_CATEGORY ? 99 : PB__CATEGORY__CATEGORY_ACTIVE;
        if (way != NO_RECORD) successor.record = data;
        Pb__SimSuccessors report = PB__SIM_SUCCESSORS__INIT;
        report.consumed = (uint64_t[]){way == STRANGE_TICKET ? 2 : 1, 1};
        report.n_consumed = way == CONSUMED_TWICE ? 2 : way != NO_PARENT;
        report.successors = &(Pb__Successor *){&successor};
        report.n_successors = 1;
        report.blobs = &(Pb__Blob *){&blob};
        report.n_blobs = way == FALSE_BLOB;
        Pb__Result result = PB__RESULT__INIT;
        result.pulse = &lease->pulse;
        result.tickets = &(uint64_t){1};
        result.n_tickets = way != NO_TICKET;
        result.successors = &report;
        lease->pulse.results++;
        assert_int_equal(world_ask(world, RIGHT_WORKER, &REQUEST(result, RESULT, &result))->standing->advice,
                         PB__ADVICE__ADVICE_REVOKED);
        assert_int_equal(world->complaints, way + 1);
        world_replace_worker(world, 0, "");
    }
    world_settle(world, job);
    world_check_leaves(world, job, &small);
    assert_int_equal(world_audit(world), 2);
}

int main(void) {
#define TEST(name) cmocka_unit_test_setup_teardown(name, world_set_up, world_tear_down)
    const struct CMUnitTest tests[] = {
        TEST(test_one_job_soon_occupies_every_worker),
        TEST(test_jobs_share_workers_by_priority),
        TEST(test_a_small_job_is_not_stuck_behind_a_large_one),
        TEST(test_the_found_stash_ends_with_exactly_the_limit),
        TEST(test_only_the_state_that_kills_workers_is_given_up),
        TEST(test_kills_and_silence_never_count_against_a_state),
        TEST(test_a_closed_connection_frees_states_before_the_lease_ends),
        TEST(test_states_that_users_set_aside_leave_the_job_incomplete),
        TEST(test_moves_keep_order),
        TEST(test_each_limit_stops_a_job),
        TEST(test_a_job_at_its_disk_limit_goes_on_only_with_room),
        TEST(test_a_raised_priority_counts_at_once),
        TEST(test_a_job_that_workers_cannot_run_is_held),
        TEST(test_a_job_with_an_option_of_a_later_release_is_held),
        TEST(test_each_key_has_only_its_own_rights),
        TEST(test_a_malformed_result_is_refused_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
