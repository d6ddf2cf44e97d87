#include "worker/loader/image.h"

#include "worker/loader/format.h"
#include "worker/loader/pe.h"

#include <string.h>

enum { MAX_SEGMENTS = 1024, MAX_LIBRARY_NAMES = 1024 };

static const struct {
    unsigned machine;
    const char *name;
} processors[] = {
    {EM_386, "x86"},      {EM_X86_64, "x86-64"}, {EM_AARCH64, "AArch64"}, {EM_ARM, "ARM"},
    {EM_MIPS, "MIPS"},    {EM_PPC, "PowerPC"},   {EM_PPC64, "PowerPC"},   {EM_S390, "s390"},
    {EM_RISCV, "RISC-V"}, {EM_SPARC, "SPARC"},   {EM_SPARCV9, "SPARC"},   {EM_68K, "m68k"},
    {EM_SH, "SuperH"},    {EM_AVR, "AVR"},       {EM_XTENSA, "Xtensa"},   {EM_BPF, "BPF"},
};

static bool refuse_processor(unsigned machine, unsigned word_size, bool big_endian, const char *name,
                             GError **error) {
    for (size_t i = 0; i < G_N_ELEMENTS(processors); i++)
        if (processors[i].machine == machine)
            return error_set(error, ERROR_INPUT,
                             "%s is an ELF file for %u-bit %s%s, a processor that Warren does not run", name,
                             word_size * 8, big_endian ? "big-endian " : "", processors[i].name);
    return error_set(error, ERROR_INPUT, "%s is an ELF file for an unknown processor (machine %u)", name,
                     machine);
}

static bool refuse_malformed(const char *name, const char *cause, GError **error) {
    return error_set(error, ERROR_INPUT, "%s is a malformed ELF file: %s", name, cause);
}

