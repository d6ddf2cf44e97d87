/* The coordinator's name for one connection. A peer that connects again has another. */
#pragma once

#include <stdint.h>

/* Zero-padded, so that routes compare as bytes. */
struct route {
    uint8_t size;
    uint8_t bytes[15];
};
