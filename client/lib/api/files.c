/* The guest's files and streams. */
#include "client/lib/api/base.h"
#include "worker/linux/descriptor.h"

#include <unistd.h>

/* What is asked for is the file at `path`, or else the descriptor or argument `number`. */
struct inquiry {
    struct warren_state *state;
    const char *path;
    size_t number;
    struct warren_error *error;

    struct warren_bytes bytes;
    struct warren_expr *content; /* bound, or NULL */
    struct value size;
};

static uint32_t find_node(struct machine *machine, struct inquiry *inquiry) {
    static const uint32_t standard[] = {NODE_STDIN, NODE_STDOUT, NODE_STDERR};
    uint32_t node = inquiry->path                        ? node_find(machine, inquiry->path)
                    : inquiry->number <= STDERR_FILENO   ? standard[inquiry->number]
                    : inquiry->number < DESCRIPTOR_LIMIT ? descriptor_find(machine, (int)inquiry->number).node
                                                         : NODE_NONE;
    enum node_kind kind = node ? node_kind(machine, node) : NODE_FOLDER;
    if (kind == NODE_FILE || kind == NODE_PROGRAM || kind == NODE_PIPE || kind == NODE_OUTPUT) return node;
    inquiry->error =
        inquiry->path ? api_error(WARREN_ERROR_INPUT, "the guest has no file %.200s", inquiry->path)
                      : api_error(WARREN_ERROR_INPUT, "the guest has no file open as %zu", inquiry->number);
    return NODE_NONE;
}

static struct warren_bytes own_copy(ProtobufCBinaryData bytes) {
    uint8_t *data = g_malloc0(bytes.len + 1);
    return (struct warren_bytes){bytes.len ? memcpy(data, bytes.data, bytes.len) : data, bytes.len};
}

static void dump(struct machine *machine, void *context) {
    struct inquiry *inquiry = context;
    uint32_t node = find_node(machine, inquiry);
    if (!node) return;
    if (node_kind(machine, node) != NODE_OUTPUT) {
        uint64_t size = machine_evaluate(machine, node_size(machine, node));
        inquiry->bytes =
            own_copy(given_evaluate(machine, node_content(machine, node), size, &machine->scratch));
        return;
    }
    enum phase phase = driver_of(machine)->state->phase;
    bool has_returned = phase == PHASE_EXITED && machine->address == STEERING_RETURN_ADDRESS;
    bool is_alive = has_returned || (phase != PHASE_EXITED && phase != PHASE_KILLED);
    if (is_alive)
        process_mirror_output(machine);
    else
        libc_settle_output(machine);
    inquiry->bytes =
        own_copy(output_evaluate(machine, node_view(machine, node)->detail, is_alive, &machine->scratch));
}

static void dump_consumed(struct machine *machine, void *context) {
    struct inquiry *inquiry = context;
    dump(machine, inquiry);
    if (inquiry->error || program_system(machine->program) != SYSTEM_LINUX) return;
    struct open_file file = descriptor_find(machine, STDIN_FILENO);
    if (file.node != NODE_STDIN || file.kind != NODE_PIPE) return;
    uint64_t reach =
        libc_stdin_reach(machine, machine_evaluate(machine, open_file_place(machine, file).position));
    inquiry->bytes.size = MIN(inquiry->bytes.size, reach);
    inquiry->bytes.data[inquiry->bytes.size] = 0;
}

static void dump_argument(struct machine *machine, void *context) {
    struct inquiry *inquiry = context;
    Pb__Outcome outcome = PB__OUTCOME__INIT;
    const struct path *model = driver_of(machine)->replay ? driver_of(machine)->replay : machine->path;
    process_report_inputs(&outcome, inquiry->state->project->spec, model, &machine->scratch);
    given_report(&outcome, machine, &machine->scratch);
    if (inquiry->number - 1 < outcome.n_arguments)
        inquiry->bytes = own_copy(outcome.arguments[inquiry->number - 1]);
    else
        inquiry->error = api_error(WARREN_ERROR_INPUT, "the guest has no argument %zu", inquiry->number);
}