static bool identify(const struct arch **arch, const uint8_t *data, size_t size, const char *name,
                     GError **error) {
    if (size == 0 || memcmp(data, ELFMAG, MIN(size, SELFMAG)) != 0)
        return format_refuse(data, size, name, error);
    if (size < sizeof(Elf64_Ehdr)) return format_refuse_cut(name, size, "its headers do", error);
    if (data[EI_CLASS] != ELFCLASS32 && data[EI_CLASS] != ELFCLASS64)
        return refuse_malformed(name, "it is neither 32-bit nor 64-bit", error);
    if (data[EI_DATA] != ELFDATA2LSB && data[EI_DATA] != ELFDATA2MSB)
        return refuse_malformed(name, "it has no byte order", error);
    if (data[EI_OSABI] != ELFOSABI_NONE && data[EI_OSABI] != ELFOSABI_GNU && data[EI_OSABI] != ELFOSABI_ARM &&
        data[EI_OSABI] != ELFOSABI_STANDALONE)
        return error_set(error, ERROR_INPUT, "%s is not for Linux (ELF system %u)", name, data[EI_OSABI]);

    bool big_endian = data[EI_DATA] == ELFDATA2MSB;
    unsigned word_size = data[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    const uint8_t *field = data + offsetof(Elf64_Ehdr, e_machine);
    unsigned machine = field[big_endian] | field[!big_endian] << 8;
    *arch = arch_for_elf(machine, word_size, big_endian);
    return *arch || refuse_processor(machine, word_size, big_endian, name, error);
}

const struct arch *image_identify(const uint8_t *data, size_t size, const char *name, GError **error) {
    const struct arch *arch = NULL;
    return identify(&arch, data, size, name, error) ? arch : NULL;
}

static bool in_file(const struct image *image, uint64_t offset, uint64_t size) {
    return offset <= image->size && size <= image->size - offset;
}

/* Programs that resist analysis have nonsense for section headers, and still run. Sound ones that lie past
 * the end show that the file has lost its tail. */
static bool lost_its_sections(const struct image *image) {
    const GElf_Ehdr *header = &image->header;
    return header->e_shentsize == gelf_fsize(image->elf, ELF_T_SHDR, 1, EV_CURRENT) &&
           header->e_shstrndx < header->e_shnum && header->e_shnum < SHN_LORESERVE &&
           header->e_shoff % image->arch->word_size == 0 &&
           !in_file(image, header->e_shoff, (uint64_t)header->e_shnum * header->e_shentsize);
}

static bool read_header(struct image *image, const char *name, GError **error) {
    elf_version(EV_CURRENT);
    /* libelf writes to an image only when it is told to update it. */
    image->elf = elf_memory((char *)image->data, image->size);
    if (!image->elf || !gelf_getehdr(image->elf, &image->header))
        return refuse_malformed(name, elf_errmsg(-1), error);
    const GElf_Ehdr *header = &image->header;
    const struct linux_linking *linking = &image->arch->kernel->linking;
    const char *variant = linking->foreign_variant ? linking->foreign_variant(header->e_flags) : NULL;
    if (variant)
        return error_set(error, ERROR_INPUT, "%s is for %s with %s, which Warren does not run", name,
                         image->arch->name, variant);
    if (header->e_type == ET_REL)
        return error_set(error, ERROR_INPUT, "%s is an ELF object file for %s, not a program; link it first",
                         name, image->arch->name);
    if (header->e_type == ET_CORE)
        return error_set(error, ERROR_INPUT, "%s is an ELF core dump for %s, not a program", name,
                         image->arch->name);
    if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
        return refuse_malformed(name, "its type is unknown", error);
    if (header->e_phnum == 0 || header->e_phnum > MAX_SEGMENTS ||
        header->e_phentsize != gelf_fsize(image->elf, ELF_T_PHDR, 1, EV_CURRENT))
        return refuse_malformed(name, "its table of segments has an impossible size", error);
    if (!in_file(image, header->e_phoff, (uint64_t)header->e_phnum * header->e_phentsize))
        return format_refuse_cut(name, image->size, "its headers do", error);
    return true;
}

static bool add_loaded(struct image *image, const GElf_Phdr *segment, const char *name, GError **error) {
    const struct linux_addresses *addresses = &image->arch->kernel->addresses;
    uint64_t limit = addresses->mappings_end - (image_is_movable(image) ? addresses->movable_program : 0);
    if (segment->p_filesz > segment->p_memsz)
        return refuse_malformed(name, "a segment is larger in the file than in memory", error);
    if (segment->p_memsz == 0) return true;
    if (segment->p_filesz && !in_file(image, segment->p_offset, segment->p_filesz))
        return format_refuse_cut(name, image->size, "its segments do", error);
    if (image->system == SYSTEM_NONE) { /* its board checks it */
        image->segments[image->segment_count++] = *segment;
        return true;
    }
    if (segment->p_filesz && (segment->p_vaddr - segment->p_offset) % PAGE_BYTES)
        return refuse_malformed(name, "a segment is not aligned with its place in the file", error);
    if (segment->p_vaddr > limit || segment->p_memsz > limit - segment->p_vaddr ||
        (!image_is_movable(image) && segment->p_vaddr < PAGE_BYTES))
        return refuse_malformed(
            name, "a segment lies outside the address space; firmware needs --arch or --ram", error);
    image->segments[image->segment_count++] = *segment;
    image->low = MIN(image->low, page_floor(segment->p_vaddr));
    image->high = MAX(image->high, page_ceiling(segment->p_vaddr + segment->p_memsz));
    return true;
}

static bool add_loader(struct image *image, const GElf_Phdr *segment, const char *name, GError **error) {
    if (!in_file(image, segment->p_offset, segment->p_filesz))
        return format_refuse_cut(name, image->size, "its segments do", error);
    const char *path = (const char *)image->data + segment->p_offset;
    if (segment->p_filesz < 2 || segment->p_filesz > PATH_MAX || !path[0] || path[segment->p_filesz - 1])
        return refuse_malformed(name, "the name of its loader is no path", error);
    if (!image->loader) image->loader = path;
    return true;
}

static bool read_segments(struct image *image, const char *name, GError **error) {
    image->segments = g_new(GElf_Phdr, image->header.e_phnum);
    image->low = UINT64_MAX;
    for (int i = 0; i < image->header.e_phnum; i++) {
        GElf_Phdr segment;
        if (!gelf_getphdr(image->elf, i, &segment)) return refuse_malformed(name, elf_errmsg(-1), error);
        if (segment.p_type == PT_LOAD && !add_loaded(image, &segment, name, error)) return false;
        if (segment.p_type == PT_INTERP && !add_loader(image, &segment, name, error)) return false;
        if (segment.p_type == PT_TLS) image->tls = segment;
        if (segment.p_type == PT_GNU_RELRO) image->relro = segment;
        if (segment.p_type == PT_GNU_STACK) image->stack = segment;
        if (segment.p_type == PT_DYNAMIC) image->table = segment;
    }
    if (!image->segment_count) return refuse_malformed(name, "it has nothing to load", error);
    if (lost_its_sections(image))
        return format_refuse_cut(name, image->size, "its section headers do", error);
    const GElf_Phdr *tls = &image->tls;
    if (tls->p_filesz > tls->p_memsz || tls->p_memsz > INT32_MAX || tls->p_align > INT32_MAX ||
        (tls->p_align & (tls->p_align - 1)) ||
        (tls->p_filesz && !image_table(image, tls->p_vaddr, tls->p_filesz, ELF_T_BYTE)))
        return refuse_malformed(name, "its thread-local storage has an impossible size or place", error);
    return true;
}

const uint8_t *image_bytes_at(const struct image *image, uint64_t address, uint64_t *size) {
    const GElf_Phdr *segment = image_segment_at(image, address);
    *size = 0;
    if (!segment || address - segment->p_vaddr >= segment->p_filesz) return NULL;
    *size = segment->p_filesz - (address - segment->p_vaddr);
    return image->data + segment->p_offset + (address - segment->p_vaddr);
}

/* No tag gives the size of the symbol table: it ends where another table starts. */
static void read_linked_symbols(struct image *image, Elf_Data *table) {
    uint64_t start = image->tags[DT_SYMTAB], size = 0;
    if (!start || !image_bytes_at(image, start, &size)) return;
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(table, i, &entry) && entry.d_tag != DT_NULL; i++) {
        int64_t tag = entry.d_tag;
        bool is_table = tag == DT_STRTAB || tag == DT_HASH || tag == DT_GNU_HASH || tag == DT_VERSYM ||
                        tag == DT_VERDEF || tag == DT_VERNEED || tag == DT_RELA || tag == DT_REL ||
                        tag == DT_JMPREL;
        if (is_table && entry.d_un.d_ptr > start) size = MIN(size, entry.d_un.d_ptr - start);
    }
    image->linked_symbols = image_table(image, start, size, ELF_T_SYM);
}

