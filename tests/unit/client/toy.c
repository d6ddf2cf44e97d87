#include "tests/unit/client/toy.h"

#include "common/endings.h"
#include "worker/explore/explorer.h"
#include "worker/explore/frontier.h"

#include <string.h>
#include <xxhash.h>

enum { LARGE_RECORD = 80000, LEAVES_PER_REPORT = 2048 };

struct place {
    uint64_t node, step;
};

struct toy_state {
    struct place place;
    uint64_t ticket;
};

struct explorer {
    struct toy toy;
    struct toy_host *host;
    struct blob_set *blobs;
    GArray *stack, *ended, *consumed, *children;
    uint64_t last_ticket;
    struct arena arena;
    Pb__SimSuccessors report;
};

/* The engine's interface has no room for a test's context. */
static struct toy_host *current_host;

void toy_enter(struct toy_host *host) { current_host = host; }

static uint64_t fate(const struct toy *toy, uint64_t node) {
    return XXH3_64bits_withSeed(&node, sizeof node, toy->seed);
}

static bool is_leaf(const struct toy *toy, uint64_t node) {
    return node >> toy->depth || (!toy->is_full && node > 1 && fate(toy, node) % 7 == 0);
}

bool toy_is_find(const struct toy *toy, uint64_t leaf) {
    return toy->find_interval && (fate(toy, leaf) >> 32) % toy->find_interval == 0;
}

void toy_leaves(const struct toy *toy, GArray *leaves) {
    g_autoptr(GArray) nodes = g_array_new(false, false, sizeof(uint64_t));
    g_array_append_vals(nodes, &(uint64_t){1}, 1);
    for (guint i = 0; i < nodes->len; i++) {
        uint64_t node = g_array_index(nodes, uint64_t, i);
        if (is_leaf(toy, node) || node == toy->poison)
            g_array_append_val(leaves, node);
        else
            g_array_append_vals(nodes, (uint64_t[]){2 * node, 2 * node + 1}, 2);
    }
}

static ProtobufCBinaryData bytes_of(struct arena *arena, const void *data, size_t size) {
    return (ProtobufCBinaryData){size, arena_copy(arena, data, size)};
}

static ProtobufCBinaryData id_of(struct arena *arena, const void *data, size_t size) {
    struct blob_id id = blob_id_of(data, size);
    return bytes_of(arena, &id, sizeof id);
}

Pb__Submit *toy_job(const struct toy *toy, uint64_t find_limit, struct arena *arena) {
    Pb__JobFile program = PB__JOB_FILE__INIT;
    program.blob = id_of(arena, toy, sizeof *toy);
    Pb__JobSpec spec = PB__JOB_SPEC__INIT;
    spec.program = &program;
    spec.find_limit = find_limit;
    Pb__Submit *submit = arena_message(arena, &pb__submit__descriptor);
    submit->spec = arena_pack(arena, &spec.base);
    submit->settings = arena_message(arena, &pb__job_settings__descriptor);
    submit->n_files = 1;
    submit->files = ARENA_NEW(arena, ProtobufCBinaryData, 1);
    submit->files[0] = bytes_of(arena, toy, sizeof *toy);
    return submit;
}

struct explorer *explorer_new(const Pb__JobSpec *spec, struct blob_set *blobs, GError **error) {
    const struct blob *program = blob_set_get(blobs, spec->program->blob, error);
    if (!program) return NULL;
    if (program->size != sizeof(struct toy)) {
        error_set(error, ERROR_INPUT, "the program is no toy");
        return NULL;
    }
    struct explorer *explorer = g_new(struct explorer, 1);
    *explorer = (struct explorer){.host = current_host,
                                  .blobs = blobs,
                                  .stack = g_array_new(false, false, sizeof(struct toy_state)),
                                  .ended = g_array_new(false, false, sizeof(uint64_t)),
                                  .children = g_array_new(false, false, sizeof(uint64_t)),
                                  .consumed = g_array_new(false, false, sizeof(uint64_t))};
    memcpy(&explorer->toy, program->data, sizeof explorer->toy);
    return explorer;
}

