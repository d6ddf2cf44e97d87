#include "client/cli/export/coverage.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

/* The code of one row of a line table is never longer, unless the table is damaged. */
enum { LONGEST_ROW = 1 << 16 };

struct source {
    GTree *lines;     /* number -> the runs of its most run instruction */
    GTree *functions; /* name -> struct function */
};

struct function {
    int line;
    size_t runs;
};

struct reader {
    GTree *sources; /* path -> struct source */
    const struct image *image;
    GHashTable *runs;   /* the address of each byte that has run -> how often */
    const char *folder; /* in which the unit was compiled */
    const char *last_name;
    struct source *last_source;
};

static gint compare_numbers(gconstpointer left, gconstpointer right) {
    return (left > right) - (left < right);
}
static gint compare_names(gconstpointer left, gconstpointer right, gpointer unused G_GNUC_UNUSED) {
    return strcmp(left, right);
}

static void free_source(gpointer data) {
    struct source *source = data;
    g_tree_unref(source->lines);
    g_tree_unref(source->functions);
    g_free(source);
}

/* The format has no escapes, so a name that could end its line is left out. */
static bool is_plain(const char *name) {
    while (name && *name && !g_ascii_iscntrl(*name)) name++;
    return name && !*name;
}

/* NULL if the name cannot be written. */
static struct source *source_named(struct reader *reader, const char *name) {
    if (name == reader->last_name) return reader->last_source;
    if (!is_plain(name)) return NULL;
    bool has_folder = is_plain(reader->folder) && g_path_is_absolute(reader->folder);
    g_autofree char *path = has_folder ? g_canonicalize_filename(name, reader->folder) : g_strdup(name);
    struct source *source = g_tree_lookup(reader->sources, path);
    if (!source) {
        source = g_new(struct source, 1);
        *source = (struct source){g_tree_new(compare_numbers),
                                  g_tree_new_full(compare_names, NULL, g_free, g_free)};
        g_tree_insert(reader->sources, g_steal_pointer(&path), source);
    }
    reader->last_name = name;
    return reader->last_source = source;
}

static size_t runs_at(const struct reader *reader, uint64_t address) {
    return GPOINTER_TO_SIZE(g_hash_table_lookup(reader->runs, GSIZE_TO_POINTER(address)));
}

static void read_row(struct reader *reader, Dwarf_Line *row, Dwarf_Line *next) {
    Dwarf_Addr start = 0, end = 0;
    int number = 0;
    bool is_end = false, is_statement = false;
    if (dwarf_lineaddr(row, &start) || dwarf_lineaddr(next, &end) || dwarf_lineno(row, &number) ||
        dwarf_lineendsequence(row, &is_end) || dwarf_linebeginstatement(row, &is_statement))
        return;
    /* The linker leaves the rows of code that it has dropped, from address 0 on. */
    if (is_end || !is_statement || number <= 0 || end - start > LONGEST_ROW ||
        !image_has_code_at(reader->image, start))
        return;
    struct source *source = source_named(reader, dwarf_linesrc(row, NULL, NULL));
    if (!source) return;
    size_t runs = GPOINTER_TO_SIZE(g_tree_lookup(source->lines, GINT_TO_POINTER(number)));
    for (uint64_t address = start; address < MAX(end, start + 1); address++)
        runs = MAX(runs, runs_at(reader, address));
    g_tree_insert(source->lines, GINT_TO_POINTER(number), GSIZE_TO_POINTER(runs));
}

static int read_function(Dwarf_Die *die, void *context) {
    struct reader *reader = context;
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
    if (!name) name = dwarf_diename(die);
    Dwarf_Addr entry = 0, base = 0, end = 0;
    struct function found = {0};
    if (!is_plain(name) || dwarf_decl_line(die, &found.line) ||
        dwarf_ranges(die, 0, &base, &entry, &end) <= 0 || !image_has_code_at(reader->image, entry))
        return DWARF_CB_OK;
    struct source *source = source_named(reader, dwarf_decl_file(die));
    if (!source) return DWARF_CB_OK;
    struct function *function = g_tree_lookup(source->functions, name);
    if (!function)
        g_tree_insert(source->functions, g_strdup(name), function = g_memdup2(&found, sizeof found));
    function->runs += runs_at(reader, entry);
    return DWARF_CB_OK;
}

