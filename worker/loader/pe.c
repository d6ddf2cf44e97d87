#include "worker/loader/pe.h"

#include "worker/arch/windows.h"
#include "worker/loader/format.h"
#include "worker/loader/program.h"
#include "worker/loader/symbols.h"

#include <string.h>

enum { MAX_SECTIONS = 96, MAX_IMPORTS = 30000, MAX_NAME = 4096, MAX_SYMBOLS = 1 << 22 };

/* Offsets, and the sizes of records. The file header's are from its signature. */
enum { DOS_HEADER_PLACE = 0x3c, DOS_BYTES = 0x40 };
enum { FILE_MACHINE = 4, FILE_SECTIONS = 6, FILE_SYMBOLS = 12, FILE_SYMBOL_COUNT = 16 };
enum { FILE_OPTIONAL_SIZE = 20, FILE_FLAGS = 22, FILE_BYTES = 24 };
enum { OPTIONAL_ENTRY = 16, OPTIONAL_ALIGNMENT = 32, OPTIONAL_IMAGE_SIZE = 56, OPTIONAL_HEADERS_SIZE = 60 };
enum { OPTIONAL_SUBSYSTEM = 68, OPTIONAL_FLAGS = 70, OPTIONAL_STACK = 72 };
enum { SECTION_SIZE = 8, SECTION_ADDRESS = 12, SECTION_FILE_SIZE = 16, SECTION_OFFSET = 20 };
enum { SECTION_FLAGS = 36, SECTION_BYTES = 40 };
enum { IMPORT_LOOKUPS = 0, IMPORT_LIBRARY = 12, IMPORT_SLOTS = 16, IMPORT_BYTES = 20 };
enum { EXPORT_NAME_COUNT = 24, EXPORT_ADDRESSES = 28, EXPORT_NAMES = 32, EXPORT_NUMBERS = 36 };
enum { COFF_VALUE = 8, COFF_SECTION = 12, COFF_CLASS = 16, COFF_EXTRAS = 17, COFF_BYTES = 18 };

enum { DIRECTORY_EXPORTS = 0, DIRECTORY_IMPORTS = 1, DIRECTORY_TLS = 9, DIRECTORY_DOT_NET = 14 };
enum { MAGIC_32 = 0x10b, MAGIC_64 = 0x20b, IS_DLL = 0x2000, IS_RANDOMISED = 0x40, GUARDS_DATA = 0x100 };
enum { SUBSYSTEM_WINDOWED = 2, SUBSYSTEM_CONSOLE = 3, CLASS_EXTERNAL = 2, CLASS_STATIC = 3 };
enum { SECTION_EXECUTES = 29, SECTION_READS = 30, SECTION_WRITES = 31, SECTOR_BYTES = 512 }; /* bits */

static const struct {
    uint16_t number;
    const char *name;
    uint16_t elf_machine; /* 0 if Warren does not run its Windows programs */
    uint8_t word_size;
} processors[] = {
    {0x14c, "x86", EM_386, 4}, {0x8664, "x86-64", EM_X86_64, 8},
    {0x1c0, "ARM", 0, 4},      {0x1c2, "ARM", 0, 4},
    {0x1c4, "ARM", 0, 4},      {0xaa64, "AArch64", 0, 8},
    {0x200, "Itanium", 0, 8},  {0x166, "MIPS", 0, 4},
    {0x1f0, "PowerPC", 0, 4},  {0x5064, "RISC-V", 0, 8},
};

struct reader {
    struct image *image;
    struct pe *pe;
    const char *name;
    unsigned word;
    uint64_t header, optional, sections; /* offsets in the file */
    unsigned section_count;
    bool has_strayed; /* a table has pointed outside the file */
};

static uint64_t little_endian(const uint8_t *bytes, uint64_t available, unsigned size) {
    uint64_t number = 0;
    for (unsigned i = MIN(size, available); i-- > 0;) number = number << 8 | bytes[i];
    return number;
}

/* Zeros follow the file's end. */
static uint64_t at_offset(const struct reader *reader, uint64_t offset, unsigned size) {
    const struct image *image = reader->image;
    return offset < image->size ? little_endian(image->data + offset, image->size - offset, size) : 0;
}

