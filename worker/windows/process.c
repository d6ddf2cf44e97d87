/* A process as Windows' loader leaves it. */
#include "worker/libc/stream.h"
#include "worker/linux/task.h"
#include "worker/loader/files.h"
#include "worker/windows/api.h"
#include "worker/windows/windows.h"

/* In words, of which both blocks are made on both processors. */
enum { TEB_HANDLERS, TEB_STACK_TOP, TEB_STACK_BOTTOM, TEB_SELF = 6, TEB_PROCESS_ID = 8, TEB_THREAD_ID };
enum { TEB_TLS_BLOCKS = 11, TEB_PEB };
enum { PEB_BASE = 2, PEB_MODULES, PEB_PARAMETERS, PEB_HEAP = 6 };
enum { PROCESS_ATTACH = 1, SEGMENT_FS = 0x53, STACK_GRAIN = 64 << 10, DOUBLE_QUOTE = '"' };

static void set_word(struct machine *machine, uint64_t block, uint64_t word, uint64_t number) {
    store_word(machine, windows_data(machine, block) + word * word_bytes(machine), value_of(number));
}

/* Cuts the kernel's stack down to the size that the program asks for, and returns its lowest address. */
static uint64_t trim_stack(struct machine *machine, uint64_t top) {
    uint64_t bottom = access_region_at(machine, top - 1)->start;
    uint64_t size = page_ceiling(CLAMP(windows_pe(machine)->stack_size, STACK_GRAIN, UINT32_MAX));
    if (size >= top - bottom) return bottom;
    access_unmap(machine, bottom, top - size);
    return top - size;
}

static void make_blocks(struct machine *machine, uint64_t stack) {
    const struct pe *pe = windows_pe(machine);
    uint64_t teb = windows_data(machine, WINDOWS_TEB), unknown = windows_data(machine, WINDOWS_STRUCTURES);
    set_word(machine, WINDOWS_TEB, TEB_HANDLERS, word_bytes(machine) == 4 ? UINT32_MAX : 0);
    set_word(machine, WINDOWS_TEB, TEB_STACK_TOP, page_ceiling(stack));
    set_word(machine, WINDOWS_TEB, TEB_STACK_BOTTOM, trim_stack(machine, page_floor(stack)));
    set_word(machine, WINDOWS_TEB, TEB_SELF, teb);
    set_word(machine, WINDOWS_TEB, TEB_PROCESS_ID, TASK_PROCESS_ID);
    set_word(machine, WINDOWS_TEB, TEB_THREAD_ID, TASK_PROCESS_ID);
    set_word(machine, WINDOWS_TEB, TEB_TLS_BLOCKS, windows_data(machine, WINDOWS_TLS_BLOCKS));
    set_word(machine, WINDOWS_TEB, TEB_PEB, windows_data(machine, WINDOWS_PEB));
    set_word(machine, WINDOWS_PEB, PEB_BASE, pe->base);
    set_word(machine, WINDOWS_PEB, PEB_MODULES, unknown);
    set_word(machine, WINDOWS_PEB, PEB_PARAMETERS, unknown);
    set_word(machine, WINDOWS_PEB, PEB_HEAP, unknown);
    machine->registers[arch_slot(machine->arch, word_bytes(machine) == 4 ? "fs_base" : "gs_base")] =
        value_of(teb);
    if (word_bytes(machine) == 4) machine->registers[arch_slot(machine->arch, "fs")] = value_of(SEGMENT_FS);
    if (!pe->tls_size) return;
    uint64_t block = kernel_map(machine, page_ceiling(pe->tls_size), PERMIT_READ | PERMIT_WRITE, 0);
    if (!block) machine_fail(machine, "there is no room for the program's thread-local storage");
    access_copy(machine, block, pe->tls_image, pe->tls_image_size);
    set_word(machine, WINDOWS_TLS_BLOCKS, 0, block);
}

/* Start-up code reads the line as far as the first argument. The rest of it faults, and so is named. */
static void make_command_line(struct machine *machine) {
    const char *path = machine->program->files[FILE_EXECUTABLE].path;
    const char *rest = kernel_start(machine).argument_count > 1 ? "\" \"" : "\"";
    size_t length = strnlen(path, PAGE_BYTES), rest_size = strlen(rest) + !rest[1];
    uint64_t line = windows_data(machine, WINDOWS_LINE_END) - rest_size - length - 1;
    access_poke(machine, line, 1, value_of(DOUBLE_QUOTE));
    access_write(machine, line + 1, path, length);
    access_write(machine, line + 1 + length, rest, rest_size);
    set_word(machine, WINDOWS_COMMAND_LINE, 0, line);
}

void windows_start(struct machine *machine) {
    uint64_t stack = machine->registers[machine->arch->stack_pointer].bits;
    access_map(machine, (struct region){.start = windows_data(machine, 0),
                                        .end = windows_data(machine, WINDOWS_LINE_END),
                                        .permissions = PERMIT_READ | PERMIT_WRITE,
                                        .traits = REGION_RANDOMISED});
    make_blocks(machine, stack);
    make_command_line(machine);
    windows_start_runtime(machine);
    windows_start_classes(machine);
    windows_link(machine);
    windows_record(machine)->first_stack = stack;
    machine->address = windows_continuation(machine, WINDOWS_STARTING);
}

/* `calls_made` counts the TLS callbacks, and is UINT64_MAX once the entry point has been called. */
void windows_go_on_starting(struct machine *machine) {
    const struct image *image = machine->program->files[FILE_EXECUTABLE].image;
    const struct pe *pe = image->pe;
    uint64_t made = windows_record(machine)->calls_made;
    machine->registers[machine->arch->stack_pointer] = value_of(windows_record(machine)->first_stack);
    uint64_t function = pe->tls_callbacks && made != UINT64_MAX
                            ? load_pointer(machine, pe->tls_callbacks + made * word_bytes(machine))
                            : 0;
    windows_record(machine)->calls_made = function ? made + 1 : UINT64_MAX;
    struct value arguments[] = {value_of(pe->base), value_of(PROCESS_ATTACH), value_of(0)};
    if (!function && !image->is_library) arguments[0] = value_of(windows_data(machine, WINDOWS_PEB));
    if (!function && made != UINT64_MAX) function = image->header.e_entry;
    if (function) {
        call_enter(machine, value_of(function), arguments, G_N_ELEMENTS(arguments),
                   windows_continuation(machine, WINDOWS_STARTING));
    } else if (image->is_library) {
        machine->address = PROGRAM_LIBRARY_READY;
    } else {
        stream_flush_all(machine);
        machine_exit(machine, *windows_result(machine));
    }
}
