#include "worker/explore/rerun.h"

#include "worker/explore/seeding.h"
#include "worker/explore/smtlib.h"
#include "worker/linux/input.h"
#include "worker/state/trail.h"

/* A found or avoided path stops short of the program's end, which may never come. */
enum { SPARE_BLOCKS = 1 << 22 };
enum { POOL_SLACK = 24 << 20 };

/* A block in memory, and where its runs are counted. */
struct known_block {
    uint64_t address;
    uint32_t size;
    uint32_t index;
    uint64_t shared_runs;           /* before `start`, and so for each input */
    struct module_coverage *module; /* NULL if it is in no file */
};

struct rerun {
    struct search *search;
    struct driver *driver;
    struct state *loaded;
    struct state *start; /* the same for every input: what has run before any symbol was used; or NULL */
    GHashTable *blocks;  /* a set of struct known_block */
    struct module_coverage *modules;
    uint64_t owed_starts; /* inputs whose shared runs are not in `modules` yet */
};

static guint hash_block(gconstpointer block) {
    return g_int64_hash(&((const struct known_block *)block)->address);
}

static gboolean are_same_block(gconstpointer left, gconstpointer right) {
    const struct known_block *a = left, *b = right;
    return a->address == b->address && a->size == b->size;
}

struct rerun *rerun_new(struct explorer *explorer) {
    struct search *search = explorer_search(explorer);
    struct driver *driver = search->engine->driver;
    const struct program *program = search->plan.program;
    struct rerun *rerun = g_new(struct rerun, 1);
    tracer_set_heat(block_cache_tracer(search->engine->blocks), 0);
    driver_enter(driver, state_new(driver->machine.arch, &driver->memory, driver->solver));
    engine_step(search->engine, 1);
    *rerun = (struct rerun){.search = search,
                            .driver = driver,
                            .loaded = driver_leave(driver),
                            .blocks = g_hash_table_new_full(hash_block, are_same_block, g_free, NULL),
                            .modules = g_new(struct module_coverage, program->file_count)};
    for (size_t i = 0; i < program->file_count; i++)
        rerun->modules[i] =
            (struct module_coverage){&program->files[i], i == FILE_EXECUTABLE ? program->shift : 0,
                                     g_array_new(false, false, sizeof(struct covered_block))};
    return rerun;
}

void rerun_free(struct rerun *rerun) {
    if (!rerun) return;
    for (size_t i = 0; i < rerun->search->plan.program->file_count; i++)
        g_array_unref(rerun->modules[i].blocks);
    g_free(rerun->modules);
    g_hash_table_unref(rerun->blocks);
    state_free(rerun->loaded);
    state_free(rerun->start);
    g_free(rerun);
}

static void add_runs(const struct known_block *known, uint64_t runs) {
    if (known->module) g_array_index(known->module->blocks, struct covered_block, known->index).runs += runs;
}

const struct module_coverage *rerun_coverage(struct rerun *rerun, size_t *count) {
    GHashTableIter each;
    g_hash_table_iter_init(&each, rerun->blocks);
    for (gpointer known = NULL; g_hash_table_iter_next(&each, &known, NULL);)
        add_runs(known, ((struct known_block *)known)->shared_runs * rerun->owed_starts);
    rerun->owed_starts = 0;
    *count = rerun->search->plan.program->file_count;
    return rerun->modules;
}

static void collect(struct rerun *rerun) {
    struct expr_pool *pool = rerun->driver->machine.pool;
    if (expr_pool_bytes(pool) < rerun->search->collect_at + POOL_SLACK) return;
    rerun->driver->memory.mark_epoch++;
    state_mark(rerun->loaded, pool);
    if (rerun->start) state_mark(rerun->start, pool);
    search_collect(rerun->search);
}

static void suggest_input(struct path *path, const Pb__JobSpec *spec, const Pb__Input *input,
                          enum input_kind kind, ProtobufCBinaryData bytes) {
    if (!input || !input->n_pieces) return;
    g_autoptr(GByteArray) values = g_byte_array_new();
    input_fit(values, input, kind, bytes.data, bytes.len);
    path_suggest(path, input_first_variable(spec, input), values->data, values->len);
}

/* An owned path without constraints, whose model is the outcome's input. */
static struct path *path_of(const struct rerun *rerun, const Pb__Outcome *outcome) {
    const Pb__JobSpec *spec = rerun->search->plan.spec;
    struct path *path = path_copy(rerun->loaded->path);
    suggest_input(path, spec, spec->standard_input, INPUT_STREAM, outcome->standard_input);
    for (size_t i = 0; i < MIN(spec->n_arguments, outcome->n_arguments); i++)
        suggest_input(path, spec, spec->arguments[i], INPUT_STRING, outcome->arguments[i]);
    for (size_t i = 0; i < MIN(spec->n_files, outcome->n_files); i++)
        suggest_input(path, spec, spec->files[i], INPUT_STREAM, outcome->files[i]->value);
    for (size_t i = 0; i < MIN(spec->n_environment, outcome->n_environment); i++)
        suggest_input(path, spec, spec->environment[i], INPUT_STRING, outcome->environment[i]->value);
    for (size_t i = note_count(rerun->loaded->symbols); i < outcome->n_symbols; i++) {
        ProtobufCBinaryData value = outcome->symbols[i]->value;
        if (value.len > PATH_MAX_VARIABLES - path_variable_count(path)) break;
        path_suggest(path, path_declare(path, (uint32_t)value.len, NULL), value.data, value.len);
    }
    return path;
}

