#include "worker/state/codec.h"

#include "worker/state/memory_codec.h"
#include "worker/state/trail.h"

enum { MODEL_VERSION = 1, CHANNEL_WORDS = sizeof(struct channel_position) / sizeof(uint64_t) };
#define MAX_CELLS (UINT64_C(1) << 40)

struct state_codec {
    struct driver *driver;
    struct blob_set *blobs;
    struct expr_writer *writer;
    struct state *blank;     /* the reference of a state without a checkpoint */
    GHashTable *checkpoints; /* struct blob_id * -> struct checkpoint * */
    uint64_t epoch;          /* how often it has forgotten them */
    history_unpacker *unpack_history;
};

static void release_checkpoint(gpointer checkpoint) { checkpoint_release(checkpoint); }

struct state_codec *state_codec_new(struct driver *driver, struct blob_set *blobs) {
    struct state_codec *codec = g_new(struct state_codec, 1);
    *codec =
        (struct state_codec){driver,
                             blobs,
                             expr_writer_new(driver->machine.pool),
                             state_new(driver->machine.arch, &driver->memory, driver->solver),
                             g_hash_table_new_full(blob_id_hash, blob_id_equal, NULL, release_checkpoint),
                             0,
                             NULL};
    return codec;
}

void state_codec_keep_history(struct state_codec *codec, history_unpacker *unpack) {
    codec->unpack_history = unpack;
}

void state_codec_free(struct state_codec *codec) {
    g_hash_table_unref(codec->checkpoints);
    state_free(codec->blank);
    expr_writer_free(codec->writer);
    g_free(codec);
}

static void mark_checkpoint(gpointer id, gpointer checkpoint, gpointer pool) {
    (void)id;
    state_mark(((struct checkpoint *)checkpoint)->state, pool);
}

void state_codec_mark(const struct state_codec *codec) {
    g_hash_table_foreach(codec->checkpoints, mark_checkpoint, codec->driver->machine.pool);
}

void state_codec_forget(struct state_codec *codec) {
    g_hash_table_remove_all(codec->checkpoints);
    codec->epoch++;
}

static void remember(struct state_codec *codec, struct checkpoint *checkpoint, struct blob_id id,
                     const GArray *parts) {
    if (checkpoint->blobs) g_array_unref(checkpoint->blobs);
    checkpoint->epoch = codec->epoch;
    checkpoint->blobs = g_array_sized_new(false, false, sizeof id, parts->len + 1);
    g_array_append_val(checkpoint->blobs, id);
    for (unsigned i = 0; i < parts->len; i++)
        g_array_append_val(checkpoint->blobs, g_array_index(parts, struct citation, i).id);
    g_hash_table_replace(codec->checkpoints, checkpoint->blobs->data, checkpoint_share(checkpoint));
}

// NOLINTBEGIN(misc-no-recursion): a checkpoint has no checkpoint
static void cite_checkpoint(struct state_codec *codec, struct checkpoint *checkpoint, GArray *citations,
                            struct arena *arena) {
    if (checkpoint->blobs && checkpoint->epoch == codec->epoch) {
        for (unsigned i = 0; i < checkpoint->blobs->len; i++) {
            struct citation known = {.id = g_array_index(checkpoint->blobs, struct blob_id, i)};
            g_array_append_val(citations, known);
        }
        return;
    }
    g_autoptr(GArray) parts = g_array_new(false, false, sizeof(struct citation));
    ProtobufCBinaryData record = state_encode(codec, checkpoint->state, parts, arena);
    struct citation own = {blob_id_of(record.data, record.len), record};
    remember(codec, checkpoint, own.id, parts);
    g_array_append_val(citations, own);
    g_array_append_vals(citations, parts->data, parts->len);
}

static void encode_value(struct state_codec *codec, struct value value, uint64_t *bits, uint32_t *node) {
    *bits = value.expr ? 0 : value.bits;
    *node = value.expr ? expr_writer_add(codec->writer, value.expr) + 1 : 0;
}

