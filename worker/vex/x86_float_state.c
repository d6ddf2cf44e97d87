/* The control words of the x87 and SSE, and the instructions that save and restore all their registers. */
#include "worker/arch/x86_family.h"
#include "worker/state/access.h"
#include "worker/state/float_flags.h"
#include "worker/vex/algebra.h"
#include "worker/vex/x86_extended.h"
#include "worker/vex/x86_lift.h"

#include <signal.h>
#include <string.h>

enum { STACK_DEPTH = 8, CONDITION_CODES = 0x4700, TOP_SHIFT = 11 };
enum { X87_ROUNDING_SHIFT = 10, X87_DEFAULT = 0x37f, SSE_ROUNDING_SHIFT = 13 };
#define EXCEPTIONS_DO_NOT_TRAP "float exceptions do not trap"

/* An image of the registers in memory. Restoring one changes the machine's registers only at the end, when
 * nothing can fault or fork any more. */
struct image {
    struct machine *machine;
    struct algebra in;
    struct value address;
    struct value slots[ARCH_MAX_SLOTS];
};

static void open_image(struct image *image, struct machine *machine, struct value address) {
    image->machine = machine;
    image->in = algebra_running(machine);
    image->address = address;
    memcpy(image->slots, machine->registers, machine->arch->register_count * sizeof *image->slots);
}

static struct value close_image(const struct image *image) {
    memcpy(image->machine->registers, image->slots,
           image->machine->arch->register_count * sizeof *image->slots);
    return value_of(0);
}

static struct value place(const struct image *image, unsigned offset) {
    return value_add(image->in.pool, 8 * image->machine->arch->word_size, image->address, value_of(offset));
}

static struct value get(const struct image *image, unsigned offset, unsigned size) {
    return access_load(image->machine, place(image, offset), size);
}

static void put(const struct image *image, unsigned offset, unsigned size, struct value data) {
    access_store(image->machine, place(image, offset), size, data);
}

static void assume_unless(const struct image *image, term bits, uint64_t mask, uint64_t usual,
                          const char *assumption) {
    if (machine_admits(image->machine,
                       term_with(image->in, OP_NE, 32, term_with(image->in, OP_AND, 32, bits, mask), usual)))
        machine_assume(image->machine, assumption);
}

static term with_rounding(struct algebra in, term others, term rounding, unsigned shift) {
    return term_apply(in, OP_OR, 16, others, term_with(in, OP_SHL, 16, rounding, shift));
}

static term with_flags(const struct image *image, term others) {
    return term_apply(image->in, OP_OR, 16, others, float_flags_read(image->machine, X86_FLOAT_FLAGS));
}

static term x87_control(const struct image *image) {
    return with_rounding(image->in, image->slots[X86_FAMILY_FPUCW], image->slots[X86_FAMILY_FPROUND],
                         X87_ROUNDING_SHIFT);
}

static term sse_control(const struct image *image) {
    return with_rounding(image->in, with_flags(image, image->slots[X86_FAMILY_MXCSR]),
                         image->slots[X86_FAMILY_SSEROUND], SSE_ROUNDING_SHIFT);
}

static void set_x87_control(struct image *image, term control) {
    enum { MASKS = 0x3f, ALWAYS_SET = 0x40, AT_LEAST_DOUBLE = 0x200, KEPT = 0x133f };
    assume_unless(image, control, MASKS, MASKS, EXCEPTIONS_DO_NOT_TRAP);
    assume_unless(image, control, AT_LEAST_DOUBLE, AT_LEAST_DOUBLE, X87_AT_DOUBLE_PRECISION);
    image->slots[X86_FAMILY_FPUCW] =
        term_with(image->in, OP_OR, 16, term_with(image->in, OP_AND, 16, control, KEPT), ALWAYS_SET);
    image->slots[X86_FAMILY_FPROUND] = term_extract(image->in, control, X87_ROUNDING_SHIFT, 2);
}

