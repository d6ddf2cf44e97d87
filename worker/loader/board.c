/* Firmware: a file with no system below it, and the board that the user describes for it. */
#include "worker/loader/format.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_RANGES = 256, ADDRESS_BITS = 47 };

#define CORTEX_M "cortex-m"

static const struct processor {
    const char *name;
    uint16_t machine;
    uint8_t word_size;
    bool big_endian;
} processors[] = {
    {"x86", EM_386, 4, false},     {"x86-64", EM_X86_64, 8, false},   {"arm", EM_ARM, 4, false},
    {CORTEX_M, EM_ARM, 4, false},  {"aarch64", EM_AARCH64, 8, false}, {"mips", EM_MIPS, 4, true},
    {"mipsel", EM_MIPS, 4, false}, {"ppc64le", EM_PPC64, 8, false},   {"s390x", EM_S390, 8, true},
};

bool board_has_vectors(const Pb__Board *board) { return g_ascii_strcasecmp(board->processor, CORTEX_M) == 0; }

/* Leaves `*arch` NULL if the board names none. */
static bool find_processor(const struct arch **arch, const Pb__Board *board, GError **error) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (const struct processor *row = processors; row < processors + G_N_ELEMENTS(processors); row++) {
        const struct arch *known = arch_for_elf(row->machine, row->word_size, row->big_endian);
        if (known) g_string_append_printf(names, "%s%s", names->len ? ", " : "", row->name);
        if (g_ascii_strcasecmp(row->name, board->processor) == 0) *arch = known;
    }
    g_autofree char *shown = g_strescape(board->processor, NULL);
    return *arch || !*board->processor ||
           error_set(error, ERROR_INPUT, "--arch %.60s: Warren does not run that processor; it runs %s",
                     shown, names->str);
}

/* A segment is stored at its physical address, and start-up code copies it to the one that it is linked for.
 * The image has both. */
static void add_stored_copies(struct image *image) {
    size_t count = image->segment_count;
    image->segments = g_renew(GElf_Phdr, image->segments, 2 * count);
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr copy = image->segments[i];
        if (!copy.p_filesz || copy.p_paddr == copy.p_vaddr) continue;
        copy.p_vaddr = copy.p_paddr;
        copy.p_memsz = copy.p_filesz;
        copy.p_flags = PF_R;
        image->segments[image->segment_count++] = copy;
    }
}

static bool read_file(struct image *image, const Pb__Board *board, const char *name, GError **error) {
    const struct arch *arch = NULL;
    if (!find_processor(&arch, board, error)) return false;
    if (!image->size) return format_refuse(image->data, 0, name, error);
    bool is_elf = image->size >= SELFMAG && memcmp(image->data, ELFMAG, SELFMAG) == 0;
    bool is_hex = hex_starts(image->data, image->size);
    if (board->has_origin_case && (is_elf || is_hex))
        return error_set(error, ERROR_INPUT, "%s is %s, which has its own addresses; leave out --base", name,
                         is_elf ? "an ELF file" : "Intel HEX");
    if (is_elf) {
        if (!image_read_elf(image, name, error)) return false;
        if (image->loader || image->needed->len || image_is_movable(image))
            return error_set(error, ERROR_INPUT, "%s is for Linux, so it takes no options for firmware",
                             name);
        image->names_entry = true;
        add_stored_copies(image);
        return !arch || arch == image->arch ||
               error_set(error, ERROR_INPUT, "%s is for %s, not for --arch %s", name, image->arch->name,
                         board->processor);
    }
    image->arch = arch;
    if (!arch || !(is_hex || board->has_origin_case))
        return is_hex ? format_refuse(image->data, image->size, name, error)
                      : error_set(error, ERROR_INPUT, "%s is taken as a raw image, which needs --%s", name,
                                  arch ? "base" : "arch");
    if (is_hex) return hex_read(image, name, error);
    image->segments = g_new(GElf_Phdr, 1);
    image->segments[image->segment_count++] = (GElf_Phdr){
        .p_flags = PF_R | PF_X, .p_vaddr = board->origin, .p_filesz = image->size, .p_memsz = image->size};
    return true;
}

static bool fits(const struct image *image, uint64_t start, uint64_t size) {
    uint64_t end = UINT64_C(1) << MIN(image->arch->word_size * 8, ADDRESS_BITS);
    return size && start < end && size <= end - start;
}

