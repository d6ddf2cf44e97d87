/* A trail is the list of choices that one input made, from some state on.
 *
 * A state that has a trail does not run. It stands for all the siblings along it at once: for each open step,
 * the inputs that make the earlier choices but not that one. So a path of n forks is stored in one record
 * of size n, and not in n of them. A sibling is made when its turn comes, and runs again from the trail's
 * start, where its constraints decide the choices up to its own. */
#pragma once

#include "proto/state.pb-c.h"
#include "worker/state/state.h"

struct trail_step {
    const struct expr *condition;
    uint64_t place;          /* where the other side goes on; or with TRAIL_WITHIN, the step that forked */
    uint32_t variable_count; /* of the path by then */
    bool holds, is_open;
};
#define TRAIL_WITHIN (UINT64_C(1) << 63)

struct trail {
    GArray *steps;     /* struct trail_step */
    GByteArray *model; /* the input: a value for each variable */
    /* While it is made: a symbolic address is one more choice, unless it indexes a fixed table. */
    bool splits_addresses;
};

struct trail *trail_new(void);
/* Accepts NULL, as does trail_mark. */
void trail_free(struct trail *trail);
void trail_mark(const struct trail *trail, struct expr_pool *pool);
static inline struct trail_step *trail_step(const struct trail *trail, size_t index) {
    return &g_array_index(trail->steps, struct trail_step, index);
}
/* Takes the values of the variables that the model still lacks. */
void trail_extend_model(struct trail *trail, const struct path *path);

/* The owned sibling at one step of the state's trail. Its path is pending, with the trail's model. */
struct state *trail_sibling(const struct state *state, size_t index, struct expr_pool *pool);
/* Replaces the state's trail, if it has one, by a pending condition that admits the same inputs. */
void trail_fold(struct state *state, struct expr_pool *pool);

Pb__Trail *trail_write(const struct trail *trail, struct expr_writer *writer, struct arena *arena);
/* Gives the trail to the state. False if the message is damaged. */
bool trail_read(struct state *state, const Pb__Trail *message, const struct expr_nodes *nodes);
