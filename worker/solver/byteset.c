#include "worker/solver/byteset.h"

#include "worker/solver/atom.h"

unsigned byteset_count(const struct byteset *set) {
    unsigned count = 0;
    for (unsigned i = 0; i < BYTESET_WORDS; i++) count += (unsigned)__builtin_popcountll(set->words[i]);
    return count;
}

static struct byteset values_below(unsigned limit) {
    struct byteset set = {0};
    for (unsigned i = 0; i < BYTESET_WORDS && 64 * i < limit; i++)
        set.words[i] = bits_mask(MIN(limit - 64 * i, 64));
    return set;
}

struct byteset byteset_of_range(struct range range) {
    struct byteset before = values_below(range.start),
                   through = values_below(range_end(range, UINT8_MAX) + 1);
    return range_wraps(range, UINT8_MAX) ? byteset_or(byteset_not(before), through)
                                         : byteset_minus(through, before);
}

struct byteset byteset_from_bytes(const uint8_t *bytes) {
    struct byteset set = {0};
    for (unsigned i = 0; i < BYTESET_BYTES; i++) set.words[i / 8] |= (uint64_t)bytes[i] << i % 8 * 8;
    return set;
}

void byteset_to_bytes(const struct byteset *set, uint8_t *bytes) {
    for (unsigned i = 0; i < BYTESET_BYTES; i++) bytes[i] = (uint8_t)(set->words[i / 8] >> i % 8 * 8);
}

uint8_t byteset_choose(const struct byteset *set) {
    static const uint8_t liked[][2] = {{'a', 'z'}, {'A', 'Z'}, {'0', '9'}, {'!', '~'}, {' ', ' '}, {1, 255}};
    for (size_t i = 0; i < G_N_ELEMENTS(liked); i++) {
        unsigned value = byteset_next(set, liked[i][0]);
        if (value <= liked[i][1]) return (uint8_t)value;
    }
    return 0;
}

struct range byteset_hull(const struct byteset *set) {
    struct byteset others = byteset_not(*set);
    unsigned first = byteset_next(set, 0);
    struct range best = {0, UINT8_MAX};
    for (unsigned member = first; member < BYTESET_END;) {
        unsigned gap = byteset_next(&others, member);
        member = byteset_next(set, gap);
        unsigned start = member < BYTESET_END ? member : first, span = (gap - 1 - start) & UINT8_MAX;
        if (span < best.span) best = (struct range){start, span};
    }
    return best;
}

uint8_t byteset_varying_bits(const struct byteset *set) {
    if (byteset_is_full(*set)) return UINT8_MAX;
    unsigned first = byteset_next(set, 0), varying = 0;
    BYTESET_EACH (value, set) varying |= value ^ first;
    return (uint8_t)varying;
}

const struct expr *byteset_term(struct expr_pool *pool, const struct byteset *set, const struct expr *byte) {
    struct range hull = byteset_hull(set);
    if (byteset_count(set) == hull.span + 1) return atom_term(pool, (struct atom){byte, hull});
    uint64_t table[BYTESET_END];
    for (unsigned value = 0; value < BYTESET_END; value++) table[value] = byteset_has(set, (uint8_t)value);
    return expr_select(pool, byte, 1, table, BYTESET_END);
}
