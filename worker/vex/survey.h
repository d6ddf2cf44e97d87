/* The compiler's instrumented mode: what the lifter notes, and adds, for a block that is stepped by itself.
 *
 * A block's statements are numbered from 0. Each instruction has a mark, and then the statements that VEX's
 * front end gives for it, if Warren uses them. Temporaries are numbered within their instruction. */
#pragma once

#include "worker/vex/lifter.h"
#include "worker/vex/step_block.h"

struct survey {
    const struct step_shape *shape;
    struct step_block *block; /* filled in as it is lifted */
    struct step_outcome *outcome;
    struct arena *arena; /* the block's */
    uint64_t addresses[LIFT_MAX_INSTRUCTIONS + 2];
    uint64_t places[2 * LIFT_MAX_INSTRUCTIONS];
    uint16_t first_statements[LIFT_MAX_INSTRUCTIONS + 2];
    unsigned statement_count, first_of_ir;
    size_t listed; /* the length of the listing after the instruction's mark */
    bool is_muted; /* for now, no probes are added */
};

/* An instruction has begun. This, survey_ir and survey_ending need a survey. */
void survey_instruction(struct lifter *lifter);
/* Its IR is about to be translated. It replaces any that was tried before. Returns it without what a slice
 * leaves out. */
struct decoded survey_ir(struct lifter *lifter, struct decoded decoded);
/* For a jump that Warren builds itself. */
static inline void survey_jump(struct lifter *lifter, IRJumpKind jump) {
    if (lifter->survey) lifter->survey->block->jump = jump;
}
/* The block is about to end. A final branch is not taken, but left in the outcome. */
void survey_ending(struct lifter *lifter);

static inline bool is_probed(const struct lifter *lifter) {
    return G_UNLIKELY(lifter->survey) && lifter->survey->shape->is_probed && !lifter->survey->is_muted;
}

/* The rest need is_probed. Each adds a probe, and returns what the watcher makes of the value. */
void probe_statement(struct lifter *lifter, unsigned index);
void probe_expression(struct lifter *lifter, const IRExpr *tree);
struct operand probe_result(struct lifter *lifter, const IRExpr *tree, struct operand result);
struct operand probe_temporary(struct lifter *lifter, IRTemp temporary, struct operand data);
void probe_dirty(struct lifter *lifter, const IRDirty *call);
struct operand probe_dirty_result(struct lifter *lifter, const IRDirty *call, struct operand result);
/* PROBE_REGISTER_READ or PROBE_REGISTER_WRITE, of `width` bits from bit `lowest`. */
struct word probe_register(struct lifter *lifter, enum probe_kind kind, unsigned slot, unsigned lowest,
                           unsigned width, struct word bits);
