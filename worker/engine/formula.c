#include "worker/engine/formula.h"

#include "worker/linux/kernel.h"
#include "worker/linux/layout.h"
#include "worker/state/call.h"
#include "worker/state/driver.h"

static struct value data_byte(struct machine *machine, const struct formula *data, uint32_t index) {
    if (data->kind == FORMULA_TEXT) return value_of((uint8_t)data->text[index]);
    struct driver *driver = driver_of(machine);
    return driver_variable(driver, driver_symbol(driver, data->text, data->size) + index);
}

static struct value data_value(struct machine *machine, const struct formula *data) {
    struct value value = data->size ? data_byte(machine, data, 0) : value_of(0);
    for (uint32_t i = 1; i < data->size; i++)
        value = value_concat(machine->pool, data_byte(machine, data, i), 8, value, i * 8);
    return value;
}

static void store_data(struct machine *machine, uint64_t address, const struct formula *data) {
    for (uint32_t i = 0; i < data->size; i++)
        access_poke(machine, address + i, 1, data_byte(machine, data, i));
}

// NOLINTBEGIN(misc-no-recursion): the parser limits the size of a formula
/* The guest has not made this access, so a bad one is no crash of the guest's. */
static uint64_t address_of(struct machine *machine, const struct formula *memory, uint32_t size) {
    uint64_t address = machine_concretize(machine, formula_value(machine, memory->left));
    if (access_extent(machine, address, size, 0) != size)
        machine_fail(machine, "an option names memory that is not mapped");
    return address;
}

static struct value memory_holds_data(struct machine *machine, const struct formula *memory,
                                      const struct formula *data) {
    uint64_t address = address_of(machine, memory, data->size);
    struct value same = value_of(1);
    for (uint32_t i = 0; i < data->size; i++)
        same = value_and(
            machine->pool, same,
            value_eq(machine->pool, access_peek(machine, address + i, 1), data_byte(machine, data, i)));
    return same;
}

static struct value operation_value(struct machine *machine, const struct formula *formula) {
    bool is_equality = formula->operation == OP_EQ || formula->operation == OP_NE;
    if (is_equality && formula->left->kind == FORMULA_MEMORY && formula_is_data(formula->right)) {
        struct value same = memory_holds_data(machine, formula->left, formula->right);
        return formula->operation == OP_EQ ? same : value_not(machine->pool, same);
    }
    struct value left = formula_value(machine, formula->left);
    return value_apply(machine->pool, formula->operation, 64, left, formula_value(machine, formula->right));
}

static struct value new_copy(struct machine *machine, const struct formula *data) {
    uint64_t address = kernel_map(machine, page_ceiling(data->size + 1), PERMIT_READ | PERMIT_WRITE, 0);
    if (!address) machine_fail(machine, "there is no room for an option's data");
    store_data(machine, address, data);
    return value_of(address);
}

struct value formula_value(struct machine *machine, const struct formula *formula) {
    struct expr_pool *pool = machine->pool;
    switch (formula->kind) {
    case FORMULA_NUMBER: return value_of(layout_place(machine, formula->number));
    case FORMULA_REGISTER:
        return value_extract(pool, machine->registers[formula->number], 0, formula->size * 8);
    case FORMULA_ARGUMENT: return call_argument(machine, (unsigned)formula->number);
    case FORMULA_MEMORY:
        return access_peek(machine, address_of(machine, formula, formula->size), formula->size);
    case FORMULA_SYMBOL:
    case FORMULA_TEXT: return data_value(machine, formula);
    case FORMULA_POINTER: return new_copy(machine, formula->left);
    case FORMULA_SIGNED:
        return value_sext(pool, formula_value(machine, formula->left), formula->size * 8, 64);
    case FORMULA_OPERATION: return operation_value(machine, formula);
    case FORMULA_BOTH:
    case FORMULA_EITHER: break;
    }
    struct value left = formula_holds(machine, formula->left);
    if (value_is(left, formula->kind == FORMULA_EITHER)) return left;
    return value_combine(pool, formula->operation, left, formula_holds(machine, formula->right));
}

struct value formula_holds(struct machine *machine, const struct formula *formula) {
    return value_ne(machine->pool, formula_value(machine, formula), value_of(0));
}
// NOLINTEND(misc-no-recursion)

void formula_assign(struct machine *machine, const struct formula *target, const struct formula *source) {
    if (target->kind == FORMULA_MEMORY && formula_is_data(source)) {
        store_data(machine, address_of(machine, target, source->size), source);
        return;
    }
    struct value value = value_extract(machine->pool, formula_value(machine, source), 0, target->size * 8);
    if (target->kind == FORMULA_MEMORY)
        access_poke(machine, address_of(machine, target, target->size), target->size, value);
    else
        machine->registers[target->number] = value;
}
