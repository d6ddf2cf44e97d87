/* What the files of the library's base share with each other alone. */
#pragma once

#include "client/lib/api/handles.h"
#include "worker/linux/given.h"

#define ASSUMES_CHANGED "a state that was changed through the library"

/* ---- Expressions of any width ---- */

static inline size_t limb_count(size_t width) { return (width + EXPR_MAX_WIDTH - 1) / EXPR_MAX_WIDTH; }
/* Its limbs are NULL. */
struct warren_expr *expr_allocate(struct warren_project *project, size_t width);
/* Sets the next bits of a new expression, from the least significant on. `*filled` counts them. */
void expr_append(struct warren_expr *expr, size_t *filled, const struct expr *term);
/* At most EXPR_MAX_WIDTH bits of it. */
const struct expr *expr_bits(const struct warren_expr *expr, size_t lowest, unsigned width);
/* Byte 0 is the most significant. */
struct value expr_byte(const struct warren_expr *expr, size_t index);
const struct expr *expr_equality(const struct warren_expr *a, const struct warren_expr *b);

/* ---- Symbols ---- */

struct symbol_table *symbol_table_new(uint32_t input_variables);
void symbol_table_free(struct symbol_table *table);
/* As expr_import and expr_export, for any width. A *bound* expression has a state's numbers, and never
 * reaches the user. expr_unbind consumes it. */
struct warren_error *expr_bind(struct warren_expr **bound, struct warren_state *into,
                               struct warren_expr *expr);
struct warren_expr *expr_unbind(struct warren_state *from, struct warren_expr *bound);

/* For a word-sized value of at most that width. */
struct warren_error *expr_import_word(struct value *value, struct warren_state *into,
                                      struct warren_expr *expr);

/* ---- States ---- */

/* As state_settle, but an unsatisfiable state is an error. */
struct warren_error *state_need_model(struct state *state);
/* The different values of a bound expression, up to `limit`, as an array that owns its constants. */
struct warren_error *state_solutions(GPtrArray **values, struct warren_state *state,
                                     struct warren_expr *bound, size_t limit);
/* A bound expression of `size` bytes in memory. */
struct warren_expr *memory_read(struct warren_project *project, uint64_t address, size_t size,
                                bool is_little_endian);
/* The result is allocated in `arena`. */
struct warren_error *content_bind(struct given_input *input, struct warren_state *into,
                                  const struct warren_content *content, bool is_named, struct arena *arena);
/* Lists `what` in its `assumes`, or else the hook that is making the change. */
void state_assume_change(struct warren_state *handle, const char *what);
/* Sets where a state goes on. */
void state_jump(struct state *state, struct value target);
/* Loads the program into a new state. `given` is as for engine_load. */
struct warren_error *state_load(struct warren_state **state, struct warren_project *project,
                                const struct given_list *given);

/* ---- Engines, of client/lib/engine ---- */

void stepping_free(struct warren_project *project);
history_unpacker history_unpack;
/* Those that it lacks go after its own. */
void breakpoints_add_those_of(struct warren_state *state, const struct warren_state *other);
/* Where it is, as the user sees that. */
struct warren_address state_place(const struct state *state);
void state_go_to(struct state *state, struct warren_address address);

/* ---- Hooks and plugins ---- */

/* Calls a function, having saved the arguments and the stack pointer in the guest. When it has returned,
 * guest_call_finish restores them. */
struct warren_error *guest_call(struct warren_state *state, struct warren_expr *function,
                                struct warren_expr *const *arguments, size_t count, uint64_t return_address);
struct warren_error *guest_call_finish(struct value *result, struct warren_state *state);
/* A hook that is in no table, for one step. It does not take the options' context. */
struct warren_error *hook_for_step(struct hook **hook, struct warren_project *project, uint64_t address,
                                   const struct warren_hook_options *options);
void hook_release(struct hook *hook);
const char *hook_name(const struct hook *hook);
void hooks_release(struct warren_project *project);
struct warren_error *plugins_load(struct warren_project *project);
/* To be called when nothing else of theirs is left. */
void plugins_unload(struct warren_project *project);
/* The name of the plugin whose warren_plugin_init is running, or NULL. */
const char *plugins_loading(const struct warren_project *project);
