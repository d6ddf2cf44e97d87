/* Places in the program, as people write and read them. */
#include "worker/loader/files.h"
#include "worker/loader/symbols.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_NAME_SHOWN = 120 };

static bool parse_number(uint64_t *number, const char *text, unsigned base) {
    if (g_ascii_strncasecmp(text, "0x", 2) == 0) {
        text += 2;
        base = 16;
    }
    guint64 parsed = 0;
    bool is_number = g_ascii_string_to_unsigned(text, base, 0, UINT64_MAX, &parsed, NULL);
    *number = parsed;
    return is_number;
}

static bool is_usable(const struct image *image, uint64_t own_address, bool code) {
    return code ? image_has_code_at(image, own_address) : image_segment_at(image, own_address) != NULL;
}

static bool refuse_outside(const struct image *image, const char *place, bool code, GError **error) {
    g_autoptr(GString) ranges = g_string_new(NULL);
    for (size_t i = 0; i < MIN(image->segment_count, 8); i++) {
        const GElf_Phdr *segment = &image->segments[i];
        if (!code || (segment->p_flags & PF_X))
            g_string_append_printf(ranges, "%s%#" PRIx64 "-%#" PRIx64, ranges->len ? ", " : "",
                                   segment->p_vaddr, segment->p_vaddr + segment->p_memsz);
    }
    return error_set(error, ERROR_INPUT, "%s is outside the program's %s, which is at %s", place,
                     code ? "code" : "memory", ranges->len ? ranges->str : "no address");
}

/* A movable program has an address for each tool that shows it. */
static bool resolve_address(uint64_t *address, const struct program *program, uint64_t written,
                            const char *place, bool code, GError **error) {
    const struct image *image = program->files[FILE_EXECUTABLE].image;
    const struct {
        uint64_t base;
        const char *tool;
    } readings[] = {{program->shift, "gdb"},
                    {0, "objdump"},
                    {image->arch->word_size == 8 ? 0x100000 : 0x10000, "Ghidra"},
                    {0x400000, "angr"}};
    const char *tool = NULL;
    for (size_t i = 0; i < (image_is_movable(image) ? G_N_ELEMENTS(readings) : 1); i++) {
        if (written < readings[i].base || !is_usable(image, written - readings[i].base, code)) continue;
        uint64_t reading = written - readings[i].base + program->shift;
        if (tool)
            return error_set(error, ERROR_INPUT,
                             "%s is ambiguous: write %#" PRIx64 " if it is from %s, or %#" PRIx64
                             " if it is from %s",
                             place, *address, tool, reading, readings[i].tool);
        *address = reading;
        tool = readings[i].tool;
        if (i == 0) break;
    }
    return tool || refuse_outside(image, place, code, error);
}

/* Disassemblers show Thumb code at even addresses. Where no symbol tells, it is as the entry point is. */
static bool mark_thumb(uint64_t *address, const struct program *program) {
    struct image *image = program->files[FILE_EXECUTABLE].image;
    if (!image->arch->has_thumb) return true;
    const struct symbol *symbol = symbols_at(image, (*address | 1) - program->shift);
    *address |= (*address >> 1 | (symbol && symbol->size ? symbol->address : image->header.e_entry)) & 1;
    return true;
}

static bool refuse_unknown(const struct program *program, const char *name, GError **error) {
    size_t count = 0;
    const struct import *imports = program_imports(program, &count);
    for (size_t i = 0; i < count; i++)
        if (strcmp(imports[i].name, name) == 0)
            return error_set(error, ERROR_INPUT,
                             "the program imports %s but has no stub for it; give the address of a call, or "
                             "use --libc summary",
                             name);
    const struct symbol *rival = NULL;
    struct image *image = program->files[FILE_EXECUTABLE].image;
    symbols_of(image, &count);
    bool is_stripped = image->system == SYSTEM_LINUX ? !symbols_named(image, "_start", &rival) : !count;
    return error_set(error, ERROR_INPUT, "the program has no symbol %s%s", name,
                     is_stripped ? "; it is stripped, so give an address" : "");
}

