#include "client/lib/api/base.h"
#include "worker/state/access.h"

#include <inttypes.h>

enum { MAX_ADDRESSES = 256, MAX_BYTES = WARREN_MAX_BITS / 8 };

/* One load or store, at each of the values of an address. */
struct transfer {
    struct warren_project *project;
    struct value address;
    uint64_t places[MAX_ADDRESSES];
    size_t place_count, size;
    bool is_little_endian;
    struct warren_expr *data; /* bound */
};

static struct warren_error *check_range(const struct warren_project *project, uint64_t address,
                                        uint64_t size) {
    uint64_t end =
        warren_project_bits(project) < 64 ? UINT64_C(1) << warren_project_bits(project) : PRIVATE_BASE;
    if (address < end && size <= end - address) return NULL;
    return api_error(WARREN_ERROR_EXECUTION, "0x%" PRIx64 " is outside the guest's memory",
                     MAX(address, end));
}

/* A word is kept whole, which gives simpler terms. */
static unsigned unit_of(const struct machine *machine, size_t size, bool is_little_endian) {
    return size <= sizeof(uint64_t) && is_little_endian != machine->arch->big_endian ? (unsigned)size : 1;
}

/* The offset in memory of the unit that begins at bit `bit`. */
static size_t offset_of(size_t bit, unsigned unit, size_t size, bool is_little_endian) {
    return is_little_endian ? bit / 8 : size - unit - bit / 8;
}

struct warren_expr *memory_read(struct warren_project *project, uint64_t address, size_t size,
                                bool is_little_endian) {
    struct machine *machine = &project->driver->machine;
    unsigned unit = unit_of(machine, size, is_little_endian);
    struct warren_expr *data = expr_allocate(project, size * 8);
    for (size_t filled = 0; filled < data->width;) {
        struct value piece =
            access_peek(machine, address + offset_of(filled, unit, size, is_little_endian), unit);
        expr_append(data, &filled, value_expr(machine->pool, piece, unit * 8));
    }
    return data;
}

static struct value is_at(const struct transfer *transfer, size_t index) {
    if (transfer->place_count == 1) return value_of(1);
    return value_eq(transfer->project->pool, transfer->address, value_of(transfer->places[index]));
}

static void load(struct machine *machine, void *context) {
    struct transfer *transfer = context;
    for (size_t i = 0; i < transfer->place_count; i++) {
        uint64_t place = transfer->places[i];
        for (uint64_t mapped; (mapped = access_extent(machine, place, transfer->size, 0)) < transfer->size;)
            if (!access_invent_page(machine, place + mapped))
                machine_fail(machine, "nothing is mapped at 0x%" PRIx64, place + mapped);
    }
    transfer->data =
        memory_read(transfer->project, transfer->places[0], transfer->size, transfer->is_little_endian);
    for (size_t i = 1; i < transfer->place_count; i++) {
        g_autoptr(warren_expr) there =
            memory_read(transfer->project, transfer->places[i], transfer->size, transfer->is_little_endian);
        const struct expr *is_there = value_expr(machine->pool, is_at(transfer, i), 1);
        for (size_t limb = 0; limb < limb_count(there->width); limb++)
            transfer->data->limbs[limb] =
                expr_ite(machine->pool, is_there, there->limbs[limb], transfer->data->limbs[limb]);
    }
}

/* Code may be stored there, as in angr. */
static void map_missing(struct machine *machine, uint64_t address, uint64_t size) {
    for (uint64_t page = page_floor(address); page < address + size; page += PAGE_BYTES)
        if (!access_region_at(machine, page))
            access_map(machine, (struct region){page, page + PAGE_BYTES,
                                                .permissions = PERMIT_READ | PERMIT_WRITE | PERMIT_EXECUTE});
}

static void store(struct machine *machine, void *context) {
    const struct transfer *transfer = context;
    unsigned unit = unit_of(machine, transfer->size, transfer->is_little_endian);
    for (size_t i = 0; i < transfer->place_count; i++) {
        map_missing(machine, transfer->places[i], transfer->size);
        struct value is_there = is_at(transfer, i);
        for (size_t bit = 0; bit < transfer->data->width; bit += unit * 8) {
            uint64_t address =
                transfer->places[i] + offset_of(bit, unit, transfer->size, transfer->is_little_endian);
            struct value piece = value_of_expr(expr_bits(transfer->data, bit, unit * 8));
            access_poke(machine, address, unit,
                        value_ite(machine->pool, is_there, piece, access_peek(machine, address, unit)));
        }
    }
}

static struct warren_error *find_places(struct transfer *transfer, struct warren_state *state,
                                        struct warren_expr *address) {
    API_TRY(expr_import_word(&transfer->address, state, address));
    transfer->places[0] = transfer->address.bits;
    transfer->place_count = 1;
    if (!transfer->address.expr) return NULL;
    g_autoptr(warren_expr) bound = expr_wrap(state->project, transfer->address.expr);
    g_autoptr(GPtrArray) values = NULL;
    API_TRY(state_solutions(&values, state, bound, MAX_ADDRESSES + 1));
    if (values->len > MAX_ADDRESSES)
        return api_error(WARREN_ERROR_VALUE, "the address has more than %d values", MAX_ADDRESSES);
    transfer->place_count = values->len;
    for (unsigned i = 0; i < values->len; i++)
        transfer->places[i] = ((const struct warren_expr *)values->pdata[i])->limbs[0]->parameter;
    return NULL;
}

