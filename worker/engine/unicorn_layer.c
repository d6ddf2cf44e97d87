#include "worker/engine/unicorn.h"

#include "worker/engine/unicorn_guest.h"
#include "worker/state/access.h"
#include "worker/vex/lift.h"
#include "worker/vex/step_block.h"

#include <dlfcn.h>
#include <unicorn/unicorn.h>

#define UNICORN_LIBRARY "libunicorn.so." G_STRINGIFY(UC_API_MAJOR)

enum {
    MAX_PAGES = 128,  /* each costs more than the one before to map */
    WORTHWHILE = 100, /* blocks; after a shorter run Unicorn rests for as many */
    SHORT_REST = 2,
    SEEN_BLOCKS = 1024,
};

// clang-format off
#define FUNCTIONS(X)                                                                               \
    X(open) X(close) X(hook_add) X(mem_map_ptr) X(mem_unmap) X(reg_read) X(reg_write) X(emu_start) \
    X(emu_stop) X(context_alloc) X(context_save) X(context_restore) X(context_free)
// clang-format on

struct page_copy {
    uint64_t address;
    bool is_writable;
    uint8_t *bytes;
};

/* A block that may run. */
struct seen_block {
    uint64_t address, run;
    uint32_t size, instructions;
};

struct unicorn {
    struct engine *engine;
    const struct unicorn_guest *guest;
    void *library;                           /* NULL if it is missing */
#define X(name) __typeof__(uc_##name) *name; // NOLINT(bugprone-macro-parentheses): a declaration
    FUNCTIONS(X)
#undef X
    uc_engine *emulator;
    uc_context *fresh;
    struct step_cache *flag_code;

    GHashTable *lengths; /* address -> the length of a trusted instruction, or 0 */
    uint64_t code_stamp; /* of the memory that those are from */
    struct page_copy pages[MAX_PAGES];
    unsigned page_count;

    /* The run in progress. */
    uint64_t run, blocks, limit, instructions, until;
    bool has_stopped;
    uint64_t stop_address;
    struct seen_block seen[SEEN_BLOCKS];
};

/* The host is little-endian, so a word serves for registers of any size. */
static uint64_t read_register(const struct unicorn *unicorn, int number) {
    uint64_t bits = 0;
    unicorn->reg_read(unicorn->emulator, number, &bits);
    return bits;
}

/* Unicorn's addresses are even in Thumb code too. */
static uint64_t code_address(const struct unicorn *unicorn, uint64_t address) {
    int status = unicorn->guest->thumb_status;
    return status ? address | (read_register(unicorn, status) >> 5 & 1) : address;
}

/* ---- Which code it may run ---- */

static size_t trusted_length(struct unicorn *unicorn, uint64_t address) {
    struct driver *driver = unicorn->engine->driver;
    if (unicorn->code_stamp != driver->state->memory.code_stamp) g_hash_table_remove_all(unicorn->lengths);
    unicorn->code_stamp = driver->state->memory.code_stamp;
    const struct region *region = access_region_at(&driver->machine, address);
    if (!region || region->permissions & PERMIT_WRITE) return 0;
    gpointer known = NULL;
    if (g_hash_table_lookup_extended(unicorn->lengths, GSIZE_TO_POINTER(address), NULL, &known))
        return GPOINTER_TO_SIZE(known);
    size_t length = 0;
    g_autofree char *text = engine_disassemble(&driver->machine, address, &length);
    if (!text || !unicorn_trusts(unicorn->guest, text)) length = 0;
    g_hash_table_insert(unicorn->lengths, GSIZE_TO_POINTER(address), GSIZE_TO_POINTER(length));
    return length;
}

/* Its number of instructions, or 0 if it may not run. */
static uint32_t vet_block(struct unicorn *unicorn, uint64_t address, uint32_t size) {
    uint32_t count = 0;
    for (uint64_t at = address, length = 0; at < address + size; at += length, count++) {
        length = trusted_length(unicorn, at);
        if (!length || (!unicorn->until && engine_stops_step_at(unicorn->engine, at))) return 0;
    }
    return count;
}