static void set_sse_control(struct image *image, term control) {
    enum { MASKS = 0x1f80, FLUSHES = 0x8040 };
    if (machine_decide(image->machine, value_ult(image->in.pool, value_of(UINT16_MAX), control)))
        machine_fault(image->machine, SIGSEGV);
    assume_unless(image, control, MASKS, MASKS, EXCEPTIONS_DO_NOT_TRAP);
    assume_unless(image, control, FLUSHES, 0, "denormal floats are not flushed to zero");
    image->slots[X86_FAMILY_MXCSR] = term_with(image->in, OP_AND, 16, control, ~(3U << SSE_ROUNDING_SHIFT));
    image->slots[X86_FAMILY_SSEROUND] = term_extract(image->in, control, SSE_ROUNDING_SHIFT, 2);
}

static term x87_status(const struct image *image) {
    term top = term_extract(image->in, image->slots[X86_FAMILY_FTOP], 0, 3);
    return term_apply(image->in, OP_OR, 16,
                      term_with(image->in, OP_AND, 16, image->slots[X86_FAMILY_FC3210], CONDITION_CODES),
                      with_flags(image, term_with(image->in, OP_SHL, 16, top, TOP_SHIFT)));
}

static void set_x87_status(struct image *image, term status) {
    image->slots[X86_FAMILY_FTOP] = term_extract(image->in, status, TOP_SHIFT, 3);
    image->slots[X86_FAMILY_FC3210] = term_with(image->in, OP_AND, 16, status, CONDITION_CODES);
}

static void reset_x87(struct image *image) {
    set_x87_control(image, value_of(X87_DEFAULT));
    set_x87_status(image, value_of(0));
    image->slots[X86_FAMILY_FPTAG] = value_of(0);
}

static bool is_in_use(const struct image *image, unsigned physical) {
    term tag = term_extract(image->in, image->slots[X86_FAMILY_FPTAG], 8 * physical, 8);
    return machine_decide(image->machine, term_with(image->in, OP_NE, 8, tag, 0));
}

/* The registers are in the order of the stack. An empty one is saved as zero. */
static void move_stack(struct image *image, unsigned offset, unsigned stride, bool saves) {
    unsigned top =
        machine_concretize(image->machine, term_extract(image->in, image->slots[X86_FAMILY_FTOP], 0, 3));
    for (unsigned i = 0; i < STACK_DEPTH; i++, offset += stride) {
        unsigned physical = (top + i) % STACK_DEPTH;
        struct value *number = &image->slots[X86_FAMILY_FPREG0 + physical];
        bool in_use = is_in_use(image, physical);
        if (saves)
            x86_extended_store(image->machine, place(image, offset), in_use ? *number : value_of(0));
        else if (in_use)
            *number = x86_extended_load(image->machine, place(image, offset));
    }
}

/* The image of fnstenv, which that of fnsave continues. */
enum { ENVIRONMENT_STATUS = 4, ENVIRONMENT_TAGS = 8, ENVIRONMENT_SIZE = 28, EXTENDED_SIZE = 10 };
enum { TAG_VALID, TAG_ZERO, TAG_SPECIAL, TAG_EMPTY };

static void save_environment(struct image *image) {
    struct algebra in = image->in;
    term tags = value_of(0);
    for (unsigned i = 0; i < STACK_DEPTH; i++) {
        term number = image->slots[X86_FAMILY_FPREG0 + i];
        term tag = term_ite(in, term_with(in, OP_EQ, 63, number, 0), value_of(TAG_ZERO), value_of(TAG_VALID));
        tag = term_ite(in, term_with(in, OP_EQ, 11, term_extract(in, number, 52, 11), 0x7ff),
                       value_of(TAG_SPECIAL), tag);
        tags = term_concat(in, is_in_use(image, i) ? tag : value_of(TAG_EMPTY), 2, tags, 2 * i);
    }
    term fields[] = {x87_control(image), x87_status(image), tags};
    for (unsigned i = 0; i < ENVIRONMENT_SIZE / 4; i++)
        put(image, 4 * i, 4, i < 3 ? term_concat(in, value_of(UINT16_MAX), 16, fields[i], 16) : value_of(0));
    image->slots[X86_FAMILY_FPUCW] = term_with(in, OP_OR, 16, image->slots[X86_FAMILY_FPUCW], 0x3f);
}

