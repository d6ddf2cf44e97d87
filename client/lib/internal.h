/* What the files of the client share. */
#pragma once

#include "client/lib/client.h"
#include "common/transport/channel.h"

struct client {
    struct channel *channel;
    char *endpoint;      /* of a remote coordinator */
    struct local *local; /* if it has a private one */
    int interrupt;       /* see client_attach; -1 for none */
    uint64_t last_request;
    GBytes *last_status; /* packed: the latest that client_wait has seen */
    GPtrArray *fetchers; /* the contexts of blob sets */
};

struct client *client_new(void);
/* Ends a private coordinator and its workers. It closes the client's channel. */
void local_close(struct client *client);
/* False if a private coordinator's workers cannot run. */
bool local_check(const struct client *client, GError **error);

bool descriptor_is_readable(int descriptor);

struct patience {
    int64_t deadline;
    int64_t repeat; /* the request is sent again after so long; 0 if it must not be */
    int interrupt;
};

/* NULL without an error if patience ran out. The reply may be a refusal. */
const Pb__Reply *client_exchange(struct client *client, Pb__Request *request, struct patience patience,
                                 struct arena *arena, GError **error);
/* For a request that may be repeated: it rides out a short absence of the coordinator. */
const Pb__Reply *client_ask(struct client *client, Pb__Request *request, Pb__Reply__BodyCase expected,
                            struct arena *arena, GError **error);
/* For one that may not. */
const Pb__Reply *client_tell(struct client *client, Pb__Request *request, Pb__Reply__BodyCase expected,
                             struct arena *arena, GError **error);
/* A copy in `arena`, verified against its id. */
bool client_read_blob(struct client *client, uint64_t job, ProtobufCBinaryData id,
                      ProtobufCBinaryData *content, struct arena *arena, GError **error);
