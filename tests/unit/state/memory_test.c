/* Random accesses, mappings, forks, round trips and merges, beside plain arrays that hold what the bytes
 * should be. */
#include "tests/unit/seeded.h"
#include "worker/state/access.h"
#include "worker/state/codec.h"
#include "worker/state/merge.h"

#include <cmocka.h>

enum { PAGES = 12, SIZE = PAGES * PAGE_BYTES, STATES = 4, VARIABLES = 16, FILE_SIZE = 2 * PAGE_BYTES + 100 };
#define BASE UINT64_C(0x7ffe0003a000) /* the pages straddle a large power of two */

struct twin {
    struct state *state;
    uint8_t bytes[SIZE]; /* under the model */
};

struct world {
    GRand *random;
    struct arch arch;
    struct driver *driver;
    struct machine *machine;
    struct blob_set *blobs;
    const struct blob *file;
    struct state_codec *codec;
    struct twin twins[STATES];
};

static unsigned below(struct world *world, unsigned limit) { return seeded_below(world->random, limit); }

/* Mostly near a page's edge. */
static unsigned some_offset(struct world *world, unsigned size) {
    unsigned offset = below(world, PAGES) * PAGE_BYTES + below(world, below(world, 4) ? 40 : PAGE_BYTES) - 20;
    return MIN(offset, SIZE - size);
}

static struct value some_value(struct world *world) {
    struct value value = value_of((uint64_t)g_rand_int(world->random) << below(world, 33));
    for (unsigned parts = below(world, 3); parts > 0; parts--)
        value = value_apply(world->machine->pool, below(world, 2) ? OP_MUL : OP_XOR, 8U << below(world, 4),
                            value, driver_variable(world->driver, below(world, VARIABLES)));
    return value;
}

static uint64_t get_number(const struct world *world, const uint8_t *bytes, unsigned size) {
    uint64_t bits = 0;
    for (unsigned i = 0; i < size; i++) bits = bits << 8 | bytes[world->arch.big_endian ? i : size - 1 - i];
    return bits;
}

static void put_number(const struct world *world, uint8_t *bytes, unsigned size, uint64_t bits) {
    for (unsigned i = 0; i < size; i++)
        bytes[world->arch.big_endian ? size - 1 - i : i] = (uint8_t)(bits >> 8 * i);
}

static void store(struct world *world, uint8_t *bytes) {
    unsigned size = 1 + below(world, 8), offset = some_offset(world, size);
    struct value value = some_value(world);
    uint64_t bits = machine_evaluate(world->machine, value);
    access_store(world->machine, value_of(BASE + offset), size, value);
    put_number(world, bytes + offset, size, bits);
}

static void load(struct world *world, uint8_t *bytes) {
    unsigned size = 1 + below(world, 8), offset = some_offset(world, size);
    uint64_t bits = get_number(world, bytes + offset, size);
    assert_int_equal(
        machine_evaluate(world->machine, access_load(world->machine, value_of(BASE + offset), size)), bits);
}

/* Through an address of sixteen values. */
static void store_and_load_indexed(struct world *world, uint8_t *bytes) {
    unsigned size = 1U << below(world, 4), stride = 1U << below(world, 4),
             offset = some_offset(world, 16 * 8 + size);
    struct expr_pool *pool = world->machine->pool;
    struct value index =
        value_extract(pool, driver_variable(world->driver, below(world, VARIABLES)), below(world, 5), 4);
    struct value address =
        value_add(pool, 64, value_apply(pool, OP_MUL, 64, index, value_of(stride)), value_of(BASE + offset));
    uint8_t *chosen = bytes + machine_evaluate(world->machine, address) - BASE;
    uint64_t bits = get_number(world, chosen, size);
    assert_int_equal(machine_evaluate(world->machine, access_load(world->machine, address, size)), bits);
    struct value value = some_value(world);
    bits = machine_evaluate(world->machine, value);
    access_store(world->machine, address, size, value);
    put_number(world, chosen, size, bits);
}

static void copy(struct world *world, uint8_t *bytes) {
    unsigned size = below(world, below(world, 8) ? 50 : 3 * PAGE_BYTES), to = some_offset(world, size),
             from = some_offset(world, size);
    access_copy(world->machine, BASE + to, BASE + from, size);
    memmove(bytes + to, bytes + from, size);
}

