/* Checking and copying a whole store. The coordinator only hands out its rows: the work is done here, and a
 * client's key gives no way to write files on the coordinator's host. */
#include "client/lib/internal.h"

#include "coordinator/stash/audit.h"

enum { COPY_BATCH_BYTES = 16 << 20 };

/* `copy` may be NULL. */
static bool take_page(const Pb__SnapshotPage *page, struct audit *audit, struct store *copy, GError **error) {
    for (size_t i = 0; i < page->n_rows; i++) {
        const Pb__SnapshotRow *sent = page->rows[i];
        struct row row = {.value = sent->value};
        if (sent->table >= TABLE_COUNT || !sent->key.len || !key_parse(&row.key, sent->key))
            return error_set(error, ERROR_DAMAGED, "the store has a record of no known kind");
        if (!audit_row(audit, sent->table, &row, error)) return false;
        if (copy) store_put(copy, sent->table, &row.key, row.value.data, row.value.len);
    }
    if (!copy || (page->more && store_batch_size(copy) < COPY_BATCH_BYTES && !store_failed(copy)))
        return true;
    return store_commit(copy, error);
}

static bool read_pages(struct client *client, struct audit *audit, struct store *copy, GError **error) {
    SCOPED_ARENA(arena);
    Pb__ReadSnapshot read = PB__READ_SNAPSHOT__INIT;
    for (bool has_more = true; has_more; arena_reset(&arena)) {
        const Pb__Reply *reply = client_tell(client, &REQUEST(read_snapshot, READ_SNAPSHOT, &read),
                                             PB__REPLY__BODY_SNAPSHOT_PAGE, &arena, error);
        if (!reply || !take_page(reply->snapshot_page, audit, copy, error)) return false;
        read.snapshot = reply->snapshot_page->snapshot;
        has_more = reply->snapshot_page->more;
    }
    return true;
}

static bool read_store(struct client *client, struct store *copy, struct client_census *census,
                       GError **error) {
    struct audit *audit = audit_new();
    struct audit_totals totals = {0};
    bool is_sound = read_pages(client, audit, copy, error) && audit_finish(audit, &totals, error);
    audit_free(audit);
    *census = (struct client_census){totals.jobs, totals.states, totals.blobs, totals.bytes};
    return is_sound;
}

bool client_check(struct client *client, struct client_census *census, GError **error) {
    return read_store(client, NULL, census, error);
}

bool client_backup(struct client *client, const char *path, struct client_census *census, GError **error) {
    struct store *copy = store_open(path, STORE_CREATE, error);
    if (!copy) return false;
    bool is_done = read_store(client, copy, census, error) && store_make_durable(copy, error);
    if (is_done)
        store_close(copy);
    else
        store_destroy(copy);
    return is_done;
}
