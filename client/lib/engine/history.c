/* A state's history and call stack. Both are persistent lists, which forks share. */
#include "client/lib/engine/step.h"
#include "proto/state.pb-c.h"
#include "worker/state/access.h"

enum { STEP_WORDS = 8, FRAME_WORDS = sizeof(struct warren_frame) / sizeof(uint64_t) };

struct frame {
    struct warren_frame frame;
    struct frame *caller;
    size_t references, depth;
};

struct warren_history {
    struct companion companion;
    struct warren_history *parent;
    GBytes *stored; /* in place of `parent`: the earlier steps as they were stored, until someone looks */
    struct warren_history_entry entry;
    struct frame *frames;       /* after the step */
    struct value target, guard; /* which are not stored, and neither are actions */
    bool has_target;
    GPtrArray *actions;
    uint64_t epoch;
};

static struct warren_history *history_of(const struct warren_state *state) {
    return state ? (struct warren_history *)state->state->history : NULL;
}

/* ---- Actions ---- */

static void release_action(gpointer action) { g_rc_box_release(action); }

GPtrArray *actions_new(const GPtrArray *earlier, unsigned count) {
    GPtrArray *actions = g_ptr_array_new_full(count, release_action);
    for (unsigned i = 0; earlier && i < count; i++)
        g_ptr_array_add(actions, g_rc_box_acquire(earlier->pdata[i]));
    return actions;
}

void actions_add(GPtrArray *actions, const struct action_record *record) {
    const struct warren_action *action = &record->action;
    size_t list_size = action->dependency_count * sizeof(uint32_t);
    size_t name_size = action->name ? strlen(action->name) + 1 : 0;
    struct action_record *copy = g_rc_box_alloc(sizeof *copy + list_size + name_size);
    char *rest = (char *)(copy + 1);
    *copy = *record;
    copy->action.dependencies = list_size ? memcpy(rest, action->dependencies, list_size) : NULL;
    copy->action.name = name_size ? memcpy(rest + list_size, action->name, name_size) : NULL;
    g_ptr_array_add(actions, copy);
}

const struct warren_action *warren_history_action(const struct warren_history *history, size_t index) {
    return history && index < history->entry.action_count ? history->actions->pdata[index] : NULL;
}

struct warren_error *warren_action_value(struct warren_expr **value, struct warren_state *state,
                                         const struct warren_action *action, size_t index) {
    API_NOT_NULL(value);
    API_NOT_NULL(state);
    API_NOT_NULL(action);
    const struct action_record *record = (const struct action_record *)action;
    *value = index < record->value_count ? expr_export(state, record->values[index]) : NULL;
    return NULL;
}

/* ---- The lists ---- */

/* Consumes `caller`. */
static struct frame *frame_push(struct frame *caller, struct warren_frame frame) {
    return g_memdup2(&(struct frame){frame, caller, 1, caller ? caller->depth + 1 : 1}, sizeof(struct frame));
}

static struct frame *frame_share(struct frame *frame) {
    if (frame) frame->references++;
    return frame;
}

static void frame_release(struct frame *frame) {
    while (frame && --frame->references == 0) {
        struct frame *caller = frame->caller;
        g_free(frame);
        frame = caller;
    }
}

static void free_history(struct companion *companion) {
    struct warren_history *history = (struct warren_history *)companion;
    do {
        struct warren_history *parent = history->parent;
        frame_release(history->frames);
        if (history->actions) g_ptr_array_unref(history->actions);
        if (history->stored) g_bytes_unref(history->stored);
        g_free(history);
        history = parent;
    } while (history && --history->companion.references == 0);
}

static void mark_history(struct companion *companion, struct expr_pool *pool, uint64_t epoch) {
    for (struct warren_history *at = (struct warren_history *)companion; at && at->epoch != epoch;
         at = at->parent) {
        at->epoch = epoch;
        if (at->target.expr) expr_mark(pool, at->target.expr);
        if (at->guard.expr) expr_mark(pool, at->guard.expr);
        for (size_t i = 0; i < at->entry.action_count; i++) {
            const struct action_record *record = at->actions->pdata[i];
            for (unsigned value = 0; value < record->value_count; value++)
                expr_mark(pool, record->values[value]);
        }
    }
}

static size_t length_of(const struct warren_history *history) {
    size_t length = 0;
    for (; history; history = warren_history_parent(history)) length++;
    return length;
}

