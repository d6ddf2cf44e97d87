/* Recovers the executable's graph. It follows the code from the entry and the symbols to find where blocks
 * start, and then reads each block again, as far as the next start. */
#include "worker/graph/cfg.h"
#include "worker/loader/files.h"
#include "worker/loader/symbols.h"
#include "worker/state/access.h"
#include "worker/vex/graph.h"

enum { MAX_NODES = 1 << 20, MAX_CASES = 1024, CASE_DISTANCE = 1 << 14 };

/* Stand-ins for the stack pointer and for whatever the stack or the link register holds. Nothing is mapped
 * there. */
enum { STACK_MARK = 0x8000, STACK_REACH = 0x7000, RETURN_MARK = 0x40 };

struct recovery {
    struct machine *machine;
    struct image *image;
    uint64_t shift;
    struct cfg *cfg;
    GPtrArray *unread;
};

/* One run of a block, with `filler` for all that is not known. */
struct guess {
    struct world world;
    struct machine *machine;
    struct maybe filler;
    GArray *targets;
    struct maybe last;
};

static struct maybe guess_load(struct world *world, struct maybe address, unsigned size) {
    const struct guess *guess = (const struct guess *)world;
    if (!address.is_known) return UNKNOWN;
    if (address.bits - (STACK_MARK - STACK_REACH) < UINT64_C(2) * STACK_REACH)
        return guess->filler.is_known ? guess->filler : known(RETURN_MARK);
    const struct region *region = access_region_at(guess->machine, address.bits);
    return region && !(region->permissions & PERMIT_WRITE) ? sketch_peek(guess->machine, address.bits, size)
                                                           : guess->filler;
}

static bool guess_store(struct world *world, struct maybe address, unsigned size, struct maybe data) {
    (void)world, (void)address, (void)size, (void)data;
    return true;
}

static bool guess_leave(struct world *world, struct maybe target, enum leaving how) {
    struct guess *guess = (struct guess *)world;
    const struct linux_calls *calls = how == LEAVING_FOR_KERNEL ? &guess->machine->arch->kernel->calls : NULL;
    if (calls && world->registers[calls->number].is_known &&
        linux_call_numbered(calls, world->registers[calls->number].bits).call == KERNEL_EXIT)
        return true;
    guess->last = target;
    if (target.is_known && guess->targets) g_array_append_val(guess->targets, target.bits);
    return true;
}

/* Returns the target of the block's last way out. All that are known are added to `targets`, if that is not
 * NULL. */
static struct maybe guess_targets(struct machine *machine, struct sketch *sketch, struct maybe filler,
                                  GArray *targets) {
    const struct arch *arch = machine->arch;
    struct maybe registers[ARCH_MAX_SLOTS];
    for (unsigned slot = 0; slot < arch->register_count; slot++) registers[slot] = filler;
    registers[arch->frame_pointer] = registers[arch->stack_pointer] = known(STACK_MARK);
    if (arch->calls.link != ARCH_NO_SLOT) registers[arch->calls.link] = known(RETURN_MARK);
    struct guess guess = {
        {registers, true, guess_load, guess_store, guess_leave}, machine, filler, targets, known(0)};
    sketch_run(sketch, &guess.world);
    return guess.last;
}

static bool is_code(const struct recovery *recovery, uint64_t address) {
    return image_has_code_at(recovery->image, address - recovery->shift);
}

static const struct symbol *symbol_at(const struct recovery *recovery, uint64_t address) {
    return symbols_at(recovery->image, address - recovery->shift);
}

/* NULL outside the executable's code. */
static struct cfg_node *discover(struct recovery *recovery, uint64_t address, bool is_function) {
    struct cfg_node *node = cfg_node_at(recovery->cfg, address);
    if (!node && is_code(recovery, address) && g_tree_nnodes(recovery->cfg->nodes) < MAX_NODES) {
        node = cfg_add_node(recovery->cfg, address);
        g_ptr_array_add(recovery->unread, node);
    }
    if (node) node->is_function |= is_function;
    return node;
}

static bool never_returns(const struct recovery *recovery, uint64_t callee) {
    static const char *const names[] = {"exit",    "_exit",       "_Exit",         "abort",
                                        "longjmp", "siglongjmp",  "__assert_fail", "__stack_chk_fail",
                                        "err",     "__cxa_throw", "errx",          "__libc_start_main",
                                        NULL};
    const struct symbol *symbol = symbol_at(recovery, callee);
    g_autofree char *name = symbol ? g_strndup(symbol->name, strcspn(symbol->name, "@")) : NULL;
    return name && g_strv_contains(names, name);
}

