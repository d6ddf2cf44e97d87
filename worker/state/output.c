#include "worker/state/output.h"

#include "worker/state/access.h"
#include "worker/state/driver.h"

/* A cell's byte is in one array, and whether it is absent in another, which plain text never touches. */
static uint64_t byte_address(enum channel channel, uint64_t cell) {
    return PRIVATE_OUTPUT + ((uint64_t)channel << 41) + cell;
}
static uint64_t absence_address(enum channel channel, uint64_t cell) {
    return byte_address(channel, cell) + (UINT64_C(1) << 40);
}

static struct channel_position *position_of(struct machine *machine, enum channel channel) {
    return &driver_of(machine)->state->channels[channel];
}

void output_put(struct machine *machine, enum channel channel, struct value byte, struct value present) {
    if (value_is(present, 0)) return;
    struct channel_position *position = position_of(machine, channel);
    access_poke(machine, byte_address(channel, position->end), 1, byte);
    if (present.expr) {
        access_poke(machine, absence_address(channel, position->end), 1, value_not(machine->pool, present));
        position->guarded = position->end + 1;
    }
    position->end++;
}

void output_copy(struct machine *machine, enum channel channel, uint64_t address, uint64_t size) {
    struct channel_position *position = position_of(machine, channel);
    access_copy(machine, byte_address(channel, position->end), address, size);
    position->end += size;
}

uint64_t output_cells(struct machine *machine, enum channel channel) {
    return position_of(machine, channel)->end - position_of(machine, channel)->start;
}

void output_flush(struct machine *machine, uint64_t cells) {
    struct channel_position *from = position_of(machine, CHANNEL_BUFFERED),
                            *to = position_of(machine, CHANNEL_STDOUT);
    g_assert(cells <= from->end - from->start);
    if (to->seen == to->end) to->seen += MIN(cells, from->seen - from->start);
    if (from->guarded > from->start) {
        uint64_t guarded = MIN(cells, from->guarded - from->start);
        access_copy(machine, absence_address(CHANNEL_STDOUT, to->end),
                    absence_address(CHANNEL_BUFFERED, from->start), guarded);
        to->guarded = to->end + guarded;
    }
    output_copy(machine, CHANNEL_STDOUT, byte_address(CHANNEL_BUFFERED, from->start), cells);
    from->start += cells;
    from->seen = MAX(from->seen, from->start);
    if (from->start == from->end && !from->guarded) *from = (struct channel_position){0};
}

void output_discard(struct machine *machine) {
    struct channel_position *position = position_of(machine, CHANNEL_BUFFERED);
    position->start = position->seen = position->guarded ? position->end : 0;
    position->end = position->start;
}

bool output_has_news(struct machine *machine) {
    for (enum channel channel = 0; channel < CHANNEL_COUNT; channel++)
        if (position_of(machine, channel)->seen != position_of(machine, channel)->end) return true;
    return false;
}

void output_seen(struct machine *machine) {
    for (enum channel channel = 0; channel < CHANNEL_COUNT; channel++)
        position_of(machine, channel)->seen = position_of(machine, channel)->end;
}

/* A channel, followed for stdout by what is buffered, as one run of cells numbered from 0. */
struct stream {
    struct machine *machine;
    enum channel channel;
    uint64_t printed, size;
};

static struct stream stream_of(struct machine *machine, enum channel channel, bool with_buffered) {
    uint64_t printed = output_cells(machine, channel);
    with_buffered &= channel == CHANNEL_STDOUT;
    return (struct stream){machine, channel, printed,
                           printed + (with_buffered ? output_cells(machine, CHANNEL_BUFFERED) : 0)};
}

static enum channel locate(const struct stream *stream, uint64_t *cell) {
    enum channel channel = *cell < stream->printed ? stream->channel : CHANNEL_BUFFERED;
    if (*cell >= stream->printed) *cell -= stream->printed;
    *cell += position_of(stream->machine, channel)->start;
    return channel;
}

static struct value byte_at(const struct stream *stream, uint64_t cell) {
    enum channel channel = locate(stream, &cell);
    return access_peek(stream->machine, byte_address(channel, cell), 1);
}

static struct value absence_at(const struct stream *stream, uint64_t cell) {
    enum channel channel = locate(stream, &cell);
    if (cell >= position_of(stream->machine, channel)->guarded) return value_of(0);
    return access_peek(stream->machine, absence_address(channel, cell), 1);
}

