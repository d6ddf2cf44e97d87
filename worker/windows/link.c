/* Finding the summaries of Windows by name and by address. */
#include "worker/loader/files.h"
#include "worker/windows/api.h"
#include "worker/windows/windows.h"

/* Numbers of hooks. An import that is not modelled keeps the one that libc_start gave it. */
enum { FIRST_CONTINUATION = FIRST_IMPORT_HOOK / 2, FIRST_ROW = HOOK_LIMIT / 2, TABLE_ROWS = 1024 };

_Static_assert((int)CONTINUATION_COUNT <= FIRST_CONTINUATION, "the continuations must not overlap");

static const struct {
    const struct summary *rows;
    bool is_kernel;
} tables[] = {
#define X(name, is_kernel) {windows_##name##_summaries, is_kernel},
    WINDOWS_TABLES(X)
#undef X
};

const struct pe *windows_pe(const struct machine *machine) {
    return machine->program->files[FILE_EXECUTABLE].image->pe;
}

static uint64_t hook_address(struct machine *machine, uint64_t number) {
    return runtime_base(machine) + number * HOOK_BYTES;
}

uint64_t windows_continuation(struct machine *machine, enum windows_continuation continuation) {
    return hook_address(machine, FIRST_CONTINUATION + continuation);
}

uint64_t windows_export(struct machine *machine, enum pe_library library, const char *name) {
    if (library == PE_LIBRARY_OTHER) return 0;
    for (size_t table = 0; table < G_N_ELEMENTS(tables); table++) {
        if (tables[table].is_kernel != (library == PE_LIBRARY_KERNEL)) continue;
        for (size_t row = 0; tables[table].rows[row].name; row++)
            if (strcmp(tables[table].rows[row].name, name) == 0)
                return hook_address(machine, FIRST_ROW + table * TABLE_ROWS + row);
    }
    return library == PE_LIBRARY_KERNEL ? 0 : windows_variable(machine, name);
}

void windows_link(struct machine *machine) {
    size_t count = 0;
    const struct import *imports = program_imports(machine->program, &count);
    uint64_t *addresses = ARENA_NEW(&machine->scratch, uint64_t, count);
    for (size_t i = 0; i < count; i++) {
        addresses[i] = windows_export(machine, pe_library_of(imports[i].library), imports[i].name);
        if (!addresses[i]) addresses[i] = hook_address(machine, FIRST_IMPORT_HOOK + i);
    }
    program_link(machine->program, machine, addresses);
    /* The file does not say which imports are variables, so reading one that is not modelled must fault. */
    access_protect(machine, hook_address(machine, 0), hook_address(machine, HOOK_LIMIT), PERMIT_EXECUTE);
}

void windows_forward(struct machine *machine, const char *name) { libc_summary(name)->run(machine); }

static const struct import *import_at(struct machine *machine, uint64_t address) {
    size_t count = 0;
    const struct import *imports = program_imports(machine->program, &count);
    uint64_t index = (address - hook_address(machine, FIRST_IMPORT_HOOK)) / HOOK_BYTES;
    return index < count ? &imports[index] : NULL;
}

noreturn void windows_refuse_import(struct machine *machine, const char *library, const char *name) {
    char *text = g_strconcat(name, " of ", library, NULL), *shown = g_strescape(text, NULL);
    const char *copy = arena_copy(&machine->scratch, shown, strlen(shown));
    g_free(shown);
    g_free(text);
    machine_fail(machine, "there is no summary of %.200s", copy);
}

static void run_missing(struct machine *machine) {
    const struct import *import = import_at(machine, machine->address);
    windows_refuse_import(machine, import->library, import->name);
}

static const struct summary *row_at(uint64_t number) {
    if (number / TABLE_ROWS >= G_N_ELEMENTS(tables)) return NULL;
    const struct summary *row = tables[number / TABLE_ROWS].rows;
    for (uint64_t left = number % TABLE_ROWS; left && row->name; left--) row++;
    return !row->name ? NULL : row->run ? row : libc_summary(row->name + (*row->name == '_'));
}

const struct summary *windows_hook_at(struct machine *machine, uint64_t address) {
    static const struct summary missing = {"an import with no summary", run_missing};
    static const struct summary continuations[WINDOWS_CONTINUATION_COUNT] = {
        [WINDOWS_STARTING] = {"the start of the process", windows_go_on_starting},
        [WINDOWS_INITIALISING] = {"_initterm", windows_go_on_initialising},
    };
    uint64_t offset = address - runtime_base(machine), number = offset / HOOK_BYTES;
    if (offset % HOOK_BYTES || number >= HOOK_LIMIT) return NULL;
    if (number >= FIRST_ROW) return row_at(number - FIRST_ROW);
    if (number >= FIRST_IMPORT_HOOK) return import_at(machine, address) ? &missing : NULL;
    if (number - FIRST_CONTINUATION < WINDOWS_CONTINUATION_COUNT)
        return &continuations[number - FIRST_CONTINUATION];
    return libc_hook_at(machine, address);
}

void windows_explain_fault(struct machine *machine, struct value accessed) {
    uint64_t address = accessed.expr ? 0 : accessed.bits;
    const struct import *import = import_at(machine, address);
    if (import) windows_refuse_import(machine, import->library, import->name);
    if (address - runtime_base(machine) < hook_address(machine, HOOK_LIMIT) - runtime_base(machine))
        machine_fail(machine, "the code of Windows' own functions is not modelled");
    uint64_t offset = address - windows_data(machine, 0);
    if (page_floor(offset) == WINDOWS_ARGUMENTS)
        machine_fail(machine, "the arguments are modelled as argv, but not as one command line");
    if (offset >= WINDOWS_STRUCTURES && offset < WINDOWS_END)
        machine_fail(machine,
                     "the program reads the lists, heaps or modules of Windows, which are not modelled");
    machine_assume(machine, "no exception handler of the program's catches the fault");
}

static bool is_same_name(const char *name, ProtobufCBinaryData other) {
    if (strlen(name) != other.len) return false;
    for (size_t i = 0; i < other.len; i++) {
        char a = name[i], b = (char)other.data[i];
        if (g_ascii_tolower(a) != g_ascii_tolower(b) && !(a == '/' && b == '\\') && !(a == '\\' && b == '/'))
            return false;
    }
    return true;
}

void windows_respell(struct machine *machine, unsigned argument, Pb__Input *const *inputs, size_t count) {
    const char *name = summary_string(machine, argument_pointer(machine, argument));
    if (name[0] == '.' && (name[1] == '\\' || name[1] == '/')) name += 2;
    for (size_t i = 0; i < count; i++) {
        ProtobufCBinaryData own = inputs[i]->name;
        if (own.len >= PAGE_BYTES || !is_same_name(name, own)) continue;
        uint64_t copy = windows_data(machine, WINDOWS_NAME);
        access_write(machine, copy, arena_copy(&machine->scratch, own.data, own.len), own.len + 1);
        call_set_argument(machine, argument, value_of(copy));
        return;
    }
}
