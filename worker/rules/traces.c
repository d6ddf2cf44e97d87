/* Rules that follow a recorded run. Only its blocks in the executable count, since the libraries that it ran
 * may be summaries here. */
#include "worker/loader/files.h"
#include "worker/loader/symbols.h"
#include "worker/rules/kinds.h"
#include "worker/state/access.h"
#include "worker/vex/graph.h"

#define ASSUMES_TRACE "a jump that the trace forces"

enum { MAX_BITMAP = 1 << 24 };
enum mode { MODE_STRICT, MODE_PERMISSIVE, MODE_CATCH_DESYNC };
const char *const tracing_modes[TRACING_MODES] = {"strict", "permissive", "catch_desync"};

struct tracer_rule {
    struct rule rule;
    char **trace;
    bool aslr;
    GArray *blocks; /* at their addresses here */

    char **crash_addr; /* only whether there is one counts */
    char *mode;
    bool resiliency, copy_states, fast_forward_to_entry, follow_unsat;
    unsigned chosen; /* enum mode */

    char **fuzz_bitmap;
    GByteArray *bitmap;
    GHashTable *covered; /* edges, as GBytes of two addresses */
};

struct position {
    uint64_t next; /* the index of the block that should come next */
    uint8_t was_outside, is_free;
};

static bool is_in_executable(const struct program *program, uint64_t address) {
    return image_has_code_at(program->files[FILE_EXECUTABLE].image, address - program->shift);
}

static uint64_t block_at(const struct tracer_rule *tracer, uint64_t index) {
    return index < tracer->blocks->len ? g_array_index(tracer->blocks, uint64_t, index) : 0;
}

/* The executable moves by whole pages. Of the blocks that could be its entry, the true one is the first that
 * has nothing of the executable before it. */
static uint64_t find_slide(const GArray *recorded, const struct program *program) {
    uint64_t entry = program_layout(program)->entry, best = 0;
    g_autoptr(GHashTable) pages = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < recorded->len; i++) {
        uint64_t address = g_array_index(recorded, uint64_t, i), slide = address - entry;
        if (!slide) return 0;
        bool is_new_page = g_hash_table_add(pages, GSIZE_TO_POINTER(page_floor(address)));
        if (slide % PAGE_BYTES || !is_new_page) continue;
        unsigned earlier = 0;
        while (earlier < i && !is_in_executable(program, g_array_index(recorded, uint64_t, earlier) - slide))
            earlier++;
        if (earlier == i && !best) best = slide;
    }
    return best;
}

static bool read_trace(struct tracer_rule *tracer, const struct program *program, GError **error) {
    g_autoptr(GArray) recorded = g_array_new(false, false, sizeof(uint64_t));
    tracer->blocks = g_array_new(false, false, sizeof(uint64_t));
    for (char **item = tracer->trace; *item; item++) {
        guint64 address = 0;
        const char *digits = *item + (g_ascii_strncasecmp(*item, "0x", 2) == 0 ? 2 : 0);
        if (!g_ascii_string_to_unsigned(digits, 16, 0, UINT64_MAX, &address, NULL))
            return error_set(error, ERROR_INPUT, "item %u of the trace is not a hexadecimal address",
                             recorded->len + 1);
        g_array_append_val(recorded, address);
    }
    bool moves = tracer->aslr && image_is_movable(program->files[FILE_EXECUTABLE].image);
    uint64_t slide = moves ? find_slide(recorded, program) : 0;
    for (unsigned i = 0; i < recorded->len; i++) {
        uint64_t address = g_array_index(recorded, uint64_t, i) - slide;
        if (is_in_executable(program, address)) g_array_append_val(tracer->blocks, address);
    }
    return tracer->blocks->len || error_set(error, ERROR_INPUT, "no block of the trace is in the executable");
}

static bool prepare_tracer(struct rule *rule, const struct rule_setting *setting, GError **error) {
    struct tracer_rule *tracer = (struct tracer_rule *)rule;
    while (tracer->chosen < TRACING_MODES &&
           g_ascii_strcasecmp(tracing_modes[tracer->chosen], tracer->mode) != 0)
        tracer->chosen++;
    if (tracer->chosen == TRACING_MODES)
        return error_set(error, ERROR_INPUT, "the mode is strict, permissive or catch_desync");
    return read_trace(tracer, setting->steering->scope.program, error);
}

/* Whether the code that starts at `start` runs straight on to `address`, and has no jump there. Recorders end
 * blocks at other lengths than Warren does. */
