/* A state is one path through the program: registers, memory, files, constraints and slots.
 *
 * Calls here change a state in place; copy it to keep the old one. A change is listed in the `assumes` of
 * what descends from it, and a find is replayed from the last change. A call that fails changes nothing. */
#pragma once

#include <warren/expr.h>

/* ---- Making states ---- */

/* Bytes for the guest: `expr`, of whole bytes, or else `size` bytes at `data`. */
struct warren_content {
    const char *name; /* a file's path, or a variable's name */
    struct warren_expr *expr;
    const void *data;
    size_t size;
};

/* Each of the four that is not NULL replaces that input of the project. An argument or a variable ends at its
 * first zero byte. */
struct warren_state_options {
    size_t size;
    const struct warren_content *standard_input;
    const struct warren_content *arguments; /* without the program's name */
    size_t argument_count;
    const struct warren_content *environment;
    size_t environment_count;
    const struct warren_content *files;
    size_t file_count;
};

/* The process as execve leaves it. */
struct warren_error *warren_project_entry_state(struct warren_state **state, struct warren_project *project,
                                                const struct warren_state_options *options);
/* At `address`, with the C library started. The general registers are symbols, and so is the stack from 4 KiB
 * below its pointer to 1 KiB above. A return from the frame there ends the path. */
struct warren_error *warren_project_blank_state(struct warren_state **state, struct warren_project *project,
                                                uint64_t address, const struct warren_state_options *options);
/* A blank state that has just called `function` with arguments of up to a word. When that returns, the path
 * exits, and the result is still in its register. */
struct warren_error *warren_project_call_state(struct warren_state **state, struct warren_project *project,
                                               uint64_t function, struct warren_expr *const *arguments,
                                               size_t count, const struct warren_state_options *options);

struct warren_state *warren_state_ref(struct warren_state *state);
void warren_state_unref(struct warren_state *state);
struct warren_project *warren_state_project(const struct warren_state *state);

/* Costs what the two later change. */
struct warren_error *warren_state_copy(struct warren_state **copy, struct warren_state *state);
/* One state that stands for all, with the first one's slots. It is a WARREN_ERROR_VALUE if they differ in
 * address, in what is mapped, in the length of their output, or in the kernel's or the summaries' records. */
struct warren_error *warren_state_merge(struct warren_state **merged, struct warren_state *const *states,
                                        size_t count);

/* ---- Where it is ---- */

enum warren_status {
    WARREN_RUNNING,
    WARREN_EXITED,
    WARREN_CRASHED,
    WARREN_FAILED, /* Warren could not go on */
    WARREN_UNCONSTRAINED,
    WARREN_EXCLUDED, /* by --require */
};

enum warren_status warren_state_status(const struct warren_state *state);
/* Eight bits, of a state that has exited. */
struct warren_error *warren_state_exit_code(struct warren_expr **code, struct warren_state *state);
/* The signal that it crashed with, or 0. */
int warren_state_signal(const struct warren_state *state);

/* The address of a state that is about to make a system call, or that a step has ended in one. Its
 * instruction pointer is at the next instruction, which it may never reach. */
#define WARREN_SYSTEM_CALL_ADDRESS UINT64_MAX
/* A WARREN_ERROR_VALUE if the instruction pointer can have several values. */
struct warren_error *warren_state_addr(struct warren_address *address, struct warren_state *state);
/* The state runs on from there, even if it had ended. */
struct warren_error *warren_state_set_addr(struct warren_state *state, struct warren_address address);

/* What it rests on beyond its input, oldest first; NULL past the last. */
const char *warren_state_assumes(const struct warren_state *state, size_t index);

/* ---- Options ----
 * By angr's names, in either case: "UNICORN", "LAZY_SOLVES". docs/engines.md lists them. All are off at
 * first. */

struct warren_error *warren_state_set_option(struct warren_state *state, const char *name, bool is_on);
bool warren_state_has_option(const struct warren_state *state, const char *name);
/* Every option that there is; NULL past the last. */
const char *warren_state_option_name(size_t index);

/* ---- History ----
 * Steps through the library are recorded. A search at full speed records none, and the history and the call
 * stack begin anew after it, unless the state has the option TRACK_HISTORY. */

enum warren_jumpkind {
    WARREN_JUMP_BORING,
    WARREN_JUMP_CALL,
    WARREN_JUMP_RET,
    WARREN_JUMP_SYSCALL,
    WARREN_JUMP_EXIT,
    WARREN_JUMP_SIGNAL,    /* the guest has faulted, or has been killed */
    WARREN_JUMP_NO_HOOK,   /* the next step ignores any hook at its address */
    WARREN_JUMP_NO_DECODE, /* Warren cannot go on */
    WARREN_JUMP_FAKE_RET,
    WARREN_JUMPKINDS
};

/* Angr's name, such as "Ijk_Call"; NULL past the last. */
const char *warren_jumpkind_name(enum warren_jumpkind jumpkind);

