/* The guest's file system: a table of nodes, each of which knows its folder and its name there. Numbers are
 * never reused, so a node that was removed lives on for whoever has it open. */
#pragma once

#include "proto/job.pb-c.h"
#include "worker/linux/task.h"

#define NODE_HOME "/home/user" /* where the guest starts */

enum { NODE_NONE, NODE_ROOT, NODE_STDIN, NODE_STDOUT, NODE_STDERR };
enum { NODE_NAME_BYTES = 256, NODE_MAX_BYTES = 1 << 30 };

enum node_kind {
    NODE_FOLDER = 1,
    NODE_FILE,
    NODE_PROGRAM, /* read-only; `detail` is its number among the program's files */
    NODE_PIPE,
    NODE_OUTPUT, /* a pipe to the outside; `detail` is the channel */
    NODE_LINK,   /* `detail` is the node that it stands for */
    NODE_NULL,
    NODE_ZERO,
    NODE_RANDOM,
    NODE_MAPS, /* /proc/self/maps */
};

struct node {
    uint64_t capacity; /* its size is never more, and its content is zero from there on */
    uint32_t folder;   /* NODE_NONE if it has no name */
    uint32_t detail;
    uint16_t permissions;
    uint8_t kind;
    uint8_t is_removed;
    uint8_t is_own;    /* the guest made it, so that a real run has the same */
    uint8_t is_shared; /* by a mapping, which would have to see its changes */
    uint8_t is_copied; /* a NODE_PROGRAM's bytes are at node_content */
    char name[NODE_NAME_BYTES];
};

const struct node *node_view(struct machine *machine, uint32_t node);
struct node *node_edit(struct machine *machine, uint32_t node);
static inline enum node_kind node_kind(struct machine *machine, uint32_t node) {
    return node_view(machine, node)->kind;
}
static inline bool node_is_regular(enum node_kind kind) {
    return kind == NODE_FILE || kind == NODE_PROGRAM || kind == NODE_MAPS;
}

uint32_t node_create(struct machine *machine, uint32_t folder, const char *name, enum node_kind kind,
                     uint32_t detail);
/* The first entry of `folder` after the node `previous`, or NODE_NONE. */
uint32_t node_next(struct machine *machine, uint32_t folder, uint32_t previous);
/* Its absolute path, in the machine's scratch memory. */
char *node_path(struct machine *machine, uint32_t node);

struct value node_size(struct machine *machine, uint32_t node);
void node_set_size(struct machine *machine, uint32_t node, struct value size, uint64_t capacity);
/* The private address of its bytes. */
uint64_t node_content(struct machine *machine, uint32_t node);
/* Where a pipe keeps the place of its readers; see descriptor.h. */
uint64_t node_pipe_place(uint32_t node);
/* The bytes of a NODE_PROGRAM. */
const struct blob *node_blob(struct machine *machine, uint32_t node);

/* Makes the standard streams, the devices and the program's files. */
void node_start(struct machine *machine);
/* Makes a node at `path`, with the folders above it, in place of any that is there. */
uint32_t node_install(struct machine *machine, const char *path, enum node_kind kind, uint32_t detail);
/* Whether node_install has a place of its own for each of the job's input files. */
bool node_check_files(const Pb__JobSpec *spec, GError **error);
/* The node at `path`, or NODE_NONE. A link at its end is followed. */
uint32_t node_find(struct machine *machine, const char *path);