static void fill(struct world *world, uint8_t *bytes) {
    struct value byte = some_value(world);
    unsigned size = below(world, byte.expr ? 50 : 7 * PAGE_BYTES), offset = some_offset(world, size);
    access_fill(world->machine, BASE + offset, byte, size);
    memset(bytes + offset, (uint8_t)machine_evaluate(world->machine, byte), size);
}

static void remap(struct world *world, uint8_t *bytes) {
    unsigned first = below(world, PAGES), size = (1 + below(world, MIN(4U, PAGES - first))) * PAGE_BYTES;
    struct region region = {BASE + first * PAGE_BYTES,
                            BASE + first * PAGE_BYTES + size,
                            PERMIT_READ,
                            0,
                            below(world, 2) ? world->file : NULL,
                            0};
    access_unmap(world->machine, region.start, region.end);
    assert_int_equal(access_extent(world->machine, BASE, SIZE, 0), first * PAGE_BYTES);
    assert_false(access_protect(world->machine, BASE, BASE + SIZE, 0));
    access_map(world->machine, region);
    assert_int_equal(access_extent(world->machine, BASE, SIZE, PERMIT_WRITE), first * PAGE_BYTES);
    assert_true(access_protect(world->machine, BASE, BASE + SIZE, PERMIT_READ | PERMIT_WRITE));
    memset(bytes + first * PAGE_BYTES, 0, size);
    if (region.file) memcpy(bytes + first * PAGE_BYTES, world->file->data, MIN(size, (unsigned)FILE_SIZE));
}

static void compare_all(struct world *world, uint8_t *bytes) {
    for (unsigned offset = 0; offset < SIZE; offset += 8) {
        uint64_t bits = machine_evaluate(world->machine, access_peek(world->machine, BASE + offset, 8));
        assert_int_equal(bits, get_number(world, bytes + offset, 8));
    }
}

static void round_trip(struct world *world, struct twin *twin) {
    struct arena arena = {0};
    g_autoptr(GArray) citations = g_array_new(false, false, sizeof(struct citation));
    ProtobufCBinaryData record = state_encode(world->codec, twin->state, citations, &arena);
    for (unsigned i = 0; i < citations->len; i++) {
        ProtobufCBinaryData data = g_array_index(citations, struct citation, i).data;
        if (data.len) blob_set_add(world->blobs, g_bytes_new(data.data, data.len));
    }
    state_free(twin->state);
    /* A new codec has to load the checkpoint too. */
    state_codec_free(world->codec);
    world->codec = state_codec_new(world->driver, world->blobs);
    g_autoptr(GError) error = NULL;
    twin->state = state_decode(world->codec, record.data, record.len, citations, &error);
    if (error) fail_msg("%s", error->message);
    arena_release(&arena);
}

static void collect(struct world *world) {
    world->driver->memory.mark_epoch++;
    solver_forget(world->driver->solver);
    state_codec_mark(world->codec);
    for (unsigned i = 0; i < STATES; i++) state_mark(world->twins[i].state, world->machine->pool);
    expr_sweep(world->machine->pool);
}

static int set_up_in_order(void **context, bool big_endian) {
    struct world *world = *context = g_new0(struct world, 1);
    world->random = seeded_random();
    world->arch = arch_amd64;
    world->arch.big_endian = big_endian;
    world->driver = driver_new(&world->arch);
    world->machine = &world->driver->machine;
    world->blobs = blob_set_new(NULL, NULL);
    uint8_t file[FILE_SIZE];
    for (size_t i = 0; i < sizeof file; i++) file[i] = (uint8_t)g_rand_int(world->random);
    world->file = blob_set_add(world->blobs, g_bytes_new(file, sizeof file));
    world->codec = state_codec_new(world->driver, world->blobs);
    struct state *first = state_new(&arch_amd64, &world->driver->memory, world->driver->solver);
    first->phase = PHASE_RUNNING;
    memory_map(&first->memory,
               (struct region){.start = BASE, .end = BASE + SIZE, .permissions = PERMIT_READ | PERMIT_WRITE});
    for (unsigned i = 0; i < VARIABLES; i++) {
        /* Two values each, so that the model is not the same in every variable and pins none. */
        uint8_t allowed[32] = {0};
        allowed[below(world, 16)] = allowed[16 + below(world, 16)] = (uint8_t)(1U << below(world, 8));
        path_declare(first->path, 1, allowed);
    }
    first->variable_count = VARIABLES;
    for (unsigned i = 0; i < STATES; i++) world->twins[i].state = i ? state_copy(first) : first;
    return 0;
}

