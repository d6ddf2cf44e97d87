/* Numbers as users type them. An error says what was expected; the caller says where. */
#pragma once

#include "common/error.h"

#include <stdint.h>

bool quantity_parse_count(uint64_t *count, const char *text, uint64_t least, uint64_t most, GError **error);
/* Such as 4096, 512M, 1.5G or 2GiB. Units are powers of 1024. */
bool quantity_parse_size(uint64_t *bytes, const char *text, GError **error);
/* Hexadecimal, with or without 0x. */
bool quantity_parse_address(uint64_t *address, const char *text, GError **error);
/* Seconds, or a number followed by s, m, h or d. */
bool quantity_parse_duration(uint64_t *microseconds, const char *text, GError **error);
