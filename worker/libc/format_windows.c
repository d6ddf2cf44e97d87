#include "worker/libc/format.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

enum { DEFAULT_PRECISION = 6 };

void format_adapt_to_windows(struct machine *machine, struct conversion *conversion) {
    if ((conversion->letter && strchr("aAFmn", conversion->letter)) ||
        (conversion->letter == '%' && conversion->width))
        summary_decline(machine, "this conversion of Windows' printf");
    if (conversion->letter != 'p') return;
    conversion->letter = 'X';
    conversion->bits = word_bits(machine);
    conversion->has_precision = true;
    conversion->precision = value_of(word_bits(machine) / 4);
}

static const char *digits_of(struct machine *machine, const struct conversion *conversion, double number) {
    const char format[] = {'%', '.', '*', conversion->letter, 0};
    int precision = conversion->has_precision ? (int)conversion->precision.bits : DEFAULT_PRECISION;
    size_t size = (size_t)snprintf(NULL, 0, format, precision, number) + 1;
    char *digits = ARENA_NEW(&machine->scratch, char, size);
    snprintf(digits, size, format, precision, number);
    return digits;
}

/* Windows rounds ties away from zero, or not, by its version, and may work from 17 digits. Neither matters if
 * the number's neighbours print as it does. msvcrt has exponents of three digits. */
struct value format_check_windows_double(struct machine *machine, const struct conversion *conversion,
                                         struct value bits) {
    bits = summary_pin(machine, bits);
    double number = 0;
    memcpy(&number, &bits.bits, sizeof number);
    if (bits.expr || !isfinite(number))
        summary_decline(machine, "Windows' printing of a double that is symbolic or not finite");
    if (conversion->letter == 'f' && fabs(number) < 1e15 && number == trunc(number)) return bits;
    const char *digits = digits_of(machine, conversion, number * (1 - DBL_EPSILON));
    if (strcmp(digits, digits_of(machine, conversion, number * (1 + DBL_EPSILON))) != 0 ||
        (machine->arch->c_library == C_LIBRARY_MSVCRT && strpbrk(digits, "eE")))
        summary_decline(machine, "Windows' printing of an exponent, of a tie, or of more than 15 digits");
    return bits;
}
