#include "client/cli/http/describe.h"

#include "worker/explore/explorer.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { GRANT_LIMIT = 256 << 20, PATIENCE_MILLISECONDS = 8000, PIECE_SIZE = 1 << 14 };

static bool add_blob(Pb__Grant *grant, struct blob_set *blobs, ProtobufCBinaryData id, struct arena *arena,
                     size_t *size, GError **error) {
    const struct blob *blob = blob_set_get(blobs, id, error);
    if (!blob) return false;
    Pb__Blob *message = grant->blobs[grant->n_blobs++] = arena_message(arena, &pb__blob__descriptor);
    message->data = (ProtobufCBinaryData){blob->size, (uint8_t *)blob->data};
    return (*size += blob->size) <= GRANT_LIMIT ||
           error_set(error, ERROR_INPUT, "with its job's files it has over %d MiB", GRANT_LIMIT >> 20);
}

static bool pack_grant(ProtobufCBinaryData *packed, const Pb__JobSpec *spec, const struct client_state *state,
                       struct blob_set *blobs, struct arena *arena, GError **error) {
    Pb__GrantedState granted = PB__GRANTED_STATE__INIT, *states[] = {&granted};
    granted.record = state->record;
    Pb__Grant grant = PB__GRANT__INIT;
    grant.spec = arena_pack(arena, &spec->base);
    grant.n_states = G_N_ELEMENTS(states);
    grant.states = states;
    grant.blobs = ARENA_NEW(arena, Pb__Blob *, 1 + spec->n_libraries + state->summary->n_blobs);
    size_t size = 0;
    bool is_whole = !spec->program || add_blob(&grant, blobs, spec->program->blob, arena, &size, error);
    for (size_t i = 0; is_whole && i < spec->n_libraries; i++)
        is_whole = add_blob(&grant, blobs, spec->libraries[i]->blob, arena, &size, error);
    for (size_t i = 0; is_whole && i < state->summary->n_blobs; i++)
        is_whole = add_blob(&grant, blobs, state->summary->blobs[i], arena, &size, error);
    if (is_whole) *packed = arena_pack(arena, &grant.base);
    return is_whole;
}

/* False if the stream has not ended in time. */
static bool read_output(GString *text, int output, int interrupt) {
    struct pollfd sources[] = {{output, POLLIN, 0}, {interrupt, POLLIN, 0}};
    while (poll(sources, G_N_ELEMENTS(sources), PATIENCE_MILLISECONDS) > 0 && !sources[1].revents) {
        char piece[PIECE_SIZE];
        ssize_t size = read(output, piece, sizeof piece);
        if (size <= 0) return size == 0;
        g_string_append_len(text, piece, size);
    }
    return false;
}

static char *run_child(int input, int interrupt, GError **error) {
    const char *arguments[] = {"/proc/self/exe", DESCRIBE_COMMAND, NULL};
    GPid child;
    int output, status = 0;
    /* With these flags GLib needs no fork, which would stall every thread while it copies the page tables. */
    GSpawnFlags flags = G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_LEAVE_DESCRIPTORS_OPEN | G_SPAWN_CLOEXEC_PIPES;
    if (!g_spawn_async_with_pipes_and_fds(NULL, arguments, NULL, flags, NULL, NULL, input, -1, -1, NULL, NULL,
                                          0, &child, NULL, &output, NULL, error))
        return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    bool has_ended = read_output(text, output, interrupt);
    close(output);
    if (!has_ended) kill(child, SIGKILL);
    waitpid(child, &status, 0);
    if (!has_ended)
        error_set(error, ERROR_SYSTEM, "it takes over %d seconds to load", PATIENCE_MILLISECONDS / 1000);
    else if (status)
        error_set(error, ERROR_SYSTEM, "%s",
                  WIFEXITED(status) ? g_strchomp(text->str) : "loading it crashes");
    else
        return g_string_free(g_steal_pointer(&text), false);
    return NULL;
}

static char *describe_packed(ProtobufCBinaryData grant, int interrupt, GError **error) {
    char *text = NULL;
    int input = memfd_create("state", MFD_CLOEXEC);
    if (input >= 0 && write(input, grant.data, grant.len) == (ssize_t)grant.len)
        text = run_child(input, interrupt, error);
    else
        error_set(error, ERROR_SYSTEM, "cannot pass it to a process: %s", g_strerror(errno));
    if (input >= 0) close(input);
    return text;
}

char *describe_apart(struct client *client, uint64_t job, const struct client_state *state, int interrupt,
                     GError **error) {
    struct arena arena = {0};
    struct blob_set *blobs = client_blobs(client, job);
    const Pb__JobSpec *spec = client_spec(client, job, &arena, error);
    ProtobufCBinaryData grant;
    char *text = spec && pack_grant(&grant, spec, state, blobs, &arena, error)
                     ? describe_packed(grant, interrupt, error)
                     : NULL;
    blob_set_free(blobs);
    arena_release(&arena);
    return text;
}

static char *describe_grant(const uint8_t *data, size_t size, struct blob_set *blobs, struct arena *arena,
                            GError **error) {
    const Pb__Grant *grant = arena_unpack(arena, &pb__grant__descriptor, data, size);
    const Pb__JobSpec *spec = grant && grant->n_states ? arena_unpack(arena, &pb__job_spec__descriptor,
                                                                      grant->spec.data, grant->spec.len)
                                                       : NULL;
    if (!spec) {
        error_set(error, ERROR_DAMAGED, "the input is not a state");
        return NULL;
    }
    for (size_t i = 0; i < grant->n_blobs; i++)
        blob_set_add(blobs, g_bytes_new_static(grant->blobs[i]->data.data, grant->blobs[i]->data.len));
    struct explorer *explorer = explorer_new(spec, blobs, error);
    if (!explorer) return NULL;
    char *text =
        explorer_describe(explorer, grant->states[0]->record.data, grant->states[0]->record.len, error);
    explorer_free(explorer);
    return text;
}

bool describe_main(GError **error) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* The parent reads the cause of a failure in place of the text. */
    dup2(STDOUT_FILENO, STDERR_FILENO);
    g_autoptr(GMappedFile) input = g_mapped_file_new_from_fd(STDIN_FILENO, false, error);
    if (!input) return false;
    struct arena arena = {0};
    struct blob_set *blobs = blob_set_new(NULL, NULL);
    g_autofree char *text = describe_grant((const uint8_t *)g_mapped_file_get_contents(input),
                                           g_mapped_file_get_length(input), blobs, &arena, error);
    blob_set_free(blobs);
    arena_release(&arena);
    if (text) fputs(text, stdout);
    return text != NULL;
}
