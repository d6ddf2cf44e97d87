/* What the files of the store share. */
#pragma once

#include "coordinator/store/folder.h"

#include <lmdb.h>

/* Results beside LMDB's own and errno's. */
enum { RESULT_FAULT = -1, RESULT_CHECKSUM = -2, RESULT_ORDER = -3, RESULT_STALE = -4 };

enum { CHECKSUM_SIZE = 8 };

struct store {
    struct folder folder;
    MDB_env *environment;
    MDB_dbi roots, tables[TABLE_COUNT];
    MDB_txn *batch;
    MDB_cursor *cursors[TABLE_COUNT]; /* of the batch, opened at first use */
    size_t batch_size, failed_batch_size;
    struct commit_times commit_times;
    GError *failure;
    bool is_durable, has_tried_reserve;
};

/* Runs `operation` under a guard. Returns its result, or RESULT_FAULT. */
int store_guarded(int (*operation)(void *context), void *context);
/* Sets `error` for a nonzero result, and returns whether the result is 0. */
bool store_explain(const struct store *store, int result, GError **error);
/* Checks a row that LMDB returned. Call it under a guard. */
int store_verify_row(enum table table, const MDB_val *key, const MDB_val *value, struct row *row);
/* Checks that the batch starts from the last commit. Call it under a guard. */
int store_check_seal(const struct store *store);
/* Reads every row and the list of free pages. */
bool store_verify(struct store *store, GError **error);
