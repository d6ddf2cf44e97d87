#include "worker/linux/lookup.h"

#include "worker/linux/descriptor.h"
#include "worker/loader/files.h"

#include <string.h>

enum { PATH_BYTES = 4096 };

struct walk {
    struct request *request;
    struct value *bytes; /* up to a concrete zero */
    const char *text;    /* the same; NULL if any is symbolic */
    size_t at;
};

static struct walk read_path(struct request *request, uint64_t address) {
    struct machine *machine = request->machine;
    uint64_t extent = request_extent(request, address, PATH_BYTES, PERMIT_READ), length = 0;
    while (length < extent && !value_is(access_peek(machine, address + length, 1), 0)) length++;
    struct value *bytes = ARENA_NEW(&machine->scratch, struct value, length + 1);
    char *text = ARENA_NEW(&machine->scratch, char, length + 1);
    struct value has_end = value_of(length < extent);
    for (uint64_t i = 0; i < length; i++) {
        bytes[i] = machine_simplify(machine, access_peek(machine, address + i, 1));
        has_end = value_or(request->pool, has_end, value_eq(request->pool, bytes[i], value_of(0)));
    }
    request_require(request, machine_decide(machine, has_end), extent < PATH_BYTES ? EFAULT : ENAMETOOLONG);
    for (uint64_t i = 0; !value_is(bytes[i], 0); i++) {
        if (bytes[i].expr) return (struct walk){request, bytes, NULL, 0};
        text[i] = (char)bytes[i].bits;
    }
    return (struct walk){request, bytes, text, 0};
}

static struct value byte_is(const struct walk *walk, size_t offset, char byte) {
    return value_eq(walk->request->pool, walk->bytes[walk->at + offset], value_of((uint8_t)byte));
}

static bool next_is(const struct walk *walk, char byte) {
    return machine_decide(walk->request->machine, byte_is(walk, 0, byte));
}

static bool skip_slashes(struct walk *walk) {
    size_t start = walk->at;
    while (next_is(walk, '/')) walk->at++;
    return walk->at > start;
}

/* Passes over the next name if it is this one. */
static bool take_name(struct walk *walk, const char *name) {
    struct expr_pool *pool = walk->request->pool;
    struct value is_same = value_of(1);
    size_t length = 0;
    for (; name[length]; length++) {
        is_same = value_and(pool, is_same, byte_is(walk, length, name[length]));
        if (value_is(is_same, 0)) return false;
    }
    struct value ends = value_or(pool, byte_is(walk, length, 0), byte_is(walk, length, '/'));
    if (!machine_decide(walk->request->machine, value_and(pool, is_same, ends))) return false;
    walk->at += length;
    return true;
}

/* Fills in `found` for the next name, whose node is NODE_NONE if the folder lacks it. */
static void take_entry(struct walk *walk, uint32_t folder, struct lookup *found) {
    struct machine *machine = walk->request->machine;
    found->folder = NODE_NONE;
    if (take_name(walk, ".")) {
        found->node = folder;
    } else if (take_name(walk, "..")) {
        found->node = node_view(machine, folder)->folder;
    } else {
        found->folder = folder;
        found->node = NODE_NONE;
        while ((found->node = node_next(machine, folder, found->node))) {
            g_strlcpy(found->name, node_view(machine, found->node)->name, sizeof found->name);
            if (take_name(walk, found->name)) return;
        }
    }
}

/* The job's library that the path ends in, or NODE_NONE. */
static uint32_t library_named(struct machine *machine, const char *path) {
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    for (uint32_t node = NODE_ROOT; node <= task_view(machine)->node_count; node++) {
        const struct node *record = node_view(machine, node);
        if (record->kind == NODE_PROGRAM && record->detail != FILE_EXECUTABLE &&
            strcmp(record->name, name) == 0)
            return node;
    }
    return NODE_NONE;
}

static bool is_open(const struct request *request) {
    return request->call == KERNEL_OPEN || request->call == KERNEL_OPENAT;
}

/* The loader looks for its configuration, and for libraries that the job has elsewhere, in the same way on
 * every system. Only glibc's loader holds no other code that could ask about folders. */