static uint64_t at_place(struct reader *reader, uint64_t relative, unsigned size) {
    uint64_t available = 0, address = reader->pe->base + relative;
    const uint8_t *bytes = image_bytes_at(reader->image, address, &available);
    reader->has_strayed |= !image_segment_at(reader->image, address + size - 1);
    return bytes ? little_endian(bytes, available, size) : 0;
}

static const char *string_in(const uint8_t *bytes, uint64_t available) {
    return bytes && memchr(bytes, 0, MIN(available, MAX_NAME)) ? (const char *)bytes : NULL;
}

static const char *string_at(struct reader *reader, uint64_t relative) {
    uint64_t available = 0;
    const uint8_t *bytes = image_bytes_at(reader->image, reader->pe->base + relative, &available);
    const char *string = string_in(bytes, available);
    reader->has_strayed |= !string;
    return string ? string : "";
}

/* Where a table is, from the base; 0 if the file has none. */
static uint64_t directory(const struct reader *reader, unsigned index) {
    uint64_t count = reader->optional + OPTIONAL_STACK + UINT64_C(4) * reader->word + 4;
    uint64_t entry = count + 4 + UINT64_C(8) * index;
    return index < at_offset(reader, count, 4) && entry + 8 <= reader->sections ? at_offset(reader, entry, 4)
                                                                                : 0;
}

static bool refuse_malformed(const struct reader *reader, const char *cause, GError **error) {
    return error_set(error, ERROR_INPUT, "%s is a malformed PE file: %s", reader->name, cause);
}

static bool refuse_cut(const struct reader *reader, const char *part, GError **error) {
    return format_refuse_cut(reader->name, reader->image->size, part, error);
}

static bool read_processor(struct reader *reader, GError **error) {
    unsigned number = at_offset(reader, reader->header + FILE_MACHINE, 2);
    for (size_t i = 0; i < G_N_ELEMENTS(processors); i++) {
        if (processors[i].number != number) continue;
        if (!processors[i].elf_machine)
            return error_set(error, ERROR_INPUT,
                             "%s is a Windows PE file for %s; Warren runs those for x86 and x86-64",
                             reader->name, processors[i].name);
        reader->word = processors[i].word_size;
        reader->pe->arch = arch_on_windows(arch_for_elf(processors[i].elf_machine, reader->word, false));
        reader->image->arch = &reader->pe->arch;
        return true;
    }
    return error_set(error, ERROR_INPUT, "%s is a Windows PE file for an unknown processor (machine %#x)",
                     reader->name, number);
}

static bool read_headers(struct reader *reader, GError **error) {
    struct image *image = reader->image;
    reader->header = at_offset(reader, DOS_HEADER_PLACE, 4);
    reader->optional = reader->header + FILE_BYTES;
    if (image->size < DOS_BYTES || (reader->header < PAGE_BYTES && reader->optional > image->size))
        return refuse_cut(reader, "its headers do", error);
    if (reader->optional > image->size || memcmp(image->data + reader->header, "PE\0", 4) != 0)
        return error_set(error, ERROR_INPUT,
                         "%s has no PE header, so it is for DOS or 16-bit Windows, which Warren does not run",
                         reader->name);
    if (!read_processor(reader, error)) return false;
    reader->sections = reader->optional + at_offset(reader, reader->header + FILE_OPTIONAL_SIZE, 2);
    reader->section_count = at_offset(reader, reader->header + FILE_SECTIONS, 2);
    if (!reader->section_count || reader->section_count > MAX_SECTIONS)
        return refuse_malformed(reader, "its table of sections has an impossible size", error);
    if (reader->sections + (uint64_t)reader->section_count * SECTION_BYTES > image->size)
        return refuse_cut(reader, "its headers do", error);
    if (at_offset(reader, reader->optional, 2) != (reader->word == 8 ? MAGIC_64 : MAGIC_32))
        return refuse_malformed(reader, "its header and its processor differ in word size", error);
    if (directory(reader, DIRECTORY_DOT_NET))
        return error_set(error, ERROR_INPUT, "%s is a .NET assembly, whose code Warren does not run",
                         reader->name);
    unsigned subsystem = at_offset(reader, reader->optional + OPTIONAL_SUBSYSTEM, 2);
    if (subsystem != SUBSYSTEM_CONSOLE && subsystem != SUBSYSTEM_WINDOWED)
        return error_set(
            error, ERROR_INPUT,
            "%s is a PE file for %s, but a driver or for UEFI (subsystem %u), not an application",
            reader->name, image->arch->name, subsystem);

    uint64_t flags = at_offset(reader, reader->optional + OPTIONAL_FLAGS, 2);
    image->is_randomised = flags & IS_RANDOMISED;
    image->stack.p_type = flags & GUARDS_DATA ? PT_GNU_STACK : PT_NULL;
    image->is_library = at_offset(reader, reader->header + FILE_FLAGS, 2) & IS_DLL;
    reader->pe->base = at_offset(reader, reader->optional + OPTIONAL_ALIGNMENT - reader->word, reader->word);
    reader->pe->stack_size = at_offset(reader, reader->optional + OPTIONAL_STACK, reader->word);
    uint64_t entry = at_offset(reader, reader->optional + OPTIONAL_ENTRY, 4);
    image->header.e_entry = entry ? reader->pe->base + entry : 0;
    return true;
}

