/* The reading side of a stream. */
#include "worker/libc/stream.h"

#include "worker/libc/text_mode.h"

#include <errno.h>
#include <stdio.h>

static uint64_t held_address(struct machine *machine, unsigned stream) {
    return stream_buffer(stream) - stream_view(machine, stream)->held;
}

/* Something else has moved the descriptor. What was read ahead is copied, and comes first. */
static void hold_unread(struct reading *reading, struct machine *machine, const struct kernel_stream *file) {
    unsigned stream = reading->stream;
    struct value cursor = lesser(machine, reading->cursor, reading->limit);
    if (!machine_decide(machine, value_eq(machine->pool, cursor, reading->limit))) {
        uint64_t start = machine_concretize(machine, cursor);
        uint64_t count = machine_concretize(machine, reading->limit) - start;
        uint64_t held = held_address(machine, stream);
        access_copy(machine, held - count, held, stream_view(machine, stream)->held);
        access_copy(machine, stream_buffer(stream) - count, file->address + start, count);
        stream_edit(machine, stream)->held += count;
    }
    reading->cursor = reading->limit = machine_simplify(machine, file->position);
}

static void find_cursor(struct reading *reading, struct machine *machine, struct kernel_stream *file) {
    unsigned stream = reading->stream;
    bool is_reading = stream_view(machine, stream)->is_reading;
    reading->cursor = is_reading ? stream_get(machine, stream, FIELD_CURSOR) : file->position;
    reading->limit = is_reading ? stream_get(machine, stream, FIELD_LIMIT) : file->position;
    if (!machine_decide(machine, value_eq(machine->pool, reading->limit, file->position)))
        hold_unread(reading, machine, file);
    if (!value_is(machine_simplify(machine, value_eq(machine->pool, reading->limit, file->size)), 1)) {
        /* The file may have grown since the cursor passed its end. The end-of-file flag then still holds. */
        reading->cursor = lesser(machine, reading->cursor, reading->limit);
        struct value has_more = value_ult(machine->pool, reading->limit, file->size);
        if (machine_decide(machine, both(machine, stream_get(machine, stream, FIELD_AT_END), has_more)))
            file->size = reading->limit;
    }
    reading->cursor = summary_pin(machine, reading->cursor);
}

bool stream_begin(struct reading *reading, struct machine *machine, unsigned stream) {
    struct stream settings = *stream_view(machine, stream);
    if (!settings.can_read) return stream_fail(machine, stream, EBADF);
    if (settings.can_write && !stream_flush(machine, stream)) return false;
    if ((settings.block == 1 || settings.flushes_lines) && stream_view(machine, STREAM_STDOUT)->flushes_lines)
        stream_flush(machine, STREAM_STDOUT);
    struct kernel_stream file;
    int error = text_mode_open(machine, settings.descriptor, &file);
    if (error) return stream_fail(machine, stream, error);
    file.size = machine_simplify(machine, file.size);
    file.position = machine_simplify(machine, file.position);
    reading->stream = stream;
    find_cursor(reading, machine, &file);

    struct source *source = &reading->source;
    source_open(source, machine, SOURCE_STREAM, file.address);
    source->size = file.size;
    source->capacity = MIN(file.capacity, value_high(file.size));
    source->held = stream_view(machine, stream)->held;
    reading->start = source_clamp(source, reading->cursor);
    if (source->held) {
        reading->origin = machine_concretize(machine, lesser(machine, reading->start, file.size));
        reading->start = value_of(0);
        source->held_address = held_address(machine, stream);
        source->address += reading->origin - source->held;
        source->size =
            plus(machine, minus(machine, file.size, value_of(reading->origin)), value_of(source->held));
        source->capacity += source->held - reading->origin;
    }
    return true;
}

void stream_favour_earliest(struct reading *reading) {
    struct machine *machine = reading->source.machine;
    if (!reading->start.expr || !summary_seeks_layout(machine)) return;
    if (value_is(stream_get(machine, reading->stream, FIELD_CONSTRAINTS),
                 path_constraint_count(machine->path)))
        return;
    /* A program that reads on to the end would otherwise get there one empty line at a time. */
    struct value size = reading->source.size;
    if (!size.expr && machine_prefer(machine, equals(machine, reading->start, size.bits))) {
        reading->start = size;
        return;
    }
    machine_burden(machine); /* a line that has matched a word has only one length, so this one may be junk */
    uint64_t low = value_low(reading->start), high = machine_evaluate(machine, reading->start);
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (machine_admits(machine, value_ule(machine->pool, reading->start, value_of(middle))))
            high = middle;
        else
            low = middle + 1;
    }
    if (machine_favour(machine, equals(machine, reading->start, low))) reading->start = value_of(low);
}

/* Where the descriptor is after reading whole blocks from `limit`, up to `reach`. */
static struct value read_ahead(struct machine *machine, struct value limit, struct value reach,
                               struct value size, uint64_t block) {
    struct expr_pool *pool = machine->pool;
    struct value reads = both(machine, value_ult(pool, limit, size), value_ult(pool, limit, reach));
    if (value_is(reads, 0)) return limit;
    if (value_high(size) - value_low(limit) <= block) return choose(machine, reads, size, limit);
    struct value wanted = plus(machine, minus(machine, reach, limit), value_of(block - 1));
    wanted = minus(machine, wanted, value_apply(pool, OP_UREM, 64, wanted, value_of(block)));
    return choose(machine, reads, lesser(machine, plus(machine, limit, wanted), size), limit);
}

