#include "worker/loader/files.h"

#include "worker/loader/format.h"
#include "worker/loader/symbols.h"

#include <inttypes.h>
#include <string.h>

static bool open_file(struct program_file *file, const Pb__JobFile *message, const Pb__Board *board,
                      struct blob_set *blobs, GError **error) {
    if (!message || !message->path.len) {
        error_set(error, ERROR_DAMAGED, "the job lacks its program");
        return false;
    }
    file->path = g_strndup((const char *)message->path.data, message->path.len);
    file->blob = blob_set_get(blobs, message->blob, error);
    if (file->blob) file->image = format_open(file->blob->data, file->blob->size, board, file->path, error);
    return file->image != NULL;
}

static bool open_files(struct program *program, struct blob_set *blobs, GError **error) {
    const Pb__JobSpec *spec = program->spec;
    for (size_t i = 0; i < program->file_count; i++) {
        struct program_file *file = &program->files[i];
        if (!open_file(file, i == FILE_EXECUTABLE ? spec->program : spec->libraries[i - 1], spec->board,
                       blobs, error))
            return false;
        if (file->image->arch != program_arch(program))
            return error_set(error, ERROR_INPUT, "%s is not for the program's processor", file->path);
    }
    return true;
}

static uint64_t moved(const struct program *program, uint64_t address) {
    return address ? address + program->shift : 0;
}

static bool check_load_address(const struct program *program, GError **error) {
    enum { LOWEST_ADDRESS = 0x10000 }; /* Linux's usual mmap_min_addr */
    const struct image *image = program->files[FILE_EXECUTABLE].image;
    if (!image_is_movable(image)) return true;
    const struct linux_addresses *addresses = &image->arch->kernel->addresses;
    uint64_t wanted = program->spec->load_address;
    if (wanted &&
        (wanted % PAGE_BYTES || wanted < LOWEST_ADDRESS || wanted > addresses->mappings_end - image->high))
        return error_set(error, ERROR_INPUT, "a load address is the start of a page from %#x to %#" PRIx64,
                         LOWEST_ADDRESS, addresses->mappings_end - image->high);
    return true;
}

static void lay_out(struct program *program) {
    const struct image *image = program->files[FILE_EXECUTABLE].image;
    const uint64_t *tags = image->tags;
    unsigned word = image->arch->word_size;
    uint64_t wanted = program->spec->load_address;
    if (image_is_movable(image))
        program->shift =
            (wanted ? wanted : image->arch->kernel->addresses.movable_program) + program->distance;
    program->layout = (struct program_layout){
        .entry = image->is_library ? PROGRAM_LIBRARY_START : image->header.e_entry + program->shift,
        .init = moved(program, tags[DT_INIT]),
        .fini = moved(program, tags[DT_FINI]),
        .preinit_array = moved(program, tags[DT_PREINIT_ARRAY]),
        .init_array = moved(program, tags[DT_INIT_ARRAY]),
        .fini_array = moved(program, tags[DT_FINI_ARRAY]),
        .preinit_count = tags[DT_PREINIT_ARRAYSZ] / word,
        .init_count = tags[DT_INIT_ARRAYSZ] / word,
        .fini_count = tags[DT_FINI_ARRAYSZ] / word,
        .tls_image = moved(program, image->tls.p_vaddr),
        .tls_image_size = image->tls.p_filesz,
        .tls_size = image->tls.p_memsz,
        .tls_alignment = image->tls.p_align,
    };
}

struct program *program_open(const Pb__JobSpec *spec, struct blob_set *blobs, GError **error) {
    struct program *program = g_new(struct program, 1);
    *program = (struct program){
        .spec = spec,
        .files = g_new0(struct program_file, 1 + spec->n_libraries),
        .file_count = 1 + spec->n_libraries,
        .imports = g_array_new(false, false, sizeof(struct import)),
        .import_numbers = g_hash_table_new(NULL, NULL),
    };
    if (open_files(program, blobs, error) && check_load_address(program, error)) {
        lay_out(program);
        if (program_list_imports(program)) return program;
        error_set(error, ERROR_INPUT, "%s is a malformed ELF file: a relocation points outside it",
                  program->files[FILE_EXECUTABLE].path);
    }
    program_free(program);
    return NULL;
}

void program_move(struct program *program, uint64_t distance) {
    const struct image *image = program->files[FILE_EXECUTABLE].image;
    uint64_t old = program->distance;
    program->is_moved = distance != 0;
    for (size_t i = 0; i < image->segment_count; i++)
        distance -= distance % MAX(image->segments[i].p_align, 1);
    program->distance = image_is_movable(image) ? page_floor(distance) : 0;
    lay_out(program);
    for (unsigned i = 0; i < program->imports->len; i++) {
        struct import *import = &g_array_index(program->imports, struct import, i);
        if (import->copy) import->copy += program->distance - old;
    }
}

