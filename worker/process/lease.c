#include "worker/process/lease.h"

enum { FIRST_APPETITE = 4 };

void lease_init(struct lease *lease, uint64_t worker) {
    *lease = (struct lease){.pulse = PB__PULSE__INIT, .is_void = true};
    lease->pulse.worker = worker;
}

void lease_clear(struct lease *lease) {
    while (lease->pending.length) pb__grant__free_unpacked(g_queue_pop_head(&lease->pending), NULL);
}

void lease_begin_turn(struct lease *lease) {
    uint64_t turn = lease->pulse.turn + 1;
    lease_clear(lease);
    lease_init(lease, lease->pulse.worker);
    lease->pulse.turn = turn;
    lease->pulse.appetite = FIRST_APPETITE;
    lease->is_void = false;
}

/* The first lease heard of in a turn is the turn's; any other is a different coordinator's. */
static bool is_ours(struct lease *lease, uint64_t id) {
    if (!lease->pulse.lease) lease->pulse.lease = id;
    return lease->pulse.lease == id;
}

static void take_grant(struct lease *lease, const Pb__Grant *grant) {
    if (grant->turn != lease->pulse.turn || !is_ours(lease, grant->lease) || grant->number <= lease->grants)
        return;
    g_autofree uint8_t *bytes = g_malloc(pb__grant__get_packed_size(grant));
    Pb__Grant *copy = NULL;
    if (grant->number == ++lease->grants)
        copy = pb__grant__unpack(NULL, pb__grant__pack(grant, bytes), bytes);
    if (copy)
        g_queue_push_tail(&lease->pending, copy);
    else
        lease->is_void = true;
    lease->advice = PB__ADVICE__ADVICE_CONTINUE;
}

static void take_standing(struct lease *lease, const Pb__Standing *standing) {
    if (standing->turn != lease->pulse.turn) return;
    if (standing->advice == PB__ADVICE__ADVICE_REVOKED || !is_ours(lease, standing->lease) ||
        standing->grants > lease->grants || standing->results > lease->pulse.results) {
        lease->is_void = true;
        return;
    }
    lease->filed = MAX(lease->filed, standing->results);
    /* Advice from before the latest result or grant is about other states. */
    if (standing->results == lease->pulse.results && standing->grants == lease->grants)
        lease->advice = standing->advice;
}

void lease_receive(struct lease *lease, const Pb__Reply *reply) {
    if (lease->is_void) return;
    if (reply->body_case == PB__REPLY__BODY_GRANT) take_grant(lease, reply->grant);
    if (reply->body_case == PB__REPLY__BODY_STANDING) take_standing(lease, reply->standing);
}