static void note_tag(struct image *image, GElf_Dyn entry) {
    if (entry.d_tag > 0 && entry.d_tag < DT_NUM) image->tags[entry.d_tag] = entry.d_un.d_val;
    if (image->header.e_machine != EM_MIPS) return;
    if (entry.d_tag == DT_MIPS_LOCAL_GOTNO) image->global_table.locals = entry.d_un.d_val;
    if (entry.d_tag == DT_MIPS_GOTSYM) image->global_table.first = entry.d_un.d_val;
    if (entry.d_tag == DT_MIPS_SYMTABNO) image->global_table.end = entry.d_un.d_val;
}

static bool read_dynamic_table(struct image *image, const char *name, GError **error) {
    if (image->table.p_type == PT_NULL) return true;
    Elf_Data *table = image_table(image, image->table.p_vaddr, image->table.p_filesz, ELF_T_DYN);
    if (!table) return refuse_malformed(name, "its dynamic table is not in the file", error);
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(table, i, &entry) && entry.d_tag != DT_NULL; i++) note_tag(image, entry);
    for (int i = 0; gelf_getdyn(table, i, &entry) && entry.d_tag != DT_NULL; i++) {
        if (entry.d_tag != DT_NEEDED) continue;
        const char *library = image_string(image, entry.d_un.d_val);
        if (!library || !*library) return refuse_malformed(name, "it needs a library with no name", error);
        if (image->needed->len == MAX_LIBRARY_NAMES)
            return error_set(error, ERROR_INPUT, "%s needs more than %d libraries", name, MAX_LIBRARY_NAMES);
        g_ptr_array_add(image->needed, (char *)library);
    }
    read_linked_symbols(image, table);
    return true;
}

struct image *image_new(const uint8_t *data, size_t size) {
    struct image *image = g_new(struct image, 1);
    *image = (struct image){.data = data, .size = size, .needed = g_ptr_array_new()};
    return image;
}

bool image_read_elf(struct image *image, const char *name, GError **error) {
    if (!identify(&image->arch, image->data, image->size, name, error) || !read_header(image, name, error) ||
        !read_segments(image, name, error) || !read_dynamic_table(image, name, error))
        return false;
    bool has_entry = image->header.e_entry && image_has_code_at(image, image->header.e_entry);
    image->is_library = image_is_movable(image) && !image->loader && (image->needed->len || !has_entry);
    return true;
}

struct image *image_open(const uint8_t *data, size_t size, const char *name, GError **error) {
    struct image *image = image_new(data, size);
    if (image_read_elf(image, name, error)) return image;
    image_free(image);
    return NULL;
}

void image_free(struct image *image) {
    if (!image) return;
    if (image->symbols) g_array_unref(image->symbols);
    if (image->recalled) g_hash_table_unref(image->recalled);
    g_ptr_array_unref(image->needed);
    pe_free(image->pe);
    g_free(image->decoded);
    g_free(image->segments);
    elf_end(image->elf);
    g_free(image);
}

