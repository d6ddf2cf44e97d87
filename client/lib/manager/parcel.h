/* States to the form in which workers report them, and back. */
#pragma once

#include "client/lib/api/handles.h"

struct parcel_item {
    struct warren_state *state;
    Pb__Category category;
    const struct warren_error *error; /* of an error record; or NULL */
};

struct parcel {
    struct warren_project *project;
    Pb__JobSpec spec;
    struct plan plan;
    struct report *report;
};

/* It must not be moved afterwards. */
void parcel_init(struct parcel *parcel, struct warren_project *project);
void parcel_release(struct parcel *parcel);
/* The first of the items, or more while they are small, with every blob that they need but the job's files.
 * The result is borrowed until the next call, and borrows from the items. */
Pb__SimSuccessors *parcel_pack(struct parcel *parcel, const struct parcel_item *items, size_t count);

/* A copy of as much as the next two need. */
Pb__Successor *parcel_keep(const struct client_state *state, struct arena *arena);
/* `fetch` gives the blobs that the record needs. A path of which only the outcome was kept is run again. */
struct warren_error *parcel_open(struct warren_state **state, struct warren_project *project,
                                 const Pb__Successor *stored, blob_fetcher *fetch, void *context);
/* The owned error of a state whose category is ERRORED. */
struct warren_error *parcel_error(const Pb__Summary *summary);
