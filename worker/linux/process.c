/* A process as execve leaves it. */
#include "worker/linux/process.h"

#include "worker/linux/descriptor.h"
#include "worker/linux/input.h"
#include "worker/linux/layout.h"
#include "worker/linux/mapping.h"
#include "worker/linux/stdout_buffer.h"
#include "worker/loader/files.h"
#include "worker/loader/library_headers.h"
#include "worker/state/driver.h"

#include <string.h>

enum { RANDOM_BYTES = 16, AUXILIARY_ENTRIES = 18, LONGEST_STRING = 32 * PAGE_BYTES };
/* Linux leaves a gap of random size before the heap, so that an access past the program's data faults. */
enum { HEAP_GAP = 16 << 20 };

/* The stack has a table of words at its pointer, and the strings that they point to at its top. */
struct stack {
    struct machine *machine;
    uint64_t next_word, next_byte;
};

static bool is_summarised(const struct machine *machine) {
    return program_spec(machine->program)->libc == PB__LIBC_MODE__LIBC_SUMMARY;
}

static void map_file(struct machine *machine, const struct program_file *file, uint64_t shift) {
    uint8_t traits = file == &machine->program->files[FILE_LOADER] ? REGION_LOADER : REGION_PROGRAM;
    image_map(file->image, file->blob, machine, shift, task_view(machine)->implied_permissions, traits);
    for (size_t i = 0; !is_summarised(machine) && i < file->image->segment_count; i++) {
        const GElf_Phdr *segment = &file->image->segments[i];
        const struct region *found = access_region_at(machine, segment->p_vaddr + shift);
        struct region region = *found;
        if (region.file && (region.permissions & PERMIT_WRITE)) stdout_buffer_search(machine, &region);
    }
}

/* Returns how far the loader was moved, or 0 if there is none. */
static uint64_t map_program(struct machine *machine) {
    const struct program *program = machine->program;
    const struct image *image = program->files[FILE_EXECUTABLE].image;
    struct task *task = task_edit(machine);
    if (image->stack.p_type == PT_NULL && machine->arch->kernel->reading_implies_execution)
        task->implied_permissions = PERMIT_EXECUTE;
    task->heap_start = task->heap_end =
        image->high + program->shift + HEAP_GAP + layout_heap_distance(machine);
    map_file(machine, &program->files[FILE_EXECUTABLE], program->shift);
    machine->address = program->layout.entry;
    if (is_summarised(machine) || !program_is_dynamic(program)) return 0;

    if (program->file_count <= FILE_LOADER) machine_fail(machine, "the job lacks the program's loader");
    const struct image *loader = program->files[FILE_LOADER].image;
    uint64_t room = mapping_find_room(machine, loader->high - loader->low);
    if (!room) machine_fail(machine, "the program leaves no room for its loader");
    uint64_t shift = image_is_movable(loader) ? room - loader->low : 0;
    map_file(machine, &program->files[FILE_LOADER], shift);
    machine->address = loader->header.e_entry + shift;
    return shift;
}

/* The arguments and then the variables, as one list. */
static const Pb__Input *string_at(const Pb__JobSpec *spec, size_t index) {
    return index < spec->n_arguments ? spec->arguments[index] : spec->environment[index - spec->n_arguments];
}

static uint64_t string_size(const Pb__JobSpec *spec, size_t index) {
    const Pb__Input *input = string_at(spec, index);
    return (index < spec->n_arguments ? 0 : input->name.len + 1) + input_capacity(input) + 1;
}

/* Returns the bytes of all the arguments and variables, and raises `*longest` to those of each. */
static uint64_t strings_size(const Pb__JobSpec *spec, uint64_t *longest) {
    uint64_t total = 0;
    for (size_t i = 0; i < spec->n_arguments + spec->n_environment; i++) {
        uint64_t size = string_size(spec, i);
        *longest = MAX(*longest, size);
        total += size;
    }
    return total;
}

bool process_check(const Pb__JobSpec *spec, GError **error) {
    uint64_t longest = 0, size = strings_size(spec, &longest);
    if (longest > LONGEST_STRING)
        return error_set(error, ERROR_INPUT,
                         "an argument or a variable is too large: Linux passes at most %d bytes in one",
                         LONGEST_STRING - 1);
    if (size + (spec->n_arguments + spec->n_environment) * sizeof(uint64_t) > TASK_STACK_BYTES / 4)
        return error_set(error, ERROR_INPUT,
                         "the arguments and variables are too large: Linux passes at most 2 MiB");
    return node_check_files(spec, error);
}

