#include "worker/loader/relocation.h"

struct walk {
    const struct image *image;
    relocation_visitor *visit;
    void *context;
};

static bool is_loaded(const struct image *image, uint64_t address, uint64_t size) {
    const GElf_Phdr *segment = image_segment_at(image, address);
    return segment && size <= segment->p_memsz - (address - segment->p_vaddr);
}

static bool walk_one(const struct walk *walk, struct relocation *relocation) {
    const struct image *image = walk->image;
    if (relocation->kind == RELOCATION_NONE) return true;
    relocation->name = "";
    if (relocation->symbol_index) {
        if (!gelf_getsym(image->linked_symbols, (int)relocation->symbol_index, &relocation->symbol))
            return false;
        relocation->name = image_string(image, relocation->symbol.st_name);
        /* On MIPS an import's value may also be a stub that calls the loader, and that nothing compares. */
        if (image->global_table.locals && relocation->symbol.st_shndx == SHN_UNDEF &&
            !(relocation->symbol.st_other & STO_MIPS_PLT))
            relocation->symbol.st_value = 0;
    }
    uint64_t size = relocation->kind == RELOCATION_COPY           ? relocation->symbol.st_size
                    : relocation->kind == RELOCATION_FROM_HERE_32 ? 4
                                                                  : image->arch->word_size;
    if (!relocation->name || !is_loaded(image, relocation->place, size)) return false;
    walk->visit(walk->context, relocation);
    return true;
}

static bool read_entry(Elf_Data *table, int index, GElf_Rela *entry) {
    if (table->d_type == ELF_T_RELA) return gelf_getrela(table, index, entry);
    GElf_Rel plain;
    if (!gelf_getrel(table, index, &plain)) return false;
    *entry = (GElf_Rela){plain.r_offset, plain.r_info, 0};
    return true;
}

static bool walk_table(const struct walk *walk, int address_tag, int size_tag, Elf_Type type) {
    const struct image *image = walk->image;
    if (!image->tags[size_tag]) return true;
    Elf_Data *table = image_table(image, image->tags[address_tag], image->tags[size_tag], type);
    if (!table) return false;
    const struct linux_linking *linking = &image->arch->kernel->linking;
    GElf_Rela entry;
    for (int i = 0; read_entry(table, i, &entry); i++) {
        size_t number = GELF_R_TYPE(entry.r_info);
        struct relocation relocation = {
            .kind = number < linking->relocation_count ? linking->relocations[number] : RELOCATION_UNKNOWN,
            .place = entry.r_offset,
            .has_addend = type == ELF_T_RELA,
            .addend = entry.r_addend,
            .symbol_index = GELF_R_SYM(entry.r_info),
        };
        if (!walk_one(walk, &relocation)) return false;
    }
    return true;
}

/* An even word is a place. An odd one is a bitmap of the words that follow the last place or bitmap. */
static bool walk_packed(const struct walk *walk) {
    const struct image *image = walk->image;
    if (!image->tags[DT_RELRSZ]) return true;
    Elf_Data *table = image_table(image, image->tags[DT_RELR], image->tags[DT_RELRSZ], ELF_T_ADDR);
    if (!table) return false;
    unsigned word = image->arch->word_size;
    uint64_t next = 0;
    for (size_t i = 0; i < table->d_size / word; i++) {
        uint64_t entry =
            word == 8 ? ((const uint64_t *)table->d_buf)[i] : ((const uint32_t *)table->d_buf)[i];
        uint64_t place = entry & 1 ? next : entry;
        next = place + (entry & 1 ? word * 8 - 1 : 1) * word;
        for (uint64_t bits = entry & 1 ? entry >> 1 : 1; bits; bits >>= 1, place += word)
            if ((bits & 1) &&
                !walk_one(walk, &(struct relocation){.kind = RELOCATION_RELATIVE, .place = place}))
                return false;
    }
    return true;
}

/* MIPS lists no relocations for its offset table. The first entry is the loader's. So is the second if its
 * top bit is set, but it does no harm to move that one. */
static bool walk_global_table(const struct walk *walk) {
    const struct image *image = walk->image;
    uint64_t locals = image->global_table.locals, first = image->global_table.first,
             end = image->global_table.end;
    if (!locals) return true;
    unsigned word = image->arch->word_size;
    if (first > end || !image_table(image, image->tags[DT_PLTGOT], (locals + end - first) * word, ELF_T_BYTE))
        return false;
    for (uint64_t i = 1; i < locals + end - first; i++) {
        struct relocation relocation = {.kind = i < locals ? RELOCATION_RELATIVE : RELOCATION_ADDRESS_SLOT,
                                        .place = image->tags[DT_PLTGOT] + i * word,
                                        .symbol_index = i < locals ? 0 : (uint32_t)(first + i - locals)};
        if (!walk_one(walk, &relocation)) return false;
    }
    return true;
}

bool relocation_each(const struct image *image, relocation_visitor *visit, void *context) {
    struct walk walk = {image, visit, context};
    return walk_global_table(&walk) && walk_packed(&walk) && walk_table(&walk, DT_REL, DT_RELSZ, ELF_T_REL) &&
           walk_table(&walk, DT_RELA, DT_RELASZ, ELF_T_RELA) &&
           walk_table(&walk, DT_JMPREL, DT_PLTRELSZ,
                      image->tags[DT_PLTREL] == DT_RELA ? ELF_T_RELA : ELF_T_REL);
}