/* Turns a position of a source with held bytes into one of the file. */
static struct value past_held(const struct reading *reading, struct value position) {
    struct machine *machine = reading->source.machine;
    struct value beyond = minus(machine, position, lesser(machine, position, value_of(reading->source.held)));
    return plus(machine, beyond, value_of(reading->origin));
}

static void note_reach(struct machine *machine, struct value reach) {
    struct value before = stream_get(machine, STREAM_STDIN, FIELD_REACH);
    stream_set(machine, STREAM_STDIN, FIELD_REACH,
               choose(machine, value_ult(machine->pool, reach, before), before, reach));
}

uint64_t libc_stdin_reach(struct machine *machine, uint64_t position) {
    const Pb__JobSpec *spec = program_spec(machine->program);
    if (spec->libc != PB__LIBC_MODE__LIBC_SUMMARY || !spec->counts_stdin) return position;
    struct stream settings = *stream_view(machine, STREAM_STDIN);
    bool is_last_reader =
        settings.is_reading && settings.descriptor == 0 &&
        machine_evaluate(machine, stream_get(machine, STREAM_STDIN, FIELD_LIMIT)) == position;
    return is_last_reader ? machine_evaluate(machine, stream_get(machine, STREAM_STDIN, FIELD_REACH))
                          : position;
}

void stream_finish(struct reading *reading, struct value end, struct value reach) {
    struct machine *machine = reading->source.machine;
    unsigned stream = reading->stream;
    struct value size = reading->source.size, hits_end = value_ult(machine->pool, size, reach);
    if (reading->source.held) {
        uint64_t taken = machine_concretize(machine, lesser(machine, end, value_of(reading->source.held)));
        stream_edit(machine, stream)->held -= taken;
        end = past_held(reading, end), reach = past_held(reading, reach), size = past_held(reading, size);
    }
    struct stream settings = *stream_view(machine, stream);
    struct value limit = read_ahead(machine, reading->limit, reach, size, settings.block);
    if (!value_same(limit, reading->limit)) kernel_stream_seek(machine, settings.descriptor, limit);
    if (value_high(reading->limit) > value_low(size))
        end = choose(machine, value_ult(machine->pool, size, reading->limit), reading->limit, end);
    stream_edit(machine, stream)->is_reading = true;
    stream_set(machine, stream, FIELD_CURSOR, end);
    if (end.expr && summary_has_target(machine))
        stream_set(machine, stream, FIELD_CONSTRAINTS, value_of(path_constraint_count(machine->path)));
    stream_set(machine, stream, FIELD_LIMIT, limit);
    if (stream == STREAM_STDIN && program_spec(machine->program)->counts_stdin) note_reach(machine, reach);
    if (!value_is(hits_end, 0))
        stream_set_flags(machine, stream,
                         either(machine, stream_get(machine, stream, FIELD_AT_END), hits_end),
                         settings.has_error);
}

/* Steps the cursor back, if the byte before it is the same. */
static bool step_back(struct machine *machine, unsigned stream, struct value byte) {
    struct stream settings = *stream_view(machine, stream);
    struct kernel_stream file;
    if (!settings.is_reading || settings.held || text_mode_open(machine, settings.descriptor, &file))
        return false;
    struct value cursor = stream_get(machine, stream, FIELD_CURSOR);
    struct value is_inside = value_ule(machine->pool, cursor,
                                       lesser(machine, stream_get(machine, stream, FIELD_LIMIT), file.size));
    if (machine_admits(machine, opposite(machine, both(machine, exceeds(machine, cursor, 0), is_inside))))
        return false;
    cursor = minus(machine, cursor, value_of(1));
    struct source source;
    source_open(&source, machine, SOURCE_STREAM, file.address);
    source.size = file.size;
    source.capacity = file.capacity;
    if (machine_admits(machine, value_ne(machine->pool, source_cell_at(&source, cursor).byte, byte)))
        return false;
    stream_set(machine, stream, FIELD_CURSOR, cursor);
    return true;
}

void stream_push_back(struct machine *machine, unsigned stream, struct value byte) {
    if (!step_back(machine, stream, byte)) {
        stream_edit(machine, stream)->held++;
        access_poke(machine, held_address(machine, stream), 1, byte);
    }
    stream_set_flags(machine, stream, NEVER, stream_view(machine, stream)->has_error);
}

struct value stream_unread(struct machine *machine, unsigned stream) {
    struct stream settings = *stream_view(machine, stream);
    if (!settings.is_reading) return value_of(settings.held);
    struct value limit = stream_get(machine, stream, FIELD_LIMIT);
    struct value cursor = lesser(machine, stream_get(machine, stream, FIELD_CURSOR), limit);
    return plus(machine, minus(machine, limit, cursor), value_of(settings.held));
}

int stream_give_back(struct machine *machine, unsigned stream) {
    struct stream settings = *stream_view(machine, stream);
    if (!settings.is_reading && !settings.held) return 0;
    struct value back =
        value_sub(machine->pool, word_bits(machine), value_of(0), stream_unread(machine, stream));
    int error = kernel_error(
        KERNEL_CALL(machine, KERNEL_LSEEK, value_of(settings.descriptor), back, value_of(SEEK_CUR)));
    if (error) return error;
    stream_edit(machine, stream)->is_reading = false;
    stream_edit(machine, stream)->held = 0;
    return 0;
}
