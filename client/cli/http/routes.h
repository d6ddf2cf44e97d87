/* The answer to each HTTP request. These run on libmicrohttpd's one thread, so none of them waits: a request
 * that needs the coordinator is suspended until the clerk has answered it. */
#pragma once

#include "client/cli/http/clerk.h"

#include <microhttpd.h>
#include <stdatomic.h>

struct routes {
    struct clerk *clerk;
    char *token;
    _Atomic int64_t last_question; /* when a holder of the token last asked; 0 if none has */
};

/* An MHD_AccessHandlerCallback on a struct routes, and the MHD_RequestCompletedCallback that goes with it. */
enum MHD_Result routes_handle(void *context, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **slot);
void routes_finish(void *context, struct MHD_Connection *connection, void **slot,
                   enum MHD_RequestTerminationCode cause);
