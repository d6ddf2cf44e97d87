/* Finding summaries by name and by address. */
#include "worker/libc/division.h"
#include "worker/libc/replacement.h"
#include "worker/libc/runtime.h"

static const struct summary *const tables[] = {
#define X(name) name##_summaries,
    SUMMARY_TABLES(X)
#undef X
};

static const struct summary *find_in(const struct summary *table, const char *name) {
    for (; table->name; table++)
        if (strcmp(table->name, name) == 0) return table;
    return NULL;
}

static gpointer index_by_name(gpointer unused) {
    (void)unused;
    GHashTable *index = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const struct summary *row = tables[i]; row->name; row++)
            g_hash_table_insert(index, (char *)row->name, (struct summary *)row);
    return index;
}

const struct summary *libc_summary(const char *name) {
    static GOnce index = G_ONCE_INIT; /* constant once it is built */
    return g_hash_table_lookup(g_once(&index, index_by_name, NULL), name);
}

/* The real library would allocate through it too. */
static bool has_own_allocator(const struct program *program) {
    size_t count = 0;
    const struct import *imports = program_imports(program, &count);
    for (size_t i = 0; i < count; i++)
        if (strcmp(imports[i].name, "malloc") == 0) return false;
    uint64_t address = 0;
    return count && program_resolve(&address, program, "malloc", true, NULL);
}

const char *libc_missing_import(const struct program *program) {
    size_t count = 0;
    const struct import *imports = program_imports(program, &count);
    for (size_t i = 0; i < count; i++) {
        enum variable variable = 0;
        const char *name = imports[i].name;
        if (!runtime_is_absent(&imports[i]) && !runtime_find_variable(name, &variable) && !libc_summary(name))
            return name;
    }
    return has_own_allocator(program) ? "the program's own malloc" : NULL;
}

static bool uses_heap(const struct program *program) {
    static const char *const allocating[] = {"strdup",   "__strdup", "strndup",    "__strndup", "getline",
                                             "getdelim", "asprintf", "__getdelim", "vasprintf", NULL};
    size_t count = 0;
    const struct import *imports = program_imports(program, &count);
    for (size_t i = 0; i < count; i++)
        if (find_in(heap_summaries, imports[i].name) || g_strv_contains(allocating, imports[i].name))
            return true;
    return false;
}

static bool finds_crashes(const Pb__JobSpec *spec) {
    static const char crash[] = "crash";
    for (size_t i = 0; i < spec->n_find; i++)
        if (spec->find[i].len == strlen(crash) && memcmp(spec->find[i].data, crash, strlen(crash)) == 0)
            return true;
    return false;
}

/* Summaries have a heap of their own, so only the real library shows what misusing the heap does. */
bool libc_is_summarised(const struct program *program) {
    const Pb__JobSpec *spec = program_spec(program);
    if (spec->libc != PB__LIBC_MODE__LIBC_AUTO) return spec->libc == PB__LIBC_MODE__LIBC_SUMMARY;
    return program_is_dynamic(program) && !libc_missing_import(program) &&
           !(finds_crashes(spec) && uses_heap(program));
}

uint64_t libc_import_hook(const struct program *program, const char *name) {
    size_t count = 0;
    const struct import *imports = program_imports(program, &count);
    if (program_system(program) != SYSTEM_LINUX) return 0;
    for (size_t i = 0; i < count; i++)
        if (imports[i].is_function && !runtime_is_absent(&imports[i]) && strcmp(imports[i].name, name) == 0 &&
            libc_is_summarised(program))
            return runtime_base_on(program_arch(program)) + (FIRST_IMPORT_HOOK + i) * HOOK_BYTES;
    return 0;
}

/* The number of the hook at `address`, or HOOK_LIMIT. */
static uint64_t hook_number(const struct machine *machine, uint64_t address) {
    uint64_t offset = address - runtime_base(machine);
    return offset % HOOK_BYTES ? HOOK_LIMIT : MIN(offset / HOOK_BYTES, HOOK_LIMIT);
}

static const struct import *import_at(const struct machine *machine, uint64_t address) {
    size_t count = 0;
    const struct import *imports = program_imports(machine->program, &count);
    uint64_t hook = hook_number(machine, address);
    return hook < HOOK_LIMIT && hook - FIRST_IMPORT_HOOK < count ? &imports[hook - FIRST_IMPORT_HOOK] : NULL;
}

static void run_missing(struct machine *machine) {
    char *name = g_strescape(import_at(machine, machine->address)->name, NULL);
    const char *copy = arena_copy(&machine->scratch, name, strlen(name));
    g_free(name);
    machine_fail(machine, "there is no summary of %s: use --libc real", copy);
}

bool libc_is_stub(const struct summary *summary) { return summary->run == run_missing; }

const struct summary *libc_hook_at(struct machine *machine, uint64_t address) {
    static const struct summary missing = {"an import with no summary", run_missing};
    static const struct summary continuations[] = {
#define X(NAME, function) {#function, function},
        CONTINUATIONS(X)
#undef X
    };
    static const struct summary starting = {"the library's initialisers", process_start_library};
    static const struct summary ready = {"the library's start", process_lack_call};
    if ((address == PROGRAM_LIBRARY_START || address == PROGRAM_LIBRARY_READY) &&
        program_is_library(machine->program))
        return address == PROGRAM_LIBRARY_START ? &starting : &ready;
    const struct summary *division = division_at(machine, address);
    if (division) return division;
    if (program_spec(machine->program)->libc != PB__LIBC_MODE__LIBC_SUMMARY)
        return replacement_at(machine, address);
    if (hook_number(machine, address) < CONTINUATION_COUNT)
        return &continuations[hook_number(machine, address)];
    const struct import *import = import_at(machine, address);
    if (!import) return NULL;
    const struct summary *summary = libc_summary(import->name);
    return summary ? summary : &missing;
}
