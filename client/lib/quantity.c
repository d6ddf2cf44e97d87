#include "client/lib/quantity.h"

#include <inttypes.h>
#include <string.h>

struct unit {
    const char *name;
    double factor;
};

bool quantity_parse_count(uint64_t *count, const char *text, uint64_t least, uint64_t most, GError **error) {
    if (g_ascii_string_to_unsigned(text, 10, least, most, count, NULL)) return true;
    return error_set(error, ERROR_INPUT, "expected a whole number from %" PRIu64 " to %" PRIu64, least, most);
}

/* The product of a decimal number and its unit, if that is at least 1 and leaves room to be added to. */
static bool parse_scaled(uint64_t *result, const char *text, const struct unit *units) {
    size_t length = strspn(text, "0123456789.");
    g_autofree char *digits = g_strndup(text, length);
    char *end;
    double number = g_ascii_strtod(digits, &end);
    while (units->name && g_ascii_strcasecmp(units->name, text + length) != 0) units++;
    double product = number * units->factor;
    if (*end || product < 1 || product > 0x1p60) return false;
    *result = (uint64_t)product;
    return true;
}

bool quantity_parse_size(uint64_t *bytes, const char *text, GError **error) {
    static const struct unit units[] = {
        {"", 1},         {"B", 1},       {"K", 0x1p10},   {"KB", 0x1p10},  {"KiB", 0x1p10},
        {"M", 0x1p20},   {"MB", 0x1p20}, {"MiB", 0x1p20}, {"G", 0x1p30},   {"GB", 0x1p30},
        {"GiB", 0x1p30}, {"T", 0x1p40},  {"TB", 0x1p40},  {"TiB", 0x1p40}, {NULL, 0},
    };
    return parse_scaled(bytes, text, units) ||
           error_set(error, ERROR_INPUT, "expected a size above zero, such as 512M or 4G");
}

bool quantity_parse_duration(uint64_t *microseconds, const char *text, GError **error) {
    static const struct unit units[] = {
        {"", 1e6}, {"s", 1e6}, {"m", 60e6}, {"h", 3600e6}, {"d", 86400e6}, {NULL, 0},
    };
    return parse_scaled(microseconds, text, units) ||
           error_set(error, ERROR_INPUT, "expected a time above zero, such as 30, 0.5, 10m or 2h");
}

bool quantity_parse_address(uint64_t *address, const char *text, GError **error) {
    if (g_ascii_strncasecmp(text, "0x", 2) == 0) text += 2;
    return g_ascii_string_to_unsigned(text, 16, 0, UINT64_MAX, address, NULL) ||
           error_set(error, ERROR_INPUT, "expected a hexadecimal address");
}