void explorer_free(struct explorer *explorer) {
    g_array_unref(explorer->stack);
    g_array_unref(explorer->ended);
    g_array_unref(explorer->children);
    g_array_unref(explorer->consumed);
    arena_release(&explorer->arena);
    g_free(explorer);
}

/* The content of the blob that a node's record cites. */
static uint64_t shared_part(uint64_t node) { return node / 4; }

uint64_t explorer_adopt(struct explorer *explorer, const uint8_t *record, size_t size, GError **error) {
    struct toy_state state = {{1, 0}, ++explorer->last_ticket};
    if (size) memcpy(&state.place, record, sizeof state.place);
    if (size && !explorer->toy.is_full) {
        uint64_t part = shared_part(state.place.node);
        if (!blob_set_get(explorer->blobs, id_of(&explorer->arena, &part, sizeof part), error)) return 0;
    }
    explorer->host->clock += explorer->host->state_microseconds;
    g_array_append_val(explorer->stack, state);
    return state.ticket;
}

size_t explorer_backlog(const struct explorer *explorer) { return explorer->stack->len; }

static void visit(struct explorer *explorer, uint64_t node) {
    GArray *children = g_array_set_size(explorer->children, 0);
    explorer->host->visit(explorer->host, node, children);
    if (!children->len) g_array_append_val(explorer->ended, node);
    for (guint i = 0; i < children->len; i++)
        g_array_append_vals(explorer->stack,
                            &(struct toy_state){{g_array_index(children, uint64_t, i), 0}, 0}, 1);
}

/* Runs the top state for up to `blocks`. Returns whether it ended as a find. */
static bool advance(struct explorer *explorer, uint64_t blocks) {
    const struct toy *toy = &explorer->toy;
    struct toy_state state = g_array_index(explorer->stack, struct toy_state, explorer->stack->len - 1);
    uint64_t node = state.place.node;
    g_array_set_size(explorer->stack, explorer->stack->len - 1);
    if (state.ticket) g_array_append_val(explorer->consumed, state.ticket);
    blocks = MIN(blocks, toy->blocks - state.place.step);
    explorer->host->clock += (int64_t)(blocks * toy->block_microseconds);
    if (explorer->host->visit) {
        visit(explorer, node);
    } else if (state.place.step + blocks < toy->blocks) {
        g_array_append_vals(explorer->stack, &(struct toy_state){{node, state.place.step + blocks}, 0}, 1);
    } else if (node == toy->poison) {
        explorer->host->has_crashed = true;
    } else if (is_leaf(toy, node)) {
        g_array_append_val(explorer->ended, node);
        return toy_is_find(toy, node);
    } else {
        g_array_append_vals(explorer->stack, (struct toy_state[]){{{2 * node, 0}, 0}, {{2 * node + 1, 0}, 0}},
                            2);
    }
    return false;
}

bool explorer_run(struct explorer *explorer, const struct budget *budget) {
    int64_t deadline = explorer->host->clock + budget->microseconds;
    uint64_t finds = 0;
    while (explorer->stack->len && explorer->host->clock < deadline &&
           (!budget->finds || finds < budget->finds)) {
        finds += advance(explorer, budget->blocks ? budget->blocks : explorer->toy.blocks);
        if (budget->blocks || explorer->ended->len >= LEAVES_PER_REPORT) return true;
    }
    return budget->finds && finds >= budget->finds;
}

static Pb__Successor *add_successor(struct explorer *explorer, Pb__Category category, uint64_t node) {
    Pb__Successor *successor = arena_message(&explorer->arena, &pb__successor__descriptor);
    successor->category = category;
    successor->summary = arena_message(&explorer->arena, &pb__summary__descriptor);
    successor->summary->address = node;
    if (!explorer->host->visit) successor->summary->rank = explorer->toy.depth + 1 - g_bit_storage(node);
    return explorer->report.successors[explorer->report.n_successors++] = successor;
}