static ProtobufCBinaryData pack_history(const struct companion *companion, struct arena *arena) {
    const struct warren_history *history = (const struct warren_history *)companion;
    Pb__History message = PB__HISTORY__INIT;
    size_t left = message.n_frames = history->frames ? history->frames->depth * FRAME_WORDS : 0;
    message.frames = ARENA_NEW(arena, uint64_t, left);
    for (const struct frame *frame = history->frames; frame; frame = frame->caller)
        memcpy(&message.frames[left -= FRAME_WORDS], &frame->frame, sizeof frame->frame);
    left = message.n_steps = length_of(history) * STEP_WORDS;
    message.steps = ARENA_NEW(arena, uint64_t, left);
    for (; history; history = history->parent) {
        const struct warren_history_entry *entry = &history->entry;
        struct warren_address at = entry->addr;
        uint64_t words[STEP_WORDS] = {at.number,
                                      at.space,
                                      at.fields[0],
                                      at.fields[1],
                                      entry->jumpkind,
                                      entry->jump_source - at.number,
                                      entry->exit_ins_addr - at.number,
                                      (uint64_t)entry->exit_stmt_idx - WARREN_DEFAULT_STATEMENT};
        memcpy(&message.steps[left -= STEP_WORDS], words, sizeof words);
    }
    return arena_pack(arena, &message.base);
}

/* Consumes `parent`. */
static struct warren_history *history_extend(struct warren_history *parent,
                                             struct warren_history_entry entry) {
    static const struct companion_kind kind = {free_history, mark_history, pack_history};
    struct warren_history *history = g_new(struct warren_history, 1);
    *history = (struct warren_history){{&kind, 1}, parent, .entry = entry, .guard = value_of(1)};
    return history;
}

static struct warren_history_entry entry_of(const uint64_t *words) {
    return (struct warren_history_entry){{words[0], (uint32_t)words[1], {words[2], words[3]}},
                                         (enum warren_jumpkind)(words[4] % WARREN_JUMPKINDS),
                                         words[0] + words[5],
                                         words[0] + words[6],
                                         (int64_t)(words[7] + WARREN_DEFAULT_STATEMENT),
                                         0};
}

static void unfold(struct warren_history *history) {
    g_autoptr(GBytes) stored = g_steal_pointer(&history->stored);
    size_t size = 0;
    const uint64_t *words = g_bytes_get_data(stored, &size);
    for (size_t at = 0; at < size / sizeof *words; at += STEP_WORDS)
        history->parent = history_extend(history->parent, entry_of(words + at));
}

struct companion *history_unpack(ProtobufCBinaryData packed, struct arena *arena) {
    const Pb__History *message = arena_unpack(arena, &pb__history__descriptor, packed.data, packed.len);
    if (!message || !message->n_steps || message->n_steps % STEP_WORDS || message->n_frames % FRAME_WORDS)
        return NULL;
    size_t last = message->n_steps - STEP_WORDS;
    struct warren_history *history = history_extend(NULL, entry_of(message->steps + last));
    history->stored = g_bytes_new(message->steps, last * sizeof *message->steps);
    for (size_t i = 0; i < message->n_frames; i += FRAME_WORDS) {
        const uint64_t *at = message->frames + i;
        history->frames = frame_push(history->frames, (struct warren_frame){at[0], at[1], at[2], at[3]});
    }
    return (struct companion *)history;
}

/* ---- Recording ---- */

static uint64_t plain(struct value value) { return value.expr ? 0 : value.bits; }

struct value peek_memory(struct driver *driver, const struct state *state, uint64_t address, unsigned size) {
    uint8_t spare[PAGE_BYTES];
    return page_load(&driver->memory, driver->machine.pool, memory_view(&state->memory, address, spare),
                     address % PAGE_BYTES, size);
}

uint64_t peek_return_address(struct driver *driver, struct state *state) {
    const struct arch *arch = driver->machine.arch;
    if (arch->calls.link != ARCH_NO_SLOT) return plain(state->registers[arch->calls.link]);
    uint64_t top = plain(state->registers[arch->stack_pointer]);
    if (top % PAGE_BYTES + arch->word_size > PAGE_BYTES || !memory_region_at(&state->memory, top)) return 0;
    return plain(peek_memory(driver, state, top, arch->word_size));
}

