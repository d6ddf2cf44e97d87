/* The decoder of stored states. The input is appended to a sound record, whose fields it thereby replaces or
 * extends; whatever is accepted must store and load again. */
#include "worker/state/access.h"
#include "worker/state/codec.h"

enum { START = 0x10000 };

static struct state *sound_state(struct driver *driver) {
    struct machine *machine = &driver->machine;
    driver_enter(driver, state_new(machine->arch, &driver->memory, driver->solver));
    access_map(machine, (struct region){.start = START,
                                        .end = START + 2 * PAGE_BYTES,
                                        .permissions = PERMIT_READ | PERMIT_WRITE});
    struct value byte = driver_variable(driver, driver_symbol(driver, "input", 4));
    machine->registers[0] = value_apply(machine->pool, OP_MUL, 32, byte, value_of(1000));
    access_poke(machine, START + PAGE_BYTES - 2, 4, machine->registers[0]);
    output_put(machine, CHANNEL_STDOUT, byte, value_of(1));
    return driver_leave(driver);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct driver *driver = driver_new(&arch_amd64);
    struct blob_set *blobs = blob_set_new(NULL, NULL);
    struct state_codec *codec = state_codec_new(driver, blobs);
    struct arena arena = {0};
    g_autoptr(GArray) citations = g_array_new(false, false, sizeof(struct citation));
    struct state *state = sound_state(driver);
    ProtobufCBinaryData record = state_encode(codec, state, citations, &arena);
    state_free(state);

    g_autoptr(GByteArray) damaged = g_byte_array_new();
    g_byte_array_append(g_byte_array_append(damaged, record.data, (guint)record.len), data, (guint)size);
    g_autoptr(GError) error = NULL;
    state = state_decode(codec, damaged->data, damaged->len, citations, &error);
    g_assert(!state != !error);
    if (state) {
        g_array_set_size(citations, 0);
        record = state_encode(codec, state, citations, &arena);
        for (unsigned i = 0; i < citations->len; i++) {
            ProtobufCBinaryData part = g_array_index(citations, struct citation, i).data;
            blob_set_add(blobs, g_bytes_new(part.data, part.len));
        }
        state_free(state);
        state = state_decode(codec, record.data, record.len, citations, &error);
        g_assert_no_error(error);
        state_free(state);
    }
    arena_release(&arena);
    state_codec_free(codec);
    blob_set_free(blobs);
    driver_free(driver);
    return 0;
}
