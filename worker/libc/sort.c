/* qsort and bsearch, which call the guest's comparison in the order that glibc does.
 *
 * Between comparisons their state is a frame on the guest's stack. A register that the comparison must
 * preserve points to it, so calls may nest, and a longjmp may leave them. */
#include "worker/libc/heap.h"
#include "worker/libc/runtime.h"

/* Each has 8 bytes. */
enum slot {
    SLOT_CALLER_STACK,
    SLOT_CALLER_REGISTER,
    SLOT_CALLER_LINK,
    SLOT_COMPARISON,
    SLOT_CONTEXT, /* qsort_r's last argument, or bsearch's key */
    SLOT_BASE,
    SLOT_COUNT,
    SLOT_SIZE,
    SLOT_LEFT, /* the next items of the two halves being merged, or bsearch's bounds */
    SLOT_RIGHT,
    SLOT_RUN, /* the run being merged: 1 is the whole array, and the halves of run n are 2n and 2n + 1 */
    SLOT_SPARE,
    SLOTS
};

static struct value *frame_register(struct machine *machine) {
    const struct arch_calls *calls = &machine->arch->calls;
    return &machine->registers[calls->saved[0]];
}
static uint64_t slot_address(struct machine *machine, enum slot slot) {
    return summary_pointer(machine, *frame_register(machine)) + slot * UINT64_C(8);
}
static struct value get_value(struct machine *machine, enum slot slot) {
    return value_extract(machine->pool, access_load(machine, value_of(slot_address(machine, slot)), 8), 0,
                         word_bits(machine));
}
static uint64_t get(struct machine *machine, enum slot slot) {
    return machine_concretize(machine, get_value(machine, slot));
}
static void set(struct machine *machine, enum slot slot, struct value value) {
    access_store(machine, value_of(slot_address(machine, slot)), 8, value);
}

/* `first` is the number of the argument that points to the array. Its count, size and comparison follow. */
static void open_frame(struct machine *machine, unsigned first, struct value context) {
    struct value stack = machine->registers[machine->arch->stack_pointer], kept = *frame_register(machine);
    *frame_register(machine) = value_of(machine_concretize(machine, stack) - SLOTS * UINT64_C(8));
    set(machine, SLOT_CALLER_STACK, stack);
    set(machine, SLOT_CALLER_REGISTER, kept);
    if (machine->arch->calls.link != ARCH_NO_SLOT)
        set(machine, SLOT_CALLER_LINK, call_return_address(machine));
    set(machine, SLOT_CONTEXT, context);
    set(machine, SLOT_BASE, value_of(argument_pointer(machine, first)));
    set(machine, SLOT_COUNT, value_of(machine_concretize(machine, call_argument(machine, first + 1))));
    set(machine, SLOT_SIZE, value_of(machine_concretize(machine, call_argument(machine, first + 2))));
    set(machine, SLOT_COMPARISON, call_argument(machine, first + 3));
}

static void close_frame(struct machine *machine, uint64_t result) {
    if (machine->arch->calls.link != ARCH_NO_SLOT)
        machine->registers[machine->arch->calls.link] = get_value(machine, SLOT_CALLER_LINK);
    machine->registers[machine->arch->stack_pointer] = get_value(machine, SLOT_CALLER_STACK);
    *frame_register(machine) = get_value(machine, SLOT_CALLER_REGISTER);
    call_return(machine, value_of(result));
}

static void call_comparison(struct machine *machine, struct value a, struct value b, enum continuation then) {
    struct value arguments[] = {a, b, get_value(machine, SLOT_CONTEXT)};
    machine->registers[machine->arch->stack_pointer] = *frame_register(machine);
    call_enter(machine, get_value(machine, SLOT_COMPARISON), arguments, G_N_ELEMENTS(arguments),
               runtime_continuation(machine, then));
}

static bool comparison_holds(struct machine *machine, enum operation operation) {
    struct value order = machine->registers[machine->arch->calls.result];
    return machine_decide(machine, value_apply(machine->pool, operation, 32, order, value_of(0)));
}

static uint64_t item(struct machine *machine, uint64_t index) {
    return get(machine, SLOT_BASE) + index * get(machine, SLOT_SIZE);
}

struct run {
    uint64_t start, middle, end;
};

