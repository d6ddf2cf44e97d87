/* Counts through the assignments of some variables of a query, from their present values on. */
#pragma once

#include "worker/solver/query.h"

enum { ODOMETER_MAX_WHEELS = 24 };

/* It is empty once `count` is 0. The first wheel turns fastest. */
struct odometer {
    uint32_t nodes[ODOMETER_MAX_WHEELS];
    unsigned sizes[ODOMETER_MAX_WHEELS], positions[ODOMETER_MAX_WHEELS];
    uint8_t members[ODOMETER_MAX_WHEELS][BYTESET_END];
    unsigned count;
};

static inline void odometer_add(struct odometer *odometer, const struct query *query, uint32_t node,
                                struct byteset set) {
    unsigned wheel = odometer->count++;
    odometer->nodes[wheel] = node;
    odometer->sizes[wheel] = odometer->positions[wheel] = 0;
    BYTESET_EACH (value, &set) {
        if (value == query->variables.items[node].value) odometer->positions[wheel] = odometer->sizes[wheel];
        odometer->members[wheel][odometer->sizes[wheel]++] = (uint8_t)value;
    }
}

static inline uint8_t odometer_value(const struct odometer *odometer, unsigned wheel) {
    return odometer->members[wheel][odometer->positions[wheel]];
}

/* Returns the last wheel that has moved. */
static inline unsigned odometer_turn(struct odometer *odometer) {
    for (unsigned wheel = 0; wheel < odometer->count; wheel++) {
        if (++odometer->positions[wheel] < odometer->sizes[wheel]) return wheel;
        odometer->positions[wheel] = 0;
    }
    return odometer->count - 1;
}

/* Puts the next assignments into the variables' lanes. */
static inline void odometer_fill(struct odometer *odometer, struct tape *tape) {
    uint64_t *lanes[ODOMETER_MAX_WHEELS];
    for (unsigned wheel = 0; wheel < odometer->count; wheel++)
        lanes[wheel] = tape_lanes(tape, odometer->nodes[wheel]);
    for (unsigned lane = 0; lane < TAPE_LANES; lane++) {
        for (unsigned wheel = 0; wheel < odometer->count; wheel++)
            lanes[wheel][lane] = odometer_value(odometer, wheel);
        odometer_turn(odometer);
    }
}
