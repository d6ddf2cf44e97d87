#include "common/transport/random.h"

#include <errno.h>
#include <glib.h>
#include <sys/random.h>

uint64_t random_id(void) {
    uint64_t id = 0;
    while (!id)
        if (getrandom(&id, sizeof id, 0) < 0 && errno != EINTR) g_error("getrandom: %s", g_strerror(errno));
    return id;
}
