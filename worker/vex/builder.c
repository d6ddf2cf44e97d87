/* The graph's storage, its registers, and everything that has an order. fold.c has the pure operations. */
#include "worker/vex/graph.h"

#include <string.h>

enum { TWIN_BITS = 10, NO_NODE = 0 };

struct slot {
    struct word holds; /* NO_NODE if unknown */
    uint32_t put;      /* the node that wrote it, or NO_NODE */
    bool is_pending, is_discarded;
};

struct builder {
    struct graph graph;
    uint32_t node_room, operand_room;
    uint32_t twins[1 << TWIN_BITS]; /* pure nodes by hash; stale entries fail the comparison */

    uint16_t offset;
    uint8_t instructions;
    uint32_t last_stop;

    struct slot slots[ARCH_MAX_SLOTS];
    uint8_t pending[ARCH_MAX_SLOTS]; /* the slots that this instruction has written */
    unsigned pending_count;
    uint32_t flags_read[ARCH_MAX_SLOTS]; /* by slot: the write that this instruction has read, or NO_NODE */

    struct { /* as they were before it */
        uint32_t node_count, operand_count, last_stop;
        struct slot slots[ARCH_MAX_SLOTS];
    } trial;
};

struct builder *builder_new(const struct arch *arch) {
    struct builder *builder = g_new0(struct builder, 1);
    builder->graph.arch = arch;
    return builder;
}

void builder_free(struct builder *builder) {
    g_free(builder->graph.nodes);
    g_free(builder->graph.operands);
    g_free(builder);
}

static struct word append(struct builder *builder, struct node node, const struct word *operands,
                          size_t count) {
    struct graph *graph = &builder->graph;
    if (graph->node_count == builder->node_room) {
        builder->node_room = builder->node_room * 2 + 256;
        graph->nodes = g_renew(struct node, graph->nodes, builder->node_room);
    }
    if (graph->operand_count + count >= builder->operand_room) {
        builder->operand_room = builder->operand_room * 2 + 512;
        graph->operands = g_renew(uint32_t, graph->operands, builder->operand_room);
    }
    node.offset = builder->offset;
    node.instructions = builder->instructions;
    node.first_operand = graph->operand_count;
    node.operand_count = (uint8_t)count;
    for (size_t i = 0; i < count; i++)
        graph->operands[graph->operand_count++] = builder_resolve(builder, operands[i]).index;
    if (node.kind >= NODE_LOAD) builder->last_stop = graph->node_count;
    graph->nodes[graph->node_count] = node;
    return (struct word){graph->node_count++};
}

static void forget_registers(struct builder *builder) {
    memset(builder->slots, 0, builder->graph.arch->register_count * sizeof *builder->slots);
}

struct graph *builder_begin(struct builder *builder, uint64_t address) {
    builder->graph.node_count = builder->graph.operand_count = 0;
    builder->graph.address = address;
    builder->graph.is_pinned = false;
    builder->offset = builder->instructions = 0;
    builder->last_stop = builder->pending_count = 0;
    memset(builder->flags_read, 0, builder->graph.arch->flag_count * sizeof *builder->flags_read);
    forget_registers(builder);
    append(builder, (struct node){.kind = NODE_FLAG_READ}, NULL, 0); /* takes the number NO_NODE */
    return &builder->graph;
}

struct word builder_resolve(struct builder *builder, struct word word) {
    const struct node *node = &builder->graph.nodes[word.index];
    if (node->kind != NODE_FLAG_READ) return word;
    g_assert(word.index != NO_NODE);
    builder->flags_read[builder->graph.nodes[node->parameter].shift] = (uint32_t)node->parameter;
    return (struct word){builder->graph.operands[node->first_operand]};
}

const struct node *builder_node(struct builder *builder, struct word word) {
    return &builder->graph.nodes[builder_resolve(builder, word).index];
}

struct word builder_operand(struct builder *builder, struct word word, unsigned index) {
    return (struct word){builder->graph.operands[builder_node(builder, word)->first_operand + index]};
}

bool builder_is_current(struct builder *builder, struct word word) {
    return builder_node(builder, word)->instructions == builder->instructions;
}

static bool is_twin(struct builder *builder, uint32_t index, const struct node *node,
                    const struct word *operands, size_t count) {
    if (index >= builder->graph.node_count) return false;
    const struct node *other = &builder->graph.nodes[index];
    if (other->kind != node->kind || other->parameter != node->parameter ||
        other->operation != node->operation || other->width != node->width || other->shift != node->shift ||
        other->function != node->function || other->operand_count != count)
        return false;
    for (size_t i = 0; i < count; i++)
        if (builder->graph.operands[other->first_operand + i] != builder_resolve(builder, operands[i]).index)
            return false;
    return true;
}

