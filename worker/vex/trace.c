#include "worker/vex/trace.h"

#include "worker/vex/decoder.h"
#include "worker/vex/interpreter.h"
#include "worker/vex/trace_ir.h"
#include "worker/vex/trace_layout.h"

#include <sys/mman.h>

enum {
    MAX_STEPS = 32,
    MAX_OPS = 300,
    LOOP_OPS = 120, /* a loop is unrolled until it has this many */
    CODE_BYTES = 32 << 20,
    MAX_TRACE_BYTES = 120 << 10,
    MAX_FAILURES = 32,
    FICKLE = 64,
    REST = 200000, /* runs of a block for which a trace that gets nowhere is left alone */
};

struct trace {
    struct tracer *tracer;
    const uint8_t *code;
    uint64_t stamp; /* of a memory known to hold all its blocks; 0 while others must not go on to it */
    struct trace_step *steps;
    size_t step_count;
    unsigned failures; /* in a row */
};

struct tracer {
    struct driver *driver;
    struct arena *arena;
    struct recent_blocks *recent;
    int32_t heat;
    uint8_t *code; /* NULL until the first trace */
    size_t used;
    const struct trace_exit *last_exit;
};

struct tracer *tracer_new(struct driver *driver, struct arena *arena, struct recent_blocks *recent) {
    struct tracer *tracer = g_new(struct tracer, 1);
    *tracer = (struct tracer){driver, arena, recent, .heat = TRACE_HEAT};
    memcpy(driver->workspace + TRACE_DRIVER_OFFSET, &driver, sizeof driver);
    return tracer;
}

void tracer_free(struct tracer *tracer) {
    if (tracer->code) munmap(tracer->code, CODE_BYTES);
    g_free(tracer);
}

void tracer_forget(struct tracer *tracer) { tracer->used = 0; }
void tracer_set_heat(struct tracer *tracer, int32_t heat) { tracer->heat = heat; }
int32_t tracer_warmup(const struct tracer *tracer) { return tracer->heat ? tracer->heat : INT32_MAX; }

/* VEX's code wants the guest state in rbp and an aligned stack, keeps no register, and ends with a jump. */
static __attribute__((naked, noinline)) void enter(G_GNUC_UNUSED void *workspace,
                                                   G_GNUC_UNUSED const void *code) {
    __asm__("push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15; push %rax;"
            "mov %rdi, %rbp; jmp *%rsi");
}

static __attribute__((naked)) void leave(void) {
    __asm__("pop %rax; pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret");
}

static bool has_room_for(const struct driver *driver, uint64_t blocks) {
    return driver->state->block_count + blocks < driver->block_limit;
}

static struct trace *trace_after(struct trace_exit *exit) {
    struct op *op = exit->op;
    if (op->code == CODE_JUMP) return exit->next = op->link ? op->link->trace : NULL;
    /* A register can be symbolic when the trace has left at once. A temporary is not, whatever its slot says.
     */
    if (op->code != CODE_JUMP_TO || (op->a->expr && !exit->temporaries)) return NULL;
    const struct block *block = *recent_block(exit->trace->tracer->recent, op->a->bits, 0);
    return block && block->address == op->a->bits ? block->trace : NULL;
}

/* Takes the jump at which a trace has left, if that leads to another. */
static const void *follow(uint8_t *workspace, void *taken) {
    struct driver *driver = (void *)(workspace - offsetof(struct driver, workspace));
    struct trace_exit *exit = taken;
    uint64_t stamp = driver->state->memory.code_stamp;
    const struct trace *next = exit->next && exit->next->stamp == stamp ? exit->next : trace_after(exit);
    if (!next || next->stamp != stamp || !has_room_for(driver, exit->blocks + 1 + next->step_count)) {
        exit->trace->tracer->last_exit = exit;
        return (const void *)leave;
    }
    exit->trace->failures = 0;
    exit->op->taken++;
    driver->state->block_count += exit->blocks + 1;
    driver->instructions += exit->instructions + exit->op->instructions;
    return next->code;
}

/* The jump that the block has mostly been left by; NULL if a trace cannot go through it. */
static struct op *usual_jump(const struct tracer *tracer, struct block *block) {
    struct op *usual = NULL;
    for (struct op *op = block->ops; op < block->ops + block->op_count; op++) {
        if (!trace_ir_supports(op, tracer->driver)) return NULL;
        if ((op->code == CODE_JUMP || op->code == CODE_JUMP_TO) && (!usual || op->taken > usual->taken))
            usual = op;
    }
    return usual && usual->link && usual->link->chain_stamp == tracer->driver->state->memory.code_stamp
               ? usual
               : NULL;
}

static size_t choose_steps(const struct tracer *tracer, struct block *head,
                           struct trace_step steps[MAX_STEPS]) {
    size_t count = 0, ops = 0;
    for (struct block *block = head; count < MAX_STEPS && ops < MAX_OPS; block = steps[count++].jump->link) {
        if (count && (block == head ? ops >= LOOP_OPS || count >= MAX_STEPS / 2 : block->trace != NULL))
            break;
        steps[count] = (struct trace_step){block, usual_jump(tracer, block)};
        if (!steps[count].jump) break;
        ops += block->op_count;
        /* A guess at its target would mostly cost the processor a second wrong prediction. */
        if (steps[count].jump->code == CODE_JUMP_TO && steps[count].jump->fickleness > FICKLE)
            return count + 1;
    }
    return count;
}

