/* A slot is a lead (a space, a sign or a zero) and then exactly so many digits. The number in it is a plain
 * sum of bytes at known places, which the solver inverts at once, and the text after it has a known place
 * too.
 *
 * Wide slots hold any number, and narrow ones leave room for more of them. A path chooses a width at its
 * first number and keeps it, so the widths multiply the paths just once. */
#include "worker/libc/number.h"
#include "worker/libc/runtime.h"

enum { MAX_ROOM = 64, SHORT_SHARE = 8, MAX_PADDED_SLOT = 24, MAX_SLOTS = 5, ALL_DIGITS = UINT8_MAX };

struct slot {
    bool has_lead;
    unsigned digits;
    uint8_t chosen_digits; /* what the path goes on with; 0 leaves that as it is */
    struct value fits;
};

struct placer {
    struct source *source;
    struct number_syntax syntax;
    uint64_t start;
    struct slot slots[MAX_SLOTS];
    unsigned count;
};

static struct cell digit_at(const struct placer *placer, unsigned offset) {
    struct machine *machine = placer->source->machine;
    struct cell cell = source_cell(placer->source, placer->start + offset, NEVER),
                digit = number_digit(machine, cell.byte, value_of(placer->syntax.base));
    return (struct cell){digit.byte, both(machine, cell.present, digit.present)};
}

static uint64_t greatest_kept(struct number_syntax syntax) {
    return bits_mask(syntax.kept_bits - syntax.is_signed);
}

static struct value fills(const struct placer *placer, struct slot slot) {
    struct machine *machine = placer->source->machine;
    struct value fits = placer->source->wanted;
    if (slot.has_lead) {
        struct byte_set leads =
            byte_set_of_ranges(placer->syntax.is_signed ? RANGES_SPACE "00--" : RANGES_SPACE "00");
        struct cell lead = source_cell(placer->source, placer->start, NEVER);
        fits = both(machine, fits, both(machine, lead.present, byte_set_has(machine, &leads, lead.byte)));
    }
    for (unsigned i = 0; i < slot.digits; i++) {
        /* A bound on the leading digits keeps most numbers from wrapping around. */
        uint64_t top = greatest_kept(placer->syntax);
        for (unsigned later = i + 1; later < slot.digits; later++) top /= placer->syntax.base;
        struct cell digit = digit_at(placer, slot.has_lead + i);
        fits = both(machine, both(machine, fits, digit.present),
                    opposite(machine, exceeds(machine, digit.byte, top)));
    }
    return both(machine, fits, opposite(machine, digit_at(placer, slot.has_lead + slot.digits).present));
}

static void offer(struct placer *placer, struct slot slot) {
    struct machine *machine = placer->source->machine;
    if (slot.digits < 2 && placer->syntax.base != 10) return; /* a lone zero might begin a prefix */
    for (unsigned i = 0; i < placer->count; i++)
        if (placer->slots[i].has_lead == slot.has_lead && placer->slots[i].digits == slot.digits) return;
    slot.fits = machine_simplify(machine, fills(placer, slot));
    if (!value_is(slot.fits, 0)) placer->slots[placer->count++] = slot;
}

/* How many bytes the text may have, and whether it certainly has that many. 0 if it needs no slot. */
static unsigned measure(const struct placer *placer, bool *is_certain) {
    struct byte_set parts = byte_set_of_ranges(RANGES_SPACE "++--09AZaz");
    unsigned room = 0;
    bool has_doubt = false;
    for (*is_certain = true; room < MAX_ROOM; room++) {
        struct cell cell = source_cell(placer->source, placer->start + room, NEVER);
        if (value_is(cell.present, 0) || (!cell.byte.expr && !byte_set_lists(&parts, cell.byte.bits))) break;
        *is_certain &= !cell.present.expr;
        if (has_doubt) continue;
        struct value is_digit = machine_simplify(placer->source->machine, digit_at(placer, room).present);
        if (value_is(is_digit, 0) && (room || !cell.byte.expr)) break;
        has_doubt = is_digit.expr;
    }
    return has_doubt ? room : 0;
}

static struct number read_slot(const struct placer *placer, struct slot slot) {
    struct machine *machine = placer->source->machine;
    if (slot.chosen_digits) globals_edit(machine)->slot_digits = slot.chosen_digits;
    placer->source->wanted = ALWAYS;
    uint64_t end = placer->start + slot.has_lead + slot.digits;
    if (placer->syntax.width != end - placer->start) source_cell(placer->source, end, ALWAYS); /* may fault */
    struct cell_list digits = {0};
    for (unsigned i = slot.digits; i--;) {
        struct value digit = machine_simplify(machine, digit_at(placer, slot.has_lead + i).byte);
        cell_list_add(machine, &digits, (struct cell){digit, ALWAYS});
    }
    struct value is_negative = equals(machine, source_cell(placer->source, placer->start, NEVER).byte, '-');
    struct number number = number_of_digits(machine, digits, is_negative, placer->syntax);
    number.end = number.consumed = value_of(end);
    return number;
}

bool number_read_slot(struct source *source, uint64_t start, unsigned count, struct number_syntax syntax,
                      struct number *number) {
    struct machine *machine = source->machine;
    if (!syntax.base || !summary_seeks_layout(machine)) return false;
    struct placer placer = {.source = source, .syntax = syntax, .start = start};
    bool is_certain = false;
    unsigned room = measure(&placer, &is_certain);
    /* A line of unknown length needs a byte for its end. */
    unsigned share = (room - (room && !is_certain)) / MAX(count, 1);
    if (syntax.width) share = MIN(share, syntax.width);
    if (share < 2) return false;

    unsigned needed = number_digits_needed(syntax.kept_bits - syntax.is_signed, syntax.base);
    bool has_lead = !value_is(machine_simplify(machine, digit_at(&placer, 0).present), 1);
    if (is_certain && count == 1 && source->kind == SOURCE_STRING && share <= MAX_PADDED_SLOT) {
        if (share <= needed) offer(&placer, (struct slot){.digits = share});
        offer(&placer, (struct slot){.has_lead = true, .digits = share - 1});
    } else {
        static const uint8_t widths[] = {6, 3, ALL_DIGITS};
        uint8_t chosen = globals_view(machine)->slot_digits;
        struct slot widest = {.has_lead = has_lead, .digits = MIN(needed, share - has_lead)};
        for (size_t i = 0; i < G_N_ELEMENTS(widths); i++)
            if (!chosen || chosen == widths[i])
                offer(&placer, (struct slot){.has_lead = has_lead,
                                             .digits = MIN(widths[i], widest.digits),
                                             .chosen_digits = widths[i]});
        /* Few numbers can follow in the last bytes of a stream, so a second width costs little there. */
        if (source->kind == SOURCE_STREAM && share < SHORT_SHARE) offer(&placer, widest);
    }
    for (unsigned i = 0; i < placer.count; i++) {
        if (!(i + 1 < placer.count ? machine_prefer : machine_favour)(machine, placer.slots[i].fits))
            continue;
        *number = read_slot(&placer, placer.slots[i]);
        return true;
    }
    return false;
}
