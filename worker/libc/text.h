/* Bytes whose number may be symbolic, on their way from where they were scanned or formatted. */
#pragma once

#include "worker/libc/summary.h"

#define NO_LIMIT MINUS_ONE

struct cell {
    struct value byte;
    struct value present; /* a truth value */
};

/* Grows in scratch memory. A zeroed struct is empty. */
struct cell_list {
    struct cell *cells;
    size_t count, room;
};

void cell_list_add(struct machine *machine, struct cell_list *list, struct cell cell);
void cells_reverse(struct cell *cells, size_t count);

/* `plain` bytes that are still in memory and are all there, followed by cells in scratch memory. On any input
 * the cells that are present are the first ones, or the last ones if the text is right-aligned. */
struct text {
    uint64_t address, plain;
    struct cell *cells;
    size_t count;
    struct value length;
    bool is_right_aligned; /* such a text has no plain bytes */
};

static inline struct text text_of_memory(uint64_t address, uint64_t size) {
    return (struct text){.address = address, .plain = size, .length = value_of(size)};
}
static inline uint64_t text_capacity(const struct text *text) { return text->plain + text->count; }

/* Has room for `count` cells, which the caller fills. */
struct text text_new(struct machine *machine, size_t count, struct value length);
struct text text_of_string(struct machine *machine, const char *string);
struct text text_of_byte(struct machine *machine, struct value byte, struct value present);
struct text text_repeat(struct machine *machine, struct value byte, struct value count);

/* The same text with no plain bytes. */
struct text text_in_cells(struct machine *machine, struct text text);
/* The text where `condition` holds, and an empty one elsewhere. */
struct text text_only_if(struct machine *machine, struct text text, struct value condition);
/* The text followed by a zero byte. It is not right-aligned. */
struct text text_terminate(struct machine *machine, struct text text);

/* Makes cell i what cell i + `distance` was; those from beyond the end are absent. */
void cells_shift(struct machine *machine, struct cell *cells, size_t count, struct value distance);

/* Stores the text `offset` bytes after `address`, leaving out what would be `limit` or more bytes after it.
 * The address is the guest's, or is private. */
void text_store_at(struct machine *machine, uint64_t address, struct value offset, struct value limit,
                   struct text text);
static inline void text_store(struct machine *machine, uint64_t address, struct text text) {
    text_store_at(machine, address, value_of(0), NO_LIMIT, text);
}

/* For functions that take no limit. If the text, stored at `address`, might run over a pointer or the stack's
 * canary, forks on whether it does. The inputs that fit then go on with those words still concrete. */
struct text text_split_overflow(struct machine *machine, uint64_t address, struct text text);
