/* All that the coordinator does between a request's bytes and its reply, with no socket and no clock.
 *
 * Work goes in rounds. Requests that read are answered first, so they see only what is committed, and do not
 * wait for the disk. Requests that write then share one commit, and are answered after it. */
#pragma once

#include "common/transport/keys.h"
#include "coordinator/schedule/scheduler.h"

/* A peer's rights are a set of these. */
enum { RIGHT_WORKER = 1 << ROLE_WORKER, RIGHT_CLIENT = 1 << ROLE_CLIENT };

struct service_options {
    struct store *store; /* borrowed */
    uint64_t epoch;      /* random */
    int64_t lease_microseconds;
    bool is_private; /* then only jobs that a client submits or resumes run, and nothing else is written */
    struct outlet outlet;
    struct log log;
};

struct service;

struct service *service_new(const struct service_options *options, GError **error);
void service_free(struct service *service);

void service_receive(struct service *service, const struct route *route, unsigned rights,
                     ProtobufCBinaryData request);
/* A part of a large request has come, behind which its sender's heartbeats wait. */
void service_hear_part(struct service *service, const struct route *route);
void service_refuse(struct service *service, const struct route *route, uint64_t id, const GError *error);
/* Whether the round has taken in as much as one should. */
bool service_is_laden(const struct service *service);
/* Returns the time by which the next round is due, even if nothing comes. */
int64_t service_finish_round(struct service *service, int64_t now);

/* Whether dropped states or removed jobs are still being deleted. */
bool service_is_sweeping(const struct service *service);
/* Not NULL once the store has proved damaged. From then on every request is refused with it. */
const GError *service_damage(const struct service *service);