static void encode_registers(struct state_codec *codec, Pb__Registers *message, const struct state *state,
                             const struct state *reference, struct arena *arena) {
    message->names = ARENA_NEW(arena, char *, state->register_count);
    message->bits = ARENA_NEW(arena, uint64_t, state->register_count);
    message->nodes = ARENA_NEW(arena, uint32_t, state->register_count);
    size_t count = 0;
    for (unsigned slot = 0; slot < state->register_count; slot++) {
        if (value_same(state->registers[slot], reference->registers[slot])) continue;
        message->names[count] = (char *)codec->driver->machine.arch->registers[slot].name;
        encode_value(codec, state->registers[slot], &message->bits[count], &message->nodes[count]);
        count++;
    }
    message->n_names = message->n_bits = message->n_nodes = count;
}

static void encode_notes(Pb__State *message, const struct state *state, struct arena *arena) {
    message->assumes = note_texts(state->assumptions, arena, &message->n_assumes);
    size_t left = message->n_symbols = note_count(state->symbols);
    message->symbols = ARENA_NEW(arena, Pb__Symbol *, left);
    for (const struct note *note = state->symbols; note; note = note->earlier) {
        Pb__Symbol *symbol = message->symbols[--left] = ARENA_NEW(arena, Pb__Symbol, 1);
        pb__symbol__init(symbol);
        symbol->name = (char *)note->text;
        symbol->first_variable = note->first;
        symbol->size = note->count;
    }
}

static void encode_slots(Pb__State *message, const struct state *state, struct arena *arena) {
    size_t left = message->n_slots = slot_count(state->slots);
    message->slots = ARENA_NEW(arena, Pb__Slot *, left);
    for (const struct slot *slot = state->slots; slot; slot = slot->next) {
        Pb__Slot *stored = message->slots[--left] = arena_message(arena, &pb__slot__descriptor);
        stored->name = (char *)slot->name;
        stored->data = (ProtobufCBinaryData){slot->size, (uint8_t *)slot->data};
    }
}

ProtobufCBinaryData state_encode(struct state_codec *codec, const struct state *state, GArray *citations,
                                 struct arena *arena) {
    Pb__State message = PB__STATE__INIT;
    Pb__Registers registers = PB__REGISTERS__INIT;
    const struct state *reference = codec->blank;
    if (state->checkpoint) {
        cite_checkpoint(codec, state->checkpoint, citations, arena);
        message.checkpoint = (ProtobufCBinaryData){BLOB_ID_SIZE, (uint8_t *)state->checkpoint->blobs->data};
        reference = state->checkpoint->state;
    }
    message.model_version = MODEL_VERSION;
    message.phase = state->phase;
    message.address = state->address;
    encode_value(codec, state->operand, &message.operand_bits, &message.operand_node);
    if (state->reason) message.reason = state->reason;
    message.path = path_write(state->path, codec->writer, arena);
    encode_registers(codec, &registers, state, reference, arena);
    message.registers = &registers;
    message.memory = memory_encode(&state->memory, &reference->memory, codec->writer, citations, arena);
    if (state->trail) message.trail = trail_write(state->trail, codec->writer, arena);
    message.terms = expr_writer_finish(codec->writer, arena);
    message.n_channels = (size_t)CHANNEL_COUNT * CHANNEL_WORDS;
    message.channels = arena_copy(arena, state->channels, sizeof state->channels);
    message.n_lineage = lineage_depth(state->lineage);
    message.lineage = lineage_choices(state->lineage, arena);
    message.block_count = state->block_count;
    message.steered_block = state->steered_block;
    message.forked_at = state->forked_at;
    message.effort = state->effort;
    message.expense = state->expense;
    message.is_disfavoured = state->is_disfavoured;
    message.has_entered = state->has_entered;
    message.jump_targets = state->jump_targets;
    message.variable_count = state->variable_count;
    message.is_edited = state->is_edited;
    message.hooked_block = state->hooked_block;
    message.options = state->options;
    if (state->history) message.history = state->history->kind->pack(state->history, arena);
    message.address_space = state->address_space;
    message.n_address_fields = state->address_space ? G_N_ELEMENTS(state->address_fields) : 0;
    message.address_fields = (uint64_t *)state->address_fields;
    encode_notes(&message, state, arena);
    encode_slots(&message, state, arena);
    return arena_pack(arena, &message.base);
}

