/* The writing side of a stream.
 *
 * stdout's buffer is CHANNEL_BUFFERED, where targets can see it. While the place of a flush depends on the
 * input, as it does after a symbolic number, the flush is put off: it makes no difference until something
 * else writes to the descriptor or the process dies, and libc_settle_output then makes it without forking. */
#include "worker/libc/stream.h"

#include "worker/libc/runtime.h"
#include "worker/libc/text_mode.h"
#include "worker/state/output.h"

#include <errno.h>

static void put(struct machine *machine, enum channel channel, const struct text *text) {
    output_copy(machine, channel, text->address, text->plain);
    for (size_t i = 0; i < text->count; i++)
        output_put(machine, channel, text->cells[i].byte, text->cells[i].present);
}

static struct cell buffered_cell(struct machine *machine, uint64_t index) {
    struct cell cell;
    cell.byte = output_buffered(machine, index, &cell.present);
    return cell;
}

static struct value ends_line(struct machine *machine, struct cell cell) {
    return machine_simplify(machine, both(machine, cell.present, equals(machine, cell.byte, '\n')));
}

/* How many of `total` buffered bytes a write flushes. Once there is a buffer, it may be left just full. */
static uint64_t overflow_of(const struct stream *stream, uint64_t total) {
    enum { SMALLEST_ALIGNED = 128 }; /* a smaller buffer is not written in whole blocks */
    if (stream->block < SMALLEST_ALIGNED && total > stream->block) return total;
    return total == stream->block && stream->has_written ? 0 : total - total % stream->block;
}

static void buffer_stdout(struct machine *machine, const struct text *text) {
    uint64_t before = output_cells(machine, CHANNEL_BUFFERED);
    put(machine, CHANNEL_BUFFERED, text);
    uint64_t cells = output_cells(machine, CHANNEL_BUFFERED), flushed = 0;
    if (!value_is(text->length, cells - before)) stream_edit(machine, STREAM_STDOUT)->has_guards = true;
    struct stream stream = *stream_view(machine, STREAM_STDOUT);
    for (uint64_t i = cells; stream.flushes_lines && !flushed && i > before; i--)
        if (value_is(ends_line(machine, buffered_cell(machine, i - 1)), 1)) flushed = i;
    if (!flushed && !stream.has_guards) flushed = overflow_of(&stream, cells);
    if (flushed) output_flush(machine, flushed);
    if (flushed == cells && stream.has_guards) stream_edit(machine, STREAM_STDOUT)->has_guards = false;
}

/* For each cell, whether glibc has flushed it. */
static struct value *find_flushed(struct machine *machine, const struct stream *stream,
                                  const struct cell *cells, uint64_t count) {
    struct value *flushed = ARENA_NEW(&machine->scratch, struct value, count + 1);
    if (stream->flushes_lines) {
        for (uint64_t i = count; i-- > 0;)
            flushed[i] = either(machine, flushed[i + 1], ends_line(machine, cells[i]));
        return flushed;
    }
    for (uint64_t i = 0; i < count; i++) flushed[i + 1] = plus(machine, flushed[i], cells[i].present);
    struct value total = flushed[count];
    for (uint64_t i = 0; i < count; i++) {
        struct value before = flushed[i];
        flushed[i] = NEVER;
        for (uint64_t edge = value_low(before) / stream->block * stream->block + stream->block; edge < count;
             edge += stream->block) {
            struct value is_passed = both(machine, opposite(machine, exceeds(machine, before, edge - 1)),
                                          exceeds(machine, total, edge));
            flushed[i] = either(machine, flushed[i], is_passed);
            if (edge > value_high(before)) break;
        }
    }
    return flushed;
}

static struct cell *buffered_cells(struct machine *machine, uint64_t count) {
    struct cell *cells = ARENA_NEW(&machine->scratch, struct cell, count);
    for (uint64_t i = 0; i < count; i++) cells[i] = buffered_cell(machine, i);
    return cells;
}

void libc_settle_output(struct machine *machine) {
    uint64_t count = output_cells(machine, CHANNEL_BUFFERED);
    /* The real library has done its own flushing. */
    if (!count || program_spec(machine->program)->libc != PB__LIBC_MODE__LIBC_SUMMARY) return;
    struct stream stream = *stream_view(machine, STREAM_STDOUT);
    if (!stream.flushes_lines && count <= stream.block) return;
    struct cell *cells = buffered_cells(machine, count);
    struct value *flushed = find_flushed(machine, &stream, cells, count);
    if (value_is(flushed[0], 0)) return;
    output_discard(machine);
    for (uint64_t i = 0; i < count; i++) {
        output_put(machine, CHANNEL_STDOUT, cells[i].byte, both(machine, cells[i].present, flushed[i]));
        output_put(machine, CHANNEL_BUFFERED, cells[i].byte,
                   both(machine, cells[i].present, opposite(machine, flushed[i])));
    }
    stream_edit(machine, STREAM_STDOUT)->has_guards = true;
}