/* ---- Coverage ---- */

static void count_run(struct rerun *rerun, uint64_t address, uint32_t size) {
    struct known_block key = {.address = address, .size = size},
                       *known = g_hash_table_lookup(rerun->blocks, &key);
    if (!known) {
        const struct program *program = rerun->search->plan.program;
        struct covered_block block = {.size = size};
        const struct program_file *file =
            program_file_at(program, &rerun->driver->machine, address, &block.address);
        if (file) {
            key.module = &rerun->modules[file - program->files];
            key.module->shift = address - block.address;
            key.index = key.module->blocks->len;
            g_array_append_val(key.module->blocks, block);
        }
        g_hash_table_add(rerun->blocks, known = g_memdup2(&key, sizeof key));
    }
    if (rerun->start)
        add_runs(known, 1);
    else
        known->shared_runs++;
}

/* Takes one step, and counts its block. */
static void step_counted(struct rerun *rerun) {
    struct engine *engine = rerun->search->engine;
    struct machine *machine = &rerun->driver->machine;
    uint64_t address = machine->address, blocks = rerun->driver->state->block_count;
    if (engine_step(engine, 1) != &vex_layer) return;
    size_t size = block_cache_extent(engine->blocks, address);
    if (rerun->driver->state->block_count == blocks) { /* an instruction has faulted, and is the last */
        size_t length = 1;
        g_free(engine_disassemble(machine, machine->address, &length));
        size = MIN(size, machine->address - address + length);
    }
    if (size) count_run(rerun, arch_code_address(machine->arch, address), (uint32_t)size);
}

/* Runs the start-up once for all inputs: as far as the last step that began before any symbol was used. */
static void find_start(struct rerun *rerun, uint64_t limit) {
    struct driver *driver = rerun->driver;
    struct state *unused = NULL;
    struct trail *trail = trail_new();
    uint64_t steps = 0;
    driver_enter(driver, state_copy(rerun->loaded));
    driver->trail = trail;
    driver->trail_start = &unused;
    for (;
         !driver->state->checkpoint && !state_has_ended(driver->state) && driver->state->block_count < limit;
         steps++)
        engine_step(rerun->search->engine, 1);
    state_free(driver_leave(driver));
    state_free(unused);
    trail_free(trail);

    driver_enter(driver, state_copy(rerun->loaded));
    while (steps-- > 1) step_counted(rerun);
    rerun->start = driver_leave(driver);
}

void rerun_cover(struct rerun *rerun, const Pb__Summary *summary, const Pb__Outcome *outcome) {
    struct driver *driver = rerun->driver;
    uint64_t limit = 2 * summary->block_count + SPARE_BLOCKS;
    if (!rerun->start) find_start(rerun, limit);
    rerun->owed_starts++;
    struct state *state = state_copy(rerun->start);
    driver->replay = path_of(rerun, outcome);
    state_concretize(state, driver->replay);
    driver_enter(driver, state);
    while (!state_has_ended(driver->state) && driver->state->block_count < limit) step_counted(rerun);
    state_free(driver_leave(driver));
    path_free(g_steal_pointer(&driver->replay));
    collect(rerun);
}

/* ---- Constraints ---- */

static bool has_arrived(const struct rerun *rerun, const Pb__Successor *stored) {
    const struct driver *driver = rerun->driver;
    if (targets_check(rerun->search->plan.targets, rerun->search->engine) || state_has_ended(driver->state))
        return true;
    /* A technique may have avoided it. */
    return stored->category == PB__CATEGORY__CATEGORY_AVOIDED &&
           driver->machine.address == stored->summary->address &&
           driver->state->block_count >= stored->summary->block_count;
}

static struct state *follow_input(struct rerun *rerun, const Pb__Successor *stored,
                                  const Pb__Outcome *outcome, GError **error) {
    struct driver *driver = rerun->driver;
    struct state *state = state_capture(rerun->loaded, rerun->loaded->registers), *unused = NULL;
    struct trail *trail = trail_new();
    trail->splits_addresses = seeding_splits_addresses(rerun->search->plan.spec);
    state->path = path_of(rerun, outcome);
    driver_enter(driver, state);
    driver->trail_start = &unused;
    uint64_t limit = 2 * stored->summary->block_count + SPARE_BLOCKS;
    for (driver->trail = trail; !has_arrived(rerun, stored) && driver->state->block_count < limit;
         driver->trail = trail)
        engine_step(rerun->search->engine, 1);
    state = driver_leave(driver);
    while (driver->siblings->len) state_free(g_ptr_array_steal_index_fast(driver->siblings, 0));
    state_free(unused);
    trail_free(trail);
    if (state->address == stored->summary->address && state->phase != PHASE_FAILED) return state;
    state_free(state);
    error_set(error, ERROR_INPUT,
              "only the input of this path was kept, and it does not lead to the same end");
    return NULL;
}

char *rerun_smtlib(struct rerun *rerun, const Pb__Successor *stored, const Pb__Outcome *outcome,
                   GError **error) {
    g_autoptr(GArray) citations = g_array_new(false, false, sizeof(struct citation));
    ProtobufCBinaryData record = stored->record;
    struct state *state = record.len
                              ? state_decode(rerun->search->codec, record.data, record.len, citations, error)
                          : outcome ? follow_input(rerun, stored, outcome, error)
                                    : state_copy(rerun->loaded);
    char *text = state ? smtlib_of_state(state, rerun->search->plan.spec) : NULL;
    state_free(state);
    collect(rerun);
    return text;
}
