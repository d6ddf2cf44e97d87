/* FILE objects, buffered as glibc buffers files and pipes.
 *
 * A stream is known by its number. The guest's FILE holds only the flags that inlined macros test, and buffer
 * pointers that stay NULL, so that those macros always call __uflow and __overflow. The rest is private.
 *
 * Input is never copied. A stream looks straight into its file from a cursor, which may be symbolic, and
 * moves the descriptor as far as glibc's reading ahead would. */
#pragma once

#include "worker/libc/scan.h"

enum { STREAM_STDIN, STREAM_STDOUT, STREAM_STDERR, STREAM_BLOCK = 4096 };
enum { STREAM_FLAG_AT_END = 0x10, STREAM_FLAG_ERROR = 0x20 }; /* in a FILE */

struct stream {
    int descriptor;
    uint32_t block; /* the buffer's size; 1 if there is none */
    uint64_t held;  /* bytes to be read before those at the cursor */
    bool is_open, can_read, can_write, appends, flushes_lines, has_error;
    bool is_reading, has_written;
    bool has_guards; /* stdout's buffer holds cells that may be absent */
};

/* Values, which may be symbolic. */
enum stream_field {
    FIELD_CURSOR,  /* of the next byte in the file, or anywhere past the limit once the file has ended */
    FIELD_LIMIT,   /* how far the stream has read ahead */
    FIELD_PENDING, /* the number of bytes in the private output buffer */
    FIELD_AT_END,
    FIELD_CONSTRAINTS, /* how many the path had when the cursor last became symbolic */
    FIELD_REACH,       /* stdin's alone: after the furthest byte that a function has asked for */
};

/* Borrowed until the next call of the machine. */
const struct stream *stream_view(struct machine *machine, unsigned stream);
struct stream *stream_edit(struct machine *machine, unsigned stream);
struct value stream_get(struct machine *machine, unsigned stream, enum stream_field field);
void stream_set(struct machine *machine, unsigned stream, enum stream_field field, struct value value);
/* The middle of the stream's private room: held input lies below it, and pending output above. */
uint64_t stream_buffer(unsigned stream);

void stream_start(struct machine *machine);
/* The address of its FILE. */
uint64_t stream_file(struct machine *machine, unsigned stream);
/* Starts the stream afresh, and returns its FILE. */
uint64_t stream_open(struct machine *machine, unsigned stream, struct stream settings);
unsigned stream_unused(struct machine *machine);
/* The stream of a FILE that is an argument. */
unsigned stream_argument(struct machine *machine, unsigned index);
/* What the variable stdin, stdout or stderr now names. Without libc_start, an unbuffered stream. */
unsigned stream_standard(struct machine *machine, unsigned standard);

void stream_set_flags(struct machine *machine, unsigned stream, struct value at_end, bool has_error);
/* Sets errno and the stream's error flag. Returns false. */
bool stream_fail(struct machine *machine, unsigned stream, int error);

/* One function's reading: stream_begin, any scans of `source` from `start`, then stream_finish. */
struct reading {
    unsigned stream;
    struct source source;
    struct value start;
    struct value cursor, limit;
    uint64_t origin; /* the cursor, if bytes are held */
};

/* False if the stream cannot be read. */
bool stream_begin(struct reading *reading, struct machine *machine, unsigned stream);
/* Text from a symbolic position makes every test of it hard. In a job with a target, this gives a path of
 * their own to the inputs for which `start` is as early as it can be, or at the end. The others never fork
 * here again. It waits while the program has not looked at what it read last, which would then be bound to be
 * empty. */
void stream_favour_earliest(struct reading *reading);
/* `end` is after the last byte taken, and `reach` after the last one asked for. Either may be past the end.
 */
void stream_finish(struct reading *reading, struct value end, struct value reach);
void stream_push_back(struct machine *machine, unsigned stream, struct value byte);
/* The number of bytes read ahead or pushed back. */
struct value stream_unread(struct machine *machine, unsigned stream);
/* Moves the descriptor back to the next byte, and empties the input buffer. Returns 0 or an errno. */
int stream_give_back(struct machine *machine, unsigned stream);

/* These two return false if the stream cannot be written. */
bool stream_write(struct machine *machine, unsigned stream, struct text text);
bool stream_flush(struct machine *machine, unsigned stream);
bool stream_flush_all(struct machine *machine);
/* The number of bytes not yet flushed to a file. */
struct value stream_pending(struct machine *machine, unsigned stream);
