/* From a path in the guest's memory to a node. A symbolic path forks once for each way of spelling a node,
 * and once in each folder for all the names that are not there. */
#pragma once

#include "worker/linux/node.h"
#include "worker/linux/request.h"

enum { LOOKUP_WORKING_FOLDER = -100 }; /* AT_FDCWD */

/* Numbered as Linux numbers AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH. */
enum {
    LOOKUP_NO_FOLLOW = 0x100,
    LOOKUP_EMPTY = 0x1000,   /* an empty path is the descriptor itself */
    LOOKUP_CREATE = 1 << 30, /* the last name may be missing */
};

struct lookup {
    uint32_t node;   /* NODE_NONE only with LOOKUP_CREATE */
    uint32_t folder; /* NODE_NONE if the path ends in no name of its own, as "/" and "." do */
    char name[NODE_NAME_BYTES];
    bool ends_in_slash;
};

/* Refuses the request if there is no such node. `from` is a descriptor, or LOOKUP_WORKING_FOLDER. */
struct lookup lookup_path(struct request *request, int from, unsigned path_argument, unsigned options);