static void enter_block(uc_engine *emulator, uint64_t address, uint32_t size, void *context) {
    struct unicorn *unicorn = context;
    address = code_address(unicorn, address);
    struct seen_block *seen = &unicorn->seen[(address ^ address >> 10) % SEEN_BLOCKS];
    if (seen->address != address || seen->run != unicorn->run || seen->size != size)
        *seen = (struct seen_block){address, unicorn->run, size, vet_block(unicorn, address, size)};
    if (unicorn->has_stopped) return;
    if (seen->instructions && unicorn->blocks < unicorn->limit) {
        unicorn->blocks++;
        unicorn->instructions += seen->instructions;
        return;
    }
    unicorn->has_stopped = true;
    unicorn->stop_address = address;
    unicorn->emu_stop(emulator);
}

/* ---- Memory ---- */

static struct page_view view_of(const struct unicorn *unicorn, uint64_t address, uint8_t spare[PAGE_BYTES]) {
    return memory_view(&unicorn->engine->driver->state->memory, address, spare);
}

static bool map_page(struct unicorn *unicorn, uint64_t address) {
    for (unsigned i = 0; i < unicorn->page_count; i++)
        if (unicorn->pages[i].address == address) return false;
    const struct region *region = access_region_at(&unicorn->engine->driver->machine, address);
    if (!region || !(region->permissions & PERMIT_READ) || unicorn->page_count == MAX_PAGES) return false;
    uint8_t spare[PAGE_BYTES];
    struct page_view view = view_of(unicorn, address, spare);
    if (page_next_symbolic(view, 0) < PAGE_BYTES) return false;
    struct page_copy *page = &unicorn->pages[unicorn->page_count];
    if (!page->bytes) page->bytes = g_aligned_alloc(1, PAGE_BYTES, PAGE_BYTES);
    memcpy(page->bytes, view.bytes, PAGE_BYTES);
    page->address = address;
    page->is_writable = region->permissions & PERMIT_WRITE;
    G_STATIC_ASSERT((int)UC_PROT_READ == PERMIT_READ && (int)UC_PROT_WRITE == PERMIT_WRITE &&
                    (int)UC_PROT_EXEC == PERMIT_EXECUTE);
    if (unicorn->mem_map_ptr(unicorn->emulator, address, PAGE_BYTES, region->permissions, page->bytes))
        return false;
    unicorn->page_count++;
    return true;
}

static bool miss_page(uc_engine *emulator G_GNUC_UNUSED, uc_mem_type type G_GNUC_UNUSED, uint64_t address,
                      int size G_GNUC_UNUSED, int64_t value G_GNUC_UNUSED, void *unicorn) {
    return map_page(unicorn, page_floor(address));
}

/* Unmapping also drops what Unicorn has translated. */
static void release_pages(struct unicorn *unicorn, bool keeps_changes) {
    for (const struct page_copy *page = unicorn->pages; page < unicorn->pages + unicorn->page_count; page++) {
        uint8_t spare[PAGE_BYTES];
        if (keeps_changes && page->is_writable &&
            memcmp(page->bytes, view_of(unicorn, page->address, spare).bytes, PAGE_BYTES) != 0)
            access_write(&unicorn->engine->driver->machine, page->address, page->bytes, PAGE_BYTES);
        unicorn->mem_unmap(unicorn->emulator, page->address, PAGE_BYTES);
    }
    unicorn->page_count = 0;
}

/* ---- Registers ---- */

/* Runs the code with `given` in the carrier, and returns what it leaves there. Only the flags may change. */
static struct value run_flag_code(struct unicorn *unicorn, const struct machine_code *code, uint64_t given) {
    struct driver *driver = unicorn->engine->driver;
    struct value *carrier = &driver->machine.registers[unicorn->guest->registers->slot], old = *carrier;
    uint64_t address = driver->machine.address, blocks = driver->state->block_count;
    uint64_t instructions = driver->instructions;
    struct step_shape shape = {0, code->bytes, code->size, .max_instructions = LIFT_MAX_INSTRUCTIONS};
    *carrier = value_of(given);
    step_cache_run(unicorn->flag_code, step_cache_get(unicorn->flag_code, &shape));
    struct value result = *carrier;
    *carrier = old;
    driver->machine.address = address;
    driver->state->block_count = blocks;
    driver->instructions = instructions;
    return result;
}

