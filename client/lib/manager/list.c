/* Lists of states, and the buckets that a step fills. */
#include "client/lib/manager/manager.h"

struct warren_state_list *warren_state_list_new(void) {
    return g_new0(struct warren_state_list, 1);
}

void state_list_clear(struct warren_state_list *list) {
    for (size_t i = 0; i < list->count; i++) warren_state_unref(list->items[i]);
    g_free(list->items);
    *list = (struct warren_state_list){0};
}

void warren_state_list_free(struct warren_state_list *list) {
    if (list) state_list_clear(list);
    g_free(list);
}

size_t warren_state_list_count(const struct warren_state_list *list) { return list ? list->count : 0; }
struct warren_state *const *warren_state_list_items(const struct warren_state_list *list) {
    return list ? list->items : NULL;
}

void state_list_take(struct warren_state_list *list, struct warren_state *state) {
    if (list->count == list->room) {
        list->room = list->room ? 2 * list->room : 4;
        list->items = g_renew(struct warren_state *, list->items, list->room);
    }
    list->items[list->count++] = state;
}

struct warren_error *warren_state_list_append(struct warren_state_list *list, struct warren_state *state) {
    API_NOT_NULL(list);
    API_NOT_NULL(state);
    state_list_take(list, warren_state_ref(state));
    return NULL;
}

struct warren_error *warren_state_list_remove(struct warren_state_list *list, size_t first, size_t count) {
    API_NOT_NULL(list);
    API_REQUIRE(first <= list->count && count <= list->count - first, "the list has %zu states", list->count);
    if (!count) return NULL;
    for (size_t i = first; i < first + count; i++) warren_state_unref(list->items[i]);
    list->count -= count;
    memmove(list->items + first, list->items + first + count, (list->count - first) * sizeof *list->items);
    return NULL;
}

struct warren_buckets *warren_buckets_new(void) {
    return g_new0(struct warren_buckets, 1);
}

void buckets_clear(struct warren_buckets *buckets) {
    state_list_clear(&buckets->target);
    g_clear_pointer(&buckets->others, g_ptr_array_unref);
}

void warren_buckets_free(struct warren_buckets *buckets) {
    if (buckets) buckets_clear(buckets);
    g_free(buckets);
}

static void free_bucket(gpointer data) {
    struct bucket *bucket = data;
    state_list_clear(&bucket->states);
    g_free(bucket->name);
    g_free(bucket);
}

struct warren_state_list *warren_buckets_get(struct warren_buckets *buckets, const char *stash) {
    if (!buckets) return NULL;
    if (!stash) return &buckets->target;
    if (!buckets->others) buckets->others = g_ptr_array_new_with_free_func(free_bucket);
    for (guint i = 0; i < buckets->others->len; i++) {
        struct bucket *bucket = buckets->others->pdata[i];
        if (g_str_equal(bucket->name, stash)) return &bucket->states;
    }
    struct bucket *bucket = g_new0(struct bucket, 1);
    bucket->name = g_strdup(stash);
    g_ptr_array_add(buckets->others, bucket);
    return &bucket->states;
}

const char *warren_buckets_name(const struct warren_buckets *buckets, size_t index) {
    if (!buckets || !buckets->others || index >= buckets->others->len) return NULL;
    return ((const struct bucket *)buckets->others->pdata[index])->name;
}
