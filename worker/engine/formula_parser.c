#include "worker/engine/formula.h"

#include <string.h>

enum { MAX_DEPTH = 200, MAX_SYMBOL_BYTES = 1 << 20, MAX_ARGUMENT = 63 };

struct declared_symbol {
    struct declared_symbol *earlier;
    const char *name;
    uint32_t size;
};

struct parser {
    struct formula_scope *scope;
    const char *at;
    unsigned nodes; /* which bounds the depth of every walk */
    GError **error;
};

static const struct binary {
    const char *token;
    unsigned precedence;
    enum formula_kind kind;
    enum operation operation;
    bool swaps;
} binaries[] = {
    /* A token comes before those that begin it. */
    {"||", 1, FORMULA_EITHER, OP_OR, false},     {"&&", 2, FORMULA_BOTH, OP_AND, false},
    {"<<", 7, FORMULA_OPERATION, OP_SHL, false}, {">>", 7, FORMULA_OPERATION, OP_LSHR, false},
    {"==", 3, FORMULA_OPERATION, OP_EQ, false},  {"!=", 3, FORMULA_OPERATION, OP_NE, false},
    {"<=", 3, FORMULA_OPERATION, OP_SLE, false}, {">=", 3, FORMULA_OPERATION, OP_SLE, true},
    {"<", 3, FORMULA_OPERATION, OP_SLT, false},  {">", 3, FORMULA_OPERATION, OP_SLT, true},
    {"|", 4, FORMULA_OPERATION, OP_OR, false},   {"^", 5, FORMULA_OPERATION, OP_XOR, false},
    {"&", 6, FORMULA_OPERATION, OP_AND, false},  {"+", 8, FORMULA_OPERATION, OP_ADD, false},
    {"-", 8, FORMULA_OPERATION, OP_SUB, false},  {"*", 9, FORMULA_OPERATION, OP_MUL, false},
    {"/", 9, FORMULA_OPERATION, OP_SDIV, false}, {"%", 9, FORMULA_OPERATION, OP_SREM, false},
};
enum { UNARY_PRECEDENCE = 10 };

static const struct formula *parse(struct parser *parser, unsigned precedence);

static const struct formula *expected(struct parser *parser, const char *what) {
    g_autofree char *rest = g_strescape(parser->at, NULL);
    if (*rest)
        error_set(parser->error, ERROR_INPUT, "expected %s at \"%.40s\"", what, rest);
    else
        error_set(parser->error, ERROR_INPUT, "expected %s at the end", what);
    return NULL;
}

static void skip_blanks(struct parser *parser) { parser->at += strspn(parser->at, " \t"); }

static bool take(struct parser *parser, const char *token) {
    skip_blanks(parser);
    if (!g_str_has_prefix(parser->at, token)) return false;
    parser->at += strlen(token);
    return true;
}

static const char *take_name(struct parser *parser) {
    const char *start = parser->at;
    while (g_ascii_isalnum(*parser->at) || *parser->at == '_' || *parser->at == '.') parser->at++;
    return arena_copy(&parser->scope->arena, start, (size_t)(parser->at - start));
}

static const struct formula *make(struct parser *parser, struct formula formula) {
    return arena_copy(&parser->scope->arena, &formula, sizeof formula);
}

static const struct formula *number(struct parser *parser, uint64_t bits) {
    return make(parser, (struct formula){FORMULA_NUMBER, .number = bits});
}

static unsigned word_size(const struct parser *parser) {
    return program_arch(parser->scope->program)->word_size;
}

bool formula_check_value(const struct formula *formula, GError **error) {
    if (!formula_is_data(formula) || formula->size <= 8) return true;
    return error_set(error, ERROR_INPUT,
                     "%u bytes are too many for a number; & before them gives their address", formula->size);
}

// NOLINTBEGIN(misc-no-recursion): at most MAX_DEPTH operands are parsed
static const struct formula *parse_value(struct parser *parser, unsigned precedence, const char *closing) {
    const struct formula *formula = parse(parser, precedence);
    if (!formula || !formula_check_value(formula, parser->error)) return NULL;
    return !closing || take(parser, closing) ? formula : expected(parser, closing);
}