static uint64_t section_field(const struct reader *reader, uint64_t section, unsigned field) {
    return at_offset(reader, reader->sections + section * SECTION_BYTES + field, 4);
}

static bool add_section(struct reader *reader, unsigned index, GError **error) {
    struct image *image = reader->image;
    const GElf_Phdr *last = &image->segments[image->segment_count - 1];
    uint64_t flags = section_field(reader, index, SECTION_FLAGS);
    uint64_t size = section_field(reader, index, SECTION_SIZE);
    uint64_t offset = section_field(reader, index, SECTION_OFFSET);
    uint64_t stored = offset ? section_field(reader, index, SECTION_FILE_SIZE) : 0;
    /* Windows reads whole sectors, and fills whole pages. */
    GElf_Phdr segment = {.p_offset = offset - offset % SECTOR_BYTES,
                         .p_vaddr = reader->pe->base + section_field(reader, index, SECTION_ADDRESS),
                         .p_memsz = page_ceiling(size ? size : stored)};
    segment.p_filesz = MIN(stored ? stored + offset % SECTOR_BYTES : 0, segment.p_memsz);
    segment.p_flags = (flags >> SECTION_READS & 1 ? PF_R : 0) | (flags >> SECTION_WRITES & 1 ? PF_W : 0) |
                      (flags >> SECTION_EXECUTES & 1 ? PF_X : 0);
    if (stored && offset + stored > image->size) return refuse_cut(reader, "its sections do", error);
    if (segment.p_vaddr % PAGE_BYTES)
        return error_set(error, ERROR_INPUT, "%s has sections that share a page, which Warren does not load",
                         reader->name);
    if (segment.p_vaddr < last->p_vaddr + last->p_memsz)
        return refuse_malformed(reader, "its sections overlap", error);
    if (segment.p_vaddr + segment.p_memsz > image->high)
        return refuse_malformed(reader, "a section lies outside the image", error);
    if (segment.p_memsz) image->segments[image->segment_count++] = segment;
    return true;
}

static bool read_sections(struct reader *reader, GError **error) {
    struct image *image = reader->image;
    uint64_t size = at_offset(reader, reader->optional + OPTIONAL_IMAGE_SIZE, 4);
    uint64_t headers = at_offset(reader, reader->optional + OPTIONAL_HEADERS_SIZE, 4);
    uint64_t limit = reader->word == 8 ? UINT64_C(0x7ff000000000) : UINT64_C(0xc0000000);
    image->low = reader->pe->base;
    image->high = page_ceiling(image->low + size);
    if (!image->low || image->low % PAGE_BYTES || image->low > limit || image->high > limit)
        return refuse_malformed(reader, "it lies outside the address space", error);
    if (headers > image->size) return refuse_cut(reader, "its headers do", error);
    image->segments = g_new(GElf_Phdr, 1 + reader->section_count);
    image->segments[image->segment_count++] = (GElf_Phdr){.p_flags = PF_R,
                                                          .p_vaddr = image->low,
                                                          .p_filesz = headers,
                                                          .p_memsz = page_ceiling(MAX(headers, 1))};
    uint64_t stored = 0;
    for (unsigned i = 0; i < reader->section_count; i++)
        if (!add_section(reader, i, error)) return false;
    for (size_t i = 0; i < image->segment_count; i++) stored += image->segments[i].p_filesz;
    return stored <= 2 * image->size || refuse_malformed(reader, "its sections repeat each other", error);
}