static void add_active(struct explorer *explorer, const struct toy_state *state) {
    struct arena *arena = &explorer->arena;
    uint64_t node = state->place.node;
    Pb__Successor *successor = add_successor(explorer, PB__CATEGORY__CATEGORY_ACTIVE, node);
    bool is_large = !explorer->toy.is_full && fate(&explorer->toy, node) % 199 == 1;
    successor->ticket = state->ticket;
    successor->record.len = is_large ? LARGE_RECORD : MAX(explorer->toy.record_size, sizeof state->place);
    explorer->host->clock += explorer->host->state_microseconds;
    successor->record.data = arena_allocate(arena, successor->record.len, 1);
    memcpy(successor->record.data, &state->place, sizeof state->place);
    if (explorer->toy.is_full) return;

    uint64_t part = shared_part(node);
    Pb__Blob *blob = explorer->report.blobs[explorer->report.n_blobs++] =
        arena_message(arena, &pb__blob__descriptor);
    blob->id = id_of(arena, &part, sizeof part);
    blob->data = bytes_of(arena, &part, sizeof part);
    successor->summary->n_blobs = 1;
    successor->summary->blobs = &blob->id;
}

static void add_ending(struct explorer *explorer, uint64_t leaf) {
    Pb__SimSuccessors *report = &explorer->report;
    while (!report->n_endings || !endings_add(report->endings[report->n_endings - 1],
                                              &(Pb__Summary){.address = leaf}, explorer->toy.outcome_size))
        report->endings[report->n_endings++] =
            endings_new(PB__CATEGORY__CATEGORY_DEADENDED, &explorer->arena);
}

static void add_ended(struct explorer *explorer) {
    struct arena *arena = &explorer->arena;
    ProtobufCBinaryData outcome = {explorer->toy.outcome_size,
                                   arena_allocate(arena, explorer->toy.outcome_size, 1)};
    for (guint i = 0; i < explorer->ended->len; i++) {
        uint64_t leaf = g_array_index(explorer->ended, uint64_t, i);
        bool is_find = toy_is_find(&explorer->toy, leaf);
        Pb__Category category = is_find ? PB__CATEGORY__CATEGORY_FOUND : PB__CATEGORY__CATEGORY_DEADENDED;
        if (is_find || outcome.len > ENDINGS_OUTCOME_LIMIT)
            add_successor(explorer, category, leaf)->outcome = outcome;
        else
            add_ending(explorer, leaf);
    }
    explorer->report.n_counters = 1;
    explorer->report.counters = ARENA_NEW(arena, Pb__Counter *, 1);
    Pb__Counter *counter = explorer->report.counters[0] = arena_message(arena, &pb__counter__descriptor);
    counter->name = "leaves";
    counter->value = explorer->ended->len;
    g_array_set_size(explorer->ended, 0);
}

const Pb__SimSuccessors *explorer_report(struct explorer *explorer, size_t keep) {
    struct arena *arena = &explorer->arena;
    Pb__SimSuccessors *report = &explorer->report;
    GArray *stack = explorer->stack;
    arena_reset(arena);
    pb__sim_successors__init(report);
    report->successors = ARENA_NEW(arena, Pb__Successor *, stack->len + explorer->ended->len);
    report->endings = ARENA_NEW(arena, Pb__Endings *, explorer->ended->len);
    report->blobs = ARENA_NEW(arena, Pb__Blob *, stack->len);
    report->returned = ARENA_NEW(arena, uint64_t, stack->len);
    report->n_consumed = explorer->consumed->len;
    report->consumed = arena_copy(arena, explorer->consumed->data, report->n_consumed * sizeof(uint64_t));
    g_array_set_size(explorer->consumed, 0);
    add_ended(explorer);

    size_t count = stack->len, kept = 0;
    struct toy_state *states = (struct toy_state *)(void *)stack->data;
    for (size_t i = 0; i + keep < count; i++) {
        struct toy_state *state = &states[frontier_deal(i, count)];
        if (state->ticket)
            report->returned[report->n_returned++] = state->ticket;
        else
            add_active(explorer, state);
        state->place.node = 0;
    }
    for (struct toy_state *state = states; state < states + count; state++) {
        if (!state->place.node) continue;
        if (!state->ticket) {
            state->ticket = ++explorer->last_ticket;
            add_active(explorer, state);
        }
        states[kept++] = *state;
    }
    g_array_set_size(stack, kept);
    return report;
}
