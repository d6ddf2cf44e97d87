#include "worker/explore/frontier.h"

enum {
    CROWD = 2,
    FIRST_SURCHARGE = 16,
    OLDEST_EVERY = 4,
    AHEAD_UNITS = 16,
    HARD_TURNS = 4,
    MAX_CONTEXTS = 64
};
/* Without the fair order, hard states wait until nothing else is left, or a great deal else has been done. */
enum { HARD_DELAY_BITS = 12 };
/* Disfavoured and hard states wait until the others have had this much work, and then get one part in so
 * many. */
enum { HEAD_START_UNITS = 400, LATE_SHARE = 3, UNITS_PER_HARD_TURN = 25 };
/* A deferred state waits as long as one on which the solver has spent this. */
enum { DEFERRED_EFFORT = 5 };

struct bucket {
    uint64_t key;
    GQueue entries;
    GSequence *by_expense; /* in the fair order: the same entries, cheapest first */

    uint64_t charge, turn_cost, turns;
    uint64_t last_push;
    bool is_hard, is_late;
    struct bucket *origin;  /* if it holds the states that spin in their turns from another; else NULL */
    GSequenceIter *waiting; /* NULL while it is empty */
};

struct frontier {
    enum order order;
    GHashTable *buckets; /* &key -> struct bucket */
    GHashTable *places;  /* address -> the number of its buckets */
    struct tier {
        GSequence *waiting; /* the buckets that have entries, next first */
        uint64_t work;
    } tiers[2]; /* by `is_late` */
    struct bucket parked;
    GQueue by_age;
    struct bucket *last_popped;
    uint64_t pushes;
};