struct compilation {
    struct tracer *tracer;
    struct trace *trace;
    int size;
};

static bool generate(void *context) {
    struct compilation *compilation = context;
    struct tracer *tracer = compilation->tracer;
    struct trace *trace = compilation->trace;
    IRSB *ir = trace_ir_build(trace->steps, trace->step_count, tracer->driver, trace, tracer->arena);
    VexTranslateArgs arguments = {.arch_guest = VexArchAMD64,
                                  .arch_host = VexArchAMD64,
                                  .archinfo_host.endness = VexEndnessLE,
                                  .host_bytes = tracer->code + tracer->used,
                                  .host_bytes_size = MAX_TRACE_BYTES / 2,
                                  .host_bytes_used = &compilation->size,
                                  .disp_cp_xassisted = (const void *)follow};
    VexTranslateResult result = {.offs_profInc = -1};
    LibVEX_Codegen(&arguments, &result, ir, VexRegUpdSpAtMemAccess);
    if (result.status != VexTransOK) return false;
    compilation->size = (int)trace_lay_out(arguments.host_bytes, compilation->size, follow);
    return true;
}

/* Code is never writable and executable at once. */
static bool protect(const struct tracer *tracer, int protection) {
    return mprotect(tracer->code + page_floor(tracer->used), MAX_TRACE_BYTES + PAGE_BYTES, protection) == 0;
}

static struct trace *compile(struct tracer *tracer, struct block *head) {
    struct trace_step steps[MAX_STEPS];
    size_t count = choose_steps(tracer, head, steps);
    if (count == 0 || tracer->used + MAX_TRACE_BYTES + PAGE_BYTES > CODE_BYTES) return NULL;
    if (!tracer->code) {
        void *code = mmap(NULL, CODE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (code == MAP_FAILED) return NULL;
        tracer->code = code;
    }
    struct trace *trace = ARENA_NEW(tracer->arena, struct trace, 1);
    *trace = (struct trace){tracer,
                            tracer->code + tracer->used + LibVEX_evCheckSzB(VexArchAMD64),
                            head->chain_stamp,
                            arena_copy(tracer->arena, steps, count * sizeof *steps),
                            count,
                            0};
    struct compilation compilation = {tracer, trace, 0};
    bool is_generated = protect(tracer, PROT_READ | PROT_WRITE) && decoder_use_vex(generate, &compilation);
    if (!protect(tracer, PROT_READ | PROT_EXEC) || !is_generated) return NULL;

    tracer->used += ((size_t)compilation.size + 63) & ~(size_t)63;
    for (size_t i = 1; i < count; i++)
        if (steps[i].block != head) steps[i].block->warmup = tracer->heat;
    tracer->driver->traces++;
    return trace;
}

static bool is_current(struct trace *trace, uint64_t stamp) {
    for (size_t i = 0; trace->stamp != stamp && i < trace->step_count; i++)
        if (trace->steps[i].block->chain_stamp != stamp) return false;
    trace->stamp = stamp;
    return true;
}

static bool has_advanced(const struct trace_exit *exit) {
    return exit->blocks || exit->op->code == CODE_JUMP || exit->op->code == CODE_JUMP_TO;
}

static void note_failure(struct trace *trace, const struct trace_exit *exit) {
    struct block *head = trace->steps->block;
    if (exit && exit->hasty && exit->hasty->meets_shadows) {
        head->trace = NULL; /* to be compiled again, with that access checking its bytes */
        head->warmup = MAX_FAILURES;
        trace->stamp = 0;
    } else if ((!exit || !has_advanced(exit)) && ++trace->failures >= MAX_FAILURES) {
        trace->failures = 0;
        head->warmup = REST;
        trace->stamp = 0;
    }
}

struct op *tracer_run(struct tracer *tracer, struct block **block) {
    struct driver *driver = tracer->driver;
    struct block *head = *block;
    head->warmup = 0;
    if (!head->trace && tracer->heat) head->trace = compile(tracer, head);
    struct trace *trace = head->trace;
    if (!trace) head->warmup = tracer->heat ? REST : INT32_MAX;
    if (!trace || !has_room_for(driver, trace->step_count)) return head->ops;
    if (!is_current(trace, driver->state->memory.code_stamp)) {
        note_failure(trace, NULL);
        return head->ops;
    }

    enter(driver->workspace, trace->code);
    const struct trace_exit *exit = tracer->last_exit;
    driver->state->block_count += exit->blocks;
    driver->instructions += exit->instructions;
    for (uint64_t left = exit->temporaries; left; left &= left - 1)
        driver->frame[ARCH_MAX_SLOTS + __builtin_ctzll(left)].expr = NULL;
    if (has_advanced(exit)) exit->trace->failures = 0;
    if (exit->hasty || !has_advanced(exit)) note_failure(exit->trace, exit);
    *block = exit->block;
    return exit->op;
}
