/* A store that has been cut or damaged is reported, or reads exactly as it was written. */
#include "coordinator/store/store.h"
#include "tests/unit/seeded.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <setjmp.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

enum { ROWS = 600, COMMITS = 6, PAGE = 4096, TRIALS = 300 };

struct sample {
    char *path, *data_path, *mark_path;
    GBytes *data, *older_data, *mark;
};

static GBytes *read_file(const char *path) {
    char *content = NULL;
    size_t size = 0;
    assert_true(g_file_get_contents(path, &content, &size, NULL));
    return g_bytes_new_take(content, size);
}

static void write_file(const char *path, const void *content, size_t size) {
    assert_true(g_file_set_contents_full(path, content, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    assert_int_equal(truncate(path, (off_t)size), 0);
}

static void restore(const char *path, GBytes *bytes) {
    write_file(path, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

static struct key key_of(unsigned row) {
    struct key key = {0};
    key_add(&key, row, sizeof(uint64_t));
    return key;
}

static char *value_of(unsigned row) {
    return g_strnfill(row % 97 ? row % 200 : 9000, (char)('a' + row % 26));
}

static int set_up(void **state) {
    struct sample *sample = *state = g_new0(struct sample, 1);
    sample->path = g_dir_make_tmp("warren-test-XXXXXX", NULL);
    sample->data_path = g_build_filename(sample->path, "data.mdb", NULL);
    sample->mark_path = g_build_filename(sample->path, "warren-store", NULL);
    struct store *store = store_open(sample->path, STORE_SCRATCH, NULL);
    for (unsigned row = 0; row < ROWS; row++) {
        struct key key = key_of(row);
        g_autofree char *value = value_of(row);
        store_put(store, row % TABLE_COUNT, &key, value, strlen(value));
        if (row == ROWS - 1) sample->older_data = read_file(sample->data_path);
        if ((row + 1) % (ROWS / COMMITS) == 0) assert_true(store_commit(store, NULL));
    }
    assert_true(store_make_durable(store, NULL));
    store_close(store);
    sample->data = read_file(sample->data_path);
    sample->mark = read_file(sample->mark_path);
    return 0;
}

static int tear_down(void **state) {
    struct sample *sample = *state;
    g_remove(sample->data_path);
    g_remove(sample->mark_path);
    int result = g_rmdir(sample->path);
    g_free(sample->path);
    g_free(sample->data_path);
    g_free(sample->mark_path);
    g_bytes_unref(sample->data);
    g_bytes_unref(sample->older_data);
    g_bytes_unref(sample->mark);
    g_free(sample);
    return result;
}

/* Returns whether damage was reported. Either way the files must be left as they are. */
static bool is_reported(const struct sample *sample) {
    g_autoptr(GBytes) before = read_file(sample->data_path);
    g_autoptr(GError) error = NULL;
    struct store *store = store_open(sample->path, STORE_ENSURE, &error);
    for (unsigned row = 0; store && row < ROWS; row++) {
        struct key key = key_of(row);
        g_autofree char *expected = value_of(row);
        ProtobufCBinaryData value;
        if (!store_get(store, row % TABLE_COUNT, &key, &value)) {
            assert_true(store_failed(store));
            break;
        }
        assert_int_equal(value.len, strlen(expected));
        assert_memory_equal(value.data, expected, value.len);
    }
    if (store) store_commit(store, &error);
    store_close(store);
    if (error && error->code != ERROR_DAMAGED) fail_msg("%s", error->message);
    g_autoptr(GBytes) after = read_file(sample->data_path);
    assert_true(g_bytes_equal(before, after));
    return error != NULL;
}

static void test_any_cut_is_reported(void **state) {
    const struct sample *sample = *state;
    size_t size = 0;
    const void *data = g_bytes_get_data(sample->data, &size);
    assert_false(is_reported(sample));
    for (size_t cut = 0; cut < size; cut += cut ? PAGE : 100) {
        write_file(sample->data_path, data, cut);
        assert_true(is_reported(sample));
    }
}

static void test_an_older_data_file_is_reported(void **state) {
    const struct sample *sample = *state;
    restore(sample->data_path, sample->older_data);
    assert_int_equal(truncate(sample->data_path, (off_t)g_bytes_get_size(sample->data)), 0);
    assert_true(is_reported(sample));
}

static void test_a_damaged_mark_is_reported(void **state) {
    const struct sample *sample = *state;
    size_t size = g_bytes_get_size(sample->mark);
    for (size_t i = 0; i < size; i++) {
        g_autofree uint8_t *mark = g_memdup2(g_bytes_get_data(sample->mark, NULL), size);
        mark[i] ^= 1;
        write_file(sample->mark_path, mark, size);
        assert_true(is_reported(sample));
    }
}

static void spoil(uint8_t *data, size_t size, GRand *random) {
    uint8_t *page = data + PAGE * (size_t)g_rand_int_range(random, 0, (gint32)(size / PAGE));
    uint8_t bit = 1 << g_rand_int_range(random, 0, 8);
    switch (g_rand_int_range(random, 0, 6)) {
    case 0: memset(page, 0, PAGE); break;
    case 1:
        for (size_t i = 0; i < PAGE; i++) page[i] = g_rand_int(random);
        break;
    case 2:
        memmove(page, data + PAGE * (size_t)g_rand_int_range(random, 0, (gint32)(size / PAGE)), PAGE);
        break;
    case 3: page[g_rand_int_range(random, 0, 32)] ^= bit; break; /* a page's header */
    case 4:
        data[PAGE * g_rand_int_range(random, 0, 2) + g_rand_int_range(random, 0, 152)] ^= bit;
        break; /* the roots */
    default: page[g_rand_int_range(random, 0, PAGE)] ^= bit;
    }
}

static void test_damage_is_reported_or_harmless(void **state) {
    const struct sample *sample = *state;
    size_t size = g_bytes_get_size(sample->data);
    g_autoptr(GRand) random = seeded_random();
    uint32_t trials = seeded_rounds(TRIALS), reported = 0;
    for (uint32_t trial = 0; trial < trials; trial++) {
        g_autofree uint8_t *data = g_memdup2(g_bytes_get_data(sample->data, NULL), size);
        spoil(data, size, random);
        write_file(sample->data_path, data, size);
        reported += is_reported(sample);
    }
    assert_in_range(reported, trials / 5, trials - 1);
}

/* cmocka puts handlers of its own in place of the guard's around each test, so all of this is one. */
static void test_damage(void **state) {
    void (*const parts[])(void **) = {test_any_cut_is_reported, test_an_older_data_file_is_reported,
                                      test_a_damaged_mark_is_reported, test_damage_is_reported_or_harmless};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        set_up(state);
        parts[i](state);
        assert_int_equal(tear_down(state), 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_damage)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
