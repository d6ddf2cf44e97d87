/* Any bytes, as a program and as firmware: it is refused with a message, or it can be named, mapped and
 * linked. */
#include "worker/engine/platform.h"
#include "worker/state/driver.h"

#include <assert.h>

static void name_places(const struct program *program) {
    static const char *const places[] = {"main", "puts@plt", "_start+0x4", "0x1040", "401000"};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autoptr(GError) error = NULL;
        uint64_t address = program_layout(program)->entry;
        bool is_resolved = program_resolve(&address, program, places[i], i % 2, &error);
        assert(is_resolved == !error);
        g_autofree char *text = program_describe(program, NULL, address);
        for (const char *letter = text; *letter; letter++) assert(g_ascii_isprint(*letter));
    }
}

static void load(struct program *program) {
    struct driver *driver = driver_new(program_arch(program));
    driver->machine.program = program;
    driver_enter(driver, state_new(program_arch(program), &driver->memory, driver->solver));
    if (_setjmp(driver->unwind) == 0) platform_start(&driver->machine, NULL);
    state_free(driver_leave(driver));
    driver_free(driver);
}

static void try_on(const uint8_t *data, size_t size, Pb__Board *board) {
    struct blob_set *blobs = blob_set_new(NULL, NULL);
    struct blob_id id = blob_set_add(blobs, g_bytes_new_static(data, size))->id;
    Pb__JobFile file = PB__JOB_FILE__INIT;
    file.path = (ProtobufCBinaryData){1, (uint8_t *)"a"};
    file.blob = (ProtobufCBinaryData){sizeof id.bytes, id.bytes};
    Pb__JobSpec spec = PB__JOB_SPEC__INIT;
    spec.program = &file;
    spec.board = board;
    spec.libc = PB__LIBC_MODE__LIBC_SUMMARY;

    g_autoptr(GError) error = NULL;
    struct program *program = program_open(&spec, blobs, &error);
    assert(!program != !error);
    if (program) {
        name_places(program);
        load(program);
    }
    program_free(program);
    blob_set_free(blobs);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Pb__Range ram = PB__RANGE__INIT, *ranges[] = {&ram};
    ram.start = 0x1800;
    ram.size = 0x2000;
    Pb__Board board = PB__BOARD__INIT;
    board.n_ram = 1;
    board.ram = ranges;
    try_on(data, size, NULL);
    try_on(data, size, &board);
    board.processor = size % 2 ? "x86" : "cortex-m";
    try_on(data, size, &board);
    board.has_origin_case = PB__BOARD__HAS_ORIGIN_ORIGIN;
    board.origin = size;
    try_on(data, size, &board);
    return 0;
}