bool program_resolve(uint64_t *address, const struct program *program, const char *place, bool code,
                     GError **error) {
    struct image *image = program->files[FILE_EXECUTABLE].image;
    uint64_t offset = 0, written = 0;
    const char *plus = strrchr(place, '+');
    if (plus && !parse_number(&offset, plus + 1, 10))
        return error_set(error, ERROR_INPUT, "the offset in %s is not a number", place);
    g_autofree char *name = plus ? g_strndup(place, plus - place) : g_strdup(place);
    if (!*name) return error_set(error, ERROR_INPUT, "a place needs an address or a symbol");

    const struct symbol *rival = NULL;
    const struct symbol *symbol = g_ascii_isdigit(*name) ? NULL : symbols_named(image, name, &rival);
    if (!symbol) {
        if (strpbrk(name, "0123456789") && parse_number(&written, name, 16) && written + offset >= written)
            return resolve_address(address, program, written + offset, place, code, error) &&
                   (!code || mark_thumb(address, program));
        if (g_ascii_isdigit(*name))
            return error_set(error, ERROR_INPUT, "%s is not a hexadecimal address", place);
        return refuse_unknown(program, name, error);
    }
    if (rival)
        return error_set(error, ERROR_INPUT,
                         "the program has more than one %s; give an address, such as %#" PRIx64
                         " or %#" PRIx64,
                         name, symbol->address, rival->address);
    if (symbol->is_resolver && !plus)
        return error_set(error, ERROR_INPUT,
                         "the program picks one of several versions of %s when it starts; name that one",
                         name);
    if (offset > image->high || !is_usable(image, symbol->address + offset, code))
        return refuse_outside(image, place, code, error);
    *address = symbol->address + (code && !plus ? symbol->local_entry : offset) + program->shift;
    return true;
}

const char *program_symbol_starting(const struct program *program, uint64_t address) {
    const struct symbol *symbol = symbols_at(program->files[FILE_EXECUTABLE].image, address - program->shift);
    return symbol && symbol->kind != SYMBOL_STUB && symbol->address + program->shift == address ? symbol->name
                                                                                                : NULL;
}

uint64_t program_outer_entry(const struct program *program, uint64_t address) {
    const struct symbol *symbol = symbols_at(program->files[FILE_EXECUTABLE].image, address - program->shift);
    return symbol && symbol->address + symbol->local_entry + program->shift == address
               ? address - symbol->local_entry
               : address;
}

uint64_t program_own_address(const struct program *program, struct machine *machine, uint64_t address) {
    uint64_t own_address = 0;
    return program_file_at(program, machine, address, &own_address) ? own_address : address;
}

/* With no symbol to start from, x86 falls into step within a few instructions. Thumb cannot be told from ARM.
 */
uint64_t program_instruction_around(const struct program *program, uint64_t address) {
    enum { RUN_UP = 256 };
    struct image *image = program->files[FILE_EXECUTABLE].image;
    uint64_t own_address = address - program->shift;
    const GElf_Phdr *segment = image_segment_at(image, own_address);
    const struct symbol *symbol = symbols_at(image, own_address);
    if (!segment || (image->arch->has_thumb && (!symbol || (symbol->address ^ own_address) & 1))) return 0;
    uint64_t at = symbol ? symbol->address : MAX(segment->p_vaddr + RUN_UP, own_address & -RUN_UP) - RUN_UP;
    for (size_t length = 0; at < own_address; at += length) {
        uint64_t size = 0;
        const uint8_t *code = image_bytes_at(image, arch_code_address(image->arch, at), &size);
        if (!code || !size) return 0;
        g_autofree char *text = arch_disassemble(image->arch, at, code, size, &length);
        if (at + length > own_address) return g_str_has_prefix(text, "bytes") ? 0 : at + program->shift;
    }
    return 0;
}

static void append_printable(GString *text, const char *name) {
    size_t length = strnlen(name, LONGEST_NAME_SHOWN);
    for (size_t i = 0; i < length; i++) g_string_append_c(text, g_ascii_isprint(name[i]) ? name[i] : '?');
    if (name[length]) g_string_append(text, "...");
}

char *program_function(const struct program *program, struct machine *machine, uint64_t address) {
    uint64_t own_address = 0;
    struct program_file *file = program_file_at(program, machine, address, &own_address);
    if (!file) return g_strdup("code in no file");
    const struct symbol *symbol = symbols_at(file->image, own_address);
    g_autofree char *name = g_path_get_basename(file->path);
    GString *text = g_string_new(symbol ? "" : "unnamed code in ");
    append_printable(text, symbol ? symbol->name : name);
    return g_string_free(text, false);
}

char *program_describe(const struct program *program, struct machine *machine, uint64_t address) {
    uint64_t own_address = 0;
    struct program_file *file = program_file_at(program, machine, address, &own_address);
    if (!file) return g_strdup_printf("0x%" PRIx64, address);
    GString *text = g_string_new(NULL);
    if (file != &program->files[FILE_EXECUTABLE]) {
        g_autofree char *name = g_path_get_basename(file->path);
        append_printable(text, name);
        g_string_append_c(text, '+');
    }
    g_string_append_printf(text, "0x%" PRIx64, own_address);
    const struct symbol *symbol = symbols_at(file->image, own_address);
    if (symbol) {
        g_string_append(text, " (");
        append_printable(text, symbol->name);
        if (symbol->kind == SYMBOL_STUB) g_string_append(text, "@plt");
        if (own_address != symbol->address)
            g_string_append_printf(text, "+0x%" PRIx64, own_address - symbol->address);
        g_string_append_c(text, ')');
    }
    return g_string_free(text, false);
}
