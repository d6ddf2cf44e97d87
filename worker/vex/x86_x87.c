/* The x87, with doubles in its registers. A path records that as an assumption once a result may differ from
 * the one that 64 bits of precision give. */
#include "worker/arch/x86_family.h"
#include "worker/vex/lower_floats.h"
#include "worker/vex/x86_extended.h"
#include "worker/vex/x86_lift.h"

#include <math.h>
#include <string.h>

#define QUIET (UINT64_C(1) << 51)

enum { C0 = 1 << 8, C1 = 1 << 9, C2 = 1 << 10, C3 = 1 << 14 };

static double double_of(uint64_t bits) {
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static uint64_t bits_of(double number) {
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

/* The result of an operation that gives a NaN. Of two, the x87 keeps the one with the greater significand. */
static uint64_t choose_nan(uint64_t a, uint64_t b) {
    if (!isnan(double_of(a))) return isnan(double_of(b)) ? b | QUIET : X87_DEFAULT_NAN;
    if (!isnan(double_of(b))) return a | QUIET;
    return (a << 1 == b << 1 ? a & b : a << 1 > b << 1 ? a : b) | QUIET;
}

static bool is_exact(struct float_operation operation, const struct value *operands) {
    if (operation.operation == OP_FROM_SIGNED && value_high(operands[0]) <= UINT64_C(1) << 53) return true;
    if (!values_are_concrete(operands, 2)) return false;
    uint64_t bits[3] = {operands[0].bits, operands[1].bits};
    operation.rounding = ROUND_DOWN;
    double below = double_of(float_apply(operation, bits));
    operation.rounding = ROUND_UP;
    return !(below < double_of(float_apply(operation, bits)));
}

/* The arguments are the rounding mode and two operands. */
static struct value calculate(struct machine *machine, const struct value *arguments, uint64_t code) {
    struct float_operation operation = {code, ROUND_NEAREST, 64, 64};
    struct value operands[3] = {arguments[1], arguments[2]};
    if (!machine_assumes(machine, X87_AT_DOUBLE_PRECISION) && !is_exact(operation, operands))
        machine_assume(machine, X87_AT_DOUBLE_PRECISION);
    struct value result = float_compute(machine->pool, operation, arguments[0], operands);
    if (!values_are_concrete(operands, 2) || result.expr || !isnan(double_of(result.bits))) return result;
    return value_of(choose_nan(operands[0].bits, operands[1].bits));
}

/* The lowest three bits of the quotient of fprem or fprem1, as condition codes. */
static uint64_t quotient_codes(double a, double b, bool to_nearest) {
    if (!isfinite(a) || isnan(b) || b == 0) return 0;
    long double divisor = fabsl(b), reduced = fmodl(fabsl(a), 8 * divisor);
    long double rest = to_nearest ? remainderl(reduced, divisor) : fmodl(reduced, divisor);
    long quotient = lroundl((reduced - rest) / divisor);
    return (quotient & 1 ? C1 : 0) | (quotient & 2 ? C3 : 0) | (quotient & 4 ? C0 : 0);
}

static long double scale(double a, double b) {
    enum { BEYOND_ANY_DOUBLE = 4096 };
    if (!isfinite(b)) return a * exp2(b);
    return scalbnl(a, (int)fmax(-BEYOND_ANY_DOUBLE, fmin(b, BEYOND_ANY_DOUBLE)));
}

static long double library_function(IROp operation, double a, double b) {
    switch (operation) {
    case Iop_PRemF64: return fmod(a, b);
    case Iop_PRem1F64: return remainder(a, b);
    case Iop_ScaleF64: return scale(a, b);
    case Iop_SinF64: return sinl(a);
    case Iop_CosF64: return cosl(a);
    case Iop_TanF64: return tanl(a);
    case Iop_AtanF64: return atan2l(a, b);
    case Iop_2xm1F64: return expm1l(a * M_LN2l);
    case Iop_Yl2xF64: return a * log2l(b);
    default: return a * log1pl(b) / M_LN2l;
    }
}

static double concrete_number(struct machine *machine, struct value number) {
    number = machine_simplify(machine, number);
    if (number.expr) machine_fail(machine, "this x87 instruction is not modelled for symbolic operands");
    return double_of(number.bits);
}

static struct value call_library(struct machine *machine, const struct value *arguments, uint64_t operation) {
    double a = concrete_number(machine, arguments[1]), b = concrete_number(machine, arguments[2]);
    if (operation == Iop_PRemC3210F64 || operation == Iop_PRem1C3210F64)
        return value_of(quotient_codes(a, b, operation == Iop_PRem1C3210F64));
    long double result = library_function(operation, a, b);
    bool is_algebraic = operation == Iop_PRemF64 || operation == Iop_PRem1F64 || operation == Iop_ScaleF64;
    if (!is_algebraic || islessgreater((double)result, result))
        machine_assume(machine, X87_AT_DOUBLE_PRECISION);
    return value_of(isnan(result) ? choose_nan(bits_of(a), bits_of(b)) : bits_of((double)result));
}

bool x86_x87_lower(struct lifter *lifter, IROp operation, const struct operand *arguments,
                   struct operand *result) {
    static const struct {
        IROp operation;
        unsigned operand_count;
        enum operation arithmetic; /* or 0 for the library */
    } table[] = {
        {Iop_AddF64, 2, OP_FADD},  {Iop_SubF64, 2, OP_FSUB},   {Iop_MulF64, 2, OP_FMUL},
        {Iop_DivF64, 2, OP_FDIV},  {Iop_SqrtF64, 1, OP_FSQRT}, {Iop_I64StoF64, 1, OP_FROM_SIGNED},
        {Iop_PRemF64, 2, 0},       {Iop_PRem1F64, 2, 0},       {Iop_PRemC3210F64, 2, 0},
        {Iop_PRem1C3210F64, 2, 0}, {Iop_ScaleF64, 2, 0},       {Iop_SinF64, 1, 0},
        {Iop_CosF64, 1, 0},        {Iop_TanF64, 1, 0},         {Iop_AtanF64, 2, 0},
        {Iop_2xm1F64, 1, 0},       {Iop_Yl2xF64, 2, 0},        {Iop_Yl2xp1F64, 2, 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        if (table[i].operation != operation) continue;
        struct word words[] = {builder_get(lifter->builder, X86_FAMILY_FPROUND), arguments[1].words[0],
                               arguments[table[i].operand_count].words[0]};
        struct word word = table[i].arithmetic
                               ? lifter_effect(lifter, calculate, table[i].arithmetic, 64, words, 3)
                               : lifter_effect(lifter, call_library, operation, 64, words, 3);
        *result = operand_of(word, operation == Iop_PRemC3210F64 || operation == Iop_PRem1C3210F64 ? 32 : 64);
        return true;
    }
    return false;
}

static struct value load_extended(struct machine *machine, const struct value *address, uint64_t unused) {
    (void)unused;
    return x86_extended_load(machine, *address);
}

struct operand x86_x87_load_extended(struct lifter *lifter, IRExpr *const *arguments, unsigned unused) {
    struct word address = translate_word(lifter, arguments[0]);
    return operand_of(lifter_effect(lifter, load_extended, unused, 64, &address, 1), 64);
}

static struct value store_extended(struct machine *machine, const struct value *arguments, uint64_t unused) {
    (void)unused;
    x86_extended_store(machine, arguments[0], arguments[1]);
    return value_of(0);
}

struct operand x86_x87_store_extended(struct lifter *lifter, IRExpr *const *arguments, unsigned unused) {
    struct word words[] = {translate_word(lifter, arguments[0]), translate_word(lifter, arguments[1])};
    lifter->stored = true;
    return operand_of(lifter_effect(lifter, store_extended, unused, 1, words, 2), 64);
}

/* fxam, of a tag and a number. Every double is a normal number at 80 bits. */
struct operand x86_x87_examine(struct lifter *lifter, IRExpr *const *arguments, unsigned unused) {
    (void)unused;
    struct algebra in = algebra_building(lifter->builder);
    term tag = term_of_word(translate_word(lifter, arguments[0])),
         number = term_of_word(translate_word(lifter, arguments[1]));
    term class =
        term_ite(in, term_with(in, OP_EQ, 63, number, 0), term_constant(in, C3), term_constant(in, C2));
    class =
        term_ite(in, term_with(in, OP_EQ, 63, number, bits_of(INFINITY)), term_constant(in, C2 | C0), class);
    class = term_ite(in, float_is_nan(in, 64, number), term_constant(in, C0), class);
    class = term_ite(in, term_with(in, OP_EQ, 8, tag, 0), term_constant(in, C3 | C0), class);
    return operand_of(
        term_word(term_apply(in, OP_OR, 16, class, term_with(in, OP_MUL, 16, term_bit(in, number, 63), C1))),
        64);
}

/* fxtract. The second argument asks for the exponent, and not the significand. */
static struct value split(struct machine *machine, const struct value *arguments, uint64_t unused) {
    (void)unused;
    double number = concrete_number(machine, arguments[0]);
    if (isnan(number)) return value_of(bits_of(number) | QUIET);
    int exponent;
    return value_of(bits_of(arguments[1].bits ? logb(number) : 2 * frexp(number, &exponent)));
}

struct operand x86_x87_split(struct lifter *lifter, IRExpr *const *arguments, unsigned unused) {
    struct word words[] = {translate_word(lifter, arguments[0]), translate_word(lifter, arguments[1])};
    return operand_of(lifter_effect(lifter, split, unused, 64, words, 2), 64);
}

static struct element top_of_stack(struct lifter *lifter) {
    return (struct element){X86_FAMILY_FPREG0, 64, builder_get(lifter->builder, X86_FAMILY_FTOP)};
}

static void move_top(struct lifter *lifter, int change) {
    builder_put(lifter->builder, X86_FAMILY_FTOP,
                lifter_apply(lifter, OP_ADD, 32, top_of_stack(lifter).index, change));
}

static void compare_top(struct lifter *lifter, struct operand other) {
    struct operand pair[] = {operand_of(lifter_get_element(lifter, top_of_stack(lifter)), 64), other};
    builder_put(lifter->builder, X86_FAMILY_FC3210,
                lifter_apply(lifter, OP_SHL, 16, lifter_lower(lifter, Iop_CmpF64, pair).words[0], 8));
}

/* ficom and ficomp. */
static void compare_with_integer(struct lifter *lifter, const struct x86_instruction *instruction) {
    unsigned width = instruction->opcode == 0xda ? 32 : 16;
    struct operand integer =
        operand_of(builder_sext(lifter->builder, x86_read(lifter, width), width, 32), 32);
    compare_top(lifter, lifter_lower(lifter, Iop_I32StoF64, &integer));
    if (instruction->extension == 2) return;
    lifter_put_element(lifter, (struct element){X86_FAMILY_FPTAG, 8, top_of_stack(lifter).index},
                       lifter_constant(lifter, 0));
    move_top(lifter, 1);
}

/* fld of a double, which makes a signalling NaN quiet. */
static void load_double(struct lifter *lifter, const struct x86_instruction *instruction) {
    struct algebra in = algebra_building(lifter->builder);
    x86_translate(lifter, instruction);
    term number = term_of_word(lifter_get_element(lifter, top_of_stack(lifter)));
    number = term_ite(in, float_is_nan(in, 64, number), term_with(in, OP_OR, 64, number, QUIET), number);
    lifter_put_element(lifter, top_of_stack(lifter), term_word(number));
}

static void status_to_ax(struct lifter *lifter, const struct x86_instruction *instruction) {
    unsigned slot = x86_slot(lifter->arch, X86_AX);
    x86_translate(lifter, instruction);
    builder_put(lifter->builder, slot,
                lifter_with_float_flags(lifter, builder_get(lifter->builder, slot), X86_FLOAT_FLAGS));
}

/* The second byte of a register form is its ModRM byte. Here that of a memory form is its extension. */
void x86_x87(struct lifter *lifter, const struct x86_instruction *instruction) {
    switch (instruction->opcode << 8 |
            (instruction->in_memory ? instruction->extension : instruction->modrm)) {
    case 0xd904 ... 0xd907:
    case 0xdd04:
    case 0xdd06 ... 0xdd07:
    case 0xdbe3: x86_x87_manage_state(lifter, instruction); break;
    case 0xda02 ... 0xda03:
    case 0xde02 ... 0xde03: compare_with_integer(lifter, instruction); break;
    case 0xdd00: load_double(lifter, instruction); break;
    case 0xd9e4: compare_top(lifter, operand_zero(lifter, 64)); break; /* ftst */
    case 0xd9f6: move_top(lifter, -1); break;                          /* fdecstp */
    case 0xd9f2: /* fptan, fsincos, fsin and fcos, which VEX skips for large operands */
    case 0xd9fb:
    case 0xd9fe ... 0xd9ff:
    case 0xd9e9 ... 0xd9ed: /* pi and the logarithms */
        lifter_assume_if(lifter, lifter_constant(lifter, 1), X87_AT_DOUBLE_PRECISION);
        x86_translate(lifter, instruction);
        break;
    case 0xdfe0: status_to_ax(lifter, instruction); break;
    default: x86_translate(lifter, instruction);
    }
}
