#include "worker/linux/node.h"

#include "worker/loader/files.h"
#include "worker/state/output.h"

#include <string.h>

/* What may be symbolic lies after the record. */
enum { NODE_STRIDE = 512, SIZE_OFFSET = 480, PLACE_OFFSET = 488, MAX_NODES = 1 << 14 };

static uint64_t record_of(uint32_t node) { return KERNEL_NODES + (uint64_t)node * NODE_STRIDE; }

const struct node *node_view(struct machine *machine, uint32_t node) {
    return access_view(machine, record_of(node), sizeof(struct node));
}

struct node *node_edit(struct machine *machine, uint32_t node) {
    return access_edit(machine, record_of(node), sizeof(struct node));
}

static uint16_t permissions_of(enum node_kind kind) {
    switch (kind) {
    case NODE_FOLDER:
    case NODE_PROGRAM: return 0755;
    case NODE_FILE: return 0644;
    case NODE_PIPE:
    case NODE_OUTPUT: return 0600;
    case NODE_LINK: return 0777;
    case NODE_MAPS: return 0444;
    default: return 0666;
    }
}

uint32_t node_create(struct machine *machine, uint32_t folder, const char *name, enum node_kind kind,
                     uint32_t detail) {
    uint32_t node = ++task_edit(machine)->node_count;
    if (node >= MAX_NODES)
        machine_fail(machine, "the guest has made more than %d files and pipes", MAX_NODES);
    struct node *record = node_edit(machine, node);
    record->folder = folder;
    record->detail = detail;
    record->permissions = permissions_of(kind);
    record->kind = kind;
    g_strlcpy(record->name, name, sizeof record->name);
    if (kind == NODE_PROGRAM) {
        size_t size = node_blob(machine, node)->size;
        node_set_size(machine, node, value_of(size), size);
    }
    return node;
}

uint32_t node_next(struct machine *machine, uint32_t folder, uint32_t previous) {
    uint32_t count = task_view(machine)->node_count;
    for (uint32_t node = MAX(previous, NODE_ROOT) + 1; node <= count; node++) {
        const struct node *record = node_view(machine, node);
        if (record->folder == folder && !record->is_removed) return node;
    }
    return NODE_NONE;
}

char *node_path(struct machine *machine, uint32_t node) {
    size_t length = 0;
    for (uint32_t at = node; at > NODE_ROOT; at = node_view(machine, at)->folder)
        length += 1 + strlen(node_view(machine, at)->name);
    char *path = ARENA_NEW(&machine->scratch, char, length + 2);
    path[0] = '/';
    for (uint32_t at = node; at > NODE_ROOT; at = node_view(machine, at)->folder) {
        const char *name = node_view(machine, at)->name;
        size_t size = strlen(name);
        length -= size + 1;
        path[length] = '/';
        for (size_t i = 0; i < size; i++) path[length + 1 + i] = name[i];
    }
    return path;
}

struct value node_size(struct machine *machine, uint32_t node) {
    return access_peek(machine, record_of(node) + SIZE_OFFSET, 4);
}

void node_set_size(struct machine *machine, uint32_t node, struct value size, uint64_t capacity) {
    node_edit(machine, node)->capacity = capacity;
    access_poke(machine, record_of(node) + SIZE_OFFSET, 4, size);
}

uint64_t node_content(struct machine *machine, uint32_t node) {
    uint64_t address = KERNEL_CONTENTS + (uint64_t)node * NODE_MAX_BYTES;
    const struct node *record = node_view(machine, node);
    if (record->kind == NODE_PROGRAM && !record->is_copied) {
        const struct blob *blob = node_blob(machine, node);
        access_write(machine, address, blob->data, blob->size);
        node_edit(machine, node)->is_copied = true;
    }
    return address;
}

uint64_t node_pipe_place(uint32_t node) { return record_of(node) + PLACE_OFFSET; }

const struct blob *node_blob(struct machine *machine, uint32_t node) {
    return machine->program->files[node_view(machine, node)->detail].blob;
}

static uint32_t entry_named(struct machine *machine, uint32_t folder, const char *name) {
    if (!*name || strcmp(name, ".") == 0) return folder;
    if (strcmp(name, "..") == 0) return node_view(machine, folder)->folder;
    uint32_t node = NODE_NONE;
    while ((node = node_next(machine, folder, node)) && strcmp(node_view(machine, node)->name, name) != 0) {
    }
    return node;
}

