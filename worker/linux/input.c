#include "worker/linux/input.h"

#include "worker/linux/process.h"
#include "worker/state/access.h"

#include <string.h>

enum { CLASS_BYTES = 32 };

/* A piece's variables: first those of its length, lowest byte first, and then its bytes. The last piece of a
 * string needs none for its length, for it ends at its first zero. So the program's own test of each byte is
 * a question about that byte. */
struct piece {
    const Pb__InputPiece *message;
    uint32_t spread; /* between its least and greatest lengths */
    unsigned length_variables;
    bool ends_at_zero;
};

static struct piece piece_of(const Pb__Input *input, size_t index, enum input_kind kind) {
    const Pb__InputPiece *message = input->pieces[index];
    struct piece piece = {message, message->max_length - message->min_length, 0, false};
    piece.ends_at_zero = piece.spread && kind == INPUT_STRING && index + 1 == input->n_pieces;
    if (piece.spread && !piece.ends_at_zero) piece.length_variables = (g_bit_storage(piece.spread) + 7) / 8;
    return piece;
}

static uint64_t piece_capacity(const Pb__InputPiece *piece) { return piece->literal.len + piece->max_length; }

uint64_t input_capacity(const Pb__Input *input) {
    uint64_t capacity = 0;
    for (size_t i = 0; input && i < input->n_pieces; i++) capacity += piece_capacity(input->pieces[i]);
    return capacity;
}

static struct value variable(struct machine *machine, uint32_t number) {
    return value_of_expr(expr_variable(machine->pool, number));
}

static struct value declare_length(struct machine *machine, const struct piece *piece) {
    struct expr_pool *pool = machine->pool;
    struct value extra = value_of(0), spread = value_of(piece->spread);
    if (piece->length_variables) {
        uint8_t allowed[CLASS_BYTES] = {0};
        for (unsigned v = 0; v <= MIN(piece->spread, UINT8_MAX); v++) allowed[v / 8] |= 1 << v % 8;
        uint32_t first = path_declare(machine->path, piece->length_variables, allowed);
        extra = variable(machine, first);
        for (unsigned i = 1; i < piece->length_variables; i++)
            extra = value_concat(pool, variable(machine, first + i), 8, extra, 8 * i);
        if (piece->length_variables > 1)
            extra = value_ite(pool, value_ule(pool, extra, spread), extra, spread);
    }
    return value_add(pool, 32, extra, value_of(piece->message->literal.len + piece->message->min_length));
}

/* Returns the number of the first. */
static uint32_t declare_bytes(struct machine *machine, const struct piece *piece, enum input_kind kind) {
    const Pb__InputPiece *message = piece->message;
    uint8_t allowed[CLASS_BYTES];
    memset(allowed, 0xff, sizeof allowed);
    if (message->allowed.len == sizeof allowed) memcpy(allowed, message->allowed.data, sizeof allowed);
    if (kind == INPUT_STRING) allowed[0] &= ~1;
    uint32_t first = path_variable_count(machine->path);
    uint32_t optional = piece->ends_at_zero ? piece->spread : 0;
    if (message->max_length > optional) path_declare(machine->path, message->max_length - optional, allowed);
    allowed[0] |= 1;
    if (optional) path_declare(machine->path, optional, allowed);
    return first;
}

static void write_piece(struct machine *machine, const struct piece *piece, enum input_kind kind,
                        uint64_t address) {
    struct expr_pool *pool = machine->pool;
    const Pb__InputPiece *message = piece->message;
    if (message->literal.len) access_write(machine, address, message->literal.data, message->literal.len);
    uint32_t first = declare_bytes(machine, piece, kind);
    struct value has_ended = value_of(0);
    for (uint32_t i = 0; i < message->max_length; i++) {
        struct value byte = variable(machine, first + i);
        access_poke(machine, address + message->literal.len + i, 1,
                    has_ended.expr ? value_ite(pool, has_ended, value_of(0), byte) : byte);
        if (piece->ends_at_zero && i >= message->min_length && i + 1 < message->max_length)
            has_ended = value_or(pool, has_ended, value_eq(pool, byte, value_of(0)));
    }
}

/* Moves the `size` bytes at `address + slack` down by `slack - distance`, over the unused end of what is
 * before them. One stage for each bit of the distance keeps the terms few. */
