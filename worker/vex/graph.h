/* The builder's graph, as emit.c reads it. Nodes are in program order, operands before their users. */
#pragma once

#include "worker/vex/builder.h"

enum node_kind {
    NODE_CONSTANT,
    NODE_REGISTER,  /* what a slot held when the block began, or after the last helper that used registers */
    NODE_FLAG_READ, /* operand 0, as read from the flag that NODE_PUT `parameter` wrote; see is_read */
    /* Pure nodes are emitted when first needed. */
    NODE_APPLY,
    NODE_EXTRACT, /* `width` bits from bit `shift` */
    NODE_CONCAT,  /* a low part of `shift` bits below a high part of `width` */
    NODE_SEXT,    /* from `shift` bits to `width` */
    NODE_ITE,
    NODE_PURE_CALL,
    /* Writes of the slot in `shift`. */
    NODE_PUT,
    NODE_DISCARD,
    /* Stops: the instruction may fault or fork, so every register but the flags must be exact. An address is
     * the sum of the first two operands. */
    NODE_LOAD,
    NODE_STORE,
    NODE_EFFECT_CALL,
    NODE_DECIDE,
    NODE_FAULT_IF,
    /* Barriers: every register must be exact. */
    NODE_REGISTER_CALL,
    NODE_EXIT_IF, /* its operand is concrete */
    NODE_JUMP,
    NODE_BRANCH, /* on a comparison, to `parameter`; a NODE_JUMP follows for the other way */
    NODE_SYSTEM_CALL,
};

struct node {
    uint8_t kind;      /* enum node_kind */
    uint8_t operation; /* enum operation */
    uint8_t width;     /* in bytes for loads and stores */
    uint8_t shift;
    uint8_t fits; /* the result has at most this many significant bits */
    uint8_t operand_count;
    bool is_read;           /* NODE_PUT of a flag: read after a stop, from where a sibling would need it */
    uint8_t instructions;   /* begun so far */
    uint16_t offset;        /* of its instruction in the block */
    uint32_t first_operand; /* in graph.operands */
    uint64_t parameter;
    helper_function *function;

    /* The emitter's. */
    uint32_t uses;
    struct value *home;
};

struct graph {
    const struct arch *arch;
    struct node *nodes;
    uint32_t *operands;
    uint32_t node_count, operand_count;
    uint64_t address;
    bool is_pinned; /* a fold has made an address into something else, or the reverse; see relocate.h */
};

/* Whether a constant seems to come from the program counter. Only 64-bit code reaches far from it. */
static inline bool graph_is_address(const struct graph *graph, uint64_t bits) {
    uint64_t reach = graph->arch->word_size == 8 ? 1 << 28 : 1 << 16;
    /* ppc64le programs start just above the masks of 32 bits. */
    if (graph->address > UINT32_MAX && bits <= UINT32_MAX) return false;
    return bits - graph->address + reach < 2 * reach && (bits & (bits + 1)) && (bits & (bits - 1));
}

static inline struct node *graph_operand(const struct graph *graph, const struct node *node, unsigned index) {
    return &graph->nodes[graph->operands[node->first_operand + index]];
}

struct builder *builder_new(const struct arch *arch);
void builder_free(struct builder *builder);
/* Starts a block. The graph is borrowed, and grows as the block is built. */
struct graph *builder_begin(struct builder *builder, uint64_t address);

/* For folding. builder_node counts as reading the word. */
struct word builder_resolve(struct builder *builder, struct word word);
const struct node *builder_node(struct builder *builder, struct word word);
struct word builder_operand(struct builder *builder, struct word word, unsigned index);
/* The constant that an operation makes of one or two others. */
struct word builder_folded(struct builder *builder, uint64_t result, uint64_t a, uint64_t b);
/* Adds a pure node, or finds its twin. */
struct word builder_pure(struct builder *builder, struct node node, const struct word *operands,
                         size_t count);
/* A word with the same low bits, whatever is above them. */
struct word builder_low_bits(struct builder *builder, struct word word, unsigned width);
/* Whether the present instruction made the word. */
bool builder_is_current(struct builder *builder, struct word word);
