#include "tests/unit/expr/twin.h"

#include "worker/expr/evaluate.h"
#include "worker/expr/print.h"
#include "worker/expr/rewrite.h"

#include <stdlib.h>
#include <string.h>

/* Above the ids of any pool here, so that one side table can serve both kinds of node. */
enum { FIRST_PLAIN_ID = 1 << 17, MAX_STACK = 16, MAX_TABLE = 600 };

static const char *const IDIOMS[] = {
#include "tests/unit/expr/idioms.inc"
};

static unsigned below(GRand *random, unsigned limit) { return g_rand_int(random) % limit; }

uint64_t test_random_bits(GRand *random, unsigned width) {
    uint64_t bits = g_rand_int(random), power = UINT64_C(1) << below(random, width);
    bits = bits << 32 | g_rand_int(random);
    const uint64_t choices[] = {bits,         bits,  bits % 3,  bits % 16, -(bits % 3),
                                bits % power, power, power - 1, -power,    bits_sign(width) - bits % 2};
    return choices[below(random, G_N_ELEMENTS(choices))] & bits_mask(width);
}

struct twins *twins_new(GRand *random) {
    struct twins *twins = g_new0(struct twins, 1);
    twins->pool = expr_pool_new();
    twins->random = random;
    twins->all = g_ptr_array_new_with_free_func(g_free);
    for (unsigned sample = 0; sample < TWIN_SAMPLES; sample++) {
        for (unsigned i = 0; i < TWIN_VARIABLES; i++) {
            bool repeats = i && (sample < 4 || (sample < 12 && below(random, 2)));
            twins->models[sample][i] = repeats ? twins->models[sample][i - 1] : test_random_bits(random, 8);
        }
        twins->evaluators[sample] = expr_evaluator_new(twins->pool);
        expr_evaluator_set_model(twins->evaluators[sample], expr_model_of_array, twins->models[sample]);
    }
    return twins;
}

void twins_free(struct twins *twins) {
    for (unsigned sample = 0; sample < TWIN_SAMPLES; sample++) expr_evaluator_free(twins->evaluators[sample]);
    g_ptr_array_unref(twins->all);
    expr_pool_free(twins->pool);
    g_free(twins);
}

static const struct twin *twin_of(const struct expr *plain) { return (const struct twin *)plain; }

static bool facts_admit(const struct expr *term, uint64_t value) {
    if (term->width > 64) return true;
    int64_t number = bits_signed(value, term->width);
    return !(value & term->zeros) && !(~value & term->ones) && value >= term->low && value <= term->high &&
           number >= term->signed_low && number <= term->signed_high;
}

static void check(struct twins *twins, const struct twin *twin, const struct expr *term) {
    assert_int_equal(term->width, twin->plain.width);
    assert_true(term->id < FIRST_PLAIN_ID);
    for (unsigned sample = 0; sample < TWIN_SAMPLES; sample++) {
        struct wide value = expr_evaluate_wide(twins->evaluators[sample], term);
        if (wide_equal(value, twin->values[sample]) && facts_admit(term, value.words[0])) continue;
        print_error("plain   %s\n", expr_print(&twin->plain, 200));
        for (unsigned i = 0; i < twin->plain.operand_count; i++)
            print_error("operand %s\n", expr_print(twin_of(twin->plain.operands[i])->term, 300));
        fail_msg("%s is %#lx, and should be %#lx", expr_print(term, 300), value.words[0],
                 twin->values[sample].words[0]);
    }
}

