#include "client/cli/http/history.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include <cmocka.h>

enum { HOUR = 3600, THREE_DAYS = 72 * HOUR };

static json_int_t item(const json_t *array, size_t index) {
    return json_integer_value(json_array_get(array, index));
}

/* Its one quantity is the square of the time in seconds. */
static void check_spans_evenly(const struct history *history, json_int_t seconds) {
    json_t *value = history_to_json(history), *times = json_object_get(value, "milliseconds");
    const json_t *squares = json_object_get(json_object_get(value, "series"), "square");
    size_t count = json_array_size(times);
    assert_in_range(count, HISTORY_POINTS / 4, HISTORY_POINTS);
    assert_int_equal(item(times, 0), 0);
    assert_int_equal(item(times, count - 1), seconds * 1000);
    for (size_t i = 1; i < count; i++) {
        assert_in_range(item(times, i) - item(times, i - 1), 1, seconds * 1000 / 100);
        assert_int_equal(item(squares, i), item(times, i) / 1000 * (item(times, i) / 1000));
    }
    json_decref(value);
}

static void run_for_three_days(bool restarts) {
    struct history *history = history_new();
    for (int64_t second = 0; second <= THREE_DAYS; second++) {
        history_advance(history, second * 1000);
        history_set(history, "square", second * second);
        if (!second || second % HOUR) continue;
        check_spans_evenly(history, second);
        if (!restarts) continue;
        json_t *saved = history_to_json(history);
        history_free(history);
        history = history_from_json(saved);
        json_decref(saved);
    }
    history_free(history);
}

static void spans_three_days(void **state) {
    (void)state;
    run_for_three_days(false);
}

static void spans_three_days_of_hourly_restarts(void **state) {
    (void)state;
    run_for_three_days(true);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(spans_three_days),
                                       cmocka_unit_test(spans_three_days_of_hourly_restarts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