static bool is_search_for_libraries(const struct walk *walk) {
    struct machine *machine = walk->request->machine;
    const struct program *program = machine->program;
    uint64_t own_address = 0;
    if (!walk->text || program->file_count <= FILE_LOADER ||
        program_file_at(program, machine, machine->address, &own_address) != &program->files[FILE_LOADER])
        return false;
    return g_str_has_prefix(walk->text, "/etc/ld") || library_named(machine, walk->text) ||
           (!is_open(walk->request) && !strstr(program->files[FILE_LOADER].path, "musl"));
}

static bool was_removed(struct machine *machine, const struct lookup *found) {
    for (uint32_t node = NODE_ROOT; node <= task_view(machine)->node_count; node++) {
        const struct node *record = node_view(machine, node);
        if (record->folder == found->folder && strcmp(record->name, found->name) == 0) return true;
    }
    return false;
}

/* A real run might find the file, unless the guest itself has seen to it that there is none. */
static noreturn void refuse_missing(const struct walk *walk, const struct lookup *found) {
    struct machine *machine = walk->request->machine;
    bool is_certain = node_view(machine, found->folder)->is_own || is_search_for_libraries(walk) ||
                      (walk->text && was_removed(machine, found));
    if (!is_certain && walk->text) {
        char assumption[160];
        g_snprintf(assumption, sizeof assumption, "there is no file %.120s", walk->text);
        for (char *letter = assumption; *letter; letter++) *letter = g_ascii_isprint(*letter) ? *letter : '?';
        machine_assume(machine, assumption);
    } else if (!is_certain) {
        machine_assume(machine, "there is no file of the name that the input gives");
    }
    request_refuse(walk->request, ENOENT);
}

static struct lookup finish_missing(struct walk *walk, struct lookup *found, unsigned options) {
    struct machine *machine = walk->request->machine;
    if (!walk->text && (options & LOOKUP_CREATE))
        machine_fail(machine, "making a file whose name is symbolic is not modelled");
    if (!walk->text) refuse_missing(walk, found);

    /* The guest has no cache of where libraries are, so each is in every one of the system's folders. */
    if (is_open(walk->request) && is_search_for_libraries(walk) &&
        (g_str_has_prefix(walk->text, "/lib") || g_str_has_prefix(walk->text, "/usr/lib"))) {
        found->node = library_named(machine, walk->text);
        return *found;
    }
    size_t length = strcspn(walk->text + walk->at, "/");
    request_require(walk->request, length < NODE_NAME_BYTES, ENAMETOOLONG);
    g_strlcpy(found->name, walk->text + walk->at, length + 1);
    walk->at += length;
    found->ends_in_slash = skip_slashes(walk);
    if (!(options & LOOKUP_CREATE) || walk->text[walk->at] || node_view(machine, found->folder)->is_removed)
        refuse_missing(walk, found);
    return *found;
}

static uint32_t starting_node(struct request *request, int from) {
    if (from == LOOKUP_WORKING_FOLDER) return task_view(request->machine)->working_folder;
    return descriptor_require(request, from).node;
}

struct lookup lookup_path(struct request *request, int from, unsigned path_argument, unsigned options) {
    struct machine *machine = request->machine;
    uint64_t address = request_word(request, path_argument);
    if (!address && (options & LOOKUP_EMPTY)) return (struct lookup){.node = starting_node(request, from)};
    struct walk walk = read_path(request, address);
    request_require(request, (options & LOOKUP_EMPTY) || !next_is(&walk, 0), ENOENT);
    struct lookup found = {.node = skip_slashes(&walk) ? NODE_ROOT : starting_node(request, from)};
    while (!next_is(&walk, 0)) {
        request_require(request, node_kind(machine, found.node) == NODE_FOLDER, ENOTDIR);
        take_entry(&walk, found.node, &found);
        if (!found.node) return finish_missing(&walk, &found, options);
        found.ends_in_slash = next_is(&walk, '/');
        request_require(request, !found.ends_in_slash || node_kind(machine, found.node) == NODE_FOLDER,
                        ENOTDIR);
        skip_slashes(&walk);
    }
    const struct node *record = node_view(machine, found.node);
    if (record->kind == NODE_LINK && !(options & LOOKUP_NO_FOLLOW)) found.node = record->detail;
    return found;
}