struct word builder_pure(struct builder *builder, struct node node, const struct word *operands,
                         size_t count) {
    uint64_t hash = node.parameter +
                    ((uint64_t)(node.kind ^ node.operation << 4 ^ node.width << 10 ^ node.shift << 16) << 32);
    for (size_t i = 0; i < count; i++) hash = hash * 1021 + builder_resolve(builder, operands[i]).index;
    uint32_t *twin = &builder->twins[hash * UINT64_C(0x9e3779b97f4a7c15) >> (64 - TWIN_BITS)];
    if (!is_twin(builder, *twin, &node, operands, count))
        *twin = append(builder, node, operands, count).index;
    return (struct word){*twin};
}

struct word builder_folded(struct builder *builder, uint64_t result, uint64_t a, uint64_t b) {
    struct graph *graph = &builder->graph;
    graph->is_pinned |=
        graph_is_address(graph, result) != graph_is_address(graph, a) + graph_is_address(graph, b);
    return builder_constant(builder, result);
}

void builder_commit(struct builder *builder) {
    for (unsigned flag = 0; flag < builder->graph.arch->flag_count; flag++) {
        uint32_t put = builder->flags_read[flag];
        if (put != NO_NODE && put < builder->last_stop) builder->graph.nodes[put].is_read = true;
        builder->flags_read[flag] = NO_NODE;
    }
    for (unsigned i = 0; i < builder->pending_count; i++) {
        struct slot *slot = &builder->slots[builder->pending[i]];
        struct node write = {.kind = slot->is_discarded ? NODE_DISCARD : NODE_PUT,
                             .shift = builder->pending[i]};
        slot->put = append(builder, write, &slot->holds, !slot->is_discarded).index;
        slot->is_pending = false;
    }
    builder->pending_count = 0;
}

void builder_instruction(struct builder *builder, uint64_t address) {
    builder_commit(builder);
    builder->offset = (uint16_t)(address - builder->graph.address);
    builder->instructions++;
}

struct word builder_get(struct builder *builder, unsigned number) {
    const struct arch *arch = builder->graph.arch;
    g_assert(number < arch->register_count);
    struct slot *slot = &builder->slots[number];
    if (slot->is_discarded) return builder_constant(builder, 0);
    if (slot->holds.index == NO_NODE) {
        struct node read = {
            .kind = NODE_REGISTER, .shift = (uint8_t)number, .fits = arch->registers[number].size * 8};
        slot->holds = append(builder, read, NULL, 0);
    }
    if (number >= arch->flag_count || slot->is_pending || slot->put == NO_NODE) return slot->holds;
    return append(builder, (struct node){.kind = NODE_FLAG_READ, .parameter = slot->put}, &slot->holds, 1);
}

void builder_know(struct builder *builder, unsigned number, uint64_t bits) {
    builder->slots[number].holds = builder_constant(builder, bits);
}

static void write_slot(struct builder *builder, unsigned number, struct word word, bool is_discarded) {
    g_assert(number < builder->graph.arch->register_count);
    struct slot *slot = &builder->slots[number];
    if (!slot->is_pending) builder->pending[builder->pending_count++] = (uint8_t)number;
    *slot = (struct slot){word, NO_NODE, true, is_discarded};
}

void builder_put(struct builder *builder, unsigned number, struct word word) {
    word = builder_resolve(builder, word);
    if (builder->slots[number].holds.index != word.index) write_slot(builder, number, word, false);
}

void builder_begin_trial(struct builder *builder) {
    g_assert(!builder->pending_count);
    builder->trial.node_count = builder->graph.node_count;
    builder->trial.operand_count = builder->graph.operand_count;
    builder->trial.last_stop = builder->last_stop;
    memcpy(builder->trial.slots, builder->slots,
           builder->graph.arch->register_count * sizeof *builder->slots);
}

bool builder_keep_trial(struct builder *builder, bool wanted) {
    if (wanted && builder->last_stop == builder->trial.last_stop) return true;
    builder->graph.node_count = builder->trial.node_count;
    builder->graph.operand_count = builder->trial.operand_count;
    builder->last_stop = builder->trial.last_stop;
    builder->pending_count = 0;
    memcpy(builder->slots, builder->trial.slots,
           builder->graph.arch->register_count * sizeof *builder->slots);
    return false;
}

/* A register is read by one node only, which the trial may have made. */
static struct slot slot_before_trial(const struct builder *builder, unsigned number) {
    struct slot slot = builder->trial.slots[number];
    for (uint32_t i = builder->trial.node_count; i < builder->graph.node_count; i++)
        if (builder->graph.nodes[i].kind == NODE_REGISTER && builder->graph.nodes[i].shift == number)
            slot.holds.index = i;
    return slot;
}