static guint hash_key(gconstpointer key) {
    return (guint)(*(const uint64_t *)key * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static void bucket_free(gpointer data) {
    struct bucket *bucket = data;
    if (bucket->by_expense) g_sequence_free(bucket->by_expense);
    g_free(bucket);
}

struct frontier *frontier_new(enum order order) {
    struct frontier *frontier = g_new0(struct frontier, 1);
    frontier->order = order;
    frontier->buckets = g_hash_table_new_full(hash_key, g_int64_equal, NULL, bucket_free);
    frontier->places = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < 2; i++) frontier->tiers[i].waiting = g_sequence_new(NULL);
    return frontier;
}

void frontier_free(struct frontier *frontier) {
    g_assert(frontier_size(frontier) == 0);
    for (unsigned i = 0; i < 2; i++) g_sequence_free(frontier->tiers[i].waiting);
    g_hash_table_unref(frontier->places);
    g_hash_table_unref(frontier->buckets);
    g_free(frontier);
}

size_t frontier_size(const struct frontier *frontier) { return frontier->by_age.length; }
const GList *frontier_newest(const struct frontier *frontier) { return frontier->by_age.tail; }

static gint compare_buckets(gconstpointer left, gconstpointer right, gpointer unused) {
    (void)unused;
    const struct bucket *a = left, *b = right;
    if (a->charge != b->charge) return a->charge < b->charge ? -1 : 1;
    return (a->last_push < b->last_push) - (a->last_push > b->last_push);
}

static struct bucket *find_bucket(struct frontier *frontier, uint64_t key, bool is_late, bool *is_new) {
    struct bucket *bucket = g_hash_table_lookup(frontier->buckets, &key);
    *is_new = !bucket;
    if (bucket) return bucket;
    bucket = g_new0(struct bucket, 1);
    bucket->key = key;
    bucket->is_late = is_late;
    bucket->turn_cost = 1;
    if (frontier->order == ORDER_FAIR) bucket->by_expense = g_sequence_new(NULL);
    g_hash_table_insert(frontier->buckets, &bucket->key, bucket);
    return bucket;
}

static struct bucket *hard_bucket(struct frontier *frontier, unsigned effort) {
    bool is_new = false;
    struct bucket *bucket =
        find_bucket(frontier, UINT64_MAX - effort, frontier->order == ORDER_FAIR, &is_new);
    bucket->turn_cost = (uint64_t)HARD_TURNS
                        << (2 * effort + (frontier->order == ORDER_FAIR ? 0 : HARD_DELAY_BITS));
    bucket->is_hard = true;
    if (is_new) bucket->charge = bucket->turn_cost;
    return bucket;
}

/* Each further context of a place gets a smaller share, and there are only so many: recursion gains nothing.
 */
static struct bucket *place_bucket(struct frontier *frontier, uint64_t address, struct placement placement) {
    address ^= (uint64_t)placement.is_disfavoured << 63;
    uint64_t contexts = GPOINTER_TO_SIZE(g_hash_table_lookup(frontier->places, GSIZE_TO_POINTER(address)));
    uint64_t key = address ^ placement.context * UINT64_C(0xff51afd7ed558ccd);
    if (contexts >= MAX_CONTEXTS && !g_hash_table_contains(frontier->buckets, &key)) key = address;
    bool is_new = false;
    struct bucket *bucket = find_bucket(frontier, key, placement.is_disfavoured, &is_new);
    if (!is_new) return bucket;
    bucket->turn_cost = contexts + 1;
    bucket->charge = placement.is_novel ? 0 : bucket->turn_cost;
    g_hash_table_insert(frontier->places, GSIZE_TO_POINTER(address), GSIZE_TO_POINTER(contexts + 1));
    return bucket;
}

/* States that spin wait beside the bucket that they came from, so that its other states do not pay for them.
 */
static struct bucket *returning_bucket(struct frontier *frontier, bool is_spinning) {
    struct bucket *origin =
        frontier->last_popped->origin ? frontier->last_popped->origin : frontier->last_popped;
    if (!is_spinning) return origin;
    bool is_new = false;
    struct bucket *bucket = find_bucket(frontier, origin->key ^ UINT64_C(1) << 62, origin->is_late, &is_new);
    if (is_new) {
        bucket->origin = origin;
        bucket->charge = origin->charge;
    }
    return bucket;
}

static struct bucket *choose_bucket(struct frontier *frontier, const struct state *state,
                                    struct placement placement) {
    bool is_new = false;
    if (placement.is_deferred) return hard_bucket(frontier, DEFERRED_EFFORT);
    if (placement.is_hard) return hard_bucket(frontier, state->effort);
    if (frontier->order != ORDER_FAIR) return find_bucket(frontier, 0, false, &is_new);
    /* A path from a rare place would be lost in the crowd at whatever common code its turn happens to end. */
    if (placement.has_run && frontier->last_popped && !frontier->last_popped->is_hard &&
        frontier->last_popped->is_late == placement.is_disfavoured)
        return returning_bucket(frontier, placement.is_spinning);
    return place_bucket(frontier, state->address, placement);
}

static gint compare_expenses(gconstpointer left, gconstpointer right, gpointer unused) {
    (void)unused;
    uint64_t a = ((const struct entry *)left)->state->expense,
             b = ((const struct entry *)right)->state->expense;
    return (a > b) - (a < b);
}

static struct entry *cheapest(const struct bucket *bucket) {
    return g_sequence_get(g_sequence_get_begin_iter(bucket->by_expense));
}

static void place(struct frontier *frontier, struct entry *entry) {
    struct placement placement = entry->placement;
    struct bucket *bucket =
        placement.is_parked ? &frontier->parked : choose_bucket(frontier, entry->state, placement);
    entry->bucket = bucket;
    entry->in_bucket = (GList){.data = entry};
    if (placement.is_spinning && frontier->order == ORDER_DEPTH_FIRST)
        g_queue_push_head_link(&bucket->entries, &entry->in_bucket);
    else if (placement.gives_way && (placement.is_parked || frontier->order == ORDER_DEPTH_FIRST))
        g_queue_insert_before_link(&bucket->entries, bucket->entries.tail, &entry->in_bucket);
    else
        g_queue_push_tail_link(&bucket->entries, &entry->in_bucket);
    if (bucket->by_expense)
        entry->in_expense = g_sequence_insert_sorted(bucket->by_expense, entry, compare_expenses, NULL);

    if (bucket->waiting || placement.is_parked) return;
    bucket->last_push = ++frontier->pushes;
    bucket->waiting =
        g_sequence_insert_sorted(frontier->tiers[bucket->is_late].waiting, bucket, compare_buckets, NULL);
}

void frontier_push(struct frontier *frontier, struct entry *entry, struct placement placement) {
    entry->placement = placement;
    entry->in_age = (GList){.data = entry};
    g_queue_push_tail_link(&frontier->by_age, &entry->in_age);
    place(frontier, entry);
}

void frontier_unpark(struct frontier *frontier) {
    for (GList *link; (link = g_queue_pop_head_link(&frontier->parked.entries));) {
        struct entry *entry = link->data;
        entry->placement.is_parked = false;
        place(frontier, entry);
    }
}

void frontier_remove(struct frontier *frontier, struct entry *entry) {
    struct bucket *bucket = entry->bucket;
    g_queue_unlink(&frontier->by_age, &entry->in_age);
    g_queue_unlink(&bucket->entries, &entry->in_bucket);
    if (bucket->by_expense) g_sequence_remove(entry->in_expense);
    if (bucket->waiting && g_queue_is_empty(&bucket->entries))
        g_sequence_remove(g_steal_pointer(&bucket->waiting));
}

struct entry *frontier_take(struct frontier *frontier, struct entry *entry) {
    frontier->last_popped = NULL;
    if (entry) frontier_remove(frontier, entry);
    return entry;
}

struct entry *frontier_pop_parked(struct frontier *frontier) {
    return frontier_take(frontier, g_queue_peek_tail(&frontier->parked.entries));
}

static void charge(struct bucket *bucket, uint64_t turns) {
    bucket->charge += turns;
    if (bucket->waiting) g_sequence_sort_changed(bucket->waiting, compare_buckets, NULL);
}

/* One slow query must not bury a bucket. Repeats soon cost in full. */
void frontier_charge(struct frontier *frontier, uint64_t turns) {
    struct bucket *bucket = frontier->last_popped;
    if (!bucket || !turns) return;
    charge(bucket, MIN(turns, FIRST_SURCHARGE + 2 * bucket->charge));
    frontier->tiers[bucket->is_late].work += turns;
}

static struct bucket *first_of(const struct tier *tier) {
    return g_sequence_is_empty(tier->waiting) ? NULL
                                              : g_sequence_get(g_sequence_get_begin_iter(tier->waiting));
}

/* A query cannot be put down half way, so a hard state waits until its share covers what it may take. */
static struct bucket *next_bucket(const struct frontier *frontier) {
    const struct tier *tiers = frontier->tiers;
    struct bucket *early = first_of(&tiers[0]), *late = first_of(&tiers[1]);
    if (!early || !late) return early ? early : late;
    uint64_t work = tiers[1].work + (late->is_hard ? late->turn_cost * UNITS_PER_HARD_TURN : 0);
    return HEAD_START_UNITS + (LATE_SHARE - 1) * work < tiers[0].work ? late : early;
}

struct entry *frontier_pop(struct frontier *frontier) {
    if (frontier_size(frontier) == 0) return NULL;
    struct bucket *bucket = frontier->last_popped = next_bucket(frontier);
    g_assert(bucket);
    struct tier *tiers = frontier->tiers;
    tiers[bucket->is_late].work++;
    /* A tier that had nothing to run is owed nothing for that time. */
    if (g_sequence_is_empty(tiers[0].waiting))
        tiers[0].work = MAX(tiers[0].work, (LATE_SHARE - 1) * tiers[1].work);
    if (g_sequence_is_empty(tiers[1].waiting))
        tiers[1].work = MAX(tiers[1].work, tiers[0].work / (LATE_SHARE - 1));
    bucket->turns++;
    struct entry *entry =
        (frontier->order == ORDER_BREADTH_FIRST ? bucket->entries.head : bucket->entries.tail)->data;
    if (bucket->by_expense && bucket->turns % 2) entry = cheapest(bucket);
    /* A path that one long query has made dear is never again the cheapest or the newest. */
    if (bucket->by_expense && bucket->turns % OLDEST_EVERY == 0) entry = bucket->entries.head->data;
    frontier_remove(frontier, entry);
    charge(bucket, bucket->turn_cost);
    return entry;
}

uint32_t frontier_rank(const struct frontier *frontier, const struct entry *entry) {
    const struct bucket *bucket = entry->bucket;
    if (frontier->order != ORDER_FAIR || entry->placement.is_parked)
        return (uint32_t)MIN(bucket->turn_cost, UINT32_MAX);
    /* About the charge that its bucket will have when its turn comes. */
    uint64_t ahead = entry->in_bucket.next ? (uint64_t)g_sequence_iter_get_position(entry->in_expense) : 0;
    uint64_t delay = bucket->is_late ? HEAD_START_UNITS : 0;
    return (uint32_t)MIN(delay + bucket->charge + ahead * AHEAD_UNITS * bucket->turn_cost, UINT32_MAX);
}

static gint compare_for_giving(gconstpointer left, gconstpointer right, gpointer frontier) {
    const struct entry *a = *(struct entry *const *)left, *b = *(struct entry *const *)right;
    if (((const struct frontier *)frontier)->order == ORDER_FAIR)
        return (a->rank < b->rank) - (a->rank > b->rank);
    uint32_t a_depth = lineage_depth(a->state->lineage), b_depth = lineage_depth(b->state->lineage);
    return (a_depth > b_depth) - (a_depth < b_depth);
}

GPtrArray *frontier_giving_order(struct frontier *frontier) {
    GPtrArray *entries = g_ptr_array_new();
    for (const GList *link = frontier->by_age.head; link; link = link->next) {
        struct entry *entry = link->data;
        entry->rank = frontier_rank(frontier, entry);
        g_ptr_array_add(entries, entry);
    }
    g_ptr_array_sort_with_data(entries, compare_for_giving, frontier);
    if (frontier->order == ORDER_FAIR) return entries;
    GPtrArray *dealt = g_ptr_array_sized_new(entries->len);
    for (size_t i = 0; i < entries->len; i++)
        g_ptr_array_add(dealt, entries->pdata[frontier_deal(i, entries->len)]);
    g_ptr_array_unref(entries);
    return dealt;
}

bool frontier_is_crowded(const struct frontier *frontier, const struct entry *entry) {
    if (entry->placement.is_parked) return false;
    if (entry->bucket->is_late && !(frontier->last_popped && frontier->last_popped->is_late)) return false;
    return entry->bucket != next_bucket(frontier) && entry->bucket->entries.length > CROWD;
}