enum pe_library pe_library_of(const char *name) {
    static const struct {
        const char *prefix;
        enum pe_library library;
    } libraries[] = {{"kernel32.", PE_LIBRARY_KERNEL},   {"api-ms-win-core-", PE_LIBRARY_KERNEL},
                     {"msvcrt.", PE_LIBRARY_MSVCRT},     {"ucrtbase.", PE_LIBRARY_UCRT},
                     {"vcruntime140.", PE_LIBRARY_UCRT}, {"api-ms-win-crt-", PE_LIBRARY_UCRT}};
    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
        if (g_ascii_strncasecmp(name, libraries[i].prefix, strlen(libraries[i].prefix)) == 0)
            return libraries[i].library;
    return PE_LIBRARY_OTHER;
}

static void read_imports_of(struct reader *reader, uint64_t descriptor) {
    struct pe *pe = reader->pe;
    uint64_t slots = at_place(reader, descriptor + IMPORT_SLOTS, 4);
    uint64_t lookups = at_place(reader, descriptor + IMPORT_LOOKUPS, 4);
    struct import import = {.is_function = true,
                            .library = string_at(reader, at_place(reader, descriptor + IMPORT_LIBRARY, 4))};
    if (pe_library_of(import.library) == PE_LIBRARY_UCRT) pe->arch.c_library = C_LIBRARY_UCRT;
    for (uint64_t at = 0; !reader->has_strayed && pe->imports->len <= MAX_IMPORTS; at += reader->word) {
        uint64_t lookup = at_place(reader, (lookups ? lookups : slots) + at, reader->word);
        if (!lookup) return;
        char ordinal[sizeof "ordinal 65535"];
        g_snprintf(ordinal, sizeof ordinal, "ordinal %u", (uint16_t)lookup);
        import.name = lookup >> (reader->word * 8 - 1) ? g_string_chunk_insert(pe->names, ordinal)
                                                       : string_at(reader, lookup + sizeof(uint16_t));
        import.slot = pe->base + slots + at;
        at_place(reader, slots + at, 1);
        at_place(reader, slots + at, reader->word);
        g_array_append_val(pe->imports, import);
    }
}

static bool read_imports(struct reader *reader, GError **error) {
    uint64_t descriptor = directory(reader, DIRECTORY_IMPORTS);
    for (; descriptor && !reader->has_strayed && at_place(reader, descriptor + IMPORT_LIBRARY, 4);
         descriptor += IMPORT_BYTES)
        read_imports_of(reader, descriptor);
    if (reader->pe->imports->len > MAX_IMPORTS)
        return error_set(error, ERROR_INPUT, "%s has more than %d imports", reader->name, MAX_IMPORTS);
    return !reader->has_strayed || refuse_malformed(reader, "its table of imports points outside it", error);
}

static bool read_tls(struct reader *reader, GError **error) {
    struct pe *pe = reader->pe;
    uint64_t table = directory(reader, DIRECTORY_TLS), word = reader->word, available = 0;
    if (!table) return true;
    pe->tls_image = at_place(reader, table, word);
    pe->tls_image_size = at_place(reader, table + word, word) - pe->tls_image;
    pe->tls_callbacks = at_place(reader, table + 3 * word, word);
    pe->tls_size = pe->tls_image_size + at_place(reader, table + 4 * word, 4);
    const GElf_Phdr *segment = image_segment_at(reader->image, pe->tls_image);
    if (segment) available = segment->p_vaddr + segment->p_memsz - pe->tls_image;
    return (!reader->has_strayed && pe->tls_image_size <= available && pe->tls_size <= INT32_MAX) ||
           refuse_malformed(reader, "its thread-local storage has an impossible size or place", error);
}

