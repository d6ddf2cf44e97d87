/* proto/expr.proto describes the format. Nodes are read back as they were written, with no rewriting. */
#include "worker/expr/codec.h"

#include "worker/expr/rewrite.h"

struct expr_writer {
    struct expr_memo numbers;
    struct expr_walk walk;
    GArray *operations, *widths, *operands;
    GHashTable *tables; /* the node number of the first SELECT with each table, plus one */
};

struct expr_writer *expr_writer_new(struct expr_pool *pool) {
    (void)pool;
    struct expr_writer *writer = g_new0(struct expr_writer, 1);
    writer->operations = g_array_new(false, false, sizeof(uint32_t));
    writer->widths = g_array_new(false, false, sizeof(uint32_t));
    writer->operands = g_array_new(false, false, sizeof(uint64_t));
    writer->tables = g_hash_table_new(NULL, NULL);
    return writer;
}

void expr_writer_free(struct expr_writer *writer) {
    if (!writer) return;
    expr_memo_release(&writer->numbers);
    expr_walk_release(&writer->walk);
    g_array_unref(writer->operations);
    g_array_unref(writer->widths);
    g_array_unref(writer->operands);
    g_hash_table_destroy(writer->tables);
    g_free(writer);
}

static unsigned constant_words(unsigned width) { return (width + 63) / 64; }

static bool has_parameter(enum operation operation) {
    return operation == OP_VARIABLE || operation == OP_EXTRACT || operation_is_float(operation);
}

static void write_table(struct expr_writer *writer, const struct expr_table *table, uint32_t number) {
    guint earlier = GPOINTER_TO_UINT(g_hash_table_lookup(writer->tables, table));
    uint64_t header[] = {earlier ? number - (earlier - 1) : 0, table->count};
    g_array_append_vals(writer->operands, header, earlier ? 1 : 2);
    if (earlier) return;
    g_array_append_vals(writer->operands, table->entries, (guint)table->count);
    g_hash_table_insert(writer->tables, (gpointer)table, GUINT_TO_POINTER(number + 1));
}

static uint32_t write_node(struct expr_writer *writer, const struct expr *term) {
    uint32_t number = writer->operations->len, operation = term->operation, width = term->width;
    g_array_append_val(writer->operations, operation);
    g_array_append_val(writer->widths, width);
    struct wide words = {0};
    unsigned count = 0;
    for (; count < term->operand_count; count++)
        words.words[count] = number - expr_memo_get(&writer->numbers, term->operands[count]).number;
    if (has_parameter(operation)) words.words[count++] = term->parameter;
    if (operation == OP_CONSTANT) {
        words = expr_wide_value(term);
        count = constant_words(width);
    }
    g_array_append_vals(writer->operands, words.words, count);
    if (operation == OP_SELECT) write_table(writer, term->table, number);
    return number;
}

uint32_t expr_writer_add(struct expr_writer *writer, const struct expr *term) {
    expr_walk_start(&writer->walk, term);
    for (const struct expr *node; (node = expr_walk_next(&writer->walk, &writer->numbers));) {
        uint32_t number = write_node(writer, node);
        expr_memo_add(&writer->numbers, node)->number = number;
    }
    return (uint32_t)expr_memo_get(&writer->numbers, term).number;
}

static void *take_array(GArray *array, size_t *count, struct arena *arena) {
    *count = array->len;
    void *copy = *count ? arena_copy(arena, array->data, *count * g_array_get_element_size(array)) : NULL;
    g_array_set_size(array, 0);
    return copy;
}

Pb__ExprGraph *expr_writer_finish(struct expr_writer *writer, struct arena *arena) {
    Pb__ExprGraph *graph = ARENA_NEW(arena, Pb__ExprGraph, 1);
    pb__expr_graph__init(graph);
    graph->operations = take_array(writer->operations, &graph->n_operations, arena);
    graph->widths = take_array(writer->widths, &graph->n_widths, arena);
    graph->operands = take_array(writer->operands, &graph->n_operands, arena);
    expr_memo_clear(&writer->numbers);
    g_hash_table_remove_all(writer->tables);
    return graph;
}

struct reader {
    struct expr_pool *pool;
    const uint64_t *words;
    size_t words_left;
    struct expr_nodes *nodes;
    const struct expr_table **tables; /* by node number: a SELECT may be read as a constant */
    const char *fault;
};