/* Writes out the start of the private buffer. What cannot be written is lost, as in glibc. */
static bool drain(struct machine *machine, unsigned stream, struct value size, uint64_t rest) {
    if (value_is(size, 0)) return true;
    uint64_t buffer = stream_buffer(stream);
    if (stream != STREAM_STDOUT) libc_settle_output(machine);
    int descriptor = stream_view(machine, stream)->descriptor;
    int error =
        kernel_error(KERNEL_CALL(machine, KERNEL_WRITE, value_of(descriptor), value_of(buffer), size));
    access_copy(machine, buffer, buffer + size.bits, rest);
    stream_set(machine, stream, FIELD_PENDING, value_of(error ? 0 : rest));
    return !error || stream_fail(machine, stream, error);
}

static void append_pending(struct machine *machine, unsigned stream, struct text text) {
    struct value pending = stream_get(machine, stream, FIELD_PENDING);
    text_store_at(machine, stream_buffer(stream), pending, NO_LIMIT, text);
    stream_set(machine, stream, FIELD_PENDING, plus(machine, pending, text.length));
}

static bool buffer_privately(struct machine *machine, unsigned stream, struct text text) {
    struct stream settings = *stream_view(machine, stream);
    append_pending(machine, stream, text);
    struct value pending = stream_get(machine, stream, FIELD_PENDING);
    if (settings.block == 1) return drain(machine, stream, pending, 0);
    if (!settings.flushes_lines && !machine_decide(machine, exceeds(machine, pending, settings.block - 1)))
        return true;
    uint64_t total = machine_concretize(machine, pending), flushed = settings.flushes_lines ? total : 0;
    while (flushed &&
           !machine_decide(
               machine, equals(machine, access_peek(machine, stream_buffer(stream) + flushed - 1, 1), '\n')))
        flushed--;
    if (!flushed) flushed = overflow_of(&settings, total);
    return drain(machine, stream, value_of(flushed), total - flushed);
}

/* stdout's descriptor has been closed or redirected: its buffer becomes an ordinary one. */
static void leave_channel(struct machine *machine) {
    libc_settle_output(machine);
    uint64_t count = output_cells(machine, CHANNEL_BUFFERED);
    struct cell *cells = buffered_cells(machine, count);
    output_discard(machine);
    for (uint64_t i = 0; i < count; i++)
        append_pending(machine, STREAM_STDOUT, text_of_byte(machine, cells[i].byte, cells[i].present));
}

/* The channel that the stream's text can go straight to, or -1. */
static int channel_of(struct machine *machine, unsigned stream) {
    struct stream settings = *stream_view(machine, stream);
    int channel = kernel_channel(machine, settings.descriptor);
    if (stream == STREAM_STDOUT && channel != CHANNEL_STDOUT && output_cells(machine, CHANNEL_BUFFERED))
        leave_channel(machine);
    if (channel < 0 || !value_is(stream_get(machine, stream, FIELD_PENDING), 0)) return -1;
    if (settings.block == 1) return channel;
    return stream == STREAM_STDOUT && channel == CHANNEL_STDOUT ? CHANNEL_BUFFERED : -1;
}

static bool write_as_it_is(struct machine *machine, unsigned stream, struct text text) {
    if (!stream_view(machine, stream)->can_write) return stream_fail(machine, stream, EBADF);
    if (value_is(text.length, 0)) return true;
    stream_give_back(machine, stream);
    int channel = channel_of(machine, stream);
    bool is_written = true;
    if (channel == CHANNEL_STDOUT) libc_settle_output(machine);
    if (channel == CHANNEL_BUFFERED)
        buffer_stdout(machine, &text);
    else if (channel >= 0)
        put(machine, channel, &text);
    else
        is_written = buffer_privately(machine, stream, text);
    if (!stream_view(machine, stream)->has_written) stream_edit(machine, stream)->has_written = true;
    return is_written;
}

bool stream_write(struct machine *machine, unsigned stream, struct text text) {
    if (!is_windows(machine)) return write_as_it_is(machine, stream, text);
    return text_mode_write(machine, stream_view(machine, stream)->descriptor, text, write_as_it_is, stream);
}

bool stream_flush(struct machine *machine, unsigned stream) {
    if (!stream_view(machine, stream)->has_written) return true;
    if (channel_of(machine, stream) != CHANNEL_BUFFERED)
        return drain(machine, stream, stream_get(machine, stream, FIELD_PENDING), 0);
    output_flush(machine, output_cells(machine, CHANNEL_BUFFERED));
    if (stream_view(machine, stream)->has_guards) stream_edit(machine, stream)->has_guards = false;
    return true;
}

/* glibc lists the newest stream first. */
bool stream_flush_all(struct machine *machine) {
    bool is_flushed = true;
    for (unsigned stream = globals_view(machine)->stream_count; stream-- > 0;)
        is_flushed &= stream_flush(machine, stream);
    return is_flushed;
}

struct value stream_pending(struct machine *machine, unsigned stream) {
    if (stream == STREAM_STDOUT) channel_of(machine, stream);
    return stream_get(machine, stream, FIELD_PENDING);
}