uint32_t node_install(struct machine *machine, const char *path, enum node_kind kind, uint32_t detail) {
    uint32_t folder = *path == '/' ? NODE_ROOT : task_view(machine)->working_folder;
    for (char *rest = arena_copy(&machine->scratch, path, strlen(path));;) {
        const char *name = strsep(&rest, "/");
        uint32_t node = entry_named(machine, folder, name);
        bool is_folder = node && node_kind(machine, node) == NODE_FOLDER;
        if (strlen(name) >= NODE_NAME_BYTES || (rest ? node && !is_folder : is_folder))
            machine_fail(machine, "the guest cannot have a file at %s", path);
        if (!rest && node) node_edit(machine, node)->is_removed = true;
        if (!rest) return node_create(machine, folder, name, kind, detail);
        folder = node ? node : node_create(machine, folder, name, NODE_FOLDER, 0);
    }
}

static const struct {
    const char *path;
    enum node_kind kind;
    uint32_t detail;
} standard_nodes[] = {
    {"/dev/null", NODE_NULL, 0},
    {"/dev/zero", NODE_ZERO, 0},
    {"/dev/random", NODE_RANDOM, 0},
    {"/dev/urandom", NODE_RANDOM, 0},
    {"/dev/stdin", NODE_LINK, NODE_STDIN},
    {"/dev/stdout", NODE_LINK, NODE_STDOUT},
    {"/dev/stderr", NODE_LINK, NODE_STDERR},
    {"/proc/self/maps", NODE_MAPS, 0},
    {"/tmp", NODE_FOLDER, 0},
};

uint32_t node_find(struct machine *machine, const char *path) {
    uint32_t node = *path == '/' ? NODE_ROOT : task_view(machine)->working_folder;
    for (char *rest = arena_copy(&machine->scratch, path, strlen(path)); node && rest;)
        node = entry_named(machine, node, strsep(&rest, "/"));
    return node && node_kind(machine, node) == NODE_LINK ? node_view(machine, node)->detail : node;
}

void node_start(struct machine *machine) {
    node_create(machine, NODE_ROOT, "", NODE_FOLDER, 0);
    node_create(machine, NODE_NONE, "", NODE_PIPE, 0);
    node_create(machine, NODE_NONE, "", NODE_OUTPUT, CHANNEL_STDOUT);
    node_create(machine, NODE_NONE, "", NODE_OUTPUT, CHANNEL_STDERR);
    for (size_t i = 0; i < G_N_ELEMENTS(standard_nodes); i++)
        node_install(machine, standard_nodes[i].path, standard_nodes[i].kind, standard_nodes[i].detail);
    uint32_t working_folder = node_install(machine, NODE_HOME, NODE_FOLDER, 0);
    task_edit(machine)->working_folder = working_folder;

    const struct program *program = machine->program;
    for (uint32_t i = 0; i < program->file_count; i++) {
        uint32_t node = node_install(machine, program->files[i].path, NODE_PROGRAM, i);
        if (i == FILE_EXECUTABLE) node_install(machine, "/proc/self/exe", NODE_LINK, node);
    }
}

/* Adds the folders above `path`, which is canonical, to the set. */
static void add_folders(GHashTable *folders, const char *path) {
    for (const char *slash = path; slash; slash = strchr(slash + 1, '/'))
        g_hash_table_add(folders, g_strndup(path, MAX(slash - path, 1)));
}

static char *canonical_path(ProtobufCBinaryData path) {
    g_autofree char *text = g_strndup(path.len ? (const char *)path.data : "", path.len);
    return g_canonicalize_filename(text, NODE_HOME);
}

bool node_check_files(const Pb__JobSpec *spec, GError **error) {
    if (!spec->n_files) return true;
    if (spec->n_files > MAX_NODES / 4)
        return error_set(error, ERROR_INPUT, "a job has at most %d files", MAX_NODES / 4);
    g_autoptr(GHashTable) folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *program = canonical_path(spec->program->path);
    add_folders(folders, program);
    add_folders(folders, NODE_HOME "/");
    add_folders(folders, "/tmp/");
    for (size_t i = 0; i < G_N_ELEMENTS(standard_nodes); i++) add_folders(folders, standard_nodes[i].path);
    for (size_t i = 0; i < spec->n_files; i++) {
        if (spec->files[i]->name.len >= PATH_MAX)
            return error_set(error, ERROR_INPUT, "the path of a --file is too long");
        char *path = canonical_path(spec->files[i]->name);
        add_folders(folders, path);
        if (!g_hash_table_add(files, path))
            return error_set(error, ERROR_INPUT, "--file has two spellings of %s; use one", path);
    }
    for (size_t i = 0; i < spec->n_files; i++) {
        ProtobufCBinaryData name = spec->files[i]->name;
        g_autofree char *path = canonical_path(name);
        if (g_hash_table_contains(folders, path) || name.data[name.len - 1] == '/')
            return error_set(error, ERROR_INPUT, "--file cannot be %s, which is a folder in the guest", path);
        if (strlen(strrchr(path, '/')) > NODE_NAME_BYTES)
            return error_set(error, ERROR_INPUT, "the name of a --file is longer than %d bytes",
                             NODE_NAME_BYTES - 1);
    }
    return true;
}
