#include "worker/process/runner.h"

#include "common/transport/channel.h"
#include "worker/explore/explorer.h"

enum {
    SLICE = 2000, /* microseconds, like the other times here: how soon advice is heeded */
    FIRST_REPORT_INTERVAL = 25000,
    REPORT_INTERVAL = 200000, /* about the most work that a failure loses */
    REPORT_COST_RATIO = 16,   /* where states are large, reports are rarer still */
    SETUP_COST_RATIO = 4,     /* and a job that is slow to set up is not left at once */
    SHORT_BATCH = 50000,      /* a worker that runs dry sooner wants larger grants */

    KEEP_LIMIT = 8192, /* what is given up beyond this is far from its turn in a fair search */
    APPETITE_LIMIT = 1024,
    LAG_PATIENCE = 16,
    RESULTS_IN_FLIGHT = 8,
    STATE_MEMORY_DIVISOR = 2, /* the rest is for solvers, lifted code and reports */
};

/* The engine, set up for one job. */
struct task {
    uint64_t job;
    struct blob_set *blobs;
    struct explorer *explorer;
    struct arena spec;
    struct blob_id spec_id; /* a manager may give its job another */
};

struct runner {
    struct lease *lease;
    struct runner_port port;
    size_t memory;
    struct task task;

    /* From the latest grant. */
    uint64_t finds, blocks;
    bool is_alone;

    size_t held;     /* tickets that no result has ended yet */
    GArray *tickets; /* given out since the last result */
    int64_t last_report, report_interval;
};

static int64_t now(const struct runner *runner) { return runner->port.now(runner->port.context); }
static void step_out(const struct runner *runner) { runner->port.step_out(runner->port.context); }
static void step_in(const struct runner *runner) { runner->port.step_in(runner->port.context); }

struct runner *runner_new(struct lease *lease, struct runner_port port, size_t memory) {
    struct runner *runner = g_new(struct runner, 1);
    *runner = (struct runner){.lease = lease,
                              .port = port,
                              .memory = memory,
                              .tickets = g_array_new(false, false, sizeof(uint64_t))};
    return runner;
}

static void end_task(struct runner *runner) {
    struct task *task = &runner->task;
    if (task->explorer) explorer_free(task->explorer);
    blob_set_free(task->blobs);
    arena_release(&task->spec);
    *task = (struct task){0};
}

void runner_free(struct runner *runner) {
    if (!runner) return;
    end_task(runner);
    g_array_unref(runner->tickets);
    g_free(runner);
}

/* ---- Taking up grants ---- */

static GBytes *fetch(void *context, const struct blob_id *id, GError **error) {
    struct runner *runner = context;
    return runner->port.fetch(runner->port.context, runner->task.job, id, error);
}

// NOLINTNEXTLINE(misc-no-recursion): no message type contains itself
static bool has_unknown_fields(const ProtobufCMessage *message) {
    if (!message) return false;
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        if (field->type != PROTOBUF_C_TYPE_MESSAGE) continue;
        const void *member = G_STRUCT_MEMBER_P(message, field->offset);
        const void *quantifier = G_STRUCT_MEMBER_P(message, field->quantifier_offset);
        if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF && *(const uint32_t *)quantifier != field->id)
            continue;
        bool is_repeated = field->label == PROTOBUF_C_LABEL_REPEATED;
        ProtobufCMessage *const *parts = is_repeated ? *(ProtobufCMessage * *const *)member : member;
        for (size_t j = 0; j < (is_repeated ? *(const size_t *)quantifier : 1); j++)
            if (has_unknown_fields(parts[j])) return true;
    }
    return message->n_unknown_fields > 0;
}