/* Looking may copy a file or mirror a buffer, so it is done on a copy. */
static struct warren_error *look(struct inquiry *inquiry,
                                 void (*action)(struct machine *machine, void *context)) {
    API_TRY(state_look(inquiry->state, action, inquiry));
    return inquiry->error;
}

static struct warren_error *evaluate(struct warren_bytes *bytes, struct inquiry inquiry,
                                     void (*action)(struct machine *machine, void *context)) {
    API_NOT_NULL(bytes);
    API_REQUIRE(inquiry.state, "state is NULL");
    API_TRY(state_need_model(inquiry.state->state));
    API_TRY(look(&inquiry, action));
    *bytes = inquiry.bytes;
    return NULL;
}

struct warren_error *warren_posix_dumps(struct warren_bytes *bytes, struct warren_state *state,
                                        int descriptor) {
    API_REQUIRE(descriptor >= 0, "a descriptor is not negative");
    return evaluate(bytes, (struct inquiry){state, .number = (size_t)descriptor}, dump);
}

struct warren_error *warren_posix_dump_consumed(struct warren_bytes *bytes, struct warren_state *state) {
    return evaluate(bytes, (struct inquiry){state, .number = STDIN_FILENO}, dump_consumed);
}

struct warren_error *warren_posix_dump_file_by_path(struct warren_bytes *bytes, struct warren_state *state,
                                                    const char *path) {
    API_NOT_NULL(path);
    return evaluate(bytes, (struct inquiry){state, .path = path}, dump);
}

struct warren_error *warren_posix_dump_argument(struct warren_bytes *bytes, struct warren_state *state,
                                                size_t index) {
    return evaluate(bytes, (struct inquiry){state, .number = index}, dump_argument);
}

static void read_content(struct machine *machine, void *context) {
    struct inquiry *inquiry = context;
    uint32_t node = find_node(machine, inquiry);
    if (!node) return;
    uint64_t capacity = node_view(machine, node)->capacity;
    if (node_kind(machine, node) == NODE_OUTPUT) machine_fail(machine, "output can only be dumped");
    if (capacity > WARREN_MAX_BITS / 8) machine_fail(machine, "the file is too large for an expression");
    inquiry->size = node_size(machine, node);
    if (capacity)
        inquiry->content = memory_read(inquiry->state->project, node_content(machine, node), capacity, false);
}

static struct warren_error *get(struct warren_expr **content, struct warren_expr **size,
                                struct warren_state *state, const char *path) {
    API_NOT_NULL(content);
    API_NOT_NULL(state);
    struct inquiry inquiry = {state, path, .number = STDIN_FILENO};
    API_TRY(look(&inquiry, read_content));
    *content = inquiry.content ? expr_unbind(state, inquiry.content) : NULL;
    if (size) *size = expr_export_value(state, inquiry.size, 64);
    return NULL;
}

struct warren_error *warren_posix_stdin(struct warren_expr **content, struct warren_expr **size,
                                        struct warren_state *state) {
    return get(content, size, state, NULL);
}

struct warren_error *warren_fs_get(struct warren_expr **content, struct warren_expr **size,
                                   struct warren_state *state, const char *path) {
    API_NOT_NULL(path);
    return get(content, size, state, path);
}

static void install(struct machine *machine, void *file) { given_install(machine, file); }

struct warren_error *warren_fs_insert(struct warren_state *state, const struct warren_content *file) {
    API_NOT_NULL(state);
    API_NOT_NULL(file);
    struct arena arena = {0};
    struct given_input input;
    struct warren_error *error = content_bind(&input, state, file, true, &arena);
    if (!error) error = state_act(state, install, &input);
    if (!error) state_note_change(state, ASSUMES_CHANGED);
    arena_release(&arena);
    return error;
}
