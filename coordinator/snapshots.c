/* Handing a client the whole store, a page a round, for a backup or a check. */
#include "coordinator/requests.h"

enum { ROWS_PER_PAGE = 8192 };

struct reader {
    uint64_t id;
    struct snapshot *snapshot;
    int64_t last_read;
};

static void close_reader(struct service *service, struct reader *reader) {
    g_ptr_array_remove_fast(service->snapshots, reader);
    snapshot_close(reader->snapshot);
    g_free(reader);
}

void snapshots_close_idle(struct service *service, int64_t time) {
    for (guint i = service->snapshots->len; i-- > 0;) {
        struct reader *reader = service->snapshots->pdata[i];
        if (reader->last_read < time) close_reader(service, reader);
    }
}

static struct reader *find_reader(struct service *service, uint64_t id, GError **error) {
    for (guint i = 0; i < service->snapshots->len; i++)
        if (((struct reader *)service->snapshots->pdata[i])->id == id) return service->snapshots->pdata[i];
    struct snapshot *snapshot = id ? NULL : snapshot_open(service->options.store);
    if (!snapshot) {
        error_set(error, ERROR_SYSTEM, "%s",
                  id ? "the reading of the store was broken off; try again"
                     : "too many backups and checks are under way");
        return NULL;
    }
    struct reader *reader = g_new(struct reader, 1);
    *reader = (struct reader){.id = (service->options.epoch + ++service->last_snapshot) | (uint64_t)1 << 63,
                              .snapshot = snapshot};
    g_ptr_array_add(service->snapshots, reader);
    return reader;
}

bool snapshots_answer(struct service *service, struct exchange *exchange, GError **error) {
    struct arena *arena = &service->scratch;
    struct reader *reader = find_reader(service, exchange->request->read_snapshot->snapshot, error);
    if (!reader) return false;
    reader->last_read = service->now;
    Pb__SnapshotPage *page = arena_message(arena, &pb__snapshot_page__descriptor);
    page->snapshot = reader->id;
    page->rows = ARENA_NEW(arena, Pb__SnapshotRow *, ROWS_PER_PAGE);
    GError *damage = NULL;
    enum table table = 0;
    struct row row;
    for (size_t bytes = 0; !page->more && snapshot_next(reader->snapshot, &table, &row, &damage);) {
        Pb__SnapshotRow *copy = page->rows[page->n_rows++] =
            arena_message(arena, &pb__snapshot_row__descriptor);
        copy->table = table;
        copy->key = (ProtobufCBinaryData){row.key.size, arena_copy(arena, row.key.bytes, row.key.size)};
        copy->value = (ProtobufCBinaryData){row.value.len, arena_copy(arena, row.value.data, row.value.len)};
        bytes += row.value.len;
        page->more = page->n_rows == ROWS_PER_PAGE || bytes >= PAGE_BYTES;
    }
    if (!page->more) close_reader(service, reader);
    exchange->reply.body_case = PB__REPLY__BODY_SNAPSHOT_PAGE;
    exchange->reply.snapshot_page = page;
    if (damage) g_propagate_error(error, damage);
    return !damage;
}
