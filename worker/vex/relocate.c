#include "worker/vex/relocate.h"

#include <string.h>

enum { MAX_ADDRESSES = 32 };

struct value **relocate_list(const struct graph *graph, struct arena *arena) {
    struct value *addresses[MAX_ADDRESSES + 1];
    size_t count = 0;
    if (graph->is_pinned) return NULL;
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        bool is_used = node->function || (node->kind == NODE_CONSTANT && node->home);
        if (!is_used || !graph_is_address(graph, node->parameter)) continue;
        if (node->function || count == MAX_ADDRESSES) return NULL;
        addresses[count++] = node->home;
    }
    addresses[count++] = NULL;
    return memcpy(ARENA_NEW(arena, struct value *, count), addresses, count * sizeof(struct value *));
}

struct relocation {
    struct value *const *addresses;
    struct value *copies;
};

static struct value *moved(struct relocation relocation, const struct value *operand) {
    for (size_t i = 0; relocation.addresses[i]; i++)
        if (relocation.addresses[i] == operand) return &relocation.copies[i];
    return (struct value *)operand;
}

static const struct op_call *moved_call(struct relocation relocation, const struct op_call *call,
                                        struct arena *arena) {
    struct op_call *copy = arena_allocate(arena, 1, sizeof *call + call->count * sizeof(void *));
    *copy = *call;
    for (size_t i = 0; i < call->count; i++) copy->arguments[i] = moved(relocation, call->arguments[i]);
    return copy;
}

struct block *relocate_block(const struct block *block, struct value *const *addresses, uint64_t distance,
                             struct arena *arena) {
    size_t count = 0;
    while (addresses[count]) count++;
    struct relocation relocation = {addresses, ARENA_NEW(arena, struct value, count)};
    for (size_t i = 0; i < count; i++) relocation.copies[i] = value_of(addresses[i]->bits + distance);

    struct block *copy = arena_allocate(arena, 1, sizeof *block + block->op_count * sizeof(struct op));
    copy->op_count = block->op_count;
    for (uint32_t i = 0; i < block->op_count; i++) {
        struct op op = block->ops[i];
        op.a = moved(relocation, op.a);
        if (op.code == CODE_JUMP || op.code == CODE_JUMP_TO || op.code == CODE_SYSTEM_CALL) {
            op.link = NULL;
            op.taken = 0;
            op.parameter += distance;
        } else if (op.code == CODE_CALL) {
            op.call = moved_call(relocation, op.call, arena);
        } else {
            op.b = moved(relocation, op.b);
            op.c = moved(relocation, op.c);
        }
        copy->ops[i] = op;
    }
    return copy;
}
