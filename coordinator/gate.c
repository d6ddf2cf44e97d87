#include "coordinator/gate.h"

#include "common/transport/keys.h"
#include "common/transport/socket.h"

#include <errno.h>
#include <sodium.h>
#include <string.h>
#include <sys/stat.h>

#define ZAP_ENDPOINT "inproc://zeromq.zap.01"
#define ZAP_DOMAIN "warren"

/* Without it, CURVE admits everyone whenever the handler is missing. zmq.h shows it only among its drafts. */
enum { OPTION_ZAP_ENFORCE_DOMAIN = 93 };

/* The frames of a request, by ZeroMQ's RFC 27. */
enum {
    ZAP_VERSION,
    ZAP_ID,
    ZAP_REQUEST_DOMAIN,
    ZAP_ADDRESS,
    ZAP_IDENTITY,
    ZAP_MECHANISM,
    ZAP_KEY,
    ZAP_FRAMES
};
enum { ZAP_FRAME_LIMIT = 256, HANDSHAKES_PER_ROUND = 256, HEX_SIZE = 2 * KEY_SIZE + 1 };

#define RELOAD_INTERVAL (250 * G_TIME_SPAN_MILLISECOND)
#define COMPLAINT_INTERVAL G_TIME_SPAN_SECOND

struct gate {
    void *handler;
    char *folder;
    const struct log *log;
    GHashTable *rights; /* a public key in hex, which is also ZeroMQ's user id -> rights */
    GHashTable *listed; /* the same for the list as last read, until it replaces `rights` */
    struct stat loaded; /* the list, when it was read */
    int64_t reload_time, settle_time, complaint_time;
};

static GHashTable *new_rights(void) { return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL); }

static void add_rights(GHashTable *table, const GArray *keys) {
    for (guint i = 0; i < keys->len; i++) {
        const struct authorized_key *key = &g_array_index(keys, struct authorized_key, i);
        char *user = sodium_bin2hex(g_malloc(HEX_SIZE), HEX_SIZE, key->public_key, KEY_SIZE);
        unsigned rights = GPOINTER_TO_UINT(g_hash_table_lookup(table, user)) | 1U << key->role;
        g_hash_table_replace(table, user, GUINT_TO_POINTER(rights));
    }
}

/* Whether the list differs from what it was at the last call. */
static bool has_changed(struct gate *gate) {
    g_autofree char *path = g_build_filename(gate->folder, KEYS_AUTHORIZED, NULL);
    struct stat before = gate->loaded;
    struct stat status = {0};
    stat(path, &status);
    gate->loaded = status;
    return status.st_ino != before.st_ino || status.st_size != before.st_size ||
           status.st_ctim.tv_sec != before.st_ctim.tv_sec || status.st_ctim.tv_nsec != before.st_ctim.tv_nsec;
}

static bool load(struct gate *gate, GError **error) {
    has_changed(gate);
    g_autoptr(GArray) keys = keys_load_authorized(gate->folder, error);
    if (keys) add_rights(gate->rights, keys);
    return keys != NULL;
}

static bool set_up(struct gate *gate, void *context, void *router, GError **error) {
    struct identity identity;
    if (!keys_load_identity(&identity, gate->folder, ROLE_COORDINATOR, error) || !load(gate, error) ||
        !(gate->handler = socket_open(context, ZMQ_REP, error)))
        return false;
    socket_set(gate->handler, ZMQ_RCVHWM, 0);
    socket_set(router, ZMQ_CURVE_SERVER, 1);
    socket_set(router, OPTION_ZAP_ENFORCE_DOMAIN, 1);
    if (zmq_bind(gate->handler, ZAP_ENDPOINT) != 0 ||
        zmq_setsockopt(router, ZMQ_ZAP_DOMAIN, ZAP_DOMAIN, strlen(ZAP_DOMAIN)) != 0 ||
        zmq_setsockopt(router, ZMQ_CURVE_SECRETKEY, identity.secret_key, KEY_SIZE) != 0)
        return error_set(error, ERROR_SYSTEM, "cannot set up CURVE: %s", zmq_strerror(errno));
    return true;
}

struct gate *gate_open(void *context, void *router, const char *keys, const struct log *log, GError **error) {
    struct gate *gate = g_new(struct gate, 1);
    *gate = (struct gate){.folder = g_strdup(keys), .log = log, .rights = new_rights()};
    if (set_up(gate, context, router, error)) return gate;
    gate_close(gate);
    return NULL;
}

