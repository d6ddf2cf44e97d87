#include "worker/explore/report.h"

#include "common/endings.h"
#include "worker/engine/platform.h"
#include "worker/explore/outcome.h"
#include "worker/state/indexing.h"

/* What one message collects. */
enum list {
    CONSUMED,
    RETURNED,
    SUCCESSORS,
    ENDINGS,
    BLOBS,
    COUNTERS,
    HOTSPOTS,
    ASSUMES,
    FIND_ASSUMES,
    RELEASED,
    LIST_COUNT
};

struct report {
    const struct plan *plan;
    struct engine *engine;
    struct state_codec *codec;

    struct arena arena, scratch;
    bool is_lent; /* the arena holds a finished message */
    Pb__SimSuccessors message;
    GArray *lists[LIST_COUNT];
    GHashTable *hotspots;         /* address -> Pb__Hotspot * of this message */
    Pb__Endings *open_endings[2]; /* those of this message that may have room; the second for avoided paths */
    Pb__Endings *large_endings[2]; /* likewise */
    GArray *citations;

    GHashTable
        *stored; /* struct blob_id * -> the held states, and successors of this message, that cite it */
    GHashTable *totals;  /* a counter's name -> its total at the last message */
    GHashTable *assumed; /* the texts already reported */
};

struct report *report_new(const struct plan *plan, struct engine *engine, struct state_codec *codec) {
    struct report *report = g_new0(struct report, 1);
    report->plan = plan;
    report->engine = engine;
    report->codec = codec;
    for (enum list list = 0; list < LIST_COUNT; list++)
        report->lists[list] =
            g_array_new(false, false, list == RELEASED ? sizeof(struct blob_id) : sizeof(uint64_t));
    report->hotspots = g_hash_table_new(NULL, NULL);
    report->citations = g_array_new(false, false, sizeof(struct citation));
    report->stored = g_hash_table_new_full(blob_id_hash, blob_id_equal, g_free, NULL);
    report->totals = g_hash_table_new(g_str_hash, g_str_equal);
    report->assumed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return report;
}

void report_free(struct report *report) {
    arena_release(&report->arena);
    arena_release(&report->scratch);
    for (enum list list = 0; list < LIST_COUNT; list++) g_array_unref(report->lists[list]);
    g_hash_table_unref(report->hotspots);
    g_array_unref(report->citations);
    g_hash_table_unref(report->stored);
    g_hash_table_unref(report->totals);
    g_hash_table_unref(report->assumed);
    g_free(report);
}

size_t report_size(const struct report *report) { return report->is_lent ? 0 : report->arena.used; }

static struct arena *arena_of(struct report *report) {
    if (report->is_lent) arena_reset(&report->arena);
    report->is_lent = false;
    return &report->arena;
}

static void *add_message(struct report *report, enum list list, const ProtobufCMessageDescriptor *type) {
    void *message = arena_allocate(arena_of(report), 1, type->sizeof_message);
    protobuf_c_message_init(type, message);
    g_array_append_val(report->lists[list], message);
    return message;
}

static char *copy_text(struct report *report, const char *text) {
    return arena_copy(arena_of(report), text, strlen(text));
}

/* Returns how many cited the blob before. */
static size_t count_citation(struct report *report, const struct blob_id *id, int change) {
    size_t before = GPOINTER_TO_SIZE(g_hash_table_lookup(report->stored, id));
    if (before + change)
        g_hash_table_insert(report->stored, g_memdup2(id, sizeof *id), GSIZE_TO_POINTER(before + change));
    else
        g_hash_table_remove(report->stored, id);
    return before;
}

void report_hold(struct report *report, struct entry *entry, const GArray *citations) {
    if (citations->len)
        entry->parts = g_array_sized_new(false, false, sizeof(struct blob_id), citations->len);
    for (unsigned i = 0; i < citations->len; i++) {
        const struct blob_id *id = &g_array_index(citations, struct citation, i).id;
        count_citation(report, id, 1);
        g_array_append_val(entry->parts, *id);
    }
}

/* The store keeps the entry's blobs until this message is filed, so its successors may still cite them. */
static void let_go(struct report *report, struct entry *entry, enum list list) {
    g_array_append_val(report->lists[list], entry->ticket);
    entry->ticket = 0;
    if (!entry->parts) return;
    g_array_append_vals(report->lists[RELEASED], entry->parts->data, entry->parts->len);
    g_array_unref(g_steal_pointer(&entry->parts));
}

void report_consume(struct report *report, struct entry *entry) { let_go(report, entry, CONSUMED); }
void report_return(struct report *report, struct entry *entry) { let_go(report, entry, RETURNED); }

static Pb__Summary summarise(const struct state *state) {
    Pb__Summary summary = PB__SUMMARY__INIT;
    if (!state) return summary;
    summary.address = state->address;
    summary.block_count = state->block_count;
    summary.depth = lineage_depth(state->lineage);
    return summary;
}