static const struct expr *construct(struct twins *twins, const struct twin *twin) {
    const struct expr *plain = &twin->plain;
    struct expr_pool *pool = twins->pool;
    if (is(plain, OP_CONSTANT)) return expr_wide_constant(pool, plain->width, expr_wide_value(plain));
    if (is(plain, OP_VARIABLE)) return expr_variable(pool, plain->parameter);
    struct shape shape = {plain->operation, plain->operand_count, plain->width, plain->parameter, {0}};
    for (unsigned i = 0; i < plain->operand_count; i++) shape.operands[i] = twin_of(plain->operands[i])->term;
    if (is(plain, OP_SELECT))
        return expr_select(pool, shape.operands[0], plain->width, plain->table->entries, plain->table->count);
    assert_true(shape_is_valid(&shape));
    if (!twins->rough) return shape_build(pool, &shape);
    const struct expr *unchanged = shape_restore(pool, &shape);
    check(twins, twin, unchanged);
    if (below(twins->random, 4) == 0) return unchanged;
    pool->nesting = below(twins->random, 3) ? 0 : REWRITE_MAX_NESTING - below(twins->random, 4);
    pool->steps = 0;
    const struct expr *term = shape_build(pool, &shape);
    pool->nesting = 0;
    return term;
}

/* `plain` has its operation, width, operands and parameter. `table` is copied. */
static const struct twin *add(struct twins *twins, struct expr plain, const struct expr_table *table) {
    size_t table_size = table ? table->count * sizeof(uint64_t) : 0;
    struct twin *twin = g_malloc(sizeof *twin + sizeof *table + table_size);
    twin->plain = plain;
    twin->plain.id = FIRST_PLAIN_ID + twins->all->len;
    twin->plain.operand_count = operation_operand_count(plain.operation);
    if (table) {
        struct expr_table *copy = (struct expr_table *)(twin + 1);
        *copy = (struct expr_table){memcpy(copy + 1, table->entries, table_size), table->count};
        twin->plain.table = copy;
    }
    for (unsigned sample = 0; sample < TWIN_SAMPLES; sample++) {
        struct wide operands[3] = {0};
        for (unsigned i = 0; i < twin->plain.operand_count; i++)
            operands[i] = twin_of(twin->plain.operands[i])->values[sample];
        twin->values[sample] = is(&plain, OP_VARIABLE) ? wide_of(twins->models[sample][plain.parameter])
                                                       : expr_apply_wide(&twin->plain, operands);
    }
    g_ptr_array_add(twins->all, twin);
    twin->term = construct(twins, twin);
    check(twins, twin, twin->term);
    return twin;
}

static const struct twin *constant(struct twins *twins, unsigned width, struct wide value) {
    value = wide_extract(value, 0, width);
    return add(twins,
               (struct expr){.operation = OP_CONSTANT,
                             .width = width,
                             .parameter = value.words[0],
                             .upper_words = {value.words[1], value.words[2], value.words[3]}},
               NULL);
}

static const struct twin *resize(struct twins *twins, enum operation extension, const struct twin *a,
                                 unsigned lowest, unsigned width) {
    if (width == a->plain.width) return a;
    enum operation operation = width < a->plain.width ? OP_EXTRACT : extension;
    return add(
        twins,
        (struct expr){.operation = operation, .width = width, .operands = {&a->plain}, .parameter = lowest},
        NULL);
}

static const struct twin *concat(struct twins *twins, const struct twin *high, const struct twin *low) {
    return add(twins,
               (struct expr){.operation = OP_CONCAT,
                             .width = high->plain.width + low->plain.width,
                             .operands = {&high->plain, &low->plain}},
               NULL);
}

static const struct twin *symbol(struct twins *twins, unsigned first, unsigned width) {
    const struct twin *all = NULL;
    for (unsigned i = 0; 8 * i < width; i++) {
        const struct twin *byte = add(
            twins,
            (struct expr){.operation = OP_VARIABLE, .width = 8, .parameter = (first + i) % TWIN_VARIABLES},
            NULL);
        all = all ? concat(twins, byte, all) : byte;
    }
    g_assert(all);
    return resize(twins, OP_EXTRACT, all, 0, width);
}

