#include "worker/vex/x86_extended.h"

#include "worker/state/access.h"
#include "worker/vex/algebra.h"

enum {
    FRACTION_BITS = 52,
    EXTRA_BITS = 11,
    DOUBLE_TOP = 0x7ff,
    EXTENDED_TOP = 0x7fff,
    REBIAS = 16383 - 1023
};

static struct value exponent_address(struct machine *machine, struct value address) {
    return value_add(machine->pool, 8 * machine->arch->word_size, address, value_of(8));
}

/* The double's bits below its sign, for a finite number. */
static term round_magnitude(struct algebra in, term significand, term exponent, term *inexact) {
    term normal = term_apply(in, OP_ULT, 16, value_of(REBIAS), exponent);
    term shift = term_ite(in, normal, value_of(EXTRA_BITS),
                          term_apply(in, OP_SUB, 16, value_of(REBIAS + EXTRA_BITS + 1), exponent));
    term kept = term_apply(in, OP_LSHR, 64, significand, shift);
    term dropped = term_apply(in, OP_SHL, 64, significand, term_apply(in, OP_SUB, 16, value_of(64), shift));
    term half = term_apply(in, OP_SUB, 64, value_of(UINT64_C(1) << 63), term_bit(in, kept, 0));
    /* The leading bit of a normal significand adds the missing 1 to the exponent. */
    term scale = term_ite(in, normal, term_with(in, OP_SUB, 16, exponent, REBIAS + 1), value_of(0));
    term magnitude = term_apply(in, OP_ADD, 64, term_with(in, OP_SHL, 64, scale, FRACTION_BITS), kept);
    magnitude = term_apply(in, OP_ADD, 64, magnitude, term_apply(in, OP_ULT, 64, half, dropped));

    term overflows = term_apply(in, OP_ULE, 16, value_of(REBIAS + DOUBLE_TOP), exponent);
    *inexact = term_or(in, overflows,
                       term_apply(in, OP_NE, 64, term_apply(in, OP_SHL, 64, kept, shift), significand));
    return term_ite(in, overflows, value_of((uint64_t)DOUBLE_TOP << FRACTION_BITS), magnitude);
}

struct value x86_extended_load(struct machine *machine, struct value address) {
    struct algebra in = algebra_running(machine);
    term significand = access_load(machine, address, 8),
         top = access_load(machine, exponent_address(machine, address), 2);
    term exponent = term_extract(in, top, 0, 15), inexact;
    term finite = round_magnitude(in, significand, exponent, &inexact);

    term special = term_with(in, OP_EQ, 15, exponent, EXTENDED_TOP),
         payload_lost = term_with(in, OP_NE, EXTRA_BITS, significand, 0);
    term fraction = term_extract(in, significand, EXTRA_BITS, FRACTION_BITS);
    fraction = term_apply(in, OP_OR, FRACTION_BITS, fraction, payload_lost); /* a NaN stays one */
    term magnitude =
        term_ite(in, special, term_concat(in, value_of(DOUBLE_TOP), 11, fraction, FRACTION_BITS), finite);

    term malformed =
        term_and(in, term_with(in, OP_NE, 15, exponent, 0), term_not(in, term_bit(in, significand, 63)));
    if (machine_admits(machine, term_or(in, malformed, term_ite(in, special, payload_lost, inexact))))
        machine_assume(machine, X87_AT_DOUBLE_PRECISION);
    return term_concat(in, term_bit(in, top, 15), 1, magnitude, 63);
}

void x86_extended_store(struct machine *machine, struct value address, struct value number) {
    struct algebra in = algebra_running(machine);
    term fraction = term_extract(in, number, 0, FRACTION_BITS),
         field = term_extract(in, number, FRACTION_BITS, 11);
    term tiny = term_with(in, OP_EQ, 11, field, 0), zeros = term_apply(in, OP_CLZ, 64, fraction, fraction);
    term significand =
        term_ite(in, tiny, term_apply(in, OP_SHL, 64, fraction, zeros),
                 term_concat(in, value_of(1), 1, term_with(in, OP_SHL, 63, fraction, EXTRA_BITS), 63));
    term exponent = term_ite(in, tiny, term_apply(in, OP_SUB, 15, value_of(REBIAS + EXTRA_BITS + 1), zeros),
                             term_with(in, OP_ADD, 15, field, REBIAS));
    exponent = term_ite(in, term_with(in, OP_EQ, 11, field, DOUBLE_TOP), value_of(EXTENDED_TOP), exponent);
    exponent = term_ite(in, term_with(in, OP_EQ, 63, number, 0), value_of(0), exponent);
    access_store(machine, address, 8, significand);
    access_store(machine, exponent_address(machine, address), 2,
                 term_concat(in, term_bit(in, number, 63), 1, exponent, 15));
}