static bool decode_value(struct value *value, uint64_t bits, uint32_t node, unsigned width,
                         const struct expr_nodes *nodes) {
    if (node > nodes->count || (node && nodes->terms[node - 1]->width > 64)) return false;
    *value = node ? value_of_expr(nodes->terms[node - 1]) : value_of(bits);
    return value->expr || value->bits <= bits_mask(width);
}

static bool decode_registers(struct state *state, const Pb__Registers *message, const struct arch *arch,
                             const struct expr_nodes *nodes, GError **error) {
    if (!message || message->n_bits != message->n_names || message->n_nodes != message->n_names)
        return state_damaged(error, "a cut list of registers");
    unsigned slot = 0;
    for (size_t i = 0; i < message->n_names; i++) {
        /* Names nearly always come in the table's order. */
        while (slot < arch->register_count && strcmp(arch->registers[slot].name, message->names[i]) != 0)
            slot++;
        if (slot == arch->register_count) slot = arch_slot(arch, message->names[i]);
        if (slot == ARCH_NO_SLOT || !decode_value(&state->registers[slot], message->bits[i],
                                                  message->nodes[i], arch->registers[slot].size * 8U, nodes))
            return state_damaged(error, "an impossible register");
    }
    return true;
}

static bool decode_channels(struct state *state, const Pb__State *message, GError **error) {
    if (message->n_channels != (size_t)CHANNEL_COUNT * CHANNEL_WORDS)
        return state_damaged(error, "no output");
    memcpy(state->channels, message->channels, sizeof state->channels);
    for (const struct channel_position *at = state->channels; at < state->channels + CHANNEL_COUNT; at++)
        if (at->start > at->seen || at->seen > at->end || at->guarded > at->end || at->end >= MAX_CELLS)
            return state_damaged(error, "impossible output");
    return true;
}

static bool decode_history(struct state *state, const Pb__State *message, GError **error) {
    for (size_t i = 0; i < message->n_lineage; i++)
        state->lineage = lineage_extend(state->lineage, message->lineage[i]);
    for (size_t i = 0; i < message->n_assumes; i++)
        state->assumptions = note_extend(state->assumptions, message->assumes[i], 0, 0);
    state->variable_count = message->variable_count;
    if (state->variable_count > path_variable_count(state->path))
        return state_damaged(error, "too few variables");
    for (size_t i = 0; i < message->n_symbols; i++) {
        const Pb__Symbol *symbol = message->symbols[i];
        if ((uint64_t)symbol->first_variable + symbol->size > state->variable_count)
            return state_damaged(error, "a symbol without variables");
        state->symbols = note_extend(state->symbols, symbol->name, symbol->first_variable, symbol->size);
    }
    state->block_count = message->block_count;
    state->steered_block = message->steered_block;
    state->forked_at = message->forked_at;
    state->effort = message->effort;
    state->expense = message->expense;
    state->is_disfavoured = message->is_disfavoured;
    state->has_entered = message->has_entered;
    state->jump_targets = message->jump_targets;
    state->is_edited = message->is_edited;
    state->hooked_block = message->hooked_block;
    state->options = message->options & ((1U << OPTION_COUNT) - 1);
    state->address_space = message->address_space;
    for (size_t i = 0; i < MIN(message->n_address_fields, G_N_ELEMENTS(state->address_fields)); i++)
        state->address_fields[i] = message->address_fields[i];
    return true;
}

static bool decode_slots(struct state *state, const Pb__State *message, GError **error) {
    if (message->n_slots > SLOT_MAX_COUNT) return state_damaged(error, "too many slots");
    for (size_t i = 0; i < message->n_slots; i++) {
        const Pb__Slot *slot = message->slots[i];
        if (slot_find(state->slots, slot->name)) return state_damaged(error, "a slot twice");
        state->slots =
            slot_set(state->slots, slot->name, slot->data.len ? slot->data.data : (void *)"", slot->data.len);
    }
    return true;
}

