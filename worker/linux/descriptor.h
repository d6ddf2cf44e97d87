/* Descriptors, and the open files that they share. */
#pragma once

#include "worker/linux/node.h"
#include "worker/linux/request.h"

enum { DESCRIPTOR_LIMIT = 1024 };
enum { OPEN_READ_ONLY, OPEN_WRITE_ONLY, OPEN_READ_WRITE, OPEN_NEITHER, OPEN_ACCESS_MASK = 3 };

/* A copy of what is known of an open file. */
struct open_file {
    uint32_t number;
    uint32_t node; /* NODE_NONE if the descriptor is not open */
    uint32_t flags;
    enum node_kind kind;
};

static inline bool open_file_reads(struct open_file file) {
    unsigned access = file.flags & OPEN_ACCESS_MASK;
    return file.node && (access == OPEN_READ_ONLY || access == OPEN_READ_WRITE);
}
static inline bool open_file_writes(struct open_file file) {
    unsigned access = file.flags & OPEN_ACCESS_MASK;
    return access == OPEN_WRITE_ONLY || access == OPEN_READ_WRITE;
}

/* Where the next read starts. A read that a symbolic size may cut short leaves a symbolic `position`. Its
 * `cursor` goes on as if nothing was cut, and so stays concrete: the two differ only when both are at the end
 * of the file or past it. */
struct place {
    struct value position, cursor;
};
struct place open_file_place(struct machine *machine, struct open_file file);
void open_file_move(struct machine *machine, struct open_file file, struct place place);
static inline void open_file_seek(struct machine *machine, struct open_file file, struct value position) {
    open_file_move(machine, file, (struct place){position, position});
}

/* Opens 0, 1 and 2. */
void descriptor_start(struct machine *machine);
struct open_file descriptor_find(struct machine *machine, int descriptor);
/* Refuses with EBADF if it is not open. */
struct open_file descriptor_require(struct request *request, int descriptor);
/* The descriptor in an argument. All the values that are not open make one path, which is refused. */
int descriptor_argument(struct request *request, unsigned index);
static inline struct open_file descriptor_file(struct request *request, unsigned index) {
    return descriptor_find(request->machine, descriptor_argument(request, index));
}
/* Returns the lowest free descriptor, now open. */
int descriptor_open(struct request *request, uint32_t node, uint32_t flags);

/* Whether any open file has the node with this access. */
bool descriptor_has_end(struct machine *machine, uint32_t node, unsigned access);
/* Before a node changes: makes its size concrete and returns it, with only zeros after it. */
uint64_t descriptor_settle(struct machine *machine, uint32_t node);
/* Cuts a file, or extends it with zeros. */
void descriptor_resize(struct machine *machine, uint32_t node, uint64_t size);
