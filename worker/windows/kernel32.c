/* The functions of kernel32 that start-up code and plain console programs call. */
#include "worker/libc/heap.h"
#include "worker/libc/stream.h"
#include "worker/linux/task.h"
#include "worker/windows/api.h"

#include <time.h>

enum { TEB_LAST_ERROR = 13 }; /* in words */
enum { INVALID_HANDLE = 6, ACCESS_DENIED = 5, BROKEN_PIPE = 109, NO_SUCH_MODULE = 126, BAD_ADDRESS = 487 };
enum { STANDARD_INPUT = -10, FIRST_HANDLE = 0x50, HANDLE_STEP = 4, FILE_IS_PIPE = 3, HEAP_ZEROES = 8 };
enum { MEMORY_COMMITTED = 0x1000, MEMORY_PRIVATE = 0x20000, MEMORY_IMAGE = 0x1000000 };

#define FALSE_RESULT value_of(0)
#define TRUE_RESULT value_of(1)

static uint64_t last_error_place(struct machine *machine) {
    return windows_data(machine, WINDOWS_TEB) + TEB_LAST_ERROR * (uint64_t)word_bytes(machine);
}

static struct value failure(struct machine *machine, unsigned error) {
    access_poke(machine, last_error_place(machine), 4, value_of(error));
    return FALSE_RESULT;
}

static struct value do_nothing(struct machine *machine G_GNUC_UNUSED) { return FALSE_RESULT; }
static struct value succeed(struct machine *machine G_GNUC_UNUSED) { return TRUE_RESULT; }
static struct value get_last_error(struct machine *machine) {
    return access_peek(machine, last_error_place(machine), 4);
}
static struct value set_last_error(struct machine *machine) {
    access_poke(machine, last_error_place(machine), 4, argument_int(machine, 0));
    return FALSE_RESULT;
}

/* ---- The process ---- */

static struct value get_id(struct machine *machine G_GNUC_UNUSED) { return value_of(TASK_PROCESS_ID); }
static struct value get_process(struct machine *machine G_GNUC_UNUSED) { return MINUS_ONE; }
static struct value get_command_line(struct machine *machine) {
    return value_of(load_pointer(machine, windows_data(machine, WINDOWS_COMMAND_LINE)));
}

static struct value get_start_up_info(struct machine *machine) {
    uint64_t info = argument_pointer(machine, 0), size = word_bytes(machine) == 8 ? 104 : 68;
    summary_check(machine, info, value_of(size), PERMIT_WRITE);
    access_fill(machine, info, value_of(0), size);
    access_poke(machine, info, 4, value_of(size));
    return FALSE_RESULT;
}

static struct value set_exception_filter(struct machine *machine) {
    uint64_t filter = argument_pointer(machine, 0), old = windows_record(machine)->exception_filter;
    windows_record(machine)->exception_filter = filter;
    return value_of(old);
}

/* The C runtime flushes its streams as it is unloaded. */
static struct value exit_process(struct machine *machine) {
    stream_flush_all(machine);
    machine_exit(machine, call_argument(machine, 0));
}

/* ---- The one thread ---- */

enum { TLS_SLOTS = 64, SEMAPHORE_HANDLE = 0x100 };

static struct value allocate_slot(struct machine *machine) {
    if (windows_record(machine)->tls_slots == TLS_SLOTS) summary_decline(machine, "so many TLS slots");
    return value_of(windows_record(machine)->tls_slots++);
}

static uint64_t slot_argument(struct machine *machine) {
    uint64_t slot = (unsigned)argument_number(machine, 0), word = word_bytes(machine);
    if (slot >= TLS_SLOTS) summary_decline(machine, "this TLS slot");
    return windows_data(machine, WINDOWS_TEB) + (word == 8 ? 0x1480 : 0xe10) + slot * word;
}

static struct value get_slot(struct machine *machine) {
    failure(machine, 0); /* it clears the last error */
    return access_peek(machine, slot_argument(machine), word_bytes(machine));
}

static struct value set_slot(struct machine *machine) {
    store_word(machine, slot_argument(machine), call_argument(machine, 1));
    return TRUE_RESULT;
}

/* GCC's locks make one, and use it only when threads contend. */
static struct value create_semaphore(struct machine *machine) {
    if (argument_pointer(machine, 3)) summary_decline(machine, "a semaphore with a name");
    return value_of(SEMAPHORE_HANDLE);
}

/* ---- Modules ---- */

