/* The table of streams. */
#include "worker/libc/stream.h"

#include "worker/libc/runtime.h"

enum { FIELDS_OFFSET = 64, RECORD_BYTES = 128, ROOM_BITS = 32 };

_Static_assert(sizeof(struct stream) <= FIELDS_OFFSET, "the fields follow the record");

static uint64_t record_of(unsigned stream) { return PRIVATE_STREAMS + (uint64_t)stream * RECORD_BYTES; }

/* msvcrt's FILE, of which programs index an array, has three words before its flags and its descriptor. */
static uint64_t file_bytes(const struct machine *machine) {
    return is_windows(machine) ? 16 + 4 * word_bytes(machine) : FILE_BYTES;
}
static uint64_t flags_offset(const struct machine *machine) {
    return is_windows(machine) ? 3 * word_bytes(machine) : 0;
}

uint64_t stream_file(struct machine *machine, unsigned stream) {
    return runtime_base(machine) + DATA_FILES + stream * file_bytes(machine);
}

const struct stream *stream_view(struct machine *machine, unsigned stream) {
    return access_view(machine, record_of(stream), sizeof(struct stream));
}

struct stream *stream_edit(struct machine *machine, unsigned stream) {
    return access_edit(machine, record_of(stream), sizeof(struct stream));
}

struct value stream_get(struct machine *machine, unsigned stream, enum stream_field field) {
    struct value value = access_peek(machine, record_of(stream) + FIELDS_OFFSET + field * UINT64_C(8), 8);
    return machine_simplify(machine,
                            field == FIELD_AT_END ? value_extract(machine->pool, value, 0, 1) : value);
}

void stream_set(struct machine *machine, unsigned stream, enum stream_field field, struct value value) {
    access_poke(machine, record_of(stream) + FIELDS_OFFSET + field * UINT64_C(8), 8, value);
}

uint64_t stream_buffer(unsigned stream) {
    return PRIVATE_STREAMS + ((stream + UINT64_C(1)) << (ROOM_BITS + 1));
}

void stream_set_flags(struct machine *machine, unsigned stream, struct value at_end, bool has_error) {
    stream_set(machine, stream, FIELD_AT_END, at_end);
    stream_edit(machine, stream)->has_error = has_error;
    if (!globals_view(machine)->is_started) return;
    uint64_t others = has_error ? STREAM_FLAG_ERROR : 0;
    access_poke(machine, stream_file(machine, stream) + flags_offset(machine), 4,
                choose(machine, at_end, value_of(others | STREAM_FLAG_AT_END), value_of(others)));
}

bool stream_fail(struct machine *machine, unsigned stream, int error) {
    errno_set(machine, error);
    stream_set_flags(machine, stream, stream_get(machine, stream, FIELD_AT_END), true);
    return false;
}

uint64_t stream_open(struct machine *machine, unsigned stream, struct stream settings) {
    access_fill(machine, record_of(stream), value_of(0), RECORD_BYTES);
    settings.is_open = true;
    *stream_edit(machine, stream) = settings;
    stream_set_flags(machine, stream, NEVER, false);
    struct globals *globals = globals_edit(machine);
    globals->stream_count = MAX(globals->stream_count, stream + 1);
    if (is_windows(machine))
        access_poke(machine, stream_file(machine, stream) + flags_offset(machine) + 4, 4,
                    value_of((uint32_t)settings.descriptor));
    return stream_file(machine, stream);
}

static uint64_t open_standard(struct machine *machine, unsigned standard, uint32_t block) {
    struct stream settings = {.descriptor = (int)standard,
                              .block = block,
                              .can_read = standard == STREAM_STDIN,
                              .can_write = standard != STREAM_STDIN};
    return stream_open(machine, standard, settings);
}

void stream_start(struct machine *machine) {
    for (unsigned standard = STREAM_STDIN; standard <= STREAM_STDERR; standard++) {
        uint64_t file = open_standard(machine, standard, standard == STREAM_STDERR ? 1 : STREAM_BLOCK);
        /* musl's are constant, so a program's copy of one is read-only by now. */
        access_poke(machine, runtime_variable(machine, VARIABLE_STDIN + standard), machine->arch->word_size,
                    value_of(file));
    }
}

unsigned stream_unused(struct machine *machine) {
    runtime_require(machine);
    for (unsigned stream = STREAM_STDERR + 1; stream < STREAM_LIMIT; stream++)
        if (!stream_view(machine, stream)->is_open) return stream;
    summary_decline(machine, "so many open streams");
}

static unsigned stream_at(struct machine *machine, uint64_t file) {
    uint64_t offset = file - runtime_data(machine, DATA_FILES), stream = offset / file_bytes(machine);
    if (offset % file_bytes(machine) == 0 && stream < STREAM_LIMIT &&
        (stream <= STREAM_STDERR || stream_view(machine, stream)->is_open))
        return stream;
    access_load(machine, value_of(file), 4); /* glibc reads the flags first, so NULL is a crash */
    summary_decline(machine, "a FILE that is not an open stream");
}

unsigned stream_argument(struct machine *machine, unsigned index) {
    return stream_at(machine, argument_pointer(machine, index));
}

unsigned stream_standard(struct machine *machine, unsigned standard) {
    if (globals_view(machine)->is_started)
        return stream_at(machine,
                         load_pointer(machine, runtime_variable(machine, VARIABLE_STDIN + standard)));
    if (!stream_view(machine, standard)->is_open) open_standard(machine, standard, 1);
    return standard;
}
