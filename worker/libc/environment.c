#include "worker/libc/environment.h"

#include "worker/arch/linux.h"
#include "worker/libc/heap.h"
#include "worker/libc/runtime.h"
#include "worker/libc/scan.h"

#include <errno.h>

enum { MESSAGE_COUNT = 256 };

static uint64_t entries_of(struct machine *machine) {
    if (!globals_view(machine)->is_started) return kernel_start(machine).environment;
    return load_pointer(machine, runtime_variable(machine, VARIABLE_ENVIRON));
}

static bool has_name(struct machine *machine, uint64_t entry, const struct text *name) {
    struct source source;
    source_open(&source, machine, SOURCE_STRING, entry);
    struct value matches = ALWAYS;
    for (size_t i = 0; i < name->count && !value_is(matches, 0); i++) {
        struct cell wanted = name->cells[i], cell = source_cell(&source, i, NEVER);
        wanted.byte = choose(machine, equals(machine, wanted.byte, 0), value_of('='), wanted.byte);
        struct value same = both(machine, cell.present, value_eq(machine->pool, cell.byte, wanted.byte));
        matches = both(machine, matches, either(machine, opposite(machine, wanted.present), same));
    }
    return machine_decide(machine, matches);
}

/* The place in the array of the first entry of that name, or of the NULL that ends it; 0 with no array. */
static uint64_t find_place(struct machine *machine, struct text name) {
    name = text_in_cells(machine, text_terminate(machine, name));
    uint64_t place = entries_of(machine);
    while (place && load_pointer(machine, place) && !has_name(machine, load_pointer(machine, place), &name))
        place += word_bytes(machine);
    return place;
}

static uint64_t find_value(struct machine *machine, struct text name) {
    uint64_t place = find_place(machine, name), entry = place ? load_pointer(machine, place) : 0;
    uint64_t length = entry ? machine_concretize(machine, name.length) : 0;
    return length ? entry + length + 1 : 0;
}

uint64_t environment_find(struct machine *machine, const char *name) {
    return find_value(machine, text_of_string(machine, name));
}

static void run_getenv(struct machine *machine) {
    call_return(machine,
                value_of(find_value(machine, scan_string(machine, argument_pointer(machine, 0), NO_LIMIT))));
}

/* Replaces the entry at a place that find_place gave, or adds one. */
static void set_entry(struct machine *machine, uint64_t place, uint64_t entry) {
    if (!place || !load_pointer(machine, place)) {
        uint64_t entries = entries_of(machine), size = place - entries, word = word_bytes(machine);
        uint64_t larger = heap_allocate(machine, value_of(size + 2 * word));
        access_copy(machine, larger, entries, size);
        heap_free(machine, globals_view(machine)->own_environment);
        globals_edit(machine)->own_environment = larger;
        store_word(machine, runtime_variable(machine, VARIABLE_ENVIRON), value_of(larger));
        place = larger + size;
        store_word(machine, place + word, value_of(0));
    }
    store_word(machine, place, value_of(entry));
}

static void remove_entries(struct machine *machine, struct text name) {
    for (uint64_t place = 0; (place = find_place(machine, name)) && load_pointer(machine, place);)
        for (; load_pointer(machine, place); place += word_bytes(machine))
            store_word(machine, place, value_of(load_pointer(machine, place + word_bytes(machine))));
}

/* The first argument up to any '='. Returns whether it has one. */
static bool read_name(struct machine *machine, struct text *name) {
    struct source source;
    source_open(&source, machine, SOURCE_STRING, argument_pointer(machine, 0));
    struct byte_set others = byte_set_invert(byte_set_of_ranges("=="));
    *name = scan_text(&source, (struct scan){.limit = NO_LIMIT, .set = &others}, NULL);
    return machine_decide(machine, source_cell_at(&source, name->length).present);
}

