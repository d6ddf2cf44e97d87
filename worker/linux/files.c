/* The calls that take a path to open, make, move or remove something. */
#include "worker/linux/descriptor.h"
#include "worker/linux/lookup.h"
#include "worker/linux/mapping.h"

#include <string.h>

enum { OWNER_READS = 0400, OWNER_WRITES = 0200 };

static uint32_t create(struct request *request, const struct lookup *found, enum node_kind kind,
                       unsigned mode_argument) {
    struct machine *machine = request->machine;
    uint16_t permissions = request_int(request, mode_argument) & 07777 & ~task_view(machine)->creation_mask;
    request_require(request, node_view(machine, found->folder)->permissions & OWNER_WRITES, EACCES);
    uint32_t node = node_create(machine, found->folder, found->name, kind, 0);
    struct node *record = node_edit(machine, node);
    record->permissions = permissions;
    record->is_own = true;
    return node;
}

static void check_access(struct request *request, uint32_t node, uint32_t flags) {
    const struct linux_open_flags *names = &request->kernel->open_flags;
    struct node record = *node_view(request->machine, node);
    struct open_file file = {.node = node, .flags = flags};
    bool writes = open_file_writes(file) || (flags & names->truncate);
    request_require(request, record.kind == NODE_FOLDER || !(flags & names->directory), ENOTDIR);
    request_require(request, record.kind != NODE_LINK, ELOOP);
    request_require(request, record.kind != NODE_FOLDER || !(writes || (flags & names->create)), EISDIR);
    request_require(request, record.kind != NODE_PROGRAM || !writes, ETXTBSY);
    request_require(request, !writes || (record.permissions & OWNER_WRITES), EACCES);
    request_require(request, !open_file_reads(file) || (record.permissions & OWNER_READS), EACCES);
    if (record.kind == NODE_OUTPUT ? open_file_reads(file) : record.kind == NODE_PIPE && writes)
        machine_fail(request->machine, "opening the other end of a standard stream is not modelled");
}

static struct value open_path(struct request *request, int from, unsigned path_argument, uint32_t flags,
                              unsigned mode_argument) {
    struct machine *machine = request->machine;
    const struct linux_open_flags *names = &request->kernel->open_flags;
    uint32_t known = OPEN_ACCESS_MASK | names->create | names->exclusive | names->truncate | names->append |
                     names->no_block | names->directory | names->no_follow | names->close_on_exec |
                     names->large_file | names->path_only | names->ignored;
    if ((flags & ~known) || (flags & OPEN_ACCESS_MASK) == OPEN_NEITHER)
        request_unmodelled(request, "flags", flags);
    if (flags & names->path_only)
        flags = OPEN_NEITHER |
                (flags & (names->path_only | names->directory | names->no_follow | names->close_on_exec));
    bool creates = flags & names->create;
    struct lookup found =
        lookup_path(request, from, path_argument,
                    (creates ? LOOKUP_CREATE : 0) | (flags & names->no_follow ? LOOKUP_NO_FOLLOW : 0));
    if (found.node) {
        request_require(request, !creates || !(flags & names->exclusive), EEXIST);
        check_access(request, found.node, flags);
    } else {
        request_require(request, !found.ends_in_slash, EISDIR);
        found.node = create(request, &found, NODE_FILE, mode_argument);
    }
    enum node_kind kind = node_kind(machine, found.node);
    if (kind == NODE_FILE && (flags & names->truncate)) descriptor_resize(machine, found.node, 0);
    if (kind == NODE_MAPS) mapping_describe(machine, found.node);
    return value_of(
        descriptor_open(request, found.node, flags | (request->word == 8 ? names->large_file : 0)));
}

struct value system_open(struct request *request) {
    return open_path(request, LOOKUP_WORKING_FOLDER, 0, request_int(request, 1), 2);
}

struct value system_openat(struct request *request) {
    int from = request_int(request, 0);
    return open_path(request, from, 1, request_int(request, 2), 3);
}

struct value system_creat(struct request *request) {
    const struct linux_open_flags *names = &request->kernel->open_flags;
    return open_path(request, LOOKUP_WORKING_FOLDER, 0, OPEN_WRITE_ONLY | names->create | names->truncate, 1);
}

static struct value make_folder(struct request *request, int from, unsigned path_argument) {
    struct lookup found = lookup_path(request, from, path_argument, LOOKUP_CREATE | LOOKUP_NO_FOLLOW);
    request_require(request, !found.node, EEXIST);
    create(request, &found, NODE_FOLDER, path_argument + 1);
    return value_of(0);
}

struct value system_mkdir(struct request *request) {
    return make_folder(request, LOOKUP_WORKING_FOLDER, 0);
}

struct value system_mkdirat(struct request *request) {
    return make_folder(request, request_int(request, 0), 1);
}

