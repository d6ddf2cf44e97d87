/* Linking a program with summaries. */
#include "worker/libc/runtime.h"

#include "worker/arch/linux.h"
#include "worker/libc/stream.h"
#include "worker/linux/layout.h"

enum { SELF_WORD = 2, THREAD_ALIGNMENT = 64 };

_Static_assert(sizeof(struct globals) <= PRIVATE_KEPT - PRIVATE_GLOBALS, "the globals must fit");

uint64_t runtime_base(const struct machine *machine) {
    return runtime_base_on(machine->arch) + layout_library_distance(machine);
}

void runtime_require(struct machine *machine) {
    if (!globals_view(machine)->is_started)
        machine_fail(machine, "this summary needs the data of the other summaries, and cannot be mixed with "
                              "the real library: leave it unbound, or use --libc summary");
}

uint64_t runtime_data(struct machine *machine, uint64_t offset) {
    runtime_require(machine);
    return runtime_base(machine) + offset;
}

uint64_t runtime_variable(struct machine *machine, enum variable variable) {
    runtime_require(machine);
    return globals_view(machine)->variables[variable];
}

uint64_t runtime_continuation(struct machine *machine, enum continuation continuation) {
    return runtime_data(machine, (uint64_t)continuation * HOOK_BYTES);
}

bool runtime_find_variable(const char *name, enum variable *variable) {
    static const struct {
        const char *name;
        enum variable variable;
    } names[] = {
        {"stdin", VARIABLE_STDIN},
        {"stdout", VARIABLE_STDOUT},
        {"stderr", VARIABLE_STDERR},
        {"environ", VARIABLE_ENVIRON},
        {"_environ", VARIABLE_ENVIRON},
        {"__environ", VARIABLE_ENVIRON},
        {"__stack_chk_guard", VARIABLE_CANARY},
        {"optarg", VARIABLE_OPTARG},
        {"optind", VARIABLE_OPTIND},
        {"opterr", VARIABLE_OPTERR},
        {"optopt", VARIABLE_OPTOPT},
        {"program_invocation_name", VARIABLE_FULL_NAME},
        {"__progname_full", VARIABLE_FULL_NAME},
        {"program_invocation_short_name", VARIABLE_SHORT_NAME},
        {"__progname", VARIABLE_SHORT_NAME},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (strcmp(names[i].name, name) != 0) continue;
        *variable = names[i].variable;
        return true;
    }
    return false;
}

/* Compilers' start-up files refer to these, and call those that are there. glibc has only __cxa_finalize,
 * which finds nothing left to do in a program with no libraries of its own. */
bool runtime_is_absent(const struct import *import) {
    static const char *const names[] = {"__gmon_start__",
                                        "_ITM_registerTMCloneTable",
                                        "_ITM_deregisterTMCloneTable",
                                        "_Jv_RegisterClasses",
                                        "__cxa_finalize",
                                        NULL};
    return import->is_weak && g_strv_contains(names, import->name);
}

static uint64_t round_up(uint64_t size, uint64_t alignment) {
    return (size + alignment - 1) / alignment * alignment;
}

uint64_t runtime_canary(struct machine *machine) {
    struct value thread = machine->registers[machine->arch->thread_pointer];
    int32_t offset = machine->arch->kernel->thread.canary;
    if (!offset) return globals_view(machine)->variables[VARIABLE_CANARY];
    return thread.expr ? 0 : thread.bits + (uint64_t)(int64_t)offset;
}

