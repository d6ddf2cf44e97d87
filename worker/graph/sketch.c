#include "worker/graph/sketch.h"

#include "worker/state/access.h"
#include "worker/vex/graph.h"
#include "worker/vex/lift.h"

static bool is_constant(const struct node *node, uint64_t bits) {
    return node->kind == NODE_CONSTANT && node->parameter == bits;
}

static bool branches(const struct graph *graph) {
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        if (node->kind == NODE_BRANCH || node->kind == NODE_EXIT_IF) return true;
    return false;
}

static bool is_call(const struct graph *graph, uint64_t end) {
    const struct node *last = &graph->nodes[graph->node_count - 1];
    if (last->kind != NODE_JUMP) return false;
    if (!branches(graph) && is_constant(graph_operand(graph, last, 0), end)) return false;
    unsigned link = graph->arch->calls.link;
    for (const struct node *node = graph->nodes; node < last; node++) {
        if (node->kind == NODE_PUT && node->shift == link && is_constant(graph_operand(graph, node, 0), end))
            return true;
        if (node->kind == NODE_STORE && link == ARCH_NO_SLOT &&
            is_constant(graph_operand(graph, node, 2), end))
            return true;
    }
    return false;
}

static struct graph *copy_graph(const struct graph *graph) {
    struct graph *copy = g_memdup2(graph, sizeof *graph);
    copy->nodes = g_memdup2(graph->nodes, graph->node_count * sizeof *graph->nodes);
    copy->operands = g_memdup2(graph->operands, graph->operand_count * sizeof *graph->operands);
    return copy;
}

struct sketch *sketch_new(struct machine *machine, uint64_t address, stop_predicate *stops_at,
                          void *context) {
    uint8_t code[LIFT_MAX_BYTES];
    uint64_t start = arch_code_address(machine->arch, address);
    size_t size =
        access_read(machine, start, code, access_extent(machine, start, sizeof code, PERMIT_EXECUTE));
    if (!size) return NULL;
    struct builder *builder = builder_new(machine->arch);
    const struct graph *graph = builder_begin(builder, address);
    size = lift_block(builder, &(struct lift_request){.arch = machine->arch,
                                                      .address = address,
                                                      .code = code,
                                                      .size = size,
                                                      .max_instructions = LIFT_MAX_INSTRUCTIONS,
                                                      .stops_at = stops_at,
                                                      .context = context});
    struct sketch *sketch = size ? g_new(struct sketch, 1) : NULL;
    if (sketch)
        *sketch = (struct sketch){
            .address = address,
            .end = address + size,
            .instructions = graph->nodes[graph->node_count - 1].instructions,
            .branches = branches(graph),
            .is_call = is_call(graph, address + size),
            .is_writable = (access_region_at(machine, start)->permissions |
                            access_region_at(machine, start + size - 1)->permissions) &
                           PERMIT_WRITE,
            .graph = copy_graph(graph),
            .values = g_new0(struct maybe, graph->node_count),
        };
    builder_free(builder);
    return sketch;
}

void sketch_free(struct sketch *sketch) {
    if (!sketch) return;
    g_free(sketch->graph->nodes);
    g_free(sketch->graph->operands);
    g_free(sketch->graph);
    g_free(sketch->values);
    g_free(sketch);
}

struct maybe sketch_peek(struct machine *machine, uint64_t address, unsigned size) {
    if (access_extent(machine, address, size, PERMIT_READ) < size) return UNKNOWN;
    struct value value = access_peek(machine, address, size);
    return value.expr ? UNKNOWN : known(value.bits);
}

static struct maybe apply(enum operation operation, unsigned width, struct maybe a, struct maybe b) {
    if (!a.is_known || !b.is_known || operation_is_float(operation)) return UNKNOWN;
    return known(operation_apply(operation, width, a.bits & bits_mask(width), b.bits & bits_mask(width)));
}

/* Operands that the node lacks are known. */
static struct maybe calculate(const struct node *node, const struct maybe in[3]) {
    if (node->kind == NODE_ITE && in[0].is_known) return in[0].bits & 1 ? in[1] : in[2];
    if (!in[0].is_known || !in[1].is_known) return UNKNOWN;
    switch (node->kind) {
    case NODE_CONSTANT: return known(node->parameter);
    case NODE_DECIDE: return in[0];
    case NODE_APPLY: return apply(node->operation, node->width, in[0], in[1]);
    case NODE_EXTRACT: return known(in[0].bits >> node->shift & bits_mask(node->width));
    case NODE_CONCAT:
        return known((in[0].bits & bits_mask(node->width)) << node->shift |
                     (in[1].bits & bits_mask(node->shift)));
    case NODE_SEXT: return known((uint64_t)bits_signed(in[0].bits, node->shift) & bits_mask(node->width));
    default: return UNKNOWN;
    }
}

/* A register node stands for what its slot holds where the node is, since the slot is not written before. */
bool sketch_run(struct sketch *sketch, struct world *world) {
    const struct graph *graph = sketch->graph;
    unsigned word = graph->arch->word_size * 8U;
    enum leaving how = LEAVING_SURELY;
    for (uint32_t i = 1; i < graph->node_count; i++) {
        const struct node *node = &graph->nodes[i];
        struct maybe in[3] = {known(0), known(0), known(0)}, *out = &sketch->values[i];
        for (unsigned k = 0; k < MIN(node->operand_count, G_N_ELEMENTS(in)); k++)
            in[k] = sketch->values[graph->operands[node->first_operand + k]];
        switch (node->kind) {
        case NODE_REGISTER: *out = world->registers[node->shift]; break;
        case NODE_PUT: world->registers[node->shift] = in[0]; break;
        case NODE_DISCARD: world->registers[node->shift] = UNKNOWN; break;
        case NODE_LOAD: *out = world->load(world, apply(OP_ADD, word, in[0], in[1]), node->width); break;
        case NODE_STORE:
            if (in[2].is_known) in[2].bits &= bits_mask(node->width * 8U);
            if (!world->store(world, apply(OP_ADD, word, in[0], in[1]), node->width, in[2])) return false;
            break;
        case NODE_EFFECT_CALL:
        case NODE_REGISTER_CALL:
            if (!world->is_guess) return false;
            *out = UNKNOWN;
            break;
        case NODE_FAULT_IF:
            if (is_constant(graph_operand(graph, node, 0), 1)) return true;
            break;
        case NODE_EXIT_IF:
        case NODE_BRANCH: {
            struct maybe holds =
                node->kind == NODE_BRANCH ? apply(node->operation, node->width, in[0], in[1]) : in[0];
            if (holds.is_known && !world->is_guess) {
                if (holds.bits & 1) return world->leave(world, known(node->parameter), how);
                break;
            }
            how = LEAVING_PERHAPS;
            if (!world->leave(world, known(node->parameter), how)) return false;
            break;
        }
        case NODE_JUMP: return world->leave(world, in[0], how);
        case NODE_SYSTEM_CALL: return world->leave(world, known(node->parameter), LEAVING_FOR_KERNEL);
        default: *out = calculate(node, in);
        }
    }
    return false;
}