static bool check_segments(struct image *image, const char *name, GError **error) {
    image->low = UINT64_MAX;
    for (const GElf_Phdr *part = image->segments; part < image->segments + image->segment_count; part++) {
        if (!fits(image, part->p_vaddr, part->p_memsz))
            return error_set(error, ERROR_INPUT, "%s does not fit the address space at %#" PRIx64, name,
                             part->p_vaddr);
        image->low = MIN(image->low, page_floor(part->p_vaddr));
        image->high = MAX(image->high, page_ceiling(part->p_vaddr + part->p_memsz));
    }
    return true;
}

static bool shares_page(const Pb__Range *range, uint64_t start, uint64_t size) {
    return page_floor(range->start) < start + size && start < page_ceiling(range->start + range->size);
}

static bool refuse_range(const char *option, const Pb__Range *range, const char *cause, GError **error) {
    return error_set(error, ERROR_INPUT, "--%s 0x%" PRIx64 ":0x%" PRIx64 " %s", option, range->start,
                     range->size, cause);
}

static bool check_device(const struct image *image, const Pb__Board *board, const Pb__Range *device,
                         GError **error) {
    if (!fits(image, device->start, device->size))
        return refuse_range("device", device, "does not fit the address space", error);
    for (size_t i = 0; i < board->n_ram; i++)
        if (shares_page(device, board->ram[i]->start, board->ram[i]->size))
            return refuse_range("device", device, "shares a page of 4 KiB with RAM", error);
    for (size_t i = 0; i < image->segment_count; i++)
        if (shares_page(device, image->segments[i].p_vaddr, image->segments[i].p_memsz))
            return refuse_range("device", device, "shares a page of 4 KiB with the image", error);
    return true;
}

static bool check_ranges(const struct image *image, const Pb__Board *board, GError **error) {
    if (board->n_ram + board->n_devices > MAX_RANGES)
        return error_set(error, ERROR_INPUT, "a board has at most %d regions", MAX_RANGES);
    for (size_t i = 0; i < board->n_ram; i++)
        if (!fits(image, board->ram[i]->start, board->ram[i]->size))
            return refuse_range("ram", board->ram[i], "does not fit the address space", error);
    bool has_console = !board->has_console_case;
    for (size_t i = 0; i < board->n_devices; i++) {
        if (!check_device(image, board, board->devices[i], error)) return false;
        has_console |= board->console - board->devices[i]->start < board->devices[i]->size;
    }
    return has_console ||
           error_set(error, ERROR_INPUT, "--console 0x%" PRIx64 " is in no --device", board->console);
}

/* The table is the first thing that is stored. A linker may load the file's own headers below it. */
static bool read_vectors(struct image *image, uint32_t vectors[2]) {
    uint64_t first = UINT64_MAX;
    for (Elf_Scn *section = NULL; image->elf && (section = elf_nextscn(image->elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_PROGBITS && header.sh_size &&
            (header.sh_flags & SHF_ALLOC))
            first = MIN(first, header.sh_addr);
    }
    bool has_sections = first != UINT64_MAX;
    for (size_t i = 0; !has_sections && i < image->segment_count; i++)
        if (image->segments[i].p_filesz) first = MIN(first, image->segments[i].p_vaddr);
    uint64_t size = 0;
    const uint8_t *bytes = image_bytes_at(image, first, &size);
    if (size >= 2 * sizeof *vectors) memcpy(vectors, bytes, 2 * sizeof *vectors);
    return size >= 2 * sizeof *vectors;
}

static bool find_entry(struct image *image, const Pb__Board *board, const char *name, GError **error) {
    uint64_t *entry = &image->header.e_entry;
    uint32_t vectors[2] = {0};
    bool has_vectors = board_has_vectors(board) && read_vectors(image, vectors) && (vectors[1] & 1) &&
                       image_has_code_at(image, vectors[1] - 1);
    if (has_vectors) image->initial_stack = vectors[0] & ~UINT32_C(3);
    if (board->has_entry_case) {
        *entry = board->entry | board_has_vectors(board);
    } else if (board_has_vectors(board)) {
        *entry = vectors[1];
        return has_vectors || error_set(error, ERROR_INPUT,
                                        "%s starts with no vector table: its reset vector, 0x%" PRIx32
                                        ", is not an odd address in its code; check --base, or give --entry",
                                        name, vectors[1]);
    } else if (!image->names_entry) {
        return error_set(error, ERROR_INPUT, "%s does not say where it starts; give --entry", name);
    }
    return image_has_code_at(image, *entry) ||
           error_set(error, ERROR_INPUT, "the entry point 0x%" PRIx64 " is outside the code of %s", *entry,
                     name);
}

bool board_read(struct image *image, const Pb__Board *board, const char *name, GError **error) {
    image->system = SYSTEM_NONE;
    return read_file(image, board, name, error) && check_segments(image, name, error) &&
           check_ranges(image, board, error) && find_entry(image, board, name, error);
}