static Pb__Successor *add_successor(struct report *report, Pb__Category category, const struct state *state,
                                    const char *reason) {
    Pb__Successor *successor = add_message(report, SUCCESSORS, &pb__successor__descriptor);
    successor->category = category;
    successor->summary = ARENA_NEW(&report->arena, Pb__Summary, 1);
    *successor->summary = summarise(state);
    if (reason) successor->summary->reason = copy_text(report, reason);
    return successor;
}

/* Leaves the record's blobs in report->citations. */
static void add_record(struct report *report, Pb__Successor *successor, const struct state *state) {
    g_array_set_size(report->citations, 0);
    ProtobufCBinaryData record = state_encode(report->codec, state, report->citations, &report->scratch);
    successor->record =
        (ProtobufCBinaryData){record.len, arena_copy(&report->arena, record.data, record.len)};
    Pb__Summary *summary = successor->summary;
    summary->blobs = ARENA_NEW(&report->arena, ProtobufCBinaryData, report->citations->len);
    for (unsigned i = 0; i < report->citations->len; i++) {
        const struct citation *citation = &g_array_index(report->citations, struct citation, i);
        ProtobufCBinaryData id = {BLOB_ID_SIZE, arena_copy(&report->arena, &citation->id, BLOB_ID_SIZE)};
        summary->blobs[summary->n_blobs++] = id;
        if (!citation->data.len) continue;
        g_array_append_val(report->lists[RELEASED], citation->id);
        if (count_citation(report, &citation->id, 1)) continue;
        Pb__Blob *blob = add_message(report, BLOBS, &pb__blob__descriptor);
        blob->id = id;
        blob->data = (ProtobufCBinaryData){
            citation->data.len, arena_copy(&report->arena, citation->data.data, citation->data.len)};
    }
    arena_reset(&report->scratch);
}

Pb__Successor *report_active(struct report *report, struct entry *entry, uint32_t rank) {
    Pb__Successor *successor = add_successor(report, PB__CATEGORY__CATEGORY_ACTIVE, entry->state, NULL);
    successor->summary->rank = rank;
    successor->ticket = entry->ticket;
    add_record(report, successor, entry->state);
    if (entry->ticket) report_hold(report, entry, report->citations);
    return successor;
}

void report_stuck(struct report *report, const struct state *state, ProtobufCBinaryData record,
                  const char *reason) {
    Pb__Successor *successor = add_successor(report, PB__CATEGORY__CATEGORY_ERRORED, state, reason);
    if (state)
        add_record(report, successor, state);
    else
        successor->record =
            (ProtobufCBinaryData){record.len, arena_copy(&report->arena, record.data, record.len)};
}

static void assume(struct report *report, const char *text) {
    if (g_hash_table_contains(report->assumed, text)) return;
    g_hash_table_add(report->assumed, g_strdup(text));
    char *copy = copy_text(report, text);
    g_array_append_val(report->lists[ASSUMES], copy);
}

static void add_large_ending(struct report *report, Pb__Category category, const Pb__Summary *summary,
                             ProtobufCBinaryData outcome) {
    Pb__Endings **open = &report->large_endings[category == PB__CATEGORY__CATEGORY_AVOIDED];
    if (*open && endings_add_large(*open, summary, outcome)) return;
    *open = endings_new_large(category, summary, outcome, arena_of(report));
    g_array_append_val(report->lists[ENDINGS], *open);
}

/* False if the running state needs a successor of its own. */
static bool add_ending(struct report *report, Pb__Category category, const Pb__Outcome *outcome) {
    const struct driver *driver = report->engine->driver;
    size_t size = pb__outcome__get_packed_size(outcome);
    if (size > ENDINGS_LARGE_LIMIT) return false;
    Pb__Summary summary = summarise(driver->state);
    summary.address = driver->machine.address;
    if (size > ENDINGS_OUTCOME_LIMIT) {
        add_large_ending(report, category, &summary, arena_pack(&report->scratch, &outcome->base));
        return true;
    }
    Pb__Endings **open = &report->open_endings[category == PB__CATEGORY__CATEGORY_AVOIDED];
    uint8_t *place = NULL;
    while (!*open || !(place = endings_add(*open, &summary, size))) {
        *open = endings_new(category, arena_of(report));
        g_array_append_val(report->lists[ENDINGS], *open);
    }
    pb__outcome__pack(outcome, place);
    return true;
}

static Pb__Successor *add_finished(struct report *report, Pb__Category category, const char *reason,
                                   const char *stash) {
    const struct driver *driver = report->engine->driver;
    Pb__Successor *successor = add_successor(report, category, driver->state, reason);
    successor->summary->address = driver->machine.address;
    if (stash) successor->stash = copy_text(report, stash);
    return successor;
}