static bool decode_fields(struct state_codec *codec, struct state *state, const Pb__State *message,
                          GArray *citations, struct arena *arena, GError **error) {
    struct machine *machine = &codec->driver->machine;
    struct expr_nodes nodes = {0};
    if (!expr_read(&nodes, machine->pool, message->terms, arena, error)) return false;
    if (message->phase >= PHASE_COUNT || !message->path ||
        !decode_value(&state->operand, message->operand_bits, message->operand_node, 64, &nodes))
        return state_damaged(error, "no way to go on");
    if (message->phase == PHASE_FAILED) state_fail(state, message->reason);
    state->phase = message->phase;
    state->address = message->address;
    if (message->history.len && codec->unpack_history) {
        state->history = codec->unpack_history(message->history, arena);
        if (!state->history) return state_damaged(error, "an impossible history");
    }
    path_free(state->path);
    state->path = path_read(codec->driver->solver, message->path, &nodes, error);
    if (state->path && message->trail && !trail_read(state, message->trail, &nodes))
        return state_damaged(error, "an impossible trail");
    return state->path && decode_registers(state, message->registers, machine->arch, &nodes, error) &&
           decode_channels(state, message, error) && decode_history(state, message, error) &&
           decode_slots(state, message, error) &&
           memory_decode(&state->memory, message->memory, &nodes, codec->blobs, citations, error);
}

static struct state *decode(struct state_codec *codec, const void *record, size_t size, bool is_checkpoint,
                            GArray *citations, GError **error);

/* The result is borrowed. */
static struct checkpoint *load_checkpoint(struct state_codec *codec, ProtobufCBinaryData name,
                                          GError **error) {
    struct blob_id id;
    if (!blob_id_parse(&id, name, error)) return NULL;
    struct checkpoint *checkpoint = g_hash_table_lookup(codec->checkpoints, &id);
    if (checkpoint) return checkpoint;
    g_autoptr(GBytes) bytes = blob_set_read(codec->blobs, name, error);
    if (!bytes) return NULL;
    g_autoptr(GArray) parts = g_array_new(false, false, sizeof(struct citation));
    struct state *state =
        decode(codec, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), true, parts, error);
    if (!state) return NULL;
    checkpoint = checkpoint_new(state);
    remember(codec, checkpoint, id, parts);
    checkpoint_release(checkpoint);
    return g_hash_table_lookup(codec->checkpoints, &id);
}

/* A state that has the registers and memory which the message is a delta on. */
static struct state *begin_state(struct state_codec *codec, const Pb__State *message, bool is_checkpoint,
                                 GError **error) {
    if (!message || (is_checkpoint && message->checkpoint.len)) {
        state_damaged(error, "bytes that are no state");
        return NULL;
    }
    if (message->model_version != MODEL_VERSION) {
        error_set(error, ERROR_DAMAGED, "a stored state has model version %u, and this release reads %d",
                  message->model_version, MODEL_VERSION);
        return NULL;
    }
    if (!message->checkpoint.len) return state_copy(codec->blank);
    struct checkpoint *checkpoint = load_checkpoint(codec, message->checkpoint, error);
    if (!checkpoint) return NULL;
    struct state *state = state_copy(codec->blank);
    state->checkpoint = checkpoint_share(checkpoint);
    memcpy(state->registers, checkpoint->state->registers, state->register_count * sizeof(struct value));
    memory_release(&state->memory);
    state->memory = memory_copy(&checkpoint->state->memory);
    return state;
}

static struct state *decode(struct state_codec *codec, const void *record, size_t size, bool is_checkpoint,
                            GArray *citations, GError **error) {
    struct arena arena = {0};
    const Pb__State *message = arena_unpack(&arena, &pb__state__descriptor, record, size);
    struct state *state = begin_state(codec, message, is_checkpoint, error);
    if (state && !decode_fields(codec, state, message, citations, &arena, error))
        state_free(g_steal_pointer(&state));
    arena_release(&arena);
    return state;
}
// NOLINTEND(misc-no-recursion)

struct state *state_decode_with_trail(struct state_codec *codec, const uint8_t *record, size_t size,
                                      GArray *citations, GError **error) {
    return decode(codec, record, size, false, citations, error);
}

struct state *state_decode(struct state_codec *codec, const uint8_t *record, size_t size, GArray *citations,
                           GError **error) {
    struct state *state = state_decode_with_trail(codec, record, size, citations, error);
    if (state) trail_fold(state, codec->driver->machine.pool);
    return state;
}