static bool runs_on_to(struct machine *machine, uint64_t start, uint64_t address) {
    struct sketch *sketch = address > start ? sketch_new(machine, start, NULL, NULL) : NULL;
    if (!sketch) return false;
    const struct graph *graph = sketch->graph;
    const struct node *last = &graph->nodes[graph->node_count - 1];
    unsigned jumps_there = 0;
    for (const struct node *node = graph->nodes; node <= last; node++) {
        const struct node *target = node->kind == NODE_JUMP ? graph_operand(graph, node, 0) : node;
        jumps_there += node->kind >= NODE_EXIT_IF && target->parameter == address;
    }
    bool runs_on =
        address < sketch->end ? !jumps_there : address == sketch->end && jumps_there && !sketch->branches;
    sketch_free(sketch);
    return runs_on;
}

static bool seek(const struct tracer_rule *tracer, struct position *position, uint64_t address) {
    for (uint64_t index = position->next; index < tracer->blocks->len; index++) {
        if (block_at(tracer, index) != address) continue;
        position->next = index + 1;
        return true;
    }
    return false;
}

static bool follow(const struct tracer_rule *tracer, struct machine *machine, const struct move *move,
                   struct position *position) {
    uint64_t address = machine->address;
    if (position->was_outside || (!move->from && tracer->fast_forward_to_entry))
        return seek(tracer, position, address);
    for (uint64_t last = move->from; block_at(tracer, position->next) != address; position->next++) {
        uint64_t recorded = block_at(tracer, position->next);
        if (!last || !runs_on_to(machine, last, recorded) || runs_on_to(machine, last, address))
            return last && runs_on_to(machine, last, address);
        last = recorded;
    }
    position->next++;
    return true;
}

/* With summaries __cxa_finalize is not linked, so the few blocks that call it are passed over. */
static bool skips_finalize(const struct tracer_rule *tracer, const struct machine *machine,
                           struct position *position) {
    enum { BLOCKS = 4 };
    const struct program *program = machine->program;
    bool calls_it = false;
    for (uint64_t index = position->next; index < position->next + BLOCKS; index++) {
        if (calls_it && block_at(tracer, index) == machine->address)
            return seek(tracer, position, machine->address);
        const struct symbol *symbol =
            symbols_at(program->files[FILE_EXECUTABLE].image, block_at(tracer, index) - program->shift);
        calls_it |= symbol && g_str_has_prefix(symbol->name, "__cxa_finalize");
    }
    return false;
}

static void leave_trace(const struct tracer_rule *tracer, struct engine *engine, const struct move *move,
                        struct position *position, struct ruling *ruling) {
    static const char why[] = "it leaves the trace";
    if (move->has_forked) {
        *ruling = ruling_cut(tracer->copy_states ? STASH_MISSED : STASH_DROP, why);
        ruling->is_missed = true;
    } else if (tracer->chosen == MODE_PERMISSIVE || tracer->follow_unsat) {
        rule_force(engine, block_at(tracer, position->next++), ASSUMES_TRACE);
    } else if (tracer->chosen == MODE_CATCH_DESYNC) {
        *ruling = ruling_cut("desync", why);
    } else if (tracer->resiliency) {
        position->is_free = true;
    } else {
        *ruling = (struct ruling){FATE_FAIL, .why = "no input follows the trace"};
    }
}

static void judge_trace(struct rule *rule, struct engine *engine, const struct move *move,
                        struct ruling *ruling) {
    const struct tracer_rule *tracer = (struct tracer_rule *)rule;
    struct machine *machine = &engine->driver->machine;
    struct position *position = slot_edit(&engine->driver->state->slots, rule->slot, sizeof *position);
    bool is_outside = !is_in_executable(engine->program, machine->address);
    bool had_ended = position->next >= tracer->blocks->len;
    enum phase phase = engine->driver->state->phase;
    /* What is left of the trace then is the loader's binding of the last call. */
    if (phase == PHASE_EXITED && !position->is_free) *ruling = ruling_cut("traced", "the trace ends");
    if (phase != PHASE_RUNNING || position->is_free) return;
    if (!is_outside && !had_ended && !follow(tracer, machine, move, position) &&
        !skips_finalize(tracer, machine, position))
        leave_trace(tracer, engine, move, position, ruling);
    position->was_outside = is_outside;
    /* A trace that crashes has its last block run. */
    if (!is_outside && ruling->fate == FATE_GO_ON &&
        (*tracer->crash_addr ? had_ended : position->next >= tracer->blocks->len))
        *ruling = ruling_cut("traced", "the trace ends");
}

