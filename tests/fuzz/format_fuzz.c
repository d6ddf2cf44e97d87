/* The formats of the printf and scanf summaries. The input's first line is the format, and the rest is the
 * text to scan. Every further argument points at zeros, which serve as a string, a number or a place to
 * store. */
#include "worker/explore/plan.h"
#include "worker/linux/kernel.h"
#include "worker/state/call.h"

enum {
    ROOM = 4 * PAGE_BYTES,
    LONGEST_INPUT = 200,
    POINTERS = 12,
    RETURN_ADDRESS = 0x1000,
    LOW_ZEROS = 0x10000
};

struct call {
    const char *summary;
    const uint8_t *data;
    size_t size;
};

static void run_call(struct machine *machine, void *context) {
    const struct call *call = context;
    uint64_t format = kernel_map(machine, ROOM, PERMIT_READ | PERMIT_WRITE, 0);
    const uint8_t *newline = memchr(call->data, '\n', call->size);
    uint64_t text = format + (newline ? (size_t)(newline - call->data) : call->size) + 1;
    access_write(machine, format, call->data, call->size);
    access_poke(machine, text - 1, 1, value_of(0));
    access_map(machine, (struct region){.start = LOW_ZEROS,
                                        .end = LOW_ZEROS + ROOM,
                                        .permissions = PERMIT_READ | PERMIT_WRITE});

    struct value arguments[3 + POINTERS];
    for (size_t i = 0; i < G_N_ELEMENTS(arguments); i++) arguments[i] = value_of(LOW_ZEROS);
    bool prints = strcmp(call->summary, "snprintf") == 0;
    arguments[0] = value_of(prints ? format + PAGE_BYTES : text);
    arguments[1] = value_of(prints ? PAGE_BYTES : format);
    if (prints) arguments[2] = value_of(format);
    call_enter(machine, value_of(RETURN_ADDRESS), arguments, G_N_ELEMENTS(arguments), RETURN_ADDRESS);
    libc_summary(call->summary)->run(machine);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static Pb__JobSpec spec = PB__JOB_SPEC__INIT;
    static struct arena arena;
    static struct blob_set *blobs;
    static struct plan plan;
    static struct engine *engine;
    static struct state *started;
    if (!started) {
        blobs = blob_set_new(NULL, NULL);
        spec.libc = PB__LIBC_MODE__LIBC_SUMMARY;
        g_assert(program_bundle(&spec, "/bin/true", blobs, &arena, NULL) &&
                 plan_read(&plan, &spec, blobs, NULL));
        engine = engine_new(plan.program, plan.steering);
        driver_enter(engine->driver,
                     state_new(program_arch(plan.program), &engine->driver->memory, engine->driver->solver));
        engine_step(engine, 1);
        started = driver_leave(engine->driver);
        g_assert(started->phase == PHASE_RUNNING);
    }
    if (size == 0 || size > LONGEST_INPUT) return 0;
    static const char *const summaries[] = {"snprintf", "sscanf", "__isoc99_sscanf"};
    for (size_t i = 0; i < G_N_ELEMENTS(summaries); i++) {
        driver_enter(engine->driver, state_copy(started));
        engine_ask(engine, run_call, &(struct call){summaries[i], data, size});
        g_assert(engine->driver->siblings->len == 0);
        state_free(driver_leave(engine->driver));
    }
    return 0;
}