void builder_predicate(struct builder *builder, struct word condition) {
    for (unsigned i = 0; i < builder->pending_count; i++) {
        struct slot *slot = &builder->slots[builder->pending[i]], written = *slot;
        g_assert(!written.is_discarded);
        *slot = slot_before_trial(builder, builder->pending[i]);
        written.holds =
            builder_ite(builder, condition, written.holds, builder_get(builder, builder->pending[i]));
        *slot = written;
    }
}

void builder_discard(struct builder *builder, unsigned number) {
    if (!builder->slots[number].is_discarded) write_slot(builder, number, (struct word){NO_NODE}, true);
}

/* Memory operations add two words themselves, which saves the commonest addition. */
static void split_address(struct builder *builder, struct word address, struct word terms[2]) {
    const struct node *node = builder_node(builder, address);
    bool is_sum = node->kind == NODE_APPLY && node->operation == OP_ADD &&
                  node->width == builder->graph.arch->word_size * 8;
    terms[0] = is_sum ? builder_operand(builder, address, 0) : address;
    terms[1] = is_sum ? builder_operand(builder, address, 1) : builder_constant(builder, 0);
}

struct word builder_load(struct builder *builder, struct word address, unsigned size) {
    struct word terms[2];
    split_address(builder, address, terms);
    return append(builder,
                  (struct node){.kind = NODE_LOAD, .width = (uint8_t)size, .fits = (uint8_t)(size * 8)},
                  terms, 2);
}

void builder_store(struct builder *builder, struct word address, unsigned size, struct word data) {
    struct word operands[3] = {[2] = builder_low_bits(builder, data, size * 8)};
    split_address(builder, address, operands);
    append(builder, (struct node){.kind = NODE_STORE, .width = (uint8_t)size}, operands, 3);
}

struct word builder_call(struct builder *builder, struct helper_call call, const struct word *arguments,
                         size_t count) {
    g_assert(count <= BUILDER_MAX_ARGUMENTS);
    struct node node = {.kind = NODE_PURE_CALL,
                        .fits = (uint8_t)call.result_width,
                        .parameter = call.parameter,
                        .function = call.function};
    if (call.kind == HELPER_PURE) return builder_pure(builder, node, arguments, count);
    node.kind = call.kind == HELPER_EFFECT ? NODE_EFFECT_CALL : NODE_REGISTER_CALL;
    if (call.kind == HELPER_REGISTERS) {
        builder_commit(builder);
        forget_registers(builder);
    }
    return append(builder, node, arguments, count);
}

static bool is_false(struct builder *builder, struct word condition) {
    uint64_t bits = 0;
    return builder_is_constant(builder, condition, &bits) && !bits;
}

void builder_fault_if(struct builder *builder, struct word condition, int signal) {
    if (is_false(builder, condition)) return;
    append(builder, (struct node){.kind = NODE_FAULT_IF, .parameter = (uint64_t)signal}, &condition, 1);
}

void builder_exit_if(struct builder *builder, struct word condition, uint64_t target) {
    if (is_false(builder, condition)) return;
    /* Decided before any register is written, so that a sibling can start the instruction again. */
    struct word decided = append(builder, (struct node){.kind = NODE_DECIDE, .fits = 1}, &condition, 1);
    builder_commit(builder);
    append(builder, (struct node){.kind = NODE_EXIT_IF, .parameter = target}, &decided, 1);
}

void builder_jump(struct builder *builder, struct word target) {
    builder_commit(builder);
    append(builder, (struct node){.kind = NODE_JUMP}, &target, 1);
}

void builder_branch(struct builder *builder, struct word condition, uint64_t taken, uint64_t otherwise) {
    uint64_t holds = 0;
    if (builder_is_constant(builder, condition, &holds) || taken == otherwise) {
        builder_jump(builder, builder_constant(builder, holds ? taken : otherwise));
        return;
    }
    builder_commit(builder);
    struct word operands[2] = {condition, builder_constant(builder, 0)};
    struct node branch = {.kind = NODE_BRANCH, .operation = OP_NE, .width = 1, .parameter = taken};
    const struct node *test = builder_node(builder, condition);
    if (test->kind == NODE_APPLY && operation_compares(test->operation) && test->width >= 8 &&
        __builtin_popcount(test->width) == 1) {
        branch.operation = test->operation;
        branch.width = test->width;
        for (unsigned i = 0; i < 2; i++) operands[i] = builder_operand(builder, condition, i);
    }
    append(builder, branch, operands, 2);
    builder_jump(builder, builder_constant(builder, otherwise));
}

void builder_system_call(struct builder *builder, uint64_t next) {
    builder_commit(builder);
    append(builder, (struct node){.kind = NODE_SYSTEM_CALL, .parameter = next}, NULL, 0);
}