static void add_symbol(struct reader *reader, const char *name, uint64_t relative, enum symbol_kind kind) {
    struct symbol symbol = {.name = name, .address = reader->pe->base + relative, .kind = kind};
    if (*name && *name != '.') g_array_append_val(reader->image->symbols, symbol);
}

static void read_exports(struct reader *reader) {
    uint64_t table = directory(reader, DIRECTORY_EXPORTS);
    uint64_t count = table ? MIN(at_place(reader, table + EXPORT_NAME_COUNT, 4), UINT16_MAX) : 0;
    for (uint64_t i = 0; i < count && !reader->has_strayed; i++) {
        uint64_t name = at_place(reader, at_place(reader, table + EXPORT_NAMES, 4) + 4 * i, 4);
        uint64_t number = at_place(reader, at_place(reader, table + EXPORT_NUMBERS, 4) + 2 * i, 2);
        add_symbol(reader, string_at(reader, name),
                   at_place(reader, at_place(reader, table + EXPORT_ADDRESSES, 4) + 4 * number, 4),
                   SYMBOL_GLOBAL);
    }
}

/* Windows never reads this table, so one that makes no sense is passed over. */
static void read_coff_symbols(struct reader *reader) {
    const struct image *image = reader->image;
    uint64_t first = at_offset(reader, reader->header + FILE_SYMBOLS, 4);
    uint64_t strings = first + at_offset(reader, reader->header + FILE_SYMBOL_COUNT, 4) * COFF_BYTES;
    if (!first || strings > image->size || strings - first > (uint64_t)MAX_SYMBOLS * COFF_BYTES) return;
    for (uint64_t at = first; at < strings; at += COFF_BYTES * (1 + at_offset(reader, at + COFF_EXTRAS, 1))) {
        uint64_t section = at_offset(reader, at + COFF_SECTION, 2) - 1;
        uint64_t class = at_offset(reader, at + COFF_CLASS, 1),
                 place = strings + at_offset(reader, at + 4, 4);
        if (section >= reader->section_count || (class != CLASS_EXTERNAL && class != CLASS_STATIC)) continue;
        const char *name = place < image->size ? string_in(image->data + place, image->size - place) : NULL;
        if (at_offset(reader, at, 4))
            name = g_string_chunk_insert_len(reader->pe->names, (const char *)image->data + at, COFF_VALUE);
        /* On x86 the compiler puts an underscore before each name. */
        if (name)
            add_symbol(reader, name + (reader->word == 4 && *name == '_'),
                       section_field(reader, section, SECTION_ADDRESS) +
                           at_offset(reader, at + COFF_VALUE, 4),
                       class == CLASS_EXTERNAL ? SYMBOL_GLOBAL : SYMBOL_LOCAL);
    }
}

bool pe_read(struct image *image, const char *name, GError **error) {
    image->system = SYSTEM_WINDOWS;
    image->pe = g_new(struct pe, 1);
    *image->pe = (struct pe){.imports = g_array_new(false, false, sizeof(struct import)),
                             .names = g_string_chunk_new(PAGE_BYTES)};
    struct reader reader = {.image = image, .pe = image->pe, .name = name};
    if (!read_headers(&reader, error) || !read_sections(&reader, error) || !read_imports(&reader, error) ||
        !read_tls(&reader, error))
        return false;
    if ((image->header.e_entry || !image->is_library) && !image_segment_at(image, image->header.e_entry))
        return refuse_malformed(&reader, "its entry point is outside it", error);
    image->symbols = g_array_new(false, false, sizeof(struct symbol));
    read_exports(&reader);
    read_coff_symbols(&reader);
    symbols_sort(image);
    return true;
}

void pe_free(struct pe *pe) {
    if (!pe) return;
    g_array_unref(pe->imports);
    g_string_chunk_free(pe->names);
    g_free(pe);
}