enum { WARREN_NO_STATEMENT = -1, WARREN_DEFAULT_STATEMENT = -2 };

/* One step, and the exit by which it was left. It is borrowed until the state changes. */
struct warren_history;

struct warren_history_entry {
    struct warren_address addr; /* where the step began */
    enum warren_jumpkind jumpkind;
    uint64_t jump_source, exit_ins_addr;
    int64_t exit_stmt_idx;
    size_t action_count;
};

/* The last step, or NULL if none is recorded; and the one before a step. */
const struct warren_history *warren_state_history(const struct warren_state *state);
const struct warren_history *warren_history_parent(const struct warren_history *history);
const struct warren_history_entry *warren_history_entry(const struct warren_history *history);
/* Of a step of this state. `target` is NULL if it was no number. Either output may be NULL. */
struct warren_error *warren_history_jump(struct warren_expr **target, struct warren_expr **guard,
                                         struct warren_state *state, const struct warren_history *history);

/* How many blocks, hooks and system calls the path has run, recorded or not. */
uint64_t warren_history_depth(const struct warren_state *state);
/* Of the last step. */
enum warren_jumpkind warren_history_jumpkind(const struct warren_state *state);
/* Where each recorded step began, oldest first. The array is owned. */
struct warren_error *warren_history_bbl_addrs(uint64_t **addresses, size_t *count,
                                              const struct warren_state *state);

enum warren_action_type {
    WARREN_ACTION_MEM,
    WARREN_ACTION_REG,
    WARREN_ACTION_TMP,
    WARREN_ACTION_EXIT,
    WARREN_ACTION_OPERATION,
    WARREN_ACTION_CONSTRAINT,
};

/* What a step did, as the TRACK_ options ask. */
struct warren_action {
    enum warren_action_type type;
    bool is_write;
    bool is_conditional; /* an exit other than the block's last */
    uint64_t ins_addr;
    int64_t stmt_idx;
    uint64_t number;  /* a register's offset in VEX, or a temporary's number */
    const char *name; /* a register's, or an operation's */
    size_t bits;      /* of the data */
    /* The earlier actions of this step that gave its operands, by their indices. */
    const uint32_t *dependencies;
    size_t dependency_count;
};

/* In the order in which they happened; NULL past the last. */
const struct warren_action *warren_history_action(const struct warren_history *history, size_t index);
/* An action's values; NULL past the last. Memory has its data and its address; a register or a temporary its
 * data; an exit its target and its guard; an operation its result and its operands; a constraint itself. */
struct warren_error *warren_action_value(struct warren_expr **value, struct warren_state *state,
                                         const struct warren_action *action, size_t index);

/* ---- The call stack ----
 * A call pushes a frame, and the stack pointer decides when it goes, so that longjmp unwinds. */

struct warren_frame {
    uint64_t call_site_addr; /* the calling block */
    uint64_t func_addr;
    uint64_t stack_ptr, ret_addr; /* as the function was entered; 0 if symbolic */
};

size_t warren_callstack_depth(const struct warren_state *state);
/* The innermost is 0. Borrowed until the state changes; NULL past the last. */
const struct warren_frame *warren_callstack_frame(const struct warren_state *state, size_t index);

/* ---- Registers ----
 * Names are the processor's, in either case: "rax", "eax", "ah", "xmm0". "ip" and "pc", "sp" and "bp" are the
 * whole instruction, stack and frame pointers. Writing a part leaves the rest as it is. */

struct warren_error *warren_registers_load(struct warren_expr **value, struct warren_state *state,
                                           const char *name);
/* The value has the register's width. */
struct warren_error *warren_registers_store(struct warren_state *state, const char *name,
                                            struct warren_expr *value);
struct warren_error *warren_registers_store_value(struct warren_state *state, const char *name,
                                                  uint64_t value);

/* ---- Memory ----
 * Permissions do not apply. Loading what is not mapped is an error; storing there maps the page. */

enum warren_endness { WARREN_BIG_ENDIAN, WARREN_LITTLE_ENDIAN, WARREN_GUEST_ENDIAN };
enum { WARREN_READ = 1, WARREN_WRITE = 2, WARREN_EXECUTE = 4 };

struct warren_error *warren_memory_load(struct warren_expr **value, struct warren_state *state,
                                        uint64_t address, size_t size, enum warren_endness endness);
struct warren_error *warren_memory_store(struct warren_state *state, uint64_t address,
                                         struct warren_expr *value, enum warren_endness endness);
struct warren_error *warren_memory_store_bytes(struct warren_state *state, uint64_t address, const void *data,
                                               size_t size);
/* The address may have up to 256 values. It is never pinned to one. */
struct warren_error *warren_memory_load_at(struct warren_expr **value, struct warren_state *state,
                                           struct warren_expr *address, size_t size,
                                           enum warren_endness endness);
struct warren_error *warren_memory_store_at(struct warren_state *state, struct warren_expr *address,
                                            struct warren_expr *value, enum warren_endness endness);