static void read_unit(struct reader *reader, Dwarf_Die *unit) {
    Dwarf_Attribute attribute;
    Dwarf_Lines *rows = NULL;
    size_t count = 0;
    reader->folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    reader->last_name = NULL;
    reader->last_source = NULL;
    if (dwarf_getsrclines(unit, &rows, &count)) return;
    for (size_t i = 0; i + 1 < count; i++)
        read_row(reader, dwarf_onesrcline(rows, i), dwarf_onesrcline(rows, i + 1));
    dwarf_getfuncs(unit, read_function, reader, 0);
}

struct debug_file {
    char *copy; /* libdw writes to a file whose sections are compressed */
    Elf *elf;
    Dwarf *dwarf; /* NULL if there is none */
};

static struct debug_file open_debug_file(const struct blob *blob) {
    struct debug_file file = {.copy = g_memdup2(blob->data, blob->size)};
    elf_version(EV_CURRENT);
    file.elf = elf_memory(file.copy, blob->size);
    if (file.elf) file.dwarf = dwarf_begin_elf(file.elf, DWARF_C_READ, NULL);
    return file;
}

static void close_debug_file(struct debug_file file) {
    dwarf_end(file.dwarf);
    elf_end(file.elf);
    g_free(file.copy);
}

bool lcov_has_lines(const struct blob *blob) {
    struct debug_file file = open_debug_file(blob);
    Dwarf_CU *first = NULL;
    bool has_unit = file.dwarf && dwarf_get_units(file.dwarf, NULL, &first, NULL, NULL, NULL, NULL) == 0;
    close_debug_file(file);
    return has_unit;
}

static void read_module(GTree *sources, const struct module_coverage *module) {
    const struct image *image = module->file->image;
    struct debug_file file = open_debug_file(module->file->blob);
    Dwarf *dwarf = file.dwarf;
    g_autoptr(GHashTable) runs = g_hash_table_new(NULL, NULL);
    struct reader reader = {.sources = sources, .image = image, .runs = runs};
    for (unsigned i = 0; dwarf && i < module->blocks->len; i++) {
        const struct covered_block *block = &g_array_index(module->blocks, struct covered_block, i);
        for (uint64_t address = block->address; address < block->address + block->size; address++)
            g_hash_table_insert(runs, GSIZE_TO_POINTER(address),
                                GSIZE_TO_POINTER(runs_at(&reader, address) + block->runs));
    }
    Dwarf_Die unit;
    for (Dwarf_CU *next = NULL; dwarf && dwarf_get_units(dwarf, next, &next, NULL, NULL, &unit, NULL) == 0;)
        read_unit(&reader, &unit);
    close_debug_file(file);
}

static void append_source(GString *out, const char *path, const struct source *source) {
    g_string_append_printf(out, "TN:\nSF:%s\n", path);
    size_t hit = 0;
    for (GTreeNode *node = g_tree_node_first(source->functions); node; node = g_tree_node_next(node)) {
        const struct function *function = g_tree_node_value(node);
        const char *name = g_tree_node_key(node);
        g_string_append_printf(out, "FN:%d,%s\nFNDA:%zu,%s\n", function->line, name, function->runs, name);
        hit += function->runs > 0;
    }
    g_string_append_printf(out, "FNF:%d\nFNH:%zu\n", g_tree_nnodes(source->functions), hit);
    hit = 0;
    for (GTreeNode *node = g_tree_node_first(source->lines); node; node = g_tree_node_next(node)) {
        size_t runs = GPOINTER_TO_SIZE(g_tree_node_value(node));
        g_string_append_printf(out, "DA:%d,%zu\n", GPOINTER_TO_INT(g_tree_node_key(node)), runs);
        hit += runs > 0;
    }
    g_string_append_printf(out, "LF:%d\nLH:%zu\nend_of_record\n", g_tree_nnodes(source->lines), hit);
}

void lcov_append(GString *out, const struct module_coverage *modules, size_t count) {
    g_autoptr(GTree) sources = g_tree_new_full(compare_names, NULL, g_free, free_source);
    for (size_t i = 0; i < count; i++) read_module(sources, &modules[i]);
    for (GTreeNode *node = g_tree_node_first(sources); node; node = g_tree_node_next(node))
        append_source(out, g_tree_node_key(node), g_tree_node_value(node));
}
