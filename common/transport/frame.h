/* How a message is cut into ZeroMQ messages, each one frame:
 *
 *     "WRN"  version (1)  the message's size (4)  this part's offset (4)  the part
 *
 * Numbers are big-endian. The first four bytes mean the same in every version. */
#pragma once

#include "common/error.h"
#include "common/transport/route.h"

#include <protobuf-c/protobuf-c.h>

enum {
    PROTOCOL_VERSION = 1,
    FRAME_HEADER_SIZE = 12,
    FRAME_PART_LIMIT = 1 << 20, /* of a request; a reply is bounded by paging, and always whole */
    MESSAGE_LIMIT = 1 << 30,
};

struct frame {
    uint32_t total, offset;
    ProtobufCBinaryData part; /* borrowed from the bytes that were parsed */
};

void frame_write_header(uint8_t header[FRAME_HEADER_SIZE], size_t total, size_t offset);
bool frame_parse(struct frame *frame, const uint8_t *bytes, size_t size, GError **error);

/* Joins the parts of large requests, within a bound on memory. */
struct assembler;
struct assembler *assembler_new(void);
void assembler_free(struct assembler *assembler);
/* Returns the owned message that `frame` completes. Otherwise NULL, with an error if it was given up. */
GByteArray *assembler_add(struct assembler *assembler, const struct route *route, const struct frame *frame,
                          int64_t now, GError **error);
/* Gives up the messages whose senders have gone quiet. */
void assembler_expire(struct assembler *assembler, int64_t now);