/* Returns -1 from the guest's call if the name is not valid. */
static bool check_name(struct machine *machine, struct text *name) {
    if (argument_pointer(machine, 0) && !read_name(machine, name) &&
        machine_decide(machine, exceeds(machine, name->length, 0)))
        return true;
    return_system(machine, value_of((uint64_t)-EINVAL));
    return false;
}

static void run_setenv(struct machine *machine) {
    struct text name;
    if (!check_name(machine, &name)) return;
    uint64_t place = find_place(machine, name);
    if (!place || !load_pointer(machine, place) ||
        machine_decide(machine, exceeds(machine, argument_int(machine, 2), 0))) {
        struct text value =
            text_terminate(machine, scan_string(machine, argument_pointer(machine, 1), NO_LIMIT));
        uint64_t length = machine_concretize(machine, name.length);
        uint64_t entry = heap_allocate(machine, value_of(length + 1 + text_capacity(&value)));
        access_copy(machine, entry, name.address, length);
        access_poke(machine, entry + length, 1, value_of('='));
        text_store(machine, entry + length + 1, value);
        set_entry(machine, place, entry);
    }
    return_zero(machine);
}

static void run_unsetenv(struct machine *machine) {
    struct text name;
    if (!check_name(machine, &name)) return;
    remove_entries(machine, name);
    return_zero(machine);
}

static void run_putenv(struct machine *machine) {
    struct text name;
    if (read_name(machine, &name))
        set_entry(machine, find_place(machine, name), name.address);
    else
        remove_entries(machine, name);
    return_zero(machine);
}

/* The name "" stands for what the environment says, which is "C" if it says nothing. */
static bool names_a_locale(struct machine *machine) {
    for (uint64_t place = entries_of(machine); place && load_pointer(machine, place);
         place += word_bytes(machine)) {
        uint64_t entry = load_pointer(machine, place);
        char start[6] = {0};
        access_read(machine, entry, start, access_extent(machine, entry, sizeof start - 1, PERMIT_READ));
        if (g_str_has_prefix(start, "LC_") || g_str_has_prefix(start, "LANG=")) return true;
    }
    return false;
}

static void run_setlocale(struct machine *machine) {
    uint64_t address = argument_pointer(machine, 1), result = runtime_data(machine, DATA_LOCALE_NAME);
    const char *name = address ? summary_string(machine, address) : "C";
    if (*name ? strcmp(name, "C") != 0 && strcmp(name, "POSIX") != 0 : names_a_locale(machine))
        summary_decline(machine, "locales other than \"C\"");
    access_write(machine, result, "C", sizeof "C");
    call_return(machine, value_of(result));
}

static const char *message_of(struct machine *machine, int error) {
    const char *known = strerrordesc_np(linux_from_guest(machine->arch->kernel->errors, error));
    if (known) return known;
    char *message = ARENA_NEW(&machine->scratch, char, MESSAGE_BYTES);
    g_snprintf(message, MESSAGE_BYTES, "Unknown error %d", error);
    return message;
}

const char *environment_error_message(struct machine *machine) {
    return message_of(machine, (int)machine_concretize(
                                   machine, access_peek(machine, runtime_data(machine, DATA_ERRNO), 4)));
}

static void run_strerror(struct machine *machine) {
    int error = argument_number(machine, 0);
    const char *message = message_of(machine, error);
    uint64_t address =
        runtime_data(machine, DATA_MESSAGES + MIN((unsigned)error, MESSAGE_COUNT - 1) * MESSAGE_BYTES);
    access_write(machine, address, message, strlen(message) + 1);
    call_return(machine, value_of(address));
}

static void run_errno_location(struct machine *machine) {
    call_return(machine, value_of(runtime_data(machine, DATA_ERRNO)));
}

const struct summary environment_summaries[] = {
    {"getenv", run_getenv},
    {"secure_getenv", run_getenv},
    {"setenv", run_setenv},
    {"unsetenv", run_unsetenv},
    {"putenv", run_putenv},
    {"setlocale", run_setlocale},
    {"strerror", run_strerror},
    {"__errno_location", run_errno_location},
    {0},
};
