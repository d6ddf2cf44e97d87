/* printf's conversions of integers and doubles. */
#include "worker/libc/format.h"

#include <math.h>
#include <stdio.h>

enum {
    MOST_DIGITS = 23, /* 64 bits in octal, and a leading zero */
    DEFAULT_PRECISION = 6,
    MOST_DECIMALS = 19, /* 10 to this power fits 64 bits */
    FRACTION_BITS = 52,
    EXPONENT_BITS = 11,
    EXPONENT_BIAS = 1023,
    PRODUCT_BITS = 128,
};

struct numeral {
    unsigned base;
    uint64_t least_digits;
    bool is_upper, starts_with_zero;
};

/* Takes the last digit off `*number`, and returns its character. */
static struct value next_digit(struct machine *machine, struct value *number, const struct numeral *numeral) {
    struct expr_pool *pool = machine->pool;
    unsigned width = MAX(g_bit_storage(value_high(*number)), 5);
    struct value base = value_of(numeral->base);
    struct value digit = value_extract(pool, value_apply(pool, OP_UREM, width, *number, base), 0, 4);
    *number = value_apply(pool, OP_UDIV, width, *number, base);
    struct value decimal = value_concat(pool, value_of('0' >> 4), 4, digit, 4);
    if (numeral->base <= 10) return decimal;
    struct value letter = value_add(pool, 8, digit, value_of((numeral->is_upper ? 'A' : 'a') - 10));
    return choose(machine, exceeds(machine, digit, 9), letter, decimal);
}

static struct text digits_of(struct machine *machine, struct value number, struct numeral numeral) {
    size_t room = MAX(MOST_DIGITS, numeral.least_digits);
    struct text text = text_new(machine, room, value_of(0));
    text.cells += room;
    text.count = 0;
    text.is_right_aligned = true;
    struct value rest = number, follows_digit = ALWAYS;
    for (unsigned __int128 power = 1; text.count < room; power *= power >> 64 ? 1 : numeral.base) {
        struct value is_significant = power >> 64 ? NEVER : exceeds(machine, number, (uint64_t)power - 1);
        struct value present = numeral.starts_with_zero ? follows_digit : is_significant;
        if (text.count < numeral.least_digits) present = ALWAYS;
        if (value_is(present, 0)) break;
        *--text.cells = (struct cell){next_digit(machine, &rest, &numeral), present};
        text.length = choose(machine, present, value_of(++text.count), text.length);
        follows_digit = is_significant;
    }
    return text;
}

static struct text sign_of(struct machine *machine, const struct conversion *conversion,
                           struct value is_minus) {
    if (!conversion->has_sign && !conversion->has_space)
        return text_of_byte(machine, value_of('-'), is_minus);
    struct value otherwise = value_of(conversion->has_sign ? '+' : ' ');
    return text_of_byte(machine, choose(machine, is_minus, value_of('-'), otherwise), ALWAYS);
}

struct field format_integer(struct machine *machine, const struct conversion *conversion,
                            struct value number) {
    char letter = conversion->letter;
    struct field field = {.takes_zeros = !conversion->has_precision};
    struct numeral numeral = {.base = letter == 'o'           ? 8
                                      : strchr("xXp", letter) ? 16
                                                              : 10,
                              .least_digits = conversion->has_precision ? conversion->precision.bits : 1,
                              .is_upper = letter == 'X',
                              .starts_with_zero = letter == 'o' && conversion->is_alternative};
    if (letter == 'p') field.sign = sign_of(machine, conversion, NEVER);
    if (letter == 'd' || letter == 'i') {
        struct value is_minus = machine_simplify(machine, is_negative(machine, number, conversion->bits));
        field.sign = sign_of(machine, conversion, is_minus);
        number = choose(machine, is_minus, value_sub(machine->pool, conversion->bits, value_of(0), number),
                        number);
    }
    if (numeral.base == 16 && conversion->is_alternative)
        field.prefix = text_only_if(machine, text_of_string(machine, numeral.is_upper ? "0X" : "0x"),
                                    exceeds(machine, number, 0));
    field.body[0] = digits_of(machine, number, numeral);
    return field;
}

/* The digits of a known magnitude are the host library's, which are exact. */
static struct field format_known(struct machine *machine, const struct conversion *conversion,
                                 uint64_t bits) {
    double magnitude = 0;
    bits &= INT64_MAX;
    memcpy(&magnitude, &bits, sizeof magnitude);
    char format[8];
    g_snprintf(format, sizeof format, "%%%s.*%c", conversion->is_alternative ? "#" : "", conversion->letter);
    int precision = conversion->has_precision ? (int)conversion->precision.bits : -1;
    size_t size = (size_t)snprintf(NULL, 0, format, precision, magnitude) + 1;
    char *digits = ARENA_NEW(&machine->scratch, char, size);
    snprintf(digits, size, format, precision, magnitude);
    struct field field = {.takes_zeros = isfinite(magnitude)};
    if (field.takes_zeros && g_ascii_tolower(conversion->letter) == 'a') {
        field.prefix = text_of_string(machine, conversion->letter == 'a' ? "0x" : "0X");
        digits += field.prefix.count;
    }
    field.body[0] = text_of_string(machine, digits);
    return field;
}

