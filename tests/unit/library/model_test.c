/* Random calls on a manager agree with plain arrays: in memory, and as a job whose coordinator is killed. */
#include "tests/unit/library/managing.h"
#include "tests/unit/seeded.h"

enum { STASHES = 4, DROP = STASHES, ALL, LARGE = 1100 /* past the size at which a list is kept as it is */ };

static const char *const names[] = {
    "active", "stashed", "red", "blue", [DROP] = WARREN_DROP, [ALL] = WARREN_ALL};

/* A state, as far as the test can tell. */
struct token {
    uint32_t tag, steps;
};

struct model {
    struct warren_manager *manager;
    GArray *stashes[STASHES + 1];
    size_t dropped;
};

static struct {
    GRand *random;
    struct model model, copy;
    uint32_t last_tag, divisor;
} test;

static unsigned below(unsigned limit) { return seeded_below(test.random, limit); }
static struct token *token_at(const GArray *stash, size_t index) {
    return &g_array_index(stash, struct token, index);
}
static GArray *new_stash(void) { return g_array_new(false, false, sizeof(struct token)); }
static bool is_chosen(uint32_t tag) { return tag % test.divisor == 0; }

static struct warren_error *choose(bool *result, void *context G_GNUC_UNUSED, struct warren_state *state) {
    *result = is_chosen(tag_of(state));
    return NULL;
}

static void check_state(const struct model *model, size_t stash, size_t index) {
    g_autoptr(warren_state) state = NULL;
    OK(warren_manager_get(&state, model->manager, names[stash], index));
    assert_int_equal(tag_of(state), token_at(model->stashes[stash], index)->tag);
    assert_int_equal(warren_history_depth(state) - the.project->loaded->block_count,
                     token_at(model->stashes[stash], index)->steps);
}

/* Mostly a few states, so that others are never fetched. */
static void check(struct model *model, bool is_thorough) {
    model->dropped += model->stashes[DROP]->len;
    g_array_set_size(model->stashes[DROP], 0);
    for (size_t stash = 0; stash < STASHES; stash++) {
        size_t count = model->stashes[stash]->len;
        assert_int_equal(size_of(model->manager, names[stash]), count);
        for (size_t i = 0; i < (is_thorough ? count : MIN(count, 2)); i++)
            check_state(model, stash, is_thorough ? i : below(count));
    }
    g_autofree char *dropped =
        g_strdup_printf("%zu state%s dropped", model->dropped, model->dropped == 1 ? "" : "s");
    assert_int_equal(mentions(result_of(model->manager)->reasons, model->dropped ? dropped : "dropped"),
                     model->dropped > 0);
}

/* ---- The calls ---- */

static void populate(struct model *model, size_t count) {
    unsigned stash = below(STASHES);
    g_autoptr(GPtrArray) states = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        struct token token = {++test.last_tag, 0};
        g_array_append_val(model->stashes[stash], token);
        g_ptr_array_add(states, tagged(token.tag));
    }
    OK(warren_manager_populate(model->manager, names[stash], (struct warren_state **)states->pdata, count));
    g_ptr_array_set_size(the.states, 0);
}

static void sift(GArray *from, GArray *to, bool takes_all) {
    size_t kept = 0;
    for (size_t i = 0; i < from->len; i++) {
        struct token token = *token_at(from, i);
        if (takes_all || is_chosen(token.tag))
            g_array_append_val(to, token);
        else
            *token_at(from, kept++) = token;
    }
    g_array_set_size(from, kept);
}

static void move(struct model *model) {
    unsigned from = below(8) ? below(STASHES) : ALL, to = from != ALL && !below(12) ? DROP : below(STASHES);
    bool takes_all = to != DROP && below(3);
    g_autoptr(GArray) going = new_stash();
    for (size_t i = 0; i < STASHES; i++)
        if (from == ALL || from == i) sift(model->stashes[i], going, takes_all);
    g_array_append_vals(model->stashes[to], going->data, going->len);
    OK(warren_manager_move(model->manager,
                           OPTIONS(move, names[from], names[to], .filter_func = takes_all ? NULL : choose)));
}

static struct warren_error *rank(double *key, void *context G_GNUC_UNUSED, struct warren_state *state) {
    *key = is_chosen(tag_of(state));
    return NULL;
}

static void split(struct model *model) {
    unsigned from = below(STASHES), to = below(30) ? below(STASHES) : DROP;
    GArray *source = model->stashes[from];
    size_t limit = below(2) ? below(12) : source->len - MIN(source->len, below(12));
    bool ranks = !below(4);
    g_autoptr(GArray) going = new_stash();
    if (ranks) sift(source, going, false);
    g_array_append_vals(source, going->data, going->len);
    size_t kept = MIN(limit, source->len);
    g_array_set_size(going, 0);
    if (kept < source->len) g_array_append_vals(going, token_at(source, kept), source->len - kept);
    g_array_set_size(source, kept);
    g_array_append_vals(model->stashes[to], going->data, going->len);
    OK(warren_manager_split(model->manager,
                            OPTIONS(split, .state_ranker = ranks ? rank : NULL, .has_limit = true,
                                    .limit = limit, .from_stash = names[from], .to_stash = names[to])));
}

/* The guest runs some steps before its first fork. */
static struct warren_error *may_step(bool *result, void *context G_GNUC_UNUSED, struct warren_state *state) {
    *result = is_chosen(tag_of(state)) && warren_history_depth(state) - the.project->loaded->block_count < 3;
    return NULL;
}