static struct value module_handle(struct machine *machine, const char *name) {
    char *file = arena_copy(&machine->scratch, name, strlen(name) + 1); /* which adds a zero */
    file[strlen(name)] = '.';                                           /* the suffix may be left out */
    enum pe_library library = pe_library_of(file);
    if (library != PE_LIBRARY_OTHER)
        return value_of(windows_data(machine, WINDOWS_MODULES + (uint64_t)library * PAGE_BYTES));
    /* GCC's start-up code asks whether its own libraries are there. */
    bool is_absent = g_str_has_prefix(name, "libgc");
    size_t count = 0;
    const struct import *imports = program_imports(machine->program, &count);
    for (size_t i = 0; i < count; i++) is_absent &= g_ascii_strcasecmp(imports[i].library, name) != 0;
    if (!is_absent) windows_refuse_import(machine, name, "the handle");
    return failure(machine, NO_SUCH_MODULE);
}

static struct value get_module(struct machine *machine) {
    uint64_t name = argument_pointer(machine, 0);
    return name ? module_handle(machine, summary_string(machine, name)) : value_of(windows_pe(machine)->base);
}

static struct value load_library(struct machine *machine) {
    const char *name = summary_string(machine, argument_pointer(machine, 0));
    struct value handle = module_handle(machine, name);
    if (!handle.bits) windows_refuse_import(machine, name, "the handle");
    return handle;
}

static struct value get_wide_module(struct machine *machine) {
    enum { LONGEST_PATH = 260 };
    uint64_t address = argument_pointer(machine, 0);
    if (!address) return value_of(windows_pe(machine)->base);
    char name[LONGEST_PATH + 1] = {0};
    for (uint64_t i = 0; i < LONGEST_PATH && (!i || name[i - 1]); i++)
        name[i] = (char)MIN(machine_concretize(machine, access_load(machine, value_of(address + 2 * i), 2)),
                            INT8_MAX);
    return module_handle(machine, name);
}

static struct value get_function(struct machine *machine) {
    uint64_t library = (argument_pointer(machine, 0) - windows_data(machine, WINDOWS_MODULES)) / PAGE_BYTES;
    uint64_t place = machine_concretize(machine, call_argument(machine, 1));
    const char *name = place > UINT16_MAX ? summary_string(machine, place) : "an ordinal";
    uint64_t address = library <= PE_LIBRARY_UCRT ? windows_export(machine, library, name) : 0;
    if (!address) windows_refuse_import(machine, "a module given to GetProcAddress", name);
    return value_of(address);
}

/* ---- Memory ---- */

static const struct {
    uint8_t protection, permissions;
} protections[] = {
    {0x01, 0},
    {0x02, PERMIT_READ},
    {0x04, PERMIT_READ | PERMIT_WRITE},
    {0x08, PERMIT_READ | PERMIT_WRITE},
    {0x20, PERMIT_READ | PERMIT_EXECUTE},
    {0x10, PERMIT_READ | PERMIT_EXECUTE},
    {0x40, PERMIT_READ | PERMIT_WRITE | PERMIT_EXECUTE},
    {0x80, PERMIT_READ | PERMIT_WRITE | PERMIT_EXECUTE},
};

static struct value protection_of(const struct region *region) {
    for (size_t i = 0; i < G_N_ELEMENTS(protections); i++)
        if (protections[i].permissions == (region->permissions ? region->permissions | PERMIT_READ : 0))
            return value_of(protections[i].protection);
    g_assert_not_reached();
}

static unsigned permissions_argument(struct machine *machine, unsigned index) {
    int protection = argument_number(machine, index);
    for (size_t i = 0; i < G_N_ELEMENTS(protections); i++)
        if (protections[i].protection == protection) return protections[i].permissions;
    summary_decline(machine, "this protection of pages");
}

static struct value query_memory(struct machine *machine) {
    uint64_t page = page_floor(argument_pointer(machine, 0)), info = argument_pointer(machine, 1);
    uint64_t word = word_bytes(machine);
    if (!access_region_at(machine, page))
        summary_decline(machine, "VirtualQuery of memory that is not mapped");
    struct region region = *access_region_at(machine, page);
    bool is_image = region.traits & REGION_PROGRAM;
    store_word(machine, info, value_of(page));
    store_word(machine, info + word, value_of(is_image ? windows_pe(machine)->base : region.start));
    store_word(machine, info + 2 * word, protection_of(&region));
    store_word(machine, info + 3 * word, value_of(region.end - page));
    struct value rest[] = {value_of(MEMORY_COMMITTED), protection_of(&region),
                           value_of(is_image ? MEMORY_IMAGE : MEMORY_PRIVATE)};
    for (size_t i = 0; i < G_N_ELEMENTS(rest); i++)
        access_store(machine, value_of(info + 4 * word + 4 * i), 4, rest[i]);
    return value_of(word == 8 ? 48 : 28);
}