static void *refuse(struct reader *reader, const char *fault) {
    if (!reader->fault) reader->fault = fault;
    return NULL;
}

static const uint64_t *read_words(struct reader *reader, uint64_t count) {
    if (count > reader->words_left) return refuse(reader, "is cut short");
    reader->words += count;
    reader->words_left -= count;
    return reader->words - count;
}

/* Gives 0 after a fault. */
static uint64_t read_word(struct reader *reader) {
    const uint64_t *word = read_words(reader, 1);
    return word ? *word : 0;
}

static const struct expr *read_constant(struct reader *reader, unsigned width) {
    struct wide value = {0};
    for (unsigned i = 0; i < constant_words(width); i++) value.words[i] = read_word(reader);
    const struct expr *term = width <= 64 ? expr_constant(reader->pool, width, value.words[0])
                                          : expr_wide_constant(reader->pool, width, value);
    return wide_equal(expr_wide_value(term), value) ? term : refuse(reader, "has a value wider than itself");
}

static const struct expr_table *read_table(struct reader *reader) {
    size_t number = reader->nodes->count;
    uint64_t distance = read_word(reader);
    if (distance) return distance <= number ? reader->tables[number - distance] : NULL;
    uint64_t count = read_word(reader);
    const uint64_t *entries = count ? read_words(reader, count) : NULL;
    return entries ? pool_table(reader->pool, entries, count) : NULL;
}

static const struct expr *read_select(struct reader *reader, const struct expr *index, unsigned width) {
    g_assert(index);
    const struct expr_table *table = read_table(reader);
    if (!table) return refuse(reader, "has no table");
    if (pool_table_bits(table) > bits_mask(width)) return refuse(reader, "has an entry wider than itself");
    reader->tables[reader->nodes->count] = table;
    if (expr_is_constant(index))
        return expr_constant(reader->pool, width, expr_table_at(table, index->parameter));
    return pool_select(reader->pool, index, width, table);
}

static const struct expr *read_node(struct reader *reader, uint32_t operation, uint32_t width) {
    if (!operation_name(operation)) return refuse(reader, "has an unknown operation");
    if (width < 1 || width > EXPR_MAX_WIDTH) return refuse(reader, "has an impossible width");
    if (operation == OP_CONSTANT) return read_constant(reader, width);
    struct shape shape = {
        (uint8_t)operation, (uint8_t)operation_operand_count(operation), (uint16_t)width, 0, {0}};
    for (unsigned i = 0; i < shape.operand_count; i++) {
        uint64_t distance = read_word(reader);
        if (!distance || distance > reader->nodes->count)
            return refuse(reader, "has an operand that is not before it");
        shape.operands[i] = reader->nodes->terms[reader->nodes->count - distance];
    }
    uint64_t parameter = has_parameter(operation) ? read_word(reader) : 0;
    shape.parameter = (uint32_t)parameter;
    if (parameter > UINT32_MAX || !shape_is_valid(&shape)) return refuse(reader, "does not fit its operands");
    if (operation == OP_VARIABLE) return expr_variable(reader->pool, shape.parameter);
    if (operation == OP_SELECT) return read_select(reader, shape.operands[0], width);
    return shape_restore(reader->pool, &shape);
}

bool expr_read(struct expr_nodes *nodes, struct expr_pool *pool, const Pb__ExprGraph *graph,
               struct arena *arena, GError **error) {
    *nodes = (struct expr_nodes){0};
    if (!graph) return true;
    size_t count = graph->n_operations;
    if (graph->n_widths != count)
        return error_set(error, ERROR_DAMAGED, "%zu stored expressions have %zu widths", count,
                         graph->n_widths);
    nodes->terms = ARENA_NEW(arena, const struct expr *, count);
    struct reader reader = {
        pool, graph->operands, graph->n_operands, nodes, ARENA_NEW(arena, const struct expr_table *, count),
        NULL};
    for (size_t i = 0; i < count; nodes->count = ++i) {
        nodes->terms[i] = read_node(&reader, graph->operations[i], graph->widths[i]);
        if (reader.fault) return error_set(error, ERROR_DAMAGED, "stored expression %zu %s", i, reader.fault);
    }
    return !reader.words_left ||
           error_set(error, ERROR_DAMAGED, "stored expressions have operands left over");
}