static const struct formula *parse_around(struct parser *parser, enum formula_kind kind, uint32_t size,
                                          const char *closing) {
    const struct formula *inner = parse_value(parser, 0, closing);
    return inner ? make(parser, (struct formula){kind, .size = size, .left = inner}) : NULL;
}

static bool parse_number(struct parser *parser, uint64_t low, uint64_t high, uint64_t *bits) {
    const char *digits = take_name(parser);
    bool is_hex = g_ascii_strncasecmp(digits, "0x", 2) == 0;
    if (g_ascii_string_to_unsigned(is_hex ? digits + 2 : digits, is_hex ? 16 : 10, low, high, bits, NULL))
        return true;
    return error_set(parser->error, ERROR_INPUT, "\"%.40s\" is not a number from %lu to %lu", digits, low,
                     high);
}

static int parse_escape(struct parser *parser) {
    static const char letters[] = "nrt0\\\"", meanings[] = "\n\r\t\0\\\"";
    const char *at = parser->at, *letter = *at ? strchr(letters, *at) : NULL;
    bool is_hex = at[0] == 'x' && g_ascii_isxdigit(at[1]) && g_ascii_isxdigit(at[2]);
    if (!letter && !is_hex) return -1;
    parser->at += is_hex ? 3 : 1;
    return letter ? meanings[letter - letters]
                  : g_ascii_xdigit_value(at[1]) * 16 + g_ascii_xdigit_value(at[2]);
}

static const struct formula *parse_text(struct parser *parser) {
    char *text = ARENA_NEW(&parser->scope->arena, char, strlen(parser->at) + 1);
    uint32_t size = 0;
    while (*parser->at && *parser->at != '"') {
        int byte = (unsigned char)*parser->at++;
        if (byte == '\\') byte = parse_escape(parser);
        if (byte < 0) return expected(parser, "one of n r t 0 \\ \" xHH after a backslash");
        text[size++] = (char)byte;
    }
    return take(parser, "\"") ? make(parser, (struct formula){FORMULA_TEXT, .size = size, .text = text})
                              : expected(parser, "\"");
}

static const struct formula *parse_symbol(struct parser *parser) {
    const char *name = take_name(parser);
    if (!*name) return expected(parser, "a symbol's name");
    struct declared_symbol *known = parser->scope->symbols;
    while (known && strcmp(known->name, name) != 0) known = known->earlier;
    uint64_t size = known ? known->size : word_size(parser);
    if (take(parser, ":") && !parse_number(parser, 1, MAX_SYMBOL_BYTES, &size)) return NULL;
    if (known && known->size != size) {
        error_set(parser->error, ERROR_INPUT, "$%.40s already has %u bytes", name, known->size);
        return NULL;
    }
    if (!known) {
        known = ARENA_NEW(&parser->scope->arena, struct declared_symbol, 1);
        *known = (struct declared_symbol){parser->scope->symbols, name, (uint32_t)size};
        parser->scope->symbols = known;
    }
    return make(parser, (struct formula){FORMULA_SYMBOL, .size = known->size, .text = name});
}

static const struct formula *parse_place(struct parser *parser, const char *place) {
    uint64_t address = 0;
    return program_resolve(&address, parser->scope->program, place, false, parser->error)
               ? number(parser, address)
               : NULL;
}

static const struct formula *find_register(struct parser *parser, const char *name) {
    const struct arch *arch = program_arch(parser->scope->program);
    g_autofree char *lower = g_ascii_strdown(name, -1);
    struct arch_part part = arch_part_named(
        arch, strcmp(lower, "result") == 0 ? arch->registers[arch->calls.result].name : lower);
    return part.name
               ? make(parser, (struct formula){FORMULA_REGISTER, .number = part.slot, .size = part.size})
               : NULL;
}

