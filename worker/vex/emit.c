#include "worker/vex/emit.h"

#include "worker/state/driver.h"

struct emitter {
    struct graph *graph;
    struct value *frame;
    GArray *ops;
    struct arena *arena;
    struct node *occupants[ARCH_MAX_SLOTS]; /* the node whose home each register is, or was last */
    struct value *spare[DRIVER_TEMPORARIES];
    unsigned spare_count, temporaries;
};

/* Counts uses, backwards. A write that nothing can see before the next one is left with none. */
static void count_uses(struct graph *graph) {
    bool overwritten[ARCH_MAX_SLOTS] = {false};
    unsigned flags = graph->arch->flag_count;
    for (struct node *node = graph->nodes + graph->node_count; --node > graph->nodes;) {
        if (node->kind >= NODE_REGISTER_CALL)
            memset(overwritten, 0, sizeof overwritten);
        else if (node->kind >= NODE_LOAD)
            memset(overwritten + flags, 0, sizeof overwritten - flags);
        if (node->kind == NODE_PUT) node->uses = node->is_read || !overwritten[node->shift];
        if (node->kind == NODE_PUT || node->kind == NODE_DISCARD) overwritten[node->shift] = true;
        if (node->uses || node->kind >= NODE_LOAD)
            for (unsigned i = 0; i < node->operand_count; i++) graph_operand(graph, node, i)->uses++;
    }
}

static struct value *take_temporary(struct emitter *emitter) {
    if (emitter->spare_count) return emitter->spare[--emitter->spare_count];
    g_assert(emitter->temporaries < DRIVER_TEMPORARIES);
    return &emitter->frame[ARCH_MAX_SLOTS + emitter->temporaries++];
}

static void release_if_unused(struct emitter *emitter, const struct node *node) {
    if (!node->uses && node->kind != NODE_CONSTANT && node->home >= &emitter->frame[ARCH_MAX_SLOTS])
        emitter->spare[emitter->spare_count++] = node->home;
}

static void add(struct emitter *emitter, struct op op) { g_array_append_val(emitter->ops, op); }

static void add_move(struct emitter *emitter, struct value *to, struct value *from) {
    struct op *last =
        emitter->ops->len ? &g_array_index(emitter->ops, struct op, emitter->ops->len - 1) : NULL;
    if (last && last->code == CODE_MOVE)
        *last = (struct op){CODE_MOVE_2, .to = last->to, .a = last->a, .b = to, .c = from};
    else
        add(emitter, (struct op){CODE_MOVE, .to = to, .a = from});
}

/* Saves what a register holds, if it is still needed. */
static void vacate(struct emitter *emitter, unsigned slot) {
    struct node *occupant = emitter->occupants[slot];
    emitter->occupants[slot] = NULL;
    if (!occupant || !occupant->uses) return;
    occupant->home = take_temporary(emitter);
    add_move(emitter, occupant->home, &emitter->frame[slot]);
}

/* Homes the registers that are read from `node` on, until a helper may change them. */
static void occupy_registers(struct emitter *emitter, struct node *node) {
    const struct node *end = emitter->graph->nodes + emitter->graph->node_count;
    for (; node < end && node->kind != NODE_REGISTER_CALL; node++) {
        if (node->kind != NODE_REGISTER) continue;
        node->home = &emitter->frame[node->shift];
        emitter->occupants[node->shift] = node;
    }
}

static unsigned width_rank(unsigned width) { return width == 1 ? 0 : (unsigned)__builtin_ctz(width) - 2; }

static unsigned apply_code(const struct node *node) {
    static const uint16_t narrowest[] = {
#define X(name, ...) [OP_##name] = CODE_##name##_1,
        OPERATIONS_ARITHMETIC(X) OPERATIONS_COMPARISON(X)
#undef X
    };
    bool is_usual = node->width == 1 || (node->width >= 8 && __builtin_popcount(node->width) == 1);
    return is_usual ? narrowest[node->operation] + width_rank(node->width) : CODE_APPLY;
}

/* `byte_code` is that of the access to one byte. The big-endian ones follow it, and then the others. */
static unsigned access_code(const struct arch *arch, unsigned byte_code, unsigned size) {
    if (size == 1) return byte_code;
    return byte_code + (unsigned)__builtin_ctz(size) + (arch->big_endian ? 0 : CODE_LOAD_2 - CODE_LOAD_BIG_2);
}

static unsigned code_of(const struct arch *arch, const struct node *node) {
    switch (node->kind) {
    case NODE_APPLY: return apply_code(node);
    case NODE_BRANCH: return apply_code(node) - CODE_EQ_1 + CODE_BRANCH_EQ_1;
    case NODE_EXTRACT: return CODE_EXTRACT;
    case NODE_CONCAT: return CODE_CONCAT;
    case NODE_SEXT: return CODE_SEXT;
    case NODE_ITE: return CODE_ITE;
    case NODE_LOAD: return access_code(arch, CODE_LOAD_1, node->width);
    case NODE_STORE: return access_code(arch, CODE_STORE_1, node->width);
    case NODE_DECIDE: return CODE_DECIDE;
    case NODE_FAULT_IF: return CODE_FAULT_IF;
    case NODE_EXIT_IF: return CODE_EXIT_IF;
    case NODE_JUMP: return CODE_JUMP_TO;
    case NODE_SYSTEM_CALL: return CODE_SYSTEM_CALL;
    default: return CODE_CALL;
    }
}

static void emit(struct emitter *emitter, struct node *node, unsigned slot);