static struct value protect_memory(struct machine *machine) {
    uint64_t address = argument_pointer(machine, 0),
             size = machine_concretize(machine, argument_word(machine, 1));
    unsigned permissions = permissions_argument(machine, 2);
    if (!size || access_extent(machine, address, size, 0) != size) return failure(machine, BAD_ADDRESS);
    access_store(machine, argument_word(machine, 3), 4, protection_of(access_region_at(machine, address)));
    return value_of(access_protect(machine, page_floor(address), page_ceiling(address + size), permissions));
}

static struct value allocate_pages(struct machine *machine) {
    if (argument_pointer(machine, 0) || !(argument_number(machine, 2) & MEMORY_COMMITTED))
        summary_decline(machine, "VirtualAlloc at a given address, or of pages that it only reserves");
    uint64_t size = machine_concretize(machine, argument_word(machine, 1));
    if (!size || size > INT32_MAX) summary_decline(machine, "VirtualAlloc of this size");
    return value_of(kernel_map(machine, page_ceiling(size), permissions_argument(machine, 3), 0));
}

static struct value get_heap(struct machine *machine) {
    return value_of(windows_data(machine, WINDOWS_STRUCTURES));
}

static struct value allocate_block(struct machine *machine) {
    struct value size = summary_bound(machine, argument_word(machine, 2));
    if (argument_number(machine, 1) & HEAP_ZEROES) size = value_of(value_high(size));
    uint64_t block = heap_allocate(machine, size);
    if (block && argument_number(machine, 1) & HEAP_ZEROES)
        access_fill(machine, block, value_of(0), size.bits);
    return value_of(block);
}

static struct value free_block(struct machine *machine) {
    heap_free(machine, argument_pointer(machine, 2));
    return TRUE_RESULT;
}

/* ---- The standard handles, which are pipes ---- */

static struct value get_standard_handle(struct machine *machine) {
    unsigned descriptor = (unsigned)STANDARD_INPUT - (unsigned)argument_number(machine, 0);
    if (descriptor <= STREAM_STDERR) return value_of(FIRST_HANDLE + descriptor * HANDLE_STEP);
    failure(machine, INVALID_HANDLE);
    return MINUS_ONE;
}

/* Negative if the first argument is no standard handle. */
static int descriptor_argument(struct machine *machine) {
    uint64_t offset = machine_concretize(machine, call_argument(machine, 0)) - FIRST_HANDLE;
    return offset % HANDLE_STEP || offset / HANDLE_STEP > STREAM_STDERR ? -1 : (int)(offset / HANDLE_STEP);
}

static struct value get_file_type(struct machine *machine) {
    return descriptor_argument(machine) < 0 ? failure(machine, INVALID_HANDLE) : value_of(FILE_IS_PIPE);
}

static struct value need_console(struct machine *machine) { return failure(machine, INVALID_HANDLE); }

static struct value transfer(struct machine *machine, enum kernel_call call) {
    int descriptor = descriptor_argument(machine);
    if (descriptor < 0) return failure(machine, INVALID_HANDLE);
    libc_settle_output(machine);
    struct value wanted = argument_int(machine, 2);
    struct value count = KERNEL_CALL(machine, call, value_of(descriptor), call_argument(machine, 1), wanted);
    uint64_t place = argument_pointer(machine, 3);
    if (place) store_if(machine, ALWAYS, value_of(place), 4, kernel_error(count) ? value_of(0) : count);
    if (kernel_error(count)) return failure(machine, ACCESS_DENIED);
    bool has_ended = call == KERNEL_READ && machine_decide(machine, both(machine, equals(machine, count, 0),
                                                                         exceeds(machine, wanted, 0)));
    return has_ended ? failure(machine, BROKEN_PIPE) : TRUE_RESULT;
}

static struct value read_file(struct machine *machine) { return transfer(machine, KERNEL_READ); }
static struct value write_file(struct machine *machine) { return transfer(machine, KERNEL_WRITE); }

static struct value read_console(struct machine *machine) {
    machine_assume(machine, "standard input is a console that gives these bytes");
    return read_file(machine);
}

static struct value write_console(struct machine *machine) {
    machine_assume(machine, "the output goes to a console");
    return write_file(machine);
}

/* ---- Time ---- */

static uint64_t nanoseconds_of(struct machine *machine, clockid_t clock) {
    unsigned word = word_bytes(machine);
    KERNEL_CALL(machine, KERNEL_CLOCK_GETTIME, value_of(clock), value_of(PRIVATE_SPARE));
    return access_peek(machine, PRIVATE_SPARE, word).bits * TASK_SECOND +
           access_peek(machine, PRIVATE_SPARE + word, word).bits;
}

static struct value store_ticks(struct machine *machine, uint64_t ticks) {
    access_store(machine, argument_word(machine, 0), 8, value_of(ticks));
    return TRUE_RESULT;
}

enum { TICK_NANOSECONDS = 100, MILLISECOND = 1000000 };
#define TICKS_BEFORE_1970 UINT64_C(116444736000000000)