static struct value read_flags(struct unicorn *unicorn) {
    struct machine *machine = &unicorn->engine->driver->machine;
    struct value kept[ARCH_MAX_SLOTS];
    memcpy(kept, machine->registers, machine->arch->flag_count * sizeof *kept);
    struct value flags = run_flag_code(unicorn, &unicorn->guest->read_flags, 0);
    memcpy(machine->registers, kept, machine->arch->flag_count * sizeof *kept);
    return flags;
}

static bool is_concrete(const struct unicorn_guest *guest, const struct machine *machine) {
    for (unsigned slot = 0; slot < machine->arch->flag_count; slot++)
        if (machine->registers[slot].expr) return false;
    for (const struct unicorn_register *row = guest->registers; row->number; row++)
        if (machine->registers[row->slot].expr) return false;
    return guest->fixed_slot == ARCH_NO_SLOT || value_is(machine->registers[guest->fixed_slot],
                                                         machine->arch->registers[guest->fixed_slot].initial);
}

/* ---- A run ---- */

/* Returns whether it has stopped between two blocks, where its state is exact. */
static bool attempt(struct unicorn *unicorn, uint64_t flags, uint64_t limit) {
    const struct machine *machine = &unicorn->engine->driver->machine;
    unicorn->context_restore(unicorn->emulator, unicorn->fresh);
    for (const struct unicorn_register *row = unicorn->guest->registers; row->number; row++)
        unicorn->reg_write(unicorn->emulator, row->number, &machine->registers[row->slot].bits);
    unicorn->reg_write(unicorn->emulator, unicorn->guest->flags, &flags);
    unicorn->limit = limit;
    unicorn->blocks = unicorn->instructions = 0;
    unicorn->has_stopped = false;
    if (unicorn->emu_start(unicorn->emulator, machine->address,
                           arch_code_address(machine->arch, unicorn->until), 0, 0))
        return false;
    if (unicorn->has_stopped || !unicorn->until) return unicorn->has_stopped;
    unicorn->stop_address = code_address(unicorn, read_register(unicorn, unicorn->guest->program_counter));
    return unicorn->stop_address == unicorn->until;
}

/* Returns the number of blocks that the state has run. `until` is 0, or the end of the only instruction. */
static uint64_t run(struct unicorn *unicorn, uint64_t limit, uint64_t until) {
    struct driver *driver = unicorn->engine->driver;
    struct value status = read_flags(unicorn);
    if (status.expr) return 0;
    uint64_t flags = status.bits & unicorn->guest->flag_mask;
    unicorn->run++;
    unicorn->until = until;
    bool is_exact = attempt(unicorn, flags, limit);
    if (!is_exact && unicorn->blocks > 1) {
        release_pages(unicorn, false);
        is_exact = attempt(unicorn, flags, unicorn->blocks - 1);
    }
    is_exact &= unicorn->blocks > 0;
    release_pages(unicorn, is_exact);
    if (!is_exact) return 0;
    for (const struct unicorn_register *row = unicorn->guest->registers; row->number; row++)
        driver->machine.registers[row->slot] = value_of(read_register(unicorn, row->number));
    run_flag_code(unicorn, &unicorn->guest->write_flags,
                  read_register(unicorn, unicorn->guest->flags) & unicorn->guest->flag_mask);
    driver->machine.address = unicorn->stop_address;
    /* VEX would have cut the longest blocks, and a replay may run only about as many as the path has. */
    driver->state->block_count += MAX(unicorn->blocks, unicorn->instructions / (LIFT_MAX_INSTRUCTIONS / 2));
    driver->instructions += unicorn->instructions;
    unicorn->engine->unicorn_blocks += unicorn->blocks;
    return unicorn->blocks;
}