void gate_close(struct gate *gate) {
    if (!gate) return;
    socket_close(gate->handler);
    g_hash_table_unref(gate->rights);
    g_clear_pointer(&gate->listed, g_hash_table_unref);
    g_free(gate->folder);
    g_free(gate);
}

void *gate_socket(const struct gate *gate) { return gate->handler; }

unsigned gate_rights(const struct gate *gate, const zmq_msg_t *message) {
    const char *user = zmq_msg_gets(message, "User-Id");
    return user ? GPOINTER_TO_UINT(g_hash_table_lookup(gate->rights, user)) : 0;
}

/* New keys count at once. Missing ones are revoked only once the list has stayed as it is for a moment: an
 * editor empties a file before it writes it, and a worker that is refused does not come back. */
static void follow_changes(struct gate *gate, int64_t now) {
    gate->reload_time = now + RELOAD_INTERVAL;
    if (has_changed(gate)) {
        g_autoptr(GError) error = NULL;
        g_autoptr(GArray) keys = keys_load_authorized(gate->folder, &error);
        g_clear_pointer(&gate->listed, g_hash_table_unref);
        if (!keys) {
            log_line(gate->log, "%s; the keys read before stay in force", error->message);
            return;
        }
        add_rights(gate->rights, keys);
        add_rights(gate->listed = new_rights(), keys);
        gate->settle_time = gate->reload_time;
    } else if (gate->listed && now >= gate->settle_time) {
        g_hash_table_unref(gate->rights);
        gate->rights = g_steal_pointer(&gate->listed);
        log_line(gate->log, "%s/%s has changed; it lists %u keys", gate->folder, KEYS_AUTHORIZED,
                 g_hash_table_size(gate->rights));
    }
}

struct zap_request {
    char frames[ZAP_FRAMES][ZAP_FRAME_LIMIT + 1];
    size_t sizes[ZAP_FRAMES];
};

static bool read_request(struct gate *gate, struct zap_request *request) {
    *request = (struct zap_request){0};
    int has_more = true;
    for (size_t i = 0, size = sizeof has_more; has_more; i = MIN(i + 1, (size_t)ZAP_KEY)) {
        int received = zmq_recv(gate->handler, request->frames[i], ZAP_FRAME_LIMIT, ZMQ_DONTWAIT);
        if (received < 0) return false;
        request->sizes[i] = MIN(received, ZAP_FRAME_LIMIT);
        zmq_getsockopt(gate->handler, ZMQ_RCVMORE, &has_more, &size);
    }
    return true;
}

static void judge(struct gate *gate, const struct zap_request *request, int64_t now) {
    char user[HEX_SIZE];
    sodium_bin2hex(user, sizeof user, (const uint8_t *)request->frames[ZAP_KEY], KEY_SIZE);
    /* A refused peer does not try again, and its key may have been added a moment ago. */
    if (!g_hash_table_contains(gate->rights, user)) follow_changes(gate, now);
    bool is_admitted = strcmp(request->frames[ZAP_MECHANISM], "CURVE") == 0 &&
                       request->sizes[ZAP_KEY] == KEY_SIZE && g_hash_table_contains(gate->rights, user);
    if (!is_admitted && now >= gate->complaint_time) {
        log_line(gate->log, "refused the unknown key %s from %s", user, request->frames[ZAP_ADDRESS]);
        gate->complaint_time = now + COMPLAINT_INTERVAL;
    }
    const char *const verdict[] = {is_admitted ? "200" : "400", "", is_admitted ? user : "", ""};
    zmq_send(gate->handler, "1.0", strlen("1.0"), ZMQ_SNDMORE);
    zmq_send(gate->handler, request->frames[ZAP_ID], request->sizes[ZAP_ID], ZMQ_SNDMORE);
    for (size_t i = 0; i < G_N_ELEMENTS(verdict); i++)
        zmq_send(gate->handler, verdict[i], strlen(verdict[i]),
                 i + 1 < G_N_ELEMENTS(verdict) ? ZMQ_SNDMORE : 0);
}

void gate_tend(struct gate *gate, int64_t now) {
    if (now >= gate->reload_time) follow_changes(gate, now);
    struct zap_request request;
    for (int i = 0; i < HANDSHAKES_PER_ROUND && read_request(gate, &request); i++) judge(gate, &request, now);
}