static bool begin_task(struct runner *runner, const Pb__Grant *grant, GError **error) {
    struct task *task = &runner->task;
    end_task(runner);
    *task = (struct task){.job = grant->job, .blobs = blob_set_new(fetch, runner)};
    for (size_t i = 0; i < grant->n_blobs; i++)
        blob_set_add(task->blobs, g_bytes_new(grant->blobs[i]->data.data, grant->blobs[i]->data.len));
    const struct blob *packed = blob_set_get(task->blobs, grant->spec, error);
    if (!packed) return false;
    task->spec_id = packed->id;
    const Pb__JobSpec *spec =
        arena_unpack(&task->spec, &pb__job_spec__descriptor, packed->data, packed->size);
    if (!spec) return error_set(error, ERROR_DAMAGED, "the job's description cannot be decoded");
    /* To pass over them would be to answer another question. */
    if (has_unknown_fields(&spec->base))
        return error_set(error, ERROR_INPUT, "the job has options that a worker's release does not know");
    task->explorer = explorer_new(spec, task->blobs, error);
    if (task->explorer && spec->n_plugins &&
        !runner->port.load_plugins(task->explorer, runner->port.plugin_folder, error))
        explorer_free(g_steal_pointer(&task->explorer));
    return task->explorer != NULL;
}

static bool adopt_state(struct runner *runner, const Pb__GrantedState *state, GError **error) {
    ProtobufCBinaryData record = state->record;
    g_autoptr(GBytes) large = NULL;
    if (state->record_blob.len) {
        if (!(large = blob_set_read(runner->task.blobs, state->record_blob, error))) return false;
        record.data = (uint8_t *)g_bytes_get_data(large, &record.len);
    }
    uint64_t ticket = explorer_adopt(runner->task.explorer, record.data, record.len, error);
    g_array_append_val(runner->tickets, ticket);
    return ticket != 0;
}

static bool adopt_states(struct runner *runner, const Pb__Grant *grant, GError **error) {
    int64_t start = now(runner);
    bool is_new_job = !runner->task.explorer || runner->task.job != grant->job ||
                      grant->spec.len != BLOB_ID_SIZE ||
                      !blob_id_equal(&runner->task.spec_id, grant->spec.data);
    if (is_new_job && !begin_task(runner, grant, error)) return false;
    for (size_t i = 0; i < grant->n_states; i++)
        if (!adopt_state(runner, grant->states[i], error)) return false;
    if (is_new_job)
        runner->report_interval = FIRST_REPORT_INTERVAL + SETUP_COST_RATIO * (now(runner) - start);
    return true;
}

static bool send_result(struct runner *runner, Pb__Result *result, GError **error) {
    struct lease *lease = runner->lease;
    if (lease->is_void) return true;
    lease->pulse.results++;
    result->pulse = &lease->pulse;
    if (runner->port.send(runner->port.context, &REQUEST(result, RESULT, result), error)) return true;
    lease->pulse.results--;
    return false;
}

static void give_up(struct runner *runner, const GError *cause) {
    Pb__Result result = PB__RESULT__INIT;
    result.failure = cause->message;
    send_result(runner, &result, NULL);
    runner->lease->is_void = true;
}

static void take_up_grant(struct runner *runner) {
    Pb__Grant *grant = g_queue_pop_head(&runner->lease->pending);
    g_autoptr(GError) error = NULL;
    step_out(runner);
    bool is_adopted = adopt_states(runner, grant, &error);
    step_in(runner);
    if (!is_adopted) give_up(runner, error);
    if (!runner->held) runner->last_report = now(runner);
    runner->held += grant->n_states;
    runner->lease->pulse.busy = true;
    runner->finds = grant->finds;
    runner->blocks = grant->blocks;
    runner->is_alone = grant->alone;
    pb__grant__free_unpacked(grant, NULL);
}

/* ---- Reporting ---- */

static void account(struct runner *runner, const Pb__SimSuccessors *report) {
    runner->held -= report->n_consumed + report->n_returned;
    for (size_t i = 0; i < report->n_successors; i++) {
        runner->held += report->successors[i]->ticket != 0;
        runner->finds -= runner->finds > 1 && report->successors[i]->category == PB__CATEGORY__CATEGORY_FOUND;
    }
}

