/* Checks that the rows of a store agree with each other: that every listed state exists and is listed once,
 * that counts are right, and that every blob is whole and cited as often as its header says.
 *
 * It sees each row once, in a snapshot's order, and needs memory only for each job and list. */
#pragma once

#include "coordinator/store/store.h"

struct audit;

struct audit_totals {
    uint64_t jobs, states, blobs, bytes;
};

struct audit *audit_new(void);
void audit_free(struct audit *audit);
bool audit_row(struct audit *audit, enum table table, const struct row *row, GError **error);
bool audit_finish(struct audit *audit, struct audit_totals *totals, GError **error);