/* Returns the frames that stay, borrowed. */
static struct frame *unwind(struct frame *frames, const struct arch *arch, const struct state *state) {
    uint64_t top = plain(state->registers[arch->stack_pointer]);
    while (frames && frames->frame.stack_ptr && top > frames->frame.stack_ptr) frames = frames->caller;
    bool has_returned = frames && arch->calls.link != ARCH_NO_SLOT && top == frames->frame.stack_ptr &&
                        state->phase == PHASE_RUNNING && state->address == frames->frame.ret_addr;
    return has_returned ? frames->caller : frames;
}

struct call_change history_record(struct warren_successors *step, struct warren_state *handle,
                                  const struct exit *exit) {
    struct state *state = handle->state;
    struct driver *driver = step->project->driver;
    struct frame *before = state->history ? history_of(handle)->frames : NULL;
    struct warren_history *history = history_extend(
        history_of(handle),
        (struct warren_history_entry){step->address, exit->jumpkind, exit->source, exit->instruction,
                                      exit->statement, exit->actions ? exit->actions->len : 0});
    state->history = &history->companion;
    history->guard = exit->guard;
    history->target = state->phase == PHASE_JUMPING ? state->operand : value_of(state->address);
    history->has_target = !state->address_space;
    if (exit->actions) history->actions = actions_new(exit->actions, exit->actions->len);

    if (exit->jumpkind == WARREN_JUMP_CALL) {
        struct warren_frame frame = {step->address.number, plain(history->target),
                                     plain(state->registers[driver->machine.arch->stack_pointer]),
                                     peek_return_address(driver, state)};
        history->frames = frame_push(frame_share(before), frame);
        return (struct call_change){.pushes = true, .function = frame.func_addr};
    }
    history->frames = frame_share(unwind(before, driver->machine.arch, state));
    if (!before || history->frames == before) return (struct call_change){0};
    if (exit->may_be_return) history->entry.jumpkind = WARREN_JUMP_RET;
    return (struct call_change){.pops = true, .function = before->frame.func_addr};
}

/* ---- Reading ---- */

const char *warren_jumpkind_name(enum warren_jumpkind jumpkind) {
    static const char *const names[WARREN_JUMPKINDS] = {"Ijk_Boring",      "Ijk_Call",     "Ijk_Ret",
                                                        "Ijk_Sys_syscall", "Ijk_Exit",     "Ijk_Sig",
                                                        "Ijk_NoHook",      "Ijk_NoDecode", "Ijk_FakeRet"};
    return (unsigned)jumpkind < WARREN_JUMPKINDS ? names[jumpkind] : NULL;
}

const struct warren_history *warren_state_history(const struct warren_state *state) {
    return history_of(state);
}
const struct warren_history *warren_history_parent(const struct warren_history *history) {
    if (history && history->stored) unfold((struct warren_history *)history);
    return history ? history->parent : NULL;
}
const struct warren_history_entry *warren_history_entry(const struct warren_history *history) {
    return history ? &history->entry : NULL;
}

struct warren_error *warren_history_jump(struct warren_expr **target, struct warren_expr **guard,
                                         struct warren_state *state, const struct warren_history *history) {
    API_NOT_NULL(state);
    API_NOT_NULL(history);
    if (target)
        *target = history->has_target
                      ? expr_export_value(state, history->target, warren_project_bits(state->project))
                      : NULL;
    if (guard) *guard = expr_export_value(state, history->guard, 1);
    return NULL;
}

uint64_t warren_history_depth(const struct warren_state *state) {
    return state ? state->state->block_count : 0;
}

enum warren_jumpkind warren_history_jumpkind(const struct warren_state *state) {
    const struct warren_history *history = history_of(state);
    return history ? history->entry.jumpkind : WARREN_JUMP_BORING;
}

struct warren_error *warren_history_bbl_addrs(uint64_t **addresses, size_t *count,
                                              const struct warren_state *state) {
    API_NOT_NULL(addresses);
    API_NOT_NULL(count);
    API_NOT_NULL(state);
    size_t left = *count = length_of(history_of(state));
    *addresses = g_new(uint64_t, left);
    for (const struct warren_history *at = history_of(state); at; at = at->parent)
        (*addresses)[--left] = at->entry.addr.number;
    return NULL;
}

size_t warren_callstack_depth(const struct warren_state *state) {
    const struct warren_history *history = history_of(state);
    return history && history->frames ? history->frames->depth : 0;
}

const struct warren_frame *warren_callstack_frame(const struct warren_state *state, size_t index) {
    if (index >= warren_callstack_depth(state)) return NULL;
    const struct frame *frame = history_of(state)->frames;
    while (index--) frame = frame->caller;
    return &frame->frame;
}