/* `address` is NULL if the place is `number`. */
static struct warren_error *prepare(struct transfer *transfer, struct warren_state *state,
                                    struct warren_expr *address, uint64_t number, size_t size,
                                    enum warren_endness endness) {
    API_NOT_NULL(state);
    API_REQUIRE(size && size <= MAX_BYTES, "a load or a store has 1 to %d bytes", MAX_BYTES);
    API_REQUIRE((unsigned)endness <= WARREN_GUEST_ENDIAN, "there is no such byte order");
    transfer->project = state->project;
    transfer->size = size;
    transfer->is_little_endian = endness == WARREN_GUEST_ENDIAN
                                     ? !warren_project_is_big_endian(state->project)
                                     : endness == WARREN_LITTLE_ENDIAN;
    transfer->places[0] = number;
    transfer->place_count = 1;
    if (address) API_TRY(find_places(transfer, state, address));
    for (size_t i = 0; i < transfer->place_count; i++)
        API_TRY(check_range(state->project, transfer->places[i], size));
    return NULL;
}

static struct warren_error *load_from(struct warren_expr **value, struct warren_state *state,
                                      struct warren_expr *address, uint64_t number, size_t size,
                                      enum warren_endness endness) {
    struct transfer transfer = {0};
    API_NOT_NULL(value);
    API_TRY(prepare(&transfer, state, address, number, size, endness));
    uint32_t variables = state->state->variable_count;
    API_TRY(state_act(state, load, &transfer));
    if (state->state->variable_count != variables) state_note_change(state, ASSUMES_CHANGED);
    *value = expr_unbind(state, transfer.data);
    return NULL;
}

static struct warren_error *store_to(struct warren_state *state, struct warren_expr *address, uint64_t number,
                                     struct warren_expr *value, enum warren_endness endness) {
    struct transfer transfer = {0};
    API_REQUIRE(value && value->width % 8 == 0, "what is stored must be an expression of whole bytes");
    API_TRY(prepare(&transfer, state, address, number, value->width / 8, endness));
    g_autoptr(warren_expr) bound = NULL;
    API_TRY(expr_bind(&bound, state, value));
    transfer.data = bound;
    API_TRY(state_act(state, store, &transfer));
    state_note_change(state, ASSUMES_CHANGED);
    return NULL;
}

struct warren_error *warren_memory_load(struct warren_expr **value, struct warren_state *state,
                                        uint64_t address, size_t size, enum warren_endness endness) {
    return load_from(value, state, NULL, address, size, endness);
}

struct warren_error *warren_memory_load_at(struct warren_expr **value, struct warren_state *state,
                                           struct warren_expr *address, size_t size,
                                           enum warren_endness endness) {
    API_NOT_NULL(address);
    return load_from(value, state, address, 0, size, endness);
}

struct warren_error *warren_memory_store(struct warren_state *state, uint64_t address,
                                         struct warren_expr *value, enum warren_endness endness) {
    return store_to(state, NULL, address, value, endness);
}

struct warren_error *warren_memory_store_at(struct warren_state *state, struct warren_expr *address,
                                            struct warren_expr *value, enum warren_endness endness) {
    API_NOT_NULL(address);
    return store_to(state, address, 0, value, endness);
}

struct warren_error *warren_memory_store_bytes(struct warren_state *state, uint64_t address, const void *data,
                                               size_t size) {
    API_NOT_NULL(state);
    if (!size) return NULL;
    g_autoptr(warren_expr) value = NULL;
    API_TRY(warren_expr_bytes(&value, state->project, data, size));
    return warren_memory_store(state, address, value, WARREN_BIG_ENDIAN);
}

struct warren_error *warren_memory_map_region(struct warren_state *state, uint64_t address, uint64_t size,
                                              unsigned permissions) {
    API_NOT_NULL(state);
    API_REQUIRE(size, "the region is empty");
    API_REQUIRE(permissions <= (WARREN_READ | WARREN_WRITE | WARREN_EXECUTE),
                "there are no such permissions");
    API_TRY(check_range(state->project, address, size));
    memory_map(&state->state->memory, (struct region){page_floor(address), page_ceiling(address + size),
                                                      .permissions = (uint8_t)permissions});
    state_note_change(state, ASSUMES_CHANGED);
    return NULL;
}

struct warren_error *warren_memory_permissions(unsigned *permissions, struct warren_state *state,
                                               uint64_t address) {
    API_NOT_NULL(permissions);
    API_NOT_NULL(state);
    API_TRY(check_range(state->project, address, 1));
    const struct region *region = memory_region_at(&state->state->memory, address);
    if (!region) return api_error(WARREN_ERROR_EXECUTION, "nothing is mapped at 0x%" PRIx64, address);
    *permissions = region->permissions;
    return NULL;
}
