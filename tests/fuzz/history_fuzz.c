#include "client/lib/api/base.h"

#include <assert.h>

/* Whatever is accepted has a stored form that reads back to itself. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    struct companion *history = history_unpack((ProtobufCBinaryData){size, (uint8_t *)data}, &arena);
    if (history) {
        ProtobufCBinaryData first = history->kind->pack(history, &arena);
        struct companion *again = history_unpack(first, &arena);
        assert(again);
        ProtobufCBinaryData second = again->kind->pack(again, &arena);
        assert(first.len == second.len && memcmp(first.data, second.data, first.len) == 0);
        companion_release(again);
    }
    companion_release(history);
    arena_release(&arena);
    return 0;
}