static void remove_entry(struct request *request, const struct lookup *found, bool as_folder) {
    struct machine *machine = request->machine;
    bool is_folder = node_kind(machine, found->node) == NODE_FOLDER;
    request_require(request, is_folder == as_folder, is_folder ? EISDIR : ENOTDIR);
    request_require(request, found->folder, EINVAL);
    request_require(request, node_view(machine, found->folder)->permissions & OWNER_WRITES, EACCES);
    request_require(request, !node_next(machine, found->node, NODE_NONE), ENOTEMPTY);
    node_edit(machine, found->node)->is_removed = true;
}

static struct value remove_path(struct request *request, int from, unsigned path_argument, bool as_folder) {
    struct lookup found = lookup_path(request, from, path_argument, LOOKUP_NO_FOLLOW);
    remove_entry(request, &found, as_folder);
    return value_of(0);
}

struct value system_rmdir(struct request *request) {
    return remove_path(request, LOOKUP_WORKING_FOLDER, 0, true);
}

struct value system_unlink(struct request *request) {
    return remove_path(request, LOOKUP_WORKING_FOLDER, 0, false);
}

struct value system_unlinkat(struct request *request) {
    enum { REMOVE_FOLDER = 0x200 };
    int from = request_int(request, 0);
    int flags = request_int(request, 2);
    request_require(request, !(flags & ~REMOVE_FOLDER), EINVAL);
    return remove_path(request, from, 1, flags);
}

static struct value move(struct request *request, struct lookup source, int to, unsigned path_argument,
                         bool may_replace) {
    struct machine *machine = request->machine;
    struct lookup target = lookup_path(request, to, path_argument, LOOKUP_CREATE | LOOKUP_NO_FOLLOW);
    bool is_folder = node_kind(machine, source.node) == NODE_FOLDER;
    request_require(request, source.folder && target.folder, EBUSY);
    request_require(request, may_replace || !target.node, EEXIST);
    request_require(request, is_folder || !target.ends_in_slash, ENOTDIR);
    if (source.node == target.node) return value_of(0);
    for (uint32_t above = target.folder; above != NODE_ROOT; above = node_view(machine, above)->folder)
        request_require(request, above != source.node, EINVAL);
    if (target.node) remove_entry(request, &target, is_folder);
    /* A removed node under the old name shows that it is known to be free. */
    node_edit(machine, node_create(machine, source.folder, source.name, NODE_FILE, 0))->is_removed = true;
    struct node *record = node_edit(machine, source.node);
    record->folder = target.folder;
    strncpy(record->name, target.name, sizeof record->name);
    return value_of(0);
}

struct value system_rename(struct request *request) {
    return move(request, lookup_path(request, LOOKUP_WORKING_FOLDER, 0, LOOKUP_NO_FOLLOW),
                LOOKUP_WORKING_FOLDER, 1, true);
}

static struct value move_at(struct request *request, bool may_replace) {
    struct lookup source = lookup_path(request, request_int(request, 0), 1, LOOKUP_NO_FOLLOW);
    return move(request, source, request_int(request, 2), 3, may_replace);
}

struct value system_renameat(struct request *request) {
    return move_at(request, true);
}

struct value system_renameat2(struct request *request) {
    enum { NO_REPLACE = 1 };
    int flags = request_int(request, 4);
    if (flags & ~NO_REPLACE) request_unmodelled(request, "flags", flags);
    return move_at(request, !flags);
}

static struct value change_mode(struct request *request, uint32_t node, unsigned mode_argument) {
    uint16_t permissions = request_int(request, mode_argument) & 07777;
    node_edit(request->machine, node)->permissions = permissions;
    return value_of(0);
}

struct value system_chmod(struct request *request) {
    return change_mode(request, lookup_path(request, LOOKUP_WORKING_FOLDER, 0, 0).node, 1);
}

struct value system_fchmod(struct request *request) {
    return change_mode(request, descriptor_file(request, 0).node, 1);
}

struct value system_fchmodat(struct request *request) {
    return change_mode(request, lookup_path(request, request_int(request, 0), 1, 0).node, 2);
}

struct value system_umask(struct request *request) {
    uint32_t mask = request_int(request, 0) & 0777, previous = task_view(request->machine)->creation_mask;
    task_edit(request->machine)->creation_mask = mask;
    return value_of(previous);
}

static struct value enter_folder(struct request *request, uint32_t node) {
    request_require(request, node_kind(request->machine, node) == NODE_FOLDER, ENOTDIR);
    task_edit(request->machine)->working_folder = node;
    return value_of(0);
}

struct value system_chdir(struct request *request) {
    return enter_folder(request, lookup_path(request, LOOKUP_WORKING_FOLDER, 0, 0).node);
}

struct value system_fchdir(struct request *request) {
    return enter_folder(request, descriptor_file(request, 0).node);
}