static void step(struct model *model) {
    unsigned from = below(STASHES), to = below(STASHES);
    g_autoptr(GArray) old = g_steal_pointer(&model->stashes[from]);
    model->stashes[from] = new_stash();
    for (size_t i = 0; i < old->len; i++) {
        struct token token = *token_at(old, i);
        bool steps = is_chosen(token.tag) && token.steps < 3;
        token.steps += steps;
        g_array_append_val(model->stashes[steps ? to : from], token);
    }
    OK(warren_manager_step(model->manager, OPTIONS(step, names[from], names[to], .selector_func = may_step)));
}

static struct warren_error *copy_chosen(struct warren_state_list *result, void *context G_GNUC_UNUSED,
                                        struct warren_state *state) {
    g_autoptr(warren_state) copy = NULL;
    OK(warren_state_list_remove(result, 0, 1));
    if (tag_of(state) % 64 || !is_chosen(tag_of(state))) return NULL;
    OK(warren_state_copy(&copy, state));
    return warren_state_list_append(result, copy);
}

static void apply(struct model *model) {
    unsigned from = below(STASHES), to = (from + 1 + below(STASHES - 1)) % STASHES;
    for (size_t i = 0; i < model->stashes[from]->len; i++) {
        struct token token = *token_at(model->stashes[from], i);
        if (token.tag % 64 == 0 && is_chosen(token.tag)) g_array_append_val(model->stashes[to], token);
    }
    OK(warren_manager_apply(model->manager,
                            OPTIONS(apply, copy_chosen, .stash = names[from], .to_stash = names[to])));
}

/* Through a handle that may have been held across a write. */
static void change(struct model *model, bool is_job) {
    unsigned stash = below(STASHES);
    if (!model->stashes[stash]->len || test.copy.manager) return;
    size_t index = below(model->stashes[stash]->len);
    g_autoptr(warren_state) state = NULL;
    OK(warren_manager_get(&state, model->manager, names[stash], index));
    if (is_job && below(2)) OK(warren_manager_sync(model->manager));
    token_at(model->stashes[stash], index)->tag = ++test.last_tag;
    OK(warren_globals_set(state, "tag", &test.last_tag, sizeof test.last_tag));
}

static void end_model(struct model *model) {
    check(model, true);
    forget(model->manager);
    for (size_t i = 0; i <= DROP; i++) g_array_unref(model->stashes[i]);
    *model = (struct model){0};
}

static void make_or_end_copy(void) {
    if (test.copy.manager) {
        end_model(&test.copy);
        return;
    }
    test.copy = (struct model){copy_of(test.model.manager, !below(4)), .dropped = test.model.dropped};
    for (size_t i = 0; i <= DROP; i++) test.copy.stashes[i] = g_array_copy(test.model.stashes[i]);
}

/* What was synced is there for another client, whatever has happened to the coordinator. */
static void restart(struct model *model) {
    if (below(2)) OK(warren_manager_sync(model->manager));
    start_coordinator();
    OK(warren_manager_sync(model->manager));
    struct model other = *model;
    other.manager = attached_to(warren_manager_job(model->manager));
    check(&other, true);
    forget(other.manager);
    assert_non_null(strstr(command(LIST("check")), "sound"));
}

static void play(const char *coordinator, unsigned rounds) {
    struct warren_stash_content stashes[STASHES];
    for (size_t i = 0; i < STASHES; i++) stashes[i] = (struct warren_stash_content){.name = names[i]};
    test.random = seeded_random();
    test.model.manager = manager_with(
        OPTIONS(manager, .stashes = stashes, .stash_count = STASHES, .coordinator = coordinator));
    for (size_t i = 0; i <= DROP; i++) test.model.stashes[i] = new_stash();
    for (unsigned round = 0; round < rounds; round++) {
        struct model *model = test.copy.manager && !below(3) ? &test.copy : &test.model;
        test.divisor = (uint32_t[]){2, 3, 50, 700}[below(4)];
        if (round % 150 == 0) populate(model, LARGE);
        switch (below(12)) {
        case 0: populate(model, below(70)); break;
        case 1: step(model); break;
        case 2: apply(model); break;
        case 3: change(model, coordinator); break;
        case 4: make_or_end_copy(); break;
        case 5:
        case 6:
        case 7: split(model); break;
        default: move(model);
        }
        if (model->manager) check(model, false);
        if (coordinator && !below(5)) OK(warren_manager_sync(test.model.manager));
        if (coordinator && round % 100 == 99) restart(&test.model);
        g_ptr_array_set_size(the.memory, 0);
    }
    if (test.copy.manager) end_model(&test.copy);
    end_model(&test.model);
    g_rand_free(test.random);
    assert_int_equal(the.project->states.length, 0);
}

static void random_calls_agree_with_arrays(void **unused G_GNUC_UNUSED) { play(NULL, seeded_rounds(600)); }
static void random_calls_survive_restarts(void **unused G_GNUC_UNUSED) {
    play(start_coordinator(), seeded_rounds(300));
}

int main(void) {
    the.source = MANAGED_SOURCE;
    const struct CMUnitTest tests[] = {
        MANAGING_TEST(random_calls_agree_with_arrays),
        MANAGING_TEST(random_calls_survive_restarts),
    };
    return cmocka_run_group_tests(tests, build_guest, remove_guest);
}