static const struct twin *earlier(struct twins *twins, unsigned width) {
    GRand *random = twins->random;
    unsigned count = twins->all->len;
    if (!count || below(random, 8) == 0) return symbol(twins, below(random, 4), width);
    const struct twin *twin = NULL;
    for (unsigned tries = 0;
         tries < 4 && (!twin || twin->plain.width != width || is(twin->term, OP_CONSTANT)); tries++)
        twin = twins->all->pdata[count - 1 - below(random, below(random, 2) ? MIN(count, 3) : count)];
    unsigned spare = twin->plain.width > width ? twin->plain.width - width : 0;
    return resize(twins, below(random, 2) ? OP_ZEXT : OP_SEXT, twin,
                  below(random, 2) ? 0 : below(random, spare + 1), width);
}

static const struct twin *near_value(struct twins *twins, const struct twin *a) {
    unsigned width = a->plain.width, narrow = MIN(width, 64), kind = below(twins->random, 6);
    if (kind < 3)
        return constant(twins, width,
                        wide_sext(wide_of(test_random_bits(twins->random, narrow)), narrow, width));
    return constant(
        twins, width,
        wide_apply(OP_ADD, width, a->values[below(twins->random, TWIN_SAMPLES)], wide_of(kind == 5)));
}

static const struct twin *random_select(struct twins *twins, const struct twin *index, unsigned width) {
    static const unsigned limits[] = {4, 16, 16, 300, MAX_TABLE};
    GRand *random = twins->random;
    uint64_t entries[MAX_TABLE], start = test_random_bits(random, width);
    unsigned kind = below(random, 5), bits = 1 + below(random, width);
    struct expr_table table = {entries, 1 + below(random, limits[below(random, G_N_ELEMENTS(limits))])};
    for (size_t i = 0; i < table.count; i++) {
        if (kind == 0)
            entries[i] = (start + i) & bits_mask(width);
        else if (kind == 1 && below(random, table.count) > 1)
            entries[i] = i ? entries[i - 1] : start;
        else
            entries[i] = kind == 1 && below(random, 2) ? start : test_random_bits(random, bits);
    }
    index = resize(twins, OP_ZEXT, index, 0, MIN(index->plain.width, 64));
    return add(twins, (struct expr){.operation = OP_SELECT, .width = width, .operands = {&index->plain}},
               &table);
}

static const char LETTERS[] = "abchipq";

struct kitchen {
    struct twins *twins;
    unsigned width, narrow, shift;
    bool random_letters;
    const struct twin *letters[sizeof LETTERS], *stack[MAX_STACK];
    unsigned height;
};

static const struct twin *pop(struct kitchen *kitchen) { return kitchen->stack[--kitchen->height]; }
static const struct twin *peek(struct kitchen *kitchen, unsigned below_top) {
    return kitchen->stack[kitchen->height - 1 - below_top];
}

static const struct twin *letter(struct kitchen *kitchen, size_t which) {
    static const unsigned first_variables[] = {0, 8, 16, 24, 25, 26, 27};
    unsigned width = which < 3 ? kitchen->width : which < 5 ? kitchen->narrow : 1;
    if (!kitchen->letters[which])
        kitchen->letters[which] = kitchen->random_letters
                                      ? earlier(kitchen->twins, width)
                                      : symbol(kitchen->twins, first_variables[which], width);
    return kitchen->letters[which];
}

/* A name with a bar in it, such as and|or, is a random choice. */
static enum operation operation_named(GRand *random, const char *word) {
    g_auto(GStrv) names = g_strsplit(word, "|", 0);
    const char *name = names[below(random, g_strv_length(names))];
    for (unsigned code = 0; code <= UINT8_MAX; code++)
        if (operation_name(code) && !g_ascii_strncasecmp(operation_name(code), name, strcspn(name, ":@")) &&
            strlen(operation_name(code)) == strcspn(name, ":@"))
            return code;
    g_error("no operation %s", name);
}