static void release_tracer(struct rule *rule) {
    struct tracer_rule *tracer = (struct tracer_rule *)rule;
    if (tracer->blocks) g_array_unref(tracer->blocks);
    if (tracer->bitmap) g_byte_array_unref(tracer->bitmap);
    if (tracer->covered) g_hash_table_unref(tracer->covered);
}

const struct rule_kind rule_tracer = {
    "tracer",
    sizeof(struct tracer_rule),
    (const struct parameter[]){PARAMETER(tracer_rule, trace, LIST, NULL),
                               PARAMETER(tracer_rule, resiliency, FLAG, "false"),
                               PARAMETER(tracer_rule, crash_addr, LIST, ""),
                               PARAMETER(tracer_rule, copy_states, FLAG, "false"),
                               PARAMETER(tracer_rule, fast_forward_to_entry, FLAG, "true"),
                               PARAMETER(tracer_rule, mode, WORD, "strict"),
                               PARAMETER(tracer_rule, aslr, FLAG, "true"),
                               PARAMETER(tracer_rule, follow_unsat, FLAG, "false"),
                               {0}},
    .stashes = (const char *const[]){"traced", STASH_MISSED, "desync", NULL},
    .watches_blocks = true,
    .precedes_targets = true,
    .sees_every_phase = true,
    .prepare = prepare_tracer,
    .judge = judge_trace,
    .release = release_tracer,
};

/* Returns whether the edge is new. */
static bool cover(struct tracer_rule *driller, uint64_t from, uint64_t to) {
    return g_hash_table_add(driller->covered, g_bytes_new((uint64_t[]){from, to}, 2 * sizeof from));
}

static bool prepare_driller(struct rule *rule, const struct rule_setting *setting, GError **error) {
    struct tracer_rule *driller = (struct tracer_rule *)rule;
    driller->covered =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    driller->bitmap = g_byte_array_new();
    g_autofree char *digits = g_strjoinv("", driller->fuzz_bitmap);
    size_t length = strspn(digits, "0123456789abcdefABCDEF"), size = length / 2;
    if (digits[length] || length % 2 || size & (size - 1) || size > MAX_BITMAP)
        return error_set(error, ERROR_INPUT,
                         "fuzz_bitmap is the hex digits of a power of two bytes, up to 16 MiB");
    for (size_t i = 0; i < length; i += 2) {
        uint8_t byte = (uint8_t)(g_ascii_xdigit_value(digits[i]) * 16 + g_ascii_xdigit_value(digits[i + 1]));
        g_byte_array_append(driller->bitmap, &byte, 1);
    }
    if (!read_trace(driller, setting->steering->scope.program, error)) return false;
    for (unsigned i = 1; i < driller->blocks->len; i++)
        cover(driller, block_at(driller, i - 1), block_at(driller, i));
    return true;
}

/* As AFL's QEMU mode numbers an edge, in its map of the bits that it has never seen. */
static bool fuzzer_has_taken(const GByteArray *bitmap, uint64_t from, uint64_t to) {
    uint64_t mask = bitmap->len - 1U;
    return bitmap->len &&
           bitmap->data[((from >> 4 ^ from << 8) & mask) >> 1 ^ ((to >> 4 ^ to << 8) & mask)] != 0xff;
}

static void judge_edge(struct rule *rule, struct engine *engine, const struct move *move,
                       struct ruling *ruling) {
    struct tracer_rule *driller = (struct tracer_rule *)rule;
    uint64_t address = engine->driver->machine.address;
    if (ruling->is_missed && !fuzzer_has_taken(driller->bitmap, move->from, address) &&
        cover(driller, move->from, address))
        *ruling = ruling_cut("diverted", "it takes a branch that neither the trace nor the fuzzer has");
}

const struct rule_kind rule_driller_core = {
    "driller-core",
    sizeof(struct tracer_rule),
    (const struct parameter[]){PARAMETER(tracer_rule, trace, LIST, NULL),
                               PARAMETER(tracer_rule, fuzz_bitmap, LIST, ""),
                               PARAMETER(tracer_rule, aslr, FLAG, "true"),
                               {0}},
    .stashes = (const char *const[]){"diverted", NULL},
    .watches_blocks = true,
    .reviews = true,
    .prepare = prepare_driller,
    .judge = judge_edge,
    .release = release_tracer,
};