static void report(struct runner *runner, size_t keep) {
    struct lease *lease = runner->lease;
    if (lease->is_void) return;
    int64_t start = now(runner);
    step_out(runner);
    Pb__Result result = PB__RESULT__INIT;
    const Pb__SimSuccessors *successors = explorer_report(runner->task.explorer, keep);
    step_in(runner);
    account(runner, successors);
    result.successors = (Pb__SimSuccessors *)successors;
    result.n_tickets = runner->tickets->len;
    result.tickets = (uint64_t *)(void *)runner->tickets->data;
    lease->pulse.busy = runner->held > 0;
    g_autoptr(GError) error = NULL;
    if (!send_result(runner, &result, &error)) give_up(runner, error);
    g_array_set_size(runner->tickets, 0);
    if (lease->advice == PB__ADVICE__ADVICE_SHARE) lease->advice = PB__ADVICE__ADVICE_CONTINUE;
    runner->last_report = now(runner);
    runner->report_interval = MAX(MIN(2 * runner->report_interval, REPORT_INTERVAL),
                                  REPORT_COST_RATIO * (runner->last_report - start));
}

static void adapt_appetite(struct runner *runner, bool is_dry) {
    uint32_t *appetite = &runner->lease->pulse.appetite;
    int64_t lasted = now(runner) - runner->last_report;
    if (is_dry && lasted < SHORT_BATCH) *appetite = MIN(2 * *appetite, APPETITE_LIMIT);
    if (!is_dry && lasted >= runner->report_interval) *appetite = MAX(*appetite / 2, 1);
}

static void consider_reporting(struct runner *runner, bool is_due) {
    struct lease *lease = runner->lease;
    size_t backlog = explorer_backlog(runner->task.explorer);
    bool gives_all = runner->is_alone || lease->advice == PB__ADVICE__ADVICE_YIELD;
    bool gives_half = lease->advice == PB__ADVICE__ADVICE_SHARE && backlog + lease->pending.length > 1;
    /* A coordinator that lags is helped by fewer and larger results, and the worker need not wait for it. */
    int64_t interval = runner->report_interval * (lease->filed < lease->pulse.results ? LAG_PATIENCE : 1);
    if (!is_due && backlog && !gives_all && !gives_half && now(runner) - runner->last_report < interval)
        return;
    adapt_appetite(runner, !backlog);
    /* Before the report, which then tells the coordinator that there is room for another. */
    if (lease->pending.length) take_up_grant(runner);
    if (lease->is_void) return;
    backlog = explorer_backlog(runner->task.explorer);
    report(runner, gives_all ? 0 : MIN(gives_half ? (backlog + 1) / 2 : backlog, (size_t)KEEP_LIMIT));
}

/* ---- Stepping ---- */

static void begin_turn(struct runner *runner) {
    step_out(runner);
    end_task(runner);
    step_in(runner);
    runner->held = 0;
    g_array_set_size(runner->tickets, 0);
    lease_begin_turn(runner->lease);
    runner->port.send(runner->port.context, &REQUEST(pulse, PULSE, &runner->lease->pulse), NULL);
}

/* Returns whether the explorer has something that should be reported now. */
static bool explore(struct runner *runner) {
    struct budget budget = {.microseconds = runner->is_alone ? REPORT_INTERVAL : SLICE,
                            .finds = runner->finds,
                            .blocks = runner->blocks,
                            .memory = runner->memory / STATE_MEMORY_DIVISOR,
                            .stop = runner->port.stop,
                            .progress = runner->port.progress};
    step_out(runner);
    int64_t start = now(runner);
    bool is_due = explorer_run(runner->task.explorer, &budget);
    step_in(runner);
    /* It also stops early when memory is short, which a report relieves. */
    return is_due || now(runner) - start < budget.microseconds;
}

bool runner_step(struct runner *runner) {
    struct lease *lease = runner->lease;
    if (lease->is_void) begin_turn(runner);
    if (lease->pulse.results - lease->filed >= RESULTS_IN_FLIGHT) return false;
    if (!runner->held && !lease->pending.length) return false;
    if (!runner->held) take_up_grant(runner);
    if (lease->is_void) return true;
    bool is_due = explore(runner);
    if (!lease->is_void) consider_reporting(runner, is_due);
    return true;
}

void runner_leave(struct runner *runner) {
    struct lease *lease = runner->lease;
    if (runner->held) report(runner, 0);
    lease->pulse.leaving = true;
    runner->port.send(runner->port.context, &REQUEST(pulse, PULSE, &lease->pulse), NULL);
}