static struct stack map_stack(struct machine *machine, const Pb__JobSpec *spec) {
    const struct arch_linux *kernel = machine->arch->kernel;
    const struct program_file *executable = &machine->program->files[FILE_EXECUTABLE];
    uint64_t longest = 0, bytes = strings_size(spec, &longest);
    bytes += 2 * (strlen(executable->path) + 1) + strlen(kernel->platform) + 1 + RANDOM_BYTES + 8;
    if (executable->image->is_library) bytes += library_headers_size(machine->program);
    uint64_t words = 4 + spec->n_arguments + spec->n_environment + 2 * AUXILIARY_ENTRIES;
    uint64_t top = kernel->addresses.stack_end + layout_stack_distance(machine), end = page_ceiling(top);
    uint64_t size = page_ceiling(bytes + words * machine->arch->word_size);
    if (size >= TASK_STACK_BYTES) machine_fail(machine, "the arguments and variables fill the stack");

    unsigned permissions = PERMIT_READ | PERMIT_WRITE | task_view(machine)->implied_permissions |
                           (executable->image->stack.p_flags & PF_X ? PERMIT_EXECUTE : 0);
    access_map(machine,
               (struct region){end - TASK_STACK_BYTES, end, permissions, REGION_RANDOMISED, NULL, 0});
    if (is_summarised(machine))
        access_map(machine, (struct region){end - TASK_STACK_BYTES, end - size, permissions,
                                            REGION_RANDOMISED | REGION_RECYCLED, NULL, 0});
    uint64_t pointer = top - size;
    machine->registers[machine->arch->stack_pointer] = value_of(pointer);
    return (struct stack){machine, pointer, top - bytes};
}

static void push_word(struct stack *stack, uint64_t word) {
    access_poke(stack->machine, stack->next_word, stack->machine->arch->word_size, value_of(word));
    stack->next_word += stack->machine->arch->word_size;
}

static uint64_t push_bytes(struct stack *stack, const void *data, size_t size) {
    if (size) access_write(stack->machine, stack->next_byte, data, size);
    stack->next_byte += size;
    return stack->next_byte - size;
}

static uint64_t push_text(struct stack *stack, const char *text) {
    return push_bytes(stack, text, strlen(text) + 1);
}

static void push_inputs(struct stack *stack, Pb__Input *const *inputs, size_t count, bool are_named) {
    for (size_t i = 0; i < count; i++) {
        push_word(stack, stack->next_byte);
        if (are_named) {
            push_bytes(stack, inputs[i]->name.data, inputs[i]->name.len);
            push_bytes(stack, "=", 1);
        }
        input_place(stack->machine, inputs[i], INPUT_STRING, stack->next_byte);
        stack->next_byte += input_capacity(inputs[i]) + 1;
    }
    push_word(stack, 0);
}

static bool has_symbolic_length(const Pb__Input *input) {
    for (size_t i = 0; i < input->n_pieces; i++)
        if (input->pieces[i]->min_length != input->pieces[i]->max_length) return true;
    return false;
}

void process_scramble_padding(struct machine *machine) {
    const Pb__JobSpec *spec = program_spec(machine->program);
    uint64_t at = task_view(machine)->input_strings;
    for (size_t i = 0; i < spec->n_arguments + spec->n_environment; i++) {
        uint64_t end = at + string_size(spec, i);
        if (has_symbolic_length(string_at(spec, i)) &&
            access_extent(machine, at, end - at, PERMIT_WRITE) == end - at) {
            while (at < end && !value_is(access_peek(machine, at++, 1), 0)) continue;
            access_fill(machine, at, value_of('?'), end - at);
        }
        at = end;
    }
}