static void restore_environment(struct image *image) {
    struct algebra in = image->in;
    set_x87_control(image, get(image, 0, 2));
    set_x87_status(image, get(image, ENVIRONMENT_STATUS, 2));
    term tags = get(image, ENVIRONMENT_TAGS, 2), in_use = value_of(0);
    for (unsigned i = 0; i < STACK_DEPTH; i++)
        in_use = term_concat(in, term_with(in, OP_NE, 2, term_extract(in, tags, 2 * i, 2), TAG_EMPTY), 8,
                             in_use, 8 * i);
    image->slots[X86_FAMILY_FPTAG] = in_use;
}

/* The parameter is the opcode and its extension. */
static struct value manage_x87(struct machine *machine, const struct value *address, uint64_t form) {
    enum { FLDENV = 0xd904, FLDCW, FNSTENV, FNSTCW, FRSTOR = 0xdd04, FNSAVE = 0xdd06, FNSTSW };
    struct image image;
    open_image(&image, machine, *address);
    switch (form) {
    case FLDENV: restore_environment(&image); break;
    case FLDCW: set_x87_control(&image, get(&image, 0, 2)); break;
    case FNSTENV: save_environment(&image); break;
    case FNSTCW: put(&image, 0, 2, x87_control(&image)); break;
    case FNSTSW: put(&image, 0, 2, x87_status(&image)); break;
    case FRSTOR:
        restore_environment(&image);
        move_stack(&image, ENVIRONMENT_SIZE, EXTENDED_SIZE, false);
        break;
    case FNSAVE:
        save_environment(&image);
        move_stack(&image, ENVIRONMENT_SIZE, EXTENDED_SIZE, true);
        reset_x87(&image);
        break;
    default: reset_x87(&image);
    }
    return close_image(&image);
}

static void call_with_registers(struct lifter *lifter, helper_function *function, uint64_t parameter) {
    struct word address = x86_current(lifter)->in_memory ? x86_address(lifter) : lifter_constant(lifter, 0);
    builder_call(lifter->builder, (struct helper_call){function, HELPER_REGISTERS, parameter, 1}, &address,
                 1);
    lifter->stored = true;
}

void x86_x87_manage_state(struct lifter *lifter, const struct x86_instruction *instruction) {
    if (instruction->width == 16)
        lifter_unsupported(lifter);
    else
        call_with_registers(lifter, manage_x87, instruction->opcode << 8 | instruction->extension);
}

/* The image of fxsave, which that of xsave continues. */
enum {
    AREA_STATUS = 2,
    AREA_TAGS = 4,
    AREA_MXCSR = 24,
    AREA_STACK = 32,
    AREA_XMM = 160,
    AREA_HEADER = 512,
    AREA_YMM = 576,
};
enum { PART_X87 = 1, PART_SSE = 2, PART_AVX = 4 };
enum vector_move { SAVE, RESTORE, CLEAR };

/* The lower halves of the vector registers for PART_SSE, the upper ones for PART_AVX. */
static void move_vectors(struct image *image, unsigned part, enum vector_move move) {
    const struct arch *arch = image->machine->arch;
    for (unsigned word = 0; word < 2 * (arch->word_size == 8 ? 16U : 8U); word++) {
        struct value *slot =
            &image->slots[x86_vector_slot(arch, word / 2) + word % 2 + (part == PART_AVX ? 2 : 0)];
        unsigned offset = (part == PART_AVX ? AREA_YMM : AREA_XMM) + 8 * word;
        if (move == SAVE)
            put(image, offset, 8, *slot);
        else
            *slot = move == RESTORE ? get(image, offset, 8) : value_of(0);
    }
}