struct value output_buffered(struct machine *machine, uint64_t cell, struct value *present) {
    struct stream stream = stream_of(machine, CHANNEL_BUFFERED, false);
    *present = value_not(machine->pool, absence_at(&stream, cell));
    return byte_at(&stream, cell);
}

static uint64_t first_unseen(const struct stream *stream) {
    const struct channel_position *printed = position_of(stream->machine, stream->channel);
    const struct channel_position *buffered = position_of(stream->machine, CHANNEL_BUFFERED);
    if (printed->seen < printed->end || stream->size == stream->printed)
        return printed->seen - printed->start;
    return stream->printed + (buffered->seen - buffered->start);
}

/* Concrete bytes that have been read ahead, since each look at private memory walks the page table. */
struct window {
    uint64_t start, end; /* cells */
    uint8_t bytes[256];
};

static struct value next_byte(const struct stream *stream, struct window *window, uint64_t cell) {
    if (cell >= window->end) {
        uint64_t at = cell, left = (cell < stream->printed ? stream->printed : stream->size) - cell;
        enum channel channel = locate(stream, &at);
        window->start = cell;
        window->end = cell + access_read(stream->machine, byte_address(channel, at), window->bytes,
                                         MIN(left, sizeof window->bytes));
    }
    return cell < window->end ? value_of(window->bytes[cell - window->start]) : byte_at(stream, cell);
}

/* Takes in one more cell. matched[k] says that the cells so far end with the first k bytes of the text. */
static struct value match_cell(struct expr_pool *pool, struct output_text text, struct value *matched,
                               struct value byte, struct value absent) {
    matched[0] = value_of(1);
    for (size_t k = text.size; k > 0; k--) {
        struct value longer = matched[k - 1];
        if (!value_is(longer, 0))
            longer = value_and(pool, longer, value_eq(pool, byte, value_of(text.bytes[k - 1])));
        matched[k] = value_is(absent, 0) ? longer : value_ite(pool, absent, matched[k], longer);
    }
    return matched[text.size];
}

struct value output_contains(struct machine *machine, enum channel channel, const struct output_text *texts,
                             size_t count) {
    struct stream stream = stream_of(machine, channel, true);
    uint64_t cell = first_unseen(&stream);
    if (cell == stream.size) return value_of(0);
    struct value **matched = ARENA_NEW(&machine->scratch, struct value *, count);
    size_t longest = 0;
    for (size_t i = 0; i < count; i++) {
        matched[i] = ARENA_NEW(&machine->scratch, struct value, texts[i].size + 1);
        longest = MAX(longest, texts[i].size);
    }
    for (size_t context = 1; cell > 0 && context < longest;)
        context += value_is(absence_at(&stream, --cell), 0);

    struct expr_pool *pool = machine->pool;
    struct value found = value_of(0), is_open = value_of(1);
    struct window window = {0};
    for (; cell < stream.size && !value_is(found, 1) && !value_is(is_open, 0); cell++) {
        struct value byte = next_byte(&stream, &window, cell), absent = absence_at(&stream, cell);
        for (size_t i = 0; i < count; i++) {
            struct value ends = match_cell(pool, texts[i], matched[i], byte, absent);
            if (i == 0)
                found = value_or(pool, found, value_and(pool, is_open, ends));
            else
                is_open = value_and(pool, is_open, value_not(pool, ends));
        }
    }
    return found;
}

ProtobufCBinaryData output_evaluate(struct machine *machine, enum channel channel, bool with_buffered,
                                    struct arena *arena) {
    struct stream stream = stream_of(machine, channel, with_buffered);
    ProtobufCBinaryData text = {0, ARENA_NEW(arena, uint8_t, stream.size)};
    uint64_t cell = 0;
    if (stream.printed && !position_of(machine, channel)->guarded) {
        uint64_t start = byte_address(channel, position_of(machine, channel)->start);
        cell = text.len = access_read(machine, start, text.data, stream.printed);
    }
    for (; cell < stream.size; cell++)
        if (!machine_evaluate(machine, absence_at(&stream, cell)))
            text.data[text.len++] = (uint8_t)machine_evaluate(machine, byte_at(&stream, cell));
    return text;
}