static void push_auxiliary(struct stack *stack, uint64_t loader_shift, uint64_t random, uint64_t platform) {
    const struct program *program = stack->machine->program;
    const struct program_file *executable = &program->files[FILE_EXECUTABLE];
    const GElf_Ehdr *header = &executable->image->header;
    uint64_t segments = 0;
    image_address_of(executable->image, header->e_phoff, &segments);
    segments += program->shift;
    uint64_t segment_count = header->e_phnum;
    if (executable->image->is_library && !is_summarised(stack->machine)) {
        segments = library_headers_write(stack->machine, stack->next_byte, &segment_count);
        stack->next_byte += library_headers_size(program);
    }
    const uint64_t entries[AUXILIARY_ENTRIES][2] = {
        {AT_HWCAP, stack->machine->arch->kernel->capabilities},
        {AT_PAGESZ, PAGE_BYTES},
        {AT_CLKTCK, 100},
        {AT_PHDR, segments},
        {AT_PHENT, header->e_phentsize},
        {AT_PHNUM, segment_count},
        {AT_BASE, loader_shift},
        {AT_FLAGS, 0},
        {AT_ENTRY, program->layout.entry},
        {AT_UID, TASK_USER_ID},
        {AT_EUID, TASK_USER_ID},
        {AT_GID, TASK_USER_ID},
        {AT_EGID, TASK_USER_ID},
        {AT_SECURE, 0},
        {AT_RANDOM, random},
        {AT_EXECFN, push_text(stack, executable->path)},
        {AT_PLATFORM, platform},
        {AT_NULL, 0},
    };
    for (size_t i = 0; i < AUXILIARY_ENTRIES; i++) {
        push_word(stack, entries[i][0]);
        push_word(stack, entries[i][1]);
    }
}

static void fill_node(struct machine *machine, uint32_t node, const Pb__Input *input) {
    uint64_t capacity = input_capacity(input);
    if (capacity > NODE_MAX_BYTES) machine_fail(machine, "an input is larger than 1 GiB");
    node_set_size(machine, node, input_place(machine, input, INPUT_STREAM, node_content(machine, node)),
                  capacity);
}

void process_start(struct machine *machine) { process_start_with(machine, program_spec(machine->program)); }

void process_start_with(struct machine *machine, const Pb__JobSpec *spec) {
    const Pb__JobSpec *job = program_spec(machine->program);
    task_edit(machine)->creation_mask = 022;
    node_start(machine);
    descriptor_start(machine);
    uint64_t loader_shift = map_program(machine);
    if (machine->arch->calls.callee)
        machine->registers[machine->arch->calls.callee] = value_of(machine->address);

    struct stack stack = map_stack(machine, spec);
    struct kernel_start start = {.argument_count = 1 + spec->n_arguments, .random = stack.next_byte};
    task_randomise(machine, start.random, RANDOM_BYTES);
    stack.next_byte += RANDOM_BYTES;
    uint64_t platform = push_text(&stack, machine->arch->kernel->platform);

    if (spec->standard_input != job->standard_input)
        input_skip(machine, &job->standard_input, 1, INPUT_STREAM);
    fill_node(machine, NODE_STDIN, spec->standard_input);
    push_word(&stack, start.argument_count);
    start.arguments = stack.next_word;
    push_word(&stack, push_text(&stack, machine->program->files[FILE_EXECUTABLE].path));
    if (spec->arguments != job->arguments)
        input_skip(machine, job->arguments, job->n_arguments, INPUT_STRING);
    task_edit(machine)->input_strings = stack.next_byte;
    push_inputs(&stack, spec->arguments, spec->n_arguments, false);
    if (spec->files != job->files) input_skip(machine, job->files, job->n_files, INPUT_STREAM);
    for (size_t i = 0; i < spec->n_files; i++) {
        const char *path = arena_copy(&machine->scratch, spec->files[i]->name.data, spec->files[i]->name.len);
        fill_node(machine, node_install(machine, path, NODE_FILE, 0), spec->files[i]);
    }
    start.environment = stack.next_word;
    if (spec->environment != job->environment)
        input_skip(machine, job->environment, job->n_environment, INPUT_STRING);
    push_inputs(&stack, spec->environment, spec->n_environment, true);
    push_auxiliary(&stack, loader_shift, start.random, platform);
    task_edit(machine)->start = start;
}

bool process_is_on_stack(const struct arch *arch, uint64_t address) {
    return arch->kernel->addresses.stack_end - address <= TASK_STACK_BYTES;
}

struct kernel_start kernel_start(struct machine *machine) {
    return task_view(machine)->start;
}