void program_free(struct program *program) {
    if (!program) return;
    for (size_t i = 0; i < program->file_count; i++) {
        if (program->files[i].functions) g_hash_table_unref(program->files[i].functions);
        image_free(program->files[i].image);
        g_free(program->files[i].path);
    }
    g_hash_table_unref(program->import_numbers);
    g_array_unref(program->imports);
    g_free(program->files);
    g_free(program);
}

const Pb__JobSpec *program_spec(const struct program *program) { return program->spec; }

const struct arch *program_arch(const struct program *program) {
    return program->files[FILE_EXECUTABLE].image->arch;
}

enum system program_system(const struct program *program) {
    return program->files[FILE_EXECUTABLE].image->system;
}

bool program_is_library(const struct program *program) {
    return program->files[FILE_EXECUTABLE].image->is_library;
}

bool program_is_dynamic(const struct program *program) {
    const struct image *image = program->files[FILE_EXECUTABLE].image;
    return image->loader || image->needed->len || image->is_library || image->pe;
}

const struct import *program_imports(const struct program *program, size_t *count) {
    *count = program->imports->len;
    return (const struct import *)program->imports->data;
}

const struct program_layout *program_layout(const struct program *program) { return &program->layout; }

struct program_file *program_file_at(const struct program *program, struct machine *machine, uint64_t address,
                                     uint64_t *own_address) {
    *own_address = address - program->shift;
    if (image_segment_at(program->files[FILE_EXECUTABLE].image, *own_address))
        return &program->files[FILE_EXECUTABLE];
    const struct region *region = machine ? access_region_at(machine, address) : NULL;
    for (size_t i = FILE_LOADER; region && i < program->file_count; i++) {
        struct program_file *file = &program->files[i];
        if (file->blob == region->file &&
            image_address_of(file->image, region->file_offset + (address - region->start), own_address))
            return file;
    }
    return NULL;
}

/* The file's own address from which its functions are the C library's; UINT64_MAX if none are. A static link
 * puts them after the program's, which may have the same names, and __libc_start_main is the first. */
static uint64_t libc_code_start(const struct program *program, const struct program_file *file) {
    if (file == &program->files[FILE_EXECUTABLE]) {
        const struct symbol *rival = NULL;
        const struct symbol *first =
            program_is_dynamic(program) ? NULL : symbols_named(file->image, "__libc_start_main", &rival);
        return first ? first->address : UINT64_MAX;
    }
    g_autofree char *name = g_path_get_basename(file->path);
    return g_str_has_prefix(name, "libc.so") || g_str_has_prefix(name, "ld-musl-") ? 0 : UINT64_MAX;
}

/* Maps an address to 2 * (1 + the index of its name) + whether it is a resolver. */
static GHashTable *index_functions(const struct program *program, const struct program_file *file,
                                   const char *const *names) {
    GHashTable *functions = g_hash_table_new(NULL, NULL);
    uint64_t start = libc_code_start(program, file);
    if (start == UINT64_MAX) return functions;
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; names[i]; i++) g_hash_table_insert(numbers, (char *)names[i], GSIZE_TO_POINTER(i + 1));
    size_t count = 0;
    const struct symbol *symbols = symbols_of(file->image, &count);
    for (size_t i = 0; i < count; i++) {
        size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(numbers, symbols[i].name));
        if (number && symbols[i].kind != SYMBOL_STUB && symbols[i].address >= start)
            g_hash_table_insert(functions, GSIZE_TO_POINTER(symbols[i].address + symbols[i].local_entry),
                                GSIZE_TO_POINTER(2 * number + symbols[i].is_resolver));
    }
    return functions;
}

int program_function_at(const struct program *program, struct machine *machine, uint64_t address,
                        const char *const *names, bool *is_resolver) {
    uint64_t own_address = 0;
    struct program_file *file = program_file_at(program, machine, address, &own_address);
    *is_resolver = false;
    if (!file) return -1;
    if (!file->functions) file->functions = index_functions(program, file, names);
    size_t entry = GPOINTER_TO_SIZE(g_hash_table_lookup(file->functions, GSIZE_TO_POINTER(own_address)));
    *is_resolver = entry & 1;
    return (int)(entry / 2) - 1;
}

uint64_t program_symbol_beside(const struct program *program, struct machine *machine, uint64_t address,
                               const char *name) {
    uint64_t own_address = 0;
    struct program_file *file = program_file_at(program, machine, address, &own_address);
    const struct symbol *symbol = file ? symbols_recall(file->image, name) : NULL;
    return symbol ? symbol->address + (address - own_address) : 0;
}
