#include "client/lib/api/base.h"

/* Bits of one slot, or else several whole ones. With no slots it is the instruction pointer. */
struct field {
    unsigned slot, slots;
    unsigned shift, width;
};

static bool find_vector(struct field *field, const struct arch *arch, const char *name, unsigned most) {
    *field = (struct field){0};
    for (; field->slots < most; field->slots++) {
        g_autofree char *lane = g_strdup_printf("%s.%u", name, field->slots);
        unsigned slot = arch_slot(arch, lane);
        if (slot == ARCH_NO_SLOT) break;
        if (!field->slots) field->slot = slot;
        field->width += 64;
    }
    return field->slots;
}

static bool find_part(struct field *field, const struct arch *arch, const char *name) {
    struct arch_part part = arch_part_named(arch, name);
    *field = (struct field){part.slot, 1, 0, part.size * 8U};
    return part.name;
}

/* The names that x86 has for the second byte of a register, and for the lower half of a vector. */
static bool find_x86_alias(struct field *field, const struct arch *arch, char *name) {
    if (g_str_has_prefix(name, "xmm")) {
        name[0] = 'y';
        return find_vector(field, arch, name, 2);
    }
    if (name[0] < 'a' || name[0] > 'd' || strcmp(name + 1, "h") != 0) return false;
    name[1] = 'l';
    bool is_found = find_part(field, arch, name);
    field->shift = 8;
    return is_found;
}

static struct warren_error *find_field(struct field *field, const struct warren_state *state,
                                       const char *given) {
    API_NOT_NULL(state);
    API_REQUIRE(given, "name is NULL");
    const struct arch *arch = state->project->driver->machine.arch;
    g_autofree char *name = g_ascii_strdown(given, -1);
    *field = (struct field){.width = arch->word_size * 8U};
    if (g_strv_contains((const char *[]){"ip", "pc", arch->word_size == 8 ? "rip" : "eip", NULL}, name))
        return NULL;
    const char *whole = g_str_equal(name, "sp")   ? arch->registers[arch->stack_pointer].name
                        : g_str_equal(name, "bp") ? arch->registers[arch->frame_pointer].name
                                                  : name;
    if (find_part(field, arch, whole) || find_vector(field, arch, name, EXPR_MAX_WIDTH / 64) ||
        find_x86_alias(field, arch, name))
        return NULL;
    return api_error(WARREN_ERROR_INPUT, "%s has no register \"%.40s\"", arch->name, given);
}

struct warren_error *warren_registers_load(struct warren_expr **value, struct warren_state *state,
                                           const char *name) {
    struct field field = {0};
    API_NOT_NULL(value);
    API_TRY(find_field(&field, state, name));
    const struct state *inner = state->state;
    if (!field.slots) {
        bool is_symbolic = inner->phase == PHASE_JUMPING || inner->phase == PHASE_UNCONSTRAINED;
        *value =
            expr_export_value(state, is_symbolic ? inner->operand : value_of(inner->address), field.width);
        return NULL;
    }
    struct expr_pool *pool = state->project->pool;
    struct warren_expr *bound = expr_allocate(state->project, field.width);
    unsigned width = field.width / field.slots;
    size_t filled = 0;
    for (unsigned i = 0; i < field.slots; i++)
        expr_append(bound, &filled,
                    value_expr(pool,
                               value_extract(pool, inner->registers[field.slot + i], field.shift, width),
                               width));
    *value = expr_unbind(state, bound);
    return NULL;
}

static struct value with_bits(struct expr_pool *pool, struct value old, unsigned size, unsigned shift,
                              const struct expr *bits) {
    const struct expr *whole = value_expr(pool, old, size * 8);
    unsigned end = shift + bits->width;
    if (shift) bits = expr_concat(pool, bits, expr_extract(pool, whole, 0, shift));
    if (end < whole->width)
        bits = expr_concat(pool, expr_extract(pool, whole, end, whole->width - end), bits);
    return value_of_narrowest(bits);
}

struct warren_error *warren_registers_store(struct warren_state *state, const char *name,
                                            struct warren_expr *value) {
    struct field field = {0};
    const struct expr *term = NULL;
    API_TRY(find_field(&field, state, name));
    API_TRY(expr_import(&term, state, value, field.width));
    struct expr_pool *pool = state->project->pool;
    if (!field.slots) state_jump(state->state, value_of_narrowest(term));
    for (unsigned i = 0; i < field.slots; i++) {
        unsigned slot = field.slot + i, width = field.width / field.slots;
        struct value *stored = &state->state->registers[slot];
        *stored = with_bits(pool, *stored, state->project->driver->machine.arch->registers[slot].size,
                            field.shift, expr_extract(pool, term, i * width, width));
    }
    state_note_change(state, ASSUMES_CHANGED);
    return NULL;
}

struct warren_error *warren_registers_store_value(struct warren_state *state, const char *name,
                                                  uint64_t value) {
    struct field field = {0};
    API_TRY(find_field(&field, state, name));
    g_autoptr(warren_expr) constant = NULL;
    API_TRY(warren_expr_bvv(&constant, state->project, value, field.width));
    return warren_registers_store(state, name, constant);
}