void report_finished(struct report *report, Pb__Category category, const char *reason, const char *stash) {
    struct driver *driver = report->engine->driver;
    if (stash && strcmp(stash, STASH_DROP) == 0) {
        add_finished(report, category, reason, stash);
        return;
    }
    bool is_plain =
        (category == PB__CATEGORY__CATEGORY_DEADENDED || category == PB__CATEGORY__CATEGORY_AVOIDED) &&
        !report->plan->spec->keeps_records;
    Pb__Outcome outcome = PB__OUTCOME__INIT;
    outcome_describe(&outcome, report->plan, &driver->machine, &report->scratch);
    Pb__Successor *successor = NULL;
    if (!is_plain || reason || stash || !add_ending(report, category, &outcome)) {
        successor = add_finished(report, category, reason, stash);
        successor->outcome = arena_pack(&report->arena, &outcome.base);
    }
    for (size_t i = 0; category == PB__CATEGORY__CATEGORY_FOUND && i < outcome.n_assumes; i++) {
        char *copy = copy_text(report, outcome.assumes[i]);
        g_array_append_val(report->lists[FIND_ASSUMES], copy);
    }
    arena_reset(&report->scratch);

    /* That some other path went through an absolute address takes nothing from the verdict. */
    for (const struct note *note = driver->state->assumptions; note; note = note->earlier)
        if (category == PB__CATEGORY__CATEGORY_FOUND || strcmp(note->text, ASSUMES_ABSOLUTE_ADDRESS) != 0)
            assume(report, note->text);
    if (is_plain) return;
    struct state *state = driver_leave(driver);
    add_record(report, successor, state);
    driver_enter(driver, state);
}

void report_cost(struct report *report, uint64_t address, uint64_t forks, uint64_t solver_nanoseconds) {
    Pb__Hotspot *hotspot = g_hash_table_lookup(report->hotspots, GSIZE_TO_POINTER(address));
    if (!hotspot) {
        hotspot = add_message(report, HOTSPOTS, &pb__hotspot__descriptor);
        hotspot->address = address;
        hotspot->place = copy_text(report, engine_name(report->engine, address));
        struct machine *machine = &report->engine->driver->machine;
        g_autofree char *function = platform_hook_at(machine, address)
                                        ? NULL
                                        : program_function(report->engine->program, machine, address);
        hotspot->function = function ? copy_text(report, function) : hotspot->place;
        g_hash_table_insert(report->hotspots, GSIZE_TO_POINTER(address), hotspot);
    }
    hotspot->forks += forks;
    hotspot->solver_nanoseconds += solver_nanoseconds;
}

void report_total(struct report *report, const char *name, uint64_t total) {
    Pb__Counter *counter = add_message(report, COUNTERS, &pb__counter__descriptor);
    counter->name = (char *)name;
    counter->value = total - GPOINTER_TO_SIZE(g_hash_table_lookup(report->totals, name));
    g_hash_table_insert(report->totals, counter->name, GSIZE_TO_POINTER(total));
}

static void *take_list(struct report *report, GArray *list, size_t *count) {
    *count = list->len;
    void *items = arena_copy(arena_of(report), list->data, list->len * sizeof(uint64_t));
    g_array_set_size(list, 0);
    return items;
}

const Pb__SimSuccessors *report_finish(struct report *report) {
    const GPtrArray *options = report->plan->steering->assumptions;
    for (unsigned i = 0; i < options->len; i++) assume(report, options->pdata[i]);
    GArray *released = report->lists[RELEASED];
    for (unsigned i = 0; i < released->len; i++)
        count_citation(report, &g_array_index(released, struct blob_id, i), -1);
    g_array_set_size(released, 0);
    g_hash_table_remove_all(report->hotspots);

    Pb__SimSuccessors *message = &report->message;
    pb__sim_successors__init(message);
    message->consumed = take_list(report, report->lists[CONSUMED], &message->n_consumed);
    message->returned = take_list(report, report->lists[RETURNED], &message->n_returned);
    message->successors = take_list(report, report->lists[SUCCESSORS], &message->n_successors);
    message->endings = take_list(report, report->lists[ENDINGS], &message->n_endings);
    memset(report->open_endings, 0, sizeof report->open_endings);
    memset(report->large_endings, 0, sizeof report->large_endings);
    message->blobs = take_list(report, report->lists[BLOBS], &message->n_blobs);
    message->counters = take_list(report, report->lists[COUNTERS], &message->n_counters);
    message->hotspots = take_list(report, report->lists[HOTSPOTS], &message->n_hotspots);
    message->assumes = take_list(report, report->lists[ASSUMES], &message->n_assumes);
    message->find_assumes = take_list(report, report->lists[FIND_ASSUMES], &message->n_find_assumes);
    message->new_blocks = take_list(report, block_cache_news(report->engine->blocks), &message->n_new_blocks);
    report->is_lent = true;
    return message;
}