/* Tries each small index in what may be a switch, for as long as the jump stays in its function. */
static void guess_cases(const struct recovery *recovery, struct sketch *sketch, GArray *targets) {
    const struct symbol *function = symbol_at(recovery, sketch->address);
    for (uint64_t index = 0; index < MAX_CASES; index++) {
        struct maybe target = guess_targets(recovery->machine, sketch, known(index), NULL);
        if (!target.is_known || !is_code(recovery, target.bits)) return;
        if (function && function->size
                ? symbol_at(recovery, target.bits) != function
                : target.bits - sketch->address + CASE_DISTANCE > UINT64_C(2) * CASE_DISTANCE)
            return;
        g_array_append_val(targets, target.bits);
    }
}

/* In a stripped program, that is how `main` and callbacks are found. */
static void discover_taken_addresses(struct recovery *recovery, const struct sketch *sketch) {
    const struct graph *graph = sketch->graph;
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (node->kind != NODE_PUT && node->kind != NODE_STORE) continue;
        const struct node *data = graph_operand(graph, node, node->operand_count - 1U);
        if (data->kind == NODE_CONSTANT &&
            data->parameter - sketch->address > sketch->end - sketch->address &&
            is_code(recovery, data->parameter) && !symbol_at(recovery, data->parameter))
            discover(recovery, data->parameter, false);
    }
}

static void read_call(struct recovery *recovery, struct cfg_node *node, struct maybe target, bool links) {
    struct cfg_node *callee = target.is_known ? discover(recovery, target.bits, true) : NULL;
    struct cfg_node *after =
        callee && never_returns(recovery, callee->address) ? NULL : discover(recovery, node->end, false);
    node->is_unresolved = !callee;
    if (!links) return;
    node->callee = callee;
    if (callee) g_ptr_array_add(callee->callers, node);
    if (after && !after->is_function) cfg_add_edge(recovery->cfg, node, after);
}

static bool starts_block(void *cfg, uint64_t address) { return cfg_node_at(cfg, address); }

static void read_node(struct recovery *recovery, struct cfg_node *node, bool links) {
    struct sketch *sketch = sketch_new(recovery->machine, node->address, starts_block, recovery->cfg);
    if (!sketch) return;
    g_autoptr(GArray) targets = g_array_new(false, false, sizeof(uint64_t));
    struct maybe last = guess_targets(recovery->machine, sketch, UNKNOWN, targets);
    node->end = sketch->end;
    node->instructions = sketch->instructions;
    node->is_call = sketch->is_call;
    node->is_return = !node->is_call && last.is_known && last.bits / 4 == RETURN_MARK / 4;
    node->is_unresolved = !last.is_known || sketch->is_writable;
    if (node->is_call) {
        read_call(recovery, node, last.bits == node->end ? known(g_array_index(targets, uint64_t, 0)) : last,
                  links);
    } else {
        if (!last.is_known) guess_cases(recovery, sketch, targets);
        for (unsigned i = 0; i < targets->len; i++) {
            struct cfg_node *next = discover(recovery, g_array_index(targets, uint64_t, i), false);
            node->is_unresolved |= !next;
            if (next && links) cfg_add_edge(recovery->cfg, node, next);
        }
    }
    if (!links) discover_taken_addresses(recovery, sketch);
    sketch_free(sketch);
}

struct cfg *cfg_recover(struct machine *machine) {
    const struct program *program = machine->program;
    g_autoptr(GPtrArray) unread = g_ptr_array_new();
    struct recovery recovery = {machine, program->files[FILE_EXECUTABLE].image, program->shift, cfg_new(),
                                unread};
    recovery.cfg->is_given = false;
    size_t count = 0;
    const struct symbol *symbols = symbols_of(recovery.image, &count);
    /* A symbol without a size is a label of the assembler's. */
    for (size_t i = 0; i < count; i++)
        if (symbols[i].size) discover(&recovery, symbols[i].address + program->shift, true);
    discover(&recovery, program_layout(program)->entry, true);
    for (unsigned i = 0; i < unread->len; i++) read_node(&recovery, unread->pdata[i], false);
    for (unsigned i = 0; i < unread->len; i++) read_node(&recovery, unread->pdata[i], true);
    cfg_analyse(recovery.cfg);
    return recovery.cfg;
}