static int set_up(void **context) { return set_up_in_order(context, false); }
static int set_up_big_endian(void **context) { return set_up_in_order(context, true); }

static int tear_down(void **context) {
    struct world *world = *context;
    if (world->driver->state) return 0; /* the test has failed halfway */
    for (unsigned i = 0; i < STATES; i++) state_free(world->twins[i].state);
    state_codec_free(world->codec);
    driver_free(world->driver);
    blob_set_free(world->blobs);
    g_rand_free(world->random);
    g_free(world);
    return 0;
}

static void test_memories_agree_with_arrays(void **context) {
    static void (*const actions[])(struct world *, uint8_t *) = {
        store, store, store, store, load, load, load, load, copy, copy, fill, remap, store_and_load_indexed};
    struct world *world = *context;
    if (_setjmp(world->driver->unwind)) fail_msg("an access faulted");
    for (unsigned round = seeded_rounds(400); round > 0; round--) {
        struct twin *twin = &world->twins[below(world, STATES)], *other = &world->twins[below(world, STATES)];
        driver_enter(world->driver, twin->state);
        for (unsigned left = below(world, 30); left > 0; left--)
            actions[below(world, G_N_ELEMENTS(actions))](world, twin->bytes);
        if (below(world, 4) == 0) compare_all(world, twin->bytes);
        twin->state = driver_leave(world->driver);
        if (below(world, 3) == 0) round_trip(world, twin);
        if (below(world, 8) == 0) collect(world);
        if (other == twin || below(world, 3)) continue;
        state_free(other->state);
        other->state = state_copy(twin->state);
        memcpy(other->bytes, twin->bytes, SIZE);
    }
}

/* Makes the running state assume the condition's other side, if its model is not on that side already. */
static void follow(struct world *world, struct value condition, bool wanted) {
    bool holds = machine_decide(world->machine, condition);
    struct state *sibling = g_ptr_array_steal_index(world->driver->siblings, 0);
    if (holds != wanted) {
        state_free(driver_leave(world->driver));
        driver_enter(world->driver, g_steal_pointer(&sibling));
    }
    state_free(sibling);
}

static void test_a_merged_state_holds_either_side(void **context) {
    struct world *world = *context;
    if (_setjmp(world->driver->unwind)) fail_msg("an access faulted");
    struct twin *start = &world->twins[0], *sides = &world->twins[1];
    driver_enter(world->driver, start->state);
    struct value condition =
        value_eq(world->machine->pool,
                 driver_variable(world->driver, driver_symbol(world->driver, "side", 1)), value_of('x'));
    for (unsigned i = 0; i < 200; i++) store(world, start->bytes);
    driver_using_symbol(world->driver);
    start->state = driver_leave(world->driver);
    for (unsigned round = seeded_rounds(40); round > 0; round--) {
        for (unsigned side = 0; side < 2; side++) {
            state_free(sides[side].state);
            memcpy(sides[side].bytes, start->bytes, SIZE);
            driver_enter(world->driver, state_copy(start->state));
            follow(world, condition, side);
            for (unsigned left = below(world, 20); left > 0; left--) store(world, sides[side].bytes);
            sides[side].state = driver_leave(world->driver);
        }
        assert_true(state_merge(sides[0].state, sides[1].state, &arch_amd64, world->machine->pool));
        for (unsigned side = 0; side < 2; side++) {
            driver_enter(world->driver, state_copy(sides[0].state));
            follow(world, condition, side);
            compare_all(world, sides[side].bytes);
            state_free(driver_leave(world->driver));
        }
    }
}

static void test_different_pointers_are_not_merged(void **context) {
    struct world *world = *context;
    world->twins[0].state->registers[arch_amd64.calls.result] = value_of(BASE);
    world->twins[1].state->registers[arch_amd64.calls.result] = value_of(BASE + 1);
    assert_false(
        state_merge(world->twins[0].state, world->twins[1].state, &arch_amd64, world->machine->pool));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_memories_agree_with_arrays, set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_a_merged_state_holds_either_side, set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_memories_agree_with_arrays, set_up_big_endian, tear_down),
        cmocka_unit_test_setup_teardown(test_a_merged_state_holds_either_side, set_up_big_endian, tear_down),
        cmocka_unit_test_setup_teardown(test_different_pointers_are_not_merged, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
