#include "worker/vex/survey.h"

#include <inttypes.h>

G_STATIC_ASSERT((int)PROBE_WORDS == OPERAND_MAX_WORDS);

/* ---- What the block is made of ---- */

void survey_instruction(struct lifter *lifter) {
    struct survey *survey = lifter->survey;
    survey->addresses[survey->block->count] = lifter->address;
    survey->first_statements[survey->block->count++] = (uint16_t)survey->statement_count;
    if (survey->shape->listing)
        g_string_append_printf(survey->shape->listing,
                               "%02u | ------ IMark(0x%" PRIx64 ", %" PRIu64 ") ------\n",
                               survey->statement_count, lifter->address, lifter->next - lifter->address);
    if (survey->shape->listing) survey->listed = survey->shape->listing->len;
    survey->block->branch_statement = survey->first_of_ir = survey->statement_count++;
    if (is_probed(lifter)) probe_statement(lifter, 0);
}

static void print_statement(const void *statement) { ppIRStmt(statement); }
static void print_expression(const void *tree) { ppIRExpr(tree); }
static void print_operation(const void *operation) { ppIROp(*(const IROp *)operation); }

static void list(GString *listing, unsigned index, const IRStmt *statement) {
    g_string_append_printf(listing, "%02u | ", index);
    decoder_print(listing, print_statement, statement);
    g_string_append_c(listing, '\n');
}

static bool is_kept(const struct lifter *lifter, const IRStmt *statement, unsigned index) {
    const struct step_shape *shape = lifter->survey->shape;
    if (statement->tag != Ist_Put || statement->Ist.Put.offset < 0 ||
        lifter->layout[statement->Ist.Put.offset].slot != DECODER_INSTRUCTION_POINTER)
        return shape->keeps(shape->context, index);
    return statement->Ist.Put.data->tag == Iex_Const || shape->keeps(shape->context, STEP_DEFAULT_EXIT);
}

struct decoded survey_ir(struct lifter *lifter, struct decoded decoded) {
    struct survey *survey = lifter->survey;
    const struct step_shape *shape = survey->shape;
    survey->first_of_ir = survey->statement_count = survey->first_statements[survey->block->count - 1] + 1U;
    if (shape->listing) g_string_truncate(shape->listing, survey->listed);
    for (int i = 0; i < decoded.ir->stmts_used; i++) {
        IRStmt **statement = &decoded.ir->stmts[i];
        unsigned index = survey->statement_count++;
        if (shape->listing) list(shape->listing, index, *statement);
        if ((*statement)->tag == Ist_Exit) survey->block->branch_statement = index;
        if (shape->keeps && !is_kept(lifter, *statement, index)) *statement = IRStmt_NoOp();
    }
    if (shape->keeps && !shape->keeps(shape->context, STEP_DEFAULT_EXIT)) decoded.jump = Ijk_INVALID;
    survey->block->jump = decoded.jump;
    return decoded;
}

static struct value reach_end(struct machine *machine, const struct value *guard, uint64_t outcome) {
    if (guard->expr) driver_using_symbol(driver_of(machine));
    *(struct step_outcome *)(uintptr_t)outcome = (struct step_outcome){true, *guard};
    return value_of(0);
}

void survey_ending(struct lifter *lifter) {
    struct step_block *block = lifter->survey->block;
    struct ending *ending = &lifter->ending;
    uint64_t target = 0, holds = 0;
    if (ending->kind == ENDING_BRANCH && builder_is_constant(lifter->builder, ending->word, &holds)) {
        *ending = (struct ending){.kind = ENDING_JUMP,
                                  .word = lifter_constant(lifter, holds ? ending->taken : ending->otherwise)};
        if (!holds) block->jump = Ijk_Boring;
    }
    block->is_direct =
        ending->kind != ENDING_JUMP || builder_is_constant(lifter->builder, ending->word, &target);
    block->is_branch = ending->kind == ENDING_BRANCH;
    block->taken = ending->taken;
    if (ending->kind == ENDING_SYSTEM_CALL)
        block->jump = Ijk_Sys_syscall;
    else if (ending->kind == ENDING_NONE)
        block->jump = Ijk_INVALID;
    else if (block->jump == Ijk_INVALID)
        block->jump = Ijk_Boring;
    block->taken_jump = block->jump;
    if (block->is_branch) block->jump = Ijk_Boring;
    struct word guard = block->is_branch ? ending->word : lifter_constant(lifter, 0);
    lifter_effect(lifter, reach_end, (uintptr_t)lifter->survey->outcome, 1, &guard, 1);
    if (block->is_branch)
        *ending = (struct ending){.kind = ENDING_JUMP, .word = lifter_constant(lifter, ending->otherwise)};
}

/* ---- Probes ---- */

static struct value run_probe(struct machine *machine, const struct value *words, uint64_t site) {
    const struct probe *probe = (const struct probe *)(uintptr_t)site;
    struct watcher *watcher = driver_of(machine)->watcher;
    for (unsigned i = 0; i < operand_words(probe->width); i++) watcher->words[i] = words[i];
    watcher->probe(watcher, probe);
    return watcher->words[0];
}

