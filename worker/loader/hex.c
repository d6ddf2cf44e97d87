/* Intel HEX. Each line is a colon and then, in pairs of digits: a count, a 16-bit offset, a type, that many
 * bytes, and a checksum. */
#include "worker/loader/format.h"

#include <inttypes.h>
#include <string.h>

enum { TYPE_DATA, TYPE_END, TYPE_SEGMENT, TYPE_SEGMENT_START, TYPE_LINEAR, TYPE_LINEAR_START, TYPE_COUNT };
enum { HEAD_BYTES = 4, SEGMENT_BYTES = 1 << 16, MAX_RUNS = 4096, DOS_END = 0x1a };

/* The bytes of one line. */
struct record {
    uint64_t address;
    size_t offset, size, line;
};

struct reader {
    struct image *image;
    const char *name;
    size_t line;
    uint64_t base;
    bool is_segmented, has_ended;
    GArray *records;
    GByteArray *bytes;
};

static size_t mark_size(const uint8_t *data, size_t size) {
    return size >= 3 && memcmp(data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

bool hex_starts(const uint8_t *data, size_t size) {
    size_t at = mark_size(data, size);
    while (at < size && g_ascii_isspace(data[at])) at++;
    return size - at >= 2 && data[at] == ':' && g_ascii_isxdigit(data[at + 1]);
}

G_GNUC_PRINTF(3, 4) static bool refuse(const struct reader *reader, GError **error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return error_set(error, ERROR_INPUT, "%s, line %zu: %s", reader->name, reader->line, cause);
}

static uint64_t big_endian(const uint8_t *bytes, size_t size) {
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++) number = number << 8 | bytes[i];
    return number;
}

static bool add_data(struct reader *reader, uint64_t offset, const uint8_t *data, size_t size,
                     GError **error) {
    if (reader->is_segmented ? offset + size > SEGMENT_BYTES : reader->base + offset + size - 1 > UINT32_MAX)
        return refuse(reader, error, "its bytes run past the end of %s",
                      reader->is_segmented ? "their segment" : "the address space");
    struct record record = {reader->base + offset, reader->bytes->len, size, reader->line};
    g_array_append_val(reader->records, record);
    g_byte_array_append(reader->bytes, data, size);
    return true;
}

static bool take_record(struct reader *reader, const uint8_t *bytes, GError **error) {
    static const uint8_t sizes[TYPE_COUNT] = {
        [TYPE_SEGMENT] = 2, [TYPE_SEGMENT_START] = 4, [TYPE_LINEAR] = 2, [TYPE_LINEAR_START] = 4};
    const uint8_t size = bytes[0], type = bytes[3], *data = bytes + HEAD_BYTES;
    if (type == TYPE_DATA) return !size || add_data(reader, big_endian(bytes + 1, 2), data, size, error);
    if (type >= TYPE_COUNT) return refuse(reader, error, "Intel HEX has no record of type %02X", type);
    if (size != sizes[type])
        return refuse(reader, error, "a record of type %02X has %u bytes, not %u", type, sizes[type], size);
    uint64_t number = big_endian(data, size);
    if (type == TYPE_END) {
        reader->has_ended = true;
    } else if (type == TYPE_SEGMENT || type == TYPE_LINEAR) {
        reader->is_segmented = type == TYPE_SEGMENT;
        reader->base = number << (reader->is_segmented ? 4 : 16);
    } else {
        reader->image->header.e_entry =
            type == TYPE_LINEAR_START ? number : (number >> 16 << 4) + number % SEGMENT_BYTES;
        reader->image->names_entry = true;
    }
    return true;
}

static bool is_blank(uint8_t byte) { return g_ascii_isspace(byte) || byte == DOS_END; }

static bool read_line(struct reader *reader, const uint8_t *text, size_t length, GError **error) {
    while (length && is_blank(text[length - 1])) length--;
    while (length && is_blank(*text)) text++, length--;
    if (!length) return true;
    if (reader->has_ended) return refuse(reader, error, "there is more after the end-of-file record");
    if (*text != ':') return refuse(reader, error, "a record must start with a colon");
    for (size_t i = 1; i < length; i++)
        if (!g_ascii_isxdigit(text[i]))
            return refuse(reader, error, "character %zu is not a hexadecimal digit", i + 1);

    uint8_t bytes[HEAD_BYTES + UINT8_MAX + 1] = {0}, sum = 0;
    size_t count = MIN((length - 1) / 2, sizeof bytes);
    for (size_t i = 0; i < count; i++) {
        bytes[i] =
            g_ascii_xdigit_value((char)text[1 + 2 * i]) << 4 | g_ascii_xdigit_value((char)text[2 + 2 * i]);
        sum += bytes[i];
    }
    size_t digits = 2 * (HEAD_BYTES + (size_t)bytes[0] + 1);
    if (length - 1 != digits)
        return refuse(reader, error, "the record has %zu digits, but its count asks for %zu", length - 1,
                      digits);
    if (sum)
        return refuse(reader, error, "the checksum is %02X, but the record's bytes make it %02X",
                      bytes[count - 1], (uint8_t)(bytes[count - 1] - sum));
    return take_record(reader, bytes, error);
}

static bool read_lines(struct reader *reader, GError **error) {
    const uint8_t *data = reader->image->data;
    size_t size = reader->image->size;
    for (size_t start = mark_size(data, size), end = 0; start < size; start = end + 1) {
        for (end = start; end < size && data[end] != '\n' && data[end] != '\r';) end++;
        reader->line++;
        if (!read_line(reader, data + start, end - start, error)) return false;
        end += end + 1 < size && data[end] == '\r' && data[end + 1] == '\n';
    }
    if (!reader->has_ended)
        return refuse(reader, error, "the file ends with no end-of-file record, so it may be cut short");
    return reader->records->len || refuse(reader, error, "the file has no data");
}

static int compare_records(gconstpointer left, gconstpointer right) {
    const struct record *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

/* Makes a segment of each run of adjacent records. */
static bool join_records(struct reader *reader, GError **error) {
    struct image *image = reader->image;
    g_array_sort(reader->records, compare_records);
    image->segments = g_new0(GElf_Phdr, MIN(reader->records->len, MAX_RUNS));
    image->data = image->decoded = g_malloc(reader->bytes->len);
    image->size = 0;
    uint64_t end = UINT64_MAX;
    for (unsigned i = 0; i < reader->records->len; i++) {
        const struct record *record = &g_array_index(reader->records, struct record, i);
        reader->line = record->line;
        if (i && record->address < end) {
            reader->line = MAX(record->line, record[-1].line);
            return refuse(reader, error, "it overlaps line %zu at %#" PRIx64,
                          MIN(record->line, record[-1].line), record->address);
        }
        if (record->address != end && image->segment_count == MAX_RUNS)
            return refuse(reader, error, "the data has more than %d separate parts", MAX_RUNS);
        if (record->address != end)
            image->segments[image->segment_count++] =
                (GElf_Phdr){.p_flags = PF_R | PF_X, .p_offset = image->size, .p_vaddr = record->address};
        GElf_Phdr *segment = &image->segments[image->segment_count - 1];
        segment->p_memsz = segment->p_filesz += record->size;
        memcpy(image->decoded + image->size, reader->bytes->data + record->offset, record->size);
        image->size += record->size;
        end = record->address + record->size;
    }
    return true;
}

bool hex_read(struct image *image, const char *name, GError **error) {
    g_autoptr(GArray) records = g_array_new(false, false, sizeof(struct record));
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    struct reader reader = {.image = image, .name = name, .records = records, .bytes = bytes};
    return read_lines(&reader, error) && join_records(&reader, error);
}