// NOLINTBEGIN(misc-no-recursion): as deep as one block of bounded length
static void give_home(struct emitter *emitter, struct node *node) {
    if (node->home) return;
    if (node->kind != NODE_CONSTANT) {
        emit(emitter, node, ARCH_NO_SLOT);
        return;
    }
    node->home = ARENA_NEW(emitter->arena, struct value, 1);
    node->home->bits = node->parameter;
}

static struct op op_for(struct emitter *emitter, const struct node *node) {
    struct op op = {.code = (uint16_t)code_of(emitter->graph->arch, node),
                    .offset = node->offset,
                    .operation = node->operation,
                    .width = node->width,
                    .shift = node->shift,
                    .instructions = node->instructions,
                    .parameter = node->kind == NODE_EXTRACT ? bits_mask(node->width) : node->parameter};
    if (op.code != CODE_CALL) {
        struct value **fields[] = {&op.a, &op.b, &op.c};
        for (unsigned i = 0; i < MIN(node->operand_count, G_N_ELEMENTS(fields)); i++)
            *fields[i] = graph_operand(emitter->graph, node, i)->home;
        return op;
    }
    struct op_call *call =
        arena_allocate(emitter->arena, 1, sizeof *call + node->operand_count * sizeof(void *));
    *call =
        (struct op_call){node->function, node->parameter, node->kind == NODE_PURE_CALL, node->operand_count};
    for (unsigned i = 0; i < node->operand_count; i++)
        call->arguments[i] = graph_operand(emitter->graph, node, i)->home;
    op.call = call;
    return op;
}

static void use_up(struct emitter *emitter, struct node *node) {
    node->uses--;
    release_if_unused(emitter, node);
}

/* Emits a node after its operands. Its result goes to a register, or with ARCH_NO_SLOT to a temporary. */
static void emit(struct emitter *emitter, struct node *node, unsigned slot) {
    for (unsigned i = 0; i < node->operand_count; i++)
        give_home(emitter, graph_operand(emitter->graph, node, i));
    if (node->kind == NODE_REGISTER_CALL)
        for (unsigned each = 0; each < ARCH_MAX_SLOTS; each++) vacate(emitter, each);
    struct op op = op_for(emitter, node);

    /* The register's old value is saved only if something after this op needs it, and never over an operand.
     */
    struct node *occupant = slot == ARCH_NO_SLOT ? NULL : emitter->occupants[slot];
    unsigned uses_here = 0;
    for (unsigned i = 0; i < node->operand_count; i++)
        uses_here += graph_operand(emitter->graph, node, i) == occupant;
    if (occupant && occupant->uses > uses_here) vacate(emitter, slot);
    for (unsigned i = 0; i < node->operand_count; i++)
        use_up(emitter, graph_operand(emitter->graph, node, i));

    if (node->fits || op.code == CODE_CALL) {
        op.to = node->home = slot == ARCH_NO_SLOT ? take_temporary(emitter) : &emitter->frame[slot];
        if (slot != ARCH_NO_SLOT) emitter->occupants[slot] = node;
        release_if_unused(emitter, node);
    }
    add(emitter, op);
}
// NOLINTEND(misc-no-recursion)

static void emit_put(struct emitter *emitter, const struct node *put) {
    struct node *source = graph_operand(emitter->graph, put, 0);
    if (!source->home && source->kind != NODE_CONSTANT) emit(emitter, source, put->shift);
    give_home(emitter, source);
    if (source->home != &emitter->frame[put->shift]) {
        vacate(emitter, put->shift);
        add_move(emitter, &emitter->frame[put->shift], source->home);
    }
    use_up(emitter, source);
}

/* The register that a load may write at once, since it gets the result before anything could notice. */
static unsigned destination_of(const struct graph *graph, const struct node *load) {
    for (const struct node *node = load + 1; node->kind < NODE_LOAD; node++)
        if (node->kind == NODE_PUT && node->uses)
            return graph_operand(graph, node, 0) == load ? node->shift : ARCH_NO_SLOT;
    return ARCH_NO_SLOT;
}

static void add_jump(struct emitter *emitter, const struct node *node, uint64_t target) {
    add(emitter, (struct op){CODE_JUMP, .offset = node->offset, .instructions = node->instructions,
                             .parameter = target});
}

struct block *emit_block(struct graph *graph, struct value *frame, GArray *ops, struct arena *arena) {
    struct emitter emitter;
    emitter.graph = graph, emitter.frame = frame, emitter.ops = ops, emitter.arena = arena;
    emitter.spare_count = emitter.temporaries = 0;
    memset(emitter.occupants, 0, sizeof emitter.occupants);
    g_array_set_size(ops, 0);
    count_uses(graph);
    occupy_registers(&emitter, graph->nodes);
    for (struct node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (node->kind == NODE_PUT && node->uses) emit_put(&emitter, node);
        if (node->kind < NODE_LOAD) continue;
        if (node->kind == NODE_JUMP && graph_operand(graph, node, 0)->kind == NODE_CONSTANT)
            add_jump(&emitter, node, graph_operand(graph, node, 0)->parameter);
        else
            emit(&emitter, node, node->kind == NODE_LOAD ? destination_of(graph, node) : ARCH_NO_SLOT);
        if (node->kind == NODE_BRANCH || node->kind == NODE_EXIT_IF)
            add_jump(&emitter, node, node->parameter);
        if (node->kind == NODE_REGISTER_CALL) occupy_registers(&emitter, node + 1);
    }
    struct block *block = arena_allocate(arena, 1, sizeof *block + ops->len * sizeof(struct op));
    block->op_count = ops->len;
    memcpy(block->ops, ops->data, ops->len * sizeof(struct op));
    return block;
}
