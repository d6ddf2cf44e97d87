/* A saved history, whatever has become of it, loads into one that is bounded and in order. */
#include "client/cli/http/history.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    json_t *saved = json_loadb((const char *)data, size, 0, NULL);
    struct history *history = history_from_json(saved);
    json_t *loaded = history_to_json(history), *times = json_object_get(loaded, "milliseconds");
    assert(json_array_size(times) <= HISTORY_POINTS);
    for (size_t i = 1; i < json_array_size(times); i++)
        assert(json_integer_value(json_array_get(times, i - 1)) <=
               json_integer_value(json_array_get(times, i)));
    json_decref(loaded);
    json_decref(saved);
    history_free(history);
    return 0;
}