static unsigned number_after(const char *word, char mark, unsigned otherwise) {
    const char *found = strchr(word, mark);
    return found ? (unsigned)strtoul(found + 1, NULL, 10) : otherwise;
}

static const struct twin *operate(struct kitchen *kitchen, const char *word) {
    struct twins *twins = kitchen->twins;
    enum operation operation = operation_named(twins->random, word);
    unsigned width = number_after(word, ':', kitchen->width);
    if (operation == OP_SELECT) return random_select(twins, pop(kitchen), MIN(width, 64));
    if (operation == OP_EXTRACT || operation == OP_ZEXT || operation == OP_SEXT)
        return resize(twins, operation, pop(kitchen), number_after(word, '@', 0), width);
    const struct twin *last = pop(kitchen);
    if (operation == OP_CONCAT) return concat(twins, pop(kitchen), last);
    struct expr plain = {.operation = operation,
                         .width =
                             operation_compares(operation) || operation >= OP_FEQ ? 1 : last->plain.width};
    unsigned count = operation_operand_count(operation);
    plain.operands[--count] = &last->plain;
    while (count) plain.operands[--count] = &pop(kitchen)->plain;
    return add(twins, plain, NULL);
}

static const struct twin *cook_word(struct kitchen *kitchen, const char *word) {
    struct twins *twins = kitchen->twins;
    if (!word[1] && strchr(LETTERS, *word)) return letter(kitchen, strchr(LETTERS, *word) - LETTERS);
    if (!strcmp(word, "dup") || !strcmp(word, "over")) return peek(kitchen, *word == 'o');
    if (!strcmp(word, "k")) return near_value(twins, peek(kitchen, 0));
    if (!strcmp(word, "swap")) {
        const struct twin *second = peek(kitchen, 1);
        kitchen->stack[kitchen->height - 2] = peek(kitchen, 0);
        kitchen->height--;
        return second;
    }
    bool is_shift = !g_ascii_strcasecmp(word, "s");
    if (!is_shift && g_ascii_isalpha(*word)) return operate(kitchen, word);
    unsigned width = number_after(
        word, ':', kitchen->height && peek(kitchen, 0)->plain.width > 1 ? peek(kitchen, 0)->plain.width : 0);
    if (!width) width = kitchen->width;
    uint64_t bits = *word == 's'   ? kitchen->shift
                    : *word == 'S' ? kitchen->width - kitchen->shift
                                   : strtoull(word, NULL, 0);
    return constant(twins, width, *word == '-' ? wide_sext(wide_of(bits), 64, WIDE_BITS) : wide_of(bits));
}

static const struct twin *cook(struct kitchen *kitchen, const char *recipe) {
    g_auto(GStrv) words = g_strsplit(recipe, " ", 0);
    for (char **word = words; *word; word++) {
        if (!**word) continue;
        const struct twin *twin = cook_word(kitchen, *word);
        kitchen->stack[kitchen->height++] = twin;
    }
    assert_int_equal(kitchen->height, 1);
    return pop(kitchen);
}

const struct twin *twins_cook(struct twins *twins, const char *recipe, unsigned width) {
    return cook(&(struct kitchen){.twins = twins, .width = width, .narrow = 8, .shift = 3}, recipe);
}

const struct twin *twins_add_random(struct twins *twins, unsigned width) {
    GRand *random = twins->random;
    struct kitchen kitchen = {.twins = twins, .width = width, .random_letters = true};
    kitchen.narrow = width > 8 && below(random, 2) ? 8 : 1 + below(random, width);
    kitchen.shift = below(random, width);
    const char *idiom = IDIOMS[below(random, G_N_ELEMENTS(IDIOMS))];
    /* No concatenation may outgrow the widest term. */
    return cook(&kitchen, 3 * width > EXPR_MAX_WIDTH && strstr(idiom, "concat") ? "a b xor" : idiom);
}
