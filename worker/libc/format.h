/* printf's formatting. A symbolic number becomes guarded digits, and never forks. */
#pragma once

#include "worker/libc/text.h"
#include "worker/libc/varargs.h"

/* Texts in order, in scratch memory. */
struct piece {
    struct text text;
    struct piece *next;
};

struct formatted {
    struct piece *first, *last;
    struct value length;
};

/* False if the guest has been aborted, which only a fortified call can be. */
bool format_all(struct formatted *formatted, uint64_t format, struct varargs *arguments, bool is_fortified);

/* One conversion, for format.c and format_number.c. */
struct conversion {
    bool is_left, has_sign, has_space, is_alternative, has_zeros, has_precision;
    uint64_t width;
    struct value precision;
    unsigned bits;
    char letter;
};

enum { FIELD_BODY_TEXTS = 3 };

/* Spaces go before or after all of it, and zeros between the prefix and the body. */
struct field {
    struct text sign, prefix, body[FIELD_BODY_TEXTS];
    bool takes_zeros;
};

struct field format_integer(struct machine *machine, const struct conversion *conversion,
                            struct value number);
struct field format_double(struct machine *machine, const struct conversion *conversion, struct value bits);

/* Windows' printf differs in its details. These change a conversion into one that gives the same text, and
 * end the path where there is none. The second returns the double, concrete. */
void format_adapt_to_windows(struct machine *machine, struct conversion *conversion);
struct value format_check_windows_double(struct machine *machine, const struct conversion *conversion,
                                         struct value bits);
