/* Rules that bound a path's length, the time, or the memory. */
#include "worker/rules/kinds.h"

static bool prepare_length(struct rule *rule, const struct rule_setting *setting, GError **error) {
    (void)setting, (void)error;
    rule->max_blocks = ((struct length_limiter *)rule)->max_length + 1;
    return true;
}

static void judge_length(struct rule *rule, struct engine *engine, const struct move *move,
                         struct ruling *ruling) {
    (void)move;
    const struct length_limiter *limiter = (struct length_limiter *)rule;
    const struct state *state = engine->driver->state;
    /* The step that exits never comes to count itself. */
    if (state->block_count + (state->phase == PHASE_EXITED) > limiter->max_length)
        *ruling = (struct ruling){FATE_CUT, limiter->drop ? STASH_DROP : "cut",
                                  "the path is longer than the length limiter allows", .is_anywhere = true};
}

const struct rule_kind rule_length_limiter = {
    "length-limiter",
    sizeof(struct length_limiter),
    (const struct parameter[]){PARAMETER(length_limiter, max_length, COUNT, NULL),
                               PARAMETER(length_limiter, drop, FLAG, "false"),
                               {0}},
    .precedes_targets = true,
    .sees_every_phase = true,
    .is_stateless = true,
    .prepare = prepare_length,
    .judge = judge_length,
};

/* The clock starts with the first state, and its descendants take the time to the other workers. */
static void judge_time(struct rule *rule, struct engine *engine, const struct move *move,
                       struct ruling *ruling) {
    (void)move;
    struct state *state = engine->driver->state;
    const struct slot *slot = slot_find(state->slots, rule->slot);
    int64_t now = g_get_real_time(), start = now;
    if (slot && slot->size == sizeof start)
        memcpy(&start, slot->data, sizeof start);
    else
        state->slots = slot_set(state->slots, rule->slot, &start, sizeof start);
    if ((double)now - (double)start < ((struct timeout *)rule)->timeout * G_USEC_PER_SEC) return;
    state->slots = slot_set(state->slots, rule->slot, NULL, 0); /* so that it can be given more time */
    *ruling = (struct ruling){FATE_CUT, "timeout", "the technique's time is up", .is_anywhere = true};
}

const struct rule_kind rule_timeout = {
    "timeout",
    sizeof(struct timeout),
    (const struct parameter[]){PARAMETER(timeout, timeout, NUMBER, NULL), {0}},
    .stashes = (const char *const[]){"timeout", NULL},
    .is_stateless = true,
    .judge = judge_time,
};

static void judge_stub(struct rule *rule, struct engine *engine, const struct move *move,
                       struct ruling *ruling) {
    (void)rule, (void)move;
    struct machine *machine = &engine->driver->machine;
    const struct summary *summary = libc_hook_at(machine, machine->address);
    if (summary && libc_is_stub(summary) && !engine_hook_at(engine, machine->address))
        *ruling = ruling_cut("stub", "it calls a function that has no summary");
}

const struct rule_kind rule_stub_stasher = {"stub-stasher", sizeof(struct rule), .is_stateless = true,
                                            .judge = judge_stub};

static bool prepare_spiller(struct rule *rule, const struct rule_setting *setting, GError **error) {
    (void)setting;
    const struct spiller *spiller = (struct spiller *)rule;
    rule->max_held = spiller->max + spiller->staging_max;
    return (spiller->max && spiller->min <= spiller->max && spiller->staging_min <= spiller->staging_max) ||
           error_set(error, ERROR_INPUT,
                     "max must be at least 1 and min, and staging_max at least staging_min");
}

const struct rule_kind rule_spiller = {
    "spiller",
    sizeof(struct spiller),
    (const struct parameter[]){PARAMETER(spiller, src_stash, WORD, "active"),
                               PARAMETER(spiller, min, COUNT, "5"),
                               PARAMETER(spiller, max, COUNT, "10"),
                               PARAMETER(spiller, staging_stash, STASH, "spill_stage"),
                               PARAMETER(spiller, staging_min, COUNT, "10"),
                               PARAMETER(spiller, staging_max, COUNT, "20"),
                               {0}},
    .prepare = prepare_spiller,
};

bool memory_is_low(uint64_t bytes) {
    static const char key[] = "MemAvailable:";
    g_autofree char *text = NULL;
    const char *line = g_file_get_contents("/proc/meminfo", &text, NULL, NULL) ? strstr(text, key) : NULL;
    return line && g_ascii_strtoull(line + strlen(key), NULL, 10) << 10 <= bytes;
}

static bool prepare_watcher(struct rule *rule, const struct rule_setting *setting, GError **error) {
    (void)setting, (void)error;
    rule->min_memory = MIN(((struct memory_watcher *)rule)->min_memory, UINT64_MAX >> 20) << 20;
    return true;
}

const struct rule_kind rule_memory_watcher = {
    "memory-watcher",
    sizeof(struct memory_watcher),
    (const struct parameter[]){PARAMETER(memory_watcher, min_memory, COUNT, "512"),
                               PARAMETER(memory_watcher, memory_stash, STASH, "lowmem"),
                               {0}},
    .prepare = prepare_watcher,
};

static bool prepare_threading(struct rule *rule, const struct rule_setting *setting, GError **error) {
    (void)setting;
    uint64_t threads = ((struct threading *)rule)->threads;
    return (threads && threads <= UINT16_MAX) ||
           error_set(error, ERROR_INPUT, "threads must be from 1 to 65535");
}

/* Whoever starts the workers reads it. */
const struct rule_kind rule_threading = {
    "threading",
    sizeof(struct threading),
    (const struct parameter[]){PARAMETER(threading, threads, COUNT, "8"), {0}},
    .prepare = prepare_threading,
};