/* Zeros, in place of all the pages that the range touches. */
struct warren_error *warren_memory_map_region(struct warren_state *state, uint64_t address, uint64_t size,
                                              unsigned permissions);
struct warren_error *warren_memory_permissions(unsigned *permissions, struct warren_state *state,
                                               uint64_t address);

/* ---- Files ----
 * Dumps and warren_solver_eval agree with each other until the state next gains a constraint. */

/* All the content of a descriptor, under one solution. Descriptors 0, 1 and 2 are always the streams that the
 * process began with. Until it exits or crashes, 1 includes what the C library has yet to flush. */
struct warren_error *warren_posix_dumps(struct warren_bytes *bytes, struct warren_state *state,
                                        int descriptor);
/* Standard input without the end that the path has not looked at. Where that is not known, all of it. */
struct warren_error *warren_posix_dump_consumed(struct warren_bytes *bytes, struct warren_state *state);
struct warren_error *warren_posix_dump_file_by_path(struct warren_bytes *bytes, struct warren_state *state,
                                                    const char *path);
/* Argument `index` as the process got it, under one solution. The first is 1. */
struct warren_error *warren_posix_dump_argument(struct warren_bytes *bytes, struct warren_state *state,
                                                size_t index);
/* Every byte that standard input may have, or NULL if it is empty, and its size in 64 bits. `size` may be
 * NULL. */
struct warren_error *warren_posix_stdin(struct warren_expr **content, struct warren_expr **size,
                                        struct warren_state *state);
/* Likewise for a file. */
struct warren_error *warren_fs_get(struct warren_expr **content, struct warren_expr **size,
                                   struct warren_state *state, const char *path);
/* Makes the file `file->name`, in place of any that is there. */
struct warren_error *warren_fs_insert(struct warren_state *state, const struct warren_content *file);

/* ---- Slots: angr's `globals` ----
 * Named bytes that fork with the state and are stored with it. They are no change to the guest. */

enum { WARREN_MAX_SLOT_BYTES = 1 << 20, WARREN_MAX_SLOTS = 1024 };

/* Borrowed until the state changes; NULL if it has no such slot. `size` may be NULL. */
const void *warren_globals_get(size_t *size, const struct warren_state *state, const char *name);
/* NULL `data` removes the slot. */
struct warren_error *warren_globals_set(struct warren_state *state, const char *name, const void *data,
                                        size_t size);
/* The names, in no order; NULL past the last. */
const char *warren_globals_name(const struct warren_state *state, size_t index);

/* ---- The solver ----
 * `extra` is one more constraint for that call alone, or NULL. What asks for a value fails with
 * WARREN_ERROR_UNSAT if there is none. A question that the solver cannot settle is WARREN_ERROR_UNDECIDED. */

/* A symbol that is new to this path. Its name is `prefix` and a number that follows from the path. */
struct warren_error *warren_solver_bvs(struct warren_expr **result, struct warren_state *state,
                                       const char *prefix, size_t width);
/* A constraint that cannot hold is no error: it leaves the state unsatisfiable. */
struct warren_error *warren_solver_add(struct warren_state *state, struct warren_expr *constraint);
/* Truth values whose conjunction is the path's condition. The array and each item are owned. */
struct warren_error *warren_solver_constraints(struct warren_expr ***constraints, size_t *count,
                                               struct warren_state *state);
/* The same as an SMT-LIB script, in which byte 3 of standard input is stdin_3. */
struct warren_error *warren_solver_smtlib(char **text, struct warren_state *state);
struct warren_error *warren_solver_satisfiable(bool *satisfiable, struct warren_state *state,
                                               struct warren_expr *extra);

/* For up to 64 bits. */
struct warren_error *warren_solver_eval(uint64_t *value, struct warren_state *state, struct warren_expr *expr,
                                        struct warren_expr *extra);
/* For any width, which is rounded up to bytes. */
struct warren_error *warren_solver_eval_bytes(struct warren_bytes *bytes, struct warren_state *state,
                                              struct warren_expr *expr, struct warren_expr *extra);
/* For up to 64 bits. A WARREN_ERROR_VALUE if there is more than one solution. */
struct warren_error *warren_solver_eval_one(uint64_t *value, struct warren_state *state,
                                            struct warren_expr *expr, struct warren_expr *extra);
/* Up to `limit` different solutions, as owned constants, into the caller's array of that length. */
struct warren_error *warren_solver_eval_upto(struct warren_expr **values, size_t *count,
                                             struct warren_state *state, struct warren_expr *expr,
                                             size_t limit, struct warren_expr *extra);
/* The result is a constant of the same width, which is at most WARREN_ARITHMETIC_BITS. */
struct warren_error *warren_solver_min(struct warren_expr **least, struct warren_state *state,
                                       struct warren_expr *expr, bool is_signed, struct warren_expr *extra);
struct warren_error *warren_solver_max(struct warren_expr **greatest, struct warren_state *state,
                                       struct warren_expr *expr, bool is_signed, struct warren_expr *extra);