static struct value higher_word(struct machine *machine, const struct value *unused, uint64_t index) {
    (void)unused;
    return driver_of(machine)->watcher->words[index];
}

static struct operand add_probe(struct lifter *lifter, struct probe probe, struct operand value) {
    unsigned count = operand_words(value.width);
    probe.width = value.width;
    const struct probe *site = arena_copy(lifter->survey->arena, &probe, sizeof probe);
    struct word lowest =
        lifter_effect(lifter, run_probe, (uintptr_t)site, CLAMP(value.width, 1U, 64U), value.words, count);
    for (unsigned i = 0; i < count && !probe.is_fixed; i++)
        value.words[i] = i ? lifter_effect(lifter, higher_word, i, 64, NULL, 0) : lowest;
    return value;
}

/* The lowering of what uses a constant may depend on which it is. */
static bool is_constant(struct lifter *lifter, struct operand value) {
    uint64_t bits = 0;
    for (unsigned i = 0; i < operand_words(value.width); i++)
        if (!builder_is_constant(lifter->builder, value.words[i], &bits)) return false;
    return true;
}

static const char *text_of(struct lifter *lifter, void (*print)(const void *object), const void *object) {
    g_autoptr(GString) text = g_string_new(NULL);
    decoder_print(text, print, object);
    return arena_copy(lifter->survey->arena, text->str, text->len);
}

void probe_statement(struct lifter *lifter, unsigned index) {
    const struct step_shape *shape = lifter->survey->shape;
    unsigned number = lifter->survey->first_of_ir + index;
    if (!shape->keeps || shape->keeps(shape->context, number))
        add_probe(lifter, (struct probe){PROBE_STATEMENT, .number = number}, (struct operand){0});
}

void probe_expression(struct lifter *lifter, const IRExpr *tree) {
    add_probe(lifter, (struct probe){PROBE_EXPRESSION, .text = text_of(lifter, print_expression, tree)},
              (struct operand){0});
}

static const char *operation_of(struct lifter *lifter, const IRExpr *tree) {
    switch (tree->tag) {
    case Iex_Unop: return text_of(lifter, print_operation, &tree->Iex.Unop.op);
    case Iex_Binop: return text_of(lifter, print_operation, &tree->Iex.Binop.op);
    case Iex_Triop: return text_of(lifter, print_operation, &tree->Iex.Triop.details->op);
    case Iex_Qop: return text_of(lifter, print_operation, &tree->Iex.Qop.details->op);
    default: return NULL;
    }
}

struct operand probe_result(struct lifter *lifter, const IRExpr *tree, struct operand result) {
    bool is_fixed = is_constant(lifter, result);
    if (tree->tag == Iex_RdTmp && result.width)
        result = add_probe(
            lifter, (struct probe){PROBE_TEMPORARY_READ, tree->Iex.RdTmp.tmp, .is_fixed = is_fixed}, result);
    else if (tree->tag == Iex_RdTmp && lifter->survey->shape->keeps)
        lifter_fail(lifter, "a statement reads a temporary that was skipped");
    struct probe probe = {PROBE_RESULT, .is_fixed = is_fixed, .text = text_of(lifter, print_expression, tree),
                          .operation = operation_of(lifter, tree)};
    return add_probe(lifter, probe, result);
}

struct operand probe_temporary(struct lifter *lifter, IRTemp temporary, struct operand data) {
    if (!data.width) return data;
    return add_probe(lifter,
                     (struct probe){PROBE_TEMPORARY_WRITE, temporary, .is_fixed = is_constant(lifter, data)},
                     data);
}

static struct probe dirty_probe(struct lifter *lifter, enum probe_kind kind, const IRDirty *call) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (IRExpr *const *argument = call->args; *argument; argument++)
        g_string_append_printf(text, "%s%s", text->len ? ", " : "",
                               text_of(lifter, print_expression, *argument));
    return (struct probe){kind, .text = call->cee->name,
                          .operation = arena_copy(lifter->survey->arena, text->str, text->len)};
}

void probe_dirty(struct lifter *lifter, const IRDirty *call) {
    add_probe(lifter, dirty_probe(lifter, PROBE_DIRTY, call), (struct operand){0});
}

struct operand probe_dirty_result(struct lifter *lifter, const IRDirty *call, struct operand result) {
    if (call->tmp == IRTemp_INVALID) result.width = 0;
    result = add_probe(lifter, dirty_probe(lifter, PROBE_DIRTY_RESULT, call), result);
    return probe_temporary(lifter, call->tmp, result);
}

struct word probe_register(struct lifter *lifter, enum probe_kind kind, unsigned slot, unsigned lowest,
                           unsigned width, struct word bits) {
    const struct arch *arch = lifter->arch;
    const struct arch_register *row = &arch->registers[slot];
    width = MIN(width, row->size * 8U);
    struct operand value = operand_of(builder_extract(lifter->builder, bits, 0, width), width);
    bool steers_lifter = slot < arch->flag_count || slot == arch->mode_slot;
    struct probe probe = {kind, row->vex_offset + lowest / 8, .text = row->name,
                          .is_fixed =
                              (kind == PROBE_REGISTER_READ || steers_lifter) && is_constant(lifter, value)};
    return add_probe(lifter, probe, value).words[0];
}