const GElf_Phdr *image_segment_at(const struct image *image, uint64_t address) {
    for (size_t i = image->segment_count; i-- > 0;)
        if (address - image->segments[i].p_vaddr < image->segments[i].p_memsz) return &image->segments[i];
    return NULL;
}

bool image_has_code_at(const struct image *image, uint64_t address) {
    const GElf_Phdr *segment = image_segment_at(image, address);
    return segment && (segment->p_flags & PF_X);
}

bool image_address_of(const struct image *image, uint64_t file_offset, uint64_t *address) {
    for (size_t i = 0; i < image->segment_count; i++) {
        const GElf_Phdr *segment = &image->segments[i];
        if (file_offset - segment->p_offset >= segment->p_filesz) continue;
        *address = segment->p_vaddr + (file_offset - segment->p_offset);
        return true;
    }
    return false;
}

Elf_Data *image_table(const struct image *image, uint64_t address, uint64_t size, Elf_Type type) {
    uint64_t available = 0;
    const uint8_t *bytes = image_bytes_at(image, address, &available);
    if (!bytes || size > available) return NULL;
    return elf_getdata_rawchunk(image->elf, bytes - image->data, size, type);
}

const char *image_string(const struct image *image, uint64_t offset) {
    uint64_t available = 0;
    const char *strings = (const char *)image_bytes_at(image, image->tags[DT_STRTAB], &available);
    available = MIN(available, image->tags[DT_STRSZ]);
    return offset < available && !strings[available - 1] ? strings + offset : NULL;
}

static unsigned permissions_of(const GElf_Phdr *segment, unsigned implied) {
    unsigned permissions =
        (segment->p_flags & PF_W ? PERMIT_WRITE : 0) | (segment->p_flags & PF_X ? PERMIT_EXECUTE : 0);
    return permissions || (segment->p_flags & PF_R) ? permissions | PERMIT_READ | implied : 0;
}

/* The start of the first region above `address`, or `limit` if that is less. */
static uint64_t next_mapped(struct machine *machine, uint64_t address, uint64_t limit) {
    size_t count = 0;
    const struct region *regions = access_regions(machine, &count);
    while (count && regions[count - 1].start > address) limit = MIN(limit, regions[count - 1].start), count--;
    return limit;
}

/* Outside Linux a segment may start anywhere, and may share its pages with others and with RAM. Only a raw
 * image can be mapped from its file, having nothing else in it. */
static void overlay(const struct image *image, const GElf_Phdr *segment, struct machine *machine,
                    struct region like) {
    uint64_t start = segment->p_vaddr, end = page_ceiling(start + segment->p_memsz);
    if (image->elf || image->pe || image->decoded || start % PAGE_BYTES) like.file = NULL;
    for (like.start = page_floor(start); like.start < end; like.start = like.end) {
        const struct region *region = access_region_at(machine, like.start);
        like.end = region ? MIN(region->end, end) : next_mapped(machine, like.start, end);
        like.file_offset = like.file ? like.start - start : 0;
        bool is_filled = !region && like.file;
        if (region)
            access_protect(machine, like.start, like.end, region->permissions | like.permissions);
        else
            access_map(machine, like);
        uint64_t from = MAX(like.start, start), to = MIN(like.end, start + segment->p_filesz);
        if (!is_filled && from < to)
            access_write(machine, from, image->data + segment->p_offset + (from - start), to - from);
    }
}

void image_map(const struct image *image, const struct blob *blob, struct machine *machine, uint64_t shift,
               unsigned implied, uint8_t traits) {
    if (image_is_movable(image) || image->is_randomised) traits |= REGION_RANDOMISED;
    for (size_t i = 0; i < image->segment_count; i++) {
        const GElf_Phdr *segment = &image->segments[i];
        uint64_t start = segment->p_vaddr + shift;
        uint64_t data_end = start + segment->p_filesz;
        uint64_t zeros = segment->p_filesz ? page_ceiling(data_end) : page_floor(start);
        uint64_t end = page_ceiling(start + segment->p_memsz);
        uint8_t permissions = permissions_of(segment, implied);
        if (image->system != SYSTEM_LINUX) {
            overlay(image, segment, machine,
                    (struct region){.permissions = permissions, .traits = traits, .file = blob});
            continue;
        }
        if (segment->p_filesz) {
            access_map(machine, (struct region){page_floor(start), zeros, permissions, traits, blob,
                                                page_floor(segment->p_offset)});
            if (segment->p_memsz > segment->p_filesz)
                access_fill(machine, data_end, value_of(0), zeros - data_end);
        }
        if (zeros < end)
            access_map(machine, (struct region){zeros, end, permissions | PERMIT_READ | PERMIT_WRITE, traits,
                                                NULL, 0});
    }
}