/* ---- Its life ---- */

static bool load(struct unicorn *unicorn) {
    unicorn->library = dlopen(UNICORN_LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
#define X(name) \
    if (!unicorn->library || !(unicorn->name = dlsym(unicorn->library, "uc_" #name))) return false;
    FUNCTIONS(X)
#undef X
    uc_hook hook = 0;
    return !unicorn->open(unicorn->guest->unicorn_arch, unicorn->guest->unicorn_mode, &unicorn->emulator) &&
           !unicorn->hook_add(unicorn->emulator, &hook, UC_HOOK_BLOCK, enter_block, unicorn, 1, 0) &&
           !unicorn->hook_add(unicorn->emulator, &hook, UC_HOOK_MEM_UNMAPPED, miss_page, unicorn, 1, 0) &&
           !unicorn->context_alloc(unicorn->emulator, &unicorn->fresh) &&
           !unicorn->context_save(unicorn->emulator, unicorn->fresh);
}

void unicorn_free(struct unicorn *unicorn) {
    if (!unicorn) return;
    if (unicorn->fresh) unicorn->context_free(unicorn->fresh);
    if (unicorn->emulator) unicorn->close(unicorn->emulator);
    if (unicorn->library) dlclose(unicorn->library);
    for (unsigned i = 0; i < MAX_PAGES; i++) g_aligned_free(unicorn->pages[i].bytes);
    step_cache_free(unicorn->flag_code);
    g_hash_table_unref(unicorn->lengths);
    g_free(unicorn);
}

/* NULL unless Unicorn may run the instruction that the state is at. The library may not be loaded yet. */
static struct unicorn *unicorn_for(struct engine *engine) {
    struct machine *machine = &engine->driver->machine;
    const struct unicorn_guest *guest = unicorn_guest_of(machine->arch);
    if (!guest || engine->driver->access_device || !is_concrete(guest, machine)) return NULL;
    if (!engine->unicorn) {
        engine->unicorn = g_new0(struct unicorn, 1);
        engine->unicorn->engine = engine;
        engine->unicorn->guest = guest;
        engine->unicorn->flag_code = step_cache_new(engine->driver);
        engine->unicorn->lengths = g_hash_table_new(NULL, NULL);
    }
    return trusted_length(engine->unicorn, machine->address) ? engine->unicorn : NULL;
}

static bool is_loaded(struct unicorn *unicorn) {
    return unicorn->fresh || (!unicorn->library && load(unicorn));
}

uint64_t unicorn_run_stretch(struct engine *engine, uint64_t blocks) {
    struct driver *driver = engine->driver;
    struct state *state = driver->state;
    /* A replay is a check on Unicorn too. */
    if (!driver_has_option(driver, OPTION_UNICORN) || driver->replay ||
        state->block_count < state->unicorn_block)
        return 0;
    struct unicorn *unicorn = unicorn_for(engine);
    if (!unicorn || engine_stops_step_at(engine, driver->machine.address)) return 0;
    if (!is_loaded(unicorn)) machine_fail(&driver->machine, "the option UNICORN needs " UNICORN_LIBRARY);
    uint64_t done = run(unicorn, blocks, 0);
    if (done < blocks)
        state->unicorn_block = state->block_count + (done < WORTHWHILE ? WORTHWHILE : SHORT_REST);
    return done;
}

bool unicorn_run_instruction(struct engine *engine) {
    struct unicorn *unicorn = unicorn_for(engine);
    uint64_t address = engine->driver->machine.address;
    return unicorn && is_loaded(unicorn) && run(unicorn, 1, address + trusted_length(unicorn, address));
}

static bool process(struct engine *engine) {
    const struct driver *driver = engine->driver;
    if (G_LIKELY(!driver->state->options)) return false;
    uint64_t blocks = driver->block_limit - driver->state->block_count;
    return blocks >= WORTHWHILE && unicorn_run_stretch(engine, blocks);
}

const struct layer unicorn_layer = {process, NULL};
