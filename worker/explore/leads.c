#include "worker/explore/leads.h"

#include <glib.h>
#include <string.h>

enum { MAX_DISTANCE = 4096, MAX_FREE_FORKS = 8, LOOKAHEAD = 3 };

void leads_release(struct leads *leads) {
    while (leads->count) twig_hold(&leads->latest[--leads->count].twig, NULL);
}

static bool set_record(struct leads *leads, uint64_t key, uint32_t distance, struct twig *twig,
                       uint32_t origin) {
    uint32_t record = key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - LEADS_RECORD_BITS);
    if (distance <= leads->records[record] || distance > MAX_DISTANCE) return false;
    leads->records[record] = (uint16_t)distance;
    unsigned replaced = 0;
    while (replaced < MIN(leads->count, LEADS_KEPT - 1) && leads->latest[replaced].record != record)
        replaced++;
    leads->count = MAX(leads->count, replaced + 1);
    struct lead lead = {leads->latest[replaced].twig, record, origin};
    twig_hold(&lead.twig, twig);
    memmove(leads->latest + 1, leads->latest, replaced * sizeof lead);
    leads->latest[0] = lead;
    return true;
}

bool leads_note(struct leads *leads, struct stretch *stretch, uint64_t place, struct twig *twig,
                uint32_t origin) {
    uint64_t key = stretch->place * UINT64_C(0xff51afd7ed558ccd) + place;
    bool leads_now = set_record(leads, key, stretch->since_fork, twig, origin);
    if (place != stretch->place) {
        if (stretch->since_arrival > stretch->since_fork)
            leads_now |= set_record(leads, ~key, stretch->since_arrival, twig, origin);
        *stretch = (struct stretch){.place = place};
    }
    stretch->since_fork = 0;
    stretch->forks++;
    return leads_now;
}

/* Takes a number below `limit` out of `*random`. */
static unsigned draw(uint64_t *random, unsigned limit) {
    unsigned number = *random % limit;
    *random /= limit;
    return number;
}

/* The same, but each magnitude is about as likely as another. */
static unsigned draw_low(uint64_t *random, unsigned limit) {
    unsigned bound = 1U << draw(random, g_bit_storage(limit - 1) + 1);
    return draw(random, MIN(bound, limit));
}

struct entry *leads_choose(const struct leads *leads, const uint64_t random[2], struct script *script) {
    if (!leads->count) return NULL;
    uint64_t dice = random[0];
    const struct lead *lead = &leads->latest[draw_low(&dice, leads->count)];
    const struct twig *sides[LEADS_FORKS_BACK + 2], *from = NULL, *twig = lead->twig;
    unsigned count = 0, after_origin = 0;
    for (unsigned back = 0; twig && back < LEADS_FORKS_BACK; back++, from = twig, twig = twig->parent) {
        script->ways[back] = twig->way;
        for (unsigned i = 0; i < 2; i++)
            if (twig->children[i] && twig->children[i] != from) sides[count++] = twig->children[i];
        if (twig->depth >= lead->origin) after_origin = count;
    }
    if (!count) return NULL;
    /* Input is mostly compared in the order in which it was read, so the next mistake is often a little after
     * the one that this lead has mended. */
    const struct twig *side = after_origin && draw(&dice, 3) == 0
                                  ? sides[after_origin - 1 - draw_low(&dice, after_origin)]
                                  : sides[draw(&dice, count)];
    /* The dive replaces a few of the lead's forks by a few of its own. */
    unsigned later = lead->twig->depth + 1 - side->depth, replaced = 1 + draw_low(&dice, MAX_FREE_FORKS);
    script->left = later - MIN(later, replaced);
    script->free_forks = draw_low(&dice, MAX_FREE_FORKS);
    return twig_descend(side, random[1]);
}

int script_follow(struct script *script, uint64_t first_way, uint64_t second_way) {
    if (script->free_forks) {
        script->free_forks--;
        return -1;
    }
    for (unsigned ahead = 1; ahead <= MIN(script->left, LOOKAHEAD); ahead++) {
        uint32_t way = script->ways[script->left - ahead];
        if (way != (uint32_t)first_way && way != (uint32_t)second_way) continue;
        script->left -= ahead;
        return way != (uint32_t)first_way;
    }
    return -1;
}