/* There is a page for the control block on each side of the program's thread-local data. */
static void start_thread(struct machine *machine) {
    const struct program_layout *layout = program_layout(machine->program);
    const struct linux_thread *abi = &machine->arch->kernel->thread;
    uint64_t alignment = MAX(layout->tls_alignment, 1), size = round_up(layout->tls_size, alignment);
    uint64_t gap = round_up(abi->control_bytes, alignment), word = word_bytes(machine);
    alignment = MAX(alignment, THREAD_ALIGNMENT);
    uint64_t block = kernel_map(machine, size + 2 * (alignment + PAGE_BYTES), PERMIT_READ | PERMIT_WRITE, 0);
    if (!block) machine_fail(machine, "there is no room for the program's thread-local storage");
    uint64_t origin = round_up(block + (abi->data_is_above ? PAGE_BYTES : size), alignment);
    access_copy(machine, abi->data_is_above ? origin + gap : origin - size, layout->tls_image,
                MIN(layout->tls_image_size, size));
    if (!abi->data_is_above) {
        store_word(machine, origin, value_of(origin));
        store_word(machine, origin + SELF_WORD * word, value_of(origin));
    }
    machine->registers[machine->arch->thread_pointer] = value_of(origin + abi->bias);
    /* The canary's first byte stays zero, to stop strings. */
    access_copy(machine, runtime_canary(machine) + 1, kernel_start(machine).random + 1, word - 1);
}

static void map_area(struct machine *machine) {
    uint64_t base = runtime_base(machine);
    access_map(machine, (struct region){.start = base,
                                        .end = base + DATA_VARIABLES,
                                        .permissions = PERMIT_READ | PERMIT_EXECUTE,
                                        .traits = REGION_RANDOMISED});
    access_map(machine, (struct region){.start = base + DATA_VARIABLES,
                                        .end = page_ceiling(base + DATA_END),
                                        .permissions = PERMIT_READ | PERMIT_WRITE,
                                        .traits = REGION_RANDOMISED});
}

static void link_imports(struct machine *machine) {
    size_t count = 0;
    const struct import *imports = program_imports(machine->program, &count);
    if (count > HOOK_LIMIT - FIRST_IMPORT_HOOK) summary_decline(machine, "a program with so many imports");
    uint64_t *addresses = ARENA_NEW(&machine->scratch, uint64_t, count);
    for (size_t i = 0; i < count; i++) {
        enum variable variable = 0;
        if (runtime_find_variable(imports[i].name, &variable)) {
            if (imports[i].copy) globals_edit(machine)->variables[variable] = imports[i].copy;
        } else if (!imports[i].is_function && !runtime_is_absent(&imports[i])) {
            machine_fail(machine, "summaries do not cover the variable %s: use --libc real", imports[i].name);
        }
    }
    for (size_t i = 0; i < count; i++) {
        enum variable variable = 0;
        if (runtime_find_variable(imports[i].name, &variable))
            addresses[i] = runtime_variable(machine, variable);
        else if (!runtime_is_absent(&imports[i]))
            addresses[i] = runtime_data(machine, (FIRST_IMPORT_HOOK + i) * HOOK_BYTES);
    }
    program_link(machine->program, machine, addresses);
}

static void set_variables(struct machine *machine) {
    struct kernel_start start = kernel_start(machine);
    uint64_t name = load_pointer(machine, start.arguments);
    const char *path = summary_string(machine, name), *slash = strrchr(path, '/');
    store_word(machine, runtime_variable(machine, VARIABLE_FULL_NAME), value_of(name));
    store_word(machine, runtime_variable(machine, VARIABLE_SHORT_NAME),
               value_of(name + (slash ? (uint64_t)(slash + 1 - path) : 0)));
    store_word(machine, runtime_variable(machine, VARIABLE_ENVIRON), value_of(start.environment));
    access_poke(machine, runtime_variable(machine, VARIABLE_OPTIND), 4, value_of(1));
    access_poke(machine, runtime_variable(machine, VARIABLE_OPTERR), 4, value_of(1));
    access_poke(machine, runtime_variable(machine, VARIABLE_OPTOPT), 4, value_of('?'));
}

void libc_start(struct machine *machine) {
    if (!program_is_dynamic(machine->program)) return;
    map_area(machine);
    struct globals *globals = globals_edit(machine);
    globals->is_started = true;
    globals->errno_address = runtime_base(machine) + DATA_ERRNO;
    for (unsigned i = 0; i < VARIABLE_COUNT; i++)
        globals->variables[i] = runtime_base(machine) + DATA_VARIABLES + i * UINT64_C(8);
    start_thread(machine);
    link_imports(machine);
    set_variables(machine);
    stream_start(machine);
}
