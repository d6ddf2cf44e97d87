/* The expressions that users write in steering options and conditions; docs/steering.md has the grammar. */
#pragma once

#include "worker/loader/program.h"

enum formula_kind {
    FORMULA_NUMBER,
    FORMULA_REGISTER, /* `size` bytes of slot `number` */
    FORMULA_ARGUMENT,
    FORMULA_MEMORY,  /* `size` bytes at `left` */
    FORMULA_SYMBOL,  /* `size` bytes named `text` */
    FORMULA_TEXT,    /* `size` bytes */
    FORMULA_POINTER, /* to a new copy of the symbol or text `left` */
    FORMULA_SIGNED,  /* the low `size` bytes of `left`, sign-extended */
    FORMULA_OPERATION,
    FORMULA_BOTH,
    FORMULA_EITHER,
};

struct formula {
    enum formula_kind kind;
    enum operation operation;
    uint64_t number;
    uint32_t size;
    const char *text;
    const struct formula *left, *right;
};

/* What the formulas of one job share. A zeroed struct with a program is ready. */
struct formula_scope {
    const struct program *program;
    struct arena arena; /* holds the formulas */
    struct declared_symbol *symbols;
};

/* Parses one formula from the start of `*text`, and moves `*text` past it and any blanks. */
const struct formula *formula_parse_prefix(struct formula_scope *scope, const char **text, GError **error);
/* Parses all of `text` as something that has a value. */
const struct formula *formula_parse(struct formula_scope *scope, const char *text, GError **error);
/* Whether it is bytes that may be more than a word: text or a symbol. */
static inline bool formula_is_data(const struct formula *formula) {
    return formula->kind == FORMULA_SYMBOL || formula->kind == FORMULA_TEXT;
}
/* False, with an error, for data of more than 8 bytes. */
bool formula_check_value(const struct formula *formula, GError **error);

/* These run inside a step. */
struct value formula_value(struct machine *machine, const struct formula *formula);
struct value formula_holds(struct machine *machine, const struct formula *formula);
/* `target` is a register or memory. Data that is stored in memory keeps its own size. */
void formula_assign(struct machine *machine, const struct formula *target, const struct formula *source);
