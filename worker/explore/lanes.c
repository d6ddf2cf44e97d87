#include "worker/explore/lanes.h"

#include "worker/state/trail.h"

enum { MAX_CONTEXTS = 64, COVERED_COST = 16, WITHIN_COST = 4 };

struct lane {
    uint64_t key, place, charge;
    uint64_t context_number; /* each further context of a place gets a smaller share */
    GQueue seats;
    GSequenceIter *waiting; /* NULL while it is empty */
};

/* One trail's place in one lane. */
struct seat {
    GList link;
    struct lane *lane; /* NULL once the trail has no more steps for it */
    struct entry *entry;
    GArray *steps; /* uint32_t: some may have been closed since */
    struct seat *next_of_entry;
};

struct lanes {
    const struct block_cache *blocks;
    GHashTable *by_key;   /* &key -> struct lane */
    GHashTable *contexts; /* place -> the number of its lanes */
    GHashTable *seats;    /* struct entry * -> its first seat */
    GSequence *waiting;
    struct lane *last;
    GRand *random;
};

struct lanes *lanes_new(const struct block_cache *blocks) {
    struct lanes *lanes = g_new(struct lanes, 1);
    *lanes = (struct lanes){.blocks = blocks,
                            .by_key = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free),
                            .contexts = g_hash_table_new(NULL, NULL),
                            .seats = g_hash_table_new(NULL, NULL),
                            .waiting = g_sequence_new(NULL),
                            .random = g_rand_new_with_seed(0)};
    return lanes;
}

void lanes_free(struct lanes *lanes) {
    g_hash_table_unref(lanes->by_key);
    g_hash_table_unref(lanes->contexts);
    g_hash_table_unref(lanes->seats);
    g_sequence_free(lanes->waiting);
    g_rand_free(lanes->random);
    g_free(lanes);
}

static gint compare_lanes(gconstpointer left, gconstpointer right, gpointer unused G_GNUC_UNUSED) {
    uint64_t a = ((const struct lane *)left)->charge, b = ((const struct lane *)right)->charge;
    return (a > b) - (a < b);
}

static uint64_t turn_cost(const struct lanes *lanes, const struct lane *lane) {
    if (lane->place & TRAIL_WITHIN) return lane->context_number * WITHIN_COST;
    return lane->context_number * (block_cache_covers(lanes->blocks, lane->place) ? COVERED_COST : 1);
}

/* The choice before, and the constant that is compared with: that tells apart the callers of strcmp, and the
 * letters of a keyword. */
static uint64_t context_of(const struct trail *trail, size_t index) {
    const struct expr *term = trail_step(trail, index)->condition;
    if (term->operation == OP_NOT) term = term->operands[0];
    uint64_t context = index ? trail_step(trail, index - 1)->place : 0;
    bool equates = term->operation == OP_EQ || term->operation == OP_NE;
    if (equates && expr_is_constant(term->operands[1])) context ^= term->operands[1]->parameter << 48;
    return context;
}

static struct lane *lane_of(struct lanes *lanes, const struct trail *trail, size_t index) {
    uint64_t place = trail_step(trail, index)->place;
    uint64_t key = place ^ GUINT64_SWAP_LE_BE(context_of(trail, index)) * UINT64_C(0xff51afd7ed558ccd);
    struct lane *lane = g_hash_table_lookup(lanes->by_key, &key);
    if (lane) return lane;
    uint64_t contexts = GPOINTER_TO_SIZE(g_hash_table_lookup(lanes->contexts, GSIZE_TO_POINTER(place)));
    if (contexts >= MAX_CONTEXTS) key = place;
    if ((lane = g_hash_table_lookup(lanes->by_key, &key))) return lane;
    lane = g_new(struct lane, 1);
    *lane = (struct lane){.key = key, .place = place, .context_number = contexts + 1};
    lane->charge = turn_cost(lanes, lane);
    g_hash_table_insert(lanes->by_key, &lane->key, lane);
    g_hash_table_insert(lanes->contexts, GSIZE_TO_POINTER(place), GSIZE_TO_POINTER(contexts + 1));
    return lane;
}

void lanes_add(struct lanes *lanes, struct entry *entry, bool is_promising) {
    const struct trail *trail = entry->state->trail;
    struct seat *first = NULL;
    for (uint32_t index = 0; index < trail->steps->len; index++) {
        if (!trail_step(trail, index)->is_open) continue;
        struct lane *lane = lane_of(lanes, trail, index);
        GList *end = is_promising ? lane->seats.head : lane->seats.tail;
        struct seat *seat = end ? end->data : NULL;
        if (!seat || seat->entry != entry) {
            seat = g_new(struct seat, 1);
            *seat =
                (struct seat){{.data = seat}, lane, entry, g_array_new(false, false, sizeof index), first};
            first = seat;
            (is_promising ? g_queue_push_head_link : g_queue_push_tail_link)(&lane->seats, &seat->link);
        }
        g_array_append_val(seat->steps, index);
        if (!lane->waiting)
            lane->waiting = g_sequence_insert_sorted(lanes->waiting, lane, compare_lanes, NULL);
    }
    g_hash_table_insert(lanes->seats, entry, first);
}

static void vacate(struct seat *seat) {
    struct lane *lane = g_steal_pointer(&seat->lane);
    if (!lane) return;
    g_queue_unlink(&lane->seats, &seat->link);
    if (!lane->seats.length) g_sequence_remove(g_steal_pointer(&lane->waiting));
}

void lanes_remove(struct lanes *lanes, struct entry *entry) {
    for (struct seat *seat = g_hash_table_lookup(lanes->seats, entry), *next; seat; seat = next) {
        next = seat->next_of_entry;
        vacate(seat);
        g_array_unref(seat->steps);
        g_free(seat);
    }
    g_hash_table_remove(lanes->seats, entry);
}

void lanes_charge(struct lanes *lanes, uint64_t turns) {
    struct lane *lane = lanes->last;
    lane->charge += turns * turn_cost(lanes, lane);
    if (lane->waiting) g_sequence_sort_changed(lane->waiting, compare_lanes, NULL);
}

struct entry *lanes_next(struct lanes *lanes, size_t *index) {
    while (!g_sequence_is_empty(lanes->waiting)) {
        struct lane *lane = lanes->last = g_sequence_get(g_sequence_get_begin_iter(lanes->waiting));
        struct seat *seat = lane->seats.head->data;
        /* At random, since neighbours in a loop are much alike. */
        unsigned chosen = (unsigned)g_rand_int_range(lanes->random, 0, (int32_t)seat->steps->len);
        *index = g_array_index(seat->steps, uint32_t, chosen);
        g_array_remove_index_fast(seat->steps, chosen);
        g_queue_push_tail_link(&lane->seats, g_queue_pop_head_link(&lane->seats));
        if (!seat->steps->len) vacate(seat);
        if (!trail_step(seat->entry->state->trail, *index)->is_open) continue;
        lanes_charge(lanes, 1);
        return seat->entry;
    }
    return NULL;
}
