/* Linking the executable with summaries, in place of its loader. */
#include "worker/loader/files.h"
#include "worker/loader/pe.h"
#include "worker/loader/relocation.h"

static bool is_imported(const struct relocation *relocation) {
    return relocation->symbol_index &&
           (relocation->symbol.st_shndx == SHN_UNDEF || relocation->kind == RELOCATION_COPY);
}

static void add_need(struct program *program, const char *name) {
    struct import need = {.name = name, .is_function = true};
    g_array_append_val(program->imports, need);
}

static void note_import(void *context, const struct relocation *relocation) {
    struct program *program = context;
    gpointer key = GUINT_TO_POINTER(relocation->kind == RELOCATION_UNKNOWN ? 0 : relocation->symbol_index);
    if (relocation->kind != RELOCATION_UNKNOWN && !is_imported(relocation)) return;
    if (g_hash_table_contains(program->import_numbers, key)) return;
    if (relocation->kind == RELOCATION_UNKNOWN) {
        add_need(program, "a relocation for an ifunc or for a library's thread-local storage");
    } else {
        unsigned type = GELF_ST_TYPE(relocation->symbol.st_info);
        bool is_copied = relocation->kind == RELOCATION_COPY;
        struct import import = {
            .name = relocation->name,
            .is_function = !is_copied && type != STT_OBJECT,
            .is_weak = !is_copied && GELF_ST_BIND(relocation->symbol.st_info) == STB_WEAK,
            .copy = is_copied ? relocation->place + program->shift : 0,
            .copy_size = is_copied ? relocation->symbol.st_size : 0,
        };
        g_array_append_val(program->imports, import);
    }
    g_hash_table_insert(program->import_numbers, key, GUINT_TO_POINTER(program->imports->len));
}

/* Any other library may run code when it is loaded, or have its own idea of a standard function. */
static bool is_part_of_glibc(const char *library) {
    static const char *const prefixes[] = {"libc.so.",     "libm.so.", "libdl.so.",
                                           "librt.so.",    "ld-linux", "libpthread.so.",
                                           "libgcc_s.so.", "ld.so.",   "ld64.so."};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(library, prefixes[i])) return true;
    return false;
}

bool program_list_imports(struct program *program) {
    const struct image *image = program->files[FILE_EXECUTABLE].image;
    if (image->pe) g_array_append_vals(program->imports, image->pe->imports->data, image->pe->imports->len);
    if (image->pe || !program_is_dynamic(program)) return true;
    if (!relocation_each(image, note_import, program)) return false;
    for (unsigned i = 0; i < image->needed->len; i++)
        if (!is_part_of_glibc(image->needed->pdata[i])) add_need(program, image->needed->pdata[i]);
    return true;
}

struct linking {
    const struct program *program;
    struct machine *machine;
    const uint64_t *addresses;
};

static uint64_t symbol_address(const struct linking *linking, const struct relocation *relocation) {
    const struct program *program = linking->program;
    uint64_t own = relocation->symbol.st_value;
    if (!relocation->symbol_index) return program->shift;
    if (!is_imported(relocation)) return own + (relocation->symbol.st_shndx == SHN_ABS ? 0 : program->shift);
    /* An import with a value is a function whose address, for all to compare, is the executable's stub. */
    if (own && relocation->kind != RELOCATION_COPY && relocation->kind != RELOCATION_FUNCTION_SLOT)
        return own + program->shift;
    gpointer number =
        g_hash_table_lookup(program->import_numbers, GUINT_TO_POINTER(relocation->symbol_index));
    return linking->addresses[GPOINTER_TO_UINT(number) - 1];
}

static void relocate(void *context, const struct relocation *relocation) {
    const struct linking *linking = context;
    struct machine *machine = linking->machine;
    if (relocation->kind == RELOCATION_UNKNOWN)
        machine_fail(machine,
                     "the program has a relocation that only its own loader can apply: use --libc real");
    uint64_t place = relocation->place + linking->program->shift;
    uint64_t symbol = symbol_address(linking, relocation);
    if (relocation->kind == RELOCATION_COPY) {
        if (symbol && symbol != place) access_copy(machine, place, symbol, relocation->symbol.st_size);
        return;
    }
    unsigned size = relocation->kind == RELOCATION_FROM_HERE_32 ? 4 : machine->arch->word_size;
    uint64_t addend = relocation->has_addend ? relocation->addend : access_peek(machine, place, size).bits;
    uint64_t result = symbol;
    if (relocation->kind == RELOCATION_RELATIVE) result = linking->program->shift + addend;
    if (relocation->kind == RELOCATION_ABSOLUTE) result = symbol + addend;
    if (relocation->kind == RELOCATION_FROM_HERE_32) result = symbol + addend - place;
    access_poke(machine, place, size, value_of(result & bits_mask(size * 8)));
}

void program_link(const struct program *program, struct machine *machine, const uint64_t *addresses) {
    const struct image *image = program->files[FILE_EXECUTABLE].image;
    for (unsigned i = 0; image->pe && i < program->imports->len; i++)
        access_poke(machine, g_array_index(program->imports, struct import, i).slot, image->arch->word_size,
                    value_of(addresses[i]));
    if (image->pe || !program_is_dynamic(program)) return;
    relocation_each(image, relocate, &(struct linking){program, machine, addresses});
    uint64_t start = page_floor(image->relro.p_vaddr),
             end = page_floor(image->relro.p_vaddr + image->relro.p_memsz);
    if (image->low <= start && start < end && end <= image->high)
        access_protect(machine, start + program->shift, end + program->shift, PERMIT_READ);
}
