#include "worker/graph/lookahead.h"

#include "worker/graph/future.h"
#include "worker/linux/signal_action.h"

/* A future goes on alone while its branches are known, since a joined one forgets a loop's counter. */
enum { MAX_BLOCKS = 4096, VISITS_ALONE = 64, MAX_SKETCHES = 1 << 14 };

struct lookahead {
    GHashTable *goals, *obstacles;
    GHashTable *sketches; /* address -> struct sketch, in a memory with `code_stamp` */
    uint64_t code_stamp;
    struct engine *engine; /* during a proof */
};

struct call_chain {
    const struct call_chain *caller;
    uint64_t return_address;
};

/* A place, as one chain of calls gets there. */
struct site {
    struct call_chain
        key; /* its address for the return address, so that a site is the chain that ends in it */
    unsigned visits;
    struct future *joined; /* or NULL */
};

struct proof {
    struct world world;
    struct lookahead *lookahead;
    GHashTable *sites;
    GPtrArray *waiting;
    struct future *running;
    const struct sketch *sketch;
};

static GHashTable *set_of(const GArray *addresses) {
    GHashTable *set = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < addresses->len; i++)
        g_hash_table_add(set, GSIZE_TO_POINTER(g_array_index(addresses, uint64_t, i)));
    return set;
}

struct lookahead *lookahead_new(const GArray *goals, const GArray *obstacles) {
    struct lookahead *lookahead = g_new0(struct lookahead, 1);
    lookahead->goals = set_of(goals);
    lookahead->obstacles = set_of(obstacles);
    lookahead->sketches = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)sketch_free);
    return lookahead;
}

void lookahead_free(struct lookahead *lookahead) {
    if (!lookahead) return;
    g_hash_table_unref(lookahead->goals);
    g_hash_table_unref(lookahead->obstacles);
    g_hash_table_unref(lookahead->sketches);
    g_free(lookahead);
}

static guint hash_site(gconstpointer key) {
    const struct call_chain *chain = key;
    return (guint)(chain->return_address * 31 + (uintptr_t)chain->caller);
}

static gboolean same_site(gconstpointer a, gconstpointer b) {
    return memcmp(a, b, sizeof(struct call_chain)) == 0;
}

static void site_free(gpointer site) {
    future_free(((struct site *)site)->joined);
    g_free(site);
}

static struct site *site_at(struct proof *proof, const struct call_chain *calls, uint64_t address) {
    struct site wanted = {.key = {calls, address}}, *site = g_hash_table_lookup(proof->sites, &wanted);
    if (!site) g_hash_table_add(proof->sites, site = g_memdup2(&wanted, sizeof wanted));
    return site;
}

/* Consumes the future. */
static void arrive(struct proof *proof, struct future *future, bool must_join) {
    if (future->calls && future->calls->return_address == future->address)
        future->calls = future->calls->caller;
    struct site *site = site_at(proof, future->calls, future->address);
    if (!must_join && ++site->visits <= VISITS_ALONE) {
        g_ptr_array_add(proof->waiting, future);
        return;
    }
    bool is_news = !site->joined || future_join(site->joined, future);
    if (site->joined)
        future_free(future);
    else
        site->joined = future;
    if (is_news) g_ptr_array_add(proof->waiting, future_copy(site->joined));
}

/* Consumes the array. */
static void arrive_all(struct proof *proof, GPtrArray *futures) {
    for (unsigned i = 0; i < futures->len; i++) arrive(proof, futures->pdata[i], futures->len > 1);
    g_ptr_array_unref(futures);
}

static struct maybe load(struct world *world, struct maybe address, unsigned size) {
    return future_load(((struct proof *)world)->running, address, size);
}

static bool store(struct world *world, struct maybe address, unsigned size, struct maybe data) {
    return future_store(((struct proof *)world)->running, address, size, data);
}

static bool leave(struct world *world, struct maybe target, enum leaving how) {
    struct proof *proof = (struct proof *)world;
    if (!target.is_known) return false;
    proof->running->address = target.bits;
    if (how == LEAVING_FOR_KERNEL) {
        GPtrArray *next = g_ptr_array_new();
        bool is_known = future_call_kernel(proof->running, next);
        arrive_all(proof, next);
        return is_known;
    }
    struct future *next = future_copy(proof->running);
    if (proof->sketch->is_call) next->calls = &site_at(proof, next->calls, proof->sketch->end)->key;
    arrive(proof, next, how == LEAVING_PERHAPS);
    return true;
}

