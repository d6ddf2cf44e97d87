#include "client/cli/http/history.h"

#include "client/cli/json.h"

enum { FIRST_STEP_MILLISECONDS = 500 };

struct point {
    int64_t milliseconds;
    uint64_t values[HISTORY_SERIES];
};

struct history {
    GArray *points;
    GPtrArray *names;
    int64_t step; /* all points but the latest are about this far apart, or more */
};

struct history *history_new(void) {
    struct history *history = g_new(struct history, 1);
    *history = (struct history){g_array_new(false, false, sizeof(struct point)),
                                g_ptr_array_new_with_free_func(g_free), FIRST_STEP_MILLISECONDS};
    return history;
}

void history_free(struct history *history) {
    if (!history) return;
    g_array_unref(history->points);
    g_ptr_array_unref(history->names);
    g_free(history);
}

static struct point *point_at(const struct history *history, size_t index) {
    return &g_array_index(history->points, struct point, index);
}

/* So that half as many points as it may have would cover its span. */
static void fit_step(struct history *history) {
    guint count = history->points->len;
    int64_t span =
        count ? point_at(history, count - 1)->milliseconds - point_at(history, 0)->milliseconds : 0;
    history->step = MAX(history->step, span / (HISTORY_POINTS / 2));
}

static void thin_out(struct history *history) {
    for (size_t i = 1; i < HISTORY_POINTS / 2; i++) *point_at(history, i) = *point_at(history, 2 * i);
    g_array_set_size(history->points, HISTORY_POINTS / 2);
    fit_step(history);
}

void history_advance(struct history *history, int64_t milliseconds) {
    guint count = history->points->len;
    while (count && point_at(history, count - 1)->milliseconds > milliseconds) count--;
    g_array_set_size(history->points, count);
    if (count >= 2 &&
        point_at(history, count - 1)->milliseconds - point_at(history, count - 2)->milliseconds <
            history->step)
        g_array_set_size(history->points, count - 1);
    else if (count == HISTORY_POINTS)
        thin_out(history);
    struct point point = {.milliseconds = milliseconds};
    g_array_append_val(history->points, point);
}

void history_set(struct history *history, const char *name, uint64_t value) {
    guint index;
    if (!g_ptr_array_find_with_equal_func(history->names, name, g_str_equal, &index)) {
        if ((index = history->names->len) == HISTORY_SERIES) return;
        g_ptr_array_add(history->names, g_strdup(name));
    }
    point_at(history, history->points->len - 1)->values[index] = value;
}

json_t *history_to_json(const struct history *history) {
    json_t *times = json_array(), *series = json_object();
    for (guint i = 0; history && i < history->points->len; i++)
        json_array_append_new(times, json_integer(point_at(history, i)->milliseconds));
    for (guint index = 0; history && index < history->names->len; index++) {
        json_t *values = json_array();
        for (guint i = 0; i < history->points->len; i++)
            json_array_append_new(values, json_integer((json_int_t)point_at(history, i)->values[index]));
        json_object_set_new(series, history->names->pdata[index], values);
    }
    return json_pack("{so so}", "milliseconds", times, "series", series);
}

struct history *history_from_json(json_t *value) {
    struct history *history = history_new();
    json_t *times = json_object_get(value, "milliseconds"), *series = json_object_get(value, "series"),
           *values;
    for (size_t i = 0; i < MIN(json_array_size(times), (size_t)HISTORY_POINTS); i++) {
        history_advance(history, MAX(json_integer_value(json_array_get(times, i)), 0));
        const char *name;
        json_object_foreach(series, name, values) {
            history_set(history, name, json_integer_value(json_array_get(values, i)));
        }
    }
    fit_step(history);
    return history;
}