static void save_area(struct image *image, unsigned parts) {
    if (parts & PART_X87) {
        unsigned tags = 0;
        for (unsigned i = 0; i < STACK_DEPTH; i++) tags |= (unsigned)is_in_use(image, i) << i;
        for (unsigned offset = 0; offset < AREA_XMM; offset += 8)
            if (offset != AREA_MXCSR) put(image, offset, 8, value_of(0));
        put(image, 0, 2, x87_control(image));
        put(image, AREA_STATUS, 2, x87_status(image));
        put(image, AREA_TAGS, 1, value_of(tags));
        move_stack(image, AREA_STACK, 16, true);
    }
    if (parts & (PART_SSE | PART_AVX))
        put(image, AREA_MXCSR, 8, term_concat(image->in, value_of(UINT16_MAX), 32, sse_control(image), 32));
    for (unsigned part = PART_SSE; part <= PART_AVX; part *= 2)
        if (parts & part) move_vectors(image, part, SAVE);
}

/* A part that is not `present` gets its initial values. */
static void restore_area(struct image *image, unsigned parts, unsigned present) {
    if (parts & present & PART_X87) {
        set_x87_control(image, get(image, 0, 2));
        set_x87_status(image, get(image, AREA_STATUS, 2));
        term tags = get(image, AREA_TAGS, 1), *in_use = &image->slots[X86_FAMILY_FPTAG];
        for (unsigned i = 0; i < STACK_DEPTH; i++)
            *in_use = term_concat(image->in, term_bit(image->in, tags, i), 8, *in_use, 8 * i);
        move_stack(image, AREA_STACK, 16, false);
    } else if (parts & PART_X87) {
        reset_x87(image);
    }
    if (parts & (PART_SSE | PART_AVX)) set_sse_control(image, get(image, AREA_MXCSR, 4));
    for (unsigned part = PART_SSE; part <= PART_AVX; part *= 2)
        if (parts & part) move_vectors(image, part, present & part ? RESTORE : CLEAR);
}

enum { FXSAVE, FXRSTOR, LDMXCSR, STMXCSR, XSAVE, XRSTOR, XSAVEOPT, CLFLUSH };

static void require_alignment(const struct image *image, unsigned bits) {
    if (machine_decide(image->machine, term_with(image->in, OP_NE, bits, image->address, 0)))
        machine_fault(image->machine, SIGSEGV);
}

static void move_extended_state(struct image *image, bool saves) {
    require_alignment(image, 6);
    term wanted = image->slots[x86_slot(image->machine->arch, X86_AX)], present = get(image, AREA_HEADER, 1);
    unsigned parts = machine_concretize(image->machine, term_extract(image->in, wanted, 0, 3));
    if (saves) {
        save_area(image, parts);
        put(image, AREA_HEADER, 1, term_with(image->in, OP_OR, 8, present, parts));
    } else {
        restore_area(image, parts,
                     machine_concretize(image->machine, term_extract(image->in, present, 0, 3)));
    }
}

static struct value manage_sse(struct machine *machine, const struct value *address, uint64_t extension) {
    struct image image;
    open_image(&image, machine, *address);
    if (extension == FXSAVE || extension == FXRSTOR) require_alignment(&image, 4);
    switch (extension) {
    case FXSAVE: save_area(&image, PART_X87 | PART_SSE); break;
    case FXRSTOR: restore_area(&image, PART_X87 | PART_SSE, PART_X87 | PART_SSE); break;
    case LDMXCSR: set_sse_control(&image, get(&image, 0, 4)); break;
    case STMXCSR: put(&image, 0, 4, sse_control(&image)); break;
    default: move_extended_state(&image, extension != XRSTOR);
    }
    return close_image(&image);
}

/* 0f ae, which also has the fences. */
void x86_manage_state(struct lifter *lifter, const struct x86_instruction *instruction) {
    unsigned extension = instruction->extension;
    if (instruction->in_memory && extension == CLFLUSH)
        x86_read(lifter, 8);
    else if (instruction->selector)
        lifter_unsupported(lifter);
    else if (instruction->in_memory)
        call_with_registers(lifter, manage_sse, extension);
    else if (extension < XRSTOR)
        x86_invalid(lifter, instruction);
}