static void close_gap(struct machine *machine, uint64_t address, uint64_t slack, struct value distance,
                      uint64_t size) {
    struct expr_pool *pool = machine->pool;
    struct value *bytes = ARENA_NEW(&machine->scratch, struct value, slack + size);
    for (uint64_t i = 0; i < size; i++) bytes[i] = access_peek(machine, address + slack + i, 1);
    for (unsigned bit = 0; slack >> bit; bit++) {
        struct value is_set = value_extract(pool, distance, bit, 1);
        for (uint64_t step = UINT64_C(1) << bit, i = slack + size; i-- > 0;)
            bytes[i] = value_ite(pool, is_set, i >= step ? bytes[i - step] : value_of(0), bytes[i]);
    }
    for (uint64_t i = 0; i < slack + size; i++) {
        if (i < slack)
            bytes[i] = value_ite(pool, value_ult(pool, value_of(i), distance),
                                 access_peek(machine, address + i, 1), bytes[i]);
        access_poke(machine, address + i, 1, bytes[i]);
    }
}

struct value input_place(struct machine *machine, const Pb__Input *input, enum input_kind kind,
                         uint64_t address) {
    struct value size = value_of(0);
    uint64_t least = 0, greatest = 0;
    for (size_t i = 0; input && i < input->n_pieces; i++) {
        struct piece piece = piece_of(input, i, kind);
        struct value length = declare_length(machine, &piece);
        write_piece(machine, &piece, kind, address + greatest);
        if (least < greatest)
            close_gap(machine, address + least, greatest - least,
                      value_sub(machine->pool, 32, size, value_of(least)), piece_capacity(piece.message));
        size = value_add(machine->pool, 32, size, length);
        least += piece_capacity(piece.message) - piece.spread;
        greatest += piece_capacity(piece.message);
    }
    return size;
}

void input_skip(struct machine *machine, Pb__Input *const *inputs, size_t count, enum input_kind kind) {
    for (Pb__Input *const *input = inputs; count && input < inputs + count; input++) {
        for (size_t i = 0; *input && i < (*input)->n_pieces; i++) {
            struct piece piece = piece_of(*input, i, kind);
            declare_length(machine, &piece);
            declare_bytes(machine, &piece, kind);
        }
    }
}

/* Adds the variables of the inputs before `wanted`. Returns whether it is among them. */
static bool count_variables(uint32_t *total, Pb__Input *const *inputs, size_t count, enum input_kind kind,
                            const Pb__Input *wanted) {
    for (size_t i = 0; i < count; i++) {
        if (inputs[i] == wanted) return true;
        for (size_t j = 0; inputs[i] && j < inputs[i]->n_pieces; j++)
            *total += piece_of(inputs[i], j, kind).length_variables + inputs[i]->pieces[j]->max_length;
    }
    return false;
}

uint32_t input_first_variable(const Pb__JobSpec *spec, const Pb__Input *input) {
    uint32_t total = 0;
    if (!count_variables(&total, &spec->standard_input, 1, INPUT_STREAM, input) &&
        !count_variables(&total, spec->arguments, spec->n_arguments, INPUT_STRING, input) &&
        !count_variables(&total, spec->files, spec->n_files, INPUT_STREAM, input))
        count_variables(&total, spec->environment, spec->n_environment, INPUT_STRING, input);
    return total;
}

void input_name_variables(GPtrArray *names, const Pb__Input *input, enum input_kind kind, const char *name) {
    for (size_t i = 0, at = 0; input && i < input->n_pieces; i++) {
        struct piece piece = piece_of(input, i, kind);
        at += piece.message->literal.len;
        for (unsigned j = 0; j < piece.length_variables; j++)
            g_ptr_array_add(names, g_strdup_printf("%s_%zu_length_%u", name, at, j));
        for (uint32_t j = 0; j < piece.message->max_length; j++)
            g_ptr_array_add(names, g_strdup_printf("%s_%zu", name, at++));
    }
}

/* The byte, or the next above it that the piece allows. */
static uint8_t nearest_allowed(const Pb__InputPiece *piece, enum input_kind kind, uint8_t byte) {
    for (unsigned tried = 0; tried <= UINT8_MAX; tried++, byte++)
        if ((byte || kind == INPUT_STREAM) &&
            (piece->allowed.len != CLASS_BYTES || piece->allowed.data[byte / 8] >> byte % 8 & 1))
            break;
    return byte;
}