static const struct formula *parse_name(struct parser *parser) {
    const char *name = take_name(parser);
    if (!*name) return expected(parser, "a value");
    uint64_t suffix = 0;
    if (g_ascii_string_to_unsigned(name + 1, 10, 8, 64, &suffix, NULL) && (suffix & (suffix - 1)) == 0) {
        if (*name == 'u' && take(parser, "["))
            return parse_around(parser, FORMULA_MEMORY, (uint32_t)suffix / 8, "]");
        if (*name == 's' && take(parser, "("))
            return parse_around(parser, FORMULA_SIGNED, (uint32_t)suffix / 8, ")");
    }
    if (g_str_has_prefix(name, "arg") &&
        g_ascii_string_to_unsigned(name + 3, 10, 0, MAX_ARGUMENT, &suffix, NULL))
        return make(parser, (struct formula){FORMULA_ARGUMENT, .number = suffix});
    const struct formula *named = find_register(parser, name);
    return named ? named : parse_place(parser, name);
}

static const struct formula *parse_pointer(struct parser *parser) {
    const struct formula *data = parse(parser, UNARY_PRECEDENCE);
    if (data && !formula_is_data(data))
        return expected(parser, "text or a symbol after &, not what comes before");
    return data ? make(parser, (struct formula){FORMULA_POINTER, .left = data}) : NULL;
}

/* The operand of a prefix operator, combined with a constant. */
static const struct formula *parse_prefixed(struct parser *parser, enum operation operation,
                                            uint64_t constant) {
    const struct formula *operand = parse_value(parser, UNARY_PRECEDENCE, NULL);
    if (!operand) return NULL;
    return make(parser, (struct formula){FORMULA_OPERATION, operation, .left = number(parser, constant),
                                         .right = operand});
}

static const struct formula *parse_operand(struct parser *parser) {
    if (++parser->nodes > MAX_DEPTH) {
        error_set(parser->error, ERROR_INPUT, "a formula may have at most %d parts", MAX_DEPTH);
        return NULL;
    }
    if (take(parser, "(")) return parse_value(parser, 0, ")");
    if (take(parser, "[")) return parse_around(parser, FORMULA_MEMORY, word_size(parser), "]");
    if (take(parser, "\"")) return parse_text(parser);
    if (take(parser, "$")) return parse_symbol(parser);
    if (take(parser, "@")) return parse_place(parser, take_name(parser));
    if (take(parser, "&")) return parse_pointer(parser);
    if (take(parser, "-")) return parse_prefixed(parser, OP_SUB, 0);
    if (take(parser, "~")) return parse_prefixed(parser, OP_XOR, UINT64_MAX);
    if (take(parser, "!")) return parse_prefixed(parser, OP_EQ, 0);
    if (!g_ascii_isdigit(*parser->at)) return parse_name(parser);
    uint64_t bits = 0;
    return parse_number(parser, 0, UINT64_MAX, &bits) ? number(parser, bits) : NULL;
}

static const struct binary *peek_binary(struct parser *parser) {
    skip_blanks(parser);
    for (size_t i = 0; i < G_N_ELEMENTS(binaries); i++)
        if (g_str_has_prefix(parser->at, binaries[i].token)) return &binaries[i];
    return NULL;
}

static const struct formula *parse(struct parser *parser, unsigned precedence) {
    const struct formula *left = parse_operand(parser);
    for (const struct binary *binary;
         left && (binary = peek_binary(parser)) && binary->precedence > precedence;) {
        take(parser, binary->token);
        const struct formula *right = parse(parser, binary->precedence);
        bool is_equality = binary->operation == OP_EQ || binary->operation == OP_NE;
        if (!right || !formula_check_value(left, parser->error)) return NULL;
        if (!(is_equality && left->kind == FORMULA_MEMORY) && !formula_check_value(right, parser->error))
            return NULL;
        left = make(parser,
                    (struct formula){binary->kind, binary->operation, .left = binary->swaps ? right : left,
                                     .right = binary->swaps ? left : right});
    }
    return left;
}
// NOLINTEND(misc-no-recursion)

const struct formula *formula_parse_prefix(struct formula_scope *scope, const char **text, GError **error) {
    struct parser parser = {scope, *text, 0, error};
    const struct formula *formula = parse(&parser, 0);
    *text = parser.at;
    return formula;
}

const struct formula *formula_parse(struct formula_scope *scope, const char *text, GError **error) {
    struct parser parser = {scope, text, 0, error};
    const struct formula *formula = parse_value(&parser, 0, NULL);
    return formula && *parser.at ? expected(&parser, "an operator") : formula;
}