static bool stops_at(void *context, uint64_t address) {
    const struct lookahead *lookahead = context;
    return g_hash_table_contains(lookahead->goals, GSIZE_TO_POINTER(address)) ||
           g_hash_table_contains(lookahead->obstacles, GSIZE_TO_POINTER(address)) ||
           engine_stops_at(lookahead->engine, address);
}

/* The user may have hooked an instruction since its sketch was made. */
static bool has_hook_within(const struct engine *engine, uint64_t start, uint64_t end) {
    const Pb__JobSpec *spec = program_spec(engine->program);
    for (size_t i = 0; i < spec->n_client_hooks; i++)
        if (spec->client_hooks[i] - start < end - start) return true;
    for (uint64_t at = start; g_hash_table_size(engine->hooks) && at < end; at++)
        if (engine_hook_at(engine, at)) return true;
    return false;
}

static struct sketch *sketch_at(struct lookahead *lookahead, uint64_t address) {
    struct sketch *sketch = g_hash_table_lookup(lookahead->sketches, GSIZE_TO_POINTER(address));
    if (sketch) return sketch;
    sketch = sketch_new(&lookahead->engine->driver->machine, address, stops_at, lookahead);
    if (sketch && sketch->is_writable) sketch_free(g_steal_pointer(&sketch));
    if (sketch) g_hash_table_insert(lookahead->sketches, GSIZE_TO_POINTER(address), sketch);
    return sketch;
}

/* False if the future may reach a goal. */
static bool advance(struct proof *proof, struct future *future) {
    struct lookahead *lookahead = proof->lookahead;
    struct engine *engine = lookahead->engine;
    struct machine *machine = &engine->driver->machine;
    uint64_t address = future->address;
    if (g_hash_table_contains(lookahead->goals, GSIZE_TO_POINTER(address))) return false;
    if (g_hash_table_contains(lookahead->obstacles, GSIZE_TO_POINTER(address))) return true;
    if (steering_acts_at(engine->steering, address) || has_hook_within(engine, address, address + 1))
        return false;
    if (address == STEERING_RETURN_ADDRESS) return true;
    const struct summary *summary = libc_hook_at(machine, address);
    if (summary) {
        GPtrArray *next = g_ptr_array_new();
        bool is_known = future_run_summary(future, summary, next);
        arrive_all(proof, next);
        return is_known;
    }
    struct sketch *sketch = sketch_at(lookahead, address);
    unsigned mode = machine->arch->mode_slot;
    if (!sketch || has_hook_within(engine, address, sketch->end) ||
        (mode && !maybe_is(future->registers[mode], 0)))
        return false;
    proof->running = future;
    proof->sketch = sketch;
    proof->world.registers = future->registers;
    return sketch_run(sketch, &proof->world);
}

bool lookahead_rules_out(struct lookahead *lookahead, struct engine *engine) {
    struct driver *driver = engine->driver;
    if (program_system(engine->program) != SYSTEM_LINUX || engine->outer || driver->state->options ||
        driver->state->phase != PHASE_RUNNING || driver->state->address_space ||
        signal_has_handlers(&driver->machine))
        return false;
    if (lookahead->code_stamp != driver->state->memory.code_stamp ||
        g_hash_table_size(lookahead->sketches) > MAX_SKETCHES)
        g_hash_table_remove_all(lookahead->sketches);
    lookahead->code_stamp = driver->state->memory.code_stamp;
    lookahead->engine = engine;

    g_autoptr(GHashTable) sites = g_hash_table_new_full(hash_site, same_site, site_free, NULL);
    g_autoptr(GPtrArray) waiting = g_ptr_array_new_with_free_func((GDestroyNotify)future_free);
    struct proof proof = {{NULL, false, load, store, leave}, lookahead, sites, waiting, NULL, NULL};
    g_ptr_array_add(waiting, future_new(&driver->machine));
    bool holds = true;
    for (unsigned blocks = 0; holds && waiting->len; blocks++) {
        struct future *future = g_ptr_array_steal_index(waiting, waiting->len - 1);
        holds = blocks < MAX_BLOCKS && advance(&proof, future);
        future_free(future);
    }
    return holds;
}