bool input_fit(GByteArray *values, const Pb__Input *input, enum input_kind kind, const uint8_t *data,
               size_t size) {
    bool is_exact = true;
    size_t at = 0, owed = 0; /* owed: the least that the later pieces take */
    for (size_t i = 0; i < input->n_pieces; i++)
        owed += input->pieces[i]->literal.len + input->pieces[i]->min_length;
    for (size_t i = 0; i < input->n_pieces; i++) {
        struct piece piece = piece_of(input, i, kind);
        const Pb__InputPiece *message = piece.message;
        for (size_t j = 0; j < message->literal.len; j++, at++)
            is_exact &= at < size && data[at] == message->literal.data[j];
        owed -= message->literal.len + message->min_length;
        size_t length = CLAMP(size - MIN(size, at + owed), message->min_length, message->max_length);
        for (unsigned j = 0; j < piece.length_variables; j++)
            g_byte_array_append(values, &(uint8_t){(uint8_t)((length - message->min_length) >> 8 * j)}, 1);
        size_t count = i + 1 < input->n_pieces ? message->max_length : length, first = values->len;
        g_byte_array_set_size(values, (unsigned)(first + count));
        for (size_t j = 0; j < count; j++) {
            bool is_given = j < length && at + j < size;
            values->data[first + j] = nearest_allowed(message, kind, is_given ? data[at + j] : 0);
            is_exact &= !is_given || values->data[first + j] == data[at + j];
        }
        if (piece.ends_at_zero && length < message->max_length) g_byte_array_append(values, &(uint8_t){0}, 1);
        at += length;
    }
    return is_exact && at == size;
}

struct report {
    const struct path *path;
    struct arena *arena;
    uint32_t next_variable;
};

/* Returns the length. */
static size_t report_piece(struct report *report, const struct piece *piece, uint8_t *bytes) {
    const Pb__InputPiece *message = piece->message;
    uint32_t extra = piece->ends_at_zero ? piece->spread : 0;
    for (unsigned i = 0; i < piece->length_variables; i++)
        extra |= (uint32_t)path_model_byte(report->path, report->next_variable++) << 8 * i;
    size_t length = message->min_length + MIN(extra, piece->spread);
    if (message->literal.len) memcpy(bytes, message->literal.data, message->literal.len);
    bytes += message->literal.len;
    path_model_bytes(report->path, report->next_variable, (uint32_t)length, bytes);
    report->next_variable += message->max_length;
    return message->literal.len + (piece->ends_at_zero ? strnlen((const char *)bytes, length) : length);
}

static ProtobufCBinaryData report_input(struct report *report, const Pb__Input *input, enum input_kind kind) {
    ProtobufCBinaryData result = {0, ARENA_NEW(report->arena, uint8_t, input_capacity(input) + 1)};
    for (size_t i = 0; input && i < input->n_pieces; i++) {
        struct piece piece = piece_of(input, i, kind);
        result.len += report_piece(report, &piece, result.data + result.len);
    }
    return result;
}

static Pb__NamedBytes **report_named(struct report *report, Pb__Input *const *inputs, size_t count,
                                     enum input_kind kind) {
    if (!count) return NULL;
    Pb__NamedBytes **results = ARENA_NEW(report->arena, Pb__NamedBytes *, count);
    for (size_t i = 0; i < count; i++) {
        results[i] = ARENA_NEW(report->arena, Pb__NamedBytes, 1);
        pb__named_bytes__init(results[i]);
        results[i]->name = inputs[i]->name;
        results[i]->value = report_input(report, inputs[i], kind);
    }
    return results;
}

void process_report_inputs(Pb__Outcome *outcome, const Pb__JobSpec *spec, const struct path *path,
                           struct arena *arena) {
    struct report report = {path, arena, 0};
    outcome->standard_input = report_input(&report, spec->standard_input, INPUT_STREAM);
    outcome->n_arguments = spec->n_arguments;
    outcome->arguments = spec->n_arguments ? ARENA_NEW(arena, ProtobufCBinaryData, spec->n_arguments) : NULL;
    for (size_t i = 0; i < spec->n_arguments; i++)
        outcome->arguments[i] = report_input(&report, spec->arguments[i], INPUT_STRING);
    outcome->n_files = spec->n_files;
    outcome->files = report_named(&report, spec->files, spec->n_files, INPUT_STREAM);
    outcome->n_environment = spec->n_environment;
    outcome->environment = report_named(&report, spec->environment, spec->n_environment, INPUT_STRING);
}