/* `fraction` * `scale` / 2^`shift`, rounded to the nearest and on a tie to the even. With a scale of 1 it is
 * `whole` that must be even. */
static struct value scale_fraction(struct machine *machine, struct value fraction, uint64_t scale,
                                   struct value shift, struct value whole) {
    struct expr_pool *pool = machine->pool;
    const struct expr *product = expr_binary(pool, OP_MUL, value_expr(pool, fraction, PRODUCT_BITS),
                                             expr_constant(pool, PRODUCT_BITS, scale));
    const struct expr *less_one =
        value_expr(pool, value_sub(pool, EXPONENT_BITS, shift, value_of(1)), PRODUCT_BITS);
    const struct expr *halves = expr_binary(pool, OP_LSHR, product, less_one);
    struct value is_inexact =
        value_of_expr(expr_binary(pool, OP_NE, expr_binary(pool, OP_SHL, halves, less_one), product));
    struct value scaled = value_of_expr(expr_extract(pool, halves, 1, g_bit_storage(scale)));
    struct value is_odd = value_extract(pool, scale == 1 ? whole : scaled, 0, 1);
    struct value rounds_up =
        both(machine, value_of_expr(expr_extract(pool, halves, 0, 1)), either(machine, is_inexact, is_odd));
    return value_add(pool, g_bit_storage(scale), scaled, rounds_up);
}

static struct field format_fixed(struct machine *machine, const struct conversion *conversion,
                                 struct value bits, struct value exponent, unsigned decimals) {
    struct expr_pool *pool = machine->pool;
    struct value is_normal = exceeds(machine, exponent, 0), point = value_of(EXPONENT_BIAS + FRACTION_BITS);
    struct value mantissa =
        value_concat(pool, is_normal, 1, value_extract(pool, bits, 0, FRACTION_BITS), FRACTION_BITS);
    exponent = choose(machine, is_normal, exponent, value_of(1));
    struct value has_fraction = value_ult(pool, exponent, point);
    struct value shift = value_sub(pool, EXPONENT_BITS, point, exponent);
    struct value whole =
        choose(machine, has_fraction, value_apply(pool, OP_LSHR, 64, mantissa, shift),
               value_apply(pool, OP_SHL, 64, mantissa, value_sub(pool, EXPONENT_BITS, exponent, point)));
    struct value fraction =
        value_sub(pool, FRACTION_BITS + 1, mantissa, value_apply(pool, OP_SHL, 64, whole, shift));
    uint64_t scale = 1;
    for (unsigned i = 0; i < decimals; i++) scale *= 10;
    fraction =
        scale_fraction(machine, choose(machine, has_fraction, fraction, value_of(0)), scale, shift, whole);
    struct value carries = equals(machine, fraction, scale);

    struct field field = {.takes_zeros = true};
    field.body[0] = digits_of(machine, value_add(pool, 64, whole, carries),
                              (struct numeral){.base = 10, .least_digits = 1});
    field.body[1] = text_of_byte(machine, value_of('.'), value_of(decimals || conversion->is_alternative));
    field.body[2] = text_new(machine, decimals, value_of(decimals));
    for (unsigned i = decimals; i-- > 0;)
        field.body[2].cells[i] =
            (struct cell){next_digit(machine, &fraction, &(struct numeral){.base = 10}), ALWAYS};
    return field;
}

static struct field format_unknown(struct machine *machine, const struct conversion *conversion,
                                   struct value bits) {
    struct value exponent = value_extract(machine->pool, bits, FRACTION_BITS, EXPONENT_BITS);
    uint64_t decimals = conversion->has_precision ? conversion->precision.bits : DEFAULT_PRECISION;
    if (machine_decide(machine, equals(machine, exponent, bits_mask(EXPONENT_BITS)))) {
        bool is_nan = machine_decide(
            machine, exceeds(machine, value_extract(machine->pool, bits, 0, FRACTION_BITS), 0));
        return format_known(machine, conversion, bits_mask(EXPONENT_BITS) << FRACTION_BITS | is_nan);
    }
    if (g_ascii_tolower(conversion->letter) != 'f' || decimals > MOST_DECIMALS ||
        machine_decide(machine, exceeds(machine, exponent, EXPONENT_BIAS + 63)))
        summary_decline(machine,
                        "printing a symbolic double, but for %f of less than 2^64 with up to 19 decimals");
    return format_fixed(machine, conversion, bits, exponent, decimals);
}

struct field format_double(struct machine *machine, const struct conversion *conversion, struct value bits) {
    bits = g_ascii_tolower(conversion->letter) == 'f' ? machine_simplify(machine, bits)
                                                      : summary_pin(machine, bits);
    struct field field =
        bits.expr ? format_unknown(machine, conversion, bits) : format_known(machine, conversion, bits.bits);
    field.sign = sign_of(machine, conversion, is_negative(machine, bits, 64));
    return field;
}