static struct run run_of(struct machine *machine, uint64_t number) {
    uint64_t start = 0, count = get(machine, SLOT_COUNT);
    for (unsigned level = g_bit_storage(number) - 1; level-- > 0;) {
        bool is_right = number >> level & 1;
        start += is_right ? count / 2 : 0;
        count = is_right ? count - count / 2 : count / 2;
    }
    return (struct run){start, start + count / 2, start + count};
}

static void compare_heads(struct machine *machine) {
    call_comparison(machine, value_of(item(machine, get(machine, SLOT_LEFT))),
                    value_of(item(machine, get(machine, SLOT_RIGHT))), CONTINUE_SORTING);
}

/* Goes on from a run that is sorted, or from one that is still to be split. */
static void next_merge(struct machine *machine, uint64_t number, bool is_sorted) {
    while (!is_sorted || number % 2 == 0) {
        if (is_sorted) number++;
        struct run run = run_of(machine, number);
        is_sorted = run.end - run.start <= 1;
        if (!is_sorted) number *= 2;
    }
    if (number == 1) {
        heap_free(machine, get(machine, SLOT_SPARE));
        close_frame(machine, 0);
        return;
    }
    struct run run = run_of(machine, number / 2);
    set(machine, SLOT_RUN, value_of(number / 2));
    set(machine, SLOT_LEFT, value_of(run.start));
    set(machine, SLOT_RIGHT, value_of(run.middle));
    compare_heads(machine);
}

void sort_go_on_merging(struct machine *machine) {
    enum slot taken = comparison_holds(machine, OP_SLE) ? SLOT_LEFT : SLOT_RIGHT;
    struct run run = run_of(machine, get(machine, SLOT_RUN));
    uint64_t size = get(machine, SLOT_SIZE), spare = get(machine, SLOT_SPARE);
    uint64_t merged = get(machine, SLOT_LEFT) - run.start + get(machine, SLOT_RIGHT) - run.middle;
    access_copy(machine, spare + merged++ * size, item(machine, get(machine, taken)), size);
    set(machine, taken, value_of(get(machine, taken) + 1));
    uint64_t left = get(machine, SLOT_LEFT);
    if (left < run.middle && get(machine, SLOT_RIGHT) < run.end) {
        compare_heads(machine);
        return;
    }
    summary_check(machine, item(machine, run.start), value_of((run.end - run.start) * size), PERMIT_WRITE);
    access_copy(machine, item(machine, run.start + merged), item(machine, left), (run.middle - left) * size);
    access_copy(machine, item(machine, run.start), spare, merged * size);
    next_merge(machine, get(machine, SLOT_RUN), true);
}

static void sort(struct machine *machine, struct value context) {
    open_frame(machine, 0, context);
    uint64_t spare = heap_allocate(machine, summary_array_size(machine, 1));
    if (!spare) summary_decline(machine, "sorting an array as large as this");
    set(machine, SLOT_SPARE, value_of(spare));
    next_merge(machine, 1, false);
}

static void run_qsort(struct machine *machine) { sort(machine, value_of(0)); }
static void run_qsort_r(struct machine *machine) { sort(machine, call_argument(machine, 4)); }

static void probe(struct machine *machine, uint64_t low, uint64_t high) {
    set(machine, SLOT_LEFT, value_of(low));
    set(machine, SLOT_RIGHT, value_of(high));
    if (low >= high)
        close_frame(machine, 0);
    else
        call_comparison(machine, get_value(machine, SLOT_CONTEXT), value_of(item(machine, (low + high) / 2)),
                        CONTINUE_SEARCHING);
}

void sort_go_on_searching(struct machine *machine) {
    uint64_t low = get(machine, SLOT_LEFT), high = get(machine, SLOT_RIGHT), middle = (low + high) / 2;
    if (comparison_holds(machine, OP_EQ))
        close_frame(machine, item(machine, middle));
    else if (comparison_holds(machine, OP_SLT))
        probe(machine, low, middle);
    else
        probe(machine, middle + 1, high);
}

static void run_bsearch(struct machine *machine) {
    open_frame(machine, 1, call_argument(machine, 0));
    probe(machine, 0, get(machine, SLOT_COUNT));
}

const struct summary sort_summaries[] = {
    {"qsort", run_qsort},
    {"qsort_r", run_qsort_r},
    {"bsearch", run_bsearch},
    {0},
};