static struct value get_file_time(struct machine *machine) {
    return store_ticks(machine,
                       TICKS_BEFORE_1970 + nanoseconds_of(machine, CLOCK_REALTIME) / TICK_NANOSECONDS);
}
static struct value get_counter(struct machine *machine) {
    return store_ticks(machine, nanoseconds_of(machine, CLOCK_MONOTONIC) / TICK_NANOSECONDS);
}
static struct value get_frequency(struct machine *machine) {
    return store_ticks(machine, TASK_SECOND / TICK_NANOSECONDS);
}
static struct value get_milliseconds(struct machine *machine) {
    return value_of((uint32_t)(nanoseconds_of(machine, CLOCK_MONOTONIC) / MILLISECOND));
}
static struct value pass_time(struct machine *machine) {
    task_sleep(machine, value_low(argument_int(machine, 0)) * MILLISECOND);
    return FALSE_RESULT;
}

static struct value clear_list(struct machine *machine) {
    store_word(machine, argument_pointer(machine, 0), value_of(0));
    store_word(machine, argument_pointer(machine, 0) + word_bytes(machine), value_of(0));
    return FALSE_RESULT;
}

/* X(name, arguments, the function that gives its result) */
#define FUNCTIONS(X)                                        \
    X(GetLastError, 0, get_last_error)                      \
    X(SetLastError, 1, set_last_error)                      \
    X(InitializeCriticalSection, 1, do_nothing)             \
    X(EnterCriticalSection, 1, do_nothing)                  \
    X(LeaveCriticalSection, 1, do_nothing)                  \
    X(DeleteCriticalSection, 1, do_nothing)                 \
    X(InitializeSListHead, 1, clear_list)                   \
    X(IsDebuggerPresent, 0, do_nothing)                     \
    X(GetCurrentProcess, 0, get_process)                    \
    X(GetCurrentProcessId, 0, get_id)                       \
    X(GetCurrentThreadId, 0, get_id)                        \
    X(GetCommandLineA, 0, get_command_line)                 \
    X(GetStartupInfoA, 1, get_start_up_info)                \
    X(GetStartupInfoW, 1, get_start_up_info)                \
    X(SetUnhandledExceptionFilter, 1, set_exception_filter) \
    X(ExitProcess, 1, exit_process)                         \
    X(GetModuleHandleA, 1, get_module)                      \
    X(GetModuleHandleW, 1, get_wide_module)                 \
    X(LoadLibraryA, 1, load_library)                        \
    X(FreeLibrary, 1, succeed)                              \
    X(GetProcAddress, 2, get_function)                      \
    X(VirtualQuery, 3, query_memory)                        \
    X(VirtualProtect, 4, protect_memory)                    \
    X(VirtualAlloc, 4, allocate_pages)                      \
    X(GetProcessHeap, 0, get_heap)                          \
    X(HeapAlloc, 3, allocate_block)                         \
    X(HeapFree, 3, free_block)                              \
    X(GetStdHandle, 1, get_standard_handle)                 \
    X(GetFileType, 1, get_file_type)                        \
    X(GetConsoleMode, 2, need_console)                      \
    X(SetConsoleMode, 2, need_console)                      \
    X(SetConsoleTextAttribute, 2, need_console)             \
    X(SetConsoleTitleA, 1, succeed)                         \
    X(ReadFile, 5, read_file)                               \
    X(WriteFile, 5, write_file)                             \
    X(ReadConsoleA, 5, read_console)                        \
    X(WriteConsoleA, 5, write_console)                      \
    X(GetSystemTimeAsFileTime, 1, get_file_time)            \
    X(QueryPerformanceCounter, 1, get_counter)              \
    X(QueryPerformanceFrequency, 1, get_frequency)          \
    X(GetTickCount, 0, get_milliseconds)                    \
    X(TlsAlloc, 0, allocate_slot)                           \
    X(TlsGetValue, 1, get_slot)                             \
    X(TlsSetValue, 2, set_slot)                             \
    X(CreateSemaphoreW, 4, create_semaphore)                \
    X(Sleep, 1, pass_time)

/* On x86 the callee takes its arguments off the stack. */
static void return_stdcall(struct machine *machine, struct value result, uint64_t arguments) {
    call_return(machine, result);
    struct value *stack = &machine->registers[machine->arch->stack_pointer];
    if (word_bytes(machine) == 4) *stack = value_add(machine->pool, 32, *stack, value_of(4 * arguments));
}

#define X(name, arguments, function) \
    static void run_##name(struct machine *machine) { return_stdcall(machine, function(machine), arguments); }
FUNCTIONS(X)
#undef X

const struct summary windows_kernel32_summaries[] = {
#define X(name, ...) {#name, run_##name},
    FUNCTIONS(X)
#undef X
        {0},
};
