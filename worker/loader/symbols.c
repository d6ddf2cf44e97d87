#include "worker/loader/symbols.h"

#include "worker/loader/relocation.h"

#include <string.h>

enum { STUB_ALIGNMENT = 4, STUB_BYTES = 16 };

static void add_symbol(struct image *image, const GElf_Sym *entry, const char *name) {
    unsigned type = GELF_ST_TYPE(entry->st_info), binding = GELF_ST_BIND(entry->st_info);
    if (!name || !*name || entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS) return;
    if (type != STT_FUNC && type != STT_OBJECT && type != STT_NOTYPE && type != STT_GNU_IFUNC) return;
    if (type == STT_NOTYPE && *name == '$') return; /* on ARM, these mark where code and data begin */
    enum symbol_kind kind = binding == STB_LOCAL  ? SYMBOL_LOCAL
                            : binding == STB_WEAK ? SYMBOL_WEAK
                                                  : SYMBOL_GLOBAL;
    struct symbol symbol = {name, entry->st_value, entry->st_size, kind, type == STT_GNU_IFUNC, 0};
    if (image->header.e_machine == EM_PPC64) symbol.local_entry = PPC64_LOCAL_ENTRY_OFFSET(entry->st_other);
    g_array_append_val(image->symbols, symbol);
}

static void add_linked_symbols(struct image *image) {
    GElf_Sym entry;
    for (int i = 1; gelf_getsym(image->linked_symbols, i, &entry); i++)
        add_symbol(image, &entry, image_string(image, entry.st_name));
}

static void add_section_symbols(struct image *image) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB) continue;
        Elf_Data *table = elf_getdata(section, NULL);
        GElf_Sym entry;
        for (int i = 1; gelf_getsym(table, i, &entry); i++)
            add_symbol(image, &entry, elf_strptr(image->elf, header.sh_link, entry.st_name));
        return;
    }
}

static void note_slot(void *slots, const struct relocation *relocation) {
    if (relocation->kind == RELOCATION_FUNCTION_SLOT || relocation->kind == RELOCATION_ADDRESS_SLOT)
        g_hash_table_insert(slots, GSIZE_TO_POINTER(relocation->place), (char *)relocation->name);
}

static uint64_t offset_table(const struct image *image) {
    const struct linux_linking *linking = &image->arch->kernel->linking;
    Elf_Data *code =
        linking->table_pointer ? image_table(image, image->header.e_entry, STUB_BYTES, ELF_T_BYTE) : NULL;
    return code ? linking->table_pointer(code->d_buf, image->header.e_entry) : image->tags[DT_PLTGOT];
}

static void add_stubs_in(struct image *image, GHashTable *slots, uint64_t address, uint64_t size) {
    Elf_Data *code = image_table(image, address, size, ELF_T_BYTE);
    uint64_t table = offset_table(image);
    for (uint64_t at = -address % STUB_ALIGNMENT; code && at < size; at += STUB_ALIGNMENT) {
        uint8_t bytes[STUB_BYTES] = {0};
        memcpy(bytes, (const uint8_t *)code->d_buf + at, MIN(size - at, sizeof bytes));
        uint64_t slot = image->arch->kernel->linking.stub_slot(bytes, address + at, table);
        gpointer name = NULL;
        if (!slot || !g_hash_table_steal_extended(slots, GSIZE_TO_POINTER(slot), NULL, &name)) continue;
        struct symbol stub = {name, address + at, STUB_BYTES, SYMBOL_STUB, false, 0};
        g_array_append_val(image->symbols, stub);
    }
}

/* False if no section is known to be code. */
static bool add_stubs_in_sections(struct image *image, GHashTable *slots) {
    size_t names = 0;
    bool has_code = false;
    if (elf_getshdrstrndx(image->elf, &names) != 0) return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR)) continue;
        const char *name = elf_strptr(image->elf, names, header.sh_name);
        has_code |= name != NULL;
        if (name && g_str_has_prefix(name, ".plt"))
            add_stubs_in(image, slots, header.sh_addr, header.sh_size);
    }
    return has_code;
}

static void add_stubs(struct image *image) {
    g_autoptr(GHashTable) slots = g_hash_table_new(NULL, NULL);
    relocation_each(image, note_slot, slots);
    if (!g_hash_table_size(slots)) return;
    if (image->arch->kernel->linking.table_pointer ? !image->header.e_entry || image->tags[DT_SONAME]
                                                   : add_stubs_in_sections(image, slots))
        return;
    for (size_t i = 0; i < image->segment_count; i++)
        if (image->segments[i].p_flags & PF_X)
            add_stubs_in(image, slots, image->segments[i].p_vaddr, image->segments[i].p_filesz);
}

/* Of the names for one address, the best comes last, where a search for the address ends. */
static int compare_symbols(gconstpointer left, gconstpointer right) {
    const struct symbol *a = left, *b = right;
    if (a->address != b->address) return a->address < b->address ? -1 : 1;
    if (!a->size != !b->size) return a->size ? 1 : -1;
    int plainer = (int)strspn(b->name, "_") - (int)strspn(a->name, "_");
    return plainer ? plainer : (int)b->kind - (int)a->kind;
}

void symbols_sort(struct image *image) { g_array_sort(image->symbols, compare_symbols); }

const struct symbol *symbols_of(struct image *image, size_t *count) {
    if (!image->symbols) {
        image->symbols = g_array_new(false, false, sizeof(struct symbol));
        if (image->elf) {
            add_linked_symbols(image);
            add_section_symbols(image);
            add_stubs(image);
        }
        symbols_sort(image);
    }
    *count = image->symbols->len;
    return (const struct symbol *)image->symbols->data;
}

const struct symbol *symbols_at(struct image *image, uint64_t address) {
    size_t low = 0, high = 0;
    const struct symbol *symbols = symbols_of(image, &high);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (symbols[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0) return NULL;
    const struct symbol *symbol = &symbols[low - 1];
    if (symbol->size) return address - symbol->address < symbol->size ? symbol : NULL;
    /* A label of hand-written code has no size. */
    return image_segment_at(image, address) == image_segment_at(image, symbol->address) ? symbol : NULL;
}

static bool is_named(const struct symbol *symbol, const char *name, size_t length) {
    const char *own = symbol->name;
    if (symbol->kind == SYMBOL_STUB && g_str_has_suffix(name, "@plt")) length -= strlen("@plt");
    return strncmp(own, name, length) == 0 && (!own[length] || own[length] == '@');
}

const struct symbol *symbols_named(struct image *image, const char *name, const struct symbol **rival) {
    size_t count = 0, length = strlen(name);
    const struct symbol *symbols = symbols_of(image, &count), *best = NULL;
    *rival = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!is_named(&symbols[i], name, length)) continue;
        if (!best || symbols[i].kind < best->kind) {
            best = &symbols[i];
            *rival = NULL;
        } else if (symbols[i].kind == best->kind && symbols[i].address != best->address) {
            *rival = &symbols[i];
        }
    }
    return best;
}

const struct symbol *symbols_recall(struct image *image, const char *name) {
    if (!image->recalled) image->recalled = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    void *known = NULL;
    if (g_hash_table_lookup_extended(image->recalled, name, NULL, &known)) return known;
    const struct symbol *rival = NULL, *symbol = symbols_named(image, name, &rival);
    g_hash_table_insert(image->recalled, g_strdup(name), (void *)symbol);
    return symbol;
}
